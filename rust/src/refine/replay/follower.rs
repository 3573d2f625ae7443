//! The target's run: each call that it makes is matched with one of the source's, and answered alike.

use super::deeds::Deeds;
use super::recorder::{Record, Recorder};
use super::scene::{Mismatch, Scene, Side};
use super::values::{Lanes, Tolerance};
use super::witness::{Outcall, Party, Witness};
use crate::interp::Memory;
use crate::interp::cell::Cell;
use crate::interp::memory::Access;
use crate::interp::observer::{Moment, Observer};
use crate::interp::stop::{Outcome, undefined};
use crate::ir::AttrKind;

/// What the source does, and what the target does instead. The first is empty where the source does no more.
pub(super) type Difference = (String, String);

pub(super) struct Follower<'a> {
    pub witness: Witness<'a>,
    pub source: &'a Recorder<'a>,
    pub tolerance: &'a Tolerance,
    /// The records before this one are matched, or need not be.
    pub next: usize,
    pub difference: Option<Difference>,
}

impl<'a> Follower<'a> {
    /// The source's first ordered event that the target has yet to match.
    pub fn awaited(&self) -> Option<(usize, &'a Record)> {
        self.source.records.iter().enumerate().skip(self.next).find(|(_, record)| record.is_ordered)
    }

    pub fn describe_awaited(&self) -> Option<String> {
        self.awaited().map(|(_, record)| self.source.witness.describe(&record.party, &record.scene.values))
    }

    pub fn compare(&self, scene: &Scene, values: &Lanes, memory: &mut Memory) -> Result<Vec<Cell>, Mismatch> {
        let mut side = Side { stage: &self.witness.stage, memory, kept: &self.witness.kept };
        scene.compare(&self.source.witness.stage, values, &mut side, self.tolerance)
    }

    /// `party` is who sees the scene, or `None` for the caller.
    pub fn explain(
        &self,
        mismatch: Mismatch,
        scene: &Scene,
        party: Option<&Party>,
        values: &Lanes,
    ) -> Difference {
        let (source, target) = (&self.source.witness, &self.witness);
        let during = party.map_or(String::new(), |party| format!(" when it calls {}", party.name()));
        match (mismatch, party) {
            (Mismatch::Values, Some(party)) => {
                (source.describe(party, &scene.values), target.describe(party, values))
            }
            (Mismatch::Values, None) => {
                (describe_result(source, &scene.values), describe_result(target, values))
            }
            (Mismatch::Freed { sight }, _) => {
                let name = scene.name_of(sight, &source.stage);
                (format!("keeps {name}{during}"), format!("has freed {name}{during}"))
            }
            (Mismatch::Memory { sight, offset, lane, wanted, got }, _) => {
                let name = scene.name_of(sight, &source.stage);
                let describe = |side: &Witness, cell| match (side.stage.describe(lane, &[cell]), party) {
                    (value, Some(party)) if name == "the object" => {
                        format!("passes {} a pointer to {value} in byte {offset}", party.name())
                    }
                    (value, _) => format!("leaves {value} in byte {offset} of {name}{during}"),
                };
                (describe(source, wanted), describe(target, got))
            }
        }
    }

    fn differ<T>(&mut self, difference: Difference) -> Outcome<T> {
        self.difference = Some(difference);
        undefined("")
    }

    fn match_ordered(
        &mut self,
        party: &Party,
        values: &Lanes,
        moment: &mut Moment,
    ) -> Result<(&'a Record, Vec<Cell>), Difference> {
        let Some((at, record)) = self.awaited().filter(|(_, record)| record.party == *party) else {
            return Err((self.describe_awaited().unwrap_or_default(), self.witness.describe(party, values)));
        };
        // A bulk access gives no value, and a value may be stored as a pointer or as its address.
        let is_alike = values.iter().map(|it| it.0).eq(record.scene.values.iter().map(|it| it.0));
        let pointers = match self.compare(&record.scene, values, moment.world.memory) {
            Ok(pointers) => pointers,
            Err(_) if matches!(party, Party::Volatile { .. }) && !is_alike => Vec::new(),
            Err(mismatch) => return Err(self.explain(mismatch, &record.scene, Some(party), values)),
        };
        if record.changes_epoch && record.printed != moment.world.printed() {
            let describe = |count| format!("has printed {count} bytes when it calls {}", party.name());
            return Err((describe(record.printed), describe(moment.world.printed())));
        }
        self.next = at + 1;
        self.witness.epoch += usize::from(record.changes_epoch);
        Ok((record, pointers))
    }

    /// The records that the call may stand for. There are two only if one is vague.
    fn match_unordered(&self, outcall: &Outcall, memory: &mut Memory) -> Vec<(&'a Record, Vec<Cell>)> {
        let last =
            self.next.checked_sub(1).map(|at| &self.source.records[at]).filter(|it| it.is_repeatable());
        let is_alike = |it: &&Record| {
            (!it.is_ordered || last.is_some_and(|last| std::ptr::eq(last, *it)))
                && it.party == outcall.party
                && it.epoch.is_none_or(|epoch| epoch == self.witness.epoch)
        };
        let matched =
            |record: &'a Record| Some((record, self.compare(&record.scene, &outcall.values, memory).ok()?));
        self.source.records.iter().filter(is_alike).filter_map(matched).take(2).collect()
    }

    fn play(&mut self, outcall: &Outcall, moment: &mut Moment) -> Outcome<()> {
        let mut alike = self.source.records.iter().filter(|it| it.party == outcall.party);
        let likely = self.awaited().map(|it| it.1).filter(|it| it.party == outcall.party).or(alike.next());
        Deeds::initialize(likely.map_or(0, |it| it.deeds.initial_byte), moment.world)?;
        let candidates = self.match_unordered(outcall, moment.world.memory);
        if candidates.len() > 1 {
            self.witness.approximations.insert("an unknown call that may stand for either of two".into());
        }
        let unordered = candidates.into_iter().next();
        let matched = match unordered {
            Some(found) if !outcall.is_ordered => Ok(found),
            _ => self
                .match_ordered(&outcall.party, &outcall.values, moment)
                .or_else(|why| unordered.ok_or(why)),
        };
        let (record, pointers) = match matched {
            Ok(found) => found,
            Err(_) if self.witness.stage.subject.ctx.call_has(moment.inst, AttrKind::Speculatable) => {
                // It is free to give zeros, unless the source has asked it the same under other choices.
                let is_loose = self.source.records.iter().any(|it| it.party == outcall.party);
                return Deeds { is_loose, ..Deeds::default() }.perform(
                    &[],
                    outcall.call,
                    &mut self.witness,
                    moment,
                );
            }
            Err(difference) if outcall.is_ordered || likely.is_some_and(|it| it.is_ordered) => {
                return self.differ(difference);
            }
            Err(_) => {
                let call = self.witness.describe(&outcall.party, &outcall.values);
                return self.differ(("makes no such call".into(), format!("{call}, which may be undefined")));
            }
        };
        let (watches, memory, name) = (&*moment.world.watches, &*moment.world.memory, outcall.party.name());
        let read = record.scene.sights.iter().zip(&pointers).filter(|(sight, _)| sight.is_read());
        if let Some(why) =
            read.into_iter().find_map(|(_, &pointer)| watches.refusal(pointer, Access::Read, memory))
        {
            return undefined(why);
        }
        if record.changes_epoch && outcall.inaccessible & 2 == 0 {
            return undefined(format!("{name} has an effect, against a memory attribute"));
        }
        if (record.deeds.hangs && !outcall.may_hang)
            || (record.deeds.unwinds && outcall.has_promised_not_to_unwind)
        {
            let (does, promise) = if record.deeds.hangs && !outcall.may_hang {
                ("never returns", "willreturn")
            } else {
                ("throws", "nounwind")
            };
            return undefined(format!("{name} {does}, against a {promise}"));
        }
        if record.deeds.returns_a_shared_pointer()
            && self
                .witness
                .stage
                .subject
                .ctx
                .find_call_attr(moment.inst, |it| it.ret, AttrKind::NoAlias)
                .is_some()
            && !self.source.witness.stage.subject.may_misstate_noalias()
        {
            return undefined(format!("{name} returns a pointer that others have, against a noalias"));
        }
        record.deeds.perform(&pointers, outcall.call, &mut self.witness, moment)
    }
}

pub(super) fn describe_result(side: &Witness, values: &Lanes) -> String {
    let all = side.stage.describe_all(values);
    if values.len() > 1 { format!("returns ({all})") } else { format!("returns {all}").trim_end().into() }
}

impl Observer for Follower<'_> {
    fn is_attentive(&self) -> bool {
        self.witness.watches_plain_accesses
    }

    fn signals(&self) -> usize {
        self.next
    }

    fn before(&mut self, moment: &mut Moment) -> Outcome<bool> {
        let (input, bulk) = (&*self.source.input, self.witness.volatile_bulk(moment));
        for (party, values) in self.witness.note(moment, input).into_iter().chain(bulk) {
            if let Err(difference) = self.match_ordered(&party, &values, moment) {
                return self.differ(difference);
            }
        }
        let Some(outcall) = self.witness.outcall(moment, input)? else { return Ok(false) };
        self.play(&outcall, moment).map(|()| true)
    }
}

//! The source's run: plays unknown functions as the input says, and records what they saw and did.

use std::borrow::Cow;

use super::deeds::{Deeds, Told, Written};
use super::scene::{Route, Scene, Side};
use super::stage::{Known, Stage, advanced, stored_lane};
use super::values::{Lanes, Tolerance};
use super::witness::{Outcall, Party, Witness};
use crate::interp::cell::{Cell, Lane, Provenance};
use crate::interp::code::{Role, Step};
use crate::interp::memory::Region;
use crate::interp::observer::{Moment, Observer};
use crate::interp::promises::Watches;
use crate::interp::stop::{Outcome, over_limit};
use crate::interp::{Arbitrary, Memory};
use crate::ir::AttrKind;
use crate::refine::input::{Answer, Base, Given, Input, ObjectKind, Pointer};

/// After so many calls the next never returns, if it may.
const CALLS_BEFORE_HANGING: usize = 96;
const MOST_CALLS: usize = 512;
const MOST_RECORDS: usize = 1 << 16;

/// Something that the source did to the world outside, and how that answered.
pub(in crate::refine) struct Record {
    pub(super) party: Party,
    pub scene: Scene,
    pub(super) is_ordered: bool,
    /// As `Witness::epoch`, if it may read what that counts.
    pub(super) epoch: Option<usize>,
    pub(super) changes_epoch: bool,
    /// How many bytes had been printed.
    pub(super) printed: usize,
    pub(super) deeds: Deeds,
}

impl Record {
    /// Whether making the same call again at once would change nothing more.
    pub(super) fn is_repeatable(&self) -> bool {
        self.changes_epoch
            && self.epoch.is_none()
            && !self.deeds.result.iter().any(|it| matches!(it, Told::Fresh { .. }))
    }
}

pub(in crate::refine) struct Recorder<'a> {
    pub witness: Witness<'a>,
    pub input: Cow<'a, Input>,
    pub records: Vec<Record>,
    /// How many unknown functions have been called.
    pub calls: usize,
    /// What `Base::Local` counts.
    pub locals: Vec<Provenance>,
    /// The `Fresh` objects that have been returned.
    handed_out: Vec<usize>,
    /// What an attribute has called dereferenceable, which optimisers take to last.
    pub(super) pinned: Vec<Cell>,
    ordered: usize,
    pub(super) bytes_seen: u64,
}

impl<'a> Recorder<'a> {
    pub fn new(stage: Stage<'a>, input: Cow<'a, Input>, watches_plain_accesses: bool) -> Self {
        Recorder {
            witness: Witness::new(stage, watches_plain_accesses),
            input,
            records: Vec::new(),
            calls: 0,
            locals: Vec::new(),
            handed_out: Vec::new(),
            pinned: Vec::new(),
            ordered: 0,
            bytes_seen: 0,
        }
    }

    /// The values, and all that someone outside can reach.
    pub(super) fn scene(
        &mut self,
        values: Lanes,
        copies: &[(usize, u64)],
        memory: &Memory,
        watches: &Watches,
    ) -> Scene {
        let (stage, objects) = (&self.witness.stage, &self.input.objects);
        let objects =
            (0..objects.len()).filter(|&it| objects[it].kind != ObjectKind::Fresh).map(Known::Object);
        let symbols = (0..stage.subject.symbols.len()).filter(|&it| stage.subject.symbols[it].size > 0);
        let known =
            objects.chain(symbols.map(Known::Symbol)).map(|it| (Route::Known(it), stage.start_of(it)));
        let kept = self.witness.kept.iter().enumerate().map(|(at, &pointer)| (Route::Kept(at), pointer));
        let scene = Scene::take(values, copies, known.chain(kept), memory, watches);
        self.bytes_seen += scene.bytes_seen();
        scene
    }

    fn push(&mut self, record: Record) -> Outcome<()> {
        self.ordered += usize::from(record.is_ordered);
        self.witness.epoch += usize::from(record.changes_epoch);
        self.records.push(record);
        self.bytes_seen += 64;
        if self.records.len() > MOST_RECORDS || self.calls > MOST_CALLS {
            over_limit("too many calls and volatile accesses")
        } else {
            Ok(())
        }
    }

    pub fn play(&mut self, outcall: Outcall, moment: &mut Moment) -> Outcome<()> {
        let Outcall { party, call, values, copies, inaccessible, is_ordered, may_hang, may_unwind, .. } =
            outcall;
        let answer = self.input.answers.get(self.calls).cloned().unwrap_or_default();
        self.calls += 1;
        Deeds::initialize(answer.flips, moment.world)?;
        let epoch = (inaccessible & 1 != 0).then_some(self.witness.epoch);
        // Such a call needs a record of its own, since the target may pass another value in its place.
        let is_open = |it: &Cell| it.arbitrary().contains(Arbitrary::UNDEF) || it.is_any_nan();
        let has_open_value = values.iter().flat_map(|it| &it.1).any(is_open);
        let earlier = if is_ordered && epoch.is_some() || !is_ordered && has_open_value {
            None
        } else {
            self.find_earlier(&party, epoch, &values, moment.world.memory)
        };
        if let Some((at, pointers)) = earlier {
            let deeds = self.records[at].deeds.clone();
            self.bytes_seen += self.records[at].scene.bytes_seen();
            return deeds.perform(&pointers, call, &mut self.witness, moment);
        }
        let scene = self.scene(values, &copies, moment.world.memory, moment.world.watches);
        for sight in &scene.sights {
            let provenance = sight.pointer.provenance();
            if self.witness.stage.known(provenance).is_none() && !self.locals.contains(&provenance) {
                self.locals.push(provenance);
            }
        }
        let ctx = self.witness.stage.subject.ctx;
        let never_returns = answer.never_returns
            || ctx.call_has(moment.inst, AttrKind::NoReturn)
            || self.calls > CALLS_BEFORE_HANGING;
        let mut deeds = Deeds {
            initial_byte: answer.flips,
            hangs: never_returns && may_hang,
            unwinds: never_returns && may_unwind,
            ..Deeds::default()
        };
        self.plan_writes(&answer, &scene, &mut deeds, moment);
        if inaccessible & 2 != 0 {
            self.plan_keeping_and_freeing(&answer, &scene, &mut deeds, moment);
        }
        deeds.result = self.plan_result(&answer, &scene, call, is_ordered, moment);
        // An earlier call may have had values and memory that refine these, and then the two must do the same.
        let may_be_a_repeat = match is_ordered {
            true => self
                .records
                .iter()
                .rfind(|it| it.is_ordered)
                .is_some_and(|it| it.party == party && it.is_repeatable()),
            false => self.records.iter().any(|it| it.party == party),
        };
        if may_be_a_repeat && scene.is_vague() {
            deeds.is_loose = true;
            let has_written = self.records.iter().any(|it| it.party == party && !it.deeds.writes.is_empty());
            if is_ordered || has_written || deeds.hangs || deeds.unwinds || !deeds.writes.is_empty() {
                self.witness
                    .approximations
                    .insert("an unknown call on poison or undef that may repeat another".into());
            }
        }
        let pointers: Vec<_> = scene.sights.iter().map(|sight| sight.pointer).collect();
        let (printed, changes_epoch) = (moment.world.printed(), inaccessible & 2 != 0);
        self.push(Record { party, scene, is_ordered, epoch, changes_epoch, printed, deeds })?;
        let deeds = &self.records[self.records.len() - 1].deeds;
        deeds.perform(&pointers, call, &mut self.witness, moment)
    }

    /// A call that is not ordered does what it did before, for the same values and memory. So does one that
    /// repeats the last ordered call, and cannot read what that wrote.
    fn find_earlier(
        &self,
        party: &Party,
        epoch: Option<usize>,
        values: &Lanes,
        memory: &mut Memory,
    ) -> Option<(usize, Vec<Cell>)> {
        let (stage, kept) = (&self.witness.stage, &self.witness.kept);
        let mut side = Side { stage, memory, kept };
        let last = self.records.iter().rposition(|it| it.is_ordered);
        let mut alike = self.records.iter().enumerate().filter(|&(at, it)| {
            (!it.is_ordered || (Some(at) == last && it.is_repeatable()))
                && it.party == *party
                && it.epoch == epoch
        });
        alike.find_map(|(at, it)| {
            Some((
                at,
                it.scene.compare(stage, values, &mut side, &Tolerance::following(Arbitrary::all())).ok()?,
            ))
        })
    }

    /// The sights that `pointer` may go through, each with the distance from its own pointer.
    fn sights_of<'s>(
        &self,
        pointer: &Pointer,
        scene: &'s Scene,
        moment: &Moment,
    ) -> impl Iterator<Item = (usize, i64)> + use<'s> {
        let target = match (&pointer.base, moment.step) {
            (Base::Argument(index), Step::Call(call)) => {
                let argument = call
                    .arguments
                    .get(*index)
                    .filter(|it| it.lane_map.only_lane().is_some_and(Lane::is_pointer));
                argument.map(|it| advanced(moment.regs[it.reg as usize], pointer.offset))
            }
            (Base::Local(index), _) => self.locals.get(*index).and_then(|&provenance| {
                Some(advanced(
                    Cell::pointer(moment.world.memory.extent(provenance)?.0, provenance),
                    pointer.offset,
                ))
            }),
            _ => self.witness.stage.pointer(pointer).ok(),
        };
        let sights = scene.sights.iter().enumerate().filter(|(_, it)| !matches!(it.route, Route::Copy(..)));
        sights.filter_map(move |(at, sight)| {
            let target = target.filter(|it| it.provenance() == sight.pointer.provenance())?;
            Some((at, target.bits.wrapping_sub(sight.pointer.bits) as i64))
        })
    }

    /// A pointer that the callee cannot have, or may not pass on, becomes null.
    fn tell(&self, given: &Given, lane: Lane, scene: &Scene, moment: &Moment) -> Told {
        let Given::Pointer(pointer) = given else { return Told::Given(lane, given.clone()) };
        let is_public = match pointer.base {
            Base::Object(index) => {
                self.input.objects.get(index).is_some_and(|it| it.kind != ObjectKind::Fresh)
            }
            _ => self.witness.stage.pointer(pointer).is_ok(),
        };
        let may_keep = |&(at, _): &(usize, i64)| moment.world.watches.may_keep(scene.sights[at].pointer);
        match self.sights_of(pointer, scene, moment).find(may_keep) {
            Some((sight, offset)) => Told::Seen { sight, offset },
            None => Told::Given(lane, if is_public { given.clone() } else { Given::Pointer(Pointer::NULL) }),
        }
    }

    fn plan_writes(&self, answer: &Answer, scene: &Scene, deeds: &mut Deeds, moment: &Moment) {
        let mut flipped = Vec::new();
        for (at, sight) in
            scene.sights.iter().enumerate().filter(|(_, it)| it.is_writable && answer.flips != 0)
        {
            if !flipped.contains(&sight.pointer.provenance()) {
                flipped.push(sight.pointer.provenance());
                let runs = moment
                    .world
                    .memory
                    .raw_bytes(advanced(sight.pointer, sight.start), sight.size)
                    .flipped(answer.flips);
                deeds.writes.extend(
                    runs.into_iter()
                        .map(|(start, bytes)| (at, sight.start + start as i64, Written::Bytes(bytes))),
                );
            }
        }
        for (pointer, given) in &answer.writes {
            let lane = stored_lane(given, moment.world.memory);
            let fits = |&(at, offset): &(usize, i64)| {
                let sight = &scene.sights[at];
                let from_start = offset.wrapping_sub(sight.start) as u64;
                sight.is_writable && from_start.saturating_add(lane.bytes() as u64) <= sight.size
            };
            if let Some((at, offset)) = self.sights_of(pointer, scene, moment).find(fits) {
                deeds.writes.push((at, offset, Written::Value(lane, self.tell(given, lane, scene, moment))));
            }
        }
    }

    fn plan_keeping_and_freeing(&self, answer: &Answer, scene: &Scene, deeds: &mut Deeds, moment: &Moment) {
        let (memory, watches) = (&*moment.world.memory, &*moment.world.watches);
        for (at, sight) in scene.sights.iter().enumerate() {
            let outside = watches.outside_innermost(sight.pointer).origin();
            if matches!(sight.route, Route::Value(_) | Route::Inside(..))
                && watches.may_keep(sight.pointer)
                && !self.witness.kept.iter().any(|it| it.origin() == outside)
            {
                deeds.keeps.push(at);
            }
        }
        let may_free = |&(at, _): &(usize, i64)| {
            let pointer = scene.sights[at].pointer;
            scene.sights[at].is_writable
                && memory.whole(pointer).is_some_and(|it| it.region == Region::Heap)
                && watches.refusal_to_free(pointer, memory).is_none()
                && !self.pinned.iter().any(|it| it.provenance() == pointer.provenance())
        };
        deeds.frees = answer
            .frees
            .iter()
            .filter_map(|it| Some(self.sights_of(it, scene, moment).find(may_free)?.0))
            .collect();
    }

    fn plan_result(
        &mut self,
        answer: &Answer,
        scene: &Scene,
        call: &crate::interp::code::Invocation,
        is_ordered: bool,
        moment: &Moment,
    ) -> Vec<Told> {
        let ctx = self.witness.stage.subject.ctx;
        let is_returned = |&index: &usize| {
            ctx.find_call_attr(moment.inst, |it| it.param(index), AttrKind::Returned).is_some()
        };
        if let Some(index) = (0..call.arguments.len()).find(is_returned) {
            return vec![Told::Argument(index)];
        }
        let is_noalias = ctx.find_call_attr(moment.inst, |it| it.ret, AttrKind::NoAlias).is_some();
        let mut result = Vec::new();
        for ((lane, _), given) in call.result_lane_map.lanes().zip(&answer.result) {
            result.push(match given {
                &Given::Pointer(Pointer { base: Base::Object(index), offset })
                    if is_ordered
                        && self.input.objects.get(index).is_some_and(|it| it.kind == ObjectKind::Fresh)
                        && !self.handed_out.contains(&index) =>
                {
                    self.handed_out.push(index);
                    Told::Fresh { index, offset }
                }
                Given::Pointer(_) if is_noalias => Told::Given(lane, Given::Pointer(Pointer::NULL)),
                _ => self.tell(given, lane, scene, moment),
            });
        }
        result
    }
}

impl Observer for Recorder<'_> {
    fn is_attentive(&self) -> bool {
        self.witness.watches_plain_accesses
    }

    fn signals(&self) -> usize {
        self.ordered
    }

    fn before(&mut self, moment: &mut Moment) -> Outcome<bool> {
        if let Step::Check { reg, promises, role: Role::Parameter(_) | Role::Result | Role::Returned, .. } =
            moment.step
            && promises.dereferenceable.max(promises.dereferenceable_or_null) > 0
            && self.pinned.len() < MOST_CALLS
        {
            self.pinned.push(moment.regs[*reg as usize]);
        }
        let bulk = self.witness.volatile_bulk(moment);
        if !bulk.is_empty() {
            self.witness.approximations.insert("a volatile access that may be split".into());
        }
        for (party, values) in self.witness.note(moment, &self.input).into_iter().chain(bulk) {
            let (scene, printed) = (Scene { values, sights: Vec::new() }, moment.world.printed());
            self.push(Record {
                party,
                scene,
                is_ordered: true,
                epoch: None,
                changes_epoch: false,
                printed,
                deeds: Deeds::default(),
            })?;
        }
        let Some(outcall) = self.witness.outcall(moment, &self.input)? else { return Ok(false) };
        self.play(outcall, moment).map(|()| true)
    }
}

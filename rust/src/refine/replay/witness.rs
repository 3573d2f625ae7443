//! What the observers of both sides share: telling which steps reach outside the function.

use std::collections::BTreeSet;

use super::atomics::{Atomics, Reachable};
use super::stage::{Known, Stage};
use super::values::{Lanes, lanes_of};
use crate::analysis::libcalls;
use crate::interp::cell::{Cell, Lane};
use crate::interp::code::{Effect, Invocation, Step, Target};
use crate::interp::image::Body;
use crate::interp::memory::{Access, Region};
use crate::interp::observer::Moment;
use crate::interp::promises::PointerPromise;
use crate::interp::stop::{Outcome, over_limit, undefined};
use crate::ir::attributes::payload::MemoryEffects;
use crate::ir::{AttrKind, Global, Opcode};
use crate::refine::input::{Input, ObjectKind};

/// Who is called, or what else is done, as both sides name it.
#[derive(Clone, PartialEq)]
pub(super) enum Party {
    Function(Vec<u8>),
    /// An object of the input.
    Pointed(usize),
    Volatile {
        size: u64,
        access: Access,
    },
}

/// A call that the checker is to play.
pub(in crate::refine) struct Outcall<'m> {
    pub(super) party: Party,
    pub call: &'m Invocation,
    pub(super) values: Lanes,
    /// The values that are passed `byval`, with their sizes.
    pub(super) copies: Vec<(usize, u64)>,
    /// The accesses that it may make to memory that the module cannot reach.
    pub(super) inaccessible: u64,
    /// Whether it must be made, and in its turn.
    pub(super) is_ordered: bool,
    pub(super) may_hang: bool,
    pub(super) may_unwind: bool,
    pub(super) has_promised_not_to_unwind: bool,
}

/// The state of one side's run.
pub(in crate::refine) struct Witness<'a> {
    pub stage: Stage<'a>,
    /// The pointers that unknown functions have kept.
    pub(super) kept: Vec<Cell>,
    pub(super) atomics: Atomics,
    pub(super) approximations: BTreeSet<String>,
    /// How many calls may have changed memory that the module cannot reach.
    pub(super) epoch: usize,
    /// Whether the run is in a call that never returns.
    pub(super) is_stuck: bool,
    pub(super) watches_plain_accesses: bool,
}

impl<'a> Witness<'a> {
    pub(super) fn new(stage: Stage<'a>, watches_plain_accesses: bool) -> Self {
        Witness {
            stage,
            kept: Vec::new(),
            atomics: Atomics::default(),
            approximations: BTreeSet::new(),
            epoch: 0,
            is_stuck: false,
            watches_plain_accesses,
        }
    }

    /// Takes note of a step. Returns the volatile accesses that it makes.
    pub(super) fn note(&mut self, moment: &Moment, input: &Input) -> Vec<(Party, Lanes)> {
        let (ctx, regs) = (self.stage.subject.ctx, &*moment.regs);
        let (pointer, size, access, stored) = match *moment.step {
            Step::Load { pointer, ref lane_map, .. } => (pointer, lane_map.size, Access::Read, None),
            Step::Store { pointer, from, ref lane_map, .. } => {
                (pointer, lane_map.size, Access::Write, Some((from, lane_map)))
            }
            Step::Update { pointer, ref lane_map, .. } => (pointer, lane_map.size, Access::Write, None),
            Step::Exchange { pointer, expected, .. } => {
                (pointer, expected.lane.bytes() as u64, Access::Write, None)
            }
            _ => {
                self.note_other(moment);
                if self.watches_plain_accesses {
                    self.note_bulk(moment, input);
                }
                return Vec::new();
            }
        };
        let (pointer, how) = (regs[pointer as usize], ctx[moment.inst].detail.access().unwrap_or_default());
        if self.watches_plain_accesses
            && let Some((reachable, start)) = self.reachable(pointer, input)
            && !moment.world.memory.is_constant(pointer)
        {
            let touch = (reachable, pointer.bits.wrapping_sub(start.bits), access == Access::Write);
            self.atomics.add(ctx, moment.inst, Some(touch));
        }
        if !how.volatile {
            return Vec::new();
        }
        if let Step::Load { lane_map, .. } | Step::Store { lane_map, .. } = moment.step
            && lane_map.only_lane().is_none()
        {
            self.approximations.insert("a volatile access that may be split".into());
        }
        let mut values: Lanes = vec![(moment.world.pointer_lane(), [pointer][..].into())];
        if let Some((from, lane_map)) = stored {
            // An optimiser may store the same bits as another type.
            let as_bits = |(lane, cells): (Lane, _)| {
                (if lane.is_pointer() { lane } else { Lane::Int(lane.width()) }, cells)
            };
            values.extend(lanes_of(lane_map, &regs[lane_map.span(from)]).map(as_bits));
        }
        vec![(Party::Volatile { size, access }, values)]
    }

    fn note_bulk(&mut self, moment: &Moment, input: &Input) {
        let pointers = match moment.step {
            Step::Effect { effect: Effect::Copy { .. }, arguments, .. } => arguments[..2].to_vec(),
            Step::Effect { effect: Effect::Fill, arguments, .. } => arguments[..1].to_vec(),
            Step::Call(call) => {
                let callees = &self.stage.subject.image.callees;
                let is_library = matches!(call.target, Target::Known(at) if matches!(callees[at as usize].body, Body::Library(_)));
                let pointers =
                    call.arguments.iter().filter(|it| it.lane_map.only_lane().is_some_and(Lane::is_pointer));
                pointers.filter(|it| is_library || it.by_value.is_some()).map(|it| it.reg).collect()
            }
            _ => return,
        };
        for reg in pointers {
            let reachable = self.reachable(moment.regs[reg as usize], input);
            self.atomics.in_bulk.extend(reachable.map(|it| it.0));
        }
    }

    fn note_other(&mut self, moment: &Moment) {
        let ctx = self.stage.subject.ctx;
        match *moment.step {
            Step::Approximation(name) => _ = self.approximations.insert(name.into()),
            Step::Nothing if ctx[moment.inst].opcode == Opcode::Fence => {
                self.atomics.add(ctx, moment.inst, None)
            }
            // Null takes no label, so a copy of it goes unnoticed.
            Step::Watch(ref promise) if !promise.is_played && moment.world.memory.has_loose_padding => {
                let is_untracked =
                    |it: &&PointerPromise| moment.regs[it.reg as usize].provenance().slot() == 0;
                if promise.pointers.iter().filter(is_untracked).any(|it| it.captures.0 >> 4 & 3 != 3) {
                    self.approximations.insert("null for an argument that is not captured".into());
                }
            }
            Step::EndWatch { .. } if moment.world.watches.are_all_kept() => {
                self.kept.iter_mut().for_each(|it| *it = moment.world.watches.outside_innermost(*it));
            }
            _ => {}
        }
    }

    /// A volatile `llvm.memcpy`, `llvm.memmove` or `llvm.memset`, which may become a load and a store.
    pub(super) fn volatile_bulk(&self, moment: &Moment) -> Vec<(Party, Lanes)> {
        let Step::Effect { effect: effect @ (Effect::Copy { .. } | Effect::Fill), arguments, .. } =
            *moment.step
        else {
            return Vec::new();
        };
        let code = moment.frames.last().map(|frame| self.stage.subject.image.code(frame.function));
        let [to, from, size] = arguments.map(|reg| moment.regs[reg as usize]);
        if !code.is_some_and(|code| code.signals.contains(&moment.inst)) || size.bits == 0 {
            return Vec::new();
        }
        let event = |pointer: Cell, access| {
            (
                Party::Volatile { size: size.bits, access },
                vec![(moment.world.pointer_lane(), [pointer][..].into())],
            )
        };
        let read = (effect != Effect::Fill).then(|| event(from, Access::Read));
        read.into_iter().chain([event(to, Access::Write)]).collect()
    }

    fn reachable(&self, pointer: Cell, input: &Input) -> Option<(Reachable, Cell)> {
        match self.stage.known(pointer.provenance()) {
            Some(Known::Object(index)) if input.objects[index].kind == ObjectKind::Fresh => {}
            Some(known) => return Some((Reachable::Known(known), self.stage.start_of(known))),
            None => {}
        }
        let at = self.kept.iter().position(|it| it.provenance() == pointer.provenance())?;
        Some((Reachable::Kept(at), self.kept[at]))
    }

    /// The declaration that is called, or else the object.
    fn callee(&self, call: &Invocation, moment: &Moment, input: &Input) -> Option<Result<Global, usize>> {
        let (image, memory) = (&self.stage.subject.image, &moment.world.memory);
        let index = match call.target {
            Target::Known(index) => index,
            Target::Pointer(reg) => {
                let pointer = moment.regs[reg as usize];
                if let Some(Known::Object(index)) = self.stage.known(pointer.provenance()) {
                    return (input.objects[index].kind == ObjectKind::Function && pointer.flaw().is_none())
                        .then_some(Err(index));
                }
                let Some((Region::Function(index), _)) = memory.starting_at(pointer) else { return None };
                Some(index).filter(|&it| image.callees[it as usize].refusal(call).is_none())?
            }
        };
        let callee = &image.callees[index as usize];
        let stream = match (&callee.body, &callee.name[..]) {
            (Body::Host, _) => return Some(Ok(callee.global)),
            (Body::Library(_), "fprintf" | "vfprintf" | "fflush") => call.arguments.first()?,
            (Body::Library(_), "fputs" | "fputc" | "putc" | "fwrite") => call.arguments.last()?,
            _ => return None,
        };
        // The interpreter has only the standard streams.
        let whole = memory.whole(moment.regs[stream.reg as usize])?;
        (!matches!(whole.region, Region::Stream(_))).then_some(Ok(callee.global))
    }

    /// The step as a call of an unknown function, if it is one.
    pub fn outcall<'m>(
        &mut self,
        moment: &mut Moment<'m, '_>,
        input: &Input,
    ) -> Outcome<Option<Outcall<'m>>> {
        let Step::Call(call) = moment.step else { return Ok(None) };
        let Some(callee) = self.callee(call, moment, input) else { return Ok(None) };
        let (subject, inst) = (self.stage.subject, moment.inst);
        let ctx = subject.ctx;
        if !moment.world.watches.are_all_kept() {
            return over_limit("calls with promises nest too deeply");
        }
        if let Target::Pointer(reg) = call.target {
            moment.world.choices.rest_on(moment.regs[reg as usize].arbitrary());
        }
        if let Ok(global) = callee {
            let name = ctx.name(global);
            if libcalls::is_known_to_llvm(name) || ctx.call_has(inst, AttrKind::AllocKind) {
                self.approximations.insert(format!("the library function @{}", name.escape_ascii()));
            } else if ctx.called_function(inst).is_none()
                && ctx[global].props.attributes != Default::default()
            {
                self.approximations
                    .insert("the attributes of a function that is called through a pointer".into());
            }
        }
        let (mut values, mut copies) = (Lanes::new(), Vec::new());
        for argument in &call.arguments {
            let cells = &moment.regs[argument.lane_map.span(argument.reg)];
            if let Some((size, _)) = argument.by_value.filter(|it| it.0 > 0) {
                moment.world.memory.locate(cells[0], size, 1, Access::Read, moment.world.choices)?;
                copies.push((values.len(), size));
            }
            values.extend(lanes_of(&argument.lane_map, cells));
        }
        let effects = moment.world.watches.allowed_effects();
        let (inaccessible, may_write) = (effects.access(MemoryEffects::INACCESSIBLE), effects.may_write());
        let will_return = ctx.call_has(inst, AttrKind::WillReturn);
        let is_ordered = inaccessible & 2 != 0 || (may_write && !will_return);
        let has_effects = inaccessible & 2 != 0;
        let may_hang = !will_return
            && (has_effects || !ctx.call_has(inst, AttrKind::MustProgress))
            && subject.image.promise_to_end(moment.frames, has_effects).is_none();
        // No handler runs here, so an exception can only leave the function.
        let sites = || moment.frames.iter().map(|frame| subject.image.code(frame.function).origins[frame.pc]);
        let is_nounwind = |site| {
            ctx.call_has(site, AttrKind::NoUnwind)
                || ctx.function_of(site).is_some_and(|it| ctx.function_has(it, AttrKind::NoUnwind))
        };
        let has_handler = sites().any(|site| ctx[site].opcode == Opcode::Invoke);
        let has_promised_not_to_unwind = !has_handler && sites().any(is_nounwind);
        let may_unwind = !will_return && !has_handler && !has_promised_not_to_unwind;
        let party = callee.map_or_else(Party::Pointed, |global| Party::Function(ctx.name(global).to_vec()));
        Ok(Some(Outcall {
            party,
            call,
            values,
            copies,
            inaccessible,
            is_ordered,
            may_hang,
            may_unwind,
            has_promised_not_to_unwind,
        }))
    }

    /// Ends the run in a call that never returns.
    pub(super) fn get_stuck<T>(&mut self) -> Outcome<T> {
        self.is_stuck = true;
        undefined("")
    }

    pub(super) fn describe(&self, party: &Party, values: &Lanes) -> String {
        let all = self.stage.describe_all(values);
        match party {
            Party::Volatile { size, access: Access::Read } => {
                format!("makes a volatile read of {size} bytes ({all})")
            }
            Party::Volatile { size, .. } => format!("makes a volatile write of {size} bytes ({all})"),
            _ => format!("calls {}({all})", party.name()),
        }
    }
}

impl Party {
    pub(super) fn name(&self) -> String {
        match self {
            Party::Function(name) => format!("@{}", name.escape_ascii()),
            Party::Pointed(index) => format!("function {index}"),
            Party::Volatile { .. } => "a device".into(),
        }
    }
}

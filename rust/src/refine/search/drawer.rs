//! Drawing an input by running one of the functions, and making up each value as it is first needed.
//!
//! So memory holds pointers where pointers are loaded, and objects are as large as the code needs.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::guide::{Log, Plan};
use super::inverse::work_back;
use super::supply::{Supply, Wanted};
use crate::interp::cell::{Cell, Lane, Provenance};
use crate::interp::code::{Effect, Invocation, Step, Target};
use crate::interp::image::Body;
use crate::interp::observer::{Moment, Observer};
use crate::interp::stop::Outcome;
use crate::interp::{Choices, Memory, RoundingMode};
use crate::ir::AttrKind;
use crate::ir::fold::{Operation, Scalar};
use crate::num::Int;
use crate::refine::input::{Answer, Base, Contents, Given, Input, ObjectKind, OtherCall, Pointer};
use crate::refine::replay::{Known, Performance, Recorder, Stage};
use crate::refine::subject::Subject;

/// What a run does after so many instructions finds only the bytes that were there.
const FUEL: u64 = 4000;
const MOST_LANES: usize = 64;

/// An allocation whose contents may still be made up.
struct Open {
    base: Base,
    /// The call that is to have written them, or `None` if they were there from the start.
    answer: Option<usize>,
    /// The offsets that the run has relied on since.
    settled: rustc_hash::FxHashSet<u64>,
}

pub(super) struct Drawer<'a> {
    recorder: Recorder<'a>,
    supply: Supply<'a>,
    open: FxHashMap<Provenance, Open>,
    follows_target: bool,
}

pub(super) struct Drawn {
    pub input: Input,
    pub log: Log,
    pub work: u64,
    /// How far past its pointer an object would have had to reach.
    pub wanted_bytes: u64,
}

impl<'a> Drawer<'a> {
    /// `subject` is run only if `runs`.
    pub fn draw(
        subject: &'a Subject<'a>,
        source: &Subject,
        plan: &Plan,
        supply: Supply<'a>,
        runs: bool,
    ) -> Outcome<Drawn> {
        let (mut supply, companions, heeds_rounding_mode) =
            (supply, &source.companions, source.image.heeds_rounding_mode);
        let modes =
            [RoundingMode::Nearest, RoundingMode::Downward, RoundingMode::Upward, RoundingMode::TowardZero];
        let rounding = if heeds_rounding_mode { supply.random.among(modes) } else { RoundingMode::Nearest };
        let input = Input { variables: supply.variables(subject), rounding, ..Input::default() };
        let (stage, memory) = Stage::set_up(subject, &input)?;
        let mut performance = Performance::new(subject, memory, Choices::default(), FUEL);
        let recorder = Recorder::new(stage, Cow::Owned(input), false);
        let mut drawer =
            Drawer { recorder, supply, open: FxHashMap::default(), follows_target: plan.follows_target };
        for symbol in subject.symbols.iter().filter(|it| it.is_open) {
            drawer.open(symbol.pointer, Base::Global(symbol.name.clone()), None);
        }
        let random = &mut drawer.supply.random;
        let counts = [random.among([0, 0, 1, 2]), 1, random.among([0, 0, 1])];
        for (phase, count) in counts.into_iter().enumerate() {
            for _ in 0..if phase == 1 || !companions.is_empty() { count } else { 0 } {
                let function =
                    drawer.supply.random.pick(companions).filter(|_| phase != 1).cloned().flatten();
                let arguments = drawer.arguments(function.as_deref(), &mut performance.memory)?;
                let cells =
                    performance.arguments(&drawer.recorder.witness.stage, function.as_deref(), &arguments);
                if let Some(cells) = cells.ok().filter(|_| runs) {
                    _ = performance.call(function.as_deref(), &cells, &mut drawer);
                }
                let input = drawer.recorder.input.to_mut();
                match phase {
                    0 => input.calls_before.push(OtherCall { function, arguments }),
                    1 => input.arguments = arguments,
                    _ => input.calls_after.push(OtherCall { function, arguments }),
                }
            }
        }
        let Drawer { recorder, mut supply, .. } = drawer;
        let mut input = recorder.input.into_owned();
        supply.trim(&mut input);
        let work = 2 * performance.work + supply.bytes_made / 16;
        Ok(Drawn { input, log: supply.log, work, wanted_bytes: supply.wanted_bytes })
    }

    fn open(&mut self, pointer: Cell, base: Base, answer: Option<usize>) {
        self.open.insert(pointer.provenance(), Open { base, answer, settled: Default::default() });
    }

    /// Draws a lane, and sets up the object that it may point to.
    fn lane(&mut self, lane: Lane, wanted: &Wanted, memory: &mut Memory) -> Outcome<Given> {
        let (input, stage) = (self.recorder.input.to_mut(), &mut self.recorder.witness.stage);
        let given = self.supply.lane(lane, wanted, stage.subject, &mut input.objects);
        let index = stage.objects.len();
        if let Some(object) = input.objects.get(index) {
            stage.add(object, memory)?;
            let pointer = stage.objects[index];
            self.open(pointer, Base::Object(index), None);
        }
        Ok(given)
    }

    fn arguments(&mut self, function: Option<&[u8]>, memory: &mut Memory) -> Outcome<Vec<Given>> {
        let subject = self.recorder.witness.stage.subject;
        let Some(callee) = subject.callee(function) else { return Ok(Vec::new()) };
        let (attributes, lanes) = (subject.ctx.attributes_of(callee.global), subject.parameters(function));
        self.supply.expect_lanes(lanes.len());
        let wanted = |index| Wanted::of(subject.ctx, &[attributes.param(index)]);
        let mut arguments = lanes
            .into_iter()
            .map(|(index, lane)| self.lane(lane, &wanted(index), memory))
            .collect::<Outcome<Vec<_>>>()?;
        if callee.is_variadic {
            arguments.push(self.lane(Lane::Pointer(memory.pointer_width), &Wanted::unshared(), memory)?);
        }
        Ok(arguments)
    }

    /// Notes that the run relies on these bytes. Returns their offset if it never has, and they may be made up.
    fn settle(&mut self, pointer: Cell, len: u64, memory: &Memory) -> Option<u64> {
        let whole = memory.whole(pointer).filter(|_| pointer.provenance().slot() != 0)?;
        let offset = pointer.bits.wrapping_sub(whole.pointer.bits);
        if let Some(Known::Object(index)) = self.recorder.witness.stage.known(pointer.provenance()) {
            self.supply.touch(index, offset as i64, len);
        }
        let open =
            self.open.get_mut(&pointer.provenance()).filter(|_| offset.saturating_add(len) <= whole.size)?;
        let count = open.settled.len();
        open.settled.extend(offset..offset + len.min(512));
        (open.settled.len() == count + len as usize).then_some(offset)
    }

    /// Stores `given` as if it had been there since the allocation was last open.
    fn put(&mut self, pointer: Cell, offset: u64, given: Given, memory: &mut Memory) -> Outcome<()> {
        let (Some(whole), Some(open)) = (memory.whole(pointer), self.open.get(&pointer.provenance())) else {
            return Ok(());
        };
        self.recorder.witness.stage.store(whole.place.plus(offset as usize), &given, memory)?;
        let input = self.recorder.input.to_mut();
        match (open.answer, &open.base) {
            (Some(turn), base) => input.answers[turn]
                .writes
                .push((Pointer { base: base.clone(), offset: offset as i64 }, given)),
            (None, Base::Object(index)) => input.objects[*index].contents.values.push((offset, given)),
            (None, Base::Global(name)) => {
                if !input.variables.iter().any(|it| it.0 == *name) {
                    input.variables.push((name.clone(), Contents::default()));
                }
                input
                    .variables
                    .iter_mut()
                    .filter(|it| it.0 == *name)
                    .for_each(|it| it.1.values.push((offset, given.clone())));
            }
            (None, _) => {}
        }
        Ok(())
    }

    fn make_up(&mut self, pointer: Cell, lane: Lane, wanted: &Wanted, memory: &mut Memory) -> Outcome<()> {
        let Some(offset) = self.settle(pointer, lane.bytes() as u64, memory) else { return Ok(()) };
        let is_variable =
            self.open.get(&pointer.provenance()).is_some_and(|it| matches!(it.base, Base::Global(_)));
        if is_variable && self.supply.random.one_in(4) {
            return Ok(());
        }
        let given = self.lane(lane, wanted, memory)?;
        self.put(pointer, offset, given, memory)
    }

    fn make_up_string(&mut self, pointer: Cell, memory: &mut Memory) -> Outcome<()> {
        for (at, byte) in self.supply.string().into_iter().enumerate() {
            let place = Cell { bits: pointer.bits.wrapping_add(at as u64), ..pointer };
            let Some(offset) = self.settle(place, 1, memory) else { break };
            self.put(place, offset, Given::Scalar(Scalar::Int(Int::from_u128(8, byte.into()))), memory)?;
        }
        Ok(())
    }

    fn object_at(&self, pointer: Cell) -> Option<(usize, i64)> {
        let stage = &self.recorder.witness.stage;
        let Some(Known::Object(index)) = stage.known(pointer.provenance()) else { return None };
        Some((index, pointer.bits.wrapping_sub(stage.objects[index].bits) as i64))
    }

    /// Returns whether the call is to be left out.
    fn prepare_call(&mut self, call: &Invocation, moment: &mut Moment) -> Outcome<bool> {
        let image = &self.recorder.witness.stage.subject.image;
        let callee = match call.target {
            Target::Known(index) => &image.callees[index as usize],
            Target::Pointer(reg) => {
                if let Some((index, _)) = self.object_at(moment.regs[reg as usize]) {
                    self.recorder.input.to_mut().objects[index].kind = ObjectKind::Function;
                }
                return Ok(false);
            }
        };
        let pointers =
            call.arguments.iter().filter(|it| it.lane_map.only_lane().is_some_and(Lane::is_pointer));
        for argument in pointers {
            let pointer = moment.regs[argument.reg as usize];
            if let Some((size, _)) = argument.by_value {
                self.make_up_words(pointer, size, moment.world.memory)?;
            } else if matches!(callee.body, Body::Library(_)) {
                let frees = matches!(&callee.name[..], "free" | "realloc") || callee.name.starts_with("_Zd");
                match self.object_at(pointer) {
                    Some((index, offset)) if frees => {
                        self.supply.start_at(index, offset);
                        let kind = &mut self.recorder.input.to_mut().objects[index].kind;
                        *kind = if *kind == ObjectKind::Fresh { *kind } else { ObjectKind::Heap };
                        return Ok(true);
                    }
                    Some((index, _)) => self.supply.leave_room(index),
                    None => {}
                }
                self.make_up_string(pointer, moment.world.memory)?;
            }
        }
        Ok(false)
    }

    /// For bytes that are copied, whose types are not known. None is poison: LLVM copies small blocks as integers,
    /// which spreads it, and that well-known flaw would hide every other.
    fn make_up_words(&mut self, pointer: Cell, len: u64, memory: &mut Memory) -> Outcome<()> {
        let width = memory.pointer_width;
        for at in (0..len.min(64) / u64::from(width / 8)).map(|it| it * u64::from(width / 8)) {
            let lane = self.supply.random.among([Lane::Pointer(width), Lane::Int(width.into())]);
            self.make_up(
                Cell { bits: pointer.bits.wrapping_add(at), ..pointer },
                lane,
                &Wanted::defined(),
                memory,
            )?;
        }
        self.settle(pointer, len, memory);
        Ok(())
    }

    fn answer(&mut self, call: &Invocation, moment: &mut Moment) -> Outcome<Answer> {
        let ctx = self.recorder.witness.stage.subject.ctx;
        let theirs = ctx.called_function(moment.inst).map(|it| ctx.attributes_of(it).ret).unwrap_or_default();
        let mut wanted = Wanted::of(ctx, &[ctx[ctx.site_of(moment.inst).attributes].ret, theirs]);
        wanted.is_fresh = ctx.find_call_attr(moment.inst, |it| it.ret, AttrKind::NoAlias).is_some();
        let pointers = call
            .arguments
            .iter()
            .enumerate()
            .filter(|(_, it)| it.lane_map.only_lane().is_some_and(Lane::is_pointer));
        let mut own: Vec<_> =
            pointers.map(|(index, _)| Pointer { base: Base::Argument(index), offset: 0 }).collect();
        own.extend((0..self.recorder.locals.len()).map(|it| Pointer { base: Base::Local(it), offset: 0 }));
        let mut answer = self.supply.conduct(&own, &self.recorder.input.objects);
        for (lane, _) in call.result_lane_map.lanes().take(MOST_LANES) {
            let random = &mut self.supply.random;
            answer.result.push(
                match random.pick(&own).filter(|_| lane.is_pointer() && !wanted.is_fresh && random.one_in(4))
                {
                    Some(pointer) => Given::Pointer(pointer.clone()),
                    None => self.lane(lane, &wanted, moment.world.memory)?,
                },
            );
        }
        Ok(answer)
    }

    /// What a call may have written can be made up anew.
    fn reopen(&mut self, records_before: usize) {
        let Some(record) = self.recorder.records.get(records_before) else { return };
        let turn = self.recorder.calls - 1;
        for sight in record.scene.sights.iter().filter(|it| it.is_writable) {
            let (provenance, stage) = (sight.pointer.provenance(), &self.recorder.witness.stage);
            let base =
                match (stage.known(provenance), self.recorder.locals.iter().position(|&it| it == provenance))
                {
                    (Some(Known::Object(index)), _) => Base::Object(index),
                    (Some(Known::Symbol(index)), _) => {
                        Base::Global(stage.subject.symbols[index].name.clone())
                    }
                    (None, Some(index)) => Base::Local(index),
                    (None, None) => continue,
                };
            // A callee usually fills in the slots that it is shown.
            let is_unwritten = matches!(base, Base::Local(_)) && !self.open.contains_key(&provenance);
            if self.supply.rewrites(is_unwritten) {
                self.open.insert(provenance, Open { base, answer: Some(turn), settled: Default::default() });
            }
        }
    }
}

impl Observer for Drawer<'_> {
    fn is_attentive(&self) -> bool {
        true
    }

    fn signals(&self) -> usize {
        self.recorder.signals()
    }

    fn before(&mut self, moment: &mut Moment) -> Outcome<bool> {
        let (ctx, site) = (self.recorder.witness.stage.subject.ctx, (self.follows_target, moment.inst, 0));
        let (regs, memory) = (&*moment.regs, &mut *moment.world.memory);
        let code =
            moment.frames.last().map(|frame| self.recorder.witness.stage.subject.image.code(frame.function));
        let solve = |wanted| work_back(ctx, code?, regs, *ctx.operands(moment.inst).first()?, wanted);
        match *moment.step {
            Step::Load { pointer, ref lane_map, .. } => {
                let (pointer, wanted) = (regs[pointer as usize], Wanted::of_load(ctx, moment.inst));
                let runs = lane_map.runs.iter().filter(|run| !run.is_packed());
                let lanes = runs.flat_map(|run| {
                    (0..run.count).map(|at| (run.offset + u64::from(at) * run.stride, run.lane))
                });
                for (offset, lane) in lanes.take(MOST_LANES) {
                    self.make_up(
                        Cell { bits: pointer.bits.wrapping_add(offset), ..pointer },
                        lane,
                        &wanted,
                        memory,
                    )?;
                }
                self.settle(pointer, lane_map.size, memory);
            }
            Step::Store { pointer, ref lane_map, .. } => {
                _ = self.settle(regs[pointer as usize], lane_map.size, memory)
            }
            Step::Update { pointer, value, .. } | Step::Exchange { pointer, expected: value, .. } => {
                self.make_up(regs[pointer as usize], value.lane, &Wanted::default(), memory)?;
            }
            Step::Masked(ref masked) => {
                if let Some((index, _)) = self.object_at(regs[masked.pointer as usize]) {
                    self.supply.leave_room(index);
                }
            }
            Step::Effect { effect: effect @ (Effect::Copy { .. } | Effect::Fill), arguments, .. } => {
                let [to, from, len] = arguments.map(|reg| regs[reg as usize]);
                if effect != Effect::Fill {
                    self.make_up_words(from, len.bits, memory)?;
                }
                self.settle(to, len.bits, memory);
            }
            Step::Check { reg, ref promises, .. } => {
                let bytes = promises.dereferenceable.max(promises.dereferenceable_or_null);
                if bytes > 0
                    && let Some((index, offset)) = self.object_at(regs[reg as usize])
                {
                    self.supply.touch(index, offset, bytes);
                }
            }
            Step::CopyParameter { reg, size, .. } => self.make_up_words(regs[reg as usize], size, memory)?,
            Step::Compute(ref it) if matches!(it.operation, Operation::ICmp(_)) => {
                if let Lane::Int(width @ 2..=64) = it.operands[0].lane {
                    let lane = self.supply.log.numbers.len() % it.lanes as usize;
                    let sides = [0, 1].map(|side| regs[it.operands[side].at(lane).start].bits);
                    self.supply.log.compare(site, sides, width, || solve(sides[1]));
                }
            }
            Step::Switch { condition, ref cases, .. } if condition.lane.width() <= 64 => {
                for (case, (value, _)) in cases.iter().enumerate().take(16) {
                    let sides = [regs[condition.reg as usize].bits, value.low_u64()];
                    self.supply
                        .log
                        .compare((site.0, site.1, case), sides, condition.lane.width(), || solve(sides[1]));
                }
            }
            Step::Call(ref call) => {
                if self.prepare_call(call, moment)? {
                    return Ok(true);
                }
                let Some(outcall) = self.recorder.witness.outcall(moment, &self.recorder.input)? else {
                    return Ok(false);
                };
                let (answer, records) = (self.answer(call, moment)?, self.recorder.records.len());
                self.recorder.input.to_mut().answers.push(answer);
                self.recorder.play(outcall, moment)?;
                self.reopen(records);
                return Ok(true);
            }
            _ => {}
        }
        self.recorder.before(moment)
    }
}

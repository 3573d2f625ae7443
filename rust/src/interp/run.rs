//! One call of a function, from its arguments to its result.
//!
//! A run never calls out: it returns an `Event`, and is resumed. So the host needs to hold the
//! memory only while a run advances, and a callback may start another run.

use std::time::{Duration, Instant};

use smallvec::SmallVec;

use super::cell::{Cell, Lane, Provenance, mask};
use super::choices::{Arbitrary, Choices};
use super::code::{Argument, Code, Compute, Invocation, Operand, Step, Target};
use super::execute::access::write_value;
use super::execute::lanes::to_scalar;
use super::execute::{Flow, Stack, execute};
use super::image::{Body, Image};
use super::leaf::{Leaf, Observed, import, observe};
use super::library::LibraryFunction;
use super::memory::{Access, Memory, Region};
use super::observer::{Moment, Observer};
use super::progress::FIRST_LOOK;
use super::promises::Watches;
use super::shortcut;
use super::stop::{Outcome, Stop, undefined};
use super::varargs::argument_span;
use super::world::{Output, World};
use crate::ir::fold::{LaneIntrinsic, Operation, Scalar};
use crate::ir::{Flags, Global, Type};

/// How many instructions run between looks at the clock.
const SLICE: i64 = 1 << 16;
/// How long a run may advance before it pauses.
const PATIENCE: Duration = Duration::from_millis(20);

pub enum Event {
    Returned(Vec<Observed>),
    /// The host is to run `function`, and pass its result to `Run::answer`.
    Call {
        function: Global,
        arguments: Vec<(Type, Vec<Observed>)>,
        result: Type,
    },
    /// Time has passed: the host may look for signals and take the output.
    Paused,
}

pub struct Run<'a> {
    pub(crate) image: &'a Image,
    pub(crate) registers: Vec<Cell>,
    pub(crate) stack: Stack,
    choices: Choices,
    output: Vec<Output>,
    /// The buffers among the arguments, then those that the host has answered with.
    lent: Vec<Provenance>,
    /// How many of them, from the first, end with the run even if a pointer to them is stored.
    fleeting: usize,
    keeps_arguments: bool,
    /// Whether the memory counts it among the runs under way.
    is_counted: bool,
    pub(crate) watches: Watches,
    pub(super) fuel: u64,
    pub(super) executed: u64,
    /// When to look next whether the run repeats itself.
    pub(super) next_look: u64,
    /// Whether an observed run that stopped for want of fuel would never have ended.
    pub(crate) is_endless: bool,
    /// The call that the host is to answer.
    pending: Option<&'a Invocation>,
    /// Whether events carry values. If not, they are read from the registers, with all their marks.
    is_observed: bool,
    /// The registers of the result, once the run has returned.
    pub(crate) returned: std::ops::Range<usize>,
}

impl<'a> Run<'a> {
    /// Without `fuel` there is no limit. End every run with `finish`, whatever became of it.
    pub fn new(image: &'a Image, fuel: Option<u64>, choices: Choices) -> Run<'a> {
        Run {
            image,
            registers: Vec::new(),
            stack: Stack::default(),
            choices,
            output: Vec::new(),
            lent: Vec::new(),
            fleeting: 0,
            keeps_arguments: false,
            is_counted: false,
            fuel: fuel.unwrap_or(u64::MAX),
            executed: 0,
            watches: Watches::default(),
            next_look: FIRST_LOOK,
            is_endless: false,
            pending: None,
            is_observed: true,
            returned: 0..0,
        }
    }

    /// The host will hold the buffers among the arguments for as long as `Memory::keeps` them, as it must those
    /// that it answers with.
    pub fn keep_stored_arguments(&mut self) {
        self.keeps_arguments = true;
    }

    /// Enters `function`, which the module defines. `arguments` are the lanes of all its parameters.
    pub fn start(&mut self, function: Global, arguments: &[Leaf], memory: &mut Memory) -> Outcome<()> {
        let (index, code) = self.image.definition(function)?;
        memory.seed = self.choices.seed();
        let lanes =
            self.image.callees[index as usize].parameters.iter().flat_map(|lane_map| lane_map.lanes());
        let cells = import(arguments, lanes.map(|(lane, _)| lane), memory, &mut self.lent)?;
        self.fleeting = if self.keeps_arguments { 0 } else { self.lent.len() };
        self.is_counted = true;
        memory.begin_run();
        let base = self.push_frame(index, code, 0, Cell::ZERO)?;
        self.registers[base..base + cells.len()].copy_from_slice(&cells);
        Ok(())
    }

    pub(crate) fn start_unobserved(
        &mut self,
        function: Global,
        cells: &[Cell],
        variadic: Cell,
        memory: &mut Memory,
    ) -> Outcome<()> {
        let (index, code) = self.image.definition(function)?;
        (self.is_observed, memory.seed) = (false, self.choices.seed());
        let base = self.push_frame(index, code, 0, variadic)?;
        self.registers[base..base + cells.len()].copy_from_slice(cells);
        Ok(())
    }

    /// Steps past the call that the last event asked for. Its result is to go in the frame's registers.
    pub(crate) fn take_pending(&mut self) -> Option<(&'a Invocation, &mut [Cell])> {
        let (call, frame) = (self.pending.take()?, self.stack.frames.last_mut()?);
        frame.pc += 1;
        Some((call, &mut self.registers[frame.registers.clone()]))
    }

    /// Gives the result of the call that the last event asked for.
    pub fn answer(&mut self, result: &[Leaf], memory: &mut Memory) -> Outcome<()> {
        let Some(call) = self.pending else { return Ok(()) };
        let cells =
            import(result, call.result_lane_map.lanes().map(|(lane, _)| lane), memory, &mut self.lent)?;
        if let Some((_, registers)) = self.take_pending() {
            registers[call.result_lane_map.span(call.result)].copy_from_slice(&cells);
        }
        Ok(())
    }

    /// Frees the stack and gives the buffers back. Returns the choices that their contents rest on.
    pub fn finish(&mut self, memory: &mut Memory) -> Arbitrary {
        self.watches.abandon(memory);
        while !self.stack.frames.is_empty() {
            self.stack.pop(memory);
        }
        self.stack.release_from(0, memory);
        let mut kinds = Arbitrary::empty();
        for (index, buffer) in self.lent.drain(..).enumerate() {
            kinds |= memory.contents_rest_on(buffer);
            memory.give_back(buffer, index >= self.fleeting);
        }
        if std::mem::take(&mut self.is_counted) {
            memory.end_run();
        }
        kinds
    }

    pub fn choices(&self) -> &Choices {
        &self.choices
    }

    /// How many instructions have run, phis included.
    pub fn executed(&self) -> u64 {
        self.executed
    }

    pub fn take_output(&mut self) -> Vec<Output> {
        std::mem::take(&mut self.output)
    }

    /// Advances to the next event. After a `Stop` the frames remain, for `report`.
    pub fn resume(&mut self, memory: &mut Memory) -> Outcome<Event> {
        self.resume_observed(memory, &mut ())
    }

    pub(crate) fn resume_observed(
        &mut self,
        memory: &mut Memory,
        observer: &mut impl Observer,
    ) -> Outcome<Event> {
        let mut clock = Clock::default();
        memory.seed = self.choices.seed();
        loop {
            let slice = self.fuel.min(self.next_look).saturating_sub(self.executed).min(SLICE as u64) as i64;
            let is_time_to_look = slice == 0 && self.executed < self.fuel;
            let event = match is_time_to_look {
                true => self.look_for_a_cycle(memory, observer),
                false => self.advance_by(slice, memory, &mut clock, observer),
            };
            match event? {
                _ if self.executed > self.fuel => return Err(Stop::OutOfFuel.into()),
                Some(event) => return Ok(event),
                None if slice == 0 && !is_time_to_look => return Err(Stop::OutOfFuel.into()),
                None if self.executed >= SLICE as u64 && clock.is_due() => return Ok(Event::Paused),
                None => {}
            }
        }
    }

    pub(super) fn advance_by(
        &mut self,
        slice: i64,
        memory: &mut Memory,
        clock: &mut Clock,
        observer: &mut impl Observer,
    ) -> Outcome<Option<Event>> {
        let mut budget = slice;
        let event = self.advance(memory, &mut budget, clock, observer);
        self.executed += (slice - budget) as u64;
        event
    }

    pub(super) fn output_bytes(&self) -> usize {
        self.output.iter().map(|it| it.bytes.len()).sum()
    }

    /// Runs until an event, or until the next instruction is beyond `budget`.
    fn advance<O: Observer>(
        &mut self,
        memory: &mut Memory,
        budget: &mut i64,
        clock: &mut Clock,
        observer: &mut O,
    ) -> Outcome<Option<Event>> {
        let image = self.image;
        while let Some(frame) = self.stack.frames.last_mut() {
            let code = image.code(frame.function);
            let regs = &mut self.registers[frame.registers.clone()];
            frame.pc = match self.watches.must_see_every_access() || observer.is_attentive() {
                true => shortcut::run::<true>(code, regs, memory, frame.pc, budget),
                false => shortcut::run::<false>(code, regs, memory, frame.pc, budget),
            };
            let (step, fuel) = (&code.steps[frame.pc], code.shortcuts[frame.pc].fuel.into());
            if *budget < fuel {
                return Ok(None);
            }
            *budget -= fuel;
            let mut next = frame.pc + 1;
            let mut world = World {
                memory,
                choices: &mut self.choices,
                output: &mut self.output,
                watches: &mut self.watches,
                va_list: image.va_list,
            };
            let is_taken = O::IS_PRESENT && {
                let (inst, frames) = (code.origins[next - 1], &self.stack.frames);
                observer.before(&mut Moment { step, inst, frames, regs, world: &mut world })?
            };
            // Calls and returns are too frequent to go through `execute`.
            let flow = match *step {
                _ if is_taken => Flow::Next,
                Step::Call(ref call) => Flow::Call(call),
                Step::Return { from, cells } => Flow::Return { from, cells },
                _ => execute(step, regs, &mut self.stack, &mut world)?,
            };
            match flow {
                Flow::Next => {}
                Flow::Edge(edge) => next = shortcut::follow(code, edge, regs, budget),
                Flow::Call(call) => {
                    let depth = self.stack.frames.len();
                    if let Some(event) = self.call(call, memory)? {
                        return Ok(Some(event));
                    }
                    if self.stack.frames.len() > depth {
                        continue;
                    }
                }
                Flow::Return { from, cells } => {
                    match self.leave(from as usize..(from + cells) as usize, memory) {
                        Some(result) => return Ok(Some(Event::Returned(result))),
                        None => continue,
                    }
                }
            }
            if let Some(frame) = self.stack.frames.last_mut() {
                frame.pc = next;
            }
            if may_be_slow(step) && clock.is_due() {
                return Ok(Some(Event::Paused));
            }
        }
        super::stop::unsupported("resuming a run that is not under way")
    }

    /// Returns the first of the frame's registers.
    #[inline]
    fn push_frame(
        &mut self,
        function: u32,
        code: &Code,
        first_slot: usize,
        variadic: Cell,
    ) -> Outcome<usize> {
        let registers = self.stack.push(function, code.frame_cells(), first_slot, variadic)?;
        if self.registers.len() < registers.end {
            self.registers.resize(registers.end, Cell::ZERO);
        }
        self.registers[registers.start + code.first_constant as usize..registers.end]
            .copy_from_slice(&code.constants);
        Ok(registers.start)
    }

    /// Returns the result, if the run is over.
    fn leave(&mut self, value: std::ops::Range<usize>, memory: &mut Memory) -> Option<Vec<Observed>> {
        let frame = self.stack.frames.last()?;
        let (function, value) =
            (frame.function, frame.registers.start + value.start..frame.registers.start + value.end);
        self.stack.pop(memory);
        let Some(caller) = self.stack.frames.last_mut() else {
            if !self.is_observed {
                self.returned = value;
                return Some(Vec::new());
            }
            let lane_map = &self.image.callees[function as usize].result;
            return Some(observe(&self.registers[value], lane_map, memory, &mut self.choices));
        };
        if let Step::Call(call) = &self.image.code(caller.function).steps[caller.pc]
            && call.result_lane_map.cells > 0
        {
            self.registers.copy_within(value, caller.registers.start + call.result as usize);
        }
        caller.pc += 1;
        None
    }

    fn call(&mut self, call: &'a Invocation, memory: &mut Memory) -> Outcome<Option<Event>> {
        let image = self.image;
        let caller = self.stack.frames.last().map_or(0..0, |frame| frame.registers.clone());
        let first_slot = self.stack.slot_count();
        let regs = &mut self.registers[caller.clone()];
        let mut world = World {
            memory,
            choices: &mut self.choices,
            output: &mut self.output,
            watches: &mut self.watches,
            va_list: image.va_list,
        };
        let index = match call.target {
            Target::Known(index) => index,
            Target::Pointer(reg) => resolve(image, regs[reg as usize], call, &mut world)?,
        };
        let callee = &image.callees[index as usize];
        match &callee.body {
            Body::Code(code) => {
                let (fixed, extra) = call.arguments.split_at(callee.parameters.len());
                let variadic = if callee.is_variadic {
                    spill(extra, regs, &mut self.stack, &mut world)?
                } else {
                    Cell::ZERO
                };
                let mut to = self.push_frame(index, code, first_slot, variadic)?;
                for argument in fixed {
                    for from in argument.lane_map.span(argument.reg) {
                        self.registers[to] = self.registers[caller.start + from];
                        to += 1;
                    }
                }
            }
            Body::Library(function) => {
                call_library(function, call, regs, &mut self.stack, &mut world)?;
                self.stack.release_from(first_slot, memory);
            }
            Body::Math(intrinsic, _) => {
                execute(&math_step(intrinsic, call), regs, &mut self.stack, &mut world)?;
                if call.may_set_errno {
                    report_math_error(&callee.name, call, regs, &mut world)?;
                }
            }
            Body::Host => {
                world.watches.meet_the_host();
                self.pending = Some(call);
                let arguments = if self.is_observed { &call.arguments[..] } else { &[] };
                let arguments = observe_arguments(arguments, regs, &mut world);
                return Ok(Some(Event::Call {
                    function: callee.global,
                    arguments,
                    result: call.result_lane_map.ty,
                }));
            }
        }
        Ok(None)
    }
}

/// Reads the time only once a run has done something slow.
#[derive(Default)]
pub(super) struct Clock(Option<Instant>);

impl Clock {
    /// An observed run must not depend on the time.
    pub(super) fn is_due_unless(&mut self, is_observed: bool) -> bool {
        !is_observed && self.is_due()
    }

    fn is_due(&mut self) -> bool {
        self.0.get_or_insert_with(Instant::now).elapsed() > PATIENCE
    }
}

/// Whether a whole slice of such steps could take a noticeable time.
fn may_be_slow(step: &Step) -> bool {
    const MANY: u32 = 64;
    match step {
        Step::Compute(it) => {
            it.lanes > MANY || it.operands[0].lane.width().max(it.result.lane.width()) > 64 * 4
        }
        Step::Load { lane_map, .. } | Step::Store { lane_map, .. } | Step::Freeze { lane_map, .. } => {
            lane_map.cells > MANY
        }
        Step::Move(it) => it.cells > MANY,
        Step::Alloca { size, .. } => *size > 1 << 16,
        Step::Check { .. } | Step::Gep(_) | Step::Branch { .. } | Step::Switch { .. } => false,
        _ => true,
    }
}

fn resolve(image: &Image, pointer: Cell, call: &Invocation, world: &mut World) -> Outcome<u32> {
    world.choices.rest_on(pointer.arbitrary());
    match (pointer.flaw(), world.memory.starting_at(pointer)) {
        (Some(flaw), _) => undefined(format!("a call through a pointer that is {flaw}")),
        (_, Some((Region::Function(index), _))) => {
            image.callees[index as usize].refusal(call).map_or(Ok(index), undefined)
        }
        _ => undefined(format!("a call of {}, which is no function", world.memory.describe(pointer))),
    }
}

/// Puts variadic arguments in a stack slot, and returns a pointer to it.
fn spill(arguments: &[Argument], regs: &[Cell], stack: &mut Stack, world: &mut World) -> Outcome<Cell> {
    let (mut offsets, mut size, mut align) = (SmallVec::<[u64; 8]>::new(), 0u64, 16);
    for argument in arguments {
        let layout = argument.by_value.unwrap_or((argument.lane_map.size, argument.lane_map.align));
        let (start, end) = argument_span(size, layout.0.min(1 << 40), layout.1, world.pointer_bytes());
        offsets.push(start);
        (size, align) = (end, align.max(layout.1));
    }
    let area = stack.allocate(size, align, world.memory)?;
    let place = world.locate(area, size, 1, Access::Write)?;
    for (argument, offset) in arguments.iter().zip(offsets) {
        let (value, at) = (&regs[argument.lane_map.span(argument.reg)], place.plus(offset as usize));
        match (argument.by_value, argument.lane_map.only_lane()) {
            (Some((size, _)), _) => {
                world.copy_argument(Cell { bits: area.bits + offset, ..area }, value[0], size)?
            }
            // As C would promote it.
            (_, Some(Lane::Int(..32))) => world.memory.write_lane(at, Lane::Int(32), value),
            _ => write_value(at, &argument.lane_map, value, world),
        }
    }
    Ok(area)
}

fn call_library(
    function: &LibraryFunction,
    call: &Invocation,
    regs: &mut [Cell],
    stack: &mut Stack,
    world: &mut World,
) -> Outcome<()> {
    let (fixed, extra) = call.arguments.split_at(function.parameter_count());
    let mut arguments = SmallVec::<[Cell; 5]>::new();
    let touches_nothing =
        function.is_counted() && fixed.last().is_some_and(|it| regs[it.reg as usize] == Cell::ZERO);
    for argument in fixed {
        let cell = regs[argument.reg as usize];
        let is_pointer = argument.lane_map.only_lane().is_some_and(Lane::is_pointer);
        // Where a pointer leads doesn't depend on its address.
        let deciding = if is_pointer { cell.with_provenance(Provenance::NONE) } else { cell };
        if !touches_nothing {
            world.decide_by(deciding, "an argument to the C library")?;
        }
        arguments.push(cell);
    }
    if function.is_variadic() {
        arguments.push(spill(extra, regs, stack, world)?);
    }
    let result = (function.body)(world, &arguments)?;
    if let Some(lane) = call.result_lane_map.only_lane() {
        regs[call.result as usize] = Cell { bits: result.bits & mask(lane.width()), ..result };
    }
    Ok(())
}

fn report_math_error(name: &str, call: &Invocation, regs: &[Cell], world: &mut World) -> Outcome<()> {
    let float = |reg, lane_map: &super::lane_map::LaneMap| match to_scalar(
        &regs[lane_map.span(reg)],
        lane_map.only_lane()?,
    ) {
        Scalar::Float(value) => Some(value),
        _ => None,
    };
    let is_unusual = |it: &crate::num::Float| !it.is_finite() || it.is_zero();
    let Some(result) = float(call.result, &call.result_lane_map).filter(is_unusual) else { return Ok(()) };
    let arguments: SmallVec<[_; 3]> =
        call.arguments.iter().filter_map(|it| float(it.reg, &it.lane_map)).collect();
    world.report_math_error(name, &arguments, result)
}

fn math_step(intrinsic: &'static LaneIntrinsic, call: &Invocation) -> Step {
    let Some(lane) = call.result_lane_map.only_lane() else { return Step::Nothing };
    let result = Operand { reg: call.result, lane, is_vector: false };
    let mut operands = [result; 3];
    for (operand, argument) in operands.iter_mut().zip(&call.arguments) {
        *operand = Operand {
            reg: argument.reg,
            lane: argument.lane_map.only_lane().unwrap_or(lane),
            is_vector: false,
        };
    }
    let (operation, count) = (Operation::Intrinsic(intrinsic), call.arguments.len() as u8);
    Step::Compute(Compute { operation, flags: Flags::NONE, lanes: 1, result, count, operands })
}

fn observe_arguments(arguments: &[Argument], regs: &[Cell], world: &mut World) -> Vec<(Type, Vec<Observed>)> {
    let arguments = arguments.iter().map(|argument| {
        let lanes = observe(
            &regs[argument.lane_map.span(argument.reg)],
            &argument.lane_map,
            world.memory,
            world.choices,
        );
        world.choices.rest_on(lanes.iter().map(Observed::rests_on).collect());
        (argument.lane_map.ty, lanes)
    });
    arguments.collect()
}

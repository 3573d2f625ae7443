//! One side of a comparison: a loaded function, run afresh on each input.

use super::Search;
use super::behaviour::{Behaviour, Ending, Part, Row};
use super::inputs::{BUFFER_BYTES, Given, Input};
use crate::error;
use crate::interp::cell::{Cell, Lane, Provenance, mask};
use crate::interp::choices::{Arbitrary, Choices, scramble};
use crate::interp::execute::lanes::put_scalar;
use crate::interp::lane_map::LaneMap;
use crate::interp::memory::{Access, Fill, Region};
use crate::interp::{Event, Image, Import, Memory, Outcome, Run, Stop, load};
use crate::ir::{Context, Error, Global, Result};
use crate::text::render;

const FUEL: u64 = 100_000;
/// How much of a variable is compared.
const VISIBLE_BYTES: u64 = 1 << 16;
/// Past this many records, calls are noted without the memory that they could read.
const MOST_SNAPSHOTS: usize = 256;

pub(super) struct Subject<'a> {
    ctx: &'a Context,
    function: Global,
    search: &'a Search,
    image: Image,
    /// As the constructors left it.
    memory: Memory,
    variables: Vec<(Part<'a>, Cell, u64)>,
    /// Instructions run, or their like in bytes copied.
    pub work: u64,
}

impl<'a> Subject<'a> {
    /// An error is plain text, since the caller cannot tell which context its ids would be of.
    pub fn new((ctx, function): (&'a Context, Global), search: &'a Search) -> Result<Self> {
        Self::load(ctx, function, search)
            .map_err(|error| Error::new(error.kind(), vec![render(ctx, &error).into()]))
    }

    fn load(ctx: &'a Context, function: Global, search: &'a Search) -> Result<Self> {
        let module = ctx[function].module;
        let is_unknown = |global| search.unknown.iter().any(|it| it.name == ctx.name(global));
        let (image, mut memory) =
            load(ctx, module, &|global| is_unknown(global).then_some(Import::Function))?;
        for &constructor in &image.constructors {
            let mut run = Run::new(&image, Some(FUEL), Choices::default());
            let end = run.start(constructor, &[], &mut memory).and_then(|()| run.resume(&mut memory));
            if !matches!(end, Ok(Event::Returned(_))) {
                return Err(error!(Unsupported, "the constructor ", constructor, " does not simply return"));
            }
        }
        let variable = |name: &'a Vec<u8>| {
            let global = ctx.find_global(module, name)?;
            let size = ctx.layout_of(global).size_of(ctx, ctx[global].props.value_type);
            Some((Part::Variable(name), *image.addresses.get(&global)?, size.min(VISIBLE_BYTES)))
        };
        let variables = search.variables.iter().map(variable).collect::<Option<_>>();
        let variables = variables.ok_or_else(|| error!(Unsupported, "a variable is not in both modules"))?;
        image.definition(function).map_err(|stop| error!(Unsupported, stop.to_string()))?;
        Ok(Subject { ctx, function, search, image, memory, variables, work: 0 })
    }

    /// For a source: optimisers may put anything in padding.
    pub fn with_loose_padding(mut self) -> Self {
        self.memory.has_loose_padding = true;
        self
    }

    /// Each lane of the parameters, with its parameter's index.
    pub fn parameters(&self) -> Vec<(usize, Lane)> {
        let lane_maps = &self.image.callees[self.image.functions[&self.function] as usize].parameters;
        let lanes = lane_maps.iter().enumerate();
        lanes.flat_map(|(index, lane_map)| lane_map.lanes().map(move |(lane, _)| (index, lane))).collect()
    }

    /// Gives nothing if the run met one of the interpreter's limits.
    pub fn run(&mut self, input: &Input, choices: Choices) -> Option<Behaviour<'a>> {
        let mut memory = self.memory.clone();
        let mut visible = self.variables.clone();
        let cells = lend(input, &mut memory, &mut visible).ok()?;
        let mut run = Run::new(&self.image, Some(FUEL), choices);
        let (mut calls, mut state) = (Vec::new(), Vec::new());
        let end = run.start_unobserved(self.function, &cells, &mut memory);
        let end = end.and_then(|()| self.drive(&mut run, input, &mut memory, &visible, &mut calls));
        self.work += 50 + run.executed() + (memory.bytes_held() + memory.heap_turnover) / 16;
        self.work += calls.iter().map(|(_, row)| row.cells.len() as u64).sum::<u64>();
        let ending = match end.map_err(|stop| *stop) {
            Ok(()) => Ending::Returned,
            Err(Stop::Undefined(what)) => Ending::Undefined(what),
            Err(Stop::Trap(_)) => Ending::Trapped,
            Err(Stop::Exit(status)) => Ending::Exited(status),
            Err(Stop::Limit(_) | Stop::OutOfFuel | Stop::Unsupported(_)) => return None,
        };
        if ending == Ending::Returned {
            let mut result = Row::default();
            let lane_map = &self.image.callees[self.image.functions[&self.function] as usize].result;
            extend(&mut result, lane_map, &run.registers[run.returned.clone()], &visible);
            state.push((Part::Result, result));
            for &(part, pointer, size) in &visible {
                if !matches!(part, Part::Buffer(index) if input.buffers[index].promise.is_discarded) {
                    state.push((part, contents(pointer, size, &mut memory).ok()?));
                    self.work += size;
                }
            }
        }
        let output = run.take_output().into_iter().flat_map(|output| output.bytes).collect();
        Some(Behaviour { ending, calls, output, state, choices: run.choices().clone() })
    }

    /// An unknown function changes no memory, and returns one value whatever it is given.
    fn drive(
        &self,
        run: &mut Run,
        input: &Input,
        memory: &mut Memory,
        visible: &[(Part, Cell, u64)],
        calls: &mut Vec<(Part<'a>, Row)>,
    ) -> Outcome<()> {
        loop {
            let name = match run.resume(memory)? {
                Event::Returned(_) => return Ok(()),
                Event::Paused => continue,
                Event::Call { function, .. } => self.ctx.name(function),
            };
            let Some((call, registers)) = run.take_pending() else { continue };
            if let Some(unknown) = self.search.unknown.iter().find(|it| it.name == name && it.is_visible) {
                let mut row = Row::default();
                for argument in &call.arguments {
                    extend(
                        &mut row,
                        &argument.lane_map,
                        &registers[argument.lane_map.span(argument.reg)],
                        visible,
                    );
                }
                calls.push((Part::Call(name), row));
                if calls.len() < MOST_SNAPSHOTS {
                    for &(part, pointer, size) in &self.variables {
                        calls.push((part, contents(pointer, size.min(BUFFER_BYTES), memory)?));
                    }
                    let pointers = call
                        .arguments
                        .iter()
                        .filter(|it| it.lane_map.only_lane().is_some_and(Lane::is_pointer));
                    for argument in pointers.filter(|_| unknown.reads_arguments) {
                        calls.push((Part::Pointee(name), pointee(registers[argument.reg as usize], memory)));
                    }
                }
            }
            let number = name.iter().fold(input.answers, |hash, &byte| scramble(hash ^ u64::from(byte)));
            let result = &mut registers[call.result_lane_map.span(call.result)];
            result.fill(Cell::ZERO);
            for (lane, at) in call.result_lane_map.lanes().filter(|(lane, _)| !lane.is_pointer()) {
                result[at.start].bits = number >> (input.answers % 64) & mask(lane.cell_width(0));
            }
        }
    }
}

/// Allocates the input's buffers, and returns the cells of its arguments.
fn lend(input: &Input, memory: &mut Memory, visible: &mut Vec<(Part, Cell, u64)>) -> Outcome<Vec<Cell>> {
    let first = visible.len();
    for (index, buffer) in input.buffers.iter().enumerate() {
        let pointer = memory.allocate(BUFFER_BYTES, BUFFER_BYTES, Region::Buffer, Fill::Zero)?;
        let place = memory.locate(pointer, BUFFER_BYTES, 1, Access::Write, &mut Choices::default())?;
        for (at, &byte) in buffer.bytes.iter().enumerate() {
            memory.write_lane(place.plus(at), Lane::Int(8), &[Cell::exact(byte.into())]);
        }
        if buffer.promise.is_read_only {
            memory.make_constant(pointer);
        }
        visible.push((Part::Buffer(index), pointer, BUFFER_BYTES));
    }
    let mut cells = Vec::new();
    for (lane, given) in &input.lanes {
        let start = cells.len();
        cells.resize(start + lane.cells(), Cell::ZERO);
        match given {
            Given::Scalar(scalar) => put_scalar(scalar, &mut cells[start..]),
            Given::Buffer(index) => cells[start] = visible[first + index].1,
            Given::Null => {}
        }
    }
    Ok(cells)
}

fn contents(pointer: Cell, size: u64, memory: &mut Memory) -> Outcome<Row> {
    let mut row = Row { lanes: vec![Lane::Int(8); size as usize], cells: vec![Cell::ZERO; size as usize] };
    let place = memory.locate(pointer, size, 1, Access::Read, &mut Choices::default())?;
    for (at, cell) in row.cells.chunks_mut(1).enumerate() {
        memory.read_lane(place.plus(at), Lane::Int(8), cell);
    }
    Ok(row)
}

/// The first bytes from a pointer on, or none if it is not certain where it points.
fn pointee(pointer: Cell, memory: &mut Memory) -> Row {
    let extent = memory.extent(pointer.provenance()).filter(|_| pointer.is_plain());
    let rest = extent.and_then(|(start, size)| size.checked_sub(pointer.bits.wrapping_sub(start)));
    rest.and_then(|size| contents(pointer, size.min(BUFFER_BYTES), memory).ok()).unwrap_or_default()
}

/// Adds a value's lanes. A pointer becomes the number of the visible object and an offset, if it has one.
fn extend(row: &mut Row, lane_map: &LaneMap, value: &[Cell], visible: &[(Part, Cell, u64)]) {
    for (lane, at) in lane_map.lanes() {
        row.lanes.push(lane);
        row.cells.extend(value[at].iter().map(|&cell| {
            if !lane.is_pointer() || cell.provenance() == Provenance::NONE {
                return cell;
            }
            let plain = cell.with_provenance(Provenance::NONE);
            match visible.iter().zip(1u64..).find(|(it, _)| it.1.provenance() == cell.provenance()) {
                Some((it, number)) => {
                    Cell { bits: (number << 32).wrapping_add(cell.bits.wrapping_sub(it.1.bits)), ..plain }
                }
                None => plain.resting_on(Arbitrary::ADDRESS),
            }
        }));
    }
}

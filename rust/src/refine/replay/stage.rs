//! An input, set up in one side's memory.

use smallvec::smallvec;

use crate::interp::Memory;
use crate::interp::cell::{Cell, Lane, Provenance, mask};
use crate::interp::execute::lanes::{LaneCells, put_scalar};
use crate::interp::memory::{Place, Region};
use crate::interp::stop::{Outcome, over_limit};
use crate::ir::fold::Scalar;
use crate::refine::input::{Base, Contents, Given, Input, Object, ObjectKind, Pointer};
use crate::refine::subject::Subject;

/// What both sides know an allocation by.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(in crate::refine) enum Known {
    Object(usize),
    Symbol(usize),
}

pub(in crate::refine) struct Stage<'a> {
    pub subject: &'a Subject<'a>,
    /// They have consecutive slots, unless some were added while drawing.
    pub objects: Vec<Cell>,
}

impl<'a> Stage<'a> {
    pub fn set_up(subject: &'a Subject<'a>, input: &Input) -> Outcome<(Stage<'a>, Memory)> {
        let (mut stage, mut memory) = (Stage { subject, objects: Vec::new() }, subject.memory.clone());
        memory.rounding = input.rounding;
        for object in &input.objects {
            stage.add(object, &mut memory)?;
        }
        for (object, &pointer) in input.objects.iter().zip(&stage.objects) {
            stage.store_values(pointer, &object.contents, &mut memory)?;
        }
        for (name, contents) in &input.variables {
            let Some(symbol) = subject.symbol_named(name).filter(|it| it.is_open) else { continue };
            if let Some(whole) = memory.whole(symbol.pointer) {
                memory.write_bytes(
                    whole.place,
                    &contents.bytes[..contents.bytes.len().min(whole.size as usize)],
                );
                stage.store_values(symbol.pointer, contents, &mut memory)?;
            }
        }
        Ok((stage, memory))
    }

    pub fn add(&mut self, object: &Object, memory: &mut Memory) -> Outcome<()> {
        let region = if matches!(object.kind, ObjectKind::Heap | ObjectKind::Fresh) {
            Region::Heap
        } else {
            Region::Buffer
        };
        let pointer = memory.allocate_at(object.address, &object.contents.bytes, region)?;
        if matches!(object.kind, ObjectKind::ReadOnly | ObjectKind::Function) {
            memory.make_constant(pointer);
        }
        self.objects.push(pointer);
        Ok(())
    }

    fn store_values(&self, start: Cell, contents: &Contents, memory: &mut Memory) -> Outcome<()> {
        let Some(whole) = memory.whole(start) else { return Ok(()) };
        for (offset, given) in &contents.values {
            let lane = stored_lane(given, memory);
            if offset.saturating_add(lane.bytes() as u64) <= whole.size {
                self.store(whole.place.plus(*offset as usize), given, memory)?;
            }
        }
        Ok(())
    }

    pub fn store(&self, place: Place, given: &Given, memory: &mut Memory) -> Outcome<()> {
        let lane = stored_lane(given, memory);
        // Both sides get the same bytes, spare bits included.

        let cells = self.cells(lane, given)?;
        memory.write_lane(place, Lane::Int(8 * lane.bytes() as u32), &cells);

        Ok(())
    }

    pub fn cells(&self, lane: Lane, given: &Given) -> Outcome<LaneCells> {
        let mut cells: LaneCells = smallvec![Cell::ZERO; lane.cells()];
        match given {
            Given::Scalar(scalar) => put_scalar(scalar, &mut cells),
            Given::Pointer(pointer) => cells[0] = self.pointer(pointer)?,
            Given::Undef => {}
        }
        for (index, cell) in cells.iter_mut().enumerate() {
            let width = lane.cell_width(index);
            *cell = if *given == Given::Undef {
                Cell::undef(width)
            } else {
                Cell { bits: cell.bits & mask(width), ..*cell }
            };
        }
        Ok(cells)
    }

    pub fn pointer(&self, pointer: &Pointer) -> Outcome<Cell> {
        let base = match &pointer.base {
            Base::Null => Some(Cell::ZERO),
            Base::Object(index) => self.objects.get(*index).copied(),
            Base::Global(name) => {
                self.subject.symbol_named(name).map(|it| it.pointer).filter(|it| it.bits != 0)
            }
            Base::Argument(_) | Base::Local(_) => None,
        };
        let Some(base) = base else {
            return over_limit("the input points at what the two sides do not share");
        };
        Ok(advanced(base, pointer.offset))
    }

    pub fn known(&self, provenance: Provenance) -> Option<Known> {
        if provenance.slot() == 0 {
            return None;
        }
        if provenance.is_movable() {
            return self
                .subject
                .symbols
                .iter()
                .position(|it| it.pointer.provenance() == provenance)
                .map(Known::Symbol);
        }
        self.objects.iter().position(|it| it.provenance() == provenance).map(Known::Object)
    }

    pub fn start_of(&self, known: Known) -> Cell {
        match known {
            Known::Object(index) => self.objects[index],
            Known::Symbol(index) => self.subject.symbols[index].pointer,
        }
    }

    pub fn name_of(&self, known: Known) -> String {
        match known {
            Known::Object(index) => format!("buffer {index}"),
            Known::Symbol(index) => format!("@{}", self.subject.symbols[index].name.escape_ascii()),
        }
    }
}

pub(in crate::refine) fn advanced(pointer: Cell, offset: i64) -> Cell {
    Cell { bits: pointer.bits.wrapping_add_signed(offset), ..pointer }
}

pub(in crate::refine) fn stored_lane(given: &Given, memory: &Memory) -> Lane {
    match given {
        Given::Scalar(Scalar::Int(value)) => Lane::Int(value.width()),
        Given::Scalar(Scalar::Float(value)) => Lane::Float(value.format()),
        Given::Scalar(Scalar::Poison) | Given::Undef => Lane::Int(8),
        Given::Pointer(_) => Lane::Pointer(memory.pointer_width),
    }
}

/// Why no caller could give this input.
pub(super) fn fault_in(input: &Input, subject: &Subject) -> Option<&'static str> {
    let span = |it: &Object| it.address..it.address.saturating_add(it.contents.bytes.len() as u64);
    let mut spans: Vec<_> = input.objects.iter().map(span).chain([0..1, Object::RESERVED]).collect();
    spans.sort_by_key(|it| (it.start, it.end));
    let last_address = mask(subject.memory.pointer_width.min(62).into()) / 4 * 3;
    if spans.windows(2).any(|pair| pair[0].end > pair[1].start)
        || spans.iter().any(|it| it.end > last_address)
    {
        return Some("the input's objects overlap, or lie where the interpreter puts its own");
    }
    let kind_of = |given: &Given| match given {
        Given::Pointer(Pointer { base: Base::Object(index), .. }) => {
            input.objects.get(*index).map(|it| it.kind)
        }
        _ => None,
    };
    let contents = input.objects.iter().map(|it| &it.contents).chain(input.variables.iter().map(|it| &it.1));
    let calls = input.calls_before.iter().chain(&input.calls_after).flat_map(|call| &call.arguments);
    let mut given =
        input.arguments.iter().chain(calls).chain(contents.flat_map(|it| &it.values).map(|it| &it.1));
    if given.any(|it| kind_of(it) == Some(ObjectKind::Fresh)) {
        return Some("the input points at a block that is yet to be allocated");
    }
    None
}

//! The places in memory that a turn touches.
//!
//! A vector turn does all of its loads and then all of its stores. The accesses of one cell are merged, so a load sees
//! what its own turn stored there.

use super::affine::{Affine, Assumptions};
use super::body::Body;
use super::{Attempt, refuse};
use crate::analysis::scev::{Kind, Scev, Solver};
use crate::ir::*;

const MOST_CELLS: usize = 48;
/// Times any count of turns, a stride or an offset below this stays far from wrapping round.
const SMALL: u64 = 1 << 20;

/// A value of type `ty` at `base + offset + turn * step`.
pub struct Cell {
    pub base: Scev,
    pub offset: i64,
    pub step: Scev,
    /// The step, if it is a small constant.
    pub stride: Option<i64>,
    pub ty: Type,
    pub size: i64,
    pub align: Align,
    /// In the order that they run.
    pub loads: Vec<Inst>,
    pub stores: Vec<Inst>,
    /// Whether each turn touches it, so that it may be loaded whatever the conditions.
    pub is_always_touched: bool,
    pub is_always_written: bool,
}

impl Cell {
    pub fn first_access(&self) -> Inst {
        *self.stores.first().or(self.loads.first()).expect("an access")
    }

    /// Whether both are fields of one array's elements, or of neighbouring ones.
    pub fn is_akin_to(&self, other: &Cell) -> bool {
        (self.base, self.step, self.ty) == (other.base, other.step, other.ty)
            && (self.offset - other.offset) % self.size == 0
    }
}

pub fn find(ctx: &Context, body: &Body, assumptions: &mut Assumptions) -> Attempt<Vec<Cell>> {
    let solver = body.se.with(ctx);
    let accesses = || body.insts.iter().filter_map(|&it| Some((it, ctx.as_memory_access(it)?)));
    for (_, access) in accesses() {
        assume_unit_stride(ctx, body, access, assumptions);
    }
    let mut cells = Vec::<Cell>::new();
    for (inst, MemoryAccess { pointer, ty, access }) in accesses() {
        let Some(Affine { start, step }) = assumptions.affine(solver, body, solver.of(pointer)) else {
            return refuse("an address does not move evenly", inst);
        };
        let (offset, base) = solver.split_offset(start);
        let small = |it: &i64| it.unsigned_abs() < SMALL * SMALL;
        let (offset, base) = offset.to_i64().filter(small).map_or((0, start), |it| (it, base));
        let known =
            cells.iter().position(|it| (it.base, it.offset, it.step, it.ty) == (base, offset, step, ty));
        if known.is_none() {
            if cells.len() == MOST_CELLS {
                return refuse("it is too large", None);
            }
            let size = i64::from(ctx.scalar_bits(ty) / 8);
            cells.push(Cell {
                base,
                offset,
                step,
                stride: small_constant(solver, step),
                ty,
                size,
                align: Align::dividing(size as u64),
                loads: Vec::new(),
                stores: Vec::new(),
                is_always_touched: false,
                is_always_written: false,
            });
        }
        let index = known.unwrap_or(cells.len() - 1);
        let cell = &mut cells[index];
        cell.align = cell.align.min(access.align);
        if ctx[inst].opcode == Opcode::Load { &mut cell.loads } else { &mut cell.stores }.push(inst);
    }
    for cell in &mut cells {
        cell.is_always_written = body.always_runs(ctx, cell.stores.iter().copied());
        cell.is_always_touched = body.always_runs(ctx, cell.loads.iter().chain(&cell.stores).copied())
            || cell.stride == Some(0) && cell.loads.iter().any(|&it| ctx.is_safe_to_speculate(it));
        check(cell)?;
    }
    Ok(cells)
}

fn small_constant(solver: Solver, e: Scev) -> Option<i64> {
    solver.as_constant(e)?.to_i64().filter(|it| it.unsigned_abs() < SMALL)
}

fn check(cell: &Cell) -> Attempt<()> {
    let is_dense = cell.stride.is_some_and(|it| it.abs() == cell.size);
    let is_written = !cell.stores.is_empty();
    if is_written && cell.stride.is_none_or(|it| it.abs() < cell.size) {
        refuse("several turns may store to one place", cell.first_access())
    } else if !is_dense && (!cell.is_always_touched || is_written && !cell.is_always_written) {
        refuse("an access under a condition does not move by one element a turn", cell.first_access())
    } else {
        Ok(())
    }
}

/// Takes a stride that is only known at run time to be one element.
fn assume_unit_stride(
    ctx: &Context,
    body: &Body,
    access: MemoryAccess,
    assumptions: &mut Assumptions,
) -> Option<()> {
    let solver = body.se.with(ctx);
    let (factor, stride) =
        solver.split_factor(assumptions.affine(solver, body, solver.of(access.pointer))?.step);
    let stride = if let Kind::Extend(_) = solver.kind(stride) { solver.operand(stride, 0) } else { stride };
    let Kind::Unknown(value) = solver.kind(stride) else { return None };
    // The length of a row is the stride of a column, and is 1 only where the loop is too short to matter.
    let exits = solver.counts(body.l);
    if exits.exits.iter().any(|(_, count)| solver.any_part(count.exact, &mut |it| it == stride)) {
        return None;
    }
    let size = i64::from(ctx.scalar_bits(access.ty) / 8);
    let counts_bytes = factor.to_i64()? % size != 0 || ctx.as_extract_value(value).is_some();
    let unit = if counts_bytes { size } else { 1 };
    (solver.bits(stride) >= 8).then(|| assumptions.strides.push((stride, solver.number(stride, unit.into()))))
}

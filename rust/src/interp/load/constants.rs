//! Constants as cells, and as the first contents of a variable.

use smallvec::SmallVec;

use super::function::Lowering;
use super::{Loader, loaded};
use crate::interp::cell::{Cell, Lane, mask};
use crate::interp::execute::access::write_value;
use crate::interp::execute::lanes::put_scalar;
use crate::interp::memory::{Fill, Place, Region};
use crate::ir::fold::Scalar;
use crate::ir::{Block, Constant, ConstantKind, MAX_DEPTH, Result, TypeKind, Value};
use crate::{ensure, error};

pub(super) type Cells = SmallVec<[Cell; 2]>;

impl Loader<'_> {
    /// Constants are of bounded depth, but aliases can chain them.
    pub(super) fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        ensure!(self.depth < MAX_DEPTH, Unsupported, "constants and aliases nest over ", MAX_DEPTH, " deep");
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    pub(super) fn label(&mut self, block: Block) -> Result<(u32, Cell)> {
        if !self.labels.contains_key(&block) {
            let number = self.labels.len() as u32;
            let address = loaded(self.memory.allocate(0, 1, Region::Label(number), Fill::Zero))?;
            self.labels.insert(block, (number, address));
        }
        Ok(self.labels[&block])
    }

    pub(super) fn constant(&mut self, value: Value) -> Result<Cells> {
        let ctx = self.ctx;
        let lane_map = self.lane_maps.of(ctx.type_of(value))?;
        let mut cells = Cells::from_elem(Cell::ZERO, lane_map.cells as usize);
        if let Some(global) = value.as_global() {
            cells[0] = self.address(global)?;
        }
        let Some(constant) = value.as_constant().filter(|_| lane_map.cells > 0) else { return Ok(cells) };
        let operands = ctx.constant_operands(constant);
        match &ctx[constant].kind {
            ConstantKind::Int(number) => put_scalar(&Scalar::Int(number.clone()), &mut cells),
            ConstantKind::Float(number) => put_scalar(&Scalar::Float(*number), &mut cells),
            ConstantKind::Null | ConstantKind::None | ConstantKind::Zero => {}
            ConstantKind::Poison => cells.fill(Cell::POISON),
            ConstantKind::Undef => {
                for (lane, at) in lane_map.lanes() {
                    cells[at]
                        .iter_mut()
                        .enumerate()
                        .for_each(|(index, cell)| *cell = Cell::undef(lane.cell_width(index)));
                }
            }
            ConstantKind::Data(bytes) => {
                let lane = lane_map.runs[0].lane;
                cells
                    .iter_mut()
                    .zip(bytes.chunks(lane.bytes()))
                    .for_each(|(cell, bytes)| *cell = from_bytes(bytes, lane));
            }
            ConstantKind::Aggregate => {
                cells.clear();
                for &operand in operands {
                    cells.extend(self.nested(|loader| loader.constant(operand))?);
                }
            }
            ConstantKind::Splat => {
                let lane = self.nested(|loader| loader.constant(operands[0]))?;
                cells.chunks_mut(lane.len()).for_each(|chunk| chunk.copy_from_slice(&lane));
            }
            ConstantKind::Expr(_) => cells = self.expression(constant)?,
            ConstantKind::BlockAddress => {
                if let Some(block) = operands[0].as_block() {
                    cells[0] = self.label(block)?.1;
                }
            }
            ConstantKind::DsoLocalEquivalent | ConstantKind::NoCfi => cells = self.constant(operands[0])?,
            ConstantKind::PtrAuth => return Err(error!(Unsupported, "the interpreter cannot sign pointers")),
            ConstantKind::InlineAsm(_) => {
                return Err(error!(Unsupported, "the interpreter cannot run inline assembly"));
            }
        }
        Ok(cells)
    }

    fn expression(&mut self, constant: Constant) -> Result<Cells> {
        if let Some(cells) = self.expressions.get(&constant.into()) {
            return Ok(Cells::from_slice(cells));
        }
        // The operands come first, so that the recursion is through small frames.
        for &operand in self.ctx.constant_operands(constant) {
            self.nested(|loader| loader.constant(operand))?;
        }
        let cells = Lowering::evaluate(self, constant)?;
        self.expressions.insert(constant.into(), cells[..].into());
        Ok(cells)
    }

    /// Writes `value` over zeros. Aggregates go piece by piece, so that they may be of any size.
    pub(super) fn initialize(&mut self, place: Place, value: Value) -> Result<()> {
        let ctx = self.ctx;
        let ty = ctx.type_of(value);
        let parts = value.as_constant().map_or(&[][..], |constant| ctx.constant_operands(constant));
        match (value.as_constant().map(|constant| &ctx[constant].kind), &ctx[ty].kind) {
            (Some(ConstantKind::Zero | ConstantKind::Null), _) => {}
            (Some(ConstantKind::Undef), _) => {
                self.memory.fill(place, self.lane_maps.stride(ty)? as usize, Cell::undef(8))
            }
            (Some(ConstantKind::Poison), _) => {
                self.memory.fill(place, self.lane_maps.stride(ty)? as usize, Cell::POISON)
            }
            (Some(ConstantKind::Data(bytes)), &TypeKind::Array { element, .. }) => {
                let (lane, stride) =
                    (self.lane_maps.lane(element)?, self.lane_maps.stride(element)? as usize);
                if stride == lane.bytes() && !self.memory.big_endian {
                    self.memory.write_bytes(place, bytes);
                    return Ok(());
                }
                for (index, bytes) in bytes.chunks(lane.bytes()).enumerate() {
                    self.memory.write_lane(place.plus(index * stride), lane, &[from_bytes(bytes, lane)]);
                }
            }
            (Some(ConstantKind::Aggregate), &TypeKind::Array { element, .. }) => {
                let stride = self.lane_maps.stride(element)? as usize;
                for (index, &part) in parts.iter().enumerate() {
                    self.initialize(place.plus(index * stride), part)?;
                }
            }
            (Some(ConstantKind::Aggregate), TypeKind::Struct(_)) => {
                for (index, &part) in parts.iter().enumerate() {
                    self.initialize(place.plus(self.lane_maps.field_offset(ty, index) as usize), part)?;
                }
            }
            _ => {
                let (cells, lane_map) = (self.constant(value)?, self.lane_maps.of(ty)?);
                self.with_world(|world| {
                    write_value(place, &lane_map, &cells, world);
                    Ok(())
                })?;
            }
        }
        Ok(())
    }
}

fn from_bytes(bytes: &[u8], lane: Lane) -> Cell {
    Cell::exact(bytes.iter().rev().fold(0, |all, &byte| all << 8 | u64::from(byte)) & mask(lane.width()))
}

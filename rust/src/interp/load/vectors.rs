//! The steps of intrinsics on whole vectors: reductions, rearrangements and masked accesses.

use super::function::Lowering;
use crate::interp::cell::{Cell, mask};
use crate::interp::code::{Addressing, Argument, Masked, Operand, Reg, Step};
use crate::ir::fold::{LaneIntrinsic, Operation};
use crate::ir::{AttrKind, Attribute, Flags, Inst, IntPredicate, Intrinsic, Result, Type};
use crate::num::Int;
use crate::{ensure, error};

impl Lowering<'_, '_> {
    pub(super) fn vector_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        inst: Inst,
        to: Reg,
        arguments: &[Argument],
    ) -> Result<()> {
        use Intrinsic::*;
        let ctx = self.loader.ctx;
        let (ty, values) = (ctx[inst].ty, ctx.call_args(inst));
        if let Some(operation) = Operation::of_reduction(intrinsic) {
            return self.reduce(operation, ctx[inst].flags, self.typed(to, ty)?, arguments);
        }
        let lanes = self.lanes(ty);
        let (count, len) =
            (values.len() as u32, arguments.first().map_or(0, |first| self.lanes(first.lane_map.ty)));
        let immediate = values
            .last()
            .and_then(|&value| ctx.as_int(value)?.to_u64())
            .map_or(0, |it| it.min(1 << 30) as u32);
        let name = intrinsic.name();
        match intrinsic {
            MaskedLoad | MaskedStore => self.masked(inst, to, Addressing::Consecutive, arguments),
            MaskedGather | MaskedScatter => self.masked(inst, to, Addressing::PerLane, arguments),
            MaskedExpandload | MaskedCompressstore => {
                self.masked(inst, to, Addressing::Compressed, arguments)
            }
            VectorReverse => self.shuffle(to, values, (0..len).rev()),
            VectorSpliceLeft => self.shuffle(to, &values[..2], immediate..immediate + len),
            VectorSpliceRight => {
                self.shuffle(to, &values[..2], (0..len).map(|lane| (len + lane).wrapping_sub(immediate)))
            }
            VectorExtract => self.shuffle(to, &values[..1], immediate..immediate + lanes),
            VectorInsert => {
                let (whole, part) = (self.typed(to, ty)?, &arguments[1]);
                ensure!(
                    immediate + self.lanes(part.lane_map.ty) <= lanes,
                    Unsupported,
                    "the part lies outside the vector"
                );
                self.copy(to, arguments[0].reg, arguments[0].lane_map.cells)?;
                self.copy(whole.single(immediate as usize).reg, part.reg, part.lane_map.cells)
            }
            _ if name.starts_with("llvm.vector.interleave") => {
                self.shuffle(to, values, (0..lanes).map(|lane| lane % count * len + lane / count))
            }
            _ if name.starts_with("llvm.vector.deinterleave") => {
                let parts = ctx.struct_body(ty).map_or(1, |body| body.fields.len());
                self.shuffle(to, values, (0..parts as u32).flat_map(|part| (part..len).step_by(parts)))
            }
            Stepvector => {
                let (steps, cells) = (self.steps(self.typed(to, ty)?, lanes)?, self.lane_map(ty)?.cells);
                self.copy(to, steps.reg, cells)
            }
            GetActiveLaneMask => {
                let (base, limit) = (self.argument(&arguments[0])?, self.argument(&arguments[1])?);
                ensure!(
                    u64::from(lanes - 1) <= mask(base.lane.cell_width(0)),
                    Unsupported,
                    "the index type cannot count the lanes"
                );
                let steps = self.steps(base, lanes)?;
                let sums = Operand { reg: self.scratch(lanes * base.lane.cells() as u32)?, ..steps };
                self.compute(
                    Operation::Intrinsic(&LaneIntrinsic::IntBinary(Int::uadd_sat)),
                    Flags::NONE,
                    lanes,
                    sums,
                    &[base, steps],
                )?;
                self.compute(
                    Operation::ICmp(IntPredicate::Ult),
                    Flags::NONE,
                    lanes,
                    self.typed(to, ty)?,
                    &[sums, limit],
                )
            }
            _ => Err(error!(Unsupported, "the interpreter lacks this intrinsic")),
        }
    }

    /// The vector 0, 1, 2... with the lanes of `like`.
    fn steps(&mut self, like: Operand, lanes: u32) -> Result<Operand> {
        let lane = like.lane;
        let cells = (0..u64::from(lanes))
            .flat_map(|step| (0..lane.cells()).map(move |cell| if cell == 0 { step } else { 0 }));
        let reg = self.literal(cells.map(|bits| Cell::exact(bits & mask(lane.cell_width(0)))))?;
        Ok(Operand { reg, lane, is_vector: true })
    }

    /// From the start value, if there is one, through the lanes in order.
    fn reduce(
        &mut self,
        operation: Operation,
        flags: Flags,
        result: Operand,
        arguments: &[Argument],
    ) -> Result<()> {
        let last = &arguments[arguments.len() - 1];
        let (vector, lanes) = (self.argument(last)?, self.lanes(last.lane_map.ty) as usize);
        self.copy(result.reg, arguments[0].reg, result.lane.cells() as u32)?;
        for lane in 2 - arguments.len()..lanes {
            self.compute(operation, flags, 1, result, &[result, vector.single(lane)])?;
        }
        Ok(())
    }

    /// A load takes the pointer, the mask and the lanes to keep; a store the value, the pointer and the mask.
    fn masked(&mut self, inst: Inst, to: Reg, addressing: Addressing, arguments: &[Argument]) -> Result<()> {
        let ctx = self.loader.ctx;
        let is_store = ctx[inst].ty == Type::VOID;
        let (at, value) = if is_store { (1, &arguments[0]) } else { (0, &arguments[2]) };
        if !is_store {
            self.copy(to, value.reg, value.lane_map.cells)?;
        }
        let lanes = self.lanes(value.lane_map.ty);
        let value = self.typed(if is_store { value.reg } else { to }, value.lane_map.ty)?;
        ensure!(value.lane.width() % 8 == 0, Unsupported, "the lanes of a masked access must be whole bytes");
        let attributes = ctx[ctx.site_of(inst).attributes].param(at);
        let align = ctx.find_attr(attributes, AttrKind::Alignment).and_then(Attribute::int).unwrap_or(1);
        self.push(Step::Masked(Masked {
            is_store,
            addressing,
            pointer: arguments[at].reg,
            mask: arguments[at + 1].reg,
            value,
            lanes,
            align,
        }))
    }
}

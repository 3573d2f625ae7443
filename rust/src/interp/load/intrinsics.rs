//! The steps of intrinsics, but for those on whole vectors.

use smallvec::SmallVec;

use super::function::Lowering;
use crate::ensure;
use crate::interp::cell::{Cell, Lane, mask};
use crate::interp::choices::Arbitrary;
use crate::interp::code::{Argument, Effect, Indexing, Operand, Reg, Step, Term};
use crate::ir::fold::{LaneIntrinsic, Operation};
use crate::ir::{Flags, Inst, Intrinsic, Opcode, Result, Type};
use crate::num::FloatFormat;

impl Lowering<'_, '_> {
    pub(super) fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        inst: Inst,
        to: Reg,
        arguments: &[Argument],
    ) -> Result<()> {
        use Intrinsic::*;
        let ctx = self.loader.ctx;
        let (ty, flags) = (ctx[inst].ty, ctx[inst].flags);
        if let Some(results) = LaneIntrinsic::of(intrinsic) {
            return self.lane_intrinsic(results, flags, to, ty, arguments);
        }
        let effect = match intrinsic {
            Memcpy | MemcpyInline | MemcpyElementUnorderedAtomic => Effect::Copy { may_overlap: false },
            Memmove | MemmoveElementUnorderedAtomic => Effect::Copy { may_overlap: true },
            Memset | MemsetInline | MemsetElementUnorderedAtomic => Effect::Fill,
            LifetimeStart => Effect::Lifetime { alive: true },
            LifetimeEnd => Effect::Lifetime { alive: false },
            Trap | Debugtrap | Ubsantrap => Effect::Trap,
            Stacksave => Effect::StackSave,
            Stackrestore => Effect::StackRestore,
            VaStart => Effect::VaStart,
            VaCopy => Effect::VaCopy,
            Assume => {
                self.assume_bundles(inst)?;
                Effect::Assume
            }
            Ptrmask => {
                let (lanes, width) = (self.lanes(ty), self.argument(&arguments[1])?.lane.width());
                let kept = self.literal(std::iter::repeat_n(Cell::exact(!mask(width)), lanes as usize))?;
                let arguments = [arguments[0].reg, arguments[1].reg, kept];
                return self.push(Step::Effect { effect: Effect::MaskPointer, to, arguments, lanes });
            }
            _ if intrinsic.returns_first_argument() || intrinsic == ThreadlocalAddress => {
                return self.copy(to, arguments[0].reg, arguments[0].lane_map.cells);
            }
            _ if intrinsic.is_only_a_hint() || intrinsic == ClearCache => return Ok(()),
            GetDynamicAreaOffset | InvariantStart => return self.set(to, ty, Cell::ZERO),
            GetRounding => return self.set(to, ty, Cell::exact(1)),
            ExperimentalConstrainedFadd => return self.constrained(Opcode::FAdd, inst, to),
            ExperimentalConstrainedFsub => return self.constrained(Opcode::FSub, inst, to),
            ExperimentalConstrainedFmul => return self.constrained(Opcode::FMul, inst, to),
            ExperimentalConstrainedFdiv => return self.constrained(Opcode::FDiv, inst, to),
            AllowRuntimeCheck | AllowUbsanCheck | ExperimentalWidenableCondition => {
                return self.set_open(to, ty, 1);
            }
            IsConstant if let &[value] = ctx.call_args(inst) => {
                let constant = value.as_constant().is_some_and(|it| ctx[it].module.is_none());
                return if constant { self.set(to, ty, Cell::exact(1)) } else { self.set_open(to, ty, 0) };
            }
            Objectsize if let &[_, wants_least, ..] = ctx.call_args(inst) => {
                let least = ctx.as_int(wants_least).is_some_and(|it| it.is_one());
                return self.set_open(to, ty, if least { 0 } else { u64::MAX });
            }
            LoadRelative => return self.load_relative(to, arguments),
            ConvertFromFp16 | ConvertToFp16 => {
                let as_half = |it: Operand| {
                    if it.lane == Lane::Int(16) {
                        Operand { lane: Lane::Float(FloatFormat::Half), ..it }
                    } else {
                        it
                    }
                };
                let (result, value) = (as_half(self.typed(to, ty)?), as_half(self.argument(&arguments[0])?));
                return self.compute(Operation::Opcode(Opcode::FpExt), Flags::NONE, 1, result, &[value]);
            }
            _ => return self.vector_intrinsic(intrinsic, inst, to, arguments),
        };
        let mut regs = [self.scratch(1)?; 3];
        for (reg, argument) in regs.iter_mut().zip(arguments) {
            ensure!(
                argument.lane_map.cells == 1,
                Unsupported,
                "the interpreter takes no length of type ",
                argument.lane_map.ty
            );
            *reg = argument.reg;
        }
        self.push(Step::Effect { effect, to, arguments: regs, lanes: 1 })
    }

    pub(super) fn argument(&self, argument: &Argument) -> Result<Operand> {
        self.typed(argument.reg, argument.lane_map.ty)
    }

    /// Several results are the fields of a struct.
    fn lane_intrinsic(
        &mut self,
        results: &'static [LaneIntrinsic],
        flags: Flags,
        mut to: Reg,
        ty: Type,
        arguments: &[Argument],
    ) -> Result<()> {
        let operands =
            arguments.iter().map(|argument| self.argument(argument)).collect::<Result<SmallVec<[_; 3]>>>()?;
        let types = self.loader.ctx.struct_body(ty).map_or(std::slice::from_ref(&ty), |body| &body.fields);
        for (result, &ty) in results.iter().zip(types) {
            self.compute(
                Operation::Intrinsic(result),
                flags,
                self.lanes(ty),
                self.typed(to, ty)?,
                &operands,
            )?;
            to += self.lane_map(ty)?.cells;
        }
        Ok(())
    }

    /// Fills each cell of a scalar result.
    fn set(&mut self, to: Reg, ty: Type, cell: Cell) -> Result<()> {
        let lane = self.loader.lane_maps.lane(ty)?;
        let from = self.literal(
            (0..lane.cells()).map(|index| Cell { bits: cell.bits & mask(lane.cell_width(index)), ..cell }),
        )?;
        self.copy(to, from, lane.cells() as u32)
    }

    /// As `set`, where an optimiser may come to another answer.
    fn set_open(&mut self, to: Reg, ty: Type, bits: u64) -> Result<()> {
        self.set(to, ty, Cell::exact(bits).resting_on(Arbitrary::FREEZE))
    }

    /// The table's address, plus the 32-bit distance that it holds at an offset.
    fn load_relative(&mut self, to: Reg, arguments: &[Argument]) -> Result<()> {
        let (table, offset) = (self.argument(&arguments[0])?, self.argument(&arguments[1])?);
        let width = table.lane.width();
        let (entry, distance, address) = (self.scratch(1)?, self.scratch(1)?, self.number(width, 0)?);
        let terms = smallvec::smallvec![Term { index: offset, stride: 1 }];
        let result = Operand { reg: entry, ..table };
        self.push(Step::Gep(Indexing {
            result,
            base: table,
            lanes: 1,
            index_width: width as u8,
            flags: Flags::NONE,
            terms,
        }))?;
        let lane_map = self.lane_map(Type::I32)?;
        self.push(Step::Load { to: distance, pointer: entry, lane_map, align: 4, tag: 0 })?;
        let wide = Operand { reg: distance, ..address };
        let steps: [(Opcode, Operand, &[Operand]); 4] = [
            (Opcode::SExt, wide, &[Operand { lane: Lane::Int(32), ..wide }]),
            (Opcode::PtrToInt, address, &[table]),
            (Opcode::Add, address, &[address, wide]),
            (Opcode::IntToPtr, Operand { reg: to, ..table }, &[address]),
        ];
        steps.into_iter().try_for_each(|(opcode, result, operands)| {
            self.compute(Operation::Opcode(opcode), Flags::NONE, 1, result, operands)
        })
    }
}

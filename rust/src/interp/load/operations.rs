//! The steps of instructions that compute a value or touch memory.

use smallvec::SmallVec;

use super::function::Lowering;
use crate::error;
use crate::interp::cell::{Cell, mask, sign_extend};
use crate::interp::code::{Compute, Indexing, Operand, Reg, Role, Step, Term};
use crate::ir::fold::Operation;
use crate::ir::{Detail, Flags, Gep, GepStep, Inst, Intrinsic, Opcode, Result, Type, Value};

impl Lowering<'_, '_> {
    /// What instructions and constant expressions share. `indices` is a path or a shuffle's mask.
    pub(super) fn operation(
        &mut self,
        to: Reg,
        (opcode, ty, flags, detail): (Opcode, Type, Flags, Detail),
        operands: &[Value],
        indices: &[u32],
    ) -> Result<()> {
        let ctx = self.loader.ctx;
        let lane_map = self.lane_map(ty)?;
        let step = match (opcode, detail, operands) {
            (_, Detail::ICmp(predicate), _) => {
                return self.lanewise(Operation::ICmp(predicate), flags, to, ty, operands);
            }
            (_, Detail::FCmp(predicate), _) => {
                return self.lanewise(Operation::FCmp(predicate), flags, to, ty, operands);
            }
            (_, Detail::Gep { source }, &[base, ref indices @ ..]) => {
                Step::Gep(self.gep(to, ty, Gep { source, base, indices }, flags)?)
            }
            (Opcode::BitCast, _, &[value]) => {
                let (from, to) = (self.operand(value)?, self.typed(to, ty)?);
                if from.lane == to.lane {
                    return self.copy(to.reg, from.reg, lane_map.cells);
                }
                Step::BitCast { to, from, bits: u64::from(to.lane.width()) * u64::from(self.lanes(ty)) }
            }
            _ if opcode.is_binary() || opcode.is_cast() || opcode == Opcode::FNeg => {
                return self.lanewise(Operation::Opcode(opcode), flags, to, ty, operands);
            }
            (Opcode::Select, _, &[condition, then, otherwise]) => {
                let lanes = self.lanes(ctx.type_of(condition));
                let (condition, then, otherwise) =
                    (self.reg(condition)?, self.reg(then)?, self.reg(otherwise)?);
                self.push(Step::Select {
                    to,
                    condition,
                    then,
                    otherwise,
                    lanes,
                    cells: lane_map.cells / lanes,
                })?;
                return self.apply_fast_math(to, ty, flags);
            }
            (Opcode::Freeze, _, &[value]) => Step::Freeze { to, from: self.reg(value)?, lane_map },
            (Opcode::ExtractElement, _, &[vector, index]) => {
                let lanes = self.lanes(ctx.type_of(vector));
                let vector = self.operand(vector)?;
                match self.known_lane(index, lanes) {
                    Some(lane) => return self.copy(to, vector.single(lane).reg, lane_map.cells),
                    None => Step::ExtractLane { to, vector, index: self.operand(index)?, lanes },
                }
            }
            (Opcode::InsertElement, _, &[vector, value, index]) => {
                let (old, from, vector, lanes) =
                    (self.reg(vector)?, self.reg(value)?, self.typed(to, ty)?, self.lanes(ty));
                self.copy(to, old, lane_map.cells)?;
                match self.known_lane(index, lanes) {
                    Some(lane) => {
                        return self.copy(vector.single(lane).reg, from, vector.lane.cells() as u32);
                    }
                    None => Step::InsertLane { vector, from, index: self.operand(index)?, lanes },
                }
            }
            (Opcode::ShuffleVector, ..) => return self.shuffle(to, operands, indices.iter().copied()),
            (Opcode::ExtractValue, _, &[aggregate]) => {
                let from = self.reg(aggregate)?
                    + self.loader.lane_maps.cells_before(ctx.type_of(aggregate), indices)?;
                return self.copy(to, from, lane_map.cells);
            }
            (Opcode::InsertValue, _, &[aggregate, value]) => {
                let (old, from, cells) =
                    (self.reg(aggregate)?, self.reg(value)?, self.lane_map(ctx.type_of(value))?.cells);
                let part = to + self.loader.lane_maps.cells_before(ty, indices)?;
                self.copy(to, old, lane_map.cells)?;
                return self.copy(part, from, cells);
            }
            _ => return Err(error!(Unsupported, "the interpreter cannot run ", opcode)),
        };
        self.push(step)
    }

    fn known_lane(&self, index: Value, lanes: u32) -> Option<usize> {
        self.loader.ctx.as_int(index)?.to_u64().filter(|&lane| lane < lanes.into()).map(|lane| lane as usize)
    }

    pub(super) fn lanewise(
        &mut self,
        operation: Operation,
        flags: Flags,
        to: Reg,
        ty: Type,
        values: &[Value],
    ) -> Result<()> {
        let operands =
            values.iter().map(|&value| self.operand(value)).collect::<Result<SmallVec<[_; 3]>>>()?;
        self.compute(operation, flags, self.lanes(ty), self.typed(to, ty)?, &operands)
    }

    pub(super) fn compute(
        &mut self,
        operation: Operation,
        flags: Flags,
        lanes: u32,
        result: Operand,
        given: &[Operand],
    ) -> Result<()> {
        let mut operands = [result; 3];
        operands[..given.len()].copy_from_slice(given);
        let flushes = self.may_flush_denormals && !operation.is_bitwise();
        for operand in operands[..given.len()].iter_mut().filter(|_| flushes) {
            *operand = self.flushed(*operand, lanes, false)?;
        }
        self.push(Step::Compute(Compute {
            operation,
            flags,
            lanes,
            result,
            count: given.len() as u8,
            operands,
        }))?;
        if flushes {
            self.flushed(result, lanes, true)?;
        }
        Ok(())
    }

    /// The flags of a `phi`, `select` or `call`, on its result. Having no arithmetic, it ignores the
    /// flags that allow rewriting.
    pub(super) fn apply_fast_math(&mut self, mut reg: Reg, ty: Type, flags: Flags) -> Result<()> {
        let flags = flags & (Flags::NNAN | Flags::NINF | Flags::NSZ);
        if flags.is_empty() {
            return Ok(());
        }
        for run in &self.lane_map(ty)?.runs {
            let value = Operand { reg, lane: run.lane, is_vector: true };
            self.compute(Operation::Identity, flags, run.count, value, &[value])?;
            reg += run.cells() as u32;
        }
        Ok(())
    }

    fn gep(&mut self, to: Reg, ty: Type, gep: Gep, flags: Flags) -> Result<Indexing> {
        let (ctx, layout) = (self.loader.ctx, self.loader.layout);
        let width = layout.index_bits(ctx.address_space(ty).unwrap_or(0));
        let unsupported = || error!(Unsupported, "the interpreter has no values of type ", gep.source);
        let mut terms = SmallVec::<[Term; 1]>::new();
        // Small constant steps forward add up to one term: between its ends no flag can break.
        let mut forward = 0;
        let count_of = |index| {
            let count = ctx.as_uniform_int(index)?.to_i64()?;
            u64::try_from(count).ok().filter(|&it| sign_extend(it, width) == count)
        };
        for step in gep.steps(ctx, layout).ok_or_else(unsupported)? {
            let (count, stride) = match step {
                GepStep::Field { offset } => (Some(1), offset),
                GepStep::Element { index, stride, .. } => (count_of(index), stride),
            };
            let sum = count.and_then(|count| count.checked_mul(stride)?.checked_add(forward));
            if let Some(sum) = sum.filter(|&sum| sum <= mask(width) / 2) {
                forward = sum;
                continue;
            }
            if forward > 0 {
                terms.push(Term { index: self.number(64, std::mem::take(&mut forward))?, stride: 1 });
            }
            let index = match step {
                GepStep::Element { index, .. } if count != Some(1) => self.operand(index)?,
                _ => self.number(64, 1)?,
            };
            terms.push(Term { index, stride });
        }
        if forward > 0 || terms.is_empty() {
            terms.push(Term { index: self.number(64, forward)?, stride: 1 });
        }
        let (result, base) = (self.typed(to, ty)?, self.operand(gep.base)?);
        Ok(Indexing { result, base, lanes: self.lanes(ty), index_width: width as u8, flags, terms })
    }

    /// Lane `n` of the result is the lane that `picks` gives, among those of all `vectors`, or poison.
    pub(super) fn shuffle(
        &mut self,
        mut to: Reg,
        vectors: &[Value],
        picks: impl Iterator<Item = u32>,
    ) -> Result<()> {
        let len = self.lanes(self.loader.ctx.type_of(vectors[0]));
        let sources =
            vectors.iter().map(|&vector| self.operand(vector)).collect::<Result<SmallVec<[_; 2]>>>()?;
        let lane = sources[0].lane;
        let poison = self.literal(std::iter::repeat_n(Cell::POISON, lane.cells()))?;
        for pick in picks {
            let from = sources
                .get((pick / len) as usize)
                .map_or(poison, |source| source.single((pick % len) as usize).reg);
            self.copy(to, from, lane.cells() as u32)?;
            to += lane.cells() as u32;
        }
        Ok(())
    }

    pub(super) fn access(&mut self, inst: Inst, to: Reg) -> Result<()> {
        let ctx = self.loader.ctx;
        let (data, lane_map) = (&ctx[inst], self.lane_map(ctx[inst].ty)?);
        let align = data.detail.access().map_or(1, |access| access.align.bytes());
        let step = match (data.opcode, data.detail, ctx.operands(inst)) {
            (_, Detail::Alloca { allocated, align, .. }, &[count]) => {
                let starts = |user: Value| {
                    user.as_inst().and_then(|it| ctx.called_intrinsic(it)) == Some(Intrinsic::LifetimeStart)
                };
                let (size, alive) = (self.loader.lane_maps.stride(allocated)?, !ctx.users(inst).any(starts));
                Step::Alloca { to, count: self.operand(count)?, size, align: align.bytes(), alive }
            }
            (Opcode::Load, _, &[pointer]) => {
                let (pointer, tag) = (self.reg(pointer)?, self.type_tag(inst));
                self.push(Step::Load { to, pointer, lane_map: lane_map.clone(), align, tag })?;
                return self.check(to, &lane_map, self.promised_by_metadata(inst), Role::Result);
            }
            (Opcode::Store, _, &[value, pointer]) => Step::Store {
                from: self.reg(value)?,
                pointer: self.reg(pointer)?,
                lane_map: self.lane_map(ctx.type_of(value))?,
                align,
                tag: self.type_tag(inst),
            },
            (_, Detail::AtomicRmw { operation, .. }, &[pointer, value]) => Step::Update {
                to,
                pointer: self.reg(pointer)?,
                value: self.operand(value)?,
                lane_map,
                align,
                operation,
            },
            (_, Detail::CmpXchg { weak, .. }, &[pointer, expected, new]) => Step::Exchange {
                to,
                pointer: self.reg(pointer)?,
                expected: self.operand(expected)?,
                new: self.reg(new)?,
                may_fail_spuriously: weak && self.loader.examination.is_some(),
                align,
            },
            (Opcode::VaArg, _, &[list]) => Step::VaArg { to, list: self.reg(list)?, lane_map },
            // There is only one thread.
            (Opcode::Fence, ..) => Step::Nothing,
            (opcode, ..) => return Err(error!(Unsupported, "the interpreter cannot run ", opcode)),
        };
        self.push(step)
    }
}

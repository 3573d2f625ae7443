//! Intrinsics on whole vectors: reductions, rearrangements and masked accesses.

use crate::compile::legalize::{Action, Form, Legalizer, Term};
use crate::ir::Intrinsic::*;
use crate::ir::fold::LaneIntrinsic;
use crate::ir::*;

impl Legalizer {
    /// `None` for an intrinsic that has no rule.
    pub(in crate::compile::legalize) fn vector_intrinsic<'a>(
        &'a self,
        intrinsic: Intrinsic,
        ty: Type,
        operands: &[Term<'a>],
    ) -> Option<Term<'a>> {
        if LaneIntrinsic::of(intrinsic).is_some() || intrinsic == Ptrmask {
            return Some(self.lane_by_lane(Action::Intrinsic(intrinsic), ty, operands));
        }
        if let Some(step) = reduction_step(intrinsic) {
            return self.reduce_mask(intrinsic, operands[0]).or_else(|| Some(self.reduce(step, operands)));
        }
        if let Some(result) = self.access_masked(intrinsic, operands) {
            return Some(result);
        }
        let count = self.lane_count(ty);
        let number = |index: usize| Some(operands[index].constant()?.low_u64() as usize);
        let both = || [operands[0].lanes(), operands[1].lanes()].concat();
        let lanes = match intrinsic {
            MaskedLoad | MaskedGather | MaskedExpandload => {
                let (addresses, lanes) =
                    self.masked_addresses(intrinsic, operands[0], operands[1], operands[2])?;
                let load = |((address, kept), wanted): ((Term<'a>, Term<'a>), Term<'a>)| {
                    wanted.select(self.load(kept.ty, address, Access::default()), kept)
                };
                addresses.into_iter().zip(lanes).zip(operands[1].lanes()).map(load).collect()
            }
            MaskedStore | MaskedScatter | MaskedCompressstore => {
                let (addresses, lanes) =
                    self.masked_addresses(intrinsic, operands[1], operands[2], operands[0])?;
                lanes
                    .into_iter()
                    .zip(addresses)
                    .for_each(|(lane, to)| self.store(lane, to, Access::default()));
                return Some(self.zero(ty));
            }
            VectorReverse => operands[0].lanes().into_iter().rev().collect(),
            VectorSpliceLeft => both().get(number(2)?..)?.get(..count)?.to_vec(),
            VectorSpliceRight => both()[count.checked_sub(number(2)?)?..][..count].to_vec(),
            VectorExtract => operands[0].lanes().get(number(1)?..)?.get(..count)?.to_vec(),
            VectorInsert => {
                let (mut lanes, new) = (operands[0].lanes(), operands[1].lanes());
                lanes.get_mut(number(2)?..)?.get_mut(..new.len())?.copy_from_slice(&new);
                lanes
            }
            Stepvector => (0..count).map(|index| self.int(self.lane_type(ty), index as i64)).collect(),
            GetActiveLaneMask => {
                let wide = self.int_type(operands[0].width().max(32));
                let left = operands[1].call_with(UsubSat, operands[0]).resize_unsigned(wide);
                (0..count).map(|index| left.icmp(IntPredicate::Ugt, index as i64)).collect()
            }
            _ if intrinsic.name().starts_with("llvm.vector.interleave") => {
                let sources: Vec<_> = operands.iter().map(|operand| operand.lanes()).collect();
                (0..count).map(|index| sources[index % sources.len()][index / sources.len()]).collect()
            }
            _ if intrinsic.name().starts_with("llvm.vector.deinterleave") => {
                let (lanes, types) = (operands[0].lanes(), self.part_types(ty));
                let field = |(&ty, first)| {
                    self.vector(ty, lanes.iter().copied().skip(first).step_by(types.len()).collect())
                };
                return Some(self.join(ty, types.iter().zip(0..).map(field)));
            }
            _ => return None,
        };
        Some(self.vector(ty, lanes))
    }

    fn reduce<'a>(&'a self, step: Action, operands: &[Term<'a>]) -> Term<'a> {
        let combine = |a: Term<'a>, b: Term<'a>| self.emit(step, a.ty, &[a, b]);
        let vector = match *operands {
            // Sums and products of floats go in order.
            [start, vector] => return vector.lanes().into_iter().fold(start, combine),
            _ if matches!(self.form(operands[0].ty), Form::Chunks(_)) => operands[0].parts().reduce(combine),
            _ => Some(operands[0]),
        };
        vector.and_then(|vector| vector.lanes().into_iter().reduce(combine)).expect("a vector has lanes")
    }

    /// The address of each lane of `data`, and those lanes. A lane that is masked off gets the address of a
    /// spare stack slot, so that no branch is needed.
    fn masked_addresses<'a>(
        &'a self,
        intrinsic: Intrinsic,
        base: Term<'a>,
        mask: Term<'a>,
        data: Term<'a>,
    ) -> Option<(Vec<Term<'a>>, Vec<Term<'a>>)> {
        let (lane, mask) = (self.lane_type(data.ty), mask.lanes());
        let addresses = match intrinsic {
            MaskedGather | MaskedScatter => base.lanes(),
            MaskedLoad | MaskedStore => {
                let size = Some(self.bits(lane)).filter(|bits| bits % 8 == 0)? / 8;
                (0..mask.len() as i64).map(|index| base.offset(index * i64::from(size))).collect()
            }
            _ => {
                let (size, mut next) = (self.layout.size_of(&self.ctx(), lane) as i64, base);
                let advance = |wanted: &Term<'a>| {
                    let following = next.offset(wanted.resize_unsigned(Type::I64) * size);
                    std::mem::replace(&mut next, following)
                };
                mask.iter().map(advance).collect()
            }
        };
        let spare = self.stack_slot(lane, addresses[0].ty);
        Some((
            mask.iter().zip(addresses).map(|(wanted, at)| wanted.select(at, spare)).collect(),
            data.lanes(),
        ))
    }
}

fn reduction_step(intrinsic: Intrinsic) -> Option<Action> {
    let inst = |opcode| Action::Inst(opcode, Detail::None);
    Some(match intrinsic {
        VectorReduceAdd => inst(Opcode::Add),
        VectorReduceMul => inst(Opcode::Mul),
        VectorReduceAnd => inst(Opcode::And),
        VectorReduceOr => inst(Opcode::Or),
        VectorReduceXor => inst(Opcode::Xor),
        VectorReduceFadd => inst(Opcode::FAdd),
        VectorReduceFmul => inst(Opcode::FMul),
        VectorReduceSmax => Action::Intrinsic(Smax),
        VectorReduceSmin => Action::Intrinsic(Smin),
        VectorReduceUmax => Action::Intrinsic(Umax),
        VectorReduceUmin => Action::Intrinsic(Umin),
        VectorReduceFmax => Action::Intrinsic(Maxnum),
        VectorReduceFmin => Action::Intrinsic(Minnum),
        VectorReduceFmaximum => Action::Intrinsic(Maximum),
        VectorReduceFminimum => Action::Intrinsic(Minimum),
        _ => return None,
    })
}

//! A choice between floats, by a comparison of floats or between two constants. On x86-64, Cranelift's `select` would branch.

use cranelift_codegen::ir::{self as clif, InstBuilder};

use super::Lowering;
use crate::ir::*;

impl Lowering<'_> {
    pub(super) fn select_floats(&mut self, inst: Inst) -> Option<clif::Value> {
        use FloatPredicate::*;
        let ctx = self.ctx;
        let Select { condition, mut then, mut otherwise } = ctx.as_select(inst)?;
        if !self.is_x86() || !matches!(ctx[inst].ty, Type::FLOAT | Type::DOUBLE) {
            return None;
        }
        if let (Some(first), Some(second)) = (ctx.as_float(then), ctx.as_float(otherwise)) {
            let (ty, condition) = (self.type_of(inst), self.value(condition));
            let [first, second] = [first, second].map(|it| self.with_bits(ty.as_int(), it.bits()));
            let bits = self.builder.ins().select(condition, first, second);
            return Some(self.reinterpret(bits, ty));
        }
        let comparison = ctx.match_inst(condition, Opcode::FCmp)?;
        let (Detail::FCmp(mut predicate), &[mut a, mut b]) =
            (ctx[comparison].detail, ctx.operands(comparison))
        else {
            return None;
        };
        if !matches!(ctx.type_of(a), Type::FLOAT | Type::DOUBLE) {
            return None;
        }
        if matches!(predicate, Ugt | Uge | Ult | Ule) {
            (predicate, then, otherwise) = (predicate.inverse(), otherwise, then);
        }
        if predicate == Ogt {
            (predicate, a, b) = (Olt, b, a);
        }
        let is_extremum = predicate == Olt && ((then, otherwise) == (a, b) || (then, otherwise) == (b, a));
        let [a, b, then, otherwise] = [a, b, then, otherwise].map(|it| self.value(it));
        // Cranelift has an instruction for this form of a minimum or a maximum.
        if is_extremum {
            let is_less = self.compare_floats(Olt, a, b);
            return Some(self.builder.ins().select(is_less, then, otherwise));
        }
        let [compared, chosen] = [a, then].map(|it| {
            let lane = self.machine_type_of(it);
            lane.by(16 / lane.bytes()).expect("a vector of floats")
        });
        let [a, b] = [a, b].map(|it| self.builder.ins().splat(compared, it));
        let mask = self.compare_floats(predicate, a, b);
        let mask = self.reinterpret(mask, chosen);
        let mask = self.builder.ins().extractlane(mask, 0);
        Some(self.builder.ins().bitselect(mask, then, otherwise))
    }
}

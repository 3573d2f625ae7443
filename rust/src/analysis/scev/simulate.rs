//! Counting by running the first iterations, for a condition that rests on constants alone.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Solver;
use crate::analysis::flow::loops::Loop;
use crate::ir::fold::{LaneIntrinsic, Operation, Scalar, ScalarType};
use crate::ir::*;

const MAX_TURNS: u64 = 128;
const MAX_INSTRUCTIONS: usize = 32;

impl Solver<'_> {
    /// The first iteration in which `condition` is not `stays`.
    pub(super) fn simulate(&self, condition: Value, stays: bool, l: Loop) -> Option<u64> {
        let ctx = self.ctx;
        let (mut phis, mut steps, mut pending) = (Vec::new(), Vec::new(), vec![condition]);
        let mut known = FxHashMap::default();
        while let Some(value) = pending.pop() {
            if known.insert(value, Scalar::Poison).is_some() {
                continue;
            }
            match (value.as_inst(), ctx.constant_kind(value)) {
                (_, Some(ConstantKind::Int(it))) => {
                    known.insert(value, Scalar::Int(it.clone()));
                }
                (_, Some(ConstantKind::Float(it))) => {
                    known.insert(value, Scalar::Float(*it));
                }
                (Some(phi), _) if let Some((own, start, next)) = self.induction(phi) => {
                    if own != l || !start.is_constant() {
                        return None;
                    }
                    phis.push((value, start, next));
                    pending.extend([start, next]);
                }
                (Some(inst), _) if steps.len() < MAX_INSTRUCTIONS && self.is_reachable(inst) => {
                    let (operation, operands) = self.operation_of(inst)?;
                    steps.push((inst, operation, operands));
                    pending.extend(operands);
                }
                _ => return None,
            }
        }
        let position = |inst: Inst| ctx[inst].block.and_then(|it| self.loops.position(it));
        steps.sort_by(|a, b| {
            position(a.0)
                .cmp(&position(b.0))
                .then_with(|| ctx.comes_before(b.0, a.0).cmp(&ctx.comes_before(a.0, b.0)))
        });
        let mut carried: Vec<Scalar> = phis.iter().map(|(_, start, _)| known[start].clone()).collect();
        for turn in 0..MAX_TURNS {
            known.extend(phis.iter().map(|it| it.0).zip(carried));
            for &(inst, operation, operands) in &steps {
                let inputs: SmallVec<[Scalar; 3]> = operands.iter().map(|it| known[it].clone()).collect();
                let result = match (operation, &inputs[..]) {
                    (Some(operation), _) => {
                        operation.apply(ctx[inst].flags, &inputs, self.scalar_type(inst)?).ok()
                    }
                    (None, [Scalar::Int(truth), then, otherwise]) => {
                        Some(if truth.is_one() { then } else { otherwise }.clone())
                    }
                    _ => None,
                };
                known.insert(inst.into(), result.unwrap_or(Scalar::Poison));
            }
            let Scalar::Int(truth) = &known[&condition] else { return None };
            if truth.is_one() != stays {
                return Some(turn);
            }
            carried = phis.iter().map(|(_, _, next)| known[next].clone()).collect();
        }
        None
    }

    fn scalar_type(&self, inst: Inst) -> Option<ScalarType> {
        match self.ctx[self.ctx[inst].ty].kind {
            TypeKind::Int(bits) if bits <= super::MAX_BITS => Some(ScalarType::Int(bits)),
            TypeKind::Float(format) if format.is_ieee() => Some(ScalarType::Float(format)),
            _ => None,
        }
    }

    /// No operation stands for `select`. What a compiler may compute otherwise, as under fast-math, is refused.
    fn operation_of(&self, inst: Inst) -> Option<(Option<Operation>, &[Value])> {
        let (ctx, InstData { opcode, detail, flags, .. }) = (self.ctx, &self.ctx[inst]);
        let scalar = self.scalar_type(inst).filter(|_| !flags.intersects(Flags::FAST))?;
        let operation = match *detail {
            Detail::ICmp(predicate) => Operation::ICmp(predicate),
            Detail::FCmp(predicate) => Operation::FCmp(predicate),
            Detail::Call { .. } if matches!(scalar, ScalarType::Int(_)) => {
                let [only] = LaneIntrinsic::of(ctx.called_intrinsic(inst)?)? else { return None };
                return Some((Some(Operation::Intrinsic(only)), ctx.call_args(inst)));
            }
            _ if *opcode == Opcode::Select => return Some((None, ctx.operands(inst))),
            _ if opcode.is_binary() || opcode.is_cast() && *opcode != Opcode::BitCast => {
                Operation::Opcode(*opcode)
            }
            _ => return None,
        };
        Some((Some(operation), ctx.operands(inst)))
    }
}

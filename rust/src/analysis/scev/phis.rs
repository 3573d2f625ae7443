//! Phis as recurrences, and what `nsw` and `nuw` say about the values that carry them.

use smallvec::SmallVec;

use super::{Kind, Scev, Sign, Solver};
use crate::analysis::flow::loops::{Loop, only};
use crate::ir::*;

/// How many flagged instructions an extension looks through.
const MAX_FLAGGED: u32 = 6;

impl Sign {
    pub fn no_wrap_flag(self) -> Flags {
        if self == Sign::Signed { Flags::NSW } else { Flags::NUW }
    }
}

impl Solver<'_> {
    /// The loop that a phi heads, its value on entry, and its value for the next iteration.
    pub fn induction(&self, phi: Inst) -> Option<(Loop, Value, Value)> {
        if self.ctx[phi].opcode != Opcode::Phi {
            return None;
        }
        let l = self.loops.headed_by(self.ctx[phi].block?)?;
        let from = |inside| {
            only(
                self.ctx.incoming(phi).filter(|&(_, it)| self.loops.contains(l, it) == inside).map(|it| it.0),
            )
        };
        Some((l, from(false)?, from(true)?))
    }

    /// The one value that a phi passes on, which then dominates it.
    fn sole_input(&self, phi: Inst) -> Option<Value> {
        let value = only(self.ctx.incoming(phi).map(|it| it.0).filter(|&it| it != phi.into()))?;
        let defined = value.as_inst().and_then(|it| self.ctx[it].block);
        defined
            .is_none_or(|it| {
                self.ctx[phi].block.is_some_and(|own| self.dominators.strictly_dominates(it, own))
            })
            .then_some(value)
    }

    pub(super) fn phi_inputs(&self, phi: Inst) -> SmallVec<[Value; 4]> {
        self.sole_input(phi).or_else(|| Some(self.induction(phi)?.1)).into_iter().collect()
    }

    pub(super) fn phi(&self, phi: Inst) -> Option<Scev> {
        if let Some(value) = self.sole_input(phi) {
            return Some(self.of(value));
        }
        // Meanwhile the phi stands for itself. What is built on that is true, but says too little to keep.
        let placeholder = self.unknown(phi.into());
        self.tentatively(|| {
            let mark = self.journal.borrow().len();
            self.values.set(phi.into(), placeholder);
            let found = self.nested(|| match self.induction(phi) {
                Some((l, start, next)) => self.solve_phi(placeholder, l, self.of(start), self.of(next)),
                None => self.merge(phi),
            });
            let found = found.flatten().and_then(Scev::computed)?;
            for &value in &self.journal.borrow()[mark..] {
                if self.values.get(value).is_some_and(|e| self.any_part(e, &mut |it| it == placeholder)) {
                    self.values.forget(value);
                }
            }
            Some(found)
        })
    }

    fn solve_phi(&self, placeholder: Scev, l: Loop, start: Scev, next: Scev) -> Option<Scev> {
        let mut terms = if self.kind(next) == Kind::Add { self.operands(next) } else { [next][..].into() };
        if let Some(index) = terms.iter().position(|&it| it == placeholder) {
            terms[index] = self.number(next, 0);
            let step = self.sum(&terms);
            return (self.bits(step) == self.bits(start)).then(|| self.recurrence(&[start, step], l));
        }
        // A phi that trails another recurrence by one iteration.
        let (first, step) = self.as_affine(next, l)?;
        (self.add(start, step) == first).then(|| self.recurrence(&[start, step], l))
    }

    /// A phi that picks as a `select` would.
    fn merge(&self, phi: Inst) -> Option<Scev> {
        let (ctx, block) = (self.ctx, self.ctx[phi].block?);
        let &[first, first_block, second, second_block] = ctx.operands(phi) else { return None };
        let fork = self.dominators.parent(block)?;
        let Branch { condition, then, otherwise } = ctx.as_branch(ctx.terminator(fork)?)?;
        let arrives = |side: Block, from: Value| {
            from.as_block().is_some_and(|from| {
                if side == block {
                    from == fork
                } else {
                    self.dominators.dominates_edge_target(fork, side, from)
                }
            })
        };
        let (then, otherwise) = if then == otherwise {
            return None;
        } else if arrives(then, first_block) && arrives(otherwise, second_block) {
            (first, second)
        } else if arrives(then, second_block) && arrives(otherwise, first_block) {
            (second, first)
        } else {
            return None;
        };
        let chosen = self.selection(condition, then, otherwise)?;
        self.scope(chosen).is_none_or(|it| self.dominators.strictly_dominates(it, block)).then_some(chosen)
    }

    /// `value` extended or cut to `bits`, wherever it is not poison.
    pub fn extension(&self, value: Value, sign: Sign, bits: u32) -> Scev {
        self.extend_value(value, sign, bits, MAX_FLAGGED)
    }

    fn extend_value(&self, value: Value, sign: Sign, bits: u32, depth: u32) -> Scev {
        let narrow = self.of(value);
        let plain = self.resize(narrow, sign, bits);
        if self.bits(narrow) >= bits || !matches!(self.kind(plain), Kind::Extend(_)) {
            return plain;
        }
        let by_flags = |sign| {
            self.nested(|| self.extend_by_flags(value, sign, bits, depth.checked_sub(1)?))??.computed()
        };
        // What is never negative extends alike both ways.
        let crosswise = || {
            let other = by_flags(if sign == Sign::Signed { Sign::Unsigned } else { Sign::Signed })?;
            let numbers = self.range(other).signed;
            (numbers.low >= 0 && (sign == Sign::Unsigned || numbers.fits(self.bits(narrow), sign)))
                .then_some(other)
        };
        by_flags(sign).or_else(crosswise).unwrap_or(plain)
    }

    fn extend_by_flags(&self, value: Value, sign: Sign, bits: u32, depth: u32) -> Option<Scev> {
        let (ctx, inst) = (self.ctx, value.as_inst()?);
        if !self.is_reachable(inst) {
            return None;
        }
        let wide = |value| self.extend_value(value, sign, bits, depth);
        if let Some((l, start, next)) = self.induction(inst) {
            if self.as_affine(self.of(value), l).is_none()
                || !ctx.flags_of(next).contains(sign.no_wrap_flag())
            {
                return None;
            }
            let step = match ctx.match_partner(next, Opcode::Add, value) {
                Some(step) => wide(step),
                None => self.negate(wide(ctx.match_binary(next, Opcode::Sub).filter(|it| it.0 == value)?.1)),
            };
            return Some(self.recurrence(&[wide(start), step], l));
        }
        let is_exact = ctx[inst].flags.intersects(sign.no_wrap_flag() | Flags::DISJOINT);
        Some(match (ctx[inst].opcode, ctx.operands(inst)) {
            (Opcode::Phi, _) => wide(self.sole_input(inst)?),
            _ if !is_exact => return None,
            (Opcode::Add | Opcode::Or, &[a, b]) => self.add(wide(a), wide(b)),
            (Opcode::Sub, &[a, b]) => self.sub(wide(a), wide(b)),
            (Opcode::Mul, &[a, b]) => self.mul(wide(a), wide(b)),
            (Opcode::Shl, &[a, b]) => self.mul(
                wide(a),
                self.constant(crate::num::Int::one(bits).shl(ctx.as_int(b)?.to_shift_amount()?)),
            ),
            (Opcode::Trunc, &[source]) => self.extend_value(source, sign, bits, depth),
            _ => return None,
        })
    }

    /// Whether `value`, an affine recurrence of `l` that moves `upward` or else down, has not wrapped in
    /// any iteration so far, unless it is poison.
    pub(super) fn moves_exactly(&self, mut value: Value, l: Loop, sign: Sign, upward: bool) -> bool {
        let ctx = self.ctx;
        let is_fixed = |it: &Value| self.is_invariant(self.of(*it), l);
        // The operand that a flagged instruction adds something invariant to.
        let moved = |value: Value, is_step: bool| {
            let (inst, flags) = (value.as_inst()?, ctx.flags_of(value));
            let fits = |goes_up| {
                flags.contains(sign.no_wrap_flag()) && (sign == Sign::Signed || !is_step || goes_up == upward)
            };
            match (ctx[inst].opcode, ctx.operands(inst)) {
                (Opcode::Add, &[a, b]) if fits(true) => {
                    [(a, b), (b, a)].iter().find(|it| is_fixed(&it.1)).map(|it| it.0)
                }
                (Opcode::Sub, &[a, b]) if fits(false) && is_fixed(&b) => Some(a),
                (Opcode::GetElementPtr, [base, indices @ ..])
                    if sign == Sign::Unsigned && indices.iter().all(is_fixed) =>
                {
                    (flags.contains(Flags::NUSW) && (indices.len() == 1 || !is_step) || fits(true))
                        .then_some(*base)
                }
                _ => None,
            }
        };
        for _ in 0..MAX_FLAGGED {
            if let Some((own, _, next)) = value.as_inst().and_then(|it| self.induction(it)) {
                return own == l && moved(next, true) == Some(value);
            }
            if let Some((extension, narrow)) = ctx.match_extension(value) {
                // It stays in the narrow type's range, and a step from there cannot reach the wide type's end.
                let step = self.range(self.step(self.of(value))).signed;
                let is_small = step.fits(ctx.scalar_bits(ctx.type_of(narrow)), Sign::Signed);
                return is_small && (sign == Sign::Signed || extension == Opcode::ZExt && upward);
            }
            let Some(earlier) = moved(value, false) else { return false };
            value = earlier;
        }
        false
    }
}

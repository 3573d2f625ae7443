//! Values that move evenly from turn to turn, given what a test before the loop can make sure of.

use super::body::Body;
use super::carried::{Carried, Combiner, Role, as_counter, unset};
use crate::analysis::scev::{Kind, Operands, Scev, Sign, Solver};
use crate::ir::*;

/// `start + turn * step`
#[derive(Clone, Copy, PartialEq)]
pub struct Affine {
    pub start: Scev,
    pub step: Scev,
}

/// `start + turn * step predicate limit`
#[derive(Clone, Copy, PartialEq)]
pub struct Bound {
    pub predicate: IntPredicate,
    pub start: Scev,
    pub step: i64,
    pub limit: Scev,
}

#[derive(Default)]
pub struct Assumptions {
    /// Strides that are only known at run time, each with the constant that it is taken to be.
    pub strides: Vec<(Scev, Scev)>,
    /// They say that narrow counters do not wrap round.
    pub bounds: Vec<Bound>,
    /// The `i64`s that they keep within what an `i32` holds.
    pub small: Vec<Value>,
}

impl Assumptions {
    pub fn affine(&mut self, solver: Solver, body: &Body, e: Scev) -> Option<Affine> {
        let e = self.with_strides(solver, e).computed()?;
        self.split(solver, body, e)
    }

    /// Takes a counter that starts small and is made a float to stay within 31 bits, since few machines convert wider lanes.
    pub fn assume_small_counters(&mut self, ctx: &Context, body: &Body) {
        let solver = body.se.with(ctx);
        for Cast { opcode, source } in body.insts.iter().filter_map(|&it| ctx.as_cast(it)) {
            if matches!(opcode, Opcode::SiToFp | Opcode::UiToFp)
                && ctx.type_of(source) == Type::I64
                && !self.small.contains(&source)
                && let Some((start, step)) = solver.as_affine(solver.of(source), body.l)
                && solver.as_constant(start).is_some_and(|it| it.unsigned_bits() < 31)
                && let Some(step) =
                    solver.as_constant(step).and_then(|it| it.to_i64()).filter(|it| it.unsigned_abs() < 256)
            {
                let limit = solver.number(start, i32::MAX.into());
                self.bounds.push(Bound { predicate: IntPredicate::Ule, start, step, limit });
                self.small.push(source);
            }
        }
    }

    /// Takes a counter whose last chosen value is kept neither to wrap round nor to start at the end of its type.
    pub fn assume_ordered_counters(&mut self, ctx: &Context, body: &Body, carried: &[Carried]) {
        for carried in carried {
            if let Role::Reduction { combiner: Combiner::Last { counter, rises }, .. } = carried.role {
                let (start, step) = as_counter(ctx, body, counter).expect("it was found to be one");
                let limit = body.se.with(ctx).constant(unset(body.se.bits(start), rises));
                let predicate = if rises { IntPredicate::Sgt } else { IntPredicate::Slt };
                self.bounds.push(Bound { predicate, start, step, limit });
            }
        }
    }

    fn with_strides(&self, solver: Solver, e: Scev) -> Scev {
        let known = |part: Scev| self.strides.iter().find(|it| it.0 == part).map(|it| it.1);
        if self.strides.is_empty() || !solver.any_part(e, &mut |it| known(it).is_some()) {
            return e;
        }
        known(e).unwrap_or_else(|| {
            let operands: Operands =
                solver.operands(e).iter().map(|&it| self.with_strides(solver, it)).collect();
            solver.rebuild(solver.kind(e), solver.bits(e), &operands)
        })
    }

    fn split(&mut self, solver: Solver, body: &Body, e: Scev) -> Option<Affine> {
        if solver.is_invariant(e, body.l) {
            return Some(Affine { start: e, step: solver.number(e, 0) });
        }
        if let Some((start, step)) = solver.as_affine(e, body.l) {
            return Some(Affine { start, step });
        }
        let kind = solver.kind(e);
        if !matches!(kind, Kind::Add | Kind::Mul | Kind::Extend(_)) {
            return None;
        }
        let parts: Vec<Affine> =
            solver.operands(e).iter().map(|&it| self.split(solver, body, it)).collect::<Option<_>>()?;
        let starts: Operands = parts.iter().map(|it| it.start).collect();
        let is_fixed = |it: &Affine| solver.is_zero(it.step);
        let step = match kind {
            Kind::Add => solver.sum(&parts.iter().map(|it| it.step).collect::<Operands>()),
            Kind::Mul if parts.iter().filter(|it| !is_fixed(it)).count() == 1 => {
                let factors = parts.iter().map(|it| if is_fixed(it) { it.start } else { it.step });
                solver.product(&factors.collect::<Operands>())
            }
            Kind::Extend(sign) => {
                self.assume_no_wrap(solver, parts[0], sign)?;
                solver.resize(parts[0].step, Sign::Signed, solver.bits(e))
            }
            _ => return None,
        };
        Some(Affine {
            start: solver.rebuild(kind, solver.bits(e), &starts).computed()?,
            step: step.computed()?,
        })
    }

    fn assume_no_wrap(&mut self, solver: Solver, Affine { start, step }: Affine, sign: Sign) -> Option<()> {
        let bits = Some(solver.bits(start)).filter(|it| (32..=64).contains(it))?;
        let step = solver.as_constant(step)?.to_i64()?;
        let at_most = if sign == Sign::Signed { IntPredicate::Sle } else { IntPredicate::Ule };
        let bound = Bound { predicate: at_most, start, step, limit: solver.constant(sign.greatest(bits)) };
        if !self.bounds.contains(&bound) {
            self.bounds.push(bound);
        }
        Some(())
    }
}

//! From an expression of scalar evolution back to instructions.

use rustc_hash::FxHashMap;

use crate::analysis::poison::is_well_defined;
use crate::analysis::scev::{Kind, ScalarEvolution, Scev, Sign};
use crate::ir::*;
use crate::num::Int;
use crate::transform::flow::phis::insert_phi;
use crate::transform::rewriter::Rewriter;
use crate::{ensure, error};

/// Builds `e` just before `before`, or says why it cannot be computed there.
pub fn expand_before(ctx: &mut Context, evolution: &ScalarEvolution, e: Scev, before: Inst) -> Result<Value> {
    let is_open = ctx[before].opcode != Opcode::Phi && !ctx[before].opcode.is_eh_pad();
    ensure!(
        is_open && ctx.function_of(before) == Some(evolution.function),
        Value,
        "expand: cannot build before ",
        before
    );
    let expanded = Expander::new(evolution).try_expand(ctx, e, before);
    expanded.ok_or_else(|| {
        error!(Value, "expand: the expression needs a value or a loop that is not there at ", before)
    })
}

/// Its edits leave the analysis valid.
pub struct Expander<'a> {
    evolution: &'a ScalarEvolution,
    built: FxHashMap<(Scev, Inst), Value>,
    phis: FxHashMap<Scev, Value>,
    works_after_loops: bool,
}

impl<'a> Expander<'a> {
    pub fn new(evolution: &'a ScalarEvolution) -> Self {
        Self { evolution, built: FxHashMap::default(), phis: FxHashMap::default(), works_after_loops: false }
    }

    /// Lets a recurrence be used after its loop, for its value in the last turn. That is what it means in the
    /// expression of a value there.
    pub fn also_after_loops(self) -> Self {
        Self { works_after_loops: true, ..self }
    }

    pub fn try_expand(&mut self, ctx: &mut Context, e: Scev, before: Inst) -> Option<Value> {
        let (se, block) = (self.evolution, ctx[before].block?);
        let has_ended =
            |l, block| self.works_after_loops && se.dominators.strictly_dominates(se.loops.header(l), block);
        let is_missing = se.any_part(e, &mut |part| match se.kind(part) {
            Kind::Unknown(value) => !se.dominators.dominates_inst(ctx, value, before),
            Kind::AddRec(l) => {
                !(se.loops.contains(l, block) || has_ended(l, block))
                    || se.loops.preheader(ctx, l).is_none()
                    || se.operands(part).iter().any(|&it| {
                        se.any_part(it, &mut |inner| {
                            se.recurrence_loop(inner).is_some_and(|outer| {
                                !se.loops.encloses(outer, l) && !has_ended(outer, se.loops.header(l))
                            })
                        })
                    })
            }
            Kind::Max(_) | Kind::Min(_) => se.pointer_type(part).is_some(),
            kind => kind == Kind::CouldNotCompute,
        });
        (!is_missing).then(|| self.expand(ctx, e, before))
    }

    fn expand(&mut self, ctx: &mut Context, e: Scev, before: Inst) -> Value {
        if let Some(&known) = self.built.get(&(e, before)) {
            return known;
        }
        let se = self.evolution;
        let (operands, int) = (se.operands(e), ctx.int_type(se.bits(e).into()).expect("the width of a type"));
        let value = match se.kind(e) {
            Kind::AddRec(_) => self.phi(ctx, e),
            Kind::Add => self.sum(ctx, &operands, before),
            kind => {
                let values: Vec<Value> = operands.iter().map(|&it| self.expand(ctx, it, before)).collect();
                let mut builder = Rewriter::new(ctx, &se.layout, before);
                match kind {
                    Kind::Truncate => builder.cast(Opcode::Trunc, values[0], int),
                    Kind::Extend(sign) => builder.cast(
                        if sign == Sign::Signed { Opcode::SExt } else { Opcode::ZExt },
                        values[0],
                        int,
                    ),
                    Kind::PtrToInt => builder.cast(Opcode::PtrToInt, values[0], int),
                    Kind::Mul => values
                        .into_iter()
                        .rev()
                        .reduce(|a, b| builder.binary(Opcode::Mul, a, b, Flags::NONE))
                        .expect("operands"),
                    // Where the original would not have run, a divisor may be zero.
                    Kind::UDiv => {
                        let one = builder.int_like(values[1], Int::one(se.bits(e)));
                        let divisor = builder.extremum(IntPredicate::Ugt, values[1], one);
                        builder.binary(Opcode::UDiv, values[0], divisor, Flags::NONE)
                    }
                    Kind::Max(sign) | Kind::Min(sign) => {
                        let greater =
                            if sign == Sign::Signed { IntPredicate::Sgt } else { IntPredicate::Ugt };
                        let predicate = if kind == Kind::Max(sign) { greater } else { greater.swapped() };
                        values
                            .into_iter()
                            .rev()
                            .reduce(|a, b| builder.extremum(predicate, a, b))
                            .expect("operands")
                    }
                    // The original may not have depended on a leaf that is poison, as when a loop ran once.
                    Kind::Unknown(value) if is_well_defined(builder.ctx, value) => value,
                    Kind::Unknown(value) => builder.unary(Opcode::Freeze, value),
                    _ => builder.ctx.const_int(int, se.as_constant(e).expect("a constant")),
                }
            }
        };
        self.built.insert((e, before), value);
        value
    }

    fn sum(&mut self, ctx: &mut Context, terms: &[Scev], before: Inst) -> Value {
        let se = self.evolution;
        let (mut total, mut base) = (None, None);
        for &term in terms.iter().rev() {
            let (factor, rest) = se.with(ctx).split_factor(term);
            let subtracts = factor.is_all_ones() && !factor.is_one() && total.is_some();
            let value = self.expand(ctx, if subtracts { rest } else { term }, before);
            let mut builder = Rewriter::new(ctx, &se.layout, before);
            match total {
                _ if se.pointer_type(term).is_some() => base = Some(value),
                Some(sum) => {
                    total = Some(builder.binary(
                        if subtracts { Opcode::Sub } else { Opcode::Add },
                        sum,
                        value,
                        Flags::NONE,
                    ))
                }
                None => total = Some(value),
            }
        }
        let total = total.expect("a sum has an integer");
        base.map_or(total, |base| Rewriter::new(ctx, &se.layout, before).offset_by(base, total, Flags::NONE))
    }

    fn phi(&mut self, ctx: &mut Context, e: Scev) -> Value {
        if let Some(&known) = self.phis.get(&e) {
            return known;
        }
        let se = self.evolution;
        let l = se.recurrence_loop(e).expect("a recurrence");
        let (header, entry) = (
            se.loops.header(l),
            se.loops.preheader(ctx, l).and_then(|it| ctx.terminator(it)).expect("checked"),
        );
        let (start, step) = (self.expand(ctx, se.operand(e, 0), entry), se.with(ctx).step(e));
        let step = if se.recurrence_loop(step) == Some(l) {
            self.phi(ctx, step)
        } else {
            self.expand(ctx, step, entry)
        };
        let (phi, mut stepped) = (insert_phi(ctx, header, ctx.type_of(start)), FxHashMap::default());
        for from in se.dominators.cfg().predecessors(header) {
            let next = match ctx.terminator(from).filter(|_| se.loops.contains(l, from)) {
                Some(end) => *stepped
                    .entry(end)
                    .or_insert_with(|| advance(&mut Rewriter::new(ctx, &se.layout, end), phi.into(), step)),
                None => start,
            };
            ctx.push_incoming(phi, next, from);
        }
        self.phis.insert(e, phi.into());
        phi.into()
    }
}

/// An integer plus `step`, or a pointer moved by so many bytes.
fn advance(builder: &mut Rewriter, value: Value, step: Value) -> Value {
    if builder.ctx.is_pointer(builder.ctx.type_of(value)) {
        builder.offset_by(value, step, Flags::NONE)
    } else {
        builder.binary(Opcode::Add, value, step, Flags::NONE)
    }
}

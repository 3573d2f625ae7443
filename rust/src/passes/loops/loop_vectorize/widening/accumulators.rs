//! The phis of a vector loop: counters, accumulators of reductions, and values of the turn before.

use rustc_hash::{FxHashMap, FxHashSet};

use super::integers::extension;
use super::{Mask, Widener, masks};
use crate::analysis::scev::{Interval, Sign};
use crate::ir::*;
use crate::num::{Float, Int};
use crate::passes::loops::loop_vectorize::carried::{Carried, Combiner, Role, unset};
use crate::passes::loops::loop_vectorize::emitter::Emitter;
use crate::passes::loops::loop_vectorize::integers::{Formula, hull};
use crate::passes::loops::loop_vectorize::prelude::advance;
use crate::passes::loops::loop_vectorize::{Attempt, refuse};
use crate::target::costs::VECTOR_BITS;
use crate::transform::phis::insert_phi;

/// The most ways through the conditions around a sum, for it to be kept in one register.
const MOST_PATHS: u32 = 4;

/// A phi of the vector loop. It gets its entries last, so that no analysis takes it for its first value.
pub struct Accumulator {
    scalar: Inst,
    phi: Inst,
    first: Value,
    next: Value,
}

/// The width of the lanes that fill one register.
pub fn lane_bits(lanes: u32) -> u32 {
    VECTOR_BITS / lanes
}

impl<'a> Widener<'a, '_> {
    fn entry(&self, phi: Inst) -> (&'a Carried, Value) {
        let index = self.plan.carried.iter().position(|it| it.phi == phi).expect("a phi of the header");
        (&self.plan.carried[index], self.entry_values[index])
    }

    fn add_accumulator(&mut self, scalar: Inst, first: Value) -> usize {
        let phi = insert_phi(self.e.ctx, self.body, self.e.ctx.type_of(first));
        self.accumulators.push(Accumulator { scalar, phi, first, next: phi.into() });
        self.accumulators.len() - 1
    }

    /// The low bits of a counter. They are asked for once in each part.
    pub(super) fn counter(&mut self, phi: Inst, bits: u32) -> Value {
        let Role::Induction { start, step } = self.entry(phi).0.role else { unreachable!("a counter") };
        let (start, step, turn, lanes) =
            (self.prelude.value(start), self.prelude.value(step), self.first_turn, self.plan.lanes);
        let known =
            self.accumulators.iter().position(|it| it.scalar == phi && self.e.lane_bits(it.first) == bits);
        let index = known.unwrap_or_else(|| {
            let first = self.in_setup(|e| {
                let start = advance(e, start, step, turn);
                let [start, step] = [start, step].map(|it| e.with_width(it, bits, Opcode::ZExt));
                let numbers: Vec<Value> = (0..lanes).map(|it| e.small_int_like(step, it.into())).collect();
                let [start, step] = [start, step].map(|it| e.splat(it, lanes));
                let numbers = e.ctx.const_aggregate(e.ctx.type_of(step), &numbers).expect("a lane each");
                let offsets = e.apply(Opcode::Mul, numbers, step);
                e.apply(Opcode::Add, start, offsets)
            });
            self.add_accumulator(phi, first)
        });
        let turns = (self.parts + 1) * lanes;
        let leap = self.in_setup(|e| {
            let step = e.with_width(step, bits, Opcode::ZExt);
            let leap = e.apply_number(Opcode::Mul, step, turns.into());
            e.splat(leap, lanes)
        });
        // From the phi each time, so that no part waits for another.
        let next = self.e.apply(Opcode::Add, self.accumulators[index].phi.into(), leap);
        std::mem::replace(&mut self.accumulators[index].next, next)
    }

    /// A phi of the header that is no counter. It is asked for once in each part.
    pub(super) fn carried(&mut self, phi: Inst) -> Attempt<Value> {
        let ((carried, entry), lanes) = (self.entry(phi), self.plan.lanes);
        if let Role::Reduction { combiner, .. } = carried.role {
            let first = self.in_setup(|e| first_accumulator(e, combiner, entry, lanes));
            let index = self.add_accumulator(phi, first);
            return Ok(self.unpacked(phi, self.accumulators[index].next));
        }
        if self.part.open.contains(&phi) {
            return refuse("a turn needs the result of the turn before", phi);
        }
        self.part.open.push(phi);
        let current = self.vector(carried.next)?;
        let current = packed(self.e, current, lanes);
        self.part.open.pop();
        let index = self.accumulators.iter().position(|it| it.scalar == phi).unwrap_or_else(|| {
            let first = self.in_setup(|e| {
                let entry = packed(e, entry, lanes);
                e.splat(entry, lanes)
            });
            self.add_accumulator(phi, first)
        });
        let before = std::mem::replace(&mut self.accumulators[index].next, current);
        let shifted = self.e.shuffle(before, current, lanes - 1..2 * lanes - 1);
        Ok(self.unpacked(phi, shifted))
    }

    fn unpacked(&mut self, phi: Inst, vector: Value) -> Value {
        if self.e.ctx[phi].ty == Type::I1 { masks::from_integers(self.e, vector) } else { vector }
    }

    /// Brings each phi of the header to the end of this part.
    pub(super) fn accumulate(&mut self) -> Attempt<()> {
        for carried in self.plan.carried.iter().filter(|it| !it.is_induction()) {
            let (ty, lanes) = (self.e.ctx[carried.phi].ty, self.plan.lanes);
            match &carried.role {
                Role::Reduction { combiner: Combiner::Binary(Opcode::Add), chain }
                    if self.e.ctx.scalar_bits(ty) > lane_bits(lanes)
                        && self.count_paths(chain, carried.next) <= MOST_PATHS =>
                {
                    let register = self.e.vector_type(ty, VECTOR_BITS / self.e.ctx.scalar_bits(ty));
                    let zero = self.e.ctx.zero(register);
                    let index = self.add_accumulator(carried.phi, zero);
                    self.add_terms(index, chain, carried.next, None)?;
                }
                Role::Reduction { .. } => {
                    let next = self.vector(carried.next)?;
                    let own = self
                        .accumulators
                        .iter()
                        .rposition(|it| it.scalar == carried.phi)
                        .expect("its chain has it");
                    self.accumulators[own].next = packed(self.e, next, lanes);
                }
                _ => drop(self.vector(carried.phi.into())?),
            }
        }
        Ok(())
    }

    fn count_paths(&self, chain: &FxHashSet<Inst>, end: Value) -> u32 {
        let mut paths = FxHashMap::<Value, u32>::default();
        for &link in self.plan.body.insts.iter().filter(|it| chain.contains(it)) {
            let sources = self.e.ctx.operands(link).iter().filter_map(|it| paths.get(it).copied());
            paths.insert(link.into(), sources.fold(0, u32::saturating_add).max(1));
        }
        paths[&end]
    }

    /// Adds to an accumulator of one register what the chain up to `link` adds, in the lanes of `mask`.
    fn add_terms(
        &mut self,
        accumulator: usize,
        chain: &FxHashSet<Inst>,
        link: Value,
        mask: Mask,
    ) -> Attempt<()> {
        let link = link.as_inst().expect("a link");
        if link == self.accumulators[accumulator].scalar {
            return Ok(());
        }
        let ctx = &*self.e.ctx;
        if let Some(Binary { opcode, lhs, rhs }) = ctx.as_binary(link) {
            let (rest, term) =
                if lhs.as_inst().is_some_and(|it| chain.contains(&it)) { (lhs, rhs) } else { (rhs, lhs) };
            let sums = self.partial_sums(term, mask)?;
            self.accumulators[accumulator].next =
                self.e.apply(opcode, self.accumulators[accumulator].next, sums);
            return self.add_terms(accumulator, chain, rest, mask);
        }
        let (block, choice) = (ctx[link].block.expect("it is placed"), self.plan.body.as_choice(ctx, link));
        if let Some(Select { condition, then, otherwise }) = choice {
            for (arm, truth) in [(then, true), (otherwise, false)] {
                if arm != self.accumulators[accumulator].scalar.into() {
                    let mask = self.narrowed(mask, condition, truth)?;
                    self.add_terms(accumulator, chain, arm, mask)?;
                }
            }
            return Ok(());
        }
        let mut entries: Vec<(Value, Block)> = Vec::new();
        // A block that branches here both ways has two entries.
        ctx.incoming(link).for_each(|it| entries.extend(Some(it).filter(|it| !entries.contains(it))));
        for (arm, from) in entries {
            let edge = self.edge_mask(from, block)?;
            let mask = self.both(mask, edge);
            self.add_terms(accumulator, chain, arm, mask)?;
        }
        Ok(())
    }

    /// One register whose lanes add up to the sum of `term` over the turns of `mask`.
    fn partial_sums(&mut self, term: Value, mask: Mask) -> Attempt<Value> {
        let integer = self.integer(term);
        let mut range = hull(integer.range, Interval::exactly(0));
        let mut vector = match self.paired_products(term).filter(|_| mask.is_none()) {
            Some((a, b)) => {
                range = range.plus(range);
                let (a, b) = (self.low_bits(a, 16)?, self.low_bits(b, 16)?);
                let (a, b) = (pairs(self.e, a, Sign::Signed), pairs(self.e, b, Sign::Signed));
                let (even, odd) = (self.e.apply(Opcode::Mul, a.0, b.0), self.e.apply(Opcode::Mul, a.1, b.1));
                self.e.apply(Opcode::Add, even, odd)
            }
            None => {
                let vector =
                    self.low_bits(term, self.plan.integers.fit(range, integer.floor, integer.bits).0)?;
                let zero = self.e.small_int_like(vector, 0);
                self.blend(mask, vector, zero)
            }
        };
        loop {
            let (bits, lanes, doubled) =
                (self.e.lane_bits(vector), self.e.lane_count(vector), range.plus(range));
            // x86 adds the neighbours of unsigned bytes, and of signed 16-bit numbers, in one step.
            let is_unsigned = !range.fits(bits, Sign::Signed) || bits != 16 && range.low >= 0;
            let sign = if is_unsigned { Sign::Unsigned } else { Sign::Signed };
            let (a, b) = if bits * lanes > VECTOR_BITS && (bits == integer.bits || doubled.fits(bits, sign)) {
                (self.e.permute(vector, 0..lanes / 2), self.e.permute(vector, lanes / 2..lanes))
            } else if bits == integer.bits {
                return Ok(vector);
            } else if bits == 32 && sign == Sign::Signed {
                vector = self.e.with_width(vector, 64, extension(sign));
                continue;
            } else {
                pairs(self.e, vector, sign)
            };
            (vector, range) = (self.e.apply(Opcode::Add, a, b), doubled);
        }
    }

    /// The factors of a product of 16-bit numbers, if two such products can be added in 32 bits.
    fn paired_products(&self, term: Value) -> Option<(Value, Value)> {
        let mut product = self.integer(term);
        let can_add = product.bits == 32
            || product.bits > 32 && product.range.plus(product.range).fits(32, Sign::Signed);
        if let Formula::Extend(_, source) = product.formula {
            product =
                self.plan.integers.get(source).filter(|it| it.bits == 32 && it.range == product.range)?;
        }
        let Formula::Modular(Opcode::Mul, a, b) = product.formula else { return None };
        let is_short = |it| self.integer(it).floor <= 16 && self.integer(it).range.fits(16, Sign::Signed);
        (can_add && is_short(a) && is_short(b)).then_some((a, b))
    }

    /// Closes the phis, and moves on to `after`. Returns what each phi of the header that is no counter has come to.
    pub fn finish(self, after: Block) -> Attempt<Vec<Option<Value>>> {
        let e = self.e;
        for &Accumulator { phi, first, next, .. } in &self.accumulators {
            e.ctx.push_incoming(phi, first, self.setup);
            e.ctx.push_incoming(phi, next, self.body);
        }
        e.position = Position::End(after);
        let mut results = Vec::new();
        for (carried, &entry) in self.plan.carried.iter().zip(self.entry_values) {
            let own: Vec<Value> =
                self.accumulators.iter().filter(|it| it.scalar == carried.phi).map(|it| it.next).collect();
            let result = match carried.role {
                Role::Induction { .. } => None,
                Role::Previous => Some(e.lane(own[0], self.plan.lanes - 1)),
                Role::Reduction { combiner, .. } => Some(reduce(e, combiner, &own, entry, self.plan.lanes)?),
            };
            results.push(result.map(|it| e.cast(Opcode::Trunc, it, e.ctx[carried.phi].ty)));
        }
        Ok(results)
    }
}

/// The even and the odd lanes, each extended to twice the width.
fn pairs(e: &mut Emitter, vector: Value, sign: Sign) -> (Value, Value) {
    let bits = e.lane_bits(vector);
    let lane = e.int_type(2 * bits);
    let ty = e.vector_type(lane, e.lane_count(vector) / 2);
    let both = e.cast(Opcode::BitCast, vector, ty);
    if sign == Sign::Unsigned {
        return (
            e.apply_number(Opcode::And, both, (1 << bits) - 1),
            e.shift(Opcode::LShr, both, bits, Flags::NONE),
        );
    }
    let raised = e.shift(Opcode::Shl, both, bits, Flags::NONE);
    (e.shift(Opcode::AShr, raised, bits, Flags::NONE), e.shift(Opcode::AShr, both, bits, Flags::NONE))
}

/// An `i1` goes round the loop as an integer of all ones or all zeros.
fn packed(e: &mut Emitter, value: Value, lanes: u32) -> Value {
    if e.lane_type(value) == Type::I1 { e.with_width(value, lane_bits(lanes), Opcode::SExt) } else { value }
}

/// What changes nothing, or else the value on entry, where taking that many times changes nothing either.
fn first_accumulator(e: &mut Emitter, combiner: Combiner, entry: Value, lanes: u32) -> Value {
    let ty = e.ctx.type_of(entry);
    let float = |e: &mut Emitter, number: f64| {
        let format = e.ctx.float_format(ty).expect("a float");
        e.ctx.const_float(ty, Float::from_f64(format, number).0)
    };
    let scalar = match combiner {
        Combiner::Binary(Opcode::FAdd) => float(e, -0.0),
        Combiner::Binary(Opcode::FMul) => float(e, 1.0),
        Combiner::Binary(Opcode::Mul) => e.int_like(entry, Int::one(e.lane_bits(entry))),
        Combiner::Binary(Opcode::And) => e.small_int_like(entry, -1),
        Combiner::Binary(_) => e.small_int_like(entry, 0),
        Combiner::Extremum(_) => entry,
        Combiner::Flag(_) => e.unary(Opcode::Freeze, entry),
        Combiner::Last { rises, .. } => e.int_like(entry, unset(e.lane_bits(entry), rises)),
    };
    let scalar = packed(e, scalar, lanes);
    e.splat(scalar, lanes)
}

fn reduce(
    e: &mut Emitter,
    combiner: Combiner,
    vectors: &[Value],
    entry: Value,
    lanes: u32,
) -> Attempt<Value> {
    // On one bit, a sum is an `xor` and a product an `and`. Those two keep a lane all ones or all zeros.
    let combiner = match (combiner, e.ctx.type_of(entry)) {
        (Combiner::Binary(Opcode::Add), Type::I1) => Combiner::Binary(Opcode::Xor),
        (Combiner::Binary(Opcode::Mul), Type::I1) => Combiner::Binary(Opcode::And),
        _ => combiner,
    };
    let combine = |e: &mut Emitter, a: Value, b: Value| match combiner {
        Combiner::Binary(opcode) => Ok(e.binary(opcode, a, b, Flags::REASSOC & opcode.allowed_flags())),
        Combiner::Extremum(intrinsic) => e.call_on(intrinsic, a, b),
        Combiner::Last { rises, .. } => {
            e.call_on(if rises { Intrinsic::Smax } else { Intrinsic::Smin }, a, b)
        }
        Combiner::Flag(flag) => {
            let flag = packed(e, flag, lanes);
            let flag = e.splat(flag, e.lane_count(a));
            let is_set = e.icmp(IntPredicate::Eq, a, flag);
            Ok(e.select(is_set, a, b))
        }
    };
    // A flag that is set hides the poison of earlier turns, which may lie in other lanes.
    let is_flag = matches!(combiner, Combiner::Flag(_));
    let vectors: Vec<Value> =
        vectors.iter().map(|&it| if is_flag { e.unary(Opcode::Freeze, it) } else { it }).collect();
    let mut vector = vectors[1..].iter().try_fold(vectors[0], |a, &b| combine(e, a, b))?;
    let count = e.lane_count(vector);
    for distance in (0..count.ilog2()).rev().map(|it| 1 << it) {
        let partners = e.permute(vector, (0..count).map(|it| it ^ distance));
        vector = combine(e, vector, partners)?;
    }
    let result = e.lane(vector, 0);
    if let Combiner::Last { rises, .. } = combiner {
        let unset = e.int_like(result, unset(e.lane_bits(result), rises));
        let is_unset = e.icmp(IntPredicate::Eq, result, unset);
        return Ok(e.select(is_unset, entry, result));
    }
    if !matches!(combiner, Combiner::Binary(_)) {
        return Ok(result);
    }
    let entry = packed(e, entry, lanes);
    combine(e, entry, result)
}

//! Builds the body of a vector loop, in *parts*: each does as many turns as there are lanes.
//!
//! A value is widened when a store or an accumulator asks for it, so what only steers the scalar loop never is. Code under
//! a condition runs in all lanes; a lane that should not have run may be poison, and is never chosen.

mod accumulators;
mod integers;
mod masks;
mod memory;

use rustc_hash::FxHashMap;

use self::accumulators::Accumulator;
use super::body::is_lane_type;
use super::carried::{Combiner, Role, associative_extremum};
use super::emitter::Emitter;
use super::prelude::Prelude;
use super::{Attempt, Plan, refuse};
use crate::analysis::scev::{Scev, Sign};
use crate::ir::*;

/// The lanes in which something happens. `None` is all of them.
type Mask = Option<Value>;

pub struct Widener<'a, 'c> {
    pub e: &'a mut Emitter<'c>,
    plan: &'a Plan<'a>,
    prelude: &'a Prelude,
    /// The block before the loop, and the loop's only one.
    setup: Block,
    body: Block,
    /// The number of the turn that the first part begins with, and its value on entry.
    turn: Value,
    first_turn: Value,
    /// What each phi of the header is on entry.
    entry_values: &'a [Value],
    /// How many parts are whole.
    parts: u32,
    /// By a scalar and a width, for what is the same in all turns.
    splats: FxHashMap<(Value, u32), Value>,
    /// The address that each base and step give at `turn`.
    pointers: FxHashMap<(Scev, Scev), Value>,
    accumulators: Vec<Accumulator>,
    part: Part,
}

/// What the part that is being built has so far.
#[derive(Default)]
struct Part {
    /// By a scalar and a width.
    vectors: FxHashMap<(Value, u32), Value>,
    masks: FxHashMap<Block, Mask>,
    /// By a base, a step, an offset and a type.
    loads: FxHashMap<(Scev, Scev, i64, Type), Value>,
    /// The phis whose values of the turn before are being widened.
    open: Vec<Inst>,
}

impl<'a, 'c> Widener<'a, 'c> {
    /// `e` is at the end of the loop's block.
    pub fn new(
        e: &'a mut Emitter<'c>,
        plan: &'a Plan<'a>,
        prelude: &'a Prelude,
        setup: Block,
        turn: Value,
        first_turn: Value,
        entry_values: &'a [Value],
    ) -> Self {
        let Position::End(body) = e.position else { unreachable!("new blocks are filled from the top") };
        let (splats, pointers, accumulators, part) = Default::default();
        Self {
            e,
            plan,
            prelude,
            setup,
            body,
            turn,
            first_turn,
            entry_values,
            parts: 0,
            splats,
            pointers,
            accumulators,
            part,
        }
    }

    pub fn add_part(&mut self) -> Attempt<()> {
        self.part = Part::default();
        let stores = self.values_to_store()?;
        self.accumulate()?;
        self.store_all(stores)?;
        self.parts += 1;
        Ok(())
    }

    fn in_setup<T>(&mut self, build: impl FnOnce(&mut Emitter) -> T) -> T {
        self.e.position = Position::End(self.setup);
        let built = build(self.e);
        self.e.position = Position::End(self.body);
        built
    }

    /// The value in each turn of this part.
    fn vector(&mut self, value: Value) -> Attempt<Value> {
        let ty = self.e.ctx.type_of(value);
        if !is_lane_type(ty) {
            return refuse("it computes with a type that vectors do not hold", value.as_inst());
        }
        let bits = self.e.lane_bits(value);
        if self.plan.integers.get(value).is_some() {
            return self.low_bits(value, bits);
        }
        let Some(inst) = self.plan.body.varying(self.e.ctx, value) else {
            return Ok(self.splat(value, bits));
        };
        if let Some(&known) = self.part.vectors.get(&(value, bits)) {
            return Ok(known);
        }
        let vector = self.widen(inst)?;
        self.part.vectors.insert((value, bits), vector);
        Ok(vector)
    }

    /// Of a value from before the loop, or of its low bits.
    fn splat(&mut self, value: Value, bits: u32) -> Value {
        if let Some(&known) = self.splats.get(&(value, bits)) {
            return known;
        }
        let lanes = self.plan.lanes;
        let vector = self.in_setup(|e| match e.ctx.type_of(value) {
            Type::FLOAT | Type::DOUBLE => e.splat(value, lanes),
            Type::I1 if !value.is_constant() => {
                let wide = e.with_width(value, accumulators::lane_bits(lanes), Opcode::SExt);
                let wide = e.splat(wide, lanes);
                masks::from_integers(e, wide)
            }
            _ => {
                let narrow = e.with_width(value, bits, Opcode::ZExt);
                e.splat(narrow, lanes)
            }
        });
        self.splats.insert((value, bits), vector);
        vector
    }

    /// The same operation on vectors of its own type.
    fn widen(&mut self, inst: Inst) -> Attempt<Value> {
        let (ctx, body) = (&*self.e.ctx, &self.plan.body);
        let InstData { opcode, ty, detail, .. } = ctx[inst];
        let (operands, flags) = (ctx.operands(inst).to_vec(), self.flags_for(inst));
        if opcode.is_division() && !ctx.is_safe_to_speculate(inst) && !body.always_runs(ctx, [inst]) {
            return refuse("a division under a condition may be undefined", inst);
        }
        let ty = self.e.vector_type(ty, self.plan.lanes);
        match (opcode, detail, &operands[..]) {
            (Opcode::Phi, ..) if self.e.ctx[inst].block == Some(self.plan.body.header) => self.carried(inst),
            (Opcode::Phi | Opcode::Select, ..) => self.choice(inst, &mut Self::vector),
            (Opcode::Load, ..) => self.load(inst),
            (Opcode::Call, ..) => self.intrinsic(inst, ty, flags),
            (_, Detail::ICmp(predicate), &[a, b]) if self.plan.integers.get(a).is_some() => {
                self.compare(predicate, a, b)
            }
            (Opcode::SiToFp | Opcode::UiToFp, _, &[source]) if self.plan.integers.get(source).is_some() => {
                self.convert_to_floats(
                    if opcode == Opcode::SiToFp { Sign::Signed } else { Sign::Unsigned },
                    source,
                    ty,
                )
            }
            (Opcode::GetElementPtr | Opcode::ExtractValue | Opcode::ExtractElement, ..) => {
                refuse("it computes with a type that vectors do not hold", inst)
            }
            (binary_opcodes!() | cast_opcodes!(), ..)
            | (Opcode::FNeg | Opcode::ICmp | Opcode::FCmp | Opcode::Freeze, ..) => {
                let operands = operands.iter().map(|&it| self.vector(it)).collect::<Attempt<Vec<_>>>()?;
                Ok(self.e.build(opcode, ty, &operands, flags, detail))
            }
            _ => refuse("an instruction has no vector form", inst),
        }
    }

    /// `None` outside the chains of reductions.
    fn combiner_of(&self, inst: Inst) -> Option<Combiner> {
        self.plan.carried.iter().find_map(|it| match &it.role {
            Role::Reduction { combiner, chain } if chain.contains(&inst) => Some(*combiner),
            _ => None,
        })
    }

    /// What an accumulator promises of the whole need not hold for the share of one lane.
    fn flags_for(&self, inst: Inst) -> Flags {
        let unsure = (Flags::NNAN | Flags::NINF).when(self.combiner_of(inst).is_some());
        self.e.ctx[inst].flags & Flags::FAST & !unsure
    }

    fn intrinsic(&mut self, call: Inst, ty: Type, flags: Flags) -> Attempt<Value> {
        let own = self.e.ctx.called_intrinsic(call).expect("no other call is let in");
        let intrinsic = associative_extremum(own).filter(|_| self.combiner_of(call).is_some()).unwrap_or(own);
        if intrinsic == Intrinsic::Powi {
            return refuse("a call has no vector form", call);
        }
        let mut arguments = self.e.ctx.call_args(call).to_vec();
        for (index, argument) in arguments.iter_mut().enumerate() {
            if !intrinsic.takes_immediate(index) {
                *argument = self.vector(*argument)?;
            }
        }
        self.e.call(intrinsic, &arguments, Some(ty), flags)
    }
}

//! `exp`, `log`, `sin`, `cos`, `tanh` and `pow` as IR, for floats, doubles and vectors of them.
//!
//! A call becomes the routine's instructions, or a call of one copy that the module shares. Either way, and at any
//! width, each lane takes the same steps. The routines rest on a fused multiply-add; without one, the C library stays.

mod constants;
mod routines;
mod terms;

use std::cell::RefCell;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use self::terms::Term;
use super::attributes::{self, add_to_function};
use super::data::add_function;
use super::guards::traps::branch_off;
use super::hosting::names::KEPT_PREFIX;
use super::{Generator, Plan};
use crate::analysis::loops::CHECKED_COPY;
use crate::analysis::maths::Routine;
use crate::analysis::{DominatorTree, Loop, LoopInfo};
use crate::ir::attributes::payload::MemoryEffects;
use crate::ir::*;
use crate::target::cpu::host_features;
use crate::transform::dead_code::replace_inst;
use crate::transform::phis::merge_values;

/// A function's further calls share a copy, so that a long formula still compiles quickly.
const MOST_INLINED: usize = 24;

fn host_has(feature: &str) -> bool {
    host_features().iter().any(|it| it == feature)
}

/// Each function that has any, with its calls.
fn find_calls(ctx: &Context, module: Module) -> Vec<(Global, Vec<(Inst, Routine)>)> {
    if !ctx.functions(module).any(|it| Routine::of_function(ctx, it).is_some()) {
        return Vec::new();
    }
    let calls = |function| {
        ctx.function_insts(function).filter_map(|it| Some((it, Routine::of_call(ctx, it)?))).collect()
    };
    ctx.functions(module)
        .map(|it| (it, calls(it)))
        .filter(|(_, calls): &(_, Vec<_>)| !calls.is_empty())
        .collect()
}

/// Makes intrinsics of the C library's functions where they can't set `errno`, so that loops with them vectorise.
pub fn use_intrinsics(ctx: &mut Context, module: Module) -> Result<()> {
    for (call, routine) in find_calls(ctx, module).into_iter().flat_map(|(_, calls)| calls) {
        if ctx.called_intrinsic(call).is_none() {
            let arguments = ctx.call_args(call).to_vec();
            let result = Builder::before(ctx, call).intrinsic(routine.intrinsic(), &arguments)?;
            replace_inst(ctx, call, result);
        }
    }
    Ok(())
}

pub fn expand(ctx: &mut Context, module: Module, plan: &Plan) -> Result<()> {
    if !host_has("fma") && !host_has("neon") {
        return Ok(());
    }
    let (is_for_llvm, is_optimized) = (plan.generator == Generator::Llvm, plan.opt_level > 1);
    let mut expander = Expander { module, variants: IndexSet::default(), two_over_pi: None };
    let calls = find_calls(ctx, module);
    let loops_of = |ctx: &Context, function| LoopInfo::new(&DominatorTree::new(ctx, function));
    // LLVM has yet to inline, so any call may end up in a loop.
    let may_vectorize = is_for_llvm
        && is_optimized
        && !calls.is_empty()
        && ctx.functions(module).any(|it| !ctx.is_declaration(it) && !loops_of(ctx, it).is_empty());
    for (function, calls) in calls {
        let (loops, mut are_plain) = (loops_of(ctx, function), FxHashMap::default());
        let mut describe = |(call, routine): (Inst, Routine)| {
            let l = ctx[call].block.and_then(|it| loops.innermost(it));
            let l = l.filter(|&l| loops.property(ctx, l, CHECKED_COPY).is_none());
            let is_plain = |l| *are_plain.entry(l).or_insert_with(|| looks_vectorizable(ctx, &loops, l));
            (l.map_or(0, |l| loops.depth(l) + 1), may_vectorize && l.is_some_and(is_plain), call, routine)
        };
        let mut ranked: Vec<_> = calls.into_iter().map(&mut describe).collect();
        // Deep loops first, and there vectors; then backwards, so that splitting a block moves each instruction once.
        ranked.sort_by_key(|&(depth, _, call, _)| (depth, ctx.vector_shape(ctx[call].ty).is_some()));
        for (rank, (depth, is_in_plain_loop, call, routine)) in ranked.into_iter().rev().enumerate() {
            checkpoint_at(call.index());
            let (arguments, ty) = (ctx.call_args(call).to_vec(), ctx[call].ty);
            let is_worth_inlining = is_optimized && rank < MOST_INLINED && depth > 0;
            // LLVM vectorises no loop that branches to a call, but does take a vector function for a scalar one.
            let is_left_to_llvm = may_vectorize && ctx.vector_shape(ty).is_none();
            let is_sine = matches!(routine, Routine::Sin | Routine::Cos);
            let result = match routine {
                // The routine would give just this.
                Routine::Pow if is_two(ctx, arguments[1]) => Builder::before(ctx, call).binary(
                    Opcode::FMul,
                    arguments[0],
                    arguments[0],
                    Flags::NONE,
                )?,
                _ if is_worth_inlining && !is_left_to_llvm => {
                    expander.build(ctx, call, routine, &arguments)?
                }
                _ if is_worth_inlining && is_in_plain_loop && !is_sine => {
                    straight(ctx, call, routine, &arguments)
                }
                _ => expander.call_shared(ctx, call, routine, &arguments, is_left_to_llvm)?,
            };
            replace_inst(ctx, call, result);
        }
    }
    let variants: Vec<Value> = expander.variants.iter().map(|&it| it.into()).collect();
    if !variants.is_empty() {
        // Or LLVM would drop them, or their constant parameters, before its vectoriser runs.
        expander.add_array(ctx, "llvm.compiler.used", Linkage::Appending, &variants)?;
    }
    Ok(())
}

/// A guess. In any other loop, a branch serves special values better than selects do.
fn looks_vectorizable(ctx: &Context, loops: &LoopInfo, l: Loop) -> bool {
    let is_plain = |inst: Inst| match ctx[inst].detail {
        Detail::Access(access) => !access.volatile && access.ordering.is_none(),
        _ => !ctx[inst].opcode.is_call() || ctx.called_intrinsic(inst).is_some(),
    };
    loops.height(l) == 0
        && loops.exit_edges(ctx, l).len() == 1
        && loops.blocks(l).iter().flat_map(|&it| ctx.insts(it)).all(is_plain)
}

/// The routine with no branch, before `place`. That of a sine is wrong for large angles.
fn straight(ctx: &mut Context, place: Inst, routine: Routine, arguments: &[Value]) -> Value {
    let builder = RefCell::new(Builder::before(ctx, place));
    let x = Term::new(&builder, arguments[0]);
    let result = match routine {
        Routine::Exp => routines::exp(x),
        Routine::Log => routines::log(x),
        Routine::Tanh => routines::tanh(x),
        Routine::Pow => routines::pow(x, Term::new(&builder, arguments[1])),
        Routine::Sin | Routine::Cos => routines::sine(x, routine == Routine::Cos),
    };
    result.value
}

/// A short cut before `place`, for an exponent that is 2 in every lane.
fn return_squares(ctx: &mut Context, place: Inst, x: Value, y: Value) -> Result<()> {
    let builder = RefCell::new(Builder::before(ctx, place));
    let is_square = Term::new(&builder, y).is(FloatPredicate::Oeq, 2.0).value;
    let mut b = Builder::before(ctx, place);
    let mut are_squares = b.unary(Opcode::Freeze, is_square)?;
    if b.ctx.vector_shape(b.ctx.type_of(y)).is_some() {
        are_squares = b.intrinsic(Intrinsic::VectorReduceAnd, &[are_squares])?;
    }
    let (detour, _) = branch_off(ctx, place, are_squares)?;
    let mut b = Builder::new(ctx, Position::End(detour));
    let square = b.binary(Opcode::FMul, x, x, Flags::NONE)?;
    b.ret(Some(square)).map(drop)
}

/// Marks the function of `inst` as seldom called.
fn keep_aside(ctx: &mut Context, inst: Inst) {
    let function = ctx.function_of(inst).expect("a placed instruction");
    for kind in [AttrKind::Cold, AttrKind::NoInline] {
        add_to_function(ctx, function, Attribute::Flag(kind));
    }
}

fn is_two(ctx: &mut Context, value: Value) -> bool {
    let ty = ctx.type_of(value);
    let format = ctx.float_format(ctx.scalar_type(ty)).expect("a float");
    value == ctx.const_float(ty, crate::num::Float::from_f64(format, 2.0).0)
}

struct Expander {
    module: Module,
    /// The vector functions that only LLVM's vectoriser will call, and the scalar ones that they stand for.
    variants: IndexSet<Global, FxBuildHasher>,
    two_over_pi: Option<Global>,
}

impl Expander {
    /// The routine's instructions, before `place`, with a call for rare arguments where that saves work.
    fn build(
        &mut self,
        ctx: &mut Context,
        place: Inst,
        routine: Routine,
        arguments: &[Value],
    ) -> Result<Value> {
        // A negative number to a constant power is not rare.
        if matches!(routine, Routine::Exp | Routine::Tanh)
            || arguments.get(1).is_some_and(|it| it.is_constant())
        {
            return Ok(straight(ctx, place, routine, arguments));
        }
        let (ty, head) = (ctx.type_of(arguments[0]), ctx[place].block.expect("a placed instruction"));
        let builder = RefCell::new(Builder::before(ctx, place));
        let x = Term::new(&builder, arguments[0]);
        let (result, is_rare) = match routine {
            Routine::Log => routines::usual_log(x),
            Routine::Pow => routines::usual_pow(x, Term::new(&builder, arguments[1])),
            _ => (routines::sine(x, routine == Routine::Cos), routines::is_large_angle(x)),
        };
        let (result, is_rare) = (result.value, is_rare.value);
        let (for_rare, passed) = match routine {
            Routine::Log | Routine::Pow => (self.for_any_arguments(ctx, routine, ty)?, arguments),
            _ => (self.for_large_angles(ctx, routine, ty)?, &[arguments[0], result][..]),
        };
        let mut b = Builder::before(ctx, place);
        // A lane that is poison must not make the branch undefined.
        let mut is_any_rare = b.unary(Opcode::Freeze, is_rare)?;
        if b.ctx.vector_shape(ty).is_some() {
            is_any_rare = b.intrinsic(Intrinsic::VectorReduceOr, &[is_any_rare])?;
        }
        let location = b.location;
        let (detour, rest) = branch_off(ctx, place, is_any_rare)?;
        let mut b = Builder { location, ..Builder::new(ctx, Position::End(detour)) };
        let mended = b.call(for_rare, passed, Flags::NONE)?.into();
        b.br(rest)?;
        Ok(merge_values(ctx, rest, ty, &[(result, head), (mended, detour)]))
    }

    fn for_any_arguments(&mut self, ctx: &mut Context, routine: Routine, ty: Type) -> Result<Global> {
        let name = format!("any_{}", routine.name());
        self.define(ctx, &name, ty, routine.parameter_count(), |_, ctx, end, arguments| {
            keep_aside(ctx, end);
            if routine == Routine::Pow {
                return_squares(ctx, end, arguments[0], arguments[1])?;
            }
            Ok(straight(ctx, end, routine, arguments))
        })
    }

    /// `ty (ty angles, ty results)`, which works out each angle that is large, and keeps the other results.
    fn for_large_angles(&mut self, ctx: &mut Context, routine: Routine, ty: Type) -> Result<Global> {
        self.define(ctx, &format!("large_{}", routine.name()), ty, 2, |this, ctx, end, arguments| {
            keep_aside(ctx, end);
            let (angles, mut results, lane) = (arguments[0], arguments[1], ctx.scalar_type(ty));
            let Some((lanes, _)) = ctx.vector_shape(ty) else {
                return this.large_angle(ctx, end, routine, angles, results);
            };
            let of_lane = this.for_large_angles(ctx, routine, lane)?;
            let mut b = Builder::before(ctx, end);
            for index in 0..lanes {
                let index = b.ctx.const_i64(Type::I64, index.into());
                let [angle, result] =
                    [angles, results].map(|it| b.plain(Opcode::ExtractElement, &[it, index]));
                let mended = b.call(of_lane, &[angle?, result?], Flags::NONE)?;
                results = b.plain(Opcode::InsertElement, &[results, mended.into(), index])?;
            }
            Ok(results)
        })
    }

    fn large_angle(
        &mut self,
        ctx: &mut Context,
        place: Inst,
        routine: Routine,
        angle: Value,
        result: Value,
    ) -> Result<Value> {
        let table = match self.two_over_pi {
            Some(table) => table,
            None => {
                let words = constants::TWO_OVER_PI.map(|it| ctx.const_i64(Type::I64, it as i64));
                *self.two_over_pi.insert(self.add_array(ctx, "irpy.two_over_pi", Linkage::Private, &words)?)
            }
        };
        let mut b = Builder::before(ctx, place);
        // The angle decides an address.
        let angle = b.unary(Opcode::Freeze, angle)?;
        let builder = RefCell::new(b);
        let [x, result] = [angle, result].map(|it| Term::new(&builder, it));
        // An infinity has given a NaN already.
        let is_large = routines::is_large_angle(x) & x.abs().is(FloatPredicate::Olt, f64::INFINITY);
        let wide = x.like(1.0).unless(is_large, x).cast(Opcode::FpExt, Type::DOUBLE);
        let sine = routines::sine_of_large(wide, routine == Routine::Cos, table);
        Ok(result.unless(is_large, sine.cast(Opcode::FpTrunc, x.lane_type())).value)
    }

    fn shared(&mut self, ctx: &mut Context, routine: Routine, ty: Type) -> Result<Global> {
        self.define(ctx, routine.name(), ty, routine.parameter_count(), |this, ctx, end, arguments| {
            this.build(ctx, end, routine, arguments)
        })
    }

    fn call_shared(
        &mut self,
        ctx: &mut Context,
        place: Inst,
        routine: Routine,
        arguments: &[Value],
        wants_variant: bool,
    ) -> Result<Value> {
        let ty = ctx[place].ty;
        let function = self.shared(ctx, routine, ty)?;
        let call = Builder::before(ctx, place).call(function, arguments, Flags::NONE)?;
        if wants_variant {
            let lanes = if host_has("avx2") { 256 } else { 128 } / ctx.scalar_bits(ty);
            let vector = ctx.vector_type(ty, lanes.into(), false)?;
            let variant = self.shared(ctx, routine, vector)?;
            self.variants.extend([function, variant]);
            let start = format!("_ZGV_LLVM_N{lanes}{}_", "v".repeat(arguments.len()));
            let value = [start.as_bytes(), ctx.name(function), b"(", ctx.name(variant), b")"].concat().into();
            let mapping = Attribute::String { key: b"vector-function-abi-variant"[..].into(), value };
            ctx.edit_attributes(call.into(), |ctx, list| {
                list.function = ctx.attr_set(vec![Attribute::Flag(AttrKind::NoInline), mapping]);
            });
        }
        Ok(call.into())
    }

    /// Finds or makes a pure function of `ty`s. `fill` builds its result before the instruction that it is given.
    fn define(
        &mut self,
        ctx: &mut Context,
        name: &str,
        ty: Type,
        parameter_count: usize,
        fill: impl FnOnce(&mut Self, &mut Context, Inst, &[Value]) -> Result<Value>,
    ) -> Result<Global> {
        let lanes = ctx.vector_shape(ty).map_or(String::new(), |(lanes, _)| format!("v{lanes}"));
        let name = format!("{KEPT_PREFIX}{name}.{lanes}f{}", ctx.scalar_bits(ty));
        let function_type = ctx.function_type(ty, &[ty; 2][..parameter_count], false)?;
        if ctx.find_global(self.module, name.as_bytes()).is_some() {
            return ctx.declare(self.module, name.as_bytes(), function_type);
        }
        let (function, entry) = add_function(ctx, self.module, &name, function_type);
        ctx.edit_attributes(function.into(), |ctx, list| {
            list.function = attributes::flags(ctx, &[AttrKind::NoUnwind, AttrKind::WillReturn]);
        });
        add_to_function(ctx, function, Attribute::Int(AttrKind::Memory, MemoryEffects::NONE.0));
        let arguments: Vec<Value> = ctx[function].arguments.iter().map(|&it| it.into()).collect();
        let end = Builder::new(ctx, Position::End(entry)).ret(Some(arguments[0]))?;
        let result = fill(self, ctx, end, &arguments)?;
        ctx.set_operand(end, 0, result);
        Ok(function)
    }

    fn add_array(&self, ctx: &mut Context, name: &str, linkage: Linkage, items: &[Value]) -> Result<Global> {
        let ty = ctx.array_type(ctx.type_of(items[0]), items.len() as u64)?;
        let props = GlobalProps { linkage, constant: true, ..GlobalProps::new(GlobalKind::Variable, ty) };
        let (array, content) = (
            ctx.append_global(self.module, name.as_bytes(), Type::PTR, props),
            ctx.const_aggregate(ty, items)?,
        );
        ctx.set_global_operand(array, GlobalSlot::Initializer, Some(content));
        Ok(array)
    }
}

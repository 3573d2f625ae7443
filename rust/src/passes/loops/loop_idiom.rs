//! Makes a `memset` or a `memcpy` of a store that fills an array, or copies one, an element at each turn.

use crate::analysis::Loop;
use crate::analysis::alias::{AliasAnalysis, Location};
use crate::analysis::pointers::fixed_size;
use crate::analysis::scev::{ScalarEvolution, Scev};
use crate::ir::*;
use crate::transform::dead_code::erase_dead_insts;
use crate::transform::expander::Expander;
use crate::transform::loop_forms::{preheader_and_latch, simplify_loops_for_evolution};
use crate::transform::loop_versions::copyable_insts;
use crate::transform::memory::accesses::{simple_load, simple_store};
use crate::transform::rewriter::Rewriter;
use crate::transform::simplify::stored::{filled, number_size};

const MAX_INSTRUCTIONS: usize = 64;
/// A loop that never has so many turns is quicker than a call.
const FEWEST_TURNS: u64 = 16;

enum Source {
    Byte(Value),
    /// A load, and its first address.
    Array(Inst, Scev),
}

struct Finder<'a> {
    se: &'a ScalarEvolution,
    expander: Expander<'a>,
    aliases: AliasAnalysis,
}

pub fn run(ctx: &mut Context, layout: &DataLayout, function: Global) {
    if !may_call_library(ctx, function) || layout.index_bits(0) != 64 {
        return;
    }
    let Some(se) = simplify_loops_for_evolution(ctx, layout, function) else { return };
    let mut finder = Finder { se: &se, expander: Expander::new(&se), aliases: AliasAnalysis::new() };
    let replaced: usize = se.loops.loops().filter_map(|l| finder.replace_stores(ctx, l)).sum();
    if replaced > 0 {
        erase_dead_insts(ctx, function);
    }
}

/// The loop may be how the module's own `memset` works.
fn may_call_library(ctx: &Context, function: Global) -> bool {
    let is_defined =
        |name: &[u8]| ctx.find_global(ctx[function].module, name).is_some_and(|it| !ctx.is_declaration(it));
    let forbids =
        |it: &Attribute| matches!(it, Attribute::String { key, .. } if key.starts_with(b"no-builtin"));
    !is_defined(b"memset")
        && !is_defined(b"memcpy")
        && !ctx[ctx.attributes_of(function).function].iter().any(forbids)
}

impl Finder<'_> {
    /// Returns how many.
    fn replace_stores(&mut self, ctx: &mut Context, l: Loop) -> Option<usize> {
        let (se, loops) = (self.se, &self.se.loops);
        let (preheader, latch) = preheader_and_latch(ctx, loops, l).filter(|_| loops.height(l) == 0)?;
        let mut insts = copyable_insts(ctx, loops, l, MAX_INSTRUCTIONS)?;
        let is_always_run = |&it: &Inst| ctx[it].block.is_some_and(|it| se.dominators.dominates(it, latch));
        let stores: Vec<Inst> = insts
            .iter()
            .copied()
            .filter(|&it| simple_store(ctx, it).is_some())
            .filter(is_always_run)
            .collect();
        let ends_at_latch = !stores.is_empty()
            && loops.exit_edges(ctx, l).iter().all(|it| it.0 == latch)
            && insts.iter().all(|&it| ctx.will_return(it) && !ctx.may_throw(it))
            && !loops.has_irreducible_cycle(ctx, l);
        let total = ends_at_latch.then(|| se.with(ctx).counts(l))?.total.clone();
        let count = total.exact.computed().filter(|&it| se.bits(it) <= 64)?;
        if total.max.and_then(|it| it.to_u64()).is_some_and(|it| it < FEWEST_TURNS) {
            return None;
        }
        let (end, before) = (ctx.terminator(preheader)?, insts.len());
        for store in stores {
            if self.replace(ctx, l, store, &insts, count, end).is_some() {
                insts.retain(|&it| it != store);
                ctx.delete_inst(store);
            }
        }
        Some(before - insts.len())
    }

    /// The first address of an access that steps up through an array.
    fn start_of(&self, ctx: &Context, l: Loop, access: Inst) -> Option<Scev> {
        let (se, MemoryAccess { pointer, ty, .. }) = (self.se, ctx.as_memory_access(access)?);
        let size = fixed_size(ctx, &se.layout, ty)?;
        let (start, step) = se.as_affine(se.with(ctx).of(pointer), l)?;
        let is_plain =
            ctx.type_of(pointer) == Type::PTR && (ty == Type::PTR || number_size(ctx, ty).is_some());
        (is_plain && se.as_constant(step)?.to_u64() == Some(size)).then_some(start)
    }

    fn source_of(&self, ctx: &mut Context, l: Loop, value: Value) -> Option<Source> {
        let ty = ctx.type_of(value);
        if self.se.loops.defines(ctx, l, value) {
            let load = value.as_inst().filter(|&it| simple_load(ctx, it).is_some())?;
            return Some(Source::Array(load, self.start_of(ctx, l, load)?));
        }
        if ty == Type::I8 {
            return Some(Source::Byte(value));
        }
        let byte = ctx.const_i64(Type::I8, ctx.as_int(value).map_or(0, |it| it.low_u64() as i8).into());
        (filled(ctx, byte, ty)? == value).then_some(Source::Byte(byte))
    }

    /// Puts the call before `end`. `count` is one less than the number of turns.
    fn replace(
        &mut self,
        ctx: &mut Context,
        l: Loop,
        store: Inst,
        insts: &[Inst],
        count: Scev,
        end: Inst,
    ) -> Option<()> {
        let (layout, Store { value, pointer, .. }) = (&self.se.layout, ctx.as_store(store)?);
        let (start, source) = (self.start_of(ctx, l, store)?, self.source_of(ctx, l, value)?);
        let written = Location { pointer, size: None };
        let mut others = insts.iter().filter(|&&it| it != store);
        if others.any(|&it| {
            self.aliases.may_read(ctx, layout, it, written)
                || self.aliases.may_write(ctx, layout, it, written)
        }) {
            return None;
        }
        let (intrinsic, source) = match source {
            Source::Byte(byte) => (Intrinsic::Memset, byte),
            Source::Array(load, first) => {
                let read = Location { pointer: ctx.operand(load, Load::POINTER), size: None };
                if insts.iter().any(|&it| self.aliases.may_write(ctx, layout, it, read)) {
                    return None;
                }
                (Intrinsic::Memcpy, self.expander.try_expand(ctx, first, end)?)
            }
        };
        let (start, count) =
            (self.expander.try_expand(ctx, start, end)?, self.expander.try_expand(ctx, count, end)?);
        let size = ctx.const_i64(Type::I64, layout.store_size(ctx, ctx.type_of(value)) as i64);
        let (volatile, mut builder) = (ctx.const_bool(false), Rewriter::new(ctx, layout, end));
        let count = builder.resize(Opcode::ZExt, count, Type::I64);
        let all_but_last = builder.binary(Opcode::Mul, count, size, Flags::NONE);
        let length = builder.binary(Opcode::Add, all_but_last, size, Flags::NONE);
        builder.intrinsic(intrinsic, &[start, source, length, volatile]).map(drop)
    }
}

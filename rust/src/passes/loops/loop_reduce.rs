//! Strength reduction: an address that takes a multiplication in every iteration of an innermost loop becomes
//! a pointer that is stepped. Addresses a constant apart share one. In other addresses, the part of an index that
//! stays the same is added to the base before the loop.

use rustc_hash::FxHashMap;

use crate::analysis::Loop;
use crate::analysis::scev::{ScalarEvolution, Scev};
use crate::ir::*;
use crate::transform::dead_code::erase_dead_insts;
use crate::transform::expander::Expander;
use crate::transform::loop_forms::{preheader_and_latch, simplify_loops_for_evolution};
use crate::transform::memory::accesses::set_pointer;
use crate::transform::rewriter::Rewriter;

/// Each pointer holds a register throughout the loop.
const MAX_POINTERS: usize = 4;
const MAX_BASES: usize = 6;

pub fn run(ctx: &mut Context, layout: &DataLayout, function: Global) {
    let Some(se) = simplify_loops_for_evolution(ctx, layout, function) else { return };
    let (mut expander, mut changed) = (Expander::new(&se), false);
    for l in se.loops.loops().filter(|&it| se.loops.height(it) == 0) {
        let Some((preheader, latch)) = preheader_and_latch(ctx, &se.loops, l) else { continue };
        let always_run = se.loops.blocks(l).iter().filter(|&&it| se.dominators.dominates(it, latch));
        let accesses = always_run
            .flat_map(|&it| ctx.insts(it))
            .filter(|&it| matches!(ctx[it].opcode, Opcode::Load | Opcode::Store));
        let mut pointers = Vec::<Scev>::new();
        for access in accesses.collect::<Vec<_>>() {
            let solver = se.with(ctx);
            let address = ctx
                .as_memory_access(access)
                .map(|it| it.pointer)
                .filter(|&it| ctx.match_inst(it, Opcode::GetElementPtr).is_some());
            let Some(e) = address.map(|it| solver.of(it)) else { continue };
            // A machine scales an index by these for nothing.
            let is_free = |step| {
                se.as_constant(step).is_some_and(|it| matches!(it.abs().to_u64(), Some(1 | 2 | 4 | 8)))
            };
            let (offset, base) = solver.split_offset(e);
            if se.as_affine(e, l).is_none_or(|(_, step)| is_free(step))
                || !pointers.contains(&base) && pointers.len() == MAX_POINTERS
            {
                continue;
            }
            if let (Some(offset), Some(pointer)) = (offset.to_i64(), expander.try_expand(ctx, base, access)) {
                let address = Rewriter::new(ctx, layout, access).offset(pointer, offset, Flags::NONE);
                set_pointer(ctx, access, address);
                pointers.extend(Some(base).filter(|it| !pointers.contains(it)));
                changed = true;
            }
        }
        changed |= rebase(ctx, &se, l, preheader);
    }
    if changed {
        erase_dead_insts(ctx, function);
    }
}

/// `p[(k + i) + C] => (p + k)[i + C]`, if the loop changes neither `p` nor `k`. Returns whether there was any.
fn rebase(ctx: &mut Context, se: &ScalarEvolution, l: Loop, preheader: Block) -> bool {
    let split = |ctx: &Context, gep: Inst| {
        let Gep { base, source, indices: &[index], .. } = ctx.as_gep(gep)? else { return None };
        let (sum, constant) = ctx
            .match_with_int(index, Opcode::Add)
            .map_or((index, None), |(it, constant)| (it, Some(constant)));
        let (a, b) = ctx.match_binary(sum, Opcode::Add).filter(|_| ctx.type_of(index) == Type::I64)?;
        let varies = |it| se.loops.defines(ctx, l, it);
        let (steady, varying) = if varies(a) { (b, a) } else { (a, b) };
        // A sum that is needed anyway costs nothing.
        let is_address = |it: Value| ctx.match_inst(it, Opcode::GetElementPtr).is_some();
        let only_addresses =
            ctx.users(sum).take(16).all(|it| is_address(it) || ctx.match_with_int(it, Opcode::Add).is_some());
        (ctx[gep].ty == Type::PTR
            && !varies(base)
            && !varies(steady)
            && !steady.is_constant()
            && varies(varying)
            && only_addresses)
            .then_some(((base, source, steady), varying, constant))
    };
    let (mut bases, end) = (FxHashMap::default(), ctx.terminator(preheader).expect("a jump"));
    for gep in se.loops.blocks(l).iter().flat_map(|&it| ctx.insts(it)).collect::<Vec<_>>() {
        let Some((key @ (base, _, steady), varying, constant)) = split(ctx, gep) else { continue };
        if bases.len() == MAX_BASES && !bases.contains_key(&key) {
            continue;
        }
        let detail = ctx[gep].detail;
        let moved = *bases.entry(key).or_insert_with(|| {
            Unchecked::before(ctx, end).inst(
                Opcode::GetElementPtr,
                Type::PTR,
                &[base, steady],
                Flags::NONE,
                detail,
            )
        });
        let index = constant.map_or(varying, |it| {
            Unchecked::before(ctx, gep).binary_int(Opcode::Add, varying, it, Flags::NONE)
        });
        ctx.set_operands(gep, &[moved.into(), index]);
        ctx.set_flags(gep, Flags::NONE);
    }
    !bases.is_empty()
}

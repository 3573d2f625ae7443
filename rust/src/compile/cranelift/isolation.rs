//! Gives a loop its own copies of the values that it shares with the rest of its function.
//!
//! The register allocator treats a value alike wherever it lives. So one that outlives a call may be loaded and stored
//! at every turn of a loop that has registers to spare.

use cranelift_codegen::Context;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{Block, Function, Inst, InstBuilder, Value, types};
use cranelift_codegen::isa::CallConv;
use cranelift_codegen::loop_analysis::Loop;
use rustc_hash::FxHashMap;

use super::placement::{end_before, home};

/// The results of a loop with more exits are left as they are.
const MOST_EXITS: usize = 8;

/// For x86-64, which has few registers. It needs the analyses of `context`, and keeps them.
pub fn isolate_loops(context: &mut Context) {
    let regions = regions(context);
    let Context { func: function, cfg, domtree, loop_analysis: loops, .. } = context;
    let region_of = |block: Block| loops.innermost_loop(block).and_then(|l| regions[l]);
    let mut exits = SecondaryMap::<Loop, Vec<Block>>::new();
    for &block in domtree.cfg_postorder().iter().filter(|&&it| !function.is_effectively_cold(it)) {
        let mut sources = cfg.pred_iter(block).map(|it| region_of(it.block));
        if let (Some(Some(l)), None) = (sources.next(), sources.next())
            && region_of(block) != Some(l)
        {
            exits[l].push(block);
        }
    }
    let (mut copies, mut operands) = (FxHashMap::<(Block, Value), Value>::default(), Vec::new());
    let insts: Vec<(Block, Inst)> = domtree
        .cfg_postorder()
        .iter()
        .rev()
        .flat_map(|&block| function.layout.block_insts(block).map(move |inst| (block, inst)))
        .collect();
    for (block, inst) in insts {
        let own = region_of(block);
        let jumps_to = function.dfg.insts[inst]
            .branch_destination(&function.dfg.jump_tables, &function.dfg.exception_tables);
        let enters = matches!(jumps_to, [edge] if region_of(edge.block(&function.dfg.value_lists)).is_some_and(|l| own != Some(l)));
        operands.extend(function.dfg.inst_values(inst));
        for operand in &mut operands {
            let Some(source) = home(function, *operand).map(region_of) else { continue };
            if let Some(l) = source.filter(|&l| own != Some(l) && exits[l].len() <= MOST_EXITS)
                && let Some(&exit) = exits[l].iter().find(|&&it| domtree.block_dominates(it, block))
            {
                let top = function.layout.first_inst(exit).expect("a terminator");
                *operand = *copies.entry((exit, *operand)).or_insert_with(|| copy(function, *operand, top));
            }
            if enters {
                *operand = copy(function, *operand, inst);
            } else if let Some(l) = own.filter(|&l| source != Some(l))
                && !function.is_effectively_cold(block)
                // Instructions are chosen by what a vector is made of, which a copy would hide.
                && !function.dfg.value_type(*operand).is_vector()
            {
                let (outside, end) = end_before(function, domtree, loops, l);
                *operand =
                    *copies.entry((outside, *operand)).or_insert_with(|| copy(function, *operand, end));
            }
        }
        function.dfg.overwrite_inst_values(inst, operands.drain(..));
    }
}

/// For each loop, the outermost one without calls that holds it or is it. `None` in a function without calls.
fn regions(context: &Context) -> SecondaryMap<Loop, Option<Loop>> {
    let Context { func: function, loop_analysis: loops, .. } = context;
    let around = |l: Option<Loop>| std::iter::successors(l, |&it| loops.loop_parent(it));
    let takes_registers = |inst: Inst| {
        let signature = function.dfg.call_signature(inst);
        signature.is_some_and(|it| function.dfg.signatures[it].call_conv != CallConv::PreserveAll)
    };
    let (mut is_crowded, mut has_calls) = (SecondaryMap::<Loop, bool>::new(), false);
    for block in function.layout.blocks().filter(|&it| !function.is_effectively_cold(it)) {
        if function.layout.block_insts(block).any(takes_registers) {
            has_calls = true;
            around(loops.innermost_loop(block)).for_each(|l| is_crowded[l] = true);
        }
    }
    let mut regions = SecondaryMap::new();
    for l in loops.loops().filter(|_| has_calls) {
        regions[l] = around(Some(l)).take_while(|&it| !is_crowded[it]).last();
    }
    regions
}

/// By an instruction that changes no bit, and whose result need not share its operand's register.
fn copy(function: &mut Function, value: Value, before: Inst) -> Value {
    let ty = function.dfg.value_type(value);
    let mut cursor = FuncCursor::new(function).at_inst(before);
    match ty {
        types::I32 | types::I64 => cursor.ins().rotr_imm_u(value, 0),
        types::F32 | types::F64 => cursor.ins().bor(value, value),
        _ if ty.is_vector() => cursor.ins().bor(value, value),
        _ => value,
    }
}

//! Keeps values in stack slots when too many live across too many blocks.
//!
//! Cranelift's register allocator does work for every value in every block where it is alive. This runs after
//! Cranelift's optimiser, which moves computations to their uses and so decides how long values live.

use std::cmp::Reverse;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::flowgraph::ControlFlowGraph;
use cranelift_codegen::ir::{Block, Function, Inst, InstBuilder, Opcode, StackSlot, Value, ValueDef, types};
use rustc_hash::FxHashMap;

use super::lower::slot_for;

/// Any value may live across this many edges.
const FREE_EDGES: usize = 64;
/// Those that live longer share a budget: so many edges for each block of the function, and so many more.
const EDGES_PER_BLOCK: usize = 32;
const ALLOWANCE: usize = 100_000;
/// One value gets at most so many edges, and so many for each use: splitting a long stretch without a use takes
/// time in the square of its length.
const MOST_EDGES: usize = 4000;
const EDGES_PER_USE: usize = 16;

/// How a block that uses a value gets a copy of it.
#[derive(Clone, Copy)]
enum Source {
    Slot(StackSlot),
    Constant(Inst),
}

pub fn shorten(function: &mut Function, cfg: &ControlFlowGraph) {
    function.dfg.resolve_all_aliases();
    let sources: FxHashMap<Value, Source> =
        over_budget(function, cfg).into_iter().map(|value| (value, put_aside(function, value))).collect();
    if sources.is_empty() {
        return;
    }
    for block in function.layout.blocks().collect::<Vec<_>>() {
        fetch_in(function, block, &sources);
    }
}

fn home(function: &Function, value: Value) -> Block {
    match function.dfg.value_def(value) {
        ValueDef::Param(block, _) => block,
        definition => function.layout.inst_block(definition.unwrap_inst()).expect("a placed instruction"),
    }
}

fn as_constant(function: &Function, value: Value) -> Option<Inst> {
    use Opcode::{F32const, F64const, Iconst, StackAddr, SymbolValue, Vconst};
    let inst = function.dfg.value_def(value).inst()?;
    let opcode = function.dfg.insts[inst].opcode();
    matches!(opcode, Iconst | F32const | F64const | Vconst | StackAddr | SymbolValue).then_some(inst)
}

/// The values that the budget has no room for. It goes first to those with the most uses, and last to constants.
fn over_budget(function: &Function, cfg: &ControlFlowGraph) -> Vec<Value> {
    let mut uses: Vec<(Value, Block)> = Vec::new();
    for block in function.layout.blocks() {
        let operands = function.layout.block_insts(block).flat_map(|inst| function.dfg.inst_values(inst));
        uses.extend(operands.filter(|&value| home(function, value) != block).map(|value| (value, block)));
    }
    uses.sort_unstable();
    let mut by_value: Vec<&[(Value, Block)]> = uses.chunk_by(|a, b| a.0 == b.0).collect();
    by_value.sort_by_cached_key(|uses| (as_constant(function, uses[0].0).is_some(), Reverse(uses.len())));

    let mut budget = EDGES_PER_BLOCK * function.dfg.num_blocks() + ALLOWANCE;
    let mut last_visitor = SecondaryMap::<Block, Option<Value>>::new();
    let (mut pending, mut refused) = (Vec::new(), Vec::new());
    for uses in by_value {
        let (value, mut edges) = (uses[0].0, 0);
        let limit = (FREE_EDGES + budget).min(MOST_EDGES + EDGES_PER_USE * uses.len());
        last_visitor[home(function, value)] = Some(value);
        pending.clear();
        pending.extend(uses.iter().map(|&(_, block)| block));
        while let Some(block) = pending.pop().filter(|_| edges <= limit) {
            if last_visitor[block].replace(value) != Some(value) {
                for predecessor in cfg.pred_iter(block).take(limit + 1 - edges) {
                    pending.push(predecessor.block);
                    edges += 1;
                }
            }
        }
        budget = budget.saturating_sub(edges.saturating_sub(FREE_EDGES));
        if edges > limit {
            refused.push(value);
        }
    }
    refused
}

fn put_aside(function: &mut Function, value: Value) -> Source {
    if let Some(constant) = as_constant(function, value) {
        return Source::Constant(constant);
    }
    let ty = function.dfg.value_type(value);
    let slot = function.create_sized_stack_slot(slot_for(ty));
    let mut cursor = match function.dfg.value_def(value) {
        ValueDef::Param(block, _) => FuncCursor::new(function).at_first_inst(block),
        definition => FuncCursor::new(function).after_inst(definition.unwrap_inst()),
    };
    cursor.ins().stack_store(types::I64, value, slot, 0);
    Source::Slot(slot)
}

/// Gives the block its own copy of each value in `sources` that comes from another.
fn fetch_in(function: &mut Function, block: Block, sources: &FxHashMap<Value, Source>) {
    let (mut copies, mut operands) = (FxHashMap::default(), Vec::new());
    let mut rest = function.layout.first_inst(block);
    while let Some(user) = rest {
        rest = function.layout.next_inst(user);
        operands.extend(function.dfg.inst_values(user));
        for operand in &mut operands {
            let value = *operand;
            if let Some(&source) = sources.get(&value).filter(|_| home(function, value) != block) {
                *operand = *copies.entry(value).or_insert_with(|| fetch(function, value, source, user));
            }
        }
        function.dfg.overwrite_inst_values(user, operands.drain(..));
    }
}

fn fetch(function: &mut Function, value: Value, source: Source, before: Inst) -> Value {
    match source {
        Source::Slot(slot) => {
            let ty = function.dfg.value_type(value);
            FuncCursor::new(function).at_inst(before).ins().stack_load(types::I64, ty, slot, 0)
        }
        Source::Constant(constant) => {
            let copy = function.dfg.clone_inst(constant);
            function.layout.insert_inst(copy, before);
            function.dfg.first_result(copy)
        }
    }
}

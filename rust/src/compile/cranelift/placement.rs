//! Moves the computations of a function with loops to where they cost least, after Cranelift's optimiser.
//!
//! That optimiser repeats each sum with a constant in every block that uses it, so that all which follows from it
//! stays in the loop. And it lifts out of a loop what only a cold block needs, where it then holds a register.

use cranelift_codegen::Context;
use cranelift_codegen::dominator_tree::DominatorTree;
use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{Block, Function, Inst, InstructionData, Opcode, Type, Value, ValueDef};
use cranelift_codegen::loop_analysis::{Loop, LoopAnalysis};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// How many addresses, and how many floats, a loop keeps in registers instead of making them at each turn.
const MOST_KEPT: [u8; 2] = [4, 8];

struct Placer<'a> {
    function: &'a mut Function,
    dominators: &'a DominatorTree,
    loops: &'a LoopAnalysis,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Users {
    #[default]
    None,
    In(Block),
    Scattered,
}

/// It needs the analyses of `context`, and keeps them. While `meanwhile` runs, constants are in no block.
pub fn improve(context: &mut Context, meanwhile: impl FnOnce(&mut Context)) {
    Placer::new(context).hoist();
    Placer::new(context).sink();
    meanwhile(context);
    Placer::new(context).place_constants();
}

/// `None` for a constant that is in no block.
pub fn home(function: &Function, value: Value) -> Option<Block> {
    match function.dfg.value_def(value) {
        ValueDef::Param(block, _) => Some(block),
        definition => function.layout.inst_block(definition.unwrap_inst()),
    }
}

/// The last block that every way into the loop passes, and its terminator.
pub fn end_before(
    function: &Function,
    dominators: &DominatorTree,
    loops: &LoopAnalysis,
    l: Loop,
) -> (Block, Inst) {
    let block = dominators.idom(loops.loop_header(l)).expect("no loop starts the function");
    (block, function.layout.last_inst(block).expect("a terminator"))
}

fn is_constant(opcode: Opcode) -> bool {
    use Opcode::{F32const, F64const, FuncAddr, Iconst, StackAddr, SymbolValue};
    matches!(opcode, Iconst | F32const | F64const | StackAddr | SymbolValue | FuncAddr)
}

impl<'a> Placer<'a> {
    fn new(context: &'a mut Context) -> Self {
        Placer { function: &mut context.func, dominators: &context.domtree, loops: &context.loop_analysis }
    }

    /// Whether its one result follows from its operands alone.
    fn is_pure(&self, inst: Inst) -> bool {
        let (dfg, opcode) = (&self.function.dfg, self.function.dfg.insts[inst].opcode());
        let has_effects = opcode.can_load()
            || opcode.can_store()
            || opcode.can_trap()
            || opcode.is_call()
            || opcode.other_side_effects();
        !has_effects && dfg.inst_results(inst).len() == 1 && !dfg.inst_args(inst).is_empty()
    }

    fn home(&self, value: Value) -> Option<Block> {
        home(self.function, value)
    }

    fn end_before(&self, l: Loop) -> (Block, Inst) {
        end_before(self.function, self.dominators, self.loops, l)
    }

    /// The outermost loop around `block` in which the instruction's operands stay the same.
    fn steady_loop(&self, inst: Inst, block: Block) -> Option<Loop> {
        let homes: SmallVec<[Block; 3]> =
            self.function.dfg.inst_args(inst).iter().filter_map(|&it| self.home(it)).collect();
        std::iter::successors(self.loops.innermost_loop(block), |&l| self.loops.loop_parent(l))
            .take_while(|&l| !homes.iter().any(|&it| self.loops.is_in_loop(it, l)))
            .take(if homes.is_empty() { 1 } else { usize::MAX })
            .last()
    }

    /// Also merges the copies of a counter's next value. With two, its old value would outlive the first.
    fn hoist(&mut self) {
        let mut known = FxHashMap::<(InstructionData, Type), Value>::default();
        let mut replacements = SecondaryMap::<Value, Option<Value>>::new();
        let mut is_in_register = SecondaryMap::<Value, bool>::new();
        for &block in self.dominators.cfg_postorder().iter().rev() {
            let is_cold = self.function.is_effectively_cold(block);
            let mut rest = self.function.layout.first_inst(block);
            while let Some(inst) = rest {
                rest = self.function.layout.next_inst(inst);
                self.function.dfg.map_inst_values(inst, |it| replacements[it].unwrap_or(it));
                let data = self.function.dfg.insts[inst];
                if data.opcode().is_branch() || data.opcode() == Opcode::Icmp {
                    self.function.dfg.inst_values(inst).for_each(|it| is_in_register[it] = true);
                }
                if !is_constant(data.opcode()) && (is_cold || !self.is_pure(inst)) {
                    continue;
                }
                let result = self.function.dfg.first_result(inst);
                let key = (data, self.function.dfg.value_type(result));
                if is_constant(data.opcode()) {
                    replacements[result] = Some(*known.entry(key).or_insert(result));
                    self.function.layout.remove_inst(inst);
                    continue;
                }
                let target = self.steady_loop(inst, block).map(|l| self.end_before(l));
                let place = target.map_or(block, |it| it.0);
                let earlier = known.get(&key).copied().filter(|&it| {
                    (target.is_some() || is_in_register[it])
                        && self.home(it).is_some_and(|home| self.dominators.block_dominates(home, place))
                });
                if earlier.is_some() {
                    replacements[result] = earlier;
                    self.function.layout.remove_inst(inst);
                    continue;
                }
                known.insert(key, result);
                if let Some((_, end)) = target {
                    self.function.layout.remove_inst(inst);
                    self.function.layout.insert_inst(inst, end);
                }
            }
        }
    }

    /// Moves what only one cold block uses into that block.
    fn sink(&mut self) {
        let mut users = SecondaryMap::<Value, Users>::new();
        for &block in self.dominators.cfg_postorder() {
            let mut rest = self.function.layout.last_inst(block);
            while let Some(inst) = rest {
                rest = self.function.layout.prev_inst(inst);
                let mut place = block;
                match self.is_pure(inst).then(|| users[self.function.dfg.first_result(inst)]) {
                    Some(Users::None) => {
                        self.function.layout.remove_inst(inst);
                        continue;
                    }
                    Some(Users::In(only)) if only != block && self.function.is_effectively_cold(only) => {
                        let top = self.function.layout.first_inst(only).expect("a terminator");
                        self.function.layout.remove_inst(inst);
                        self.function.layout.insert_inst(inst, top);
                        place = only;
                    }
                    _ => {}
                }
                for operand in self.function.dfg.inst_values(inst) {
                    let is_alone = [Users::None, Users::In(place)].contains(&users[operand]);
                    users[operand] = if is_alone { Users::In(place) } else { Users::Scattered };
                }
            }
        }
    }

    /// The loops whose registers other loops or calls would take.
    fn crowded_loops(&self) -> SecondaryMap<Loop, bool> {
        let (function, mut crowded) = (&*self.function, SecondaryMap::new());
        self.loops.loops().filter_map(|l| self.loops.loop_parent(l)).for_each(|l| crowded[l] = true);
        for block in function.layout.blocks().filter(|&it| !function.is_effectively_cold(it)) {
            if let Some(l) = self.loops.innermost_loop(block) {
                crowded[l] |=
                    function.layout.block_insts(block).any(|it| function.dfg.insts[it].opcode().is_call());
            }
        }
        crowded
    }

    /// Each block makes the constants that it uses, but an innermost loop gets a few from before it.
    fn place_constants(&mut self) {
        let (crowded, mut kept) = (self.crowded_loops(), SecondaryMap::<Loop, [u8; 2]>::new());
        let (mut copies, mut operands) = (FxHashMap::<(Block, Value), Value>::default(), Vec::new());
        for &block in self.dominators.cfg_postorder().iter().rev() {
            let is_cold = self.function.is_effectively_cold(block);
            let roomy_loop = self.loops.innermost_loop(block).filter(|&l| !is_cold && !crowded[l]);
            let mut rest = self.function.layout.first_inst(block);
            while let Some(user) = rest {
                rest = self.function.layout.next_inst(user);
                operands.extend(self.function.dfg.inst_values(user));
                let is_branch = self.function.dfg.insts[user].opcode().is_branch();
                for operand in
                    operands.iter_mut().filter(|it| self.home(**it).is_none()).collect::<SmallVec<[_; 4]>>()
                {
                    let constant = self.function.dfg.value_def(*operand).unwrap_inst();
                    let (mut place, mut before) = (block, user);
                    if let Some(l) = roomy_loop
                        && !is_branch
                        && self.function.dfg.insts[constant].opcode() != Opcode::Iconst
                    {
                        let (outside, end) = self.end_before(l);
                        let kind = usize::from(self.function.dfg.value_type(*operand).is_float());
                        let is_there = copies.contains_key(&(outside, *operand));
                        if is_there || kept[l][kind] < MOST_KEPT[kind] {
                            kept[l][kind] += u8::from(!is_there);
                            (place, before) = (outside, end);
                        }
                    }
                    *operand = *copies.entry((place, *operand)).or_insert_with(|| {
                        let copy = self.function.dfg.clone_inst(constant);
                        self.function.layout.insert_inst(copy, before);
                        self.function.dfg.first_result(copy)
                    });
                }
                self.function.dfg.overwrite_inst_values(user, operands.drain(..));
            }
        }
    }
}

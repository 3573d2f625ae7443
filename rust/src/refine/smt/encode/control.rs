//! Running a function's blocks, with loops unrolled and the module's own functions inlined.

use rustc_hash::{FxHashMap, FxHashSet};

use super::lanes::{Lanes, lane_types, merge};
use super::world::Kind;
use super::{Encoded, Run};
use crate::analysis::{DominatorTree, Loop, LoopInfo};
use crate::ir::{Block, Global, Inst, Opcode, Value};
use crate::refine::smt::logic::Term;

const MOST_NESTING: u32 = 8;
const MOST_CALL_DEPTH: usize = 6;
/// A turn that no run can leave doesn't count against the bound, up to this many, and this many terms in all.
const MOST_SURE_TURNS: u32 = 256;
const TERMS_FOR_SURE_TURNS: usize = 40_000;

/// A way into a block that has yet to be run.
struct Edge<'t> {
    when: Term<'t>,
    phis: Vec<Lanes<'t>>,
}

pub(super) struct Frame<'f, 't> {
    loops: &'f LoopInfo,
    block: Block,
    /// Each time that a value was computed, and under what condition.
    values: FxHashMap<Value, Vec<(Term<'t>, Lanes<'t>)>>,
    /// The first use of a value can keep the choices of `undef` that are in it.
    used: FxHashSet<Value>,
    edges: FxHashMap<Block, Vec<Edge<'t>>>,
    /// The end of each edge so far.
    entered: Vec<Block>,
    returns: Vec<(Term<'t>, Lanes<'t>)>,
}

impl<'t> Frame<'_, 't> {
    fn define(&mut self, value: Value, when: Term<'t>, lanes: Lanes<'t>) {
        self.used.remove(&value);
        self.values.entry(value).or_default().push((when, lanes));
    }
}

impl<'t> Run<'_, 't> {
    /// Afterwards `reached` is the condition that it returned.
    pub(super) fn run_function(&mut self, function: Global, arguments: Vec<Lanes<'t>>) -> Encoded<Lanes<'t>> {
        let ctx = self.ctx;
        let types = lane_types(
            ctx,
            ctx.signature(ctx[function].props.value_type).map_or(ctx[function].ty, |it| it.ret),
        )?;
        let mut result: Lanes = types.iter().map(|&ty| self.poison(ty)).collect();
        // Each call opens a scope of its own, and the callee's.
        let (Some(entry), true) = (ctx[function].first, self.scopes.len() <= 2 * MOST_CALL_DEPTH) else {
            self.cut_short(self.terms.truth(true), format!("calls nest at most {MOST_CALL_DEPTH} deep"));
            return Ok(result);
        };
        let loops = LoopInfo::new(&DominatorTree::new(ctx, function));
        let mut frame = Frame {
            loops: &loops,
            block: entry,
            values: FxHashMap::default(),
            used: FxHashSet::default(),
            edges: FxHashMap::default(),
            entered: Vec::new(),
            returns: Vec::new(),
        };
        let arguments = self.enter(function, arguments)?;
        for (&parameter, lanes) in ctx[function].arguments.iter().zip(&arguments) {
            frame.define(parameter.into(), self.reached, lanes.clone());
        }
        frame.edges.insert(entry, vec![Edge { when: self.reached, phis: Vec::new() }]);
        let mut blocks: Vec<_> = ctx.blocks(function).filter(|&it| loops.position(it).is_some()).collect();
        blocks.sort_by_key(|&it| loops.position(it));
        self.run_blocks(&mut frame, &blocks, None)?;
        self.join(&frame.returns.iter().map(|it| it.0).collect::<Vec<_>>());
        result = merge(frame.returns.iter().map(|(when, lanes)| (*when, lanes))).unwrap_or(result);
        self.leave(function, &arguments, result, &types)
    }

    pub(super) fn cut_short(&mut self, condition: Term<'t>, limit: String) {
        let leaving = self.leave_if(condition);
        self.cut |= leaving;
        if !leaving.is_false() {
            self.world.limits.borrow_mut().insert(limit);
        }
    }

    pub(super) fn cut_loop(&mut self, condition: Term<'t>) {
        let world = self.world;
        world.cuts_loops.set(world.cuts_loops.get() || !(self.reached & condition).is_false());
        self.cut_short(condition, format!("the turns of each loop are at most {}", world.bounds.turns));
    }

    fn run_blocks(
        &mut self,
        frame: &mut Frame<'_, 't>,
        mut blocks: &[Block],
        inside: Option<Loop>,
    ) -> Encoded<()> {
        while let Some(&block) = blocks.first() {
            let inner = frame.loops.headed_by(block).filter(|&it| Some(it) != inside);
            match inner {
                Some(inner) => self.run_loop(frame, inner)?,
                None => self.run_block(frame, block)?,
            }
            blocks = &blocks[inner.map_or(1, |it| frame.loops.blocks(it).len())..];
        }
        Ok(())
    }

    fn run_loop(&mut self, frame: &mut Frame<'_, 't>, this: Loop) -> Encoded<()> {
        let (loops, most) = (frame.loops, self.world.bounds.turns);
        if loops.depth(this) > MOST_NESTING {
            return Err(format!("loops that nest over {MOST_NESTING} deep"));
        }
        let has_exit = !loops.exit_edges(self.ctx, this).is_empty();
        let (header, mut turns, mut sure_turns) = (loops.header(this), 0, 0);
        while frame.edges.contains_key(&header) && turns <= most {
            let before = frame.entered.len();
            self.run_blocks(frame, loops.blocks(this), Some(this))?;
            let stays = frame.entered[before..].iter().all(|&block| loops.contains(this, block));
            if stays && has_exit && sure_turns < MOST_SURE_TURNS && self.terms.count() < TERMS_FOR_SURE_TURNS
            {
                sure_turns += 1;
            } else {
                turns += 1;
            }
        }
        self.reached =
            self.terms.any(frame.edges.remove(&header).into_iter().flatten().map(|edge| edge.when));
        self.cut_loop(self.terms.truth(true));
        Ok(())
    }

    fn run_block(&mut self, frame: &mut Frame<'_, 't>, block: Block) -> Encoded<()> {
        let ctx = self.ctx;
        let Some(edges) = frame.edges.remove(&block) else { return Ok(()) };
        frame.block = block;
        self.join(&edges.iter().map(|edge| edge.when).collect::<Vec<_>>());
        for (index, inst) in ctx.insts(block).enumerate() {
            if self.reached.is_false() {
                break;
            }
            self.check_size()?;
            self.check_metadata(inst)?;
            let lanes = match ctx[inst].opcode {
                Opcode::Phi => {
                    let lanes = merge(edges.iter().map(|edge| (edge.when, &edge.phis[index])));
                    self.with_float_flags(inst, lanes.unwrap_or_default())?
                }
                opcode if opcode.is_terminator() => return self.terminator(frame, inst),
                _ => self.instruction(frame, inst)?,
            };
            frame.define(inst.into(), self.reached, lanes);
        }
        Ok(())
    }

    fn terminator(&mut self, frame: &mut Frame<'_, 't>, inst: Inst) -> Encoded<()> {
        let (ctx, always) = (self.ctx, self.terms.truth(true));
        if let Some(branch) = ctx.as_branch(inst) {
            let condition = self.operand(frame, branch.condition)?[0];
            let condition = self.defined(condition).bits.bit(0);
            self.jump(frame, branch.then, condition)?;
            return self.jump(frame, branch.otherwise, !condition);
        }
        if let Some(switch) = ctx.as_switch(inst) {
            let value = self.operand(frame, switch.condition)?[0];
            let (value, mut is_default) = (self.defined(value).bits, always);
            for (case, block) in ctx.cases(inst) {
                let is_taken = value.equals(self.constant(case, 0)?[0].bits);
                self.jump(frame, block, is_taken)?;
                is_default &= !is_taken;
            }
            return self.jump(frame, switch.default, is_default);
        }
        match (ctx[inst].opcode, ctx.operands(inst)) {
            (Opcode::Br, &[block]) if let Some(block) = block.as_block() => {
                self.jump(frame, block, always)?
            }
            (Opcode::Ret, []) => frame.returns.push((self.reached, Vec::new())),
            (Opcode::Ret, &[value]) => {
                let lanes = self.operand(frame, value)?;
                frame.returns.push((self.reached, lanes));
            }
            (Opcode::Unreachable, _) => self.undefined_if(always),
            (opcode, _) => return Err(opcode.name().into()),
        }
        Ok(())
    }

    fn jump(&mut self, frame: &mut Frame<'_, 't>, to: Block, condition: Term<'t>) -> Encoded<()> {
        let (ctx, loops, from, when) = (self.ctx, frame.loops, frame.block, self.reached & condition);
        if when.is_false() {
            return Ok(());
        }
        if loops.position(to) <= loops.position(from)
            && !loops.headed_by(to).is_some_and(|it| loops.contains(it, from))
        {
            return Err("a cycle with several entries".into());
        }
        let incoming = ctx.phis(to).filter_map(|phi| ctx.incoming(phi).find(|it| it.1 == from));
        let phis = incoming.map(|(value, _)| self.operand(frame, value)).collect::<Encoded<_>>()?;
        frame.edges.entry(to).or_default().push(Edge { when, phis });
        frame.entered.push(to);
        self.check_size()
    }

    /// A value as one use of it sees it.
    pub(super) fn operand(&mut self, frame: &mut Frame<'_, 't>, value: Value) -> Encoded<Lanes<'t>> {
        let Some(history) = frame.values.get(&value) else { return self.constant(value, 0) };
        let home = value.as_inst().and_then(|inst| frame.loops.innermost(self.ctx[inst].block?));
        // After a loop, a value is that of whichever turn was the last to compute it.
        let is_after_loop = home.is_some_and(|it| !frame.loops.contains(it, frame.block));
        let history = &history[if is_after_loop { 0 } else { history.len() - 1 }..];
        let lanes = merge(history.iter().map(|(when, lanes)| (*when, lanes))).unwrap_or_default();
        Ok(if frame.used.insert(value) && !is_after_loop { lanes } else { self.renewed(&lanes, Kind::Undef) })
    }
}

//! Terminators, and the edges whose moves stand for phis.

use rustc_hash::{FxHashMap, FxHashSet};

use super::function::Lowering;
use crate::error;
use crate::interp::code::{Edge, Move, Reg, Step};
use crate::ir::{Block, Global, Inst, Opcode, Result, Value};

#[derive(Default)]
pub(super) struct Ways {
    /// The first step of each block.
    pub starts: FxHashMap<Block, u32>,
    /// The index of the edge from one block to another.
    edges: FxHashMap<(Block, Block), u32>,
    /// The block that each edge leads to.
    targets: Vec<Block>,
}

impl Lowering<'_, '_> {
    /// The entry comes first. Nothing unwinds here, so landing pads are not reached.
    pub(super) fn reachable_blocks(&self, function: Global) -> Vec<Block> {
        let ctx = self.loader.ctx;
        let mut blocks: Vec<Block> = ctx[function].first.into_iter().collect();
        let (mut seen, mut done) = (FxHashSet::default(), 0);
        while let Some(terminator) = blocks.get(done).and_then(|&block| ctx[block].last) {
            let limit = if ctx[terminator].opcode == Opcode::Invoke { 1 } else { usize::MAX };
            let successors =
                ctx.operands(terminator).iter().filter_map(|operand| operand.as_block()).take(limit);
            blocks.extend(successors.filter(|&block| seen.insert(block)));
            done += 1;
        }
        blocks
    }

    fn edge(&mut self, terminator: Inst, target: Value) -> u32 {
        let (Some(from), Some(to)) = (self.loader.ctx[terminator].block, target.as_block()) else {
            unreachable!("the module was verified");
        };
        *self.ways.edges.entry((from, to)).or_insert_with(|| {
            self.ways.targets.push(to);
            self.ways.targets.len() as u32 - 1
        })
    }

    pub(super) fn terminator(&mut self, inst: Inst, to: Reg) -> Result<()> {
        let ctx = self.loader.ctx;
        let step = match (ctx[inst].opcode, ctx.operands(inst)) {
            (Opcode::Ret, operands) => return self.give_result(inst, operands.first().copied()),
            (Opcode::Br, &[target]) => Step::Jump { edge: self.edge(inst, target) },
            (Opcode::Br, &[condition, then, otherwise]) => Step::Branch {
                condition: self.reg(condition)?,
                then: self.edge(inst, then),
                otherwise: self.edge(inst, otherwise),
            },
            (Opcode::Switch, [condition, default, cases @ ..]) => {
                let cases = cases.as_chunks().0.iter();
                let mut cases: Box<[_]> = cases
                    .filter_map(|&[case, target]| Some((ctx.as_int(case)?.clone(), self.edge(inst, target))))
                    .collect();
                cases.sort_by(|a, b| a.0.cmp_unsigned(&b.0));
                Step::Switch {
                    condition: self.operand(*condition)?,
                    cases,
                    default: self.edge(inst, *default),
                }
            }
            (Opcode::IndirectBr, [address, blocks @ ..]) => {
                let blocks = blocks.iter().filter_map(|block| block.as_block());
                let targets =
                    blocks.map(|block| Ok((self.loader.label(block)?.0, self.edge(inst, block.into()))));
                Step::IndirectJump { targets: targets.collect::<Result<_>>()?, address: self.reg(*address)? }
            }
            (Opcode::Invoke, &[.., normal, _, _]) => {
                self.call(inst, to)?;
                Step::Jump { edge: self.edge(inst, normal) }
            }
            (Opcode::Unreachable, _) => Step::Undefined("unreachable was reached"),
            (opcode, _) => return Err(error!(Unsupported, "the interpreter cannot run ", opcode)),
        };
        self.push(step)
    }

    /// Fills in every edge, once each block has its steps.
    pub(super) fn connect(&mut self, blocks: &[Block]) -> Result<()> {
        let ctx = self.loader.ctx;
        let mut moves = vec![Vec::<Move>::new(); self.ways.targets.len()];
        for &block in blocks {
            for (position, phi) in ctx.phis(block).enumerate() {
                let (to, cells) = (self.reg(phi.into())?, self.lane_map(ctx[phi].ty)?.cells);
                for (value, from) in ctx.incoming(phi) {
                    let edge = self.ways.edges.get(&(from, block));
                    // A predecessor may be listed twice.
                    if let Some(&edge) = edge.filter(|&&edge| moves[edge as usize].len() == position) {
                        moves[edge as usize].push(Move { to, from: self.reg(value)?, cells });
                    }
                }
            }
        }
        for (index, moves) in moves.into_iter().enumerate() {
            let (first, phis) = (self.code.moves.len() as u32, moves.len() as u32);
            self.sequence(moves)?;
            let target = self.ways.starts[&self.ways.targets[index]];
            self.code.edges.push(Edge { target, moves: first..self.code.moves.len() as u32, phis });
        }
        Ok(())
    }

    /// Adds moves that take place at once. They write ascending, adjacent registers, and a source
    /// that an earlier one would overwrite is saved first.
    fn sequence(&mut self, mut moves: Vec<Move>) -> Result<()> {
        let first = moves.first().map_or(0, |it| it.to);
        for it in moves.iter_mut().filter(|it| (first..it.to).contains(&it.from)) {
            let saved = self.scratch(it.cells)?;
            self.add_move(Move { to: saved, ..*it })?;
            it.from = saved;
        }
        moves.into_iter().try_for_each(|it| self.add_move(it))
    }

    fn add_move(&mut self, it: Move) -> Result<()> {
        self.code.moves.extend((0..it.cells).map(|cell| (it.to + cell, it.from + cell)));
        self.loader.spend(it.cells as usize)
    }
}

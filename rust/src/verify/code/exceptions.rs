//! Exception handling: landing pads, and funclets with the edges that unwind out of them.

use rustc_hash::FxHashMap;

use super::body::BodyFacts;
use crate::analysis::dominance::Dominance;
use crate::analysis::graph::Edges;
use crate::ir::Opcode::*;
use crate::ir::*;
use crate::verify::chains::Chains;
use crate::verify::{Verifier, has_opcode};

/// How a function's pads nest. Node 0 is the function itself, written `none`.
struct Nesting {
    nodes: FxHashMap<Value, u32>,
    tree: Dominance,
}

impl Nesting {
    fn new(ctx: &Context, pads: &[Inst]) -> Self {
        let nodes: FxHashMap<Value, u32> = pads.iter().map(|&pad| pad.into()).zip(1..).collect();
        let parent = |&pad: &Inst| nodes.get(&ctx.parent_pad(pad)).copied().unwrap_or(0);
        let edges = Edges::from_pairs(pads.len() + 1, pads.iter().map(parent).zip(1..));
        Self { tree: Dominance::new(&edges, &edges.reversed(), 0), nodes }
    }

    fn node(&self, pad: impl Into<Value>) -> u32 {
        self.nodes.get(&pad.into()).copied().unwrap_or(0)
    }

    /// The node that an edge to this pad, or to the caller, stays within.
    fn around(&self, target: Option<Inst>) -> u32 {
        target.and_then(|pad| self.tree.parent(self.node(pad))).unwrap_or(0)
    }
}

impl Verifier<'_> {
    fn pad_of(&self, block: Block) -> Option<Inst> {
        self.ctx.first_non_phi(block).filter(|&inst| self.ctx[inst].opcode.is_eh_pad())
    }

    pub(super) fn check_invoke(&self, invoke: Inst) -> Result<()> {
        let Some(block) = self.ctx.unwind_block(invoke) else { return Ok(()) };
        require!(self.pad_of(block).is_some(), "the unwind block {} does not start with a pad", block);
        Ok(())
    }

    /// A pad, `resume`, `catchret` or `cleanupret`.
    pub(super) fn check_handling(&self, body: &mut BodyFacts, inst: Inst) -> Result<()> {
        let ctx = self.ctx;
        let opcode = ctx[inst].opcode;
        let has_personality = ctx.global_operand(body.function, GlobalSlot::Personality).is_some();
        require!(has_personality, "{} needs a function with a personality", opcode);
        if let Some(block) = ctx[inst].block.filter(|_| opcode.is_eh_pad()) {
            require!(ctx[block].previous.is_some(), "{} cannot be in the entry block", opcode);
            let is_first = ctx[inst].previous.is_none_or(|previous| ctx[previous].opcode == Phi);
            require!(is_first, "only phis can come before {}", opcode);
            self.check_entries(inst, block)?;
        }
        if matches!(opcode, Resume | LandingPad) {
            let ty = match (opcode, ctx.operands(inst)) {
                (Resume, &[exception]) => ctx.type_of(exception),
                _ => ctx[inst].ty,
            };
            let first = *body.exception_type.get_or_insert(ty);
            require!(ty == first, "the exceptions of this function are of type {}, not {}", first, ty);
            return if opcode == LandingPad { self.check_clauses(inst) } else { Ok(()) };
        }
        let parent = ctx.parent_pad(inst);
        let from = |kind| has_opcode(ctx, parent, kind);
        let (is_fit, wanted) = match opcode {
            CatchPad => (from(CatchSwitch), "a catchswitch"),
            CatchRet => (from(CatchPad), "a catchpad"),
            CleanupRet => (from(CleanupPad), "a cleanuppad"),
            _ => (
                from(CatchPad) || from(CleanupPad) || ctx.is_zero(parent),
                "a catchpad, a cleanuppad or none",
            ),
        };
        require!(is_fit, "{} needs {}, got {}", opcode, wanted, parent);
        let starts_with = |block| self.pad_of(block).map(|pad| ctx[pad].opcode);
        let unwind = ctx.unwind_block(inst);
        if let Some(block) = unwind {
            let is_fit = starts_with(block).is_some_and(|it| it != LandingPad);
            require!(is_fit, "the unwind block {} does not start with a cleanuppad or catchswitch", block);
        }
        if opcode == CatchSwitch {
            let mut handlers = ctx.inst_successors(inst).rev().skip(unwind.iter().len()).peekable();
            require!(handlers.peek().is_some(), "a catchswitch needs a handler");
            for block in handlers {
                require!(
                    starts_with(block) == Some(CatchPad),
                    "the handler {} does not start with a catchpad",
                    block
                );
            }
        }
        if opcode.is_eh_pad() {
            body.funclet_pads.push(inst);
        }
        Ok(())
    }

    fn check_clauses(&self, pad: Inst) -> Result<()> {
        let ctx = self.ctx;
        let is_cleanup = ctx[pad].detail == Detail::LandingPad { cleanup: true };
        require!(is_cleanup || !ctx.operands(pad).is_empty(), "a landingpad needs a clause or cleanup");
        for &filter in ctx.operands(pad).iter().filter(|&&clause| !ctx.is_pointer(ctx.type_of(clause))) {
            let is_list =
                matches!(ctx.constant_kind(filter), Some(ConstantKind::Aggregate | ConstantKind::Zero));
            require!(is_list, "expected a list of pointers as a filter, got {}", filter);
        }
        Ok(())
    }

    /// The terminators that lead to a block.
    fn entries(&self, block: Block) -> impl Iterator<Item = Inst> {
        self.ctx.predecessors(block).filter_map(|from| self.ctx.terminator(from))
    }

    fn check_entries(&self, pad: Inst, block: Block) -> Result<()> {
        let ctx = self.ctx;
        for entry in self.entries(block) {
            let unwinds_here = ctx.unwind_block(entry) == Some(block);
            let is_fit = match (ctx[pad].opcode, ctx[entry].opcode) {
                (CatchPad, _) => ctx.parent_pad(pad) == entry.into() && !unwinds_here,
                (_, Invoke) => unwinds_here && ctx.inst_successors(entry).next() != Some(block),
                (LandingPad, _) => false,
                _ => unwinds_here,
            };
            require!(is_fit, "this {} cannot be entered by: {}", ctx[pad].opcode, entry);
        }
        Ok(())
    }

    /// The rules that rest on how the pads nest, once each pad has passed by itself.
    pub(super) fn funclets(&mut self, body: &BodyFacts) {
        let pads = &body.funclet_pads;
        if pads.is_empty() {
            return;
        }
        let nesting = Nesting::new(self.ctx, pads);
        for &pad in pads {
            self.move_to(pad);
            self.report(self.check_unwinding_into(pad, &nesting));
        }
        // Where each pad unwinds to, which is `None` for the caller. Inner pads come first.
        let mut exits = FxHashMap::default();
        for &node in nesting.tree.preorder()[1..].iter().rev() {
            let pad = pads[node as usize - 1];
            self.move_to(pad);
            self.report(self.check_exits(pad, &nesting, &mut exits));
        }
        let mut chains = Chains::default();
        let sibling =
            |pad: Inst| exits.get(&pad)?.filter(|&to| nesting.around(Some(to)) == nesting.around(Some(pad)));
        if let Some(&pad) = pads.iter().find(|&&pad| chains.end(pad, sibling).is_none()) {
            self.move_to(pad);
            self.report(Err(fault!("pads unwind to each other in a cycle")));
        }
    }

    /// An edge may leave any number of pads, but enters just one.
    fn check_unwinding_into(&self, pad: Inst, nesting: &Nesting) -> Result<()> {
        let ctx = self.ctx;
        let (node, around) = (nesting.node(pad), nesting.around(Some(pad)));
        require!(nesting.tree.is_reachable(node), "the pads around this one form a cycle");
        let Some(block) = ctx[pad].block.filter(|_| ctx[pad].opcode != CatchPad) else { return Ok(()) };
        for entry in self.entries(block) {
            let from = match ctx[entry].opcode {
                Invoke if ctx.called_intrinsic(entry).is_some_and(|it| it.has(AttrKind::NoUnwind)) => {
                    continue;
                }
                Invoke => {
                    self.bundle(entry, b"funclet").and_then(<[_]>::first).map_or(0, |&it| nesting.node(it))
                }
                CleanupRet => nesting.node(ctx.parent_pad(entry)),
                _ => nesting.node(entry),
            };
            require!(
                ctx[entry].opcode != CleanupRet || from != around,
                "this must leave its cleanuppad: {}",
                entry
            );
            require!(
                !nesting.tree.dominates(node, from),
                "a pad cannot handle what is raised within it: {}",
                entry
            );
            require!(nesting.tree.dominates(around, from), "this would enter more than one pad: {}", entry);
        }
        Ok(())
    }

    /// All the edges that unwind out of a pad go to one place.
    fn check_exits(
        &self,
        pad: Inst,
        nesting: &Nesting,
        exits: &mut FxHashMap<Inst, Option<Inst>>,
    ) -> Result<()> {
        let ctx = self.ctx;
        let target = |inst: Inst| ctx.unwind_block(inst).and_then(|block| self.pad_of(block));
        let mut agreed = match ctx[pad].opcode {
            CatchSwitch => {
                exits.insert(pad, target(pad));
                return Ok(());
            }
            CatchPad => ctx.parent_pad(pad).as_inst().map(target),
            _ => None,
        };
        for user in ctx.users(pad).filter_map(Value::as_inst).filter(|&user| ctx[user].block.is_some()) {
            let to = match ctx[user].opcode {
                CleanupRet | Invoke => Some(target(user)),
                // There is no other way to write one that never unwinds.
                CatchSwitch => target(user).map(Some),
                CleanupPad => exits.get(&user).copied(),
                Call | CatchRet => None,
                _ => return Err(fault!("a pad cannot be used by: {}", user)),
            };
            if let Some(to) = to.filter(|&to| nesting.around(to) != nesting.node(pad)) {
                require!(
                    *agreed.get_or_insert(to) == to,
                    "this unwinds out of the pad to a second place: {}",
                    user
                );
            }
        }
        exits.extend(agreed.map(|to| (pad, to)));
        Ok(())
    }
}

//! A function's blocks and instructions: their order, their operands, phis and dominance.

use std::cell::OnceCell;

use crate::analysis::DominatorTree;
use crate::ir::*;
use crate::verify::metadata::Locations;
use crate::verify::{Verifier, is_token_like};

/// What is learnt of a function on the way through it.
pub(super) struct BodyFacts {
    pub function: Global,
    /// Many functions never need it.
    tree: OnceCell<DominatorTree>,
    /// The current block's, sorted, if it has phis.
    predecessors: Vec<Block>,
    incoming: Vec<(Block, Value)>,
    /// That of the first `landingpad` or `resume`.
    pub exception_type: Option<Type>,
    /// Every `catchswitch`, `catchpad` and `cleanuppad`.
    pub funclet_pads: Vec<Inst>,
    pub escapes_locals: bool,
    /// Whether it makes or uses a convergence token.
    pub controls_convergence: bool,
}

impl BodyFacts {
    pub fn tree(&self, ctx: &Context) -> &DominatorTree {
        self.tree.get_or_init(|| DominatorTree::new(ctx, self.function))
    }
}

impl Verifier<'_> {
    pub fn body(&mut self, function: Global) {
        let mut body = BodyFacts {
            function,
            tree: OnceCell::new(),
            predecessors: Vec::new(),
            incoming: Vec::new(),
            exception_type: None,
            funclet_pads: Vec::new(),
            escapes_locals: false,
            controls_convergence: false,
        };
        self.ctx.blocks(function).for_each(|block| self.block(&mut body, block));
        self.funclets(&body);
        if body.controls_convergence {
            self.convergence(function);
        }
    }

    fn block(&mut self, body: &mut BodyFacts, block: Block) {
        let ctx = self.ctx;
        self.place.block = Some(block);
        body.predecessors.clear();
        if ctx.phis(block).next().is_some() {
            let tree = body.tree.get_or_init(|| DominatorTree::new(ctx, body.function));
            body.predecessors.extend(tree.cfg().predecessors(block));
            body.predecessors.sort_unstable();
        }
        let mut among_phis = true;
        for inst in ctx.insts(block) {
            checkpoint_at(inst.index());
            self.place.inst = Some(inst);
            let InstData { opcode, next, .. } = ctx[inst];
            among_phis &= opcode == Opcode::Phi;
            if opcode == Opcode::Phi && !among_phis {
                self.report(Err(fault!("phis come first in a block")));
            } else if opcode.is_terminator() && next.is_some() {
                self.report(Err(fault!("a terminator must be the last instruction of its block")));
            } else {
                self.instruction(body, inst);
            }
        }
        self.place.inst = None;
        if ctx.terminator(block).is_none() {
            self.report(Err(fault!("the block does not end with a terminator")));
        }
    }

    fn instruction(&mut self, body: &mut BodyFacts, inst: Inst) {
        let ctx = self.ctx;
        let (opcode, operands) = (ctx[inst].opcode, ctx.operands(inst));
        // Every later rule relies on these two.
        if !self.report(ctx.check_typing(inst))
            || !self.report(ctx.check_operands_in(body.function, opcode, operands))
        {
            return;
        }
        for (index, &operand) in operands.iter().enumerate() {
            match operand.kind() {
                ValueKind::Inst(definition) => {
                    self.report(self.check_dominance(body, definition, inst, index));
                }
                ValueKind::Constant(_) => self.constant(operand),
                ValueKind::Global(_) if !opcode.is_call() => self.constant(operand),
                ValueKind::Md(md) => self.reach(md, Locations::Barred),
                _ => {}
            }
        }
        if !ctx.inst_attachments(inst).is_empty() {
            self.instruction_attachments(inst);
        }
        let outcome = match opcode {
            Opcode::Phi => self.check_phi(body, inst),
            Opcode::Call | Opcode::Invoke | Opcode::CallBr => return self.call(body, inst),
            Opcode::Resume | Opcode::CatchRet | Opcode::CleanupRet => self.check_handling(body, inst),
            _ if opcode.is_eh_pad() => self.check_handling(body, inst),
            _ => self.check_types(inst),
        };
        self.report(outcome);
    }

    #[inline]
    fn check_dominance(&self, body: &BodyFacts, definition: Inst, user: Inst, index: usize) -> Result<()> {
        let ctx = self.ctx;
        let is_just_above = ctx[definition].block == ctx[user].block
            && ctx[user].opcode != Opcode::Phi
            && ctx.comes_before(definition, user);
        if is_just_above
            || !self.checks_dominance
            || body.tree(ctx).dominates_operand(ctx, definition.into(), user, index)
        {
            return Ok(());
        }
        require!(definition != user || ctx[user].opcode == Opcode::Phi, "only a phi can use its own result");
        let (name, home) = (Part::Name(definition.into()), ctx[definition].block.expect("it is visible"));
        Err(fault!("{}, defined in {}, does not dominate this use", name, home))
    }

    fn check_phi(&self, body: &mut BodyFacts, phi: Inst) -> Result<()> {
        let ctx = self.ctx;
        require!(!is_token_like(ctx, ctx[phi].ty), "a phi cannot be of type {}", ctx[phi].ty);
        let BodyFacts { predecessors, incoming, .. } = body;
        incoming.clear();
        incoming.extend(ctx.incoming(phi).map(|(value, block)| (block, value)));
        incoming.sort_unstable();
        if !incoming.iter().map(|(block, _)| block).eq(predecessors.iter()) {
            let agreed = incoming.iter().zip(predecessors.iter()).take_while(|((a, _), b)| a == *b).count();
            let firsts = [incoming.get(agreed).map(|&(block, _)| block), predecessors.get(agreed).copied()];
            let block = firsts.into_iter().flatten().min().expect("the lists differ");
            let entries = incoming.iter().filter(|&&(it, _)| it == block).count();
            let edges = predecessors.partition_point(|&it| it <= block)
                - predecessors.partition_point(|&it| it < block);
            require!(entries > 0, "the phi has no entry for the predecessor {}", block);
            require!(edges > 0, "the phi has an entry for {}, which is not a predecessor", block);
            return Err(fault!(
                "the phi needs an entry for each edge from {}: {}, not {}",
                block,
                edges,
                entries
            ));
        }
        for pair in incoming.windows(2) {
            let [(block, first), (other, second)] = [pair[0], pair[1]];
            require!(
                block != other || first == second,
                "the phi has both {} and {} for {}",
                first,
                second,
                block
            );
        }
        Ok(())
    }

    /// What `check_typing` leaves open.
    #[inline]
    fn check_types(&self, inst: Inst) -> Result<()> {
        let ctx = self.ctx;
        let InstData { opcode, ty, detail, .. } = ctx[inst];
        match (opcode, detail) {
            (Opcode::PtrToAddr, _) if let Some(cast) = ctx.as_cast(inst) => {
                self.layout.check_address_width(ctx, ctx.type_of(cast.source), ty)?
            }
            (Opcode::Select, _) => {
                require!(!is_token_like(ctx, ty), "a select cannot be of type {}", ty);
            }
            (_, Detail::Gep { source }) => {
                require!(ctx.is_sized(source), "expected a sized type, got {}", source);
                let has_fixed_offsets = !ctx.is_scalable(source) || ctx.struct_body(source).is_none();
                require!(has_fixed_offsets, "cannot index into {}, which holds scalable vectors", source);
            }
            (_, Detail::Alloca { allocated, swifterror, .. }) => {
                require!(
                    !ctx.type_facts(allocated).barred_from_stack,
                    "{} cannot be on the stack",
                    allocated
                );
                if swifterror {
                    let is_single = ctx.as_alloca(inst).is_some_and(|alloca| ctx.is_one_value(alloca.count));
                    require!(ctx.is_pointer(allocated) && is_single, "a swifterror alloca holds one pointer");
                    self.check_swifterror_uses(inst.into())?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub fn check_swifterror_uses(&self, slot: Value) -> Result<()> {
        let ctx = self.ctx;
        for each in ctx.uses(slot) {
            let Some(user) = ctx.user(each).as_inst().filter(|&it| ctx[it].block.is_some()) else { continue };
            let index = ctx.use_index(each);
            let is_allowed = match ctx[user].opcode {
                Opcode::Load => true,
                Opcode::Store => index == Store::POINTER,
                Opcode::Call | Opcode::Invoke => {
                    index >= ctx.call_args(user).len() || self.argument_has(user, index, AttrKind::SwiftError)
                }
                _ => false,
            };
            require!(
                is_allowed,
                "{} can only be loaded from, stored to or passed as swifterror: {}",
                slot,
                user
            );
        }
        Ok(())
    }
}

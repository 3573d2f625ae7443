//! Opening and closing structured forms, and the two that branch: `if_` and `else_`.
//!
//! A form's blocks lie between the block where it opens and its `after` block, where all its paths join.

use std::iter::successors;

use super::flow::Edges;
use super::loops::Loop;
use super::{Cursor, Spot};
use crate::ir::build::site::Place;
use crate::ir::*;
use crate::{ensure, error};

pub(super) enum Form {
    /// With the branch that skips it.
    If(Join, Held<Inst>),
    Else(Join),
    Loop(Loop),
    DroppedIf,
    DroppedElse,
    DroppedLoop,
}

#[derive(Clone, Copy)]
pub(super) struct Join {
    pub after: Held<Block>,
    /// The instruction that the form was opened before, which now starts `after`.
    pub resume: Option<Held<Inst>>,
}

#[derive(Clone, Copy)]
pub(super) enum ClosedIf {
    Built(Join, Held<Inst>),
    Dropped,
}

impl Join {
    fn spot(self) -> Spot {
        self.resume.map_or(Spot::End(self.after), Spot::Before)
    }
}

impl Cursor {
    /// How many forms are open.
    pub fn depth(&self) -> usize {
        self.forms.len()
    }

    pub fn open_if(&mut self, ctx: &mut Context, condition: Value) -> Result<()> {
        self.check_operand(ctx, condition, Type::I1)?;
        if self.is_dropping(ctx) {
            self.push(Form::DroppedIf);
            return Ok(());
        }
        let join = self.make_room(ctx, b"endif")?;
        let then = self.add_block(ctx, b"then")?;
        let after = join.after.get(ctx)?;
        // The condition and the position are checked, and both blocks are new.
        let (block, operands) = (self.block(ctx)?, [condition, then.into(), after.into()]);
        let branch = self.append_branch(ctx, block, &operands);
        self.enter_new(ctx, then, branch);
        self.push(Form::If(join, ctx.hold(branch)));
        Ok(())
    }

    pub fn open_else(&mut self, ctx: &mut Context) -> Result<()> {
        let misplaced = || error!(Value, "else_ must come directly after its if_");
        let ClosedIf::Built(join, branch) = self.last_if.ok_or_else(misplaced)? else {
            ensure!(
                self.is_dropping(ctx),
                Value,
                "else_ must come directly after its if_, which was dropped as no path reaches it"
            );
            self.push(Form::DroppedElse);
            return Ok(());
        };
        let (after, branch) = (join.after.get(ctx)?, branch.get(ctx)?);
        let untouched = self.spot == join.spot()
            && ctx[after].first.map(|first| ctx.hold(first)) == join.resume
            && ctx.as_branch(branch).is_some_and(|branch| branch.otherwise == after);
        let function = ctx[after].function.filter(|_| untouched).ok_or_else(misplaced)?;
        let otherwise = ctx.add_block(function, b"else", Some(after));
        ctx.set_operand(branch, Branch::OTHERWISE, otherwise);
        self.variables.flow.leave(ctx, after);
        if join.resume.is_some() {
            self.variables.reopen_insertion(join.after);
        }
        self.enter_new(ctx, otherwise, branch);
        self.push(Form::Else(join));
        Ok(())
    }

    /// Closes the innermost form. It is gone even if this fails.
    pub fn close(&mut self, ctx: &mut Context) -> Result<()> {
        self.last_if = None;
        match self.pop() {
            Some(Form::If(join, branch)) => {
                self.jump(ctx, join.after)?;
                self.rejoin(ctx, join)?;
                self.last_if = Some(ClosedIf::Built(join, branch));
            }
            Some(Form::Else(join)) => {
                self.jump(ctx, join.after)?;
                self.rejoin(ctx, join)?;
            }
            Some(Form::Loop(form)) => self.close_loop(ctx, form)?,
            Some(Form::DroppedIf) => self.last_if = Some(ClosedIf::Dropped),
            Some(Form::DroppedElse | Form::DroppedLoop) | None => {}
        }
        Ok(())
    }

    pub(super) fn push(&mut self, form: Form) {
        self.last_if = None;
        if matches!(form, Form::Loop(_) | Form::DroppedLoop) {
            self.loops.push(self.forms.len());
        }
        self.forms.push(form);
    }

    pub(super) fn pop(&mut self) -> Option<Form> {
        let form = self.forms.pop();
        self.loops.pop_if(|&mut index| index == self.forms.len());
        if let Some(Form::If(join, _) | Form::Else(join) | Form::Loop(Loop { join, .. })) = &form
            && join.resume.is_some()
        {
            self.variables.close_insertion(join.after);
        }
        form
    }

    /// Makes room for blocks that someone else builds. `fill` goes on from the current block, which is open, to
    /// the block that it is given, and puts its own between the two.
    pub fn add_region<T>(
        &mut self,
        ctx: &mut Context,
        name: &[u8],
        fill: impl FnOnce(&mut Context, Block) -> T,
    ) -> Result<T> {
        let join = self.make_room(ctx, name)?;
        let (start, after) = (self.block(ctx)?, join.after.get(ctx)?);
        let (result, flow) = (fill(ctx, after), &mut self.variables.flow);
        let dominator = flow.find(ctx, start);
        for block in successors(ctx[start].next, |&block| ctx[block].next).take_while(|&it| it != after) {
            flow.add(ctx, block, Edges::Sealed, dominator);
        }
        self.last_if = None;
        self.variables.close_insertion(join.after);
        self.rejoin(ctx, join).map(|()| result)
    }

    /// Makes the `after` block, with whatever followed the position, and leaves the position at an open end.
    pub(super) fn make_room(&mut self, ctx: &mut Context, name: &[u8]) -> Result<Join> {
        self.check_room(ctx)?;
        let block = self.block(ctx)?;
        self.variables.flow.build_in(ctx, block);
        let Spot::Before(next) = self.spot else {
            let after = self.add_block(ctx, name)?;
            return Ok(Join { after: ctx.hold(after), resume: None });
        };
        let after = ctx.checked_split_block(block, next.id(), name)?;
        if let Some(jump) = ctx.terminator(block) {
            ctx.delete_inst(jump);
        }
        self.variables.begin_insertion(ctx, block, next.id());
        self.go_to(Spot::End(ctx.hold(block)));
        Ok(Join { after: ctx.hold(after), resume: Some(next) })
    }

    /// A block just after the current one, which only the forms will branch to.
    pub(super) fn add_block(&mut self, ctx: &mut Context, name: &[u8]) -> Result<Block> {
        let (function, current) = self.whereabouts(ctx)?;
        Ok(ctx.add_block(function, name, ctx[current].next))
    }

    /// Goes on in a form's block, which has all its edges.
    pub(super) fn enter(&mut self, ctx: &Context, block: Block) {
        self.variables.flow.enter(ctx, block, Edges::Sealed);
        self.go_to(Spot::End(ctx.hold(block)));
    }

    /// Goes on in a new block, to which only `branch` leads.
    pub(super) fn enter_new(&mut self, ctx: &Context, block: Block, branch: Inst) {
        self.variables.flow.enter_new(ctx, block, ctx[branch].block);
        self.go_to(Spot::End(ctx.hold(block)));
    }

    /// Ends `block`, which is open, with no check.
    fn append_branch(&self, ctx: &mut Context, block: Block, operands: &[Value]) -> Inst {
        let branch = ctx.append_inst(
            block,
            Opcode::Br,
            Type::VOID,
            operands.iter().copied(),
            Flags::NONE,
            Detail::None,
        );
        if let Some(location) = self.location {
            ctx.set_location(branch, location.live(ctx));
        }
        branch
    }

    /// A `br` at the position, to blocks that the user may have moved.
    pub(super) fn branch(&mut self, ctx: &mut Context, operands: &[Value]) -> Result<Inst> {
        let branch = match (self.find_open_end(ctx), operands) {
            (Some(Place { function, block, .. }), &[target])
                if ctx.function_of(target) == Some(function) && ctx[function].first != target.as_block() =>
            {
                self.append_branch(ctx, block, operands)
            }
            _ => self.builder(ctx)?.terminate(Opcode::Br, operands)?,
        };
        self.variables.follow_edges(ctx, branch).inspect_err(|_| ctx.delete_inst(branch))?;
        Ok(branch)
    }

    pub(super) fn is_at_open_end(&self, ctx: &mut Context) -> Result<bool> {
        let block = self.block(ctx)?;
        Ok(ctx.terminator(block).is_none())
    }

    /// Ends the current block with a branch, unless it has ended.
    pub(super) fn jump(&mut self, ctx: &mut Context, target: Held<Block>) -> Result<()> {
        if self.is_at_open_end(ctx)? {
            let (block, target) = (self.block(ctx)?, target.get(ctx)?);
            self.go_to(Spot::End(ctx.hold(block)));
            self.branch(ctx, &[target.into()])?;
        }
        Ok(())
    }

    /// Goes on after a form. If no path leads there, what follows is dropped.
    pub(super) fn rejoin(&mut self, ctx: &mut Context, join: Join) -> Result<()> {
        let after = join.after.get(ctx)?;
        if ctx.is_used(after) || ctx[after].first.is_some() {
            self.enter(ctx, after);
            if join.resume.is_some() {
                self.variables.enter_tail(ctx, join.after);
            }
            self.go_to(join.spot());
            self.forget_dropped(ctx);
        } else {
            let last = self.block(ctx)?;
            ctx.delete_block(after);
            self.go_to(Spot::End(ctx.hold(last)));
            self.dead_end = Some(ctx.hold(last));
        }
        Ok(())
    }
}

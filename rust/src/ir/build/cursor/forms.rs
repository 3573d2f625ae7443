//! Opening and closing structured forms, and the two that branch: `if_` and `else_`.
//!
//! A form's blocks lie between the block where it opens and its `after` block, where all its paths join.

use super::loops::Loop;
use super::{Cursor, Spot};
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
        let branch = self.builder(ctx)?.cond_br(condition, then, after)?;
        self.spot = Spot::End(ctx.hold(then));
        self.push(Form::If(join, ctx.hold(branch)));
        Ok(())
    }

    pub fn open_else(&mut self, ctx: &mut Context) -> Result<()> {
        let misplaced = || error!(Value, "else_ must come directly after its if_");
        let ClosedIf::Built(join, branch) = self.last_if.ok_or_else(misplaced)? else {
            ensure!(self.is_dropping(ctx), Value, "else_ must come directly after its if_");
            self.push(Form::DroppedElse);
            return Ok(());
        };
        let (after, branch) = (join.after.get(ctx)?, branch.get(ctx)?);
        let untouched = self.spot == join.spot()
            && ctx[after].first.map(|first| ctx.hold(first)) == join.resume
            && ctx.as_branch(branch).is_some_and(|branch| branch.otherwise == after);
        let function = ctx[after].function.filter(|_| untouched).ok_or_else(misplaced)?;
        let otherwise = ctx.add_block(function, b"else", Some(after));
        self.variables.seal(ctx, otherwise);
        ctx.set_operand(branch, Branch::OTHERWISE, otherwise);
        self.spot = Spot::End(ctx.hold(otherwise));
        self.push(Form::Else(join));
        Ok(())
    }

    /// Closes the innermost form. It is gone even if this fails.
    pub fn close(&mut self, ctx: &mut Context) -> Result<()> {
        self.last_if = None;
        match self.forms.pop() {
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
        self.forms.push(form);
    }

    /// Makes the `after` block, with whatever followed the position, and leaves the position at an open end.
    pub(super) fn make_room(&mut self, ctx: &mut Context, name: &[u8]) -> Result<Join> {
        let builder = self.builder(ctx)?;
        builder.check_place(Opcode::Freeze, &[])?;
        let (_, block, Some(next)) = builder.place()? else {
            let after = self.add_block(ctx, name)?;
            return Ok(Join { after: ctx.hold(after), resume: None });
        };
        let after = ctx.checked_split_block(block, next, name)?;
        if let Some(jump) = ctx.terminator(block) {
            ctx.delete_inst(jump);
        }
        self.variables.seal(ctx, after);
        self.spot = Spot::End(ctx.hold(block));
        Ok(Join { after: ctx.hold(after), resume: Some(ctx.hold(next)) })
    }

    /// A block just after the current one, which only the forms will branch to.
    pub(super) fn add_block(&mut self, ctx: &mut Context, name: &[u8]) -> Result<Block> {
        let (function, current, _) = self.builder(ctx)?.place()?;
        let block = ctx.add_block(function, name, ctx[current].next);
        self.variables.seal(ctx, block);
        Ok(block)
    }

    pub(super) fn is_at_open_end(&self, ctx: &mut Context) -> Result<bool> {
        let block = self.block(ctx)?;
        Ok(ctx.terminator(block).is_none())
    }

    /// Ends the current block with a branch, unless it has ended.
    pub(super) fn jump(&mut self, ctx: &mut Context, target: Held<Block>) -> Result<()> {
        if self.is_at_open_end(ctx)? {
            let (block, target) = (self.block(ctx)?, target.get(ctx)?);
            self.spot = Spot::End(ctx.hold(block));
            self.build(ctx, b"", &mut |mut builder, _| builder.br(target).map(Value::from))?;
        }
        Ok(())
    }

    /// Goes on after a form. If no path leads there, what follows is dropped.
    pub(super) fn rejoin(&mut self, ctx: &mut Context, join: Join) -> Result<()> {
        let after = join.after.get(ctx)?;
        if ctx.is_used(after) || ctx[after].first.is_some() {
            self.spot = join.spot();
            self.forget_dropped(ctx);
        } else {
            let last = self.block(ctx)?;
            ctx.delete_block(after);
            (self.spot, self.dead_end) = (Spot::End(ctx.hold(last)), Some(ctx.hold(last)));
        }
        Ok(())
    }
}

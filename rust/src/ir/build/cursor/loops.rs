//! The structured loops: `for_range` and `while_`, with `break_` and `continue_`.

use super::flow::LoopId;
use super::forms::{Form, Join};
use super::{Cursor, Spot};
use crate::ir::*;
use crate::{ensure, error};

pub(super) struct Loop {
    id: LoopId,
    header: Held<Block>,
    pub join: Join,
    /// The branch that enters the loop.
    entry: Held<Inst>,
    counter: Option<Counter>,
    /// Where each `continue_` goes, once there is one. The header's phis then have two entries, however many there are.
    latch: Option<Held<Block>>,
}

#[derive(Clone, Copy)]
struct Counter {
    phi: Held<Inst>,
    stop: Held<Value>,
    step: Held<Value>,
}

impl Cursor {
    pub fn check_range(&self, ctx: &mut Context, [start, stop, step]: [Value; 3], name: &[u8]) -> Result<()> {
        let ty = ctx.type_of(stop);
        ensure!(ctx.int_width(ty).is_some(), Type, "expected integers, got ", stop);
        [start, stop, step].into_iter().try_for_each(|bound| self.check_operand(ctx, bound, ty))?;
        ensure!(!ctx.is_zero(step), Value, "the step must not be zero");
        Context::check_local_name(name)
    }

    /// Counts as Python's `range` does, and returns the counter. A step that is zero at run time gives no turn.
    pub fn open_for(
        &mut self,
        ctx: &mut Context,
        [start, stop, step]: [Value; 3],
        name: &[u8],
    ) -> Result<Value> {
        self.check_range(ctx, [start, stop, step], name)?;
        let ty = ctx.type_of(stop);
        if self.is_dropping(ctx) {
            self.push(Form::DroppedLoop);
            return Ok(ctx.poison(ty));
        }
        let before = self.block(ctx)?;
        let mut form = self.enter_loop(ctx, b"for", b"endfor")?;
        let mut builder = self.builder(ctx)?;
        let phi = builder.phi(ty)?;
        builder.ctx.push_incoming(phi, start, before);
        builder.ctx.set_name(phi, name);
        let goes_on = is_in_range(&mut builder, phi.into(), stop, step)?;
        form.counter = Some(Counter { phi: ctx.hold(phi), stop: ctx.hold(stop), step: ctx.hold(step) });
        self.push(Form::Loop(form));
        self.test_loop(ctx, goes_on)?;
        Ok(phi.into())
    }

    /// Opens a loop at its header. Build the condition there, then call `test_loop` or `abandon_loop`.
    pub fn open_while(&mut self, ctx: &mut Context) -> Result<()> {
        let form =
            if self.is_dropping(ctx) { None } else { Some(self.enter_loop(ctx, b"while", b"endwhile")?) };
        self.push(form.map_or(Form::DroppedLoop, Form::Loop));
        Ok(())
    }

    fn enter_loop(&mut self, ctx: &mut Context, header_name: &[u8], after_name: &[u8]) -> Result<Loop> {
        let join = self.make_room(ctx, after_name)?;
        let header = self.add_block(ctx, header_name)?;
        let entry = self.branch(ctx, &[header.into()])?;
        let id = self.variables.flow.enter_loop(ctx, header);
        self.go_to(Spot::End(ctx.hold(header)));
        Ok(Loop { id, header: ctx.hold(header), join, entry: ctx.hold(entry), counter: None, latch: None })
    }

    /// Goes on in the body of the innermost form, a loop, which is left unless `condition` holds.
    pub fn test_loop(&mut self, ctx: &mut Context, condition: Value) -> Result<()> {
        self.check_operand(ctx, condition, Type::I1)?;
        self.last_if = None;
        let (Some(Form::Loop(form)), false) = (self.forms.last(), self.is_dropping(ctx)) else {
            return Ok(());
        };
        let after = form.join.after.get(ctx)?;
        self.builder(ctx)?.check_place(Opcode::Br, &[after.into()])?;
        let body = self.add_block(ctx, b"body")?;
        let branch = if self.fold && ctx.is_one_value(condition) {
            self.branch(ctx, &[body.into()])?
        } else {
            self.branch(ctx, &[condition, body.into(), after.into()])?
        };
        self.enter_new(ctx, body, branch);
        Ok(())
    }

    /// Takes back `open_while`, which made `depth` what it was, with all that was built since.
    pub fn abandon_loop(&mut self, ctx: &mut Context, depth: usize) -> Result<()> {
        while self.forms.len() > depth {
            self.pop();
        }
        self.last_if = None;
        let Some(Form::Loop(form)) = self.pop() else { return Ok(()) };
        self.variables.flow.end_loop(ctx, form.id);
        let (entry, header, after) = (form.entry.get(ctx)?, form.header.get(ctx)?, form.join.after.get(ctx)?);
        let before = ctx[entry].block.ok_or_else(|| error!(Value, "the loop was taken apart"))?;
        let blocks =
            std::iter::successors(Some(header), |&block| ctx[block].next).take_while(|&it| it != after);
        let doomed: Vec<Value> = blocks.map(Value::from).chain([entry.into()]).collect();
        ctx.erase(doomed)?;
        if let Some(first) = ctx[after].first {
            ctx.move_tail(first, before);
        }
        ctx.replace_all_uses(&[(after.into(), before.into())])?;
        ctx.delete_block(after);
        self.variables.abandon_insertion(ctx, form.join.after);
        self.go_to(form.join.resume.map_or(Spot::End(ctx.hold(before)), Spot::Before));
        Ok(())
    }

    pub fn break_loop(&mut self, ctx: &mut Context) -> Result<()> {
        let Some(form) = self.loop_to_leave(ctx)? else { return Ok(()) };
        let after = form.join.after;
        self.jump(ctx, after)
    }

    pub fn continue_loop(&mut self, ctx: &mut Context) -> Result<()> {
        let Some(form) = self.loop_to_leave(ctx)? else { return Ok(()) };
        let latch = match form.latch.and_then(|latch| latch.live(ctx)) {
            Some(latch) => latch,
            None => {
                let after = form.join.after.get(ctx)?;
                let function =
                    ctx[after].function.ok_or_else(|| error!(Value, "the loop was taken apart"))?;
                ctx.add_block(function, b"next", Some(after))
            }
        };
        form.latch = Some(ctx.hold(latch));
        self.jump(ctx, ctx.hold(latch))
    }

    /// The innermost loop, or `None` if the jump is dropped.
    fn loop_to_leave(&mut self, ctx: &mut Context) -> Result<Option<&mut Loop>> {
        let dropping = self.is_dropping(ctx);
        if !dropping && !self.forms.is_empty() {
            self.builder(ctx)?.check_place(Opcode::Br, &[])?;
        }
        match self.loops.last().map(|&index| &mut self.forms[index]) {
            Some(_) if dropping => Ok(None),
            Some(Form::Loop(form)) => Ok(Some(form)),
            Some(_) => Err(error!(
                Value,
                "the loop was dropped, as no path reaches it, so a block of your own can't leave it"
            )),
            None => Err(error!(Value, "expected to be inside for_range or while_")),
        }
    }

    pub(super) fn close_loop(&mut self, ctx: &mut Context, form: Loop) -> Result<()> {
        let turned = self.turn_back(ctx, &form);
        let ended = self.variables.end_loop(ctx, form.id);
        turned.and(form.header.get(ctx))?;
        self.rejoin(ctx, form.join).and(ended)
    }

    fn turn_back(&mut self, ctx: &mut Context, form: &Loop) -> Result<()> {
        if let Some(latch) = form.latch.and_then(|latch| latch.live(ctx)) {
            self.jump(ctx, ctx.hold(latch))?;
            self.enter(ctx, latch);
        }
        match form.counter {
            Some(counter) if self.is_at_open_end(ctx)? => self.advance(ctx, form, counter),
            _ => self.jump(ctx, form.header),
        }
    }

    fn advance(&mut self, ctx: &mut Context, form: &Loop, counter: Counter) -> Result<()> {
        let (phi, stop, step) = (counter.phi.get(ctx)?, counter.stop.get(ctx)?, counter.step.get(ctx)?);
        let (header, after, latch) = (form.header.get(ctx)?, form.join.after.get(ctx)?, self.block(ctx)?);
        let mut builder = self.builder(ctx)?;
        builder.position = Position::End(latch);
        let next = builder.binary(Opcode::Add, phi.into(), step, Flags::NSW)?;
        let branch = if can_overshoot(builder.ctx, stop, step) {
            let has_room = has_room_to_step(&mut builder, phi.into(), stop, step)?;
            builder.cond_br(has_room, header, after)?
        } else {
            builder.br(header)?
        };
        ctx.push_incoming(phi, next, latch);
        self.variables.follow_edges(ctx, branch)
    }
}

/// Builds `up` or `down`, by the sign of `step`, or both and a choice if that is not known yet.
fn by_direction(
    builder: &mut Builder,
    step: Value,
    up: impl FnOnce(&mut Builder) -> Result<Value>,
    down: impl FnOnce(&mut Builder) -> Result<Value>,
) -> Result<Value> {
    match builder.ctx.as_int(step).map(|step| step.is_negative()) {
        Some(false) => up(builder),
        Some(true) => down(builder),
        None => {
            let zero = builder.ctx.zero(builder.ctx.type_of(step));
            let (falls, down, up) =
                (builder.icmp(IntPredicate::Slt, step, zero)?, down(builder)?, up(builder)?);
            builder.select(falls, down, up)
        }
    }
}

fn is_in_range(builder: &mut Builder, counter: Value, stop: Value, step: Value) -> Result<Value> {
    let before_stop = by_direction(
        builder,
        step,
        |builder| builder.icmp(IntPredicate::Slt, counter, stop),
        |builder| builder.icmp(IntPredicate::Sgt, counter, stop),
    )?;
    if builder.ctx.as_int(step).is_some() {
        return Ok(before_stop);
    }
    let zero = builder.ctx.zero(builder.ctx.type_of(step));
    let moves = builder.icmp(IntPredicate::Ne, step, zero)?;
    builder.binary(Opcode::And, before_stop, moves, Flags::NONE)
}

/// Whether a step from just inside the range could pass the end of the type.
fn can_overshoot(ctx: &Context, stop: Value, step: Value) -> bool {
    ctx.as_int(step).is_none_or(|step| {
        !step.is_one() && !step.is_all_ones() && ctx.as_int(stop).is_none_or(|stop| stop.sadd_overflows(step))
    })
}

/// Whether `stop` is further away than one step. Both distances fit when they are read as unsigned.
fn has_room_to_step(builder: &mut Builder, counter: Value, stop: Value, step: Value) -> Result<Value> {
    let exceeds = |builder: &mut Builder, from, to, stride| {
        let distance = builder.binary(Opcode::Sub, to, from, Flags::NONE)?;
        builder.icmp(IntPredicate::Ugt, distance, stride)
    };
    by_direction(
        builder,
        step,
        |builder| exceeds(builder, counter, stop, step),
        |builder| {
            let zero = builder.ctx.zero(builder.ctx.type_of(step));
            let stride = builder.binary(Opcode::Sub, zero, step, Flags::NONE)?;
            exceeds(builder, stop, counter, stride)
        },
    )
}

//! A builder's state between calls: its position, its variables and its open structured forms.
//!
//! The context may be edited in any way between two calls, so every id here is `Held`.

mod dropped;
mod forms;
mod loops;
mod variables;

use self::forms::{ClosedIf, Form};
pub use self::variables::Variable;
use self::variables::Variables;
use crate::ir::*;
use crate::{ensure, error};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Spot {
    End(Held<Block>),
    Before(Held<Inst>),
}

pub struct Cursor {
    spot: Spot,
    fold: bool,
    /// The `!dbg` of what is built.
    pub location: Option<Held<Md>>,
    forms: Vec<Form>,
    /// The `if_` that an `else_` may still follow.
    last_if: Option<ClosedIf>,
    /// The last block of a form that no path leaves, which stands for the code after that form.
    dead_end: Option<Held<Block>>,
    /// The detached block that holds dropped instructions.
    limbo: Option<Held<Block>>,
    last_entry_alloca: Option<Held<Inst>>,
    variables: Variables,
}

impl Spot {
    fn of(ctx: &Context, position: Position) -> Result<Spot> {
        let detached = || error!(Value, "a builder cannot be placed in detached code");
        let (block, next) = ctx.resolve_position(position).ok_or_else(detached)?;
        ctx[block].function.ok_or_else(detached)?;
        Ok(next.map_or_else(|| Spot::End(ctx.hold(block)), |next| Spot::Before(ctx.hold(next))))
    }
}

impl Cursor {
    pub fn new(ctx: &Context, position: Position, fold: bool) -> Result<Cursor> {
        Ok(Cursor {
            spot: Spot::of(ctx, position)?,
            fold,
            location: None,
            forms: Vec::new(),
            last_if: None,
            dead_end: None,
            limbo: None,
            last_entry_alloca: None,
            variables: Variables::default(),
        })
    }

    pub fn move_to(&mut self, ctx: &Context, position: Position) -> Result<()> {
        self.spot = Spot::of(ctx, position)?;
        Ok(())
    }

    #[inline]
    pub fn builder<'c>(&self, ctx: &'c mut Context) -> Result<Builder<'c>> {
        let position = match self.spot {
            Spot::End(block) => block.get(ctx).map(Position::End),
            Spot::Before(inst) => inst.get(ctx).map(Position::Before),
        };
        let position = position.map_err(|error| error.within("at the builder's position"))?;
        let location = self.location.and_then(|location| location.live(ctx));
        Ok(Builder { ctx, position, fold: self.fold, location })
    }

    /// The block that it appends to, if it gives what it builds no source location.
    #[inline(always)]
    pub fn plain_end(&self, ctx: &Context) -> Option<Block> {
        let (Spot::End(block), None) = (self.spot, self.location) else { return None };
        block.live(ctx)
    }

    /// Whether a new edge may have to give phis their entries.
    #[inline]
    pub fn has_variables(&self) -> bool {
        self.variables.has_any()
    }

    pub fn block(&self, ctx: &mut Context) -> Result<Block> {
        Ok(self.builder(ctx)?.place()?.1)
    }

    /// Runs `make`, which builds at most one instruction, and names that. `make` gets the block that holds
    /// dropped instructions, if this one is dropped too: it should then use poison in their place.
    #[inline]
    pub fn build(
        &mut self,
        ctx: &mut Context,
        name: &[u8],
        make: &mut dyn FnMut(Builder, Option<Block>) -> Result<Value>,
    ) -> Result<Value> {
        if !name.is_empty() {
            Context::check_local_name(name)?;
        }
        let dropping = self.is_dropping(ctx);
        let value = if dropping { self.build_dropped(ctx, make)? } else { make(self.builder(ctx)?, None)? };
        let Some(inst) = value.as_inst() else { return Ok(value) };
        if name.is_empty() && !ctx[inst].opcode.is_terminator() {
            return Ok(value);
        }
        if ctx[inst].ty == Type::VOID && !name.is_empty() {
            ctx.delete_inst(inst);
            return Err(error!(Value, "an instruction with no result cannot be named"));
        }
        let finished = ctx.rename(value, name).and_then(|()| self.variables.follow_edges(ctx, inst));
        finished.inspect_err(|_| ctx.delete_inst(inst)).map(|()| value)
    }

    /// As `build`, for an `alloca` that goes at the start of the entry block.
    pub fn build_in_entry(
        &mut self,
        ctx: &mut Context,
        name: &[u8],
        make: &mut dyn FnMut(Builder, Option<Block>) -> Result<Value>,
    ) -> Result<Value> {
        let last = self.last_entry_alloca;
        let value = self.build(ctx, name, &mut |mut builder, limbo| {
            let ctx = &*builder.ctx;
            if let (None, Some(entry)) = (limbo, ctx[builder.function()?].first) {
                let last = last.and_then(|it| it.live(ctx)).filter(|&it| ctx[it].block == Some(entry));
                let start = ctx[entry].first.map_or(Position::End(entry), Position::Before);
                builder.position = last.map_or(start, Position::After);
            }
            make(builder, limbo)
        })?;
        if let (Some(alloca), Some(Alloca { count, .. })) = (value.as_inst(), ctx.as_alloca(value)) {
            if count.as_inst().is_some() {
                ctx.delete_inst(alloca);
                return Err(error!(
                    Value,
                    "in the entry block, expected a constant or an argument as the count, got ", count
                ));
            }
            self.last_entry_alloca = Some(ctx.hold(alloca));
        }
        Ok(value)
    }

    /// Checks that code at the position may use `value` as one of type `ty`.
    pub fn check_operand(&self, ctx: &mut Context, value: Value, ty: Type) -> Result<()> {
        ctx.expect_type(value, ty)?;
        let function = self.builder(ctx)?.function()?;
        let asm = matches!(ctx.constant_kind(value), Some(ConstantKind::InlineAsm(_)));
        ensure!(!asm, Value, "inline asm can only be called");
        if self.is_dropping(ctx) {
            ctx.check_usable(value, function)
        } else {
            ctx.check_visible(value, function)
        }
    }
}

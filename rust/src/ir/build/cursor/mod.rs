//! A builder's state between calls: its position, its variables and its open structured forms.
//!
//! The context may be edited in any way between two calls, so every id here is `Held`.

mod dropped;
mod flow;
mod forest;
mod forms;
mod loops;
mod variables;

use self::dropped::move_to_limbo;
use self::forms::{ClosedIf, Form};
pub use self::variables::Variable;
use self::variables::Variables;
use super::site::Place;
use crate::ir::*;
use crate::{ensure, error};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Spot {
    End(Held<Block>),
    Before(Held<Inst>),
}

/// The end of a block that had no terminator at this epoch.
#[derive(Clone, Copy)]
struct OpenEnd {
    epoch: u64,
    block: Block,
    function: Global,
}

pub struct Cursor {
    /// Only `go_to` changes it.
    spot: Spot,
    known_end: Option<OpenEnd>,
    fold: bool,
    /// The `!dbg` of what is built.
    pub location: Option<Held<Md>>,
    forms: Vec<Form>,
    /// Which of the forms are loops.
    loops: Vec<usize>,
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
    #[inline(always)]
    fn of(ctx: &Context, position: Position) -> Result<Spot> {
        let detached = || error!(Value, "a builder cannot be placed in detached code");
        let (block, next) = ctx.resolve_position(position).ok_or_else(detached)?;
        ctx[block].function.ok_or_else(detached)?;
        Ok(next.map_or_else(|| Spot::End(ctx.hold(block)), |next| Spot::Before(ctx.hold(next))))
    }
}

#[inline(always)]
fn check_name(name: &[u8]) -> Result<()> {
    if name.is_empty() || Context::is_local_name(name) { Ok(()) } else { Context::check_local_name(name) }
}

#[inline(never)]
fn give_name(ctx: &mut Context, inst: Inst, name: &[u8]) -> Result<()> {
    if ctx[inst].ty == Type::VOID {
        ctx.delete_inst(inst);
        return Err(error!(Value, "an instruction with no result cannot be named"));
    }
    ctx.name_new(inst.into(), ctx[inst].block.and_then(|block| ctx[block].function), name);
    Ok(())
}

impl Cursor {
    pub fn new(ctx: &Context, position: Position, fold: bool) -> Result<Cursor> {
        Ok(Cursor {
            spot: Spot::of(ctx, position)?,
            known_end: None,
            fold,
            location: None,
            forms: Vec::new(),
            loops: Vec::new(),
            last_if: None,
            dead_end: None,
            limbo: None,
            last_entry_alloca: None,
            variables: Variables::default(),
        })
    }

    #[inline(always)]
    fn go_to(&mut self, spot: Spot) {
        (self.spot, self.known_end) = (spot, None);
    }

    #[inline]
    pub fn move_to(&mut self, ctx: &Context, position: Position) -> Result<()> {
        self.go_to(Spot::of(ctx, position)?);
        Ok(())
    }

    #[inline(always)]
    pub fn builder<'c>(&self, ctx: &'c mut Context) -> Result<Builder<'c>> {
        let position = match self.spot {
            Spot::End(block) => block.get(ctx).map(Position::End),
            Spot::Before(inst) => inst.get(ctx).map(Position::Before),
        };
        let position = position.map_err(|error| error.within("at the builder's position"))?;
        let location = self.location.and_then(|location| location.live(ctx));
        Ok(Builder { ctx, position, fold: self.fold, location })
    }

    #[inline]
    pub fn block(&self, ctx: &mut Context) -> Result<Block> {
        Ok(self.whereabouts(ctx)?.1)
    }

    #[inline(always)]
    fn whereabouts(&self, ctx: &mut Context) -> Result<(Global, Block)> {
        if let Spot::End(block) = self.spot
            && let Some(block) = block.live(ctx)
            && let Some(function) = ctx[block].function
        {
            return Ok((function, block));
        }
        self.builder(ctx)?.place().map(|(function, block, _)| (function, block))
    }

    /// Whether the position is the end of a block that has no terminator.
    #[inline(always)]
    pub fn find_open_end(&mut self, ctx: &Context) -> Option<Place> {
        let OpenEnd { block, function, .. } = match self.known_end {
            Some(end) if end.epoch == ctx.epoch() => end,
            _ => *self.known_end.insert(self.open_end(ctx)?),
        };
        debug_assert!(self.open_end(ctx).is_some_and(|end| (end.block, end.function) == (block, function)));
        Some(Place { function, block, position: Position::End(block), is_plain: true, limbo: None })
    }

    #[inline(always)]
    fn open_end(&self, ctx: &Context) -> Option<OpenEnd> {
        let Spot::End(block) = self.spot else { return None };
        let block = block.live(ctx)?;
        let BlockData { last, function, .. } = ctx[block];
        let is_open = last.is_none_or(|last| !ctx[last].opcode.is_terminator());
        is_open.then_some(OpenEnd { epoch: ctx.epoch(), block, function: function? })
    }

    #[inline(never)]
    fn other_place(&mut self, ctx: &mut Context) -> Result<Place> {
        let builder = self.builder(ctx)?;
        let (position, (function, block, _)) = (builder.position, builder.place()?);
        if self.is_dropping(ctx) {
            return Ok(self.passing_place(ctx, function));
        }
        Ok(Place { function, block, position, is_plain: false, limbo: None })
    }

    /// Checks that an ordinary instruction may go at the position.
    #[inline]
    fn check_room(&self, ctx: &mut Context) -> Result<()> {
        if self.open_end(ctx).is_some() {
            Ok(())
        } else {
            self.builder(ctx)?.check_place(Opcode::Freeze, &[])
        }
    }

    /// Runs `make`, which gives a new instruction or a constant, and names the instruction.
    pub fn build(
        &mut self,
        ctx: &mut Context,
        name: &[u8],
        make: impl FnOnce(Site) -> Result<Value>,
    ) -> Result<Value> {
        check_name(name)?;
        let place = match self.find_open_end(ctx) {
            Some(place) => place,
            None => self.other_place(ctx)?,
        };
        let made = make(self.site(ctx, place));
        if let Some(limbo) = place.limbo {
            move_to_limbo(ctx, place.block, limbo);
        }
        let value = made?;
        if let Some(inst) = value.as_inst() {
            self.finish(ctx, inst, ctx[inst].opcode, name)?;
        }
        Ok(value)
    }

    /// As `build`, at the open end that was just found, where `make` gives a constant or an `opcode`.
    #[inline(always)]
    pub fn append(
        &mut self,
        ctx: &mut Context,
        place: Place,
        opcode: Opcode,
        name: &[u8],
        make: impl FnOnce(Site) -> Result<Value>,
    ) -> Result<Value> {
        check_name(name)?;
        let value = make(self.site(ctx, place))?;
        if let Some(inst) = value.as_inst() {
            debug_assert_eq!(ctx[inst].opcode, opcode);
            self.finish(ctx, inst, opcode, name)?;
        }
        if let Some(end) = self.known_end.as_mut().filter(|_| !opcode.is_terminator()) {
            end.epoch = ctx.epoch();
        }
        Ok(value)
    }

    #[inline(always)]
    fn site<'c>(&self, ctx: &'c mut Context, place: Place) -> Site<'c> {
        let location = if let Some(location) = self.location { location.live(ctx) } else { None };
        Site { ctx, place, fold: self.fold, location }
    }

    /// Names a new instruction and follows its edges, or else erases it.
    #[inline(always)]
    fn finish(&mut self, ctx: &mut Context, inst: Inst, opcode: Opcode, name: &[u8]) -> Result<()> {
        if !name.is_empty() {
            give_name(ctx, inst, name)?;
        }
        if opcode.is_terminator() && !self.variables.flow.is_empty() {
            self.variables.follow_edges(ctx, inst).inspect_err(|_| ctx.delete_inst(inst))?;
        }
        Ok(())
    }

    /// As `build`, for an `alloca` that goes at the start of the entry block.
    pub fn build_in_entry(
        &mut self,
        ctx: &mut Context,
        name: &[u8],
        make: impl FnOnce(Site) -> Result<Value>,
    ) -> Result<Value> {
        let last = self.last_entry_alloca;
        let value = self.build(ctx, name, |mut site| {
            let ctx = &*site.ctx;
            if let (None, Some(entry)) = (site.place.limbo, ctx[site.function()].first) {
                let last = last.and_then(|it| it.live(ctx)).filter(|&it| ctx[it].block == Some(entry));
                let start = ctx[entry].first.map_or(Position::End(entry), Position::Before);
                let position = last.map_or(start, Position::After);
                site.place = Place { block: entry, position, is_plain: false, ..site.place };
            }
            make(site)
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
        let (function, _) = self.whereabouts(ctx)?;
        let asm = matches!(ctx.constant_kind(value), Some(ConstantKind::InlineAsm(_)));
        ensure!(!asm, Value, "inline asm can only be called");
        match ctx.check_visible(value, function) {
            Err(_) if self.is_dropping(ctx) => ctx.check_usable(value, function),
            checked => checked,
        }
    }
}

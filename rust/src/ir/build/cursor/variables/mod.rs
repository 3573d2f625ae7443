//! Variables that become SSA as they are read: declaring and setting them, and following the builder's new edges.

mod lookup;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use self::lookup::DEEP;
use super::flow::{Flow, LoopId, Serial};
use super::{Cursor, Spot};
use crate::ir::*;
use crate::{ensure, error};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variable(usize);

struct Declaration {
    ty: Held<Type>,
    function: Held<Global>,
    name: Text,
    /// The last value that it was set to in each block, in order.
    sets: Vec<(Serial, Assignment)>,
    /// No look-up has passed a block from this one on.
    unvisited_from: Serial,
}

#[derive(Clone, Copy)]
struct Assignment {
    value: Held<Value>,
    /// The instruction that it follows in its block.
    after: Option<Held<Inst>>,
}

/// A phi that has no entries yet.
#[derive(Clone, Copy)]
struct EmptyPhi {
    variable: Variable,
    phi: Held<Inst>,
}

type OpenPhis = Vec<(Variable, Held<Inst>)>;
type EmptyPhis = SmallVec<[EmptyPhi; 4]>;

enum Undo {
    /// With the value that it replaced.
    Set(Option<Assignment>),
    Found,
}

#[derive(Default)]
pub(super) struct Variables {
    pub flow: Flow,
    declarations: Vec<Declaration>,
    /// The outcomes of look-ups, which can be made again if they are erased.
    found: FxHashMap<(Variable, Serial), Held<Value>>,
    /// The phis that each new edge to their block extends.
    open_phis: FxHashMap<Serial, OpenPhis>,
    /// The phis of deep loops.
    put_off: EmptyPhis,
    /// The phis that were made here and that the user has not seen. Only these may be removed.
    unseen: FxHashSet<Held<Inst>>,
    /// What took the place of each removed phi.
    replaced: FxHashMap<Held<Value>, Held<Value>>,
    /// What was set and found in transactions, each with its stamp.
    journal: Vec<(u64, Variable, Serial, Undo)>,
}

/// Poison for the few types that have no zero.
fn starting_value(ctx: &mut Context, ty: Type) -> Value {
    if ctx.check_zero_type(ty).is_ok() { ctx.zero(ty) } else { ctx.poison(ty) }
}

impl Cursor {
    pub fn add_variable(
        &mut self,
        ctx: &mut Context,
        ty: Type,
        initial: Option<Value>,
        name: &[u8],
    ) -> Result<Variable> {
        ensure!(ctx.is_data(ty), Type, "a variable cannot be of type ", ty);
        Context::check_local_name(name)?;
        let function = self.builder(ctx)?.function()?;
        let initial = initial.unwrap_or_else(|| starting_value(ctx, ty));
        let declarations = &mut self.variables.declarations;
        let variable = Variable(declarations.len());
        let (ty, function) = (ctx.hold(ty), ctx.hold(function));
        declarations.push(Declaration {
            ty,
            function,
            name: name.into(),
            sets: Vec::new(),
            unvisited_from: 0,
        });
        self.set_variable(ctx, variable, initial).map(|()| variable)
    }

    #[inline]
    pub fn variable_type(&self, ctx: &Context, variable: Variable) -> Result<Type> {
        self.variables.declarations[variable.0].ty.get(ctx)
    }

    pub fn set_variable(&mut self, ctx: &mut Context, variable: Variable, value: Value) -> Result<()> {
        let block = self.block_for(ctx, variable)?;
        self.check_operand(ctx, value, self.variable_type(ctx, variable)?)?;
        self.last_if = None;
        if !self.is_dropping(ctx) {
            self.check_room(ctx)?;
            self.variables.catch_up(ctx);
            let after = match self.spot {
                Spot::End(_) => ctx[block].last,
                Spot::Before(next) => {
                    self.variables.check_not_set_later(ctx, variable, next.id())?;
                    self.variables.check_not_read_later(ctx, variable, block)?;
                    ctx[next.id()].previous
                }
            };
            let assignment = Assignment { value: ctx.hold(value), after: after.map(|it| ctx.hold(it)) };
            self.variables.set(ctx, variable, block, assignment);
        }
        Ok(())
    }

    pub fn get_variable(&mut self, ctx: &mut Context, variable: Variable) -> Result<Value> {
        let (block, ty) = (self.block_for(ctx, variable)?, self.variable_type(ctx, variable)?);
        self.last_if = None;
        if self.is_dropping(ctx) {
            return Ok(ctx.poison(ty));
        }
        self.variables.catch_up(ctx);
        if let Spot::Before(next) = self.spot {
            self.variables.check_not_set_later(ctx, variable, next.id())?;
        }
        let value = self.variables.read(ctx, variable, block)?;
        if let Some(phi) = value.as_inst().filter(|&inst| ctx[inst].opcode == Opcode::Phi) {
            self.variables.unseen.remove(&ctx.hold(phi));
        }
        Ok(value)
    }

    /// For a terminator that has just gained its last successor.
    pub fn follow_new_edge(&mut self, ctx: &mut Context, terminator: Inst) -> Result<()> {
        let phis = self.variables.note_edges(
            ctx,
            terminator,
            std::iter::once(ctx.operands(terminator).len() - 1),
        )?;
        self.variables.extend_phis(ctx, terminator, phis)
    }

    #[inline]
    fn block_for(&self, ctx: &mut Context, variable: Variable) -> Result<Block> {
        let (function, block) = self.whereabouts(ctx)?;
        let home = self.variables.declarations[variable.0].function.get(ctx)?;
        ensure!(
            home == function,
            Value,
            "the variable belongs to ",
            home,
            ", but its builder is in ",
            function
        );
        Ok(block)
    }
}

impl Variables {
    pub fn end_loop(&mut self, ctx: &mut Context, id: LoopId) -> Result<()> {
        let header = self.flow.end_loop(ctx, id);
        let phis = self.open_phis.remove(&header).unwrap_or_default();
        self.remove_trivial(ctx, phis.into_iter().map(|(_, phi)| phi).collect());
        if self.flow.depth(id) > DEEP || self.put_off.is_empty() {
            return Ok(());
        }
        self.catch_up(ctx);
        let mut phis = std::mem::take(&mut self.put_off);
        self.fill(ctx, &mut phis)
    }

    /// Gives the open phis of a new terminator's successors their entries. A failure changes nothing.
    pub fn follow_edges(&mut self, ctx: &mut Context, terminator: Inst) -> Result<()> {
        let phis = self.note_edges(ctx, terminator, ctx.successor_indices(terminator))?;
        self.extend_phis(ctx, terminator, phis)
    }

    /// The open phis of the successors among these operands.
    #[inline]
    fn note_edges(
        &mut self,
        ctx: &Context,
        terminator: Inst,
        indices: impl Iterator<Item = usize>,
    ) -> Result<OpenPhis> {
        let mut phis = Vec::new();
        for index in indices {
            let Some(to) = ctx.operand(terminator, index).as_block() else { continue };
            if let Some(open) = self.flow.add_edge(ctx, to)?.and_then(|to| self.open_phis.get(&to)) {
                phis.extend_from_slice(open);
            }
        }
        Ok(phis)
    }

    #[inline]
    fn extend_phis(&mut self, ctx: &mut Context, terminator: Inst, phis: OpenPhis) -> Result<()> {
        let Some(from) = ctx[terminator].block.filter(|_| !phis.is_empty()) else { return Ok(()) };
        self.catch_up(ctx);
        ctx.atomically(|ctx| {
            for (variable, phi) in phis {
                if let Some(phi) = phi.live(ctx) {
                    let value = self.read(ctx, variable, from)?;
                    ctx.push_incoming(phi, value, from);
                }
            }
            Ok(())
        })
    }

    /// Only a block's last value is kept, so it is known only from where that was set.
    #[cold]
    fn check_not_set_later(&self, ctx: &Context, variable: Variable, next: Inst) -> Result<()> {
        let (declaration, block) = (&self.declarations[variable.0], ctx[next].block);
        let index = block.and_then(|block| declaration.search(self.flow.find(ctx, block)?).ok());
        let after = index.and_then(|index| declaration.sets[index].1.after?.live(ctx));
        let is_set_later =
            after.is_some_and(|after| ctx[after].block == block && !ctx.comes_before(after, next));
        ensure!(
            !is_set_later,
            Value,
            "the variable is set further down this block, so it can't be used before ",
            next
        );
        Ok(())
    }

    #[cold]
    fn check_not_read_later(&self, ctx: &Context, variable: Variable, block: Block) -> Result<()> {
        let was_passed = |serial| self.found.contains_key(&(variable, serial));
        match ctx.successors(block).find(|&next| self.flow.find(ctx, next).is_some_and(was_passed)) {
            Some(next) => Err(error!(
                Value,
                "the variable was already read through ", next, ", which follows; set it first"
            )),
            None => Ok(()),
        }
    }

    fn set(&mut self, ctx: &mut Context, variable: Variable, block: Block, value: Assignment) {
        let serial = self.flow.build_in(ctx, block);
        let declaration = &mut self.declarations[variable.0];
        let old = match declaration.search(serial) {
            Ok(index) => Some(std::mem::replace(&mut declaration.sets[index].1, value)),
            Err(index) => {
                declaration.sets.insert(index, (serial, value));
                None
            }
        };
        self.note(ctx, variable, serial, Undo::Set(old));
    }

    #[inline]
    fn note(&mut self, ctx: &mut Context, variable: Variable, serial: Serial, undo: Undo) {
        if let Some(stamp) = ctx.stamp() {
            self.journal.push((stamp, variable, serial, undo));
        }
    }

    /// Takes back what was set and found in transactions that were reverted.
    #[inline]
    fn catch_up(&mut self, ctx: &mut Context) {
        while let Some((_, variable, serial, undo)) = self.journal.pop_if(|entry| ctx.was_undone(entry.0)) {
            let declaration = &mut self.declarations[variable.0];
            match (undo, declaration.search(serial)) {
                (Undo::Found, _) => _ = self.found.remove(&(variable, serial)),
                (Undo::Set(Some(old)), Ok(index)) => declaration.sets[index].1 = old,
                (Undo::Set(None), Ok(index)) => _ = declaration.sets.remove(index),
                (Undo::Set(_), Err(_)) => {}
            }
        }
        if ctx.transaction_depth() == 0 {
            self.journal.clear();
        }
    }
}

impl Declaration {
    /// As a binary search of `sets`. Most questions are about its end.
    #[inline]
    fn search(&self, serial: Serial) -> Result<usize, usize> {
        match self.sets.last() {
            Some(&(last, _)) if last < serial => Err(self.sets.len()),
            Some(&(last, _)) if last == serial => Ok(self.sets.len() - 1),
            _ => self.sets.binary_search_by_key(&serial, |it| it.0),
        }
    }
}

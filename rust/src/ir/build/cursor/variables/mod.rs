//! Variables that become SSA as they are read: declaring and setting them, and following the builder's new edges.

mod lookup;
mod revisits;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use self::lookup::DEEP;
use self::revisits::{Revisits, Time, is_below};
use super::flow::{Flow, LoopId, Serial};
use super::{Cursor, Spot};
use crate::ensure;
use crate::ir::*;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variable(usize);

struct Declaration {
    ty: Held<Type>,
    function: Held<Global>,
    name: Text,
    /// The last value that it was set to in each block, in order.
    sets: Vec<(Serial, Assignment)>,
    /// The blocks in which it was read before it was set there, in order.
    reads: Vec<(Serial, Read)>,
    /// No look-up has passed a block from this one on.
    unvisited_from: Serial,
    /// Whether its look-ups may pass over blocks without a mark.
    skips_blocks: bool,
}

#[derive(Clone, Copy)]
struct Assignment {
    value: Held<Value>,
    /// The instruction that it follows in its block.
    after: Option<Held<Inst>>,
    /// The instruction that its last read in that block follows.
    read_after: Option<Held<Inst>>,
    /// Whether a form has opened above it. The value at the end of the block's first part is then unknown.
    is_cut_off: bool,
}

#[derive(Clone, Copy)]
struct Read {
    /// The instruction that the block's last one follows.
    after: Option<Held<Inst>>,
    /// Of the block's first.
    time: Time,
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
    Read(Option<Read>),
    Found,
}

#[derive(Default)]
pub(super) struct Variables {
    pub flow: Flow,
    declarations: Vec<Declaration>,
    /// The outcomes of look-ups, which can be made again if they are erased.
    found: FxHashMap<(Variable, Serial), (Held<Value>, Time)>,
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
    revisits: Revisits,
}

/// Poison for the few types that have no zero.
fn starting_value(ctx: &mut Context, ty: Type) -> Value {
    if ctx.check_zero_type(ty).is_ok() { ctx.zero(ty) } else { ctx.poison(ty) }
}

/// What marks a place in a block: the instruction before it. A phi may be removed, and nothing goes above one.
#[inline]
fn anchor(ctx: &Context, previous: Option<Inst>) -> Option<Held<Inst>> {
    previous.filter(|&it| ctx[it].opcode != Opcode::Phi).map(|it| ctx.hold(it))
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
            reads: Vec::new(),
            unvisited_from: 0,
            skips_blocks: true,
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
                    self.variables.check_not_read_later(ctx, variable, next.id())?;
                    ctx[next.id()].previous
                }
            };
            self.variables.check_open_insertions(ctx, variable)?;
            let (value, after) = (ctx.hold(value), anchor(ctx, after));
            let serial = self.variables.flow.build_in(ctx, block);
            let assignment = Assignment { value, after, read_after: None, is_cut_off: false };
            self.variables.set_in(ctx, variable, serial, assignment);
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
        let value = match self.spot {
            Spot::End(_) => self.variables.read_at_end(ctx, variable, block)?,
            Spot::Before(next) => self.variables.read_before(ctx, variable, block, next.id())?,
        };
        if let Some(phi) = value.as_inst().filter(|&inst| ctx[inst].opcode == Opcode::Phi) {
            self.variables.unseen.remove(&ctx.hold(phi));
        }
        Ok(value)
    }

    /// For a terminator that has just gained its last successor.
    pub fn follow_new_edge(&mut self, ctx: &mut Context, terminator: Inst) -> Result<()> {
        let last = ctx.operands(terminator).len() - 1;
        self.variables.check_late_edges(ctx, terminator, last)?;
        let phis = self.variables.note_edges(ctx, terminator, std::iter::once(last))?;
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
        self.check_late_edges(ctx, terminator, 0)?;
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

    #[inline]
    fn read_at_end(&mut self, ctx: &mut Context, variable: Variable, block: Block) -> Result<Value> {
        let after = anchor(ctx, ctx[block].last);
        if let Some((last, assignment)) = self.declarations[variable.0].sets.last_mut()
            && self.flow.find(ctx, block) == Some(*last)
            && let Some(value) = assignment.value.live(ctx)
            && !assignment.is_cut_off
            && ctx.transaction_depth() == 0
        {
            assignment.read_after = after;
            return Ok(value);
        }
        let value = self.read(ctx, variable, block)?;
        self.note_read(ctx, variable, block, after);
        Ok(value)
    }

    #[cold]
    fn read_before(
        &mut self,
        ctx: &mut Context,
        variable: Variable,
        block: Block,
        next: Inst,
    ) -> Result<Value> {
        self.check_not_set_later(ctx, variable, next)?;
        let (value, serial) = (self.read(ctx, variable, block)?, self.flow.serial(ctx, block));
        if !is_below(ctx, self.declarations[variable.0].last_read_in(serial), next) {
            self.note_read(ctx, variable, block, anchor(ctx, ctx[next].previous));
        }
        Ok(value)
    }

    #[inline]
    fn note_read(&mut self, ctx: &mut Context, variable: Variable, block: Block, after: Option<Held<Inst>>) {
        let serial = self.flow.serial(ctx, block);
        match self.declarations[variable.0].assignment_in(serial) {
            Some(it) => self.set_in(ctx, variable, serial, Assignment { read_after: after, ..it }),
            None => self.read_in(ctx, variable, serial, Read { after, time: self.revisits.now() }),
        }
    }

    #[inline]
    fn set_in(&mut self, ctx: &mut Context, variable: Variable, serial: Serial, assignment: Assignment) {
        let old = put(&mut self.declarations[variable.0].sets, serial, |_| assignment);
        if old.is_none() {
            self.revisits.note_use(variable, serial);
        }
        self.note(ctx, variable, serial, Undo::Set(old));
    }

    #[inline]
    fn read_in(&mut self, ctx: &mut Context, variable: Variable, serial: Serial, read: Read) {
        let with_first_time =
            |old: Option<Read>| Read { time: old.unwrap_or(read).time.min(read.time), ..read };
        let old = put(&mut self.declarations[variable.0].reads, serial, with_first_time);
        if old.is_none() {
            self.revisits.note_use(variable, serial);
        }
        self.note(ctx, variable, serial, Undo::Read(old));
    }

    #[inline]
    fn note(&mut self, ctx: &mut Context, variable: Variable, serial: Serial, undo: Undo) {
        if let Some(stamp) = ctx.stamp() {
            self.journal.push((stamp, variable, serial, undo));
        }
    }

    /// Takes back what was set, read and found in transactions that were reverted.
    #[inline]
    fn catch_up(&mut self, ctx: &mut Context) {
        while let Some((_, variable, serial, undo)) = self.journal.pop_if(|entry| ctx.was_undone(entry.0)) {
            let declaration = &mut self.declarations[variable.0];
            match undo {
                Undo::Found => _ = self.found.remove(&(variable, serial)),
                Undo::Set(old) => put_back(&mut declaration.sets, serial, old),
                Undo::Read(old) => put_back(&mut declaration.reads, serial, old),
            }
        }
        if ctx.transaction_depth() == 0 {
            self.journal.clear();
        }
    }
}

impl Declaration {
    #[inline]
    fn assignment_in(&self, serial: Serial) -> Option<Assignment> {
        search(&self.sets, serial).ok().map(|index| self.sets[index].1)
    }

    /// The instruction that it follows. Reads above the block's assignment do not count.
    fn last_read_in(&self, serial: Serial) -> Option<Held<Inst>> {
        match self.assignment_in(serial) {
            Some(assignment) => assignment.read_after,
            None => self.reads[search(&self.reads, serial).ok()?].1.after,
        }
    }
}

/// As a binary search. Most questions are about the list's end.
#[inline]
fn search<T>(list: &[(Serial, T)], serial: Serial) -> Result<usize, usize> {
    match list.last() {
        Some(&(last, _)) if last < serial => Err(list.len()),
        Some(&(last, _)) if last == serial => Ok(list.len() - 1),
        _ => list.binary_search_by_key(&serial, |it| it.0),
    }
}

/// Makes a block's entry from the one that it replaces, and returns that.
#[inline]
fn put<T: Copy>(list: &mut Vec<(Serial, T)>, serial: Serial, make: impl FnOnce(Option<T>) -> T) -> Option<T> {
    match search(list, serial) {
        Ok(index) => {
            let entry = &mut list[index].1;
            Some(std::mem::replace(entry, make(Some(*entry))))
        }
        Err(index) => {
            list.insert(index, (serial, make(None)));
            None
        }
    }
}

fn put_back<T>(list: &mut Vec<(Serial, T)>, serial: Serial, old: Option<T>) {
    match (search(list, serial), old) {
        (Ok(index), Some(old)) => list[index].1 = old,
        (Ok(index), None) => _ = list.remove(index),
        (Err(_), _) => {}
    }
}

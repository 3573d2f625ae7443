//! Variables that become SSA as they are read, after Braun et al., "Simple and Efficient Construction of
//! Static Single Assignment Form", with worklists in place of recursion.
//!
//! A block is sealed when all its edges are known. The blocks of a structured form are, a loop's header
//! once the loop ends. A block that the user made never is: it gets a phi, which each new edge extends.
//! A look-up visits only the blocks where the variable may change, which `flow.rs` finds.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::Cursor;
use super::flow::{Edges, FIRST_CAPACITY, Flow, LoopId, Serial};
use crate::ir::*;
use crate::{ensure, error};

/// In a loop with this many around it, a header's phis get their entries only when all such loops have ended.
/// Otherwise a variable that is read deep in a nest would need a passing phi at every level.
const DEEP: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variable(usize);

struct Declaration {
    ty: Held<Type>,
    function: Held<Global>,
    name: Text,
    /// The last value that it was set to in each block, in order.
    sets: Vec<(Serial, Held<Value>)>,
    /// No look-up has passed a block from this one on.
    unvisited_from: Serial,
}

/// A phi that has no entries yet.
#[derive(Clone, Copy)]
struct EmptyPhi {
    variable: Variable,
    phi: Held<Inst>,
}

type EmptyPhis = SmallVec<[EmptyPhi; 4]>;

enum Undo {
    /// With the value that it replaced.
    Set(Option<Held<Value>>),
    Found,
}

#[derive(Default)]
pub(super) struct Variables {
    pub flow: Flow,
    declarations: Vec<Declaration>,
    /// The outcomes of look-ups, which can be made again if they are erased.
    found: FxHashMap<(Variable, Serial), Held<Value>>,
    /// The phis that each new edge to their block extends.
    open_phis: FxHashMap<Serial, Vec<(Variable, Held<Inst>)>>,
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

/// The one value that a phi can give.
fn only_value(ctx: &Context, phi: Inst) -> Option<Value> {
    let mut only = None;
    for &value in ctx.operands(phi).iter().step_by(2) {
        if value != phi.into() && *only.get_or_insert(value) != value {
            return None;
        }
    }
    only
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
            self.variables.set(ctx, variable, block, value);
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
        let value = self.variables.read(ctx, variable, block)?;
        if let Some(phi) = value.as_inst().filter(|&inst| ctx[inst].opcode == Opcode::Phi) {
            self.variables.unseen.remove(&ctx.hold(phi));
        }
        Ok(value)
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
        let Some(from) = ctx[terminator].block else { return Ok(()) };
        let mut phis = Vec::new();
        for index in ctx.successor_indices(terminator) {
            let Some(to) = ctx.operand(terminator, index).as_block() else { continue };
            if let Some(open) = self.flow.add_edge(ctx, to)?.and_then(|to| self.open_phis.get(&to)) {
                phis.extend_from_slice(open);
            }
        }
        if phis.is_empty() {
            return Ok(());
        }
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

    fn set(&mut self, ctx: &mut Context, variable: Variable, block: Block, value: Value) {
        let (serial, value) = (self.flow.build_in(ctx, block), ctx.hold(value));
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

    /// The latest value in `block`. A failure changes nothing.
    fn read(&mut self, ctx: &mut Context, variable: Variable, block: Block) -> Result<Value> {
        if let Some(&(last, value)) = self.declarations[variable.0].sets.last()
            && self.flow.find(ctx, block) == Some(last)
            && let Some(value) = value.live(ctx)
        {
            return Ok(value);
        }
        let mut phis = EmptyPhis::new();
        let value = self.trace(ctx, variable, block, &mut phis)?;
        if phis.is_empty() {
            return Ok(value);
        }
        let (held, put_off) = (ctx.hold(value), self.put_off.len());
        if let Err(error) = self.fill(ctx, &mut phis) {
            phis.extend(self.put_off.drain(put_off..));
            let made: Vec<Inst> = phis.iter().filter_map(|it| it.phi.live(ctx)).collect();
            made.iter().for_each(|&phi| ctx.truncate_operands(phi, 0));
            made.iter().for_each(|&phi| ctx.delete_inst(phi));
            return Err(error);
        }
        self.successor_of(ctx, held).ok_or_else(|| error!(Internal, "a variable lost its value"))
    }

    /// Gives phis their entries, and adds to the list those that this takes.
    fn fill(&mut self, ctx: &mut Context, phis: &mut EmptyPhis) -> Result<()> {
        let mut filled = 0;
        while let Some(&EmptyPhi { variable, phi }) = phis.get(filled) {
            filled += 1;
            let Some((phi, home)) = phi.live(ctx).and_then(|phi| Some((phi, ctx[phi].block?))) else {
                continue;
            };
            let ways_in = self.flow.predecessors(ctx, home);
            ctx.reserve_operands(phi, 2 * ways_in.len());
            for &from in ways_in.iter().rev() {
                let value = self.trace(ctx, variable, from, phis)?;
                ctx.push_incoming(phi, value, from);
            }
        }
        for empty in phis.iter().rev() {
            if empty.phi.live(ctx).is_some_and(|phi| only_value(ctx, phi).is_some()) {
                self.remove_trivial(ctx, smallvec![empty.phi]);
            }
        }
        Ok(())
    }

    /// Walks back to a known value, or to a new phi that is still empty.
    fn trace(
        &mut self,
        ctx: &mut Context,
        variable: Variable,
        mut block: Block,
        phis: &mut EmptyPhis,
    ) -> Result<Value> {
        let (mut serial, mut passed) = (self.flow.serial(ctx, block), SmallVec::<[Serial; 4]>::new());
        let value = loop {
            let declaration = &self.declarations[variable.0];
            let (ty, sets) = (declaration.ty, &declaration.sets);
            let later = match declaration.search(serial) {
                Ok(index) => {
                    let erased =
                        || error!(Stale, "the value that a variable was set to was erased or undone");
                    break sets[index].1.live(ctx).ok_or_else(erased)?;
                }
                Err(later) => later,
            };
            let (previous, next) = (sets[..later].last().map(|it| it.0), sets.get(later).map(|it| it.0));
            let found = if serial < declaration.unvisited_from {
                self.found.get(&(variable, serial)).copied()
            } else {
                None
            };
            if let Some(value) = found.and_then(|found| self.successor_of(ctx, found)) {
                break value;
            }
            if let Some(dominator) = self.flow.skip_back(ctx, serial, previous, next) {
                (block, serial) = dominator;
                continue;
            }
            passed.push(serial);
            self.flow.rely_on(serial);
            // A longer walk has gone round a cycle that nothing enters.
            if ctx[block].previous.is_none() || passed.len() > self.flow.len() {
                break starting_value(ctx, ty.get(ctx)?);
            }
            match (self.flow.edges(serial), &self.flow.predecessors(ctx, block)[..]) {
                (Edges::Sealed, []) => break starting_value(ctx, ty.get(ctx)?),
                (Edges::Sealed, &[only]) => (block, serial) = (only, self.flow.serial(ctx, only)),
                _ => break self.add_phi(ctx, variable, ty.get(ctx)?, (block, serial), phis).into(),
            }
        };
        for &serial in &passed {
            if self.found.capacity() == 0 {
                self.found.reserve(FIRST_CAPACITY);
            }
            let unvisited_from = &mut self.declarations[variable.0].unvisited_from;
            *unvisited_from = (serial + 1).max(*unvisited_from);
            self.found.insert((variable, serial), ctx.hold(value));
            self.note(ctx, variable, serial, Undo::Found);
        }
        Ok(value)
    }

    /// The value itself, or what has taken its place if it is a phi that was removed.
    #[inline]
    fn successor_of(&mut self, ctx: &Context, mut value: Held<Value>) -> Option<Value> {
        if let Some(live) = value.live(ctx) {
            return Some(live);
        }
        let mut passed = Vec::new();
        while value.live(ctx).is_none() {
            let next = *self.replaced.get(&value)?;
            passed.push(std::mem::replace(&mut value, next));
        }
        for phi in passed {
            self.replaced.insert(phi, value);
        }
        Some(value.id())
    }

    fn add_phi(
        &mut self,
        ctx: &mut Context,
        variable: Variable,
        ty: Type,
        (block, serial): (Block, Serial),
        phis: &mut EmptyPhis,
    ) -> Inst {
        let phi = ctx.create_inst(Opcode::Phi, ty, &[], Flags::NONE, Detail::None);
        ctx.place_inst(phi, ctx[block].first.map_or(Position::End(block), Position::Before));
        ctx.name_new(phi.into(), ctx.function_of(phi), &self.declarations[variable.0].name);
        let empty = EmptyPhi { variable, phi: ctx.hold(phi) };
        self.unseen.insert(empty.phi);
        match self.flow.edges(serial) {
            Edges::Looping(id) if self.flow.depth(id) >= DEEP => self.put_off.push(empty),
            Edges::Looping(_) | Edges::Open => {
                self.open_phis.entry(serial).or_default().push((variable, empty.phi));
                phis.push(empty);
            }
            Edges::Sealed => phis.push(empty),
        }
        phi
    }

    /// Removes the phis that can give only one value, the last in `pending` first, and those that then can.
    fn remove_trivial(&mut self, ctx: &mut Context, mut pending: SmallVec<[Held<Inst>; 4]>) {
        while let Some(held) = pending.pop() {
            let Some(phi) = held.live(ctx).filter(|&phi| ctx[phi].opcode == Opcode::Phi) else { continue };
            if let Some(only) = only_value(ctx, phi)
                && ctx[phi].block.is_some_and(|block| self.flow.is_sealed(ctx, block))
                && self.unseen.remove(&held)
            {
                pending.extend(ctx.users(phi).filter_map(Value::as_inst).map(|user| ctx.hold(user)));
                self.replaced.insert(ctx.hold(phi.into()), ctx.hold(only));
                ctx.replace_uses(phi, only);
                ctx.delete_inst(phi);
            }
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

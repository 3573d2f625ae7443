//! Variables that become SSA as they are read, after Braun et al., "Simple and Efficient Construction of
//! Static Single Assignment Form", with worklists in place of recursion.
//!
//! A block is sealed when all its edges are known. The blocks of a structured form are, a loop's header
//! once the loop ends. A block that the user made never is: it gets a phi, which each new edge extends.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Cursor;
use crate::ir::*;
use crate::{ensure, error};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variable(u32);

struct Declaration {
    ty: Held<Type>,
    function: Held<Global>,
    name: Text,
}

#[derive(Clone, Copy)]
enum Definition {
    Set(Held<Value>),
    /// The outcome of a look-up, which can be made again if it is erased.
    Found(Held<Value>),
}

type Key = (Variable, Held<Block>);

#[derive(Default)]
pub(super) struct Variables {
    declarations: Vec<Declaration>,
    /// The latest value in each block.
    definitions: FxHashMap<Key, Definition>,
    /// Whether a look-up has relied on each seal.
    sealed: FxHashMap<Held<Block>, bool>,
    /// The phis of blocks that are not sealed.
    open_phis: FxHashMap<Held<Block>, Vec<(Variable, Held<Inst>)>>,
    /// The phis that were made here and that the user has not seen. Only these may be removed.
    unseen: FxHashSet<Held<Inst>>,
    /// What took the place of each removed phi.
    replaced: FxHashMap<Held<Value>, Held<Value>>,
    /// The definitions made in transactions, each with its stamp and what it replaced.
    journal: Vec<(u64, Key, Option<Definition>)>,
}

/// Poison for the few types that have no zero.
fn starting_value(ctx: &mut Context, ty: Type) -> Value {
    if ctx.check_zero_type(ty).is_ok() { ctx.zero(ty) } else { ctx.poison(ty) }
}

impl Cursor {
    /// It is zero until it is set.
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
        let variable = Variable(declarations.len() as u32);
        declarations.push(Declaration { ty: ctx.hold(ty), function: ctx.hold(function), name: name.into() });
        self.set_variable(ctx, variable, initial).map(|()| variable)
    }

    pub fn variable_type(&self, ctx: &Context, variable: Variable) -> Result<Type> {
        self.variables.declarations[variable.0 as usize].ty.get(ctx)
    }

    pub fn set_variable(&mut self, ctx: &mut Context, variable: Variable, value: Value) -> Result<()> {
        let block = self.block_for(ctx, variable)?;
        self.check_operand(ctx, value, self.variable_type(ctx, variable)?)?;
        self.last_if = None;
        if !self.is_dropping(ctx) {
            self.builder(ctx)?.check_place(Opcode::Freeze, &[])?;
            self.variables.catch_up(ctx);
            self.variables.define(ctx, variable, block, Definition::Set(ctx.hold(value)));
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
        let value = match self.variables.known(ctx, variable, block)? {
            Some(value) => value,
            None => ctx.atomically(|ctx| self.variables.read(ctx, variable, block))?,
        };
        if let Some(phi) = value.as_inst() {
            self.variables.unseen.remove(&ctx.hold(phi));
        }
        Ok(value)
    }

    fn block_for(&self, ctx: &mut Context, variable: Variable) -> Result<Block> {
        let (function, block, _) = self.builder(ctx)?.place()?;
        let home = self.variables.declarations[variable.0 as usize].function.get(ctx)?;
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
    pub fn seal(&mut self, ctx: &Context, block: Block) {
        self.sealed.entry(ctx.hold(block)).or_insert(false);
    }

    pub fn seal_loop(&mut self, ctx: &mut Context, header: Block) {
        let phis = self.open_phis.remove(&ctx.hold(header)).unwrap_or_default();
        self.sealed.insert(ctx.hold(header), !phis.is_empty());
        self.remove_trivial(ctx, phis.into_iter().map(|(_, phi)| phi).collect());
    }

    #[inline]
    pub fn has_any(&self) -> bool {
        !self.declarations.is_empty()
    }

    /// Gives the open phis of a new terminator's successors their entries. A failure changes nothing.
    pub fn follow_edges(&mut self, ctx: &mut Context, terminator: Inst) -> Result<()> {
        let (Some(from), true) = (ctx[terminator].block, self.has_any()) else {
            return Ok(());
        };
        self.catch_up(ctx);
        let mut phis = Vec::new();
        for to in ctx.inst_successors(terminator) {
            let settled = self.sealed.get(&ctx.hold(to)) == Some(&true);
            ensure!(
                !settled,
                Value,
                "a variable was read through ",
                to,
                ", a block of a structured form; branch to a block of your own"
            );
            phis.extend(self.open_phis.get(&ctx.hold(to)).into_iter().flatten().copied());
        }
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

    fn define(&mut self, ctx: &mut Context, variable: Variable, block: Block, definition: Definition) {
        let key = (variable, ctx.hold(block));
        let old = self.definitions.insert(key, definition);
        self.journal.extend(ctx.stamp().map(|stamp| (stamp, key, old)));
    }

    /// Takes back the definitions of transactions that were reverted.
    fn catch_up(&mut self, ctx: &mut Context) {
        while let Some((_, key, old)) = self.journal.pop_if(|entry| ctx.was_undone(entry.0)) {
            match old {
                Some(old) => self.definitions.insert(key, old),
                None => self.definitions.remove(&key),
            };
        }
        if ctx.stamp().is_none() {
            self.journal.clear();
        }
    }

    fn known(&mut self, ctx: &Context, variable: Variable, block: Block) -> Result<Option<Value>> {
        match self.definitions.get_mut(&(variable, ctx.hold(block))) {
            None => Ok(None),
            Some(Definition::Set(value)) => value
                .live(ctx)
                .map(Some)
                .ok_or_else(|| error!(Stale, "the value that a variable was set to was erased or undone")),
            Some(Definition::Found(found)) => {
                let mut passed = Vec::new();
                while found.live(ctx).is_none()
                    && let Some(&next) = self.replaced.get(found)
                {
                    passed.push(std::mem::replace(found, next));
                }
                self.replaced.extend(passed.into_iter().map(|phi| (phi, *found)));
                Ok(found.live(ctx))
            }
        }
    }

    /// The latest value in `block`.
    fn read(&mut self, ctx: &mut Context, variable: Variable, block: Block) -> Result<Value> {
        let mut phis = Vec::new();
        let found = self.trace(ctx, variable, block, &mut phis)?;
        if phis.is_empty() {
            return Ok(found);
        }
        let mut filled = 0;
        while let Some(&(phi, home)) = phis.get(filled) {
            filled += 1;
            for from in ctx.predecessors(home).collect::<Vec<_>>().into_iter().rev() {
                let value = self.trace(ctx, variable, from, &mut phis)?;
                ctx.push_incoming(phi, value, from);
            }
        }
        self.remove_trivial(ctx, phis.into_iter().map(|(phi, _)| ctx.hold(phi)).collect());
        self.known(ctx, variable, block)?.ok_or_else(|| error!(Internal, "a variable lost its value"))
    }

    /// Walks back over blocks that have one way in, to a known value or to a new phi that is still empty.
    fn trace(
        &mut self,
        ctx: &mut Context,
        variable: Variable,
        mut block: Block,
        phis: &mut Vec<(Inst, Block)>,
    ) -> Result<Value> {
        let Declaration { ty, .. } = self.declarations[variable.0 as usize];
        let mut passed = Vec::new();
        let value = loop {
            if let Some(value) = self.known(ctx, variable, block)? {
                break value;
            }
            passed.push(block);
            let is_entry = ctx[block].previous.is_none();
            let is_sealed =
                self.sealed.get_mut(&ctx.hold(block)).map(|relied_on| *relied_on = true).is_some();
            let ways_in = {
                let mut predecessors = ctx.predecessors(block);
                (predecessors.next(), predecessors.next())
            };
            match ways_in {
                // A longer walk has gone round a cycle that nothing enters.
                _ if is_entry || passed.len() > self.sealed.len() + 1 => {
                    break starting_value(ctx, ty.get(ctx)?);
                }
                (None, _) if is_sealed => break ctx.poison(ty.get(ctx)?),
                (Some(only), None) if is_sealed => block = only,
                _ => {
                    let phi = self.add_phi(ctx, variable, ty.get(ctx)?, block, is_sealed);
                    phis.push((phi, block));
                    break phi.into();
                }
            }
        };
        let found = Definition::Found(ctx.hold(value));
        passed.into_iter().for_each(|block| self.define(ctx, variable, block, found));
        Ok(value)
    }

    fn add_phi(
        &mut self,
        ctx: &mut Context,
        variable: Variable,
        ty: Type,
        block: Block,
        is_sealed: bool,
    ) -> Inst {
        let phi = ctx.create_inst(Opcode::Phi, ty, &[], Flags::NONE, Detail::None);
        ctx.place_inst(phi, ctx[block].first.map_or(Position::End(block), Position::Before));
        ctx.set_name(phi, &self.declarations[variable.0 as usize].name);
        self.unseen.insert(ctx.hold(phi));
        if !is_sealed {
            self.open_phis.entry(ctx.hold(block)).or_default().push((variable, ctx.hold(phi)));
        }
        phi
    }

    /// Removes the phis that can give only one value, the last in `pending` first, and those that then can.
    fn remove_trivial(&mut self, ctx: &mut Context, mut pending: Vec<Held<Inst>>) {
        while let Some(held) = pending.pop() {
            let Some(phi) = held.live(ctx).filter(|_| self.unseen.contains(&held)) else { continue };
            let is_sealed = ctx[phi].block.is_some_and(|block| self.sealed.contains_key(&ctx.hold(block)));
            let only = {
                let mut others =
                    ctx.incoming(phi).map(|(value, _)| value).filter(|&value| value != phi.into());
                others.next().filter(|&first| is_sealed && others.all(|other| other == first))
            };
            if let Some(only) = only {
                pending.extend(ctx.users(phi).filter_map(Value::as_inst).map(|user| ctx.hold(user)));
                self.unseen.remove(&held);
                self.replaced.insert(ctx.hold(phi.into()), ctx.hold(only));
                ctx.replace_uses(phi, only);
                ctx.delete_inst(phi);
            }
        }
    }
}

//! Finding a variable's value, after Braun et al., "Simple and Efficient Construction of Static Single Assignment
//! Form", with worklists in place of recursion.
//!
//! A block is sealed when all its edges are known. The blocks of a structured form are, a loop's header
//! once the loop ends. A block that the user made never is: it gets a phi, which each new edge extends.
//! A look-up visits only the blocks where the variable may change, which `flow.rs` finds.

use smallvec::{SmallVec, smallvec};

use super::revisits::set_further_down;
use super::{EmptyPhi, EmptyPhis, Undo, Variable, Variables, search, starting_value};
use crate::error;
use crate::ir::build::cursor::flow::{Edges, FIRST_CAPACITY, Serial};
use crate::ir::*;

/// In a loop with this many around it, a header's phis get their entries only when all such loops have ended.
/// Otherwise a variable that is read deep in a nest would need a passing phi at every level.
pub(super) const DEEP: usize = 8;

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

impl Variables {
    /// The latest value in `block`. A failure changes nothing.
    pub(super) fn read(&mut self, ctx: &mut Context, variable: Variable, block: Block) -> Result<Value> {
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
    pub(super) fn fill(&mut self, ctx: &mut Context, phis: &mut EmptyPhis) -> Result<()> {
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
            let (ty, sets, skips_blocks) = (declaration.ty, &declaration.sets, declaration.skips_blocks);
            let later = match search(sets, serial) {
                Ok(index) if sets[index].1.is_cut_off => return Err(set_further_down()),
                Ok(index) => {
                    let erased =
                        || error!(Stale, "the value that a variable was set to was erased or undone");
                    break sets[index].1.value.live(ctx).ok_or_else(erased)?;
                }
                Err(later) => later,
            };
            let (previous, next) = (sets[..later].last().map(|it| it.0), sets.get(later).map(|it| it.0));
            let found = if serial < declaration.unvisited_from {
                self.found.get(&(variable, serial)).map(|it| it.0)
            } else {
                None
            };
            if let Some(value) = found.and_then(|found| self.successor_of(ctx, found)) {
                break value;
            }
            if skips_blocks && let Some(dominator) = self.flow.skip_back(ctx, serial, previous, next) {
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
            self.found.insert((variable, serial), (ctx.hold(value), self.revisits.now()));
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
    pub(super) fn remove_trivial(&mut self, ctx: &mut Context, mut pending: SmallVec<[Held<Inst>; 4]>) {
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

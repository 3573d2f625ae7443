//! The three linked lists: instructions in a block, blocks in a function, globals in a module.

use super::names::Scope;
use super::tracker::Change;
use crate::ir::*;

/// Where an instruction goes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Position {
    /// Between the instruction and the debug records before it.
    Before(Inst),
    /// Before the debug records that follow the instruction.
    After(Inst),
    End(Block),
}

/// Splices `$id` into the list of `$owner`, before `$before` or at the end.
macro_rules! link {
    ($arena:expr, $owner:expr, $id:ident, $before:ident) => {{
        let previous = match $before {
            Some(next) => $arena[next].previous.replace($id),
            None => $owner.last.replace($id),
        };
        match previous {
            Some(previous) => $arena[previous].next = Some($id),
            None => $owner.first = Some($id),
        }
        let data = &mut $arena[$id];
        (data.previous, data.next) = (previous, $before);
    }};
}

macro_rules! unlink {
    ($arena:expr, $owner:expr, $id:ident) => {{
        let (previous, next) = ($arena[$id].previous.take(), $arena[$id].next.take());
        match previous {
            Some(previous) => $arena[previous].next = next,
            None => $owner.first = next,
        }
        match next {
            Some(next) => $arena[next].previous = previous,
            None => $owner.last = previous,
        }
    }};
}

impl Context {
    /// The block, and the instruction that would follow. `None` beside a detached instruction.
    #[inline]
    pub fn resolve_position(&self, position: Position) -> Option<(Block, Option<Inst>)> {
        match position {
            Position::End(block) => Some((block, None)),
            Position::Before(next) => Some((self.insts[next].block?, Some(next))),
            Position::After(previous) => Some((self.insts[previous].block?, self.insts[previous].next)),
        }
    }

    /// Places or moves an instruction. The position must be in a block, and not beside `inst` itself.
    /// Debug records stay where they are, and a name that is taken gets a suffix.
    #[inline]
    pub fn place_inst(&mut self, inst: Inst, position: Position) {
        if self.insts[inst].block.is_some() {
            self.detach_inst(inst);
        }
        let (block, before) = self.resolve_position(position).expect("a position in a block");
        self.raw_link_inst(inst, block, before);
        self.log(Change::InstLinked(inst));
        if self.extras.names.get(inst).is_some()
            && let Some(function) = self.blocks[block].function
        {
            self.add_symbol(Scope::Function(function), inst.into());
        }
        if !self.debug_records.is_empty()
            && !matches!(position, Position::After(_))
            && self.insts[inst].opcode != Opcode::Phi
        {
            self.move_debug_records(before.map_or(block.into(), Value::from), inst.into());
        }
    }

    /// Takes an instruction out of its block, if it has one. It keeps its operands, uses and name.
    pub fn detach_inst(&mut self, inst: Inst) {
        let InstData { block: Some(block), next: before, .. } = self.insts[inst] else { return };
        self.move_debug_records(inst.into(), before.map_or(block.into(), Value::from));
        if let Some(function) = self.blocks[block].function {
            self.remove_symbol(Scope::Function(function), inst.into());
        }
        self.raw_unlink_inst(inst);
        self.log(Change::InstUnlinked { inst, block, before });
    }

    /// Moves `first` and all after it to the end of another block, with their debug records.
    pub fn move_tail(&mut self, first: Inst, to: Block) {
        let Some(block) = self.insts[first].block else { return };
        let is_empty = self.blocks[to].first.is_none() && !self.debug_records.contains_key(&to.into());
        if is_empty && self.blocks[to].function == self.blocks[block].function {
            self.splice_tail(first, block, to);
            return self.move_debug_records(block.into(), to.into());
        }
        let mut rest = Some(first);
        while let Some(inst) = rest {
            rest = self.insts[inst].next;
            let records = self.take_debug_records(inst);
            self.detach_inst(inst);
            self.set_debug_records(inst, records);
            self.place_inst(inst, Position::End(to));
        }
        self.move_debug_records(block.into(), to.into());
    }

    /// In an empty block of the same function, the instructions keep their links, order and names.
    fn splice_tail(&mut self, first: Inst, from: Block, to: Block) {
        let previous = self.insts[first].previous.take();
        match previous {
            Some(previous) => self.insts[previous].next = None,
            None => self.blocks[from].first = None,
        }
        let last = std::mem::replace(&mut self.blocks[from].last, previous);
        (self.blocks[to].first, self.blocks[to].last) = (Some(first), last);
        let mut rest = Some(first);
        while let Some(inst) = rest {
            let data = &mut self.insts[inst];
            (data.block, rest) = (Some(to), data.next);
        }
        self.log(Change::TailMoved { first, from });
    }

    pub(super) fn undo_tail_move(&mut self, first: Inst, from: Block) {
        let mut rest = Some(first);
        while let Some(inst) = rest {
            rest = self.insts[inst].next;
            self.raw_unlink_inst(inst);
            self.raw_link_inst(inst, from, None);
        }
    }

    /// Places or moves a block, before another block of `function` or at its end.
    pub fn place_block(&mut self, block: Block, function: Global, before: Option<Block>) {
        let arrives = self.blocks[block].function != Some(function);
        if arrives {
            self.detach_block(block);
        } else {
            self.unlink_block(block, function);
        }
        self.raw_link_block(block, function, before);
        self.log(Change::BlockLinked(block));
        if arrives {
            self.for_block_and_insts(block, |ctx, value| ctx.add_symbol(Scope::Function(function), value));
        }
    }

    /// As `place_block`, for one that is detached, empty and unnamed.
    #[inline]
    pub(in crate::ir) fn place_new_block(&mut self, block: Block, function: Global, before: Option<Block>) {
        self.raw_link_block(block, function, before);
        self.log(Change::BlockLinked(block));
    }

    pub fn detach_block(&mut self, block: Block) {
        let Some(function) = self.blocks[block].function else { return };
        self.for_block_and_insts(block, |ctx, value| ctx.remove_symbol(Scope::Function(function), value));
        self.unlink_block(block, function);
    }

    /// Places or moves a global within its own module, before another one or at the end.
    pub fn place_global(&mut self, global: Global, before: Option<Global>) {
        self.detach_global(global);
        self.raw_link_global(global, before);
        self.log(Change::GlobalLinked(global));
        self.add_symbol(Scope::Module(self.globals[global].module), global.into());
    }

    pub fn detach_global(&mut self, global: Global) {
        let GlobalData { placed: true, module, next: before, .. } = self.globals[global] else { return };
        self.remove_symbol(Scope::Module(module), global.into());
        self.raw_unlink_global(global);
        self.log(Change::GlobalUnlinked { global, before });
    }

    fn unlink_block(&mut self, block: Block, function: Global) {
        let before = self.blocks[block].next;
        self.raw_unlink_block(block);
        self.log(Change::BlockUnlinked { block, function, before });
    }

    fn for_block_and_insts(&mut self, block: Block, mut visit: impl FnMut(&mut Self, Value)) {
        visit(self, block.into());
        let mut rest = self.blocks[block].first;
        while let Some(inst) = rest {
            visit(self, inst.into());
            rest = self.insts[inst].next;
        }
    }

    #[inline(always)]
    pub(super) fn raw_link_inst(&mut self, inst: Inst, block: Block, before: Option<Inst>) {
        link!(self.insts, self.blocks[block], inst, before);
        self.insts[inst].block = Some(block);
        self.assign_order(inst);
    }

    pub(super) fn raw_unlink_inst(&mut self, inst: Inst) {
        let Some(block) = self.insts[inst].block.take() else { return };
        unlink!(self.insts, self.blocks[block], inst);
    }

    pub(super) fn raw_link_block(&mut self, block: Block, function: Global, before: Option<Block>) {
        link!(self.blocks, self.globals[function], block, before);
        self.blocks[block].function = Some(function);
    }

    pub(super) fn raw_unlink_block(&mut self, block: Block) {
        let Some(function) = self.blocks[block].function.take() else { return };
        unlink!(self.blocks, self.globals[function], block);
    }

    pub(super) fn raw_link_global(&mut self, global: Global, before: Option<Global>) {
        let module = &mut self.modules[self.globals[global].module];
        link!(self.globals, module, global, before);
        module.detached_globals -= 1;
        self.globals[global].placed = true;
    }

    pub(super) fn raw_unlink_global(&mut self, global: Global) {
        let module = &mut self.modules[self.globals[global].module];
        unlink!(self.globals, module, global);
        module.detached_globals += 1;
        self.globals[global].placed = false;
    }
}

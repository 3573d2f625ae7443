//! Splitting blocks and edges, with phis kept right. Nothing here is checked.

use smallvec::SmallVec;

use crate::ir::*;

impl Context {
    /// Moves `first` and all after it to a new block, which the old one then branches to.
    pub fn split_block(&mut self, first: Inst) -> Block {
        let head = self[first].block.expect("an instruction in a block");
        let tail = self.block_after(head);
        self.move_tail(first, tail);
        if self.terminator(tail).is_some() {
            let in_phi =
                |&slot: &Use| self.user(slot).as_inst().is_some_and(|user| self[user].opcode == Opcode::Phi);
            let mentions: Vec<Use> = self.uses(head).filter(in_phi).collect();
            mentions.into_iter().for_each(|slot| self.set_use(slot, tail.into()));
        }
        self.end_with_branch(head, tail, self.location(first));
        tail
    }

    /// Leads every edge from `from` to `to` through one new block.
    pub fn split_edge(&mut self, from: Block, to: Block) -> Block {
        let terminator = self.terminator(from).expect("a block with an edge");
        let middle = self.block_after(from);
        for index in self.operand_indices(terminator, to.into()) {
            self.set_operand(terminator, index, middle);
        }
        self.end_with_branch(middle, to, self.location(terminator));
        self.edit_entries(to, from, |ctx, phi, indices| {
            ctx.set_operand(phi, indices[0], middle);
            ctx.remove_entries(phi, &indices[1..]);
        });
        middle
    }

    /// Takes every entry for `predecessor` out of the phis of `block`. The others may change order.
    pub fn remove_phi_entries(&mut self, block: Block, predecessor: Block) {
        self.edit_entries(block, predecessor, Self::remove_entries);
    }

    /// Where `value` is among the operands of `inst`, ascending. It takes time in proportion to the operands
    /// or to the uses of `value`, whichever are fewer, so a huge phi or switch costs nothing extra.
    pub fn operand_indices(&self, inst: Inst, value: Value) -> SmallVec<[usize; 4]> {
        let operands = self.operands(inst);
        if operands.len() <= 16 || self.uses(value).nth(operands.len()).is_some() {
            return (0..operands.len()).filter(|&index| operands[index] == value).collect();
        }
        let slots = self.uses(value).filter(|&slot| self.user(slot) == inst.into());
        let mut indices: SmallVec<[usize; 4]> = slots.map(|slot| self.use_index(slot)).collect();
        indices.sort_unstable();
        indices
    }

    /// Calls `edit` with each phi of `block` that names `predecessor`, and the operands where it does.
    fn edit_entries(&mut self, block: Block, predecessor: Block, edit: impl Fn(&mut Self, Inst, &[usize])) {
        let mut rest = self[block].first;
        while let Some(phi) = rest.filter(|&inst| self[inst].opcode == Opcode::Phi) {
            let indices = self.operand_indices(phi, predecessor.into());
            if !indices.is_empty() {
                edit(self, phi, &indices);
            }
            rest = self[phi].next;
        }
    }

    /// Fills the place of each entry with the last one.
    fn remove_entries(&mut self, phi: Inst, block_indices: &[usize]) {
        for &index in block_indices.iter().rev() {
            let last = self.operands(phi).len() - 1;
            self.set_operand(phi, index - 1, self.operand(phi, last - 1));
            self.set_operand(phi, index, self.operand(phi, last));
            self.truncate_operands(phi, last - 1);
        }
    }

    fn block_after(&mut self, block: Block) -> Block {
        let function = self[block].function.expect("a block in a function");
        self.add_block(function, b"", self[block].next)
    }

    fn end_with_branch(&mut self, block: Block, target: Block, location: Option<Md>) {
        let mut builder = Builder::new(self, Position::End(block));
        builder.location = location;
        builder.insert(Opcode::Br, Type::VOID, &[target.into()], Flags::NONE, Detail::None);
    }
}

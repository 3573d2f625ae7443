//! Checked placing, moving and splitting of instructions and blocks.

use crate::ir::*;
use crate::{ensure, error};

impl Context {
    pub fn move_inst(&mut self, inst: Inst, position: Position) -> Result<()> {
        let opcode = self[inst].opcode;
        let detached = || error!(Value, "cannot place ", inst, " beside a detached instruction");
        let (block, next) = self.resolve_position(position).ok_or_else(detached)?;
        let previous = next.map_or(self[block].last, |next| self[next].previous);
        if previous == Some(inst) || next == Some(inst) {
            return Ok(());
        }
        // One terminator may follow another, which it is about to replace.
        let previous = previous.filter(|&it| !(opcode.is_terminator() && self[it].opcode.is_terminator()));
        self.check_neighbours(opcode, block, previous, next).map_err(|error| error.within(opcode))?;
        if let Some(function) = self[block].function.filter(|&it| self.function_of(inst) != Some(it)) {
            self.check_arrival(inst.into(), function, |value| value == inst.into())?;
        }
        self.place_inst(inst, position);
        Ok(())
    }

    /// Checks the operands and users of an instruction or block that joins `function`, with all that `moves`.
    #[inline]
    fn check_arrival(&self, value: Value, function: Global, moves: impl Fn(Value) -> bool) -> Result<()> {
        if let Some(inst) = value.as_inst() {
            let operands = self.operands(inst);
            let mut staying = operands.iter().copied().filter(|&operand| !moves(operand));
            staying
                .try_for_each(|operand| self.check_usable(operand, function))
                .and_then(|()| self.check_roles_in(function, self[inst].opcode, operands))
                .map_err(|error| error.within(inst))?;
        }
        for user in self.users(value).filter_map(Value::as_inst).filter(|&user| !moves(user.into())) {
            if let Some(home) = self.function_of(user).filter(|&home| home != function) {
                return Err(error!(
                    Value,
                    "cannot move ", value, " to ", function, " while ", home, " uses it: ", user
                ));
            }
        }
        Ok(())
    }

    /// Places a block in `function`, before another one of it or at the end.
    pub fn move_block(&mut self, block: Block, function: Global, before: Option<Block>) -> Result<()> {
        if before == Some(block) {
            return Ok(());
        }
        if self[block].function != Some(function) {
            self.check_definable(self.name(function))?;
            let moves = |it: Value| {
                it == block.into() || it.as_inst().is_some_and(|it| self[it].block == Some(block))
            };
            for value in self.insts(block).map(Value::from).chain([block.into()]) {
                self.check_arrival(value, function, moves)?;
            }
            self.give_up_address(block)?;
        }
        self.place_block(block, function, before);
        Ok(())
    }

    /// Places a block just before or after another.
    pub fn move_block_beside(&mut self, block: Block, other: Block, after: bool) -> Result<()> {
        let function = self[other]
            .function
            .ok_or_else(|| error!(Value, "cannot place ", block, " beside a detached block"))?;
        self.move_block(block, function, if after { self[other].next } else { Some(other) })
    }

    pub fn checked_detach_block(&mut self, block: Block) -> Result<()> {
        self.give_up_address(block)?;
        self.detach_block(block);
        Ok(())
    }

    /// A `blockaddress` names the function too, so it cannot follow a block that leaves.
    fn give_up_address(&mut self, block: Block) -> Result<()> {
        let addresses: Vec<Constant> = self.users(block).filter_map(Value::as_constant).collect();
        self.erase(addresses)
    }

    pub fn checked_split_block(&mut self, block: Block, first: Inst, name: &[u8]) -> Result<Block> {
        self.check_splittable(block, name)?;
        ensure!(
            self[first].block == Some(block),
            Value,
            "expected an instruction of ",
            block,
            ", got ",
            first
        );
        let leads = self[first].opcode == Opcode::Phi || self[first].opcode.is_eh_pad();
        ensure!(!leads, Value, "cannot split before ", first, ", which must stay at the start of its block");
        let tail = self.split_block(first);
        self.set_name(tail, name);
        Ok(tail)
    }

    pub fn checked_split_edge(&mut self, from: Block, to: Block, name: &[u8]) -> Result<Block> {
        self.check_splittable(from, name)?;
        let Some(exit) =
            self.terminator(from).filter(|&exit| !self.operand_indices(exit, to.into()).is_empty())
        else {
            return Err(error!(Value, "there is no edge from ", from, " to ", to));
        };
        ensure!(self[exit].opcode != Opcode::IndirectBr, Value, "an edge of an indirectbr cannot be split");
        let pad = self.first_non_phi(to).is_some_and(|first| self[first].opcode.is_eh_pad());
        ensure!(!pad, Value, "the edge to the exception pad ", to, " cannot be split");
        let middle = self.split_edge(from, to);
        self.set_name(middle, name);
        Ok(middle)
    }

    fn check_splittable(&self, block: Block, name: &[u8]) -> Result<()> {
        ensure!(self[block].function.is_some(), Value, "the block ", block, " is detached");
        Self::check_local_name(name)
    }

    pub fn checked_comes_before(&self, first: Inst, second: Inst) -> Result<bool> {
        let together = self[first].block.is_some() && self[first].block == self[second].block;
        ensure!(together, Value, "expected two instructions of one block, got ", first, " and ", second);
        Ok(self.comes_before(first, second))
    }

    /// Erases blocks of `function` that may use each other.
    pub fn erase_blocks(&mut self, function: Global, blocks: &[Block]) -> Result<()> {
        blocks.iter().try_for_each(|&block| self.check_usable(block.into(), function))?;
        self.erase(blocks.iter().copied())
    }
}

//! Walking the IR: parents, lists, edges and phis.

use std::iter::successors;

use super::*;

impl Context {
    /// Of an argument, block or instruction that is not detached.
    #[inline(always)]
    pub fn function_of(&self, value: impl Into<Value>) -> Option<Global> {
        match value.into().kind() {
            ValueKind::Inst(inst) => self[self[inst].block?].function,
            ValueKind::Argument(argument) => self[argument].function,
            ValueKind::Block(block) => self[block].function,
            ValueKind::Constant(_) | ValueKind::Global(_) | ValueKind::Md(_) => None,
        }
    }

    /// `None` for what any module may use, and for a detached block or instruction.
    #[inline]
    pub fn module_of(&self, value: impl Into<Value>) -> Option<Module> {
        let value = value.into();
        match value.kind() {
            ValueKind::Constant(constant) => self[constant].module,
            ValueKind::Global(global) => Some(self[global].module),
            _ => self.function_of(value).map(|function| self[function].module),
        }
    }

    /// The data layout of a global's module.
    #[inline(always)]
    pub fn layout_of(&self, global: Global) -> &DataLayout {
        &self[self[global].module].props.data_layout
    }

    /// Of every kind, in order.
    pub fn globals(&self, module: Module) -> impl Iterator<Item = Global> + Clone {
        successors(self[module].first, |&global| {
            signal_point_at(global.index());
            self[global].next
        })
    }

    pub fn globals_of_kind(&self, module: Module, kind: GlobalKind) -> impl Iterator<Item = Global> + Clone {
        self.globals(module).filter(move |&global| self[global].props.kind == kind)
    }

    pub fn functions(&self, module: Module) -> impl Iterator<Item = Global> + Clone {
        self.globals_of_kind(module, GlobalKind::Function)
    }

    #[inline]
    pub fn blocks(&self, function: Global) -> impl Iterator<Item = Block> + Clone {
        successors(self[function].first, |&block| self[block].next)
    }

    #[inline]
    pub fn insts(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        signal_point_at(block.index());
        successors(self[block].first, |&inst| self[inst].next)
    }

    #[inline]
    pub fn function_insts(&self, function: Global) -> impl Iterator<Item = Inst> + Clone {
        self.blocks(function).flat_map(|block| self.insts(block))
    }

    #[inline]
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        self.insts(block).take_while(|&inst| self[inst].opcode == Opcode::Phi)
    }

    pub fn first_non_phi(&self, block: Block) -> Option<Inst> {
        self.insts(block).find(|&inst| self[inst].opcode != Opcode::Phi)
    }

    #[inline]
    pub fn terminator(&self, block: Block) -> Option<Inst> {
        self[block].last.filter(|&inst| self[inst].opcode.is_terminator())
    }

    /// The indices of the operands that are a terminator's edges.
    #[inline]
    pub fn successor_indices(&self, inst: Inst) -> impl DoubleEndedIterator<Item = usize> + Clone {
        let (opcode, operands) = (self[inst].opcode, self.operands(inst));
        let range = match opcode {
            Opcode::Invoke | Opcode::CallBr => {
                let callee = operands.len() - 1;
                callee - self.call_edge_count(inst)..callee
            }
            _ if opcode.is_terminator() => 0..operands.len(),
            _ => 0..0,
        };
        range.filter(|&index| operands[index].as_block().is_some())
    }

    /// One for each edge, so a block may come twice.
    #[inline]
    pub fn inst_successors(&self, inst: Inst) -> impl DoubleEndedIterator<Item = Block> + Clone {
        self.successor_indices(inst).filter_map(move |index| self.operand(inst, index).as_block())
    }

    #[inline]
    pub fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> + Clone {
        self.terminator(block).into_iter().flat_map(|inst| self.inst_successors(inst))
    }

    /// One for each edge, in the order of `; preds =`. Detached code does not count. This walks every
    /// use of the block, its mentions in phis too.
    #[inline]
    pub fn predecessors(&self, block: Block) -> impl Iterator<Item = Block> + Clone {
        self.users(block).filter_map(move |user| {
            let user = &self[user.as_inst()?];
            user.block
                .filter(|&from| user.opcode.is_terminator() && self[from].function == self[block].function)
        })
    }

    #[inline]
    pub fn incoming(&self, phi: Inst) -> impl DoubleEndedIterator<Item = (Value, Block)> + Clone {
        self.operands(phi).chunks_exact(2).filter_map(|pair| Some((pair[0], pair[1].as_block()?)))
    }

    /// Checks nothing.
    pub fn push_incoming(&mut self, phi: Inst, value: Value, block: Block) {
        self.push_operand(phi, value);
        self.push_operand(phi, block);
    }

    /// Keeps the entries that `keep` accepts, in order.
    pub fn retain_incoming(&mut self, phi: Inst, mut keep: impl FnMut(Value, Block) -> bool) {
        let kept = self.incoming(phi).filter(|&(value, block)| keep(value, block));
        let operands: Vec<Value> = kept.flat_map(|(value, block)| [value, block.into()]).collect();
        self.set_operands(phi, &operands);
    }

    /// The cases of a `switch`, without its default.
    pub fn cases(&self, switch: Inst) -> impl DoubleEndedIterator<Item = (Value, Block)> + Clone {
        self.operands(switch)[2..].chunks_exact(2).filter_map(|pair| Some((pair[0], pair[1].as_block()?)))
    }

    #[inline]
    pub fn attachment(&self, inst: Inst, kind: MdKind) -> Option<Md> {
        if kind == MdKind::DBG {
            return self.location(inst);
        }
        self[self.inst_attachments(inst)].iter().find(|&&(it, _)| it == kind).map(|&(_, md)| md)
    }

    pub fn set_attachment(&mut self, inst: Inst, kind: MdKind, md: Option<Md>) {
        if kind == MdKind::DBG {
            return self.set_location(inst, md);
        }
        let others = self[self.inst_attachments(inst)].iter().copied().filter(|&(it, _)| it != kind);
        let attachments = self.attachments(others.chain(md.map(|md| (kind, md))).collect());
        self.set_attachments(inst, attachments);
    }
}

//! Checked changes to an instruction's operands.

use crate::ir::*;
use crate::{ensure, error};

impl Context {
    /// The operands that LLVM counts: all but the blocks of a phi.
    pub fn counted_operands(&self, inst: Inst) -> impl ExactSizeIterator<Item = Value> + Clone {
        self.operands(inst).iter().copied().step_by(self.operand_stride(inst.into()))
    }

    /// Each user with the index of its counted operand, latest first.
    pub fn counted_uses(&self, value: Value) -> impl Iterator<Item = (Value, usize)> {
        self.uses(value).filter_map(|slot| {
            let (user, index) = (self.user(slot), self.use_index(slot));
            let stride = self.operand_stride(user);
            index.is_multiple_of(stride).then_some((user, index / stride))
        })
    }

    /// What an instruction, constant or global holds as its counted operand `index`.
    pub fn counted_operand(&self, user: Value, index: usize) -> Option<Value> {
        match user.kind() {
            ValueKind::Inst(inst) => self.counted_operands(inst).nth(index),
            ValueKind::Constant(constant) => self.constant_operands(constant).get(index).copied(),
            ValueKind::Global(global) => self.global_operand(global, *GlobalSlot::ALL.get(index)?),
            _ => None,
        }
    }

    /// The place among all operands of the counted operand `index`.
    pub fn operand_place(&self, inst: Inst, index: u64) -> Result<usize> {
        let count = self.counted_operands(inst).len();
        ensure!(
            index < count as u64,
            Value,
            inst,
            ": expected an operand index below ",
            count,
            ", got ",
            index
        );
        Ok(index as usize * self.operand_stride(inst.into()))
    }

    #[inline]
    pub(super) fn operand_stride(&self, user: Value) -> usize {
        if user.as_inst().is_some_and(|inst| self[inst].opcode == Opcode::Phi) { 2 } else { 1 }
    }

    #[inline]
    pub fn checked_set_operand(&mut self, inst: Inst, index: usize, value: Value) -> Result<()> {
        self.check_operand(inst, index, value)?;
        self.set_operand(inst, index, value);
        Ok(())
    }

    /// In the usual case, its time does not grow with the number of operands.
    pub(super) fn check_operand(&self, inst: Inst, index: usize, value: Value) -> Result<()> {
        let InstData { opcode, flags, detail, .. } = self[inst];
        let old = self.operand(inst, index);
        if old == value {
            return Ok(());
        }
        if opcode == Opcode::Switch && index >= 2 && index.is_multiple_of(2) {
            return self.check_new_case(inst, value);
        }
        self.check_usable_by(inst, value)?;
        let asm = self.asm_type(value);
        if asm.is_some()
            || self.type_of(old) != self.type_of(value)
            || matches!(opcode, Opcode::GetElementPtr | Opcode::LandingPad)
        {
            let mut operands = self.operands(inst).to_vec();
            operands[index] = value;
            self.check_typing_with(inst, &operands, flags, detail)?;
            if let Some(function) = self.function_of(inst) {
                self.check_roles_in(function, opcode, &operands).map_err(|error| error.within(inst))?;
            }
            if let (Some(ty), Detail::Call { function_type, .. }) = (asm, detail) {
                ensure!(
                    ty == function_type,
                    Type,
                    inst,
                    ": expected inline asm of type ",
                    function_type,
                    ", got ",
                    ty
                );
            }
        }
        Ok(())
    }

    pub fn asm_type(&self, value: Value) -> Option<Type> {
        if let ConstantKind::InlineAsm(asm) = self.constant_kind(value)? {
            Some(asm.function_type)
        } else {
            None
        }
    }

    /// Checks that `value` may be an operand of `inst` where that is now, whatever its type.
    #[inline]
    fn check_usable_by(&self, inst: Inst, value: Value) -> Result<()> {
        let Some(function) = self.function_of(inst) else { return Ok(()) };
        if self[inst].opcode.is_terminator() && self[function].first.map(Value::from) == Some(value) {
            return Err(error!(
                Value,
                inst,
                ": the entry block ",
                Part::Name(value),
                " cannot be branched to"
            ));
        }
        self.check_usable(value, function).map_err(|error| error.within(inst))
    }

    /// As `check_visible`, but what is detached passes.
    #[inline]
    pub(in crate::ir) fn check_usable(&self, value: Value, function: Global) -> Result<()> {
        let detached = match value.kind() {
            ValueKind::Inst(_) | ValueKind::Block(_) => self.function_of(value).is_none(),
            ValueKind::Global(global) => self[global].module == self[function].module,
            _ => false,
        };
        if detached { Ok(()) } else { self.check_visible(value, function) }
    }

    fn check_new_case(&self, switch: Inst, case: Value) -> Result<()> {
        let ty = self.type_of(self.operand(switch, Switch::CONDITION));
        let valid = self.type_of(case) == ty && self.as_int(case).is_some();
        ensure!(valid, Type, "switch: expected a constant ", ty, " as a case, got ", case);
        ensure!(
            self.case_index(switch, case).is_none(),
            Value,
            "switch: duplicate case: ",
            case,
            " is one already"
        );
        Ok(())
    }

    fn case_index(&self, switch: Inst, case: Value) -> Option<usize> {
        self.operand_indices(switch, case).into_iter().find(|&index| index >= 2)
    }

    pub fn add_case(&mut self, switch: Inst, case: Value, block: Block) -> Result<()> {
        self.check_new_case(switch, case)?;
        self.check_usable_by(switch, block.into())?;
        self.push_operand(switch, case);
        self.push_operand(switch, block);
        Ok(())
    }

    pub fn remove_case(&mut self, switch: Inst, case: Value) -> Result<()> {
        let index =
            self.case_index(switch, case).ok_or_else(|| error!(Value, "switch: there is no case ", case))?;
        self.remove_operands(switch, index, 2);
        Ok(())
    }

    /// The value that a phi takes from `block`.
    pub fn value_for(&self, phi: Inst, block: Block) -> Option<Value> {
        self.operand_indices(phi, block.into()).first().map(|&index| self.operand(phi, index - 1))
    }

    /// A block may come again, for another edge, but only with the same value.
    pub fn add_incoming(&mut self, phi: Inst, value: Value, block: Block) -> Result<()> {
        self.expect_type(value, self[phi].ty).map_err(|error| error.within(Opcode::Phi))?;
        ensure!(self.asm_type(value).is_none(), Value, "phi: inline asm can only be called");
        self.check_usable_by(phi, value)?;
        self.check_usable_by(phi, block.into())?;
        self.check_agrees(phi, value, block)?;
        self.push_incoming(phi, value, block);
        Ok(())
    }

    fn check_agrees(&self, phi: Inst, value: Value, block: Block) -> Result<()> {
        match self.value_for(phi, block) {
            Some(known) if known != value => {
                Err(error!(Value, "phi: ", block, " already gives ", known, ", got ", value))
            }
            _ => Ok(()),
        }
    }

    /// Where a phi names `block`, which it must.
    fn entries_for(&self, phi: Inst, block: Block) -> Result<Vec<usize>> {
        let indices = self.operand_indices(phi, block.into());
        ensure!(!indices.is_empty(), Value, phi, ": there is no entry for ", block);
        Ok(indices.into_vec())
    }

    /// Removes one entry: that of one edge.
    pub fn remove_incoming(&mut self, phi: Inst, block: Block) -> Result<()> {
        let index = self.entries_for(phi, block)?[0];
        self.remove_operands(phi, index - 1, 2);
        Ok(())
    }

    pub fn set_incoming_value(&mut self, phi: Inst, block: Block, value: Value) -> Result<()> {
        let indices = self.entries_for(phi, block)?;
        indices.iter().try_for_each(|&index| self.check_operand(phi, index - 1, value))?;
        indices.iter().for_each(|&index| self.set_operand(phi, index - 1, value));
        Ok(())
    }

    pub fn replace_incoming_block(&mut self, phi: Inst, old: Block, new: Block) -> Result<()> {
        let indices = self.entries_for(phi, old)?;
        self.check_usable_by(phi, new.into())?;
        self.check_agrees(phi, self.operand(phi, indices[0] - 1), new)?;
        indices.iter().for_each(|&index| self.set_operand(phi, index, new));
        Ok(())
    }

    /// Adds a destination to an `indirectbr` or a handler to a `catchswitch`.
    pub fn add_successor(&mut self, inst: Inst, block: Block) -> Result<()> {
        self.check_usable_by(inst, block.into())?;
        match self.unwind_block(inst) {
            Some(unwind) => {
                self.set_operand(inst, self.operands(inst).len() - 1, block);
                self.push_operand(inst, unwind);
            }
            None => self.push_operand(inst, block),
        }
        Ok(())
    }

    pub fn remove_destination(&mut self, inst: Inst, block: Block) -> Result<()> {
        let index = self.operand_indices(inst, block.into()).first().copied();
        self.remove_operands(
            inst,
            index.ok_or_else(|| error!(Value, inst, ": there is no destination ", block))?,
            1,
        );
        Ok(())
    }

    pub fn add_clause(&mut self, pad: Inst, clause: Value) -> Result<()> {
        ensure!(self.asm_type(clause).is_none(), Value, "landingpad: inline asm can only be called");
        self.check_typing_with(pad, &[clause], self[pad].flags, self[pad].detail)?;
        self.check_usable_by(pad, clause)?;
        self.push_operand(pad, clause);
        Ok(())
    }

    /// Keeps the others in order.
    fn remove_operands(&mut self, inst: Inst, start: usize, count: usize) {
        let kept = self.operands(inst).len() - count;
        (start..kept).for_each(|index| self.set_operand(inst, index, self.operand(inst, index + count)));
        self.truncate_operands(inst, kept);
    }

    pub fn set_successor(&mut self, inst: Inst, index: u64, block: Block) -> Result<()> {
        let place = match self[inst].opcode {
            Opcode::Switch => (index < self.operands(inst).len() as u64 / 2).then(|| 2 * index as usize + 1),
            _ => self.successor_indices(inst).nth(index as usize),
        };
        let place = place.ok_or_else(|| error!(Value, inst, ": there is no successor ", index))?;
        self.checked_set_operand(inst, place, block.into())
    }

    /// A call of a function or of inline asm takes on its type, and a function's calling convention.
    pub fn set_callee(&mut self, call: Inst, callee: Value) -> Result<()> {
        let Detail::Call { function_type, site, tail } = self[call].detail else { return Ok(()) };
        let function = callee.as_global().filter(|&global| self[global].props.kind == GlobalKind::Function);
        let own_type = function.map(|function| self[function].props.value_type).or(self.asm_type(callee));
        let detail = Detail::Call { function_type: own_type.unwrap_or(function_type), site, tail };
        let mut operands = self.operands(call).to_vec();
        let last = operands.len() - 1;
        operands[last] = callee;
        self.check_typing_with(call, &operands, self[call].flags, detail)?;
        self.check_usable_by(call, callee)?;
        self.set_operand(call, last, callee);
        self.set_detail(call, detail);
        if let Some(function) = function {
            let convention = self[function].props.calling_convention;
            self.edit_call_site(call, |site| site.calling_convention = convention);
        }
        Ok(())
    }

    /// Exchanges the first two operands and keeps the meaning: a comparison's predicate turns with them.
    pub fn swap_operands(&mut self, inst: Inst) -> Result<()> {
        match self[inst].detail {
            Detail::ICmp(predicate) => self.set_detail(inst, Detail::ICmp(predicate.swapped())),
            Detail::FCmp(predicate) => self.set_detail(inst, Detail::FCmp(predicate.swapped())),
            _ => {
                let same_types =
                    matches!(*self.operands(inst), [a, b, ..] if self.type_of(a) == self.type_of(b));
                let swappable = same_types && self.is_commutative(inst);
                ensure!(swappable, Value, "expected a comparison or a commutative operation, got ", inst);
                self.swap_argument_attributes(inst);
            }
        }
        self.exchange_operands(inst, 0, 1);
        Ok(())
    }

    fn swap_argument_attributes(&mut self, inst: Inst) {
        let mut list = self[self.site_of(inst).attributes].clone();
        if !list.params.is_empty() {
            list.params.resize(list.params.len().max(2), AttrSet::EMPTY);
            list.params.swap(0, 1);
            let attributes = self.attr_list(list);
            self.edit_call_site(inst, |site| site.attributes = attributes);
        }
    }

    /// Exchanges the targets of a conditional branch, and their weights. The condition stays.
    pub fn swap_successors(&mut self, branch: Inst) -> Result<()> {
        const PROF: MdKind = MdKind::fixed("prof");
        ensure!(self.operands(branch).len() == 3, Value, "expected a conditional branch, got ", branch);
        self.exchange_operands(branch, 1, 2);
        if let Some(mut weights) = self.attachment(branch, PROF).and_then(|md| self.node(md)).cloned()
            && let [_, .., then, otherwise] = &mut *weights.fields
        {
            std::mem::swap(then, otherwise);
            let weights = self.md_node(weights);
            self.set_attachment(branch, PROF, Some(weights));
        }
        Ok(())
    }

    fn exchange_operands(&mut self, inst: Inst, first: usize, second: usize) {
        let (a, b) = (self.operand(inst, first), self.operand(inst, second));
        self.set_operand(inst, first, b);
        self.set_operand(inst, second, a);
    }
}

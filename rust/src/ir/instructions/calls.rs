//! The parts of a `call`, `invoke` or `callbr`, and the attributes that apply to one.

use crate::ir::*;

impl CallSite {
    /// How many of the operands are blocks that it may go on to.
    pub fn edge_count(&self, opcode: Opcode) -> usize {
        match opcode {
            Opcode::Invoke => 2,
            Opcode::CallBr => 1 + self.indirect_count as usize,
            _ => 0,
        }
    }

    /// How many operands follow the arguments: those of bundles, blocks and the callee.
    #[inline]
    pub fn trailing_operands(&self, opcode: Opcode) -> usize {
        let bundled: usize = self.bundles.iter().map(|bundle| bundle.operand_count as usize).sum();
        bundled + self.edge_count(opcode) + 1
    }
}

impl Context {
    /// The empty site for an instruction that is no call.
    #[inline]
    pub fn site_of(&self, call: Inst) -> &CallSite {
        &self[if let Detail::Call { site, .. } = self[call].detail { site } else { CallSiteId::EMPTY }]
    }

    pub(in crate::ir) fn call_edge_count(&self, call: Inst) -> usize {
        self.site_of(call).edge_count(self[call].opcode)
    }

    #[inline]
    pub fn callee(&self, call: Inst) -> Value {
        self.operand(call, self.operands(call).len() - 1)
    }

    /// Whether this use is what a call calls, and not one of its arguments.
    #[inline]
    pub fn is_callee(&self, slot: Use) -> bool {
        let call = self.user(slot).as_inst().filter(|&inst| self[inst].opcode.is_call());
        call.is_some_and(|call| self.use_index(slot) + 1 == self.operands(call).len())
    }

    /// The function that a direct call names, if the call has that function's type. `None` for any other
    /// instruction too.
    #[inline]
    pub fn called_function(&self, inst: Inst) -> Option<Global> {
        let Detail::Call { function_type, .. } = self[inst].detail else { return None };
        let props = |global: Global| (self[global].props.kind, self[global].props.value_type);
        self.callee(inst).as_global().filter(|&global| props(global) == (GlobalKind::Function, function_type))
    }

    #[inline]
    pub fn call_args(&self, call: Inst) -> &[Value] {
        let operands = self.operands(call);
        &operands[..operands.len() - self.site_of(call).trailing_operands(self[call].opcode)]
    }

    /// The function type and the convention for a new call. A pointer has no type, so one must be given.
    #[inline(always)]
    pub fn way_to_call(&self, callee: Value, given: Option<Type>) -> Result<(Type, CallingConvention)> {
        let props = callee
            .as_global()
            .map(|global| &self[global].props)
            .filter(|it| self.signature(it.value_type).is_some());
        let asm = self.asm_type(callee);
        let Some(ty) = given.or(props.map(|props| props.value_type)).or(asm) else {
            return Err(crate::error!(
                Type,
                "expected a function as the callee, or a pointer and type=, got ",
                callee
            ));
        };
        crate::ensure!(
            asm.is_none_or(|own| own == ty),
            Type,
            "expected inline asm of type ",
            ty,
            ", got ",
            callee
        );
        Ok((ty, props.map_or(CallingConvention::C, |props| props.calling_convention)))
    }

    /// Each bundle's tag and operands.
    pub fn bundles(&self, call: Inst) -> impl Iterator<Item = (&[u8], &[Value])> {
        let mut rest = &self.operands(call)[self.call_args(call).len()..];
        self.site_of(call).bundles.iter().map(move |bundle| {
            let operands;
            (operands, rest) = rest.split_at(bundle.operand_count as usize);
            (&*bundle.tag, operands)
        })
    }

    /// The edit must keep the counts of operands.
    pub fn edit_call_site(&mut self, call: Inst, edit: impl FnOnce(&mut CallSite)) {
        let Detail::Call { function_type, site, tail } = self[call].detail else { return };
        let mut changed = self[site].clone();
        edit(&mut changed);
        let site = self.call_site(changed);
        self.set_detail(call, Detail::Call { function_type, site, tail });
    }

    #[inline]
    pub fn find_attr(&self, set: AttrSet, kind: AttrKind) -> Option<&Attribute> {
        self[set].iter().find(|attribute| attribute.kind() == Some(kind))
    }

    #[inline]
    pub fn has_attr(&self, set: AttrSet, kind: AttrKind) -> bool {
        self.find_attr(set, kind).is_some()
    }

    #[inline]
    pub fn attributes_of(&self, global: Global) -> &AttrListData {
        &self[self[global].props.attributes]
    }

    /// An attribute in the set that `pick` chooses, of the call or else of the function that it calls.
    pub fn find_call_attr(
        &self,
        call: Inst,
        pick: impl Fn(&AttrListData) -> AttrSet,
        kind: AttrKind,
    ) -> Option<&Attribute> {
        self.find_attr(pick(&self[self.site_of(call).attributes]), kind)
            .or_else(|| self.find_attr(pick(self.attributes_of(self.called_function(call)?)), kind))
    }
}

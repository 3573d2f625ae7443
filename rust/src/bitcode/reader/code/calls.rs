//! The records of `call`, `invoke` and `callbr`, and of their operand bundles.

use smallvec::SmallVec;

use super::Draft;
use crate::bitcode::format::operations::{self, call};
use crate::bitcode::reader::Reader;
use crate::bitcode::reader::operands::Operands;
use crate::ir::*;
use crate::{ensure, error};

/// What precedes the function type in the record.
struct Head<'r> {
    attributes: u64,
    convention: u64,
    tail: Option<TailKind>,
    /// The default block, and the others.
    blocks: [&'r [u64]; 2],
}

impl Reader<'_, '_> {
    pub(super) fn bundle_record(&mut self, mut record: Operands) -> Result<()> {
        let id = record.take()?;
        let tag = self.bodies.bundle_tags.get(id as usize).cloned();
        let tag = tag.ok_or_else(|| error!(Value, "no operand bundle has the tag ", id))?;
        self.allowance.spend(tag.len())?;
        let before = self.bodies.bundle_operands.len();
        while let Some(&first) = record.0.first() {
            let value = match first {
                call::BUNDLED_METADATA => {
                    record.take().and_then(|_| self.operand(&mut record, Type::METADATA))?
                }
                _ => self.typed_operand(&mut record)?,
            };
            self.bodies.bundle_operands.push(value);
        }
        self.bodies
            .bundles
            .push(Bundle { tag, operand_count: (self.bodies.bundle_operands.len() - before) as u32 });
        Ok(())
    }

    pub(super) fn call(&mut self, record: &mut Operands, draft: &mut Draft) -> Result<()> {
        draft.opcode = Opcode::Call;
        let (attributes, bits) = (record.take()?, record.take()?);
        ensure!(bits & call::STATES_TYPE != 0, Value, "a call does not state its type");
        if bits & call::HAS_FLAGS != 0 {
            draft.flags = operations::flags(Opcode::Call, record.take()?)?;
        }
        let kinds = [
            (call::NO_TAIL, TailKind::NoTail),
            (call::MUST_TAIL, TailKind::MustTail),
            (call::TAIL, TailKind::Tail),
        ];
        let tail = kinds.into_iter().find(|&(bit, _)| bits & bit != 0).map(|(_, kind)| kind);
        self.any_call(Head { attributes, convention: bits >> 1, tail, blocks: [&[], &[]] }, record, draft)
    }

    pub(super) fn invoke(&mut self, record: &mut Operands, draft: &mut Draft) -> Result<()> {
        draft.opcode = Opcode::Invoke;
        let (attributes, convention) = (record.take()?, record.take()?);
        ensure!(convention & call::INVOKE_STATES_TYPE != 0, Value, "an invoke does not state its type");
        let blocks = [record.several(1)?, record.several(1)?];
        self.any_call(Head { attributes, convention, tail: None, blocks }, record, draft)
    }

    pub(super) fn call_br(&mut self, record: &mut Operands, draft: &mut Draft) -> Result<()> {
        draft.opcode = Opcode::CallBr;
        let (attributes, bits, default, count) =
            (record.take()?, record.take()?, record.several(1)?, record.take()?);
        let blocks = [default, record.several(count)?];
        self.any_call(Head { attributes, convention: bits >> 1, tail: None, blocks }, record, draft)
    }

    fn any_call(&mut self, head: Head, record: &mut Operands, draft: &mut Draft) -> Result<()> {
        let type_id = record.take()?;
        let mut function_type = self.types.get(type_id)?;
        let mut callee = self.typed_operand(record)?;
        let pointees = self.arguments(type_id, function_type, record, draft)?;
        let indirect_count = if draft.opcode == Opcode::CallBr { head.blocks[1].len() } else { 0 };
        if indirect_count > 0 {
            (callee, function_type) =
                self.without_label_arguments(callee, function_type, indirect_count, draft)?;
        }
        if let Some(own) = self.ctx.asm_type(callee) {
            ensure!(own == function_type, Type, "inline asm of type ", own, " is called as ", function_type);
        }

        let calling_convention = CallingConvention((head.convention & 0x3ff) as u16);
        let list = self.attributes.list(head.attributes)?;
        let need_element = match self.types.has_typed_pointers() {
            true => self.arguments_needing_element(callee)?,
            false => Vec::new(),
        };
        let mut site = CallSite { calling_convention, attributes: list.attributes, ..CallSite::default() };
        let is_plain = !list.lacks_types && need_element.is_empty();
        if !is_plain {
            let pointee = |_: &Self, index: usize| pointees.get(index).copied().flatten();
            site.attributes = self.with_pointees(list.attributes, &need_element, pointee)?;
        }
        let site = if is_plain && indirect_count == 0 && self.bodies.bundles.is_empty() {
            let known = self.bodies.sites.entry((head.attributes, calling_convention.0));
            *known.or_insert_with(|| self.ctx.call_site(site))
        } else {
            draft.operands.extend(self.bodies.bundle_operands.drain(..));
            let bundles = std::mem::take(&mut self.bodies.bundles);
            self.ctx.call_site(CallSite { bundles, indirect_count: indirect_count as u32, ..site })
        };

        head.blocks.iter().try_for_each(|blocks| self.push_blocks(blocks, draft))?;
        draft.operands.push(callee);
        draft.detail = Detail::Call { function_type, site, tail: head.tail };
        Ok(())
    }

    /// Reads them into the draft. Returns what each points to, if pointers have types.
    #[inline(always)]
    fn arguments(
        &mut self,
        type_id: u64,
        function_type: Type,
        record: &mut Operands,
        draft: &mut Draft,
    ) -> Result<SmallVec<[Option<Type>; 8]>> {
        let Some(signature) = self.ctx.signature(function_type) else {
            return Err(error!(Type, "expected a function type, got ", function_type));
        };
        let (count, mut pointees) = (signature.params.len(), SmallVec::new());
        for index in 0..count {
            let ty = self.ctx.signature(function_type).map_or(Type::VOID, |it| it.params[index]);
            draft.operands.push(self.operand(record, ty)?);
        }
        let has_pointees = self.types.has_typed_pointers();
        if has_pointees {
            draft.pointee = self.attributes.pointee_at(type_id, 0);
            pointees.extend((1..=count).map(|place| self.attributes.pointee_at(type_id, place)));
        }
        while !record.is_empty() {
            pointees.extend(has_pointees.then(|| self.pointee_of_next(*record)));
            draft.operands.push(self.typed_operand(record)?);
        }
        Ok(pointees)
    }

    /// Those that have `elementtype` since pointers lost their types, in ascending order.
    fn arguments_needing_element(&mut self, callee: Value) -> Result<Vec<usize>> {
        let Some(ConstantKind::InlineAsm(asm)) = self.ctx.constant_kind(callee) else {
            return Ok(upgrade::element_typed_argument(self.ctx.name(callee)).into_iter().collect());
        };
        let indirect = upgrade::indirect_arguments(&asm.constraints);
        self.allowance.spend(asm.constraints.len()).map(|()| indirect)
    }

    /// Before LLVM 15, a `callbr` also passed the addresses of its blocks, as its last arguments.
    fn without_label_arguments(
        &mut self,
        callee: Value,
        ty: Type,
        count: usize,
        draft: &mut Draft,
    ) -> Result<(Value, Type)> {
        let Some(ConstantKind::InlineAsm(asm)) = self.ctx.constant_kind(callee) else {
            return Ok((callee, ty));
        };
        let asm = InlineAsm::clone(asm);
        self.allowance.spend(asm.assembly.len() + asm.constraints.len())?;
        let kept = draft.operands.len().saturating_sub(count);
        let Some(constraints) = upgrade::label_constraints(&asm.constraints, kept) else {
            return Ok((callee, ty));
        };
        let is_address = |&it: &Value| self.ctx.constant_kind(it) == Some(&ConstantKind::BlockAddress);
        let passes_addresses = draft.operands.len() >= count && draft.operands[kept..].iter().all(is_address);
        if !passes_addresses {
            return Ok((callee, ty));
        }
        draft.operands.truncate(kept);
        let params: Vec<_> = draft.operands.iter().map(|&it| self.ctx.type_of(it)).collect();
        let ret = self.ctx.signature(ty).map_or(Type::VOID, |it| it.ret);
        let function_type = self.ctx.function_type(ret, &params, false)?;
        Ok((self.inline_asm(InlineAsm { function_type, constraints, ..asm })?, function_type))
    }
}

//! The instructions that touch or address memory.

use super::instructions::Draft;
use crate::ir::*;
use crate::text::lexer::Kind;
use crate::text::parser::Parser;
use crate::text::parser::error::{Parsed, fail};

impl Parser<'_, '_> {
    pub(super) fn alloca(&mut self, draft: &mut Draft) -> Parsed<()> {
        let (inalloca, swifterror) = (self.eat_word("inalloca"), self.eat_word("swifterror"));
        let allocated = self.ty()?;
        let mut has_more = self.continues();
        let mut count = None;
        if has_more && !self.at_word("align") && !self.at_word("addrspace") {
            count = Some(self.typed_value()?);
            has_more = self.continues();
        }
        let mut align = None;
        if has_more && self.eat_word("align") {
            align = Some(self.alignment()?);
            has_more = self.continues();
        }
        if has_more && !self.at_word("addrspace") {
            return Err(self.unexpected("`align`, `addrspace` or metadata"));
        }
        draft.given = if has_more { self.pointer_in(0)? } else { Type::PTR };
        draft.operands.push(count.unwrap_or_else(|| self.ctx.const_i64(Type::I32, 1)));
        let align = align.unwrap_or_else(|| self.layout.preferred_align_of(self.ctx, allocated));
        draft.detail = Detail::Alloca { allocated, align, inalloca, swifterror };
        Ok(())
    }

    #[inline]
    pub(super) fn load(&mut self, draft: &mut Draft) -> Parsed<()> {
        let (atomic, volatile) = (self.eat_word("atomic"), self.eat_word("volatile"));
        draft.given = self.ty()?;
        self.expect(Kind::Comma)?;
        self.operands(1, draft)?;
        self.access(draft.given, atomic, volatile).map(|access| draft.detail = Detail::Access(access))
    }

    #[inline]
    pub(super) fn store(&mut self, draft: &mut Draft) -> Parsed<()> {
        let (atomic, volatile) = (self.eat_word("atomic"), self.eat_word("volatile"));
        self.operands(2, draft)?;
        let ty = self.ctx.type_of(draft.operands[Store::VALUE]);
        self.access(ty, atomic, volatile).map(|access| draft.detail = Detail::Access(access))
    }

    /// What follows the address of a `load` or `store` of type `ty`.
    #[inline]
    fn access(&mut self, ty: Type, atomic: bool, volatile: bool) -> Parsed<Access> {
        let at = self.token.start;
        let access = if atomic { self.atomic()? } else { Access::default() };
        let align = match self.trailing_alignment()? {
            Some(align) => align,
            None if atomic => return fail(at, "an atomic load or store must state its alignment"),
            None => self.layout.align_of(self.ctx, ty),
        };
        Ok(Access { align, volatile, ..access })
    }

    #[inline]
    fn trailing_alignment(&mut self) -> Parsed<Option<Align>> {
        let mut align = None;
        while self.continues() {
            self.expect_word("align")?;
            align = Some(self.alignment()?);
        }
        Ok(align)
    }

    /// A scope, if one is given, and an ordering.
    fn atomic(&mut self) -> Parsed<Access> {
        let at = self.token.start;
        let name =
            if self.eat_word("syncscope") { self.parenthesized(Self::string)? } else { Default::default() };
        let scope = self.build(at, |ctx| ctx.sync_scope(&name))?;
        Ok(Access { scope, ordering: Some(self.keyword()?), ..Access::default() })
    }

    /// By default, a `cmpxchg` or `atomicrmw` is aligned to the size of its value.
    fn atomic_alignment(&mut self, value: Value) -> Parsed<Align> {
        let stated = self.trailing_alignment()?;
        Ok(stated
            .unwrap_or_else(|| Align::dividing(self.layout.store_size(self.ctx, self.ctx.type_of(value)))))
    }

    pub(super) fn fence(&mut self, draft: &mut Draft) -> Parsed<()> {
        self.atomic().map(|access| draft.detail = Detail::Access(access))
    }

    pub(super) fn compare_exchange(&mut self, draft: &mut Draft) -> Parsed<()> {
        let (weak, volatile) = (self.eat_word("weak"), self.eat_word("volatile"));
        self.operands(3, draft)?;
        let (access, failure) = (self.atomic()?, self.keyword()?);
        let align = self.atomic_alignment(draft.operands[1])?;
        draft.detail = Detail::CmpXchg { access: Access { align, volatile, ..access }, failure, weak };
        Ok(())
    }

    pub(super) fn read_modify_write(&mut self, draft: &mut Draft) -> Parsed<()> {
        let (volatile, operation) = (self.eat_word("volatile"), self.keyword()?);
        self.operands(2, draft)?;
        let (access, align) = (self.atomic()?, self.atomic_alignment(draft.operands[1])?);
        draft.detail = Detail::AtomicRmw { access: Access { align, volatile, ..access }, operation };
        Ok(())
    }

    /// `getelementptr`
    #[inline]
    pub(super) fn address(&mut self, draft: &mut Draft) -> Parsed<()> {
        draft.detail = Detail::Gep { source: self.ty()? };
        self.expect(Kind::Comma)?;
        loop {
            draft.operands.push(self.typed_value()?);
            if !self.continues() {
                return Ok(());
            }
        }
    }
}

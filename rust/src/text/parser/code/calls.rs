//! `call`, `invoke` and `callbr`, with their operand bundles and inline assembly.

use smallvec::SmallVec;

use super::instructions::{Draft, Operands};
use crate::ir::*;
use crate::text::lexer::Kind;
use crate::text::parser::Parser;
use crate::text::parser::attributes::{AttributePlace, GroupList};
use crate::text::parser::error::{Parsed, fail};

enum WrittenCallee {
    Value(Value),
    /// It cannot be made until the arguments have given its type.
    Assembly(InlineAsm),
}

impl Parser<'_, '_> {
    /// Returns the attribute groups that the call names.
    pub(super) fn call(
        &mut self,
        opcode: Opcode,
        tail: Option<TailKind>,
        draft: &mut Draft,
    ) -> Parsed<GroupList> {
        let mut site = CallSite { calling_convention: self.calling_convention()?, ..CallSite::default() };
        let ret = self.value_attributes(AttributePlace::Return)?;
        let pointer = self.pointer_in(self.layout.program_address_space())?;
        let stated = self.any_type()?;
        let callee_at = self.token.start;
        let callee = if self.eat_word("asm") {
            WrittenCallee::Assembly(self.assembly()?)
        } else {
            WrittenCallee::Value(self.value(pointer)?)
        };

        let (operands, mut params) = (&mut draft.operands, SmallVec::new());
        self.arguments(tail == Some(TailKind::MustTail), operands, &mut params)?;
        let function_type = self.called_type(stated, &callee, operands, callee_at)?;
        let trailing = self.trailing_attributes()?;
        if trailing.align.is_some() {
            return fail(callee_at, "a call cannot have an alignment");
        }
        params.truncate(params.iter().rposition(|set| !set.is_empty()).map_or(0, |last| last + 1));
        site.attributes =
            self.ctx.attr_list(AttrListData { function: trailing.set, ret, params: params.into_vec() });
        if self.at(Kind::OpenBracket) {
            site.bundles = self.bundles(operands)?;
        }
        if opcode != Opcode::Call {
            self.expect_word("to")?;
            operands.push(self.label()?);
        }
        if opcode == Opcode::Invoke {
            self.expect_word("unwind")?;
            operands.push(self.label()?);
        } else if opcode == Opcode::CallBr {
            let direct = operands.len();
            self.labels(operands)?;
            site.indirect_count = (operands.len() - direct) as u32;
        }
        operands.push(match callee {
            WrittenCallee::Value(value) => value,
            WrittenCallee::Assembly(asm) => self.typed_assembly(callee_at, asm, function_type)?,
        });

        draft.detail = Detail::Call { function_type, site: self.ctx.call_site(site), tail };
        Ok(trailing.groups)
    }

    fn arguments(
        &mut self,
        must_tail: bool,
        values: &mut Operands,
        attributes: &mut SmallVec<[AttrSet; 8]>,
    ) -> Parsed<()> {
        let caller =
            self.locals.function.and_then(|function| self.ctx.signature(self.ctx[function].props.value_type));
        // Such a call passes on the caller's variable arguments, and says so with a last `...`.
        let mut needs_ellipsis = must_tail && caller.is_some_and(|signature| signature.vararg);
        let at = self.token.start;
        self.expect(Kind::OpenParen)?;
        self.list(Kind::CloseParen, |parser| {
            if needs_ellipsis && parser.eat(Kind::Ellipsis) {
                needs_ellipsis = false;
                return if parser.at(Kind::CloseParen) { Ok(()) } else { Err(parser.unexpected("`)`")) };
            }
            let ty = parser.ty()?;
            attributes.push(if ty == Type::METADATA {
                AttrSet::EMPTY
            } else {
                parser.value_attributes(AttributePlace::Parameter)?
            });
            parser.value(ty).map(|value| values.push(value))
        })?;
        if needs_ellipsis {
            fail(at, "a musttail call in a variadic function must end in `...`")
        } else {
            Ok(())
        }
    }

    /// The text gives either the whole function type, or only its result.
    fn called_type(
        &mut self,
        stated: Type,
        callee: &WrittenCallee,
        arguments: &[Value],
        at: usize,
    ) -> Parsed<Type> {
        let ctx = &*self.ctx;
        let types = arguments.iter().map(|&argument| ctx.type_of(argument));
        if ctx.signature(stated).is_some() {
            return Ok(stated);
        }
        if let WrittenCallee::Value(value) = callee
            && let Some(own) = value.as_global().map(|global| ctx[global].props.value_type)
            && let Some(Signature { ret, params, vararg: false }) = ctx.signature(own)
            && *ret == stated
            && types.clone().eq(params.iter().copied())
        {
            return Ok(own);
        }
        let params: SmallVec<[Type; 8]> = types.collect();
        self.build(at, |ctx| ctx.function_type(stated, &params, false))
    }

    /// `[ "tag"(i32 1), ... ]`
    fn bundles(&mut self, operands: &mut Operands) -> Parsed<Vec<Bundle>> {
        let at = self.take().start;
        let mut bundles = Vec::new();
        self.list(Kind::CloseBracket, |parser| {
            let (tag, before) = (parser.string()?.into(), operands.len());
            parser.expect(Kind::OpenParen)?;
            parser.typed_values(Kind::CloseParen, operands)?;
            bundles.push(Bundle { tag, operand_count: (operands.len() - before) as u32 });
            Ok(())
        })?;
        if bundles.is_empty() { fail(at, "a list of operand bundles cannot be empty") } else { Ok(bundles) }
    }
}

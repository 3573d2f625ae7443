//! Instructions, other than calls and those that touch memory. `ir::typing` judges their operands.

use smallvec::SmallVec;

use crate::error;
use crate::ir::*;
use crate::text::lexer::Kind;
use crate::text::parser::Parser;
use crate::text::parser::error::{Parsed, fail};

pub type Operands = SmallVec<[Value; 8]>;

/// An instruction as it is being read.
pub(super) struct Draft {
    /// As for `Context::result_type`.
    pub given: Type,
    pub operands: Operands,
    pub detail: Detail,
}

impl Parser<'_, '_> {
    /// A detached instruction, from its opcode up to its attachments.
    pub fn instruction(&mut self) -> Parsed<Inst> {
        use Opcode::*;
        let at = self.token.start;
        let (opcode, tail) = match Opcode::from_name(self.word()) {
            Some(opcode) => (opcode, None),
            None => (Call, Some(self.eat_keyword().ok_or_else(|| self.unexpected("an instruction"))?)),
        };
        if tail.is_some() {
            self.expect_word("call")?;
        } else {
            self.advance();
        }
        let flags = if opcode.allowed_flags().is_empty() { Flags::NONE } else { self.flags() };
        let draft = &mut Draft { given: Type::VOID, operands: Operands::new(), detail: Detail::None };
        let mut groups = SmallVec::new();
        match opcode {
            Load => self.load(draft)?,
            Store => self.store(draft)?,
            GetElementPtr => self.address(draft)?,
            Call | Invoke | CallBr => groups = self.call(opcode, tail, draft)?,
            Alloca => self.alloca(draft)?,
            Fence => self.fence(draft)?,
            CmpXchg => self.compare_exchange(draft)?,
            AtomicRmw => self.read_modify_write(draft)?,
            ICmp => {
                draft.detail = Detail::ICmp(self.keyword()?);
                self.pair(draft)?;
            }
            FCmp => {
                draft.detail = Detail::FCmp(self.keyword()?);
                self.pair(draft)?;
            }
            binary_opcodes!() => self.pair(draft)?,
            cast_opcodes!() => {
                if matches!(opcode, SiToFp | UiToFp) && self.has_fast_math(flags) {
                    return Err(crate::text::parser::newer::too_new(
                        at,
                        &format!("a fast-math flag on `{}`", opcode.name()),
                    ));
                }
                self.operands(1, draft)?;
                self.expect_word("to")?;
                draft.given = self.ty()?;
            }
            Phi => self.phi(draft)?,
            Br => self.branch(draft)?,
            Ret => self.ret(draft)?,
            Switch => self.switch(draft)?,
            IndirectBr => {
                self.operands(1, draft)?;
                self.expect(Kind::Comma)?;
                self.labels(&mut draft.operands)?;
            }
            Unreachable => {}
            FNeg | Freeze | Resume => self.operands(1, draft)?,
            ExtractElement => self.operands(2, draft)?,
            Select | InsertElement => self.operands(3, draft)?,
            ShuffleVector => self.shuffle(draft)?,
            ExtractValue => self.member(1, draft)?,
            InsertValue => self.member(2, draft)?,
            VaArg => {
                self.operands(1, draft)?;
                self.expect(Kind::Comma)?;
                draft.given = self.ty()?;
            }
            LandingPad => self.landing_pad(draft)?,
            CatchSwitch | CatchPad | CleanupPad | CatchRet | CleanupRet => self.funclet(opcode, draft)?,
        }
        let Draft { given, operands, detail } = &*draft;
        let ty = self.build(at, |ctx| ctx.result_type(opcode, *given, operands, flags, *detail))?;
        let inst = self.ctx.create_inst(opcode, ty, operands, flags, *detail);
        self.use_groups(inst.into(), &groups);
        Ok(inst)
    }

    #[inline]
    pub fn flags(&mut self) -> Flags {
        let mut flags = Flags::NONE;
        while self.may_be_keyword()
            && let Some(flag) = Flags::from_word(self.token.text)
        {
            flags |= flag;
            self.advance();
        }
        flags
    }

    /// This many typed values, between commas.
    #[inline]
    pub(super) fn operands(&mut self, count: usize, draft: &mut Draft) -> Parsed<()> {
        for index in 0..count {
            if index > 0 {
                self.expect(Kind::Comma)?;
            }
            draft.operands.push(self.typed_value()?);
        }
        Ok(())
    }

    /// `i32 %a, %b`
    #[inline]
    fn pair(&mut self, draft: &mut Draft) -> Parsed<()> {
        let ty = self.ty()?;
        draft.operands.push(self.value(ty)?);
        self.expect(Kind::Comma)?;
        draft.operands.push(self.value(ty)?);
        Ok(())
    }

    /// `label %block`
    pub fn label(&mut self) -> Parsed<Value> {
        self.expect_word("label")?;
        self.block().map(Value::from)
    }

    /// `[label %a, label %b]`
    pub(super) fn labels(&mut self, operands: &mut Operands) -> Parsed<()> {
        self.expect(Kind::OpenBracket)?;
        self.list(Kind::CloseBracket, |parser| parser.label().map(|block| operands.push(block)))
    }

    fn phi(&mut self, draft: &mut Draft) -> Parsed<()> {
        draft.given = self.ty()?;
        let mut has_more = self.at(Kind::OpenBracket);
        while has_more {
            checkpoint_at(draft.operands.len());
            self.expect(Kind::OpenBracket)?;
            draft.operands.push(self.value(draft.given)?);
            self.expect(Kind::Comma)?;
            draft.operands.push(self.block()?.into());
            self.expect(Kind::CloseBracket)?;
            has_more = self.continues();
        }
        Ok(())
    }

    fn branch(&mut self, draft: &mut Draft) -> Parsed<()> {
        if !self.at_word("label") {
            draft.operands.push(self.typed_value()?);
            self.expect(Kind::Comma)?;
            draft.operands.push(self.label()?);
            self.expect(Kind::Comma)?;
        }
        self.label().map(|block| draft.operands.push(block))
    }

    fn ret(&mut self, draft: &mut Draft) -> Parsed<()> {
        let at = self.token.start;
        let ty = self.any_type()?;
        let result = self.locals.function.map_or(ty, |function| self.ctx.signature_of(function).ret);
        if ty != result {
            return Err(self.blame(
                at,
                error!(Type, "ret: expected ", result, ", which the function returns, got ", ty),
            ));
        }
        if ty != Type::VOID {
            draft.operands.push(self.value(ty)?);
        }
        Ok(())
    }

    fn switch(&mut self, draft: &mut Draft) -> Parsed<()> {
        let mut case = |parser: &mut Self| {
            draft.operands.push(parser.typed_value()?);
            parser.expect(Kind::Comma)?;
            parser.label().map(|block| draft.operands.push(block))
        };
        case(self)?;
        self.expect(Kind::OpenBracket)?;
        while !self.eat(Kind::CloseBracket) {
            checkpoint_at(self.token.start);
            case(self)?;
        }
        Ok(())
    }

    fn shuffle(&mut self, draft: &mut Draft) -> Parsed<()> {
        self.operands(2, draft)?;
        self.expect(Kind::Comma)?;
        let (at, mask) = (self.token.start, self.typed_constant()?);
        let is_scalable = |value| self.ctx.is_scalable(self.ctx.type_of(value));
        if is_scalable(mask) != is_scalable(draft.operands[0]) {
            return fail(at, "shufflevector: the mask must be scalable exactly when the vectors are");
        }
        self.spend_on_mask(at, mask)?;
        let lanes = self.build(at, |ctx| ctx.shuffle_mask(mask))?;
        draft.detail = Detail::Indices(self.ctx.indices(&lanes));
        Ok(())
    }

    /// A mask is held lane by lane, even where it is written `zeroinitializer`.
    pub fn spend_on_mask(&mut self, at: usize, mask: Value) -> Parsed<()> {
        let lanes = self.ctx.vector_shape(self.ctx.type_of(mask)).map_or(0, |(len, _)| len);
        self.spend(at, (lanes as usize).saturating_mul(16))
    }

    /// `extractvalue` and `insertvalue`.
    fn member(&mut self, count: usize, draft: &mut Draft) -> Parsed<()> {
        self.operands(count, draft)?;
        let mut path = SmallVec::<[u32; 4]>::new();
        while self.continues() {
            path.push(self.u32()?);
        }
        draft.detail = Detail::Indices(self.ctx.indices(&path));
        Ok(())
    }

    fn landing_pad(&mut self, draft: &mut Draft) -> Parsed<()> {
        draft.given = self.ty()?;
        draft.detail = Detail::LandingPad { cleanup: self.eat_word("cleanup") };
        while let word @ (b"catch" | b"filter") = self.word() {
            let at = self.take().start;
            let clause = self.typed_constant()?;
            if matches!(self.ctx[self.ctx.type_of(clause)].kind, TypeKind::Array { .. })
                != (word == b"filter")
            {
                return fail(at, "`filter` takes an array, and `catch` does not");
            }
            draft.operands.push(clause);
        }
        Ok(())
    }

    /// The instructions of Windows' exception handling.
    fn funclet(&mut self, opcode: Opcode, draft: &mut Draft) -> Parsed<()> {
        self.expect_word(if opcode.is_eh_pad() { "within" } else { "from" })?;
        let operands = &mut draft.operands;
        operands.push(self.value(Type::TOKEN)?);
        match opcode {
            Opcode::CatchPad | Opcode::CleanupPad => {
                self.expect(Kind::OpenBracket)?;
                return self.typed_values(Kind::CloseBracket, operands);
            }
            Opcode::CatchRet => {
                self.expect_word("to")?;
                return self.label().map(|block| operands.push(block));
            }
            Opcode::CatchSwitch => self.labels(operands)?,
            _ => {}
        }
        self.expect_word("unwind")?;
        let unwinds = !self.eat_word("to");
        if unwinds {
            operands.push(self.label()?);
        } else {
            self.expect_word("caller")?;
        }
        if opcode == Opcode::CatchSwitch {
            draft.detail = Detail::CatchSwitch { unwinds };
        }
        Ok(())
    }
}

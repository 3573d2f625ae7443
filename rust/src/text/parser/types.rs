//! Types and their definitions. A typed pointer such as `i8*` is read as `ptr`.

use smallvec::SmallVec;

use super::Parser;
use super::error::{Parsed, fail};
use super::tables::{Key, Symbol};
use crate::ir::*;
use crate::text::lexer::{Kind, Token};

type Types = SmallVec<[Type; 8]>;

#[inline(always)]
fn simple_type(word: &[u8]) -> Option<Type> {
    Some(match word {
        b"void" => Type::VOID,
        b"label" => Type::LABEL,
        b"double" => Type::DOUBLE,
        b"float" => Type::FLOAT,
        b"metadata" => Type::METADATA,
        b"token" => Type::TOKEN,
        b"half" => Type::HALF,
        b"bfloat" => Type::BFLOAT,
        b"x86_fp80" => Type::X86_FP80,
        b"fp128" => Type::FP128,
        b"ppc_fp128" => Type::PPC_FP128,
        b"x86_amx" => Type::X86_AMX,
        _ => return None,
    })
}

impl<'a> Parser<'a, '_> {
    /// Any type but `void`.
    #[inline(always)]
    pub(super) fn ty(&mut self) -> Parsed<Type> {
        let at = self.token.start;
        match self.any_type()? {
            Type::VOID => fail(at, "only a function's result can be void"),
            ty => Ok(ty),
        }
    }

    pub(super) fn any_type(&mut self) -> Parsed<Type> {
        let at = self.token.start;
        let ty = if self.at(Kind::IntType) {
            let width = self.take().number;
            self.build(at, |ctx| ctx.int_type(width))?
        } else if self.eat_word("ptr") {
            let pointer = self.pointer_in(0)?;
            if self.at(Kind::Star) {
                return fail(self.token.start, "`ptr*` is no type: write `ptr`");
            }
            if !self.at(Kind::OpenParen) {
                return Ok(pointer);
            }
            pointer
        } else if let Some(ty) = simple_type(self.word()) {
            self.advance();
            ty
        } else {
            self.nested(Self::composite_type)?
        };
        if self.at_type_suffix() { self.nested(|parser| parser.type_suffixes(at, ty)) } else { Ok(ty) }
    }

    #[inline(always)]
    fn at_type_suffix(&self) -> bool {
        matches!(self.token.kind, Kind::Star | Kind::OpenParen) || self.at_word("addrspace")
    }

    fn type_suffixes(&mut self, at: usize, mut ty: Type) -> Parsed<Type> {
        while self.at_type_suffix() {
            ty = if self.at(Kind::OpenParen) {
                self.function_type(at, ty, |_, _| Ok(()))?
            } else if matches!(ty, Type::VOID | Type::LABEL | Type::METADATA | Type::TOKEN | Type::X86_AMX) {
                return fail(self.token.start, "nothing can point to this type: write `ptr`");
            } else {
                let pointer = self.pointer_in(0)?;
                self.expect(Kind::Star).map(|()| pointer)?
            };
        }
        Ok(ty)
    }

    /// The pointer type of an `addrspace(...)` if one comes, or else of the space `default`.
    #[inline(always)]
    pub(super) fn pointer_in(&mut self, default: u32) -> Parsed<Type> {
        if default == 0 && !self.at_word("addrspace") { Ok(Type::PTR) } else { self.far_pointer(default) }
    }

    fn far_pointer(&mut self, default: u32) -> Parsed<Type> {
        let at = self.token.start;
        let space =
            if self.eat_word("addrspace") { self.parenthesized(Self::address_space)? } else { default };
        self.build(at, |ctx| ctx.pointer_type(space.into()))
    }

    fn address_space(&mut self) -> Parsed<u32> {
        if !self.at(Kind::String) {
            return self.u32();
        }
        let at = self.token.start;
        let space = match &*self.string()? {
            b"A" => Some(self.layout.alloca_address_space()),
            b"G" => Some(self.layout.globals_address_space()),
            b"P" => Some(self.layout.program_address_space()),
            name => self.layout.named_address_space(name),
        };
        space.map_or_else(|| fail(at, "the data layout has no address space of this name"), Ok)
    }

    /// A parameter list. `after_type` reads what follows each type, and is told where that type starts.
    pub(super) fn function_type(
        &mut self,
        at: usize,
        result: Type,
        mut after_type: impl FnMut(&mut Self, usize) -> Parsed<()>,
    ) -> Parsed<Type> {
        let (mut params, mut vararg) = (Types::new(), false);
        self.expect(Kind::OpenParen)?;
        self.list(Kind::CloseParen, |parser| {
            let at = parser.token.start;
            if parser.eat(Kind::Ellipsis) {
                vararg = true;
                return if parser.at(Kind::CloseParen) { Ok(()) } else { Err(parser.unexpected("`)`")) };
            }
            params.push(parser.ty()?);
            after_type(parser, at)
        })?;
        self.build(at, |ctx| ctx.function_type(result, &params, vararg))
    }

    fn composite_type(&mut self) -> Parsed<Type> {
        let at = self.token.start;
        if matches!(self.token.kind, Kind::Local | Kind::LocalId) {
            self.named_type()
        } else if self.eat(Kind::OpenBracket) {
            let (len, element) = self.sequence(Kind::CloseBracket)?;
            self.build(at, |ctx| ctx.array_type(element, len))
        } else if self.at_struct() {
            let (fields, packed) = self.struct_fields()?;
            self.build(at, |ctx| ctx.struct_type(&fields, packed))
        } else if self.eat(Kind::Less) {
            let scalable = self.eat_word("vscale");
            if scalable {
                self.expect_word("x")?;
            }
            let (len, element) = self.sequence(Kind::Greater)?;
            self.build(at, |ctx| ctx.vector_type(element, len, scalable))
        } else if self.eat_word("target") {
            let target = self.parenthesized(Self::target_type)?;
            self.build(at, |ctx| ctx.target_ext_type(target))
        } else {
            Err(self.unexpected("a type"))
        }
    }

    /// `4 x i32`, and the closing bracket.
    fn sequence(&mut self, close: Kind) -> Parsed<(u64, Type)> {
        let len = self.unsigned(u64::MAX)?;
        self.expect_word("x")?;
        let element = self.ty()?;
        self.expect(close).map(|()| (len, element))
    }

    /// Whether `{` or `<{` comes.
    pub(super) fn at_struct(&self) -> bool {
        self.at(Kind::OpenBrace) || (self.at(Kind::Less) && self.peek().kind == Kind::OpenBrace)
    }

    fn struct_fields(&mut self) -> Parsed<(Types, bool)> {
        let (mut fields, packed) = (Types::new(), self.eat(Kind::Less));
        self.expect(Kind::OpenBrace)?;
        self.list(Kind::CloseBrace, |parser| parser.ty().map(|field| fields.push(field)))?;
        if packed {
            self.expect(Kind::Greater)?;
        }
        Ok((fields, packed))
    }

    fn target_type(&mut self) -> Parsed<TargetExt> {
        let name = self.string()?.into();
        let (mut types, mut ints) = (Vec::new(), Vec::new());
        while self.eat(Kind::Comma) {
            if self.at(Kind::Integer) || !ints.is_empty() {
                ints.push(self.u32()?);
            } else {
                types.push(self.any_type()?);
            }
        }
        Ok(TargetExt { name, types: types.into(), ints: ints.into() })
    }

    fn named_type(&mut self) -> Parsed<Type> {
        let name = self.take();
        let key = Key::of(&name);
        if let Some(symbol) = self.types.get(&key) {
            return Ok(symbol.item);
        }
        if self.module.is_none() {
            let known = if let Key::Name(name) = &key { self.ctx.find_struct(name) } else { None };
            let missing =
                || fail(name.start, format!("the context has no struct {}", self.spelling(name.start)));
            return known.map_or_else(missing, Ok);
        }
        let ty = self.new_struct(&key);
        self.types.insert(key, Symbol::awaited(ty, name.start));
        Ok(ty)
    }

    fn new_struct(&mut self, key: &Key) -> Type {
        self.ctx.create_struct(if let Key::Name(name) = key { name } else { b"" })
    }

    /// `%name = type ...`
    pub(super) fn type_definition(&mut self) -> Parsed<()> {
        let name = self.take();
        self.expect(Kind::Equals)?;
        self.expect_word("type")?;
        let key = Key::of(&name);
        let awaited = match self.types.get(&key) {
            Some(Symbol { awaited_at: None, .. }) => {
                return fail(name.start, format!("{} is defined twice", self.spelling(name.start)));
            }
            symbol => symbol.map(|symbol| symbol.item),
        };
        if !self.at_struct() && !self.at_word("opaque") {
            return self.type_alias(&name);
        }
        let ty = awaited.unwrap_or_else(|| self.new_struct(&key));
        self.types.insert(key, Symbol::defined(ty));
        if self.eat_word("opaque") {
            return Ok(());
        }
        let (fields, packed) = self.struct_fields()?;
        self.build(name.start, |ctx| ctx.set_struct_body(ty, &fields, packed))
    }

    /// Another name for a type that is no struct; the name is not kept.
    fn type_alias(&mut self, name: &Token<'a>) -> Parsed<()> {
        let ty = self.ty()?;
        match self.types.insert(Key::of(name), Symbol::defined(ty)) {
            Some(_) => fail(name.start, "only a struct can be used before its definition ends"),
            None => Ok(()),
        }
    }
}

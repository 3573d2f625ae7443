//! Looking up and defining globals, blocks and local values, which may all be used first.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::Parser;
use super::error::{Parsed, fail};
use super::tables::{Key, Numbered, Symbol, Symbols, first_undefined, name_of};
use crate::error;
use crate::ir::*;
use crate::text::lexer::{Kind, Token};

#[derive(Default)]
pub(super) struct Globals<'a> {
    pub symbols: Symbols<'a, Global>,
    next_number: u64,
    /// Blocks whose address was taken before their function's body began.
    addressed: FxHashMap<Global, Symbols<'a, Value>>,
    /// Operands of `dso_local_equivalent`, which must turn out to be functions.
    pub must_be_functions: Vec<(Global, usize)>,
    /// The declared functions whose names start with `llvm.`, and where.
    pub intrinsics: Vec<(Global, usize)>,
}

/// The body being read. Names that are defined are in the function's own symbol table.
pub(super) struct Locals<'a> {
    pub function: Option<Global>,
    numbered: Numbered<Value>,
    /// The keys of `numbered`, ascending.
    numbers: Vec<u32>,
    awaited: Symbols<'a, Value>,
}

impl Locals<'_> {
    pub fn for_text(length: usize) -> Self {
        Self {
            function: None,
            numbered: Numbered::for_text(length),
            numbers: Vec::new(),
            awaited: Symbols::default(),
        }
    }
}

/// The number of an unnamed value: the one written, which may skip some, or else the next.
#[inline(always)]
fn number_for(name: Option<&Token>, next: u64, at: usize) -> Parsed<u32> {
    let written = name.filter(|name| matches!(name.kind, Kind::LocalId | Kind::LabelId | Kind::GlobalId));
    match u32::try_from(written.map_or(next, |name| name.number)) {
        Ok(number) if u64::from(number) >= next => Ok(number),
        _ => fail(at, format!("numbers must rise, so this one must be {next} or more, and fit 32 bits")),
    }
}

#[inline(always)]
fn is_named(token: &Token) -> bool {
    matches!(token.kind, Kind::Local | Kind::Label | Kind::Global) && !token.text.is_empty()
}

impl<'a> Parser<'a, '_> {
    #[inline(always)]
    pub(super) fn check_type(&self, at: usize, value: Value, ty: Type) -> Parsed<Value> {
        if self.ctx.type_of(value) == ty {
            Ok(value)
        } else {
            self.wrong_type(at, self.ctx.type_of(value), ty)
        }
    }

    #[cold]
    fn wrong_type<T>(&self, at: usize, actual: Type, expected: Type) -> Parsed<T> {
        let name = self.spelling(at);
        Err(self.blame(
            at,
            error!(Type, "expected a value of type ", expected, ", but ", name, " has type ", actual),
        ))
    }

    /// The global that the current token names, which must have the pointer type `ty`.
    #[inline]
    pub(super) fn global(&mut self, ty: Type) -> Parsed<Global> {
        if !matches!(self.token.kind, Kind::Global | Kind::GlobalId) {
            return Err(self.unexpected("a global's name"));
        }
        let token = self.take();
        let key = Key::of(&token);
        if let Some(&Symbol { item, .. }) = self.globals.symbols.get(&key) {
            return self.check_type(token.start, item.into(), ty).map(|_| item);
        }
        let (Some(module), TypeKind::Pointer(_)) = (self.module, &self.ctx[ty].kind) else {
            return Err(
                self.blame(token.start, error!(Type, "a global is a pointer, not a value of type ", ty))
            );
        };
        let global = self.ctx.create_global(module, ty, GlobalProps::new(GlobalKind::Variable, Type::I8));
        if let Key::Name(name) = &key {
            self.ctx.set_name(global, name);
        }
        self.globals.symbols.insert(key, Symbol::awaited(global, token.start));
        Ok(global)
    }

    pub(super) fn define_global(&mut self, name: &Token<'a>, ty: Type, props: GlobalProps) -> Parsed<Global> {
        let key = if is_named(name) {
            Key::of(name)
        } else {
            let number = number_for(Some(name), self.globals.next_number, name.start)?;
            self.globals.next_number = u64::from(number) + 1;
            Key::Number(number)
        };
        let global = match (self.globals.symbols.get(&key), self.module) {
            (None, Some(module)) => self.ctx.create_global(module, ty, props),
            (Some(&Symbol { item, awaited_at: Some(at) }), _) => {
                if self.ctx[item].ty != ty {
                    return self.wrong_type(at, ty, self.ctx[item].ty);
                }
                self.ctx.edit_global(item, |old| *old = props);
                item
            }
            _ => return fail(name.start, format!("{} is defined twice", self.spelling(name.start))),
        };
        if let Key::Name(name) = &key {
            self.ctx.set_name(global, name);
        }
        self.ctx.place_global(global, None);
        self.globals.symbols.insert(key, Symbol::defined(global));
        self.note_position(global.into(), name.start);
        Ok(global)
    }

    pub(super) fn check_global_uses(&mut self) -> Parsed<()> {
        if let Some(at) = self.globals.addressed.values().filter_map(first_undefined).min() {
            return fail(at, "a block's address can only be taken in a function that has a body");
        }
        let is_wrong = |&&(global, _): &&(Global, usize)| {
            self.ctx.signature(self.ctx[global].props.value_type).is_none()
        };
        match self.globals.must_be_functions.iter().find(is_wrong) {
            Some(&(_, at)) => fail(at, "expected a function, an alias of one, or an ifunc"),
            None => Ok(()),
        }
    }

    /// The block of `function` that the current token names, wherever that function is defined.
    pub(super) fn addressed_block(&mut self, function: Global) -> Parsed<Block> {
        if self.locals.function == Some(function) {
            return self.block();
        }
        if !matches!(self.token.kind, Kind::Local | Kind::LocalId) {
            return Err(self.unexpected("a block's name"));
        }
        let token = self.take();
        let is_read = self.ctx[function].first.is_some() && !self.globals.addressed.contains_key(&function);
        let block = match Key::of(&token) {
            Key::Number(_) if is_read => {
                return fail(token.start, "a numbered block's address cannot be taken after its function");
            }
            Key::Name(name) if is_read => self.ctx.find_local(function, &name),
            key => {
                let blocks = self.globals.addressed.entry(function).or_default();
                let symbol = blocks.entry(key).or_insert_with(|| {
                    Symbol::awaited(awaited_block(self.ctx, function).into(), token.start)
                });
                Some(symbol.item)
            }
        };
        let missing =
            || fail(token.start, format!("that function has no block {}", self.spelling(token.start)));
        block.and_then(Value::as_block).map_or_else(missing, Ok)
    }

    pub(super) fn begin_locals(&mut self, function: Global) {
        self.locals.function = Some(function);
        self.locals.awaited.extend(self.globals.addressed.remove(&function).unwrap_or_default());
    }

    pub(super) fn end_locals(&mut self) -> Parsed<()> {
        if !self.locals.awaited.is_empty() {
            self.check_defined(first_undefined(&self.locals.awaited))?;
        }
        let Locals { function, numbered, numbers, .. } = &mut self.locals;
        *function = None;
        numbers.drain(..).for_each(|number| numbered.remove(number));
        Ok(())
    }

    /// The local value that the current token names, which must have type `ty`.
    #[inline(always)]
    pub(super) fn local(&mut self, ty: Type) -> Parsed<Value> {
        let token = self.take();
        let Some(function) = self.locals.function else {
            return fail(token.start, "a local value cannot stand outside a function");
        };
        let known = match token.kind {
            Kind::LocalId => self.locals.numbered.get(token.number as u32),
            _ => self.ctx.find_local(function, &name_of(&token)),
        };
        let value = match known {
            Some(value) => value,
            None => self.awaited_local(&token, function, ty)?,
        };
        self.check_type(token.start, value, ty)
    }

    fn awaited_local(&mut self, token: &Token<'a>, function: Global, ty: Type) -> Parsed<Value> {
        if ty == Type::VOID || self.ctx.signature(ty).is_some() {
            return Err(self.blame(token.start, error!(Type, "no value has type ", ty)));
        }
        let symbol = self.locals.awaited.entry(Key::of(token)).or_insert_with(|| {
            let value = match ty {
                Type::LABEL => awaited_block(self.ctx, function).into(),
                _ => self.ctx.create_placeholder(ty).into(),
            };
            Symbol::awaited(value, token.start)
        });
        Ok(symbol.item)
    }

    /// A block's name, without `label` before it.
    #[inline]
    pub(super) fn block(&mut self) -> Parsed<Block> {
        let at = self.token.start;
        if !matches!(self.token.kind, Kind::Local | Kind::LocalId) {
            return Err(self.unexpected("a block's name"));
        }
        self.local(Type::LABEL)?.as_block().map_or_else(|| fail(at, "expected a block"), Ok)
    }

    #[inline(always)]
    fn local_key(&self, name: Option<&Token<'a>>, at: usize) -> Parsed<Key<'a>> {
        match name {
            Some(name) if is_named(name) => Ok(Key::Name(name_of(name))),
            _ => number_for(name, self.locals.numbers.last().map_or(0, |&last| u64::from(last) + 1), at)
                .map(Key::Number),
        }
    }

    #[inline(always)]
    fn take_awaited(&mut self, key: &Key<'a>) -> Option<Symbol<Value>> {
        if self.locals.awaited.is_empty() { None } else { self.locals.awaited.remove(key) }
    }

    /// The value must be in the function already.
    #[inline(always)]
    fn bind(&mut self, key: Key<'a>, value: Value, at: usize) -> Parsed<()> {
        match key {
            Key::Number(number) => {
                self.locals.numbered.insert(number, value);
                self.locals.numbers.push(number);
                Ok(())
            }
            Key::Name(name) => self.bind_name(name, value, at),
        }
    }

    fn bind_name(&mut self, name: Cow<[u8]>, value: Value, at: usize) -> Parsed<()> {
        self.ctx.set_name(value, &name);
        if self.ctx.name(value) == &*name {
            return Ok(());
        }
        self.build(at, |_| Context::check_local_name(&name))?;
        fail(at, format!("{} is defined twice", self.spelling(at)))
    }

    /// Names or numbers an argument or a placed instruction, and gives it the uses that awaited it.
    #[inline]
    pub(super) fn define_local(&mut self, name: Option<&Token<'a>>, value: Value, at: usize) -> Parsed<()> {
        let key = self.local_key(name, at)?;
        if let Some(Symbol { item, awaited_at }) = self.take_awaited(&key) {
            let (actual, expected) = (self.ctx.type_of(value), self.ctx.type_of(item));
            let Some(placeholder) = item.as_argument().filter(|_| actual == expected) else {
                return self.wrong_type(awaited_at.unwrap_or(at), actual, expected);
            };
            self.ctx.replace_uses(placeholder, value);
            self.ctx.delete_placeholder(placeholder);
        }
        self.bind(key, value, at)
    }

    pub(super) fn define_block(
        &mut self,
        function: Global,
        label: Option<&Token<'a>>,
        at: usize,
    ) -> Parsed<Block> {
        let key = self.local_key(label, at)?;
        let block = match self.take_awaited(&key) {
            None => self.ctx.create_block(),
            Some(Symbol { item, awaited_at }) => match item.as_block() {
                Some(block) => block,
                None => {
                    return self.wrong_type(awaited_at.unwrap_or(at), Type::LABEL, self.ctx.type_of(item));
                }
            },
        };
        self.ctx.place_block(block, function, None);
        self.note_position(block.into(), at);
        self.bind(key, block.into(), at).map(|()| block)
    }
}

/// It is in its function from the start, so that its address can be taken; its label moves it to the end.
fn awaited_block(ctx: &mut Context, function: Global) -> Block {
    ctx.add_block(function, b"", None)
}

//! Variables, aliases, ifuncs, comdats, and the headers of functions.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::error;
use crate::ir::*;
use crate::text::lexer::{Kind, Token};
use crate::text::parser::Parser;
use crate::text::parser::attributes::AttributePlace;
use crate::text::parser::error::{Parsed, fail, shown};
use crate::text::parser::tables::name_of;

#[derive(Default)]
pub struct Comdats<'a> {
    defined: FxHashMap<Cow<'a, [u8]>, ComdatSelection>,
    /// Globals that named a comdat before its definition.
    early_members: Vec<(Global, usize)>,
}

/// A parameter's name, if it has one, and where it starts.
type ParameterName<'a> = (Option<Token<'a>>, usize);

impl<'a> Parser<'a, '_> {
    /// `$name = comdat any`
    pub(super) fn comdat_definition(&mut self) -> Parsed<()> {
        let name = self.take();
        self.expect(Kind::Equals)?;
        self.expect_word("comdat")?;
        let selection = self.keyword()?;
        match self.comdats.defined.insert(name_of(&name), selection) {
            Some(_) => fail(name.start, format!("{} is defined twice", self.spelling(name.start))),
            None => Ok(()),
        }
    }

    /// What follows the word `comdat`, on the global called `owner`.
    fn comdat(&mut self, owner: &Token<'a>) -> Parsed<Comdat> {
        let name = if self.at(Kind::OpenParen) {
            self.parenthesized(|parser| parser.expect_token(Kind::Comdat))?
        } else if owner.kind == Kind::Global && !owner.text.is_empty() {
            *owner
        } else {
            return fail(owner.start, "an unnamed global must name its comdat");
        };
        let name = name_of(&name);
        let selection = self.comdats.defined.get(&name).copied().unwrap_or(ComdatSelection::Any);
        Ok(Comdat { name: name.into(), selection })
    }

    fn note_comdat(&mut self, global: Global, at: usize) {
        if self.ctx[global]
            .props
            .comdat
            .as_ref()
            .is_some_and(|it| !self.comdats.defined.contains_key(&*it.name))
        {
            self.comdats.early_members.push((global, at));
        }
    }

    pub(super) fn apply_comdats(&mut self) -> Parsed<()> {
        for &(global, at) in &self.comdats.early_members {
            self.ctx.edit_global(global, |props| {
                let Some(Comdat { name, selection }) = &mut props.comdat else { return Ok(()) };
                match self.comdats.defined.get(&**name) {
                    Some(&defined) => *selection = defined,
                    None => return fail(at, format!("the comdat ${} is not defined", shown(name))),
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Reads from the linkage to the DLL storage class, and says whether a linkage was written.
    fn linkage(&mut self, props: &mut GlobalProps) -> Parsed<bool> {
        let at = self.token.start;
        let linkage = self.eat_keyword();
        props.linkage = linkage.unwrap_or(Linkage::External);
        props.dso_local = !self.eat_word("dso_preemptable") && self.eat_word("dso_local");
        props.visibility = self.eat_keyword().unwrap_or(Visibility::Default);
        props.dll_storage = self.eat_keyword();
        if props.dso_local && props.dll_storage == Some(DllStorage::Import) {
            return fail(at, "a dllimport symbol cannot be dso_local");
        }
        if props.linkage.is_local()
            && (props.visibility != Visibility::Default || props.dll_storage.is_some())
        {
            return fail(at, "a private or internal symbol can have no visibility or DLL storage class");
        }
        Ok(linkage.is_some())
    }

    /// `@name = ...`
    pub(super) fn global_definition(&mut self) -> Parsed<()> {
        let name = self.take();
        self.expect(Kind::Equals)?;
        let mut props = GlobalProps::new(GlobalKind::Variable, Type::I8);
        let has_linkage = self.linkage(&mut props)?;
        if self.eat_word("thread_local") {
            let is_stated = self.at(Kind::OpenParen);
            let mode =
                if is_stated { self.parenthesized(Self::keyword)? } else { ThreadLocalMode::GeneralDynamic };
            props.thread_local = Some(mode);
        }
        props.unnamed_addr = self.eat_keyword();
        if self.eat_word("alias") {
            self.alias(&name, GlobalProps { kind: GlobalKind::Alias, ..props })
        } else if self.eat_word("ifunc") {
            self.alias(&name, GlobalProps { kind: GlobalKind::IFunc, ..props })
        } else {
            let is_declaration =
                has_linkage && matches!(props.linkage, Linkage::External | Linkage::ExternWeak);
            self.variable(&name, props, is_declaration)
        }
    }

    fn variable(&mut self, name: &Token<'a>, mut props: GlobalProps, is_declaration: bool) -> Parsed<()> {
        let pointer = self.pointer_in(0)?;
        props.externally_initialized = self.eat_word("externally_initialized");
        props.constant = self.eat_word("constant");
        if !props.constant && !self.eat_word("global") {
            return Err(self.unexpected("`global`, `constant`, `alias` or `ifunc`"));
        }
        let at = self.token.start;
        let ty = self.ty()?;
        props.value_type = ty;
        if matches!(ty, Type::LABEL | Type::METADATA | Type::TOKEN | Type::X86_AMX)
            || self.ctx.signature(ty).is_some()
        {
            return Err(self.blame(at, error!(Type, "a global variable cannot have type ", ty)));
        }
        // An unfinished variable of any linkage may lack its initializer.
        let is_cut_short = self.verbatim
            && (matches!(self.token.kind, Kind::Comma | Kind::AttributeGroup)
                || self.source[..self.token.start].ends_with(b"\n"));
        let is_declaration = if self.verbatim { is_cut_short } else { is_declaration };
        let initializer = if is_declaration { None } else { Some(self.constant(ty)?) };
        let mut attachments = Vec::new();
        while self.eat(Kind::Comma) {
            if self.at(Kind::MetadataName) {
                attachments.push(self.attachment()?);
            } else if self.eat_word("code_model") {
                let at = self.token.start;
                let model = self.string()?;
                props.code_model = Some(self.build(at, |_| CodeModel::parse(&model))?);
            } else if let Some(sanitizer) = self.eat_keyword::<Sanitizer>() {
                props.sanitizers[sanitizer as usize] = true;
            } else if !self.placement(name, &mut props)? {
                return Err(self.unexpected("a property of a global variable"));
            }
        }
        props.attachments = self.ctx.attachments(attachments);
        let trailing = self.trailing_attributes()?;
        props.attributes =
            self.ctx.attr_list(AttrListData { function: trailing.set, ..AttrListData::default() });
        let global = self.define_global(name, pointer, props)?;
        self.ctx.set_global_operand(global, GlobalSlot::Initializer, initializer);
        self.use_groups(global.into(), &trailing.groups);
        self.note_comdat(global, name.start);
        Ok(())
    }

    /// Reads a section, partition, comdat or alignment, and says whether one came.
    fn placement(&mut self, name: &Token<'a>, props: &mut GlobalProps) -> Parsed<bool> {
        if self.eat_word("align") {
            props.align = Some(self.alignment()?);
        } else if self.eat_word("comdat") {
            props.comdat = Some(self.comdat(name)?);
        } else if self.eat_word("section") {
            props.section = self.nonempty_string()?;
        } else if self.eat_word("partition") {
            props.partition = self.nonempty_string()?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn nonempty_string(&mut self) -> Parsed<Option<Text>> {
        Ok(Some(self.string()?).filter(|text| !text.is_empty()).map(Text::from))
    }

    /// An alias or an ifunc, after its keyword.
    fn alias(&mut self, name: &Token<'a>, mut props: GlobalProps) -> Parsed<()> {
        let is_alias = props.kind == GlobalKind::Alias;
        if is_alias && matches!(props.linkage, Linkage::Common | Linkage::Appending | Linkage::ExternWeak) {
            return fail(name.start, format!("an alias cannot have {} linkage", props.linkage.name()));
        }
        props.value_type = self.ty()?;
        self.expect(Kind::Comma)?;
        let at = self.token.start;
        let target = match Opcode::from_name(self.word()) {
            Some(opcode) => self.expression(opcode)?,
            None => self.typed_constant()?,
        };
        let pointer = self.ctx.type_of(target);
        if !matches!(self.ctx[pointer].kind, TypeKind::Pointer(_)) {
            return Err(self.blame(at, error!(Type, "expected a pointer, got a value of type ", pointer)));
        }
        let mut attachments = Vec::new();
        while self.eat(Kind::Comma) {
            if !is_alias && self.at(Kind::MetadataName) {
                attachments.push(self.attachment()?);
            } else {
                self.expect_word("partition")?;
                props.partition = self.nonempty_string()?;
            }
        }
        props.attachments = self.ctx.attachments(attachments);
        let global = self.define_global(name, pointer, props)?;
        self.ctx.set_global_operand(global, GlobalSlot::Initializer, Some(target));
        Ok(())
    }

    pub(super) fn function_declaration(&mut self) -> Parsed<()> {
        let at = self.token.start;
        let function = self.function_header(false)?;
        if self.ctx.name(function).starts_with(b"llvm.") {
            self.globals.intrinsics.push((function, at));
        }
        self.end_locals()
    }

    pub(super) fn function_definition(&mut self) -> Parsed<()> {
        let function = self.function_header(true)?;
        self.begin_locals(function);
        self.body(function)?;
        self.end_locals()
    }

    /// From `define` or `declare` up to the body.
    fn function_header(&mut self, has_body: bool) -> Parsed<Global> {
        self.advance();
        let mut props = GlobalProps::new(GlobalKind::Function, Type::VOID);
        if !has_body {
            props.attachments = self.function_attachments()?;
        }
        let at = self.token.start;
        self.linkage(&mut props)?;
        let suits = match props.linkage {
            Linkage::External => true,
            Linkage::ExternWeak => !has_body,
            Linkage::Common | Linkage::Appending => false,
            Linkage::Private | Linkage::Internal | Linkage::AvailableExternally => has_body,
            Linkage::LinkOnce | Linkage::LinkOnceOdr | Linkage::Weak | Linkage::WeakOdr => has_body,
        };
        if !suits && !self.verbatim {
            let noun = if has_body { "definition" } else { "declaration" };
            return fail(at, format!("a function's {noun} cannot have {} linkage", props.linkage.name()));
        }
        props.calling_convention = self.calling_convention()?;
        let mut attributes =
            AttrListData { ret: self.value_attributes(AttributePlace::Return)?, ..AttrListData::default() };
        let at = self.token.start;
        let result = self.any_type()?;
        if !matches!(self.token.kind, Kind::Global | Kind::GlobalId) {
            return Err(self.unexpected("the function's name"));
        }
        let name = self.take();
        let names;
        (props.value_type, names) = self.parameters(at, result, &mut attributes.params)?;
        if result != Type::VOID
            && self.ctx[attributes.param(0)].iter().any(|it| it.kind() == Some(AttrKind::StructRet))
        {
            return fail(at, "a function with an `sret` parameter must return void");
        }
        props.unnamed_addr = self.eat_keyword();
        let pointer = self.pointer_in(self.layout.program_address_space())?;
        let trailing = self.trailing_attributes()?;
        if self.ctx[trailing.set].contains(&Attribute::Flag(AttrKind::Builtin)) {
            return fail(name.start, "`builtin` is an attribute of a call, not of a function");
        }
        (attributes.function, props.align) = (trailing.set, trailing.align);
        props.attributes = self.ctx.attr_list(attributes);
        while self.placement(&name, &mut props)? {}
        if self.eat_word("gc") {
            props.gc = self.nonempty_string()?;
        }
        let mut operands = SmallVec::<[_; 3]>::new();
        for (word, slot) in [
            ("prefix", GlobalSlot::Prefix),
            ("prologue", GlobalSlot::Prologue),
            ("personality", GlobalSlot::Personality),
        ] {
            if self.eat_word(word) {
                operands.push((slot, self.typed_constant()?));
            }
        }
        if has_body {
            props.attachments = self.function_attachments()?;
        }

        let function = self.define_global(&name, pointer, props)?;
        operands
            .into_iter()
            .for_each(|(slot, value)| self.ctx.set_global_operand(function, slot, Some(value)));
        self.use_groups(function.into(), &trailing.groups);
        self.note_comdat(function, name.start);
        for (index, (name, at)) in names.into_iter().enumerate() {
            let argument = self.ctx[function].arguments[index];
            self.define_local(name.as_ref(), argument.into(), name.map_or(at, |name| name.start))?;
        }
        Ok(function)
    }

    /// A function's parameter list: returns the function's type, and fills in `attributes`.
    fn parameters(
        &mut self,
        at: usize,
        result: Type,
        attributes: &mut Vec<AttrSet>,
    ) -> Parsed<(Type, SmallVec<[ParameterName<'a>; 8]>)> {
        let mut names = SmallVec::new();
        let ty = self.function_type(at, result, |parser, at| {
            attributes.push(parser.value_attributes(AttributePlace::Parameter)?);
            names.push((matches!(parser.token.kind, Kind::Local | Kind::LocalId).then(|| parser.take()), at));
            Ok(())
        })?;
        Ok((ty, names))
    }
}

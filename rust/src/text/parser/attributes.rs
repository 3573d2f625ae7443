//! Attributes, attribute groups and calling conventions.

use rustc_hash::FxHashMap;

use super::error::{Parsed, fail, shown};
use super::newer::too_new;
use super::{Parser, literal};
use crate::ir::attributes::payload::*;
use crate::ir::upgrade::{OLD_NOCAPTURE, old_memory_attribute};
use crate::ir::*;
use crate::text::lexer::Kind;

/// Where attributes stand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AttributePlace {
    Function,
    /// In `attributes #0 = { ... }`, where alignments are written with `=`.
    Group,
    Parameter,
    Return,
}

#[derive(Default)]
pub(super) struct Groups<'a> {
    defined: FxHashMap<u32, Vec<Attribute>>,
    /// Each global or call that names a group. Groups come last in a file, so they are applied at its end.
    users: Vec<(Value, u32)>,
    /// Sets by their text, since the same few come again and again.
    sets: FxHashMap<&'a [u8], AttrSet>,
    scratch: Vec<Attribute>,
}

pub(super) type GroupList = smallvec::SmallVec<[u32; 2]>;

/// The attributes after a parameter list or a variable.
#[derive(Default)]
pub(super) struct Trailing {
    pub set: AttrSet,
    /// A function's own alignment may stand among them.
    pub align: Option<Align>,
    pub groups: GroupList,
}

impl<'a> Parser<'a, '_> {
    /// A quick way to tell, for the commonest cases, that no optional keyword comes next.
    #[inline(always)]
    pub(super) fn may_be_keyword(&self) -> bool {
        self.at(Kind::Word) && !matches!(self.token.text, b"ptr" | b"void")
    }

    pub(super) fn calling_convention(&mut self) -> Parsed<CallingConvention> {
        if !self.may_be_keyword() || self.at_word("noundef") {
            return Ok(CallingConvention::C);
        }
        let at = self.token.start;
        let convention = if self.eat_word("cc") {
            CallingConvention::from_number(self.unsigned(u64::MAX)?)
        } else if self.eat_word("riscv_vls_cc") {
            let bits = if self.at(Kind::OpenParen) { self.parenthesized(Self::u32)? } else { 128 };
            CallingConvention::from_name(format!("riscv_vls_cc({bits})").as_bytes())
        } else {
            let named = CallingConvention::from_name(self.word()).inspect(|_| self.advance());
            named.or(Some(CallingConvention::C))
        };
        convention.map_or_else(|| fail(at, "there is no such calling convention"), Ok)
    }

    /// The attributes of a parameter, an argument or a result.
    #[inline(always)]
    pub(super) fn value_attributes(&mut self, place: AttributePlace) -> Parsed<AttrSet> {
        if self.may_be_keyword() || self.at(Kind::String) {
            self.some_value_attributes(place)
        } else {
            Ok(AttrSet::EMPTY)
        }
    }

    fn some_value_attributes(&mut self, place: AttributePlace) -> Parsed<AttrSet> {
        let start = self.token.start;
        let mut attributes = std::mem::take(&mut self.groups.scratch);
        attributes.clear();
        while let Some(attribute) = self.attribute(place)? {
            attributes.push(attribute);
        }
        let set = if attributes.is_empty() {
            AttrSet::EMPTY
        } else {
            let text = &self.source[start..self.token.start];
            *self.groups.sets.entry(text).or_insert_with(|| self.ctx.attr_set(attributes.clone()))
        };
        self.groups.scratch = attributes;
        Ok(set)
    }

    #[inline]
    pub(super) fn trailing_attributes(&mut self) -> Parsed<Trailing> {
        let mut trailing = Trailing::default();
        let mut attributes = self.function_attributes(AttributePlace::Function, &mut trailing.groups)?;
        if !attributes.is_empty() {
            trailing.align = take_alignment(&mut attributes);
            trailing.set = self.ctx.attr_set(attributes);
        }
        Ok(trailing)
    }

    #[inline]
    fn function_attributes(
        &mut self,
        place: AttributePlace,
        groups: &mut impl Extend<u32>,
    ) -> Parsed<Vec<Attribute>> {
        let mut attributes = Vec::new();
        let mut memory = MemoryEffects::UNKNOWN;
        loop {
            if place == AttributePlace::Function && self.at(Kind::AttributeGroup) {
                groups.extend([self.take().number as u32]);
            } else if let Some(allowed) = old_memory_attribute(self.word()) {
                memory = memory.intersect(allowed);
                self.advance();
            } else if let Some(attribute) = self.attribute(place)? {
                attributes.push(attribute);
            } else if !self.at(Kind::Word) || !self.newer_function_attribute(&mut attributes)? {
                break;
            }
        }
        if memory != MemoryEffects::UNKNOWN {
            attributes.push(Attribute::Int(AttrKind::Memory, memory.0));
        }
        Ok(attributes)
    }

    #[inline]
    pub(super) fn use_groups(&mut self, user: Value, groups: &[u32]) {
        self.groups.users.extend(groups.iter().map(|&group| (user, group)));
    }

    /// `#0 = { ... }`
    pub(super) fn attribute_group(&mut self) -> Parsed<()> {
        let group = self.expect_token(Kind::AttributeGroup)?;
        self.expect(Kind::Equals)?;
        self.expect(Kind::OpenBrace)?;
        let attributes = self.function_attributes(AttributePlace::Group, &mut Vec::new())?;
        if !self.eat(Kind::CloseBrace) {
            return Err(self.unexpected("a function attribute or `}`"));
        }
        let all = self.groups.defined.entry(group.number as u32).or_default();
        all.extend(attributes);
        if all.is_empty() { fail(group.start, "an attribute group cannot be empty") } else { Ok(()) }
    }

    /// A group that is never defined adds nothing, as in LLVM.
    pub(super) fn apply_groups(&mut self) {
        let Groups { defined, users, .. } = std::mem::take(&mut self.groups);
        let ctx = &mut *self.ctx;
        let mut lists = FxHashMap::default();
        let mut sites = FxHashMap::default();
        let mut merge = |ctx: &mut Context, list: AttrList, group: u32, is_function: bool| {
            *lists.entry((list, group, is_function)).or_insert_with(|| {
                let mut data = ctx[list].clone();
                let added = defined.get(&group).into_iter().flatten();
                let mut attributes: Vec<_> = ctx[data.function].iter().chain(added).cloned().collect();
                let align = if is_function { take_alignment(&mut attributes) } else { None };
                data.function = ctx.attr_set(attributes);
                (ctx.attr_list(data), align)
            })
        };
        for (user, group) in users {
            if let Some(global) = user.as_global() {
                let GlobalProps { attributes, kind, .. } = ctx[global].props;
                let (attributes, align) = merge(ctx, attributes, group, kind == GlobalKind::Function);
                ctx.edit_global(global, |props| {
                    (props.attributes, props.align) = (attributes, align.or(props.align))
                });
            } else if let Some(call) = user.as_inst()
                && let Detail::Call { function_type, site, tail } = ctx[call].detail
            {
                let site = *sites.entry((site, group)).or_insert_with(|| {
                    let mut data = ctx[site].clone();
                    data.attributes = merge(ctx, data.attributes, group, false).0;
                    ctx.call_site(data)
                });
                ctx.set_detail(call, Detail::Call { function_type, site, tail });
            }
        }
    }

    /// The next attribute, if one comes.
    #[inline]
    pub(super) fn attribute(&mut self, place: AttributePlace) -> Parsed<Option<Attribute>> {
        if self.at(Kind::String) {
            let key = self.string()?.into();
            let value = if self.eat(Kind::Equals) { self.string()?.into() } else { Text::default() };
            return Ok(Some(Attribute::String { key, value }));
        }
        if !self.at(Kind::Word) {
            return Ok(None);
        }
        let Some(kind) = AttrKind::from_name(self.token.text) else {
            let is_old = place == AttributePlace::Parameter && self.eat_word("nocapture");
            return Ok(is_old.then_some(OLD_NOCAPTURE));
        };
        let (fits, noun) = match place {
            AttributePlace::Function | AttributePlace::Group => {
                (kind.fits_function() || kind == AttrKind::Alignment, "a function")
            }
            AttributePlace::Parameter => (kind.fits_parameter(), "a parameter"),
            AttributePlace::Return => (kind.fits_return(), "a result"),
        };
        if !fits {
            return fail(self.token.start, format!("`{}` is not an attribute of {noun}", kind.name()));
        }
        self.advance();
        if kind.payload() == AttrPayload::None {
            if kind == AttrKind::DeadOnReturn && self.at(Kind::OpenParen) {
                return Err(too_new(self.token.start, "`dead_on_return` with a size"));
            }
            return Ok(Some(Attribute::Flag(kind)));
        }
        let bare = match kind {
            AttrKind::Alignment | AttrKind::StackAlignment if place == AttributePlace::Group => {
                self.expect(Kind::Equals)?;
                true
            }
            AttrKind::UWTable if !self.at(Kind::OpenParen) => {
                return Ok(Some(Attribute::Int(kind, UWTABLE_ASYNC)));
            }
            _ => kind == AttrKind::Alignment && !self.at(Kind::OpenParen),
        };
        if bare { self.payload(kind) } else { self.parenthesized(|parser| parser.payload(kind)) }.map(Some)
    }

    /// What stands between the parentheses of an attribute of this kind.
    pub(super) fn payload(&mut self, kind: AttrKind) -> Parsed<Attribute> {
        let at = self.token.start;
        let number = match kind {
            _ if kind.payload() == AttrPayload::Type => return Ok(Attribute::Type(kind, self.ty()?)),
            AttrKind::Range => return self.range(),
            AttrKind::Initializes => return self.byte_ranges(),
            AttrKind::Alignment | AttrKind::StackAlignment => self.alignment()?.bytes(),
            AttrKind::Memory => self.memory_effects()?.0,
            AttrKind::Captures => self.captures()?.0,
            AttrKind::NoFPClass => self.float_classes()?,
            AttrKind::AllocKind => self.alloc_kinds()?,
            AttrKind::UWTable => self.one_of(&[("sync", UWTABLE_SYNC), ("async", UWTABLE_ASYNC)])?,
            AttrKind::AllocSize => {
                let (size, count) = self.one_or_two_numbers()?;
                if count == Some(size) {
                    return fail(at, "the indices of `allocsize` must differ");
                }
                AllocSize::new(size, count).0
            }
            AttrKind::VScaleRange => {
                let (least, most) = self.one_or_two_numbers()?;
                VScaleRange::new(least, most.unwrap_or(least)).0
            }
            _ => self.number_within(1, u64::MAX.into())? as u64,
        };
        Ok(Attribute::Int(kind, number))
    }

    fn one_or_two_numbers(&mut self) -> Parsed<(u32, Option<u32>)> {
        Ok((self.u32()?, if self.eat(Kind::Comma) { Some(self.u32()?) } else { None }))
    }

    pub(super) fn one_of<T: Copy>(&mut self, words: &[(&str, T)]) -> Parsed<T> {
        match words.iter().find(|(word, _)| self.at_word(word)) {
            Some(&(_, value)) => {
                self.advance();
                Ok(value)
            }
            None => {
                let words: Vec<_> = words.iter().map(|&(word, _)| word).collect();
                Err(self.unexpected(&format!("one of {}", words.join(", "))))
            }
        }
    }

    /// A word and a colon, with or without space between them.
    pub(super) fn eat_label(&mut self, name: &str) -> bool {
        let spaced = self.at_word(name) && self.peek().kind == Kind::Colon;
        if spaced {
            self.advance();
        }
        let found = spaced || (self.at(Kind::Label) && self.token.text == name.as_bytes());
        if found {
            self.advance();
        }
        found
    }

    fn memory_effects(&mut self) -> Parsed<MemoryEffects> {
        let accesses: [_; 4] = std::array::from_fn(|access| (MemoryEffects::ACCESSES[access], access as u64));
        let (mut effects, mut seen_location) = (MemoryEffects::NONE, false);
        loop {
            let at = self.token.start;
            let named =
                MemoryEffects::LOCATIONS.iter().position(|name| !name.is_empty() && self.eat_label(name));
            let locations = match named {
                Some(location) => Some(location..location + 1),
                None => self.eat_label("target_mem").then_some(MemoryEffects::TARGET),
            };
            let access = self.one_of(&accesses)?;
            effects = match locations.clone() {
                Some(locations) => locations.fold(effects, |all, location| all.with(location, access)),
                None if seen_location => return fail(at, "the access to all other memory must come first"),
                None => MemoryEffects::everywhere(access),
            };
            seen_location |= locations.is_some();
            if !self.eat(Kind::Comma) {
                return Ok(effects);
            }
        }
    }

    fn captures(&mut self) -> Parsed<Captures> {
        let (mut other, mut returned, mut is_first) = (0, None, true);
        loop {
            let at = self.token.start;
            if self.eat_label("ret") {
                if returned.replace(0).is_some() {
                    return fail(at, "`ret` comes twice");
                }
                is_first = true;
            }
            let bits = if self.eat_word("none") { 0 } else { self.one_of(&Captures::WORDS)? };
            let so_far = returned.as_mut().unwrap_or(&mut other);
            if !is_first && (bits == 0 || *so_far == 0) {
                return fail(at, "`none` cannot stand beside another component");
            }
            *so_far |= bits;
            is_first = false;
            if !self.eat(Kind::Comma) {
                return Ok(Captures::new(other, returned.unwrap_or(other)));
            }
        }
    }

    fn float_classes(&mut self) -> Parsed<u64> {
        if self.at(Kind::Integer) {
            return Ok(self.number_within(1, FloatClasses::ALL.0.into())? as u64);
        }
        let mut mask = self.one_of(&FloatClasses::WORDS)?;
        while self.at(Kind::Word) {
            mask |= self.one_of(&FloatClasses::WORDS)?;
        }
        Ok(mask)
    }

    fn alloc_kinds(&mut self) -> Parsed<u64> {
        let at = self.token.start;
        self.string()?.split(|&byte| byte == b',').try_fold(0, |mask, word| {
            match AllocKinds::WORDS.iter().find(|(known, _)| known.as_bytes() == word) {
                Some((_, bit)) => Ok(mask | bit),
                None => fail(at, format!("unknown kind of allocation `{}`", shown(word))),
            }
        })
    }

    /// `i8 0, 10`
    fn range(&mut self) -> Parsed<Attribute> {
        let at = self.token.start;
        let ty = self.ty()?;
        let TypeKind::Int(width) = self.ctx[ty].kind else {
            return fail(at, "a range needs an integer type");
        };
        let bound = |parser: &mut Self| {
            let token = parser.expect_token(Kind::Integer)?;
            match literal::fitting_integer(&token, width) {
                Some(bound) => Ok(bound),
                None => fail(token.start, format!("this bound does not fit i{width}")),
            }
        };
        let lower = bound(self)?;
        self.expect(Kind::Comma)?;
        let upper = bound(self)?;
        if lower == upper && !lower.is_zero() {
            return fail(at, "the empty range must be written with the bounds 0, 0");
        }
        Ok(Attribute::Range(Box::new((lower, upper))))
    }

    /// `(0, 4), (8, 12)`
    fn byte_ranges(&mut self) -> Parsed<Attribute> {
        let mut ranges: Vec<(i64, i64)> = Vec::new();
        loop {
            let at = self.token.start;
            let (lower, upper) = self.parenthesized(|parser| {
                let lower = parser.i64()?;
                parser.expect(Kind::Comma)?;
                Ok((lower, parser.i64()?))
            })?;
            if lower >= upper || ranges.last().is_some_and(|&(_, end)| end >= lower) {
                return fail(at, "the ranges must ascend, and none may be empty or touch another");
            }
            ranges.push((lower, upper));
            if !self.eat(Kind::Comma) {
                return Ok(Attribute::RangeList(ranges.into()));
            }
        }
    }
}

fn take_alignment(attributes: &mut Vec<Attribute>) -> Option<Align> {
    let alignments = attributes.extract_if(.., |it| it.kind() == Some(AttrKind::Alignment));
    alignments.last()?.int().map(Align::dividing)
}

//! Metadata in general: strings, tuples, wrapped values, numbered and named nodes, and attachments.

mod nodes;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::Parser;
use super::error::{Parsed, fail};
use super::tables::Numbered;
use crate::ir::upgrade::TBAA;
use crate::ir::*;
use crate::text::lexer::{Kind, Token, unescape};

pub(super) struct MetadataTables<'a> {
    pub numbered: Numbered<Md>,
    /// Each number that was used before its definition, and where.
    awaited: Vec<(u32, usize)>,
    /// The nodes of this text, of which some may have been in the context before.
    pub nodes: Vec<Md>,
    /// Ids that were handed out early for what turned out to equal another node.
    pub twins: FxHashMap<Md, Md>,
    pub named: IndexMap<Text, Vec<Md>>,
    kinds: FxHashMap<&'a [u8], MdKind>,
    /// Instructions with a `!tbaa` attachment, which may be of an older form.
    pub with_tbaa: Vec<Inst>,
}

impl MetadataTables<'_> {
    pub fn for_text(length: usize) -> Self {
        Self {
            numbered: Numbered::for_text(length),
            awaited: Vec::new(),
            nodes: Vec::new(),
            twins: FxHashMap::default(),
            named: IndexMap::new(),
            kinds: FxHashMap::default(),
            with_tbaa: Vec::new(),
        }
    }
}

impl<'a> Parser<'a, '_> {
    /// Any metadata. Only with `local` may it wrap an argument or an instruction.
    pub(super) fn metadata(&mut self, local: bool) -> Parsed<Md> {
        match self.token.kind {
            Kind::Bang if self.peek().kind == Kind::String => {
                self.advance();
                let text = self.string()?;
                Ok(self.ctx.md_string(&text))
            }
            Kind::MetadataName if local && self.token.text == b"DIArgList" => self.argument_list(),
            Kind::MetadataId | Kind::MetadataName | Kind::Bang => self.node(),
            _ => self.wrapped_value(local),
        }
    }

    fn wrapped_value(&mut self, local: bool) -> Parsed<Md> {
        let at = self.token.start;
        let ty = self.ty()?;
        if ty == Type::METADATA {
            return fail(at, "metadata cannot wrap a value of type metadata");
        }
        let value = if local { self.value(ty) } else { self.constant(ty) }?;
        Ok(self.ctx.md_value(value))
    }

    fn argument_list(&mut self) -> Parsed<Md> {
        self.advance();
        self.expect(Kind::OpenParen)?;
        let mut fields = Vec::new();
        self.list(Kind::CloseParen, |parser| {
            parser.wrapped_value(true).map(|md| fields.push(Field::Md(md)))
        })?;
        Ok(self.ctx.md_node(Node { kind: NodeKind::DIArgList, distinct: false, fields: fields.into() }))
    }

    /// `null`, or any metadata that is not local.
    #[inline]
    pub(super) fn nullable_metadata(&mut self) -> Parsed<Field> {
        if self.at(Kind::MetadataId) {
            Ok(Field::Md(self.numbered_node()))
        } else if self.eat_word("null") {
            Ok(Field::Null)
        } else {
            self.metadata(false).map(Field::Md)
        }
    }

    /// A node's number, or a node written in place.
    #[inline]
    pub(super) fn node(&mut self) -> Parsed<Md> {
        if self.at(Kind::MetadataId) {
            return Ok(self.numbered_node());
        }
        let node = self.nested(|parser| parser.node_body(false))?;
        Ok(self.intern_node(node))
    }

    fn intern_node(&mut self, node: Node) -> Md {
        let md = self.ctx.md_node(node);
        self.metadata.nodes.push(md);
        md
    }

    #[inline]
    fn numbered_node(&mut self) -> Md {
        let Token { number, start, .. } = self.take();
        self.metadata.numbered.get(number as u32).unwrap_or_else(|| {
            let md = self.ctx.reserve_metadata();
            self.metadata.numbered.insert(number as u32, md);
            self.metadata.awaited.push((number as u32, start));
            md
        })
    }

    fn node_body(&mut self, distinct: bool) -> Parsed<Node> {
        if self.at(Kind::MetadataName) {
            return self.specialized_node(distinct);
        }
        if !self.eat(Kind::Bang) {
            return Err(self.unexpected("a metadata node"));
        }
        Ok(Node { kind: NodeKind::Tuple, distinct, fields: self.tuple_fields()?.into() })
    }

    /// `{a, b}`
    pub(super) fn tuple_fields(&mut self) -> Parsed<Vec<Field>> {
        self.expect(Kind::OpenBrace)?;
        let mut fields = Vec::new();
        self.list(Kind::CloseBrace, |parser| parser.nullable_metadata().map(|field| fields.push(field)))?;
        Ok(fields)
    }

    /// `!0 = ...`
    pub(super) fn node_definition(&mut self) -> Parsed<()> {
        let Token { number, start, .. } = self.take();
        self.expect(Kind::Equals)?;
        let distinct = self.eat_word("distinct");
        let mut node = self.node_body(distinct)?;
        let Some(md) = self.metadata.numbered.get(number as u32) else {
            let md = self.intern_node(node);
            self.metadata.numbered.insert(number as u32, md);
            return Ok(());
        };
        if !matches!(self.ctx[md].content, Metadata::Reserved) {
            return fail(start, format!("!{number} is defined twice"));
        }
        // A node that holds itself can equal no other.
        node.distinct |= node.fields.contains(&Field::Md(md));
        match self.ctx.define_unless_known(md, Metadata::Node(node)) {
            None => self.metadata.nodes.push(md),
            Some(twin) => {
                self.metadata.twins.insert(md, twin);
                self.metadata.numbered.insert(number as u32, twin);
            }
        }
        Ok(())
    }

    /// `!name = !{!0, !1}`
    pub(super) fn named_metadata(&mut self) -> Parsed<()> {
        let name = unescape(self.take().text);
        self.expect(Kind::Equals)?;
        self.expect(Kind::Bang)?;
        self.expect(Kind::OpenBrace)?;
        let mut nodes = Vec::new();
        self.list(Kind::CloseBrace, |parser| {
            let is_expression = parser.at(Kind::MetadataName) && parser.token.text == b"DIExpression";
            if !parser.at(Kind::MetadataId) && !is_expression {
                return Err(parser.unexpected("a metadata number"));
            }
            parser.node().map(|md| nodes.push(md))
        })?;
        self.metadata.named.entry(name.into()).or_default().extend(nodes);
        Ok(())
    }

    /// `!kind !0`
    #[inline]
    pub(super) fn attachment(&mut self) -> Parsed<(MdKind, Md)> {
        let kind = match self.expect_token(Kind::MetadataName)?.text {
            b"dbg" => MdKind::DBG,
            name => *self.metadata.kinds.entry(name).or_insert_with(|| self.ctx.md_kind(&unescape(name))),
        };
        Ok((kind, self.node()?))
    }

    /// Those of a function, which stand without commas.
    pub(super) fn function_attachments(&mut self) -> Parsed<Attachments> {
        let mut attachments = Vec::new();
        while self.at(Kind::MetadataName) {
            attachments.push(self.attachment()?);
        }
        Ok(self.ctx.attachments(attachments))
    }

    /// Those of an instruction, after the first comma. Of two with one kind, the later stays.
    pub(super) fn instruction_attachments(&mut self, inst: Inst) -> Parsed<()> {
        let mut attachments = Vec::new();
        loop {
            match self.attachment()? {
                (MdKind::DBG, location) => self.ctx.set_location(inst, Some(location)),
                attachment => attachments.push(attachment),
            }
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        if !attachments.is_empty() {
            attachments.reverse();
            attachments.sort_by_key(|&(kind, _)| kind);
            attachments.dedup_by_key(|&mut (kind, _)| kind);
            if attachments[0].0 == TBAA {
                self.metadata.with_tbaa.push(inst);
            }
            let attachments = self.ctx.attachments(attachments);
            self.ctx.set_attachments(inst, attachments);
        }
        Ok(())
    }

    /// The earliest use of a number that was never defined.
    pub(super) fn first_undefined_node(&self) -> Option<usize> {
        let is_undefined = |md: Md| matches!(self.ctx[md].content, Metadata::Reserved);
        let MetadataTables { awaited, numbered, .. } = &self.metadata;
        awaited.iter().find(|&&(number, _)| numbered.get(number).is_some_and(is_undefined)).map(|&(_, at)| at)
    }
}

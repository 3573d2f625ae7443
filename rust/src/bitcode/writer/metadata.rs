//! Numbering metadata, and the blocks that hold it. All but what names local values is in the module's block.

use rustc_hash::FxHashSet;

use super::constants::Key;
use super::debug_info::{detached_value, written_location, written_records};
use super::nodes::held_by;
use super::stream::Stream;
use super::{Table, Writer};
use crate::bitcode::format::codes::{block, metadata};
use crate::ir::*;
use crate::{ensure, error};

/// Metadata, or some that only the file needs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Item {
    Md(Md),
    Wrapped(Key),
    /// A `DIExpression` that is this number.
    Expression(u64),
    EmptyTuple,
}

/// The order in the file. A reader must wait with a uniqued node until all that it holds is known, but not with a
/// distinct one.
#[derive(Clone, Copy)]
enum Class {
    String,
    Wrapped,
    Distinct,
    /// Each after those that it holds, as far as cycles allow.
    Uniqued,
    /// Of the function that is being written.
    Local,
}

#[derive(Default)]
pub struct MetadataTables {
    /// By class.
    items: [Table<Item>; 5],
    /// The uniqued nodes whose fields are being visited.
    open: FxHashSet<Item>,
}

impl Writer<'_> {
    fn class(&self, item: Item) -> Class {
        match item {
            Item::Wrapped(_) => Class::Wrapped,
            Item::Expression(_) | Item::EmptyTuple => Class::Uniqued,
            Item::Md(md) => match &self.ctx[md].content {
                Metadata::String(_) => Class::String,
                Metadata::Node(Node { kind: NodeKind::DIArgList, .. }) | Metadata::Value(_) => Class::Local,
                Metadata::Node(Node { distinct: true, .. }) => Class::Distinct,
                Metadata::Node(_) | Metadata::Dropped | Metadata::Reserved => Class::Uniqued,
            },
        }
    }

    pub(super) fn item(&self, md: Md) -> Item {
        match self.ctx[md].content {
            Metadata::Value(value) if value.is_constant() => Item::Wrapped(Key::Value(value)),
            Metadata::Value(value) if detached_value(self.ctx, md).is_some() => {
                Item::Wrapped(Key::Poison(self.ctx.type_of(value)))
            }
            Metadata::Dropped => Item::EmptyTuple,
            _ => Item::Md(md),
        }
    }

    pub(super) fn item_id(&self, item: Item) -> u64 {
        let (before, own) = self.metadata.items.split_at(self.class(item) as usize);
        let index = own[0].get_index_of(&item).expect("all metadata is numbered first");
        (before.iter().map(Table::len).sum::<usize>() + index) as u64
    }

    #[inline]
    pub(super) fn metadata_id(&self, md: Md) -> u64 {
        self.item_id(self.item(md))
    }

    /// What an instruction names as an operand or in its debug records.
    pub(super) fn metadata_operands(ctx: &Context, inst: Inst) -> impl Iterator<Item = Md> {
        let operands = ctx.operands(inst).iter().filter_map(|operand| operand.as_metadata());
        operands.chain(written_records(ctx, inst).flat_map(|record| record.fields.iter().copied()))
    }

    /// The values of an argument list. One that is gone becomes poison, as in LLVM.
    fn listed_values(&self, list: Md) -> Vec<Item> {
        let value = |field: &Field| match field.md().map(|md| self.item(md)) {
            None | Some(Item::EmptyTuple) => Item::Wrapped(Key::Poison(Type::PTR)),
            Some(item) => item,
        };
        self.ctx.node(list).map_or_else(Vec::new, |node| node.fields.iter().map(value).collect())
    }

    pub(super) fn number_metadata(&mut self) -> Result<()> {
        let ctx = self.ctx;
        for &md in ctx[self.module].props.named_metadata.values().flatten() {
            self.visit(self.item(md))?;
        }
        for global in ctx.globals(self.module) {
            self.number_metadata_of(global).map_err(|error| error.within(global))?;
        }
        let mut index = 0;
        while let Some(&node) = self.metadata.items[Class::Distinct as usize].get_index(index) {
            self.held_items(node).into_iter().try_for_each(|item| self.visit(item))?;
            index += 1;
        }
        Ok(())
    }

    fn number_metadata_of(&mut self, global: Global) -> Result<()> {
        let ctx = self.ctx;
        ctx[ctx[global].props.attachments].iter().try_for_each(|&(_, md)| self.visit(self.item(md)))?;
        for inst in ctx.function_insts(global) {
            ctx[ctx.inst_attachments(inst)].iter().try_for_each(|&(_, md)| self.visit(self.item(md)))?;
            // The location itself is in the function's block.
            for field in written_location(ctx, inst).map_or(&[][..], |(_, node)| &node.fields) {
                field.md().map_or(Ok(()), |md| self.visit(self.item(md)))?;
            }
            for md in Self::metadata_operands(ctx, inst) {
                match self.class(self.item(md)) {
                    Class::Local => {
                        let mut constants =
                            self.listed_values(md).into_iter().filter(|it| matches!(it, Item::Wrapped(_)));
                        constants.try_for_each(|item| self.visit(item))?;
                    }
                    _ => self.visit(self.item(md))?,
                }
            }
        }
        Ok(())
    }

    fn held_items(&self, item: Item) -> Vec<Item> {
        let Item::Md(md) = item else { return Vec::new() };
        let held =
            |node: &Node| (0..node.fields.len()).filter_map(|index| held_by(self, node, index)).collect();
        self.ctx.node(md).map_or_else(Vec::new, held)
    }

    /// Numbers an item and the uniqued nodes under it. The fields of distinct nodes are left for later.
    fn visit(&mut self, root: Item) -> Result<()> {
        if !self.admit(root)? {
            return Ok(());
        }
        let mut stack = vec![(root, self.held_items(root).into_iter())];
        while let Some((node, held)) = stack.last_mut() {
            match held.next() {
                Some(item) if self.admit(item)? => stack.push((item, self.held_items(item).into_iter())),
                Some(_) => {}
                None => {
                    self.metadata.open.remove(node);
                    checkpoint_at(self.metadata.items[Class::Uniqued as usize].insert_full(*node).0);
                    stack.pop();
                }
            }
        }
        Ok(())
    }

    /// Numbers an item, unless it is a uniqued node. Says whether it is one that must now be visited.
    fn admit(&mut self, item: Item) -> Result<bool> {
        let class = self.class(item);
        match (class, item) {
            (Class::Local, _) => return Err(error!(Value, "a metadata node holds a local value")),
            (Class::Uniqued, _) => {
                return Ok(
                    !self.metadata.items[class as usize].contains(&item) && self.metadata.open.insert(item)
                );
            }
            (_, Item::Wrapped(Key::Value(value))) => self.constant(value)?,
            (_, Item::Wrapped(key)) => self.key(key),
            _ => 0,
        };
        self.metadata.items[class as usize].insert(item);
        Ok(false)
    }

    pub(super) fn metadata_block(&mut self) -> Result<()> {
        let (ctx, mut record) = (self.ctx, Vec::new());
        self.out.enter(block::METADATA);
        self.strings_record();
        for class in [Class::Wrapped, Class::Distinct, Class::Uniqued] {
            for index in 0..self.metadata.items[class as usize].len() {
                record.clear();
                let code = match self.metadata.items[class as usize][index] {
                    Item::Wrapped(key) => {
                        record.extend([self.type_of_key(key), self.key(key)]);
                        metadata::VALUE
                    }
                    node => self.node_record(node, &mut record)?,
                };
                self.out.record(code, &record);
            }
        }
        for (name, nodes) in &ctx[self.module].props.named_metadata {
            self.out.text_record(metadata::NAME, &[], name);
            self.out
                .record(metadata::NAMED, &nodes.iter().map(|&md| self.metadata_id(md)).collect::<Vec<_>>());
        }
        // A body has its function's attachments.
        for global in ctx.globals(self.module).filter(|&it| ctx[it].first.is_none()) {
            let id = self.constant(global.into())?;
            self.attachments_record(metadata::GLOBAL_ATTACHMENT, Some(id), ctx[global].props.attachments);
        }
        self.out.leave();
        Ok(())
    }

    fn strings_record(&mut self) {
        let (mut lengths, mut bytes) = (Stream::new(), Vec::new());
        let strings = &self.metadata.items[Class::String as usize];
        for &item in strings {
            if let Item::Md(md) = item
                && let Metadata::String(string) = &self.ctx[md].content
            {
                lengths.variable(string.len() as u64, 6);
                bytes.extend_from_slice(string);
            }
        }
        if !strings.is_empty() {
            let lengths = lengths.finish();
            self.out.blob_record(&[strings.len() as u64, lengths.len() as u64], &[lengths, bytes].concat());
        }
    }

    /// Nothing, if there are none.
    pub(super) fn attachments_record(&mut self, code: u64, holder: Option<u64>, attachments: Attachments) {
        if !attachments.is_empty() {
            let mut record = Vec::from_iter(holder);
            for &(kind, md) in &self.ctx[attachments] {
                record.extend([self.kinds.insert_full(kind).0 as u64, self.metadata_id(md)]);
            }
            self.out.record(code, &record);
        }
    }

    /// The wrappers of a function's arguments and instructions, and its lists of values.
    pub(super) fn local_metadata_block(&mut self, function: Global) -> Result<()> {
        let ctx = self.ctx;
        let mut locals = Table::default();
        for md in ctx.function_insts(function).flat_map(|inst| Self::metadata_operands(ctx, inst)) {
            if let Class::Local = self.class(self.item(md)) {
                locals.extend(self.listed_values(md).into_iter().filter(|it| matches!(it, Item::Md(_))));
                locals.insert(Item::Md(md));
            }
        }
        self.metadata.items[Class::Local as usize] = locals.clone();
        if locals.is_empty() {
            return Ok(());
        }
        self.out.enter(block::METADATA);
        for item in locals {
            let Item::Md(md) = item else { continue };
            if let Metadata::Value(value) = ctx[md].content {
                ensure!(value.as_block().is_none(), Value, "metadata holds the block ", Part::Name(value));
                let record = [self.ty(ctx.type_of(value)), self.value(value)?];
                self.out.record(metadata::VALUE, &record);
            } else {
                let values = self.listed_values(md);
                let is_value = |&it: &Item| !matches!(it, Item::Md(md) if !matches!(ctx[md].content, Metadata::Value(_)));
                let is_list = matches!(self.class(item), Class::Local) && values.iter().all(is_value);
                ensure!(is_list, Value, "a DIArgList holds only values");
                let record: Vec<_> = values.into_iter().map(|it| self.item_id(it)).collect();
                self.out.record(metadata::ARGUMENT_LIST, &record);
            }
        }
        self.out.leave();
        Ok(())
    }
}

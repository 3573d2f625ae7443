//! The numbers that stand for unnamed values, structs, attribute groups and metadata nodes.
//!
//! Each table is filled when first asked, and lasts until the context is next written to.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::struct_order::structs_in_order;
use crate::ir::*;

/// Numberings that one context's printings share. It never answers from before an edit.
#[derive(Default)]
pub struct SlotCache {
    epoch: Option<u64>,
    locals: Locals,
    /// The unnamed globals of the modules in `modules_numbered`.
    globals: FxHashMap<Global, u32>,
    modules_numbered: FxHashSet<Module>,
    /// The module that `structs` and `shared` describe.
    module: Option<Module>,
    structs: Option<FxHashMap<Type, u32>>,
    shared: Option<Shared>,
}

/// The tables are dense and never cleared: an entry counts only if its function is in `functions`.
#[derive(Default)]
struct Locals {
    functions: FxHashSet<Global>,
    latest: Option<Global>,
    arguments: Vec<u32>,
    blocks: Vec<u32>,
    insts: Vec<u32>,
}

/// What a module prints at its end, in that order.
#[derive(Default)]
pub(super) struct Shared {
    pub groups: IndexSet<AttrSet, FxBuildHasher>,
    pub nodes: Vec<Md>,
    /// One more than each node's number, or 0.
    node_numbers: Vec<u32>,
    pending: Vec<Md>,
}

/// Such a node gets no number.
pub(super) fn is_written_in_place(node: &Node) -> bool {
    matches!(node.kind, NodeKind::DIExpression | NodeKind::DIArgList)
}

impl SlotCache {
    /// A cache for no module, in which the nodes that `root` reaches have numbers.
    pub(super) fn rooted_at(ctx: &Context, root: Md) -> Self {
        let mut shared = Shared::new(ctx);
        shared.add_node(ctx, root);
        Self { epoch: Some(ctx.epoch()), shared: Some(shared), ..Self::default() }
    }

    pub(super) fn refresh(&mut self, ctx: &Context, module: Option<Module>) {
        let is_stale = self.epoch.replace(ctx.epoch()) != Some(ctx.epoch());
        if is_stale {
            (self.locals.functions, self.locals.latest) = Default::default();
            (self.globals, self.modules_numbered) = Default::default();
        }
        // What belongs to no module leaves the tables for the next thing that does.
        if is_stale || (module.is_some() && self.module != module) {
            (self.module, self.structs, self.shared) = (module, None, None);
        }
    }

    /// The number of an unnamed value, unless it is detached or void.
    #[inline]
    pub(super) fn value_number(&mut self, ctx: &Context, value: Value) -> Option<u32> {
        let locals = &mut self.locals;
        match value.kind() {
            ValueKind::Inst(inst) => {
                locals.number(ctx, ctx.function_of(inst)?);
                (ctx[inst].ty != Type::VOID).then(|| locals.insts[inst.index()])
            }
            ValueKind::Argument(argument) => {
                locals.number(ctx, ctx[argument].function?);
                Some(locals.arguments[argument.index()])
            }
            ValueKind::Block(block) => {
                locals.number(ctx, ctx[block].function?);
                Some(locals.blocks[block.index()])
            }
            ValueKind::Global(global) => self.global_number(ctx, global),
            ValueKind::Constant(_) | ValueKind::Md(_) => None,
        }
    }

    fn global_number(&mut self, ctx: &Context, global: Global) -> Option<u32> {
        let module = ctx[global].module;
        if self.modules_numbered.insert(module) {
            let unnamed = globals_in_order(ctx, module).into_iter().filter(|&it| ctx.name(it).is_empty());
            self.globals.extend(unnamed.zip(0..));
        }
        self.globals.get(&global).copied()
    }

    pub(super) fn struct_number(&mut self, ctx: &Context, ty: Type) -> Option<u32> {
        if self.structs.is_none() {
            self.number_structs(ctx, &structs_in_order(ctx, self.module?));
        }
        self.structs.as_ref()?.get(&ty).copied()
    }

    pub(super) fn number_structs(&mut self, ctx: &Context, structs: &[Type]) {
        let unnamed = structs.iter().copied().filter(|&ty| ctx[ty].kind.struct_name() == Some(b""));
        self.structs = Some(unnamed.zip(0..).collect());
    }

    #[inline]
    pub(super) fn shared(&mut self, ctx: &Context) -> &Shared {
        self.shared.get_or_insert_with(|| {
            self.module.map(|module| Shared::of_module(ctx, module)).unwrap_or_default()
        })
    }
}

/// Variables, aliases, ifuncs and then functions, as the text has them.
pub(super) fn globals_in_order(ctx: &Context, module: Module) -> Vec<Global> {
    let mut globals: Vec<Global> = ctx.globals(module).collect();
    globals.sort_by_key(|&global| ctx[global].props.kind);
    globals
}

impl Locals {
    #[inline]
    fn number(&mut self, ctx: &Context, function: Global) {
        if self.latest != Some(function) {
            self.switch_to(ctx, function);
        }
    }

    fn switch_to(&mut self, ctx: &Context, function: Global) {
        self.latest = Some(function);
        if !self.functions.insert(function) {
            return;
        }
        let bounds = [ctx.argument_bound(), ctx.block_bound(), ctx.inst_bound()];
        for (table, bound) in [&mut self.arguments, &mut self.blocks, &mut self.insts].into_iter().zip(bounds)
        {
            // Fresh zeroed pages cost nothing until touched, and only an edit, which voids every entry, raises a bound.
            if table.len() < bound {
                *table = vec![0; bound.max(2 * table.len())];
            }
        }
        let mut next = 0;
        let mut assign = |slot: &mut u32, value: Value| {
            *slot = next;
            next += u32::from(ctx.name(value).is_empty());
        };
        for &argument in &ctx[function].arguments {
            assign(&mut self.arguments[argument.index()], argument.into());
        }
        for block in ctx.blocks(function) {
            assign(&mut self.blocks[block.index()], block.into());
            for inst in ctx.insts(block).filter(|&inst| ctx[inst].ty != Type::VOID) {
                assign(&mut self.insts[inst.index()], inst.into());
            }
        }
    }
}

impl Shared {
    fn new(ctx: &Context) -> Self {
        Self { node_numbers: vec![0; ctx.metadata_bound()], ..Self::default() }
    }

    #[inline]
    pub fn node_number(&self, md: Md) -> Option<u32> {
        self.node_numbers.get(md.index())?.checked_sub(1)
    }

    fn of_module(ctx: &Context, module: Module) -> Self {
        let mut this = Self::new(ctx);
        let globals = globals_in_order(ctx, module);
        for &global in &globals {
            this.add_group(ctx[ctx[global].props.attributes].function);
        }
        let (others, functions) =
            globals.split_at(globals.partition_point(|&it| ctx[it].props.kind < GlobalKind::Function));
        for &global in others {
            this.add_attachments(ctx, ctx[global].props.attachments);
        }
        for &md in ctx[module].props.named_metadata.values().flatten() {
            this.add_node(ctx, md);
        }
        for &function in functions {
            this.add_attachments(ctx, ctx[function].props.attachments);
            for block in ctx.blocks(function) {
                ctx.insts(block).for_each(|inst| this.add_instruction(ctx, inst));
                this.add_records(ctx, block.into());
            }
        }
        this
    }

    #[inline]
    fn add_instruction(&mut self, ctx: &Context, inst: Inst) {
        let data = &ctx[inst];
        self.add_records(ctx, inst.into());
        if let Detail::Call { site, .. } = data.detail {
            self.add_group(ctx[ctx[site].attributes].function);
        }
        if !self.node_numbers.is_empty() {
            let operands = ctx.operands(inst).iter().filter_map(|operand| operand.as_metadata());
            operands.chain(ctx.location(inst)).for_each(|md| self.add_node(ctx, md));
            self.add_attachments(ctx, ctx.inst_attachments(inst));
        }
    }

    #[inline]
    fn add_records(&mut self, ctx: &Context, place: Value) {
        if ctx.has_debug_records() {
            ctx.debug_records(place).flat_map(|record| &record.fields).for_each(|&md| self.add_node(ctx, md));
        }
    }

    fn add_group(&mut self, set: AttrSet) {
        if !set.is_empty() {
            self.groups.insert(set);
        }
    }

    fn add_attachments(&mut self, ctx: &Context, attachments: Attachments) {
        ctx[attachments].iter().for_each(|&(_, md)| self.add_node(ctx, md));
    }

    /// Numbers the nodes that `root` reaches, in preorder.
    fn add_node(&mut self, ctx: &Context, root: Md) {
        self.pending.push(root);
        while let Some(md) = self.pending.pop() {
            if self.node_numbers[md.index()] == 0
                && let Some(node) = ctx.node(md).filter(|node| !is_written_in_place(node))
            {
                self.nodes.push(md);
                self.node_numbers[md.index()] = self.nodes.len() as u32;
                let operands = node.kind.operand_order(node.fields.len()).rev();
                self.pending.extend(operands.filter_map(|index| node.fields.get(index)?.md()));
            }
        }
    }
}

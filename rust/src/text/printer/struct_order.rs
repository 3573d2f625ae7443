//! Finds the identified structs that a module uses, in the order that LLVM defines them.

use super::slots::globals_in_order;
use crate::ir::*;

struct StructFinder<'a> {
    ctx: &'a Context,
    structs: Vec<Type>,
    seen_types: Vec<bool>,
    seen_constants: Vec<bool>,
    seen_metadata: Vec<bool>,
    pending_metadata: Vec<Md>,
    /// Uses that LLVM overlooks, and so prints without a definition. Here they come last.
    late_types: Vec<Type>,
    late_metadata: Vec<Md>,
}

pub(super) fn structs_in_order(ctx: &Context, module: Module) -> Vec<Type> {
    if !ctx.all_types().any(|ty| ctx[ty].kind.struct_name().is_some()) {
        return Vec::new();
    }
    let mut finder = StructFinder {
        ctx,
        structs: Vec::new(),
        seen_types: vec![false; ctx.type_bound()],
        seen_constants: vec![false; ctx.constant_bound()],
        seen_metadata: vec![false; ctx.metadata_bound()],
        pending_metadata: Vec::new(),
        late_types: Vec::new(),
        late_metadata: Vec::new(),
    };
    globals_in_order(ctx, module).into_iter().for_each(|global| finder.global(global));
    ctx[module].props.named_metadata.values().flatten().for_each(|&md| finder.metadata(md));
    std::mem::take(&mut finder.late_metadata).into_iter().for_each(|md| finder.metadata(md));
    std::mem::take(&mut finder.late_types).into_iter().for_each(|ty| finder.ty(ty));
    finder.structs
}

fn is_new(seen: &mut [bool], id: impl Id) -> bool {
    !std::mem::replace(&mut seen[id.index()], true)
}

impl StructFinder<'_> {
    fn global(&mut self, global: Global) {
        let ctx = self.ctx;
        let props = &ctx[global].props;
        self.ty(props.value_type);
        self.attributes(props.attributes);
        for operand in GlobalSlot::ALL.into_iter().filter_map(|slot| ctx.global_operand(global, slot)) {
            self.value(operand);
        }
        self.late_metadata.extend(ctx[props.attachments].iter().map(|&(_, md)| md));
        for block in ctx.blocks(global) {
            ctx.insts(block).for_each(|inst| self.instruction(inst));
            self.records(block.into());
        }
    }

    fn instruction(&mut self, inst: Inst) {
        let ctx = self.ctx;
        let data = &ctx[inst];
        self.ty(data.ty);
        ctx.operands(inst).iter().for_each(|&operand| self.value(operand));
        match data.detail {
            Detail::Gep { source: ty } | Detail::Alloca { allocated: ty, .. } => self.ty(ty),
            Detail::Call { site, function_type, .. } => {
                self.attributes(ctx[site].attributes);
                self.late_types.extend(Some(function_type).filter(|ty| !self.seen_types[ty.index()]));
            }
            _ => {}
        }
        ctx[ctx.inst_attachments(inst)].iter().for_each(|&(_, md)| self.metadata(md));
        self.late_metadata.extend(ctx.location(inst));
        self.records(inst.into());
    }

    fn records(&mut self, place: Value) {
        let ctx = self.ctx;
        for &md in ctx.debug_records(place).flat_map(|record| &record.fields) {
            match ctx.node(md) {
                Some(node) if node.kind != NodeKind::DIArgList => self.late_metadata.push(md),
                _ => self.metadata(md),
            }
        }
    }

    fn attributes(&mut self, list: AttrList) {
        let ctx = self.ctx;
        let AttrListData { function, ret, params } = &ctx[list];
        for &set in [function, ret].into_iter().chain(params) {
            ctx[set].iter().filter_map(Attribute::ty).for_each(|ty| self.ty(ty));
        }
    }

    /// Recurses only as deep as constants nest.
    #[inline]
    fn value(&mut self, value: Value) {
        match value.kind() {
            ValueKind::Constant(constant) if is_new(&mut self.seen_constants, constant) => {
                self.constant(constant)
            }
            ValueKind::Md(md) => self.metadata(md),
            _ => {}
        }
    }

    fn constant(&mut self, constant: Constant) {
        let ctx = self.ctx;
        self.ty(ctx[constant].ty);
        if let ConstantKind::Expr(expr) = &ctx[constant].kind {
            expr.source.into_iter().for_each(|source| self.ty(source));
        }
        ctx.constant_operands(constant).iter().for_each(|&operand| self.value(operand));
    }

    fn metadata(&mut self, root: Md) {
        self.pending_metadata.push(root);
        while let Some(md) = self.pending_metadata.pop() {
            if !is_new(&mut self.seen_metadata, md) {
                continue;
            }
            match &self.ctx[md].content {
                &Metadata::Value(value) if value.as_constant().is_some() => self.value(value),
                Metadata::Node(node) => {
                    let operands = node.kind.operand_order(node.fields.len()).rev();
                    self.pending_metadata.extend(operands.filter_map(|index| node.fields.get(index)?.md()));
                }
                _ => {}
            }
        }
    }

    #[inline]
    fn ty(&mut self, ty: Type) {
        if is_new(&mut self.seen_types, ty) {
            self.new_type(ty);
        }
    }

    /// A type counts as seen once it waits on the stack, and its parts are stacked from the last.
    fn new_type(&mut self, root: Type) {
        let mut pending = vec![root];
        while let Some(ty) = pending.pop() {
            let kind = &self.ctx[ty].kind;
            if kind.struct_name().is_some() {
                self.structs.push(ty);
            }
            let parts: Vec<Type> = kind.parts().collect();
            pending.extend(parts.into_iter().rev().filter(|&part| is_new(&mut self.seen_types, part)));
        }
    }
}

//! Merges metadata nodes that turn out to be equal once every forward reference is resolved, and those that
//! describe one member of a class that has an identifier, which C++'s one-definition rule makes the same.
//!
//! LLVM's own output never has two equal nodes, so for most files there is nothing to do.

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::*;

/// One round merges all that no cycle of uniqued nodes hides. The limit keeps the cost linear.
const MAX_ROUNDS: usize = 16;

struct Twins(FxHashMap<Md, Md>);

impl Twins {
    fn resolve(&self, mut md: Md) -> Md {
        while let Some(&twin) = self.0.get(&md) {
            md = twin;
        }
        md
    }

    /// Makes a node's fields name survivors. With `merge`, it yields to a node that it then equals.
    fn update_node(&mut self, ctx: &mut Context, md: Md, merge: bool) {
        let is_stale = |field: &Field| field.md().is_some_and(|md| self.0.contains_key(&md));
        let Some(node) = ctx.node(md).filter(|node| node.fields.iter().any(is_stale)) else { return };
        let mut node = node.clone();
        for field in &mut node.fields {
            *field = field.md().map_or(*field, |md| Field::Md(self.resolve(md)));
        }
        node.distinct |= node.fields.contains(&Field::Md(md));
        if !merge {
            ctx.define_metadata(md, Metadata::Node(node));
        } else if let Some(twin) = ctx.define_unless_known(md, Metadata::Node(node)) {
            ctx.define_metadata(md, Metadata::Reserved);
            self.0.insert(md, twin);
        }
    }

    /// All that LLVM compares of a member: its kind, its class, its name and its template parameters.
    fn member_key(&self, ctx: &Context, md: Md) -> Option<(NodeKind, Md, Md, Option<Md>)> {
        /// `DW_TAG_member`
        const MEMBER: Field = Field::Int(0x0d);
        let is_field = |node: &Node| node.kind == NodeKind::DIDerivedType && node.fields[0] == MEMBER;
        let node =
            ctx.node(md).filter(|it| !it.distinct && (is_field(it) || it.kind == NodeKind::DISubprogram))?;
        let field = |name| node.field(name).md().map(|it| self.resolve(it));
        let class = field("scope")?;
        ctx.node(class).filter(|it| it.kind == NodeKind::DICompositeType && it.has("identifier"))?;
        Some(match node.kind {
            NodeKind::DISubprogram => (node.kind, class, field("linkageName")?, field("templateParams")),
            _ => (node.kind, class, field("name")?, None),
        })
    }

    /// Each member yields to the first like it. One that other modules of the context may use stays.
    fn merge_members(&mut self, ctx: &mut Context, nodes: &[Md]) {
        let (mut firsts, mut created) = (FxHashMap::default(), None);
        for &md in nodes {
            let Some(key) = self.member_key(ctx, md) else { continue };
            let first = *firsts.entry(key).or_insert(md);
            // A file is read in a transaction, unless it has the context to itself.
            let mut is_new = || {
                let created =
                    created.get_or_insert_with(|| ctx.created_in_transaction().map(FxHashSet::from_iter));
                created.as_ref().is_none_or(|all| all.contains(&Entity::from(md)))
            };
            if first != md && is_new() {
                ctx.define_metadata(md, Metadata::Reserved);
                self.0.insert(md, first);
            }
        }
    }

    fn update_attachments(&self, ctx: &mut Context, attachments: Attachments) -> Attachments {
        let updated = ctx[attachments].iter().map(|&(kind, md)| (kind, self.resolve(md))).collect();
        ctx.attachments(updated)
    }

    fn update_records(&self, ctx: &mut Context, place: Value) {
        let mut records = ctx.take_debug_records(place);
        records.iter_mut().flat_map(|record| &mut record.fields).for_each(|md| *md = self.resolve(*md));
        ctx.set_debug_records(place, records);
    }

    fn update_global(&self, ctx: &mut Context, global: Global) {
        let attachments = self.update_attachments(ctx, ctx[global].props.attachments);
        ctx.edit_global(global, |props| props.attachments = attachments);
        for block in ctx.blocks(global).collect::<Vec<_>>() {
            self.update_records(ctx, block.into());
            for inst in ctx.insts(block).collect::<Vec<_>>() {
                let attachments = self.update_attachments(ctx, ctx.inst_attachments(inst));
                ctx.set_attachments(inst, attachments);
                ctx.set_location(inst, ctx.location(inst).map(|md| self.resolve(md)));
                self.update_records(ctx, inst.into());
            }
        }
    }
}

/// The nodes, each uniqued one after the uniqued ones that it holds, as far as cycles allow.
fn fields_first(ctx: &Context, nodes: &[Md]) -> Vec<Md> {
    let mut unvisited: FxHashSet<Md> = nodes.iter().copied().collect();
    let (mut order, mut stack) = (Vec::with_capacity(nodes.len()), Vec::new());
    let is_uniqued = |md: Md| ctx.node(md).is_some_and(|node| !node.distinct);
    for &root in nodes {
        if unvisited.remove(&root) {
            stack.push((root, 0));
        }
        while let Some((md, index)) = stack.pop() {
            let Some(field) = ctx.node(md).and_then(|node| node.fields.get(index)) else {
                order.push(md);
                continue;
            };
            stack.push((md, index + 1));
            stack.extend(field.md().filter(|&it| is_uniqued(it) && unvisited.remove(&it)).map(|it| (it, 0)));
        }
    }
    order
}

impl Context {
    /// For a module just read, of which `nodes` are all the nodes. `twins` has the ids that were handed out early
    /// for what turned out to equal another node.
    pub fn merge_twins(
        &mut self,
        module: Module,
        twins: FxHashMap<Md, Md>,
        nodes: &[Md],
        named: &mut IndexMap<Text, Vec<Md>>,
    ) {
        let mut twins = Twins(twins);
        let ctx = self;
        twins.merge_members(ctx, nodes);
        if twins.0.is_empty() {
            return;
        }
        for round in 1..=MAX_ROUNDS {
            let known = twins.0.len();
            for md in fields_first(ctx, nodes) {
                twins.update_node(ctx, md, round < MAX_ROUNDS);
            }
            if round < MAX_ROUNDS {
                twins.merge_members(ctx, nodes);
            }
            if twins.0.len() == known {
                break;
            }
        }
        named.values_mut().flatten().for_each(|md| *md = twins.resolve(*md));
        for global in ctx.globals(module).collect::<Vec<_>>() {
            twins.update_global(ctx, global);
        }
        let mut merged: Vec<Md> = twins.0.keys().copied().collect();
        merged.sort_unstable();
        for md in merged {
            for slot in ctx.uses(md).collect::<Vec<_>>() {
                ctx.set_use(slot, twins.resolve(md).into());
            }
            ctx.delete_metadata(md);
        }
    }
}

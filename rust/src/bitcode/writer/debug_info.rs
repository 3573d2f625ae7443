//! Which debug info is written. Damaged debug info is valid, and LLVM's tools drop it, but bitcode has no form for some.

use crate::ir::*;

/// The instruction's location, unless its record could not be read.
pub fn written_location(ctx: &Context, inst: Inst) -> Option<(Md, &Node)> {
    let location = ctx.location(inst)?;
    let node = ctx.node(location).filter(|node| node.kind == NodeKind::DILocation)?;
    let holds_only_nodes = node.fields.iter().filter_map(|it| it.md()).all(|it| ctx.node(it).is_some());
    (holds_only_nodes && node.fields[SCOPE].md().is_some()).then_some((location, node))
}

/// Among the fields of a `DILocation`.
pub const SCOPE: usize = 2;

/// The instruction that this wraps, if that is in no function. It is written as poison, as if it had been erased.
pub fn detached_value(ctx: &Context, md: Md) -> Option<Value> {
    let Metadata::Value(value) = ctx[md].content else { return None };
    value.as_inst().filter(|&it| ctx.function_of(it).is_none()).map(Value::from)
}

/// The debug records before an instruction, but for those with a field of the wrong kind or a value from elsewhere.
pub fn written_records(ctx: &Context, inst: Inst) -> impl Iterator<Item = &DebugRecord> {
    let is_visible = move |md: Md| {
        detached_value(ctx, md).is_some()
            || ctx.function_of(inst).is_some_and(|function| ctx.check_visible(md.into(), function).is_ok())
    };
    let fits = move |(&md, &kind): (&Md, &Option<NodeKind>)| match (&ctx[md].content, kind) {
        (Metadata::Node(node), Some(kind)) => node.kind == kind,
        (_, Some(_)) => false,
        (Metadata::Node(node), None) if node.kind == NodeKind::DIArgList => {
            node.fields.iter().filter_map(|it| it.md()).all(is_visible)
        }
        (Metadata::Value(_), None) => is_visible(md),
        (_, None) => true,
    };
    ctx.debug_records(inst).filter(move |it| it.fields.iter().zip(it.kind.node_kinds()).all(fits))
}

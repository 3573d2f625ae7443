//! The definitions that need not be what the module says: functions that a linker may replace, and internal
//! variables that something else initialises.

use std::collections::BTreeSet;

use crate::ir::{AttrKind, Context, Global, GlobalKind, Value};
use crate::text::print_type;

type Function<'a> = (&'a Context, Global);

/// The names of those that the checker makes up, alike on both sides. The functions in `kept` stay as written.
pub(super) fn replaced(source: Function, target: Function, kept: &[Option<Vec<u8>>]) -> BTreeSet<Vec<u8>> {
    let ((ctx, function), (other_ctx, other)) = (source, target);
    let (module, other_module) = (ctx[function].module, other_ctx[other].module);
    let is_replaced = |&global: &Global| {
        let name = ctx.name(global);
        !name.is_empty()
            && global != function
            && may_be_replaced(ctx, global)
            && !kept.iter().flatten().any(|it| it == name)
            && other_ctx.find_global(other_module, name).is_none_or(|it| {
                it != other && (other_ctx.is_declaration(it) || may_be_replaced(other_ctx, it))
            })
    };
    let mut names: BTreeSet<_> =
        ctx.functions(module).filter(is_replaced).map(|it| ctx.name(it).to_vec()).collect();
    // A variable that was renamed or cut up can't be given the same contents on both sides.
    let type_of = |ctx: &Context, global: Global| print_type(ctx, ctx[global].props.value_type);
    let has_namesake = |theirs: Global| {
        ctx.find_global(module, other_ctx.name(theirs)).is_some_and(|own| {
            is_set_from_outside(ctx, own) && type_of(ctx, own) == type_of(other_ctx, theirs)
        })
    };
    if other_ctx.globals(other_module).filter(|&it| is_set_from_outside(other_ctx, it)).all(has_namesake) {
        let variables = ctx.globals(module).filter(|&it| is_set_from_outside(ctx, it));
        names.extend(variables.map(|it| ctx.name(it).to_vec()).filter(|it| !it.is_empty()));
    }
    names
}

/// An alias means this very body, and so does a call that must be inlined.
fn may_be_replaced(ctx: &Context, function: Global) -> bool {
    let means_the_body = |user: Value| match user.as_inst() {
        Some(inst) => ctx.as_call(inst).is_some() && ctx.call_has(inst, AttrKind::AlwaysInline),
        None => user.as_global().is_some_and(|it| ctx[it].props.kind != GlobalKind::Variable),
    };
    !ctx.is_declaration(function)
        && ctx.is_interposable(function)
        && !ctx.function_has(function, AttrKind::AlwaysInline)
        && !ctx.users(function).any(means_the_body)
}

/// An exported variable may hold anything anyway.
pub(super) fn is_set_from_outside(ctx: &Context, global: Global) -> bool {
    let props = &ctx[global].props;
    props.kind == GlobalKind::Variable && props.externally_initialized && props.linkage.is_local()
}

//! Erases the functions and variables that nothing outside the module can reach.

use crate::analysis::needed::Needed;
use crate::ir::*;

pub fn run(ctx: &mut Context, module: Module) -> Result<()> {
    let is_root = |&it: &Global| {
        !ctx.is_declaration(it) && !ctx[it].props.linkage.is_discardable_if_unused() || is_pinned(ctx, it)
    };
    let mut needed = Needed::new(ctx, module);
    needed.add(ctx.globals(module).filter(is_root));
    let dead: Vec<Global> = ctx.globals(module).filter(|&it| !needed.contains(it)).collect();
    ctx.erase(dead)
}

/// Whether detached code uses it, or metadata that would be invalid without it.
fn is_pinned(ctx: &Context, global: Global) -> bool {
    ctx.is_named_by_metadata(global)
        || ctx.users(global).any(|user| user.as_inst().is_some() && ctx.module_of(user).is_none())
}

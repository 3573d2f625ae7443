//! Readies arrays and `raise_` for the guards and the optimiser. `ir/ndarray.rs` has their form.

mod confined;
mod fields;
mod raising;
pub(super) mod strides;
mod temporaries;

use super::guards::promote::promote_in;
use super::{Destination, Plan};
use crate::ensure;
use crate::ir::ndarray::{ALLOCATE, CHECK_INDEX, OUTER_STRIDE, RAISE};
use crate::ir::*;

pub fn prepare(ctx: &mut Context, module: Module, plan: &Plan) -> Result<()> {
    let is_checked = matches!(plan.destination, Destination::Program { checked: true, .. });
    let checks = declared(ctx, module, CHECK_INDEX);
    let allocator = declared(ctx, module, ALLOCATE);
    let functions: Vec<Global> = match checks.or(allocator) {
        Some(_) => ctx.functions(module).filter(|&it| fields::has_any(ctx, it)).collect(),
        None => Vec::new(),
    };
    for &function in &functions {
        checkpoint();
        if !is_checked && plan.opt_level > 0 && !plan.is_for_debugger() {
            promote_in(ctx, function);
        }
        fields::gather(ctx, function);
    }
    if let Some(checks) = checks.filter(|_| !is_checked) {
        let calls =
            ctx.users(checks).filter_map(Value::as_inst).filter(|&it| ctx.as_index_check(it).is_some());
        calls.collect::<Vec<_>>().into_iter().for_each(|call| ctx.delete_inst(call));
        if !ctx.is_used(checks) {
            ctx.erase_global(checks)?;
        }
    }
    if matches!(plan.destination, Destination::ObjectFile) {
        return refuse_what_needs_python(ctx, module);
    }
    if let Some(allocator) = allocator {
        let confinement = &mut confined::Confinement::new(allocator);
        functions.iter().try_for_each(|&it| temporaries::free_early(ctx, it, confinement))?;
    }
    declared(ctx, module, RAISE).map_or(Ok(()), |raise| raising::format_messages(ctx, module, raise))
}

fn declared(ctx: &Context, module: Module, name: &str) -> Option<Global> {
    ctx.find_global(module, name.as_bytes()).filter(|&it| ctx.is_declaration(it) && ctx.is_used(it))
}

fn refuse_what_needs_python(ctx: &Context, module: Module) -> Result<()> {
    for (name, method) in [(ALLOCATE, "new_ndarray"), (OUTER_STRIDE, "new_ndarray"), (RAISE, "raise_")] {
        ensure!(
            declared(ctx, module, name).is_none(),
            Unsupported,
            "an object file cannot use ",
            method,
            ", which needs a Python caller; use irpy.compile"
        );
    }
    Ok(())
}

//! Checks an edit of attributes or metadata where it is made.

use super::{Diagnostic, Verifier};
use crate::ir::*;

/// Runs `edit`, and undoes it if it gives `owner`, an instruction or a global, a fault in its attributes or
/// attachments. A detached instruction is left to the verifier.
pub fn annotate(
    ctx: &mut Context,
    owner: Value,
    edit: impl FnOnce(&mut Context) -> Result<()>,
) -> Result<()> {
    let earlier = faults(ctx, owner).len();
    ctx.atomically(|ctx| {
        edit(ctx)?;
        let mut faults = faults(ctx, owner);
        let has_more = faults.len() > earlier;
        match faults.pop() {
            Some(fault) if has_more => Err(fault.error),
            _ => Ok(()),
        }
    })
}

fn faults(ctx: &Context, owner: Value) -> Vec<Diagnostic> {
    let Some(module) = ctx.module_of(owner) else { return Vec::new() };
    let mut verifier = Verifier::new(ctx, module);
    match owner.kind() {
        ValueKind::Global(global) => {
            verifier.attributes(ctx[global].props.attributes, ctx[global].props.value_type);
            verifier.global_attachments(global);
        }
        ValueKind::Inst(inst) => {
            if let Detail::Call { function_type, .. } = ctx[inst].detail {
                verifier.attributes(ctx.site_of(inst).attributes, function_type);
            }
            verifier.instruction_attachments(inst);
        }
        _ => {}
    }
    verifier.diagnostics
}

//! The larger edits as Python gets them: each checks what it is given, and one that fails changes nothing.

mod regions;
mod signatures;
mod values;

pub use self::regions::*;
pub use self::signatures::*;
pub use self::values::*;
use crate::ir::*;
use crate::text::render;
use crate::verify::{Diagnostic, verify_function};
use crate::{ensure, error};

fn first_fault(diagnostics: Vec<Diagnostic>, lead: [Part; 2]) -> Result<()> {
    let Some(Diagnostic { error, place }) = diagnostics.into_iter().next() else { return Ok(()) };
    let error = match (place.inst, place.block) {
        (Some(inst), _) => error.within(inst),
        (None, Some(block)) => error.within(block),
        (None, None) => error,
    };
    Err(Error::new(ErrorKind::Value, [&lead, error.parts()].concat()))
}

/// Checks that the function has a body, in which `verify` finds no fault and which no detached code uses.
fn check_body(
    ctx: &Context,
    function: Global,
    verify: fn(&Context, Global) -> Vec<Diagnostic>,
) -> Result<()> {
    ensure!(!ctx.is_declaration(function), Value, "expected a function with a body, got ", function);
    ensure!(ctx[function].placed, Value, function, " is detached from its module");
    first_fault(verify(ctx, function), [function.into(), " is not valid: ".into()])?;
    ctx.check_no_detached_users(ctx[function].module, Some(function))
}

/// For the rare cases that only the verifier knows, such as a token that would need a phi.
fn check_outcome(ctx: &Context, function: Global) -> Result<()> {
    first_fault(verify_function(ctx, function), [function.into(), " would not be valid: ".into()])
}

/// An error is put into words first, since it may name what the revert takes away.
fn all_or_nothing<T>(ctx: &mut Context, edit: impl FnOnce(&mut Context) -> Result<T>) -> Result<T> {
    ctx.atomically(|ctx| {
        edit(ctx).map_err(|error| Error::new(error.kind(), vec![render(ctx, &error).into()]))
    })
}

/// Checks that an argument, a block or an instruction is the function's.
fn check_local(ctx: &Context, value: Value, function: Global) -> Result<()> {
    ctx.check_visible(value, function)?;
    let not_local = || error!(Type, "expected an instruction or an argument of ", function, ", got ", value);
    ctx.function_of(value).map(drop).ok_or_else(not_local)
}

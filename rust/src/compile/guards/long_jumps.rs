//! A `longjmp` skips the returns that would free dynamic `alloca`s, so the `setjmp` that it lands on frees them.

use crate::compile::attributes::{add_to_function, flags, returns_twice};
use crate::compile::helpers::{self, call_helper};
use crate::ir::*;

/// C's functions that return twice, whether or not their declarations say so.
const RETURNING_TWICE: [&str; 6] = ["setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp", "getcontext", "vfork"];

pub(super) fn mark_declarations(ctx: &mut Context, module: Module) {
    for name in RETURNING_TWICE {
        let is_library_function =
            |&it: &Global| ctx.is_declaration(it) && ctx[it].props.kind == GlobalKind::Function;
        if let Some(function) = ctx.find_global(module, name.as_bytes()).filter(is_library_function) {
            add_to_function(ctx, function, Attribute::Flag(AttrKind::ReturnsTwice));
        }
    }
}

/// Readies a `__builtin_setjmp`, whose caller has stored what `llvm.stacksave` gave in the buffer's third word. That
/// is now the function's state, where the jump needs the true stack pointer.
pub(super) fn prepare_builtin(ctx: &mut Context, call: Inst) -> Result<()> {
    ctx.edit_attributes(call.into(), |ctx, list| list.function = flags(ctx, &[AttrKind::ReturnsTwice]));
    let (buffer, third) = (ctx.call_args(call)[0], ctx.const_i64(Type::I64, 2));
    let mut b = Builder::new(ctx, Position::Before(call));
    let stack = b.intrinsic_with(Intrinsic::Stacksave, &[], Some(Type::PTR), Flags::NONE)?;
    let word = b.gep(Type::PTR, buffer, &[third], Flags::NONE)?;
    b.store(stack, word, b.access_to(Type::PTR)?).map(drop)
}

/// `state` is the function's own, if it has dynamic `alloca`s. Only irpy's runtime knows those of its callees.
pub(super) fn restore_on_landing(
    ctx: &mut Context,
    call: Inst,
    state: Option<Value>,
    is_hosted: bool,
) -> Result<()> {
    debug_assert!(returns_twice(ctx, call));
    let next = ctx[call].next.expect("a call is no terminator");
    let mut b = Builder::new(ctx, Position::Before(call));
    let earlier = state.map(|state| b.load(Type::PTR, state, b.access_to(Type::PTR)?)).transpose()?;
    let depth = is_hosted.then(|| call_helper(&mut b, helpers::SCRATCH_DEPTH, Type::I64, &[])).transpose()?;
    b.position = Position::Before(next);
    if let Some((state, earlier)) = state.zip(earlier) {
        call_helper(&mut b, helpers::RESTORE, Type::VOID, &[state, earlier.into()])?;
    }
    if let Some(depth) = depth {
        call_helper(&mut b, helpers::CUT_SCRATCH, Type::VOID, &[depth.into()])?;
    }
    Ok(())
}

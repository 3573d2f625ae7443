//! What compiled code asks of the runtime, each by a name that the loader resolves.

use super::attributes;
use crate::ir::*;

/// `void (i64 fault)`, which does not return. `Fault::at` makes the number.
pub const TRAP: &str = "irpy.trap";
/// `void (ptr guard)`, which traps if the thread's stack is nearly used up. A frame that lies within
/// `STACK_WINDOW` bytes above the guard's first word need not ask.
pub const CHECK_STACK: &str = "irpy.check_stack";
pub const STACK_WINDOW: usize = 1 << 19;
/// `void (ptr guard)`, which lets the host handle its signals. To be called when the guard's `ALERT_WORD` is not 0.
pub const POLL: &str = "irpy.poll";
pub const ALERT_WORD: usize = 2;
/// `ptr (ptr state, i64 size, i64 align)`. `state` is a `ptr` slot of the caller's, null at first.
pub const ALLOCA: &str = "irpy.alloca";
/// `void (ptr state, ptr earlier)`, which frees what was allocated since `state` held `earlier`.
pub const RESTORE: &str = "irpy.restore";
/// `i64 ()`: a mark of how much `ALLOCA` has out to the frames on this thread's stack.
pub const SCRATCH_DEPTH: &str = "irpy.scratch_depth";
/// `void (i64 depth)`, which frees what they have been given since that mark.
pub const CUT_SCRATCH: &str = "irpy.cut_scratch";
/// `void (ptr stack)`, which frees what the frames below this stack pointer were given.
pub const RELEASE_BELOW: &str = "irpy.release_below";
/// C's functions of these names, with a `va_list` for the variadic arguments.
pub const ERR: &str = "irpy.err";
pub const ERRX: &str = "irpy.errx";
pub const ERROR: &str = "irpy.error";
pub const ERROR_AT_LINE: &str = "irpy.error_at_line";
/// `ptr (ptr program, i64 variable, ptr initial, i64 size, i64 align)`: this thread's copy of a variable.
pub const THREAD_LOCAL: &str = "irpy.thread_local";
/// The variable to pass as that `program`.
pub const THREAD_LOCALS: &str = "irpy.thread_locals";
/// `ptr (ptr handle)`: this thread's copy of a library's variable.
pub const LIBRARY_THREAD_LOCAL: &str = "irpy.library_thread_local";

/// `void (i64 place, i64 index, i64 size, i64 axis)`, which does not return.
pub const BAD_INDEX: &str = "irpy.bad_index";
/// `void (i64 place, ptr callee, i64 position)`, which traps if the callee is foreign. The position is that of the first
/// argument that C takes otherwise, from 1; 0 for the result; or -1 if C's rule is not known.
pub const CHECK_CALLEE: &str = "irpy.check_callee";
/// `void (ptr data)`, which frees an array before its call ends. It takes null too.
pub const FREE_ARRAY: &str = "irpy.free_array";
/// C's `snprintf`, under a name that no module defines.
pub const FORMAT: &str = "irpy.format";
/// `ptr (i64 bytes)`: zeros, to be given to `RAISE_MESSAGE`.
pub const NEW_MESSAGE: &str = "irpy.new_message";
/// `void (ptr class, ptr message)`, which does not return.
pub const RAISE_MESSAGE: &str = "irpy.raise_message";

/// Whether, on x86-64 with System V's convention, the helper keeps the general registers and 16 bytes of each vector
/// register. These are seldom called, from code that is run often.
pub fn keeps_registers(name: &[u8]) -> bool {
    use super::objects::{COPY_ENTRIES_ASIDE, NOTE_READ, NOTE_STORE};
    [POLL, CHECK_STACK, NOTE_READ, NOTE_STORE, COPY_ENTRIES_ASIDE].iter().any(|it| it.as_bytes() == name)
}

/// What `TRAP` reports.
#[derive(Clone, Copy)]
pub enum Fault {
    DivisionByZero,
    DivisionOverflow,
    Unreachable,
    Trap,
    DebugTrap,
    SanitizerTrap,
}

impl Fault {
    const ALL: [Fault; 6] = {
        use Fault::*;
        [DivisionByZero, DivisionOverflow, Unreachable, Trap, DebugTrap, SanitizerTrap]
    };

    pub(super) fn at(self, ctx: &mut Context, place: u32) -> Value {
        ctx.const_i64(Type::I64, i64::from(place) * Fault::ALL.len() as i64 + self as i64)
    }

    /// The fault and its place.
    pub fn decode(number: usize) -> (Fault, u32) {
        (Fault::ALL[number % Fault::ALL.len()], (number / Fault::ALL.len()) as u32)
    }
}

/// Calls one of the runtime's helpers, declared on first use.
pub(super) fn call_helper(
    b: &mut Builder<'_>,
    name: &str,
    result: Type,
    arguments: &[Value],
) -> Result<Inst> {
    let types: Vec<Type> = arguments.iter().map(|&argument| b.ctx.type_of(argument)).collect();
    let (ty, module) = (b.ctx.function_type(result, &types, false)?, b.module()?);
    let helper = b.ctx.declare(module, name.as_bytes(), ty)?;
    b.call(helper, arguments, Flags::NONE)
}

/// Gives a helper, if the module uses it, attributes for itself and for its result.
pub(super) fn describe_helper(
    ctx: &mut Context,
    module: Module,
    name: &str,
    own: &[AttrKind],
    result: &[AttrKind],
) {
    if let Some(helper) = ctx.find_global(module, name.as_bytes()) {
        ctx.edit_attributes(helper.into(), |ctx, list| {
            list.function = attributes::flags(ctx, own);
            list.ret = attributes::flags(ctx, result);
        });
    }
}

/// A variable of the runtime's, which machine code never changes. Its name gets a suffix if it is taken.
pub(super) fn declare_variable(ctx: &mut Context, module: Module, name: &str, ty: Type) -> Global {
    let props = GlobalProps { constant: true, ..GlobalProps::new(GlobalKind::Variable, ty) };
    ctx.append_global(module, name.as_bytes(), Type::PTR, props)
}

//! The short way through the commonest builder calls.
//!
//! Each method here stands in front of the ordinary one. It takes plain arguments at the end of an open
//! block, under the same checks. Anything else, and every mistake, goes on to the ordinary method, so there
//! is no behaviour here that is not also there.

mod operands;
mod raw;

use std::sync::OnceLock;

use pyo3::intern;
use pyo3::types::PyBool;

use self::operands::Quick;
use self::raw::{Keywords, Method, Object, Shortcut, put_in_front, text};
use super::PyBuilder;
use crate::python::prelude::*;
use crate::python::support::handle::Ref;
use crate::python::support::objects;

#[inline(always)]
fn is_nameable(opcode: Opcode) -> bool {
    opcode != Opcode::Store && !opcode.is_terminator()
}

#[inline(always)]
fn local_name<'a>(object: &'a Object) -> Option<&'a [u8]> {
    let name = text(object)?;
    Context::is_local_name(name).then_some(name)
}

/// The name and the flags, if the keywords say nothing else.
fn keywords<'a>(opcode: Opcode, words: &[Object], values: &'a [Object]) -> Option<(&'a [u8], Flags)> {
    let (mut name, mut flags) = (&b""[..], Flags::NONE);
    for (word, value) in words.iter().zip(values) {
        let flag = match text(word)? {
            b"name" if is_nameable(opcode) => {
                name = local_name(value)?;
                continue;
            }
            b"nsw" => Flags::NSW,
            b"fast_math" => Flags::FAST,
            word => Flags::from_word(word).filter(|flag| !flag.intersects(Flags::FAST))?,
        };
        opcode.allowed_flags().contains(flag).then_some(())?;
        flags |= flag.when(value.cast_exact::<PyBool>().ok()?.is_true());
    }
    Some((name, flags))
}

#[inline(never)]
fn begin_appending(state: &mut State, context: &PyContext, cursor: usize) -> Option<()> {
    let block = state.cursors[cursor].plain_end(&state.ir).filter(|_| !context.origins)?;
    state.appending = Some((cursor, state.open_end(block)?));
    Some(())
}

#[inline(always)]
fn attempt<'py>(
    builder: &Bound<'py, PyBuilder>,
    opcode: Opcode,
    args: &[Object],
    given: Option<Keywords>,
    build: impl FnOnce(&mut Quick, &[Object]) -> Option<Inst>,
) -> Option<Reply<'py>> {
    let (py, &PyBuilder { ref context, cursor }) = (builder.py(), builder.get());
    let (name, flags) = match given {
        None => (&b""[..], Flags::NONE),
        Some(([word], [value])) if is_nameable(opcode) && word.is(intern!(py, "name")) => {
            (local_name(value)?, Flags::NONE)
        }
        Some((words, values)) => keywords(opcode, words, values)?,
    };
    let held = context.get().if_uncontended(
        py,
        #[inline(always)]
        |state| {
            if !state.may_edit() || opcode.is_terminator() && state.cursors[cursor].has_variables() {
                return None;
            }
            if !matches!(state.appending, Some((known, _)) if known == cursor) {
                begin_appending(state, context.get(), cursor)?;
            }
            let State { ir: ctx, recent_ints: ints, appending: Some((_, end)), .. } = state else {
                return None;
            };
            let inst = build(&mut Quick { ctx, ints, context, end, opcode, flags }, args)?;
            if !name.is_empty() {
                if opcode == Opcode::Call && ctx[inst].ty == Type::VOID {
                    ctx.delete_inst(inst);
                    return None;
                }
                ctx.name_new_inst(end.function, inst, name);
            }
            if opcode.is_terminator() {
                state.appending = None;
            }
            Some(state.hold(inst).with_id(inst.into()))
        },
    )??;
    Some(objects::allocate(py, class_of_inst(opcode)(py), Ref { context: context.clone_ref(py), held }))
}

macro_rules! methods {
    ($($name:literal $opcode:ident $build:ident,)+) => {
        pub fn install(py: Python<'_>) -> PyResult<()> {$({
            struct Way;
            impl Shortcut for Way {
                const NAME: &str = $name;

                fn ordinary() -> &'static OnceLock<Method> {
                    static ORDINARY: OnceLock<Method> = OnceLock::new();
                    &ORDINARY
                }

                #[inline(always)]
                fn attempt<'py>(builder: &Bound<'py, PyBuilder>, args: &[Object], given: Option<Keywords>) -> Option<Reply<'py>> {
                    attempt(builder, Opcode::$opcode, args, given, #[inline(always)] |quick, args| quick.$build(args))
                }
            }
            put_in_front::<Way>(py)?;
        })+
            Ok(())
        }
    };
}

methods! {
    "add" Add binary, "sub" Sub binary, "mul" Mul binary, "shl" Shl binary, "lshr" LShr binary, "ashr" AShr binary,
    "udiv" UDiv binary, "sdiv" SDiv binary, "urem" URem binary, "srem" SRem binary,
    "and_" And binary, "or_" Or binary, "xor" Xor binary,
    "fadd" FAdd binary, "fsub" FSub binary, "fmul" FMul binary, "fdiv" FDiv binary,
    "trunc" Trunc cast, "zext" ZExt cast, "sext" SExt cast, "sitofp" SiToFp cast, "fptosi" FpToSi cast,
    "fpext" FpExt cast, "fptrunc" FpTrunc cast, "bitcast" BitCast cast,
    "icmp" ICmp compare, "fcmp" FCmp compare, "select" Select select,
    "load" Load load, "store" Store store, "gep" GetElementPtr gep, "call" Call call,
    "phi" Phi phi, "br" Br br, "cond_br" Br cond_br, "ret" Ret ret,
}

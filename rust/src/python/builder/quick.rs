//! The short way through the commonest builder calls.
//!
//! Each method here stands in front of the ordinary one. It takes plain arguments at the end of an open
//! block, under the same checks. Anything else, and every mistake, goes on to the ordinary method, so there
//! is no behaviour here that is not also there.
#![allow(unsafe_code)]

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use pyo3::PyTypeInfo;
use pyo3::ffi::{self, PyObject};
use pyo3::types::{PyBool, PyFloat, PyInt, PyList, PyString, PyTuple};

use super::PyBuilder;
use crate::python::errors::Failure;
use crate::python::handle::{Kind, Ref};
use crate::python::objects;
use crate::python::prelude::*;

/// Of an address or a call.
const MOST_OPERANDS: usize = 8;

type Object<'py> = Bound<'py, PyAny>;
type Method = ffi::PyCFunctionFastWithKeywords;

/// One call, with the context to itself.
struct Quick<'a> {
    ctx: &'a mut Context,
    context: &'a Py<PyContext>,
    block: Block,
    flags: Flags,
}

impl Quick<'_> {
    #[inline(always)]
    fn get<T: Kind>(&self, object: &Object) -> Option<T> {
        let handle = objects::content(object)?;
        let id = T::of(handle.held.id())?;
        if handle.context.is(self.context) && handle.held.live(self.ctx).is_some() { Some(id) } else { None }
    }

    #[inline(always)]
    fn operand(&mut self, object: &Object, ty: Type, fit: Fit) -> Option<Value> {
        if let Some(value) = self.get(object) { Some(value) } else { self.number(object, ty, fit) }
    }

    fn number(&mut self, object: &Object, ty: Type, fit: Fit) -> Option<Value> {
        if object.is_exact_instance_of::<PyInt>() {
            let mut overflow = 0;
            // SAFETY: it is an `int`, so this runs no Python code and raises nothing.
            let number = unsafe { ffi::PyLong_AsLongLongAndOverflow(object.as_ptr(), &mut overflow) };
            return (overflow == 0).then(|| Arg::Int(number).constant(self.ctx, ty, fit).ok())?;
        }
        Arg::Float(object.cast_exact::<PyFloat>().ok()?.value()).constant(self.ctx, ty, fit).ok()
    }

    /// What could fold is left to the ordinary method.
    #[inline(always)]
    fn pair(&mut self, lhs: &Object, rhs: &Object, fit: Fit) -> Option<[Value; 2]> {
        let lhs: Value = self.get(lhs)?;
        Some([lhs, self.operand(rhs, self.ctx.type_of(lhs), fit)?])
            .filter(|pair| !(pair[0].is_constant() && pair[1].is_constant()))
    }

    #[inline(always)]
    fn append(&mut self, opcode: Opcode, given: Type, operands: &[Value], detail: Detail) -> Option<Inst> {
        self.ctx.try_append(self.block, opcode, given, operands, self.flags, detail)
    }

    #[inline(always)]
    fn access(&self, ty: Type) -> Option<Detail> {
        let layout = self.ctx.layout_of(self.ctx[self.block].function?);
        Some(Detail::Access(Access::plain(layout.align_of(self.ctx, ty))))
    }

    fn binary(&mut self, opcode: Opcode, args: &[Object]) -> Option<Inst> {
        let ([lhs, rhs], true) = (args, opcode.is_binary()) else { return None };
        let operands = self.pair(lhs, rhs, Fit::of(opcode, Detail::None))?;
        self.append(opcode, Type::VOID, &operands, Detail::None)
    }

    fn cast(&mut self, opcode: Opcode, args: &[Object]) -> Option<Inst> {
        let ([value, ty], true) = (args, opcode.is_cast()) else { return None };
        let value = self.get(value).filter(|it: &Value| !it.is_constant())?;
        self.append(opcode, self.get(ty)?, &[value], Detail::None)
    }

    #[inline(always)]
    fn compare(&mut self, opcode: Opcode, args: &[Object]) -> Option<Inst> {
        let [predicate, lhs, rhs] = args else { return None };
        let detail = match opcode {
            Opcode::ICmp => Detail::ICmp(IntPredicate::from_name(text(predicate)?)?),
            _ => Detail::FCmp(FloatPredicate::from_name(text(predicate)?)?),
        };
        let operands = self.pair(lhs, rhs, Fit::of(opcode, detail))?;
        self.append(opcode, Type::VOID, &operands, detail)
    }

    #[inline(always)]
    fn select(&mut self, opcode: Opcode, args: &[Object]) -> Option<Inst> {
        let [condition, then, otherwise] = args else { return None };
        let (condition, [then, otherwise]) = (self.get(condition)?, self.pair(then, otherwise, Fit::Loose)?);
        self.append(opcode, Type::VOID, &[condition, then, otherwise], Detail::None)
    }

    #[inline(always)]
    fn load(&mut self, opcode: Opcode, args: &[Object]) -> Option<Inst> {
        let [ty, pointer] = args else { return None };
        let ty = self.get(ty)?;
        self.append(opcode, ty, &[self.get(pointer)?], self.access(ty)?)
    }

    #[inline(always)]
    fn store(&mut self, opcode: Opcode, args: &[Object]) -> Option<Inst> {
        let [value, pointer] = args else { return None };
        let value: Value = self.get(value)?;
        self.append(opcode, Type::VOID, &[value, self.get(pointer)?], self.access(self.ctx.type_of(value))?)
    }

    #[inline(always)]
    fn gep(&mut self, opcode: Opcode, args: &[Object]) -> Option<Inst> {
        let [source, pointer, indices] = args else { return None };
        let (source, pointer): (Type, Value) = (self.get(source)?, self.get(pointer)?);
        let (first, second) = match items(indices)? {
            [first] => (self.operand(first, Type::I64, Fit::Signed)?, None),
            [first, second] => (self.operand(first, Type::I64, Fit::Signed)?, Some(second)),
            _ => return None,
        };
        let is_constant = pointer.is_constant() && first.is_constant();
        let Some(second) = second else {
            return if is_constant {
                None
            } else {
                self.append(opcode, Type::VOID, &[pointer, first], Detail::Gep { source })
            };
        };
        let ty = if self.ctx.struct_body(source).is_some() { Type::I32 } else { Type::I64 };
        let second = self.operand(second, ty, Fit::Signed).filter(|it| !(is_constant && it.is_constant()))?;
        self.append(opcode, Type::VOID, &[pointer, first, second], Detail::Gep { source })
    }

    #[inline(always)]
    fn call(&mut self, opcode: Opcode, args: &[Object]) -> Option<Inst> {
        let [callee, given] = args else { return None };
        let (callee, given): (Global, _) =
            (self.get(callee)?, items(given).filter(|it| it.len() < MOST_OPERANDS)?);
        let GlobalProps {
            kind: GlobalKind::Function,
            calling_convention: CallingConvention::C,
            value_type,
            ..
        } = self.ctx[callee].props
        else {
            return None;
        };
        let mut operands = [Value::from(callee); MOST_OPERANDS];
        for (index, arg) in given.iter().enumerate() {
            operands[index] = match self.get(arg) {
                Some(value) => value,
                None => self.number(arg, *self.ctx.signature(value_type)?.params.get(index)?, Fit::Loose)?,
            };
        }
        self.append(opcode, Type::VOID, &operands[..=given.len()], Detail::plain_call(value_type))
    }
}

#[inline(always)]
fn text<'a>(object: &'a Object) -> Option<&'a [u8]> {
    let string = object.cast_exact::<PyString>().ok()?.as_ptr();
    // SAFETY: the bytes of a compact ASCII string are its text, and last as long as it does.
    unsafe {
        let bytes = || {
            std::slice::from_raw_parts(
                ffi::PyUnicode_1BYTE_DATA(string),
                ffi::PyUnicode_GET_LENGTH(string) as usize,
            )
        };
        (ffi::PyUnicode_IS_COMPACT_ASCII(string) != 0).then(bytes)
    }
}

#[inline(always)]
fn items<'a, 'py>(object: &'a Object<'py>) -> Option<&'a [Object<'py>]> {
    let Ok(list) = object.cast_exact::<PyList>() else {
        return Some(object.cast_exact::<PyTuple>().ok()?.as_slice());
    };
    // SAFETY: no Python code runs while the slice is in use, so the list stays as it is.
    (!list.is_empty()).then(|| unsafe {
        std::slice::from_raw_parts((*list.as_ptr().cast::<ffi::PyListObject>()).ob_item.cast(), list.len())
    })
}

/// The name and the flags, if the keywords say nothing else.
fn keywords<'a>(opcode: Opcode, words: &[Object], values: &'a [Object]) -> Option<(&'a [u8], Flags)> {
    let (mut name, mut flags) = (&b""[..], Flags::NONE);
    for (word, value) in words.iter().zip(values) {
        let flag = match text(word)? {
            b"name" if opcode != Opcode::Store => {
                name = text(value).filter(|name| Context::check_local_name(name).is_ok())?;
                continue;
            }
            b"fast_math" => Flags::FAST,
            word => Flags::from_word(word).filter(|flag| !flag.intersects(Flags::FAST))?,
        };
        opcode.allowed_flags().contains(flag).then_some(())?;
        flags |= flag.when(value.cast_exact::<PyBool>().ok()?.is_true());
    }
    Some((name, flags))
}

/// `None` where the ordinary method must take over, with nothing built.
#[inline(always)]
fn attempt<'py>(
    builder: &Bound<'py, PyBuilder>,
    opcode: Opcode,
    arguments: &[Object],
    words: &[Object],
    build: impl FnOnce(&mut Quick, Opcode, &[Object]) -> Option<Inst>,
) -> Option<Reply<'py>> {
    let (py, PyBuilder { context, cursor }) = (builder.py(), builder.get());
    let (args, values) = arguments.split_at(arguments.len() - words.len());
    let (name, flags) =
        if words.is_empty() { (&b""[..], Flags::NONE) } else { keywords(opcode, words, values)? };
    let held = context.get().if_uncontended(py, |state| {
        let block = state.cursors[*cursor]
            .plain_end(&state.ir)
            .filter(|_| state.may_edit() && !context.get().origins)?;
        let ctx = &mut state.ir;
        let inst = build(&mut Quick { ctx, context, block, flags }, opcode, args)?;
        if !name.is_empty() {
            if ctx[inst].ty == Type::VOID {
                ctx.delete_inst(inst);
                return None;
            }
            ctx.set_name(inst, name);
        }
        Some(ctx.hold(Entity::from(inst)))
    })??;
    Some(objects::allocate(py, class_of_inst(opcode)(py), Ref { context: context.clone_ref(py), held }))
}

macro_rules! methods {
    ($($name:literal $opcode:ident $build:ident,)+) => {
        pub fn install(py: Python<'_>) -> PyResult<()> {$({
            static ORDINARY: OnceLock<Method> = OnceLock::new();
            unsafe extern "C" fn method(slf: *mut PyObject, args: *const *mut PyObject, count: isize, words: *mut PyObject) -> *mut PyObject {
                // SAFETY: Python calls a method of `Builder` so, with the GIL. A `Bound` is a bare pointer.
                unsafe {
                    let py = Python::assume_attached();
                    let names = Borrowed::from_ptr_or_opt(py, words).map(|it| it.cast_unchecked::<PyTuple>());
                    let names = names.as_ref().map_or(&[][..], |it| it.as_slice());
                    let quickly = || {
                        let arguments = (count > 0).then(|| std::slice::from_raw_parts(args.cast(), count as usize + names.len()))?;
                        let builder = Borrowed::from_ptr(py, slf).cast_unchecked();
                        attempt(&builder, Opcode::$opcode, arguments, names, |quick, opcode, args| quick.$build(opcode, args))
                    };
                    match catch_unwind(AssertUnwindSafe(quickly)) {
                        Ok(Some(Ok(handle))) => handle.into_ptr(),
                        Ok(None) => ORDINARY.wait()(slf, args, count, words),
                        Ok(Some(Err(error))) => fail(|_| error),
                        Err(panic) => fail(|py| Failure::from_panic(panic).raise(py)),
                    }
                }
            }
            put_in_front(py, $name, method, &ORDINARY)?;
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
}

#[cold]
fn fail(error: impl FnOnce(Python<'_>) -> PyErr) -> *mut PyObject {
    Python::attach(|py| error(py).restore(py));
    std::ptr::null_mut()
}

/// Gives the method's descriptor another function, and keeps its name and its docstring.
fn put_in_front(py: Python<'_>, name: &str, method: Method, ordinary: &OnceLock<Method>) -> PyResult<()> {
    let descriptor = PyBuilder::type_object(py).getattr(name)?;
    // SAFETY: the checks show what the descriptor and its function are. The new definition is never freed.
    unsafe {
        assert!(ffi::Py_TYPE(descriptor.as_ptr()) == &raw mut ffi::PyMethodDescr_Type);
        let definition = &mut (*descriptor.as_ptr().cast::<ffi::PyMethodDescrObject>()).d_method;
        assert!((**definition).ml_flags == ffi::METH_FASTCALL | ffi::METH_KEYWORDS);
        ordinary.get_or_init(|| (**definition).ml_meth.PyCFunctionFastWithKeywords);
        let ml_meth = ffi::PyMethodDefPointer { PyCFunctionFastWithKeywords: method };
        *definition = Box::leak(Box::new(ffi::PyMethodDef { ml_meth, ..**definition }));
    }
    Ok(())
}

//! Results: captured as plain data under the lock, and made into Python objects after it.

use num_bigint::BigInt;
use pyo3::IntoPyObjectExt;
use pyo3::types::{PyBytes, PyFrozenSet, PyString, PyTuple};

use crate::python::prelude::*;

pub enum Output {
    None,
    Bool(bool),
    Count(u64),
    Int(Box<BigInt>),
    Float(f64),
    /// One of LLVM's words, which becomes an interned `str`.
    Word(&'static str),
    Text(Text),
    Bytes(Text),
    Flags(Flags),
    Handle(Held<Entity>, Maker),
    Tuple(Box<[Output]>),
}

impl Output {
    #[inline(always)]
    pub fn build<'py>(self, context: &Bound<'py, PyContext>) -> Reply<'py> {
        match self {
            Self::Handle(held, class) => super::objects::allocate(context, class(context.py()), held),
            Self::None => Ok(context.py().None().into_bound(context.py())),
            other => other.build_data(context),
        }
    }

    fn build_data<'py>(self, context: &Bound<'py, PyContext>) -> Reply<'py> {
        let py = context.py();
        match self {
            Self::Bool(value) => value.into_bound_py_any(py),
            Self::Count(value) => value.into_bound_py_any(py),
            Self::Int(value) => (*value).into_bound_py_any(py),
            Self::Float(value) => value.into_bound_py_any(py),
            Self::Word(word) => Ok(PyString::intern(py, word).into_any()),
            Self::Text(text) => decode(py, &text),
            Self::Bytes(bytes) => Ok(bytes_object(py, &bytes)?.into_any()),
            Self::Flags(flags) => PyFrozenSet::new(py, flags.separate_words()).map(Bound::into_any),
            Self::None | Self::Handle(..) => self.build(context),
            Self::Tuple(items) => {
                let items = items.into_iter().map(|item| item.build(context));
                let items = items.collect::<PyResult<smallvec::SmallVec<[_; 8]>>>()?;
                PyTuple::new(py, items).map(Bound::into_any)
            }
        }
    }

    /// A tuple.
    pub fn list<T: Capture>(ctx: &Context, items: impl IntoIterator<Item = T>) -> Output {
        Self::Tuple(items.into_iter().map(|item| item.capture(ctx)).collect())
    }
}

/// `PyBytes::new` would panic where this raises `MemoryError`.
#[allow(unsafe_code, reason = "PyO3's own way that can fail fills the bytes twice")]
pub fn bytes_object<'py>(py: Python<'py>, bytes: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
    // SAFETY: the slice is readable, and the result is a new `bytes` or an error.
    unsafe {
        let made = pyo3::ffi::PyBytes_FromStringAndSize(bytes.as_ptr().cast(), bytes.len() as isize);
        Ok(Bound::from_owned_ptr_or_err(py, made)?.cast_into_unchecked())
    }
}

/// Bytes that are not UTF-8 become lone surrogates, which `Str` turns back.
pub fn decode<'py>(py: Python<'py>, text: &[u8]) -> Reply<'py> {
    PyString::from_encoded_object(bytes_object(py, text)?.as_any(), Some(c"utf-8"), Some(c"surrogateescape"))
        .map(Bound::into_any)
}

pub trait Capture {
    fn capture(self, ctx: &Context) -> Output;
}

macro_rules! captures {
    ($($($source:ty),+ => |$it:pat_param, $ctx:pat_param| $output:expr;)+) => {$(
        captures!(@each |$it, $ctx| $output; $($source),+);
    )+};
    (@each |$it:pat_param, $ctx:pat_param| $output:expr; $($source:ty),+) => {$(
        impl Capture for $source {
            #[inline]
            fn capture(self, $ctx: &Context) -> Output {
                let $it = self;
                $output
            }
        }
    )+};
}

captures! {
    Output => |output, _| output;
    () => |(), _| Output::None;
    bool => |value, _| Output::Bool(value);
    u32 => |value, _| Output::Count(value.into());
    u64 => |value, _| Output::Count(value);
    usize => |value, _| Output::Count(value as u64);
    BigInt => |value, _| Output::Int(Box::new(value));
    f64 => |value, _| Output::Float(value);
    &'static str => |word, _| Output::Word(word);
    Text => |text, _| Output::Text(text);
    String => |text, _| Output::Text(text.into_bytes().into());
    Flags => |flags, _| Output::Flags(flags);
    Align => |align, _| Output::Count(align.bytes());
    CallingConvention => |convention, ctx| convention.to_string().trim_end().to_owned().capture(ctx);
    Type, Module, Value, Inst, Block, Argument, Global, Constant => |id, ctx| {
        Output::Handle(ctx.hold(id.into()), class_of(ctx, id.into()))
    };
}

impl<T: Capture> Capture for Option<T> {
    #[inline]
    fn capture(self, ctx: &Context) -> Output {
        self.map_or(Output::None, |it| it.capture(ctx))
    }
}

impl<T: Capture> Capture for Vec<T> {
    fn capture(self, ctx: &Context) -> Output {
        Output::list(ctx, self)
    }
}

impl<A: Capture, B: Capture> Capture for (A, B) {
    fn capture(self, ctx: &Context) -> Output {
        Output::Tuple(Box::new([self.0.capture(ctx), self.1.capture(ctx)]))
    }
}

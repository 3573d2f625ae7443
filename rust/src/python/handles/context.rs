//! `Context`: its types, its statistics and its transactions.

use pyo3::types::{IntoPyDict, PyDict};

use super::transaction::PyTransaction;
use crate::python::prelude::*;
use crate::python::support::args::{items, optional_items};

macro_rules! builtin_types {
    ($($method:ident $ty:ident,)+) => {
        #[pymethods]
        impl PyContext {$(
            #[doc = concat!("The type `", stringify!($method), "`.")]
            #[getter]
            fn $method<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
                slf.ask(|_, ()| Type::$ty)
            }
        )+}
    };
}

builtin_types! {
    void VOID, label LABEL, metadata METADATA, token TOKEN, x86_amx X86_AMX, ptr PTR,
    i1 I1, i8 I8, i16 I16, i32 I32, i64 I64, i128 I128,
    half HALF, bfloat BFLOAT, float FLOAT, double DOUBLE, x86_fp80 X86_FP80, fp128 FP128, ppc_fp128 PPC_FP128,
}

/// The context given, or a fresh one.
pub fn given_or_fresh<'py>(
    py: Python<'py>,
    context: Option<Bound<'py, PyContext>>,
) -> PyResult<Bound<'py, PyContext>> {
    context.map_or_else(|| Bound::new(py, PyContext::default()), Ok)
}

#[pymethods]
impl PyContext {
    #[new]
    #[pyo3(signature = (*, origins = false))]
    fn new(origins: bool) -> Self {
        let mut context = Self::default();
        context.origins = origins;
        context
    }

    /// The integer type of 1 to 2**23 bits.
    fn int_type<'py>(slf: &Bound<'py, Self>, width: Arg) -> Reply<'py> {
        slf.read(|ctx, ()| ctx.int_type(width.count("a width")?))
    }

    /// The pointer type of an address space.
    #[pyo3(signature = (*, address_space = Arg::Int(0)))]
    fn pointer_type<'py>(slf: &Bound<'py, Self>, address_space: Arg) -> Reply<'py> {
        slf.read(|ctx, ()| ctx.pointer_type(address_space.count("an address space")?))
    }

    /// `[length x element]`.
    fn array_type<'py>(slf: &Bound<'py, Self>, element: Arg, length: Arg) -> Reply<'py> {
        slf.read(|ctx, ()| {
            let element = ctx.get(&element)?;
            ctx.array_type(element, length.count("a length")?)
        })
    }

    /// `<length x element>`, or `<vscale x length x element>`.
    #[pyo3(signature = (element, length, *, scalable = false))]
    fn vector_type<'py>(slf: &Bound<'py, Self>, element: Arg, length: Arg, scalable: bool) -> Reply<'py> {
        slf.read(|ctx, ()| {
            let element = ctx.get(&element)?;
            ctx.vector_type(element, length.count("a length")?, scalable)
        })
    }

    /// A literal struct, which is known by its elements.
    #[pyo3(signature = (elements, *, packed = false))]
    fn struct_type<'py>(slf: &Bound<'py, Self>, elements: &Bound<'py, PyAny>, packed: bool) -> Reply<'py> {
        let elements = items(elements, "struct_type")?;
        slf.read(|ctx, ()| {
            let elements = ctx.get_all(&elements)?;
            ctx.struct_type(&elements, packed)
        })
    }

    /// The struct of that name. A new one is opaque until its `set_body`.
    fn named_struct<'py>(slf: &Bound<'py, Self>, name: Str) -> Reply<'py> {
        slf.make(|ctx, ()| {
            Context::check_name(&name)?;
            Ok(ctx.find_struct(&name).unwrap_or_else(|| ctx.create_struct(&name)))
        })
    }

    /// The named struct that stands for an array of this rank: a pointer, the shape, and the strides in bytes.
    fn ndarray_type<'py>(slf: &Bound<'py, Self>, element: Arg, rank: Arg) -> Reply<'py> {
        slf.make(|ctx, ()| {
            let element = ctx.get(&element)?;
            ctx.ndarray_type(element, rank.count("a rank")?)
        })
    }

    /// The type of a function.
    #[pyo3(signature = (return_type, params, *, vararg = false))]
    fn function_type<'py>(
        slf: &Bound<'py, Self>,
        return_type: Arg,
        params: &Bound<'py, PyAny>,
        vararg: bool,
    ) -> Reply<'py> {
        let params = items(params, "function_type")?;
        slf.read(|ctx, ()| {
            let (ret, params) = (ctx.get(&return_type)?, ctx.get_all(&params)?);
            ctx.function_type(ret, &params, vararg)
        })
    }

    /// `target("name", types..., ints...)`.
    #[pyo3(signature = (name, *, types = None, ints = None))]
    fn target_ext_type<'py>(
        slf: &Bound<'py, Self>,
        name: Str,
        types: Option<&Bound<'py, PyAny>>,
        ints: Option<&Bound<'py, PyAny>>,
    ) -> Reply<'py> {
        let (types, ints) =
            (optional_items(types, "target_ext_type")?, optional_items(ints, "target_ext_type")?);
        slf.read(|ctx, ()| {
            let ints = ints.iter().map(|int| int.count("a parameter")).collect::<Result<_>>()?;
            let target = TargetExt { name: name.text(), types: ctx.get_all(&types)?.into(), ints };
            ctx.target_ext_type(target)
        })
    }

    /// How many objects of each kind are live, and the `bytes` that they take.
    fn stats<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyDict>> {
        let stats = slf.with(Mode::Read, |ctx, ()| Ok(ctx.stats()))?;
        let counts = [
            ("types", stats.types),
            ("constants", stats.constants),
            ("instructions", stats.instructions),
            ("blocks", stats.blocks),
            ("arguments", stats.arguments),
            ("globals", stats.globals),
            ("modules", stats.modules),
            ("metadata", stats.metadata),
            ("names", stats.names),
            ("bytes", stats.bytes),
        ];
        counts.into_py_dict(slf.py())
    }

    /// Destroys every constant that nothing uses, and returns how many there were.
    fn collect_constants<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
        slf.make(|ctx, ()| Ok(ctx.collect_constants()))
    }

    /// Opens a transaction, which can undo every change to this context from here on.
    fn transaction(slf: &Bound<'_, Self>) -> PyResult<PyTransaction> {
        PyTransaction::open(slf)
    }

    fn _check_invariants(slf: &Bound<'_, Self>) -> PyResult<()> {
        slf.with(Mode::Read, |ctx, ()| ctx.check_invariants())
    }

    fn __repr__(&self) -> String {
        format!("<Context at {:#x}>", self.address())
    }
}

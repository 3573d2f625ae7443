//! `Module` and `DataLayout`.

use super::constants::input::read_constant;
use super::context::given_or_fresh;
use crate::python::prelude::*;
use crate::python::support::handle::{Ref, or_key_error};
use crate::python::support::output::decode;
use crate::text::print_module;

facts! { PyIrModule:
    /// The `ModuleID` of its text.
    name(ctx, module) => ctx[module].props.name.clone();
    /// The file that it was compiled from.
    source_filename(ctx, module) => ctx[module].props.source_filename.clone();
    /// The target triple; empty if it has none.
    triple(ctx, module) => ctx[module].props.triple.clone();
    /// Its module-level assembly.
    inline_asm(ctx, module) => ctx[module].props.assembly.clone();
    /// Its functions and declarations, in order.
    functions(ctx, module) => Output::list(ctx, ctx.functions(module));
    /// Its global variables, in order.
    globals(ctx, module) => Output::list(ctx, ctx.globals_of_kind(module, GlobalKind::Variable));
    /// Its aliases, in order.
    aliases(ctx, module) => Output::list(ctx, ctx.globals_of_kind(module, GlobalKind::Alias));
    /// Its indirect functions, in order.
    ifuncs(ctx, module) => Output::list(ctx, ctx.globals_of_kind(module, GlobalKind::IFunc));
}

fn change(ctx: &mut Context, module: Module, edit: impl FnOnce(&mut ModuleProps)) -> Result<()> {
    ctx.edit_module(module, edit);
    Ok(())
}

setters! { PyIrModule:
    set_name(ctx, module, value: Str) => change(ctx, module, |props| props.name = value.text());
    set_source_filename(ctx, module, value: Str) => change(ctx, module, |props| props.source_filename = value.text());
    set_triple(ctx, module, value: Str) => change(ctx, module, |props| props.triple = value.text());
    set_inline_asm(ctx, module, value: Str) => {
        let ending: &[u8] = if value.is_empty() || value.ends_with(b"\n") { b"" } else { b"\n" };
        change(ctx, module, |props| props.assembly = [&value, ending].concat().into())
    };
}

actions! { PyIrModule:
    /// Erases it with all that it holds.
    erase(ctx, module) => ctx.erase_module(module);
}

fn find<'py>(module: &Bound<'py, PyIrModule>, key: &Bound<'py, PyAny>, kind: GlobalKind) -> Reply<'py> {
    let name: Str = key.extract()?;
    or_key_error(
        module.ask(|ctx, module| ctx.find_global(module, &name).filter(|&it| ctx[it].props.kind == kind)),
        key,
    )
}

fn add_indirect<'py>(
    module: &Bound<'py, PyIrModule>,
    kind: GlobalKind,
    name: Str,
    [ty, target]: [Arg; 2],
    linkage: Str,
) -> Reply<'py> {
    module.make(|ctx, module| {
        let props = GlobalProps { linkage: linkage.word()?, ..GlobalProps::new(kind, ctx.get(&ty)?) };
        let target = ctx.get(&target)?;
        ctx.define_global(module, &name, props, None, Some(target))
    })
}

#[pymethods]
impl PyIrModule {
    #[new]
    #[pyo3(signature = (name = Str::EMPTY, *, context = None))]
    fn new<'py>(py: Python<'py>, name: Str, context: Option<Bound<'py, PyContext>>) -> PyResult<Self> {
        let context = given_or_fresh(py, context)?;
        let held = context.with(Mode::Edit, |ctx, ()| {
            let module = ctx.create_module(ModuleProps::host(&name));
            Ok(ctx.hold(module.into()))
        })?;
        Ok(Self(Ref { context: context.unbind(), held }))
    }

    /// The sizes and alignments of its target. A layout string can be assigned too.
    #[getter]
    fn data_layout(slf: &Bound<'_, Self>) -> PyResult<PyDataLayout> {
        let layout = slf.with(Mode::Read, |ctx, module| Ok(ctx[module].props.data_layout.clone()))?;
        Ok(PyDataLayout { context: slf.context().clone().unbind(), layout })
    }

    #[setter]
    fn set_data_layout(slf: &Bound<'_, Self>, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let layout = match value.cast::<PyDataLayout>() {
            Ok(given) => Ok(given.get().layout.clone()),
            Err(_) => DataLayout::parse(&value.extract::<Str>()?),
        };
        slf.edit(|ctx, module| {
            let layout = layout.map_err(|reason| error!(Value, "not a data layout: ", reason))?;
            change(ctx, module, |props| props.data_layout = layout)
        })
    }

    /// The function of that name, or `KeyError`.
    fn function<'py>(slf: &Bound<'py, Self>, name: &Bound<'py, PyAny>) -> Reply<'py> {
        find(slf, name, GlobalKind::Function)
    }

    /// The global variable of that name, or `KeyError`.
    fn global_variable<'py>(slf: &Bound<'py, Self>, name: &Bound<'py, PyAny>) -> Reply<'py> {
        find(slf, name, GlobalKind::Variable)
    }

    fn __contains__(slf: &Bound<'_, Self>, name: Str) -> PyResult<bool> {
        slf.with(Mode::Read, |ctx, module| Ok(ctx.find_global(module, &name).is_some()))
    }

    /// A new function, which is a declaration until it has a block. A name that is taken raises.
    #[pyo3(signature = (name, r#type, *, linkage = Str::of("external"), calling_convention = Str::of("ccc"), address_space = Arg::None))]
    fn add_function<'py>(
        slf: &Bound<'py, Self>,
        name: Str,
        r#type: Arg,
        linkage: Str,
        calling_convention: Str,
        address_space: Arg,
    ) -> Reply<'py> {
        slf.make(|ctx, module| {
            let reserved = name.starts_with(b"llvm.") && Intrinsic::from_name(&name).is_none();
            ensure!(
                !reserved,
                Value,
                "llvm.* names are for intrinsics, which are declared with declare(), got ",
                &*name
            );
            let props = GlobalProps {
                linkage: linkage.word()?,
                calling_convention: calling_convention.calling_convention()?,
                ..GlobalProps::new(GlobalKind::Function, ctx.get(&r#type)?)
            };
            ctx.define_global(module, &name, props, address_space.address_space()?, None)
        })
    }

    /// A new global variable; a declaration if it has no initializer, which may be anything `type.const` takes.
    #[pyo3(signature = (name, r#type, *, initializer = None, constant = false, linkage = Str::of("external"), align = Arg::None, address_space = Arg::None))]
    fn add_global<'py>(
        slf: &Bound<'py, Self>,
        name: Str,
        r#type: Arg,
        initializer: Option<&Bound<'py, PyAny>>,
        constant: bool,
        linkage: Str,
        align: Arg,
        address_space: Arg,
    ) -> Reply<'py> {
        let initializer =
            initializer.map(|value| read_constant(slf.context(), &r#type, value)).transpose()?;
        slf.make(|ctx, module| {
            let ty = ctx.get(&r#type)?;
            let initializer = initializer.map(|value| ctx.constant(&value, ty)).transpose()?;
            let (linkage, align) = (linkage.word()?, align.align()?);
            let props =
                GlobalProps { linkage, constant, align, ..GlobalProps::new(GlobalKind::Variable, ty) };
            ctx.define_global(module, &name, props, address_space.address_space()?, initializer)
        })
    }

    /// Another name for the address `aliasee`, where there is a `type`.
    #[pyo3(signature = (name, r#type, aliasee, *, linkage = Str::of("external")))]
    fn add_alias<'py>(
        slf: &Bound<'py, Self>,
        name: Str,
        r#type: Arg,
        aliasee: Arg,
        linkage: Str,
    ) -> Reply<'py> {
        add_indirect(slf, GlobalKind::Alias, name, [r#type, aliasee], linkage)
    }

    /// A function whose address `resolver` returns at load time.
    #[pyo3(signature = (name, r#type, resolver, *, linkage = Str::of("external")))]
    fn add_ifunc<'py>(
        slf: &Bound<'py, Self>,
        name: Str,
        r#type: Arg,
        resolver: Arg,
        linkage: Str,
    ) -> Reply<'py> {
        add_indirect(slf, GlobalKind::IFunc, name, [r#type, resolver], linkage)
    }

    fn __str__<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
        decode(slf.py(), &slf.with_gil_released(Mode::Read, |ctx, module| Ok(print_module(ctx, module)))?)
    }
}

/// How a target lays types out in memory. All sizes are in bytes; `str()` gives the layout string.
#[pyclass(frozen, immutable_type, module = "irpy", name = "DataLayout")]
pub struct PyDataLayout {
    /// The context whose types it measures.
    #[pyo3(get)]
    context: Py<PyContext>,
    layout: DataLayout,
}

impl PyDataLayout {
    fn measure(
        &self,
        py: Python<'_>,
        ty: &Arg,
        measure: impl FnOnce(&Context, Type) -> Result<u64>,
    ) -> PyResult<u64> {
        self.context.get().with(py, Mode::Read, |ctx| {
            let ty = ctx.get(ty)?;
            ensure!(
                ctx.type_facts(ty).depth <= MAX_DEPTH,
                Value,
                ty,
                " is nested more than ",
                MAX_DEPTH,
                " deep"
            );
            ensure!(ctx.is_sized(ty), Type, "expected a sized type, got ", ty);
            let bytes = measure(ctx, ty)?;
            ensure!(bytes < u64::MAX, Value, "the size of ", ty, " does not fit in 64 bits");
            Ok(bytes)
        })
    }
}

#[pymethods]
impl PyDataLayout {
    /// Whether the most significant byte comes first.
    #[getter]
    fn is_big_endian(&self) -> bool {
        self.layout.is_big_endian()
    }

    /// The distance between two in an array, as C's `sizeof`; for a scalable type, the least.
    fn size_of(&self, py: Python<'_>, r#type: Arg) -> PyResult<u64> {
        self.measure(py, &r#type, |ctx, ty| Ok(self.layout.size_of(ctx, ty)))
    }

    /// The bytes that a store writes.
    fn store_size_of(&self, py: Python<'_>, r#type: Arg) -> PyResult<u64> {
        self.measure(py, &r#type, |ctx, ty| Ok(self.layout.store_size(ctx, ty)))
    }

    /// The alignment that the ABI requires.
    fn align_of(&self, py: Python<'_>, r#type: Arg) -> PyResult<u64> {
        self.measure(py, &r#type, |ctx, ty| Ok(self.layout.align_of(ctx, ty).bytes()))
    }

    /// Where a struct's field starts.
    fn offset_of(&self, py: Python<'_>, r#struct: Arg, index: Arg) -> PyResult<u64> {
        self.measure(py, &r#struct, |ctx, ty| {
            ensure!(ctx.struct_body(ty).is_some(), Type, "expected a struct, got ", ty);
            let index = index.count("a field index")?;
            ctx.member_type(ty, &[index]).map(|_| self.layout.offset_of(ctx, ty, index.into()))
        })
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.layout.as_bytes() == other.layout.as_bytes()
    }

    fn __hash__(&self) -> u64 {
        std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, self.layout.as_bytes())
    }

    fn __str__<'py>(&self, py: Python<'py>) -> Reply<'py> {
        decode(py, self.layout.as_bytes())
    }

    fn __repr__(&self) -> String {
        format!("<DataLayout \"{}\">", self.layout.as_bytes().escape_ascii())
    }
}

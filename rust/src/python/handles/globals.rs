//! `GlobalValue` and its subclasses.

use super::constants::input::read_constant;
use crate::python::prelude::*;
use crate::python::support::args::{items, optional_word};

facts! { PyGlobalValue:
    /// `None` while it is detached.
    module(ctx, global) => ctx[global].placed.then_some(ctx[global].module);
    /// The type of what is at its address.
    value_type(ctx, global) => ctx[global].props.value_type;
    /// Whether it is defined elsewhere.
    is_declaration(ctx, global) => ctx.is_declaration(global);
    /// The address space that it lies in.
    address_space(ctx, global) => ctx.address_space(ctx[global].ty);
    /// How it links with symbols of the same name.
    linkage(ctx, global) => ctx[global].props.linkage.name();
    /// Whether other shared objects see it.
    visibility(ctx, global) => ctx[global].props.visibility.name();
    /// Its DLL storage class.
    dll_storage(ctx, global) => ctx[global].props.dll_storage.map(DllStorage::name);
    /// Set where only its content matters, not its address.
    unnamed_addr(ctx, global) => ctx[global].props.unnamed_addr.map(UnnamedAddr::name);
    /// Its model, if each thread has its own.
    thread_local(ctx, global) => ctx[global].props.thread_local.map(ThreadLocalMode::name);
    /// Whether it resolves within its own linkage unit. Local linkage and hidden visibility imply so.
    dso_local(ctx, global) => ctx[global].props.is_dso_local();
    /// In bytes; `None` leaves it to the target.
    align(ctx, global) => ctx[global].props.align;
    /// The section of the object file that it goes in.
    section(ctx, global) => ctx[global].props.section.clone();
    /// The name and the selection kind of its comdat.
    comdat(ctx, global) => ctx[global].props.comdat.clone().map(|comdat| (comdat.name, comdat.selection.name()));
}

struct NameAndKind(Text, Text);

impl<'a, 'py> FromPyObject<'a, 'py> for NameAndKind {
    type Error = PyErr;

    fn extract(object: Borrowed<'a, 'py, PyAny>) -> PyResult<Self> {
        let [name, kind] = crate::python::support::args::pair(&object, "comdat")?;
        Ok(Self(name.extract::<Str>()?.text(), kind.extract::<Str>()?.text()))
    }
}

fn change<T>(
    ctx: &mut Context,
    global: Global,
    field: impl FnOnce(&mut GlobalProps) -> &mut T,
    value: T,
) -> Result<()> {
    let mut props = ctx[global].props.clone();
    *field(&mut props) = value;
    ctx.set_global_props(global, props)
}

/// LLVM's text cannot tell an empty string from none.
fn non_empty(text: Option<Str>) -> Option<Text> {
    text.filter(|text| !text.is_empty()).map(|text| text.text())
}

setters! { PyGlobalValue:
    set_linkage(ctx, global, value: Str) => {
        let mut props = ctx[global].props.clone();
        props.set_linkage(value.word()?);
        ctx.set_global_props(global, props)
    };
    set_visibility(ctx, global, value: Str) => change(ctx, global, |it| &mut it.visibility, value.word()?);
    set_dll_storage(ctx, global, value: Option<Str>) => change(ctx, global, |it| &mut it.dll_storage, optional_word(&value)?);
    set_unnamed_addr(ctx, global, value: Option<Str>) => change(ctx, global, |it| &mut it.unnamed_addr, optional_word(&value)?);
    set_thread_local(ctx, global, value: Option<Str>) => change(ctx, global, |it| &mut it.thread_local, optional_word(&value)?);
    set_dso_local(ctx, global, value: bool) => change(ctx, global, |it| &mut it.dso_local, value);
    set_align(ctx, global, value: Arg) => change(ctx, global, |it| &mut it.align, value.align()?);
    set_section(ctx, global, value: Option<Str>) => change(ctx, global, |it| &mut it.section, non_empty(value));
    set_comdat(ctx, global, value: Option<NameAndKind>) => {
        let comdat = value.map(|NameAndKind(name, kind)| Keyword::parse(&kind).map(|selection| Comdat { name, selection }));
        ctx.set_comdat(global, comdat.transpose()?)
    };
}

actions! { PyGlobalValue:
    /// Puts it, or moves it, just before another global of its module.
    insert_before(ctx, global, other) => {
        let other = ctx.get(&other)?;
        ctx.move_global_beside(global, other, false)
    };
    /// Puts it, or moves it, just after another global of its module.
    insert_after(ctx, global, other) => {
        let other = ctx.get(&other)?;
        ctx.move_global_beside(global, other, true)
    };
    /// Puts it, or moves it, at the end of its module.
    insert_at_end(ctx, global, module) => {
        let module = ctx.get(&module)?;
        ctx.move_global(global, module, None)
    };
    /// Takes it out of its module, to be put back later. Its name is free meanwhile.
    detach(ctx, global) => {
        ctx.detach_global(global);
        Ok(())
    };
    /// Erases it. Raises `InUseError` while other code or another global uses it.
    erase(ctx, global) => ctx.erase_global(global);
}

facts! { PyFunction:
    /// Its return type and parameters.
    function_type(ctx, function) => ctx[function].props.value_type;
    /// The type of its result.
    return_type(ctx, function) => ctx.signature_of(function).ret;
    /// Its arguments.
    args(ctx, function) => Output::list(ctx, ctx[function].arguments.iter().copied());
    /// Its blocks, in order.
    blocks(ctx, function) => Output::list(ctx, ctx.blocks(function));
    /// Its first block; `None` for a declaration.
    entry(ctx, function) => ctx[function].first;
    /// The instructions of all its blocks, in order.
    instructions(ctx, function) => Output::list(ctx, ctx.function_insts(function));
    /// Whether its name starts with `llvm.`.
    is_intrinsic(ctx, function) => ctx.name(function).starts_with(b"llvm.");
    /// Such as `"ccc"` or `"fastcc"`. Calls that exist keep their own.
    calling_convention(ctx, function) => ctx[function].props.calling_convention;
    /// The routine that handles its exceptions.
    personality(ctx, function) => ctx.global_operand(function, GlobalSlot::Personality);
    /// The name of its garbage collector strategy.
    gc(ctx, function) => ctx[function].props.gc.clone();
}

fn set_held(ctx: &mut State, global: Global, slot: GlobalSlot, value: Option<&Arg>) -> Result<()> {
    let value = value.map(|value| ctx.get(value)).transpose()?;
    ctx.checked_set_global_operand(global, slot, value)
}

setters! { PyFunction:
    set_calling_convention(ctx, function, value: Str) => {
        change(ctx, function, |it| &mut it.calling_convention, value.calling_convention()?)
    };
    set_personality(ctx, function, value: Arg) => set_held(ctx, function, GlobalSlot::Personality, value.given());
    set_gc(ctx, function, value: Option<Str>) => change(ctx, function, |it| &mut it.gc, non_empty(value));
}

actions! { PyFunction:
    /// Erases all its blocks, which leaves a declaration.
    erase_body(ctx, function) => ctx.checked_erase_body(function);
}

#[pymethods]
impl PyFunction {
    /// Erases blocks together, so they may use each other. Phis elsewhere lose their entries for them.
    fn erase_blocks(slf: &Bound<'_, Self>, blocks: &Bound<'_, PyAny>) -> PyResult<()> {
        let blocks = items(blocks, "erase_blocks")?;
        slf.edit(|ctx, function| {
            let blocks = ctx.get_all(&blocks)?;
            ctx.erase_blocks(function, &blocks)
        })
    }
}

facts! { PyGlobalVariable:
    /// `None` for a declaration. Anything that `value_type.const` takes can be assigned.
    initializer(ctx, global) => ctx.global_operand(global, GlobalSlot::Initializer);
    /// Whether it is never written.
    constant(ctx, global) => ctx[global].props.constant;
    /// Whether something outside the module may write it before the program starts.
    externally_initialized(ctx, global) => ctx[global].props.externally_initialized;
}

setters! { PyGlobalVariable:
    set_constant(ctx, global, value: bool) => change(ctx, global, |it| &mut it.constant, value);
    set_externally_initialized(ctx, global, value: bool) => change(ctx, global, |it| &mut it.externally_initialized, value);
}

#[pymethods]
impl PyGlobalVariable {
    #[setter]
    fn set_initializer(slf: &Bound<'_, Self>, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let ty = slf.ask(|ctx, global| ctx[global].props.value_type)?;
        let value = read_constant(slf.context(), &ty.extract()?, value)?;
        slf.edit(|ctx, global| {
            let ty = ctx[global].props.value_type;
            let value = value.given().map(|value| ctx.constant(value, ty)).transpose()?;
            ctx.checked_set_global_operand(global, GlobalSlot::Initializer, value)
        })
    }
}

facts! { PyGlobalAlias:
    /// The address that it names.
    aliasee(ctx, global) => ctx.global_operand(global, GlobalSlot::Initializer);
}

setters! { PyGlobalAlias:
    set_aliasee(ctx, global, value: Arg) => set_held(ctx, global, GlobalSlot::Initializer, Some(&value));
}

facts! { PyGlobalIFunc:
    /// The function that returns its address.
    resolver(ctx, global) => ctx.global_operand(global, GlobalSlot::Initializer);
}

setters! { PyGlobalIFunc:
    set_resolver(ctx, global, value: Arg) => set_held(ctx, global, GlobalSlot::Initializer, Some(&value));
}

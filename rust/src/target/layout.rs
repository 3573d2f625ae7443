//! How a module's data layout relates to its target's.

use rustc_hash::FxHashSet;

use crate::error;
use crate::ir::*;

/// A module that states no layout is taken to be for its target, as `lli` takes it.
pub fn assume_layout(ctx: &mut Context, module: Module, layout: impl FnOnce() -> DataLayout) {
    if ctx[module].props.data_layout.as_bytes().is_empty() {
        ctx.edit_module(module, |props| props.data_layout = layout());
    }
}

/// Refuses a module that would mean something else under the layout `wanted`.
pub fn check_same_layout(ctx: &Context, module: Module, wanted: &DataLayout) -> Result<()> {
    let own = &ctx[module].props.data_layout;
    if own == wanted {
        return Ok(());
    }
    let differs_on = |what: Part| {
        let lead = "the LLVM backend needs its target's data layout ";
        error!(Unsupported, lead, wanted.as_bytes(), ", and the module's differs on ", what)
    };
    let spaces = |it: &DataLayout| (it.program_address_space(), it.alloca_address_space());
    if own.is_big_endian() != wanted.is_big_endian() {
        return Err(differs_on("the byte order".into()));
    }
    if spaces(own) != spaces(wanted) {
        return Err(differs_on("the address spaces of code and the stack".into()));
    }
    let offsets = |layout: &DataLayout, ty: Type| {
        let fields = ctx.struct_body(ty).map_or(0, |body| body.fields.len() as u64);
        (0..fields).map(|index| layout.offset_of(ctx, ty, index)).collect::<Vec<_>>()
    };
    let is_alike = |ty: Type| {
        own.size_of(ctx, ty) == wanted.size_of(ctx, ty)
            && offsets(own, ty) == offsets(wanted, ty)
            && ctx.address_space(ty).is_none_or(|space| own.index_bits(space) == wanted.index_bits(space))
    };
    match types_of(ctx, module).into_iter().find(|&ty| ctx.is_sized(ty) && !is_alike(ty)) {
        Some(ty) => Err(differs_on(ty.into())),
        None => Ok(()),
    }
}

/// Every type that the module's globals, code, constants and attributes name, and those inside them.
fn types_of(ctx: &Context, module: Module) -> Vec<Type> {
    let (mut types, mut values) = (Vec::new(), Vec::new());
    let in_attributes =
        |list: AttrList| ctx[list].params.iter().flat_map(|&set| &ctx[set]).filter_map(Attribute::ty);
    for global in ctx.globals(module) {
        types.extend(in_attributes(ctx[global].props.attributes).chain([ctx[global].props.value_type]));
        values.extend(ctx.global_operand(global, GlobalSlot::Initializer));
        for inst in ctx.function_insts(global) {
            values.extend(ctx.operands(inst).iter().chain([&inst.into()]));
            if let Detail::Gep { source: ty } | Detail::Alloca { allocated: ty, .. } = ctx[inst].detail {
                types.push(ty);
            } else if let Detail::Call { site, .. } = ctx[inst].detail {
                types.extend(in_attributes(ctx[site].attributes));
            }
        }
    }
    let mut seen = FxHashSet::default();
    while let Some(value) = values.pop() {
        types.push(ctx.type_of(value));
        if let Some(constant) = value.as_constant().filter(|&constant| seen.insert(constant)) {
            types.extend(ctx[constant].kind.inner_type());
            values.extend(ctx.constant_operands(constant));
        }
    }
    let (mut seen, mut distinct) = (FxHashSet::default(), Vec::new());
    while let Some(ty) = types.pop() {
        if seen.insert(ty) {
            distinct.push(ty);
            match ctx.struct_body(ty) {
                Some(body) => types.extend(&body.fields),
                None => types.extend(ctx.element_type(ty, 0)),
            }
        }
    }
    distinct
}

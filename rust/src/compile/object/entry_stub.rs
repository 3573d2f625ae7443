//! A C function that only passes its arguments on in a frame.

use crate::compile::data::{add_function, byte_offset};
use crate::compile::hosting::{fill_stub, table};
use crate::compile::interface::{CForm, CValue, Parameter, Role, Shape, ShapeKind, Signature};
use crate::compile::passing::Convention;
use crate::compile::{attributes, helpers};
use crate::ir::*;
use crate::target::abi::{CAbi, Stated, Unsigned, add_c_entry};
use crate::text::render;
use crate::{ensure, error};

/// The stub's import: the code to run on the frame, and its argument.
pub const ENTRY_STUB_CALL: &str = "irpy.frame_call";
const STUB: &str = "irpy.entry";

/// An object that exports the function under the table's name.
///
/// If the code leaves null in the place of an `sret` pointer, the call has failed, and the result becomes zero.
pub fn entry_stub(signature: &Signature) -> Result<Vec<u8>> {
    let ctx = &mut Context::new();
    // An error names things of this context, which its reader won't have.
    make_stub(ctx, signature).map_err(|error| Error::new(error.kind(), vec![render(ctx, &error).into()]))
}

fn make_stub(ctx: &mut Context, signature: &Signature) -> Result<Vec<u8>> {
    let module = ctx.create_module(ModuleProps::host(b""));
    let types = signature.parameters.iter().map(|it| type_of(ctx, &it.shape)).collect::<Result<Vec<_>>>()?;
    let result = type_of(ctx, &signature.result)?;
    let ty = ctx.function_type(result, &types, false)?;
    let (stub, block) = add_function(ctx, module, STUB, ty);
    let pair = ctx.array_type(Type::PTR, 2)?;
    let call = helpers::declare_variable(ctx, module, ENTRY_STUB_CALL, pair);
    fill_stub(ctx, stub, block, call, signature)?;
    clear_failed_result(ctx, stub, block, signature)?;
    if matches!(result, Type::I8 | Type::I16) {
        let extension = if signature.unsigned_result { AttrKind::ZExt } else { AttrKind::SExt };
        ctx.edit_attributes(stub.into(), |ctx, list| list.ret = attributes::flags(ctx, &[extension]));
    }
    if let Some(form) = &signature.c_form {
        ensure!(
            !signature.is_variadic,
            Unsupported,
            "a pointer can't pass on the extra arguments of @",
            signature.name.clone()
        );
        follow_c(ctx, stub, signature, form)?;
    }
    crate::compile::legalize::check_support(ctx, module, Convention::host())?;
    crate::compile::legalize::legalize(ctx, module, Convention::host())?;
    let stub = ctx.find_global(module, STUB.as_bytes()).expect("legalising keeps names");
    Ok(super::image(ctx, module, 0, &[(table::NAME, stub)], false)?.0)
}

fn clear_failed_result(ctx: &mut Context, stub: Global, block: Block, signature: &Signature) -> Result<()> {
    let Some(index) = signature.parameters.iter().position(|it| it.role == Role::Result) else {
        return Ok(());
    };
    let size = signature.c_form.as_ref().map_or(0, |form| form.result.shape.size);
    let (frame, end) = ctx[block].first.zip(ctx[block].last).expect("the stub has a frame and a return");
    let [none, all] = [0, size].map(|bytes| ctx.const_i64(Type::I64, bytes as i64));
    let (null, zero, no) = (ctx.zero(Type::PTR), ctx.zero(Type::I8), ctx.const_bool(false));
    let result = ctx[stub].arguments[index].into();
    let b = &mut Builder::before(ctx, end);
    let place = byte_offset(b, frame.into(), signature.parameters[index].offset)?;
    let left = b.load(Type::PTR, place, Access::plain(Align::dividing(8)))?.into();
    let has_failed = b.icmp(IntPredicate::Eq, left, null)?;
    let bytes = b.select(has_failed, all, none)?;
    b.intrinsic(Intrinsic::Memset, &[result, zero, bytes, no]).map(drop)
}

/// Gives the stub the attributes of C's convention or, if those are not enough, a C entry in its place.
fn follow_c(ctx: &mut Context, stub: Global, signature: &Signature, form: &CForm) -> Result<()> {
    let module = ctx[stub].module;
    let parameters = form.parameters.iter().map(|it| stated_type(ctx, it)).collect::<Result<Vec<_>>>()?;
    let positions = (0..parameters.len()).filter(|&at| form.parameters[at].is_unsigned).collect();
    let (result, unsigned) =
        (stated_type(ctx, &form.result)?, Unsigned { result: form.result.is_unsigned, positions });
    let stated = Stated { result, parameters, fixed_count: None, unsigned };
    let lowering = CAbi::of_module(ctx, module)?.lower(ctx, module, stated)?;
    let needed = ctx[lowering.attributes].clone();
    let is_passed_alike = |(index, parameter): (usize, &Parameter)| {
        let align = ctx.find_attr(needed.param(index), AttrKind::Alignment).and_then(Attribute::int);
        parameter.role == Role::of(|kind| ctx.has_attr(needed.param(index), kind))
            && align.is_none_or(|promised| parameter.align <= promised)
    };
    if lowering.function_type == ctx[stub].props.value_type
        && signature.parameters.iter().enumerate().all(is_passed_alike)
    {
        ctx.edit_attributes(stub.into(), |_, list| (list.ret, list.params) = (needed.ret, needed.params));
        return Ok(());
    }
    let name = signature.name.clone();
    ensure!(
        !form.is_lowered,
        Unsupported,
        "the type of @",
        name,
        " is not that of its C signature on this machine"
    );
    let Stated { result, parameters, unsigned, .. } = lowering.stated;
    let (mut stated_types, mut sets) = (parameters.into_iter(), Vec::new());
    for parameter in &signature.parameters {
        let align = Attribute::Int(AttrKind::Alignment, parameter.align);
        sets.push(ctx.attr_set(match parameter.role {
            Role::Result => vec![Attribute::Type(AttrKind::StructRet, result), align],
            Role::Copy => {
                let copied = stated_types.next().expect("one for each parameter but the result's");
                vec![Attribute::Type(AttrKind::ByVal, copied), align]
            }
            Role::Value => stated_types.next().map(|_| Vec::new()).unwrap_or_default(),
        }));
    }
    ctx.edit_attributes(stub.into(), |_, list| list.params = sets);
    ctx.set_name(stub, b"irpy.inner");
    let entry = add_c_entry(ctx, stub, STUB.as_bytes(), unsigned)?;
    ctx.edit_global(entry, |props| props.linkage = Linkage::Internal);
    Ok(())
}

/// An empty array of vectors gives a struct more alignment, and nothing else.
fn stated_type(ctx: &mut Context, value: &CValue) -> Result<Type> {
    let ty = type_of(ctx, &value.shape)?;
    if value.align == value.shape.align {
        return Ok(ty);
    }
    let vector = ctx.vector_type(Type::I8, value.align as u64, false)?;
    let spacer = ctx.array_type(vector, 0)?;
    ctx.struct_type(&[ty, spacer], false)
}

fn type_of(ctx: &mut Context, shape: &Shape) -> Result<Type> {
    let unlike_c =
        || error!(Unsupported, "the module's data layout differs from C's on ", shape.text.clone());
    match &shape.kind {
        ShapeKind::Void => Ok(Type::VOID),
        &ShapeKind::Int(width) => ctx.int_type(width.into()),
        &ShapeKind::Float(format) => Ok(Type::of_format(format)),
        ShapeKind::Pointer => Ok(Type::PTR),
        ShapeKind::Vector(lane, count) => {
            type_of(ctx, lane).and_then(|it| ctx.vector_type(it, *count as u64, false))
        }
        ShapeKind::Array(item, count) => type_of(ctx, item).and_then(|it| ctx.array_type(it, *count as u64)),
        ShapeKind::Struct(fields) => {
            let types = fields.iter().map(|(_, field)| type_of(ctx, field)).collect::<Result<Vec<_>>>()?;
            let is_packed = fields.iter().any(|(_, field)| field.align > shape.align);
            let ty = ctx.struct_type(&types, is_packed)?;
            let laid_out = DataLayout::host().struct_layout(ctx, ty);
            let is_alike = laid_out.size == shape.size as u64
                && fields.iter().zip(&laid_out.offsets).all(|(field, &offset)| field.0 as u64 == offset);
            if is_alike { Ok(ty) } else { Err(unlike_c()) }
        }
    }
}

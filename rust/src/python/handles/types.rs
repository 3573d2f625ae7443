//! `Type` and its subclasses.

use super::constants::input::read_constant;
use crate::num::{Float, FloatFormat};
use crate::python::prelude::*;
use crate::python::support::args::items;
use crate::text::print_type;

facts! { PyIrType:
    /// Whether it is `void`.
    is_void(_, ty) => ty == Type::VOID;
    /// Whether it is `half`.
    is_half(_, ty) => ty == Type::HALF;
    /// Whether it is `bfloat`.
    is_bfloat(_, ty) => ty == Type::BFLOAT;
    /// Whether it is `half` or `bfloat`.
    is_16bit_fp(_, ty) => matches!(ty, Type::HALF | Type::BFLOAT);
    /// Whether it is `float`, the 32-bit type.
    is_float(_, ty) => ty == Type::FLOAT;
    /// Whether it is `double`.
    is_double(_, ty) => ty == Type::DOUBLE;
    /// Whether it is `x86_fp80`.
    is_x86_fp80(_, ty) => ty == Type::X86_FP80;
    /// Whether it is `fp128`.
    is_fp128(_, ty) => ty == Type::FP128;
    /// Whether it is `ppc_fp128`.
    is_ppc_fp128(_, ty) => ty == Type::PPC_FP128;
    /// Whether it is a float type other than `ppc_fp128`.
    is_ieee(ctx, ty) => ctx.float_format(ty).is_some_and(FloatFormat::is_ieee);
    /// Whether it is a float type other than `x86_fp80` and `ppc_fp128`.
    is_ieee_like_fp(ctx, ty) => ctx.float_format(ty).is_some() && !matches!(ty, Type::X86_FP80 | Type::PPC_FP128);
    /// Whether it is any of the seven float types.
    is_floating_point(ctx, ty) => ctx.float_format(ty).is_some();
    /// Whether it is a float type made of several floats, as `ppc_fp128` is.
    is_multi_unit_fp(_, ty) => ty == Type::PPC_FP128;
    /// Whether it is `x86_amx`.
    is_x86_amx(_, ty) => ty == Type::X86_AMX;
    /// Whether it is a target extension type.
    is_target_ext(ctx, ty) => matches!(ctx[ty].kind, TypeKind::TargetExt(_));
    /// Whether it is a target extension type that is laid out as a scalable vector.
    is_scalable_target_ext(ctx, ty) => matches!(ctx[ty].kind, TypeKind::TargetExt(_)) && ctx.is_scalable(ty);
    /// Whether it is or holds a type whose size is a multiple of `vscale`.
    is_scalable(ctx, ty) => ctx.is_scalable(ty);
    /// Whether it is a float type or a vector of one.
    is_fp_or_fp_vector(ctx, ty) => ctx.is_fp_or_fp_vector(ty);
    /// Whether it is `label`.
    is_label(_, ty) => ty == Type::LABEL;
    /// Whether it is `metadata`.
    is_metadata(_, ty) => ty == Type::METADATA;
    /// Whether it is `token`.
    is_token(_, ty) => ty == Type::TOKEN;
    /// Whether it is an integer type.
    is_integer(ctx, ty) => ctx.int_width(ty).is_some();
    /// Whether it is an integer type or a vector of one.
    is_int_or_int_vector(ctx, ty) => ctx.is_int_or_int_vector(ty);
    /// Whether it is an integer or pointer type.
    is_int_or_ptr(ctx, ty) => ctx.int_width(ty).is_some() || ctx.is_pointer(ty);
    /// Whether it is a function type.
    is_function(ctx, ty) => ctx.signature(ty).is_some();
    /// Whether it is a struct.
    is_struct(ctx, ty) => ctx.struct_body(ty).is_some();
    /// Whether it is an array.
    is_array(ctx, ty) => matches!(ctx[ty].kind, TypeKind::Array { .. });
    /// Whether it is a pointer.
    is_pointer(ctx, ty) => ctx.is_pointer(ty);
    /// Whether it is a pointer or a vector of pointers.
    is_ptr_or_ptr_vector(ctx, ty) => ctx.address_space(ty).is_some();
    /// Whether it is a vector.
    is_vector(ctx, ty) => ctx.vector_shape(ty).is_some();
    /// Whether it is an array or struct that holds nothing.
    is_empty(ctx, ty) => ctx.type_facts(ty).empty;
    /// Whether a value can have it.
    is_first_class(ctx, ty) => ctx.is_first_class(ty);
    /// Whether one register can hold it.
    is_single_value(ctx, ty) => ctx.is_single_value(ty);
    /// Whether it is an array or a struct.
    is_aggregate(ctx, ty) => ctx.is_aggregate(ty);
    /// Whether it has a size in memory.
    is_sized(ctx, ty) => ctx.is_sized(ty);
    /// The size that no data layout changes: 0 for pointers and aggregates, the least for a scalable vector.
    primitive_size_in_bits(ctx, ty) => ctx.primitive_bits(ty);
    /// The `primitive_size_in_bits` of its `scalar_type`.
    scalar_size_in_bits(ctx, ty) => ctx.scalar_bits(ty);
    /// The bits of precision of a float type or a vector of one. `ppc_fp128` has no fixed number.
    fp_mantissa_width(ctx, ty) => ctx.mantissa_width(ty);
    /// LLVM's name for the format of a float type, such as `"IEEEdouble"`.
    float_semantics(ctx, ty) => ctx.float_semantics(ty);
    /// A vector's element type; any other type itself.
    scalar_type(ctx, ty) => ctx.scalar_type(ty);
    /// Of a pointer or a vector of pointers.
    address_space(ctx, ty) => ctx.address_space(ty);
}

#[pymethods]
impl PyIrType {
    /// `0`, `0.0`, `null`, `none` or `zeroinitializer`.
    #[getter]
    fn zero<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
        slf.read(|ctx, ty| ctx.check_zero_type(ty).map(|()| ctx.zero(ty)))
    }

    /// Its `undef`.
    #[getter]
    fn undef<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
        slf.read(|ctx, ty| ctx.check_constant_type(ty).map(|()| ctx.undef(ty)))
    }

    /// Its `poison`.
    #[getter]
    fn poison<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
        slf.read(|ctx, ty| ctx.check_constant_type(ty).map(|()| ctx.poison(ty)))
    }

    /// The constant for a number, nested lists, `bytes` or an array. One number fills a whole vector.
    #[pyo3(name = "const")]
    fn constant<'py>(slf: &Bound<'py, Self>, value: &Bound<'py, PyAny>) -> Reply<'py> {
        let value = read_constant(slf.context(), &slf.as_any().extract()?, value)?;
        slf.read(|ctx, ty| ctx.constant(&value, ty))
    }

    /// Whether a `bitcast` to `other` keeps every value, in LLVM's strict sense.
    fn can_losslessly_bitcast_to<'py>(slf: &Bound<'py, Self>, other: Arg) -> Reply<'py> {
        slf.read(|ctx, ty| Ok(ctx.can_losslessly_bitcast(ty, ctx.get(&other)?)))
    }

    fn __str__<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
        slf.ask(|ctx, ty| Text::from(print_type(ctx, ty)))
    }
}

facts! { PyIntegerType:
    /// In bits.
    width(ctx, ty) => ctx.int_width(ty);
}

#[pymethods]
impl PyFloatingPointType {
    /// The constant with exactly these bits, a NaN's payload included.
    #[pyo3(name = "from_bits")]
    fn with_bits<'py>(slf: &Bound<'py, Self>, bits: Arg) -> Reply<'py> {
        slf.read(|ctx, ty| {
            let format = ctx.float_format(ty).expect("a float type");
            let same_width = ctx.int_type(format.bits().into())?;
            let bits = bits.int(same_width, format.bits(), Fit::Loose)?;
            Ok(ctx.const_float(ty, Float::from_bits(format, bits.low_u128())))
        })
    }
}

facts! { PyArrayType:
    /// The type of each element.
    element_type(ctx, ty) => ctx.element_type(ty, 0);
    /// How many elements it has.
    length(ctx, ty) => ctx.element_count(ty);
}

facts! { PyVectorType:
    /// The type of each lane.
    element_type(ctx, ty) => ctx.element_type(ty, 0);
    /// How many lanes it has; for a scalable vector, the least.
    length(ctx, ty) => ctx.element_count(ty);
}

facts! { PyStructType:
    /// `None` for a literal struct.
    name(ctx, ty) => ctx[ty].kind.struct_name().map(Text::from);
    /// The types of its fields.
    elements(ctx, ty) => Output::list(ctx, ctx[ty].kind.parts());
    /// Whether its fields have no padding between them.
    is_packed(ctx, ty) => ctx.struct_body(ty).is_some_and(|body| body.packed);
    /// Whether it is named and has no body yet.
    is_opaque(ctx, ty) => ctx.struct_body(ty).is_some_and(|body| body.opaque);
    /// Whether it is known by its elements, not by a name.
    is_literal(ctx, ty) => ctx[ty].kind.struct_name().is_none();
}

#[pymethods]
impl PyStructType {
    /// Gives an opaque struct its fields, once.
    #[pyo3(signature = (elements, *, packed = false))]
    fn set_body(slf: &Bound<'_, Self>, elements: &Bound<'_, PyAny>, packed: bool) -> PyResult<()> {
        let elements = items(elements, "set_body")?;
        slf.edit(|ctx, ty| {
            let elements = ctx.get_all(&elements)?;
            ctx.set_struct_body(ty, &elements, packed)
        })
    }
}

facts! { PyFunctionType:
    /// The type of its result.
    return_type(ctx, ty) => ctx.signature(ty).map(|signature| signature.ret);
    /// The types of its fixed parameters.
    params(ctx, ty) => Output::list(ctx, ctx[ty].kind.parts().skip(1));
    /// Whether more arguments may follow the fixed ones.
    is_vararg(ctx, ty) => ctx.signature(ty).is_some_and(|signature| signature.vararg);
}

fn target(ctx: &Context, ty: Type) -> Option<&TargetExt> {
    if let TypeKind::TargetExt(target) = &ctx[ty].kind { Some(target) } else { None }
}

facts! { PyTargetExtType:
    /// The name that its target knows it by.
    name(ctx, ty) => target(ctx, ty).map(|target| target.name.clone());
    /// Its type parameters.
    types(ctx, ty) => Output::list(ctx, ctx[ty].kind.parts());
    /// Its integer parameters.
    ints(ctx, ty) => target(ctx, ty).map(|target| target.ints.to_vec());
}

//! `Constant` and its subclasses, globals aside.

pub mod input;

use num_bigint::BigInt;

use crate::python::prelude::*;

facts! { PyConstant:
    /// The constants that it is built on. Packed data has none.
    operands(ctx, value) => match value.kind() {
        ValueKind::Constant(constant) if !ctx.is_packed_splat(constant) => ctx.constant_operands(constant).to_vec(),
        ValueKind::Global(global) => GlobalSlot::ALL.iter().filter_map(|&slot| ctx.global_operand(global, slot)).collect(),
        _ => Vec::new(),
    };
    /// Whether it is its type's `zero`; `-0.0` is not.
    is_zero(ctx, value) => ctx.is_zero(value);
    /// Whether it is 1 or 1.0, in every lane if it is a vector.
    is_one(ctx, value) => ctx.is_one_value(value);
    /// Whether it is a number, or a vector of numbers, with every bit set.
    is_all_ones(ctx, value) => ctx.is_all_ones_value(value);
    /// The one value in every lane of a vector.
    splat_value(ctx, value) => ctx.splat_value(value);
}

actions! { PyConstant:
    /// Frees it and the constants built on it. Raises `InUseError` while code or a global uses any of them.
    destroy(ctx, value) => ctx.destroy_constant(value);
}

#[pymethods]
impl PyConstant {
    /// The elements of an array, struct or fixed vector, even if it is all zero, `undef` or `poison`.
    #[getter]
    fn elements<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
        slf.read(|ctx, value| ctx.constant_elements(value))
    }

    /// One of its `elements`, at no cost for the others.
    fn element<'py>(slf: &Bound<'py, Self>, index: Arg) -> Reply<'py> {
        slf.read(|ctx, value| {
            let index = index.count("an index")?;
            ctx.constant_element(value, index).ok_or_else(|| error!(Value, value, " has no element ", index))
        })
    }
}

facts! { PyConstantInt:
    /// Its bits, read as two's complement.
    signed(ctx, value) => ctx.as_int(value).map(|int| int.to_signed());
    /// Its bits, read as a number that is never negative.
    unsigned(ctx, value) => ctx.as_int(value).map(|int| BigInt::from(int.to_unsigned()));
}

facts! { PyConstantFP:
    /// The nearest Python float.
    value(ctx, value) => ctx.as_float(value).map(|float| float.to_f64());
    /// Its exact bits.
    bits(ctx, value) => ctx.as_float(value).map(|float| BigInt::from(float.bits()));
}

#[pymethods]
impl PyConstantData {
    /// The bytes of its elements, little-endian.
    #[getter]
    fn data<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
        slf.read(|ctx, value| Ok(Output::Bytes(ctx.packed_bytes(value)?.into())))
    }

    /// An array of `i8` as text, without the NUL that may end it.
    #[getter]
    fn string<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
        slf.read(|ctx, value| {
            let is_string = matches!(ctx[ctx.type_of(value)].kind, TypeKind::Array { element: Type::I8, .. });
            let bytes = is_string.then(|| ctx.packed_bytes(value)).transpose()?;
            Ok(bytes.map(|bytes| Text::from(bytes.strip_suffix(b"\0").unwrap_or(&bytes))))
        })
    }
}

facts! { PyBlockAddress:
    /// The function that the block is in.
    function(ctx, address) => ctx.function_of(ctx.constant_operands(address)[0]);
    /// The block whose address it is.
    block(ctx, address) => ctx.constant_operands(address)[0];
}

fn expression(ctx: &Context, constant: Constant) -> Option<&ConstantExpr> {
    if let ConstantKind::Expr(expr) = &ctx[constant].kind { Some(expr) } else { None }
}

facts! { PyConstantExpr:
    /// Its operation.
    opcode(ctx, constant) => expression(ctx, constant).map(|expr| expr.opcode.name());
    /// Its optional flags.
    flags(ctx, constant) => expression(ctx, constant).map(|expr| expr.flags);
}

#[pymethods]
impl PyConstantExpr {
    /// A detached instruction that computes the same.
    fn as_instruction<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
        slf.make(|ctx, constant| Ok(ctx.constant_as_inst(constant)))
    }
}

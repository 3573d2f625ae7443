//! Arrays and errors as plain IR: the struct that stands for an array, and the functions that every engine supplies.
//!
//! An array is `%irpy.ndarray.double.2d = type { ptr, [2 x i64], [2 x i64] }`: the address of its first item, its
//! shape, and its strides in bytes. Only the name tells its items, so that is what survives printing and parsing.

use super::*;
use crate::{ensure, error};

/// `void (i64 index, i64 size, i64 axis)`, which traps unless `0 <= index < size`. Unchecked code drops it.
pub const CHECK_INDEX: &str = "irpy.ndarray.check_index";
/// `i64 (i64 stride, i64 size, i64 axis)`: as `outer_stride`, or else it raises `ValueError`.
pub const OUTER_STRIDE: &str = "irpy.ndarray.outer_stride";
/// `ptr (i64 bytes)`: zeros that last until the host's call ends, or for as long as the host refers to them.
pub const ALLOCATE: &str = "irpy.ndarray.allocate";
/// `void (ptr class, ptr format, ...)`, which does not return. `class` is the name of a built-in exception.
pub const RAISE: &str = "irpy.raise";

/// The struct's fields.
pub const DATA: u32 = 0;
pub const SHAPE: u32 = 1;
pub const STRIDES: u32 = 2;

/// NumPy's limit, and that of Python's buffers.
const MOST_AXES: u64 = 64;
const PREFIX: &str = "irpy.ndarray.";

crate::keywords! {
    #[cfg_attr(feature = "codegen", derive(serde::Serialize, serde::Deserialize))]
    Item "item" {
        Bool "i1", I8 "i8", I16 "i16", I32 "i32", I64 "i64", Half "half", Float "float", Double "double",
        ComplexFloat "complex_float", ComplexDouble "complex_double",
    }
}

impl Item {
    /// Its own type, or that of each half of a complex number.
    pub fn scalar(self) -> Type {
        match self {
            Item::Bool => Type::I1,
            Item::I8 => Type::I8,
            Item::I16 => Type::I16,
            Item::I32 => Type::I32,
            Item::I64 => Type::I64,
            Item::Half => Type::HALF,
            Item::Float | Item::ComplexFloat => Type::FLOAT,
            Item::Double | Item::ComplexDouble => Type::DOUBLE,
        }
    }

    pub fn is_complex(self) -> bool {
        matches!(self, Item::ComplexFloat | Item::ComplexDouble)
    }

    pub fn bytes(self) -> usize {
        match self {
            Item::Bool | Item::I8 => 1,
            Item::I16 | Item::Half => 2,
            Item::I32 | Item::Float => 4,
            Item::I64 | Item::Double | Item::ComplexFloat => 8,
            Item::ComplexDouble => 16,
        }
    }

    pub fn ty(self, ctx: &mut Context) -> Result<Type> {
        if self.is_complex() { ctx.struct_type(&[self.scalar(); 2], false) } else { Ok(self.scalar()) }
    }

    pub fn of(ctx: &Context, ty: Type) -> Result<Item> {
        let pair = ctx.struct_body(ty).filter(|it| it.name.is_none() && !it.packed).map(|it| &*it.fields);
        let is_it =
            |it: &&Item| if it.is_complex() { pair == Some(&[it.scalar(); 2]) } else { it.scalar() == ty };
        Item::ALL.iter().find(is_it).copied().ok_or_else(|| {
            let items = "i1, i8, i16, i32, i64, half, float, double, { float, float } or { double, double }";
            error!(Type, "an ndarray holds ", items, ", got ", ty)
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[cfg_attr(feature = "codegen", derive(serde::Serialize, serde::Deserialize))]
pub struct Ndarray {
    pub item: Item,
    pub rank: u32,
}

impl Context {
    pub fn ndarray_type(&mut self, element: Type, rank: u64) -> Result<Type> {
        let item = Item::of(self, element)?;
        ensure!(rank <= MOST_AXES, Value, "expected a rank from 0 to ", MOST_AXES, ", got ", rank);
        let name = format!("{PREFIX}{}.{rank}d", item.name());
        if let Some(known) = self.find_struct(name.as_bytes()) {
            ensure!(self.as_ndarray(known).is_some(), Type, known, " is already a struct with other fields");
            return Ok(known);
        }
        let (numbers, ty) = (self.array_type(Type::I64, rank)?, self.create_struct(name.as_bytes()));
        self.set_struct_body(ty, &[Type::PTR, numbers, numbers], false).map(|()| ty)
    }

    /// A suffix on the name, which a clash may have added, makes no difference.
    pub fn as_ndarray(&self, ty: Type) -> Option<Ndarray> {
        let body = self.struct_body(ty)?;
        let name = body.name.as_deref()?.strip_prefix(PREFIX.as_bytes())?;
        let word = name.split(|&byte| byte == b'.').next()?;
        let item = *Item::ALL.iter().find(|it| it.name().as_bytes() == word)?;
        let &[Type::PTR, shape, strides] = &*body.fields else { return None };
        let TypeKind::Array { element: Type::I64, len } = self[shape].kind else { return None };
        (shape == strides && !body.packed && len <= MOST_AXES).then_some(Ndarray { item, rank: len as u32 })
    }

    /// The index, the size and the axis, if this is a call of `CHECK_INDEX`.
    pub fn as_index_check(&self, inst: Inst) -> Option<[Value; 3]> {
        let callee = self.called_function(inst).filter(|_| self[inst].opcode == Opcode::Call)?;
        let is_it = self.name(callee) == CHECK_INDEX.as_bytes() && self.is_declaration(callee);
        let arguments = <[Value; 3]>::try_from(self.call_args(inst)).ok().filter(|_| is_it)?;
        (self[inst].ty == Type::VOID && arguments.iter().all(|&it| self.type_of(it) == Type::I64))
            .then_some(arguments)
    }
}

pub fn describe_bad_index(index: i64, size: i64, axis: i64) -> String {
    format!("index {index} is out of bounds for axis {axis} with size {size}")
}

pub fn describe_lack_of_memory(bytes: u64) -> String {
    format!("there is no memory for an array of {bytes} bytes")
}

/// In C's order, the stride of the axis before one that has this stride and size. An empty axis counts as 1.
pub fn outer_stride(stride: i64, size: i64, axis: i64) -> std::result::Result<i64, String> {
    if size < 0 {
        return Err(format!("an array cannot have the negative size {size} on axis {axis}"));
    }
    stride
        .checked_mul(size.max(1))
        .ok_or_else(|| format!("an array with size {size} on axis {axis} is too large"))
}

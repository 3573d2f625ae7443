//! Checked constructors of types, and the basic questions about one.

mod facts;
mod layout;
mod layout_spec;
mod questions;

pub use facts::{TargetInfo, TargetLayout, TypeFacts};
pub(in crate::ir) use layout::LayoutCache;
pub use layout::StructLayout;
pub use layout_spec::{Alignments, DataLayout, host_triple};

use super::*;
use crate::num::FloatFormat;
use crate::{ensure, error};

/// LLVM's own limit.
pub const MAX_INT_WIDTH: u32 = 1 << 23;

impl Type {
    pub fn of_format(format: FloatFormat) -> Self {
        match format {
            FloatFormat::Half => Self::HALF,
            FloatFormat::BFloat => Self::BFLOAT,
            FloatFormat::Float => Self::FLOAT,
            FloatFormat::Double => Self::DOUBLE,
            FloatFormat::X86Fp80 => Self::X86_FP80,
            FloatFormat::Fp128 => Self::FP128,
            FloatFormat::PpcFp128 => Self::PPC_FP128,
        }
    }
}

impl Context {
    #[inline]
    pub fn int_type(&mut self, width: u64) -> Result<Type> {
        Ok(match width {
            1 => Type::I1,
            8 => Type::I8,
            16 => Type::I16,
            32 => Type::I32,
            64 => Type::I64,
            _ => {
                let fits = (1..=MAX_INT_WIDTH.into()).contains(&width);
                ensure!(fits, Value, "expected an integer width from 1 to ", MAX_INT_WIDTH, ", got ", width);
                self.intern_type(TypeKind::Int(width as u32))?
            }
        })
    }

    #[inline]
    pub fn pointer_type(&mut self, address_space: u64) -> Result<Type> {
        if address_space == 0 {
            return Ok(Type::PTR);
        }
        ensure!(address_space < 1 << 24, Value, "expected an address space below 2**24, got ", address_space);
        self.intern_type(TypeKind::Pointer(address_space as u32))
    }

    pub fn array_type(&mut self, element: Type, len: u64) -> Result<Type> {
        self.check_element_type(element, "an array")?;
        ensure!(element != Type::X86_AMX, Type, "an array cannot hold ", element);
        self.intern_type(TypeKind::Array { element, len })
    }

    pub fn vector_type(&mut self, element: Type, len: u64, scalable: bool) -> Result<Type> {
        let valid = match &self[element].kind {
            TypeKind::Int(_) | TypeKind::Float(_) | TypeKind::Pointer(_) => true,
            TypeKind::TargetExt(target) => self.target_info(target).can_be_vector_element,
            _ => false,
        };
        ensure!(valid, Type, "a vector holds integers, floats or pointers, got ", element);
        let fits = (1..=u32::MAX.into()).contains(&len);
        ensure!(fits, Value, "expected a vector length from 1 to ", u32::MAX, ", got ", len);
        self.intern_type(TypeKind::Vector { element, len: len as u32, scalable })
    }

    pub fn struct_type(&mut self, fields: &[Type], packed: bool) -> Result<Type> {
        fields.iter().try_for_each(|&field| self.check_element_type(field, "a struct"))?;
        let body = StructType { fields: fields.into(), packed, ..StructType::default() };
        self.intern_type(TypeKind::Struct(Box::new(body)))
    }

    pub fn function_type(&mut self, ret: Type, params: &[Type], vararg: bool) -> Result<Type> {
        let returnable =
            !matches!(self[ret].kind, TypeKind::Function(_) | TypeKind::Label | TypeKind::Metadata);
        ensure!(returnable, Type, "a function cannot return ", ret);
        for &param in params {
            let valid = !matches!(self[param].kind, TypeKind::Function(_) | TypeKind::Label | TypeKind::Void);
            ensure!(valid, Type, "a function cannot take a parameter of type ", param);
        }
        self.intern_type(TypeKind::Function(Box::new(Signature { ret, params: params.into(), vararg })))
    }

    pub fn target_ext_type(&mut self, target: TargetExt) -> Result<Type> {
        let counts: Option<(usize, usize)> = match &*target.name {
            b"aarch64.svcount" => Some((0, 0)),
            b"riscv.vector.tuple" => Some((1, 1)),
            b"amdgcn.named.barrier" => Some((0, 1)),
            _ => None,
        };
        if let Some((types, ints)) = counts.filter(|&it| it != (target.types.len(), target.ints.len())) {
            return Err(error!(
                Value,
                "target type ", &*target.name, " takes ", types, " types and ", ints, " ints"
            ));
        }
        self.intern_type(TypeKind::TargetExt(Box::new(target)))
    }

    /// `scalar`, or a vector of it as long as `like` if that is a vector.
    #[inline]
    pub fn with_scalar(&mut self, like: Type, scalar: Type) -> Result<Type> {
        match self.vector_shape(like) {
            Some((len, scalable)) => self.vector_type(scalar, len.into(), scalable),
            None => Ok(scalar),
        }
    }

    pub(super) fn check_element_type(&self, element: Type, holder: &'static str) -> Result<()> {
        use TypeKind::*;
        let valid = !matches!(self[element].kind, Void | Label | Metadata | Token | Function(_));
        ensure!(valid, Type, holder, " cannot hold ", element);
        Ok(())
    }

    /// Of a scalar integer type.
    #[inline]
    pub fn int_width(&self, ty: Type) -> Option<u32> {
        if let TypeKind::Int(width) = self[ty].kind { Some(width) } else { None }
    }

    /// Of a scalar float type.
    #[inline]
    pub fn float_format(&self, ty: Type) -> Option<FloatFormat> {
        if let TypeKind::Float(format) = self[ty].kind { Some(format) } else { None }
    }

    /// Of a pointer or a vector of pointers.
    #[inline]
    pub fn address_space(&self, ty: Type) -> Option<u32> {
        if let TypeKind::Pointer(space) = self[self.scalar_type(ty)].kind { Some(space) } else { None }
    }

    /// A vector's element, else the type itself.
    #[inline]
    pub fn scalar_type(&self, ty: Type) -> Type {
        if let TypeKind::Vector { element, .. } = self[ty].kind { element } else { ty }
    }

    /// A vector's length, and whether it is scalable.
    #[inline]
    pub fn vector_shape(&self, ty: Type) -> Option<(u32, bool)> {
        if let TypeKind::Vector { len, scalable, .. } = self[ty].kind { Some((len, scalable)) } else { None }
    }

    #[inline]
    pub fn signature(&self, ty: Type) -> Option<&Signature> {
        if let TypeKind::Function(signature) = &self[ty].kind { Some(signature) } else { None }
    }

    #[inline]
    pub fn struct_body(&self, ty: Type) -> Option<&StructType> {
        if let TypeKind::Struct(body) = &self[ty].kind { Some(body) } else { None }
    }

    /// Of an array, struct or vector; for a scalable vector, the least.
    #[inline]
    pub fn element_count(&self, ty: Type) -> Option<u64> {
        match &self[ty].kind {
            TypeKind::Array { len, .. } => Some(*len),
            TypeKind::Vector { len, .. } => Some((*len).into()),
            TypeKind::Struct(body) => Some(body.fields.len() as u64),
            _ => None,
        }
    }

    /// Of an array, struct or vector. Only a struct's index is checked.
    #[inline]
    pub fn element_type(&self, ty: Type, index: u64) -> Option<Type> {
        match &self[ty].kind {
            TypeKind::Array { element, .. } | TypeKind::Vector { element, .. } => Some(*element),
            TypeKind::Struct(body) => body.fields.get(usize::try_from(index).ok()?).copied(),
            _ => None,
        }
    }

    #[inline]
    pub fn is_pointer(&self, ty: Type) -> bool {
        matches!(self[ty].kind, TypeKind::Pointer(_))
    }

    #[inline]
    pub fn is_aggregate(&self, ty: Type) -> bool {
        matches!(self[ty].kind, TypeKind::Array { .. } | TypeKind::Struct(_))
    }

    #[inline]
    pub fn is_int_or_int_vector(&self, ty: Type) -> bool {
        self.int_width(self.scalar_type(ty)).is_some()
    }

    #[inline]
    pub fn is_fp_or_fp_vector(&self, ty: Type) -> bool {
        self.float_format(self.scalar_type(ty)).is_some()
    }

    /// Whether a value can have it.
    #[inline]
    pub fn is_first_class(&self, ty: Type) -> bool {
        match &self[ty].kind {
            TypeKind::Void | TypeKind::Function(_) => false,
            TypeKind::Struct(body) => !body.opaque,
            _ => true,
        }
    }

    /// The size that no data layout changes: 0 for pointers and aggregates, the least for a scalable vector.
    #[inline]
    pub fn primitive_bits(&self, ty: Type) -> u64 {
        let lanes = self.vector_shape(ty).map_or(1, |(len, _)| u64::from(len));
        match self[self.scalar_type(ty)].kind {
            TypeKind::Int(width) => lanes * u64::from(width),
            TypeKind::Float(format) => lanes * u64::from(format.bits()),
            TypeKind::X86Amx => 8192,
            _ => 0,
        }
    }

    #[inline]
    pub fn scalar_bits(&self, ty: Type) -> u32 {
        self.primitive_bits(self.scalar_type(ty)) as u32
    }

    /// Whether a `phi`, `select` or `call` of this type takes fast-math flags.
    pub fn takes_fast_math(&self, mut ty: Type) -> bool {
        if let Some(StructType { name: None, fields, .. }) = self.struct_body(ty) {
            return fields
                .first()
                .is_some_and(|&it| self.is_fp_or_fp_vector(it) && fields.iter().all(|&f| f == it));
        }
        while let TypeKind::Array { element, .. } = self[ty].kind {
            ty = element;
        }
        self.is_fp_or_fp_vector(ty)
    }
}

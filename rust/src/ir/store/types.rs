//! Type records, their interning, and named structs.

use std::hash::BuildHasher;
use std::sync::OnceLock;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::tracker::Change;
use crate::ir::*;
use crate::num::FloatFormat;
use crate::{ensure, error};

/// How deep types, and constants, may nest.
pub const MAX_DEPTH: u32 = 256;
/// How many nodes the text of one type may have; sharing could otherwise make it exponential.
pub const MAX_TYPE_WEIGHT: u32 = 1 << 22;

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum TypeKind {
    Void,
    Label,
    Metadata,
    Token,
    X86Amx,
    Float(FloatFormat),
    Int(u32),
    /// In this address space.
    Pointer(u32),
    Array {
        element: Type,
        len: u64,
    },
    Vector {
        element: Type,
        len: u32,
        scalable: bool,
    },
    Struct(Box<StructType>),
    Function(Box<Signature>),
    TargetExt(Box<TargetExt>),
}

#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub struct StructType {
    pub fields: Box<[Type]>,
    pub packed: bool,
    pub opaque: bool,
    /// `None` for a literal struct; empty for one that is identified but prints as a number.
    pub name: Option<Text>,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Signature {
    pub ret: Type,
    pub params: Box<[Type]>,
    pub vararg: bool,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct TargetExt {
    pub name: Text,
    pub types: Box<[Type]>,
    pub ints: Box<[u32]>,
}

impl TypeKind {
    /// The types that it is built on.
    pub fn parts(&self) -> impl Iterator<Item = Type> {
        let (first, rest): (_, &[Type]) = match self {
            Self::Array { element, .. } | Self::Vector { element, .. } => (Some(*element), &[]),
            Self::Struct(body) => (None, &body.fields),
            Self::Function(signature) => (Some(signature.ret), &signature.params),
            Self::TargetExt(target) => (None, &target.types),
            _ => (None, &[]),
        };
        first.into_iter().chain(rest.iter().copied())
    }

    pub fn parts_mut(&mut self) -> impl Iterator<Item = &mut Type> {
        let (first, rest): (_, &mut [Type]) = match self {
            Self::Array { element, .. } | Self::Vector { element, .. } => (Some(element), &mut []),
            Self::Struct(body) => (None, &mut body.fields),
            Self::Function(signature) => (Some(&mut signature.ret), &mut signature.params),
            Self::TargetExt(target) => (None, &mut target.types),
            _ => (None, &mut []),
        };
        first.into_iter().chain(rest)
    }

    /// The name of an identified struct.
    pub fn struct_name(&self) -> Option<&[u8]> {
        if let Self::Struct(body) = self { body.name.as_deref() } else { None }
    }
}

#[derive(Clone)]
pub struct TypeData {
    pub kind: TypeKind,
    /// As far as was known when it was made; `TypeFacts` has the whole depth.
    depth: u32,
    weight: u32,
    /// Whether another type is, or was, built on it.
    embedded: bool,
    pub(in crate::ir) facts: OnceLock<TypeFacts>,
}

macro_rules! builtin_types {
    ($($index:literal $name:ident $kind:expr,)+) => {
        /// These have the same ids in every context, though each context owns its own.
        impl Type {
            $(pub const $name: Type = Type::at($index);)+

            #[inline]
            pub fn is_builtin(self) -> bool {
                self.index() < [$($index),+].len()
            }
        }

        impl Context {
            pub(super) fn add_builtin_types(&mut self) {
                $(self.add_type($kind, 0, 1);)+
            }
        }
    };
}

builtin_types! {
    0 VOID TypeKind::Void,
    1 LABEL TypeKind::Label,
    2 METADATA TypeKind::Metadata,
    3 TOKEN TypeKind::Token,
    4 X86_AMX TypeKind::X86Amx,
    5 PTR TypeKind::Pointer(0),
    6 I1 TypeKind::Int(1),
    7 I8 TypeKind::Int(8),
    8 I16 TypeKind::Int(16),
    9 I32 TypeKind::Int(32),
    10 I64 TypeKind::Int(64),
    11 I128 TypeKind::Int(128),
    12 HALF TypeKind::Float(FloatFormat::Half),
    13 BFLOAT TypeKind::Float(FloatFormat::BFloat),
    14 FLOAT TypeKind::Float(FloatFormat::Float),
    15 DOUBLE TypeKind::Float(FloatFormat::Double),
    16 X86_FP80 TypeKind::Float(FloatFormat::X86Fp80),
    17 FP128 TypeKind::Float(FloatFormat::Fp128),
    18 PPC_FP128 TypeKind::Float(FloatFormat::PpcFp128),
}

impl Context {
    /// Interns a literal type, checking only the limits on nesting.
    pub(in crate::ir) fn intern_type(&mut self, kind: TypeKind) -> Result<Type> {
        if let Some(ty) = self.find_type(&kind) {
            return Ok(ty);
        }
        let (depth, weight) = self.measure(kind.parts())?;
        kind.parts().for_each(|part| self.types[part].embedded = true);
        Ok(self.add_type(kind, depth, weight))
    }

    /// A literal type, if it has been made.
    pub fn find_type(&self, kind: &TypeKind) -> Option<Type> {
        self.literal_types.find(FxBuildHasher.hash_one(kind), |&ty| self.types[ty].kind == *kind).copied()
    }

    pub fn find_struct(&self, name: &[u8]) -> Option<Type> {
        self.struct_names.get(name).copied()
    }

    /// A new opaque struct. A name that is taken gets a suffix; an empty one leaves it numbered.
    pub fn create_struct(&mut self, name: &[u8]) -> Type {
        let mut unique = name.to_vec();
        // Starting from the count makes a run of clashes linear, and depends on this context alone.
        let mut suffix = self.struct_names.len();
        while self.struct_names.contains_key(&*unique) {
            unique.truncate(name.len());
            unique.extend(format!(".{suffix}").bytes());
            suffix += 1;
        }
        let body = StructType { name: Some(unique.into()), opaque: true, ..StructType::default() };
        self.add_type(TypeKind::Struct(Box::new(body)), 0, 1)
    }

    /// Gives an opaque struct its fields.
    pub fn set_struct_body(&mut self, ty: Type, fields: &[Type], packed: bool) -> Result<()> {
        let opaque = self.struct_body(ty).is_some_and(|body| body.opaque);
        ensure!(opaque, Value, "expected an opaque struct, but ", ty, " has a body");
        fields.iter().try_for_each(|&field| self.check_element_type(field, "a struct"))?;
        let (depth, _) = self.measure(fields.iter().copied())?;
        if fields.contains(&ty) || (self.types[ty].embedded && self.any_contains(fields, ty)) {
            return Err(error!(Type, "the struct ", ty, " cannot contain itself"));
        }
        fields.iter().for_each(|&field| self.types[field].embedded = true);
        self.replace_body(ty, Some(fields), packed, depth);
        self.log(Change::StructBody(ty));
        Ok(())
    }

    pub(super) fn undo_struct_body(&mut self, ty: Type) {
        self.replace_body(ty, None, false, 0);
        self.forget_layouts();
    }

    fn replace_body(&mut self, ty: Type, fields: Option<&[Type]>, packed: bool, depth: u32) {
        let data = &mut self.types[ty];
        if let TypeKind::Struct(body) = &mut data.kind {
            (body.fields, body.opaque, body.packed) =
                (fields.unwrap_or_default().into(), fields.is_none(), packed);
        }
        data.depth = depth;
        // Facts of other types can rest on this one only if its own were asked for.
        if data.facts.take().is_some() && data.embedded {
            for index in 0..self.types.bound() {
                self.types[Type::at(index)].facts.take();
            }
        }
    }

    fn any_contains(&self, roots: &[Type], needle: Type) -> bool {
        let mut pending = roots.to_vec();
        let mut seen = FxHashSet::default();
        while let Some(ty) = pending.pop() {
            if ty == needle {
                return true;
            }
            pending.extend(self.types[ty].kind.parts().filter(|&part| seen.insert(part)));
        }
        false
    }

    fn measure(&self, parts: impl Iterator<Item = Type>) -> Result<(u32, u32)> {
        let (depth, weight) = parts.fold((0, 1u32), |(depth, weight), part| {
            (depth.max(self.types[part].depth + 1), weight.saturating_add(self.types[part].weight))
        });
        ensure!(depth <= MAX_DEPTH, Value, "types nest at most ", MAX_DEPTH, " deep");
        ensure!(
            weight <= MAX_TYPE_WEIGHT,
            Value,
            "a type has at most ",
            MAX_TYPE_WEIGHT,
            " parts, written out"
        );
        Ok((depth, weight))
    }

    fn add_type(&mut self, kind: TypeKind, depth: u32, weight: u32) -> Type {
        let ty = self.types.insert(TypeData { kind, depth, weight, embedded: false, facts: OnceLock::new() });
        self.set_type_listed(ty, true);
        self.log(Change::Created(ty.into()));
        ty
    }

    /// Revives a type whose making was undone, if it is literal and its parts are alive.
    pub(super) fn readmit_type(&mut self, ty: Type) -> bool {
        let kind = &self.types[ty].kind;
        let hash_of = |&ty: &Type| FxBuildHasher.hash_one(&self.types[ty].kind);
        let survives = kind.struct_name().is_none()
            && kind.parts().all(|part| self.types.is_live(part))
            && self.literal_types.try_reserve(1, hash_of).is_ok();
        if survives {
            self.types.set_live(ty, true);
            self.set_type_listed(ty, true);
        }
        survives
    }

    pub(super) fn set_type_listed(&mut self, ty: Type, listed: bool) {
        let hash_of = |&ty: &Type| FxBuildHasher.hash_one(&self.types[ty].kind);
        match (self.types[ty].kind.struct_name(), listed) {
            (Some([]), _) => {}
            (Some(name), true) => {
                self.struct_names.insert(name.into(), ty);
            }
            (Some(name), false) => {
                self.struct_names.remove(name);
            }
            (None, true) => {
                self.literal_types.insert_unique(hash_of(&ty), ty, hash_of);
            }
            (None, false) => {
                if let Ok(entry) = self.literal_types.find_entry(hash_of(&ty), |&it| it == ty) {
                    entry.remove();
                }
            }
        }
        if !listed {
            self.forget_layouts();
        }
    }
}

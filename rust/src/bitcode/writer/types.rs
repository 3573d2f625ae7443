//! The table of types, in which each comes after its parts.

use rustc_hash::FxHashMap;

use super::Writer;
use crate::bitcode::format::codes::{block, ty};
use crate::bitcode::format::operations::SIMPLE_TYPES;
use crate::ir::*;

#[derive(Clone, Copy)]
enum TypeEntry {
    Type(Type),
    /// A vector of `i32` with this shape, which the context may lack.
    Mask(u32, bool),
}

pub struct Types {
    entries: Vec<TypeEntry>,
    /// By the type's index.
    numbers: Vec<Option<u32>>,
    masks: FxHashMap<(u32, bool), u64>,
}

impl Types {
    pub fn new(ctx: &Context) -> Self {
        Self { entries: Vec::new(), numbers: vec![None; ctx.type_bound()], masks: FxHashMap::default() }
    }
}

impl Writer<'_> {
    #[inline]
    pub(super) fn ty(&mut self, ty: Type) -> u64 {
        self.types.numbers[ty.index()].unwrap_or_else(|| self.add_type(ty)).into()
    }

    fn add_type(&mut self, root: Type) -> u32 {
        let Types { entries, numbers, .. } = &mut self.types;
        let mut stack = vec![(root, self.ctx[root].kind.parts())];
        while let Some((ty, parts)) = stack.last_mut() {
            if let Some(part) = parts.find(|part| numbers[part.index()].is_none()) {
                stack.push((part, self.ctx[part].kind.parts()));
            } else {
                numbers[ty.index()] = Some(entries.len() as u32);
                entries.push(TypeEntry::Type(*ty));
                stack.pop();
            }
        }
        entries.len() as u32 - 1
    }

    pub(super) fn mask_type(&mut self, len: u32, scalable: bool) -> u64 {
        self.ty(Type::I32);
        let Types { entries, masks, .. } = &mut self.types;
        *masks.entry((len, scalable)).or_insert_with(|| {
            entries.push(TypeEntry::Mask(len, scalable));
            entries.len() as u64 - 1
        })
    }

    pub(super) fn types_block(&mut self) {
        self.out.enter(block::TYPES);
        self.out.record(ty::COUNT, &[self.types.entries.len() as u64]);
        for entry in std::mem::take(&mut self.types.entries) {
            match entry {
                TypeEntry::Type(ty) => self.type_record(ty),
                TypeEntry::Mask(len, scalable) => {
                    let lane = self.ty(Type::I32);
                    self.out.record(ty::VECTOR, &[len.into(), lane, scalable.into()]);
                }
            }
        }
        self.out.leave();
    }

    fn type_record(&mut self, ty: Type) {
        let kind = &self.ctx[ty].kind;
        let (code, before, after): (_, Option<u64>, Vec<u64>) = match kind {
            &TypeKind::Int(width) => (ty::INTEGER, Some(width.into()), vec![]),
            &TypeKind::Pointer(space) => (ty::POINTER, Some(space.into()), vec![]),
            &TypeKind::Array { len, .. } => (ty::ARRAY, Some(len), vec![]),
            &TypeKind::Vector { len, scalable, .. } => (ty::VECTOR, Some(len.into()), vec![scalable.into()]),
            TypeKind::Function(signature) => (ty::FUNCTION, Some(signature.vararg.into()), vec![]),
            TypeKind::Struct(body) if body.name.is_none() => {
                (ty::LITERAL_STRUCT, Some(body.packed.into()), vec![])
            }
            TypeKind::Struct(body) if body.opaque => (ty::OPAQUE, Some(0), vec![]),
            TypeKind::Struct(body) => (ty::NAMED_STRUCT, Some(body.packed.into()), vec![]),
            TypeKind::TargetExt(target) => {
                self.out.text_record(ty::NAME, &[], &target.name);
                (
                    ty::TARGET,
                    Some(target.types.len() as u64),
                    target.ints.iter().map(|&int| int.into()).collect(),
                )
            }
            TypeKind::Void
            | TypeKind::Label
            | TypeKind::Metadata
            | TypeKind::Token
            | TypeKind::X86Amx
            | TypeKind::Float(_) => {
                (SIMPLE_TYPES.iter().find(|it| it.1 == ty).expect("it is built in").0, None, vec![])
            }
        };
        if let Some(name @ [_, ..]) = kind.struct_name() {
            self.out.text_record(ty::NAME, &[], name);
        }
        let operands: Vec<u64> =
            before.into_iter().chain(kind.parts().map(|part| self.ty(part))).chain(after).collect();
        self.out.record(code, &operands);
    }
}

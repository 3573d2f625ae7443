//! Facts that rest on everything inside a type. Each is worked out once, without recursion.

use crate::ir::*;

#[derive(Clone, Copy, Debug, Default)]
pub struct TypeFacts {
    /// False too past `MAX_DEPTH`, so that a walk over a sized type may recurse.
    pub sized: bool,
    /// It is or holds a scalable vector.
    pub scalable: bool,
    /// An aggregate with no scalar in it.
    pub empty: bool,
    /// It is or holds a target type that no global may have.
    pub barred_from_globals: bool,
    /// It is or holds a target type that no `alloca` may have.
    pub barred_from_stack: bool,
    pub depth: u32,
}

/// How a target extension type lies in memory.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum TargetLayout {
    #[default]
    Unsized,
    Pointer,
    Ints {
        width: u32,
        count: u64,
    },
    Vector {
        bits: u64,
        scalable: bool,
    },
}

/// What LLVM knows of a target extension type.
#[derive(Clone, Copy, Debug, Default)]
pub struct TargetInfo {
    pub layout: TargetLayout,
    pub has_zero: bool,
    pub can_be_global: bool,
    pub can_be_local: bool,
    pub can_be_vector_element: bool,
    pub is_token_like: bool,
}

impl Context {
    #[inline]
    pub fn is_sized(&self, ty: Type) -> bool {
        self.type_facts(ty).sized
    }

    #[inline]
    pub fn is_scalable(&self, ty: Type) -> bool {
        self.type_facts(ty).scalable
    }

    #[inline]
    pub fn type_facts(&self, ty: Type) -> TypeFacts {
        self[ty].facts.get().copied().unwrap_or_else(|| self.learn_facts(ty))
    }

    #[cold]
    fn learn_facts(&self, root: Type) -> TypeFacts {
        let mut pending = vec![(root, false)];
        while let Some((ty, parts_known)) = pending.pop() {
            if parts_known {
                self[ty].facts.get_or_init(|| self.combine_facts(ty));
            } else if self[ty].facts.get().is_none() {
                pending.push((ty, true));
                pending.extend(self[ty].kind.parts().map(|part| (part, false)));
            }
        }
        self.type_facts(root)
    }

    fn combine_facts(&self, ty: Type) -> TypeFacts {
        let kind = &self[ty].kind;
        let mut facts = TypeFacts { sized: true, empty: true, ..TypeFacts::default() };
        for part in kind.parts().map(|part| self.type_facts(part)) {
            facts.sized &= part.sized;
            facts.empty &= part.empty;
            facts.scalable |= part.scalable;
            facts.barred_from_globals |= part.barred_from_globals;
            facts.barred_from_stack |= part.barred_from_stack;
            facts.depth = facts.depth.max(part.depth + 1);
        }
        let bare = TypeFacts { depth: facts.depth, ..TypeFacts::default() };
        match kind {
            TypeKind::Void
            | TypeKind::Label
            | TypeKind::Metadata
            | TypeKind::Token
            | TypeKind::Function(_) => {
                facts = bare;
            }
            TypeKind::Int(_) | TypeKind::Float(_) | TypeKind::Pointer(_) | TypeKind::X86Amx => {
                facts.empty = false
            }
            TypeKind::Vector { scalable, .. } => facts.scalable = *scalable,
            TypeKind::Array { len, .. } => facts.empty |= *len == 0,
            TypeKind::Struct(body) => {
                let one_vector =
                    |&field: &Type| field == body.fields[0] && self.vector_shape(field).is_some();
                facts.sized &= !body.opaque && (!facts.scalable || body.fields.iter().all(one_vector));
            }
            TypeKind::TargetExt(target) => {
                let info = self.target_info(target);
                facts = TypeFacts {
                    sized: info.layout != TargetLayout::Unsized,
                    scalable: matches!(info.layout, TargetLayout::Vector { scalable: true, .. }),
                    barred_from_globals: !info.can_be_global,
                    barred_from_stack: !info.can_be_local,
                    ..bare
                };
            }
        }
        facts.sized &= facts.depth <= MAX_DEPTH;
        facts
    }

    pub fn target_info(&self, target: &TargetExt) -> TargetInfo {
        use TargetLayout::*;
        let int = |index: usize| target.ints.get(index).copied().unwrap_or(0);
        let none = TargetInfo::default();
        let handle = TargetInfo { layout: Pointer, can_be_global: true, can_be_local: true, ..none };
        let register = TargetInfo { has_zero: true, can_be_local: true, ..none };
        match &*target.name {
            b"spirv.Image" | b"spirv.SignedImage" => handle,
            b"spirv.Type" if int(1) > 0 && int(2) > 0 => {
                let count = u64::from(int(1)) * 8 / u64::from(int(2));
                TargetInfo { layout: Ints { width: int(2), count }, ..handle }
            }
            b"spirv.Type" => TargetInfo { layout: Ints { width: 32, count: 1 }, ..handle },
            b"spirv.IntegralConstant" | b"spirv.Literal" => none,
            b"spirv.Padding" | b"dx.Padding" => {
                TargetInfo { layout: Ints { width: 8, count: int(0).into() }, can_be_global: true, ..none }
            }
            b"aarch64.svcount" => TargetInfo { layout: Vector { bits: 16, scalable: true }, ..register },
            b"riscv.vector.tuple" => {
                let bytes =
                    target.types.first().and_then(|&ty| self.vector_shape(ty)).map_or(0, |(len, _)| len);
                let bits = (u64::from(bytes.max(8)) * 8).saturating_mul(int(0).into());
                TargetInfo { layout: Vector { bits, scalable: true }, ..register }
            }
            b"amdgcn.named.barrier" => {
                TargetInfo { layout: Vector { bits: 128, scalable: false }, can_be_global: true, ..none }
            }
            b"llvm.test.vectorelement" => {
                let layout = Ints { width: 32, count: 1 };
                TargetInfo { layout, can_be_local: true, can_be_vector_element: true, ..none }
            }
            name if name.starts_with(b"spirv.") => TargetInfo { has_zero: true, ..handle },
            name if name.starts_with(b"dx.") => TargetInfo { is_token_like: true, ..handle },
            _ => none,
        }
    }
}

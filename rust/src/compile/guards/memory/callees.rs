//! What a call does with the pointers that it passes.

use rustc_hash::FxHashSet;

use crate::analysis::libcalls::{PointerRole, pointer_role};
use crate::compile::helpers::{
    CHECK_CALLEE, FORMAT, FREE_ARRAY, LIBRARY_THREAD_LOCAL, NEW_MESSAGE, RAISE_MESSAGE, THREAD_LOCAL,
};
use crate::compile::unmarked;
use crate::ir::ndarray::{self, CHECK_INDEX, OUTER_STRIDE};
use crate::ir::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Callee {
    /// A definition of this module's, called as it is declared.
    Own(Global),
    /// Through a pointer, or into another program. The callee's record may lead to a body that takes records.
    Indirect,
    Heap(Heap),
    Bulk(Bulk),
    Masked(Masked),
    Library(PointerRole),
    /// It gives its first argument, or something near.
    Derives,
    /// It follows no pointer and frees nothing.
    Inert,
    Foreign,
}

/// The numbers are those of arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Heap {
    Allocate {
        size: usize,
        count: Option<usize>,
        align: Option<usize>,
    },
    /// For `new_ndarray`.
    Array,
    Reallocate {
        count: Option<usize>,
    },
    Free,
    UsableSize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Bulk {
    pub destination: usize,
    pub source: Option<usize>,
    pub length: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Masked {
    pub writes: bool,
    pub lanes: Lanes,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lanes {
    InPlace,
    /// Those that are on lie side by side.
    Packed,
    Scattered,
}

/// Such a call must stay just before its `ret`.
pub fn is_forced_tail_call(ctx: &Context, inst: Inst) -> bool {
    match ctx[inst].detail {
        Detail::Call { tail: Some(TailKind::MustTail), .. } => true,
        Detail::Call { tail: Some(TailKind::Tail), site, .. } => {
            ctx[site].calling_convention.promises_tail_calls()
                && ctx[inst].next.is_some_and(|next| ctx[next].opcode == Opcode::Ret)
        }
        _ => false,
    }
}

impl Callee {
    /// `linked` are the declarations that stand for another program's functions.
    pub fn of(ctx: &Context, call: Inst, linked: &FxHashSet<Global>) -> Callee {
        let Call { callee, function_type, .. } = ctx.as_call(call).expect("a call");
        let signature = ctx.signature(function_type).expect("a function type");
        let function = callee.as_global().filter(|&it| ctx[it].props.kind == GlobalKind::Function);
        let Some(function) = function.filter(|it| !linked.contains(it)) else {
            let is_assembly = matches!(ctx.constant_kind(callee), Some(ConstantKind::InlineAsm(_)));
            let is_fixed = is_assembly || signature.vararg || is_forced_tail_call(ctx, call);
            return if is_fixed { Callee::Foreign } else { Callee::Indirect };
        };
        if !ctx.is_declaration(function) {
            let fits = ctx[function].props.value_type == function_type;
            return if fits { Callee::Own(function) } else { Callee::Foreign };
        }
        if let Some(intrinsic) = ctx.called_intrinsic(call) {
            return Callee::of_intrinsic(ctx, intrinsic, signature);
        }
        let name = unmarked(ctx.name(function));
        let is_among = |names: &[&str]| names.iter().any(|it| it.as_bytes() == name);
        match Callee::of_library(ctx, name, signature) {
            Some(Callee::Heap(_)) if ctx[call].opcode != Opcode::Call || is_forced_tail_call(ctx, call) => {
                Callee::Foreign
            }
            Some(known) => known,
            None if is_among(&[
                THREAD_LOCAL,
                LIBRARY_THREAD_LOCAL,
                CHECK_INDEX,
                OUTER_STRIDE,
                CHECK_CALLEE,
            ]) =>
            {
                Callee::Inert
            }
            // No pointer to such an array is used again.
            None if is_among(&[FREE_ARRAY]) => Callee::Inert,
            None if is_among(&[FORMAT, NEW_MESSAGE, RAISE_MESSAGE]) => {
                Callee::Library(PointerRole::UsesBytes)
            }
            None => match pointer_role(name) {
                Some(PointerRole::ReturnsFirst)
                    if signature.params.first() != Some(&signature.ret)
                        || ctx[call].opcode != Opcode::Call
                        || is_forced_tail_call(ctx, call) =>
                {
                    Callee::Foreign
                }
                role => role.map_or(Callee::Foreign, Callee::Library),
            },
        }
    }

    /// The `malloc` and `mem*` families, if the signature is near enough to C's.
    pub fn of_library(ctx: &Context, name: &[u8], signature: &Signature) -> Option<Callee> {
        let allocate = |size, count, align| Callee::Heap(Heap::Allocate { size, count, align });
        let bulk = |destination, source, length| Callee::Bulk(Bulk { destination, source, length });
        // The result and each parameter: a pointer, an integer, or anything.
        let (callee, kinds) = match name {
            b"malloc" => (allocate(0, None, None), "pi"),
            b"calloc" => (allocate(1, Some(0), None), "pii"),
            b"aligned_alloc" | b"memalign" | ALIGNED => (allocate(1, None, Some(0)), "pii"),
            _ if name == ndarray::ALLOCATE.as_bytes() => (Callee::Heap(Heap::Array), "pi"),
            b"realloc" => (Callee::Heap(Heap::Reallocate { count: None }), "ppi"),
            b"reallocarray" => (Callee::Heap(Heap::Reallocate { count: Some(2) }), "ppii"),
            b"free" => (Callee::Heap(Heap::Free), "*p"),
            b"free_sized" => (Callee::Heap(Heap::Free), "*pi"),
            b"malloc_usable_size" => (Callee::Heap(Heap::UsableSize), "ip"),
            b"memcpy" | b"memmove" | b"mempcpy" => (bulk(0, Some(1), 2), "*ppi"),
            b"__memcpy_chk" | b"__memmove_chk" | b"__mempcpy_chk" => (bulk(0, Some(1), 2), "*ppii"),
            b"bcopy" => (bulk(1, Some(0), 2), "*ppi"),
            b"memset" => (bulk(0, None, 2), "*pii"),
            b"__memset_chk" => (bulk(0, None, 2), "*piii"),
            b"bzero" | b"explicit_bzero" => (bulk(0, None, 1), "*pi"),
            _ => return None,
        };
        let fits = |(&ty, kind): (&Type, char)| match kind {
            'p' => ty == Type::PTR,
            'i' => ctx.int_width(ty).is_some_and(|bits| bits <= 64),
            _ => ty == Type::VOID || ty == Type::PTR || ctx.int_width(ty).is_some(),
        };
        let types = [&signature.ret].into_iter().chain(&signature.params);
        (kinds.len() == 1 + signature.params.len() && types.zip(kinds.chars()).all(fits)).then_some(callee)
    }

    fn of_intrinsic(ctx: &Context, intrinsic: Intrinsic, signature: &Signature) -> Callee {
        use Intrinsic::*;
        let types = || signature.params.iter().chain([&signature.ret]);
        let masked = |writes, lanes| match types().any(|&it| ctx.is_scalable(it)) {
            true => Callee::Foreign,
            false => Callee::Masked(Masked { writes, lanes }),
        };
        match intrinsic {
            Memcpy
            | MemcpyInline
            | Memmove
            | MemcpyElementUnorderedAtomic
            | MemmoveElementUnorderedAtomic => {
                Callee::Bulk(Bulk { destination: 0, source: Some(1), length: 2 })
            }
            Memset | MemsetInline | MemsetElementUnorderedAtomic => {
                Callee::Bulk(Bulk { destination: 0, source: None, length: 2 })
            }
            MaskedLoad => masked(false, Lanes::InPlace),
            MaskedStore => masked(true, Lanes::InPlace),
            MaskedExpandload => masked(false, Lanes::Packed),
            MaskedCompressstore => masked(true, Lanes::Packed),
            MaskedGather => masked(false, Lanes::Scattered),
            MaskedScatter => masked(true, Lanes::Scattered),
            Ptrmask | LaunderInvariantGroup | StripInvariantGroup | PtrAnnotation => Callee::Derives,
            LifetimeStart | LifetimeEnd | InvariantStart | InvariantEnd | Objectsize | Prefetch
            | IsConstant | VarAnnotation | Annotation | VaStart | VaEnd | VaCopy | Stacksave | FakeUse => {
                Callee::Inert
            }
            // The slots that it ends are as good as freed.
            Stackrestore => Callee::Library(PointerRole::Waits),
            _ if intrinsic.name().starts_with("llvm.coro.") => Callee::Foreign,
            _ if types().any(|&it| ctx.is_pointer(ctx.scalar_type(it))) => Callee::Foreign,
            _ => Callee::Inert,
        }
    }

    /// Whether an object may end during the call. `freeing` are the module's functions in which one may.
    pub fn may_free(self, freeing: &FxHashSet<Global>) -> bool {
        use PointerRole::*;
        match self {
            Callee::Own(function) => freeing.contains(&function),
            Callee::Heap(Heap::Free | Heap::Reallocate { .. }) => true,
            Callee::Indirect | Callee::Foreign | Callee::Library(Waits | Borrows) => true,
            Callee::Heap(Heap::Allocate { .. } | Heap::Array | Heap::UsableSize)
            | Callee::Library(UsesBytes | ReturnsFirst) => false,
            Callee::Bulk(_) | Callee::Masked(_) | Callee::Derives | Callee::Inert => false,
        }
    }

    /// Whether a pointer that it gives is null, or has the object of its first argument.
    pub fn returns_first(self) -> bool {
        self == Callee::Library(PointerRole::ReturnsFirst) || self.never_loses_first()
    }

    /// The same, and not null unless that was.
    pub fn never_loses_first(self) -> bool {
        self == Callee::Derives || matches!(self, Callee::Bulk(bulk) if bulk.destination == 0)
    }
}

/// `memalign`, under a name that no module defines.
pub const ALIGNED: &[u8] = b"irpy.memalign";

//! C's calling conventions: from a signature as C states it to the IR signature that clang gives it.

mod aapcs64;
mod adapters;
mod c_types;
mod calls;
mod llvm_rule;
mod pieces;
mod stated;
mod system_v;

pub use adapters::{adapted_by, adapter_of, add_c_entry, call_variadic, declare_c, is_c_variadic};
pub use llvm_rule::{Difference, Unlowered};
pub use stated::{Stated, Unsigned};

use self::aapcs64::Aapcs64;
use self::system_v::SystemV;
use crate::error;
use crate::ir::*;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum CAbi {
    SystemV(SystemV),
    Aapcs64(Aapcs64),
}

/// A scalar, a vector or a block of registers, and where it lies in the value that it is part of.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Piece {
    pub offset: u64,
    pub ty: Type,
}

/// How one argument or the result travels.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Passing {
    /// As it is, perhaps with `signext` or `zeroext`.
    Direct(Option<AttrKind>),
    /// Its bytes, as other types: an argument each, or together the result. An empty struct has none.
    Pieces { pieces: Vec<Piece>, stack_align: Option<u64> },
    /// A copy among the stack arguments: `byval`.
    OnStack(Align),
    /// The address of memory that the caller provides; for the result, `sret`.
    Indirect,
}

impl Passing {
    fn pieces(pieces: Vec<Piece>) -> Passing {
        Passing::Pieces { pieces, stack_align: None }
    }

    fn as_one(ty: Type) -> Passing {
        Passing::pieces(vec![Piece { offset: 0, ty }])
    }
}

/// A stated signature, and what it becomes.
pub struct Lowering {
    pub stated: Stated,
    pub result: Passing,
    pub parameters: Vec<Passing>,
    pub function_type: Type,
    pub attributes: AttrList,
}

impl CAbi {
    /// `None` for a target whose convention is not known here. An empty triple is this machine's.
    pub fn of(triple: &[u8]) -> Option<CAbi> {
        let triple = if triple.is_empty() { host_triple() } else { str::from_utf8(triple).ok()? };
        let (architecture, rest) = triple.split_once('-').unwrap_or((triple, ""));
        let names = |words: &[&str]| words.iter().any(|word| rest.contains(word));
        if names(&["win32", "windows", "mingw", "cygwin", "msys", "uefi", "ps4", "ps5", "x32", "ilp32"]) {
            return None;
        }
        let is_apple = names(&["apple", "darwin", "macos", "ios"]);
        match architecture {
            "x86_64" | "x86_64h" | "amd64" if is_apple => Some(CAbi::SystemV(SystemV::Apple)),
            "x86_64" | "amd64" if names(&["freebsd"]) => Some(CAbi::SystemV(SystemV::FreeBsd)),
            "x86_64" | "amd64" => Some(CAbi::SystemV(SystemV::Standard)),
            "aarch64" | "arm64" | "arm64e" if is_apple => Some(CAbi::Aapcs64(Aapcs64::Apple)),
            "aarch64" | "arm64" => Some(CAbi::Aapcs64(Aapcs64::Standard)),
            _ => None,
        }
    }

    pub fn of_module(ctx: &Context, module: Module) -> Result<CAbi> {
        let triple = &*ctx[module].props.triple;
        CAbi::of(triple).ok_or_else(|| {
            let known = "C's calling convention is known for System V x86-64 and for AArch64, not on Windows";
            error!(
                Unsupported,
                known,
                "; the target is ",
                if triple.is_empty() { host_triple().as_bytes() } else { triple }
            )
        })
    }

    /// Modules record it, so it must stay.
    pub fn name(self) -> &'static str {
        match self {
            CAbi::SystemV(SystemV::Standard) => "x86-64",
            CAbi::SystemV(SystemV::Apple) => "x86-64 Apple",
            CAbi::SystemV(SystemV::FreeBsd) => "x86-64 FreeBSD",
            CAbi::Aapcs64(Aapcs64::Standard) => "AArch64",
            CAbi::Aapcs64(Aapcs64::Apple) => "AArch64 Apple",
        }
    }

    /// For one call of a variadic function, `stated` also lists the extra arguments, already promoted.
    pub fn lower(self, ctx: &mut Context, module: Module, stated: Stated) -> Result<Lowering> {
        let layout = &layout_of(ctx, module);
        c_types::check(ctx, layout, self, &stated)?;
        let (result, parameters) = match self {
            CAbi::SystemV(variant) => variant.classify(ctx, layout, &stated)?,
            CAbi::Aapcs64(variant) => variant.classify(ctx, layout, &stated)?,
        };
        let (mut types, mut list) = (Vec::new(), AttrListData::default());
        let aligned = |align: Align| Attribute::Int(AttrKind::Alignment, align.bytes());
        let returned = match &result {
            Passing::Direct(extension) => {
                list.ret = ctx.attr_set(extension.iter().copied().map(Attribute::Flag).collect());
                stated.result
            }
            Passing::Pieces { pieces, .. } => match pieces[..] {
                [] => Type::VOID,
                [only] => only.ty,
                _ => ctx.struct_type(&pieces.iter().map(|it| it.ty).collect::<Vec<_>>(), false)?,
            },
            Passing::OnStack(_) | Passing::Indirect => {
                let align = aligned(calls::access(ctx, layout, stated.result).align);
                types.push(Type::PTR);
                list.params
                    .push(ctx.attr_set(vec![Attribute::Type(AttrKind::StructRet, stated.result), align]));
                Type::VOID
            }
        };
        let mut fixed_count = types.len();
        for (index, (passing, &ty)) in parameters.iter().zip(&stated.parameters).enumerate() {
            let (carriers, attributes) = match passing {
                Passing::Direct(extension) => {
                    (vec![ty], extension.iter().copied().map(Attribute::Flag).collect())
                }
                Passing::Pieces { pieces, stack_align } => (
                    pieces.iter().map(|it| it.ty).collect(),
                    stack_align.iter().map(|&it| Attribute::Int(AttrKind::StackAlignment, it)).collect(),
                ),
                &Passing::OnStack(align) => {
                    (vec![Type::PTR], vec![Attribute::Type(AttrKind::ByVal, ty), aligned(align)])
                }
                Passing::Indirect => (vec![Type::PTR], Vec::new()),
            };
            list.params.extend(std::iter::repeat_n(ctx.attr_set(attributes), carriers.len()));
            types.extend(carriers);
            if stated.fixed_count.is_none_or(|count| index < count) {
                fixed_count = types.len();
            }
        }
        let function_type =
            ctx.function_type(returned, &types[..fixed_count], stated.fixed_count.is_some())?;
        Ok(Lowering { stated, result, parameters, function_type, attributes: ctx.attr_list(list) })
    }

    /// Where this is 16, C aligns a larger vector less than LLVM does.
    fn greatest_align(self) -> Option<u64> {
        match self {
            CAbi::SystemV(SystemV::Standard | SystemV::FreeBsd) => None,
            CAbi::SystemV(SystemV::Apple) | CAbi::Aapcs64(_) => Some(16),
        }
    }

    fn align_of(self, ctx: &Context, layout: &DataLayout, ty: Type) -> Align {
        Align::dividing(layout.align_of(ctx, ty).bytes().min(self.greatest_align().unwrap_or(u64::MAX)))
    }
}

/// The types of C lie alike on all the targets here, so this machine's layout serves a module that has none.
fn layout_of(ctx: &Context, module: Module) -> DataLayout {
    let own = &ctx[module].props.data_layout;
    if own.as_bytes().is_empty() { DataLayout::host() } else { own.clone() }
}

/// What C's promotions do to an integer narrower than `int`.
fn extension(ty: Type, is_unsigned: bool) -> Option<AttrKind> {
    let kind = if is_unsigned || ty == Type::I1 { AttrKind::ZExt } else { AttrKind::SExt };
    matches!(ty, Type::I1 | Type::I8 | Type::I16).then_some(kind)
}

//! Where LLVM puts the arguments and results of IR as it stands. How C's types become such IR is not said here.
//!
//! The legaliser cuts each value into carriers, which are legal types, and `arguments` and `results` give each
//! carrier its register or its place on the stack.

mod arguments;
mod dispatch;
mod results;
mod vectors;

pub use arguments::{BLOCK, Parameter, Place, Placement};
pub use dispatch::Dispatch;
pub use results::{ResultPlace, place_results};
pub use vectors::{VectorRoute, vector_route};

use crate::ir::*;

/// The C convention of a platform.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Convention {
    SystemV,
    Win64,
    Aapcs,
    /// AAPCS64 with a packed stack, to which all variadic arguments go.
    Apple,
}

pub const SYSTEM_V: CallingConvention = CallingConvention(78);
pub const WIN64: CallingConvention = CallingConvention(79);

impl Convention {
    pub fn host() -> Self {
        Self::of_triple(host_triple())
    }

    /// Cranelift has x86-64 and AArch64 alone, and its other triples are refused elsewhere.
    pub fn of_triple(triple: &str) -> Self {
        let names = |words: &[&str]| words.iter().any(|word| triple.contains(word));
        match names(&["aarch64", "arm64"]) {
            true if names(&["apple", "darwin", "macho"]) => Self::Apple,
            true => Self::Aapcs,
            false if names(&["windows"]) => Self::Win64,
            false => Self::SystemV,
        }
    }

    pub fn is_x86(self) -> bool {
        matches!(self, Self::SystemV | Self::Win64)
    }

    /// The one for a function or call that states `stated`. Those that `boundary` keeps within the module are C's.
    pub fn with(self, stated: CallingConvention) -> Self {
        match stated {
            SYSTEM_V if self.is_x86() => Self::SystemV,
            WIN64 if self.is_x86() => Self::Win64,
            _ => self,
        }
    }

    pub fn integer_registers(self) -> u8 {
        if self.is_x86() { 6 } else { 8 }
    }

    pub fn va_list_size(self) -> u64 {
        match self {
            Self::SystemV => 24,
            Self::Aapcs => 32,
            Self::Win64 | Self::Apple => 8,
        }
    }
}

/// How many vector registers hold arguments.
pub const FLOAT_REGISTERS: u8 = 8;

pub fn stated_convention(ctx: &Context, owner: Value) -> CallingConvention {
    match owner.as_global() {
        Some(function) => ctx[function].props.calling_convention,
        None => ctx.site_of(owner.as_inst().expect("a call")).calling_convention,
    }
}

/// Whether `test` holds for any scalar or vector in `ty`.
pub fn any_leaf(ctx: &Context, ty: Type, test: &dyn Fn(&Context, Type) -> bool) -> bool {
    match ctx[ty].kind {
        TypeKind::Array { element, .. } => any_leaf(ctx, element, test),
        TypeKind::Struct(ref body) => body.fields.iter().any(|&field| any_leaf(ctx, field, test)),
        _ => test(ctx, ty),
    }
}

/// The floats that Cranelift has no arithmetic for.
pub fn is_wide(ty: Type) -> bool {
    matches!(ty, Type::X86_FP80 | Type::FP128)
}

fn is_integer(ctx: &Context, carrier: Type) -> bool {
    matches!(ctx[carrier].kind, TypeKind::Int(_) | TypeKind::Pointer(_))
}

//! What an instruction is: its opcode, its parts, its type and its effects.

mod calling_convention;
mod calls;
mod detail;
mod effects;
mod flags;
mod identity;
mod opcode;
mod placement;
mod typing;

pub use calling_convention::CallingConvention;
pub use detail::*;
pub use flags::Flags;
pub use opcode::{Opcode, OpcodeClass};

//! What an instruction is: its opcode, its parts, its type and its effects.
//!
//! `opcode.rs` has the table and the order of operands, and `views.rs` and `gep.rs` read operands by name.

mod calling_convention;
mod calls;
mod detail;
mod effects;
mod flags;
mod gep;
mod identity;
mod opcode;
mod placement;
mod typing;
mod views;

pub use calling_convention::CallingConvention;
pub use detail::*;
pub use flags::Flags;
pub use gep::{Gep, GepOffset, GepStep};
pub(crate) use opcode::pure_opcodes;
pub use opcode::{Opcode, OpcodeClass};
pub use views::*;

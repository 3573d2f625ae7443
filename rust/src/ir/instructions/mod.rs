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
mod readable;
mod typing;
mod views;

pub use calling_convention::CallingConvention;
pub use detail::*;
pub use flags::Flags;
pub use gep::{Gep, GepOffset, GepStep};
pub use opcode::{Opcode, OpcodeClass};
pub(crate) use opcode::{
    binary_opcodes, cast_opcodes, division_opcodes, float_opcodes, int_opcodes, irregular_opcodes,
    pure_opcodes, special_opcodes, terminator_opcodes, value_opcodes,
};
pub use views::*;

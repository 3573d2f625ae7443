//! What an object tells unwinders and debuggers about its code, in DWARF.

mod lines;
mod unwinding;

use cranelift_codegen::gimli::LittleEndian;
use cranelift_codegen::gimli::write::{EndianVec, RelocateWriter, Relocation};

pub use self::lines::add_line_tables;
pub use self::unwinding::add_unwind_tables;
use super::contents::SymbolId;
use crate::compile::cranelift::Code;

/// A function that is defined in the object.
#[derive(Clone, Copy)]
pub struct Placed<'a> {
    pub symbol: SymbolId,
    pub code: &'a Code,
}

/// A section as gimli writes it. A relocation's symbol is a `SymbolId`.
#[derive(Clone)]
struct SectionDraft {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<Relocation>,
}

impl SectionDraft {
    fn new() -> SectionDraft {
        SectionDraft { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() }
    }
}

impl RelocateWriter for SectionDraft {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}

//! Cranelift's unwind information as an `.eh_frame` section.

use cranelift_codegen::gimli::LittleEndian;
use cranelift_codegen::gimli::write::{
    Address, EhFrame, EndianVec, FrameTable, RelocateWriter, Relocation, RelocationTarget,
};
use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::isa::unwind::UnwindInfo;

use super::failed;
use crate::compile::cranelift::Code;
use crate::ir::Result;

pub struct Section {
    bytes: EndianVec<LittleEndian>,
    /// Where the 8-byte address of a function is to go, and that function's number among the codes.
    pub addresses: Vec<(usize, usize)>,
}

impl Section {
    pub fn new(isa: &dyn TargetIsa, codes: &[Code]) -> Result<Section> {
        let mut table = FrameTable::default();
        if let Some(common) = isa.create_systemv_cie() {
            let common = table.add_cie(common);
            for (symbol, code) in codes.iter().enumerate() {
                if let Some(UnwindInfo::SystemV(info)) = &code.unwind {
                    table.add_fde(common, info.to_fde(Address::Symbol { symbol, addend: 0 }));
                }
            }
        }
        let mut section = EhFrame(Section { bytes: EndianVec::new(LittleEndian), addresses: Vec::new() });
        table.write_eh_frame(&mut section).map_err(failed)?;
        Ok(section.0)
    }

    pub fn bytes(&self) -> &[u8] {
        self.bytes.slice()
    }
}

impl RelocateWriter for Section {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        let RelocationTarget::Symbol(function) = relocation.target else {
            unreachable!("only functions are named")
        };
        self.addresses.push((relocation.offset, function));
    }
}

//! Cranelift's unwind information as an `.eh_frame` section.

use cranelift_codegen::gimli::write::{
    Address, CallFrameInstruction, EhFrame, FrameDescriptionEntry, FrameTable, RelocationTarget,
};
use cranelift_codegen::gimli::{AArch64, DW_EH_PE_pcrel, DW_EH_PE_sdata4, X86_64};
use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::isa::unwind::UnwindInfo;
use object::{elf, macho};

use super::{Placed, SectionDraft};
use crate::compile::cranelift::lower::Referent;
use crate::compile::object::contents::*;
use crate::compile::object::failed;
use crate::ir::Result;

pub fn add_unwind_tables(
    contents: &mut Contents,
    isa: &dyn TargetIsa,
    functions: &[Placed<'_>],
) -> Result<()> {
    let Some(mut common) = isa.create_systemv_cie().filter(|_| !functions.is_empty()) else { return Ok(()) };
    let (header, encoding) = match contents.format {
        Format::Elf => {
            let kind = if contents.is_x86 { elf::SHT_X86_64_UNWIND } else { elf::SHT_PROGBITS };
            (Header::elf(b".eh_frame", kind, elf::SHF_ALLOC), DW_EH_PE_pcrel | DW_EH_PE_sdata4)
        }
        Format::MachO => {
            let flags = macho::S_ATTR_LIVE_SUPPORT | macho::S_ATTR_NO_TOC | macho::S_ATTR_STRIP_STATIC_SYMS;
            (Header::mach_o(b"__TEXT", b"__eh_frame", macho::S_COALESCED, flags), DW_EH_PE_pcrel)
        }
    };
    common.fde_address_encoding = encoding;
    let mut table = FrameTable::default();
    let common = table.add_cie(common);
    for &Placed { symbol, code } in functions {
        let start = Address::Symbol { symbol: symbol.0, addend: 0 };
        let entry = match &code.unwind {
            Some(UnwindInfo::SystemV(info)) => with_returns(info.to_fde(start), &code.bytes, contents.is_x86),
            None if matches!(code.name, Referent::Stub(stub) if stub.has_frame()) => {
                if contents.is_x86 {
                    framed_x86_stub(start, code.bytes.len())
                } else {
                    framed_arm_stub(start, code.bytes.len())
                }
            }
            // Code that makes no frame.
            None => FrameDescriptionEntry::new(start, code.bytes.len() as u32),
            Some(_) => continue,
        };
        table.add_fde(common, entry);
    }
    let mut draft = EhFrame(SectionDraft::new());
    table.write_eh_frame(&mut draft).map_err(failed)?;
    let SectionDraft { bytes, relocations } = draft.0;
    let section = contents.section(header);
    let anchor = contents.add_symbol(Symbol::new(b"l_eh_frame", SymbolKind::Data, Binding::Private));
    let start = contents.define(anchor, section, bytes.slice(), bytes.slice().len() as u64, 8);
    contents.sections[section.0].relocations.extend(relocations.into_iter().map(|it| {
        let RelocationTarget::Symbol(function) = it.target else { unreachable!("only functions are named") };
        Relocation {
            offset: start + it.offset as u64,
            kind: RelocationKind::Distance { bytes: it.size, anchor },
            target: Target::Definition(SymbolId(function)),
            addend: it.addend,
        }
    }));
    Ok(())
}

/// Cranelift describes only a prologue, but a signal may come at a `ret`, when the frame is gone. Bytes that merely
/// look like an epilogue do no harm, as no instruction starts at their `ret`.
fn with_returns(mut entry: FrameDescriptionEntry, code: &[u8], is_x86: bool) -> FrameDescriptionEntry {
    use CallFrameInstruction::{Cfa, RememberState, Restore, RestoreState};
    let (epilogue, return_size, rules): (&[u8], usize, &[_]) = match is_x86 {
        // mov rsp, rbp; pop rbp; ret
        true => (&[0x48, 0x89, 0xec, 0x5d, 0xc3], 1, &[Cfa(X86_64::RSP, 8), Restore(X86_64::RBP)]),
        // ldp x29, x30, [sp], #16; ret
        false => (
            &[0xfd, 0x7b, 0xc1, 0xa8, 0xc0, 0x03, 0x5f, 0xd6],
            4,
            &[Cfa(AArch64::SP, 0), Restore(AArch64::X29), Restore(AArch64::X30)],
        ),
    };
    let ends = memchr::memmem::find_iter(code, epilogue).map(|start| start + epilogue.len());
    for end in ends.filter(|end| end.is_multiple_of(return_size)) {
        let rules = [RememberState].into_iter().chain(rules.iter().cloned());
        rules.for_each(|rule| entry.add_instruction((end - return_size) as u32, rule));
        if end < code.len() {
            entry.add_instruction(end as u32, RestoreState);
        }
    }
    entry
}

/// Code that starts with `push rbp; mov rbp, rsp`, and ends with `leave; ret 16`.
fn framed_x86_stub(start: Address, size: usize) -> FrameDescriptionEntry {
    let mut entry = FrameDescriptionEntry::new(start, size as u32);
    entry.add_instruction(1, CallFrameInstruction::CfaOffset(16));
    entry.add_instruction(1, CallFrameInstruction::Offset(X86_64::RBP, -16));
    entry.add_instruction(4, CallFrameInstruction::CfaRegister(X86_64::RBP));
    entry.add_instruction(size as u32 - 3, CallFrameInstruction::Cfa(X86_64::RSP, 8));
    entry
}

/// Code that starts with `stp x29, x30, [sp, -16]!; mov x29, sp`, and ends with `ldp x29, x30, [sp], 16; ret`.
fn framed_arm_stub(start: Address, size: usize) -> FrameDescriptionEntry {
    use CallFrameInstruction::{Cfa, CfaOffset, CfaRegister, Offset, Restore};
    let (mut entry, last) = (FrameDescriptionEntry::new(start, size as u32), size as u32 - 4);
    let rules = [
        (4, CfaOffset(16)),
        (4, Offset(AArch64::X29, -16)),
        (4, Offset(AArch64::X30, -8)),
        (8, CfaRegister(AArch64::X29)),
        (last, Cfa(AArch64::SP, 0)),
        (last, Restore(AArch64::X29)),
        (last, Restore(AArch64::X30)),
    ];
    rules.into_iter().for_each(|(offset, rule)| entry.add_instruction(offset, rule));
    entry
}

//! Mach-O, for Apple's systems.

use cranelift_codegen::binemit::Reloc;
use object::write::{self, MachOBuildVersion, Mangling, Object, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, RelocationFlags, SectionFlags, SectionKind, SymbolFlags,
    SymbolScope, macho,
};
use target_lexicon::{Environment, OperatingSystem, Triple};

use crate::compile::object::contents::*;
use crate::compile::object::failed;
use crate::ir::{Result, Visibility};
use crate::{ensure, error};

/// A symbol has one byte for its section's number.
const MOST_SECTIONS: usize = 255;
/// And four bits for the logarithm of a common variable's alignment.
const MOST_ALIGNED_COMMON: u64 = 1 << 15;

pub fn write(contents: &Contents, triple: &Triple) -> Result<Vec<u8>> {
    let count = contents.sections.len();
    ensure!(count <= MOST_SECTIONS, Unsupported, "Mach-O holds at most ", MOST_SECTIONS, " sections");
    let architecture = if contents.is_x86 { Architecture::X86_64 } else { Architecture::Aarch64 };
    let mut file = Object::new(BinaryFormat::MachO, architecture, Endianness::Little);
    file.set_mangling(Mangling::None);
    file.set_subsections_via_symbols();
    build_version(triple).into_iter().for_each(|version| file.set_macho_build_version(version));
    let (mut sections, mut addresses, mut end) = (Vec::new(), Vec::new(), 0u64);
    for (header, section) in &contents.sections {
        let takes_room = !contents.takes_no_room(header);
        let kind = if takes_room { SectionKind::Data } else { SectionKind::UninitializedData };
        let id = file.add_section(header.segment.to_vec(), header.name.to_vec(), kind);
        let code_flag = if section.has_code { macho::S_ATTR_SOME_INSTRUCTIONS } else { 0 };
        file.section_mut(id).flags = SectionFlags::MachO { flags: header.kind | header.flags | code_flag };
        // Sections that take room lie one after the other, from address 0.
        addresses.push(end.next_multiple_of(section.align));
        if takes_room {
            end = end.next_multiple_of(section.align) + section.size;
            file.set_section_data(id, &section.bytes[..], section.align);
        } else {
            file.append_section_bss(id, section.size, section.align);
        }
        sections.push(id);
    }
    let symbols = contents.symbols.iter().map(|symbol| Ok(file.add_symbol(describe(symbol, &sections)?)));
    let symbols = symbols.collect::<Result<Vec<_>>>()?;
    for (section, &id) in contents.sections.values().zip(&sections) {
        for it in &section.relocations {
            let (symbol, mut addend) = match (it.kind, it.target) {
                // Debug information stays in the object, so its offsets need no relocation.
                (RelocationKind::DebugOffset, _) => {
                    let word = &mut file.section_mut(id).data_mut()[it.offset as usize..][..4];
                    word.copy_from_slice(&(it.addend as u32).to_le_bytes());
                    continue;
                }
                (RelocationKind::Address, Target::Definition(symbol)) => {
                    let (home, offset) = contents.place_of(symbol);
                    (file.section_symbol(sections[home.0]), it.addend + (addresses[home.0] + offset) as i64)
                }
                (_, Target::Symbol(symbol) | Target::Definition(symbol)) => (symbols[symbol.0], it.addend),
                (_, Target::Section(_)) => unreachable!("only debug information refers to a section"),
            };
            let mut subtractor = None;
            if let RelocationKind::Distance { anchor, .. } = it.kind {
                addend = addend.wrapping_sub_unsigned(it.offset - contents.place_of(anchor).1);
                subtractor = Some(symbols[anchor.0]);
            }
            let relocation = write::Relocation { offset: it.offset, symbol, addend, flags: flags(it.kind)? };
            file.add_relocation_with_subtractor(id, relocation, subtractor).map_err(failed)?;
        }
    }
    file.write().map_err(failed)
}

fn describe(symbol: &Symbol, sections: &[write::SectionId]) -> Result<write::Symbol> {
    let weak = |bit| if symbol.binding == Binding::Weak { bit } else { 0 };
    let (section, value, description) = match symbol.place {
        SymbolPlace::Undefined => (SymbolSection::Undefined, 0, weak(macho::N_WEAK_REF)),
        SymbolPlace::At(section, offset) => {
            (SymbolSection::Section(sections[section.0]), offset, weak(macho::N_WEAK_DEF))
        }
        // A common symbol is an undefined one with a size.
        SymbolPlace::Common { align } => {
            ensure!(
                align <= MOST_ALIGNED_COMMON,
                Unsupported,
                "Mach-O can't align the common symbol ",
                &*symbol.name,
                " to over 32 KiB"
            );
            (SymbolSection::Undefined, symbol.size, (align.ilog2() as u16) << 8)
        }
    };
    let scope = match symbol.visibility {
        _ if symbol.is_local() => SymbolScope::Compilation,
        Visibility::Hidden if symbol.place != SymbolPlace::Undefined => SymbolScope::Linkage,
        Visibility::Default | Visibility::Protected | Visibility::Hidden => SymbolScope::Dynamic,
    };
    Ok(write::Symbol {
        name: symbol.name.to_vec(),
        value,
        size: 0,
        // The format keeps no kinds.
        kind: object::SymbolKind::Data,
        scope,
        weak: false,
        section,
        flags: SymbolFlags::MachO { n_desc: description | symbol.description },
    })
}

fn flags(kind: RelocationKind) -> Result<RelocationFlags> {
    // Both architectures give this the same number.
    let unsigned = |bytes: u8| (macho::X86_64_RELOC_UNSIGNED, false, bytes);
    let (r_type, r_pcrel, bytes) = match kind {
        RelocationKind::Address | RelocationKind::Code(Reloc::Abs8) => unsigned(8),
        RelocationKind::Distance { bytes, .. } => unsigned(bytes),
        RelocationKind::DebugOffset => unsigned(4),
        RelocationKind::Code(code) => match code {
            Reloc::X86PCRel4 => (macho::X86_64_RELOC_SIGNED, true, 4),
            Reloc::X86CallPCRel4 | Reloc::X86CallPLTRel4 => (macho::X86_64_RELOC_BRANCH, true, 4),
            Reloc::X86GOTPCRel4 => (macho::X86_64_RELOC_GOT, true, 4),
            Reloc::MachOX86_64Tlv => (macho::X86_64_RELOC_TLV, true, 4),
            Reloc::Arm64Call => (macho::ARM64_RELOC_BRANCH26, true, 4),
            Reloc::Aarch64AdrGotPage21 => (macho::ARM64_RELOC_GOT_LOAD_PAGE21, true, 4),
            Reloc::Aarch64Ld64GotLo12Nc => (macho::ARM64_RELOC_GOT_LOAD_PAGEOFF12, false, 4),
            Reloc::Aarch64AdrPrelPgHi21 => (macho::ARM64_RELOC_PAGE21, true, 4),
            Reloc::Aarch64AddAbsLo12Nc => (macho::ARM64_RELOC_PAGEOFF12, false, 4),
            Reloc::MachOAarch64TlsAdrPage21 => (macho::ARM64_RELOC_TLVP_LOAD_PAGE21, true, 4),
            Reloc::MachOAarch64TlsAdrPageOff12 => (macho::ARM64_RELOC_TLVP_LOAD_PAGEOFF12, false, 4),
            other => return Err(error!(Internal, format!("Cranelift made the relocation {other:?}"))),
        },
    };
    Ok(RelocationFlags::MachO { r_type, r_pcrel, r_length: bytes.ilog2() as u8 })
}

/// Apple's linker warns of an object that does not say which system it is for.
fn build_version(triple: &Triple) -> Option<MachOBuildVersion> {
    use OperatingSystem::*;
    let either = |device, simulator| if triple.environment == Environment::Sim { simulator } else { device };
    let (platform, least) = match triple.operating_system {
        MacOSX(least) => (macho::PLATFORM_MACOS, least),
        // Darwin's numbers are the kernel's, not the system's.
        Darwin(_) => (macho::PLATFORM_MACOS, None),
        IOS(least) if triple.environment == Environment::Macabi => (macho::PLATFORM_MACCATALYST, least),
        IOS(least) => (either(macho::PLATFORM_IOS, macho::PLATFORM_IOSSIMULATOR), least),
        TvOS(least) => (either(macho::PLATFORM_TVOS, macho::PLATFORM_TVOSSIMULATOR), least),
        WatchOS(least) => (either(macho::PLATFORM_WATCHOS, macho::PLATFORM_WATCHOSSIMULATOR), least),
        VisionOS(least) | XROS(least) => (either(macho::PLATFORM_XROS, macho::PLATFORM_XROSSIMULATOR), least),
        _ => return None,
    };
    let mut version = MachOBuildVersion::default();
    version.platform = platform;
    version.minos =
        least.map_or(0, |it| u32::from(it.major) << 16 | u32::from(it.minor) << 8 | u32::from(it.patch));
    Some(version)
}

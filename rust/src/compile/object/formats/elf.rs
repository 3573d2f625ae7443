//! Relocatable ELF.

use cranelift_codegen::binemit::Reloc;
use indexmap::IndexMap;
use object::write::elf::{FileHeader, Rel, SectionHeader, SectionIndex, Sym, SymbolIndex, Writer};
use object::{Endianness, elf};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::compile::object::contents::*;
use crate::compile::object::failed;
use crate::error;
use crate::ir::{Result, Visibility};

const RELOCATION_SIZE: usize = size_of::<elf::Rela64<Endianness>>();
const WORD: usize = 4;

/// An entry of the symbol table.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum SymbolEntry {
    File,
    Section(usize),
    Symbol(usize),
    /// The signature of the group with this number, where no symbol has its name.
    Signature(usize),
}

/// What a relocation names, and what it adds to that.
fn resolve(contents: &Contents, relocation: &Relocation) -> (SymbolEntry, i64) {
    let by_section = |symbol| {
        let (section, offset) = contents.place_of(symbol);
        (SymbolEntry::Section(section.0), relocation.addend.wrapping_add_unsigned(offset))
    };
    match relocation.target {
        Target::Section(section) => (SymbolEntry::Section(section.0), relocation.addend),
        Target::Definition(symbol) => by_section(symbol),
        Target::Symbol(symbol) if can_do_without(contents, symbol, relocation) => by_section(symbol),
        Target::Symbol(symbol) => (SymbolEntry::Symbol(symbol.0), relocation.addend),
    }
}

fn can_do_without(contents: &Contents, id: SymbolId, relocation: &Relocation) -> bool {
    let symbol = &contents.symbols[id.0];
    let (Binding::Private, SymbolPlace::At(section, _)) = (symbol.binding, symbol.place) else {
        return false;
    };
    // Where items are merged, the linker must be told which one is meant.
    let is_merged = contents.sections.get_index(section.0).is_some_and(|(header, _)| header.entry_size != 0);
    let needs_slot = matches!(
        relocation.kind,
        RelocationKind::Code(Reloc::X86GOTPCRel4 | Reloc::Aarch64AdrGotPage21 | Reloc::Aarch64Ld64GotLo12Nc)
    );
    symbol.kind != SymbolKind::ThreadLocal && !needs_slot && !(is_merged && relocation.addend != 0)
}

fn relocation_type(is_x86: bool, section: &Section, relocation: &Relocation) -> Result<u32> {
    let either = |x86, arm| if is_x86 { x86 } else { arm };
    let code = match relocation.kind {
        RelocationKind::Address => Reloc::Abs8,
        RelocationKind::DebugOffset => return Ok(either(elf::R_X86_64_32, elf::R_AARCH64_ABS32)),
        RelocationKind::Distance { bytes: 4, .. } => {
            return Ok(either(elf::R_X86_64_PC32, elf::R_AARCH64_PREL32));
        }
        RelocationKind::Distance { .. } => return Ok(either(elf::R_X86_64_PC64, elf::R_AARCH64_PREL64)),
        RelocationKind::Code(code) => code,
    };
    // A linker may turn such a `mov` into an `lea`.
    let is_load = || matches!(section.bytes[..relocation.offset as usize], [.., 0x48..=0x4f, 0x8b, _]);
    Ok(match code {
        Reloc::Abs8 => either(elf::R_X86_64_64, elf::R_AARCH64_ABS64),
        Reloc::X86PCRel4 => elf::R_X86_64_PC32,
        Reloc::X86CallPCRel4 | Reloc::X86CallPLTRel4 => elf::R_X86_64_PLT32,
        Reloc::X86GOTPCRel4 if is_load() => elf::R_X86_64_REX_GOTPCRELX,
        Reloc::X86GOTPCRel4 => elf::R_X86_64_GOTPCREL,
        Reloc::ElfX86_64TlsGd => elf::R_X86_64_TLSGD,
        Reloc::Arm64Call => elf::R_AARCH64_CALL26,
        Reloc::Aarch64AdrGotPage21 => elf::R_AARCH64_ADR_GOT_PAGE,
        Reloc::Aarch64Ld64GotLo12Nc => elf::R_AARCH64_LD64_GOT_LO12_NC,
        Reloc::Aarch64AdrPrelPgHi21 => elf::R_AARCH64_ADR_PREL_PG_HI21,
        Reloc::Aarch64AddAbsLo12Nc => elf::R_AARCH64_ADD_ABS_LO12_NC,
        Reloc::Aarch64TlsDescAdrPage21 => elf::R_AARCH64_TLSDESC_ADR_PAGE21,
        Reloc::Aarch64TlsDescLd64Lo12 => elf::R_AARCH64_TLSDESC_LD64_LO12,
        Reloc::Aarch64TlsDescAddLo12 => elf::R_AARCH64_TLSDESC_ADD_LO12,
        Reloc::Aarch64TlsDescCall => elf::R_AARCH64_TLSDESC_CALL,
        other => return Err(error!(Internal, format!("Cranelift made the relocation {other:?}"))),
    })
}

/// The groups, each with the numbers of its sections.
type Groups<'a> = IndexMap<&'a Group, Vec<usize>, FxBuildHasher>;

/// The symbol table in its order, and the entry that names each group.
fn entries(contents: &Contents, groups: &Groups<'_>, has_file: bool) -> (Vec<SymbolEntry>, Vec<SymbolEntry>) {
    let mut is_listed: Vec<bool> = contents.symbols.iter().map(|it| it.binding != Binding::Private).collect();
    let mut is_named = vec![false; contents.sections.len()];
    for relocation in contents.sections.values().flat_map(|section| &section.relocations) {
        match resolve(contents, relocation).0 {
            SymbolEntry::Section(index) => is_named[index] = true,
            SymbolEntry::Symbol(index) => is_listed[index] = true,
            SymbolEntry::File | SymbolEntry::Signature(_) => {}
        }
    }
    let listed = || contents.symbols.iter().enumerate().filter(|&(index, _)| is_listed[index]);
    let by_name: FxHashMap<&[u8], usize> = match groups.is_empty() {
        true => FxHashMap::default(),
        false => listed().map(|(index, symbol)| (&*symbol.name, index)).collect(),
    };
    let signature = |(number, group): (usize, &&Group)| {
        by_name
            .get(&*group.signature)
            .map_or(SymbolEntry::Signature(number), |&index| SymbolEntry::Symbol(index))
    };
    let signatures: Vec<SymbolEntry> = groups.keys().enumerate().map(signature).collect();
    let mut table = Vec::from_iter(has_file.then_some(SymbolEntry::File));
    table.extend((0..is_named.len()).filter(|&index| is_named[index]).map(SymbolEntry::Section));
    table.extend(signatures.iter().filter(|it| matches!(it, SymbolEntry::Signature(_))));
    for is_local in [true, false] {
        table.extend(
            listed().filter(|(_, it)| it.is_local() == is_local).map(|(index, _)| SymbolEntry::Symbol(index)),
        );
    }
    (table, signatures)
}

fn describe(symbol: &Symbol, sections: &[SectionIndex]) -> Sym {
    let binding = match symbol.binding {
        Binding::Private | Binding::Local => elf::STB_LOCAL,
        Binding::Global => elf::STB_GLOBAL,
        Binding::Weak => elf::STB_WEAK,
    };
    let kind = match symbol.kind {
        SymbolKind::ThreadLocal => elf::STT_TLS,
        SymbolKind::Function | SymbolKind::Data if symbol.place == SymbolPlace::Undefined => elf::STT_NOTYPE,
        SymbolKind::Function => elf::STT_FUNC,
        SymbolKind::Data => elf::STT_OBJECT,
    };
    let st_other = match symbol.visibility {
        Visibility::Default => elf::STV_DEFAULT,
        Visibility::Hidden => elf::STV_HIDDEN,
        Visibility::Protected => elf::STV_PROTECTED,
    };
    let (section, st_shndx, st_value) = match symbol.place {
        SymbolPlace::Undefined => (None, elf::SHN_UNDEF, 0),
        SymbolPlace::Common { align } => (None, elf::SHN_COMMON, align),
        SymbolPlace::At(section, offset) => (Some(sections[section.0]), 0, offset),
    };
    Sym {
        name: None,
        section,
        st_info: binding << 4 | kind,
        st_other,
        st_shndx,
        st_value,
        st_size: symbol.size,
    }
}

fn local(kind: u8, section: Option<SectionIndex>) -> Sym {
    Sym { name: None, section, st_info: kind, st_other: 0, st_shndx: elf::SHN_ABS, st_value: 0, st_size: 0 }
}

/// `source` is the name of the source file, or empty.
pub fn write(contents: &Contents, source: &[u8]) -> Result<Vec<u8>> {
    let sections = &contents.sections;
    let mut groups = Groups::default();
    for (index, header) in sections.keys().enumerate() {
        header.group.iter().for_each(|group| groups.entry(group).or_default().push(index));
    }
    let (table, signatures) = entries(contents, &groups, !source.is_empty());
    let relocation_names: Vec<_> = (sections.iter())
        .map(|(header, it)| (!it.relocations.is_empty()).then(|| [b".rela", &*header.name].concat()))
        .collect();
    let mut bytes = Vec::new();
    let mut writer = Writer::new(Endianness::Little, true, &mut bytes);

    // First everything gets its number and its offset. A section's relocations follow it in the numbering.
    writer.reserve_file_header();
    let group_indices: Vec<_> = groups.keys().map(|_| writer.reserve_section_index()).collect();
    let group_name = (!groups.is_empty()).then(|| writer.add_section_name(b".group"));
    let (mut indices, mut names) = (Vec::new(), Vec::new());
    for (header, relocation_name) in sections.keys().zip(&relocation_names) {
        indices.push(writer.reserve_section_index());
        let relocation_name = relocation_name.as_ref().map(|name| {
            writer.reserve_section_index();
            writer.add_section_name(name)
        });
        names.push((writer.add_section_name(&header.name), relocation_name));
    }
    let group_words = |(group, members): (&&Group, &Vec<usize>)| {
        let last = |index: usize| indices[index].0 + u32::from(relocation_names[index].is_some());
        let flags = if group.is_comdat { elf::GRP_COMDAT } else { 0 };
        let words = [flags].into_iter().chain(members.iter().flat_map(|&it| indices[it].0..=last(it)));
        words.flat_map(u32::to_le_bytes).collect::<Vec<u8>>()
    };
    let group_bytes: Vec<Vec<u8>> = groups.iter().map(group_words).collect();
    let group_offsets: Vec<_> = group_bytes.iter().map(|it| writer.reserve(it.len(), WORD)).collect();
    let file_align = |section: &Section| if section.bytes.is_empty() { 1 } else { section.align as usize };
    let offsets: Vec<_> =
        sections.values().map(|it| writer.reserve(it.bytes.len(), file_align(it))).collect();

    writer.reserve_null_symbol_index();
    let mut numbers = FxHashMap::<SymbolEntry, SymbolIndex>::default();
    let mut symbols = Vec::with_capacity(table.len());
    for &entry in &table {
        let (name, symbol) = match entry {
            SymbolEntry::File => (source, local(elf::STT_FILE, None)),
            SymbolEntry::Section(index) => (&[][..], local(elf::STT_SECTION, Some(indices[index]))),
            SymbolEntry::Signature(number) => {
                let group = groups.get_index(number).expect("a group").0;
                (&*group.signature, local(elf::STT_NOTYPE, Some(group_indices[number])))
            }
            SymbolEntry::Symbol(index) => {
                (&*contents.symbols[index].name, describe(&contents.symbols[index], &indices))
            }
        };
        numbers.insert(entry, writer.reserve_symbol_index(symbol.section));
        symbols.push(Sym { name: (!name.is_empty()).then(|| writer.add_string(name)), ..symbol });
    }
    let symbol_table = writer.reserve_symtab_section_index();
    writer.reserve_symtab();
    if writer.symtab_shndx_needed() {
        writer.reserve_symtab_shndx_section_index();
    }
    writer.reserve_symtab_shndx();
    writer.reserve_strtab_section_index();
    writer.reserve_strtab();
    let relocation_offsets: Vec<_> = (sections.values())
        .map(|it| {
            if it.relocations.is_empty() { 0 } else { writer.reserve_relocations(it.relocations.len(), true) }
        })
        .collect();
    writer.reserve_shstrtab_section_index();
    writer.reserve_shstrtab();
    writer.reserve_section_headers();

    // GNU's linker heeds the flag only in an object that says it has GNU's extensions.
    let is_gnu = sections.keys().any(|header| header.flags & elf::SHF_GNU_RETAIN != 0);
    let os_abi = if is_gnu { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE };
    let e_machine = if contents.is_x86 { elf::EM_X86_64 } else { elf::EM_AARCH64 };
    let header =
        FileHeader { os_abi, abi_version: 0, e_type: elf::ET_REL, e_machine, e_entry: 0, e_flags: 0 };
    writer.write_file_header(&header).map_err(failed)?;
    for words in &group_bytes {
        writer.write_align(WORD);
        writer.write(words);
    }
    for section in sections.values() {
        writer.write_align(file_align(section));
        writer.write(&section.bytes);
    }
    writer.write_null_symbol();
    symbols.iter().for_each(|symbol| writer.write_symbol(symbol));
    writer.write_symtab_shndx();
    writer.write_strtab();
    for section in sections.values().filter(|it| !it.relocations.is_empty()) {
        writer.write_align_relocation();
        for relocation in &section.relocations {
            let (entry, r_addend) = resolve(contents, relocation);
            let r_type = relocation_type(contents.is_x86, section, relocation)?;
            let r_sym = numbers[&entry].0;
            writer.write_relocation(true, &Rel { r_offset: relocation.offset, r_sym, r_type, r_addend });
        }
    }
    writer.write_shstrtab();

    writer.write_null_section_header();
    for ((words, &offset), signature) in group_bytes.iter().zip(&group_offsets).zip(&signatures) {
        let (name, members) = (group_name.expect("there is a group"), words.len() / WORD - 1);
        writer.write_comdat_section_header(name, symbol_table, numbers[signature], offset, members);
    }
    for (index, (header, section)) in sections.iter().enumerate() {
        let (name, relocation_name) = names[index];
        let group_flag = if header.group.is_some() { elf::SHF_GROUP } else { 0 };
        writer.write_section_header(&SectionHeader {
            name: Some(name),
            sh_type: header.kind,
            sh_flags: (header.flags | group_flag).into(),
            sh_addr: 0,
            sh_offset: offsets[index] as u64,
            sh_size: section.size,
            sh_link: 0,
            sh_info: 0,
            sh_addralign: section.align,
            sh_entsize: header.entry_size,
        });
        if relocation_name.is_some() {
            writer.write_section_header(&SectionHeader {
                name: relocation_name,
                sh_type: elf::SHT_RELA,
                sh_flags: (elf::SHF_INFO_LINK | group_flag).into(),
                sh_addr: 0,
                sh_offset: relocation_offsets[index] as u64,
                sh_size: (section.relocations.len() * RELOCATION_SIZE) as u64,
                sh_link: symbol_table.0,
                sh_info: indices[index].0,
                sh_addralign: 8,
                sh_entsize: RELOCATION_SIZE as u64,
            });
        }
    }
    let locals = symbols.iter().take_while(|symbol| symbol.st_info >> 4 == elf::STB_LOCAL).count();
    writer.write_symtab_section_header(1 + locals as u32);
    writer.write_symtab_shndx_section_header();
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    Ok(bytes)
}

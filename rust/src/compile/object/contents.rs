//! What an object holds: sections, symbols and relocations, before they are spelled in a format.

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::isa::TargetIsa;
use indexmap::IndexMap;
use object::elf;
use rustc_hash::FxBuildHasher;

use crate::compile::data::Reference;
use crate::ir::{Global, Text, Visibility};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Elf,
    MachO,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SectionId(pub usize);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SymbolId(pub usize);

/// What tells one section from another. `kind` and `flags` are in the format's own numbers.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Header {
    /// Only Mach-O has one.
    pub segment: Text,
    pub name: Text,
    pub kind: u32,
    pub flags: u32,
    /// The size of the items that an ELF linker may merge.
    pub entry_size: u64,
    pub group: Option<Group>,
    /// The global that has the section to itself, whatever its name.
    pub only_for: Option<Global>,
}

/// Sections that an ELF linker keeps or drops together.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Group {
    pub signature: Text,
    /// Whether it keeps only one of the groups that have this signature.
    pub is_comdat: bool,
}

impl Header {
    pub fn elf(name: &[u8], kind: u32, flags: u32) -> Header {
        Header { name: name.into(), kind, flags, ..Header::default() }
    }

    pub fn mach_o(segment: &[u8], name: &[u8], kind: u32, flags: u32) -> Header {
        Header { segment: segment.into(), name: name.into(), kind, flags, ..Header::default() }
    }
}

#[derive(Default)]
pub struct Section {
    /// Empty if the section takes no room in the file.
    pub bytes: Vec<u8>,
    pub size: u64,
    pub align: u64,
    pub has_code: bool,
    pub relocations: Vec<Relocation>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binding {
    /// Local, and left out of the symbol table where the format allows.
    Private,
    Local,
    Global,
    Weak,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SymbolKind {
    Function,
    Data,
    ThreadLocal,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SymbolPlace {
    Undefined,
    Common { align: u64 },
    At(SectionId, u64),
}

pub struct Symbol {
    pub name: Text,
    pub kind: SymbolKind,
    pub binding: Binding,
    pub visibility: Visibility,
    pub place: SymbolPlace,
    pub size: u64,
    /// Mach-O's `n_desc`, beside what the other fields say.
    pub description: u16,
}

impl Symbol {
    pub fn new(name: &[u8], kind: SymbolKind, binding: Binding) -> Symbol {
        let (visibility, place) = (Visibility::Default, SymbolPlace::Undefined);
        Symbol { name: name.into(), kind, binding, visibility, place, size: 0, description: 0 }
    }

    pub fn is_local(&self) -> bool {
        matches!(self.binding, Binding::Private | Binding::Local)
    }
}

pub struct Relocation {
    pub offset: u64,
    pub kind: RelocationKind,
    pub target: Target,
    pub addend: i64,
}

#[derive(Clone, Copy)]
pub enum RelocationKind {
    Code(Reloc),
    Address,
    /// From the relocation's own place. Mach-O counts it from `anchor`, which lies in the same section.
    Distance {
        bytes: u8,
        anchor: SymbolId,
    },
    /// Four bytes that count from the start of a section of debug information.
    DebugOffset,
}

#[derive(Clone, Copy)]
pub enum Target {
    /// Whichever definition the linker picks.
    Symbol(SymbolId),
    /// The one in this object.
    Definition(SymbolId),
    Section(SectionId),
}

pub struct Contents {
    pub format: Format,
    pub is_x86: bool,
    pub sections: IndexMap<Header, Section, FxBuildHasher>,
    pub symbols: Vec<Symbol>,
}

impl Contents {
    pub fn new(format: Format, isa: &dyn TargetIsa) -> Contents {
        Contents { format, is_x86: isa.name() == "x64", sections: IndexMap::default(), symbols: Vec::new() }
    }

    pub fn section(&mut self, header: Header) -> SectionId {
        let entry = self.sections.entry(header);
        let id = SectionId(entry.index());
        entry.or_insert_with(|| Section { align: 1, ..Section::default() });
        id
    }

    pub fn takes_no_room(&self, header: &Header) -> bool {
        use object::macho::{S_THREAD_LOCAL_ZEROFILL, S_ZEROFILL};
        match self.format {
            Format::Elf => header.kind == elf::SHT_NOBITS,
            Format::MachO => matches!(header.kind, S_ZEROFILL | S_THREAD_LOCAL_ZEROFILL),
        }
    }

    pub fn add_symbol(&mut self, symbol: Symbol) -> SymbolId {
        self.symbols.push(symbol);
        SymbolId(self.symbols.len() - 1)
    }

    /// Adds `bytes`, and zeros up to `size`. Returns their offset.
    pub fn append(&mut self, id: SectionId, bytes: &[u8], size: u64, align: u64) -> u64 {
        let takes_room = !self.takes_no_room(self.sections.get_index(id.0).expect("a section").0);
        let section = &mut self.sections[id.0];
        let start = section.size.next_multiple_of(align);
        (section.size, section.align) = (start + size, section.align.max(align));
        if takes_room {
            section.bytes.resize(start as usize, 0);
            section.bytes.extend_from_slice(bytes);
            section.bytes.resize(section.size as usize, 0);
        }
        start
    }

    /// As `append`, and puts `symbol` there.
    pub fn define(
        &mut self,
        symbol: SymbolId,
        section: SectionId,
        bytes: &[u8],
        size: u64,
        align: u64,
    ) -> u64 {
        let start = self.append(section, bytes, size, align);
        let symbol = &mut self.symbols[symbol.0];
        (symbol.place, symbol.size) = (SymbolPlace::At(section, start), size);
        self.sections[section.0].has_code |= symbol.kind == SymbolKind::Function;
        start
    }

    /// Where a symbol that this object defines lies.
    pub fn place_of(&self, symbol: SymbolId) -> (SectionId, u64) {
        let SymbolPlace::At(section, offset) = self.symbols[symbol.0].place else {
            unreachable!("a definition")
        };
        (section, offset)
    }

    /// `offset` counts from `owner`, which is defined.
    pub fn relocate(
        &mut self,
        owner: SymbolId,
        offset: u64,
        kind: RelocationKind,
        target: SymbolId,
        addend: i64,
    ) {
        let (section, start) = self.place_of(owner);
        let relocation = Relocation { offset: start + offset, kind, target: Target::Symbol(target), addend };
        self.sections[section.0].relocations.push(relocation);
    }

    /// `target` is the symbol of the reference's global.
    pub fn refer(&mut self, variable: SymbolId, reference: &Reference, target: SymbolId) {
        let distance = |bytes| RelocationKind::Distance { bytes, anchor: variable };
        let kind = reference.distance_bytes.map_or(RelocationKind::Address, distance);
        self.relocate(variable, reference.offset, kind, target, reference.addend);
    }
}

//! Places a relocatable ELF object in this process, whichever generator made it.
//!
//! Constants lie with the data, where a stray write to one does not end the process.

mod debuggers;
mod inlined_code;
mod profilers;
mod relocations;
mod unwind_tables;

use std::alloc::Layout;

use object::read::elf::{ElfFile64, ElfSection64, ElfSymbol64, SectionHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, elf};

use self::relocations::{RelocationFault, STUB_SIZE, SymbolAddresses};
use self::unwind_tables::Registration;
use super::kept_pointers::Residence;
use super::{Pages, Resident, StackGuard, Stop, enter};
use crate::ir::{Error, Result, Text};
use crate::{ensure, error};

/// Code reaches data by 32-bit offsets.
const LARGEST_PART: usize = 1 << 30;
const WORD: usize = size_of::<usize>();

type File<'a> = ElfFile64<'a, LittleEndian>;
type Section<'a> = ElfSection64<'a, 'a, LittleEndian>;
type Symbol<'a> = ElfSymbol64<'a, 'a, LittleEndian>;

/// Code and data that stay in place while this lives.
pub struct Image {
    // The C library, the unwinder and the debugger let go before the pages go.
    residence: Residence,
    _unwind_tables: Option<Registration>,
    debugger_entry: Option<debuggers::Entry>,
    pages: Pages,
    exports: Vec<(Text, usize)>,
    /// Each must have its slot filled in before other code runs.
    pub ifuncs: Vec<IndirectFunction>,
}

pub struct IndirectFunction {
    /// A function that returns the address to call.
    resolver: usize,
    slot: usize,
}

impl IndirectFunction {
    /// # Safety
    /// Its image is alive.
    pub unsafe fn resolve(&self, guard: Option<&StackGuard>) -> Result<(), Stop> {
        extern "C" fn ask(resolver: extern "C" fn() -> usize, slot: &mut usize) {
            *slot = resolver();
        }
        // SAFETY: `ask` is a thunk for this resolver and slot, and owns nothing that a trap could skip.
        unsafe { enter(ask as *const () as usize, self.resolver, self.slot as *mut u8, guard) }
    }
}

impl Image {
    /// `resolve` gives the address of each symbol that the object lacks.
    pub fn load(object: &[u8], resolve: &dyn Fn(&[u8]) -> Option<usize>) -> Result<Image> {
        let file = File::parse(object).map_err(unreadable)?;
        let placement = ImageLayout::new(&file)?;
        let pages = Pages::new(placement.code.layout()?, placement.data.layout()?)?;
        let mut loader = Loader { code: vec![0; placement.code.size], pages, placement, ifuncs: Vec::new() };
        let mut symbols = vec![SymbolAddresses::default()];
        for symbol in file.symbols() {
            symbols.push(loader.place_symbol(&symbol, resolve)?);
        }
        let mut table = None;
        for section in file.sections() {
            let Some(place) = loader.placement.sections[section.index().0] else { continue };
            loader.copy_section(&file, &section, place, &symbols)?;
            if is_unwind_table(&section) {
                let earlier = table.replace(loader.address(place));
                ensure!(earlier.is_none(), Unsupported, "the loader takes no second .eh_frame section");
            }
        }
        let Loader { code, mut pages, ifuncs, .. } = loader;
        pages.set_code(&code)?;
        let exported = file.symbols().filter(|symbol| symbol.is_global() && !symbol.is_undefined());
        Ok(Image {
            exports: exported.map(|it| (name_of(&it).into(), symbols[it.index().0].address)).collect(),
            // SAFETY: the table is relocated, the placement left zeros after it, and the image keeps its pages.
            _unwind_tables: table.map(|table| unsafe { Registration::new(pages.code_address(), table) }),
            debugger_entry: None,
            residence: Residence::new(pages.ranges()),
            pages,
            ifuncs,
        })
    }

    /// By index, the address of each section of the object that this was loaded from, if it has one.
    fn section_addresses(&self, file: &File<'_>) -> Result<Vec<Option<usize>>> {
        Ok(ImageLayout::new(file)?
            .sections
            .iter()
            .map(|place| Some((*place)?.address(&self.pages)))
            .collect())
    }

    pub fn set_program(&self, program: std::sync::Weak<dyn Resident>) {
        self.residence.set_program(program);
    }

    pub fn export(&self, name: &[u8]) -> Option<usize> {
        self.exports.iter().find(|(known, _)| **known == *name).map(|&(_, address)| address)
    }
}

fn unreadable(reason: object::Error) -> Error {
    error!(Internal, format!("the loader cannot read a generator's object: {reason}"))
}

fn name_of<'a>(symbol: &Symbol<'a>) -> &'a [u8] {
    symbol.name_bytes().unwrap_or_default()
}

fn is_unwind_table(section: &Section<'_>) -> bool {
    section.size() > 0 && section.name() == Ok(".eh_frame")
}

fn is_run_by_system(section: &Section<'_>) -> bool {
    let kind = section.elf_section_header().sh_type(LittleEndian);
    let family = section.name_bytes().unwrap_or_default().split(|&byte| byte == b'.').nth(1);
    let is_listed = matches!(kind, elf::SHT_INIT_ARRAY | elf::SHT_FINI_ARRAY | elf::SHT_PREINIT_ARRAY);
    section.size() > 0 && (is_listed || matches!(family, Some(b"ctors" | b"dtors")))
}

fn is_ifunc(symbol: &Symbol<'_>) -> bool {
    symbol.elf_symbol().st_type() == elf::STT_GNU_IFUNC
}

#[derive(Clone, Copy)]
enum PageOffset {
    Code(usize),
    Data(usize),
}

impl PageOffset {
    fn address(self, pages: &Pages) -> usize {
        match self {
            PageOffset::Code(offset) => pages.code_address() + offset,
            PageOffset::Data(offset) => pages.data_address() + offset,
        }
    }
}

#[derive(Default)]
struct Area {
    size: usize,
    align: usize,
}

impl Area {
    /// The offset of a new piece.
    fn reserve(&mut self, size: u64, align: u64) -> usize {
        let align = align.max(1) as usize;
        let start = self.size.checked_next_multiple_of(align).unwrap_or(usize::MAX);
        (self.size, self.align) = (start.saturating_add(size as usize), self.align.max(align));
        start
    }

    fn layout(&self) -> Result<Layout> {
        let layout = Layout::from_size_align(self.size, self.align.max(1)).ok();
        layout.filter(|it| it.size().max(it.align()) <= LARGEST_PART).ok_or_else(|| {
            error!(
                Unsupported,
                "the module's code or variables take over 1 GiB, beside large ones that start as all zeros"
            )
        })
    }
}

/// Where everything goes. The data starts with a slot for each symbol.
struct ImageLayout {
    code: Area,
    data: Area,
    /// By index; `None` for a section that only tools read.
    sections: Vec<Option<PageOffset>>,
    /// The offsets of the next stub, and of the word through which it jumps.
    next_stub: (usize, usize),
}

impl ImageLayout {
    fn new(file: &File<'_>) -> Result<ImageLayout> {
        let (mut code, mut data) = (Area::default(), Area::default());
        let stubs = file.symbols().filter(|symbol| symbol.is_undefined() || is_ifunc(symbol)).count();
        data.reserve((WORD * file.elf_symbol_table().len()) as u64, WORD as u64);
        let first_jump = data.reserve((WORD * stubs) as u64, WORD as u64);
        let mut sections = vec![None; file.elf_section_table().len()];
        for section in file.sections() {
            let has = |flag: u32| section.elf_section_header().sh_flags(LittleEndian) & u64::from(flag) != 0;
            ensure!(
                !has(elf::SHF_TLS),
                Unsupported,
                "the loader takes no thread-local data that assembly defines"
            );
            ensure!(
                !is_run_by_system(&section),
                Unsupported,
                "the loader runs no constructors or destructors that assembly lists"
            );
            let size = section.size() + if is_unwind_table(&section) { 4 } else { 0 };
            sections[section.index().0] = match (has(elf::SHF_ALLOC), has(elf::SHF_EXECINSTR)) {
                (false, _) => None,
                (true, true) => Some(PageOffset::Code(code.reserve(size, section.align()))),
                (true, false) => Some(PageOffset::Data(data.reserve(size, section.align()))),
            };
        }
        let first_stub = code.reserve((STUB_SIZE * stubs) as u64, STUB_SIZE as u64);
        Ok(ImageLayout { code, data, sections, next_stub: (first_stub, first_jump) })
    }
}

struct Loader {
    placement: ImageLayout,
    pages: Pages,
    /// The code is finished here, and then copied to its pages.
    code: Vec<u8>,
    ifuncs: Vec<IndirectFunction>,
}

impl Loader {
    fn address(&self, place: PageOffset) -> usize {
        place.address(&self.pages)
    }

    fn bytes_from(&mut self, place: PageOffset) -> &mut [u8] {
        match place {
            PageOffset::Code(offset) => &mut self.code[offset..],
            PageOffset::Data(offset) => &mut self.pages.data()[offset..],
        }
    }

    /// Returns the word's address.
    fn set_word(&mut self, offset: usize, value: usize) -> usize {
        self.pages.data()[offset..][..WORD].copy_from_slice(&value.to_le_bytes());
        self.address(PageOffset::Data(offset))
    }

    /// Returns its address, and that of the word through which it jumps.
    fn add_stub(&mut self, target: usize) -> Result<(usize, usize)> {
        let (stub, jump) = self.placement.next_stub;
        self.placement.next_stub = (stub + STUB_SIZE, jump + WORD);
        let (address, slot) = (self.address(PageOffset::Code(stub)), self.set_word(jump, target));
        relocations::write_stub(&mut self.code[stub..], address, slot)
            .map_err(|_| error!(Unsupported, "the module's code is too far from its data"))?;
        Ok((address, slot))
    }

    fn place_symbol(
        &mut self,
        symbol: &Symbol<'_>,
        resolve: &dyn Fn(&[u8]) -> Option<usize>,
    ) -> Result<SymbolAddresses> {
        let name = name_of(symbol);
        ensure!(
            !symbol.is_common(),
            Unsupported,
            "the loader takes no common symbol that assembly defines: ",
            name
        );
        let section = symbol.section_index().and_then(|index| self.placement.sections[index.0]);
        let mut address = section.map_or(0, |it| self.address(it)).wrapping_add(symbol.address() as usize);
        let mut stub = None;
        if symbol.is_undefined() {
            // Assemblers name the table of slots whether or not anything refers to it.
            let may_be_null = symbol.is_weak() || name == b"_GLOBAL_OFFSET_TABLE_";
            address = resolve(name)
                .or(may_be_null.then_some(0))
                .ok_or_else(|| error!(Link, "the machine code needs ", name, ", which this process lacks"))?;
            stub = Some(self.add_stub(address)?.0);
        } else if is_ifunc(symbol) {
            let (code, slot) = self.add_stub(0)?;
            self.ifuncs.push(IndirectFunction { resolver: std::mem::replace(&mut address, code), slot });
        }
        Ok(SymbolAddresses { address, slot: self.set_word(WORD * symbol.index().0, address), stub })
    }

    fn copy_section(
        &mut self,
        file: &File<'_>,
        section: &Section<'_>,
        place: PageOffset,
        symbols: &[SymbolAddresses],
    ) -> Result<()> {
        let (start, content) = (self.address(place), section.data().map_err(unreadable)?);
        let bytes = &mut self.bytes_from(place)[..content.len()];
        bytes.copy_from_slice(content);
        for (offset, relocation) in section.relocations() {
            let RelocationFlags::Elf { r_type: kind } = relocation.flags() else {
                unreachable!("an ELF file")
            };
            let index = if let RelocationTarget::Symbol(index) = relocation.target() { index.0 } else { 0 };
            let (offset, addend) = (offset as usize, relocation.addend());
            relocations::apply(kind, &mut bytes[offset..], start + offset, symbols[index], addend).map_err(
                |fault| {
                    let name =
                        file.symbol_by_index(object::SymbolIndex(index)).map_or(&[][..], |it| name_of(&it));
                    match fault {
                        RelocationFault::TooFar => {
                            error!(Link, name, " lies too far away for the code that refers to it")
                        }
                        RelocationFault::Unknown => error!(
                            Unsupported,
                            "the loader lacks ELF's relocation ",
                            kind,
                            ", used for ",
                            name,
                            "; it takes position-independent code in the small code model"
                        ),
                    }
                },
            )?;
        }
        Ok(())
    }
}

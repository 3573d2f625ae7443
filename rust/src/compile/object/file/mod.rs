//! Writes a module as an object file: position-independent code with no guards and no need of irpy.
//!
//! Each symbol has the binding, the visibility, the kind and the section that `llc` gives it.

mod class;
mod destructors;
mod elf_sections;
mod keeping;
mod mach_o_sections;
mod support;
mod symbols;

use cranelift_codegen::binemit::Reloc;
use object::{elf, macho};
use rustc_hash::FxHashSet;
use target_lexicon::BinaryFormat;

use self::class::SectionClass;
pub use self::keeping::keep_variables_in_sections;
use self::symbols::{FileSymbols, is_defined};
use super::contents::*;
use super::formats;
use super::tables::{Placed, add_line_tables, add_unwind_tables};
use crate::compile::cranelift::lower::{Environment, Referent};
use crate::compile::cranelift::{self, Code};
use crate::compile::data::{self, Address, Structor};
use crate::compile::{Lowered, Plan};
use crate::ir::*;
use crate::{ensure, error};

const LARGEST_VARIABLE: u64 = (1 << 31) - 1;
/// The section of what only instructs a compiler.
const LEFT_OUT: &[u8] = b"llvm.metadata";
const WORD: u64 = 8;

pub fn object_file(ctx: &mut Context, module: Module, plan: &Plan, lowered: &Lowered) -> Result<Vec<u8>> {
    let isa = cranelift::object_isa(&plan.target, plan.opt_level)?;
    let format = if isa.triple().binary_format == BinaryFormat::Elf { Format::Elf } else { Format::MachO };
    support::check(ctx, module)?;
    let unnamed: Vec<Global> = ctx.globals(module).filter(|&it| ctx.name(it).is_empty()).collect();
    for (global, number) in unnamed.into_iter().zip(1..) {
        ctx.set_name(global, format!("__unnamed_{number}").as_bytes());
    }
    let first = lowered.initializer.map(|it| Structor { priority: 0, function: it.into(), key: None });
    let mut constructors = Vec::from_iter(first);
    constructors.extend(data::take_structors(ctx, module, "llvm.global_ctors")?);
    let mut destructors = data::take_structors(ctx, module, "llvm.global_dtors")?;
    if format == Format::MachO {
        constructors.extend(destructors::register_at_start(ctx, module, &std::mem::take(&mut destructors))?);
        constructors.sort_by_key(|it| it.priority);
    }

    let ctx = &*ctx;
    let is_held = |&it: &Global| {
        is_defined(ctx, it)
            && !ctx.name(it).starts_with(b"llvm.")
            && ctx[it].props.section.as_deref() != Some(LEFT_OUT)
    };
    let held = |kind| ctx.globals_of_kind(module, kind).filter(is_held).collect::<Vec<_>>();
    let [functions, variables, aliases] =
        [GlobalKind::Function, GlobalKind::Variable, GlobalKind::Alias].map(held);
    let all = || functions.iter().chain(&variables).chain(&aliases).copied();
    // Any other symbol may be replaced when a shared library is loaded.
    let near = all().filter(|&it| ctx[it].props.is_implicitly_dso_local()).collect();
    let layout = &ctx[module].props.data_layout;
    let codes = cranelift::generate(Environment { ctx, layout, isa: &isa, near: &near }, &functions)?;

    let mut writer = FileWriter {
        ctx,
        contents: Contents::new(format, &*isa),
        symbols: FileSymbols::new(ctx, module, format),
        near: &near,
        label_tables: &lowered.label_tables,
        stated_sections: mach_o_sections::Stated::default(),
    };
    all().try_for_each(|global| writer.symbol(global).map(drop))?;
    let placed = codes.iter().map(|code| writer.add_code(code)).collect::<Result<Vec<_>>>()?;
    variables.iter().try_for_each(|&variable| writer.add_variable(variable))?;
    aliases.iter().try_for_each(|&alias| writer.add_alias(alias))?;
    constructors.iter().try_for_each(|it| writer.add_structor(it, true))?;
    destructors.iter().try_for_each(|it| writer.add_structor(it, false))?;
    let mut contents = writer.contents;
    add_line_tables(&mut contents, ctx, &placed)?;
    add_unwind_tables(&mut contents, &*isa, &needing_unwind_tables(ctx, placed))?;
    match format {
        Format::MachO => formats::mach_o::write(&contents, isa.triple()),
        Format::Elf => {
            // Without this, a linker makes the stack executable.
            contents.section(Header::elf(b".note.GNU-stack", elf::SHT_PROGBITS, 0));
            let source = ctx[module].props.source_filename.rsplit(|&byte| byte == b'/' || byte == 0).next();
            formats::elf::write(&contents, source.unwrap_or_default())
        }
    }
}

/// A function needs none if it is `nounwind`, unless it asks with `uwtable` or has debug info.
fn needing_unwind_tables<'a>(ctx: &Context, mut functions: Vec<Placed<'a>>) -> Vec<Placed<'a>> {
    let wish = |placed: &Placed<'_>| {
        let Referent::Global(function) = placed.code.name else { return None };
        let has = |kind| ctx.function_has(function, kind);
        Some(!has(AttrKind::NoUnwind) || has(AttrKind::UWTable) || !placed.code.locations.is_empty())
    };
    // The code generator's own routines go with their callers.
    let for_routines = functions.iter().any(|it| wish(it) == Some(true));
    functions.retain(|it| wish(it).unwrap_or(for_routines));
    functions
}

struct FileWriter<'a> {
    ctx: &'a Context,
    contents: Contents,
    symbols: FileSymbols<'a>,
    near: &'a FxHashSet<Global>,
    label_tables: &'a FxHashSet<Global>,
    stated_sections: mach_o_sections::Stated,
}

impl FileWriter<'_> {
    fn symbol(&mut self, global: Global) -> Result<SymbolId> {
        self.symbols.get(&mut self.contents, &Referent::Global(global))
    }

    fn section_of(&mut self, global: Global, class: SectionClass, align: u64) -> Result<Header> {
        let (symbol, is_retained) = (self.symbol(global)?, self.symbols.retained.contains(&global));
        let name = &self.contents.symbols[symbol.0].name;
        match self.contents.format {
            Format::Elf => elf_sections::section_of(self.ctx, global, name, class, align, is_retained),
            Format::MachO => self.stated_sections.section_of(self.ctx, global, class, align),
        }
    }

    fn add_code<'c>(&mut self, code: &'c Code) -> Result<Placed<'c>> {
        let symbol = self.symbols.get(&mut self.contents, &code.name)?;
        let (header, align) = match (&code.name, self.contents.format) {
            (&Referent::Global(function), _) => {
                let header = self.section_of(function, SectionClass::Code, 1)?;
                ensure!(
                    !self.contents.takes_no_room(&header),
                    Unsupported,
                    function,
                    " is in a section of zeros"
                );
                (header, class::function_alignment(self.ctx, function, self.contents.is_x86))
            }
            (_, Format::Elf) => {
                (Header::elf(b".text", elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR), 1)
            }
            (_, Format::MachO) => (mach_o_sections::named("__TEXT,__text"), 1),
        };
        let (section, size) = (self.contents.section(header), code.bytes.len() as u64);
        let start = self.contents.define(symbol, section, &code.bytes, size, align.max(code.align.into()));
        for it in &code.relocations {
            let (target, offset) = (self.symbols.get(&mut self.contents, &it.target)?, u64::from(it.offset));
            let is_near = matches!(it.target, Referent::Global(global) if self.near.contains(&global));
            let instruction = &mut self.contents.sections[section.0].bytes[(start + offset) as usize..];
            let kind = if is_near { without_slot(it.kind, instruction) } else { it.kind };
            self.contents.relocate(symbol, offset, RelocationKind::Code(kind), target, it.addend);
        }
        Ok(Placed { symbol, code })
    }

    fn add_variable(&mut self, variable: Global) -> Result<()> {
        let (ctx, mut symbol) = (self.ctx, self.symbol(variable)?);
        let (size, align) = (data::size_and_align(ctx, variable).0, class::variable_alignment(ctx, variable));
        ensure!(
            size <= LARGEST_VARIABLE,
            Unsupported,
            "an object can't hold ",
            variable,
            ", of 2 GiB or more"
        );
        let props = &ctx[variable].props;
        if props.linkage == Linkage::Common && props.thread_local.is_none() {
            let symbol = &mut self.contents.symbols[symbol.0];
            (symbol.place, symbol.size) = (SymbolPlace::Common { align }, size.max(1));
            return Ok(());
        }
        let (bytes, references) = data::initial_value(ctx, variable);
        let class = match SectionClass::of_variable(ctx, variable, &bytes, &references) {
            SectionClass::String(_) | SectionClass::Literal(_) | SectionClass::ReadOnly
                if self.label_tables.contains(&variable) =>
            {
                SectionClass::Relocated
            }
            class => class,
        };
        let header = self.section_of(variable, class, align)?;
        ensure!(
            !self.contents.takes_no_room(&header)
                || (references.is_empty() && bytes.iter().all(|&it| it == 0)),
            Unsupported,
            variable,
            " is in a section of zeros, but starts as something else"
        );
        let is_mach_o = self.contents.format == Format::MachO;
        if is_mach_o && class.is_thread_local() {
            symbol = self.add_thread_descriptor(symbol)?;
        }
        // Apple's linker tells the pieces of a section apart by their addresses.
        let (section, size) = (self.contents.section(header), size.max(is_mach_o.into()));
        self.contents.define(symbol, section, &bytes, size, align);
        for reference in &references {
            let is_fixed = ctx[reference.target].props.thread_local.is_none();
            ensure!(is_fixed, Unsupported, variable, " can't start as the address of thread-local data");
            let target = self.symbol(reference.target)?;
            self.contents.refer(symbol, reference, target);
        }
        Ok(())
    }

    /// On Mach-O, the symbol of thread-local data is that of three words, of which the last points to the initial
    /// value. Returns the symbol for that value.
    fn add_thread_descriptor(&mut self, symbol: SymbolId) -> Result<SymbolId> {
        let name = [&*self.contents.symbols[symbol.0].name, b"$tlv$init"].concat();
        let value = self.contents.add_symbol(Symbol::new(&name, SymbolKind::ThreadLocal, Binding::Local));
        let getter = self.symbols.get(&mut self.contents, &Referent::Library("_tlv_bootstrap".into()))?;
        let section = self.contents.section(mach_o_sections::named(mach_o_sections::THREAD_VARIABLES));
        self.contents.define(symbol, section, &[], 3 * WORD, WORD);
        self.contents.relocate(symbol, 0, RelocationKind::Address, getter, 0);
        self.contents.relocate(symbol, 2 * WORD, RelocationKind::Address, value, 0);
        Ok(value)
    }

    fn add_alias(&mut self, alias: Global) -> Result<()> {
        let (ctx, id) = (self.ctx, self.symbol(alias)?);
        let refusal = || error!(Unsupported, "an object can't hold the alias ", alias);
        let (object, offset) = aliased(ctx, alias).ok_or_else(refusal)?;
        let original = self.symbol(object)?;
        let Symbol { place: SymbolPlace::At(section, start), kind, size, binding, .. } =
            self.contents.symbols[original.0]
        else {
            return Err(refusal());
        };
        let symbol = &mut self.contents.symbols[id.0];
        if self.contents.format == Format::MachO {
            ensure!(
                symbol.binding != Binding::Weak,
                Unsupported,
                "Mach-O has no weak aliases, as ",
                alias,
                " is"
            );
            ensure!(offset == 0 || kind != SymbolKind::ThreadLocal, Unsupported, "Mach-O can't hold ", alias);
            symbol.description |= if offset == 0 { 0 } else { macho::N_ALT_ENTRY };
        }
        let (ty, layout) = (ctx[alias].props.value_type, ctx.layout_of(alias));
        symbol.size =
            if binding == Binding::Private && ctx.is_sized(ty) { layout.size_of(ctx, ty) } else { size };
        symbol.place = SymbolPlace::At(section, start.wrapping_add_signed(offset));
        if kind != SymbolKind::Data {
            symbol.kind = kind;
        }
        Ok(())
    }

    fn add_structor(&mut self, structor: &Structor, is_constructor: bool) -> Result<()> {
        let &Structor { priority, function, key } = structor;
        // The object that defines the key has the entry too.
        if key.is_some_and(|key| !is_defined(self.ctx, key)) {
            return Ok(());
        }
        let function =
            function.as_global().ok_or_else(|| error!(Unsupported, "expected a function, got ", function))?;
        let header = match self.contents.format {
            Format::MachO => mach_o_sections::named(mach_o_sections::CONSTRUCTORS),
            Format::Elf => {
                let key = key.map(|key| self.symbol(key)).transpose()?;
                let key = key.map(|symbol| self.contents.symbols[symbol.0].name.clone());
                elf_sections::structor_section(is_constructor, priority, key)
            }
        };
        let (section, target) = (self.contents.section(header), Target::Symbol(self.symbol(function)?));
        let offset = self.contents.append(section, &[], WORD, WORD);
        let relocation = Relocation { offset, kind: RelocationKind::Address, target, addend: 0 };
        self.contents.sections[section.0].relocations.push(relocation);
        Ok(())
    }
}

/// The function or variable that an alias lies in, and how far. The verifier allows no circle of aliases.
fn aliased(ctx: &Context, alias: Global) -> Option<(Global, i64)> {
    let (mut global, mut offset) = (alias, 0i64);
    while ctx[global].props.kind == GlobalKind::Alias {
        let address =
            Address::of(ctx, ctx.layout_of(alias), ctx.global_operand(global, GlobalSlot::Initializer)?)?;
        (global, offset) = (address.base?, offset.wrapping_add(address.offset));
    }
    Some((global, offset))
}

/// On AArch64, Cranelift loads every address from the linker's table. That of a near symbol can be computed.
fn without_slot(kind: Reloc, instruction: &mut [u8]) -> Reloc {
    const ADD: u32 = 0x9100_0000;
    const REGISTERS: u32 = 0x3ff;
    match (kind, instruction.first_chunk_mut()) {
        (Reloc::Aarch64AdrGotPage21, _) => Reloc::Aarch64AdrPrelPgHi21,
        (Reloc::Aarch64Ld64GotLo12Nc, Some(load)) => {
            *load = (ADD | u32::from_le_bytes(*load) & REGISTERS).to_le_bytes();
            Reloc::Aarch64AddAbsLo12Nc
        }
        _ => kind,
    }
}

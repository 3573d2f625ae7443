//! A legal module as relocatable ELF for irpy's loader, on any system.
//!
//! Symbols are told apart by number, so a function of the module may share its name with one of the C library.

use cranelift_codegen::binemit::Reloc;
use object::write::{Object, Relocation, SectionId, StandardSection, Symbol, SymbolId, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, RelocationFlags, SectionKind, SymbolFlags, SymbolKind,
    SymbolScope, elf,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{eh_frame, failed};
use crate::compile::cranelift::lower::{Environment, Referent};
use crate::compile::cranelift::{self, Code};
use crate::compile::data;
use crate::compile::hosting::names::symbol_name;
use crate::ir::*;
use crate::{ensure, error};

const IS_X86: bool = cfg!(target_arch = "x86_64");
const ADDRESS: u32 = if IS_X86 { elf::R_X86_64_64 } else { elf::R_AARCH64_ABS64 };
/// Code reaches data by 32-bit offsets.
const MOST_DATA: u64 = 1 << 30;

fn with_host<T>(
    ctx: &Context,
    module: Module,
    opt_level: u8,
    work: impl FnOnce(Environment<'_>) -> Result<T>,
) -> Result<T> {
    let isa = cranelift::host_isa(opt_level)?;
    let near: FxHashSet<Global> = ctx.globals(module).filter(|&it| !ctx.is_declaration(it)).collect();
    work(Environment { ctx, layout: &ctx[module].props.data_layout, isa: &isa, near: &near })
}

/// The object, and the size of its largest frame. Only `exports` are visible, each under the name beside it.
pub fn image(
    ctx: &Context,
    module: Module,
    opt_level: u8,
    exports: &[(&str, Global)],
    may_unwind: bool,
) -> Result<(Vec<u8>, u64)> {
    let functions: Vec<Global> = ctx.functions(module).filter(|&it| !ctx.is_declaration(it)).collect();
    let variables: Vec<Global> = data::variables(ctx, module).collect();
    let sizes = variables.iter().map(|&variable| data::size_and_align(ctx, variable));
    ensure!(
        sizes.fold(0u64, |total, (size, align)| total.saturating_add(size).saturating_add(align))
            <= MOST_DATA,
        Unsupported,
        "the module's variables take over 1 GiB, beside large ones that start as all zeros"
    );
    let (codes, unwind_table) = with_host(ctx, module, opt_level, |env| {
        let codes = cranelift::generate(env, &functions)?;
        let unwind_table = may_unwind.then(|| eh_frame::Section::new(&**env.isa, &codes)).transpose()?;
        Ok((codes, unwind_table))
    })?;
    let architecture = if IS_X86 { Architecture::X86_64 } else { Architecture::Aarch64 };
    let file = Object::new(BinaryFormat::Elf, architecture, Endianness::Little);
    let mut writer = Writer { ctx, file, exports, symbols: FxHashMap::default() };
    codes.iter().try_for_each(|code| writer.add_code(code))?;
    variables.iter().try_for_each(|&variable| writer.add_variable(variable))?;
    unwind_table.iter().try_for_each(|table| writer.add_unwind_table(table, &codes))?;
    let largest_frame = codes.iter().map(|code| code.frame_size).max().unwrap_or(0);
    Ok((writer.file.write().map_err(failed)?, largest_frame.into()))
}

/// The code that `image` has for each of `functions`, as text.
pub fn assembly(ctx: &Context, module: Module, opt_level: u8, functions: &[Global]) -> Result<Vec<String>> {
    with_host(ctx, module, opt_level, |env| {
        functions.iter().map(|&it| cranelift::assembly(env, it)).collect()
    })
}

struct Writer<'a> {
    ctx: &'a Context,
    file: Object<'a>,
    exports: &'a [(&'a str, Global)],
    symbols: FxHashMap<Referent, SymbolId>,
}

impl Writer<'_> {
    fn symbol(&mut self, target: &Referent) -> SymbolId {
        if let Some(&known) = self.symbols.get(target) {
            return known;
        }
        let ctx = self.ctx;
        let (name, is_local) = match *target {
            Referent::Global(global) => match self.exports.iter().find(|&&(_, it)| it == global) {
                Some((name, _)) => (name.as_bytes(), false),
                None => (symbol_name(ctx, global), !ctx.is_declaration(global)),
            },
            Referent::Library(ref name) => (name.as_bytes(), false),
            Referent::Variadic(_) => (&b"irpy.call_variadic"[..], true),
        };
        let global = if let Referent::Global(global) = *target { Some(&ctx[global].props) } else { None };
        let is_data = global.is_some_and(|props| props.kind == GlobalKind::Variable);
        let id = self.file.add_symbol(Symbol {
            name: name.iter().copied().filter(|&byte| byte != 0).collect(),
            value: 0,
            size: 0,
            kind: if is_data { SymbolKind::Data } else { SymbolKind::Text },
            scope: if is_local { SymbolScope::Compilation } else { SymbolScope::Dynamic },
            weak: global.is_some_and(|props| props.linkage == Linkage::ExternWeak),
            section: SymbolSection::Undefined,
            flags: SymbolFlags::None,
        });
        self.symbols.insert(target.clone(), id);
        id
    }

    fn relocate(
        &mut self,
        section: SectionId,
        offset: u64,
        r_type: u32,
        target: &Referent,
        addend: i64,
    ) -> Result<()> {
        let (symbol, flags) = (self.symbol(target), RelocationFlags::Elf { r_type });
        self.file.add_relocation(section, Relocation { offset, symbol, addend, flags }).map_err(failed)
    }

    fn add_code(&mut self, code: &Code) -> Result<()> {
        let (symbol, section) = (self.symbol(&code.name), self.file.section_id(StandardSection::Text));
        let start = self.file.add_symbol_data(symbol, section, &code.bytes, code.align.into());
        for it in &code.relocations {
            let kind = match it.kind {
                Reloc::Abs8 => ADDRESS,
                Reloc::X86PCRel4 => elf::R_X86_64_PC32,
                Reloc::X86CallPCRel4 => elf::R_X86_64_PLT32,
                Reloc::Arm64Call => elf::R_AARCH64_CALL26,
                other => return Err(error!(Internal, format!("Cranelift made the relocation {other:?}"))),
            };
            self.relocate(section, start + u64::from(it.offset), kind, &it.target, it.addend)?;
        }
        Ok(())
    }

    fn add_unwind_table(&mut self, table: &eh_frame::Section, codes: &[Code]) -> Result<()> {
        let section = self.file.add_section(Vec::new(), b".eh_frame".into(), SectionKind::ReadOnlyData);
        self.file.append_section_data(section, table.bytes(), 8);
        let mut addresses = table.addresses.iter();
        addresses.try_for_each(|&(at, function)| {
            self.relocate(section, at as u64, ADDRESS, &codes[function].name, 0)
        })
    }

    fn add_variable(&mut self, variable: Global) -> Result<()> {
        let (ctx, symbol) = (self.ctx, self.symbol(&Referent::Global(variable)));
        let (size, align) = data::size_and_align(ctx, variable);
        if data::is_blank(ctx, variable) {
            let section = self.file.section_id(StandardSection::UninitializedData);
            self.file.add_symbol_bss(symbol, section, size.max(1), align);
            return Ok(());
        }
        let initializer = ctx.global_operand(variable, GlobalSlot::Initializer).expect("a definition");
        let mut bytes = vec![0; size.max(1) as usize];
        let addresses = data::write(ctx, ctx.layout_of(variable), initializer, &mut bytes);
        let section = self.file.section_id(StandardSection::Data);
        let start = self.file.add_symbol_data(symbol, section, &bytes, align);
        addresses.into_iter().try_for_each(|(at, base, addend)| {
            self.relocate(section, start + at as u64, ADDRESS, &Referent::Global(base), addend)
        })
    }
}

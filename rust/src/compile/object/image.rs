//! A legal module as relocatable ELF for irpy's loader, on any system.
//!
//! Symbols are told apart by number, so a function of the module may share its name with one of the C library.

use object::elf;
use rustc_hash::{FxHashMap, FxHashSet};

use super::contents::*;
use super::formats;
use super::tables::{Placed, add_line_tables, add_unwind_tables};
use crate::compile::cranelift::lower::{Environment, Referent};
use crate::compile::cranelift::{self, Code};
use crate::compile::data;
use crate::compile::hosting::names::symbol_name;
use crate::compile::inlined_calls::InlinedCalls;
use crate::ensure;
use crate::ir::*;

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

/// The object, the size of its largest frame, and its inlined calls. Only `exports` are visible, each under the name beside it.
pub fn image(
    ctx: &Context,
    module: Module,
    opt_level: u8,
    exports: &[(&str, Global)],
    has_line_tables: bool,
) -> Result<(Vec<u8>, u64, InlinedCalls)> {
    let functions: Vec<Global> = ctx.functions(module).filter(|&it| !ctx.is_declaration(it)).collect();
    let variables: Vec<Global> = data::variables(ctx, module).collect();
    let sizes = variables.iter().map(|&variable| data::size_and_align(ctx, variable));
    ensure!(
        sizes.fold(0u64, |total, (size, align)| total.saturating_add(size).saturating_add(align))
            <= MOST_DATA,
        Unsupported,
        "the module's variables take over 1 GiB, beside large ones that start as all zeros"
    );
    with_host(ctx, module, opt_level, |env| {
        let (codes, isa) = (cranelift::generate(env, &functions)?, &**env.isa);
        let contents = Contents::new(Format::Elf, isa);
        let mut writer = ImageWriter { ctx, contents, exports, symbols: FxHashMap::default() };
        let placed = writer.add_codes(&codes, isa.function_alignment().preferred);
        variables.iter().for_each(|&variable| writer.add_variable(variable));
        add_unwind_tables(&mut writer.contents, isa, &placed)?;
        if has_line_tables {
            add_line_tables(&mut writer.contents, ctx, &placed)?;
        }
        let mut inlined = InlinedCalls::default();
        for &Placed { symbol, code } in &placed {
            let start = writer.contents.place_of(symbol).1 as u32;
            code.traces
                .iter()
                .for_each(|(at, trace)| inlined.add(ctx, start + at.start..start + at.end, *trace));
        }
        let largest_frame = codes.iter().map(|code| code.frame_size).max().unwrap_or(0);
        Ok((formats::elf::write(&writer.contents, b"")?, largest_frame.into(), inlined))
    })
}

/// The code that `image` has for each of `functions`, as text.
pub fn assembly(ctx: &Context, module: Module, opt_level: u8, functions: &[Global]) -> Result<Vec<String>> {
    with_host(ctx, module, opt_level, |env| {
        functions.iter().map(|&it| cranelift::assembly(env, it)).collect()
    })
}

struct ImageWriter<'a> {
    ctx: &'a Context,
    contents: Contents,
    exports: &'a [(&'a str, Global)],
    symbols: FxHashMap<Referent, SymbolId>,
}

impl ImageWriter<'_> {
    fn symbol(&mut self, target: &Referent) -> SymbolId {
        if let Some(&known) = self.symbols.get(target) {
            return known;
        }
        crate::ir::checkpoint_at(self.symbols.len());
        let symbol = match *target {
            Referent::Global(global) => self.describe(global),
            Referent::Library(ref name) => {
                Symbol::new(name.as_bytes(), SymbolKind::Function, Binding::Global)
            }
            Referent::Stub(stub) => Symbol::new(stub.name().as_bytes(), SymbolKind::Function, Binding::Local),
        };
        let id = self.contents.add_symbol(symbol);
        self.symbols.insert(target.clone(), id);
        id
    }

    fn describe(&self, global: Global) -> Symbol {
        let (ctx, props) = (self.ctx, &self.ctx[global].props);
        let (name, binding) = match self.exports.iter().find(|&&(_, it)| it == global) {
            Some((name, _)) => (name.as_bytes(), Binding::Global),
            None if !ctx.is_declaration(global) => (symbol_name(ctx, global), Binding::Local),
            None if props.linkage.may_be_null() => (symbol_name(ctx, global), Binding::Weak),
            None => (symbol_name(ctx, global), Binding::Global),
        };
        let name: Vec<u8> = name.iter().copied().filter(|&byte| byte != 0).collect();
        let kind = if props.kind == GlobalKind::Variable { SymbolKind::Data } else { SymbolKind::Function };
        Symbol::new(&name, kind, binding)
    }

    fn add_codes<'c>(&mut self, codes: &'c [Code], least_align: u32) -> Vec<Placed<'c>> {
        let header = Header::elf(b".text", elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR);
        let section = self.contents.section(header);
        let add = |code: &'c Code| {
            let (symbol, align) = (self.symbol(&code.name), code.align.max(least_align));
            self.contents.define(symbol, section, &code.bytes, code.bytes.len() as u64, align.into());
            for it in &code.relocations {
                let target = self.symbol(&it.target);
                self.contents.relocate(
                    symbol,
                    it.offset.into(),
                    RelocationKind::Code(it.kind),
                    target,
                    it.addend,
                );
            }
            Placed { symbol, code }
        };
        codes.iter().map(add).collect()
    }

    fn add_variable(&mut self, variable: Global) {
        let (ctx, symbol) = (self.ctx, self.symbol(&Referent::Global(variable)));
        let ((size, align), flags) = (data::size_and_align(ctx, variable), elf::SHF_ALLOC | elf::SHF_WRITE);
        let header = match data::is_blank(ctx, variable) {
            true => Header::elf(b".bss", elf::SHT_NOBITS, flags),
            false => Header::elf(b".data", elf::SHT_PROGBITS, flags),
        };
        let (section, (bytes, references)) =
            (self.contents.section(header), data::initial_value(ctx, variable));
        self.contents.define(symbol, section, &bytes, size.max(1), align);
        for reference in &references {
            let target = self.symbol(&Referent::Global(reference.target));
            self.contents.refer(symbol, reference, target);
        }
    }
}

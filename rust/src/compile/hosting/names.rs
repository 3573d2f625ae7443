//! Keeps the module's own symbols apart from the C library's. LLVM takes any function named `sin` for the
//! library's, and would send its own calls of `memset` to whatever has that name.

use rustc_hash::FxHashSet;

use super::table;
use crate::compile::attributes;
use crate::ir::attributes::payload::UWTABLE_ASYNC;
use crate::ir::*;

/// What LLVM's programs have after the name of each of the module's own symbols.
pub const OWN_SUFFIX: &[u8] = b".own";

/// How the names of the maths routines start. Attributes mention them, so they get no suffix.
pub const KEPT_PREFIX: &str = "irpy.maths.";

/// Every word of a module's assembly. Assembly knows symbols by name alone, so those must stay as they are.
pub struct AssemblyWords(FxHashSet<Text>);

impl AssemblyWords {
    pub fn of(ctx: &Context, module: Module) -> AssemblyWords {
        let is_called_here =
            |&constant: &Constant| ctx.users(constant).any(|user| ctx.module_of(user) == Some(module));
        let inline = ctx.all_constants().filter_map(|constant| match &ctx[constant].kind {
            ConstantKind::InlineAsm(asm) if is_called_here(&constant) => Some(&asm.assembly),
            _ => None,
        });
        let is_separator = |byte: &u8| !byte.is_ascii_alphanumeric() && !b"_.".contains(byte);
        let words = inline.chain([&ctx[module].props.assembly]).flat_map(|text| text.split(is_separator));
        AssemblyWords(words.filter(|word| !word.is_empty()).map(Text::from).collect())
    }

    pub fn mention(&self, ctx: &Context, global: Global) -> bool {
        self.0.contains(symbol_name(ctx, global))
    }
}

/// A leading 1 is LLVM's mark for a name that is not to be mangled.
pub fn unmarked(name: &[u8]) -> &[u8] {
    name.strip_prefix(b"\x01").unwrap_or(name)
}

pub fn symbol_name(ctx: &Context, global: Global) -> &[u8] {
    unmarked(ctx.name(global))
}

pub fn set_apart(ctx: &mut Context, module: Module, table: Option<Global>) {
    let assembly = AssemblyWords::of(ctx, module);
    let may_clash = |&global: &Global| {
        let name = ctx.name(global);
        !ctx.is_declaration(global)
            && !name.is_empty()
            && !name.starts_with(b"llvm.")
            && !name.starts_with(KEPT_PREFIX.as_bytes())
            && !assembly.mention(ctx, global)
    };
    for global in ctx.globals(module).filter(may_clash).collect::<Vec<_>>() {
        ctx.set_name(global, &[symbol_name(ctx, global), OWN_SUFFIX].concat());
    }
    for function in ctx.functions(module).filter(|&it| !ctx.is_declaration(it)).collect::<Vec<_>>() {
        show_in_backtraces(ctx, function);
    }
    if let Some(table) = table {
        ctx.set_name(table, table::NAME.as_bytes());
    }
}

/// LLVM gives a private function no symbol, and a `nounwind` one no unwind table unless it asks.
fn show_in_backtraces(ctx: &mut Context, function: Global) {
    if ctx[function].props.linkage == Linkage::Private {
        ctx.edit_global(function, |props| props.linkage = Linkage::Internal);
    }
    attributes::add_to_function(ctx, function, Attribute::Int(AttrKind::UWTable, UWTABLE_ASYNC));
}

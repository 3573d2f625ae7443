//! The symbol of each global in an object file.

use object::macho;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::compile::cranelift::lower::Referent;
use crate::compile::object::contents::*;
use crate::ir::*;
use crate::{ensure, error};

/// Mach-O's mark of a function that seldom runs.
const COLD_FUNCTION: u16 = 0x400;

pub struct FileSymbols<'a> {
    ctx: &'a Context,
    format: Format,
    /// What `llvm.used` lists.
    pub retained: FxHashSet<Global>,
    by_referent: FxHashMap<Referent, SymbolId>,
    /// A call that the code generator makes of `memcpy` reaches the module's own, if it has one.
    by_name: FxHashMap<Text, SymbolId>,
}

impl<'a> FileSymbols<'a> {
    pub fn new(ctx: &'a Context, module: Module, format: Format) -> Self {
        let list = ctx.find_global(module, b"llvm.used");
        let list = list.and_then(|it| ctx.global_operand(it, GlobalSlot::Initializer)?.as_constant());
        let global =
            |&it: &Value| crate::compile::data::Address::of(ctx, &ctx[module].props.data_layout, it)?.base;
        let retained =
            list.map_or(&[][..], |it| ctx.constant_operands(it)).iter().filter_map(global).collect();
        FileSymbols {
            ctx,
            format,
            retained,
            by_referent: FxHashMap::default(),
            by_name: FxHashMap::default(),
        }
    }

    /// Made on first use. Those of the module's definitions must be asked for before any other.
    pub fn get(&mut self, contents: &mut Contents, target: &Referent) -> Result<SymbolId> {
        if let Some(&known) = self.by_referent.get(target) {
            return Ok(known);
        }
        let function = |name: &str, binding| {
            Symbol::new(&self.mangled(name.as_bytes(), binding), SymbolKind::Function, binding)
        };
        let symbol = match *target {
            Referent::Global(global) => self.describe(global)?,
            Referent::Library(ref name) => function(name, Binding::Global),
            Referent::Stub(stub) => function(&stub.name(), Binding::Private),
        };
        let id = match (self.by_name.get(&symbol.name), target) {
            (Some(_), &Referent::Global(global)) if is_defined(self.ctx, global) => {
                return Err(error!(Unsupported, "the symbol of ", global, " has the name of another's"));
            }
            (Some(&known), _) => known,
            (None, _) => *self.by_name.entry(symbol.name.clone()).or_insert(contents.add_symbol(symbol)),
        };
        self.by_referent.insert(target.clone(), id);
        Ok(id)
    }

    fn mangled(&self, name: &[u8], binding: Binding) -> Text {
        if let Some(verbatim) = name.strip_prefix(b"\x01") {
            return verbatim.into();
        }
        let prefix = match (self.format, binding == Binding::Private) {
            (Format::Elf, false) => "",
            (Format::Elf, true) => ".L",
            (Format::MachO, false) => "_",
            (Format::MachO, true) => "l_",
        };
        [prefix.as_bytes(), name].concat().into()
    }

    fn describe(&self, global: Global) -> Result<Symbol> {
        let (ctx, props) = (self.ctx, &self.ctx[global].props);
        ensure!(!ctx.name(global).contains(&0), Unsupported, "no symbol can have the name of ", global);
        let binding = match props.linkage {
            Linkage::Private => Binding::Private,
            // What irpy has added is no symbol of the module's.
            Linkage::Internal if ctx.name(global).starts_with(b"irpy.") => Binding::Private,
            Linkage::Internal => Binding::Local,
            Linkage::External | Linkage::AvailableExternally | Linkage::Common => Binding::Global,
            Linkage::LinkOnce | Linkage::LinkOnceOdr | Linkage::Weak | Linkage::WeakOdr => Binding::Weak,
            Linkage::ExternWeak => Binding::Weak,
            Linkage::Appending => {
                return Err(error!(Unsupported, "an object file has no appending linkage, for ", global));
            }
        };
        let kind = match () {
            _ if props.thread_local.is_some() => SymbolKind::ThreadLocal,
            _ if ctx.signature(props.value_type).is_some() => SymbolKind::Function,
            _ => SymbolKind::Data,
        };
        let symbol = Symbol::new(&self.mangled(ctx.name(global), binding), kind, binding);
        Ok(Symbol { visibility: props.visibility, description: self.description(global), ..symbol })
    }

    fn description(&self, global: Global) -> u16 {
        let (ctx, props) = (self.ctx, &self.ctx[global].props);
        // No other module can tell its copy from this one, so the linker may hide it.
        let may_be_hidden = props.linkage == Linkage::LinkOnceOdr
            && match props.unnamed_addr {
                Some(UnnamedAddr::Global) => true,
                Some(UnnamedAddr::Local) => props.kind != GlobalKind::Variable || props.constant,
                None => false,
            };
        let marks = [
            (may_be_hidden, macho::N_WEAK_REF),
            (self.retained.contains(&global), macho::N_NO_DEAD_STRIP),
            (ctx.function_has(global, AttrKind::Cold), COLD_FUNCTION),
        ];
        marks.iter().filter(|&&(applies, _)| applies && is_defined(ctx, global)).map(|&(_, bit)| bit).sum()
    }
}

/// Whether the object holds it.
pub fn is_defined(ctx: &Context, global: Global) -> bool {
    !ctx.is_declaration(global) && ctx[global].props.linkage != Linkage::AvailableExternally
}

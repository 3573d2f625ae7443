//! Writes a module as an object file: position-independent code with no guards and no need of irpy.

use cranelift_module::{
    DataDescription, FuncOrDataId, Linkage as Binding, Module as _, ModuleReloc, ModuleRelocTarget,
};
use cranelift_object::{ObjectBuilder, ObjectModule, ObjectProduct};
use object::write::Symbol;
use object::{SymbolFlags, SymbolScope};
use rustc_hash::FxHashMap;
use target_lexicon::BinaryFormat;

use super::failed;
use crate::compile::cranelift::lower::{Environment, Referent};
use crate::compile::cranelift::{self, Code};
use crate::compile::data::{self, Address};
use crate::compile::{Lowered, Plan, unmarked};
use crate::ir::*;
use crate::{ensure, error};

/// The priority of a constructor that states none.
const LAST_PRIORITY: u64 = 65535;
const LARGEST_VARIABLE: u64 = (1 << 31) - 1;

pub fn object_file(ctx: &mut Context, module: Module, plan: &Plan, lowered: &Lowered) -> Result<Vec<u8>> {
    let isa = cranelift::object_isa(&plan.target, plan.opt_level)?;
    let unnamed: Vec<Global> = ctx.globals(module).filter(|&it| ctx.name(it).is_empty()).collect();
    for (number, global) in unnamed.into_iter().enumerate() {
        ctx.set_name(global, format!("irpy.unnamed.{number}").as_bytes());
    }
    let mut constructors: Vec<_> =
        lowered.initializer.map(|function| (0, function.into())).into_iter().collect();
    constructors.extend(data::take_structors(ctx, module, "llvm.global_ctors")?);
    let destructors = data::take_structors(ctx, module, "llvm.global_dtors")?;

    let is_emitted =
        |&it: &Global| !ctx.is_declaration(it) && ctx[it].props.linkage != Linkage::AvailableExternally;
    let functions: Vec<Global> = ctx.functions(module).filter(is_emitted).collect();
    let variables: Vec<Global> = data::variables(ctx, module).filter(is_emitted).collect();
    // Any other symbol may be replaced when a shared library is loaded.
    let near = functions
        .iter()
        .chain(&variables)
        .copied()
        .filter(|&it| ctx[it].props.is_implicitly_dso_local())
        .collect();
    let layout = &ctx[module].props.data_layout;
    let codes = cranelift::generate(Environment { ctx, layout, isa: &isa, near: &near }, &functions)?;

    let name =
        ctx[module].props.source_filename.iter().copied().filter(|&byte| byte != 0).collect::<Vec<_>>();
    let builder = ObjectBuilder::new(isa, name, cranelift_module::default_libcall_names()).map_err(failed)?;
    let mut writer = Writer { ctx, file: ObjectModule::new(builder), symbols: FxHashMap::default() };
    for &global in functions.iter().chain(&variables) {
        writer.symbol(&Referent::Global(global))?;
    }
    codes.iter().try_for_each(|code| writer.define_code(code))?;
    variables.iter().try_for_each(|&variable| writer.define_variable(variable))?;
    writer.define_structors(&constructors, ".init_array", "__DATA,__mod_init_func,mod_init_funcs")?;
    writer.define_structors(&destructors, ".fini_array", "__DATA,__mod_term_func,mod_term_funcs")?;
    let mut product = writer.file.finish();
    for alias in ctx.globals_of_kind(module, GlobalKind::Alias) {
        add_alias(ctx, alias, &writer.symbols, &mut product)?;
    }
    product.emit().map_err(failed)
}

struct Writer<'a> {
    ctx: &'a Context,
    file: ObjectModule,
    symbols: FxHashMap<Referent, FuncOrDataId>,
}

impl Writer<'_> {
    fn symbol(&mut self, target: &Referent) -> Result<FuncOrDataId> {
        if let Some(&known) = self.symbols.get(target) {
            return Ok(known);
        }
        let (name, binding) = match *target {
            Referent::Global(global) => (symbol_name(self.ctx, global), binding(self.ctx, global)),
            Referent::Library(ref name) => (name.clone(), Binding::Import),
            Referent::Variadic(offset) => (format!("irpy.call_variadic.{offset}"), Binding::Local),
        };
        let id = match *target {
            Referent::Global(it) if self.ctx[it].props.kind == GlobalKind::Variable => FuncOrDataId::Data(
                self.file
                    .declare_data(&name, binding, !self.ctx[it].props.constant, false)
                    .map_err(failed)?,
            ),
            // The code is finished, so signatures no longer matter.
            _ => FuncOrDataId::Func(
                self.file.declare_function(&name, binding, &self.file.make_signature()).map_err(failed)?,
            ),
        };
        self.symbols.insert(target.clone(), id);
        Ok(id)
    }

    fn define_code(&mut self, code: &Code) -> Result<()> {
        let FuncOrDataId::Func(id) = self.symbol(&code.name)? else { unreachable!("code is a function's") };
        let mut relocations = Vec::new();
        for it in &code.relocations {
            let name = self.symbol(&it.target)?.into();
            relocations.push(ModuleReloc { offset: it.offset, kind: it.kind, name, addend: it.addend });
        }
        self.file.define_function_bytes(id, code.align.into(), &code.bytes, &relocations).map_err(failed)
    }

    fn define_variable(&mut self, variable: Global) -> Result<()> {
        let ctx = self.ctx;
        let FuncOrDataId::Data(id) = self.symbol(&Referent::Global(variable))? else {
            unreachable!("a variable")
        };
        let initializer = ctx.global_operand(variable, GlobalSlot::Initializer).expect("a definition");
        let (size, align) = data::size_and_align(ctx, variable);
        ensure!(
            size <= LARGEST_VARIABLE,
            Unsupported,
            "an object can't hold ",
            variable,
            ", of 2 GiB or more"
        );
        let mut description = DataDescription::new();
        description.set_align(align);
        if data::is_blank(ctx, variable) {
            description.define_zeroinit(size.max(1) as usize);
        } else {
            let mut bytes = vec![0; size.max(1) as usize];
            for (at, base, addend) in data::write(ctx, ctx.layout_of(variable), initializer, &mut bytes) {
                self.write_address(&mut description, at, base, addend)?;
            }
            description.define(bytes.into());
        }
        self.file.define_data(id, &description).map_err(failed)
    }

    fn write_address(
        &mut self,
        description: &mut DataDescription,
        at: usize,
        base: Global,
        addend: i64,
    ) -> Result<()> {
        let target: ModuleRelocTarget = self.symbol(&Referent::Global(base))?.into();
        let target = description.import_global_value(target);
        description.write_data_addr(at as u32, target, addend);
        Ok(())
    }

    /// ELF's linkers order these sections by the priority in their names.
    fn define_structors(&mut self, entries: &[(u64, Value)], elf: &str, mach_o: &str) -> Result<()> {
        let is_elf = self.file.isa().triple().binary_format == BinaryFormat::Elf;
        for &(priority, function) in entries {
            let function = function
                .as_global()
                .ok_or_else(|| error!(Unsupported, "expected a function, got ", function))?;
            let mut description = DataDescription::new();
            description.define(Box::new([0; 8]));
            description.set_align(8);
            description.set_custom_section(&match priority {
                _ if !is_elf => mach_o.into(),
                LAST_PRIORITY.. => elf.into(),
                _ => format!("{elf}.{priority:05}"),
            });
            self.write_address(&mut description, 0, function, 0)?;
            let id = self.file.declare_anonymous_data(true, false).map_err(failed)?;
            self.file.define_data(id, &description).map_err(failed)?;
        }
        Ok(())
    }
}

fn symbol_name(ctx: &Context, global: Global) -> String {
    String::from_utf8_lossy(unmarked(ctx.name(global))).into_owned()
}

fn binding(ctx: &Context, global: Global) -> Binding {
    let props = &ctx[global].props;
    match props.linkage {
        Linkage::Private | Linkage::Internal => Binding::Local,
        Linkage::AvailableExternally => Binding::Import,
        Linkage::External if ctx.is_declaration(global) => Binding::Import,
        Linkage::External if props.visibility == Visibility::Hidden => Binding::Hidden,
        Linkage::External => Binding::Export,
        Linkage::LinkOnce
        | Linkage::LinkOnceOdr
        | Linkage::Weak
        | Linkage::WeakOdr
        | Linkage::Common
        | Linkage::Appending
        | Linkage::ExternWeak => Binding::Preemptible,
    }
}

fn add_alias(
    ctx: &Context,
    alias: Global,
    symbols: &FxHashMap<Referent, FuncOrDataId>,
    product: &mut ObjectProduct,
) -> Result<()> {
    let aliasee = ctx
        .global_operand(alias, GlobalSlot::Initializer)
        .and_then(|it| Address::of(ctx, ctx.layout_of(alias), it));
    let found =
        aliasee.and_then(|address| Some((*symbols.get(&Referent::Global(address.base?))?, address.offset)));
    let (id, offset) = found.ok_or_else(|| error!(Unsupported, "an object can't hold the alias ", alias))?;
    let original = product.object.symbol(match id {
        FuncOrDataId::Func(id) => product.function_symbol(id),
        FuncOrDataId::Data(id) => product.data_symbol(id),
    });
    let binding = binding(ctx, alias);
    let symbol = Symbol {
        name: symbol_name(ctx, alias).into_bytes(),
        value: original.value.wrapping_add_signed(offset),
        size: original.size.saturating_add_signed(-offset),
        kind: original.kind,
        scope: match binding {
            Binding::Local => SymbolScope::Compilation,
            Binding::Hidden => SymbolScope::Linkage,
            _ => SymbolScope::Dynamic,
        },
        weak: binding == Binding::Preemptible,
        section: original.section,
        flags: SymbolFlags::None,
    };
    product.object.add_symbol(symbol);
    Ok(())
}

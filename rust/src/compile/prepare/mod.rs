//! Makes a module ready to run in this process, for Cranelift and LLVM alike. Each step is IR to IR.

mod entries;
pub(super) mod frames;
mod guards;
pub(super) mod imports;
mod stack;

use std::sync::Arc;

use self::imports::Bindings;
use super::legalize::{check_support, legalize_code};
use super::runtime::StackGuard;
use super::{Image, Interface, Native, Symbols, jit};
use crate::ir::*;
use crate::passes;
use crate::text::print_module;
use crate::{ensure, error};

pub use entries::{FINISH, FIRST_EXPORT, START};

#[derive(Clone, Copy)]
pub struct Options {
    /// Whether LLVM is to generate the code, and not Cranelift.
    pub for_llvm: bool,
    pub checked: bool,
    pub opt_level: u8,
}

/// A module with its guards and entry points, which only lacks machine code.
pub struct Prepared {
    module: Module,
    interface: Arc<Interface>,
    /// The one global that stays external. It lists every address that the host needs: see `entries`.
    table: Text,
    bindings: Bindings,
    guard: Option<Box<StackGuard>>,
}

impl Prepared {
    pub fn new(ctx: &mut Context, module: Module, symbols: Symbols, options: Options) -> Result<Prepared> {
        settle_layout(ctx, module, options.for_llvm.then(DataLayout::host))?;
        let interface = Arc::new(Interface::new(ctx, module));
        drop_hints(ctx, module)?;
        if !options.for_llvm {
            check_support(ctx, module)?;
        }
        let spares_llvm = options.for_llvm && upsets_llvm(ctx, module) && check_support(ctx, module).is_ok();
        // Guards quote instructions, so they look before anything else changes.
        let sites = options.checked.then(|| guards::find(ctx, module));
        let mut bindings = imports::bind(ctx, module, symbols)?;
        if options.checked || !options.for_llvm {
            frames::settle(ctx, module, frames::HOSTED_FRAME)?;
        }
        let mut guard = None;
        if let Some(sites) = sites {
            guard = Some(stack::insert(ctx, module)?);
            guards::insert(ctx, module, sites)?;
        }
        let table = entries::add(ctx, module, &interface)?;
        bindings.add_helpers(ctx, module);
        if !options.for_llvm {
            passes::run(ctx, module, None, passes::level(options.opt_level))?;
        }
        if options.for_llvm {
            set_apart_from_libc(ctx, module);
        }
        if spares_llvm {
            // LLVM gets what the legaliser lacks as it was written.
            ctx.atomically(|ctx| legalize_code(ctx, module)).ok();
        }
        Ok(Prepared { module, interface, table, bindings, guard })
    }

    pub fn compile(self, ctx: &mut Context, opt_level: u8) -> Result<Native> {
        let code = jit::compile(ctx, self.module, &self.bindings.addresses, &self.table, opt_level)?;
        if let Some(guard) = &self.guard {
            guard.set_largest_frame(code.largest_frame);
        }
        Ok(self.adopt(Box::new(code)))
    }

    /// The module's text, for another code generator.
    pub fn text(&self, ctx: &Context) -> Vec<u8> {
        print_module(ctx, self.module)
    }

    /// The name of the global whose address `Image::table` must give.
    pub fn table_name(&self) -> &[u8] {
        &self.table
    }

    /// The address of each symbol that the module only declares.
    pub fn imports(&self) -> impl Iterator<Item = (&[u8], usize)> {
        self.bindings.addresses.iter().map(|(name, &address)| (&**name, address))
    }

    /// The program, given the machine code that was made of this module.
    pub fn adopt(self, image: Box<dyn Image>) -> Native {
        Native::new(image, self.interface, self.bindings, self.guard)
    }
}

/// LLVM takes any function named `sin` or `memset` for the C library's.
fn set_apart_from_libc(ctx: &mut Context, module: Module) {
    let process = Symbols::default();
    for function in ctx.functions(module).filter(|&it| !ctx.is_declaration(it)).collect::<Vec<_>>() {
        if process.resolve(ctx.name(function)).is_some() {
            ctx.set_name(function, &[ctx.name(function), b".own"].concat());
        }
    }
}

/// Whether the code has a vector unlike those of C compilers. LLVM 22 miscompiles or aborts on about one such
/// function in 500, so the legaliser takes them apart first.
fn upsets_llvm(ctx: &Context, module: Module) -> bool {
    let is_odd = |ty: Type| {
        ctx.vector_shape(ty).is_some_and(|(length, _)| {
            let lane = ctx.scalar_type(ty);
            let is_usual = matches!(lane, Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::PTR)
                || matches!(lane, Type::I1 | Type::FLOAT | Type::DOUBLE);
            !is_usual || length == 1 || !length.is_power_of_two()
        })
    };
    let code = || ctx.functions(module).flat_map(|function| ctx.function_insts(function));
    let has_odd =
        |inst: Inst| is_odd(ctx[inst].ty) || ctx.operands(inst).iter().any(|&it| is_odd(ctx.type_of(it)));
    code().any(has_odd) && code().all(|inst| ctx[inst].opcode != Opcode::IndirectBr)
}

/// Gives the module `forced`, or else the host's layout if it has none.
pub(super) fn settle_layout(ctx: &mut Context, module: Module, forced: Option<DataLayout>) -> Result<()> {
    let own = &ctx[module].props.data_layout;
    ensure!(
        !own.is_big_endian()
            && own.pointer_bits(0) == 64
            && own.program_address_space() == 0
            && own.alloca_address_space() == 0,
        Unsupported,
        "machine code needs a little-endian data layout with 64-bit pointers, got ",
        own.as_bytes()
    );
    if let Some(forced) = forced.as_ref().filter(|_| !own.as_bytes().is_empty()) {
        let variables = ctx.globals(module).map(|global| ctx[global].props.value_type);
        let code = ctx.functions(module).flat_map(|function| ctx.function_insts(function));
        let accessed = code.map(|inst| match ctx[inst].detail {
            Detail::Gep { source: ty } | Detail::Alloca { allocated: ty, .. } => ty,
            _ => ctx[inst].ty,
        });
        let differs = |&ty: &Type| ctx.is_sized(ty) && own.size_of(ctx, ty) != forced.size_of(ctx, ty);
        if let Some(ty) = variables.chain(accessed).find(differs) {
            return Err(error!(
                Unsupported,
                "the LLVM backend needs this machine's data layout, which differs on ", ty
            ));
        }
    }
    if let Some(layout) = forced.or_else(|| own.as_bytes().is_empty().then(DataLayout::host)) {
        ctx.edit_module(module, |props| props.data_layout = layout);
    }
    Ok(())
}

/// Drops what only a linker or an unwinder reads, so that it asks for no symbol.
pub(super) fn drop_hints(ctx: &mut Context, module: Module) -> Result<()> {
    for name in ["llvm.used", "llvm.compiler.used", "llvm.global.annotations"] {
        if let Some(list) = ctx.find_global(module, name.as_bytes()).filter(|&list| !ctx.is_used(list)) {
            ctx.erase_global(list)?;
        }
    }
    for function in ctx.functions(module).collect::<Vec<_>>() {
        let handles_exceptions =
            |inst: Inst| ctx[inst].opcode.is_eh_pad() || ctx[inst].opcode == Opcode::Resume;
        if ctx.global_operand(function, GlobalSlot::Personality).is_some()
            && !ctx.function_insts(function).any(handles_exceptions)
        {
            ctx.set_global_operand(function, GlobalSlot::Personality, None);
        }
    }
    Ok(())
}

/// Calls one of the runtime's helpers, declared on first use.
pub(super) fn call_helper(
    b: &mut Builder<'_>,
    name: &str,
    result: Type,
    arguments: &[Value],
) -> Result<Inst> {
    let types: Vec<Type> = arguments.iter().map(|&argument| b.ctx.type_of(argument)).collect();
    let (ty, module) = (b.ctx.function_type(result, &types, false)?, b.module()?);
    let helper = b.ctx.declare(module, name.as_bytes(), ty)?;
    b.call(helper, arguments, Flags::NONE)
}

/// Gives a helper, if the module uses it, attributes for itself and for its result.
fn describe_helper(ctx: &mut Context, module: Module, name: &str, own: &[AttrKind], result: &[AttrKind]) {
    if let Some(helper) = ctx.find_global(module, name.as_bytes()) {
        ctx.edit_attributes(helper.into(), |ctx, list| {
            list.function = super::attributes::flags(ctx, own);
            list.ret = super::attributes::flags(ctx, result);
        });
    }
}

/// The address of something in this process, as a constant.
fn host_pointer<T>(ctx: &mut Context, target: &T) -> Result<Value> {
    let address = ctx.const_i64(Type::I64, std::ptr::from_ref(target).expose_provenance() as i64);
    super::data::constant_pointer(ctx, address, Type::PTR)
}

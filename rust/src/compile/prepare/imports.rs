//! Binds what a module only declares: to an address, or to a stub that calls back into the host.

use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::{call_helper, host_pointer};
use crate::compile::call::{Callback, Datum, Pointer, Signature, Stop};
use crate::compile::data::{self, add_function, byte_offset};
use crate::compile::interface::Shapes;
use crate::compile::memory::Memory;
use crate::compile::runtime::{self, Hook};
use crate::compile::{Symbol, Symbols, attributes};
use crate::ir::*;
use crate::num::Int;
use crate::{ensure, error};

/// A zeroed variable of this size gets a mapping of its own, so that the rest stays within reach of the code.
const LARGE_VARIABLE: u64 = 1 << 26;
/// No system maps more.
const LARGEST_VARIABLE: u64 = 1 << 46;
/// A module that declares one of these has output that C may still be holding when a call ends.
const PRINTING: [&str; 8] =
    ["printf", "vprintf", "puts", "putchar", "stdout", "__stdoutp", "__printf_chk", "wprintf"];

/// Where a program's symbols are, and what must live as long as it does.
#[derive(Default)]
pub struct Bindings {
    pub addresses: FxHashMap<Text, usize>,
    pub prints: bool,
    /// Present if the program may call `atexit`.
    pub exit_handlers: Option<Arc<ExitHandlers>>,
    hooks: Vec<Arc<Hook>>,
    mappings: Vec<Memory>,
    symbols: Symbols,
}

/// Takes the place of `atexit`, as the C library would call a handler long after its code had gone.
#[derive(Default)]
pub struct ExitHandlers(Mutex<Vec<(usize, usize)>>);

impl ExitHandlers {
    /// The latest handler and its argument.
    pub fn pop(&self) -> Option<(usize, usize)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).pop()
    }
}

impl Callback for ExitHandlers {
    fn call(&self, signature: &Signature, arguments: Vec<Datum>) -> Result<Datum, Stop> {
        let address =
            |index: usize| if let Some(Datum::Pointer(it)) = arguments.get(index) { it.address } else { 0 };
        if address(0) != 0 {
            self.0.lock().unwrap_or_else(PoisonError::into_inner).push((address(0), address(1)));
        }
        Ok(if signature.result.bits() == 32 { Datum::Int(Int::zero(32)) } else { Datum::Void })
    }

    fn report(&self, _: Stop) {}
}

pub fn bind(ctx: &mut Context, module: Module, symbols: Symbols) -> Result<Bindings> {
    symbols.check(ctx, module)?;
    let mut bindings = Bindings { symbols, ..Bindings::default() };
    let mut missing = Vec::new();
    for global in ctx.globals(module).filter(|&it| !ctx.name(it).starts_with(b"llvm.")).collect::<Vec<_>>() {
        if !ctx.is_declaration(global) {
            bindings.map_if_large(ctx, global)?;
            continue;
        }
        if !ctx.is_used(global) {
            continue;
        }
        bindings.prints |= PRINTING.iter().any(|name| name.as_bytes() == ctx.name(global));
        match bindings.resolve(ctx.name(global)) {
            Some(Symbol::Callback(callback)) if ctx[global].props.kind == GlobalKind::Function => {
                bindings.define_callback(ctx, global, callback)?;
            }
            Some(Symbol::Address(pointer)) => bindings.import(ctx, global, pointer.address),
            None if ctx[global].props.linkage == Linkage::ExternWeak => {
                let null = ctx.zero(ctx[global].ty);
                ctx.replace_all_uses(&[(global.into(), null)])?;
            }
            _ => missing.extend([Part::from(", "), global.into()]),
        }
    }
    if let Some(first) = missing.first_mut() {
        *first = "no definition of ".into();
        missing.push(": give one in symbols=, or a library that has it in libraries=".into());
        return Err(Error::new(ErrorKind::Link, missing));
    }
    Ok(bindings)
}

impl Bindings {
    fn resolve(&mut self, name: &[u8]) -> Option<Symbol> {
        let at = |address| Symbol::Address(Pointer::bare(address));
        match name {
            _ if self.symbols.given(name).is_some() => self.symbols.resolve(name),
            b"atexit" | b"__cxa_atexit" => {
                Some(Symbol::Callback(self.exit_handlers.get_or_insert_default().clone()))
            }
            // Only its address counts, as an argument of `__cxa_atexit`.
            b"__dso_handle" => Some(at(Arc::as_ptr(self.exit_handlers.get_or_insert_default()).addr())),
            _ => runtime::helper(name).map(at).or_else(|| self.symbols.resolve(name)),
        }
    }

    /// The symbol may lie anywhere, whatever the module took for granted.
    fn import(&mut self, ctx: &mut Context, global: Global, address: usize) {
        ctx.edit_global(global, |props| (props.dso_local, props.visibility) = (false, Visibility::Default));
        self.addresses.insert(ctx.name(global).into(), address);
    }

    /// Binds the helpers that later steps have declared.
    pub(super) fn add_helpers(&mut self, ctx: &Context, module: Module) {
        for name in ctx.functions(module).filter(|&it| ctx.is_declaration(it)).map(|it| ctx.name(it)) {
            if let Some(address) = runtime::helper(name) {
                self.addresses.entry(name.into()).or_insert(address);
            }
        }
    }

    fn map_if_large(&mut self, ctx: &mut Context, global: Global) -> Result<()> {
        let props = &ctx[global].props;
        let initializer = ctx.global_operand(global, GlobalSlot::Initializer);
        let is_blank = initializer.is_some_and(|it| ctx.is_zero(it) || ctx.is_undef_or_poison(it));
        if props.kind != GlobalKind::Variable || props.thread_local.is_some() || !is_blank {
            return Ok(());
        }
        let (size, align) = data::size_and_align(ctx, global);
        if size >= LARGE_VARIABLE {
            ensure!(size <= LARGEST_VARIABLE, Unsupported, "no memory for the ", size, " bytes of ", global);
            let memory = Memory::new(0, size as usize, align as usize)?;
            ctx.set_global_operand(global, GlobalSlot::Initializer, None);
            ctx.edit_global(global, |props| (props.linkage, props.comdat) = (Linkage::External, None));
            if ctx.name(global).is_empty() {
                ctx.set_name(global, b"irpy.large");
            }
            self.import(ctx, global, memory.data_address());
            self.mappings.push(memory);
        }
        Ok(())
    }

    fn define_callback(
        &mut self,
        ctx: &mut Context,
        function: Global,
        callback: Arc<dyn Callback>,
    ) -> Result<()> {
        let (module, ty) = (ctx[function].module, ctx[function].props.value_type);
        let mut define = |ctx: &mut Context, stub: Global, entry: Block| {
            let signature = Shapes::new(module).signature(
                ctx,
                ctx.name(function),
                stub.into(),
                ctx[stub].props.value_type,
            );
            let signature = signature.ok_or_else(|| {
                error!(Unsupported, "Python has no form for the arguments or result of ", function)
            })?;
            let offsets: Vec<usize> = signature.parameters.iter().map(|parameter| parameter.offset).collect();
            let hook = Arc::new(Hook::for_callback(signature, callback.clone()));
            self.hooks.push(hook.clone());
            fill_stub(ctx, stub, entry, &hook, &offsets)
        };
        if !ctx.signature_of(function).vararg {
            ctx.edit_global(function, |props| {
                (props.linkage, props.visibility, props.dll_storage) =
                    (Linkage::Internal, Visibility::Default, None);
                props.attachments = Attachments::EMPTY;
            });
            // The stub writes memory, and the callback may raise, whatever the declaration promised.
            ctx.edit_attributes(function.into(), |_, list| list.function = AttrSet::EMPTY);
            let entry = ctx.add_block(function, b"", None);
            return define(ctx, function, entry);
        }
        // Each call of a variadic callback gets a stub for the arguments that it passes.
        for user in ctx.users(function).collect::<Vec<_>>() {
            let is_call = |&it: &Inst| {
                ctx.called_function(it) == Some(function) && !ctx.call_args(it).contains(&function.into())
            };
            let call = user.as_inst().filter(is_call);
            let call = call.ok_or_else(|| {
                error!(Unsupported, "the variadic callback ", function, " can only be called directly")
            })?;
            let types: Vec<Type> =
                ctx.call_args(call).iter().map(|&argument| ctx.type_of(argument)).collect();
            let function_type =
                ctx.function_type(ctx.signature(ty).map_or(Type::VOID, |it| it.ret), &types, false)?;
            let (stub, entry) = add_function(ctx, module, "irpy.callback", function_type);
            let attributes = attributes::of_passing(ctx, call.into(), types.len());
            let (site, calling_convention) =
                (ctx.site_of(call).clone(), ctx.site_of(call).calling_convention);
            ctx.edit_global(stub, |props| {
                (props.attributes, props.calling_convention) = (attributes, calling_convention)
            });
            let site = ctx.call_site(CallSite { attributes, ..site });
            ctx.set_detail(call, Detail::Call { function_type, site, tail: None });
            ctx.set_operand(call, ctx.operands(call).len() - 1, stub);
            define(ctx, stub, entry)?;
        }
        Ok(())
    }
}

/// Gives `stub` a body that puts its arguments in a frame at `offsets`, runs `hook` and returns its result.
pub fn fill_stub(
    ctx: &mut Context,
    stub: Global,
    entry: Block,
    hook: &Hook,
    offsets: &[usize],
) -> Result<()> {
    let (arguments, result) = (ctx[stub].arguments.clone(), ctx.signature_of(stub).ret);
    let (words, access) =
        (ctx.array_type(Type::I64, hook.frame_size() as u64 / 8)?, Access::plain(Align::dividing(8)));
    let hook = host_pointer(ctx, hook)?;
    let mut b = Builder::new(ctx, Position::End(entry));
    let frame = b.alloca(words, None, Some(access.align), None)?.into();
    for (argument, &offset) in arguments.into_iter().zip(offsets) {
        let address = byte_offset(&mut b, frame, offset)?;
        b.store(argument.into(), address, access)?;
    }
    call_helper(&mut b, runtime::CALL_HOST, Type::VOID, &[hook, frame])?;
    let result = if result == Type::VOID { None } else { Some(b.load(result, frame, access)?.into()) };
    b.ret(result).map(drop)
}

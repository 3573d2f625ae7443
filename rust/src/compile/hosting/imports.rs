//! Ties what a module only declares to symbols for the loader: an address, or a stub that passes a frame.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::names::{AssemblyWords, symbol_name};
use crate::compile::data::{self, add_function, byte_offset};
use crate::compile::helpers::declare_variable;
use crate::compile::interface::{Shapes, Signature};
use crate::compile::{Supply, attributes};
use crate::ir::*;
use crate::{ensure, error};

/// A zeroed variable of this size gets a mapping of its own, so that the rest stays within reach of the code.
const LARGE_VARIABLE: u64 = 1 << 26;
/// No system maps more.
const LARGEST_VARIABLE: u64 = 1 << 46;

#[derive(Serialize, Deserialize)]
pub struct Import {
    /// Its name in the object.
    pub symbol: Text,
    pub kind: ImportKind,
}

#[derive(Serialize, Deserialize)]
pub enum ImportKind {
    /// The address that the user supplies for this name.
    Address(Text),
    /// Two words, `code` and `argument`: `code(argument, frame)` calls what the user supplies for this name.
    FrameCall(Text, Arc<Signature>),
    /// The handle of a library's thread-local variable.
    ThreadLocal {
        name: Text,
        may_be_missing: bool,
    },
    Zeros {
        size: u64,
        align: u64,
    },
}

/// Returns the imports, and the declarations that may stand for another program's functions.
pub fn bind_imports(
    ctx: &mut Context,
    module: Module,
    supplies: &[(Text, Supply)],
) -> Result<(Vec<Import>, Vec<Global>)> {
    let supplies: FxHashMap<&[u8], Supply> =
        supplies.iter().map(|(name, supply)| (&**name, *supply)).collect();
    let assembly = AssemblyWords::of(ctx, module);
    let globals: Vec<Global> =
        ctx.globals(module).filter(|&it| !ctx.name(it).starts_with(b"llvm.")).collect();
    let (mut binder, mut linked) = (Binder { ctx, module, imports: Vec::new() }, Vec::new());
    for global in globals {
        let ctx = &mut *binder.ctx;
        if !ctx.is_declaration(global) {
            binder.import_if_large(global)?;
            continue;
        }
        // The symbol may lie anywhere, whatever the module took for granted.
        ctx.edit_global(global, |props| (props.dso_local, props.visibility) = (false, Visibility::Default));
        let (name, is_function) =
            (Text::from(ctx.name(global)), ctx[global].props.kind == GlobalKind::Function);
        let Some(&supply) = supplies.get(&*name) else { continue };
        match supply {
            Supply::Frame if ctx.is_used(global) => binder.call_by_frame(global)?,
            Supply::Frame => {}
            Supply::Symbol | Supply::Program | Supply::Library => {
                // Under its own name, an optimiser would take it for the C library's, and an intrinsic would reach it.
                if !assembly.mention(ctx, global) && !is_personality(ctx, global) {
                    ctx.set_name(global, &[b"irpy.given.", symbol_name(ctx, global)].concat());
                }
                linked.extend(Some(global).filter(|_| is_function && supply != Supply::Library));
                binder.import(global, ImportKind::Address(name));
            }
        }
    }
    Ok((binder.imports, linked))
}

/// LLVM tells the kinds of exception handling apart by this function's name.
fn is_personality(ctx: &Context, global: Global) -> bool {
    let mut users = ctx.users(global).filter_map(Value::as_global);
    users.any(|user| ctx.global_operand(user, GlobalSlot::Personality) == Some(global.into()))
}

/// An alias must be of a definition.
fn has_alias(ctx: &Context, global: Global) -> bool {
    let is_alias = |user: Value| user.as_global().is_some_and(|it| ctx[it].props.kind == GlobalKind::Alias);
    let addresses = ctx.constants_built_on([global.into()]).into_iter().map(Value::from);
    addresses.chain([global.into()]).any(|address| ctx.users(address).any(is_alias))
}

struct Binder<'a> {
    ctx: &'a mut Context,
    module: Module,
    imports: Vec<Import>,
}

impl Binder<'_> {
    fn import(&mut self, global: Global, kind: ImportKind) {
        self.imports.push(Import { symbol: symbol_name(self.ctx, global).into(), kind });
    }

    fn import_if_large(&mut self, global: Global) -> Result<()> {
        let ctx = &mut *self.ctx;
        if ctx[global].props.kind != GlobalKind::Variable || !data::is_blank(ctx, global) {
            return Ok(());
        }
        let (size, align) = data::size_and_align(ctx, global);
        if size < LARGE_VARIABLE || has_alias(ctx, global) {
            return Ok(());
        }
        ensure!(size <= LARGEST_VARIABLE, Unsupported, "no memory for the ", size, " bytes of ", global);
        ctx.set_global_operand(global, GlobalSlot::Initializer, None);
        ctx.edit_global(global, |props| {
            (props.linkage, props.comdat) = (Linkage::External, None);
            (props.dso_local, props.visibility) = (false, Visibility::Default);
        });
        if ctx.name(global).is_empty() {
            ctx.set_name(global, b"irpy.large");
        }
        self.import(global, ImportKind::Zeros { size, align });
        Ok(())
    }

    fn define_stub(&mut self, function: Global, stub: Global, entry: Block) -> Result<()> {
        let ctx = &mut *self.ctx;
        let name = Text::from(ctx.name(function));
        let signature =
            Shapes::new(self.module).signature(ctx, &name, stub.into(), ctx[stub].props.value_type);
        let signature = signature.ok_or_else(|| {
            error!(Unsupported, "Python has no form for the arguments or result of ", function)
        })?;
        let pair = ctx.array_type(Type::PTR, 2)?;
        let call =
            declare_variable(ctx, self.module, &format!("irpy.frame_call.{}", self.imports.len()), pair);
        fill_stub(ctx, stub, entry, call, &signature)?;
        self.import(call, ImportKind::FrameCall(name, Arc::new(signature)));
        Ok(())
    }

    fn call_by_frame(&mut self, function: Global) -> Result<()> {
        let ctx = &mut *self.ctx;
        if !ctx.signature_of(function).vararg {
            ctx.edit_global(function, |props| {
                (props.linkage, props.dll_storage, props.attachments) =
                    (Linkage::Internal, None, Attachments::EMPTY);
            });
            let entry = ctx.add_block(function, b"", None);
            return self.define_stub(function, function, entry);
        }
        // In the order of the code, as that of a list of uses depends on how the module was built.
        let is_call = |&it: &Inst| {
            ctx.called_function(it) == Some(function) && !ctx.call_args(it).contains(&function.into())
        };
        let is_only_called = ctx.users(function).all(|user| user.as_inst().is_some_and(|it| is_call(&it)));
        ensure!(
            is_only_called,
            Unsupported,
            "the variadic callback ",
            function,
            " can only be called directly"
        );
        let calls: Vec<Inst> =
            ctx.functions(self.module).flat_map(|it| ctx.function_insts(it)).filter(is_call).collect();
        calls.into_iter().try_for_each(|call| self.redirect_variadic_call(function, call))
    }

    /// Each call of a variadic callback gets a stub for the arguments that it passes.
    fn redirect_variadic_call(&mut self, function: Global, call: Inst) -> Result<()> {
        let ctx = &mut *self.ctx;
        let types: Vec<Type> = ctx.call_args(call).iter().map(|&argument| ctx.type_of(argument)).collect();
        let function_type = ctx.function_type(ctx.signature_of(function).ret, &types, false)?;
        let (stub, entry) = add_function(ctx, self.module, "irpy.callback", function_type);
        let attributes = attributes::of_passing(ctx, call.into(), types.len());
        let site = CallSite { attributes, ..ctx.site_of(call).clone() };
        ctx.edit_global(stub, |props| {
            (props.attributes, props.calling_convention) = (attributes, site.calling_convention)
        });
        let site = ctx.call_site(site);
        ctx.set_detail(call, Detail::Call { function_type, site, tail: None });
        ctx.set_operand(call, ctx.operands(call).len() - 1, stub);
        self.define_stub(function, stub, entry)
    }
}

/// Gives `stub` a body that puts its arguments in a frame, makes the frame call `call` and returns its result.
pub fn fill_stub(
    ctx: &mut Context,
    stub: Global,
    entry: Block,
    call: Global,
    signature: &Signature,
) -> Result<()> {
    let (arguments, result) = (ctx[stub].arguments.clone(), ctx.signature_of(stub).ret);
    let (words, access) =
        (ctx.array_type(Type::I64, signature.frame_size as u64 / 8)?, Access::plain(Align::dividing(8)));
    let code_type = ctx.function_type(Type::VOID, &[Type::PTR, Type::PTR], false)?;
    // The stub writes memory, and the callback may raise, whatever the declaration promised. Inlined, its
    // stack check would come with every call.
    ctx.edit_attributes(stub.into(), |ctx, list| {
        list.function = attributes::flags(ctx, &[AttrKind::NoInline])
    });
    let mut b = Builder::new(ctx, Position::End(entry));
    let frame = b.alloca(words, None, Some(access.align), None)?.into();
    for (argument, parameter) in arguments.into_iter().zip(&signature.parameters) {
        let address = byte_offset(&mut b, frame, parameter.offset)?;
        b.store(argument.into(), address, access)?;
    }
    if signature.has_pointers() {
        let records = byte_offset(&mut b, frame, signature.argument_records)?;
        let bytes = b.ctx.const_i64(Type::I64, (signature.frame_size - signature.argument_records) as i64);
        let (zero, is_volatile) = (b.ctx.zero(Type::I8), b.ctx.const_bool(false));
        b.intrinsic(Intrinsic::Memset, &[records, zero, bytes, is_volatile])?;
    }
    let second_word = byte_offset(&mut b, call.into(), 8)?;
    let (code, argument) = (b.load(Type::PTR, call.into(), access)?, b.load(Type::PTR, second_word, access)?);
    b.inst(
        Opcode::Call,
        Type::VOID,
        &[argument.into(), frame, code.into()],
        Flags::NONE,
        Detail::plain_call(code_type),
    )?;
    let result = if result == Type::VOID { None } else { Some(b.load(result, frame, access)?.into()) };
    b.ret(result).map(drop)
}

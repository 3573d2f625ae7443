//! Finds what Cranelift can't have, while the module is still as its author wrote it.

use rustc_hash::FxHashMap;

use crate::compile::attributes::Attributes;
use crate::error;
use crate::ir::*;
use crate::num::FloatFormat;
use crate::transform::cloning::is_musttail;
use crate::transform::memory::accesses::{simple_load, simple_store};
use crate::transform::use_order::sort_uses;

/// How many scalars, or words of an integer, one value may have.
const MOST_PARTS: u64 = 4096;
/// Padding takes real room in an object file.
const MOST_ALIGNED: u64 = 1 << 24;
/// Aggregates from this size on are cleared and copied as memory.
const BULK_BYTES: u64 = 256;

pub(super) fn unsupported(what: impl Into<Part>) -> Error {
    error!(Unsupported, "the Cranelift backend does not support ", what.into(), "; backend=\"llvm\" does")
}

/// Refuses a module that `legalize` can't handle, and readies the others. Their use lists are sorted, so
/// that their history decides nothing. Stores of large aggregates that need no value are rewritten, so that
/// these have no limit.
pub fn check_support(ctx: &mut Context, module: Module) -> Result<()> {
    if !ctx[module].props.assembly.trim_ascii().is_empty() {
        return Err(unsupported("module asm"));
    }
    sort_uses(ctx, module);
    let mut sizes = FxHashMap::default();
    for global in ctx.globals(module).collect::<Vec<_>>() {
        check_global(ctx, global, &mut sizes).map_err(|what| unsupported(what).within(global))?;
        let is_bulk =
            |&inst: &Inst| ctx.as_store(inst).is_some_and(|it| ctx.is_aggregate(ctx.type_of(it.value)));
        for store in ctx.function_insts(global).filter(is_bulk).collect::<Vec<_>>() {
            store_as_memory(ctx, store)?;
        }
        for inst in ctx.function_insts(global) {
            check_inst(ctx, inst, &mut sizes)
                .map_err(|what| unsupported(what).within(inst).within(global))?;
        }
    }
    Ok(())
}

type Sizes = FxHashMap<Type, u64>;

fn check_global(ctx: &Context, global: Global, sizes: &mut Sizes) -> Result<(), String> {
    let props = &ctx[global].props;
    match props.kind {
        _ if ctx.is_declaration(global) && !ctx.is_used(global) => Ok(()),
        _ if props.align.is_some_and(|align| align.bytes() > MOST_ALIGNED) => {
            Err(format!("an alignment over {MOST_ALIGNED}"))
        }
        GlobalKind::IFunc => Err("ifuncs".into()),
        GlobalKind::Function if !ctx.is_declaration(global) => {
            let signature = ctx.signature_of(global);
            if signature.vararg {
                return Err("defining a variadic function".into());
            }
            check_arguments(ctx, signature.params.iter().copied(), sizes)?;
            count_parts(ctx, signature.ret, sizes).map(drop)
        }
        GlobalKind::Function | GlobalKind::Variable | GlobalKind::Alias => Ok(()),
    }
}

fn check_inst(ctx: &Context, inst: Inst, sizes: &mut Sizes) -> Result<(), String> {
    use Opcode::*;
    match ctx[inst].opcode {
        Invoke | LandingPad | Resume | CatchSwitch | CatchPad | CatchRet | CleanupPad | CleanupRet => {
            Err("exception handling".into())
        }
        VaArg => Err("va_arg".into()),
        CallBr => Err("inline asm".into()),
        Call => check_call(ctx, inst, sizes),
        pure_opcodes!() | UDiv | SDiv | URem | SRem | Phi => check_types(ctx, inst, sizes),
        Alloca | Load | Store | Fence | CmpXchg | AtomicRmw => check_types(ctx, inst, sizes),
        Ret | Br | Switch | IndirectBr | Unreachable => check_types(ctx, inst, sizes),
    }
}

fn check_types(ctx: &Context, inst: Inst, sizes: &mut Sizes) -> Result<(), String> {
    let data = &ctx[inst];
    if let Detail::Alloca { allocated: ty, .. } | Detail::Gep { source: ty } = data.detail
        && ctx.is_scalable(ty)
    {
        return Err("scalable vectors".into());
    }
    let is_atomic = data.detail.access().is_some_and(|access| access.ordering.is_some());
    for ty in ctx.operands(inst).iter().map(|&operand| ctx.type_of(operand)).chain([data.ty]) {
        count_parts(ctx, ty, sizes)?;
        let is_wide = || {
            ctx.primitive_bits(ty) > 64 || (ctx.vector_shape(ty).is_some() && ctx.address_space(ty).is_some())
        };
        if is_atomic && is_wide() {
            return Err("atomic accesses of more than 64 bits".into());
        }
    }
    Ok(())
}

fn check_call(ctx: &Context, call: Inst, sizes: &mut Sizes) -> Result<(), String> {
    let callee = ctx.callee(call);
    let what = if is_musttail(ctx, call) {
        "musttail"
    } else if let Some(ConstantKind::InlineAsm(_)) = ctx.constant_kind(callee) {
        "inline asm"
    } else if Attributes::of_call(ctx, call).function(AttrKind::ReturnsTwice).is_some() {
        "a call that returns twice"
    } else if is_foreign_intrinsic(ctx, callee) {
        "this intrinsic"
    } else {
        check_arguments(ctx, ctx.operands(call).iter().map(|&operand| ctx.type_of(operand)), sizes)?;
        return count_parts(ctx, ctx[call].ty, sizes).map(drop);
    };
    Err(what.into())
}

fn is_foreign_intrinsic(ctx: &Context, callee: Value) -> bool {
    callee.as_global().is_some_and(|it| ctx.name(it).starts_with(b"llvm.") && ctx.intrinsic_of(it).is_none())
}

fn check_arguments(
    ctx: &Context,
    types: impl Iterator<Item = Type>,
    sizes: &mut Sizes,
) -> Result<(), String> {
    match types.map(|ty| count_parts(ctx, ty, sizes)).sum::<Result<u64, String>>()? {
        total if total > 4 * MOST_PARTS => {
            Err(format!("arguments of over {} scalars in all", 4 * MOST_PARTS))
        }
        _ => Ok(()),
    }
}

fn count_parts(ctx: &Context, ty: Type, sizes: &mut Sizes) -> Result<u64, String> {
    let count = match &ctx[ty].kind {
        TypeKind::Int(width) => width.div_ceil(64).into(),
        TypeKind::Float(format @ (FloatFormat::X86Fp80 | FloatFormat::Fp128 | FloatFormat::PpcFp128)) => {
            return Err(format.name().into());
        }
        TypeKind::Float(_) | TypeKind::Pointer(_) | TypeKind::Void | TypeKind::Label | TypeKind::Metadata => {
            1
        }
        TypeKind::Vector { scalable: true, .. } => return Err("scalable vectors".into()),
        &TypeKind::Vector { element, len, .. } => count_parts(ctx, element, sizes)? * u64::from(len),
        _ if sizes.contains_key(&ty) => sizes[&ty],
        &TypeKind::Array { element, len } if ctx.is_sized(ty) => {
            count_parts(ctx, element, sizes)?.saturating_mul(len).max(1)
        }
        TypeKind::Struct(body) if ctx.is_sized(ty) => {
            let fields = body.fields.iter().map(|&field| count_parts(ctx, field, sizes));
            let count = fields.sum::<Result<u64, String>>()?.max(1);
            *sizes.entry(ty).or_insert(count)
        }
        _ => return Err("values of token, target or opaque types".into()),
    };
    if count > MOST_PARTS {
        return Err(format!("values of over {MOST_PARTS} scalars or 64-bit words"));
    }
    Ok(count)
}

/// Turns the store of a large constant, or of what was just loaded, into `memset` or `memmove`.
fn store_as_memory(ctx: &mut Context, store: Inst) -> Result<()> {
    let Some(Store { value, pointer: to, .. }) = simple_store(ctx, store) else { return Ok(()) };
    let function = ctx.function_of(store).expect("a placed instruction");
    let (ty, module) = (ctx.type_of(value), ctx[function].module);
    let size = ctx.layout_of(function).store_size(ctx, ty);
    if size < BULK_BYTES || ctx.is_scalable(ty) {
        return Ok(());
    }
    let load = value.as_inst().filter(|&it| ctx[it].next == Some(store) && ctx.has_one_use(it));
    let (intrinsic, source) = match load.and_then(|it| simple_load(ctx, it)) {
        Some(load) => (Intrinsic::Memmove, load.pointer),
        None if ctx.is_zero(value) || ctx.is_undef_or_poison(value) => {
            (Intrinsic::Memset, ctx.zero(Type::I8))
        }
        None if value.is_constant() => {
            (Intrinsic::Memmove, crate::compile::data::add_constant(ctx, module, value))
        }
        None => return Ok(()),
    };
    let arguments = [to, source, ctx.const_i64(Type::I64, size as i64), ctx.const_bool(false)];
    Builder::new(ctx, Position::Before(store)).intrinsic(intrinsic, &arguments)?;
    ctx.erase([store].into_iter().chain(load))
}

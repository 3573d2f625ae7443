//! Finds what Cranelift can't have, while the module is still as its author wrote it.

use rustc_hash::FxHashMap;

use crate::compile::attributes::Attributes;
use crate::error;
use crate::ir::*;
use crate::num::FloatFormat;

/// How many scalars, or words of an integer, one value may have.
const MOST_PARTS: u64 = 4096;
/// Padding takes real room in an object file.
const MOST_ALIGNED: u64 = 1 << 24;
/// Aggregates from this size on are cleared and copied as memory.
const BULK_BYTES: u64 = 256;

pub(super) fn unsupported(what: impl Into<Part>) -> Error {
    error!(Unsupported, "the Cranelift backend does not support ", what.into(), "; backend=\"llvm\" does")
}

/// Refuses a module that `legalize` can't handle. It first rewrites the stores of large aggregates that
/// need no value, so that these have no limit.
pub fn check_support(ctx: &mut Context, module: Module) -> Result<()> {
    if !ctx[module].props.assembly.trim_ascii().is_empty() {
        return Err(unsupported("module asm"));
    }
    let mut sizes = FxHashMap::default();
    for global in ctx.globals(module).collect::<Vec<_>>() {
        check_global(ctx, global, &mut sizes).map_err(|what| unsupported(what).within(global))?;
        let is_bulk = |&inst: &Inst| {
            ctx[inst].opcode == Opcode::Store && ctx.is_aggregate(ctx.type_of(ctx.operand(inst, 0)))
        };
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
        _ if props.thread_local.is_some() => Err("thread-local data".into()),
        _ if props.align.is_some_and(|align| align.bytes() > MOST_ALIGNED) => {
            Err(format!("an alignment over {MOST_ALIGNED}"))
        }
        GlobalKind::IFunc => Err("ifuncs".into()),
        GlobalKind::Function if !ctx.is_declaration(global) => {
            let signature = ctx.signature_of(global);
            if signature.vararg {
                return Err("defining a variadic function".into());
            }
            check_call(ctx, signature.params.iter().copied(), sizes)?;
            count_parts(ctx, signature.ret, sizes).map(drop)
        }
        _ => Ok(()),
    }
}

fn check_inst(ctx: &Context, inst: Inst, sizes: &mut Sizes) -> Result<(), String> {
    let (data, operands) = (&ctx[inst], ctx.operands(inst));
    let types = operands.iter().map(|&operand| ctx.type_of(operand));
    let what = match (data.opcode, data.detail) {
        (Opcode::Invoke | Opcode::Resume | Opcode::CleanupRet | Opcode::CatchRet, _) => "exception handling",
        (opcode, _) if opcode.is_eh_pad() => "exception handling",
        (Opcode::VaArg, _) => "va_arg",
        (Opcode::CallBr, _) => "inline asm",
        (Opcode::Call, Detail::Call { tail: Some(TailKind::MustTail), .. }) => "musttail",
        (Opcode::Call, _) => match ctx.constant_kind(ctx.callee(inst)) {
            Some(ConstantKind::InlineAsm(_)) => "inline asm",
            _ if Attributes::of_call(ctx, inst).function(AttrKind::ReturnsTwice).is_some() => {
                "a call that returns twice"
            }
            _ if is_foreign_intrinsic(ctx, ctx.callee(inst)) => "this intrinsic",
            _ => return check_call(ctx, types, sizes).and(count_parts(ctx, data.ty, sizes).map(drop)),
        },
        (_, Detail::Alloca { allocated: ty, .. } | Detail::Gep { source: ty }) if ctx.is_scalable(ty) => {
            "scalable vectors"
        }
        (_, detail) => {
            let is_atomic = detail.access().is_some_and(|access| access.ordering.is_some());
            for ty in types.chain([data.ty]) {
                count_parts(ctx, ty, sizes)?;
                let is_wide = ctx.primitive_bits(ty) > 64
                    || ctx.vector_shape(ty).is_some_and(|_| ctx.address_space(ty).is_some());
                if is_atomic && is_wide {
                    return Err("atomic accesses of more than 64 bits".into());
                }
            }
            return Ok(());
        }
    };
    Err(what.into())
}

fn is_foreign_intrinsic(ctx: &Context, callee: Value) -> bool {
    callee.as_global().is_some_and(|it| ctx.name(it).starts_with(b"llvm.") && ctx.intrinsic_of(it).is_none())
}

fn check_call(ctx: &Context, types: impl Iterator<Item = Type>, sizes: &mut Sizes) -> Result<(), String> {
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
    let (value, to) = (ctx.operand(store, 0), ctx.operand(store, 1));
    let function = ctx.function_of(store).expect("a placed instruction");
    let (ty, module) = (ctx.type_of(value), ctx[function].module);
    let size = ctx.layout_of(function).store_size(ctx, ty);
    let is_simple = |ctx: &Context, inst: Inst| ctx[inst].detail.access().is_some_and(Access::is_simple);
    let load = value.as_inst().filter(|&it| {
        ctx[it].opcode == Opcode::Load
            && ctx[it].next == Some(store)
            && ctx.has_one_use(it)
            && is_simple(ctx, it)
    });
    let (intrinsic, source) = match load {
        _ if size < BULK_BYTES || ctx.is_scalable(ty) || !is_simple(ctx, store) => return Ok(()),
        Some(load) => (Intrinsic::Memmove, ctx.operand(load, 0)),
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

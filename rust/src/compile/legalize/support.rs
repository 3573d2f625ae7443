//! Finds what Cranelift can't have, while the module is still as its author wrote it.

use rustc_hash::FxHashSet;

use super::barriers::Barrier;
use super::forms::{MOST_PARTS, count_parts};
use crate::compile::passing::Convention;
use crate::error;
use crate::ir::*;
use crate::num::FloatFormat;
use crate::transform::memory::accesses::{simple_load, simple_store};
use crate::transform::use_order::sort_uses;

/// Each value takes memory for as long as its function runs.
const LARGEST_VALUE: u64 = 1 << 26;
/// Padding takes real room in an object file.
const MOST_ALIGNED: u64 = 1 << 24;
/// Aggregates from this size on are cleared and copied as memory.
const BULK_BYTES: u64 = 256;

pub fn unsupported(what: impl Into<Part>) -> Error {
    error!(Unsupported, "the Cranelift backend does not support ", what.into(), "; backend=\"llvm\" does")
}

/// Refuses a module that `legalize` can't handle, and readies the others. Their use lists are sorted, so
/// that their history decides nothing. Stores of large aggregates that need no value are rewritten, so that
/// these have no limit.
pub fn check_support(ctx: &mut Context, module: Module, convention: Convention) -> Result<()> {
    if !ctx[module].props.assembly.trim_ascii().is_empty() {
        return Err(unsupported("module asm"));
    }
    sort_uses(ctx, module);
    let is_bulk = |&inst: &Inst| ctx.as_store(inst).is_some_and(|it| ctx.is_aggregate(ctx.type_of(it.value)));
    for store in
        ctx.functions(module).flat_map(|it| ctx.function_insts(it)).filter(is_bulk).collect::<Vec<_>>()
    {
        store_as_memory(ctx, store)?;
    }
    let mut checker = SupportChecker {
        ctx,
        layout: &ctx[module].props.data_layout,
        convention,
        seen: FxHashSet::default(),
    };
    for global in ctx.globals(module) {
        checker.check_global(global).map_err(|what| unsupported(what).within(global))?;
        for inst in ctx.function_insts(global) {
            checker.check_inst(inst).map_err(|what| unsupported(what).within(inst).within(global))?;
        }
    }
    Ok(())
}

struct SupportChecker<'a> {
    ctx: &'a Context,
    layout: &'a DataLayout,
    convention: Convention,
    /// The aggregates that have been checked.
    seen: FxHashSet<Type>,
}

impl SupportChecker<'_> {
    fn check_global(&mut self, global: Global) -> Result<(), String> {
        let ctx = self.ctx;
        let props = &ctx[global].props;
        match props.kind {
            _ if ctx.is_declaration(global) && !ctx.is_used(global) => Ok(()),
            _ if props.align.is_some_and(|align| align.bytes() > MOST_ALIGNED) => {
                Err(format!("an alignment over {MOST_ALIGNED}"))
            }
            GlobalKind::IFunc => Err("ifuncs".into()),
            GlobalKind::Function if !ctx.is_declaration(global) => {
                let signature = ctx.signature_of(global);
                self.check_arguments(signature.params.iter().copied())?;
                self.check_type(signature.ret)
            }
            GlobalKind::Function | GlobalKind::Variable | GlobalKind::Alias => {
                self.check_type(ctx[global].ty)
            }
        }
    }

    fn check_inst(&mut self, inst: Inst) -> Result<(), String> {
        use Opcode::*;
        match self.ctx[inst].opcode {
            Invoke | LandingPad | Resume | CatchSwitch | CatchPad | CatchRet | CleanupPad | CleanupRet => {
                Err("exception handling".into())
            }
            CallBr => Err("inline asm".into()),
            Call => self.check_call(inst),
            pure_opcodes!() | division_opcodes!() | Phi => self.check_types(inst),
            Alloca | Load | Store | Fence | CmpXchg | AtomicRmw | VaArg => self.check_types(inst),
            Ret | Br | Switch | IndirectBr | Unreachable => self.check_types(inst),
        }
    }

    fn check_types(&mut self, inst: Inst) -> Result<(), String> {
        let (ctx, data) = (self.ctx, &self.ctx[inst]);
        if let Detail::Alloca { allocated: ty, .. } | Detail::Gep { source: ty } = data.detail
            && ctx.is_scalable(ty)
        {
            return Err("scalable vectors".into());
        }
        if matches!(data.detail, Detail::Alloca { inalloca: true, .. }) {
            return Err("inalloca".into());
        }
        let atomic = data.detail.access().filter(|access| access.ordering.is_some());
        for ty in ctx.operands(inst).iter().map(|&operand| ctx.type_of(operand)).chain([data.ty]) {
            self.check_type(ty)?;
            let Some(access) = atomic else { continue };
            let bits = ctx.primitive_bits(ty);
            if bits > 128 || (ctx.vector_shape(ty).is_some() && ctx.address_space(ty).is_some()) {
                return Err("atomic accesses of more than 128 bits, or of vectors of pointers".into());
            }
            if bits == 128 && access.align.bytes() < 16 {
                return Err("atomic accesses of 128 bits that are not aligned to 16 bytes".into());
            }
        }
        Ok(())
    }

    fn check_call(&mut self, call: Inst) -> Result<(), String> {
        let (ctx, callee) = (self.ctx, self.ctx.callee(call));
        let is_in_variadic = || ctx.function_of(call).is_some_and(|it| ctx.signature_of(it).vararg);
        let is_asm = matches!(ctx.constant_kind(callee), Some(ConstantKind::InlineAsm(_)));
        let is_builtin_jump =
            matches!(ctx.called_intrinsic(call), Some(Intrinsic::EhSjljSetjmp | Intrinsic::EhSjljLongjmp));
        let what = if is_asm && Barrier::of(ctx, call).is_none() {
            "inline asm"
        } else if is_builtin_jump && self.convention != Convention::SystemV {
            "__builtin_setjmp and __builtin_longjmp on this target"
        } else if is_foreign_intrinsic(ctx, callee) {
            "this intrinsic"
        } else if ctx.called_intrinsic(call) == Some(Intrinsic::VaStart) && !is_in_variadic() {
            "va_start in a function that is not variadic"
        } else {
            self.check_arguments(ctx.operands(call).iter().map(|&operand| ctx.type_of(operand)))?;
            return self.check_type(ctx[call].ty);
        };
        Err(what.into())
    }

    fn check_arguments(&mut self, types: impl Iterator<Item = Type> + Clone) -> Result<(), String> {
        types.clone().try_for_each(|ty| self.check_type(ty))?;
        let parts =
            types.map(|ty| count_parts(self.ctx, ty)).map(|count| if count > MOST_PARTS { 1 } else { count });
        match parts.sum::<u64>() {
            total if total > 4 * MOST_PARTS => {
                Err(format!("arguments of over {} scalars in all", 4 * MOST_PARTS))
            }
            _ => Ok(()),
        }
    }

    fn check_type(&mut self, ty: Type) -> Result<(), String> {
        let ctx = self.ctx;
        let what = match ctx[ty].kind {
            TypeKind::Float(FloatFormat::PpcFp128) => "ppc_fp128".into(),
            TypeKind::Float(FloatFormat::X86Fp80) if self.convention != Convention::SystemV => {
                "x86_fp80 on this target".into()
            }
            TypeKind::Float(FloatFormat::Fp128) if self.convention == Convention::Win64 => {
                "fp128 on this target".into()
            }
            TypeKind::Pointer(space) if space != 0 && !self.is_flat(space) => {
                format!("address space {space}")
            }
            TypeKind::Float(_)
            | TypeKind::Pointer(_)
            | TypeKind::Void
            | TypeKind::Label
            | TypeKind::Metadata => {
                return Ok(());
            }
            TypeKind::Vector { scalable: true, .. } => "scalable vectors".into(),
            TypeKind::Int(_) | TypeKind::Vector { .. } if count_parts(ctx, ty) > MOST_PARTS => {
                format!("vectors and integers of over {MOST_PARTS} lanes or 64-bit words")
            }
            TypeKind::Int(_) => return Ok(()),
            TypeKind::Vector { element, .. } => return self.check_type(element),
            TypeKind::Array { .. } | TypeKind::Struct(_) if ctx.is_sized(ty) => {
                if !self.seen.insert(ty) {
                    return Ok(());
                }
                if self.layout.size_of(ctx, ty) <= LARGEST_VALUE {
                    return ctx[ty].kind.parts().try_for_each(|part| self.check_type(part));
                }
                format!("values of over {} MiB", LARGEST_VALUE >> 20)
            }
            _ => "values of token, target or opaque types".into(),
        };
        Err(what)
    }

    /// Whether a pointer into the space is an ordinary address. Those of x86's segments are not.
    fn is_flat(&self, space: u32) -> bool {
        let is_segment = self.convention.is_x86() && matches!(space, 256..=258);
        self.layout.pointer_bits(space) == 64 && self.layout.index_bits(space) == 64 && !is_segment
    }
}

fn is_foreign_intrinsic(ctx: &Context, callee: Value) -> bool {
    callee.as_global().is_some_and(|it| ctx.name(it).starts_with(b"llvm.") && ctx.intrinsic_of(it).is_none())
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

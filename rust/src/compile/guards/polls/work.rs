//! How long an instruction may take, counted in simple instructions.

use rustc_hash::FxHashMap;

use crate::analysis::pointers::BulkWrite;
use crate::ir::*;

/// The most work between two polls. It takes about a millisecond, or some tens if every access misses the cache.
pub const LONG: u64 = 1 << 19;

/// What LLVM makes an instruction of, and may then vectorise. Each has a twin for `float`.
const PLAIN_MATH: [&[u8]; 11] =
    [b"sqrt", b"fabs", b"floor", b"ceil", b"trunc", b"round", b"rint", b"fmin", b"fmax", b"copysign", b"fma"];

/// The work of a call of each function that has had its turn.
#[derive(Default)]
pub struct Work(FxHashMap<Global, u64>);

impl Work {
    pub fn note(&mut self, function: Global, work: u64) {
        self.0.insert(function, work);
    }

    pub fn of(&self, ctx: &Context, inst: Inst) -> u64 {
        if !ctx[inst].opcode.is_call() {
            let widest = ctx.operands(inst).first().map_or(0, |&it| weight(ctx, ctx.type_of(it)));
            return weight(ctx, ctx[inst].ty).max(widest);
        }
        if let Some(bulk) = BulkWrite::of(ctx, inst) {
            return bulk.len.map_or(LONG, |bytes| (1 + bytes / 8).min(LONG));
        }
        if ctx.called_intrinsic(inst).is_some() {
            return 4 * weight(ctx, ctx[inst].ty);
        }
        let Some(callee) = ctx.called_function(inst) else { return LONG };
        if let Some(&known) = self.0.get(&callee) {
            return known;
        }
        let name = ctx.name(callee);
        let is_detour = name.starts_with(b"irpy.")
            && !name.starts_with(b"irpy.given.")
            && ctx.function_has(callee, AttrKind::Cold);
        let is_math = PLAIN_MATH.iter().any(|it| matches!(name.strip_prefix(*it), Some(b"" | b"f")));
        if is_detour || is_math || ctx.call_has(inst, AttrKind::NoReturn) { 4 } else { LONG }
    }
}

/// A wide value takes many instructions, and a product of two takes the square of that.
fn weight(ctx: &Context, ty: Type) -> u64 {
    match ctx[ty].kind {
        TypeKind::Int(bits) => u64::from(bits).div_ceil(64).pow(2).min(LONG),
        TypeKind::Vector { element, len, .. } => (u64::from(len) * weight(ctx, element)).min(LONG),
        TypeKind::Array { len, .. } => len.clamp(1, LONG),
        _ => 1,
    }
}

//! Takes each field out of an array once, where the array is defined, so that loops see it to be invariant.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::*;
use crate::transform::dead_code::{erase_if_dead, replace_inst};

type Path = SmallVec<[u32; 4]>;

/// Enough for the insertions that make an array of any rank. Unreachable code may have a circle of them.
const MOST_STEPS: usize = 256;

fn takes_field(ctx: &Context, inst: Inst) -> bool {
    ctx[inst].opcode == Opcode::ExtractValue && ctx.as_ndarray(ctx.type_of(ctx.operand(inst, 0))).is_some()
}

pub fn has_any(ctx: &Context, function: Global) -> bool {
    ctx.function_insts(function).any(|it| takes_field(ctx, it) || ctx.as_ndarray(ctx[it].ty).is_some())
}

pub fn gather(ctx: &mut Context, function: Global) {
    let extractions: Vec<Inst> = ctx.function_insts(function).filter(|&it| takes_field(ctx, it)).collect();
    let (mut gathered, mut arrays) = (FxHashMap::default(), Vec::new());
    for inst in extractions {
        let (source, path) = source_of(ctx, ctx.operand(inst, 0), ctx.indices_of(inst));
        let field = match after_definition(ctx, function, source) {
            _ if path.is_empty() => source,
            // An extraction that is its own source's source lies in unreachable code.
            Some(position) if source != inst.into() => {
                let ty = ctx[inst].ty;
                *gathered
                    .entry((source, path.clone()))
                    .or_insert_with(|| Unchecked::new(ctx, position).extract_value(ty, source, &path))
            }
            _ => continue,
        };
        if field != inst.into() {
            arrays.extend(ctx.operand(inst, 0).as_inst().map(|it| ctx.hold(it)));
            replace_inst(ctx, inst, field);
        }
    }
    for array in arrays {
        if let Some(array) = array.live(ctx).filter(|&it| ctx[it].opcode == Opcode::InsertValue) {
            erase_if_dead(ctx, array.into());
        }
    }
}

/// The earliest value that holds this field of `source`, and where in it.
pub fn source_of(ctx: &Context, mut source: Value, field: &[u32]) -> (Value, Path) {
    let mut path = Path::from_slice(field);
    for _ in 0..MOST_STEPS {
        let Some(inst) = source.as_inst().filter(|_| !path.is_empty()) else { break };
        match ctx[inst].opcode {
            Opcode::ExtractValue => path.insert_from_slice(0, ctx.indices_of(inst)),
            Opcode::InsertValue if let Some(rest) = path.strip_prefix(ctx.indices_of(inst)) => {
                (source, path) = (ctx.operand(inst, 1), Path::from_slice(rest));
                continue;
            }
            Opcode::InsertValue if !ctx.indices_of(inst).starts_with(&path) => {}
            _ => break,
        }
        source = ctx.operand(inst, 0);
    }
    (source, path)
}

fn after_definition(ctx: &Context, function: Global, value: Value) -> Option<Position> {
    let Some(inst) = value.as_inst() else {
        return ctx
            .insts(ctx[function].first?)
            .find(|&it| ctx[it].opcode != Opcode::Alloca)
            .map(Position::Before);
    };
    match ctx[inst].opcode {
        Opcode::Phi => ctx
            .first_non_phi(ctx[inst].block?)
            .filter(|&it| !ctx[it].opcode.is_eh_pad())
            .map(Position::Before),
        opcode => (!opcode.is_terminator()).then_some(Position::After(inst)),
    }
}

//! Erases the functions and variables that nothing outside the module can reach.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::*;

pub fn run(ctx: &mut Context, module: Module) -> Result<()> {
    let mut comdats = FxHashMap::<&[u8], Vec<Value>>::default();
    for global in ctx.globals(module) {
        ctx[global]
            .props
            .comdat
            .iter()
            .for_each(|it| comdats.entry(&it.name).or_default().push(global.into()));
    }
    let is_root = |&it: &Global| {
        !ctx.is_declaration(it) && !ctx[it].props.linkage.is_discardable_if_unused() || is_pinned(ctx, it)
    };
    let mut pending: Vec<Value> = ctx.globals(module).filter(is_root).map(Value::from).collect();
    let mut live = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if !live.insert(value) {
            continue;
        }
        match value.kind() {
            ValueKind::Global(global) => {
                pending.extend(GlobalSlot::ALL.iter().filter_map(|&slot| ctx.global_operand(global, slot)));
                let operands = ctx.function_insts(global).flat_map(|inst| ctx.operands(inst));
                pending.extend(
                    operands.filter(|&&it| {
                        it.is_constant() && ctx.module_of(it).is_some() && !live.contains(&it)
                    }),
                );
                pending.extend(
                    ctx[global]
                        .props
                        .comdat
                        .as_ref()
                        .and_then(|it| comdats.remove(&*it.name))
                        .into_iter()
                        .flatten(),
                );
            }
            ValueKind::Constant(constant) => pending.extend(ctx.constant_operands(constant)),
            ValueKind::Block(block) => pending.extend(ctx[block].function.map(Value::from)),
            _ => {}
        }
    }
    let dead: Vec<Global> = ctx.globals(module).filter(|&it| !live.contains(&it.into())).collect();
    ctx.erase(dead)
}

/// Whether detached code uses it, or metadata that would be invalid without it.
fn is_pinned(ctx: &Context, global: Global) -> bool {
    ctx.is_named_by_metadata(global)
        || ctx.users(global).any(|user| user.as_inst().is_some() && ctx.module_of(user).is_none())
}

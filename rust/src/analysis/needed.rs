//! The globals that some values need: those that they name, all that those name, and their comdats.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::*;

pub struct Needed<'c> {
    ctx: &'c Context,
    /// The members of the comdats that were not yet met.
    comdats: FxHashMap<&'c [u8], Vec<Value>>,
    seen: FxHashSet<Value>,
    /// In the order that they were found.
    pub globals: Vec<Global>,
}

impl<'c> Needed<'c> {
    /// Nothing, at first.
    pub fn new(ctx: &'c Context, module: Module) -> Self {
        let mut comdats = FxHashMap::<&[u8], Vec<Value>>::default();
        for global in ctx.globals(module) {
            if let Some(comdat) = &ctx[global].props.comdat {
                comdats.entry(&comdat.name).or_default().push(global.into());
            }
        }
        Self { ctx, comdats, seen: FxHashSet::default(), globals: Vec::new() }
    }

    pub fn contains(&self, value: impl Into<Value>) -> bool {
        self.seen.contains(&value.into())
    }

    pub fn add(&mut self, roots: impl IntoIterator<Item = impl Into<Value>>) {
        let ctx = self.ctx;
        let mut pending: Vec<Value> = roots.into_iter().map(Into::into).collect();
        while let Some(value) = pending.pop() {
            if !self.seen.insert(value) {
                continue;
            }
            match value.kind() {
                ValueKind::Global(global) => {
                    self.globals.push(global);
                    pending
                        .extend(GlobalSlot::ALL.iter().filter_map(|&slot| ctx.global_operand(global, slot)));
                    let operands = ctx.function_insts(global).flat_map(|inst| ctx.operands(inst));
                    let is_news =
                        |&&it: &&Value| it.is_constant() && ctx.module_of(it).is_some() && !self.contains(it);
                    pending.extend(operands.filter(is_news));
                    let comdat = ctx[global].props.comdat.as_ref();
                    pending
                        .extend(comdat.and_then(|it| self.comdats.remove(&*it.name)).into_iter().flatten());
                }
                ValueKind::Constant(constant) => pending.extend(ctx.constant_operands(constant)),
                ValueKind::Block(block) => pending.extend(ctx[block].function.map(Value::from)),
                _ => {}
            }
        }
    }
}

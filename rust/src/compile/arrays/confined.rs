//! Whether a new array is used only before the next from the same instruction is made, and its function returns.

use std::cell::LazyCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::fields;
use crate::analysis::DominatorTree;
use crate::analysis::pointer_uses::PointerUse;
use crate::ir::attributes::payload::Captures;
use crate::ir::ndarray::DATA;
use crate::ir::*;

/// How many calls deep an array is followed.
const DEEPEST: usize = 16;
/// Many arrays can share one web of phis, so each follows only so many.
const MOST_MERGES: usize = 64;

/// What a function does with a parameter.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Accessed,
    /// It may also be in the result.
    Returned,
    Kept,
}

pub struct Confinement {
    allocator: Global,
    parameters: FxHashMap<Argument, Fate>,
    /// Whether a function's result is always a new array, to which nothing else points.
    makers: FxHashMap<Global, bool>,
}

impl Confinement {
    pub fn new(allocator: Global) -> Confinement {
        Confinement { allocator, parameters: FxHashMap::default(), makers: FxHashMap::default() }
    }

    /// The calls that give a confined array, or the address of its items.
    pub fn arrays_of(&mut self, ctx: &Context, function: Global) -> Vec<Inst> {
        let mut allocations: Vec<Inst> =
            ctx.function_insts(function).filter(|&it| self.allocates(ctx, it, 0)).collect();
        let dominators = LazyCell::new(|| DominatorTree::new(ctx, function));
        allocations.retain(|&allocation| {
            // Only a value that dominates the allocation can be live there, and so hold an earlier array.
            let may_hold_earlier = |phi: Inst| {
                ctx[phi].block.zip(ctx[allocation].block).is_none_or(|(a, b)| dominators.dominates(a, b))
            };
            self.follow(ctx, allocation.into(), 0, &may_hold_earlier) == Fate::Accessed
        });
        allocations
    }

    fn allocates(&mut self, ctx: &Context, inst: Inst, depth: usize) -> bool {
        let Some(callee) = ctx.called_function(inst).filter(|_| ctx[inst].opcode == Opcode::Call) else {
            return false;
        };
        if callee == self.allocator {
            return ctx[inst].ty == Type::PTR;
        }
        if ctx.as_ndarray(ctx[inst].ty).is_none() || !is_known(ctx, callee) || depth == DEEPEST {
            return false;
        }
        if let Some(&known) = self.makers.get(&callee) {
            return known;
        }
        // A recursive call meets this answer.
        self.makers.insert(callee, false);
        let ends = ctx.blocks(callee).filter_map(|it| ctx.terminator(it));
        let returns = ends.filter(|&it| ctx[it].opcode == Opcode::Ret);
        let sources: FxHashSet<_> = returns.map(|it| source_of_items(ctx, ctx.operand(it, 0))).collect();
        let is_maker = sources.into_iter().all(|source| {
            source.is_some_and(|it| {
                self.allocates(ctx, it, depth + 1)
                    && self.follow(ctx, it.into(), depth + 1, &|_| false) != Fate::Kept
            })
        });
        self.makers.insert(callee, is_maker);
        is_maker
    }

    /// Walks the values that may hold a pointer from `root`: aggregates too.
    fn follow(&mut self, ctx: &Context, root: Value, depth: usize, is_barred: &dyn Fn(Inst) -> bool) -> Fate {
        let (mut pending, mut seen) = (vec![root], FxHashSet::from_iter([root]));
        let (mut fate, mut merges) = (Fate::Accessed, 0);
        while let Some(holder) = pending.pop() {
            for slot in ctx.uses(holder) {
                let Some(user) = ctx.user(slot).as_inst() else { return Fate::Kept };
                let passes_on = match (PointerUse::of(ctx, user, ctx.use_index(slot)), ctx[user].opcode) {
                    (PointerUse::Load(_) | PointerUse::Store(_) | PointerUse::Compare, _) => false,
                    (PointerUse::BulkDestination(_) | PointerUse::BulkSource(_), _) => false,
                    (PointerUse::Merge, Opcode::Phi) if is_barred(user) => return Fate::Kept,
                    (PointerUse::Merge, _) => {
                        merges += usize::from(!seen.contains(&user.into()));
                        true
                    }
                    (PointerUse::Offset, _) | (_, Opcode::InsertValue | Opcode::Freeze) => true,
                    (_, Opcode::ExtractValue) => !is_numbers(ctx, ctx[user].ty),
                    (_, Opcode::Ret) => {
                        fate = Fate::Returned;
                        false
                    }
                    (PointerUse::Argument(index), _) => match self.of_argument(ctx, user, index, depth) {
                        Fate::Kept => return Fate::Kept,
                        fate => fate == Fate::Returned,
                    },
                    _ => return Fate::Kept,
                };
                if merges > MOST_MERGES {
                    return Fate::Kept;
                }
                if passes_on && seen.insert(user.into()) {
                    pending.push(user.into());
                }
            }
        }
        fate
    }

    fn of_argument(&mut self, ctx: &Context, call: Inst, index: usize, depth: usize) -> Fate {
        let captures = ctx.find_call_attr(call, |it| it.param(index), AttrKind::Captures);
        if captures.and_then(Attribute::int) == Some(Captures::NONE.0) {
            return Fate::Accessed;
        }
        let callee = ctx.called_function(call).filter(|&it| is_known(ctx, it));
        let Some(&parameter) = callee.and_then(|it| ctx[it].arguments.get(index)) else { return Fate::Kept };
        if let Some(&known) = self.parameters.get(&parameter) {
            return known;
        }
        if depth == DEEPEST {
            return Fate::Kept;
        }
        // A recursive call meets this answer.
        self.parameters.insert(parameter, Fate::Kept);
        let fate = self.follow(ctx, parameter.into(), depth + 1, &|_| false);
        self.parameters.insert(parameter, fate);
        fate
    }
}

/// Whether its body shows all that a call of it does.
fn is_known(ctx: &Context, function: Global) -> bool {
    !ctx.is_declaration(function)
        && !ctx.is_interposable(function)
        && ctx[function].props.linkage != Linkage::AvailableExternally
        && ![AttrKind::Naked, AttrKind::PresplitCoroutine].iter().any(|&it| ctx.function_has(function, it))
}

/// The instruction that gives an array's address, alone or in an array.
fn source_of_items(ctx: &Context, array: Value) -> Option<Inst> {
    let (source, _) = fields::source_of(ctx, array, &[DATA]);
    source.as_inst()
}

/// As are an array's shape and strides, and each of them.
fn is_numbers(ctx: &Context, ty: Type) -> bool {
    let item = if let TypeKind::Array { element, .. } = ctx[ty].kind { element } else { ty };
    matches!(ctx[item].kind, TypeKind::Int(_) | TypeKind::Float(_))
}

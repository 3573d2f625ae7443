//! Which functions call which, and the cycles among them.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::flow::graph::Edges;
use crate::ir::*;

type Functions = IndexSet<Global, FxBuildHasher>;

/// A snapshot of the direct calls that some functions make.
pub struct CallGraph {
    /// The callers, and then whatever else they call.
    functions: Functions,
    calls: Edges,
    components: Edges,
}

impl CallGraph {
    pub fn of(ctx: &Context, callers: impl IntoIterator<Item = Global>) -> Self {
        let mut functions: Functions = callers.into_iter().collect();
        let mut calls = Edges::default();
        for index in 0..functions.len() {
            let callees = callees(ctx, functions[index]);
            calls.push(callees.into_iter().map(|callee| functions.insert_full(callee).0 as u32));
        }
        (calls.node_count()..functions.len()).for_each(|_| calls.push([]));
        Self { components: calls.components(), functions, calls }
    }

    /// Every function, grouped with those that it is in a cycle with. A group comes after those that it calls.
    pub fn bottom_up(&self) -> impl Iterator<Item = Vec<Global>> {
        let members =
            |group| self.components.of(group).iter().map(|&it| self.functions[it as usize]).collect();
        (0..self.components.node_count() as u32).map(members)
    }

    /// The groups of `bottom_up` that are recursive.
    pub fn cycles(&self) -> impl Iterator<Item = Vec<Global>> {
        let calls_itself = |function: &Global| {
            self.functions
                .get_index_of(function)
                .is_some_and(|it| self.calls.of(it as u32).contains(&(it as u32)))
        };
        self.bottom_up().filter(move |group| group.len() > 1 || group.iter().any(calls_itself))
    }
}

/// The function that a call names, directly or through aliases, with whatever type.
fn target_of(ctx: &Context, inst: Inst) -> Option<Global> {
    let named = ctx.as_call(inst)?.callee.as_global();
    let aliasee = |&it: &Global| {
        let is_alias = ctx[it].props.kind == GlobalKind::Alias;
        ctx.global_operand(it, GlobalSlot::Initializer).filter(|_| is_alias)?.as_global()
    };
    let last = std::iter::successors(named, aliasee).take(MAX_DEPTH as usize).last()?;
    (ctx[last].props.kind == GlobalKind::Function).then_some(last)
}

/// Each once, in the order of their first calls.
pub fn callees(ctx: &Context, function: Global) -> Vec<Global> {
    let all: Functions = ctx.function_insts(function).filter_map(|it| target_of(ctx, it)).collect();
    all.into_iter().collect()
}

/// Each once.
pub fn callers(ctx: &Context, function: Global) -> Vec<Global> {
    let (mut names, mut found) = (Functions::from_iter([function]), Functions::default());
    let mut next = 0;
    while let Some(&name) = names.get_index(next) {
        next += 1;
        for slot in ctx.uses(name) {
            let user = ctx.user(slot);
            found.extend(ctx.function_of(user).filter(|_| ctx.is_callee(slot)));
            names.extend(user.as_global().filter(|&it| ctx[it].props.kind == GlobalKind::Alias));
        }
    }
    found.into_iter().collect()
}

/// Whether it calls through a pointer, so that the graph may lack some of its edges.
pub fn has_indirect_calls(ctx: &Context, function: Global) -> bool {
    let is_indirect = |it| {
        ctx.as_call(it).is_some_and(|call| ctx.asm_type(call.callee).is_none())
            && target_of(ctx, it).is_none()
    };
    ctx.function_insts(function).any(is_indirect)
}

fn as_direct_call(ctx: &Context, function: Global, slot: Use) -> Option<Inst> {
    ctx.user(slot).as_inst().filter(|&it| ctx.is_callee(slot) && ctx.called_function(it) == Some(function))
}

/// The calls that name the function and have its type, the oldest first.
pub fn direct_calls(ctx: &Context, function: Global) -> Vec<Inst> {
    let mut calls: Vec<Inst> =
        ctx.uses(function).filter_map(|it| as_direct_call(ctx, function, it)).collect();
    calls.reverse();
    calls
}

/// An instruction or a global that uses the function in any other way. A constant that nothing uses is none.
pub fn address_taker(ctx: &Context, function: Global) -> Option<Value> {
    let others = ctx.uses(function).filter(|&it| as_direct_call(ctx, function, it).is_none());
    let of_constants = ctx.constants_built_on([function.into()]).into_iter().flat_map(|it| ctx.uses(it));
    others.chain(of_constants).map(|it| ctx.user(it)).find(|user| user.as_constant().is_none())
}

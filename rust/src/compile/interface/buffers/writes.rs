//! Which pointers the program may write through, so that a read-only buffer can be refused for them.
//!
//! The answer errs towards "may". It starts from each store and each escape, and flows back to where the
//! pointer came from: through calls, and through the stack slots of unoptimised code.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::libcalls;
use crate::analysis::pointer_uses::{PointerUse, Verdict, all_uses};
use crate::analysis::pointers::is_lifetime_marker;
use crate::compile::attributes::Attributes;
use crate::ir::*;
use crate::transform::simplify::is_computation;

pub struct Writes(FxHashSet<Value>);

#[derive(Default)]
struct PointerFlow {
    /// Where each pointer may have come from.
    sources: FxHashMap<PointerNode, Vec<PointerNode>>,
    written: Vec<PointerNode>,
    /// Whether each `alloca` is only ever the address of a pointer's or an array's load or store.
    plain_slots: FxHashMap<Inst, bool>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum PointerNode {
    Value(Value),
    Result(Global),
    Content(Inst),
}

impl Writes {
    pub fn new(ctx: &Context, module: Module) -> Writes {
        let mut flow = PointerFlow::default();
        for function in ctx.functions(module) {
            // Whoever calls it through a pointer may write to what it returns.
            let is_called =
                |slot| ctx.user(slot).as_inst().is_some_and(|it| ctx.called_function(it) == Some(function));
            if !ctx.uses(function).all(is_called) {
                flow.written.push(PointerNode::Result(function));
            }
            ctx.function_insts(function).for_each(|inst| flow.visit(ctx, function, inst));
        }
        let held =
            ctx.globals(module).filter_map(|global| ctx.global_operand(global, GlobalSlot::Initializer));
        flow.written.extend(held.map(PointerNode::Value));
        let mut reached = FxHashSet::default();
        while let Some(node) = flow.written.pop() {
            if let PointerNode::Value(value) = node {
                if is_read_only(ctx, value) || !reached.insert(value) {
                    continue;
                }
                let parts = value.as_constant().map_or(&[][..], |constant| ctx.constant_operands(constant));
                flow.written.extend(parts.iter().copied().map(PointerNode::Value));
            }
            flow.written.extend(flow.sources.remove(&node).unwrap_or_default());
        }
        Writes(reached)
    }

    pub fn may_write(&self, pointer: impl Into<Value>) -> bool {
        self.0.contains(&pointer.into())
    }
}

fn is_read_only(ctx: &Context, value: Value) -> bool {
    let Some(argument) = value.as_argument().map(|argument| &ctx[argument]) else { return false };
    argument
        .function
        .is_some_and(|function| only_reads(Attributes::of_function(ctx, function), argument.index as usize))
}

fn is_size_or_stride(ctx: &Context, extraction: Inst) -> bool {
    let mut ty = ctx.type_of(ctx.operand(extraction, 0));
    ctx.indices_of(extraction).iter().any(|&index| {
        let is_it = index != ndarray::DATA && ctx.as_ndarray(ty).is_some();
        ty = ctx.element_type(ty, index.into()).unwrap_or(ty);
        is_it
    })
}

fn only_reads(attributes: Attributes<'_>, index: usize) -> bool {
    let kinds = [AttrKind::ReadOnly, AttrKind::ReadNone, AttrKind::ByVal];
    kinds.into_iter().any(|kind| attributes.parameter(index, kind).is_some())
}

impl PointerFlow {
    fn link(&mut self, to: PointerNode, from: PointerNode) {
        self.sources.entry(to).or_default().push(from);
    }

    fn visit(&mut self, ctx: &Context, function: Global, inst: Inst) {
        let (operands, this) = (ctx.operands(inst), PointerNode::Value(inst.into()));
        let holds_pointer = |value: &Value| {
            let ty = ctx.type_of(*value);
            ctx.address_space(ty).is_some()
                || ctx.is_aggregate(ty)
                || value.as_constant().is_some_and(|it| ctx[it].module.is_some())
        };
        let pointers = operands.iter().copied().filter(holds_pointer).map(PointerNode::Value);
        match ctx[inst].opcode {
            Opcode::ICmp | Opcode::IndirectBr => {}
            // Whatever becomes of an array's shape, its items are not written by that.
            Opcode::ExtractValue if is_size_or_stride(ctx, inst) => {}
            Opcode::Load => {
                if let Some(slot) = ctx.as_load(inst).and_then(|load| self.plain_slot(ctx, load.pointer)) {
                    self.link(this, PointerNode::Content(slot));
                }
            }
            Opcode::Store
                if let Some(store) = ctx.as_store(inst)
                    && let Some(slot) = self.plain_slot(ctx, store.pointer) =>
            {
                self.link(PointerNode::Content(slot), PointerNode::Value(store.value))
            }
            Opcode::Ret => pointers.for_each(|pointer| self.link(PointerNode::Result(function), pointer)),
            Opcode::PtrToInt | Opcode::PtrToAddr if ctx.users(inst).all(|user| only_measures(ctx, user)) => {}
            Opcode::PtrToInt => self.written.extend(pointers),
            opcode if opcode.is_call() => self.visit_call(ctx, inst),
            opcode if is_computation(opcode) || matches!(opcode, Opcode::Phi | Opcode::LandingPad) => {
                pointers.for_each(|pointer| self.link(this, pointer))
            }
            _ => self.written.extend(pointers),
        }
    }

    fn visit_call(&mut self, ctx: &Context, call: Inst) {
        let (this, attributes) = (PointerNode::Value(call.into()), Attributes::of_call(ctx, call));
        let callee = ctx.called_function(call);
        let defined = callee.filter(|&callee| !ctx.is_declaration(callee));
        if let Some(callee) = defined {
            self.link(this, PointerNode::Result(callee));
        }
        let name = callee.map_or(&[][..], |callee| ctx.name(callee));

        for (index, &argument) in ctx.call_args(call).iter().enumerate() {
            let argument = PointerNode::Value(argument);
            if let Some(&parameter) = defined.and_then(|callee| ctx[callee].arguments.get(index)) {
                self.link(PointerNode::Value(parameter.into()), argument);
            } else if only_reads(attributes, index)
                || libcalls::only_reads(name, index)
                || !ctx.call_memory(call).may_write()
                || is_lifetime_marker(ctx, call)
            {
                self.link(this, argument);
            } else {
                self.written.push(argument);
            }
        }
    }

    fn plain_slot(&mut self, ctx: &Context, address: Value) -> Option<Inst> {
        let slot = address.as_inst().filter(|&inst| ctx[inst].opcode == Opcode::Alloca)?;
        let is_whole = |ty: Type| ctx.is_pointer(ty) || ctx.as_ndarray(ty).is_some();
        let judge = |_, how| match how {
            PointerUse::Load(load) => Verdict::accept_if(is_whole(load.ty)),
            PointerUse::Store(store) => Verdict::accept_if(is_whole(ctx.type_of(store.value))),
            PointerUse::LifetimeMarker => Verdict::Accept,
            _ => Verdict::Reject,
        };
        let check = || all_uses(ctx, slot, judge);
        self.plain_slots.entry(slot).or_insert_with(check).then_some(slot)
    }
}

/// Whether `user` only compares an address, or takes the distance between two.
fn only_measures(ctx: &Context, user: Value) -> bool {
    let is_address = |value: &Value| value.as_inst().is_some_and(|it| ctx[it].opcode == Opcode::PtrToInt);
    user.as_inst().is_some_and(|user| match ctx[user].opcode {
        Opcode::ICmp => true,
        Opcode::Sub => ctx.operands(user).iter().all(is_address),
        _ => false,
    })
}

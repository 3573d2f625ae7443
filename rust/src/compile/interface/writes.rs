//! Which pointers the program may write through, so that a read-only buffer can be refused for them.
//!
//! The answer errs towards "may". It starts from each store and each escape, and flows back to where the
//! pointer came from: through calls, and through the stack slots of unoptimised code.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::compile::attributes::Attributes;
use crate::ir::*;

/// Functions of the C library, each with the argument from which on it only reads.
#[rustfmt::skip]
const READ_FROM: &[(&str, usize)] = &[
    ("atof", 0), ("atoi", 0), ("atol", 0), ("bcmp", 0), ("fopen", 0), ("memchr", 0), ("memcmp", 0), ("printf", 0),
    ("puts", 0), ("strchr", 0), ("strcmp", 0), ("strcspn", 0), ("strdup", 0), ("strlen", 0), ("strncmp", 0),
    ("strnlen", 0), ("strrchr", 0), ("strspn", 0), ("strstr", 0), ("write", 0), ("fprintf", 1), ("memcpy", 1),
    ("memmove", 1), ("snprintf", 1), ("sprintf", 1), ("strcat", 1), ("strcpy", 1), ("strncpy", 1),
];

pub struct Writes(FxHashSet<Value>);

#[derive(Default)]
struct Flow {
    /// Where each pointer may have come from.
    sources: FxHashMap<Node, Vec<Node>>,
    written: Vec<Node>,
    /// Whether each `alloca` is only ever the address of a pointer's load or store.
    plain_slots: FxHashMap<Inst, bool>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Value(Value),
    Result(Global),
    Content(Inst),
}

impl Writes {
    pub fn new(ctx: &Context, module: Module) -> Writes {
        let mut flow = Flow::default();
        for function in ctx.functions(module) {
            // Whoever calls it through a pointer may write to what it returns.
            let is_called =
                |slot| ctx.user(slot).as_inst().is_some_and(|it| ctx.called_function(it) == Some(function));
            if !ctx.uses(function).all(is_called) {
                flow.written.push(Node::Result(function));
            }
            ctx.function_insts(function).for_each(|inst| flow.visit(ctx, function, inst));
        }
        let held =
            ctx.globals(module).filter_map(|global| ctx.global_operand(global, GlobalSlot::Initializer));
        flow.written.extend(held.map(Node::Value));
        let mut reached = FxHashSet::default();
        while let Some(node) = flow.written.pop() {
            if let Node::Value(value) = node {
                if is_read_only(ctx, value) || !reached.insert(value) {
                    continue;
                }
                let parts = value.as_constant().map_or(&[][..], |constant| ctx.constant_operands(constant));
                flow.written.extend(parts.iter().copied().map(Node::Value));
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

fn only_reads(attributes: Attributes<'_>, index: usize) -> bool {
    let kinds = [AttrKind::ReadOnly, AttrKind::ReadNone, AttrKind::ByVal];
    kinds.into_iter().any(|kind| attributes.parameter(index, kind).is_some())
}

impl Flow {
    fn link(&mut self, to: Node, from: Node) {
        self.sources.entry(to).or_default().push(from);
    }

    fn visit(&mut self, ctx: &Context, function: Global, inst: Inst) {
        let (operands, this) = (ctx.operands(inst), Node::Value(inst.into()));
        let holds_pointer = |value: &Value| {
            let ty = ctx.type_of(*value);
            ctx.address_space(ty).is_some()
                || ctx.is_aggregate(ty)
                || value.as_constant().is_some_and(|it| ctx[it].module.is_some())
        };
        let pointers = operands.iter().copied().filter(holds_pointer).map(Node::Value);
        match ctx[inst].opcode {
            Opcode::ICmp => {}
            Opcode::Load => {
                if let Some(slot) = self.plain_slot(ctx, operands[0]) {
                    self.link(this, Node::Content(slot));
                }
            }
            Opcode::Store => match self.plain_slot(ctx, operands[1]) {
                Some(slot) => self.link(Node::Content(slot), Node::Value(operands[0])),
                None => self.written.extend(pointers),
            },
            Opcode::Ret => pointers.for_each(|pointer| self.link(Node::Result(function), pointer)),
            Opcode::PtrToInt | Opcode::PtrToAddr if ctx.users(inst).all(|user| measures(ctx, user)) => {}
            opcode if opcode.is_call() => self.visit_call(ctx, inst),
            Opcode::PtrToInt | Opcode::CmpXchg | Opcode::AtomicRmw | Opcode::VaArg => {
                self.written.extend(pointers)
            }
            _ => pointers.for_each(|pointer| self.link(this, pointer)),
        }
    }

    fn visit_call(&mut self, ctx: &Context, call: Inst) {
        let (this, attributes) = (Node::Value(call.into()), Attributes::of_call(ctx, call));
        let callee = ctx.called_function(call);
        let defined = callee.filter(|&callee| !ctx.is_declaration(callee));
        if let Some(callee) = defined {
            self.link(this, Node::Result(callee));
        }
        let name = callee.map_or(&[][..], |callee| ctx.name(callee));
        let read_from = READ_FROM.iter().find(|(known, _)| known.as_bytes() == name).map(|&(_, first)| first);
        for (index, &argument) in ctx.call_args(call).iter().enumerate() {
            let argument = Node::Value(argument);
            if let Some(&parameter) = defined.and_then(|callee| ctx[callee].arguments.get(index)) {
                self.link(Node::Value(parameter.into()), argument);
            } else if only_reads(attributes, index)
                || read_from.is_some_and(|first| index >= first)
                || !ctx.call_memory(call).may_write()
                || name.starts_with(b"llvm.lifetime.")
            {
                self.link(this, argument);
            } else {
                self.written.push(argument);
            }
        }
    }

    fn plain_slot(&mut self, ctx: &Context, address: Value) -> Option<Inst> {
        let slot = address.as_inst().filter(|&inst| ctx[inst].opcode == Opcode::Alloca)?;
        let is_plain = |user: Inst| match ctx[user].opcode {
            Opcode::Load => ctx.is_pointer(ctx[user].ty),
            Opcode::Store => {
                ctx.operand(user, 0) != address && ctx.is_pointer(ctx.type_of(ctx.operand(user, 0)))
            }
            _ => {
                matches!(ctx.called_intrinsic(user), Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd))
            }
        };
        let check = || ctx.users(slot).all(|user| user.as_inst().is_some_and(is_plain));
        self.plain_slots.entry(slot).or_insert_with(check).then_some(slot)
    }
}

/// Whether `user` only compares an address, or takes the distance between two.
fn measures(ctx: &Context, user: Value) -> bool {
    let is_address = |value: &Value| value.as_inst().is_some_and(|it| ctx[it].opcode == Opcode::PtrToInt);
    user.as_inst().is_some_and(|user| match ctx[user].opcode {
        Opcode::ICmp => true,
        Opcode::Sub => ctx.operands(user).iter().all(is_address),
        _ => false,
    })
}

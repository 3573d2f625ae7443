//! How values get from one place to another unchanged: through local variables, arguments and results.

use rustc_hash::FxHashMap;

use crate::analysis::pointer_uses::{PointerUse, Verdict, all_uses};
use crate::analysis::pointers::underlying_object;
use crate::ir::*;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Passage {
    Slot(Inst),
    Result(Global),
}

pub(super) struct Routes<'a> {
    ctx: &'a Context,
    variables: FxHashMap<Inst, bool>,
    only_called: FxHashMap<Global, bool>,
    returned: FxHashMap<Global, Option<usize>>,
}

impl<'a> Routes<'a> {
    pub fn new(ctx: &'a Context) -> Self {
        Routes {
            ctx,
            variables: FxHashMap::default(),
            only_called: FxHashMap::default(),
            returned: FxHashMap::default(),
        }
    }

    /// The values that go into a variable, or that a function returns.
    pub fn entries(&self, passage: Passage) -> Vec<Value> {
        let ctx = self.ctx;
        match passage {
            Passage::Slot(slot) => ctx.users(slot).filter_map(|it| Some(ctx.as_store(it)?.value)).collect(),
            Passage::Result(function) => {
                let ends = ctx.blocks(function).filter_map(|block| ctx.terminator(block));
                ends.filter(|&it| ctx[it].opcode == Opcode::Ret)
                    .flat_map(|it| ctx.operands(it))
                    .copied()
                    .collect()
            }
        }
    }

    /// The loads of a variable, or the calls of a function.
    pub fn exits(&self, passage: Passage) -> Vec<Value> {
        match passage {
            Passage::Slot(slot) => {
                self.ctx.users(slot).filter(|&it| self.ctx.as_load(it).is_some()).collect()
            }
            Passage::Result(function) => self.calls_of(function).map(Value::from).collect(),
        }
    }

    pub fn calls_of(&self, function: Global) -> impl Iterator<Item = Inst> + use<'a> {
        let ctx = self.ctx;
        ctx.uses(function).filter(move |&at| ctx.is_callee(at)).filter_map(move |at| ctx.user(at).as_inst())
    }

    pub fn parameter(&self, call: Inst, operand: usize) -> Option<Value> {
        let callee = self.ctx.called_function(call).filter(|&it| !self.ctx.is_declaration(it))?;
        self.ctx
            .call_args(call)
            .get(operand)
            .and(self.ctx[callee].arguments.get(operand))
            .map(|&it| it.into())
    }

    pub fn is_only_called(&mut self, function: Global) -> bool {
        let ctx = self.ctx;
        *self.only_called.entry(function).or_insert_with(|| ctx.uses(function).all(|at| ctx.is_callee(at)))
    }

    /// Whether all its callers are known.
    pub fn is_hidden(&mut self, function: Global) -> bool {
        self.ctx[function].props.linkage.is_local() && self.is_only_called(function)
    }

    /// The parameter that its one result is an offset from.
    pub fn returned_parameter(&mut self, function: Global) -> Option<usize> {
        if let Some(&known) = self.returned.get(&function) {
            return known;
        }
        let ctx = self.ctx;
        let only = |values: Vec<Value>| values.first().copied().filter(|_| values.len() == 1);
        let object = only(self.entries(Passage::Result(function))).map(|it| underlying_object(ctx, it));
        let slot = object.and_then(|it| self.variable(ctx.as_load(it)?.pointer));
        let object = slot.map_or(object, |slot| only(self.entries(Passage::Slot(slot))));
        let index = object.and_then(Value::as_argument).map(|argument| ctx[argument].index as usize);
        *self.returned.entry(function).or_insert(index)
    }

    /// The stack slot at `address`, if it is only ever loaded and stored whole, as unoptimised code's variables are.
    pub fn variable(&mut self, address: Value) -> Option<Inst> {
        let ctx = self.ctx;
        let (slot, ty) = (address.as_inst()?, ctx.as_alloca(address)?.allocated);
        let judge = |_, how| match how {
            PointerUse::Load(load) => Verdict::accept_if(load.ty == ty),
            PointerUse::Store(store) => Verdict::accept_if(ctx.type_of(store.value) == ty),
            PointerUse::LifetimeMarker => Verdict::Accept,
            _ => Verdict::Reject,
        };
        self.variables.entry(slot).or_insert_with(|| all_uses(ctx, slot, judge)).then_some(slot)
    }
}

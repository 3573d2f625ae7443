//! The steps that hold calls and accesses to their promises about memory and progress.

use std::sync::Arc;

use super::evident::{keeps_memory_promise, keeps_pointer_promise, touches_only_through};
use super::function::Lowering;
use crate::analysis::{DominatorTree, LoopInfo, loops::LOOP_HINTS};
use crate::interp::cell::Lane;
use crate::interp::code::{Argument, Reg, Step};
use crate::interp::image::Body;
use crate::interp::memory::{Access, TypeTag};
use crate::interp::promises::{CallPromise, PointerPromise, Scopes};
use crate::ir::attributes::payload::{Captures, MemoryEffects};
use crate::ir::{
    AttrKind, AttrSet, Attribute, Block, Context, Detail, Global, Inst, Intrinsic, MdKind, Opcode, Result,
    TailKind,
};

const TBAA: MdKind = MdKind::fixed("tbaa");
const CAPTURES_ALL: Captures = Captures(0xff);

/// What the steps of one function need to know of the whole.
#[derive(Default)]
pub(super) struct Conduct {
    is_watched: bool,
    has_stack_slots: bool,
    has_scopes: bool,
    loops: Option<LoopInfo>,
}

/// What all of `sets` promise of the pointer with this index.
pub(super) fn pointer_promise(ctx: &Context, sets: &[AttrSet], index: usize) -> PointerPromise {
    let mut promise = PointerPromise { index: index as u32, ..no_promise() };
    for attribute in sets.iter().flat_map(|&set| &ctx[set]) {
        match *attribute {
            Attribute::Flag(AttrKind::ReadNone) => promise.accesses = 0,
            Attribute::Flag(AttrKind::ReadOnly) => promise.accesses &= 1,
            Attribute::Flag(AttrKind::WriteOnly) => promise.accesses &= 2,
            Attribute::Flag(AttrKind::NoAlias) => promise.is_noalias = true,
            Attribute::Flag(AttrKind::NoFree) => promise.may_free = false,
            Attribute::Flag(AttrKind::DeadOnReturn) => promise.is_dead_on_return = true,
            Attribute::Int(AttrKind::Captures, bits) => promise.captures.0 &= bits,
            Attribute::Type(AttrKind::ByVal, _) => promise.is_by_value = true,
            Attribute::RangeList(ref ranges) => promise.initializes = ranges.clone(),
            _ => {}
        }
    }
    if promise.is_by_value {
        PointerPromise { index: promise.index, is_by_value: true, ..no_promise() }
    } else {
        promise
    }
}

fn no_promise() -> PointerPromise {
    PointerPromise {
        reg: 0,
        index: 0,
        accesses: 3,
        captures: CAPTURES_ALL,
        is_noalias: false,
        may_free: true,
        is_by_value: false,
        is_dead_on_return: false,
        initializes: Box::default(),
    }
}

fn says_something(promise: &PointerPromise) -> bool {
    *promise
        != PointerPromise {
            index: promise.index,
            reg: promise.reg,
            is_by_value: promise.is_by_value,
            ..no_promise()
        }
}

fn stated_memory(ctx: &Context, set: AttrSet) -> MemoryEffects {
    ctx.find_attr(set, AttrKind::Memory)
        .and_then(Attribute::int)
        .map_or(MemoryEffects::UNKNOWN, MemoryEffects)
}

impl CallPromise {
    /// Keeps the pointers that need a label. Returns whether anything is left to watch.
    fn trim(&mut self) -> bool {
        if self.memory == MemoryEffects::UNKNOWN {
            self.pointers.retain(says_something);
        }
        self.memory != MemoryEffects::UNKNOWN || !self.may_free || self.is_tail || !self.pointers.is_empty()
    }

    /// For a call that gets pointers in aggregates, vectors or variadic arguments, which take no label.
    fn allow_unlabelled_arguments(&mut self) {
        let either = self.memory.access(MemoryEffects::OTHER) | self.memory.access(MemoryEffects::ARGUMENTS);
        self.memory = self.memory.with(MemoryEffects::OTHER, either);
    }
}

impl Lowering<'_, '_> {
    /// Only the checker has a use for `initializes` and `dead_on_return`, which would slow many calls.
    fn promised_of_pointer(&self, sets: &[AttrSet], index: usize, reg: Reg) -> PointerPromise {
        let promise = PointerPromise { reg, ..pointer_promise(self.loader.ctx, sets, index) };
        match self.loader.examination {
            Some(_) => promise,
            None => PointerPromise { is_dead_on_return: false, initializes: Box::default(), ..promise },
        }
    }

    /// At the function's entry. What its code evidently keeps is not watched.
    pub(super) fn begin_conduct(&mut self, function: Global) -> Result<()> {
        let ctx = self.loader.ctx;
        let (attributes, mut has_loop_hints) = (ctx.attributes_of(function), false);
        for inst in ctx.function_insts(function) {
            self.conduct.has_stack_slots |= ctx[inst].opcode == Opcode::Alloca;
            if !ctx[ctx.inst_attachments(inst)].is_empty() {
                self.conduct.has_scopes = self.conduct.has_scopes || Scopes::of(ctx, inst).is_some();
                has_loop_hints |= ctx.attachment(inst, LOOP_HINTS).is_some();
            }
        }
        self.code.will_return = ctx.function_has(function, AttrKind::WillReturn);
        self.code.must_progress = ctx.function_has(function, AttrKind::MustProgress);
        self.loader.image.has_promises_to_end |= self.code.will_return || self.code.must_progress;
        if self.conduct.has_scopes || (has_loop_hints && !self.code.must_progress) {
            self.conduct.loops = Some(LoopInfo::new(&DominatorTree::new(ctx, function)));
        }
        if self.conduct.has_scopes {
            self.push(Step::ForgetScopes(Box::default()))?;
        }
        let frees = |inst: Inst| {
            ctx.as_call(inst).is_some() && ctx.may_write_memory(inst) && !ctx.call_has(inst, AttrKind::NoFree)
        };
        let mut promise = CallPromise {
            memory: stated_memory(ctx, attributes.function),
            may_free: !ctx.function_has(function, AttrKind::NoFree)
                || !ctx.function_insts(function).any(frees),
            is_tail: false,
            is_played: false,
            pointers: Vec::new(),
        };
        if promise.memory == MemoryEffects::UNKNOWN || keeps_memory_promise(ctx, function, promise.memory) {
            promise.memory = MemoryEffects::UNKNOWN;
        }
        if ctx.signature_of(function).vararg {
            promise.allow_unlabelled_arguments();
        }
        for (index, &parameter) in ctx[function].arguments.iter().enumerate() {
            let (reg, lane_map) = (self.reg(parameter.into())?, self.lane_map(ctx[parameter].ty)?);
            if lane_map.only_lane().is_some_and(Lane::is_pointer) {
                let mut pointer = self.promised_of_pointer(&[attributes.param(index)], index, reg);
                self.conduct.has_stack_slots |= pointer.is_by_value;
                if says_something(&pointer) && keeps_pointer_promise(ctx, parameter.into(), &pointer) {
                    (pointer.accesses, pointer.captures, pointer.may_free) = (3, CAPTURES_ALL, true);
                }
                pointer.is_noalias =
                    pointer.is_noalias && !touches_only_through(ctx, function, parameter.into());
                promise.pointers.push(pointer);
            } else if lane_map.runs.iter().any(|run| run.lane.is_pointer()) {
                promise.allow_unlabelled_arguments();
            }
        }
        self.conduct.is_watched = promise.trim();
        if self.conduct.is_watched { self.push(Step::Watch(Arc::new(promise))) } else { Ok(()) }
    }

    /// Before a `ret`.
    pub(super) fn end_conduct(&mut self, result: Reg, cells: u32) -> Result<()> {
        if self.conduct.is_watched { self.push(Step::EndWatch { result, cells }) } else { Ok(()) }
    }

    /// Before the steps of a block.
    pub(super) fn enter_block(&mut self, block: Block) -> Result<()> {
        // Optimisers put scopes on a loop for one pass through it, and do not say so. A source is held to
        // the letter, since optimisers rely on that as well.
        let is_header = self.conduct.loops.as_ref().is_some_and(|loops| loops.headed_by(block).is_some());
        if self.conduct.has_scopes && is_header && !self.loader.is_source() {
            self.push(Step::ForgetScopes(Box::default()))?;
        }
        Ok(())
    }

    /// After the steps of a block, which began at `start`.
    pub(super) fn leave_block(&mut self, block: Block, start: usize) {
        let (ctx, Some(loops)) = (self.loader.ctx, &self.conduct.loops) else { return };
        let mut nest = std::iter::successors(loops.innermost(block), |&it| loops.parent(it)).take(16);
        if nest.any(|it| loops.must_progress(ctx, it)) {
            self.code.loops_that_must_end.push(start..self.code.steps.len());
            self.loader.image.has_promises_to_end = true;
        }
    }

    /// Before a call. Returns whether it is watched, and then the pointers among `arguments` are copies.
    pub(super) fn watch_call(&mut self, inst: Inst, arguments: &mut [Argument]) -> Result<bool> {
        let ctx = self.loader.ctx;
        let site = &ctx[ctx.site_of(inst).attributes];
        if ctx.has_attr(site.function, AttrKind::WillReturn) {
            self.code.calls_that_will_return.insert(inst);
            self.loader.image.has_promises_to_end = true;
        }
        let is_tail =
            matches!(ctx[inst].detail, Detail::Call { tail: Some(TailKind::Tail | TailKind::MustTail), .. });
        let is_tail = is_tail && self.conduct.has_stack_slots && ctx.call_memory(inst) != MemoryEffects::NONE;
        let mut promise = CallPromise {
            memory: MemoryEffects::UNKNOWN,
            may_free: true,
            is_tail,
            is_played: false,
            pointers: Vec::new(),
        };
        let callee = ctx.called_function(inst);
        // The checker plays an unknown function, and learns from the watch what it may do.
        let (mut is_played, mut is_host) = (self.loader.examination.is_some() && callee.is_none(), false);
        if let Some(callee) =
            callee.filter(|&it| self.loader.is_outside(it) && !ctx.name(it).starts_with(b"llvm."))
        {
            self.loader.address(callee)?;
            let image = &self.loader.image;
            is_host = image
                .functions
                .get(&callee)
                .is_some_and(|&it| matches!(image.callees[it as usize].body, Body::Host));
            is_played = is_host && self.loader.examination.is_some();
        }
        promise.is_played = is_played;
        if is_host && !is_played {
            return Ok(false);
        }
        let theirs = callee.map_or(site, |callee| ctx.attributes_of(callee));
        // A definition is held to its own promises, and the library keeps its own.
        let lists = if is_played { &[site, theirs][..] } else { &[site] };
        let is_intrinsic = ctx.called_intrinsic(inst).is_some();
        if !is_intrinsic {
            let memory = lists
                .iter()
                .fold(promise.memory, |all, list| all.intersect(stated_memory(ctx, list.function)));
            let known = stated_memory(ctx, theirs.function);
            if is_played || callee.is_none() || known.intersect(memory) != known {
                promise.memory = memory;
            }
            if self.loader.is_source() && callee.is_some_and(|it| self.loader.is_outside(it)) {
                promise.memory = memory.intersect(known);
            }
            promise.may_free = !lists.iter().any(|list| ctx.has_attr(list.function, AttrKind::NoFree));
        }
        for (index, argument) in arguments.iter().enumerate() {
            if argument.lane_map.only_lane().is_some_and(Lane::is_pointer) {
                let sets: Vec<_> = lists.iter().map(|list| list.param(index)).collect();
                let mut pointer = self.promised_of_pointer(&sets, index, 0);
                // `llvm.memcpy` may copy a block onto itself, whatever its attributes say.
                pointer.is_noalias &= !is_intrinsic;
                promise.pointers.push(pointer);
            } else if argument.lane_map.runs.iter().any(|run| run.lane.is_pointer()) {
                promise.allow_unlabelled_arguments();
            }
        }
        if !is_played && !promise.trim() {
            return Ok(false);
        }
        for pointer in &mut promise.pointers {
            let argument = &mut arguments[pointer.index as usize];
            pointer.reg = self.scratch(1)?;
            self.copy(pointer.reg, argument.reg, 1)?;
            argument.reg = pointer.reg;
        }
        self.push(Step::Watch(Arc::new(promise)))?;
        Ok(true)
    }

    pub(super) fn type_tag(&mut self, inst: Inst) -> TypeTag {
        let ctx = self.loader.ctx;
        let node = ctx.attachment(inst, TBAA);
        node.map_or(0, |node| Arc::make_mut(&mut self.loader.memory.type_tags).intern(ctx, node))
    }

    /// Before an instruction: notes what others could see of it, and the accesses that have scopes.
    pub(super) fn announce(&mut self, inst: Inst) -> Result<()> {
        let ctx = self.loader.ctx;
        let intrinsic = if ctx[inst].opcode == Opcode::Call { ctx.called_intrinsic(inst) } else { None };
        let bulk = intrinsic.and_then(|_| crate::analysis::pointers::BulkWrite::of(ctx, inst));
        let is_volatile_bulk =
            bulk.is_some() && ctx.call_args(inst).get(3).is_some_and(|&it| !ctx.is_zero(it));
        if ctx[inst].detail.access().is_some_and(|it| !it.is_simple())
            || is_volatile_bulk
            || intrinsic == Some(Intrinsic::Sideeffect)
        {
            self.code.signals.insert(inst);
        }
        if !self.conduct.has_scopes {
            return Ok(());
        }
        if intrinsic == Some(Intrinsic::ExperimentalNoaliasScopeDecl) {
            let list = ctx.call_args(inst)[0].as_metadata();
            return self
                .push(Step::ForgetScopes(list.map_or(Vec::new(), |it| Scopes::listed(ctx, it)).into()));
        }
        let Some(scopes) = Scopes::of(ctx, inst).map(Arc::new) else { return Ok(()) };
        let mut size_of = |value| {
            let size = self.lane_map(ctx.type_of(value))?.size;
            self.number(64, size).map(|it| it.reg)
        };
        let (size, accesses) = match (ctx[inst].opcode, ctx.operands(inst), bulk) {
            (Opcode::Load, &[pointer], _) => (size_of(inst.into())?, vec![(pointer, Access::Read)]),
            (Opcode::Store, &[value, pointer], _)
            | (Opcode::AtomicRmw | Opcode::CmpXchg, &[pointer, value, ..], _) => {
                (size_of(value)?, vec![(pointer, Access::Write)])
            }
            (_, &[to, from, size, ..], Some(bulk)) => {
                let read = bulk.copies.then_some((from, Access::Read));
                (self.reg(size)?, read.into_iter().chain([(to, Access::Write)]).collect())
            }
            _ if ctx.may_read_memory(inst) || ctx.may_write_memory(inst) => {
                return self.approximate_in_source("alias scopes on a call");
            }
            _ => return Ok(()),
        };
        for (pointer, access) in accesses {
            let pointer = self.reg(pointer)?;
            self.push(Step::Scoped { pointer, size, access, scopes: scopes.clone() })?;
        }
        Ok(())
    }
}

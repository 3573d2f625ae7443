//! A function's body, laid out so that it can be copied many times without a look-up.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::can_move;
use super::slots::{is_fixed_slot, stale_slots};
use crate::ir::*;
use crate::transform::copying::cloning::drop_unique_metadata;
use crate::transform::copying::debug_info::{InlinedAt, append_records, copied_records};
use crate::transform::flow::phis::merge_values;

pub struct Body {
    function: Global,
    /// Each block, and which of the steps are its own.
    blocks: Vec<(Block, Range<usize>)>,
    steps: Vec<Step>,
    /// The arguments, the blocks, the instructions, and then what they use of the module. A copy starts with this
    /// table, and overwrites the first three with its own.
    values: Vec<Value>,
    /// The operands of all the steps, as places in `values`.
    operands: Vec<u32>,
    late_operands: Vec<LateOperand>,
    grows_stack: bool,
    /// The steps that are `stale_slots`.
    stale: Vec<usize>,
}

struct Step {
    inst: Inst,
    opcode: Opcode,
    ty: Type,
    flags: Flags,
    detail: Detail,
    operands: Range<usize>,
    is_fixed_slot: bool,
    /// It and the steps that follow, for a body that is copied often.
    stencil: Option<Box<Stencil>>,
}

/// An operand that is set once all is copied: a later instruction, or metadata that names a local value.
struct LateOperand {
    user: usize,
    index: usize,
    value: usize,
    is_wrapped: bool,
}

pub struct Destination {
    pub function: Global,
    pub block: Block,
    /// Only a body that `is_straight` may go before an instruction.
    pub before: Option<Inst>,
    /// Where the call is or would be, which tells whether the copy may run again.
    pub site: Block,
    pub location: Option<Md>,
    /// For the instructions that have none of their own.
    pub origin: Option<Origin>,
}

/// Where a copy returns: a block that is left open, and the result.
pub struct Exit {
    block: Block,
    pub result: Option<Value>,
    /// The `ret` that it stands for.
    ret: Inst,
}

/// Where a stack slot of `function` goes.
pub fn start_of(ctx: &Context, function: Global) -> Position {
    let entry = ctx[function].first.expect("a body");
    ctx[entry].first.map_or(Position::End(entry), Position::Before)
}

impl Body {
    /// The function must be a valid definition.
    pub fn of(ctx: &Context, function: Global) -> Body {
        let arguments = ctx[function].arguments.iter().map(|&argument| Value::from(argument));
        let blocks = ctx.blocks(function).map(Value::from);
        let values: Vec<Value> =
            arguments.chain(blocks).chain(ctx.function_insts(function).map(Value::from)).collect();
        let locals: FxHashMap<Value, usize> = values.iter().copied().zip(0..).collect();
        let (blocks, steps, operands, late_operands, stale) = Default::default();
        let mut body =
            Body { function, blocks, steps, values, operands, late_operands, grows_stack: false, stale };
        for block in ctx.blocks(function) {
            let start = body.steps.len();
            ctx.insts(block).for_each(|inst| body.add_step(ctx, inst, &locals));
            body.blocks.push((block, start..body.steps.len()));
        }
        if body.steps.iter().any(|it| it.is_fixed_slot) {
            let stale = stale_slots(ctx, function);
            body.stale = (0..body.steps.len()).filter(|&at| stale.contains(&body.steps[at].inst)).collect();
        }
        body
    }

    fn add_step(&mut self, ctx: &Context, inst: Inst, locals: &FxHashMap<Value, usize>) {
        let (user, start) = (locals[&inst.into()], self.operands.len());
        for (index, &operand) in ctx.operands(inst).iter().enumerate() {
            let local = locals.get(&operand).copied();
            let wrapped = match operand.as_metadata().map(|md| &ctx[md].content) {
                Some(Metadata::Value(named)) => locals.get(named).copied(),
                _ => None,
            };
            if let Some(value) = wrapped.or(local.filter(|&it| it >= user && ctx[inst].opcode != Opcode::Ret))
            {
                self.late_operands.push(LateOperand { user, index, value, is_wrapped: wrapped.is_some() });
            }
            self.operands.push(local.unwrap_or(self.values.len()) as u32);
            if local.is_none() {
                self.values.push(operand);
            }
        }
        let InstData { opcode, ty, flags, detail, .. } = ctx[inst];
        let (operands, is_fixed_slot) = (start..self.operands.len(), is_fixed_slot(ctx, self.function, inst));
        self.grows_stack |= opcode == Opcode::Alloca && !is_fixed_slot;
        self.steps.push(Step { inst, opcode, ty, flags, detail, operands, is_fixed_slot, stencil: None });
    }

    /// Makes each later copy quicker.
    pub fn cut_stencils(&mut self, ctx: &Context) {
        let first_inst = ctx[self.function].arguments.len() + self.blocks.len();
        let suits = |step: &Step| {
            step.opcode != Opcode::Ret && !step.is_fixed_slot && step.operands.len() <= Stencil::MOST_OPERANDS
        };
        let mut start = first_inst;
        for steps in self.steps.chunk_by_mut(|a, b| suits(a) && suits(b) && !a.opcode.is_terminator()) {
            if steps.len() > 1 {
                let mut stencil = Stencil::default();
                for (own_place, step) in (start..).zip(&*steps) {
                    let operand = |&place: &u32| match place as usize {
                        earlier if (start..own_place).contains(&earlier) => {
                            StencilOperand::Own(earlier - start)
                        }
                        _ => StencilOperand::Input(place),
                    };
                    let mut model = ctx[step.inst].clone();
                    model.detail = step.copied_detail();
                    stencil.push(&model, self.operands[step.operands.clone()].iter().map(operand));
                }
                steps[0].stencil = Some(Box::new(stencil));
            }
            start += steps.len();
        }
    }

    /// Whether the function still has these arguments, blocks, instructions and operands.
    pub fn is_current(&self, ctx: &Context) -> bool {
        let arguments = ctx[self.function].arguments.iter().map(|&it| Value::from(it));
        if !arguments.eq(self.values.iter().copied().take_while(|it| it.as_argument().is_some())) {
            return false;
        }
        let mut next_block = ctx[self.function].first;
        for (block, steps) in &self.blocks {
            if next_block != Some(*block) {
                return false;
            }
            let mut next = ctx[*block].first;
            for step in &self.steps[steps.clone()] {
                if next != Some(step.inst) || !self.is_unchanged(ctx, step) {
                    return false;
                }
                next = ctx[step.inst].next;
            }
            if next.is_some() {
                return false;
            }
            next_block = ctx[*block].next;
        }
        next_block.is_none() && !self.late_operands.iter().any(|it| it.is_wrapped)
    }

    #[inline(always)]
    fn is_unchanged(&self, ctx: &Context, step: &Step) -> bool {
        let (places, operands) = (&self.operands[step.operands.clone()], ctx.operands(step.inst));
        let is_there = |value: Value| value.as_global().is_none_or(|global| ctx[global].placed);
        let InstData { opcode, ty, flags, detail, .. } = ctx[step.inst];
        (opcode, ty, flags, detail) == (step.opcode, step.ty, step.flags, step.detail)
            // What a call may do also rests on its callee's attributes.
            && (opcode != Opcode::Call || can_move(ctx, step.inst))
            && places.len() == operands.len()
            && places
                .iter()
                .zip(operands)
                .all(|(&place, &it)| self.values[place as usize] == it && is_there(it))
    }

    /// About how much memory a copy takes.
    pub fn bytes(&self) -> usize {
        self.steps.len() * 2 * size_of::<InstData>()
    }

    pub fn has_branches(&self) -> bool {
        self.blocks.len() > 1
    }

    /// Whether it is one block that returns.
    pub fn is_straight(&self) -> bool {
        !self.has_branches() && self.steps.last().is_some_and(|last| last.opcode == Opcode::Ret)
    }

    /// Whether it takes stack space that is not in fixed slots.
    pub fn grows_stack(&self) -> bool {
        self.grows_stack
    }

    /// The steps whose slots get a `llvm.lifetime.start` in a copy at `block`. An entry block runs only once.
    fn restarted(&self, ctx: &Context, block: Block) -> &[usize] {
        let runs_once = || ctx[block].function.is_some_and(|it| ctx[it].first == Some(block));
        if self.stale.is_empty() || runs_once() { &[] } else { &self.stale }
    }

    pub fn restarts_slots(&self, ctx: &Context, block: Block) -> bool {
        !self.restarted(ctx, block).is_empty()
    }

    /// Declares what a copy at `block` needs for that, so that making it can't fail.
    pub fn declare_restarts(&self, ctx: &mut Context, module: Module, block: Block) -> Result<()> {
        self.restarted(ctx, block).iter().try_for_each(|&at| {
            ctx.declare_intrinsic(module, Intrinsic::LifetimeStart, &[self.steps[at].ty]).map(drop)
        })
    }

    /// Copies the entry block to the destination, and the others to new blocks after that. Names stay behind.
    pub fn copy(&self, ctx: &mut Context, to: &Destination, args: &[Value]) -> SmallVec<[Exit; 2]> {
        let mut values = self.values.clone();
        values[..args.len()].copy_from_slice(args);
        let (first_inst, following) = (args.len() + self.blocks.len(), ctx[to.block].next);
        values[args.len()] = to.block.into();
        values[args.len() + 1..first_inst].fill_with(|| ctx.add_block(to.function, b"", following).into());
        let (mut returns, mut block) = (SmallVec::<[(Block, &Step); 2]>::new(), to.block);
        let mut restarted = self.restarted(ctx, to.site).iter().peekable();
        for (_, steps) in &self.blocks {
            let mut index = steps.start;
            while index < steps.end {
                let (step, place) = (&self.steps[index], first_inst + index);
                index += if let Some(stencil) = step.stencil.as_ref().filter(|_| to.before.is_none())
                    && let Some(first) = ctx.append_stencil(block, stencil, &values)
                {
                    let copies = &mut values[place..][..stencil.count()];
                    (first.index()..).zip(copies).for_each(|(id, copy)| *copy = Inst::at(id).into());
                    stencil.count()
                } else if step.opcode == Opcode::Ret {
                    returns.push((block, step));
                    1
                } else {
                    values[place] = self.copy_step(ctx, to, block, step, &values).into();
                    if restarted.next_if_eq(&&index).is_some() {
                        to.restart(ctx, block, values[place], step.inst);
                    }
                    1
                };
            }
            block = ctx[block].next.unwrap_or(block);
        }
        for &LateOperand { user, index, value, is_wrapped } in &self.late_operands {
            let value = if is_wrapped { ctx.md_value(values[value]).into() } else { values[value] };
            ctx.set_operand(values[user].as_inst().expect("a step's copy"), index, value);
        }
        if to.location.is_some() || to.origin.is_some() || ctx.may_have_attachments_or_origins() {
            for (step, copy) in
                self.steps.iter().zip(&values[first_inst..]).filter(|it| it.0.opcode != Opcode::Ret)
            {
                to.annotate(ctx, copy.as_inst().expect("a step's copy"), step.inst);
            }
        }
        if let Some(call) = to.location {
            self.carry_debug_info(ctx, InlinedAt::new(call), &values, first_inst);
        }
        let result =
            |step: &Step| self.operands[step.operands.clone()].first().map(|&it| values[it as usize]);
        returns.iter().map(|&(block, step)| Exit { block, result: result(step), ret: step.inst }).collect()
    }

    /// Gives each copy its original's location and records, as inlined at the call. `values` is a copy's table.
    fn carry_debug_info(
        &self,
        ctx: &mut Context,
        mut inlined: InlinedAt,
        values: &[Value],
        first_inst: usize,
    ) {
        let locals = self.values.iter().zip(values).take(first_inst + self.steps.len());
        let has_records = ctx.has_debug_records();
        let copies: FxHashMap<&Value, &Value> = locals.take_while(|_| has_records).collect();
        // What is neither copied nor a constant is detached.
        let copy_of = |ctx: &mut Context, value: Value| match copies.get(&value) {
            Some(&&copy) => copy,
            None if value.is_constant() => value,
            None => ctx.poison(ctx.type_of(value)),
        };
        // A slot's copy is elsewhere, so its records wait for the next instruction. Those before a `ret` end with it.
        let mut waiting = Vec::new();
        for (step, &copy) in self.steps.iter().zip(&values[first_inst..]) {
            let Some(inst) = copy.as_inst().filter(|_| step.opcode != Opcode::Ret) else {
                waiting.clear();
                continue;
            };
            if let Some(location) = ctx.location(step.inst).and_then(|it| inlined.location(ctx, it)) {
                ctx.set_location(inst, Some(location));
            }
            if has_records {
                let records = copied_records(ctx, step.inst, &copy_of);
                waiting.extend(records.into_iter().filter_map(|it| inlined.record(ctx, it)));
            }
            if !step.is_fixed_slot {
                append_records(ctx, copy, std::mem::take(&mut waiting));
            }
        }
    }

    #[inline(always)]
    fn copy_step(
        &self,
        ctx: &mut Context,
        to: &Destination,
        block: Block,
        step: &Step,
        values: &[Value],
    ) -> Inst {
        let (&Step { opcode, ty, flags, .. }, detail) = (step, step.copied_detail());
        let operands = self.operands[step.operands.clone()].iter().map(|&place| values[place as usize]);
        let position = if step.is_fixed_slot {
            Some(start_of(ctx, to.function))
        } else {
            to.before.map(Position::Before)
        };
        match position {
            None => ctx.append_inst(block, opcode, ty, operands, flags, detail),
            Some(position) => {
                let operands: SmallVec<[Value; 8]> = operands.collect();
                Builder::new(ctx, position).insert(opcode, ty, &operands, flags, detail)
            }
        }
    }
}

impl Step {
    /// `tail` promises to touch no slot of the function, which now has more.
    fn copied_detail(&self) -> Detail {
        let mut detail = self.detail;
        if let Detail::Call { tail: tail @ Some(TailKind::Tail), .. } = &mut detail {
            *tail = None;
        }
        detail
    }
}

impl Destination {
    /// No `llvm.lifetime.end` answers it: the slot's room is kept, and no way out of the copy needs code.
    fn restart(&self, ctx: &mut Context, block: Block, slot: Value, original: Inst) {
        let mut builder = Builder::new(ctx, self.before.map_or(Position::End(block), Position::Before));
        if let Some(marker) =
            builder.intrinsic(Intrinsic::LifetimeStart, &[slot]).ok().and_then(Value::as_inst)
        {
            self.stamp(ctx, marker, original);
        }
    }

    fn annotate(&self, ctx: &mut Context, copy: Inst, original: Inst) {
        // A terminator's hints name source locations of the original.
        if !ctx.inst_attachments(original).is_empty() && !ctx[original].opcode.is_terminator() {
            ctx.set_attachments(copy, ctx.inst_attachments(original));
            drop_unique_metadata(ctx, copy);
        }
        self.stamp(ctx, copy, original);
    }

    /// Gives a new instruction its source location and its origin.
    #[inline(always)]
    fn stamp(&self, ctx: &mut Context, copy: Inst, original: Inst) {
        if self.location.is_some() {
            ctx.set_location(copy, self.location);
        }
        if let Some(origin) = ctx.origin(original).or(self.origin.as_ref()) {
            ctx.set_origin(copy, origin.clone());
        }
    }

    /// Leads the exits to `after`, and gives the result there, unless `ty` is `void`.
    pub fn join(&self, ctx: &mut Context, exits: &[Exit], after: Block, ty: Type) -> Option<Value> {
        for exit in exits {
            let branch = Unchecked::new(ctx, Position::End(exit.block)).br(after);
            self.stamp(ctx, branch, exit.ret);
        }
        let results: SmallVec<[_; 2]> = exits.iter().filter_map(|it| Some((it.result?, it.block))).collect();
        match results[..] {
            _ if ty == Type::VOID => None,
            [] => Some(ctx.poison(ty)),
            [(only, _)] => Some(only),
            _ => {
                let merged = merge_values(ctx, after, ty, &results);
                self.stamp(ctx, merged.as_inst()?, exits[0].ret);
                Some(merged)
            }
        }
    }
}

//! From a pointer back to where its object became known, and the record that it has from there.

use rustc_hash::FxHashMap;

use super::branches::Branching;
use super::emit::Emit;
use super::function::FunctionChecker;
use super::leaves::{Leaf, member_at, offset_of_path};
use crate::compile::attributes::Attributes;
use crate::compile::helpers::THREAD_LOCAL;
use crate::compile::objects::WORD;
use crate::ir::*;
use crate::transform::phis::insert_phi;

/// If the origins of a function's phis have not settled by then, each phi is its own.
const MOST_ROUNDS: usize = 8;

#[derive(Default)]
pub struct Origins {
    /// Through all that has one source.
    derived: FxHashMap<Leaf, Leaf>,
    /// For a phi or a `select` whose choices all have one origin.
    merged: FxHashMap<Value, Leaf>,
}

/// An object whose bounds need no record.
#[derive(Clone, Copy)]
pub struct Fixed {
    pub base: Value,
    pub size: u64,
    pub is_writable: bool,
}

impl super::Checker {
    pub(super) fn fixed(&self, ctx: &Context, base: Value) -> Option<Fixed> {
        let sized = |ty| (!ctx.is_scalable(ty)).then(|| self.layout.size_of(ctx, ty));
        let (size, is_writable) = match base.kind() {
            ValueKind::Global(global) => self.extent(ctx, global)?,
            ValueKind::Argument(it) => {
                let attributes = Attributes::of_function(ctx, ctx[it].function?);
                (sized(attributes.copied_type(ctx[it].index as usize)?)?, true)
            }
            ValueKind::Inst(inst) if ctx[inst].opcode == Opcode::Alloca => {
                (ctx.alloca_size(inst, &self.layout)?, true)
            }
            ValueKind::Inst(inst) if ctx.name(ctx.called_function(inst)?) == THREAD_LOCAL.as_bytes() => {
                self.extent(ctx, ctx.operand(inst, 2).as_global()?)?
            }
            _ => return None,
        };
        Some(Fixed { base, size: size.min(i64::MAX as u64), is_writable })
    }
}

impl FunctionChecker<'_> {
    /// The one pointer that `leaf` is made from, if there is one.
    fn source(&mut self, (value, offset): Leaf) -> Option<Leaf> {
        let (ctx, layout) = (&mut *self.ctx, &self.module.layout);
        if let Some(Gep { base, .. }) = ctx.as_gep(value) {
            return Some((base, if ctx.is_pointer(ctx.type_of(base)) { 0 } else { offset }));
        }
        let (opcode, operands) = match value.kind() {
            ValueKind::Inst(inst) => (ctx[inst].opcode, ctx.operands(inst)),
            ValueKind::Global(global) if ctx[global].props.kind == GlobalKind::Alias => {
                return Some((ctx.global_operand(global, GlobalSlot::Initializer)?, 0));
            }
            ValueKind::Constant(constant) => match &ctx[constant].kind {
                ConstantKind::Expr(expr) if expr.opcode.is_cast() => {
                    (expr.opcode, ctx.constant_operands(constant))
                }
                _ => {
                    let (index, start) = member_at(ctx, layout, ctx.type_of(value), offset)?;
                    return Some((ctx.constant_element(value, index)?, offset - start));
                }
            },
            _ => return None,
        };
        let first = *operands.first()?;
        let lane_of = |index: Value| {
            let count = ctx.element_count(ctx.type_of(first))?;
            Some(ctx.as_int(index)?.to_u64().filter(|&it| it < count).unwrap_or(0) * WORD)
        };
        let source = match opcode {
            Opcode::Freeze | Opcode::BitCast | Opcode::AddrSpaceCast => (first, offset),
            Opcode::ExtractValue => (
                first,
                offset + offset_of_path(ctx, layout, ctx.type_of(first), ctx.indices_of(value.as_inst()?)),
            ),
            Opcode::InsertValue => {
                let start = offset_of_path(ctx, layout, ctx.type_of(first), ctx.indices_of(value.as_inst()?));
                let inner = offset
                    .checked_sub(start)
                    .filter(|&it| it < layout.size_of(ctx, ctx.type_of(operands[1])));
                inner.map_or((first, offset), |inner| (operands[1], inner))
            }
            Opcode::ExtractElement => (first, lane_of(operands[1])?),
            Opcode::InsertElement if lane_of(operands[2])? == offset => (operands[1], 0),
            Opcode::InsertElement => (first, offset),
            Opcode::ShuffleVector => {
                let count = ctx.element_count(ctx.type_of(first))?;
                let lane = u64::from(*ctx.indices_of(value.as_inst()?).get((offset / WORD) as usize)?);
                (*operands.get((lane / count) as usize).unwrap_or(&first), lane % count * WORD)
            }
            Opcode::Call | Opcode::Invoke
                if self.module.callee(ctx, value.as_inst()?).never_loses_first() =>
            {
                (first, offset)
            }
            _ => return None,
        };
        let ty = ctx.type_of(source.0);
        (!ctx.is_scalable(ty) && self.module.leaves.has_any(ctx, ty)).then_some(source)
    }

    fn derived_origin(&mut self, leaf: Leaf) -> Leaf {
        /// So that a long chain is walked once, and a short one costs no memory.
        const NOTED_EVERY: usize = 4;
        let (mut origin, mut passed, mut steps) = (leaf, Vec::new(), 0);
        while let Some(source) = self.source(origin) {
            steps += 1;
            if let Some(&known) = self.origins.derived.get(&origin) {
                origin = known;
                break;
            }
            passed.extend((steps % NOTED_EVERY == 0).then_some(origin));
            origin = source;
        }
        self.origins.derived.extend(passed.into_iter().map(|it| (it, origin)));
        origin
    }

    pub fn origin(&mut self, leaf: Leaf) -> Leaf {
        let origin = self.derived_origin(leaf);
        self.origins.merged.get(&origin.0).copied().unwrap_or(origin)
    }

    fn choices(&self, merge: Inst) -> Vec<Value> {
        match self.ctx.as_select(merge) {
            Some(select) => vec![select.then, select.otherwise],
            None => self.ctx.incoming(merge).map(|(value, _)| value).collect(),
        }
    }

    /// A pointer that a loop steps keeps its object. Each phi is taken to, until one of its choices says otherwise.
    pub fn find_merged_origins(&mut self) {
        let blocks = self.dominators.cfg().reverse_postorder().iter();
        let is_merge = |&it: &Inst| {
            matches!(self.ctx[it].opcode, Opcode::Phi | Opcode::Select) && self.ctx[it].ty == Type::PTR
        };
        let merges: Vec<Inst> = blocks.flat_map(|&it| self.ctx.insts(it)).filter(is_merge).collect();
        let mut origins: FxHashMap<Value, Option<Leaf>> =
            merges.iter().map(|&it| (it.into(), None)).collect();
        let choices =
            |&merge: &Inst| self.choices(merge).into_iter().map(|it| self.derived_origin((it, 0))).collect();
        let choices: Vec<Vec<Leaf>> = merges.iter().map(choices).collect();
        for _ in 0..MOST_ROUNDS {
            let mut has_changed = false;
            for (&merge, choices) in merges.iter().zip(&choices) {
                let own = (Value::from(merge), 0);
                let mut known = choices
                    .iter()
                    .filter_map(|it| origins.get(&it.0).copied().unwrap_or(Some(*it)))
                    .filter(|&it| it != own);
                let origin = known.next().map(|first| if known.all(|it| it == first) { first } else { own });
                has_changed |= origins.insert(own.0, origin) != Some(origin);
            }
            if !has_changed {
                self.origins.merged =
                    origins.into_iter().filter_map(|(merge, it)| Some((merge, it?))).collect();
                return;
            }
        }
    }

    /// The record of a pointer, for use at `before`.
    pub fn record(&mut self, leaf: Leaf, before: Inst) -> Value {
        let origin @ (value, offset) = self.origin(leaf);
        if let Some(&record) = self.records.get(&origin) {
            return record;
        }
        let mut e = Emit::at(self.ctx, self.module.module, Position::Before(before));
        let opcode = match value.kind() {
            ValueKind::Global(global) => return self.module.record_of_global(&mut e, global),
            ValueKind::Inst(inst) => e.ctx[inst].opcode,
            ValueKind::Argument(_) if self.copied_from.contains_key(&value) => Opcode::Alloca,
            _ if e.ctx.is_zero(value) || e.ctx.is_undef_or_poison(value) => return e.null_record(),
            _ => return e.unknown_record(),
        };
        let record = match opcode {
            Opcode::Alloca => self.record_of_slot(value),
            Opcode::CallBr | Opcode::LandingPad => e.unknown_record(),
            Opcode::Call if self.module.fixed(e.ctx, value).is_some() => e.unknown_record(),
            _ if e.ctx.is_scalable(e.ctx.type_of(value)) => e.unknown_record(),
            Opcode::Phi => {
                let block = value.as_inst().and_then(|it| e.ctx[it].block).expect("a placed phi");
                let phi = insert_phi(self.ctx, block, Type::PTR);
                self.promised.push((origin, phi));
                phi.into()
            }
            Opcode::Select | Opcode::ExtractElement | Opcode::InsertElement => self.promise(origin),
            Opcode::Call if self.module.callee(e.ctx, value.as_inst().expect("a call")).returns_first() => {
                self.promise(origin)
            }
            Opcode::Load | Opcode::CmpXchg | Opcode::AtomicRmw if self.module.tracks_memory => {
                self.promise(origin)
            }
            _ => {
                let mut e = self.after(value);
                let pointer = e.pointer_in(value, offset);
                let address = e.frozen_address(pointer);
                e.foreign_record(address)
            }
        };
        self.records.insert(origin, record);
        record
    }

    fn promise(&mut self, origin: Leaf) -> Value {
        let placeholder = self.after(origin.0).placeholder(Type::PTR);
        self.placeholders.push(placeholder);
        self.promised.push((origin, placeholder));
        placeholder.into()
    }

    /// An undefined condition or index must pick the same for a pointer and for its record.
    fn settled_operand(&mut self, inst: Inst, index: usize) -> Value {
        let operand = self.ctx.operand(inst, index);
        if self.ctx.match_inst(operand, Opcode::Freeze).is_some() {
            return operand;
        }
        let frozen = self.before(inst).unary(Opcode::Freeze, operand);
        self.ctx.set_operand(inst, index, frozen);
        frozen
    }

    pub fn keep_promise(&mut self, (value, offset): Leaf, promise: Inst) {
        let inst = value.as_inst().expect("an instruction");
        let operands = self.ctx.operands(inst).to_vec();
        let record = match self.ctx[inst].opcode {
            Opcode::Phi => {
                let mut by_block = FxHashMap::default();
                for (choice, from) in self.ctx.incoming(inst).collect::<Vec<_>>() {
                    let end = self.first_terminator(from);
                    let record = *by_block.entry(from).or_insert_with(|| self.record((choice, offset), end));
                    self.ctx.push_incoming(promise, record, from);
                }
                return;
            }
            Opcode::Select => {
                let mut condition = self.settled_operand(inst, 0);
                let [then, otherwise] = [1, 2].map(|it| self.record((operands[it], offset), promise));
                let mut e = self.before(promise);
                if e.ctx.type_of(condition) != Type::I1 {
                    condition = e.lane(condition, offset / WORD);
                }
                e.select(condition, then, otherwise)
            }
            Opcode::Call => {
                let found = self.record((operands[0], offset), promise);
                let mut e = self.before(promise);
                let (is_null, null) = (e.is_zero(value), e.null_record());
                e.select(is_null, null, found)
            }
            Opcode::InsertElement => {
                let index = self.settled_operand(inst, 2);
                let [old, new] = [(operands[0], offset), (operands[1], 0)].map(|it| self.record(it, promise));
                self.pick_lane(promise, index, offset / WORD, new, old)
            }
            Opcode::ExtractElement => {
                let (index, mut record) =
                    (self.settled_operand(inst, 1), self.before(promise).unknown_record());
                for &lane in self.module.leaves.of(self.ctx, self.ctx.type_of(operands[0])).iter() {
                    let choice = self.record((operands[0], lane), promise);
                    record = self.pick_lane(promise, index, lane / WORD, choice, record);
                }
                record
            }
            _ => {
                let (container, place) = (self.container(inst, offset, promise), &mut self.before(promise));
                let pointer = place.pointer_in(value, offset);
                let pointer = place.frozen_address(pointer);
                match container {
                    Some(container) => {
                        let link = self.link(inst);
                        self.branchings.insert(promise, Branching::Lookup { container, pointer, link });
                        return;
                    }
                    None => place.foreign_record(pointer),
                }
            }
        };
        self.ctx.set_operand(promise, 0, record);
    }

    /// An `invoke` that has been replaced still lies after the new one.
    fn first_terminator(&self, block: Block) -> Inst {
        let last = self.ctx[block].last.expect("a terminator");
        self.ctx[last].previous.filter(|&it| self.ctx[it].opcode == Opcode::Invoke).unwrap_or(last)
    }

    fn pick_lane(&mut self, before: Inst, index: Value, lane: u64, then: Value, otherwise: Value) -> Value {
        let mut e = self.before(before);
        let index = e.widen(index);
        let is_it = e.compare(IntPredicate::Eq, index, lane as i64);
        e.select(is_it, then, otherwise)
    }
}

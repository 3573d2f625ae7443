//! What goes with each kind of call, and with a return.

pub(super) mod bodies;
mod frames;

use rustc_hash::{FxHashMap, FxHashSet};

use self::bodies::{FIRST_SENT_RESULT, receive_result, send, take_apart, widened_attributes};
use super::Checker;
use super::callees::{Bulk, Callee, Heap, Lanes, Masked, is_forced_tail_call};
use super::emit::Emit;
use super::function::FunctionChecker;
use super::uses::copy_of_numbers;
use crate::analysis::libcalls::PointerRole;
use crate::compile::attributes::{Attributes, returns_twice};
use crate::compile::guards::places::Places;
use crate::compile::objects::{self, MOST_SENT, WORD, field};
use crate::ir::*;
use crate::transform::phis::{add_incoming_like, merge_values};

impl Checker {
    /// Gives each `invoke` a block of its own for its result, and each indirect call a twin that is to call the callee's
    /// body. Returns the branch that chooses, with its call; and the twins.
    pub(super) fn fork_indirect_calls(
        &mut self,
        ctx: &mut Context,
        function: Global,
        places: &mut Places,
    ) -> (FxHashMap<Inst, Inst>, FxHashSet<Inst>) {
        let (mut forks, mut twins) = (FxHashMap::default(), FxHashSet::default());
        let calls: Vec<Inst> = ctx.function_insts(function).filter(|&it| ctx[it].opcode.is_call()).collect();
        for call in calls.into_iter().rev() {
            let head = ctx[call].block.expect("placed");
            if ctx[call].opcode == Opcode::Invoke && self.leaves.has_any(ctx, ctx[call].ty) {
                ctx.split_edge(head, edge(ctx, call, NORMAL));
            }
            let ty = ctx.as_call(call).expect("a call").function_type;
            if self.callee(ctx, call) == Callee::Indirect && self.body_type(ctx, call.into(), ty).is_some() {
                let (branch, twin) = fork(ctx, self.module, function, call);
                places.add_copy(ctx, twin, call);
                forks.insert(branch, call);
                twins.insert(twin);
            }
        }
        (forks, twins)
    }
}

const NORMAL: usize = 0;
const UNWIND: usize = 1;

fn edge(ctx: &Context, invoke: Inst, which: usize) -> Block {
    ctx.inst_successors(invoke).nth(which).expect("an invoke has two")
}

/// Returns the branch, which leads first to the twin.
fn fork(ctx: &mut Context, module: Module, function: Global, call: Inst) -> (Inst, Inst) {
    let (head, is_invoke) = (ctx[call].block.expect("placed"), ctx[call].opcode == Opcode::Invoke);
    let join = match is_invoke {
        true => ctx.split_edge(head, edge(ctx, call, NORMAL)),
        false => ctx.split_block(ctx[call].next.expect("no terminator")),
    };
    let (foreign, own) = (ctx.split_block(call), ctx.add_block(function, b"", ctx[head].next));
    let operands = ctx.operands(call).to_vec();
    let twin = ctx.clone_inst_with(call, &operands);
    ctx.place_inst(twin, Position::End(own));
    let mut ends = [own, foreign];
    if is_invoke {
        add_incoming_like(ctx, edge(ctx, call, UNWIND), own, foreign);
        ends = ends.map(|it| ctx.split_edge(it, join));
    } else {
        Emit::at(ctx, module, Position::End(own)).br(join);
    }
    if ctx.is_used(call) {
        let result = merge_values(ctx, join, ctx[call].ty, &[(twin.into(), ends[0])]);
        ctx.replace_uses(call, result);
        ctx.push_incoming(result.as_inst().expect("a phi"), call.into(), ends[1]);
    }
    ctx.delete_inst(ctx.terminator(head).expect("splitting adds a branch"));
    let undecided = ctx.const_bool(false);
    (Emit::at(ctx, module, Position::End(head)).cond_br(undecided, own, foreign), twin)
}

impl FunctionChecker<'_> {
    pub fn test_callee(&mut self, branch: Inst, call: Inst) {
        let Call { callee, function_type, .. } = self.ctx.as_call(call).expect("a call");
        let record = self.record((callee, 0), branch);
        let mut e = Emit::at(self.ctx, self.module.module, Position::Before(branch));
        let (stamp, wanted) = (
            e.read(Type::I64, record, field::STAMP),
            self.module.stamp_for(&mut e, call.into(), function_type),
        );
        let has_body = e.icmp(IntPredicate::Eq, stamp, wanted);
        self.ctx.set_operand(branch, Branch::CONDITION, has_body);
    }

    pub fn visit_call(&mut self, call: Inst) {
        let callee = self.module.callee(self.ctx, call);
        if callee == Callee::Derives || callee == Callee::Inert && !self.ctx.has_side_effects(call) {
            return;
        }
        let arguments = self.ctx.call_args(call).to_vec();
        for (index, &argument) in arguments.iter().enumerate() {
            if let Some(ty) = Attributes::of_call(self.ctx, call).copied_type(index) {
                self.check(call, argument, self.module.layout.size_of(self.ctx, ty), false);
            }
        }
        self.flush_checks();
        match callee {
            Callee::Own(function) => match self.module.bodies.get(&function) {
                Some(&body) => self.call_body(call, body.into(), self.ctx[body].props.value_type),
                None => self.send_records(call, &arguments),
            },
            Callee::Indirect if self.body_calls.contains(&call) => self.call_indirect_body(call, &arguments),
            Callee::Indirect | Callee::Foreign => self.call_foreign(call, &arguments),
            Callee::Heap(heap) => self.call_heap(call, heap, &arguments),
            Callee::Bulk(bulk) => self.check_bulk(call, bulk, &arguments),
            Callee::Masked(masked) => self.check_masked(call, masked, &arguments),
            Callee::Library(PointerRole::Borrows) => arguments.iter().for_each(|&it| self.escape(it, call)),
            Callee::Library(_) | Callee::Derives | Callee::Inert => {}
        }
        if self.ctx.called_intrinsic(call) == Some(Intrinsic::Stackrestore) {
            self.slots.restores.push(call);
        } else if returns_twice(self.ctx, call) {
            self.slots.landings.push(call);
        }
        if callee.may_free(&self.module.freeing) {
            self.begin_epoch(call);
        }
    }

    fn call_foreign(&mut self, call: Inst, arguments: &[Value]) {
        let callee = self.ctx.callee(call);
        let is_weak = callee.as_global().is_some_and(|it| self.ctx[it].props.linkage.may_be_null());
        let is_assembly = matches!(self.ctx.constant_kind(callee), Some(ConstantKind::InlineAsm(_)));
        if is_weak || callee.as_global().is_none() && !is_assembly {
            self.check_callee(call);
        }
        for &argument in arguments {
            for &offset in self.module.leaves.of(self.ctx, self.ctx.type_of(argument)).iter() {
                let record = self.record((argument, offset), call);
                self.expose((argument, offset), record, call);
            }
        }
    }

    fn call_indirect_body(&mut self, call: Inst, arguments: &[Value]) {
        let Call { callee, function_type, .. } = self.ctx.as_call(call).expect("a call");
        let ty = self.module.body_type(self.ctx, call.into(), function_type).expect("it was forked");
        if self.module.manifest.has_links {
            arguments.iter().for_each(|&it| self.escape(it, call));
        }
        let record = self.record((callee, 0), call);
        let body = self.before(call).read(Type::PTR, record, field::BODY);
        self.call_body(call, body, ty);
    }

    fn call_body(&mut self, call: Inst, body: Value, body_type: Type) {
        let Detail::Call { function_type, site, tail } = self.ctx[call].detail else {
            unreachable!("a call")
        };
        let (mut operands, types) = (
            self.ctx.operands(call).to_vec(),
            self.ctx.signature(function_type).expect("a type").params.clone(),
        );
        let mut hidden = Vec::new();
        for it in self.module.passed(self.ctx, call.into(), &types) {
            hidden.push(self.record((operands[it.parameter], it.offset), call));
            hidden.extend(it.is_copied.then(|| self.offset_in_object(operands[it.parameter], call)));
        }
        *operands.last_mut().expect("a callee") = body;
        operands.splice(types.len()..types.len(), hidden);
        let attributes = widened_attributes(self.ctx, call.into(), function_type, body_type);
        let site = self.ctx.call_site(CallSite { attributes, ..self.ctx[site].clone() });
        // A record may lie in this frame.
        let detail =
            Detail::Call { function_type: body_type, site, tail: tail.filter(|&it| it == TailKind::NoTail) };
        let (opcode, ty, result) =
            (self.ctx[call].opcode, self.ctx[call].ty, self.ctx.signature(body_type).expect("a type").ret);
        let flags = if ty == result { self.ctx[call].flags } else { Flags::NONE };
        let new = self.before(call).inst(opcode, result, &operands, flags, detail);
        self.places.add_copy(self.ctx, new, call);
        let offsets = self.module.leaves.of(self.ctx, ty);
        let (value, records) = take_apart(&mut self.after(new.into()), new.into(), ty, &offsets);
        self.records.extend(records.into_iter().map(|(offset, record)| ((call.into(), offset), record)));
        self.replaced.push((call, (ty != Type::VOID).then_some(value)));
    }

    /// For a function of this module's that has no body.
    fn send_records(&mut self, call: Inst, arguments: &[Value]) {
        let ty = self.ctx.as_call(call).expect("a call").function_type;
        let types = self.ctx.signature(ty).expect("a type").params.clone();
        for (number, it) in self.module.passed(self.ctx, call.into(), &types).into_iter().enumerate() {
            let leaf = (arguments[it.parameter], it.offset);
            let record = self.record(leaf, call);
            send(
                &mut self.before(call),
                number,
                if it.is_copied { 0 } else { FIRST_SENT_RESULT },
                leaf,
                record,
            );
        }
        arguments[types.len()..].iter().for_each(|&it| self.escape(it, call));
        let offsets = self.module.leaves.of(self.ctx, self.ctx[call].ty);
        if !offsets.is_empty() && !is_forced_tail_call(self.ctx, call) {
            let records = receive_result(&mut self.after(call.into()), call.into(), &offsets);
            self.records.extend(records.into_iter().map(|(offset, record)| ((call.into(), offset), record)));
        }
    }

    pub fn visit_return(&mut self, ret: Inst) {
        let tail_call = self.ctx[ret].previous.filter(|&it| is_forced_tail_call(self.ctx, it));
        self.slots.exits.push(tail_call.unwrap_or(ret));
        let (&[result], None) = (self.ctx.operands(ret), tail_call) else { return };
        let offsets = self.module.leaves.of(self.ctx, self.ctx.type_of(result));
        let records: Vec<Value> = offsets.iter().map(|&it| self.record((result, it), ret)).collect();
        let (has_body, ty) = (self.function != self.declared, self.ctx.signature_of(self.function).ret);
        let mut e = self.before(ret);
        if !has_body {
            for ((&offset, record), number) in offsets.iter().zip(records).zip(FIRST_SENT_RESULT..) {
                // The caller may be foreign code.
                e.escape(record);
                send(&mut e, number, MOST_SENT, (result, offset), record);
            }
        } else if !records.is_empty() {
            let parts = [result].into_iter().chain(records).zip(0..);
            let whole =
                parts.fold(e.ctx.poison(ty), |whole, (part, index)| e.insert_value(whole, part, &[index]));
            self.ctx.set_operand(ret, 0, whole);
        }
    }

    fn call_heap(&mut self, call: Inst, heap: Heap, arguments: &[Value]) {
        let takes_block = matches!(heap, Heap::Free | Heap::Reallocate { .. });
        let block =
            takes_block.then(|| (self.record((arguments[0], 0), call), self.places.add(self.ctx, call)));
        let place = matches!(heap, Heap::Allocate { .. } | Heap::Array | Heap::Reallocate { .. })
            .then(|| self.place_for_record());
        let (ty, mut e) = (self.ctx[call].ty, Emit::at(self.ctx, self.module.module, Position::Before(call)));
        let mut all: Vec<Value> = [self.module.program(&mut e)].into_iter().chain(place).collect();
        let bytes = |e: &mut Emit<'_>, size: usize, count: Option<usize>| {
            let size = e.widen(arguments[size]);
            count.map_or(size, |count| saturating_product(e, size, arguments[count]))
        };
        match heap {
            Heap::Allocate { size, count, align } => {
                let align = align.map(|it| e.widen(arguments[it])).unwrap_or_else(|| e.number(0));
                all.extend([bytes(&mut e, size, count), align, e.number(count.is_some().into())]);
            }
            Heap::Array => all.push(bytes(&mut e, 0, None)),
            Heap::Reallocate { count } => all.push(bytes(&mut e, 1, count)),
            Heap::Free | Heap::UsableSize => {}
        }
        if let Some((record, place)) = block {
            all.extend([arguments[0], record, e.number(place.into())]);
        }
        let result = match heap {
            Heap::Allocate { .. } => Some(e.helper(objects::ALLOCATE, Type::PTR, &all)),
            Heap::Array => Some(e.helper(objects::ALLOCATE_ARRAY, Type::PTR, &all)),
            Heap::Reallocate { .. } => Some(e.helper(objects::REALLOCATE, Type::PTR, &all)),
            Heap::UsableSize => {
                let size = e.helper(objects::USABLE_SIZE, Type::I64, arguments);
                Some(e.resize(Opcode::ZExt, size, ty))
            }
            Heap::Free => {
                e.helper(objects::FREE, Type::VOID, &all);
                (ty != Type::VOID).then(|| e.ctx.zero(ty))
            }
        };
        self.records.extend(place.map(|place| ((call.into(), 0), e.read(Type::PTR, place, 0))));
        self.replaced.push((call, result));
    }

    fn check_bulk(&mut self, call: Inst, bulk: Bulk, arguments: &[Value]) {
        let (destination, length) =
            (arguments[bulk.destination], self.before(call).widen(arguments[bulk.length]));
        let source = bulk.source.map(|it| arguments[it]);
        for (pointer, writes) in source.map(|it| (it, false)).into_iter().chain([(destination, true)]) {
            match self.ctx.as_int(length).map(|it| it.low_u64()) {
                Some(known) => self.check(call, pointer, known, writes),
                None => self.check_range(call, (pointer, 0), length, writes),
            }
        }
        self.flush_checks();
        if let Some((source, length)) = source.zip(copy_of_numbers(self.ctx, call, bulk)) {
            self.lose_pointers(call, source, length);
        } else if let Some((source, index)) = source.zip(bulk.source) {
            let align = |index| {
                Attributes::of_call(self.ctx, call)
                    .parameter(index, AttrKind::Alignment)
                    .and_then(Attribute::int)
            };
            let is_aligned = [bulk.destination, index].into_iter().all(|it| align(it) >= Some(WORD));
            self.copy_entries(call, [destination, source], length, is_aligned);
        }
    }

    fn check_masked(&mut self, call: Inst, Masked { writes, lanes }: Masked, arguments: &[Value]) {
        let (pointer, mask) = (arguments[usize::from(writes)], arguments[usize::from(writes) + 1]);
        let ty = if writes { self.ctx.type_of(arguments[0]) } else { self.ctx[call].ty };
        let count = self.ctx.element_count(ty).expect("a vector of fixed length");
        let bits = self.module.layout.bit_size(self.ctx, self.ctx.scalar_type(ty));
        let mask = self.before(call).unary(Opcode::Freeze, mask);
        self.ctx.set_operand(call, usize::from(writes) + 1, mask);
        if lanes == Lanes::Scattered {
            for lane in 0..count {
                let mut e = self.before(call);
                let (is_on, each, none) =
                    (e.lane(mask, lane), e.number(bits.div_ceil(8) as i64), e.number(0));
                let length = e.select(is_on, each, none);
                self.check_range(call, (pointer, lane * WORD), length, writes);
            }
        } else {
            let (first, length) =
                touched_bytes(&mut self.before(call), mask, count, bits, lanes == Lanes::Packed);
            let start = self.before(call).offset_by(pointer, first, Flags::NONE);
            self.check_range(call, (start, 0), length, writes);
        }
        if self.module.moves_pointers_masked(self.ctx, call) {
            arguments[..=usize::from(writes)].iter().for_each(|&it| self.escape(it, call));
        }
    }
}

/// The first byte that a masked access touches, and how many there are up to its last. A lane has `bits`.
fn touched_bytes(e: &mut Emit<'_>, mask: Value, count: u64, bits: u64, is_packed: bool) -> (Value, Value) {
    let (ty, defined_for_zero) = (e.ctx.int_type(count).expect("a mask's width"), e.ctx.const_bool(false));
    let mask = e.cast(Opcode::BitCast, mask, ty);
    let mut counted = |intrinsic, arguments: &[Value]| {
        let number = e.intrinsic(intrinsic, arguments);
        e.widen(number)
    };
    let (first, end) = if is_packed {
        let end = counted(Intrinsic::Ctpop, &[mask]);
        (e.number(0), end)
    } else {
        let [before, after] =
            [Intrinsic::Cttz, Intrinsic::Ctlz].map(|it| counted(it, &[mask, defined_for_zero]));
        let all = e.number(count as i64);
        let end = e.sub(all, after);
        (e.intrinsic(Intrinsic::Umin, &[before, end]), end)
    };
    let [first, end] = [(first, 0), (end, 7)].map(|(lane, rounding)| {
        let bit = e.times(lane, bits as i64);
        let bit = e.plus(bit, rounding);
        e.with_number(Opcode::LShr, bit, 3)
    });
    (first, e.sub(end, first))
}

/// No allocator gives the largest size.
fn saturating_product(e: &mut Emit<'_>, size: Value, count: Value) -> Value {
    let count = e.widen(count);
    let both = e.intrinsic(Intrinsic::UmulWithOverflow, &[size, count]);
    let (product, overflows, largest) =
        (e.extract_value(Type::I64, both, &[0]), e.extract_value(Type::I1, both, &[1]), e.number(-1));
    e.select(overflows, largest, product)
}

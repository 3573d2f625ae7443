//! The test of an access against its object's bounds.
//!
//! An *epoch* lasts from one call that may free something to the next. Within one, what a check has shown stays true.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Checker;
use super::branches::{Branching, Failure, Test};
use super::callees::{Callee, Heap};
use super::emit::Emit;
use super::function::FunctionChecker;
use super::loops::Range;
use super::origins::Fixed;
use crate::analysis::Loop;
use crate::compile::objects::{LEAST_ADDRESS, Site, field};
use crate::ir::*;

const MOST_STEPS: usize = 8;
const MOST_TERMS: usize = 4;
/// Offsets and lengths below this can't overflow when added.
const NEAR: u64 = 1 << 29;
/// How many levels of loops bounds are lifted out of.
const MOST_LIFTED: usize = 8;
/// Where an object without a record claims to start. Its true address would keep a slot in memory.
pub const NOMINAL_START: i64 = 8;

/// `base + sum(index * stride)`, exactly as the machine computes it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Anchor {
    base: Value,
    terms: SmallVec<[(Index, u64); 2]>,
}

/// A value that is extended to 64 bits. Unoptimised code extends one index anew for each access.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Index(Value, Opcode);

/// Accesses at constant distances, with no effect before the last. One check before the first serves them all.
struct Group {
    anchor: Anchor,
    pointer: Value,
    /// Each with its offset from the anchor, its length and whether it writes.
    members: SmallVec<[(Inst, i64, u64, bool); 2]>,
}

/// The bytes from `low` to `high` past an anchor are known to lie in its object.
#[derive(Clone, Copy)]
struct Shown {
    block: Block,
    epoch: Value,
    low: i64,
    high: i64,
    is_writable: bool,
    /// The bytes from the anchor to the end, for reading and for writing, if this block has computed them.
    room: [Option<Value>; 2],
}

#[derive(Default)]
pub struct Checks {
    /// At each block's start: the last call that may free, or the block where several such meet.
    epochs: FxHashMap<Block, Value>,
    epoch: Option<Value>,
    /// By loop.
    loops_that_free: Vec<bool>,
    group: Option<Group>,
    shown: FxHashMap<Anchor, Vec<Shown>>,
    /// Fields and limits before a loop, by the origin, the field and the length.
    lifted: FxHashMap<(Loop, (Value, u64), i64, u64), Value>,
}

fn end_field(writes: bool) -> i64 {
    if writes { field::WRITABLE_END } else { field::END }
}

impl Fixed {
    fn room(self, writes: bool) -> i64 {
        if writes && !self.is_writable { 0 } else { self.size as i64 }
    }

    /// How many offsets an access of this length may have.
    pub fn limit(self, length: u64, writes: bool) -> i64 {
        (self.room(writes) as u64 + 1).saturating_sub(length) as i64
    }
}

impl Anchor {
    /// With the pointer's distance from it.
    pub fn of(ctx: &Context, layout: &DataLayout, pointer: Value) -> (Anchor, i64) {
        let (mut anchor, mut distance) = (Anchor { base: pointer, terms: SmallVec::new() }, 0i64);
        for _ in 0..MOST_STEPS {
            let Some(gep) = ctx.as_gep(anchor.base).filter(|it| ctx.type_of(it.base) == Type::PTR) else {
                break;
            };
            let Some(step) = gep.offset(ctx, layout).filter(|_| layout.index_bits(0) == 64) else { break };
            let further = distance.wrapping_add(step.constant);
            let is_plain =
                |&(index, _): &(Value, u64)| ctx.int_width(ctx.type_of(index)).is_some_and(|it| it <= 64);
            if further.unsigned_abs() >= NEAR
                || anchor.terms.len() + step.scaled.len() > MOST_TERMS
                || !step.scaled.iter().all(is_plain)
            {
                break;
            }
            let index = |value| match ctx.match_extension(value).filter(|_| ctx.type_of(value) == Type::I64) {
                Some((opcode, narrow)) => Index(narrow, opcode),
                None => Index(value, Opcode::SExt),
            };
            anchor.terms.extend(step.scaled.iter().map(|&(value, stride)| (index(value), stride)));
            (anchor.base, distance) = (gep.base, further);
        }
        (anchor, distance)
    }

    /// `None` if it has an index.
    pub fn only_base(&self) -> Option<Value> {
        self.terms.is_empty().then_some(self.base)
    }

    /// For the start of an object: whether the offset `low` past the anchor is `limit` or more, by a comparison of its
    /// one index. That must be narrow, so that its product can't wrap round.
    fn test_index(&self, e: &mut Emit<'_>, low: i64, limit: Value) -> Option<Value> {
        let &[(Index(value, extension), stride @ 2..NEAR)] = &self.terms[..] else { return None };
        if e.ctx.int_width(e.ctx.type_of(value))? > 32 || !(0..stride as i64).contains(&low) {
            return None;
        }
        let (index, rounded) = (e.cast(extension, value, Type::I64), e.plus(limit, stride as i64 - 1 - low));
        let count = e.with_number(Opcode::UDiv, rounded, stride as i64);
        Some(e.icmp(IntPredicate::Uge, index, count))
    }

    fn sum(&self, e: &mut Emit<'_>) -> Value {
        self.terms.iter().fold(e.number(0), |sum, &(Index(value, extension), stride)| {
            let index = e.cast(extension, value, Type::I64);
            let term = e.times(index, stride as i64);
            e.add(sum, term)
        })
    }
}

impl FunctionChecker<'_> {
    fn may_free(&self, inst: Inst) -> bool {
        self.ctx[inst].opcode.is_call() && self.module.callee(self.ctx, inst).may_free(&self.module.freeing)
    }

    pub fn find_epochs(&mut self) {
        let (cfg, mut last_calls) = (self.dominators.cfg(), FxHashMap::default());
        self.checks.loops_that_free = vec![false; self.loops.loops().len()];
        for &block in cfg.reverse_postorder() {
            if let Some(call) = self.ctx.insts(block).filter(|&it| self.may_free(it)).last() {
                last_calls.insert(block, Value::from(call));
                let around = std::iter::successors(self.loops.innermost(block), |&l| self.loops.parent(l));
                around
                    .take_while(|l| !std::mem::replace(&mut self.checks.loops_that_free[l.index()], true))
                    .count();
            }
        }
        for &block in cfg.reverse_postorder() {
            let quiet_loop = self.loops.headed_by(block).filter(|l| !self.checks.loops_that_free[l.index()]);
            let entries =
                cfg.predecessors(block).filter(|&it| !quiet_loop.is_some_and(|l| self.loops.contains(l, it)));
            let mut epochs = entries.map(|it| last_calls.get(&it).or(self.checks.epochs.get(&it)).copied());
            let common = epochs.next().flatten().filter(|&first| epochs.all(|it| it == Some(first)));
            self.checks.epochs.insert(block, common.unwrap_or(block.into()));
        }
    }

    pub fn enter_block(&mut self, block: Block) {
        self.checks.epoch = self.checks.epochs.get(&block).copied();
    }

    pub fn begin_epoch(&mut self, call: Inst) {
        self.checks.epoch = Some(call.into());
    }

    pub fn fixed_object(&mut self, pointer: Value) -> Option<Fixed> {
        let (origin, _) = self.origin((pointer, 0));
        self.module.fixed(self.ctx, origin)
    }

    /// Checks `length` bytes at `pointer`, at once or together with the accesses that follow.
    pub fn check(&mut self, inst: Inst, pointer: Value, length: u64, writes: bool) {
        if length == 0 || !self.module.leaves.is_pointer(self.ctx, self.ctx.type_of(pointer)) {
            return;
        }
        if length >= NEAR {
            let length = self.before(inst).number(length as i64);
            return self.check_range(inst, (pointer, 0), length, writes);
        }
        let (anchor, distance) = Anchor::of(self.ctx, &self.module.layout, pointer);
        if self.checks.group.as_ref().is_some_and(|group| group.anchor != anchor) {
            self.flush_checks();
        }
        let group =
            self.checks.group.get_or_insert_with(|| Group { anchor, pointer, members: SmallVec::new() });
        group.members.push((inst, distance, length, writes));
        if writes {
            self.flush_checks();
        }
    }

    /// Comes before anything that has an effect, or may trap.
    pub fn flush_checks(&mut self) {
        let Some(group) = self.checks.group.take() else { return };
        let (first, distance, ..) = group.members[0];
        let low = group.members.iter().map(|it| it.1).fold(i64::MAX, i64::min);
        let high = group.members.iter().map(|it| it.1 + it.2 as i64).fold(i64::MIN, i64::max);
        let (writes, block) =
            (group.members.last().is_some_and(|it| it.3), self.ctx[first].block.expect("placed"));
        let (fixed, epoch) =
            (self.fixed_object(group.pointer), self.checks.epoch.expect("a block was entered"));
        let known = self.checks.shown.get_mut(&group.anchor).and_then(|stack| {
            while stack.last().is_some_and(|it| !self.dominators.dominates(it.block, block)) {
                stack.pop();
            }
            stack.last().copied().filter(|it| it.epoch == epoch || fixed.is_some())
        });
        let mut shown = Shown { block, epoch, low, high, is_writable: writes, room: [None; 2] };
        if let Some(known) = known {
            let is_writable = writes || known.is_writable;
            shown = Shown {
                block,
                epoch,
                low: low.min(known.low),
                high: high.max(known.high),
                is_writable,
                room: if known.block == block { known.room } else { [None; 2] },
            };
        }
        let tests_low = known.is_none_or(|it| low < it.low);
        let tests_high = known.is_none_or(|it| high > it.high || writes && !it.is_writable);
        if !tests_low && !tests_high {
            return;
        }
        let (tests, failure) = match fixed {
            Some(fixed) => self.test_fixed(&group, fixed, low, high, writes),
            None => {
                let failure = self.failure((group.pointer, 0), group.pointer, first);
                let ends = Test::Ends {
                    low: tests_low.then_some(low - distance),
                    high: tests_high.then_some((high - distance, end_field(writes))),
                };
                let test = match self.quiet_loop_around(group.pointer, block) {
                    Some(l) => Test::Fails(self.test_in_loop(&group, l, low, high, writes)),
                    None if !tests_low && known.is_some_and(|it| it.block == block) => {
                        Test::Fails(self.test_room(&group, &mut shown, high, writes))
                    }
                    None => ends,
                };
                (test, failure)
            }
        };
        let sites =
            group.members.iter().map(|&(inst, at, length, writes)| (inst, at - distance, length, writes));
        self.add_guard(first, tests, failure, None, &sites.collect::<SmallVec<[_; 2]>>());
        self.checks.shown.entry(group.anchor).or_default().push(shown);
    }

    fn failure(&mut self, leaf: (Value, u64), pointer: Value, before: Inst) -> Failure {
        let (origin, _) = self.origin(leaf);
        let may_be_in_frame =
            origin.as_argument().is_some() && self.is_small || self.ctx.as_alloca(origin).is_some();
        Failure::Recorded { pointer, record: self.record(leaf, before), may_be_in_frame }
    }

    fn test_fixed(
        &mut self,
        group: &Group,
        fixed: Fixed,
        low: i64,
        high: i64,
        writes: bool,
    ) -> (Test, Failure) {
        let (first, distance, ..) = group.members[0];
        let offset = self.offset_in_object(group.pointer, first);
        let mut e = self.before(first);
        let limit = e.number(fixed.limit((high - low) as u64, writes));
        let by_index = (group.anchor.base == fixed.base).then(|| group.anchor.test_index(&mut e, low, limit));
        let fails = by_index.flatten().unwrap_or_else(|| {
            let lowest = e.plus(offset, low - distance);
            e.icmp(IntPredicate::Uge, lowest, limit)
        });
        (Test::Fails(fails), Failure::Fixed { offset, size: fixed.size })
    }

    /// For code that works its way up an object.
    fn test_room(&mut self, group: &Group, shown: &mut Shown, high: i64, writes: bool) -> Value {
        let (first, distance, ..) = group.members[0];
        let record = self.record((group.pointer, 0), first);
        let mut e = self.before(first);
        let room = *shown.room[usize::from(writes)].get_or_insert_with(|| {
            let (address, end) = (e.address(group.pointer), e.read(Type::I64, record, end_field(writes)));
            let room = e.sub(end, address);
            e.plus(room, distance)
        });
        e.compare(IntPredicate::Slt, room, high)
    }

    fn test_in_loop(&mut self, group: &Group, l: Loop, low: i64, high: i64, writes: bool) -> Value {
        let (first, distance, ..) = group.members[0];
        let (start, limit) = self.bounds_before(l, group.pointer, (high - low) as u64, writes);
        let innermost =
            self.ctx[first].block.and_then(|it| self.loops.innermost(it)).expect("it is in a loop");
        let steps_by_index = !self.loops.defines(self.ctx, innermost, group.anchor.base);
        let is_start = self.is_allocation(group.anchor.base);
        let mut e = self.before(first);
        if let Some(fails) = is_start.then(|| group.anchor.test_index(&mut e, low, limit)).flatten() {
            return fails;
        }
        // The optimiser lifts all but the sum out of the loop.
        let (pointer, past) = if steps_by_index { (group.anchor.base, 0) } else { (group.pointer, distance) };
        let (address, origin) = (e.address(pointer), e.plus(start, past - low));
        let mut lowest = e.sub(address, origin);
        if steps_by_index {
            let sum = group.anchor.sum(&mut e);
            lowest = e.add(sum, lowest);
        }
        e.icmp(IntPredicate::Uge, lowest, limit)
    }

    /// The outermost loop around `block` in which the pointer's object stays the same, and stays alive.
    fn quiet_loop_around(&mut self, pointer: Value, block: Block) -> Option<Loop> {
        let (origin, _) = self.origin((pointer, 0));
        let around = std::iter::successors(self.loops.innermost(block), |&l| self.loops.parent(l));
        let is_quiet = |&l: &Loop| {
            !self.checks.loops_that_free[l.index()]
                && !self.loops.defines(self.ctx, l, origin)
                && self.loops.preheader(self.ctx, l).is_some()
        };
        around.take(MOST_LIFTED).take_while(is_quiet).last()
    }

    fn bounds_before(&mut self, l: Loop, pointer: Value, length: u64, writes: bool) -> (Value, Value) {
        (
            self.field_before(l, pointer, field::START, 0),
            self.field_before(l, pointer, end_field(writes), length),
        )
    }

    /// The object's start, or with a length the limit that follows from the end in this field.
    fn field_before(&mut self, l: Loop, pointer: Value, place: i64, length: u64) -> Value {
        let end =
            self.loops.preheader(self.ctx, l).and_then(|it| self.ctx.terminator(it)).expect("a preheader");
        let origin = self.origin((pointer, 0));
        if let Some(&known) = self.checks.lifted.get(&(l, origin, place, length)) {
            return known;
        }
        let value = if length == 0 {
            self.start_of(pointer, end)
        } else {
            let record = self.record(origin, end);
            read_limit(&mut self.before(end), record, place, length)
        };
        *self.checks.lifted.entry((l, origin, place, length)).or_insert(value)
    }

    /// How many offsets a read of this length may have in the pointer's object, which has a record.
    pub fn limit_at(&mut self, pointer: Value, length: u64, before: Inst) -> Value {
        if let Some(l) = self.ctx[before].block.and_then(|it| self.quiet_loop_around(pointer, it)) {
            return self.field_before(l, pointer, field::END, length);
        }
        let record = self.record((pointer, 0), before);
        read_limit(&mut self.before(before), record, field::END, length)
    }

    fn is_allocation(&self, value: Value) -> bool {
        self.ctx.match_inst(value, Opcode::Call).is_some_and(|call| {
            matches!(self.module.callee(self.ctx, call), Callee::Heap(Heap::Allocate { .. }))
        })
    }

    /// Where the pointer's object starts, unless it has ended. Then its limit is 0.
    fn start_of(&mut self, pointer: Value, before: Inst) -> Value {
        let origin = self.origin((pointer, 0));
        if self.is_allocation(origin.0) {
            return self.before(before).address(origin.0);
        }
        let record = self.record(origin, before);
        self.before(before).read(Type::I64, record, field::START)
    }

    /// The pointer's distance from the start of its object.
    pub fn offset_in_object(&mut self, pointer: Value, before: Inst) -> Value {
        let Some(fixed) = self.fixed_object(pointer) else {
            let around = self.ctx[before].block.and_then(|it| self.quiet_loop_around(pointer, it));
            let start = match around {
                Some(l) => self.field_before(l, pointer, field::START, 0),
                None => self.start_of(pointer, before),
            };
            let mut e = self.before(before);
            let address = e.address(pointer);
            return e.sub(address, start);
        };
        let (anchor, distance) = Anchor::of(self.ctx, &self.module.layout, pointer);
        let mut e = self.before(before);
        if anchor.base == fixed.base {
            let sum = anchor.sum(&mut e);
            return e.plus(sum, distance);
        }
        let (address, start) = (e.address(pointer), e.address(fixed.base));
        e.sub(address, start)
    }

    /// Checks an access whose length is known only when it runs. One of no bytes is always right.
    pub fn check_range(
        &mut self,
        inst: Inst,
        leaf @ (value, lane): (Value, u64),
        length: Value,
        writes: bool,
    ) {
        self.flush_checks();
        let ty = self.ctx.type_of(value);
        if !self.module.leaves.has_any(self.ctx, ty) {
            return;
        }
        let pointer = self.before(inst).pointer_in(value, lane);
        let (offset, size, failure) = match self.fixed_object(pointer) {
            Some(fixed) => {
                let offset = self.offset_in_object(pointer, inst);
                (
                    offset,
                    self.before(inst).number(fixed.room(writes)),
                    Failure::Fixed { offset, size: fixed.size },
                )
            }
            None => {
                let (offset, record) = (self.offset_in_object(pointer, inst), self.record(leaf, inst));
                let size = read_limit(&mut self.before(inst), record, end_field(writes), 1);
                (offset, size, self.failure(leaf, pointer, inst))
            }
        };
        let mut e = self.before(inst);
        // With no bytes to touch, the pointer may be poison.
        let offset = e.unary(Opcode::Freeze, offset);
        let used = e.intrinsic(Intrinsic::Umin, &[offset, size]);
        let room = e.sub(size, used);
        let fails = e.icmp(IntPredicate::Ugt, length, room);
        self.add_guard(inst, Test::Fails(fails), failure, Some(length), &[(inst, 0, 0, writes)]);
    }

    pub fn check_callee(&mut self, call: Inst) {
        let callee = self.ctx.callee(call);
        let mut e = self.before(call);
        let (address, record) = (e.address(callee), e.null_record());
        let fails = e.compare(IntPredicate::Ult, address, LEAST_ADDRESS as i64);
        self.add_guard(
            call,
            Test::Fails(fails),
            Failure::Recorded { pointer: callee, record, may_be_in_frame: false },
            None,
            &[(call, 0, 1, false)],
        );
        self.module.sites.last_mut().expect("just added").flags = Site::CALLS;
    }

    /// Each site is an instruction, its offset from the failure's pointer, its length and whether it writes.
    fn add_guard(
        &mut self,
        before: Inst,
        test: Test,
        failure: Failure,
        length: Option<Value>,
        sites: &[(Inst, i64, u64, bool)],
    ) {
        if matches!(test, Test::Fails(fails) if self.ctx.is_zero(fails)) {
            return;
        }
        let site = self.module.sites.len() as u32;
        for (index, &(inst, offset, length, writes)) in sites.iter().enumerate() {
            let flags =
                u32::from(writes) * Site::WRITES + u32::from(index + 1 < sites.len()) * Site::HAS_NEXT;
            let place = self.places.add(self.ctx, inst);
            self.module.sites.push(Site { place, offset: offset as i32, length: length as u32, flags });
        }
        self.add_branching(before, Branching::Guard { test, site, failure, length });
    }

    /// Makes `branch` go on to the copy of a loop that has no checks only if all its ranges lie in their objects.
    pub fn test_ranges(&mut self, branch: Inst, ranges: &[Range]) {
        let (block, mut passes) =
            (self.ctx[branch].block.expect("placed"), self.ctx.operand(branch, Branch::CONDITION));
        for range in ranges {
            let [pointer, span] = [range.first, range.span].map(|holder| self.ctx.operand(holder, 0));
            let length = (range.high - range.low) as u64;
            let (offset, limit) = match (self.fixed_object(pointer), self.quiet_loop_around(pointer, block)) {
                (Some(fixed), _) => (
                    self.offset_in_object(pointer, branch),
                    self.before(branch).number(fixed.limit(length, range.writes)),
                ),
                (None, Some(l)) => {
                    let ((start, limit), mut e) =
                        (self.bounds_before(l, pointer, length, range.writes), self.before(branch));
                    let address = e.address(pointer);
                    (e.sub(address, start), limit)
                }
                (None, None) => {
                    let (offset, record) =
                        (self.offset_in_object(pointer, branch), self.record((pointer, 0), branch));
                    (offset, read_limit(&mut self.before(branch), record, end_field(range.writes), length))
                }
            };
            let table = range.needs_no_table.then(|| self.table(pointer, branch)).flatten();
            let mut e = self.before(branch);
            let first = e.plus(offset, range.low);
            let last = e.add(first, span);
            for end in [first].into_iter().chain((last != first).then_some(last)) {
                let is_inside = e.icmp(IntPredicate::Ult, end, limit);
                passes = e.and(passes, is_inside);
            }
            if let Some(table) = table {
                let has_none = e.is_zero(table);
                passes = e.and(passes, has_none);
            }
            self.placeholders.extend([range.first, range.span]);
        }
        let passes = self.before(branch).unary(Opcode::Freeze, passes);
        self.ctx.set_operand(branch, Branch::CONDITION, passes);
    }
}

/// How many offsets an access of this length may have in the object, whose end is in the field `end`.
fn read_limit(e: &mut Emit<'_>, record: Value, end: i64, length: u64) -> Value {
    let (start, end) = (e.read(Type::I64, record, field::START), e.read(Type::I64, record, end));
    let size = e.sub(end, start);
    let (limit, zero) = (e.plus(size, 1 - length as i64), e.number(0));
    e.intrinsic(Intrinsic::Smax, &[limit, zero])
}

impl Checker {
    pub(super) fn site_table(&mut self, ctx: &mut Context) -> Global {
        *self.site_table.get_or_insert_with(|| {
            let props = GlobalProps { constant: true, ..GlobalProps::new(GlobalKind::Variable, Type::I8) };
            ctx.append_global(self.module, b"irpy.sites", Type::PTR, props)
        })
    }

    pub(super) fn finish_sites(&mut self, ctx: &mut Context) -> Result<()> {
        let Some(table) = self.site_table else { return Ok(()) };
        let words = self.sites.drain(..).flat_map(|it| [it.place, it.offset as u32, it.length, it.flags]);
        let content = ctx.const_string(&words.flat_map(u32::to_le_bytes).collect::<Vec<_>>())?;
        let ty = ctx.type_of(content);
        ctx.edit_global(table, |props| (props.value_type, props.linkage) = (ty, Linkage::Private));
        ctx.set_global_operand(table, GlobalSlot::Initializer, Some(content));
        Ok(())
    }
}

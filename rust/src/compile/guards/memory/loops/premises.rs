//! Gives a loop a copy that rests on premises, which are tested before it. If one fails, the loop runs as it was.
//!
//! A load from one address at every turn, such as that of `list->items`, comes before the loop if it lies in its object
//! and no store can reach it. The pointer then has one record throughout, and what it leads to can have its range tested.
//! And the integers of an array that has no table can be copied without a look at it.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::LoopPlans;
use super::turns::CountedExit;
use crate::analysis::Loop;
use crate::analysis::alias::{AliasAnalysis, AliasResult, Footprint, Location};
use crate::analysis::pointers::{is_lifetime_marker, underlying_object};
use crate::analysis::scev::ScalarEvolution;
use crate::compile::guards::memory::Checker;
use crate::compile::guards::memory::callees::Callee;
use crate::compile::guards::memory::emit::Emit;
use crate::compile::guards::memory::function::FunctionChecker;
use crate::compile::guards::memory::uses::disguise;
use crate::compile::guards::places::Places;
use crate::compile::objects::field;
use crate::ir::*;
use crate::transform::cloning::clone_mapped;
use crate::transform::edges::mark_edge_unlikely;
use crate::transform::loop_forms::preheader_and_latch;
use crate::transform::loop_versions::{carry_results, copy_loop, copyable_insts};
use crate::transform::memory::accesses::simple_load;
use crate::transform::ssa::Temporaries;

const LARGEST_COPIED: usize = 300;
const MOST_LOADS: usize = 24;
/// For pairs of a load and a store. Unoptimised code has each load several times, and those tests are merged.
const MOST_COMPARED: usize = 64;
/// A function that only reads may be called in the loop, if it has no more instructions.
const LARGEST_READER: usize = 100;
/// No object is as large as this, but the record of unknown objects says more.
const LARGEST_OBJECT: i64 = 1 << 56;

/// Each instruction is a placeholder for a pointer.
pub enum Premise {
    /// So many bytes there lie in an object that is known.
    Readable(Inst, u64),
    /// So many bytes at the first lie apart from so many at the second, or else from all of its object.
    Apart(Inst, u64, Inst, Option<u64>),
    HasNoTable(Inst),
}

/// The headers of the loops that have been dealt with, and the branches that test premises.
#[derive(Default)]
pub struct Settled(FxHashSet<Value>);

#[derive(Default)]
struct Plan {
    /// What comes before the loop, in order: loads, and what addresses are computed from.
    lifted: Vec<Inst>,
    /// A load, and a pointer with the size as for `Premise::Apart`.
    apart: Vec<(Inst, Value, Option<u64>)>,
    /// Loads of integers, each with its array.
    plain: Vec<(Inst, Value)>,
}

impl Plan {
    fn inputs(&self, ctx: &Context) -> impl Iterator<Item = Value> {
        let operands = self.lifted.iter().flat_map(|&it| ctx.operands(it)).copied();
        operands.chain(self.apart.iter().map(|it| it.1)).chain(self.plain.iter().map(|it| it.1))
    }
}

/// What is the same at every turn, provided that no store reaches the loads among it.
struct Steady<'a> {
    se: &'a ScalarEvolution,
    l: Loop,
    insts: IndexSet<Inst, FxBuildHasher>,
}

impl Steady<'_> {
    fn has(&self, ctx: &Context, value: Value) -> bool {
        !self.se.loops.defines(ctx, self.l, value)
            || value.as_inst().is_some_and(|it| self.insts.contains(&it))
    }

    /// Those of `insts` that `roots` are computed from, in order.
    fn sources(&self, ctx: &Context, roots: impl Iterator<Item = Value>) -> Vec<Inst> {
        let mut needed: FxHashSet<Value> = roots.collect();
        let mut found = Vec::new();
        for &inst in self.insts.iter().rev() {
            if needed.contains(&inst.into()) {
                needed.extend(ctx.operands(inst));
                found.push(inst);
            }
        }
        found.reverse();
        found
    }
}

/// Whether a loaded integer is compared with a counter, at once or after a step or two.
fn is_bound(ctx: &Context, se: &ScalarEvolution, value: Inst, steps: u32) -> bool {
    let is_counter = |&it: &Value| se.recurrence_loop(se.with(ctx).of(it)).is_some();
    ctx.users(value).filter_map(Value::as_inst).take(4).any(|user| match ctx[user].opcode {
        Opcode::ICmp => ctx.operands(user).iter().any(is_counter),
        Opcode::Add | Opcode::Sub | Opcode::SExt | Opcode::ZExt => {
            steps > 0 && is_bound(ctx, se, user, steps - 1)
        }
        _ => false,
    })
}

impl Checker {
    /// Deals with the outermost loop of each nest that would gain. Returns whether there was any.
    pub(super) fn plan_premises(
        &mut self,
        ctx: &mut Context,
        se: &ScalarEvolution,
        (plans, settled): (&mut LoopPlans, &mut Settled),
        places: &mut Places,
    ) -> bool {
        let (mut chosen, mut aliases) = (Vec::<(Loop, Plan)>::new(), AliasAnalysis::new());
        for l in se.loops.loops() {
            if !chosen.last().is_some_and(|it| se.loops.encloses(it.0, l))
                && !settled.0.contains(&se.loops.header(l).into())
            {
                chosen
                    .extend(self.plan_for(ctx, se, l, (&*plans, &*settled), &mut aliases).map(|it| (l, it)));
            }
        }
        // The result of a loop that gets a copy is about to become a temporary.
        let copied: FxHashSet<Loop> = chosen.iter().flat_map(|it| se.loops.nest(it.0)).collect();
        chosen.retain(|(l, plan)| {
            let homes = plan.inputs(ctx).filter_map(|it| se.loops.innermost(ctx[it.as_inst()?].block?));
            homes.filter(|it| copied.contains(it)).all(|it| se.loops.encloses(*l, it))
        });
        let mut temporaries = Temporaries::default();
        chosen.iter().for_each(|it| carry_results(ctx, se.function, &se.loops, it.0, &mut temporaries));
        let mut replaced = Vec::new();
        for (l, plan) in &chosen {
            let always = ctx.const_bool(true);
            let (branch, copies) = copy_loop(ctx, se.function, &se.loops, *l, always);
            self.note_copies(ctx, se.loops.blocks(*l), &copies, plans, places);
            settled.0.extend(se.loops.nest(*l).map(|it| copies[&se.loops.header(it).into()]));
            settled.0.insert(se.loops.header(*l).into());
            replaced.extend(self.state_premises(ctx, branch, plan, (&mut *plans, &mut *settled)));
        }
        for (inst, lifted) in replaced {
            ctx.replace_uses(inst, lifted);
            plans.without_tables.remove(&inst);
            plans.proved.remove(&inst);
            ctx.delete_inst(inst);
        }
        temporaries.promote(ctx, se.function);
        !chosen.is_empty()
    }

    /// Whether the instruction changes memory only as a plain store does.
    fn is_plain(&self, ctx: &Context, inst: Inst) -> bool {
        let has_no_pointers = || ctx.call_args(inst).iter().all(|&it| !ctx.is_pointer(ctx.type_of(it)));
        match ctx[inst].opcode {
            Opcode::Load | Opcode::Store => ctx
                .as_memory_access(inst)
                .is_some_and(|it| it.access.is_simple() && ctx.type_of(it.pointer) == Type::PTR),
            Opcode::Call if is_lifetime_marker(ctx, inst) => true,
            Opcode::Call => match self.callee(ctx, inst) {
                Callee::Own(function) => {
                    let only_reads = |it: Inst| !ctx[it].opcode.is_call() && !ctx.may_write_memory(it);
                    !ctx.is_interposable(function)
                        && ctx
                            .function_insts(function)
                            .enumerate()
                            .all(|(at, it)| at < LARGEST_READER && only_reads(it))
                }
                // A maths function writes only to `errno`, whose object is not known.
                callee @ Callee::Library(_) => {
                    !callee.may_free(&self.freeing)
                        && ctx.is_fp_or_fp_vector(ctx[inst].ty)
                        && has_no_pointers()
                }
                callee => callee == Callee::Inert && !ctx.may_write_memory(inst),
            },
            _ => !ctx.may_write_memory(inst),
        }
    }

    fn plan_for(
        &mut self,
        ctx: &Context,
        se: &ScalarEvolution,
        l: Loop,
        (plans, settled): (&LoopPlans, &Settled),
        aliases: &mut AliasAnalysis,
    ) -> Option<Plan> {
        preheader_and_latch(ctx, &se.loops, l)?;
        let insts = copyable_insts(ctx, &se.loops, l, LARGEST_COPIED)?;
        if !insts.iter().all(|&it| self.is_plain(ctx, it) && !settled.0.contains(&it.into())) {
            return None;
        }
        let stores: Vec<Inst> = insts.iter().copied().filter(|&it| ctx[it].opcode == Opcode::Store).collect();
        let (mut plan, mut steady) = (Plan::default(), Steady { se, l, insts: IndexSet::default() });
        match self.find_loads(ctx, &mut steady, &insts, &stores, aliases) {
            Some(apart) => plan.apart = apart,
            None => steady.insts.clear(),
        }
        // Only a store of a pointer gives an object a table where none has one.
        let stores_pointer =
            |&it: &Inst| self.leaves.has_any(ctx, ctx.type_of(ctx.operand(it, Store::VALUE)));
        if self.tracks_memory && !stores.iter().any(stores_pointer) {
            let loads =
                insts.iter().filter(|it| !plans.without_tables.contains(it) && !steady.insts.contains(*it));
            plan.plain = loads.filter_map(|&it| Some((it, self.plain_array(ctx, &steady, it)?))).collect();
        }
        let is_strided = |load: Inst| {
            let (solver, own) = (se.with(ctx), ctx[load].block.and_then(|it| se.loops.innermost(it)));
            own.filter(|&it| se.loops.height(it) == 0 && CountedExit::of(solver, it).is_some())
                .is_some_and(|it| se.as_affine(solver.of(ctx.operand(load, Load::POINTER)), it).is_some())
        };
        let loads =
            || steady.insts.iter().filter(|&&it| ctx[it].opcode == Opcode::Load).map(|&it| Value::from(it));
        // The test of a range sees to the table of an array that the loop steps through.
        if loads().next().is_none() && plan.plain.iter().all(|it| is_strided(it.0)) {
            return None;
        }
        let roots = loads().chain(plan.apart.iter().map(|it| it.1)).chain(plan.plain.iter().map(|it| it.1));
        plan.lifted = steady.sources(ctx, roots);
        Some(plan)
    }

    /// Fills `steady`, and returns what must lie apart. `None` if no load is worth lifting, or none can be.
    fn find_loads(
        &self,
        ctx: &Context,
        steady: &mut Steady<'_>,
        insts: &[Inst],
        stores: &[Inst],
        aliases: &mut AliasAnalysis,
    ) -> Option<Vec<(Inst, Value, Option<u64>)>> {
        use Opcode::*;
        let footprint =
            |it: Inst| Some(Footprint::new(ctx, &self.layout, Location::of(ctx, &self.layout, it)?));
        let written: Vec<Footprint> = stores.iter().map(|&it| footprint(it)).collect::<Option<_>>()?;
        let (mut loads, mut doubts) = (Vec::new(), Vec::new());
        for &inst in insts {
            let is_sum =
                matches!(ctx[inst].opcode, GetElementPtr | Add | Sub | Mul | Shl | And | SExt | ZExt | Trunc);
            let is_word =
                || ctx[inst].ty == Type::PTR || ctx.int_width(ctx[inst].ty).is_some_and(|it| it <= 64);
            let is_load = simple_load(ctx, inst).is_some() && is_word() && loads.len() < MOST_LOADS;
            if !(is_sum || is_load) || !ctx.operands(inst).iter().all(|&it| steady.has(ctx, it)) {
                continue;
            }
            if is_load {
                let read = footprint(inst)?;
                let near: Vec<usize> = (0..stores.len())
                    .filter(|&it| aliases.compare(ctx, &read, &written[it]) != AliasResult::No)
                    .collect();
                if near.iter().any(|&it| written[it].object == read.object) {
                    continue;
                }
                loads.push((inst, near.is_empty()));
                doubts.extend(near.into_iter().map(|it| (inst, it)));
            }
            steady.insts.insert(inst);
        }
        // The optimiser lifts an integer that no store is near by itself, but only after ranges have been tested.
        let is_worth_it = |&(load, is_alone): &(Inst, bool)| {
            ctx[load].ty == Type::PTR
                || is_bound(ctx, steady.se, load, 2) && !(is_alone && steady.se.loops.height(steady.l) > 0)
        };
        if !loads.iter().any(is_worth_it) {
            return None;
        }
        let mut apart = Vec::new();
        for (load, store) in doubts {
            let (pointer, Footprint { object, size, .. }) = (ctx.operand(stores[store], 1), &written[store]);
            apart.push(match size {
                Some(_) if steady.has(ctx, pointer) => (load, pointer, *size),
                _ => (load, Some(*object).filter(|&it| steady.has(ctx, it))?, None),
            });
        }
        (apart.len() <= MOST_COMPARED).then_some(apart)
    }

    /// For a load of `array[i]` that would have to look at the array's table: the array.
    fn plain_array(&self, ctx: &Context, steady: &Steady<'_>, load: Inst) -> Option<Value> {
        let Gep { base, source, indices, .. } = ctx.as_gep(simple_load(ctx, load)?.pointer)?;
        let is_element = source == ctx[load].ty && indices.iter().any(|it| !it.is_constant());
        let array = underlying_object(ctx, base);
        (is_element && steady.has(ctx, array) && disguise(ctx, &self.layout, load).is_some()).then_some(array)
    }

    /// Puts a test before each load that it lifts, and one after all. Returns those loads, each with its value.
    fn state_premises(
        &mut self,
        ctx: &mut Context,
        mut branch: Inst,
        plan: &Plan,
        (plans, settled): (&mut LoopPlans, &mut Settled),
    ) -> Vec<(Inst, Value)> {
        let (module, Branch { condition: always, otherwise: fallback, .. }) =
            (self.module, ctx.as_branch(branch).expect("it picks a loop"));
        let hold = |ctx: &mut Context, value: Value, before: Inst| {
            let holder = Emit::at(ctx, module, Position::Before(before)).placeholder(Type::PTR);
            ctx.set_operand(holder, 0, value);
            holder
        };
        let mut state = |ctx: &mut Context, branch: Inst, premises: Vec<Premise>| {
            mark_edge_unlikely(ctx, branch, false);
            settled.0.insert(branch.into());
            plans.premises.insert(branch, premises);
        };
        let mut values = FxHashMap::<Value, Value>::default();
        let mut equals = FxHashMap::<(Opcode, Type, Detail, SmallVec<[Value; 4]>), Value>::default();
        let (mut replaced, mut proved) = (Vec::new(), Vec::new());
        let lifted = |values: &FxHashMap<Value, Value>, it: Value| values.get(&it).copied().unwrap_or(it);
        for &inst in &plan.lifted {
            let InstData { opcode, ty, detail, .. } = ctx[inst];
            let operands = ctx.operands(inst).iter().map(|&it| lifted(&values, it)).collect();
            let value = *equals.entry((opcode, ty, detail, operands)).or_insert_with(|| {
                let copy = clone_mapped(ctx, inst, &values);
                ctx.drop_poison_flags(copy);
                ctx.drop_ub_promises(copy);
                ctx.place_inst(copy, Position::Before(branch));
                if opcode == Opcode::Load {
                    // The loop may never have come to an address that is poison.
                    let address = ctx.operand(copy, Load::POINTER);
                    let address =
                        Emit::at(ctx, module, Position::Before(copy)).unary(Opcode::Freeze, address);
                    ctx.set_operand(copy, Load::POINTER, address);
                    let premise =
                        Premise::Readable(hold(ctx, address, branch), self.layout.store_size(ctx, ty));
                    state(ctx, branch, vec![premise]);
                    let from = ctx[branch].block.expect("placed");
                    let onward = ctx.as_branch(branch).expect("a test").then;
                    let next = ctx.split_edge(from, onward);
                    ctx.delete_inst(ctx.terminator(next).expect("a jump"));
                    branch = Unchecked::new(ctx, Position::End(next)).cond_br(always, onward, fallback);
                    ctx.place_inst(copy, Position::Before(branch));
                    proved.push(copy);
                }
                copy.into()
            });
            values.insert(inst.into(), value);
            replaced.extend((opcode == Opcode::Load).then_some((inst, value)));
        }
        let mut premises = Vec::new();
        let apart =
            plan.apart.iter().map(|&(load, to, size)| (values[&load.into()], lifted(&values, to), size));
        for (load, to, size) in apart.collect::<IndexSet<_, FxBuildHasher>>() {
            let Load { pointer, ty, .. } = ctx.as_load(load).expect("a load");
            let (length, [read, written]) =
                (self.layout.store_size(ctx, ty), [pointer, to].map(|it| hold(ctx, it, branch)));
            premises.push(Premise::Apart(read, length, written, size));
        }
        for array in plan.plain.iter().map(|it| lifted(&values, it.1)).collect::<IndexSet<_, FxBuildHasher>>()
        {
            premises.push(Premise::HasNoTable(hold(ctx, array, branch)));
        }
        state(ctx, branch, premises);
        plans.proved.extend(proved);
        plans.without_tables.extend(plan.plain.iter().map(|it| it.0));
        replaced
    }
}

impl FunctionChecker<'_> {
    /// Makes `branch` take its first edge only if they all hold.
    pub fn test_premises(&mut self, branch: Inst, premises: &[Premise]) {
        let mut all_hold = self.ctx.const_bool(true);
        for premise in premises {
            let holds = match *premise {
                Premise::Readable(pointer, length) => self.is_readable(pointer, length, branch),
                Premise::Apart(read, length, written, size) => {
                    self.lies_apart((read, length), (written, size), branch)
                }
                Premise::HasNoTable(array) => {
                    let array = self.release(array);
                    let Some(table) = self.table(array, branch) else { continue };
                    self.before(branch).is_zero(table)
                }
            };
            let mut e = self.before(branch);
            let holds = e.unary(Opcode::Freeze, holds);
            all_hold = e.and(all_hold, holds);
        }
        self.ctx.set_operand(branch, Branch::CONDITION, all_hold);
    }

    fn release(&mut self, placeholder: Inst) -> Value {
        self.placeholders.push(placeholder);
        self.ctx.operand(placeholder, 0)
    }

    fn is_readable(&mut self, pointer: Inst, length: u64, before: Inst) -> Value {
        let pointer = self.release(pointer);
        let offset = self.offset_in_object(pointer, before);
        if let Some(fixed) = self.fixed_object(pointer) {
            return self.before(before).compare(IntPredicate::Ult, offset, fixed.limit(length, false));
        }
        let (limit, mut e) = (self.limit_at(pointer, length, before), self.before(before));
        let (is_inside, is_known) =
            (e.icmp(IntPredicate::Ult, offset, limit), e.compare(IntPredicate::Ult, limit, LARGEST_OBJECT));
        e.and(is_inside, is_known)
    }

    fn lies_apart(
        &mut self,
        (read, length): (Inst, u64),
        (written, size): (Inst, Option<u64>),
        before: Inst,
    ) -> Value {
        let [read, written] = [read, written].map(|it| self.release(it));
        let known =
            size.map(|it| (written, it)).or_else(|| self.fixed_object(written).map(|it| (it.base, it.size)));
        let [start, end] = match known {
            Some((pointer, size)) => {
                let mut e = self.before(before);
                let start = e.address(pointer);
                [start, e.plus(start, size as i64)]
            }
            None => {
                let record = self.record((written, 0), before);
                [field::START, field::END].map(|it| self.before(before).read(Type::I64, record, it))
            }
        };
        let mut e = self.before(before);
        let first = e.address(read);
        let after = e.plus(first, length as i64);
        let (is_below, is_above) =
            (e.icmp(IntPredicate::Ule, after, start), e.icmp(IntPredicate::Uge, first, end));
        e.binary(Opcode::Or, is_below, is_above, Flags::NONE)
    }
}

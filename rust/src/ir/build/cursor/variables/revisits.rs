//! Using variables above code that is already there.
//!
//! A value that `get` gave never changes, so a `set` that would reach an earlier read is refused. Of each block, only a
//! variable's last assignment and last read are kept, each by the instruction that it follows.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Assignment, Read, Variable, Variables, search};
use crate::ir::build::cursor::flow::{Edges, Serial};
use crate::ir::*;
use crate::{ensure, error};

/// How many insertions had been made. It is also the number of the next.
pub(super) type Time = u32;

/// A search of more blocks than this is not made twice.
const LONG_SEARCH: usize = 32;

/// A form that opened before an instruction, and so cut a block in two.
struct Insertion {
    head: Held<Block>,
    tail: Held<Block>,
    /// What was done with each variable in the part that is now the tail.
    moved: FxHashMap<Variable, (Option<Assignment>, Option<Held<Inst>>)>,
}

#[derive(Default)]
pub(super) struct Revisits {
    insertions: Vec<Insertion>,
    /// The insertions that have not been closed.
    open: Vec<Time>,
    /// Each tail and the blocks that lead to it, with their insertions. Earlier reads have not looked through these.
    late: FxHashMap<Held<Block>, Vec<Time>>,
    /// The variables that are set or read in each block. It is kept from the first insertion on.
    used_in: Option<FxHashMap<Serial, Vec<Variable>>>,
    /// Blocks that any read after them has left its mark on, as it does on the user's own.
    watched: FxHashSet<(Variable, Serial)>,
}

impl Revisits {
    #[inline]
    pub fn now(&self) -> Time {
        self.insertions.len() as Time
    }

    #[inline]
    pub fn note_use(&mut self, variable: Variable, serial: Serial) {
        if let Some(used_in) = &mut self.used_in {
            used_in.entry(serial).or_default().push(variable);
        }
    }

    fn variables_in(&self, serial: Serial) -> impl Iterator<Item = Variable> {
        self.used_in.as_ref().and_then(|it| it.get(&serial)).into_iter().flatten().copied()
    }

    fn insertion_of(&self, tail: Held<Block>) -> Option<Time> {
        self.late.get(&tail)?.first().copied().filter(|&it| self.insertions[it as usize].tail == tail)
    }
}

/// Whether what was done just after `anchor` may lie below the place before `next`.
pub(super) fn is_below(ctx: &Context, anchor: Option<Held<Inst>>, next: Inst) -> bool {
    match anchor.map(|it| it.live(ctx)) {
        None => false,
        Some(Some(anchor)) => ctx[anchor].block != ctx[next].block || !ctx.comes_before(anchor, next),
        Some(None) => !ctx[next].opcode.is_terminator(),
    }
}

fn already_read(block: Block) -> Error {
    error!(Value, "the variable was already read through ", block, ", which follows; set it first")
}

pub(super) fn set_further_down() -> Error {
    error!(
        Value,
        "the variable is set further down the block in which a form was opened, so it can't be used here"
    )
}

impl Variables {
    /// Only a block's last value is kept, so it is known only from where that was set.
    #[cold]
    pub(super) fn check_not_set_later(&self, ctx: &Context, variable: Variable, next: Inst) -> Result<()> {
        let serial = ctx[next].block.and_then(|block| self.flow.find(ctx, block));
        let assignment = serial.and_then(|serial| self.declarations[variable.0].assignment_in(serial));
        ensure!(
            !assignment.is_some_and(|it| it.is_cut_off || is_below(ctx, it.after, next)),
            Value,
            "the variable is set further down this block, so it can't be used before ",
            next
        );
        Ok(())
    }

    #[cold]
    pub(super) fn check_not_read_later(
        &mut self,
        ctx: &Context,
        variable: Variable,
        next: Inst,
    ) -> Result<()> {
        let Some(block) = ctx[next].block else { return Ok(()) };
        let last = self.flow.find(ctx, block).and_then(|it| self.declarations[variable.0].last_read_in(it));
        ensure!(
            !is_below(ctx, last, next),
            Value,
            "the variable was already read below ",
            next,
            "; set it first"
        );
        self.check_not_read_after(ctx, variable, block, Time::MAX)
    }

    /// For a `set` in the forms that are open.
    #[inline]
    pub(super) fn check_open_insertions(&mut self, ctx: &Context, variable: Variable) -> Result<()> {
        for index in 0..self.revisits.open.len() {
            self.check_not_read_in_tail(ctx, variable, self.revisits.open[index])?;
        }
        Ok(())
    }

    /// Reads since the insertion have given its tail a phi, so only those before it count.
    #[cold]
    fn check_not_read_in_tail(&mut self, ctx: &Context, variable: Variable, number: Time) -> Result<()> {
        let Insertion { tail, moved, .. } = &self.revisits.insertions[number as usize];
        let Some(tail) = tail.live(ctx) else { return Ok(()) };
        match moved.get(&variable) {
            Some((Some(_), _)) => Err(set_further_down()),
            Some((None, _)) => Err(already_read(tail)),
            None => self.check_not_read_after(ctx, variable, tail, number),
        }
    }

    /// Follows the paths out of `from`, for reads that were made by the time `until`.
    fn check_not_read_after(
        &mut self,
        ctx: &Context,
        variable: Variable,
        from: Block,
        until: Time,
    ) -> Result<()> {
        let declaration = &self.declarations[variable.0];
        if declaration.reads.is_empty() && declaration.unvisited_from == 0 {
            return Ok(());
        }
        let (mut pending, mut seen) = (ctx.successors(from).collect::<Vec<_>>(), FxHashSet::default());
        let (mut passed, mut is_unread) = (Vec::new(), true);
        while let Some(block) = pending.pop() {
            let Some(serial) = self.flow.find(ctx, block).filter(|&it| seen.insert(it)) else { continue };
            let read = search(&declaration.reads, serial).ok().map(|index| declaration.reads[index].1.time);
            for time in read.into_iter().chain(self.found.get(&(variable, serial)).map(|it| it.1)) {
                if time <= until {
                    return Err(already_read(block));
                }
                is_unread = false;
            }
            let is_own =
                self.flow.edges(serial) == Edges::Open && !self.revisits.late.contains_key(&ctx.hold(block));
            let shows_all_reads = is_own || self.revisits.watched.contains(&(variable, serial));
            if !shows_all_reads && declaration.assignment_in(serial).is_none() {
                passed.push((variable, serial));
                pending.extend(ctx.successors(block));
            }
        }
        if passed.len() > LONG_SEARCH && is_unread && ctx.transaction_depth() == 0 {
            self.revisits.watched.extend(passed);
            self.declarations[variable.0].skips_blocks = false;
        }
        Ok(())
    }

    /// For the new edges from the operand `first` on. The user's own blocks may join an inserted form at any time,
    /// with what was set in them.
    #[inline]
    pub(super) fn check_late_edges(
        &mut self,
        ctx: &mut Context,
        terminator: Inst,
        first: usize,
    ) -> Result<()> {
        if self.revisits.late.is_empty() {
            return Ok(());
        }
        self.catch_up(ctx);
        let ctx = &*ctx;
        for to in ctx.operands(terminator)[first..].iter().filter_map(|it| it.as_block()) {
            for number in self.revisits.late.get(&ctx.hold(to)).cloned().unwrap_or_default() {
                self.join_insertion(ctx, ctx[terminator].block, number)?;
            }
        }
        Ok(())
    }

    #[cold]
    fn join_insertion(&mut self, ctx: &Context, from: Option<Block>, number: Time) -> Result<()> {
        let head = self.revisits.insertions[number as usize].head;
        let (mut pending, mut joining) = (Vec::from_iter(from), FxHashSet::default());
        let mut variables = Vec::new();
        while let Some(block) = pending.pop() {
            let held = ctx.hold(block);
            let has_joined = self.revisits.late.get(&held).is_some_and(|it| it.contains(&number));
            if held == head || has_joined || !joining.insert(held) {
                continue;
            }
            if let Some(serial) = self.flow.find(ctx, block) {
                let is_set = |it: &Variable| self.declarations[it.0].assignment_in(serial).is_some();
                variables.extend(self.revisits.variables_in(serial).filter(is_set));
            }
            pending.extend(self.flow.predecessors(ctx, block));
        }
        variables.into_iter().try_for_each(|it| self.check_not_read_in_tail(ctx, it, number))?;
        for held in joining {
            self.revisits.late.entry(held).or_default().push(number);
        }
        Ok(())
    }

    /// Comes once `head` has been cut before `first`, the start of a new block.
    pub fn begin_insertion(&mut self, ctx: &mut Context, head: Block, first: Inst) {
        let Some(tail) = ctx[first].block.filter(|_| !self.declarations.is_empty()) else { return };
        self.catch_up(ctx);
        if self.revisits.used_in.is_none() {
            self.revisits.used_in = Some(FxHashMap::default());
            for (index, it) in self.declarations.iter().enumerate() {
                let serials = it.sets.iter().map(|it| it.0).chain(it.reads.iter().map(|it| it.0));
                serials.for_each(|serial| self.revisits.note_use(Variable(index), serial));
            }
        }
        let (serial, mut moved) = (self.flow.serial(ctx, head), FxHashMap::default());
        let has_moved = |anchor: Option<Held<Inst>>| match anchor.and_then(|it| it.live(ctx)) {
            Some(anchor) => ctx[anchor].block != Some(head),
            None => is_below(ctx, anchor, first),
        };
        for variable in self.revisits.variables_in(serial) {
            let declaration = &self.declarations[variable.0];
            let assignment = declaration.assignment_in(serial).filter(|it| has_moved(it.after));
            let read = declaration.last_read_in(serial).filter(|&it| has_moved(Some(it)));
            if assignment.is_some() || read.is_some() {
                moved.insert(variable, (assignment, read));
            }
        }
        for (&variable, &(assignment, _)) in &moved {
            if let Some(assignment) = assignment {
                self.set_in(ctx, variable, serial, Assignment { is_cut_off: true, ..assignment });
            }
        }
        let (head, tail, number) = (ctx.hold(head), ctx.hold(tail), self.revisits.now());
        self.revisits.insertions.push(Insertion { head, tail, moved });
        self.revisits.late.insert(tail, vec![number]);
        self.revisits.open.push(number);
    }

    /// For an `else_`.
    pub fn reopen_insertion(&mut self, tail: Held<Block>) {
        let number = self.revisits.insertion_of(tail);
        self.revisits.open.extend(number);
    }

    /// Also closes those that were opened inside it.
    pub fn close_insertion(&mut self, tail: Held<Block>) {
        if let Some(number) = self.revisits.insertion_of(tail) {
            while self.revisits.open.pop_if(|it| *it >= number).is_some() {}
        }
    }

    /// Gives a tail, which has just been entered, what was done in it.
    pub fn enter_tail(&mut self, ctx: &mut Context, tail: Held<Block>) {
        let Some(number) = self.revisits.insertion_of(tail) else { return };
        self.catch_up(ctx);
        let serial = self.flow.serial(ctx, tail.id());
        for (variable, (assignment, after)) in self.revisits.insertions[number as usize].moved.clone() {
            // An assignment may hide reads above it, so it counts as one.
            self.read_in(ctx, variable, serial, Read { after, time: 0 });
            if let Some(assignment) = assignment
                && self.declarations[variable.0].assignment_in(serial).is_none()
            {
                self.set_in(ctx, variable, serial, assignment);
            }
        }
    }

    /// For a tail that is put back into its head.
    pub fn abandon_insertion(&mut self, ctx: &mut Context, tail: Held<Block>) {
        let Some(number) = self.revisits.insertion_of(tail) else { return };
        self.catch_up(ctx);
        let Insertion { head, moved, .. } = &mut self.revisits.insertions[number as usize];
        let (serial, moved) = (self.flow.serial(ctx, head.id()), std::mem::take(moved));
        for (variable, (assignment, _)) in moved {
            assignment.into_iter().for_each(|it| self.set_in(ctx, variable, serial, it));
        }
    }
}

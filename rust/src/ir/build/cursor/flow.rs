//! What a builder knows of the control flow that it has built, so that a variable is looked up over whole
//! stretches of code at once.
//!
//! Blocks get serial numbers as the builder comes to them. The structured forms build in order, so every path
//! from a block to one that it dominates stays among the serials between theirs, unless it goes round a loop.
//! A variable that was set at none of those has one value in both blocks. A block at which the user breaks that
//! order counts as setting every variable.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::forest::Forest;
use crate::ensure;
use crate::ir::*;

pub(super) type Serial = usize;
pub(super) type LoopId = usize;

/// A block with more uses has its edges remembered, since each phi that names it is a use too.
const FEW_USES: usize = 32;
/// Each function has a builder, so the early doublings would be much of the work.
pub(super) const FIRST_CAPACITY: usize = 56;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Edges {
    /// The user's own block, which may gain edges at any time.
    Open,
    /// The header of a loop that has not ended.
    Looping(LoopId),
    /// A form's block, all of whose edges are there.
    Sealed,
}

struct Visit {
    block: Held<Block>,
    edges: Edges,
    /// Whether a look-up has taken its edges for granted.
    is_relied_on: bool,
    innermost_loop: Option<LoopId>,
}

#[derive(Default)]
pub(super) struct Flow {
    visits: Vec<Visit>,
    serials: FxHashMap<Held<Block>, Serial>,
    /// The user's blocks are roots, and so is a block that is reached from two trees.
    dominators: Forest,
    /// The block in which building goes on in order.
    current: Option<(Held<Block>, Serial)>,
    /// The serials in each loop, from its header on. Those of an open loop have no end.
    loops: Vec<Range<Serial>>,
    nest: Forest,
    open_loop: Option<LoopId>,
    /// The blocks that no look-up skips: those that gained code or edges out of order, and the headers of the loops
    /// that go through a user's block.
    barriers: BTreeSet<Serial>,
    /// It holds every block that a look-up has skipped.
    skipped: Option<Range<Serial>>,
    /// For a block with many uses, the terminator and operand of each edge.
    known_edges: FxHashMap<Held<Block>, Vec<(Held<Inst>, usize)>>,
}

/// The block that `user` leads from, if it is an edge to `block` and not a phi.
#[inline(always)]
fn source_of(ctx: &Context, user: Inst, block: Block) -> Option<Block> {
    let from = ctx[user].block?;
    (ctx[user].opcode.is_terminator() && ctx[from].function == ctx[block].function).then_some(from)
}

impl Flow {
    #[inline]
    pub fn len(&self) -> usize {
        self.visits.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.visits.is_empty()
    }

    #[inline]
    pub fn find(&self, ctx: &Context, block: Block) -> Option<Serial> {
        let held = ctx.hold(block);
        match self.current {
            Some((current, serial)) if current == held => Some(serial),
            _ => self.serials.get(&held).copied(),
        }
    }

    /// A block that no form has entered is the user's own.
    #[inline]
    pub fn serial(&mut self, ctx: &Context, block: Block) -> Serial {
        self.find(ctx, block).unwrap_or_else(|| self.add(ctx, block, Edges::Open, None))
    }

    #[inline]
    pub fn edges(&self, serial: Serial) -> Edges {
        self.visits[serial].edges
    }

    pub fn is_sealed(&self, ctx: &Context, block: Block) -> bool {
        self.find(ctx, block).is_some_and(|serial| self.edges(serial) == Edges::Sealed)
    }

    /// How many loops are around this one.
    pub fn depth(&self, id: LoopId) -> usize {
        self.nest.depth(id)
    }

    pub fn add(&mut self, ctx: &Context, block: Block, edges: Edges, dominator: Option<Serial>) -> Serial {
        if self.visits.is_empty() {
            self.visits.reserve(FIRST_CAPACITY);
            self.serials.reserve(FIRST_CAPACITY);
        }
        let (block, serial) = (ctx.hold(block), self.dominators.add(dominator));
        self.visits.push(Visit { block, edges, is_relied_on: false, innermost_loop: self.open_loop });
        self.serials.insert(block, serial);
        serial
    }

    /// Comes before a variable is set in `block`, or a form opens there.
    #[inline]
    pub fn build_in(&mut self, ctx: &Context, block: Block) -> Serial {
        if let Some((current, serial)) = self.current
            && current == ctx.hold(block)
        {
            return serial;
        }
        let serial = self.serial(ctx, block);
        if ctx.terminator(block).is_some() {
            self.barriers.insert(serial);
        }
        self.current = Some((ctx.hold(block), serial));
        serial
    }

    /// Goes on in a form's block, once the edges to it are there. It stays open if it was met before.
    pub fn enter(&mut self, ctx: &Context, block: Block, edges: Edges) {
        let serial = self.find(ctx, block).unwrap_or_else(|| {
            let ways_in = self.predecessors(ctx, block);
            let ways_in = ways_in.iter().map(|&from| self.find(ctx, from));
            let dominator = ways_in.reduce(|a, b| self.dominators.common_ancestor(a?, b?)).flatten();
            self.add(ctx, block, edges, dominator)
        });
        self.current = Some((ctx.hold(block), serial));
    }

    /// As `enter`, for a new block whose one edge comes from `from`.
    pub fn enter_new(&mut self, ctx: &Context, block: Block, from: Option<Block>) {
        let dominator = from.and_then(|from| self.find(ctx, from));
        self.current = Some((ctx.hold(block), self.add(ctx, block, Edges::Sealed, dominator)));
    }

    /// Takes back `enter`, for a block that is to gain edges after all.
    pub fn leave(&mut self, ctx: &Context, block: Block) {
        if self.is_sealed(ctx, block) {
            self.serials.remove(&ctx.hold(block));
        }
        self.current = None;
    }

    pub fn enter_loop(&mut self, ctx: &Context, header: Block) -> LoopId {
        let id = self.nest.add(self.open_loop);
        self.loops.push(self.len()..Serial::MAX);
        self.open_loop = Some(id);
        self.enter(ctx, header, Edges::Looping(id));
        id
    }

    /// Seals the header, and returns its serial.
    pub fn end_loop(&mut self, ctx: &Context, id: LoopId) -> Serial {
        let header = self.loops[id].start;
        (self.loops[id].end, self.open_loop, self.current) = (self.len(), self.nest.parent(id), None);
        self.visits[header].edges = Edges::Sealed;
        let is_inside =
            |from| self.find(ctx, from).is_some_and(|it| self.dominators.is_at_or_below(it, header));
        let block = self.visits[header].block.live(ctx);
        if block.is_some_and(|block| ctx.predecessors(block).filter(|&from| !is_inside(from)).count() > 1) {
            self.barriers.insert(header);
        }
        header
    }

    /// Notes a new edge to `block`, unless a variable's value was found without it.
    #[inline]
    pub fn add_edge(&mut self, ctx: &Context, block: Block) -> Result<Option<Serial>> {
        let Some(serial) = self.find(ctx, block) else { return Ok(None) };
        if self.edges(serial) == Edges::Sealed {
            let was_skipped = self.skipped.as_ref().is_some_and(|it| it.contains(&serial));
            ensure!(
                !self.visits[serial].is_relied_on && !was_skipped,
                Value,
                "a variable was read through ",
                block,
                ", a block of a structured form; branch to a block of your own"
            );
            self.barriers.insert(serial);
        }
        if !self.known_edges.is_empty() {
            self.known_edges.remove(&ctx.hold(block));
        }
        Ok(Some(serial))
    }

    /// The earliest dominator of `from` that ends with the same value of a variable. `previous` and `next` are the
    /// nearest serials, on either side, at which that was set.
    #[inline]
    pub fn skip_back(
        &mut self,
        ctx: &Context,
        from: Serial,
        mut previous: Option<Serial>,
        mut next: Option<Serial>,
    ) -> Option<(Block, Serial)> {
        if !self.barriers.is_empty() {
            // A barrier's own end is no place to stop, since its code may go on in later blocks.
            previous = previous.max(self.barriers.range(..=from).next_back().map(|it| it + 1));
            next = next.into_iter().chain(self.barriers.range(from..).next().copied()).min();
        }
        let limit = previous.max(self.header_to_meet(from, next)).unwrap_or(0);
        let to = self.dominators.climb(from, |it| it >= limit);
        let block = self.visits[to].block.live(ctx).filter(|_| to != from)?;
        let known = self.skipped.take().unwrap_or(from..from);
        self.skipped = Some(known.start.min(to + 1)..known.end.max(from + 1));
        Some((block, to))
    }

    /// The header of the innermost loop around `serial` that is still open, or holds `next`.
    #[inline]
    fn header_to_meet(&self, serial: Serial, next: Option<Serial>) -> Option<Serial> {
        let ends_sooner = |id: LoopId| self.loops[id].end <= next.unwrap_or(self.len());
        let innermost = self.visits[serial].innermost_loop?;
        let id = if ends_sooner(innermost) {
            self.nest.parent(self.nest.climb(innermost, ends_sooner))?
        } else {
            innermost
        };
        Some(self.loops[id].start)
    }

    pub fn rely_on(&mut self, serial: Serial) {
        self.visits[serial].is_relied_on = true;
    }

    /// As `Context::predecessors`, in time that follows their number.
    pub fn predecessors(&mut self, ctx: &Context, block: Block) -> SmallVec<[Block; 4]> {
        let mut found = SmallVec::new();
        for (count, user) in ctx.users(block).enumerate() {
            if count == FEW_USES {
                return self.remembered_predecessors(ctx, block);
            }
            if let Some(from) = user.as_inst().and_then(|inst| source_of(ctx, inst, block)) {
                found.push(from);
            }
        }
        found
    }

    #[cold]
    fn remembered_predecessors(&mut self, ctx: &Context, block: Block) -> SmallVec<[Block; 4]> {
        let source = |inst| source_of(ctx, inst, block);
        let still_from = |&(inst, index): &(Held<Inst>, usize)| {
            source(inst.live(ctx).filter(|&inst| ctx.operands(inst).get(index) == Some(&block.into()))?)
        };
        let known = self.known_edges.get(&ctx.hold(block));
        if let Some(all) = known.and_then(|edges| edges.iter().map(still_from).collect()) {
            return all;
        }
        let edges = ctx.uses(block).filter_map(|slot| {
            let inst = ctx.user(slot).as_inst().filter(|&inst| source(inst).is_some())?;
            Some((ctx.hold(inst), ctx.use_index(slot)))
        });
        self.known_edges.insert(ctx.hold(block), edges.collect());
        ctx.predecessors(block).collect()
    }
}

//! Natural loops and their nesting. A cycle with several entries has no header, and so is no loop.

use std::ops::Range;

use crate::analysis::{DominatorTree, IdMap};
use crate::ir::*;

/// A loop of one `LoopInfo`. Loops are ordered outer first, then as control reaches them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Loop(u32);

impl Loop {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug)]
struct LoopData {
    /// Its part of `LoopInfo::order`.
    span: Range<u32>,
    parent: Option<Loop>,
    /// One past the last loop inside it.
    end: u32,
    depth: u32,
    height: u32,
}

/// The loops of a function, as a snapshot of its control flow.
#[derive(Clone, Debug, Default)]
pub struct LoopInfo {
    loops: Vec<LoopData>,
    /// The reachable blocks in a reverse postorder that keeps each loop's blocks together.
    order: Vec<Block>,
    places: IdMap<Block, (u32, Option<Loop>)>,
}

/// A loop while it is being found; inner ones are found first.
struct FoundLoop {
    header: u32,
    parent: Option<usize>,
    /// A loop around it, or itself: a union-find link to the outermost one known.
    outer: usize,
    size: u32,
}

/// Walks back from each header's latches. Also gives each block's innermost loop.
fn find_loops(dominators: &DominatorTree) -> (Vec<FoundLoop>, Vec<Option<usize>>) {
    let (dominance, predecessors) = (dominators.dominance(), dominators.cfg().predecessor_edges());
    let (mut found, mut innermost) = (Vec::<FoundLoop>::new(), vec![None; predecessors.node_count()]);
    let reaching = |node| predecessors.of(node).iter().copied().filter(|&it| dominance.is_reachable(it));
    let mut pending = Vec::new();
    for &header in dominance.preorder().iter().rev() {
        pending.extend(reaching(header).filter(|&latch| dominance.dominates(header, latch)));
        if pending.is_empty() {
            continue;
        }
        let this = found.len();
        found.push(FoundLoop { header, parent: None, outer: this, size: 1 });
        innermost[header as usize] = Some(this);
        while let Some(node) = pending.pop() {
            let Some(mut inner) = innermost[node as usize] else {
                innermost[node as usize] = Some(this);
                found[this].size += 1;
                pending.extend(reaching(node));
                continue;
            };
            while found[inner].outer != inner {
                found[inner].outer = found[found[inner].outer].outer;
                inner = found[inner].outer;
            }
            if inner != this {
                (found[inner].parent, found[inner].outer) = (Some(this), this);
                found[this].size += found[inner].size;
                pending.extend(reaching(found[inner].header));
            }
        }
    }
    (found, innermost)
}

impl LoopInfo {
    pub fn new(dominators: &DominatorTree) -> Self {
        let cfg = dominators.cfg();
        let (found, innermost) = find_loops(dominators);
        let mut order = cfg.reverse_postorder().to_vec();

        // A header claims room for its whole loop, which the loop's other blocks then fill.
        let (mut starts, mut cursors, mut top) = (vec![0; found.len()], vec![0; found.len()], 0);
        let mut placed = Vec::with_capacity(order.len());
        for &block in cfg.reverse_postorder() {
            let Some(node) = cfg.index(block) else { continue };
            let owner = innermost[node as usize];
            let mut claim = |cursors: &mut [u32], owner: Option<usize>, size| {
                let cursor = owner.map_or(&mut top, |it| &mut cursors[it]);
                std::mem::replace(cursor, *cursor + size)
            };
            if let Some(this) = owner.filter(|&it| found[it].header == node) {
                starts[this] = claim(&mut cursors, found[this].parent, found[this].size);
                cursors[this] = starts[this];
            }
            let place = claim(&mut cursors, owner, 1);
            order[place as usize] = block;
            placed.push((block, place, owner));
        }

        let mut sorted: Vec<usize> = (0..found.len()).collect();
        sorted.sort_unstable_by_key(|&it| starts[it]);
        let (mut ids, mut loops) = (vec![Loop(0); found.len()], Vec::<LoopData>::new());
        for (this, id) in sorted.into_iter().zip(0..) {
            ids[this] = Loop(id);
            let parent = found[this].parent.map(|it| ids[it]);
            let depth = parent.map_or(1, |it| loops[it.index()].depth + 1);
            let span = starts[this]..starts[this] + found[this].size;
            loops.push(LoopData { span, parent, end: id + 1, depth, height: 0 });
        }
        for index in (0..loops.len()).rev() {
            if let LoopData { parent: Some(parent), end, height, .. } = loops[index] {
                let outer = &mut loops[parent.index()];
                (outer.end, outer.height) = (outer.end.max(end), outer.height.max(height + 1));
            }
        }
        let places = placed.into_iter().map(|(block, place, it)| (block, (place, it.map(|it| ids[it]))));
        Self { loops, order, places: places.collect() }
    }

    /// Each loop before those inside it.
    pub fn loops(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        (0..self.loops.len() as u32).map(Loop)
    }

    /// Each loop after those inside it, and after those that control passes first.
    pub fn inner_first(&self) -> Vec<Loop> {
        let mut loops: Vec<Loop> = self.loops().rev().collect();
        loops.sort_by_key(|it| self.loops[it.index()].end);
        loops
    }

    pub fn is_empty(&self) -> bool {
        self.loops.is_empty()
    }

    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.places.get(block)?.1
    }

    /// The loop whose header this is.
    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.innermost(block).filter(|&it| self.header(it) == block)
    }

    /// A reachable block's place in an order where it follows its dominators.
    pub fn position(&self, block: Block) -> Option<u32> {
        Some(self.places.get(block)?.0)
    }

    pub fn header(&self, l: Loop) -> Block {
        self.blocks(l)[0]
    }

    pub fn parent(&self, l: Loop) -> Option<Loop> {
        self.loops[l.index()].parent
    }

    /// The loops directly inside it.
    pub fn children(&self, l: Loop) -> impl Iterator<Item = Loop> {
        let within = move |id| (id < self.loops[l.index()].end).then_some(Loop(id));
        std::iter::successors(within(l.0 + 1), move |it| within(self.loops[it.index()].end))
    }

    /// The loop and all those inside it.
    pub fn nest(&self, l: Loop) -> impl Iterator<Item = Loop> + use<> {
        (l.0..self.loops[l.index()].end).map(Loop)
    }

    /// 1 for an outermost loop.
    pub fn depth(&self, l: Loop) -> u32 {
        self.loops[l.index()].depth
    }

    /// How many levels of loops it holds: 0 for an innermost loop.
    pub fn height(&self, l: Loop) -> u32 {
        self.loops[l.index()].height
    }

    /// Those of inner loops too, header first, in reverse postorder.
    pub fn blocks(&self, l: Loop) -> &[Block] {
        let span = &self.loops[l.index()].span;
        &self.order[span.start as usize..span.end as usize]
    }

    pub fn contains(&self, l: Loop, block: Block) -> bool {
        self.innermost(block).is_some_and(|inner| self.encloses(l, inner))
    }

    /// Whether `inner` is `outer` or lies inside it.
    pub fn encloses(&self, outer: Loop, inner: Loop) -> bool {
        (outer.0..self.loops[outer.index()].end).contains(&inner.0)
    }

    /// Whether the value is computed inside the loop.
    pub fn defines(&self, ctx: &Context, l: Loop, value: Value) -> bool {
        value.as_inst().and_then(|inst| ctx[inst].block).is_some_and(|block| self.contains(l, block))
    }

    /// The loop's only block that branches back to the header.
    pub fn latch(&self, ctx: &Context, l: Loop) -> Option<Block> {
        only(ctx.predecessors(self.header(l)).filter(|&it| self.contains(l, it)))
    }

    /// The only block outside the loop that enters it, if it does nothing else.
    pub fn preheader(&self, ctx: &Context, l: Loop) -> Option<Block> {
        let block = only(ctx.predecessors(self.header(l)).filter(|&it| !self.contains(l, it)))?;
        ctx.match_jump(ctx.terminator(block)?).is_some().then_some(block)
    }

    /// Each edge that leaves the loop, in the order of `blocks`.
    pub fn exit_edges(&self, ctx: &Context, l: Loop) -> Vec<(Block, Block)> {
        let edges = self.blocks(l).iter().flat_map(|&from| ctx.successors(from).map(move |to| (from, to)));
        edges.filter(|&(_, to)| !self.contains(l, to)).collect()
    }

    /// Whether it holds a cycle that is no loop.
    pub fn has_irreducible_cycle(&self, ctx: &Context, l: Loop) -> bool {
        self.blocks(l).iter().any(|&from| {
            ctx.successors(from).any(|to| {
                self.contains(l, to)
                    && self.position(to) <= self.position(from)
                    && !self.headed_by(to).is_some_and(|it| self.contains(it, from))
            })
        })
    }

    /// The operands of the `!llvm.loop` property with this name, such as `llvm.loop.mustprogress`.
    pub fn property<'a>(&self, ctx: &'a Context, l: Loop, name: &[u8]) -> Option<&'a [Field]> {
        let branch = ctx.terminator(self.latch(ctx, l)?)?;
        let node = ctx.node(ctx.attachment(branch, LOOP_HINTS)?)?;
        node.fields.iter().find_map(|field| {
            let (key, operands) = ctx.node(field.md()?)?.fields.split_first()?;
            matches!(&ctx[key.md()?].content, Metadata::String(text) if **text == *name).then_some(operands)
        })
    }

    /// Whether it is undefined for the loop to run forever without an observable effect.
    pub fn must_progress(&self, ctx: &Context, l: Loop) -> bool {
        ctx[self.header(l)].function.is_some_and(|it| ctx.function_has(it, AttrKind::MustProgress))
            || self.property(ctx, l, b"llvm.loop.mustprogress").is_some()
    }
}

/// The property of a vector loop, and of the scalar loop that does its remainder.
pub const VECTORIZED: &[u8] = b"llvm.loop.isvectorized";
/// The property of the copy of a loop that checks each access, and runs only if one may trap.
pub const CHECKED_COPY: &[u8] = b"irpy.loop.checked_copy";
pub const LOOP_HINTS: MdKind = MdKind::fixed("llvm.loop");

/// The one item that is there, however often it is repeated.
pub fn only<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut items = items.into_iter();
    let first = items.next()?;
    items.all(|it| it == first).then_some(first)
}

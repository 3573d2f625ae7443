//! The one walk over what is done with a pointer, and with the pointers derived from it.

use rustc_hash::FxHashSet;

use super::pointers::{BulkWrite, is_lifetime_marker};
use crate::ir::*;

/// Many objects can share one web of phis, so a walk may follow only so much of it.
const MAX_MERGED_USES: usize = 256;

/// What an instruction does with the pointer in one of its operands.
#[derive(Clone, Copy, Debug)]
pub enum PointerUse {
    Load(Load),
    /// It is the address. Storing the pointer itself is `Other`.
    Store(Store),
    /// `llvm.memset`, `llvm.memcpy` or `llvm.memmove` writes there.
    BulkDestination(BulkWrite),
    /// `llvm.memcpy` or `llvm.memmove` reads there.
    BulkSource(BulkWrite),
    LifetimeMarker,
    /// The argument with this number of any other `call` or `invoke`.
    Argument(usize),
    /// The base of a `getelementptr` that gives one pointer.
    Offset,
    /// A phi or a `select` may give it.
    Merge,
    Compare,
    /// Anything may become of it.
    Other,
}

impl PointerUse {
    /// How `user` uses its operand with this number.
    #[inline]
    pub fn of(ctx: &Context, user: Inst, operand: usize) -> Self {
        match ctx[user].opcode {
            Opcode::Load => ctx.as_load(user).map_or(Self::Other, Self::Load),
            Opcode::Store if operand == Store::POINTER => ctx.as_store(user).map_or(Self::Other, Self::Store),
            Opcode::GetElementPtr if ctx.is_pointer(ctx[user].ty) => Self::Offset,
            Opcode::Phi | Opcode::Select => Self::Merge,
            Opcode::ICmp => Self::Compare,
            Opcode::Call | Opcode::Invoke if operand < ctx.call_args(user).len() => {
                match BulkWrite::of(ctx, user) {
                    Some(bulk) if operand == BulkWrite::DESTINATION => Self::BulkDestination(bulk),
                    Some(bulk) if operand == BulkWrite::SOURCE && bulk.copies => Self::BulkSource(bulk),
                    None if is_lifetime_marker(ctx, user) => Self::LifetimeMarker,
                    _ => Self::Argument(operand),
                }
            }
            _ => Self::Other,
        }
    }
}

/// What the caller of a walk makes of one use.
#[derive(Clone, Copy, Debug)]
pub enum Verdict<State = ()> {
    Accept,
    /// Accept it, and walk the uses of its result too.
    Follow(State),
    /// End the walk.
    Reject,
}

impl<State> Verdict<State> {
    #[inline]
    pub fn accept_if(is_accepted: bool) -> Self {
        if is_accepted { Self::Accept } else { Self::Reject }
    }
}

/// Whether `judge` accepts every use of `pointer`, and of each result that it follows. A use by a constant or
/// a global is rejected unasked, as is too large a web of phis.
#[inline]
pub fn all_uses(
    ctx: &Context,
    pointer: impl Into<Value>,
    mut judge: impl FnMut(Inst, PointerUse) -> Verdict,
) -> bool {
    all_uses_with(ctx, pointer, (), |user, usage, ()| judge(user, usage))
}

/// As `all_uses`, with a state for each pointer, such as its offset. A result that is reached in several ways
/// is followed once, with the first state.
#[inline]
pub fn all_uses_with<State: Copy>(
    ctx: &Context,
    pointer: impl Into<Value>,
    start: State,
    mut judge: impl FnMut(Inst, PointerUse, State) -> Verdict<State>,
) -> bool {
    let root = pointer.into();
    let (mut pending, mut merges, mut merged_uses) = (Vec::new(), FxHashSet::default(), 0);
    let mut next = Some((root, start));
    while let Some((pointer, state)) = next {
        for slot in ctx.uses(pointer) {
            merged_uses += usize::from(!merges.is_empty());
            if merged_uses > MAX_MERGED_USES {
                return false;
            }
            let Some(user) = ctx.user(slot).as_inst() else { return false };
            let usage = PointerUse::of(ctx, user, ctx.use_index(slot));
            match judge(user, usage, state) {
                Verdict::Accept => {}
                Verdict::Reject => return false,
                // An offset has one base, so it comes only once, unless the walk began on a cycle.
                Verdict::Follow(state) => {
                    if root != user.into() && (matches!(usage, PointerUse::Offset) || merges.insert(user)) {
                        pending.push((user.into(), state));
                    }
                }
            }
        }
        next = pending.pop();
    }
    true
}

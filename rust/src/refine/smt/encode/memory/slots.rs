//! Stack slots that are only stored and loaded whole. They hold lanes, and need no address and no bytes.

use crate::analysis::pointer_uses::{PointerUse, Verdict, all_uses};
use crate::ir::{Context, Inst, Value};
use crate::refine::smt::encode::attributes::TBAA;
use crate::refine::smt::encode::lanes::{Lane, Lanes, lane_types, merge};
use crate::refine::smt::encode::world::{Kind, Origin};
use crate::refine::smt::encode::{Encoded, Run};
use crate::refine::smt::logic::Term;

/// Each value that was stored, and under what condition.
pub(super) type Slot<'t> = Vec<(Term<'t>, Lanes<'t>)>;

fn is_simple(ctx: &Context, inst: Inst) -> bool {
    let Some(slot) = ctx.as_alloca(inst) else { return false };
    let is_in_entry = ctx[inst].block.is_some_and(|block| ctx[block].previous.is_none());
    let mut tag = None;
    is_in_entry
        && ctx.as_int(slot.count).is_some_and(|it| it.is_one())
        && lane_types(ctx, slot.allocated).is_ok()
        && all_uses(ctx, inst, |user, usage| {
            let own = ctx.attachment(user, TBAA);
            let fits = ctx.as_memory_access(user).is_some_and(|it| {
                it.ty == slot.allocated && it.access.is_simple() && it.access.align <= slot.align
            });
            let is_access = matches!(usage, PointerUse::Load(_) | PointerUse::Store(_));
            Verdict::accept_if(is_access && fits && *tag.get_or_insert(own) == own)
        })
}

impl<'t> Run<'_, 't> {
    /// What stands for the pointer, if the slot is such a one.
    pub(super) fn make_slot(&mut self, inst: Inst) -> Encoded<Option<Lane<'t>>> {
        let Some(slot) = self.ctx.as_alloca(inst).filter(|_| is_simple(self.ctx, inst)) else {
            return Ok(None);
        };
        let types = lane_types(self.ctx, slot.allocated)?;
        let lanes = types.iter().map(|&ty| Lane::plain(self.undef(self.width_of(ty), Origin::Constant)));
        self.memory.slots.push(vec![(self.terms.truth(true), lanes.collect())]);
        self.memory.slot_pointers.insert(inst.into());
        Ok(Some(Lane::plain(self.terms.number(32, self.memory.slots.len() as u64 - 1))))
    }

    /// Does a load or a store, and gives its result, if `pointer` is such a slot.
    pub(super) fn use_slot(&mut self, pointer: Value, operands: &[Lanes<'t>]) -> Option<Lanes<'t>> {
        self.memory.slot_pointers.get(&pointer)?;
        let index = operands.last()?[0].bits.as_u64()? as usize;
        if let [stored, _] = operands {
            self.memory.slots[index].push((self.reached, stored.clone()));
            return Some(Vec::new());
        }
        let (slot, implied) = (&self.memory.slots[index], self.implied_by(self.reached));
        let latest = &slot[slot.iter().rposition(|it| implied.contains(&it.0))?..];
        Some(self.renewed(&merge(latest.iter().map(|(when, lanes)| (*when, lanes)))?, Kind::Undef))
    }
}

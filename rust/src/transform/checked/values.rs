//! Checked repair of SSA form, and moves between values and stack slots.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{all_or_nothing, check_body, check_local, check_outcome};
use crate::ir::*;
use crate::transform::flow::dead_code::delete_together;
use crate::transform::ssa::definitions::{self, demote, markers_of_promotable};
use crate::transform::ssa::{lifetime_starts, promote_slots_leaving_phis, unset_before};
use crate::verify::{verify_all_but_dominance, verify_function};
use crate::{ensure, error};

/// Lists of blocks are passed over, so that the pairs from cloning can be given as they are.
pub fn repair_ssa(ctx: &mut Context, function: Global, mut variables: Vec<Vec<Value>>) -> Result<()> {
    let mut seen = FxHashSet::default();
    for definitions in &variables {
        for &value in definitions {
            check_local(ctx, value, function)?;
            let ty = ctx.type_of(definitions[0]);
            ensure!(
                ctx.type_of(value) == ty,
                Type,
                "expected definitions of one type, got ",
                definitions[0],
                " and ",
                value
            );
            ensure!(ty != Type::TOKEN, Type, "no phi can merge the token ", value);
            ensure!(
                seen.insert(value),
                Value,
                value,
                " is given twice; list all definitions of a variable together"
            );
        }
    }
    check_body(ctx, function, verify_all_but_dominance)?;
    variables.retain(|all| all.first().is_some_and(|it| it.as_block().is_none()));
    all_or_nothing(ctx, |ctx| {
        definitions::repair_ssa(ctx, function, &variables, |_| false)?;
        super::first_fault(
            verify_all_but_dominance(ctx, function),
            [function.into(), " would not be valid: ".into()],
        )
    })
}

pub fn promote_slots(ctx: &mut Context, function: Global, slots: &[Inst]) -> Result<()> {
    let (slots, mut markers) =
        (IndexSet::<Inst, FxBuildHasher>::from_iter(slots.iter().copied()), Vec::new());
    for &slot in &slots {
        check_local(ctx, slot.into(), function)?;
        ensure!(ctx[slot].opcode == Opcode::Alloca, Type, "expected an alloca, got ", slot);
        markers.extend(markers_of_promotable(ctx, slot).map_err(|user| {
            let user = user.as_inst().map_or(Part::Name(user), Part::Inst);
            let name = Part::Name(slot.into());
            error!(
                InUse,
                name,
                " is not just loaded and stored as a whole, so try the pass sroa; it is used by:\n  ",
                user
            )
        })?);
    }
    check_body(ctx, function, verify_function)?;
    all_or_nothing(ctx, |ctx| {
        for &slot in &slots {
            let starts = lifetime_starts(ctx, slot);
            unset_before(ctx, &starts, slot);
        }
        delete_together(ctx, &markers);
        let is_done = promote_slots_leaving_phis(ctx, function, &Vec::from_iter(slots));
        ensure!(
            is_done,
            Value,
            "placing the phis of so many slots at once would take too long; promote fewer at a time"
        );
        check_outcome(ctx, function)
    })
}

/// Gives the slot of each.
pub fn demote_values(ctx: &mut Context, function: Global, values: &[Value]) -> Result<Vec<Inst>> {
    let mut seen = FxHashSet::default();
    for &value in values {
        check_local(ctx, value, function)?;
        ensure!(ctx.is_sized(ctx.type_of(value)), Type, "no stack slot can hold ", value);
        ensure!(seen.insert(value), Value, value, " is given twice");
    }
    check_body(ctx, function, verify_function)?;
    all_or_nothing(ctx, |ctx| {
        let slots = demote(ctx, function, values)?;
        check_outcome(ctx, function).map(|()| slots)
    })
}

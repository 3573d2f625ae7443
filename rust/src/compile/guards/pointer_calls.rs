//! Traps before a call through a pointer would give C an aggregate by LLVM's rule. Only at run time is it known whether
//! the callee is C, or code of irpy's, for which that rule is right.

use super::places::Places;
use super::traps::branch_off;
use crate::compile::helpers::{self, call_helper, describe_helper};
use crate::compile::interface::foreign::{PointerCall, calls_unfit_for_c};
use crate::ir::*;
use crate::target::abi::Difference;

/// Comparing with so few of the module's own functions spares the helper, and folds away once the callee is known.
const MOST_COMPARED: usize = 4;

pub fn insert(ctx: &mut Context, module: Module, triple: &[u8], places: &mut Places) -> Result<()> {
    let (calls, own) = calls_unfit_for_c(ctx, module, triple);
    for PointerCall { call, difference } in calls.into_iter().rev() {
        checkpoint_at(call.index());
        let Call { callee, function_type, .. } = ctx.as_call(call).expect("a call");
        let place = places.add(ctx, call);
        let position = match difference {
            Difference::Unknown => -1,
            Difference::Result => 0,
            Difference::Parameter(index) => index as i64 + 1,
        };
        let [place, position] = [place.into(), position].map(|it| ctx.const_i64(Type::I64, it));
        let (mut b, mut is_unknown) = (Builder::before(ctx, call), None);
        for &function in own.get(&function_type).into_iter().flatten().take(MOST_COMPARED) {
            let differs = b.icmp(IntPredicate::Ne, callee, function.into())?;
            let both =
                is_unknown.map_or(Ok(differs), |it| b.binary(Opcode::And, it, differs, Flags::NONE))?;
            is_unknown = Some(both);
        }
        let mut before = call;
        if let Some(is_unknown) = is_unknown {
            let (detour, rest) = branch_off(ctx, call, is_unknown)?;
            before = Builder::new(ctx, Position::End(detour)).br(rest)?;
        }
        let arguments = [place, callee, position];
        call_helper(&mut Builder::before(ctx, before), helpers::CHECK_CALLEE, Type::VOID, &arguments)?;
    }
    describe_helper(ctx, module, helpers::CHECK_CALLEE, &[AttrKind::NoUnwind], &[]);
    Ok(())
}

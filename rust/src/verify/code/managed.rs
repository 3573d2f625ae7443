//! The intrinsics of managed runtimes: garbage collection and deoptimisation.

use crate::ir::Intrinsic::*;
use crate::ir::*;
use crate::verify::Verifier;
use crate::verify::constants::strip_pointer_casts;

/// A statepoint's own arguments, before those of the call that it wraps.
const STATEPOINT_HEADER: usize = 5;

impl<'a> Verifier<'a> {
    pub(super) fn check_runtime_intrinsic(
        &self,
        caller: Global,
        intrinsic: Intrinsic,
        call: Inst,
        args: &[Value],
    ) -> Result<()> {
        let ctx = self.ctx;
        if matches!(intrinsic, Gcroot | Gcread | Gcwrite | ExperimentalGcStatepoint | ExperimentalGcResult) {
            require!(ctx[caller].props.gc.is_some(), "{} needs a function with a gc", intrinsic.name());
        }
        if matches!(intrinsic, ExperimentalGuard | ExperimentalDeoptimize) {
            require!(self.bundle(call, b"deopt").is_some(), "{} needs a deopt bundle", intrinsic.name());
        }
        match intrinsic {
            Gcroot => {
                let slot = strip_pointer_casts(ctx, args[0]).as_inst().map(|it| ctx[it].detail);
                let Some(Detail::Alloca { allocated, .. }) = slot else {
                    return Err(fault!("expected an alloca as argument 0, got {}", args[0]));
                };
                require!(args[1].is_constant(), "expected a constant as argument 1, got {}", args[1]);
                let is_described = ctx.is_pointer(allocated) || !ctx.is_zero(args[1]);
                require!(is_described, "a root of type {} needs a descriptor that is not null", allocated);
            }
            ExperimentalDeoptimize => {
                let ret = ctx.signature_of(caller).ret;
                require!(
                    ctx[call].ty == ret,
                    "expected the caller's result type {}, got {}",
                    ret,
                    ctx[call].ty
                );
                let returns_it = |next: Inst| {
                    ctx[next].opcode == Opcode::Ret && ctx.operands(next).iter().all(|&it| it == call.into())
                };
                require!(ctx[call].next.is_some_and(returns_it), "a ret of its result must follow");
            }
            ExperimentalGcStatepoint => self.check_statepoint(call, args)?,
            ExperimentalGcResult if !ctx.is_undef_or_poison(args[0]) => {
                let statepoint = ctx.statepoint_of(args[0]).filter(|&it| args[0] == it.into());
                let statepoint =
                    statepoint.ok_or_else(|| fault!("expected a statepoint, got {}", args[0]))?;
                let ret = self.wrapped_signature(statepoint).map_or(ctx[call].ty, |it| it.ret);
                require!(ctx[call].ty == ret, "the wrapped call gives {}, not {}", ret, ctx[call].ty);
            }
            ExperimentalGcRelocate => self.check_relocation(ctx[call].ty, args)?,
            _ => {}
        }
        Ok(())
    }

    fn wrapped_signature(&self, statepoint: Inst) -> Option<&'a Signature> {
        let ctx = self.ctx;
        ctx.signature(ctx.find_call_attr(statepoint, |list| list.param(2), AttrKind::ElementType)?.ty()?)
    }

    fn check_statepoint(&self, call: Inst, args: &[Value]) -> Result<()> {
        let ctx = self.ctx;
        let [patch_bytes, count, flags] =
            [1, 3, 4].map(|index| self.number(args[index]).unwrap_or(0) as usize);
        require!(i32::try_from(patch_bytes).is_ok(), "the number of bytes to patch cannot be negative");
        require!(flags <= 3, "a statepoint has no flags {}", flags);
        let signature = self.wrapped_signature(call);
        let Signature { ret, params, vararg } =
            signature.ok_or_else(|| fault!("the callee needs its function type as elementtype"))?;
        require!(!vararg || *ret == Type::VOID, "a variadic callee must return void, not {}", *ret);
        let is_fit = count == params.len() || *vararg && count > params.len();
        require!(is_fit, "the callee takes {} arguments, not {}", params.len(), count);
        let rest = args[STATEPOINT_HEADER..].split_at_checked(count);
        let rest =
            rest.filter(|(_, rest)| rest.len() == 2 && rest.iter().all(|&it| self.number(it) == Some(0)));
        let (passed, _) =
            rest.ok_or_else(|| fault!("expected {} arguments for the callee, and then two zeros", count))?;
        passed.iter().zip(params).try_for_each(|(&arg, &param)| ctx.expect_type(arg, param).map(drop))?;
        for user in ctx.users(call).filter_map(Value::as_inst) {
            let is_fit =
                matches!(ctx.called_intrinsic(user), Some(ExperimentalGcResult | ExperimentalGcRelocate));
            require!(is_fit, "only gc.result and gc.relocate can use a statepoint's token: {}", user);
        }
        Ok(())
    }

    fn check_relocation(&self, result: Type, args: &[Value]) -> Result<()> {
        let ctx = self.ctx;
        require!(ctx.address_space(result).is_some(), "expected pointers as the result, got {}", result);
        if ctx.is_undef_or_poison(args[0]) {
            return Ok(());
        }
        let statepoint = ctx.statepoint_of(args[0]);
        let statepoint = statepoint
            .ok_or_else(|| fault!("expected a statepoint or its own landingpad, got {}", args[0]))?;
        let live = |index: Value| {
            let value = self.number(index).and_then(|it| ctx.statepoint_values(statepoint).get(it as usize));
            let pointer = value.map(|&it| ctx.type_of(it)).filter(|&ty| ctx.address_space(ty).is_some());
            pointer.ok_or_else(|| fault!("the statepoint has no live pointer at {}", index))
        };
        let (_, derived) = (live(args[1])?, live(args[2])?);
        let shape = |ty| (ctx.address_space(ty), ctx.vector_shape(ty).is_some());
        require!(shape(derived) == shape(result), "{} cannot be relocated as {}", derived, result);
        Ok(())
    }
}

//! Gives every intrinsic LLVM 22's name, type and attributes, and declares those that are only called.

use super::super::Parser;
use super::super::error::{Parsed, fail};
use super::super::tables::{Key, Symbol};
use super::debug_calls::DebugCall;
use super::old_calls::{Change, Modern};
use crate::ir::intrinsics::is_target_intrinsic;
use crate::ir::*;

/// What becomes of the calls of a function.
enum Plan {
    Record(DebugCall),
    Call(Modern),
}

impl Plan {
    fn of(ctx: &mut Context, name: &[u8], ty: Type) -> Option<Self> {
        match DebugCall::from_name(name) {
            Some(call) => (ctx.signature(ty)?.ret == Type::VOID).then_some(Self::Record(call)),
            None => Modern::of(ctx, name, ty).map(Self::Call),
        }
    }

    fn apply(&self, ctx: &mut Context, module: Module, call: Inst) -> Result<()> {
        match self {
            Self::Record(record) if ctx[call].opcode == Opcode::Call => record.convert(ctx, call),
            Self::Record(_) => return Err(crate::error!(Value, "a debug intrinsic cannot be invoked")),
            Self::Call(modern) => modern.rewrite(ctx, module, call)?,
        }
        Ok(())
    }
}

/// The calls of `function` with their types, latest first, unless it has another use.
fn only_calls(ctx: &Context, function: Global) -> Option<Vec<(Inst, Type)>> {
    let call = |slot| {
        let inst = ctx.user(slot).as_inst()?;
        ctx.is_callee(slot).then_some((inst, ctx.as_call(inst)?.function_type))
    };
    ctx.uses(function).map(call).collect()
}

impl Parser<'_, '_> {
    pub(in super::super) fn upgrade_intrinsics(&mut self, module: Module) -> Parsed<()> {
        // These give up their names first, since one may have the name that another needs.
        let outdated = self.outdated_declarations(module);
        self.declare_called_intrinsics(module)?;
        for (function, plan, at) in outdated {
            self.build(at, |ctx| {
                if let Plan::Call(modern) = &plan {
                    modern.declare_for(ctx, module, ctx[function].props.value_type)?;
                }
                for (call, _) in only_calls(ctx, function).unwrap_or_default() {
                    plan.apply(ctx, module, call)?;
                }
                ctx.erase_global(function)
            })?;
        }
        Ok(())
    }

    /// Each with where it is declared. One that is misused is left for the verifier to name.
    fn outdated_declarations(&mut self, module: Module) -> Vec<(Global, Plan, usize)> {
        let mut outdated = Vec::new();
        for (function, at) in std::mem::take(&mut self.globals.intrinsics) {
            let ctx = &mut *self.ctx;
            let (name, ty) = (ctx.name(function).to_vec(), ctx[function].props.value_type);
            let Some(plan) = Plan::of(ctx, &name, ty) else { continue };
            if let Plan::Call(Modern { intrinsic, overloads, change: Change::None }) = &plan
                && ctx.intrinsic_name_in(module, *intrinsic, overloads, ty) == name
            {
                let attributes = ctx.intrinsic_attributes(*intrinsic, ty);
                ctx.edit_global(function, |props| props.attributes = attributes);
            } else if only_calls(ctx, function)
                .is_some_and(|calls| calls.iter().all(|&(_, called)| called == ty))
            {
                ctx.set_name(function, b"");
                outdated.push((function, plan, at));
            }
        }
        outdated
    }

    /// LLVM declares them in the order of their names.
    fn declare_called_intrinsics(&mut self, module: Module) -> Parsed<()> {
        let is_awaited = |key: &Key, symbol: &mut Symbol<Global>| {
            symbol.awaited_at.is_some() && matches!(key, Key::Name(name) if name.starts_with(b"llvm."))
        };
        let mut awaited: Vec<_> =
            self.globals.symbols.extract_if(is_awaited).map(|(_, symbol)| symbol).collect();
        awaited.sort_unstable_by_key(|symbol| self.ctx.name(symbol.item));
        for Symbol { item: stand_in, awaited_at } in awaited {
            let (name, at) = (self.ctx.name(stand_in).to_vec(), awaited_at.unwrap_or(0));
            let Some(calls) = only_calls(self.ctx, stand_in).filter(|calls| !calls.is_empty()) else {
                return self.check_defined(awaited_at);
            };
            for (call, ty) in calls {
                match Plan::of(self.ctx, &name, ty) {
                    Some(plan) => self.build(at, |ctx| plan.apply(ctx, module, call))?,
                    None if is_target_intrinsic(&name) => {
                        let function = self.build(at, |ctx| ctx.declare(module, &name, ty))?;
                        self.ctx.set_operand(call, self.ctx.operands(call).len() - 1, function);
                    }
                    None if Intrinsic::from_name(&name).is_some() => {
                        return fail(
                            at,
                            format!("a call of {} has a type that it cannot have", self.spelling(at)),
                        );
                    }
                    None => {
                        return fail(
                            at,
                            format!("{} is not defined, and is no intrinsic", self.spelling(at)),
                        );
                    }
                }
            }
            self.build(at, |ctx| ctx.erase_global(stand_in))?;
        }
        Ok(())
    }
}

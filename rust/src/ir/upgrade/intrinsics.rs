//! Gives an intrinsic LLVM 22's name, type and attributes.

use super::debug_calls::DebugCall;
use super::old_calls::{Change, Modern};
use super::splices::{rewrite_splice, spliced_type};
use crate::ir::*;

/// What becomes of the calls of a function.
pub enum Plan {
    Record(DebugCall),
    Call(Modern),
    /// The `llvm.vector.splice` of this vector type.
    Splice(Type),
}

impl Plan {
    pub fn of(ctx: &mut Context, name: &[u8], ty: Type) -> Option<Self> {
        match DebugCall::from_name(name) {
            Some(call) => (ctx.signature(ty)?.ret == Type::VOID).then_some(Self::Record(call)),
            None => Modern::of(ctx, name, ty)
                .map(Self::Call)
                .or_else(|| spliced_type(ctx, name, ty).map(Self::Splice)),
        }
    }

    pub fn apply(&self, ctx: &mut Context, module: Module, call: Inst) -> Result<()> {
        match self {
            Self::Record(record) if ctx[call].opcode == Opcode::Call => record.convert(ctx, call),
            Self::Record(_) => return Err(crate::error!(Value, "a debug intrinsic cannot be invoked")),
            Self::Call(modern) => modern.rewrite(ctx, module, call)?,
            Self::Splice(ty) => rewrite_splice(ctx, module, call, *ty)?,
        }
        Ok(())
    }
}

/// The calls of `function` with their types, latest first, unless it has another use.
pub fn only_calls(ctx: &Context, function: Global) -> Option<Vec<(Inst, Type)>> {
    let call = |slot| {
        let inst = ctx.user(slot).as_inst()?;
        ctx.is_callee(slot).then_some((inst, ctx.as_call(inst)?.function_type))
    };
    ctx.uses(function).map(call).collect()
}

/// A declaration that must be replaced. It has given up its name, which another may need: so find them all first.
pub struct Outdated {
    function: Global,
    plan: Plan,
}

impl Outdated {
    /// One that needs only its attributes gets them here. One that is misused is left for the verifier to name.
    pub fn of(ctx: &mut Context, function: Global) -> Option<Self> {
        let (name, ty) = (ctx.name(function).to_vec(), ctx[function].props.value_type);
        let plan = Plan::of(ctx, &name, ty)?;
        if let Plan::Call(Modern { intrinsic, overloads, change: Change::None }) = &plan
            && ctx.intrinsic_name_in(ctx[function].module, *intrinsic, overloads, ty) == name
        {
            let attributes = ctx.intrinsic_attributes(*intrinsic, ty);
            ctx.edit_global(function, |props| props.attributes = attributes);
            return None;
        }
        if only_calls(ctx, function)?.iter().any(|&(_, called)| called != ty) {
            return None;
        }
        ctx.set_name(function, b"");
        Some(Self { function, plan })
    }

    /// Declares what takes its place. `replace` does so too: this only settles the order of declarations.
    pub fn declare(&self, ctx: &mut Context) -> Result<()> {
        let Plan::Call(modern) = &self.plan else { return Ok(()) };
        modern.declare_for(ctx, ctx[self.function].module, ctx[self.function].props.value_type).map(drop)
    }

    pub fn replace(self, ctx: &mut Context) -> Result<()> {
        self.declare(ctx)?;
        let Self { function, plan } = self;
        let module = ctx[function].module;
        for (call, _) in only_calls(ctx, function).unwrap_or_default() {
            plan.apply(ctx, module, call)?;
        }
        ctx.erase_global(function)
    }
}

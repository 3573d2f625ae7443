//! The calls that machine code may compute with routines of irpy's own, which round otherwise than the C library.

use crate::ir::*;

crate::keywords! {
    Routine "routine" { Exp "exp", Log "log", Sin "sin", Cos "cos", Tanh "tanh", Pow "pow", }
}

impl Routine {
    pub fn intrinsic(self) -> Intrinsic {
        match self {
            Routine::Exp => Intrinsic::Exp,
            Routine::Log => Intrinsic::Log,
            Routine::Sin => Intrinsic::Sin,
            Routine::Cos => Intrinsic::Cos,
            Routine::Tanh => Intrinsic::Tanh,
            Routine::Pow => Intrinsic::Pow,
        }
    }

    pub fn parameter_count(self) -> usize {
        if self == Routine::Pow { 2 } else { 1 }
    }

    /// For a declaration, on floats or doubles, of an intrinsic or of the C library's function.
    pub fn of_function(ctx: &Context, function: Global) -> Option<Routine> {
        let (name, signature) = (ctx.name(function), ctx.signature(ctx[function].props.value_type)?);
        let (ty, lane) = (signature.ret, ctx.scalar_type(signature.ret));
        if !matches!(lane, Type::FLOAT | Type::DOUBLE) || !ctx.is_declaration(function) || ctx.is_scalable(ty)
        {
            return None;
        }
        let intrinsic = Intrinsic::from_name(name);
        let stem =
            if ty == Type::FLOAT { name.strip_suffix(b"f") } else { Some(name).filter(|_| ty == lane) };
        let is_it = |it: &Routine| intrinsic == Some(it.intrinsic()) || stem == Some(it.name().as_bytes());
        let fits = |it: &Routine| !signature.vararg && *signature.params == [ty; 2][..it.parameter_count()];
        Routine::ALL.iter().copied().find(is_it).filter(fits)
    }

    /// A call of the C library counts only if it can't set `errno`, and may be taken for what its name says.
    pub fn of_call(ctx: &Context, call: Inst) -> Option<Routine> {
        let callee = ctx.called_function(call).filter(|_| ctx[call].opcode == Opcode::Call)?;
        let routine = Routine::of_function(ctx, callee)?;
        let is_pure_builtin = || {
            !ctx.may_write_memory(call)
                && !ctx.call_has(call, AttrKind::StrictFP)
                && !matches!(ctx[call].detail, Detail::Call { tail: Some(TailKind::MustTail), .. })
                && super::libcalls::may_be_builtin(ctx, call, callee)
        };
        (ctx.called_intrinsic(call).is_some() || is_pure_builtin()).then_some(routine)
    }
}

//! What a function says of itself before its body.

use super::{Verifier, is_reserved_function, is_token_like};
use crate::ir::intrinsics::is_target_intrinsic;
use crate::ir::*;

/// What a calling convention forbids.
#[derive(Clone, Copy, Default)]
pub(super) struct Restrictions {
    pub calls: bool,
    results: bool,
    varargs: bool,
    sret: bool,
    stack_arguments: bool,
}

pub(super) fn restrictions(convention: CallingConvention) -> Restrictions {
    let fixed = Restrictions { varargs: true, ..Restrictions::default() };
    let shader = Restrictions { calls: true, sret: true, stack_arguments: true, ..fixed };
    if convention == CallingConvention::C {
        return Restrictions::default();
    }
    match convention.name().unwrap_or_default() {
        "fastcc" | "coldcc" | "intel_ocl_bicc" | "ptx_kernel" | "ptx_device" => fixed,
        "amdgpu_vs" | "amdgpu_hs" | "amdgpu_gs" | "amdgpu_ps" | "amdgpu_cs" => shader,
        "amdgpu_kernel" | "amdgpu_cs_chain" | "amdgpu_cs_chain_preserve" => {
            Restrictions { results: true, ..shader }
        }
        "spir_kernel" => Restrictions { results: true, stack_arguments: false, ..shader },
        "amdgpu_es" | "amdgpu_ls" => Restrictions { calls: true, ..Restrictions::default() },
        "amdgpu_gfx_whole_wave" => Restrictions { calls: true, ..fixed },
        _ => Restrictions::default(),
    }
}

impl Verifier<'_> {
    pub(super) fn function(&mut self, function: Global) {
        let ctx = self.ctx;
        let props = &ctx[function].props;
        let is_reserved = is_reserved_function(ctx, function);
        // LLVM gives the intrinsics that it knows its own attributes, whatever the text says.
        let is_known = || match ctx.intrinsic_of(function) {
            Some(intrinsic) => ctx.match_intrinsic(intrinsic, props.value_type).is_some(),
            None => is_target_intrinsic(ctx.name(function)),
        };
        if !is_reserved || !is_known() {
            self.attributes(props.attributes, props.value_type);
            self.report(self.check_own_attributes(function, is_reserved));
        }
        if !is_reserved {
            self.report(self.check_ordinary_signature(props.value_type));
        }
        self.report(self.check_convention(function));
        if ctx[function].first.is_none() {
            if ctx.global_operand(function, GlobalSlot::Personality).is_some() {
                self.report(Err(fault!("a declaration cannot have a personality")));
            }
            return;
        }
        if is_reserved {
            self.report(Err(fault!("a function whose name starts with llvm. cannot be defined")));
        }
        self.body(function);
    }

    /// Some types are for intrinsics alone.
    pub(super) fn check_ordinary_signature(&self, function_type: Type) -> Result<()> {
        for ty in self.ctx[function_type].kind.parts() {
            let is_special = matches!(ty, Type::METADATA | Type::X86_AMX) || is_token_like(self.ctx, ty);
            require!(!is_special, "only an intrinsic can take or return {}", ty);
        }
        Ok(())
    }

    /// The rules for a function's attributes that do not hold for a call's.
    fn check_own_attributes(&self, function: Global, is_reserved: bool) -> Result<()> {
        let ctx = self.ctx;
        let (list, GlobalData { props, arguments, .. }) = (ctx.attributes_of(function), &ctx[function]);
        require!(list.params.len() <= arguments.len(), "there are attributes past the last parameter");
        require!(!ctx.has_attr(list.function, AttrKind::Builtin), "builtin is for calls, not functions");
        require!(
            !ctx.has_attr(list.function, AttrKind::JumpTable)
                || props.unnamed_addr == Some(UnnamedAddr::Global),
            "jumptable needs unnamed_addr"
        );
        if ctx.has_attr(list.function, AttrKind::Naked) {
            require!(
                !arguments.iter().any(|&it| ctx.is_used(it)),
                "a naked function cannot use its arguments"
            );
        }
        for (&set, &argument) in list.params.iter().zip(arguments) {
            let has = |kind| ctx.has_attr(set, kind);
            require!(is_reserved || !has(AttrKind::ImmArg), "immarg is for intrinsics");
            require!(!has(AttrKind::ElementType), "elementtype is for calls, not functions");
            let ret = ctx.signature_of(function).ret;
            require!(
                !has(AttrKind::StructRet) || ret == Type::VOID,
                "with sret it must return void, not {}",
                ret
            );
            if has(AttrKind::SwiftError) {
                self.check_swifterror_uses(argument.into())?;
            }
        }
        Ok(())
    }

    fn check_convention(&self, function: Global) -> Result<()> {
        let ctx = self.ctx;
        let convention = ctx[function].props.calling_convention;
        let (forbidden, name) = (restrictions(convention), || convention.to_string());
        let (signature, list) = (ctx.signature_of(function), ctx.attributes_of(function));
        let any_has = |kind| list.params.iter().any(|&set| ctx.has_attr(set, kind));
        require!(!forbidden.results || signature.ret == Type::VOID, "{} functions return void", name());
        require!(!forbidden.varargs || !signature.vararg, "{} functions cannot be variadic", name());
        require!(!forbidden.sret || !any_has(AttrKind::StructRet), "{} does not allow sret", name());
        for kind in [AttrKind::ByVal, AttrKind::Preallocated, AttrKind::InAlloca] {
            require!(
                !forbidden.stack_arguments || !any_has(kind),
                "{} does not allow {}",
                name(),
                kind.name()
            );
        }
        if convention.name() == Some("x86_intrcc") && !signature.params.is_empty() {
            require!(
                ctx.has_attr(list.param(0), AttrKind::ByVal),
                "x86_intrcc takes its first parameter byval"
            );
        }
        Ok(())
    }
}

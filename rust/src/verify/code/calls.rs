//! Calls: their attributes, operand bundles, inline asm and `musttail`.

use super::body::BodyFacts;
use crate::ir::intrinsics::is_target_intrinsic;
use crate::ir::*;
use crate::verify::constants::strip_inbounds_offsets;
use crate::verify::signature::restrictions;
use crate::verify::{Verifier, has_opcode, is_reserved_function};

/// They change how an argument is passed, so a `musttail` call must agree with its caller on them.
const ABI_ATTRIBUTES: [AttrKind; 10] = {
    use AttrKind::*;
    [
        InAlloca,
        InReg,
        SwiftError,
        Preallocated,
        ByRef,
        StructRet,
        ByVal,
        StackAlignment,
        SwiftSelf,
        SwiftAsync,
    ]
};

/// Those of `ABI_ATTRIBUTES` that the conventions made for tail calls cannot pass on.
const BARRED_FROM_TAIL_CONVENTIONS: &[AttrKind] = ABI_ATTRIBUTES.split_at(5).0;

const ATTACHED_CALL: &[u8] = b"clang.arc.attachedcall";

/// A call may have at most one bundle with each of these tags.
#[rustfmt::skip]
const SINGLE_BUNDLES: [&[u8]; 10] = [
    b"deopt", b"gc-transition", b"gc-live", b"funclet", b"cfguardtarget", b"ptrauth", b"kcfi", b"preallocated",
    b"convergencectrl", ATTACHED_CALL,
];

impl<'a> Verifier<'a> {
    pub(super) fn call(&mut self, body: &mut BodyFacts, call: Inst) {
        let ctx = self.ctx;
        let Detail::Call { function_type, site, tail } = ctx[call].detail else { return };
        let (site, callee) = (&ctx[site], ctx.callee(call));
        let intrinsic = callee.as_global().filter(|&it| is_reserved_function(ctx, it));
        ctx.call_args(call)
            .iter()
            .filter(|arg| arg.as_global().is_some())
            .for_each(|&arg| self.constant(arg));
        if restrictions(site.calling_convention).calls {
            self.report(Err(fault!(
                "a call cannot have the convention {}",
                site.calling_convention.to_string()
            )));
        }
        self.attributes(site.attributes, function_type);
        self.report(self.check_call_attributes(call, function_type, intrinsic));
        self.report(self.check_special_arguments(call));
        if !site.bundles.is_empty() {
            self.run(|this| this.check_bundles(call));
            body.controls_convergence |= self.bundle(call, b"convergencectrl").is_some();
        }
        if tail == Some(TailKind::MustTail) {
            self.report(self.check_must_tail(call, function_type, intrinsic.is_some()));
        }
        if ctx[call].opcode == Opcode::Invoke {
            self.report(self.check_invoke(call));
        }
        match (intrinsic, ctx.constant_kind(callee)) {
            (Some(function), _) => self.run(|this| this.check_intrinsic_call(body, call, function)),
            (_, Some(ConstantKind::InlineAsm(asm))) => self.report(self.check_asm(call, function_type, asm)),
            _ if ctx[call].opcode == Opcode::CallBr => self.report(Err(fault!("callbr needs inline asm"))),
            // A function's own signature is judged where it is declared.
            _ => {
                ctx.called_function(call).is_some()
                    || self.report(self.check_ordinary_signature(function_type))
            }
        };
    }

    pub(super) fn argument_has(&self, call: Inst, index: usize, kind: AttrKind) -> bool {
        self.ctx.find_call_attr(call, |list| list.param(index), kind).is_some()
    }

    /// The operands of the first bundle with this tag.
    pub(super) fn bundle(&self, call: Inst, tag: &[u8]) -> Option<&'a [Value]> {
        self.ctx.bundles(call).find(|&(it, _)| it == tag).map(|(_, operands)| operands)
    }

    /// The rules for a call's attributes that do not hold for a function's.
    fn check_call_attributes(&self, call: Inst, function_type: Type, reserved: Option<Global>) -> Result<()> {
        let ctx = self.ctx;
        let attributes = ctx.site_of(call).attributes;
        let (false, Some(signature)) = (attributes.is_empty(), ctx.signature(function_type)) else {
            return Ok(());
        };
        let (list, args) = (&ctx[attributes], ctx.call_args(call));
        require!(list.params.len() <= args.len(), "there are attributes past the last argument");
        let known = reserved.and_then(|it| ctx.intrinsic_of(it));
        let is_targets = || reserved.is_some_and(|it| is_target_intrinsic(ctx.name(it)));
        let declared = ctx.callee(call).as_global().map_or(&ctx[AttrList::EMPTY], |it| ctx.attributes_of(it));
        if ctx.has_attr(list.function, AttrKind::Speculatable) {
            let kind = AttrKind::Speculatable;
            let is_so = known.map_or_else(|| ctx.has_attr(declared.function, kind), |it| it.has(kind));
            require!(is_so || is_targets(), "a call is speculatable only if its callee is");
        }
        require!(
            !ctx.has_attr(list.function, AttrKind::Preallocated)
                || known == Some(Intrinsic::CallPreallocatedArg),
            "only a call of llvm.call.preallocated.arg can itself be preallocated"
        );
        let is_asm = matches!(ctx.constant_kind(ctx.callee(call)), Some(ConstantKind::InlineAsm(_)));
        for (index, &set) in list.params.iter().enumerate() {
            if ctx.has_attr(set, AttrKind::ImmArg) {
                let declares = || ctx.has_attr(declared.param(index), AttrKind::ImmArg);
                let is_so = known.map_or_else(declares, |it| it.takes_immediate(index));
                require!(is_so || is_targets(), "argument {} is immarg only if the callee says so", index);
            }
            let may_have_type = is_asm || reserved.is_some() || index >= signature.params.len();
            require!(
                may_have_type || !ctx.has_attr(set, AttrKind::ElementType),
                "elementtype is for intrinsics and inline asm"
            );
            let may_be_sret =
                index < signature.params.len() || known == Some(Intrinsic::ExperimentalGcStatepoint);
            require!(
                may_be_sret || !ctx.has_attr(set, AttrKind::StructRet),
                "a variadic argument cannot be sret"
            );
        }
        if list.params.len() > signature.params.len() {
            self.check_extra_attributes(list, signature, args)?;
        }
        Ok(())
    }

    /// Some attributes, of the call or of its callee, say where an argument must come from.
    fn check_special_arguments(&self, call: Inst) -> Result<()> {
        let ctx = self.ctx;
        let own = &ctx[ctx.site_of(call).attributes];
        let declared = ctx.called_function(call).map_or(&ctx[AttrList::EMPTY], |it| ctx.attributes_of(it));
        let sets = [own, declared].into_iter().flat_map(|list| list.params.iter().zip(ctx.call_args(call)));
        for (&set, &arg) in sets {
            let alloca = || strip_inbounds_offsets(ctx, arg).as_inst().map(|it| ctx[it].detail);
            for kind in ctx[set].iter().filter_map(Attribute::kind) {
                let is_fit = match kind {
                    AttrKind::InAlloca => !matches!(alloca(), Some(Detail::Alloca { inalloca: false, .. })),
                    AttrKind::SwiftError => match arg.as_argument().map(|it| &ctx[it]) {
                        Some(&ArgumentData { function: Some(function), index, .. }) => {
                            ctx.has_attr(ctx.attributes_of(function).param(index as usize), kind)
                        }
                        _ => matches!(alloca(), Some(Detail::Alloca { swifterror: true, .. })),
                    },
                    AttrKind::ImmArg => {
                        require!(
                            arg.is_constant() && !ctx.is_undef_or_poison(arg),
                            "expected a constant number, got {}",
                            arg
                        );
                        true
                    }
                    AttrKind::Preallocated => {
                        let is_tail =
                            matches!(ctx[call].detail, Detail::Call { tail: Some(TailKind::MustTail), .. });
                        let has_bundle = self.bundle(call, b"preallocated").is_some();
                        require!(
                            is_tail != has_bundle,
                            "preallocated needs either musttail or a preallocated bundle"
                        );
                        true
                    }
                    _ => true,
                };
                require!(is_fit, "{} is passed as {}, but was not declared so", arg, kind.name());
            }
        }
        Ok(())
    }

    fn check_bundles(&mut self, call: Inst) -> Result<()> {
        let ctx = self.ctx;
        let mut seen = [false; SINGLE_BUNDLES.len()];
        let is_constant = |value: Value, ty: Type| ctx.as_int(value).is_some() && ctx.type_of(value) == ty;
        for (tag, operands) in ctx.bundles(call) {
            if tag != ATTACHED_CALL {
                operands.iter().filter(|it| it.as_global().is_some()).for_each(|&it| self.constant(it));
            }
            if let Some(index) = SINGLE_BUNDLES.iter().position(|&it| it == tag) {
                require!(!std::mem::replace(&mut seen[index], true), "there is more than one {} bundle", tag);
            }
            let only = if let [only] = *operands { Some(only) } else { None };
            let (is_fit, wanted) = match tag {
                b"funclet" => {
                    let is_pad =
                        |it| has_opcode(ctx, it, Opcode::CatchPad) || has_opcode(ctx, it, Opcode::CleanupPad);
                    (only.is_some_and(is_pad), "one catchpad or cleanuppad")
                }
                b"cfguardtarget" => (only.is_some(), "one operand"),
                b"kcfi" => (only.is_some_and(|it| is_constant(it, Type::I32)), "one constant i32"),
                b"ptrauth" => (
                    matches!(*operands, [key, extra] if is_constant(key, Type::I32) && ctx.type_of(extra) == Type::I64)
                        && ctx.called_function(call).is_none(),
                    "a constant i32, an i64 and an indirect call",
                ),
                b"preallocated" => {
                    let source = only.and_then(|it| ctx.called_intrinsic(it.as_inst()?));
                    (
                        source == Some(Intrinsic::CallPreallocatedSetup),
                        "the token of llvm.call.preallocated.setup",
                    )
                }
                ATTACHED_CALL => {
                    let never_returns =
                        || ctx.find_call_attr(call, |it| it.function, AttrKind::NoReturn).is_some();
                    let gives_object =
                        ctx.is_pointer(ctx[call].ty) || ctx[call].ty == Type::VOID && never_returns();
                    let is_claim =
                        only.and_then(Value::as_global).is_some_and(|it| claims_result(ctx.name(it)));
                    (gives_object && is_claim, "a call that gives a pointer, and a function that claims it")
                }
                _ => continue,
            };
            require!(is_fit, "a {} bundle needs {}", tag, wanted);
        }
        Ok(())
    }

    fn check_asm(&self, call: Inst, function_type: Type, asm: &InlineAsm) -> Result<()> {
        let ctx = self.ctx;
        require!(
            asm.function_type == function_type,
            "the asm is of type {}, not {}",
            asm.function_type,
            function_type
        );
        require!(!asm.unwinds || ctx[call].opcode != Opcode::CallBr, "callbr cannot unwind");
        let (site, mut args, mut labels) = (ctx.site_of(call), ctx.call_args(call).iter().enumerate(), 0);
        for constraint in asm.constraints.split(|&byte| byte == b',') {
            let is_indirect = match constraint {
                [b'*', ..] | [b'=', b'*', ..] => true,
                [b'!', ..] => {
                    labels += 1;
                    continue;
                }
                [] | [b'=' | b'~', ..] => continue,
                _ => false,
            };
            let (index, &arg) =
                args.next().ok_or_else(|| fault!("the constraint {} has no argument", constraint))?;
            let has_type = ctx.has_attr(ctx[site.attributes].param(index), AttrKind::ElementType);
            require!(
                has_type || !is_indirect,
                "the constraint {} needs a pointer with elementtype, got {}",
                constraint,
                arg
            );
            require!(is_indirect || !has_type, "elementtype is for indirect constraints, not {}", constraint);
        }
        require!(args.next().is_none(), "there are more arguments than constraints for them");
        let blocks = site.indirect_count;
        require!(
            labels == blocks,
            "there are {} label constraints for {} indirect blocks of a callbr",
            labels,
            blocks
        );
        Ok(())
    }

    fn check_must_tail(&self, call: Inst, function_type: Type, is_intrinsic: bool) -> Result<()> {
        let ctx = self.ctx;
        let (Some(caller), Some(called)) = (ctx.function_of(call), ctx.signature(function_type)) else {
            return Ok(());
        };
        let (own, site) = (ctx.signature_of(caller), ctx.site_of(call));
        let convention = site.calling_convention;
        let is_asm = matches!(ctx.constant_kind(ctx.callee(call)), Some(ConstantKind::InlineAsm(_)));
        require!(!is_asm, "musttail cannot call inline asm");
        require!(
            convention == ctx[caller].props.calling_convention,
            "musttail needs the caller's calling convention"
        );
        let mismatch = || {
            fault!("musttail needs the caller's type {}, got {}", ctx[caller].props.value_type, function_type)
        };
        if (own.vararg, own.ret) != (called.vararg, called.ret) {
            return Err(mismatch());
        }
        self.check_returns_result(call)?;
        let lists = [ctx.attributes_of(caller), &ctx[site.attributes]];
        if matches!(convention, CallingConvention::TAIL | CallingConvention::SWIFT_TAIL) {
            require!(!own.vararg, "musttail in {} cannot be variadic", convention.to_string());
            for &kind in BARRED_FROM_TAIL_CONVENTIONS {
                let is_used = lists.iter().flat_map(|list| &list.params).any(|&set| ctx.has_attr(set, kind));
                require!(!is_used, "musttail in {} does not allow {}", convention.to_string(), kind.name());
            }
            return Ok(());
        }
        if !is_intrinsic && own.params != called.params {
            return Err(mismatch());
        }
        for index in 0..lists[0].params.len().max(lists[1].params.len()).min(own.params.len()) {
            let [ours, theirs] = lists.map(|list| list.param(index));
            let in_memory = ctx.has_attr(ours, AttrKind::ByVal) || ctx.has_attr(ours, AttrKind::ByRef);
            for kind in ABI_ATTRIBUTES.into_iter().chain(in_memory.then_some(AttrKind::Alignment)) {
                let agree = ctx.find_attr(ours, kind) == ctx.find_attr(theirs, kind);
                require!(
                    agree,
                    "musttail must agree with the caller on {} for argument {}",
                    kind.name(),
                    index
                );
            }
        }
        Ok(())
    }

    /// A `bitcast` of the result may come before the `ret`.
    fn check_returns_result(&self, call: Inst) -> Result<()> {
        let ctx = self.ctx;
        let is_cast =
            |&next: &Inst| ctx[next].opcode == Opcode::BitCast && ctx.operands(next) == [call.into()];
        let result = ctx[call].next.filter(is_cast).unwrap_or(call);
        let ret = ctx[result].next.filter(|&next| ctx[next].opcode == Opcode::Ret);
        let ret = ret.ok_or_else(|| fault!("a ret must follow a musttail call"))?;
        let is_result = |&value: &Value| value == result.into() || ctx.is_undef_or_poison(value);
        require!(ctx.operands(ret).iter().all(is_result), "the result of a musttail call must be returned");
        Ok(())
    }
}

/// Whether it is one of Objective-C's functions that take over an autoreleased result.
fn claims_result(name: &[u8]) -> bool {
    let action = name.strip_prefix(b"llvm.objc.").or_else(|| name.strip_prefix(b"objc_"));
    let action = action.and_then(|it| it.strip_suffix(b"AutoreleasedReturnValue"));
    matches!(action, Some(b"retain" | b"claim" | b"unsafeClaim"))
}

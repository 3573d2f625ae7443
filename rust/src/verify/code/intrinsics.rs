//! Calls of intrinsics: their signatures, and what they ask of the code around them.

use super::body::BodyFacts;
use crate::ir::Intrinsic::*;
use crate::ir::attributes::payload::VScaleRange;
use crate::ir::*;
use crate::verify::constants::strip_pointer_casts;
use crate::verify::{Verifier, has_opcode};

impl Verifier<'_> {
    /// A call of a function whose name starts with `llvm.`.
    pub(super) fn check_intrinsic_call(
        &mut self,
        body: &mut BodyFacts,
        call: Inst,
        callee: Global,
    ) -> Result<()> {
        let ctx = self.ctx;
        let (args, ty) = (ctx.call_args(call), ctx[callee].props.value_type);
        require!(
            ctx.called_function(call).is_some(),
            "{} can only be called as its own type, {}",
            callee,
            ty
        );
        let is_amx_constant = |&arg: &Value| arg.is_constant() && ctx.type_of(arg) == Type::X86_AMX;
        require!(!args.iter().any(is_amx_constant), "an x86_amx argument cannot be a constant");
        let known = self.identify(callee)?;
        let may_branch = match ctx[call].opcode {
            Opcode::Invoke => {
                known.map_or_else(|| ctx.name(callee).starts_with(b"llvm.wasm."), may_be_invoked)
            }
            Opcode::CallBr => ctx.name(callee) == b"llvm.amdgcn.kill",
            opcode => opcode == Opcode::Call,
        };
        require!(may_branch, "{} cannot be the callee of {}", callee, ctx[call].opcode);
        let Some(intrinsic) = known else { return Ok(()) };
        ctx.check_intrinsic_arguments(intrinsic, args, ctx[call].ty, self.layout)?;
        self.check_frame_intrinsic(body, intrinsic, call, args)?;
        self.check_runtime_intrinsic(body.function, intrinsic, call, args)?;
        match intrinsic {
            Assume => self.check_assumptions(call, args[0])?,
            ExperimentalNoaliasScopeDecl => {
                let list =
                    args[0].as_metadata().filter(|&md| self.elements(md).is_some_and(|it| it.len() == 1));
                self.check_alias_scopes(
                    list.ok_or_else(|| fault!("expected a list of one scope, got {}", args[0]))?,
                )?;
            }
            PreserveArrayAccessIndex | PreserveStructAccessIndex => {
                require!(
                    self.argument_has(call, 0, AttrKind::ElementType),
                    "the first argument needs elementtype"
                );
            }
            MemcpyElementUnorderedAtomic | MemmoveElementUnorderedAtomic | MemsetElementUnorderedAtomic => {
                for index in (0..2).filter(|&index| ctx.is_pointer(ctx.type_of(args[index]))) {
                    let align =
                        ctx.find_attr(ctx[ctx.site_of(call).attributes].param(index), AttrKind::Alignment);
                    let is_aligned = align.and_then(Attribute::int) >= self.number(args[3]);
                    require!(is_aligned, "argument {} needs an align of at least the element's size", index);
                }
            }
            VectorSpliceLeft | VectorSpliceRight => {
                let range = ctx.find_attr(ctx.attributes_of(body.function).function, AttrKind::VScaleRange);
                let least_scale = range.and_then(Attribute::int).map_or(1, |it| VScaleRange(it).bounds().0);
                let lanes = ctx.vector_shape(ctx[call].ty).map_or(0, |(len, scalable)| {
                    u64::from(len) * u64::from(if scalable { least_scale } else { 1 })
                });
                let is_fit = self.number(args[2]) < Some(lanes + u64::from(intrinsic == VectorSpliceRight));
                require!(
                    is_fit,
                    "the offset {} lies outside the {} lanes that are sure to exist",
                    args[2],
                    lanes
                );
            }
            InitTrampoline => {
                let target = self.function_under(args[1]);
                require!(target.is_some(), "expected a function as argument 1, got {}", args[1]);
            }
            CallbrLandingpad => {
                let source = args[0].as_inst().filter(|&it| ctx[it].opcode == Opcode::CallBr);
                let is_target = source
                    .is_some_and(|it| ctx.inst_successors(it).skip(1).any(|to| Some(to) == ctx[call].block));
                require!(
                    is_target && ctx[call].previous.is_none(),
                    "this must start an indirect block of its callbr"
                );
            }
            ExperimentalConvergenceEntry | ExperimentalConvergenceAnchor | ExperimentalConvergenceLoop => {
                body.controls_convergence = true;
            }
            _ => {}
        }
        Ok(())
    }

    /// `None` for a target's intrinsic, or one that LLVM does not know.
    fn identify(&mut self, function: Global) -> Result<Option<Intrinsic>> {
        if let Some(&known) = self.intrinsics.get(&function) {
            return Ok(known);
        }
        let (known, ty) = (self.ctx.intrinsic_of(function), self.ctx[function].props.value_type);
        let is_fit = known.is_none_or(|it| self.ctx.match_intrinsic(it, ty).is_some());
        require!(is_fit, "the intrinsic {} cannot be of type {}", function, ty);
        self.intrinsics.insert(function, known);
        Ok(known)
    }

    pub(super) fn number(&self, value: Value) -> Option<u64> {
        self.ctx.as_int(value)?.to_u64()
    }

    fn function_under(&self, pointer: Value) -> Option<Global> {
        let global = strip_pointer_casts(self.ctx, pointer).as_global();
        global.filter(|&it| self.ctx[it].props.kind == GlobalKind::Function)
    }

    /// Those that reach into a stack frame.
    fn check_frame_intrinsic(
        &mut self,
        body: &mut BodyFacts,
        intrinsic: Intrinsic,
        call: Inst,
        args: &[Value],
    ) -> Result<()> {
        let ctx = self.ctx;
        let entry = ctx[body.function].first;
        match intrinsic {
            VaStart => {
                require!(ctx.signature_of(body.function).vararg, "llvm.va_start needs a variadic function");
            }
            Stackprotector => {
                let is_slot = has_opcode(ctx, strip_pointer_casts(ctx, args[1]), Opcode::Alloca);
                require!(is_slot, "expected an alloca as argument 1, got {}", args[1]);
            }
            Localescape => {
                require!(ctx[call].block == entry, "llvm.localescape belongs in the entry block");
                require!(
                    !std::mem::replace(&mut body.escapes_locals, true),
                    "a function has one llvm.localescape"
                );
                for &arg in args.iter().filter(|&&arg| !ctx.is_zero(arg)) {
                    let is_static = |it: Inst| {
                        matches!(ctx[it].detail, Detail::Alloca { inalloca: false, .. })
                            && ctx[it].block == entry
                            && ctx.as_alloca(it).is_some_and(|alloca| ctx.as_int(alloca.count).is_some())
                    };
                    let is_fit = strip_pointer_casts(ctx, arg).as_inst().is_some_and(is_static);
                    require!(is_fit, "expected an alloca of fixed size in the entry block, got {}", arg);
                }
            }
            Localrecover => {
                let entry = self.function_under(args[0]).and_then(|parent| ctx[parent].first);
                let entry = entry
                    .ok_or_else(|| fault!("expected a defined function as argument 0, got {}", args[0]))?;
                let count = *self.escaped_counts.entry(entry).or_insert_with(|| {
                    let escape = ctx.insts(entry).find(|&it| ctx.called_intrinsic(it) == Some(Localescape));
                    escape.map_or(0, |it| ctx.call_args(it).len() as u64)
                });
                require!(
                    self.number(args[2]) < Some(count),
                    "{} passes only {} values to llvm.localescape",
                    args[0],
                    count
                );
            }
            CallPreallocatedSetup => self.check_preallocation(call, args[0])?,
            CallPreallocatedArg | CallPreallocatedTeardown => {
                let source = args[0].as_inst().and_then(|it| ctx.called_intrinsic(it));
                require!(
                    source == Some(CallPreallocatedSetup),
                    "expected the token of llvm.call.preallocated.setup"
                );
                let has_type =
                    ctx.has_attr(ctx[ctx.site_of(call).attributes].function, AttrKind::Preallocated);
                require!(
                    has_type || intrinsic != CallPreallocatedArg,
                    "the call needs the attribute preallocated"
                );
            }
            _ => {}
        }
        Ok(())
    }

    fn check_preallocation(&self, setup: Inst, count: Value) -> Result<()> {
        let ctx = self.ctx;
        let count = self.number(count).ok_or_else(|| fault!("expected a constant count, got {}", count))?;
        let mut calls = 0;
        for user in ctx.users(setup).filter_map(Value::as_inst) {
            match ctx.called_intrinsic(user) {
                Some(CallPreallocatedArg) => {
                    let is_fit = matches!(*ctx.call_args(user), [_, index] if self.number(index).is_some_and(|it| it < count));
                    require!(is_fit, "expected a constant index below {} in: {}", count, user);
                }
                Some(CallPreallocatedTeardown) => {}
                known => {
                    let is_call = known.is_none() && ctx[user].opcode.is_call();
                    let is_bundled = is_call && self.bundle(user, b"preallocated") == Some(&[setup.into()]);
                    require!(
                        is_bundled,
                        "its token belongs in the preallocated bundle of an ordinary call: {}",
                        user
                    );
                    calls += 1;
                    require!(calls == 1, "its token serves only one call");
                    let indices = 0..ctx.call_args(user).len();
                    let taken = indices
                        .filter(|&index| self.argument_has(user, index, AttrKind::Preallocated))
                        .count();
                    require!(
                        taken as u64 == count && count > 0,
                        "expected {} preallocated arguments in: {}",
                        count,
                        user
                    );
                }
            }
        }
        Ok(())
    }

    /// The tag of each bundle on `llvm.assume` names an attribute.
    fn check_assumptions(&self, call: Inst, condition: Value) -> Result<()> {
        let ctx = self.ctx;
        let is_integer = |value: &Value| ctx.int_width(ctx.type_of(*value)).is_some();
        let is_pointer = |value: &Value| ctx.is_pointer(ctx.type_of(*value));
        for (tag, operands) in ctx.bundles(call) {
            require!(
                self.number(condition) == Some(1),
                "with operand bundles the condition is true, not {}",
                condition
            );
            let is_fit = match (tag, AttrKind::from_name(tag), operands) {
                (b"ignore", ..) => true,
                (b"separate_storage", ..) => operands.len() == 2 && operands.iter().all(is_pointer),
                (_, None, _) => {
                    return Err(fault!("expected the name of an attribute as a tag, got {}", tag));
                }
                (_, Some(AttrKind::Alignment), [pointer, numbers @ ..]) => {
                    is_pointer(pointer) && matches!(numbers.len(), 1 | 2) && numbers.iter().all(is_integer)
                }
                (_, Some(AttrKind::Dereferenceable), [pointer, size]) => {
                    is_pointer(pointer) && is_integer(size)
                }
                (_, Some(kind), _) if kind.payload() == AttrPayload::Int => {
                    matches!(*operands, [_, number] if ctx.as_int(number).is_some())
                }
                (_, Some(kind), _) if kind.fits_parameter() => operands.len() == 1,
                (_, Some(kind), _) => operands.is_empty() || !kind.fits_function(),
            };
            require!(is_fit, "these operands do not suit the assumption {}", tag);
        }
        Ok(())
    }
}

fn may_be_invoked(intrinsic: Intrinsic) -> bool {
    #[rustfmt::skip]
    const MAY_UNWIND: [Intrinsic; 13] = [
        Donothing, SehTryBegin, SehTryEnd, SehScopeBegin, SehScopeEnd, CoroResume, CoroDestroy,
        CoroAwaitSuspendVoid, CoroAwaitSuspendBool, CoroAwaitSuspendHandle, ExperimentalPatchpoint,
        ExperimentalPatchpointVoid, ExperimentalGcStatepoint,
    ];
    MAY_UNWIND.contains(&intrinsic)
}

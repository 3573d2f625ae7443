//! What an instruction may do beside giving its value. Each answer is LLVM's, or a more cautious one.
//!
//! No `match` on the opcode has a wildcard arm, so that a new opcode is not taken to be harmless.

use crate::ir::attributes::payload::MemoryEffects;
use crate::ir::*;

/// Bundles that touch no memory, and those that only read it.
const INERT_BUNDLES: [&[u8]; 4] = [b"ptrauth", b"kcfi", b"convergencectrl", b"deactivation-symbol"];
const READING_BUNDLES: [&[u8]; 2] = [b"deopt", b"funclet"];

impl Context {
    pub fn may_read_memory(&self, inst: Inst) -> bool {
        self.memory_effects(inst).may_read()
    }

    pub fn may_write_memory(&self, inst: Inst) -> bool {
        self.memory_effects(inst).may_write()
    }

    #[inline]
    fn memory_effects(&self, inst: Inst) -> MemoryEffects {
        use Opcode::*;
        match self[inst].opcode {
            Load if self.is_unordered(inst) => MemoryEffects::READ_ONLY,
            Store if self.is_unordered(inst) => MemoryEffects::WRITE_ONLY,
            Load | Store | Fence | CmpXchg | AtomicRmw | VaArg | CatchPad | CatchRet => {
                MemoryEffects::UNKNOWN
            }
            Call | Invoke | CallBr => self.call_memory(inst),
            pure_opcodes!() | division_opcodes!() | Phi | Alloca => MemoryEffects::NONE,
            Ret | Br | Switch | IndirectBr | Unreachable => MemoryEffects::NONE,
            LandingPad | Resume | CatchSwitch | CleanupPad | CleanupRet => MemoryEffects::NONE,
        }
    }

    /// Whether an access is neither volatile nor ordered against others.
    fn is_unordered(&self, inst: Inst) -> bool {
        self[inst]
            .detail
            .access()
            .is_some_and(|it| !it.volatile && it.ordering <= Some(AtomicOrdering::Unordered))
    }

    /// What both the call and its callee allow.
    pub fn call_memory(&self, call: Inst) -> MemoryEffects {
        let stated = |list: &AttrListData| {
            let attribute = self.find_attr(list.function, AttrKind::Memory);
            attribute.and_then(Attribute::int).map_or(MemoryEffects::UNKNOWN, MemoryEffects)
        };
        let site = self.site_of(call);
        let own = stated(&self[site.attributes]);
        let Some(callee) = self.called_function(call) else { return own };
        let mut theirs =
            self.bare_intrinsic(callee).map_or_else(|| stated(self.attributes_of(callee)), Intrinsic::memory);
        if self.name(callee) != b"llvm.assume" {
            for bundle in site.bundles.iter().filter(|bundle| !INERT_BUNDLES.contains(&&*bundle.tag)) {
                let reads = READING_BUNDLES.contains(&&*bundle.tag);
                theirs.0 |= if reads { MemoryEffects::READ_ONLY } else { MemoryEffects::UNKNOWN }.0;
            }
        }
        if self.is_volatile_call(call, callee) {
            theirs = theirs.with(MemoryEffects::INACCESSIBLE, 3);
        }
        own.intersect(theirs)
    }

    fn is_volatile_call(&self, call: Inst, callee: Global) -> bool {
        use Intrinsic::*;
        if !self.name(callee).starts_with(b"llvm.m") {
            return false;
        }
        let position = match Intrinsic::from_name(self.name(callee)) {
            Some(Memcpy | MemcpyInline | Memmove | Memset | MemsetInline | MatrixColumnMajorStore) => 3,
            Some(MatrixColumnMajorLoad) => 2,
            _ => return false,
        };
        self.call_args(call).get(position).is_some_and(|&flag| !self.is_zero(flag))
    }

    /// An intrinsic that was declared without its attributes, which the table then supplies.
    fn bare_intrinsic(&self, function: Global) -> Option<Intrinsic> {
        let is_bare = self.attributes_of(function).function.is_empty();
        if is_bare { Intrinsic::from_name(self.name(function)) } else { None }
    }

    /// Whether the call or its callee has this function attribute.
    pub fn call_has(&self, call: Inst, kind: AttrKind) -> bool {
        self.has_attr(self[self.site_of(call).attributes].function, kind) || self.callee_has(call, kind)
    }

    fn callee_has(&self, call: Inst, kind: AttrKind) -> bool {
        self.called_function(call).is_some_and(|callee| {
            self.has_attr(self.attributes_of(callee).function, kind)
                || self.bare_intrinsic(callee).is_some_and(|intrinsic| intrinsic.has(kind))
        })
    }

    /// Whether an exception may leave the function here.
    pub fn may_throw(&self, inst: Inst) -> bool {
        use Opcode::*;
        match self[inst].opcode {
            Call => !self.call_has(inst, AttrKind::NoUnwind),
            Resume => true,
            CleanupRet | CatchSwitch => self.unwind_block(inst).is_none(),
            Invoke => {
                let pad = self.unwind_block(inst).and_then(|block| self.first_non_phi(block));
                pad.is_some_and(|pad| self.may_be_passed_over(pad))
            }
            pure_opcodes!() | division_opcodes!() | Phi => false,
            Alloca | Load | Store | Fence | CmpXchg | AtomicRmw | VaArg => false,
            Ret | Br | Switch | IndirectBr | CallBr | Unreachable => false,
            LandingPad | CatchPad | CleanupPad | CatchRet => false,
        }
    }

    /// Whether this is a `landingpad` that some exceptions do not stop at.
    fn may_be_passed_over(&self, pad: Inst) -> bool {
        let catches_all = |&clause: &Value| match self[self.type_of(clause)].kind {
            TypeKind::Array { len, .. } => len == 0,
            _ => self.is_zero(clause),
        };
        self[pad].detail == (Detail::LandingPad { cleanup: false })
            && !self.operands(pad).iter().any(catches_all)
    }

    /// Where an `invoke`, `catchswitch` or `cleanupret` unwinds to; `None` for the caller.
    pub fn unwind_block(&self, inst: Inst) -> Option<Block> {
        let has_one = matches!(self[inst].opcode, Opcode::Invoke | Opcode::CleanupRet)
            || self[inst].detail == Detail::CatchSwitch { unwinds: true };
        self.inst_successors(inst).next_back().filter(|_| has_one)
    }

    /// Whether it is sure to finish, if only by an exception.
    pub fn will_return(&self, inst: Inst) -> bool {
        use Opcode::*;
        match self[inst].opcode {
            Call | Invoke | CallBr => self.call_has(inst, AttrKind::WillReturn),
            Load | Store | Fence | CmpXchg | AtomicRmw => {
                self[inst].detail.access().is_some_and(|access| !access.volatile)
            }
            pure_opcodes!() | division_opcodes!() | Phi | Alloca | VaArg => true,
            Ret | Br | Switch | IndirectBr | Unreachable => true,
            LandingPad | Resume | CatchSwitch | CatchPad | CatchRet | CleanupPad | CleanupRet => true,
        }
    }

    /// Whether it may write to memory, throw or never finish.
    pub fn has_side_effects(&self, inst: Inst) -> bool {
        self.may_write_memory(inst) || self.may_throw(inst) || !self.will_return(inst)
    }

    pub fn is_removable_if_unused(&self, inst: Inst) -> bool {
        let opcode = self[inst].opcode;
        if opcode.is_terminator() || opcode.is_eh_pad() {
            return false;
        }
        match self.called_function(inst).and_then(|callee| Intrinsic::from_name(self.name(callee))) {
            Some(Intrinsic::Stacksave | Intrinsic::LaunderInvariantGroup) => true,
            Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) => {
                matches!(*self.call_args(inst), [.., pointer] if self.is_undef_or_poison(pointer))
            }
            Some(Intrinsic::Assume) => matches!(*self.operands(inst), [truth, _] if self.is_one_value(truth)),
            _ => !self.has_side_effects(inst),
        }
    }

    /// Whether running it where it would not have run is harmless, once `drop_ub_promises` has been applied.
    pub fn is_safe_to_speculate(&self, inst: Inst) -> bool {
        use Opcode::*;
        match self[inst].opcode {
            pure_opcodes!() => true,
            UDiv | URem | SDiv | SRem => self.as_binary(inst).is_some_and(|it| self.is_safe_division(it)),
            Load => self.is_safe_load(inst),
            Call => self.callee_has(inst, AttrKind::Speculatable),
            Alloca | Store | Fence | CmpXchg | AtomicRmw | VaArg | Phi => false,
            Ret | Br | Switch | IndirectBr | Invoke | CallBr | Unreachable => false,
            LandingPad | Resume | CatchSwitch | CatchPad | CatchRet | CleanupPad | CleanupRet => false,
        }
    }

    fn is_safe_division(&self, Binary { opcode, lhs, rhs }: Binary) -> bool {
        let Some(divisor) = self.as_uniform_int(rhs) else { return false };
        let may_overflow = matches!(opcode, Opcode::SDiv | Opcode::SRem)
            && divisor.is_all_ones()
            && self.as_uniform_int(lhs).is_none_or(|dividend| dividend.is_signed_min());
        !divisor.is_zero() && !may_overflow
    }

    fn is_safe_load(&self, inst: Inst) -> bool {
        use AttrKind::{SanitizeAddress, SanitizeHWAddress, SanitizeThread};
        let (Some(function), Some(load)) = (self.function_of(inst), self.as_load(inst)) else { return false };
        let layout = self.layout_of(function);
        let watched = |kind| self.has_attr(self.attributes_of(function).function, kind);
        self.is_unordered(inst)
            && !self.is_scalable(load.ty)
            && ![SanitizeAddress, SanitizeHWAddress, SanitizeThread].into_iter().any(watched)
            && self.is_dereferenceable(
                load.pointer,
                layout.store_size(self, load.ty),
                load.access.align,
                layout,
            )
    }

    /// Whether its first two operands can be exchanged with no other change.
    pub fn is_commutative(&self, inst: Inst) -> bool {
        use Intrinsic::*;
        let intrinsic = self.called_function(inst).and_then(|callee| Intrinsic::from_name(self.name(callee)));
        match (self[inst].detail, intrinsic) {
            (Detail::ICmp(predicate), _) => predicate.swapped() == predicate,
            (Detail::FCmp(predicate), _) => predicate.swapped() == predicate,
            (_, Some(intrinsic)) => {
                matches!(intrinsic, Smax | Smin | Umax | Umin | SaddSat | UaddSat | Fma | Fmuladd)
                    || matches!(intrinsic, Maxnum | Minnum | Maximum | Minimum | Maximumnum | Minimumnum)
                    || matches!(
                        intrinsic,
                        SaddWithOverflow | UaddWithOverflow | SmulWithOverflow | UmulWithOverflow
                    )
                    || matches!(intrinsic, SmulFix | UmulFix | SmulFixSat | UmulFixSat)
            }
            _ => self[inst].opcode.is_commutative(),
        }
    }
}

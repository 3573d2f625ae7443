//! The rules for attributes that functions and calls share.

use super::Verifier;
use crate::ir::AttrKind::*;
use crate::ir::attributes::payload::*;
use crate::ir::*;

/// No value or function may have both of a pair.
#[rustfmt::skip]
const CONFLICTS: [(AttrKind, AttrKind); 15] = [
    (InAlloca, ReadOnly), (StructRet, Returned), (ZExt, SExt), (ReadNone, ReadOnly), (ReadNone, WriteOnly),
    (ReadOnly, WriteOnly), (Writable, ReadNone), (Writable, ReadOnly), (NoInline, AlwaysInline),
    (OptimizeNone, OptimizeForSize), (OptimizeNone, MinSize), (OptimizeNone, OptimizeForDebugging),
    (OptimizeForDebugging, OptimizeForSize), (OptimizeForDebugging, MinSize),
    (SanitizeRealtime, SanitizeRealtimeBlocking),
];

/// Each says how an argument is passed. `inreg` may go with `sret` alone.
const WAYS_TO_PASS: [AttrKind; 7] = [ByVal, InAlloca, Preallocated, Nest, ByRef, StructRet, InReg];

/// At most one parameter may have each.
const UNIQUE: [AttrKind; 6] = [Nest, Returned, StructRet, SwiftSelf, SwiftAsync, SwiftError];

/// The kinds in a set, for quick tests.
#[derive(Clone, Copy, Default)]
struct Kinds(u128);

const _: () = assert!(AttrKind::ALL.len() <= 128);

impl Kinds {
    fn of(attributes: &[Attribute]) -> Self {
        Self(attributes.iter().filter_map(Attribute::kind).fold(0, |bits, kind| bits | 1 << kind as u32))
    }

    fn has(self, kind: AttrKind) -> bool {
        self.0 >> kind as u32 & 1 != 0
    }

    fn check_conflicts(self) -> Result<()> {
        for (first, second) in CONFLICTS {
            require!(
                !(self.has(first) && self.has(second)),
                "{} conflicts with {}",
                first.name(),
                second.name()
            );
        }
        Ok(())
    }
}

impl Verifier<'_> {
    /// Those of a variadic call's extra arguments are left to `check_extra_attributes`.
    #[inline]
    pub(super) fn attributes(&mut self, list: AttrList, function_type: Type) {
        if list.is_empty() || self.valid_attributes.contains(&(list, function_type)) {
            return;
        }
        let (data, before) = (&self.ctx[list], self.diagnostics.len());
        let Some(signature) = self.ctx.signature(function_type) else { return };
        self.report(self.check_function_set(data, signature));
        let of_result = self.check_value_set(data.ret, signature.ret, AttrKind::fits_return);
        self.report(of_result.map_err(|error| error.within("the result")));
        for (index, (&set, &ty)) in data.params.iter().zip(&signature.params).enumerate() {
            self.report(self.check_parameter_set(index, set, ty));
        }
        self.report(self.check_across_parameters(data, signature, &signature.params));
        if self.diagnostics.len() == before {
            self.valid_attributes.insert((list, function_type));
        }
    }

    pub(super) fn check_extra_attributes(
        &self,
        list: &AttrListData,
        signature: &Signature,
        args: &[Value],
    ) -> Result<()> {
        let types: Vec<Type> = args.iter().map(|&arg| self.ctx.type_of(arg)).collect();
        for (index, (&set, &ty)) in list.params.iter().zip(&types).enumerate().skip(signature.params.len()) {
            self.check_parameter_set(index, set, ty)?;
        }
        self.check_across_parameters(list, signature, &types)
    }

    fn check_parameter_set(&self, index: usize, set: AttrSet, ty: Type) -> Result<()> {
        let outcome = self.check_value_set(set, ty, AttrKind::fits_parameter);
        outcome.map_err(|error| error.within(format!("parameter {index}")))
    }

    fn check_value_set(&self, set: AttrSet, ty: Type, fits_place: fn(AttrKind) -> bool) -> Result<()> {
        let attributes = &self.ctx[set];
        let kinds = Kinds::of(attributes);
        kinds.check_conflicts()?;
        let mut ways = WAYS_TO_PASS.into_iter().filter(|&way| kinds.has(way));
        if let (Some(first), Some(second)) = (ways.next(), ways.next()) {
            require!(first == StructRet, "{} conflicts with {}", first.name(), second.name());
        }
        let is_alone = attributes.len() == 1 + usize::from(kinds.has(Range));
        require!(!kinds.has(ImmArg) || is_alone, "immarg goes with no attribute but range");
        for attribute in attributes {
            let Some(kind) = attribute.kind() else { continue };
            require!(fits_place(kind), "{} does not belong here", kind.name());
            require!(self.ctx.attribute_suits(kind, ty), "{} does not apply to {}", kind.name(), ty);
            self.check_payload(attribute, ty)?;
        }
        Ok(())
    }

    fn check_payload(&self, attribute: &Attribute, ty: Type) -> Result<()> {
        let ctx = self.ctx;
        match *attribute {
            Attribute::Type(kind @ (ByVal | ByRef | InAlloca | Preallocated), pointee) => {
                require!(ctx.is_sized(pointee), "{} needs a sized type, got {}", kind.name(), pointee);
                require!(
                    self.layout.size_of(ctx, pointee) < 1 << 32,
                    "{} is too large for {}",
                    pointee,
                    kind.name()
                );
                let is_barred = kind == ByVal && ctx.type_facts(pointee).barred_from_stack;
                require!(!is_barred, "{} cannot be on the stack", pointee);
            }
            Attribute::Int(Alignment, bytes) => {
                Align::new(bytes)?;
            }
            Attribute::Int(NoFPClass, classes) => {
                require!(
                    (1..=FloatClasses::ALL.0).contains(&classes),
                    "{} is no mask for nofpclass",
                    classes
                );
            }
            Attribute::Range(ref bounds) => {
                let width = bounds.0.width();
                require!(width == ctx.scalar_bits(ty), "a range of i{} does not apply to {}", width, ty);
            }
            Attribute::RangeList(ref ranges) => {
                let is_ordered =
                    ranges.iter().flat_map(|&(start, end)| [start, end]).is_sorted_by(|a, b| a < b);
                require!(
                    is_ordered && !ranges.is_empty(),
                    "initializes needs ascending ranges with gaps between"
                );
            }
            _ => {}
        }
        Ok(())
    }

    fn check_across_parameters(
        &self,
        list: &AttrListData,
        signature: &Signature,
        types: &[Type],
    ) -> Result<()> {
        let ctx = self.ctx;
        let memory = ctx.find_attr(list.function, Memory).and_then(Attribute::int);
        let memory = memory.map_or(MemoryEffects::UNKNOWN, MemoryEffects);
        let writes_arguments = MemoryEffects::everywhere(memory.access(MemoryEffects::ARGUMENTS)).may_write();
        let mut earlier = Kinds::default();
        for (index, (&set, &ty)) in list.params.iter().zip(types).enumerate() {
            let kinds = Kinds::of(&ctx[set]);
            for kind in UNIQUE {
                require!(
                    !(kinds.has(kind) && earlier.has(kind)),
                    "only one parameter can be {}",
                    kind.name()
                );
            }
            earlier.0 |= kinds.0;
            let ret = signature.ret;
            require!(
                !kinds.has(Returned) || self.is_same_bits(ty, ret),
                "{} cannot be returned as {}",
                ty,
                ret
            );
            let is_misplaced = kinds.has(StructRet) && (2..signature.params.len()).contains(&index);
            require!(!is_misplaced, "sret is for the first or second parameter");
            let is_last = index + 1 == types.len() || index + 1 == signature.params.len();
            require!(!kinds.has(InAlloca) || is_last, "inalloca is for the last parameter");
            require!(
                !kinds.has(Writable) || writes_arguments,
                "writable conflicts with the memory attribute"
            );
        }
        Ok(())
    }

    fn is_same_bits(&self, a: Type, b: Type) -> bool {
        let ctx = self.ctx;
        let size = |ty| match ctx.vector_shape(ty) {
            Some((_, scalable)) => Some((ctx.primitive_bits(ty), scalable)),
            None => (ty == Type::X86_AMX).then_some((8192, false)),
        };
        a == b || size(a).is_some() && size(a) == size(b)
    }

    fn check_function_set(&self, list: &AttrListData, signature: &Signature) -> Result<()> {
        let attributes = &self.ctx[list.function];
        let kinds = Kinds::of(attributes);
        kinds.check_conflicts()?;
        require!(!kinds.has(OptimizeNone) || kinds.has(NoInline), "optnone needs noinline");
        for attribute in attributes {
            if let Some(kind) = attribute.kind() {
                require!(kind.fits_function(), "{} does not apply to a function", kind.name());
            }
            match attribute {
                &Attribute::Int(AttrKind::AllocSize, bits) => {
                    let size = attributes::payload::AllocSize(bits);
                    for index in [Some(size.size()), size.count()].into_iter().flatten() {
                        let width =
                            signature.params.get(index as usize).and_then(|&ty| self.ctx.int_width(ty));
                        require!(width.is_some(), "allocsize needs an integer as parameter {}", index);
                    }
                }
                &Attribute::Int(AllocKind, bits) => check_alloc_kind(bits)?,
                &Attribute::Int(AttrKind::VScaleRange, bits) => {
                    let (min, max) = attributes::payload::VScaleRange(bits).bounds();
                    let is_valid = min.is_power_of_two() && (max == 0 || max.is_power_of_two() && min <= max);
                    require!(is_valid, "vscale_range needs ascending powers of two, got {} and {}", min, max);
                }
                Attribute::String { key, value } => {
                    require!(
                        is_valid_setting(key, value),
                        "{} is not a valid value for {}",
                        &**value,
                        &**key
                    );
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn check_alloc_kind(bits: u64) -> Result<()> {
    let action = bits & (AllocKinds::ALLOC | AllocKinds::REALLOC | AllocKinds::FREE);
    require!(action.is_power_of_two(), "allockind needs exactly one of alloc, realloc and free");
    require!(action != AllocKinds::FREE || bits == action, "in allockind, free goes with nothing else");
    let contents = AllocKinds::ZEROED | AllocKinds::UNINITIALIZED;
    require!(bits & contents != contents, "in allockind, zeroed conflicts with uninitialized");
    Ok(())
}

/// Any value suits a string attribute that LLVM does not know.
fn is_valid_setting(key: &[u8], value: &[u8]) -> bool {
    match key {
        b"allow_direct_access_in_hot_patch_function"
        | b"less-precise-fpmad"
        | b"loader-replaceable"
        | b"marked_for_windows_hot_patching"
        | b"no-infs-fp-math"
        | b"no-inline-line-tables"
        | b"no-jump-tables"
        | b"no-nans-fp-math"
        | b"no-signed-zeros-fp-math"
        | b"profile-sample-accurate"
        | b"use-sample-profile" => matches!(value, b"" | b"true" | b"false"),
        b"frame-pointer" => {
            matches!(value, b"all" | b"non-leaf" | b"non-leaf-no-reserve" | b"none" | b"reserved")
        }
        b"patchable-function-prefix" | b"patchable-function-entry" | b"warn-stack-size" => {
            value.iter().all(u8::is_ascii_digit)
                && str::from_utf8(value).is_ok_and(|it| it.parse::<u32>().is_ok())
        }
        b"patchable-function-entry-section" | b"alloc-variant-zeroed" => !value.is_empty(),
        b"target-features" => {
            value.split(|&byte| byte == b',').all(|it| matches!(it, [] | [b'+' | b'-', ..]))
        }
        b"sign-return-address" => matches!(value, b"none" | b"all" | b"non-leaf"),
        b"sign-return-address-key" => matches!(value, b"a_key" | b"b_key"),
        b"denormal-fp-math" | b"denormal-fp-math-f32" => value
            .splitn(2, |&byte| byte == b',')
            .all(|mode| matches!(mode, b"" | b"ieee" | b"preserve-sign" | b"positive-zero" | b"dynamic")),
        _ => true,
    }
}

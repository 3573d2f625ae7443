//! What each attribute and each kind of metadata means to a proof, and those that are claims about a value.

use super::lanes::{LaneType, Lanes};
use super::memory::TYPE_TAG_BITS;
use super::memory::access::is_aligned;
use super::operations::floats::is_in_classes;
use super::{Encoded, Run};
use crate::ir::{AttrKind, AttrSet, Attribute, Context, Field, Inst, Md, MdKind, Metadata, Opcode};
use crate::num::Int;
use crate::refine::smt::logic::Term;

pub(super) const TBAA: MdKind = MdKind::fixed("tbaa");
const MOST_TAG_DEPTH: u32 = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Meaning {
    /// It changes only how code is optimised or generated.
    Nothing,
    /// It is part of how a function is called, so both sides must have it.
    Interface,
    /// See `Claims`.
    Claim,
    /// To break it is undefined behaviour. Whoever meets one must encode it, or ignore it only in the source.
    Promise,
    Unknown,
}

pub(super) fn meaning(attribute: &Attribute) -> Meaning {
    use AttrKind::*;
    let Some(kind) = attribute.kind() else { return Meaning::Nothing };
    match kind {
        AlwaysInline
        | Builtin
        | Cold
        | DisableSanitizerInstrumentation
        | FnRetThunkExtern
        | Hot
        | HybridPatchable
        | ImmArg
        | InlineHint
        | JumpTable
        | MinSize
        | NoBuiltin
        | NoCfCheck
        | NoDivergenceSource
        | NoDuplicate
        | NoImplicitFloat
        | NoInline
        | NoMerge
        | NoProfile
        | NoRedZone
        | NoSanitizeBounds
        | NoSanitizeCoverage
        | NonLazyBind
        | OptForFuzzing
        | OptimizeForDebugging
        | OptimizeForSize
        | OptimizeNone
        | SafeStack
        | SanitizeAddress
        | SanitizeAllocToken
        | SanitizeHWAddress
        | SanitizeMemTag
        | SanitizeMemory
        | SanitizeNumericalStability
        | SanitizeRealtime
        | SanitizeRealtimeBlocking
        | SanitizeThread
        | SanitizeType
        | ShadowCallStack
        | SkipProfile
        | SpeculativeLoadHardening
        | StackProtect
        | StackProtectReq
        | StackProtectStrong
        | StackAlignment
        | UWTable
        | VScaleRange => Meaning::Nothing,
        // `encode` has seen to this one.
        NullPointerIsValid => Meaning::Nothing,
        AllocAlign | AllocatedPointer | AllocKind | AllocSize | InReg | Nest | NoExt | SExt | ZExt
        | SwiftAsync | SwiftSelf | ByRef | ByVal | StructRet => Meaning::Interface,
        NoUndef | NonNull | Alignment | Dereferenceable | DereferenceableOrNull | NoFPClass | Range => {
            Meaning::Claim
        }
        DeadOnReturn
        | DeadOnUnwind
        | MustProgress
        | NoAlias
        | NoCallback
        | NoCreateUndefOrPoison
        | NoFree
        | NoRecurse
        | NoReturn
        | NoSync
        | NoUnwind
        | ReadNone
        | ReadOnly
        | Returned
        | Speculatable
        | WillReturn
        | Writable
        | WriteOnly
        | Captures
        | Memory
        | Initializes => Meaning::Promise,
        Convergent
        | CoroDestroyOnlyWhenComplete
        | CoroElideSafe
        | Naked
        | PresplitCoroutine
        | ReturnsTwice
        | StrictFP
        | SwiftError
        | ElementType
        | InAlloca
        | Preallocated => Meaning::Unknown,
    }
}

pub(super) fn name_of(kind: AttrKind) -> String {
    format!("the attribute {}", kind.name())
}

/// The promises in the sets, each once for each set that has it.
pub(super) fn promises_in<'t>(ctx: &'t Context, sets: &[AttrSet]) -> Encoded<Vec<(AttrKind, &'t Attribute)>> {
    let attributes = sets.iter().flat_map(|&set| &ctx[set]).filter_map(|it| Some((it.kind()?, it)));
    match attributes.clone().find(|it| meaning(it.1) == Meaning::Unknown) {
        Some((kind, _)) => Err(name_of(kind)),
        None => Ok(attributes.filter(|it| meaning(it.1) == Meaning::Promise).collect()),
    }
}

/// The attribute that makes a function's floats other than IEEE's, if it has one.
pub(super) fn float_mode(ctx: &Context, set: AttrSet) -> Option<String> {
    ctx[set].iter().find_map(|attribute| {
        let Attribute::String { key, value } = attribute else { return None };
        let is_loose = key.ends_with(b"-fp-math") && &**value == b"true";
        let flushes = key.starts_with(b"denormal-fp-math") && !matches!(&**value, b"ieee" | b"ieee,ieee");
        (is_loose || flushes).then(|| format!("the attribute \"{}\"", key.escape_ascii()))
    })
}

/// What attributes or metadata say of a value.
#[derive(Default)]
pub(super) struct Claims {
    is_defined: bool,
    is_not_null: bool,
    align: u64,
    excluded_classes: u64,
    /// It is in one range of each list.
    ranges: Vec<Vec<(Int, Int)>>,
    dereferenceable: u64,
    dereferenceable_or_null: u64,
}

impl Claims {
    pub fn of(ctx: &Context, sets: &[AttrSet]) -> Claims {
        let mut claims = Claims::default();
        for attribute in sets.iter().flat_map(|&set| &ctx[set]) {
            match (attribute, attribute.kind()) {
                (Attribute::Range(range), _) => claims.ranges.push(vec![(**range).clone()]),
                (_, Some(kind)) => claims.add(kind, attribute.int().unwrap_or(0)),
                (_, None) => {}
            }
        }
        claims
    }

    fn add(&mut self, kind: AttrKind, number: u64) {
        match kind {
            AttrKind::NoUndef => self.is_defined = true,
            AttrKind::NonNull => self.is_not_null = true,
            AttrKind::Alignment => self.align = self.align.max(number),
            AttrKind::NoFPClass => self.excluded_classes |= number,
            AttrKind::Dereferenceable => self.dereferenceable = self.dereferenceable.max(number),
            AttrKind::DereferenceableOrNull => {
                self.dereferenceable_or_null = self.dereferenceable_or_null.max(number)
            }
            // `meaning` has the full list.
            _ => {}
        }
    }
}

/// Metadata that makes a claim has the name of the attribute that does.
fn claim_of(ctx: &Context, kind: MdKind) -> Option<AttrKind> {
    AttrKind::from_name(ctx.md_kind_name(kind)).filter(|&it| meaning(&Attribute::Flag(it)) == Meaning::Claim)
}

impl<'t> Run<'_, 't> {
    pub(super) fn check_metadata(&self, inst: Inst) -> Encoded<()> {
        let (ctx, opcode) = (self.ctx, self.ctx[inst].opcode);
        for &(kind, _) in &ctx[ctx.inst_attachments(inst)] {
            match ctx.md_kind_name(kind) {
                b"dbg" | b"prof" | b"nontemporal" | b"unpredictable" | b"llvm.loop" | b"annotation"
                | b"nosanitize" | b"DIAssignID" | b"irr_loop" | b"make.implicit" | b"srcloc"
                | b"pcsections" | b"memprof" | b"callsite" | b"section_prefix" | b"heapallocsite" => {}
                b"tbaa" if ctx.as_memory_access(inst).is_some_and(|it| it.access.is_simple()) => {}
                _ if matches!(opcode, Opcode::Load | Opcode::Call) && claim_of(ctx, kind).is_some() => {}
                name => self.ignore_in_source(|| format!("the metadata !{}", name.escape_ascii()))?,
            }
        }
        Ok(())
    }

    pub(super) fn claims_of_metadata(&self, inst: Inst) -> Claims {
        let (ctx, mut claims) = (self.ctx, Claims::default());
        for &(kind, node) in &ctx[ctx.inst_attachments(inst)] {
            let fields = ctx.node(node).map_or(&[][..], |node| &node.fields);
            let mut numbers = fields.iter().filter_map(|field| match ctx[field.md()?].content {
                Metadata::Value(value) => ctx.as_int(value).cloned(),
                _ => None,
            });
            match claim_of(ctx, kind) {
                Some(AttrKind::Range) => {
                    claims.ranges.push(std::iter::from_fn(|| numbers.next().zip(numbers.next())).collect())
                }
                Some(kind) => claims.add(kind, numbers.next().map_or(0, |it| it.low_u64())),
                None => {}
            }
        }
        claims
    }

    /// The value as it is once the claims are made of it.
    pub(super) fn hold(&mut self, lanes: Lanes<'t>, types: &[LaneType], claims: &Claims) -> Lanes<'t> {
        let terms = self.terms;
        let hold = |(mut lane, &ty): (super::Lane<'t>, _)| {
            if claims.is_defined || claims.dereferenceable > 0 || claims.dereferenceable_or_null > 0 {
                lane = self.defined(lane);
            }
            let bits = lane.bits;
            let is_within =
                |(low, high): &(Int, Int)| (bits - terms.int(low.clone())).below(terms.int(high.sub(low)));
            let mut holds = terms.all(claims.ranges.iter().map(|list| terms.any(list.iter().map(is_within))))
                & is_aligned(bits, claims.align.max(1))
                & !(terms.truth(claims.is_not_null) & bits.is_zero());
            if let LaneType::Float(format) = ty {
                holds &= !is_in_classes(bits, format, claims.excluded_classes);
            }
            for (bytes, is_excused) in [
                (claims.dereferenceable, terms.truth(false)),
                (claims.dereferenceable_or_null, bits.is_zero()),
            ] {
                if bytes > 0 {
                    let length = self.bytes_for(terms.number(64, bytes), terms.number(64, 1));
                    self.undefined_if(!holds | !is_excused & !self.is_accessible(lane, length));
                }
            }
            if claims.is_defined {
                self.undefined_if(!holds);
                return lane;
            }
            lane.poisoned_if(!holds)
        };
        lanes.into_iter().zip(types).map(hold).collect()
    }

    /// A number for the access's `!tbaa`, or zero. The world says which tags exclude each other.
    pub(super) fn type_tag(&mut self, inst: Inst) -> Encoded<Term<'t>> {
        let Some(tag) = self.ctx.attachment(inst, TBAA) else {
            return Ok(self.terms.number(TYPE_TAG_BITS, 0));
        };
        self.world.approximate("the metadata !tbaa");
        // The old format's fourth field, and the new one's fifth, promise that the memory never changes.
        if self.ctx.node(tag).is_none_or(|node| node.fields.len() > 3) {
            self.ignore_in_source(|| "a !tbaa of over three fields".into())?;
        }
        let number = if self.world.has_type_tags { self.number_of_node(tag, 0)? } else { 0 };
        Ok(self.terms.number(TYPE_TAG_BITS, number))
    }

    /// Equal nodes have one number in both modules.
    fn number_of_node(&mut self, md: Md, depth: u32) -> Encoded<u64> {
        if let Some(&number) = self.memory.type_tags.get(&md) {
            return Ok(number);
        }
        let (ctx, refusal) = (self.ctx, || "this !tbaa".to_owned());
        let key = match &ctx[md].content {
            Metadata::String(text) => format!("\"{}", text.escape_ascii()),
            &Metadata::Value(value) => ctx.as_int(value).ok_or_else(refusal)?.to_unsigned().to_string(),
            Metadata::Node(node) if !node.distinct && depth < MOST_TAG_DEPTH => {
                let number = |field: &Field| self.number_of_node(field.md().ok_or_else(refusal)?, depth + 1);
                format!("{:?}", node.fields.iter().map(number).collect::<Encoded<Vec<_>>>()?)
            }
            Metadata::Node(_) | Metadata::Dropped | Metadata::Reserved => return Err(refusal()),
        };
        let number = self.world.type_tags.borrow_mut().insert_full(key).0 as u64 + 1;
        self.memory.type_tags.insert(md, number);
        if number < 1 << (TYPE_TAG_BITS - 1) { Ok(number) } else { Err(refusal()) }
    }
}

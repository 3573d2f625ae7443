//! Basic alias analysis: distinct objects, offsets from one base, and objects whose address stays private.
//!
//! A value that both sides of a question depend on is taken at one moment, not in two turns of a loop.

use rustc_hash::FxHashMap;

use super::pointer_uses::{PointerUse, Verdict, all_uses};
use super::pointers::{Address, BulkWrite, fixed_size, underlying_object};
use crate::ir::attributes::payload::MemoryEffects;
use crate::ir::*;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum AliasResult {
    No,
    May,
    /// They overlap, but are not the same bytes.
    Partial,
    /// The same bytes.
    Must,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Location {
    pub pointer: Value,
    /// `None` is anywhere in the pointer's object, before it too.
    pub size: Option<u64>,
}

impl Location {
    /// What a `load`, `store`, `cmpxchg` or `atomicrmw` touches.
    pub fn of(ctx: &Context, layout: &DataLayout, inst: Inst) -> Option<Self> {
        let MemoryAccess { pointer, ty, .. } = ctx.as_memory_access(inst)?;
        Some(Self { pointer, size: fixed_size(ctx, layout, ty) })
    }
}

/// A location, analysed once to be compared with many.
#[derive(Clone, Debug)]
pub struct Footprint {
    pub address: Address,
    pub size: Option<u64>,
    pub object: Value,
    kind: ObjectKind,
}

/// What kind of value an object is.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum ObjectKind {
    /// Within the function only pointers derived from it reach it: an `alloca`, or `noalias`.
    Local,
    Global,
    Argument,
    /// Loaded, returned or made from an integer, so it reaches only what has escaped.
    Outside,
    Unknown,
}

impl Footprint {
    pub fn new(ctx: &Context, layout: &DataLayout, Location { pointer, size }: Location) -> Self {
        let address = Address::of(ctx, layout, pointer);
        let object = underlying_object(ctx, address.base);
        Self { address, size, object, kind: object_kind(ctx, object) }
    }

    /// How many bytes into this one `other` starts, if it lies wholly inside.
    pub fn offset_of(&self, other: &Self) -> Option<u64> {
        let start = u64::try_from(self.address.exact_distance_to(&other.address)?).ok()?;
        (start.checked_add(other.size?)? <= self.size?).then_some(start)
    }
}

fn object_kind(ctx: &Context, object: Value) -> ObjectKind {
    match object.kind() {
        ValueKind::Global(global) => match ctx[global].props.kind {
            GlobalKind::Variable | GlobalKind::Function => ObjectKind::Global,
            GlobalKind::Alias | GlobalKind::IFunc => ObjectKind::Outside,
        },
        ValueKind::Argument(argument) => {
            let ArgumentData { function: Some(function), index, .. } = ctx[argument] else {
                return ObjectKind::Unknown;
            };
            let has = |kind| ctx.has_attr(ctx.attributes_of(function).param(index as usize), kind);
            if has(AttrKind::NoAlias) || has(AttrKind::ByVal) {
                ObjectKind::Local
            } else {
                ObjectKind::Argument
            }
        }
        ValueKind::Inst(inst) => match ctx[inst].opcode {
            Opcode::Alloca => ObjectKind::Local,
            Opcode::Call if ctx.find_call_attr(inst, |list| list.ret, AttrKind::NoAlias).is_some() => {
                ObjectKind::Local
            }
            Opcode::Load | Opcode::Call | Opcode::Invoke | Opcode::IntToPtr => ObjectKind::Outside,
            _ => ObjectKind::Unknown,
        },
        _ => ObjectKind::Unknown,
    }
}

/// The bits of `MemoryEffects::access`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Mode {
    Read = 1,
    Write = 2,
}

/// The memory that an instruction reads, or that it writes.
#[derive(Clone, Debug)]
pub enum Reach {
    Nothing,
    Only(Footprint),
    /// What the attributes of this call allow.
    Call(Inst, Mode),
    Everything,
}

impl Reach {
    pub fn of(ctx: &Context, layout: &DataLayout, inst: Inst, mode: Mode) -> Self {
        signal_point_at(inst.index());
        let only = |location| Self::Only(Footprint::new(ctx, layout, location));
        let opcode = ctx[inst].opcode;
        if let Some(access) = ctx[inst].detail.access() {
            return match (opcode, mode) {
                // An atomic access can make another thread's writes visible, and publish this thread's.
                _ if access.ordering.is_some() => Self::Everything,
                (Opcode::Load, Mode::Write) | (Opcode::Store, Mode::Read) => Self::Nothing,
                _ => Location::of(ctx, layout, inst).map_or(Self::Everything, only),
            };
        }
        if let Some(bulk) = BulkWrite::of(ctx, inst) {
            return match mode {
                Mode::Write => only(Location { pointer: bulk.destination, size: bulk.len }),
                Mode::Read if bulk.copies => only(Location { pointer: bulk.source, size: bulk.len }),
                Mode::Read => Self::Nothing,
            };
        }
        match mode {
            Mode::Read if !ctx.may_read_memory(inst) => Self::Nothing,
            Mode::Write if !ctx.may_write_memory(inst) => Self::Nothing,
            _ if opcode.is_call() => Self::Call(inst, mode),
            _ => Self::Everything,
        }
    }
}

/// Remembers which objects escape, so it is good only until an edit lets another one escape.
#[derive(Default)]
pub struct AliasAnalysis {
    escapes: FxHashMap<Value, bool>,
}

impl AliasAnalysis {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn alias(&mut self, ctx: &Context, layout: &DataLayout, a: Location, b: Location) -> AliasResult {
        self.compare(ctx, &Footprint::new(ctx, layout, a), &Footprint::new(ctx, layout, b))
    }

    pub fn may_write(&mut self, ctx: &Context, layout: &DataLayout, inst: Inst, location: Location) -> bool {
        let target = Footprint::new(ctx, layout, location);
        self.reaches(ctx, layout, &Reach::of(ctx, layout, inst, Mode::Write), &target)
    }

    pub fn may_read(&mut self, ctx: &Context, layout: &DataLayout, inst: Inst, location: Location) -> bool {
        let target = Footprint::new(ctx, layout, location);
        self.reaches(ctx, layout, &Reach::of(ctx, layout, inst, Mode::Read), &target)
    }

    #[inline]
    pub fn compare(&mut self, ctx: &Context, a: &Footprint, b: &Footprint) -> AliasResult {
        if a.object != b.object {
            let apart = self.are_apart(ctx, a, b) || self.are_apart(ctx, b, a);
            return if apart { AliasResult::No } else { AliasResult::May };
        }
        let (Some(a_size), Some(b_size), Some((distance, bits))) =
            (a.size, b.size, a.address.distance_to(&b.address))
        else {
            return AliasResult::May;
        };
        let modulus = 1u128 << bits;
        let ahead = distance as u128 & (modulus - 1);
        if a_size == 0 || b_size == 0 || (ahead >= a_size.into() && modulus - ahead >= b_size.into()) {
            AliasResult::No
        } else if bits < a.address.bits.min(64) {
            AliasResult::May
        } else if ahead == 0 && a_size == b_size {
            AliasResult::Must
        } else {
            AliasResult::Partial
        }
    }

    #[inline]
    fn are_apart(&mut self, ctx: &Context, a: &Footprint, b: &Footprint) -> bool {
        use ObjectKind::*;
        match (a.kind, b.kind) {
            (Local, Local | Global | Argument) | (Global, Global) => true,
            (Local, Outside) => self.is_private(ctx, a),
            _ => false,
        }
    }

    #[inline]
    pub fn reaches(&mut self, ctx: &Context, layout: &DataLayout, reach: &Reach, target: &Footprint) -> bool {
        match reach {
            Reach::Nothing => false,
            Reach::Only(footprint) => self.compare(ctx, footprint, target) != AliasResult::No,
            &Reach::Call(call, mode) => self.call_reaches(ctx, layout, call, mode, target),
            Reach::Everything => true,
        }
    }

    fn call_reaches(
        &mut self,
        ctx: &Context,
        layout: &DataLayout,
        call: Inst,
        mode: Mode,
        target: &Footprint,
    ) -> bool {
        if mode == Mode::Write && target.object.as_global().is_some_and(|global| ctx[global].props.constant) {
            return false;
        }
        let effects = ctx.call_memory(call);
        let elsewhere = effects.with(MemoryEffects::ARGUMENTS, 0).with(MemoryEffects::INACCESSIBLE, 0);
        let reaches_others =
            elsewhere.intersect(MemoryEffects::everywhere(mode as u64)) != MemoryEffects::NONE;
        if target.object == call.into() || (reaches_others && !self.is_private(ctx, target)) {
            return true;
        }
        ctx.call_args(call).iter().enumerate().any(|(index, &pointer)| {
            let ty = ctx.type_of(pointer);
            if !ctx.is_pointer(ty) {
                // Pointers may hide in a vector or an aggregate.
                let may_hide = ctx.is_aggregate(ty) || ctx.is_pointer(ctx.scalar_type(ty));
                return may_hide && !self.is_private(ctx, target);
            }
            let has = |kind| ctx.find_call_attr(call, |list| list.param(index), kind).is_some();
            let allowed = effects.access(MemoryEffects::ARGUMENTS) & mode as u64 != 0 || reaches_others;
            let used = match mode {
                Mode::Read => allowed || has(AttrKind::ByVal),
                Mode::Write => allowed && !has(AttrKind::ReadOnly) && !has(AttrKind::ReadNone),
            };
            let passed = || Footprint::new(ctx, layout, Location { pointer, size: None });
            used && self.compare(ctx, &passed(), target) != AliasResult::No
        })
    }

    /// Whether the object is local, and no copy of its address ever leaves the function's registers.
    pub fn is_private(&mut self, ctx: &Context, footprint: &Footprint) -> bool {
        footprint.kind == ObjectKind::Local
            && !*self.escapes.entry(footprint.object).or_insert_with(|| escapes(ctx, footprint.object))
    }
}

fn escapes(ctx: &Context, object: Value) -> bool {
    !all_uses(ctx, object, |user, usage| match usage {
        PointerUse::Load(_)
        | PointerUse::Store(_)
        | PointerUse::BulkDestination(_)
        | PointerUse::BulkSource(_)
        | PointerUse::LifetimeMarker
        | PointerUse::Compare => Verdict::Accept,
        PointerUse::Offset | PointerUse::Merge => Verdict::Follow(()),
        PointerUse::Argument(index) => {
            let find = |kind| ctx.find_call_attr(user, |list| list.param(index), kind);
            let is_kept = find(AttrKind::Captures).and_then(Attribute::int) != Some(0);
            Verdict::accept_if(!is_kept && find(AttrKind::Returned).is_none())
        }
        PointerUse::Other => Verdict::Reject,
    })
}

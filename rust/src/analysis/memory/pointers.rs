//! Where a pointer points: its object, and its place as a base plus a sum of scaled indices.

use smallvec::{SmallVec, smallvec};

use crate::ir::*;

/// How many instructions a pointer is followed back through.
const MAX_STEPS: usize = 12;

/// The bytes that a load or store of this type touches, unless that depends on `vscale`.
#[inline]
pub fn fixed_size(ctx: &Context, layout: &DataLayout, ty: Type) -> Option<u64> {
    (ctx.is_sized(ty) && !ctx.is_scalable(ty)).then(|| layout.store_size(ctx, ty))
}

/// The bytes of an `alloca` with a constant count, or of a variable whose definition is final.
pub fn object_size(ctx: &Context, layout: &DataLayout, object: Value) -> Option<u64> {
    let size = match object.kind() {
        ValueKind::Inst(inst) => ctx.alloca_size(inst, layout)?,
        ValueKind::Global(global) => {
            let props = &ctx[global].props;
            let is_final = props.kind == GlobalKind::Variable
                && !ctx.is_declaration(global)
                && !ctx.is_interposable(global)
                && props.linkage != Linkage::Appending;
            if !is_final || fixed_size(ctx, layout, props.value_type).is_none() {
                return None;
            }
            layout.size_of(ctx, props.value_type)
        }
        _ => return None,
    };
    (size <= i64::MAX as u64).then_some(size)
}

/// As `Context::as_gep`, for one that gives a single pointer.
#[inline]
fn scalar_gep(ctx: &Context, value: Value) -> Option<Gep<'_>> {
    ctx.as_gep(value).filter(|_| ctx.is_pointer(ctx.type_of(value)))
}

/// `base + offset + sum(index * scale)`, modulo `2**bits`. An index narrower than that is sign-extended.
#[derive(Clone, Debug)]
pub struct Address {
    pub base: Value,
    pub offset: i64,
    pub terms: SmallVec<[(Value, i64); 2]>,
    pub bits: u32,
}

impl Address {
    pub fn of(ctx: &Context, layout: &DataLayout, pointer: Value) -> Self {
        let mut address = Self::at(ctx, layout, pointer);
        for _ in 0..MAX_STEPS {
            let Some(deeper) = address.through_gep(ctx, layout) else { break };
            address = deeper;
        }
        address
    }

    /// Looks through one `getelementptr` only.
    pub fn of_gep(ctx: &Context, layout: &DataLayout, gep: Value) -> Option<Self> {
        Self::at(ctx, layout, gep).through_gep(ctx, layout)
    }

    fn at(ctx: &Context, layout: &DataLayout, base: Value) -> Self {
        let bits = layout.index_bits(ctx.address_space(ctx.type_of(base)).unwrap_or(0));
        Self { base, offset: 0, terms: SmallVec::new(), bits }
    }

    pub fn constant_offset(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.offset)
    }

    /// The values that it is computed from.
    pub fn parts(&self) -> impl Iterator<Item = Value> {
        self.terms.iter().map(|&(index, _)| index).chain([self.base])
    }

    /// The same address, from the base of the `getelementptr` that is the base now.
    fn through_gep(&self, ctx: &Context, layout: &DataLayout) -> Option<Self> {
        let gep = scalar_gep(ctx, self.base)?;
        if self.bits > 64 || self.terms.len() + gep.indices.len() >= MAX_STEPS {
            return None;
        }
        let mut next = Self { base: gep.base, ..self.clone() };
        for step in gep.steps(ctx, layout)? {
            match step {
                GepStep::Field { offset } => next.offset = next.offset.wrapping_add_unsigned(offset),
                GepStep::Element { index, stride, lane } => {
                    if lane.is_some_and(|lane| layout.bit_size(ctx, lane) != 8 * stride) {
                        return None;
                    }
                    next.add_index(ctx, index, stride.try_into().ok()?);
                }
            }
        }
        next.offset = next.offset << (64 - self.bits) >> (64 - self.bits);
        Some(next)
    }

    fn add_index(&mut self, ctx: &Context, mut index: Value, mut scale: i64) {
        let small = |int: &crate::num::Int| int.resize_signed(64).low_u64() as i64;
        if let Some(constant) = ctx.as_int(index) {
            self.offset = self.offset.wrapping_add(small(constant).wrapping_mul(scale));
            return;
        }
        for _ in 0..MAX_STEPS {
            // Arithmetic passes through a sign extension only if it doesn't wrap.
            let linear = ctx.lane_width(index) >= Some(self.bits) || ctx.flags_of(index).contains(Flags::NSW);
            if let Some(narrow) = ctx.match_unary(index, Opcode::SExt) {
                index = narrow;
            } else if linear && let Some((inner, addend)) = ctx.match_with_int(index, Opcode::Add) {
                self.offset = self.offset.wrapping_add(small(&addend).wrapping_mul(scale));
                index = inner;
            } else if linear && let Some((inner, factor)) = ctx.match_with_int(index, Opcode::Mul) {
                (index, scale) = (inner, scale.wrapping_mul(small(&factor)));
            } else if linear && let Some((inner, amount)) = ctx.match_shift(index, Opcode::Shl) {
                (index, scale) = (inner, scale.unbounded_shl(amount));
            } else {
                break;
            }
        }
        match self.terms.iter_mut().find(|(known, _)| *known == index) {
            Some((_, total)) => *total = total.wrapping_add(scale),
            None => self.terms.push((index, scale)),
        }
    }

    /// With the same base: how far `other` lies beyond this, modulo two to the number that comes second.
    pub fn distance_to(&self, other: &Self) -> Option<(i64, u32)> {
        let scale = |of: &Self, index| of.terms.iter().find(|term| term.0 == index).map_or(0, |term| term.1);
        (self.base == other.base).then(|| {
            let indices = self.terms.iter().chain(&other.terms).map(|&(index, _)| index);
            let strides = indices.map(|index| scale(self, index).wrapping_sub(scale(other, index)));
            let bits = strides.map(i64::trailing_zeros).fold(self.bits.min(64), u32::min);
            (other.offset.wrapping_sub(self.offset), bits)
        })
    }

    /// How many bytes `other` lies beyond this, if that is constant.
    pub fn exact_distance_to(&self, other: &Self) -> Option<i64> {
        let (distance, bits) = self.distance_to(other)?;
        (bits == self.bits.min(64)).then(|| distance << (64 - bits) >> (64 - bits))
    }
}

/// The one value that `pointer` is derived from by offsets, phis and selects. Failing that, it is a
/// `getelementptr`, phi or select itself.
pub fn underlying_object(ctx: &Context, pointer: Value) -> Value {
    let mut met: SmallVec<[Value; 2 * MAX_STEPS]> = smallvec![pointer];
    let (mut object, mut next) = (None, 0);
    while let Some(&value) = met.get(next) {
        next += 1;
        let sources = match (scalar_gep(ctx, value), value.as_inst()) {
            (Some(gep), _) => &[gep.base][..],
            _ if let Some(select) = ctx.as_select(value) => &[select.then, select.otherwise],
            (_, Some(inst)) if ctx[inst].opcode == Opcode::Phi => ctx.operands(inst),
            _ if object.replace(value).is_none() => continue,
            _ => return pointer,
        };
        if met.len() + sources.len() > 2 * MAX_STEPS {
            return pointer;
        }
        for &source in sources {
            if source.as_block().is_none() && !met.contains(&source) {
                met.push(source);
            }
        }
    }
    object.unwrap_or(pointer)
}

/// A call to `llvm.memset`, `llvm.memcpy` or `llvm.memmove`.
#[derive(Clone, Copy, Debug)]
pub struct BulkWrite {
    pub destination: Value,
    /// A pointer if it `copies`, else the byte to fill with.
    pub source: Value,
    pub copies: bool,
    pub len: Option<u64>,
    pub volatile: bool,
}

impl BulkWrite {
    pub const DESTINATION: usize = 0;
    pub const SOURCE: usize = 1;

    pub fn of(ctx: &Context, inst: Inst) -> Option<Self> {
        let (Opcode::Call, &[destination, source, len, volatile, _]) = (ctx[inst].opcode, ctx.operands(inst))
        else {
            return None;
        };
        let copies = match ctx.called_intrinsic(inst)? {
            Intrinsic::Memcpy | Intrinsic::Memmove => true,
            Intrinsic::Memset => false,
            _ => return None,
        };
        let len = ctx.as_int(len).and_then(|len| len.to_u64());
        Some(Self { destination, source, copies, len, volatile: !ctx.is_zero(volatile) })
    }
}

pub fn is_lifetime_marker(ctx: &Context, inst: Inst) -> bool {
    ctx[inst].opcode == Opcode::Call
        && ctx.operands(inst).len() == 2
        && matches!(ctx.called_intrinsic(inst), Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd))
}

pub fn is_lifetime_start(ctx: &Context, inst: Inst) -> bool {
    is_lifetime_marker(ctx, inst) && ctx.called_intrinsic(inst) == Some(Intrinsic::LifetimeStart)
}

//! Stack slots, addresses and accesses to memory.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder, types};
use smallvec::SmallVec;

use super::stubs::Stub;
use super::wide_floats::WIDE;
use super::{Lowered, Lowering};
use crate::compile::data::static_size;
use crate::ir::*;

/// What the stack pointer is aligned to.
const STACK_ALIGN: u64 = 16;
/// Copies and fills up to this size are spelled out.
const LONGEST_INLINE: u64 = 128;

pub(super) const PLAIN: clif::MemFlagsData = clif::MemFlagsData::new().with_notrap();
/// A load that may trap is kept even if nothing uses it.
const KEPT: clif::MemFlagsData = clif::MemFlagsData::new();

impl Lowering<'_> {
    pub(super) fn alloca(&mut self, inst: Inst) -> Lowered {
        let align = self.ctx.as_alloca(inst).expect("an alloca").align;
        let size = static_size(self.ctx, self.layout, inst).expect("a static alloca");
        self.stack_slot(size, align)
    }

    pub(super) fn copy_bytes(&mut self, to: clif::Value, from: clif::Value, size: u64) {
        if size > LONGEST_INLINE {
            let size = self.with_bits(types::I64, size.into());
            self.call_library("memcpy".into(), &[to, from, size], types::I64);
            return;
        }
        for (ty, at) in pieces(size) {
            let piece = self.builder.ins().load(ty, PLAIN, from, at);
            self.builder.ins().store(PLAIN, piece, to, at);
        }
    }

    pub(super) fn stack_slot(&mut self, size: u64, align: Align) -> Lowered {
        let (align, padding) = (align.bytes(), align.bytes().saturating_sub(STACK_ALIGN));
        let shift = align.min(STACK_ALIGN).ilog2() as u8;
        let data = clif::StackSlotData::new(
            clif::StackSlotKind::ExplicitSlot,
            (size.max(1) + padding) as u32,
            shift,
        );
        let slot = self.builder.create_sized_stack_slot(data);
        if padding == 0 {
            return Lowered::Slot(slot);
        }
        let end = self.builder.ins().stack_addr(types::I64, slot, padding as i32);
        Lowered::Value(self.builder.ins().band_imm_s(end, -(align as i64)))
    }

    pub(super) fn element_address(&mut self, inst: Inst) -> clif::Value {
        let gep = self.ctx.as_gep(inst).expect("a getelementptr");
        let GepOffset { constant: mut offset, scaled } =
            gep.offset(self.ctx, self.layout).expect("a type of fixed size");
        let mut address = self.value(gep.base);
        for (index, stride) in scaled {
            // The machine adds a constant for nothing.
            let sum =
                self.ctx.match_with_int(index, Opcode::Add).filter(|_| self.ctx.type_of(index) == Type::I64);
            let (index, addend) =
                sum.and_then(|(it, addend)| Some((it, addend.to_i64()?))).unwrap_or((index, 0));
            offset = offset.wrapping_add(addend.wrapping_mul(stride as i64));
            let index = self.value(index);
            let index = self.resize(index, types::I64, true);
            let scaled = match stride {
                1 => index,
                _ if stride.is_power_of_two() => {
                    self.builder.ins().ishl_imm_u(index, i64::from(stride.ilog2()))
                }
                _ => self.builder.ins().imul_imm_s(index, stride as i64),
            };
            address = self.builder.ins().iadd(address, scaled);
        }
        if offset == 0 { address } else { self.builder.ins().iadd_imm_s(address, offset) }
    }

    pub(super) fn access(&mut self, inst: Inst) -> Option<Lowered> {
        let data = &self.ctx[inst];
        let access = data.detail.access().expect("an access");
        let values: SmallVec<[clif::Value; 3]> =
            self.ctx.operands(inst).iter().map(|&it| self.value(it)).collect();
        // Cranelift neither merges nor drops accesses across a sequence point.
        if access.volatile {
            self.builder.ins().sequence_point();
        }
        let result = match (data.opcode, data.detail, &values[..]) {
            (Opcode::Load, _, &[address]) if data.ty == Type::I1 => {
                let byte = self.load(types::I8, address, access);
                Some(Lowered::Value(self.builder.ins().band_imm_u(byte, 1)))
            }
            (Opcode::Load, _, &[address]) if data.ty == Type::X86_FP80 => {
                Some(Lowered::Value(self.load_extended(address, access)))
            }
            (Opcode::Store, _, &[value, address])
                if self.ctx.type_of(self.ctx.operand(inst, 0)) == Type::X86_FP80 =>
            {
                self.store_extended(value, address, access);
                None
            }
            (Opcode::Load, _, &[address]) => {
                Some(Lowered::Value(self.load(self.type_of(inst), address, access)))
            }
            (Opcode::Store, _, &[value, address]) => {
                self.store(value, address, access);
                None
            }
            (_, Detail::CmpXchg { .. }, &[address, expected, new]) => {
                let old = match self.machine_type_of(new) {
                    types::I128 if !self.is_x86() => {
                        self.call_stub(Stub::ArmCompareExchange, &[expected, new, address], &[types::I128])[0]
                    }
                    _ => self.builder.ins().atomic_cas(KEPT, address, expected, new),
                };
                Some(Lowered::Pair(old, self.builder.ins().icmp(IntCC::Equal, old, expected)))
            }
            (_, Detail::AtomicRmw { operation, .. }, &[address, value]) => {
                let (ty, operation) = (self.type_of(inst), atomic_operation(operation));
                Some(Lowered::Value(self.builder.ins().atomic_rmw(ty, KEPT, operation, address, value)))
            }
            (Opcode::Fence, ..) if self.ctx[access.scope] == *b"singlethread" => {
                self.builder.ins().sequence_point();
                None
            }
            (Opcode::Fence, ..) => {
                self.builder.ins().fence();
                None
            }
            (opcode, ..) => unreachable!("{opcode:?} was not legalised"),
        };
        if access.volatile {
            self.builder.ins().sequence_point();
        }
        result
    }

    /// The ten bytes of an `x86_fp80`.
    fn load_extended(&mut self, address: clif::Value, access: Access) -> clif::Value {
        let (significand, rest) =
            (self.load(types::I64, address, access), self.builder.ins().iadd_imm_u(address, 8));
        let exponent = self.load(types::I16, rest, access);
        let low = self.builder.ins().scalar_to_vector(WIDE, significand);
        let low = self.reinterpret(low, types::I16X8);
        let whole = self.builder.ins().insertlane(low, exponent, 4);
        self.reinterpret(whole, WIDE)
    }

    fn store_extended(&mut self, value: clif::Value, address: clif::Value, access: Access) {
        let (significand, halves) =
            (self.builder.ins().extractlane(value, 0), self.reinterpret(value, types::I16X8));
        let (exponent, rest) =
            (self.builder.ins().extractlane(halves, 4), self.builder.ins().iadd_imm_u(address, 8));
        self.store(significand, address, access);
        self.store(exponent, rest, access);
    }

    fn load(&mut self, ty: clif::Type, address: clif::Value, access: Access) -> clif::Value {
        if access.ordering.is_none() {
            return self.builder.ins().load(ty, if access.volatile { KEPT } else { PLAIN }, address, 0);
        }
        let bits = self.builder.ins().atomic_load(ty.as_int(), KEPT, address);
        self.reinterpret(bits, ty)
    }

    fn store(&mut self, value: clif::Value, address: clif::Value, access: Access) {
        if access.ordering.is_none() {
            self.builder.ins().store(if access.volatile { KEPT } else { PLAIN }, value, address, 0);
        } else {
            let bits = self.reinterpret(value, self.builder.func.dfg.value_type(value).as_int());
            self.builder.ins().atomic_store(KEPT, bits, address);
        }
    }

    /// `memcpy`, `memmove` or `memset`.
    pub(super) fn transfer(&mut self, inst: Inst, intrinsic: Intrinsic) {
        let ctx = self.ctx;
        let &[to, source, length, volatile] = ctx.call_args(inst) else { unreachable!("four arguments") };
        let number = |value: Value| ctx.as_int(value).and_then(|int| int.to_u64());
        let byte = number(source);
        let is_fill = matches!(intrinsic, Intrinsic::Memset | Intrinsic::MemsetInline);
        let (to, source) = (self.value(to), self.value(source));
        let short = number(length).filter(|&length| length <= LONGEST_INLINE && number(volatile) == Some(0));
        let values: SmallVec<[(clif::Value, i32); 8]> = match (short, byte) {
            // Loading all before storing any makes an overlap harmless.
            (Some(length), _) if !is_fill => {
                pieces(length).map(|(ty, at)| (self.builder.ins().load(ty, PLAIN, source, at), at)).collect()
            }
            (Some(length), Some(byte)) => {
                let bits = u128::from_le_bytes([byte as u8; 16]);
                pieces(length).map(|(ty, at)| (self.with_bits(ty, bits), at)).collect()
            }
            _ => {
                let length = self.value(length);
                let [source, length] = [source, length].map(|value| self.resize(value, types::I64, false));
                let name = match intrinsic {
                    _ if is_fill => "memset",
                    Intrinsic::Memmove => "memmove",
                    _ => "memcpy",
                };
                self.call_library(name.into(), &[to, source, length], types::I64);
                return;
            }
        };
        for (value, at) in values {
            self.builder.ins().store(PLAIN, value, to, at);
        }
    }
}

/// Types and offsets that cover `length` bytes, largest first.
fn pieces(length: u64) -> impl Iterator<Item = (clif::Type, i32)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let kinds = [types::I8X16, types::I64, types::I32, types::I16, types::I8];
        let ty = kinds.into_iter().find(|ty| u64::from(ty.bytes() + done) <= length)?;
        done += ty.bytes();
        Some((ty, (done - ty.bytes()) as i32))
    })
}

fn atomic_operation(operation: RmwOperation) -> AtomicRmwOp {
    match operation {
        RmwOperation::Xchg => AtomicRmwOp::Xchg,
        RmwOperation::Add => AtomicRmwOp::Add,
        RmwOperation::Sub => AtomicRmwOp::Sub,
        RmwOperation::And => AtomicRmwOp::And,
        RmwOperation::Nand => AtomicRmwOp::Nand,
        RmwOperation::Or => AtomicRmwOp::Or,
        RmwOperation::Xor => AtomicRmwOp::Xor,
        RmwOperation::Max => AtomicRmwOp::Smax,
        RmwOperation::Min => AtomicRmwOp::Smin,
        RmwOperation::UMax => AtomicRmwOp::Umax,
        RmwOperation::UMin => AtomicRmwOp::Umin,
        _ => unreachable!("{operation:?} was not legalised"),
    }
}

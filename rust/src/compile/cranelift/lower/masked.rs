//! `llvm.masked.load` and `llvm.masked.store` of one register, for which Cranelift has no instruction.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use cranelift_codegen::isa::CallConv;

use super::memory::PLAIN;
use super::stubs::Stub;
use super::{Lowering, Referent, slot_for};
use crate::compile::passing::Convention;
use crate::ir::*;

/// No system has smaller pages.
const PAGE: i64 = 4096;
const REGISTER_BYTES: i64 = 16;

impl Lowering<'_> {
    /// The lanes that are masked off may be anything, so all are loaded if they lie in the page of one that is not.
    pub(super) fn load_masked(&mut self, call: Inst) -> clif::Value {
        let [address, mask] = [0, 1].map(|index| self.value(self.ctx.call_args(call)[index]));
        let (ty, spare) = (self.type_of(call), self.spare_register());
        let [straddles, copy, done] = [(); 3].map(|()| self.builder.create_block());
        [straddles, copy].into_iter().for_each(|it| self.builder.set_cold_block(it));
        let (index, source) = (
            self.builder.append_block_param(copy, types::I64),
            self.builder.append_block_param(done, types::I64),
        );
        let is_wanted = self.builder.ins().vany_true(mask);
        let whole = self.builder.ins().select(is_wanted, address, spare);
        let offset = self.builder.ins().band_imm_s(address, PAGE - 1);
        let last = self.builder.ins().iconst(types::I64, PAGE - REGISTER_BYTES);
        let is_in_two = self.builder.ins().icmp(IntCC::UnsignedGreaterThan, offset, last);
        self.builder.ins().brif(is_in_two, straddles, &[], done, &[whole.into()]);

        // Each byte of the mask is replaced by the one that it asks for.
        self.builder.switch_to_block(straddles);
        self.builder.ins().store(PLAIN, mask, spare, 0);
        let top = self.builder.ins().iconst(types::I64, REGISTER_BYTES - 1);
        self.builder.ins().jump(copy, &[top.into()]);
        self.builder.switch_to_block(copy);
        let [to, from] = [spare, address].map(|it| self.builder.ins().iadd(it, index));
        let is_wanted = self.builder.ins().load(types::I8, PLAIN, to, 0);
        let from = self.builder.ins().select(is_wanted, from, to);
        let byte = self.builder.ins().load(types::I8, PLAIN, from, 0);
        self.builder.ins().store(PLAIN, byte, to, 0);
        let next = self.builder.ins().iadd_imm_s(index, -1);
        self.builder.ins().brif(index, copy, &[next.into()], done, &[spare.into()]);

        self.builder.switch_to_block(done);
        self.builder.ins().load(ty, PLAIN, source, 0)
    }

    pub(super) fn store_masked(&mut self, call: Inst) {
        let [value, address, mask] = [0, 1, 2].map(|index| self.value(self.ctx.call_args(call)[index]));
        if self.has_byte_masks() {
            self.call_plainly(
                Referent::Stub(Stub::MaskedStore),
                CallConv::PreserveAll,
                &[address, value, mask],
                &[],
            );
            return;
        }
        // A lane that is masked off goes to the spare slot, so that no branch is needed.
        let (ty, spare) = (self.machine_type_of(value), self.spare_register());
        let bits = self.builder.ins().vhigh_bits(types::I32, mask);
        for lane in 0..ty.lane_count() {
            let is_wanted = self.builder.ins().band_imm_u(bits, 1 << lane);
            let start = self.builder.ins().select(is_wanted, address, spare);
            let element = self.builder.ins().extractlane(value, lane as u8);
            self.builder.ins().store(PLAIN, element, start, (lane * ty.lane_type().bytes()) as i32);
        }
    }

    /// The address of a stack slot.
    fn spare_register(&mut self) -> clif::Value {
        let slot = self.builder.create_sized_stack_slot(slot_for(types::I8X16));
        self.builder.ins().stack_addr(types::I64, slot, 0)
    }

    /// Cranelift has no flag for AVX-512BW, which VBMI builds on.
    fn has_byte_masks(&self) -> bool {
        let flags = self.env.isa.isa_flags();
        let has = |name: &str| flags.iter().any(|it| it.name == name && it.as_bool() == Some(true));
        self.convention() == Convention::SystemV && has("has_avx512vbmi") && has("has_avx512vl")
    }
}

//! `ssp`, `sspstrong` and `sspreq`: a secret word above the function's variables, checked on the way out.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use target_lexicon::OperatingSystem;

use super::control::TRAP_CODE;
use super::memory::PLAIN;
use super::{Lowering, Referent, Stub, slot_for};
use crate::ir::*;

impl Lowering<'_> {
    /// Cranelift lays slots out upwards in the order that they are made, so the `alloca`s are lowered first.
    pub(super) fn protect_stack(&mut self, function: Global) {
        let ctx = self.ctx;
        let has = |kind| ctx.function_has(function, kind);
        let allocas = || ctx.function_insts(function).filter(|&it| ctx[it].opcode == Opcode::Alloca);
        let is_wanted = has(AttrKind::StackProtectReq)
            || ((has(AttrKind::StackProtect) || has(AttrKind::StackProtectStrong))
                && allocas().next().is_some());
        if !is_wanted {
            return;
        }
        for alloca in allocas() {
            let slot = self.alloca(alloca);
            self.define(alloca.into(), slot);
        }
        let (slot, secret) = (self.builder.create_sized_stack_slot(slot_for(types::I64)), self.secret());
        self.builder.ins().stack_store(types::I64, secret, slot, 0);
        // Or Cranelift would take the word to be what was just stored.
        self.builder.ins().sequence_point();
        self.canary = Some(slot);
    }

    fn secret(&mut self) -> clif::Value {
        if self.is_x86() && self.env.isa.triple().operating_system == OperatingSystem::Linux {
            return self.call_stub(Stub::LinuxStackSecret, &[], &[types::I64])[0];
        }
        let address = self.symbol(Referent::Library("__stack_chk_guard".into()), false);
        self.builder.ins().load(types::I64, PLAIN, address, 0)
    }

    pub(super) fn check_canary(&mut self) {
        let Some(slot) = self.canary else { return };
        self.builder.ins().sequence_point();
        let (secret, found) = (self.secret(), self.builder.ins().stack_load(types::I64, types::I64, slot, 0));
        let is_intact = self.builder.ins().icmp(IntCC::Equal, secret, found);
        let (intact, smashed) = (self.builder.create_block(), self.builder.create_block());
        self.builder.ins().brif(is_intact, intact, &[], smashed, &[]);
        self.builder.set_cold_block(smashed);
        self.builder.switch_to_block(smashed);
        self.call_library("__stack_chk_fail".into(), &[], types::I64);
        self.builder.ins().trap(TRAP_CODE);
        self.builder.switch_to_block(intact);
    }
}

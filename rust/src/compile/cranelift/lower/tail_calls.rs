//! `musttail`: a call that takes no stack, however long a chain of them grows.
//!
//! On x86-64 it is a jump. Cranelift's jumps on AArch64 pass arguments in other registers than C's, so there the first
//! call of a chain goes through a trampoline, and each later one returns to that with the next call written down.
//! A function knows that a stub called it by the mark at its return address.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, types};

use super::calls::{Callee, Request};
use super::carriers::{Outgoing, Values};
use super::memory::PLAIN;
use super::stubs::{RELAY_MARK, Stub, TRAMPOLINE_MARK};
use super::{Lowering, Referent};
use crate::compile::passing::{Place, Placement};
use crate::ir::Align;

/// The offsets in a call that is written down for `Stub::Trampoline`.
mod order {
    /// The trampoline clears it, and stops if it is still clear after the call.
    pub const CALLEE: i32 = 0;
    /// The most bytes that fit at `STACK`, and how many are there.
    pub const ROOM: i32 = 8;
    pub const STACK_BYTES: i32 = 16;
    pub const RESULT_ADDRESS: i32 = 24;
    pub const INTEGERS: i32 = 32;
    pub const FLOATS: i32 = 96;
    pub const STACK: i32 = 224;
}

/// Enough for the widest vector that a later call of the chain may put there.
const RELAY_ALIGN: u64 = 64;

impl Lowering<'_> {
    pub(super) fn tail_call(&mut self, request: Request<'_>) {
        self.check_canary();
        let mut placement = Placement::new(request.convention, request.parameters, request.parameters.len());
        if !self.is_x86() {
            return self.bounce(&request, &placement);
        }
        // Only `tailcc` allows it. A relay then makes the room, which the rest of the chain uses again.
        if placement.stack_bytes > self.entry.stack_bytes {
            let (fits, is_short) = (self.builder.create_block(), self.builder.create_block());
            let (relay, own) =
                (self.calling_stub(types::I64, RELAY_MARK, is_short, &[]), self.incoming_address(0));
            let room = self.builder.ins().isub(relay, own);
            let needed = self.with_bits(types::I64, placement.stack_bytes.into());
            let is_enough = self.builder.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, room, needed);
            self.builder.ins().brif(is_enough, fits, &[], is_short, &[]);
            self.builder.switch_to_block(is_short);
            placement.stack_align = placement.stack_align.max(RELAY_ALIGN);
            let arranged = self.arrange_for_relay(&request, &placement);
            let results = self.perform_arranged(&request, arranged);
            self.leave(&results);
            self.builder.switch_to_block(fits);
        }
        self.jump_to(&request, &placement);
    }

    /// The frame pointer of the caller, if that is the stub with this mark. If not, the code goes to `otherwise`.
    fn calling_stub(
        &mut self,
        ty: clif::Type,
        mark: u64,
        otherwise: clif::Block,
        arguments: &[clif::BlockArg],
    ) -> clif::Value {
        let (is_stub, address) =
            (self.builder.create_block(), self.builder.ins().get_return_address(types::I64));
        let (found, mark) = (self.builder.ins().load(ty, PLAIN, address, 0), self.with_bits(ty, mark.into()));
        let is_marked = self.builder.ins().icmp(IntCC::Equal, found, mark);
        self.builder.ins().brif(is_marked, is_stub, &[], otherwise, arguments);
        self.builder.switch_to_block(is_stub);
        let frame = self.builder.ins().get_frame_pointer(types::I64);
        self.builder.ins().load(types::I64, PLAIN, frame, 0)
    }

    /// The arguments on the stack replace the function's own.
    fn jump_to(&mut self, request: &Request<'_>, placement: &Placement) {
        if placement.stack_bytes > 0 {
            let image = self.stack_image(request.parameters, placement, &request.values);
            let own = self.incoming_address(0);
            self.copy_bytes(own, image, placement.stack_bytes);
        }
        let outgoing = self.register_arguments(request.convention, placement, &request.values, false);
        let signature =
            clif::Signature { params: outgoing.parameters, ..self.builder.func.signature.clone() };
        let signature = self.import_signature(signature);
        match request.callee.clone() {
            Callee::Named(target) => {
                let callee = self.import_function(target, signature);
                self.builder.ins().return_call(callee, &outgoing.values)
            }
            Callee::Computed(address) => {
                self.builder.ins().return_call_indirect(signature, address, &outgoing.values)
            }
        };
    }

    /// Writes the call down for the trampoline that called this function, or for a new one if that has too little room.
    fn bounce(&mut self, request: &Request<'_>, placement: &Placement) {
        let bytes = placement.stack_bytes.next_multiple_of(16);
        let slot = self.stack_slot(order::STACK as u64 + bytes, Align::dividing(16));
        let (own, needed) = (self.fetch(slot), self.with_bits(types::I64, bytes.into()));
        let [write, start, go_back] = [(); 3].map(|()| self.builder.create_block());
        let chosen = self.builder.append_block_param(write, types::I64);

        let trampoline = self.calling_stub(types::I32, TRAMPOLINE_MARK.into(), write, &[own.into()]);
        let older = self.builder.ins().load(types::I64, PLAIN, trampoline, -16);
        let room = self.builder.ins().load(types::I64, PLAIN, older, order::ROOM);
        let is_enough = self.builder.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, room, needed);
        let fitting = self.builder.ins().select(is_enough, older, own);
        self.builder.ins().jump(write, &[fitting.into()]);

        self.builder.switch_to_block(write);
        self.builder.ins().store(PLAIN, needed, chosen, order::STACK_BYTES);
        self.write_down(request, placement, chosen);
        let is_first = self.builder.ins().icmp(IntCC::Equal, chosen, own);
        self.builder.ins().brif(is_first, start, &[], go_back, &[]);

        self.builder.switch_to_block(start);
        self.builder.ins().store(PLAIN, needed, own, order::ROOM);
        let clif::Signature { returns, call_conv, .. } = self.builder.func.signature.clone();
        let types: Vec<clif::Type> = returns.iter().map(|it| it.value_type).collect();
        let results = self.call_plainly(Referent::Stub(Stub::Trampoline), call_conv, &[own], &types);
        self.builder.ins().return_(&results);

        self.builder.switch_to_block(go_back);
        let unread: Values = types.iter().map(|&ty| self.builder.ins().load(ty, PLAIN, chosen, 0)).collect();
        self.builder.ins().return_(&unread);
    }

    fn write_down(&mut self, request: &Request<'_>, placement: &Placement, address: clif::Value) {
        let mut stack = Outgoing::default();
        self.add_stack_arguments(&mut stack, request.parameters, placement, &request.values);
        let in_register = |(&value, &place): (&clif::Value, &Place)| match place {
            Place::Integer(number) => Some((value, order::INTEGERS + 8 * i32::from(number))),
            Place::Float(number) => Some((value, order::FLOATS + 16 * i32::from(number))),
            Place::ResultAddress => Some((value, order::RESULT_ADDRESS)),
            Place::Stack { .. } => None,
        };
        let registers = request.values.iter().zip(&placement.places).filter_map(in_register);
        let words = stack.values.into_iter().zip((order::STACK..).step_by(8));
        for (value, offset) in registers.chain(words).chain([(self.callee_address(request), order::CALLEE)]) {
            self.builder.ins().store(PLAIN, value, address, offset);
        }
    }
}

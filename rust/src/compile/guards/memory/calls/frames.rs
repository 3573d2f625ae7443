//! Records in the frames through which the host calls a function, and a function calls the host.

use super::bodies::Passed;
use crate::compile::guards::memory::Checker;
use crate::compile::guards::memory::emit::Emit;
use crate::compile::interface::Signature as FrameSignature;
use crate::compile::objects;
use crate::compile::table::CheckedEntries;
use crate::ir::*;

fn read_record(e: &mut Emit<'_>, frame: Value, place: usize, pointer: Value) -> Value {
    let (given, address) = (e.read(Type::PTR, frame, place as i64), e.frozen_address(pointer));
    let (is_missing, foreign) = (e.is_zero(given), e.foreign_record(address));
    e.select(is_missing, foreign, given)
}

impl CheckedEntries for Checker {
    fn records(&self) -> Option<Global> {
        self.array
    }

    fn entry_points(&self, function: Global) -> (Global, Global) {
        let wrapper = self.wrappers.get(&function).copied().unwrap_or(function);
        (wrapper, self.bodies.get(&wrapper).copied().unwrap_or(wrapper))
    }

    fn call_from_frame(
        &mut self,
        ctx: &mut Context,
        block: Block,
        (function, signature): (Global, &FrameSignature),
        [code, frame]: [Value; 2],
        arguments: &[Value],
    ) -> Value {
        let mut e = Emit::at(ctx, self.module, Position::End(block));
        let given = |e: &mut Emit<'_>, it: Passed| {
            let place =
                signature.argument_records + signature.parameters[it.parameter].offset + it.offset as usize;
            let pointer = e.pointer_in(arguments[it.parameter], it.offset);
            read_record(e, frame, place, pointer)
        };
        let (result, records) = self.call_from_outside(&mut e, function, code, arguments, given);
        for (offset, record) in records {
            e.escape(record);
            e.write(record, frame, (signature.result_records as u64 + offset) as i64);
        }
        result
    }
}

/// The frame of a stub, and the call that passes it.
fn parts_of_stub(ctx: &Context, stub: Global) -> (Value, Inst) {
    let find = |opcode| {
        ctx.function_insts(stub).filter(|&it| ctx[it].opcode == opcode).last().expect("a stub has one")
    };
    (find(Opcode::Alloca).into(), find(Opcode::Call))
}

impl crate::compile::guards::memory::function::FunctionChecker<'_> {
    /// What a stub calls counts as foreign code, though it gets records and may give some.
    pub fn check_stub(&mut self, signature: &FrameSignature) {
        let (frame, call) = parts_of_stub(self.ctx, self.function);
        let types = self.ctx.signature_of(self.declared).params.clone();
        for it in self.module.passed(self.ctx, self.declared.into(), &types) {
            let argument = self.ctx[self.function].arguments[it.parameter].into();
            let record = if it.is_copied {
                self.copied_from[&argument].0
            } else {
                self.record((argument, it.offset), call)
            };
            self.expose((argument, it.offset), record, call);
            if !it.is_copied {
                let place = signature.argument_records
                    + signature.parameters[it.parameter].offset
                    + it.offset as usize;
                self.before(call).write(record, frame, place as i64);
            }
        }
        let end = self.ctx.function_insts(self.function).last().expect("a body");
        if let &[result] = self.ctx.operands(end) {
            for &offset in self.module.leaves.of(self.ctx, self.ctx.type_of(result)).iter() {
                let mut e = self.before(end);
                let pointer = e.pointer_in(result, offset);
                let record = read_record(&mut e, frame, signature.result_records + offset as usize, pointer);
                self.records.insert((result, offset), record);
            }
        }
        self.visit_return(end);
    }

    pub(super) fn expose(&mut self, (value, offset): (Value, u64), record: Value, before: Inst) {
        if !record.is_constant() {
            let mut e = self.before(before);
            let pointer = e.pointer_in(value, offset);
            let address = e.frozen_address(pointer);
            e.helper(objects::EXPOSE, Type::VOID, &[record, address]);
        }
    }
}

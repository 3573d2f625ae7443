//! Writes out, as the very last step, what Cranelift's x86 backend can only select as several instructions together.
//!
//! Until then one instruction stands for them, so that no copy, spill or move can come between the parts.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{Function, InstBuilder, InstructionData, Opcode, types};

/// `x86_cvtt2dq.i32x4` of two doubles stands for `cvttpd2dq`.
pub fn write_out(function: &mut Function) {
    let mut cursor = FuncCursor::new(function);
    while cursor.next_block().is_some() {
        while let Some(inst) = cursor.next_inst() {
            if let InstructionData::Unary { opcode: Opcode::X86Cvtt2dq, arg } = cursor.func.dfg.insts[inst]
                && cursor.func.dfg.value_type(arg) == types::F64X2
            {
                let zeros = cursor.func.dfg.constants.insert([0; 16].as_slice().into());
                let zeros = cursor.ins().vconst(types::I64X2, zeros);
                let wide = cursor.ins().x86_cvtt2dq(types::I64X2, arg);
                cursor.func.replace(inst).snarrow(wide, zeros);
            }
        }
    }
}

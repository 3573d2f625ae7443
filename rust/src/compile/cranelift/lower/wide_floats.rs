//! `x86_fp80` and `fp128`, whose bits are held in a vector register. As with LLVM, the x87 computes the first,
//! and the compiler's runtime library the second.

use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use smallvec::SmallVec;

use super::stubs::{Stub, X87Format, X87Operation};
use super::{Lowering, machine_type};
use crate::compile::passing::is_wide;
use crate::ir::*;

/// Past its ten bytes, an `x86_fp80` may hold anything.
pub(super) const WIDE: clif::Type = types::I64X2;

/// The outcomes of a comparison, as the bits that a predicate's number has for them.
const EQUAL: u8 = 1;
const GREATER: u8 = 2;
const LESS: u8 = 4;
const UNORDERED: u8 = 8;

pub(super) fn x87_format(ty: Type) -> X87Format {
    match ty {
        Type::FLOAT => X87Format::Float,
        Type::DOUBLE => X87Format::Double,
        Type::X86_FP80 => X87Format::Extended,
        Type::I64 => X87Format::Integer,
        _ => unreachable!("the x87 has no such format"),
    }
}

/// What the runtime library calls a type in the names of its functions.
fn mode(ty: Type) -> &'static str {
    match ty {
        Type::FLOAT => "sf",
        Type::DOUBLE => "df",
        Type::X86_FP80 => "xf",
        Type::FP128 => "tf",
        Type::I64 => "di",
        Type::I128 => "ti",
        _ => unreachable!("a conversion was not legalised"),
    }
}

impl Lowering<'_> {
    /// `None` unless the instruction computes with a wide float.
    pub(super) fn compute_wide(&mut self, inst: Inst) -> Option<clif::Value> {
        let (ctx, data) = (self.ctx, &self.ctx[inst]);
        let operands = ctx.operands(inst);
        let source = ctx.type_of(operands[0]);
        if !(is_wide(source) || is_wide(data.ty)) || matches!(data.opcode, Opcode::Select | Opcode::Freeze) {
            return None;
        }
        let [a, b] = [operands[0], operands[operands.len() - 1]].map(|it| self.value(it));
        let (operation, name) = match (data.opcode, data.detail) {
            (Opcode::FAdd, _) => (X87Operation::Add, "__addtf3"),
            (Opcode::FSub, _) => (X87Operation::Subtract, "__subtf3"),
            (Opcode::FMul, _) => (X87Operation::Multiply, "__multf3"),
            (Opcode::FDiv, _) => (X87Operation::Divide, "__divtf3"),
            (Opcode::FRem, _) => return Some(self.call_maths("fmod", &[(source, a), (source, b)])),
            (Opcode::FNeg, _) => {
                let sign = self.sign_bit(source);
                return Some(self.builder.ins().bxor(a, sign));
            }
            (_, Detail::FCmp(predicate)) if source == Type::FP128 => {
                return Some(self.compare_quads(predicate as u8, a, b));
            }
            (_, Detail::FCmp(predicate)) => return Some(self.compare_extended(predicate as u8, a, b)),
            (opcode, _) => return Some(self.convert_wide(opcode, a, source, data.ty)),
        };
        Some(match source {
            Type::FP128 => self.call_library(name.into(), &[a, b], WIDE),
            _ => self.call_stub(Stub::Compute(operation), &[a, b], &[WIDE])[0],
        })
    }

    fn sign_bit(&mut self, ty: Type) -> clif::Value {
        self.with_bits(WIDE, 1 << (self.ctx.primitive_bits(ty) - 1))
    }

    fn convert_wide(&mut self, opcode: Opcode, value: clif::Value, from: Type, to: Type) -> clif::Value {
        if ![from, to].iter().any(|&ty| matches!(ty, Type::FP128 | Type::I128)) {
            let stub = Stub::Convert(x87_format(from), x87_format(to));
            return self.call_stub(stub, &[value], &[machine_type(self.ctx, to)])[0];
        }
        let (verb, suffix) = match opcode {
            Opcode::FpExt => ("extend", "2"),
            Opcode::FpTrunc => ("trunc", "2"),
            Opcode::FpToSi => ("fix", ""),
            Opcode::FpToUi => ("fixuns", ""),
            Opcode::SiToFp => ("float", ""),
            Opcode::UiToFp => ("floatun", ""),
            _ => unreachable!("{opcode:?} was not legalised"),
        };
        self.call_typed(format!("__{verb}{}{}{suffix}", mode(from), mode(to)), &[(from, value)], to)
    }

    /// Whether the outcome numbered `outcome` is one of those, in that order, that `wanted` has.
    fn is_among(&mut self, outcome: clif::Value, order: [u8; 4], wanted: u8) -> clif::Value {
        let bits = order.iter().zip(0..).map(|(it, at)| u128::from(wanted & it != 0) << at).sum();
        let table = self.with_bits(types::I8, bits);
        let shifted = self.builder.ins().ushr(table, outcome);
        self.builder.ins().band_imm_u(shifted, 1)
    }

    fn compare_extended(&mut self, wanted: u8, a: clif::Value, b: clif::Value) -> clif::Value {
        let outcome = self.call_stub(Stub::Compare, &[a, b], &[types::I32])[0];
        self.is_among(outcome, [LESS, GREATER, EQUAL, UNORDERED], wanted)
    }

    fn compare_quads(&mut self, wanted: u8, a: clif::Value, b: clif::Value) -> clif::Value {
        use clif::condcodes::IntCC;
        let mut test = |name: &str, condition| {
            let (answer, zero) =
                (self.call_library(name.into(), &[a, b], types::I32), self.with_bits(types::I32, 0));
            self.builder.ins().icmp(condition, answer, zero)
        };
        // Each of these is false for unordered operands.
        let is_inverted = wanted & UNORDERED != 0;
        let ordered = match if is_inverted { !wanted & 7 } else { wanted } {
            0 => self.with_bits(types::I8, 0),
            EQUAL => test("__eqtf2", IntCC::Equal),
            GREATER => test("__gttf2", IntCC::SignedGreaterThan),
            LESS => test("__lttf2", IntCC::SignedLessThan),
            it if it == GREATER | EQUAL => test("__getf2", IntCC::SignedGreaterThanOrEqual),
            it if it == LESS | EQUAL => test("__letf2", IntCC::SignedLessThanOrEqual),
            it if it == LESS | GREATER => {
                let (less, greater) =
                    (test("__lttf2", IntCC::SignedLessThan), test("__gttf2", IntCC::SignedGreaterThan));
                self.builder.ins().bor(less, greater)
            }
            _ => test("__unordtf2", IntCC::Equal),
        };
        self.builder.ins().bxor_imm_u(ordered, i64::from(is_inverted))
    }

    /// The maths library's function for the type of the first argument.
    fn call_maths(&mut self, name: &str, arguments: &[(Type, clif::Value)]) -> clif::Value {
        let ty = arguments[0].0;
        let suffix = if ty == Type::FP128 && self.is_x86() { "f128" } else { "l" };
        self.call_typed(format!("{name}{suffix}"), arguments, ty)
    }

    pub(super) fn wide_intrinsic(&mut self, inst: Inst, intrinsic: Intrinsic) -> clif::Value {
        let (ctx, ty) = (self.ctx, self.ctx[inst].ty);
        let arguments: SmallVec<[(Type, clif::Value); 3]> =
            ctx.call_args(inst).iter().map(|&it| (ctx.type_of(it), self.value(it))).collect();
        let a = arguments[0].1;
        match intrinsic {
            Intrinsic::Fabs => {
                let sign = self.sign_bit(ty);
                self.builder.ins().band_not(a, sign)
            }
            Intrinsic::Copysign => {
                let sign = self.sign_bit(ty);
                self.builder.ins().bitselect(sign, arguments[1].1, a)
            }
            Intrinsic::Sqrt if ty == Type::X86_FP80 => self.call_stub(Stub::SquareRoot, &[a], &[WIDE])[0],
            _ => self.call_maths(&intrinsic.name()["llvm.".len()..], &arguments),
        }
    }
}

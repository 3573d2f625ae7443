//! Blocks of constants. A constant's operands get their ids as it is written, so most come after it.

use super::Writer;
use crate::bitcode::format::codes::{block, constant};
use crate::bitcode::format::{encode_signed, operations};
use crate::ir::*;
use crate::num::{FloatFormat, Int};
use crate::{ensure, error};

/// A global or a constant. The context is not changed, so this also has constants that only the file needs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key {
    Value(Value),
    Number(Type, i64),
    Poison(Type),
    /// Of a `shufflevector`, with whether it is scalable.
    Mask(Indices, bool),
    /// A scalable splat is a shuffle of this vector, which has the splat's value in its first lane,
    FirstLane(Constant),
    /// by a mask of zeros of this length.
    ZeroMask(u32),
}

impl Key {
    pub fn is_global(&self) -> bool {
        matches!(self, Self::Value(value) if value.as_global().is_some())
    }
}

/// From the lowest word up to the last that is not zero, each coded as a signed number.
pub fn words(number: &Int) -> Vec<u64> {
    let mut words: Vec<u64> =
        number.to_unsigned().iter_u64_digits().map(|word| encode_signed(word as i64)).collect();
    words.resize(words.len().max(1), 0);
    words
}

fn small_number(number: &Int) -> Option<u64> {
    number.to_i64().filter(|_| number.width() <= 64).map(encode_signed)
}

/// The width, and then the bounds.
pub fn push_range(record: &mut Vec<u64>, (lower, upper): &(Int, Int)) {
    record.push(lower.width().into());
    if let (Some(lower), Some(upper)) = (small_number(lower), small_number(upper)) {
        return record.extend([lower, upper]);
    }
    let (lower, upper) = (words(lower), words(upper));
    record.push(lower.len() as u64 | (upper.len() as u64) << 32);
    record.extend(lower.into_iter().chain(upper));
}

impl Writer<'_> {
    /// The id of a constant, which it gets now if it has none.
    #[inline]
    pub(super) fn key(&mut self, key: Key) -> u64 {
        let index = self.constants.insert_full(key).0;
        // A function's arguments come between the module's constants and its own.
        (index + if index < self.body.first_constant { 0 } else { self.body.argument_count }) as u64
    }

    #[inline]
    pub(super) fn constant(&mut self, value: Value) -> Result<u64> {
        let is_here = |global: Global| self.ctx[global].placed && self.ctx[global].module == self.module;
        let is_valid = value.as_global().map_or(value.is_constant(), is_here);
        ensure!(is_valid, Value, "it uses ", value, ", which is not in the module");
        Ok(self.key(Key::Value(value)))
    }

    pub(super) fn type_of_key(&mut self, key: Key) -> u64 {
        match key {
            Key::Value(value) => self.ty(self.ctx.type_of(value)),
            Key::Number(ty, _) | Key::Poison(ty) => self.ty(ty),
            Key::FirstLane(splat) => self.ty(self.ctx[splat].ty),
            Key::Mask(lanes, scalable) => self.mask_type(self.ctx[lanes].len() as u32, scalable),
            Key::ZeroMask(len) => self.mask_type(len, true),
        }
    }

    /// Those in the table from the index `start` on, and all that they hold.
    pub(super) fn constants_block(&mut self, start: usize) -> Result<()> {
        if start == self.constants.len() {
            return Ok(());
        }
        self.out.enter(block::CONSTANTS);
        let (mut index, mut current_type, mut record) = (start, None, Vec::new());
        while let Some(&key) = self.constants.get_index(index) {
            let ty = self.type_of_key(key);
            if current_type.replace(ty) != Some(ty) {
                self.out.record(constant::SET_TYPE, &[ty]);
            }
            record.clear();
            let code = self.key_record(key, &mut record)?;
            self.out.record(code, &record);
            index += 1;
        }
        self.out.leave();
        Ok(())
    }

    /// Fills in the operands, and returns the code.
    fn key_record(&mut self, key: Key, record: &mut Vec<u64>) -> Result<u64> {
        let ctx = self.ctx;
        Ok(match key {
            Key::Value(value) => {
                self.constant_record(value.as_constant().expect("globals come first"), record)?
            }
            Key::Number(_, number) => {
                record.push(encode_signed(number));
                constant::INTEGER
            }
            Key::Poison(_) => constant::POISON,
            Key::ZeroMask(_) => constant::ZERO,
            Key::Mask(lanes, _) if ctx[lanes].iter().all(|&lane| lane == 0) => constant::ZERO,
            Key::Mask(lanes, _) if ctx[lanes].iter().all(|&lane| lane == POISON_LANE) => constant::POISON,
            Key::Mask(lanes, _) => {
                let lane = |lane| {
                    if lane == POISON_LANE {
                        Key::Poison(Type::I32)
                    } else {
                        Key::Number(Type::I32, i64::from(lane))
                    }
                };
                record.extend(ctx[lanes].iter().map(|&it| self.key(lane(it))));
                constant::AGGREGATE
            }
            Key::FirstLane(splat) => {
                record.extend([
                    self.key(Key::Poison(ctx[splat].ty)),
                    self.constant(ctx.constant_operands(splat)[0])?,
                ]);
                record.extend([self.ty(Type::I64), self.key(Key::Number(Type::I64, 0))]);
                constant::INSERT_ELEMENT
            }
        })
    }

    fn push_constants(&mut self, values: &[Value], with_types: bool, record: &mut Vec<u64>) -> Result<()> {
        for &value in values {
            record.extend(with_types.then(|| self.ty(self.ctx.type_of(value))));
            record.push(self.constant(value)?);
        }
        Ok(())
    }

    fn constant_record(&mut self, constant: Constant, record: &mut Vec<u64>) -> Result<u64> {
        let ctx = self.ctx;
        let (ty, operands) = (ctx[constant].ty, ctx.constant_operands(constant));
        Ok(match &ctx[constant].kind {
            ConstantKind::Int(number) => match small_number(number) {
                Some(small) => {
                    record.push(small);
                    constant::INTEGER
                }
                None => {
                    record.extend(words(number));
                    constant::WIDE_INTEGER
                }
            },
            ConstantKind::Float(number) => {
                let bits = number.bits();
                match number.format() {
                    FloatFormat::X86Fp80 => record.extend([(bits >> 16) as u64, bits as u64 & 0xffff]),
                    FloatFormat::Fp128 | FloatFormat::PpcFp128 => {
                        record.extend([bits as u64, (bits >> 64) as u64])
                    }
                    FloatFormat::Half | FloatFormat::BFloat | FloatFormat::Float | FloatFormat::Double => {
                        record.push(bits as u64)
                    }
                }
                constant::FLOAT
            }
            ConstantKind::Null | ConstantKind::None | ConstantKind::Zero => constant::ZERO,
            ConstantKind::Undef => constant::UNDEF,
            ConstantKind::Poison => constant::POISON,
            ConstantKind::Data(bytes) => {
                let size = ctx.packed_element_size(ty).unwrap_or(1);
                checkpoint_for(8 * bytes.len() / size);
                let element =
                    |bytes: &[u8]| bytes.iter().rev().fold(0, |all, &byte| all << 8 | u64::from(byte));
                record.extend(bytes.chunks_exact(size).map(element));
                if size == 1 && ctx.is_aggregate(ty) { constant::STRING } else { constant::DATA }
            }
            ConstantKind::Aggregate => {
                self.push_constants(operands, false, record).map(|()| constant::AGGREGATE)?
            }
            ConstantKind::Splat => self.splat_record(constant, record)?,
            ConstantKind::Expr(expr) => self.expression_record(expr, operands, record)?,
            ConstantKind::BlockAddress => {
                let block = operands[0].as_block().expect("its operand is a block");
                let function = ctx[block]
                    .function
                    .ok_or_else(|| error!(Value, "it has the address of a detached block"))?;
                self.push_constants(&[function.into()], true, record)?;
                record.push(self.body.block_number(block));
                constant::BLOCK_ADDRESS
            }
            ConstantKind::DsoLocalEquivalent => {
                self.push_constants(operands, true, record).map(|()| constant::DSO_LOCAL_EQUIVALENT)?
            }
            ConstantKind::NoCfi => self.push_constants(operands, true, record).map(|()| constant::NO_CFI)?,
            ConstantKind::PtrAuth => {
                self.push_constants(operands, false, record).map(|()| constant::PTRAUTH)?
            }
            ConstantKind::InlineAsm(asm) => {
                let flags = [asm.side_effects, asm.align_stack, asm.intel_dialect, asm.unwinds];
                let flags = flags.into_iter().zip(0..).map(|(is_set, bit)| u64::from(is_set) << bit).sum();
                record.extend([self.ty(asm.function_type), flags]);
                for text in [&asm.assembly, &asm.constraints] {
                    record.push(text.len() as u64);
                    record.extend(text.iter().map(|&byte| u64::from(byte)));
                }
                constant::ASSEMBLY
            }
        })
    }

    fn splat_record(&mut self, splat: Constant, record: &mut Vec<u64>) -> Result<u64> {
        let ctx = self.ctx;
        let (ty, lane) = (ctx[splat].ty, ctx.constant_operands(splat)[0]);
        let is_number =
            |&it: &Constant| matches!(ctx[it].kind, ConstantKind::Int(_) | ConstantKind::Float(_));
        Ok(match (lane.as_constant().filter(is_number), ctx.vector_shape(ty).unwrap_or_default()) {
            // A number whose type is a vector fills it.
            (Some(number), _) => self.constant_record(number, record)?,
            (None, (len, false)) => {
                record.resize(len as usize, self.constant(lane)?);
                constant::AGGREGATE
            }
            (None, (len, true)) => {
                record.extend(
                    [Key::FirstLane(splat), Key::Poison(ty), Key::ZeroMask(len)].map(|key| self.key(key)),
                );
                constant::SHUFFLE
            }
        })
    }

    fn expression_record(
        &mut self,
        expr: &ConstantExpr,
        operands: &[Value],
        record: &mut Vec<u64>,
    ) -> Result<u64> {
        let (opcode, flags) = (expr.opcode, operations::flags_number(expr.opcode, expr.flags));
        // How many operands, from the first, come without their types.
        let (code, untyped) = match (opcode, expr.source) {
            (Opcode::GetElementPtr, Some(source)) => {
                record.extend([self.ty(source), flags]);
                expr.in_range.as_ref().inspect(|bounds| push_range(record, bounds));
                (if expr.in_range.is_some() { constant::INRANGE_GEP } else { constant::GEP }, 0)
            }
            (Opcode::ExtractElement, _) => (constant::EXTRACT_ELEMENT, 0),
            (Opcode::InsertElement, _) => (constant::INSERT_ELEMENT, 2),
            (Opcode::ShuffleVector, _) => {
                record.push(self.ty(self.ctx.type_of(operands[0])));
                (constant::RESIZING_SHUFFLE, 3)
            }
            _ if opcode.is_cast() => {
                record.push(operations::opcode_number(opcode));
                (constant::CAST, 0)
            }
            _ if opcode.is_binary() => {
                record.push(operations::opcode_number(opcode));
                (constant::BINARY, 2)
            }
            _ => return Err(error!(Value, "LLVM 22 has no constant expression ", opcode)),
        };
        self.push_constants(&operands[..untyped], false, record)?;
        self.push_constants(&operands[untyped..], true, record)?;
        record.extend((code == constant::BINARY && flags != 0).then_some(flags));
        Ok(code)
    }
}

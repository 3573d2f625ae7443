//! Recognising how a value is computed. A constant here is an integer, or a vector of one integer.

use crate::ir::*;
use crate::num::Int;

impl Context {
    #[inline]
    pub fn match_inst(&self, value: Value, opcode: Opcode) -> Option<Inst> {
        value.as_inst().filter(|&inst| self[inst].opcode == opcode)
    }

    #[inline]
    pub fn match_binary(&self, value: Value, opcode: Opcode) -> Option<(Value, Value)> {
        let &[lhs, rhs] = self.operands(self.match_inst(value, opcode)?) else { return None };
        Some((lhs, rhs))
    }

    /// `x op C`
    #[inline]
    pub fn match_with_int(&self, value: Value, opcode: Opcode) -> Option<(Value, Int)> {
        let (lhs, rhs) = self.match_binary(value, opcode)?;
        Some((lhs, self.as_uniform_int(rhs)?))
    }

    /// A shift by a constant that is less than the width.
    #[inline]
    pub fn match_shift(&self, value: Value, opcode: Opcode) -> Option<(Value, u32)> {
        let (shifted, amount) = self.match_with_int(value, opcode)?;
        Some((shifted, amount.to_shift_amount()?))
    }

    /// The other operand of a commutative operation on `known`.
    #[inline]
    pub fn match_partner(&self, value: Value, opcode: Opcode, known: Value) -> Option<Value> {
        let (lhs, rhs) = self.match_binary(value, opcode)?;
        if lhs == known { Some(rhs) } else { (rhs == known).then_some(lhs) }
    }

    /// The operand of a cast or of `fneg`.
    #[inline]
    pub fn match_unary(&self, value: Value, opcode: Opcode) -> Option<Value> {
        let &[operand] = self.operands(self.match_inst(value, opcode)?) else { return None };
        Some(operand)
    }

    /// A `zext` or `sext`, and its operand.
    #[inline]
    pub fn match_extension(&self, value: Value) -> Option<(Opcode, Value)> {
        let Cast { opcode, source } = self.as_cast(value)?;
        matches!(opcode, Opcode::ZExt | Opcode::SExt).then_some((opcode, source))
    }

    #[inline]
    pub fn match_icmp(&self, value: Value) -> Option<(IntPredicate, Value, Value)> {
        self.as_icmp(value).map(|it| (it.predicate, it.lhs, it.rhs))
    }

    /// Two `i1`s that are both `truth` exactly when `value` is: an `and` for true and an `or` for false, as
    /// an operator or as a `select`.
    pub fn match_logical(&self, value: Value, truth: bool) -> Option<(Value, Value)> {
        let plain = self.match_binary(value, if truth { Opcode::And } else { Opcode::Or });
        let short = || {
            let Select { condition, then, otherwise } = self.as_select(value)?;
            let (kept, fixed) = if truth { (then, otherwise) } else { (otherwise, then) };
            (self.as_int(fixed)?.is_one() != truth).then_some((condition, kept))
        };
        plain.or_else(short).filter(|_| self.type_of(value) == Type::I1)
    }

    /// `x ^ -1`
    #[inline]
    pub fn match_not(&self, value: Value) -> Option<Value> {
        self.match_with_int(value, Opcode::Xor).filter(|(_, mask)| mask.is_all_ones()).map(|(x, _)| x)
    }

    /// `0 - x`
    #[inline]
    pub fn match_neg(&self, value: Value) -> Option<Value> {
        self.match_binary(value, Opcode::Sub).filter(|&(lhs, _)| self.is_zero(lhs)).map(|(_, x)| x)
    }

    /// What `smin`, `smax` or both hold to the ends of the range of so many bits.
    pub fn match_clamp(&self, clamped: Value, bits: u32, is_signed: bool) -> Option<Value> {
        let (least, greatest) =
            if is_signed { (-1 << (bits - 1), (1 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) };
        let inner = |value: Value| {
            let call = value.as_inst()?;
            let end: i64 = match self.called_intrinsic(call)? {
                Intrinsic::Smin => greatest,
                Intrinsic::Smax => least,
                _ => return None,
            };
            let &[inner, limit] = self.call_args(call) else { return None };
            (self.as_uniform_int(limit)?.to_i64()? == end).then_some(inner)
        };
        inner(clamped).map(|it| inner(it).unwrap_or(it))
    }

    /// The scalar that a `shufflevector` puts in every lane.
    pub fn match_splat(&self, value: Value) -> Option<Value> {
        let shuffle = self.match_inst(value, Opcode::ShuffleVector)?;
        let InsertElement { element, index, .. } = self.as_insert_element(self.operand(shuffle, 0))?;
        (self.is_zero(index) && self.indices_of(shuffle).iter().all(|&lane| lane == 0)).then_some(element)
    }

    /// Of an instruction; any other value has none.
    #[inline]
    pub fn flags_of(&self, value: Value) -> Flags {
        value.as_inst().map_or(Flags::NONE, |inst| self[inst].flags)
    }

    /// The bits in an integer, or in each lane of a vector of them.
    #[inline]
    pub fn lane_width(&self, value: Value) -> Option<u32> {
        self.int_width(self.scalar_type(self.type_of(value)))
    }

    /// The target of an unconditional `br`.
    #[inline]
    pub fn match_jump(&self, inst: Inst) -> Option<Block> {
        match (self[inst].opcode, self.operands(inst)) {
            (Opcode::Br, &[target]) => target.as_block(),
            _ => None,
        }
    }
}

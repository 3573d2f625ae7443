//! Values as the bytes that they are in memory: cutting them and joining them.

use crate::ir::*;
use crate::transform::rewriter::Rewriter;

pub fn int_of_size(ctx: &mut Context, bytes: u64) -> Type {
    ctx.int_type(8 * bytes).expect("a number is narrow")
}

impl Rewriter<'_> {
    /// How far from the low end of a number of `whole` bytes the `part` bytes at `offset` lie, in bits.
    fn bit_place(&self, whole: u64, offset: u64, part: u64) -> u32 {
        8 * if self.layout.is_big_endian() { whole - offset - part } else { offset } as u32
    }

    fn size(&self, ty: Type) -> u64 {
        self.ctx.primitive_bits(ty) / 8
    }

    fn bits_of_number(&mut self, number: Value) -> Value {
        let size = self.size(self.ctx.type_of(number));
        let ty = int_of_size(self.ctx, size);
        self.cast(Opcode::BitCast, number, ty)
    }

    /// What a load of `ty` gives `offset` bytes into `value`. Both are numbers, or have the same type.
    pub fn cut(&mut self, value: Value, offset: u64, ty: Type) -> Value {
        if self.ctx.type_of(value) == ty {
            return value;
        }
        let (whole, part) = (self.size(self.ctx.type_of(value)), self.size(ty));
        let bits = self.bits_of_number(value);
        let low = self.shift(Opcode::LShr, bits, self.bit_place(whole, offset, part), Flags::NONE);
        let narrow = int_of_size(self.ctx, part);
        let piece = self.cast(Opcode::Trunc, low, narrow);
        self.cast(Opcode::BitCast, piece, ty)
    }

    /// What a load of `ty` gives where `pieces` lie end to end. They are numbers, or one of that type.
    pub fn join(&mut self, pieces: &[Value], ty: Type) -> Value {
        if let &[only] = pieces {
            return self.cut(only, 0, ty);
        }
        let (whole, mut offset) = (self.size(ty), 0);
        let wide = int_of_size(self.ctx, whole);
        let mut joined = self.ctx.zero(wide);
        for &piece in pieces {
            let part = self.size(self.ctx.type_of(piece));
            let bits = self.bits_of_number(piece);
            let widened = self.cast(Opcode::ZExt, bits, wide);
            let placed = self.shift(Opcode::Shl, widened, self.bit_place(whole, offset, part), Flags::NONE);
            joined = self.binary(Opcode::Or, placed, joined, Flags::NONE);
            offset += part;
        }
        self.cast(Opcode::BitCast, joined, ty)
    }
}

//! Constructors that give each constant its one canonical form, and the readers that see through it.

mod destroy;
mod questions;

use std::sync::Arc;

use super::*;
use crate::num::{Float, Int};
use crate::{ensure, error};

impl Context {
    /// Whether `undef` and `poison` of this type exist.
    pub fn check_constant_type(&self, ty: Type) -> Result<()> {
        let valid = self.is_first_class(ty) && !matches!(ty, Type::LABEL | Type::METADATA);
        ensure!(valid, Type, "there are no constants of type ", ty);
        Ok(())
    }

    /// Whether `zero` of this type exists.
    pub fn check_zero_type(&self, ty: Type) -> Result<()> {
        let has_zero = match &self[ty].kind {
            TypeKind::TargetExt(target) => self.target_info(target).has_zero,
            kind => *kind != TypeKind::X86Amx,
        };
        ensure!(has_zero, Type, ty, " has no zero");
        self.check_constant_type(ty)
    }

    pub fn poison(&mut self, ty: Type) -> Value {
        self.intern_leaf(ty, ConstantKind::Poison)
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.intern_leaf(ty, ConstantKind::Undef)
    }

    /// `0`, `0.0`, `null`, `none` or `zeroinitializer`.
    pub fn zero(&mut self, ty: Type) -> Value {
        let kind = match self[ty].kind {
            TypeKind::Int(width) => ConstantKind::Int(Int::zero(width)),
            TypeKind::Float(format) => ConstantKind::Float(Float::zero(format)),
            TypeKind::Pointer(_) => ConstantKind::Null,
            TypeKind::Token => ConstantKind::None,
            _ => ConstantKind::Zero,
        };
        self.intern_leaf(ty, kind)
    }

    /// Of an integer type as wide as `value`, or a splat if `ty` is a vector of it.
    #[inline]
    pub fn const_int(&mut self, ty: Type, value: Int) -> Value {
        debug_assert_eq!(self.int_width(self.scalar_type(ty)), Some(value.width()));
        self.number(ty, ConstantKind::Int(value))
    }

    /// As `const_int`, with `value` sign-extended or cut to the width.
    #[inline]
    pub fn const_i64(&mut self, ty: Type, value: i64) -> Value {
        self.const_int(ty, Int::from_i64(self.scalar_bits(ty), value))
    }

    pub fn const_bool(&mut self, value: bool) -> Value {
        self.const_int(Type::I1, Int::from_bool(value))
    }

    /// Of the float type of `value`, or a splat if `ty` is a vector of it.
    #[inline]
    pub fn const_float(&mut self, ty: Type, value: Float) -> Value {
        debug_assert_eq!(self.float_format(self.scalar_type(ty)), Some(value.format()));
        self.number(ty, ConstantKind::Float(value))
    }

    #[inline]
    fn number(&mut self, ty: Type, kind: ConstantKind) -> Value {
        let scalar = self.scalar_type(ty);
        let value = self.intern_leaf(scalar, kind);
        if scalar == ty {
            value
        } else {
            self.const_splat(ty, value).expect("a number splats within the limits")
        }
    }

    /// A vector of any length, scalable too, at no cost.
    pub fn const_splat(&mut self, ty: Type, lane: Value) -> Result<Value> {
        let Some((len, scalable)) = self.vector_shape(ty) else {
            return Err(error!(Type, "expected a vector type for a splat, got ", ty));
        };
        self.check_element(ty, 0, lane)?;
        if let Some(uniform) = self.uniform(ty, &[lane]) {
            return Ok(uniform);
        }
        // Any other lane is printed once for each place.
        let number = matches!(self.constant_kind(lane), Some(ConstantKind::Int(_) | ConstantKind::Float(_)));
        ensure!(number || scalable || len <= 1 << 20, Value, "a splat of ", lane, " has at most 2**20 lanes");
        self.intern_constant(ty, ConstantKind::Splat, &[lane])
    }

    /// An array, struct or fixed vector.
    pub fn const_aggregate(&mut self, ty: Type, elements: &[Value]) -> Result<Value> {
        self.check_element_count(ty, elements.len() as u64)?;
        elements.iter().zip(0..).try_for_each(|(&element, index)| self.check_element(ty, index, element))?;
        if let Some(uniform) = self.uniform(ty, elements) {
            return Ok(uniform);
        }
        if self.vector_shape(ty).is_some() && elements.iter().all(|&it| it == elements[0]) {
            return self.const_splat(ty, elements[0]);
        }
        match self.pack(ty, elements) {
            Some(bytes) => Ok(self.intern_leaf(ty, ConstantKind::Data(bytes.into()))),
            None => self.intern_constant(ty, ConstantKind::Aggregate, elements),
        }
    }

    /// An array or fixed vector of simple elements, from their little-endian bytes.
    pub fn const_data(&mut self, ty: Type, bytes: Arc<[u8]>) -> Result<Value> {
        let Some(size) = self.packed_element_size(ty) else {
            return Err(error!(Type, "expected an array or vector of 8- to 64-bit numbers, got ", ty));
        };
        ensure!(bytes.len().is_multiple_of(size), Value, bytes.len(), " bytes are no whole elements of ", ty);
        self.check_element_count(ty, (bytes.len() / size) as u64)?;
        if bytes.iter().all(|&byte| byte == 0) {
            return Ok(self.zero(ty));
        }
        if self.vector_shape(ty).is_some() && bytes[size..] == bytes[..bytes.len() - size] {
            let lane = self.unpack(self.scalar_type(ty), &bytes[..size]);
            return self.const_splat(ty, lane);
        }
        Ok(self.intern_leaf(ty, ConstantKind::Data(bytes)))
    }

    /// `[N x i8]` of exactly these bytes.
    pub fn const_string(&mut self, bytes: &[u8]) -> Result<Value> {
        let ty = self.array_type(Type::I8, bytes.len() as u64)?;
        self.const_data(ty, bytes.into())
    }

    /// A constant expression, simplified as by LLVM's parser. `given` is the type that a cast gives.
    pub fn const_expr(&mut self, expr: ConstantExpr, given: Type, operands: &[Value]) -> Result<Value> {
        for &operand in operands {
            ensure!(operand.is_constant(), Value, expr.opcode, ": expected a constant, got ", operand);
        }
        let (typed, detail) = match (expr.opcode, operands) {
            (Opcode::ShuffleVector, &[_, _, mask]) => {
                let lanes = self.shuffle_mask(mask)?;
                (&operands[..2], Detail::Indices(self.indices(&lanes)))
            }
            _ => (operands, expr.source.map_or(Detail::None, |source| Detail::Gep { source })),
        };
        let ty = self.result_type(expr.opcode, given, typed, expr.flags, detail)?;
        self.fold_expr(expr, ty, operands)
    }

    /// The block must be in a function.
    pub fn block_address(&mut self, block: Block) -> Result<Value> {
        let function =
            self[block].function.ok_or_else(|| error!(Value, "a detached block has no address"))?;
        self.intern_constant(self[function].ty, ConstantKind::BlockAddress, &[block.into()])
    }

    /// A `DsoLocalEquivalent`, `NoCfi` or `PtrAuth`, which has the type of its first operand.
    pub fn const_wrapper(&mut self, kind: ConstantKind, operands: &[Value]) -> Result<Value> {
        let wraps_global = kind == ConstantKind::PtrAuth || operands[0].as_global().is_some();
        ensure!(wraps_global, Value, "expected a global, got ", operands[0]);
        self.intern_constant(self.type_of(operands[0]), kind, operands)
    }

    /// The operands of a `PtrAuth`.
    pub fn check_signed_pointer(&self, operands: &[Value]) -> Result<()> {
        let is_pointer = |value| self.is_pointer(self.type_of(value));
        let is_number = |value, width| self.as_int(value).is_some_and(|int| int.width() == width);
        let is_valid = matches!(*operands, [pointer, key, number, address, symbol]
            if is_number(key, 32) && is_number(number, 64) && [pointer, address, symbol].into_iter().all(is_pointer));
        ensure!(
            is_valid,
            Value,
            "ptrauth takes a pointer and an i32, and then perhaps an i64 and two pointers"
        );
        Ok(())
    }

    pub fn inline_asm(&mut self, asm: InlineAsm) -> Value {
        self.intern_leaf(Type::PTR, ConstantKind::InlineAsm(Box::new(asm)))
    }

    /// The constant of this kind and type on other operands, in canonical form.
    pub fn rebuild_constant(&mut self, kind: ConstantKind, ty: Type, operands: &[Value]) -> Result<Value> {
        match kind {
            ConstantKind::Aggregate => self.const_aggregate(ty, operands),
            ConstantKind::Splat => self.const_splat(ty, operands[0]),
            ConstantKind::Expr(expr) => self.const_expr(*expr, ty, operands),
            ConstantKind::BlockAddress => self.intern_constant(ty, kind, operands),
            ConstantKind::DsoLocalEquivalent | ConstantKind::NoCfi | ConstantKind::PtrAuth => {
                self.const_wrapper(kind, operands)
            }
            ConstantKind::Int(_)
            | ConstantKind::Float(_)
            | ConstantKind::Null
            | ConstantKind::None
            | ConstantKind::Undef
            | ConstantKind::Poison
            | ConstantKind::Zero
            | ConstantKind::Data(_)
            | ConstantKind::InlineAsm(_) => Ok(self.intern_leaf(ty, kind)),
        }
    }

    /// `None` for a global, as for anything that is no constant.
    #[inline]
    pub fn constant_kind(&self, value: Value) -> Option<&ConstantKind> {
        value.as_constant().map(|constant| &self[constant].kind)
    }

    /// The value of a scalar integer constant.
    #[inline]
    pub fn as_int(&self, value: Value) -> Option<&Int> {
        if let ConstantKind::Int(int) = self.constant_kind(value)? { Some(int) } else { None }
    }

    #[inline]
    pub fn as_float(&self, value: Value) -> Option<Float> {
        if let ConstantKind::Float(float) = self.constant_kind(value)? { Some(*float) } else { None }
    }

    /// The value of an integer constant, or of every lane of a vector.
    #[inline]
    pub fn as_uniform_int(&self, value: Value) -> Option<Int> {
        let constant = value.as_constant()?;
        match &self[constant].kind {
            ConstantKind::Int(int) => Some(int.clone()),
            ConstantKind::Splat => self.as_int(self.constant_operands(constant)[0]).cloned(),
            ConstantKind::Zero => self.int_width(self.scalar_type(self[constant].ty)).map(Int::zero),
            _ => None,
        }
    }

    /// Whether it is `zero` of its type; `-0.0` is not.
    #[inline]
    pub fn is_zero(&self, value: Value) -> bool {
        match self.constant_kind(value) {
            Some(ConstantKind::Int(int)) => int.is_zero(),
            Some(ConstantKind::Float(float)) => float.bits() == 0,
            kind => matches!(kind, Some(ConstantKind::Null | ConstantKind::None | ConstantKind::Zero)),
        }
    }

    #[inline]
    pub fn is_poison(&self, value: Value) -> bool {
        matches!(self.constant_kind(value), Some(ConstantKind::Poison))
    }

    #[inline]
    pub fn is_undef_or_poison(&self, value: Value) -> bool {
        matches!(self.constant_kind(value), Some(ConstantKind::Undef | ConstantKind::Poison))
    }

    /// An element of a constant array, struct or vector. `None` out of range, or in an expression.
    pub fn constant_element(&mut self, value: Value, index: u64) -> Option<Value> {
        let constant = value.as_constant()?;
        let ty = self[constant].ty;
        let element = self.element_type(ty, index).filter(|_| Some(index) < self.element_count(ty))?;
        match &self[constant].kind {
            ConstantKind::Zero => Some(self.zero(element)),
            ConstantKind::Undef => Some(self.undef(element)),
            ConstantKind::Poison => Some(self.poison(element)),
            ConstantKind::Splat => Some(self.constant_operands(constant)[0]),
            ConstantKind::Aggregate => Some(self.constant_operands(constant)[index as usize]),
            ConstantKind::Data(bytes) => {
                let (bytes, size) = (bytes.clone(), self.packed_element_size(ty)?);
                Some(self.unpack(element, &bytes[index as usize * size..][..size]))
            }
            _ => None,
        }
    }

    /// The lanes that a constant vector of `i32` picks in a `shufflevector`.
    pub fn shuffle_mask(&mut self, mask: Value) -> Result<Vec<u32>> {
        let ty = self.type_of(mask);
        let wrong =
            || error!(Type, "shufflevector: expected a constant vector of i32 as the mask, got ", mask);
        let (len, _) =
            self.vector_shape(ty).filter(|_| self.scalar_type(ty) == Type::I32).ok_or_else(wrong)?;
        ensure!(len <= 1 << 20, Value, "shufflevector: a mask has at most 2**20 lanes, got ", len);
        let lane = |index| match self.constant_element(mask, index) {
            Some(lane) if self.is_undef_or_poison(lane) => Ok(POISON_LANE),
            lane => {
                let picked = lane.and_then(|lane| self.as_int(lane)).map(|int| int.low_u64() as u32);
                picked.filter(|&it| it != POISON_LANE).ok_or_else(wrong)
            }
        };
        (0..len.into()).map(lane).collect()
    }

    /// The bytes of one element, if constants of this array or vector type are packed.
    pub fn packed_element_size(&self, ty: Type) -> Option<usize> {
        let (TypeKind::Array { element, .. } | TypeKind::Vector { element, .. }) = self[ty].kind else {
            return None;
        };
        match element {
            Type::I8 => Some(1),
            Type::I16 | Type::HALF | Type::BFLOAT => Some(2),
            Type::I32 | Type::FLOAT => Some(4),
            Type::I64 | Type::DOUBLE => Some(8),
            _ => None,
        }
    }

    pub fn check_element_count(&self, ty: Type, count: u64) -> Result<()> {
        let listable = self.is_first_class(ty) && !matches!(self.vector_shape(ty), Some((_, true)));
        let Some(expected) = self.element_count(ty).filter(|_| listable) else {
            return Err(error!(Type, "a constant of type ", ty, " cannot be given as a list of elements"));
        };
        ensure!(count == expected, Value, "expected ", expected, " elements for ", ty, ", got ", count);
        Ok(())
    }

    fn check_element(&self, ty: Type, index: u64, element: Value) -> Result<()> {
        let constant =
            element.is_constant() && !matches!(self.constant_kind(element), Some(ConstantKind::InlineAsm(_)));
        ensure!(constant, Type, "expected a constant as an element of ", ty, ", got ", element);
        let expected = self.element_type(ty, index).unwrap_or(Type::VOID);
        ensure!(
            self.type_of(element) == expected,
            Type,
            "expected an element of type ",
            expected,
            ", got ",
            element
        );
        Ok(())
    }

    /// Zero, undef or poison, if every element is.
    fn uniform(&mut self, ty: Type, elements: &[Value]) -> Option<Value> {
        if elements.iter().all(|&it| self.is_zero(it)) {
            return Some(self.zero(ty));
        }
        let all = |kind: &ConstantKind| elements.iter().all(|&it| self.constant_kind(it) == Some(kind));
        let kind = [ConstantKind::Poison, ConstantKind::Undef].into_iter().find(all)?;
        Some(self.intern_leaf(ty, kind))
    }

    pub(super) fn pack(&self, ty: Type, elements: &[Value]) -> Option<Vec<u8>> {
        let size = self.packed_element_size(ty)?;
        let mut bytes = Vec::with_capacity(size * elements.len());
        for &element in elements {
            let bits =
                self.as_int(element).map(Int::low_u128).or_else(|| Some(self.as_float(element)?.bits()))?;
            bytes.extend_from_slice(&bits.to_le_bytes()[..size]);
        }
        Some(bytes)
    }

    fn unpack(&mut self, ty: Type, bytes: &[u8]) -> Value {
        let bits = Int::from_le_bytes(8 * bytes.len() as u32, bytes);
        match self.float_format(ty) {
            Some(format) => self.const_float(ty, Float::from_bits(format, bits.low_u128())),
            None => self.const_int(ty, bits),
        }
    }
}

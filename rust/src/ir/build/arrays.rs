//! Building the accesses of arrays, new arrays, and Python's exceptions.

use crate::ir::ndarray::{self, DATA, Item, Ndarray, SHAPE, STRIDES};
use crate::ir::*;
use crate::{ensure, error};

/// A view may start at any byte.
fn unaligned() -> Access {
    Access::plain(Align::ONE)
}

impl Context {
    pub fn expect_ndarray(&self, value: Value) -> Result<Ndarray> {
        self.as_ndarray(self.type_of(value))
            .ok_or_else(|| error!(Type, "expected a value of an ndarray_type, got ", value))
    }
}

impl Builder<'_> {
    pub fn size_of_axis(&mut self, array: Value, axis: u32) -> Result<Value> {
        self.indexed(Opcode::ExtractValue, &[array], &[SHAPE, axis])
    }

    pub fn load_item(&mut self, array: Value, indices: &[Value]) -> Result<Value> {
        self.all_or_nothing(|b| {
            let (item, address) = b.item_address(array, indices)?;
            if item != Item::Bool {
                let ty = item.ty(b.ctx)?;
                return b.load(ty, address, unaligned()).map(Value::from);
            }
            let (byte, zero) = (b.load(Type::I8, address, unaligned())?, b.ctx.zero(Type::I8));
            b.icmp(IntPredicate::Ne, byte.into(), zero)
        })
    }

    pub fn store_item(&mut self, value: Value, array: Value, indices: &[Value]) -> Result<Inst> {
        self.all_or_nothing(|b| {
            let (item, address) = b.item_address(array, indices)?;
            let ty = item.ty(b.ctx)?;
            ensure!(b.ctx.type_of(value) == ty, Type, "the array holds ", ty, ", got ", value);
            let value = if item == Item::Bool { b.cast(Opcode::ZExt, value, Type::I8)? } else { value };
            b.store(value, address, unaligned())
        })
    }

    /// Its items are zero, and lie in C's order.
    pub fn new_ndarray(&mut self, element: Type, shape: &[Value]) -> Result<Value> {
        self.all_or_nothing(|b| {
            let ty = b.ctx.ndarray_type(element, shape.len() as u64)?;
            let mut bytes = b.ctx.const_i64(Type::I64, Item::of(b.ctx, element)?.bytes() as i64);
            let (mut stride, mut fields) = (bytes, Vec::new());
            for (axis, &size) in shape.iter().enumerate().rev() {
                let (size, number) = (b.as_i64(size, "a size")?, b.ctx.const_i64(Type::I64, axis as i64));
                fields.extend([(size, [SHAPE, axis as u32]), (stride, [STRIDES, axis as u32])]);
                stride = b.call_engine(ndarray::OUTER_STRIDE, Type::I64, &[stride, size, number])?;
                bytes = b.binary(Opcode::Mul, bytes, size, Flags::NONE)?;
            }
            let (data, nothing) = (b.call_engine(ndarray::ALLOCATE, Type::PTR, &[bytes])?, b.ctx.poison(ty));
            let start = b.insert_value(nothing, data, &[DATA])?;
            fields.iter().try_fold(start, |array, (field, path)| b.insert_value(array, *field, path))
        })
    }

    /// `class` names a built-in exception, and the rest is as for `printf`. Returns the block's new terminator.
    pub fn raise(&mut self, class: &[u8], format: &[u8], args: &[Value]) -> Result<Inst> {
        self.all_or_nothing(|b| {
            let (module, ty) = (b.module()?, b.ctx.function_type(Type::VOID, &[Type::PTR; 2], true)?);
            let function = b.engine_function(ndarray::RAISE, ty, &[AttrKind::NoReturn, AttrKind::Cold])?;
            let mut values = vec![b.ctx.add_string(module, class)?.into()];
            values.extend(b.format_operands(format, args)?);
            b.call(function, &values, Flags::NONE)?;
            b.terminate(Opcode::Unreachable, &[])
        })
    }

    fn all_or_nothing<T>(&mut self, build: impl FnOnce(&mut Builder) -> Result<T>) -> Result<T> {
        let Builder { position, fold, location, .. } = *self;
        self.ctx.atomically(|ctx| build(&mut Builder { ctx, position, fold, location }))
    }

    fn item_address(&mut self, array: Value, indices: &[Value]) -> Result<(Item, Value)> {
        let Ndarray { item, rank } = self.ctx.expect_ndarray(array)?;
        let count = indices.len();
        ensure!(count == rank as usize, Value, "expected one index for each of ", rank, " axes, got ", count);
        let mut offset = None;
        for (&index, axis) in indices.iter().zip(0..) {
            let (index, size) = (self.as_i64(index, "an index")?, self.size_of_axis(array, axis)?);
            let number = self.ctx.const_i64(Type::I64, axis.into());
            self.call_engine(ndarray::CHECK_INDEX, Type::VOID, &[index, size, number])?;
            let stride = self.indexed(Opcode::ExtractValue, &[array], &[STRIDES, axis])?;
            let step = self.binary(Opcode::Mul, index, stride, Flags::NONE)?;
            offset = Some(offset.map_or(Ok(step), |sum| self.binary(Opcode::Add, sum, step, Flags::NONE))?);
        }
        let data = self.indexed(Opcode::ExtractValue, &[array], &[DATA])?;
        Ok((item, offset.map_or(Ok(data), |offset| self.offset_by(data, offset, Flags::INBOUNDS))?))
    }

    /// Narrower integers are signed, but for `i1`.
    fn as_i64(&mut self, value: Value, role: &'static str) -> Result<Value> {
        match self.ctx.int_width(self.ctx.type_of(value)) {
            Some(1) => self.cast(Opcode::ZExt, value, Type::I64),
            Some(..=64) => self.cast(Opcode::SExt, value, Type::I64),
            _ => Err(error!(Type, "expected an integer of at most 64 bits as ", role, ", got ", value)),
        }
    }

    fn call_engine(&mut self, name: &str, result: Type, arguments: &[Value]) -> Result<Value> {
        let ty = self.ctx.function_type(result, &[Type::I64; 3][..arguments.len()], false)?;
        let function = self.engine_function(name, ty, &[AttrKind::NoUnwind])?;
        self.call(function, arguments, Flags::NONE).map(Value::from)
    }

    fn engine_function(&mut self, name: &str, ty: Type, attributes: &[AttrKind]) -> Result<Global> {
        let module = self.module()?;
        let is_new = self.ctx.find_global(module, name.as_bytes()).is_none();
        let function = self.ctx.declare(module, name.as_bytes(), ty)?;
        if is_new {
            let gives_memory = self.ctx.signature_of(function).ret == Type::PTR;
            self.ctx.edit_attributes(function.into(), |ctx, list| {
                list.function = ctx.attr_set(attributes.iter().map(|&it| Attribute::Flag(it)).collect());
                if gives_memory {
                    list.ret = ctx.attr_set(vec![Attribute::Flag(AttrKind::NoAlias)]);
                }
            });
        }
        Ok(function)
    }
}

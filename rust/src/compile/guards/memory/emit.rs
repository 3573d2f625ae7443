//! The builder of the checks: 64-bit arithmetic, records' fields and the runtime's helpers.

use smallvec::SmallVec;

use crate::compile::objects::{self, field};
use crate::ir::*;

pub struct Emit<'c> {
    pub ctx: &'c mut Context,
    module: Module,
    pub position: Position,
    location: Option<Md>,
}

impl Folding for Emit<'_> {
    fn context_mut(&mut self) -> &mut Context {
        self.ctx
    }

    fn folded(
        &mut self,
        opcode: Opcode,
        ty: Type,
        operands: &[Value],
        flags: Flags,
        detail: Detail,
    ) -> Option<Value> {
        if operands.iter().any(|&it| self.ctx.as_int(it).is_none()) {
            return None;
        }
        let layout = self.ctx[self.module].props.data_layout.clone();
        fold::fold(self.ctx, &layout, opcode, ty, operands, flags, detail)
    }

    fn place(&mut self, opcode: Opcode, ty: Type, operands: &[Value], flags: Flags, detail: Detail) -> Inst {
        let mut builder = Builder { location: self.location, ..Builder::new(self.ctx, self.position) };
        let inst = builder.insert(opcode, ty, operands, flags, detail);
        self.position = builder.position;
        inst
    }
}

impl<'c> Emit<'c> {
    pub fn at(ctx: &'c mut Context, module: Module, position: Position) -> Self {
        let location = match position {
            Position::Before(inst) | Position::After(inst) => ctx.location(inst),
            _ => None,
        };
        Emit { ctx, module, position, location }
    }

    pub fn number(&mut self, value: i64) -> Value {
        self.ctx.const_i64(Type::I64, value)
    }

    pub fn address(&mut self, pointer: Value) -> Value {
        self.cast(Opcode::PtrToInt, pointer, Type::I64)
    }

    /// The address of a pointer that may be undefined, and that a branch will depend on.
    pub fn frozen_address(&mut self, pointer: Value) -> Value {
        let address = self.address(pointer);
        self.unary(Opcode::Freeze, address)
    }

    /// An unsigned integer as an `i64`.
    pub fn widen(&mut self, value: Value) -> Value {
        self.resize(Opcode::ZExt, value, Type::I64)
    }

    pub fn add(&mut self, a: Value, b: Value) -> Value {
        match (self.ctx.is_zero(a), self.ctx.is_zero(b)) {
            (true, _) => b,
            (_, true) => a,
            _ => self.binary(Opcode::Add, a, b, Flags::NONE),
        }
    }

    pub fn plus(&mut self, value: Value, amount: i64) -> Value {
        let amount = self.number(amount);
        self.add(value, amount)
    }

    pub fn sub(&mut self, a: Value, b: Value) -> Value {
        self.binary(Opcode::Sub, a, b, Flags::NONE)
    }

    pub fn times(&mut self, value: Value, factor: i64) -> Value {
        if factor == 1 { value } else { self.with_number(Opcode::Mul, value, factor) }
    }

    pub fn with_number(&mut self, opcode: Opcode, value: Value, number: i64) -> Value {
        let number = self.number(number);
        self.binary(opcode, value, number, Flags::NONE)
    }

    pub fn and(&mut self, a: Value, b: Value) -> Value {
        if self.ctx.is_all_ones_value(a) { b } else { self.binary(Opcode::And, a, b, Flags::NONE) }
    }

    pub fn compare(&mut self, predicate: IntPredicate, value: Value, number: i64) -> Value {
        let number = self.number(number);
        self.icmp(predicate, value, number)
    }

    pub fn is_zero(&mut self, value: Value) -> Value {
        let zero = self.ctx.zero(self.ctx.type_of(value));
        self.icmp(IntPredicate::Eq, value, zero)
    }

    /// A value that is filled in later, as its operand.
    pub fn placeholder(&mut self, ty: Type) -> Inst {
        let nothing = self.ctx.zero(ty);
        self.inst(Opcode::Freeze, ty, &[nothing], Flags::NONE, Detail::None)
    }

    pub fn read(&mut self, ty: Type, base: Value, offset: i64) -> Value {
        let place = self.offset(base, offset, Flags::NONE);
        self.load(ty, place, Access::plain(Align::dividing(8))).into()
    }

    pub fn write(&mut self, value: Value, base: Value, offset: i64) {
        let place = self.offset(base, offset, Flags::NONE);
        self.store(value, place, Access::plain(Align::dividing(8 | offset as u64)));
    }

    /// Sets one of a record's bytes.
    pub fn raise(&mut self, record: Value, flag: i64) {
        if !record.is_constant() {
            let one = self.ctx.const_i64(Type::I8, 1);
            self.write(one, record, flag);
        }
    }

    pub fn escape(&mut self, record: Value) {
        self.raise(record, field::ESCAPED);
    }

    pub fn unknown_record(&mut self) -> Value {
        let found = self.ctx.find_global(self.module, objects::UNKNOWN.as_bytes());
        let declare = |ctx: &mut Context| {
            let ty = ctx.array_type(Type::I8, 0).expect("an array of bytes");
            let props = GlobalProps::new(GlobalKind::Variable, ty);
            ctx.append_global(self.module, objects::UNKNOWN.as_bytes(), Type::PTR, props)
        };
        found.unwrap_or_else(|| declare(self.ctx)).into()
    }

    pub fn null_record(&mut self) -> Value {
        let operands = [self.unknown_record(), self.number(objects::NULL_RECORD)];
        let (opcode, source) = (Opcode::GetElementPtr, Some(Type::I8));
        let expr = ConstantExpr { opcode, flags: Flags::NONE, source, in_range: None };
        self.ctx.const_expr(expr, Type::PTR, &operands).expect("an offset from a variable")
    }

    /// For a pointer that came without a record.
    pub fn foreign_record(&mut self, frozen_address: Value) -> Value {
        let is_null = self.is_zero(frozen_address);
        let is_null = self.widen(is_null);
        let (distance, unknown) = (self.times(is_null, objects::NULL_RECORD), self.unknown_record());
        self.offset_by(unknown, distance, Flags::NONE)
    }

    pub fn helper(&mut self, name: &str, result: Type, arguments: &[Value]) -> Value {
        let types: SmallVec<[Type; 8]> = arguments.iter().map(|&it| self.ctx.type_of(it)).collect();
        let ty = self.ctx.function_type(result, &types, false).expect("plain types");
        let helper = self.ctx.find_global(self.module, name.as_bytes()).unwrap_or_else(|| {
            self.ctx.append_global(
                self.module,
                name.as_bytes(),
                Type::PTR,
                GlobalProps::new(GlobalKind::Function, ty),
            )
        });
        let operands: SmallVec<[Value; 8]> = arguments.iter().copied().chain([helper.into()]).collect();
        // The runtime looks at its caller's frame.
        let (site, tail) = (self.ctx.call_site(CallSite::default()), Some(TailKind::NoTail));
        self.inst(
            Opcode::Call,
            result,
            &operands,
            Flags::NONE,
            Detail::Call { function_type: ty, site, tail },
        )
        .into()
    }

    pub fn intrinsic(&mut self, intrinsic: Intrinsic, arguments: &[Value]) -> Value {
        let mut builder = Builder { location: self.location, ..Builder::new(self.ctx, self.position) };
        let result = builder.intrinsic(intrinsic, arguments).expect("arguments that suit it");
        self.position = builder.position;
        result
    }

    /// The pointer that lies `offset` bytes into `value`.
    pub fn pointer_in(&mut self, mut value: Value, mut offset: u64) -> Value {
        let layout = self.ctx[self.module].props.data_layout.clone();
        loop {
            let ty = self.ctx.type_of(value);
            let Some((index, start)) = super::leaves::member_at(self.ctx, &layout, ty, offset) else {
                return value;
            };
            let member = self.ctx.element_type(ty, index).expect("a member");
            value = if self.ctx.is_aggregate(ty) {
                self.extract_value(member, value, &[index as u32])
            } else {
                self.lane(value, index)
            };
            offset -= start;
        }
    }

    pub fn lane(&mut self, vector: Value, index: u64) -> Value {
        let (ty, index) = (self.ctx.scalar_type(self.ctx.type_of(vector)), self.number(index as i64));
        self.build(Opcode::ExtractElement, ty, &[vector, index], Flags::NONE, Detail::None)
    }
}

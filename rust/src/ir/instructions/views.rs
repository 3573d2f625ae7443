//! An instruction's operands and details by name. `ctx.as_load(value)` is `None` for all but a `load`, and so on.
//!
//! A view is a copy, which later edits leave as it was. The constants are operand numbers, for `set_operand`.

use crate::ir::*;

#[derive(Clone, Copy, Debug)]
pub struct Alloca {
    pub allocated: Type,
    pub count: Value,
    pub align: Align,
}

#[derive(Clone, Copy, Debug)]
pub struct Load {
    pub pointer: Value,
    pub ty: Type,
    pub access: Access,
}

impl Load {
    pub const POINTER: usize = 0;
}

#[derive(Clone, Copy, Debug)]
pub struct Store {
    pub value: Value,
    pub pointer: Value,
    pub access: Access,
}

impl Store {
    pub const VALUE: usize = 0;
    pub const POINTER: usize = 1;
}

/// What a `load`, `store`, `cmpxchg` and `atomicrmw` have in common.
#[derive(Clone, Copy, Debug)]
pub struct MemoryAccess {
    pub pointer: Value,
    /// Of the value in memory.
    pub ty: Type,
    pub access: Access,
}

/// A `call`, `invoke` or `callbr`.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    pub callee: Value,
    pub args: &'a [Value],
    pub function_type: Type,
    pub tail: Option<TailKind>,
}

/// Arithmetic or logic on two integers or two floats.
#[derive(Clone, Copy, Debug)]
pub struct Binary {
    pub opcode: Opcode,
    pub lhs: Value,
    pub rhs: Value,
}

#[derive(Clone, Copy, Debug)]
pub struct Cast {
    pub opcode: Opcode,
    pub source: Value,
}

#[derive(Clone, Copy, Debug)]
pub struct ICmp {
    pub predicate: IntPredicate,
    pub lhs: Value,
    pub rhs: Value,
}

#[derive(Clone, Copy, Debug)]
pub struct Select {
    pub condition: Value,
    pub then: Value,
    pub otherwise: Value,
}

/// A `br` with a condition.
#[derive(Clone, Copy, Debug)]
pub struct Branch {
    pub condition: Value,
    pub then: Block,
    pub otherwise: Block,
}

impl Branch {
    pub const CONDITION: usize = 0;
    pub const OTHERWISE: usize = 2;
}

/// `Context::cases` gives the rest.
#[derive(Clone, Copy, Debug)]
pub struct Switch {
    pub condition: Value,
    pub default: Block,
}

impl Switch {
    pub const CONDITION: usize = 0;
}

#[derive(Clone, Copy, Debug)]
pub struct ExtractValue<'a> {
    pub aggregate: Value,
    pub path: &'a [u32],
}

#[derive(Clone, Copy, Debug)]
pub struct InsertValue<'a> {
    pub aggregate: Value,
    pub member: Value,
    pub path: &'a [u32],
}

#[derive(Clone, Copy, Debug)]
pub struct InsertElement {
    pub vector: Value,
    pub element: Value,
    pub index: Value,
}

impl Context {
    /// The record and the operands of an instruction with this opcode.
    #[inline(always)]
    fn parts_of(&self, value: Value, opcode: Opcode) -> Option<(&InstData, &[Value])> {
        let inst = value.as_inst()?;
        (self[inst].opcode == opcode).then(|| (&self[inst], self.operands(inst)))
    }

    #[inline]
    pub fn as_alloca(&self, value: impl Into<Value>) -> Option<Alloca> {
        let inst = value.into().as_inst()?;
        let Detail::Alloca { allocated, align, .. } = self[inst].detail else { return None };
        let &[count] = self.operands(inst) else { return None };
        Some(Alloca { allocated, count, align })
    }

    #[inline]
    pub fn as_load(&self, value: impl Into<Value>) -> Option<Load> {
        let (data, &[pointer]) = self.parts_of(value.into(), Opcode::Load)? else { return None };
        Some(Load { pointer, ty: data.ty, access: data.detail.access()? })
    }

    #[inline]
    pub fn as_store(&self, value: impl Into<Value>) -> Option<Store> {
        let (data, &[value, pointer]) = self.parts_of(value.into(), Opcode::Store)? else { return None };
        Some(Store { value, pointer, access: data.detail.access()? })
    }

    #[inline]
    pub fn as_memory_access(&self, value: impl Into<Value>) -> Option<MemoryAccess> {
        let inst = value.into().as_inst()?;
        let access = self[inst].detail.access()?;
        let (pointer, ty) = match (self[inst].opcode, self.operands(inst)) {
            (Opcode::Load, &[pointer]) => (pointer, self[inst].ty),
            (Opcode::Store, &[value, pointer])
            | (Opcode::CmpXchg | Opcode::AtomicRmw, &[pointer, value, ..]) => (pointer, self.type_of(value)),
            _ => return None,
        };
        Some(MemoryAccess { pointer, ty, access })
    }

    #[inline]
    pub fn as_call(&self, value: impl Into<Value>) -> Option<Call<'_>> {
        let inst = value.into().as_inst()?;
        let Detail::Call { function_type, tail, .. } = self[inst].detail else { return None };
        Some(Call { callee: self.callee(inst), args: self.call_args(inst), function_type, tail })
    }

    #[inline]
    pub fn as_binary(&self, value: impl Into<Value>) -> Option<Binary> {
        let inst = value.into().as_inst().filter(|&inst| self[inst].opcode.is_binary())?;
        let &[lhs, rhs] = self.operands(inst) else { return None };
        Some(Binary { opcode: self[inst].opcode, lhs, rhs })
    }

    #[inline]
    pub fn as_cast(&self, value: impl Into<Value>) -> Option<Cast> {
        let inst = value.into().as_inst().filter(|&inst| self[inst].opcode.is_cast())?;
        let &[source] = self.operands(inst) else { return None };
        Some(Cast { opcode: self[inst].opcode, source })
    }

    #[inline]
    pub fn as_icmp(&self, value: impl Into<Value>) -> Option<ICmp> {
        let inst = value.into().as_inst()?;
        let Detail::ICmp(predicate) = self[inst].detail else { return None };
        let &[lhs, rhs] = self.operands(inst) else { return None };
        Some(ICmp { predicate, lhs, rhs })
    }

    #[inline]
    pub fn as_select(&self, value: impl Into<Value>) -> Option<Select> {
        let (_, operands) = self.parts_of(value.into(), Opcode::Select)?;
        let &[condition, then, otherwise] = operands else { return None };
        Some(Select { condition, then, otherwise })
    }

    #[inline]
    pub fn as_branch(&self, value: impl Into<Value>) -> Option<Branch> {
        let (_, operands) = self.parts_of(value.into(), Opcode::Br)?;
        let &[condition, then, otherwise] = operands else { return None };
        Some(Branch { condition, then: then.as_block()?, otherwise: otherwise.as_block()? })
    }

    #[inline]
    pub fn as_switch(&self, value: impl Into<Value>) -> Option<Switch> {
        let (_, operands) = self.parts_of(value.into(), Opcode::Switch)?;
        let &[condition, default, ..] = operands else { return None };
        Some(Switch { condition, default: default.as_block()? })
    }

    /// What a `switch`, or a `br` with a condition, decides by.
    #[inline]
    pub fn condition_of(&self, terminator: Inst) -> Option<Value> {
        let of_switch = || self.as_switch(terminator).map(|switch| switch.condition);
        self.as_branch(terminator).map(|branch| branch.condition).or_else(of_switch)
    }

    /// The token that a `catchswitch`, `catchpad` or `cleanuppad` is within, or that a `catchret` or
    /// `cleanupret` leaves.
    #[inline]
    pub fn parent_pad(&self, inst: Inst) -> Value {
        self.operand(inst, 0)
    }

    /// The path of an `extractvalue` or `insertvalue`, or the mask of a `shufflevector`.
    pub fn indices_of(&self, inst: Inst) -> &[u32] {
        &self[if let Detail::Indices(indices) = self[inst].detail { indices } else { Indices::EMPTY }]
    }

    #[inline]
    pub fn as_extract_value(&self, value: impl Into<Value>) -> Option<ExtractValue<'_>> {
        let (data, operands) = self.parts_of(value.into(), Opcode::ExtractValue)?;
        let (Detail::Indices(path), &[aggregate]) = (data.detail, operands) else { return None };
        Some(ExtractValue { aggregate, path: &self[path] })
    }

    #[inline]
    pub fn as_insert_value(&self, value: impl Into<Value>) -> Option<InsertValue<'_>> {
        let (data, operands) = self.parts_of(value.into(), Opcode::InsertValue)?;
        let (Detail::Indices(path), &[aggregate, member]) = (data.detail, operands) else { return None };
        Some(InsertValue { aggregate, member, path: &self[path] })
    }

    #[inline]
    pub fn as_insert_element(&self, value: impl Into<Value>) -> Option<InsertElement> {
        let (_, operands) = self.parts_of(value.into(), Opcode::InsertElement)?;
        let &[vector, element, index] = operands else { return None };
        Some(InsertElement { vector, element, index })
    }
}

//! The table of types. A typed pointer becomes `ptr`, but what it pointed to is kept for old records that rely on it.

use rustc_hash::FxHashSet;

use super::Reader;
use super::operands::{Operands, text, unknown_record};
use super::stream::Record;
use crate::bitcode::format::codes::{block, ty};
use crate::bitcode::format::operations::SIMPLE_TYPES;
use crate::ir::*;
use crate::{ensure, error};

#[derive(Default)]
pub struct Types {
    /// While the table is read, only named structs are known ahead of their records.
    types: Vec<Option<Type>>,
    /// By id. This is empty if the file has no typed pointers.
    pointees: Vec<Option<Type>>,
}

impl Types {
    #[inline(always)]
    pub fn get(&self, id: u64) -> Result<Type> {
        let found = self.types.get(id as usize).copied().flatten();
        found.ok_or_else(|| error!(Value, "no type has the number ", id))
    }

    #[inline(always)]
    pub fn pointee(&self, id: u64) -> Option<Type> {
        self.pointees.get(id as usize).copied().flatten()
    }

    #[inline(always)]
    pub fn has_typed_pointers(&self) -> bool {
        !self.pointees.is_empty()
    }

    fn several(&self, ids: &[u64]) -> Result<Vec<Type>> {
        ids.iter().map(|&id| self.get(id)).collect()
    }
}

struct TypeRecord {
    code: u64,
    operands: Box<[u64]>,
    name: Text,
}

/// A struct that another type holds before its own record must be searched for in its fields, at worst among all types.
fn cost_of_early_uses(records: &[TypeRecord]) -> usize {
    let (mut early, mut parts) = (FxHashSet::<u64>::default(), 0);
    for (record, id) in records.iter().zip(0..) {
        if let (
            ty::ARRAY | ty::FUNCTION | ty::LITERAL_STRUCT | ty::NAMED_STRUCT | ty::TARGET,
            [_, held @ ..],
        ) = (record.code, &*record.operands)
        {
            early.extend(held.iter().copied().filter(|&part| part > id && part < records.len() as u64));
            parts += held.len();
        }
    }
    early.len().saturating_mul(parts)
}

impl<'a> Reader<'a, '_> {
    pub(super) fn read_types(&mut self, record: &mut Record<'a>) -> Result<()> {
        ensure!(self.types.types.is_empty(), Value, "the module has two tables of types");
        let (mut records, mut name) = (Vec::new(), Text::default());
        self.stream.enter(block::TYPES)?;
        while self.stream.next_record(record)? {
            match record.code {
                ty::COUNT => {}
                ty::NAME => name = text(&record.operands),
                code => {
                    let is_struct = matches!(code, ty::OPAQUE | ty::NAMED_STRUCT);
                    let name = if is_struct || code == ty::TARGET {
                        std::mem::take(&mut name)
                    } else {
                        Text::default()
                    };
                    Context::check_name(&name)?;
                    self.types.types.push(is_struct.then(|| self.ctx.create_struct(&name)));
                    records.push(TypeRecord { code, operands: record.operands.as_slice().into(), name });
                }
            }
        }
        self.allowance.spend(cost_of_early_uses(&records))?;
        for (id, record) in records.iter().enumerate() {
            checkpoint_at(id);
            self.types.types[id] = Some(self.type_record(id, record)?);
        }
        if records.iter().any(|record| record.code == ty::TYPED_POINTER) {
            let pointee =
                |it: &TypeRecord| (it.code == ty::TYPED_POINTER).then(|| self.types.get(it.operands[0]));
            self.types.pointees = records.iter().map(|it| pointee(it).transpose()).collect::<Result<_>>()?;
            for record in records.iter().zip(0..).filter(|(record, _)| record.code == ty::FUNCTION) {
                let (TypeRecord { operands, .. }, id) = record;
                let pointees = operands[1..].iter().map(|&part| self.types.pointee(part)).collect();
                self.attributes.signature_pointees.insert(id, pointees);
            }
        }
        Ok(())
    }

    fn type_record(&mut self, id: usize, record: &TypeRecord) -> Result<Type> {
        let (ctx, types, mut operands) = (&mut *self.ctx, &self.types, Operands(&record.operands));
        match record.code {
            ty::INTEGER => ctx.int_type(operands.take()?),
            ty::POINTER => ctx.pointer_type(operands.take()?),
            ty::TYPED_POINTER => operands.take().and_then(|_| ctx.pointer_type(operands.or_zero())),
            ty::X86_MMX => ctx.vector_type(Type::I64, 1, false),
            ty::ARRAY => {
                let len = operands.take()?;
                ctx.array_type(types.get(operands.take()?)?, len)
            }
            ty::VECTOR => {
                let len = operands.take()?;
                ctx.vector_type(types.get(operands.take()?)?, len, operands.or_zero() != 0)
            }
            ty::FUNCTION => {
                let (vararg, ret) = (operands.flag()?, types.get(operands.take()?)?);
                ctx.function_type(ret, &types.several(operands.0)?, vararg)
            }
            ty::LITERAL_STRUCT => {
                let packed = operands.flag()?;
                ctx.struct_type(&types.several(operands.0)?, packed)
            }
            ty::OPAQUE => types.get(id as u64),
            ty::NAMED_STRUCT => {
                let (named, packed) = (types.get(id as u64)?, operands.flag()?);
                ctx.set_struct_body(named, &types.several(operands.0)?, packed).map(|()| named)
            }
            ty::TARGET => {
                let count = operands.take()?;
                let types = types.several(operands.several(count)?)?.into();
                let ints = operands.0.iter().map(|&int| int as u32).collect();
                ctx.target_ext_type(TargetExt { name: record.name.clone(), types, ints })
            }
            code => {
                let simple = SIMPLE_TYPES.iter().find(|&&(known, _)| known == code);
                simple.map(|&(_, ty)| ty).ok_or_else(|| unknown_record(code, "a type"))
            }
        }
    }
}

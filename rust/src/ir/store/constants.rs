//! Constant records and their interning. `ir/constants/` has the canonicalising constructors.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

use super::tracker::Change;
use super::uses::Operands;
use crate::ensure;
use crate::ir::*;
use crate::num::{Float, Int};

/// How many nodes the text of one constant may have; sharing could otherwise make it exponential.
pub const MAX_CONSTANT_WEIGHT: u32 = 1 << 28;

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum ConstantKind {
    Int(Int),
    Float(Float),
    /// The null pointer.
    Null,
    /// The token `none`.
    None,
    Undef,
    Poison,
    /// `zeroinitializer` of an aggregate, vector or target extension type.
    Zero,
    /// An array or vector of `i8` to `i64`, `half`, `bfloat`, `float` or `double`, packed little-endian.
    Data(Arc<[u8]>),
    /// An array, struct or vector with one operand for each element.
    Aggregate,
    /// A vector whose lanes are all the one operand, which is not zero, undef or poison.
    Splat,
    Expr(Box<ConstantExpr>),
    /// Its operand is the block.
    BlockAddress,
    /// Its operand is a global.
    DsoLocalEquivalent,
    /// Its operand is a global.
    NoCfi,
    /// Operands: pointer, key, discriminator, address discriminator, deactivation symbol.
    PtrAuth,
    /// Only ever a callee.
    InlineAsm(Box<InlineAsm>),
}

/// Its operands are those of the instruction; a `shufflevector` has its mask as a third.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct ConstantExpr {
    pub opcode: Opcode,
    pub flags: Flags,
    /// The source element type of a `getelementptr`.
    pub source: Option<Type>,
    pub in_range: Option<(Int, Int)>,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct InlineAsm {
    pub function_type: Type,
    pub assembly: Text,
    pub constraints: Text,
    pub side_effects: bool,
    pub align_stack: bool,
    pub intel_dialect: bool,
    pub unwinds: bool,
}

impl ConstantKind {
    /// A type that it holds beside its own.
    pub fn inner_type(&self) -> Option<Type> {
        match self {
            Self::Expr(expr) => expr.source,
            Self::InlineAsm(asm) => Some(asm.function_type),
            _ => None,
        }
    }
}

#[derive(Clone)]
pub struct ConstantData {
    pub kind: ConstantKind,
    pub ty: Type,
    /// The module of the globals and blocks in it, if it has any.
    pub module: Option<Module>,
    depth: u32,
    weight: u32,
    hash: u64,
    pub(super) operands: Operands,
    pub(super) first_use: Option<Use>,
}

impl Context {
    #[inline]
    pub fn constant_operands(&self, constant: Constant) -> &[Value] {
        self.uses.values(self.constants[constant].operands)
    }

    /// Interns a constant that has no operands and is canonical.
    #[inline]
    pub(in crate::ir) fn intern_leaf(&mut self, ty: Type, kind: ConstantKind) -> Value {
        let hash = FxBuildHasher.hash_one((ty, &kind));
        self.find_constant(hash, ty, &kind, &[])
            .unwrap_or_else(|| self.add_constant(ConstantData::new(ty, kind, hash), &[]))
            .into()
    }

    /// Interns a canonical constant, checking only the limits and that it spans no two modules.
    pub(in crate::ir) fn intern_constant(
        &mut self,
        ty: Type,
        kind: ConstantKind,
        values: &[Value],
    ) -> Result<Value> {
        let hash = FxBuildHasher.hash_one((ty, &kind, values));
        if let Some(constant) = self.find_constant(hash, ty, &kind, values) {
            return Ok(constant.into());
        }
        let mut data = ConstantData::new(ty, kind, hash);
        for &value in values {
            let (depth, weight) = value.as_constant().map_or((0, 1), |it| (self[it].depth, self[it].weight));
            data.depth = data.depth.max(depth + 1);
            data.weight = data.weight.saturating_add(weight);
            if let Some(module) = self.module_of(value) {
                let same = *data.module.get_or_insert(module) == module;
                ensure!(same, Value, "a constant cannot mix two modules, but ", value, " is of another");
            }
        }
        ensure!(data.depth <= MAX_DEPTH, Value, "constants nest at most ", MAX_DEPTH, " deep");
        ensure!(
            data.weight <= MAX_CONSTANT_WEIGHT,
            Value,
            "a constant has at most ",
            MAX_CONSTANT_WEIGHT,
            " parts, written out"
        );
        Ok(self.add_constant(data, values).into())
    }

    /// It must be unused. Metadata that names it is dropped.
    pub fn delete_constant(&mut self, constant: Constant) {
        for slot in self.constants[constant].operands.slots() {
            self.unlink_use(slot);
        }
        self.set_constant_listed(constant, false);
        self.retire(constant.into());
    }

    #[inline]
    fn find_constant(&self, hash: u64, ty: Type, kind: &ConstantKind, values: &[Value]) -> Option<Constant> {
        let equal = |&it: &Constant| {
            let data = &self.constants[it];
            data.ty == ty && data.kind == *kind && self.uses.values(data.operands).iter().eq(values)
        };
        self.constant_table.find(hash, equal).copied()
    }

    pub(super) fn is_interned(&self, constant: Constant) -> bool {
        let data = &self.constants[constant];
        self.find_constant(data.hash, data.ty, &data.kind, self.constant_operands(constant)) == Some(constant)
    }

    fn add_constant(&mut self, mut data: ConstantData, values: &[Value]) -> Constant {
        data.operands = self.uses.allocate(values.len());
        let constant = self.constants.insert(data);
        self.set_constant_listed(constant, true);
        self.log(Change::Created(constant.into()));
        for (slot, &value) in self.constants[constant].operands.slots().zip(values) {
            self.link_use(slot, constant.into(), value);
        }
        constant
    }

    /// Revives a constant whose making was undone, if it is plain, whole, has no revived twin, and its table has room.
    pub(super) fn readmit_constant(&mut self, constant: Constant) -> bool {
        let data = &self.constants[constant];
        let values = self.constant_operands(constant);
        // A struct's body may have been undone too.
        let is_whole = |ty: Type| self.is_live(ty) && (!self.is_aggregate(ty) || self.is_sized(ty));
        let survives = data.module.is_none()
            && data.kind != ConstantKind::BlockAddress
            && data.kind.inner_type().into_iter().chain([data.ty]).all(is_whole)
            && values.iter().all(|&value| self.is_live(value))
            && self.find_constant(data.hash, data.ty, &data.kind, values).is_none()
            && self.constant_table.try_reserve(1, |&it| self.constants[it].hash).is_ok();
        if survives {
            self.constants.set_live(constant, true);
            self.set_constant_listed(constant, true);
            for slot in self.constants[constant].operands.slots() {
                self.link_use(slot, constant.into(), self.used_value(slot));
            }
        }
        survives
    }

    pub(super) fn set_constant_listed(&mut self, constant: Constant, listed: bool) {
        let data = &self.constants[constant];
        let bytes = if let ConstantKind::Data(bytes) = &data.kind { bytes.len() } else { 0 };
        if listed {
            self.constant_table.insert_unique(data.hash, constant, |&it| self.constants[it].hash);
            self.data_bytes += bytes;
        } else if let Ok(entry) = self.constant_table.find_entry(data.hash, |&it| it == constant) {
            entry.remove();
            self.data_bytes -= bytes;
        }
    }
}

impl ConstantData {
    fn new(ty: Type, kind: ConstantKind, hash: u64) -> Self {
        let weight = match &kind {
            ConstantKind::Data(bytes) => (bytes.len() / 8 + 1).min(MAX_CONSTANT_WEIGHT as usize / 2) as u32,
            _ => 1,
        };
        Self {
            kind,
            ty,
            module: None,
            depth: 0,
            weight,
            hash,
            operands: Operands::default(),
            first_use: None,
        }
    }
}

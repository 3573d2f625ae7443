//! From a call's arguments to an instruction's operands.

use std::ops::{Deref, DerefMut};

use smallvec::SmallVec;

use crate::python::prelude::*;
use crate::python::support::handle::Kind;
use crate::python::support::numbers::RecentNumbers;
use crate::transform::inlining::CheckedBodies;

pub type Operands = SmallVec<[Operand; 8]>;

/// A site that can also read its call's arguments.
pub struct Reader<'c> {
    pub site: Site<'c>,
    pub numbers: &'c mut RecentNumbers,
    /// As `State::address`.
    pub address: usize,
}

impl<'c> Deref for Reader<'c> {
    type Target = Site<'c>;

    #[inline(always)]
    fn deref(&self) -> &Site<'c> {
        &self.site
    }
}

impl DerefMut for Reader<'_> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.site
    }
}

impl Reader<'_> {
    #[inline(always)]
    pub fn ty(&self, arg: &Arg) -> Result<Type> {
        if let Arg::Handle(held, owner) = *arg
            && owner == self.address
            && let Entity::Type(ty) = held.id()
            && let Some(ty) = held.with_id(ty).live(self.ctx)
        {
            return Ok(ty);
        }
        Err(arg.mismatch(self.ctx, self.address, Type::NOUN))
    }

    #[inline(always)]
    pub fn optional_ty(&self, arg: &Arg) -> Result<Option<Type>> {
        if arg.given().is_some() { self.ty(arg).map(Some) } else { Ok(None) }
    }

    #[inline(always)]
    pub fn value(&mut self, arg: &Arg) -> Result<Operand> {
        if let Arg::Handle(held, owner) = *arg
            && owner == self.address
            && let Entity::Value(value) = held.id()
            && let Some(operand) = self.site.take(held.with_id(value))
        {
            return Ok(operand);
        }
        Err(arg.mismatch(self.ctx, self.address, Value::NOUN))
    }

    /// A value, or a Python number as a constant of type `ty`.
    #[inline(always)]
    pub fn value_as(&mut self, arg: &Arg, ty: Type, fit: Fit) -> Result<Operand> {
        if arg.is_handle() { self.value(arg) } else { self.number(arg, ty, fit) }
    }

    #[inline(always)]
    pub fn number(&mut self, arg: &Arg, ty: Type, fit: Fit) -> Result<Operand> {
        Ok(Operand::number(self.numbers.constant(self.site.ctx, arg, ty, fit)?, ty))
    }

    /// Two operands of one type, so that either may be a Python number.
    #[inline(always)]
    pub fn pair(&mut self, lhs: &Arg, rhs: &Arg, fit: Fit) -> Result<[Operand; 2]> {
        if lhs.is_handle() {
            let lhs = self.value(lhs)?;
            return Ok([lhs, self.value_as(rhs, lhs.ty, fit)?]);
        }
        if !rhs.is_handle() {
            return Err(no_value(lhs, rhs));
        }
        let rhs = self.value(rhs)?;
        Ok([self.number(lhs, rhs.ty, fit)?, rhs])
    }

    /// Appends the values or blocks that `args` name.
    pub fn extend(&mut self, operands: &mut Operands, args: &[Arg]) -> Result<()> {
        for arg in args {
            operands.push(self.value(arg)?);
        }
        Ok(())
    }

    /// As `Site::inst` with no flags, compiled once for all the instructions that are not common.
    #[inline(never)]
    pub fn rare_inst(
        &mut self,
        opcode: Opcode,
        given: Type,
        operands: &[Operand],
        detail: Detail,
    ) -> Result<Value> {
        self.inst(opcode, given, operands, Flags::NONE, detail)
    }
}

#[cold]
fn no_value(lhs: &Arg, rhs: &Arg) -> Error {
    error!(
        Type,
        "expected at least one value, which gives the type, got ",
        lhs.describe(),
        " and ",
        rhs.describe()
    )
}

/// What a call that has no site needs of the state, beside its cursor.
pub struct Scope<'c> {
    pub ctx: &'c mut Context,
    pub numbers: &'c mut RecentNumbers,
    pub bodies: &'c mut CheckedBodies,
    /// As `State::address`.
    pub address: usize,
}

impl Scope<'_> {
    #[inline(always)]
    pub fn get<T: Kind>(&self, arg: &Arg) -> Result<T> {
        arg.resolve(self.ctx, self.address)
    }

    /// A value, or a Python number as a constant of type `ty`.
    #[inline]
    pub fn value_as(&mut self, arg: &Arg, ty: Type, fit: Fit) -> Result<Value> {
        if arg.is_handle() { self.get(arg) } else { self.numbers.constant(self.ctx, arg, ty, fit) }
    }
}

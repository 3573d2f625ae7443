//! From a call's arguments to an instruction's operands.

use std::ops::{Deref, DerefMut};

use smallvec::SmallVec;

use crate::python::prelude::*;
use crate::python::support::handle::Kind;
use crate::python::support::methods::Source;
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
    pub fn ty<'a>(&self, given: impl Source<'a>) -> Result<Type> {
        if let Ok((held, owner)) = given.handle()
            && owner == self.address
            && let Entity::Type(ty) = held.id()
            && let Some(ty) = held.with_id(ty).live(self.ctx)
        {
            return Ok(ty);
        }
        Err(mismatch(given, self.ctx, self.address, Type::NOUN))
    }

    #[inline(always)]
    pub fn optional_ty<'a>(&self, given: impl Source<'a>) -> Result<Option<Type>> {
        if given.is_none() { Ok(None) } else { self.ty(given).map(Some) }
    }

    #[inline(always)]
    pub fn value<'a>(&mut self, given: impl Source<'a>) -> Result<Operand> {
        if let Ok((held, owner)) = given.handle()
            && owner == self.address
            && let Entity::Value(value) = held.id()
            && let Some(operand) = self.site.take(held.with_id(value))
        {
            return Ok(operand);
        }
        Err(mismatch(given, self.ctx, self.address, Value::NOUN))
    }

    /// A value, or a Python number as a constant of type `ty`.
    #[inline(always)]
    pub fn value_as<'a>(&mut self, given: impl Source<'a>, ty: Type, fit: Fit) -> Result<Operand> {
        if let Err(number) = given.handle() { self.number(number, ty, fit) } else { self.value(given) }
    }

    #[inline(always)]
    pub fn number(&mut self, arg: &Arg, ty: Type, fit: Fit) -> Result<Operand> {
        Ok(Operand { value: self.numbers.constant(self.site.ctx, arg, ty, fit)?, ty })
    }

    /// Two operands of one type, so that either may be a Python number.
    #[inline(always)]
    pub fn pair(&mut self, lhs: Given, rhs: Given, fit: Fit) -> Result<[Operand; 2]> {
        let Err(number) = lhs.handle() else {
            let lhs = self.value(lhs)?;
            return Ok([lhs, self.value_as(rhs, lhs.ty, fit)?]);
        };
        if let Err(other) = rhs.handle() {
            return Err(no_value(number, other));
        }
        let rhs = self.value(rhs)?;
        Ok([self.number(number, rhs.ty, fit)?, rhs])
    }

    /// For `work` that is not inlined, and builds the instruction. It gets a copy, so that this one stays in registers.
    #[inline(always)]
    pub fn apart<T>(&mut self, work: impl FnOnce(&mut Reader) -> T) -> T {
        work(&mut Reader { site: self.site.reborrow(), numbers: self.numbers, address: self.address })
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
fn mismatch<'a>(given: impl Source<'a>, ctx: &Context, address: usize, wanted: &'static str) -> Error {
    given.with_arg(|arg| arg.mismatch(ctx, address, wanted))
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

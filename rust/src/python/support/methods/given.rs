//! Operands as Python gave them, read with as little copying as can be.

use std::mem::ManuallyDrop;

use super::parameters::{Object, Parameter};
use crate::python::prelude::*;
use crate::python::support::args::items;
use crate::python::support::handle::Ref;
use crate::python::support::{in_place, objects};

/// As an `Arg`, but a handle is read where it lies.
#[derive(Clone, Copy)]
pub enum Given<'a> {
    Handle(&'a Ref),
    Data(&'a Arg),
}

/// Room for an argument that is no handle.
#[derive(Default)]
pub struct Data {
    /// It owns nothing.
    plain: ManuallyDrop<Arg>,
    other: Option<Box<Arg>>,
}

impl Data {
    #[inline(never)]
    fn read(&mut self, object: Object) -> Outcome<&Arg> {
        match in_place::plain_number(object) {
            Some(number) => self.plain.overwrite(number),
            None if object.is_none() => {}
            None => return Ok(self.other.insert(Box::new(object.extract()?))),
        }
        Ok(&self.plain)
    }
}

impl<'a, 'py> Parameter<'a, 'py> for Given<'a> {
    type Store = Data;

    #[inline(always)]
    fn read(object: Object<'a, 'py>, store: &'a mut Data) -> Outcome<Self> {
        match objects::content(object) {
            Some(handle) => Ok(Given::Handle(handle)),
            None => store.read(object).map(Given::Data),
        }
    }
}

impl Default for Given<'_> {
    #[inline(always)]
    fn default() -> Self {
        Given::Data(&Arg::None)
    }
}

/// An argument that may be a handle.
pub trait Source<'a>: Copy {
    /// What a handle names, and the address of its context; or else what was given instead.
    fn handle(self) -> Result<(Held<Entity>, usize), &'a Arg>;

    #[inline(always)]
    fn is_none(self) -> bool {
        matches!(self.handle(), Err(Arg::None))
    }

    #[inline(always)]
    fn with_arg<T>(self, work: impl FnOnce(&Arg) -> T) -> T {
        match self.handle() {
            Ok((held, owner)) => work(&Arg::Handle(held, owner)),
            Err(data) => work(data),
        }
    }
}

impl<'a> Source<'a> for Given<'a> {
    #[inline(always)]
    fn handle(self) -> Result<(Held<Entity>, usize), &'a Arg> {
        match self {
            Given::Handle(Ref { held, context }) => Ok((*held, context.get().address())),
            Given::Data(data) => Err(data),
        }
    }
}

impl<'a> Source<'a> for &'a Arg {
    #[inline(always)]
    fn handle(self) -> Result<(Held<Entity>, usize), &'a Arg> {
        if let Arg::Handle(held, owner) = *self { Ok((held, owner)) } else { Err(self) }
    }
}

/// Room for the items of an iterable, which is usually a short list of handles and small numbers.
#[derive(Default)]
pub struct Items {
    /// None of these owns anything.
    few: ManuallyDrop<[Arg; 6]>,
    others: Option<Box<Args>>,
}

impl Items {
    /// `place` names the call in a message.
    #[inline(always)]
    pub fn read(&mut self, iterable: Object, place: &str) -> Outcome<&[Arg]> {
        match in_place::plain_items(iterable, &mut *self.few) {
            Some(count) => Ok(&self.few[..count]),
            None => Ok(self.others.insert(boxed_items(iterable, place)?)),
        }
    }
}

#[inline(never)]
fn boxed_items(iterable: Object, place: &str) -> Outcome<Box<Args>> {
    Ok(Box::new(items(iterable, place)?))
}

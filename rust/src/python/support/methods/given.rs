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
    Read(&'a Arg),
}

impl<'a, 'py> Parameter<'a, 'py> for Given<'a> {
    type Store = Arg;

    #[inline(always)]
    fn read(object: Object<'a, 'py>, store: &'a mut Arg) -> Outcome<Self> {
        if let Some(handle) = objects::content(object) {
            return Ok(Given::Handle(handle));
        }
        store.fill_with_data(object)?;
        Ok(Given::Read(store))
    }
}

impl Default for Given<'_> {
    #[inline(always)]
    fn default() -> Self {
        Given::Read(&Arg::None)
    }
}

impl<'a> From<&'a Arg> for Given<'a> {
    #[inline(always)]
    fn from(arg: &'a Arg) -> Self {
        Given::Read(arg)
    }
}

impl<'a> Given<'a> {
    /// What a handle names, and the address of its context; or else what was given instead.
    #[inline(always)]
    pub fn handle(self) -> Result<(Held<Entity>, usize), &'a Arg> {
        match self {
            Given::Handle(Ref { held, context }) => Ok((*held, context.get().address())),
            Given::Read(&Arg::Handle(held, owner)) => Ok((held, owner)),
            Given::Read(data) => Err(data),
        }
    }

    #[inline(always)]
    pub fn is_none(self) -> bool {
        matches!(self, Given::Read(Arg::None))
    }

    /// For what is rare enough to go by way of an `Arg`.
    #[inline(always)]
    pub fn with_arg<T>(self, work: impl FnOnce(&Arg) -> T) -> T {
        match self.handle() {
            Ok((held, owner)) => work(&Arg::Handle(held, owner)),
            Err(data) => work(data),
        }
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

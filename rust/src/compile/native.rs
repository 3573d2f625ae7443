//! A program in machine code, whichever backend made it: calls into it, and its variables.
#![allow(unsafe_code)]

use std::sync::Arc;

use super::Interface;
use super::call::{Datum, Engine, Shape, Signature, Stop};
use super::prepare::imports::Bindings;
use super::prepare::{FINISH, FIRST_EXPORT, START};
use super::runtime::{self, StackGuard};
use crate::ir::Result;

/// Machine code and data that were made of a `Prepared` module, and stay in place while this lives.
pub trait Image: Send + Sync {
    /// The address of the module's table.
    fn table(&self) -> usize;

    /// The address of a function that must run before any other.
    fn initializer(&self) -> Option<usize>;

    fn assembly(&self, function: &[u8]) -> Result<String>;
}

pub struct Native {
    // The code goes first, as it refers to the rest.
    image: Box<dyn Image>,
    interface: Arc<Interface>,
    addresses: Box<[usize]>,
    bindings: Bindings,
    guard: Option<Box<StackGuard>>,
}

/// One function of a program, which it keeps alive.
#[derive(Clone)]
pub struct Entry {
    program: Arc<Native>,
    function: usize,
    thunk: usize,
    frame_size: usize,
}

impl Entry {
    /// Calls the function on a frame that is laid out as its `Signature` says.
    #[inline]
    pub fn call(&self, frame: &mut [u64]) -> Result<(), Stop> {
        assert!(size_of_val(frame) >= self.frame_size);
        self.program.enter(self.thunk, self.function, frame.as_mut_ptr().cast())
    }

    pub(super) fn call_on_bytes(&self, frame: &mut [u8]) -> Result<(), Stop> {
        assert!(frame.len() >= self.frame_size && frame.as_ptr().cast::<u64>().is_aligned());
        self.program.enter(self.thunk, self.function, frame.as_mut_ptr())
    }

    /// The function's own address, if foreign code may call it with nothing in between.
    pub fn bare_address(&self) -> Option<usize> {
        self.program.guard.is_none().then_some(self.function)
    }
}

impl Native {
    pub(super) fn new(
        image: Box<dyn Image>,
        interface: Arc<Interface>,
        bindings: Bindings,
        guard: Option<Box<StackGuard>>,
    ) -> Native {
        let length = FIRST_EXPORT + 2 * interface.functions.len() + interface.variables.len();
        // SAFETY: `entries::add` made the table from this interface, and it is aligned as pointers are.
        let addresses = unsafe { std::slice::from_raw_parts(image.table() as *const usize, length) }.into();
        Native { image, interface, addresses, bindings, guard }
    }

    pub fn interface(&self) -> &Arc<Interface> {
        &self.interface
    }

    /// Whether it may write to C's standard output.
    pub fn prints(&self) -> bool {
        self.bindings.prints
    }

    pub fn assembly(&self, function: &[u8]) -> Result<String> {
        self.image.assembly(function)
    }

    pub fn entry(self: &Arc<Self>, function: &[u8]) -> Option<Entry> {
        let (signature, function, thunk) = self.find(function)?;
        Some(Entry { program: self.clone(), function, thunk, frame_size: signature.frame_size })
    }

    /// Runs the global constructors.
    pub fn start(&self) -> Result<(), Stop> {
        let functions = [self.image.initializer().unwrap_or(0), self.addresses[START]];
        functions.into_iter().filter(|&it| it != 0).try_for_each(|it| self.enter(it, 0, std::ptr::null_mut()))
    }

    #[inline]
    fn enter(&self, code: usize, argument: usize, frame: *mut u8) -> Result<(), Stop> {
        // SAFETY: `code` is this program's: a thunk with its function and frame, or a function that takes
        // at most `argument`.
        let outcome = unsafe { runtime::enter(code, argument, frame, self.guard.as_deref()) };
        if self.bindings.prints {
            runtime::flush_c_streams();
        }
        outcome
    }

    fn find(&self, function: &[u8]) -> Option<(&Signature, usize, usize)> {
        let (index, _, signature) = self.interface.functions.get_full(function)?;
        let at = FIRST_EXPORT + 2 * index;
        Some((signature.as_deref()?, self.addresses[at], self.addresses[at + 1]))
    }

    fn variable(&self, name: &[u8]) -> Result<(&Shape, *mut u8), Stop> {
        let found = self.interface.variables.get_full(name).and_then(|(index, _, variable)| {
            let address = self.addresses[FIRST_EXPORT + 2 * self.interface.functions.len() + index];
            Some((variable.shape.as_deref()?, address as *mut u8))
        });
        found.ok_or_else(|| Stop::out_of_reach(name))
    }
}

impl Engine for Native {
    fn call(&self, function: &[u8], arguments: Vec<Datum>) -> Result<Datum, Stop> {
        let (signature, function, thunk) = self.find(function).ok_or_else(|| Stop::out_of_reach(function))?;
        let mut words = vec![0u64; signature.frame_size / 8];
        // SAFETY: words are bytes, and only this view of them is used.
        let frame =
            unsafe { std::slice::from_raw_parts_mut(words.as_mut_ptr().cast::<u8>(), signature.frame_size) };
        for (argument, parameter) in arguments.iter().zip(&signature.parameters) {
            argument.write(&parameter.shape, &mut frame[parameter.offset..]);
        }
        self.enter(thunk, function, frame.as_mut_ptr())?;
        Ok(Datum::read(&signature.result, frame))
    }

    fn read_global(&self, global: &[u8]) -> Result<Datum, Stop> {
        let (shape, address) = self.variable(global)?;
        // SAFETY: the variable has this shape. It is copied first, as running code may be writing to it.
        let copy = unsafe { std::slice::from_raw_parts(address, shape.size) }.to_vec();
        Ok(Datum::read(shape, &copy))
    }

    fn write_global(&self, global: &[u8], value: Datum) -> Result<(), Stop> {
        let (shape, address) = self.variable(global)?;
        if self.interface.variables[global].is_constant {
            return Err(Stop::out_of_reach(global));
        }
        let mut bytes = vec![0; shape.size];
        value.write(shape, &mut bytes);
        // SAFETY: the variable has this shape, and is writable.
        unsafe { address.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }

    fn needs_finishing(&self) -> bool {
        self.addresses[FINISH] != 0 || self.bindings.exit_handlers.is_some()
    }

    fn finish(&self) -> Result<(), Stop> {
        let handlers = std::iter::from_fn(|| self.bindings.exit_handlers.as_ref()?.pop());
        let mut calls = handlers.chain([(self.addresses[FINISH], 0)]).filter(|&(function, _)| function != 0);
        calls.try_for_each(|(function, argument)| self.enter(function, argument, std::ptr::null_mut()))
    }
}

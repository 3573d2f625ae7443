//! A program in machine code, whichever generator made it: calls into it, and its variables.
#![allow(unsafe_code)]

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::AcqRel};

use super::bindings::Bindings;
use super::exit_handlers;
use super::explaining::Explainer;
use super::{Datum, Engine, Extent, Symbols, out_of_reach};
use crate::compile::interface::{Shape, Signature};
use crate::compile::{Artifact, Generator, Source, table, unmarked};
use crate::error;
use crate::ir::Result;
use crate::runtime::{self, Image, StackGuard, Stop, Watch};

pub struct Native {
    // The watch goes before the guard that it watches, and the code before what it refers to.
    _watch: Option<Watch>,
    pub(super) image: Image,
    pub(super) bindings: Bindings,
    artifact: Artifact,
    pub(super) explainer: Explainer,
    table: usize,
    /// The address of its own stack guard, or else of a linked program's; 0 if nothing that it runs is checked.
    guard: usize,
    /// Of the linked programs too.
    largest_frame: usize,
    prints: bool,
    /// Whether it, or a linked program, has anything to do at its end.
    needs_finishing: bool,
    /// Its owner, and each link from a program that has not finished. It finishes when there is none left.
    users: AtomicUsize,
}

/// One function of a program, which it keeps alive.
#[derive(Clone)]
pub struct Entry {
    pub(super) program: Arc<Native>,
    pub(super) function: usize,
    pub(super) thunk: usize,
    signature: Arc<Signature>,
    frame_size: usize,
}

/// One variable of a program, which it keeps alive.
#[derive(Clone)]
pub struct SharedVariable {
    pub(super) program: Arc<Native>,
    pub(super) address: usize,
    pub shape: Arc<Shape>,
    is_constant: bool,
}

impl SharedVariable {
    pub(super) fn extent(&self) -> Extent {
        Extent { bytes: self.shape.size, writable: !self.is_constant }
    }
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
        let is_lowered = self.signature.c_form.as_ref().is_none_or(|form| form.is_lowered);
        (self.program.guard == 0 && self.signature.has_c_convention && is_lowered).then_some(self.function)
    }

    pub(super) fn signature(&self) -> &Signature {
        &self.signature
    }

    pub(super) fn generator(&self) -> Generator {
        self.program.artifact.generator
    }
}

impl Native {
    /// `symbols` must give the artifact's supplies, and the buffers among them must outlive the result.
    /// Nothing runs until `start`.
    pub fn load(artifact: Artifact, source: Arc<Source>, symbols: Symbols) -> Result<Arc<Native>> {
        let (image, bindings) = Bindings::load(&artifact, symbols)?;
        let table = image
            .export(table::NAME.as_bytes())
            .ok_or_else(|| error!(Internal, "the object has no table"))?;
        let linked = || bindings.linked.iter();
        let mut native = Native {
            _watch: None,
            guard: linked().map(|it| it.guard).find(|&guard| guard != 0).unwrap_or(0),
            largest_frame: linked()
                .map(|it| it.largest_frame)
                .fold(artifact.largest_frame as usize, usize::max),
            prints: artifact.prints || linked().any(|it| it.prints),
            needs_finishing: bindings.exit_handlers.is_some() || linked().any(|it| it.needs_finishing),
            users: AtomicUsize::new(1),
            image,
            bindings,
            artifact,
            explainer: Explainer::new(source),
            table,
        };
        let calls = |test: fn(&[u8]) -> bool| {
            native.artifact.needs.declared.iter().any(|need| need.is_required && test(unmarked(&need.name)))
        };
        let (stays, has_keys) = (calls(runtime::keeps_pointers_for_good), calls(exit_handlers::makes_keys));
        native.needs_finishing |= has_keys || native.address(table::FINISH) != 0;
        if native.needs_finishing {
            native.bindings.exit_handlers.get_or_insert_default();
        }
        if let own @ 1.. = native.address(table::GUARD) {
            native.guard = own;
            let guard = native.guard().expect("it was just set");
            guard.set_largest_frame(native.largest_frame);
            // SAFETY: the watch is dropped before the image.
            native._watch = native.artifact.checks_stack.then(|| unsafe { guard.watch() });
        }
        let native = Arc::new(native);
        if let Some(handlers) = &native.bindings.exit_handlers {
            handlers.program.get_or_init(|| Arc::downgrade(&native));
            runtime::finish_at_process_exit(Arc::<Native>::downgrade(&native));
        }
        native.image.set_program(Arc::<Native>::downgrade(&native));
        if stays {
            native.keep_loaded();
        }
        Ok(native)
    }

    /// Its code and data stay until the process ends. It still finishes when its users have gone.
    pub fn keep_loaded(self: &Arc<Self>) {
        std::mem::forget(self.clone());
    }

    pub fn artifact(&self) -> &Artifact {
        &self.artifact
    }

    /// Each function's name and code, for a profiler. No later program's code then gets those addresses.
    pub fn functions_for_profiler(&self) -> Result<Vec<(Vec<u8>, std::ops::Range<usize>)>> {
        self.image.functions_for_profiler(&self.artifact.object)
    }

    /// Whether it may write to C's standard output.
    pub fn prints(&self) -> bool {
        self.prints
    }

    pub fn entry(self: &Arc<Self>, function: &[u8]) -> Option<Entry> {
        let (signature, function, thunk) = self.find_function(function)?;
        let frame_size = signature.frame_size;
        Some(Entry { program: self.clone(), function, thunk, signature: signature.clone(), frame_size })
    }

    pub fn variable(self: &Arc<Self>, name: &[u8]) -> Option<SharedVariable> {
        let (index, _, variable) = self.artifact.interface.variables.get_full(name)?;
        let (shape, address) = (variable.shape.clone()?, self.variable_address(index));
        Some(SharedVariable { program: self.clone(), address, shape, is_constant: variable.is_constant })
    }

    /// Whether `start` runs any of the user's code.
    pub fn runs_at_start(&self) -> bool {
        self.address(table::START) != 0 || !self.image.ifuncs.is_empty()
    }

    /// Finishes the variables, asks the ifuncs' resolvers, and runs the global constructors.
    pub fn start(&self) -> Result<(), Stop> {
        self.run_all(self.image.export(table::INITIALIZER.as_bytes()).map(|function| (function, 0)))?;
        // SAFETY: the resolvers are this program's.
        self.image.ifuncs.iter().try_for_each(|ifunc| unsafe { ifunc.resolve(self.guard()) })?;
        self.run_all([(self.address(table::START), 0)])?;
        self.linked_to_finish().for_each(|linked| _ = linked.users.fetch_add(1, AcqRel));
        Ok(())
    }

    fn linked_to_finish(&self) -> impl Iterator<Item = &Native> {
        self.bindings.linked.iter().map(|linked| &**linked).filter(|linked| linked.needs_finishing)
    }

    /// If it was finishing already, only the handlers that have not had their turn are left.
    pub(super) fn finish_now(&self, status: i32) -> Result<(), Stop> {
        match self.users.swap(0, AcqRel) {
            0 => self.run_exit_handlers(None, status),
            _ => self.run_destructors(status),
        }
    }

    fn run_destructors(&self, status: i32) -> Result<(), Stop> {
        self.run_exit_handlers(Some(std::thread::current().id()), status)
            .and_then(|()| self.run_exit_handlers(None, status))
            .and_then(|()| self.run_all([(self.address(table::FINISH), 0)]))
    }

    /// Calls each function that is not null with its argument.
    fn run_all(&self, calls: impl IntoIterator<Item = (usize, usize)>) -> Result<(), Stop> {
        let mut calls = calls.into_iter().filter(|&(function, _)| function != 0);
        calls.try_for_each(|(function, argument)| self.enter(function, argument, std::ptr::null_mut()))
    }

    #[inline]
    fn guard(&self) -> Option<&StackGuard> {
        // SAFETY: null, or two aligned words in the data of this program or of one that it keeps alive.
        unsafe { (self.guard as *const StackGuard).as_ref() }
    }

    #[inline]
    pub(super) fn enter(&self, code: usize, argument: usize, frame: *mut u8) -> Result<(), Stop> {
        // SAFETY: `code` is this program's: a thunk with its function and frame, or a function that takes
        // at most these two words.
        let outcome = unsafe { runtime::enter(code, argument, frame, self.guard()) };
        if self.prints {
            runtime::flush_c_streams();
        }
        if let Err(Stop::Exit(status)) = outcome {
            self.bindings.exit_handlers.iter().for_each(|handlers| handlers.set_status(status));
        }
        outcome
    }

    fn address(&self, place: usize) -> usize {
        // SAFETY: the table was made from this interface, and is aligned as pointers are.
        unsafe { (self.table as *const usize).add(place).read() }
    }

    fn find_function(&self, function: &[u8]) -> Option<(&Arc<Signature>, usize, usize)> {
        let (index, _, signature) = self.artifact.interface.functions.get_full(function)?;
        let place = table::function_place(index);
        Some((signature.as_ref()?, self.address(place), self.address(place + 1)))
    }

    fn variable_address(&self, index: usize) -> usize {
        self.address(table::variable_place(&self.artifact.interface, index))
    }

    fn find_value(&self, name: &[u8]) -> Result<(&Shape, *mut u8), Stop> {
        let found = self.artifact.interface.variables.get_full(name);
        let found = found
            .and_then(|(index, _, it)| Some((it.value_shape()?, self.variable_address(index) as *mut u8)));
        found.ok_or_else(|| out_of_reach(name))
    }
}

impl Engine for Native {
    fn call(&self, function: &[u8], arguments: Vec<Datum>) -> Result<Datum, Stop> {
        let (signature, function, thunk) =
            self.find_function(function).ok_or_else(|| out_of_reach(function))?;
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
        let (shape, address) = self.find_value(global)?;
        // SAFETY: the variable has this shape. It is copied first, as running code may be writing to it.
        let copy = unsafe { std::slice::from_raw_parts(address, shape.size) }.to_vec();
        Ok(Datum::read(shape, &copy))
    }

    fn write_global(&self, global: &[u8], value: Datum) -> Result<(), Stop> {
        let (shape, address) = self.find_value(global)?;
        if self.artifact.interface.variables[global].is_constant {
            return Err(out_of_reach(global));
        }
        let mut bytes = vec![0; shape.size];
        value.write(shape, &mut bytes);
        // SAFETY: the variable has this shape, and is writable.
        unsafe { address.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }

    fn needs_finishing(&self) -> bool {
        self.needs_finishing
    }

    fn part_from_other_threads(&self) {
        self.bindings.exit_handlers.iter().for_each(|handlers| handlers.part_from_other_threads());
    }

    /// Python's collector finalises in any order, and a caller's destructors may still call its callees.
    fn finish(&self) -> Result<(), Stop> {
        let (mut released, mut outcome) = (vec![self], Ok(()));
        let status = self.bindings.exit_handlers.as_ref().map_or(0, |handlers| handlers.status());
        while let Some(program) = released.pop() {
            if program.users.fetch_sub(1, AcqRel) == 1 {
                outcome = outcome.and(program.run_destructors(status));
                released.extend(program.linked_to_finish());
            }
        }
        outcome
    }
}

//! A program in machine code, whichever generator made it: calls into it, and its variables.
#![allow(unsafe_code)]

use std::sync::Arc;
use std::sync::atomic::{
    AtomicUsize,
    Ordering::{AcqRel, Acquire, Relaxed},
};

use super::bindings::Bindings;
use super::exit_handlers;
use super::explaining::Explainer;
use super::{Datum, Engine, Extent, Object, Symbol, Symbols, out_of_reach};
use crate::compile::interface::{Shape, Signature};
use crate::compile::{Artifact, Generator, ImportKind, Source, table, unmarked};
use crate::error;
use crate::ir::Result;
use crate::ir::ndarray::{ALLOCATE, RAISE};
use crate::runtime::{self, Image, Imported, Known, Objects, StackGuard, Stop, Watch};

pub struct Native {
    // The watch goes before the guard that it watches, and the code before what it refers to.
    _watch: Option<Watch>,
    /// Present if its memory is checked, and it has globals or blocks that need records.
    objects: Option<Box<Objects>>,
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
    /// Whether it, or a linked program, makes arrays or raises exceptions, so that each call must go through `enter`.
    needs_host: bool,
    /// Whether it, or a linked program, has anything to do at its end.
    needs_finishing: bool,
    /// Its owner, and each link from a program that has not finished. It finishes when there is none left.
    users: AtomicUsize,
    pub(super) running_threads: AtomicUsize,
}

/// One function of a program, which it keeps alive.
#[derive(Clone)]
pub struct Entry {
    pub(super) program: Arc<Native>,
    pub(super) function: usize,
    pub(super) thunk: usize,
    /// What the thunk calls: the function, or its body that takes records.
    pub(super) code: usize,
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
    /// Its record, if it has one.
    record: Option<usize>,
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
        self.program.enter(self.thunk, self.code, frame.as_mut_ptr().cast())
    }

    pub(super) fn call_on_bytes(&self, frame: &mut [u8]) -> Result<(), Stop> {
        assert!(frame.len() >= self.frame_size && frame.as_ptr().cast::<u64>().is_aligned());
        self.program.enter(self.thunk, self.code, frame.as_mut_ptr())
    }

    /// The function's own address, if foreign code may call it with nothing in between.
    pub fn bare_address(&self) -> Option<usize> {
        let is_lowered = self.signature.c_form.as_ref().is_none_or(|form| form.is_lowered);
        let is_bare = self.program.guard == 0 && !self.program.needs_host;
        (is_bare && self.signature.has_c_convention && is_lowered).then_some(self.function)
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
    pub fn load(artifact: Artifact, source: Arc<Source>, mut symbols: Symbols) -> Result<Arc<Native>> {
        let (image, bindings) = Bindings::load(&artifact, &mut symbols)?;
        let table = image
            .export(table::NAME.as_bytes())
            .ok_or_else(|| error!(Internal, "the object has no table"))?;
        let linked = || bindings.linked.iter();
        let mut native = Native {
            _watch: None,
            objects: None,
            guard: linked().map(|it| it.guard).find(|&guard| guard != 0).unwrap_or(0),
            largest_frame: linked()
                .map(|it| it.largest_frame)
                .fold(artifact.largest_frame as usize, usize::max),
            prints: artifact.prints || linked().any(|it| it.prints),
            needs_host: linked().any(|it| it.needs_host)
                || artifact
                    .needs
                    .declared
                    .iter()
                    .any(|it| [ALLOCATE, RAISE].map(str::as_bytes).contains(&&*it.name)),
            needs_finishing: bindings.exit_handlers.is_some() || linked().any(|it| it.needs_finishing),
            users: AtomicUsize::new(1),
            running_threads: AtomicUsize::new(0),
            image,
            bindings,
            artifact,
            explainer: Explainer::new(source),
            table,
        };
        if let (Some(manifest), array @ 1..) = (&native.artifact.objects, native.address(table::RECORDS)) {
            // SAFETY: the table gives the manifest's array, and the objects go before the code does.
            native.objects =
                Some(unsafe { Objects::new(manifest, array, |it| native.imported(it, &symbols)) });
        }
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
            native._watch = native.artifact.checks_stack.then(|| unsafe { Watch::new(guard) });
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

    fn imported(&self, import: u32, symbols: &Symbols) -> Imported {
        let ImportKind::Address(name) = &self.artifact.imports[import as usize].kind else {
            return Imported::Foreign;
        };
        match symbols.given.get(name) {
            Some(Symbol::Function(entry)) if entry.code != entry.function => Imported::Body(entry.code),
            Some(&Symbol::Variable(SharedVariable { record: Some(word), .. })) => Imported::Variable(word),
            given => given.and_then(Symbol::data).map_or(Imported::Foreign, |(_, extent)| Imported::Buffer {
                bytes: extent.bytes,
                is_writable: extent.writable,
            }),
        }
    }

    /// The objects, and among their globals the exported variable with this number.
    fn object_of(&self, variable: usize) -> Option<(&Objects, u32)> {
        let exported = &self.artifact.objects.as_ref()?.exported;
        let found = exported.binary_search_by_key(&variable, |it| it.0 as usize).ok()?;
        Some((self.objects.as_deref()?, exported[found].1))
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
        let (signature, [function, thunk, code]) = self.find_function(function)?;
        let frame_size = signature.frame_size;
        Some(Entry { program: self.clone(), function, thunk, code, signature: signature.clone(), frame_size })
    }

    pub fn variable(self: &Arc<Self>, name: &[u8]) -> Option<SharedVariable> {
        let (index, _, variable) = self.artifact.interface.variables.get_full(name)?;
        let (shape, address) = (variable.shape.clone()?, self.variable_address(index));
        let record = self.object_of(index).map(|(objects, global)| objects.share(global));
        Some(SharedVariable {
            program: self.clone(),
            address,
            shape,
            record,
            is_constant: variable.is_constant,
        })
    }

    /// The address of an exported function or variable itself. Foreign code may then write to the variable.
    pub fn bare_address(self: &Arc<Self>, name: &[u8]) -> Option<usize> {
        match self.artifact.interface.functions.get_index_of(name) {
            Some(index) => Some(self.address(table::function_place(index))),
            None => self.variable(name).map(|it| it.address),
        }
    }

    /// Whether `start` runs any of the user's code.
    pub fn runs_at_start(&self) -> bool {
        self.address(table::START) != 0 || !self.image.ifuncs.is_empty()
    }

    /// Finishes the variables, asks the ifuncs' resolvers, and runs the global constructors.
    pub fn start(&self) -> Result<(), Stop> {
        self.run_all(self.image.export(table::INITIALIZER.as_bytes()).map(|function| (function, 0)))?;
        self.objects
            .iter()
            .zip(&self.artifact.objects)
            .for_each(|(objects, manifest)| objects.start(manifest));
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
        if self.bindings.exit_handlers.as_ref().is_some_and(|it| it.is_cut_short.load(Relaxed)) {
            return Ok(());
        }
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
        // SAFETY: null, or the aligned words of a guard in the data of this program or of one that it keeps alive.
        unsafe { (self.guard as *const StackGuard).as_ref() }
    }

    #[inline]
    pub(super) fn enter(&self, code: usize, argument: usize, frame: *mut u8) -> Result<(), Stop> {
        // SAFETY: `code` is this program's: a thunk with its function and frame, or a function that takes
        // at most these two words.
        let mut outcome = unsafe { runtime::enter(code, argument, frame, self.guard()) };
        if self.prints {
            runtime::flush_c_streams();
        }
        match (&mut outcome, &self.bindings.exit_handlers) {
            // Without unwind tables, nothing has told whose place it is.
            (Err(Stop::Trap(trap)), _) if self.bindings.linked.is_empty() => _ = trap.find_place_in(self),
            (Err(Stop::Exit(status)), Some(handlers)) => handlers.set_status(*status),
            (Err(Stop::ExitAtOnce(_)), Some(handlers)) => handlers.is_cut_short.store(true, Relaxed),
            _ => {}
        }
        outcome
    }

    fn address(&self, place: usize) -> usize {
        // SAFETY: the table was made from this interface, and is aligned as pointers are.
        unsafe { (self.table as *const usize).add(place).read() }
    }

    fn find_function(&self, function: &[u8]) -> Option<(&Arc<Signature>, [usize; 3])> {
        let (index, _, signature) = self.artifact.interface.functions.get_full(function)?;
        let place = table::function_place(index);
        Some((signature.as_ref()?, [0, table::THUNK, table::CODE].map(|it| self.address(place + it))))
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
        let (signature, [_, thunk, code]) =
            self.find_function(function).ok_or_else(|| out_of_reach(function))?;
        let mut words = vec![0u64; signature.frame_size / 8];
        // SAFETY: words are bytes, and only this view of them is used.
        let frame =
            unsafe { std::slice::from_raw_parts_mut(words.as_mut_ptr().cast::<u8>(), signature.frame_size) };
        for (mut argument, parameter) in arguments.into_iter().zip(&signature.parameters) {
            argument.write(&parameter.shape, &mut frame[parameter.offset..]);
            if parameter.shape.has_pointer() {
                argument.write_records(
                    &parameter.shape,
                    &mut frame[signature.argument_records + parameter.offset..],
                );
            }
        }
        self.enter(thunk, code, frame.as_mut_ptr())?;
        let mut result = Datum::read(&signature.result, frame);
        result.for_each_loose_pointer(&signature.result, signature.result_records, &mut |at, pointer| {
            let word = usize::from_ne_bytes(*frame[at..].first_chunk().expect("it is within the frame"));
            // SAFETY: that part of the frame was zero, and a thunk writes only records there.
            pointer.object =
                unsafe { Known::of(pointer.address, word) }.map_or(Object::Unknown, Object::Known);
        });
        Ok(result)
    }

    fn read_global(&self, global: &[u8]) -> Result<Datum, Stop> {
        let (shape, address) = self.find_value(global)?;
        // SAFETY: the variable has this shape. It is copied first, as running code may be writing to it.
        let copy = unsafe { std::slice::from_raw_parts(address, shape.size) }.to_vec();
        let mut value = Datum::read(shape, &copy);
        if let Some((objects, number)) =
            self.artifact.interface.variables.get_index_of(global).and_then(|it| self.object_of(it))
        {
            value.for_each_pointer(shape, 0, &mut |at, pointer| {
                pointer.object =
                    objects.known_at(number, at, pointer.address).map_or(Object::Unknown, Object::Known);
            });
        }
        Ok(value)
    }

    fn write_global(&self, global: &[u8], mut value: Datum) -> Result<(), Stop> {
        let (shape, address) = self.find_value(global)?;
        if self.artifact.interface.variables[global].is_constant {
            return Err(out_of_reach(global));
        }
        let mut bytes = vec![0; shape.size];
        value.write(shape, &mut bytes);
        if let Some((objects, number)) =
            self.artifact.interface.variables.get_index_of(global).and_then(|it| self.object_of(it))
        {
            // SAFETY: the word of an `Object` is a record's address, or 0.
            value.for_each_pointer(shape, 0, &mut |at, it| unsafe {
                objects.note_write(number, at, it.address, it.object.word())
            });
        }
        // SAFETY: the variable has this shape, and is writable.
        unsafe { address.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }

    fn follows_pointers(&self) -> bool {
        self.artifact.objects.is_some()
    }

    fn points_into(&self, buffers: &[std::ops::Range<usize>]) -> Vec<bool> {
        // A thread may hold a pointer in a register.
        if self.running_threads.load(Acquire) > 0 {
            return vec![true; buffers.len()];
        }
        self.objects.as_ref().map_or_else(|| vec![false; buffers.len()], |it| it.points_into(buffers))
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

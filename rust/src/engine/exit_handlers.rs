//! Takes the place of `atexit` and its kin, as the C library would call a handler long after its code had gone.

use std::any::Any;
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};
use std::thread::ThreadId;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Callback, Datum, Native};
use crate::compile::Place;
use crate::compile::interface::Signature;
use crate::num::Int;
use crate::runtime::{self, ForkAware, Residency, Resident, Stop};

/// Only its address counts, as an argument of `__cxa_atexit`.
pub const HANDLE: &[u8] = b"__dso_handle";

fn is_for_one_thread(name: &[u8]) -> bool {
    matches!(name, b"__cxa_thread_atexit" | b"__cxa_thread_atexit_impl")
}

pub fn is_registrar(name: &[u8]) -> bool {
    matches!(name, b"atexit" | b"__cxa_atexit" | b"on_exit") || is_for_one_thread(name)
}

/// Whether it takes a destructor for the end of each thread.
pub fn makes_keys(name: &[u8]) -> bool {
    matches!(name, b"pthread_key_create" | b"__pthread_key_create" | b"tss_create")
}

struct Handler {
    function: usize,
    argument: usize,
    /// One from `on_exit` takes the status first.
    takes_status: bool,
    /// The images that the two point into. If one goes first, the handler is dropped.
    images: [Option<Residency>; 2],
}

#[derive(Default)]
pub struct ExitHandlers {
    /// For the end of a thread, or with `None` of the program.
    waiting: ForkAware<FxHashMap<Option<ThreadId>, Vec<Handler>>>,
    /// Held by a thread that is ending, while it runs its handlers.
    ending: ForkAware<()>,
    /// Set once other threads are to run no more of the program's code as they end.
    has_parted: AtomicBool,
    /// What the program last gave to `exit`.
    status: AtomicI32,
    /// Set once it has called `_exit` or `quick_exit`.
    pub is_cut_short: AtomicBool,
    pub program: OnceLock<Weak<Native>>,
}

thread_local! {
    static IS_ENDING: Cell<bool> = const { Cell::new(false) };
}

impl ExitHandlers {
    pub fn status(&self) -> i32 {
        self.status.load(Relaxed)
    }

    pub fn set_status(&self, status: i32) {
        self.status.store(status, Relaxed);
    }

    /// Takes the handlers, latest first, and also those that are added meanwhile.
    fn drain(&self, thread: Option<ThreadId>) -> impl Iterator<Item = Handler> {
        std::iter::from_fn(move || {
            let mut waiting = self.waiting.lock()?;
            let handler = waiting.get_mut(&thread)?.pop();
            if handler.is_none() {
                waiting.remove(&thread);
            }
            handler
        })
    }

    /// Waits for a thread that is running its handlers, and drops those of all other threads but this one.
    /// Python's `join` returns before a thread has run them, and they may use what is about to go.
    pub fn part_from_other_threads(&self) {
        let _no_thread_is_ending = (!IS_ENDING.get()).then(|| self.ending.lock());
        self.has_parted.store(true, Relaxed);
        let this = std::thread::current().id();
        if let Some(mut waiting) = self.waiting.lock() {
            waiting.retain(|thread, _| thread.is_none_or(|it| it == this));
        }
    }

    fn add(self: &Arc<Self>, thread: Option<ThreadId>, handler: Handler) -> Result<(), Stop> {
        let mut waiting = self.waiting.lock().ok_or_else(Stop::lost_at_fork)?;
        if thread.is_some() && !waiting.contains_key(&thread) {
            let this = self.clone();
            runtime::at_thread_exit(self.program.get().cloned().unwrap_or_default(), move |program| {
                this.while_thread_ends(|| program.run_exit_handlers(thread, 0));
            });
        }
        waiting.entry(thread).or_default().push(handler);
        Ok(())
    }

    fn while_thread_ends(&self, work: impl FnOnce() -> Result<(), Stop>) {
        IS_ENDING.set(true);
        let _ending = self.ending.lock();
        work().unwrap_or_else(runtime::report);
    }

    /// A caller ends before the programs that it calls. So a handler that needs one of this program's callers
    /// waits with that caller's own.
    fn home_of(self: &Arc<Self>, handler: &Handler) -> Arc<ExitHandlers> {
        let owners = handler.images.iter().flatten().filter_map(Residency::program);
        let owners = owners.filter_map(|it| (it as Arc<dyn Any + Send + Sync>).downcast::<Native>().ok());
        owners.fold(self.clone(), |home, owner| match &owner.bindings.exit_handlers {
            Some(own) if !Arc::ptr_eq(own, &home) && owner.links_to(&home) => own.clone(),
            _ => home,
        })
    }
}

impl Native {
    pub(super) fn run_exit_handlers(&self, thread: Option<ThreadId>, status: i32) -> Result<(), Stop> {
        for handler in self.bindings.exit_handlers.iter().flat_map(|handlers| handlers.drain(thread)) {
            let Handler { function, argument, takes_status, images } = handler;
            let _kept_loaded = images.each_ref().map(|image| image.as_ref()?.program());
            if images.iter().flatten().all(Residency::is_loaded) {
                let (first, second) = if takes_status { (status as usize, argument) } else { (argument, 0) };
                self.enter(function, first, second as *mut u8)?;
            }
        }
        Ok(())
    }

    /// Whether it uses the program that has these handlers, itself or through others.
    fn links_to(&self, handlers: &Arc<ExitHandlers>) -> bool {
        let (mut pending, mut seen) = (vec![self], FxHashSet::default());
        while let Some(program) = pending.pop() {
            if program.bindings.exit_handlers.as_ref().is_some_and(|it| Arc::ptr_eq(it, handlers)) {
                return true;
            }
            let linked = program.bindings.linked.iter().filter(|it| seen.insert(Arc::as_ptr(it)));
            pending.extend(linked.map(|it| &**it));
        }
        false
    }
}

impl Resident for Native {
    fn running_threads(&self) -> &AtomicUsize {
        &self.running_threads
    }

    fn describe_place(&self, place: u32) -> Option<Place> {
        self.explainer.place(self.artifact(), place)
    }

    fn functions_at(&self, calls: &[usize]) -> Vec<String> {
        self.explainer.functions_at(self.artifact(), &self.image, calls)
    }

    fn finish_with_process(&self, status: i32) {
        self.finish_now(status).unwrap_or_else(runtime::report);
    }

    fn call_at_thread_end(&self, function: usize, argument: usize) {
        let none_of_its_own = ExitHandlers::default();
        let handlers = self.bindings.exit_handlers.as_deref().unwrap_or(&none_of_its_own);
        handlers.while_thread_ends(|| match handlers.has_parted.load(Relaxed) {
            true => Ok(()),
            false => self.enter(function, argument, std::ptr::null_mut()),
        });
    }
}

/// One of the functions that `is_registrar` knows.
pub struct Registrar(pub Arc<ExitHandlers>);

impl Callback for Registrar {
    fn call(&self, signature: &Signature, arguments: Vec<Datum>) -> Result<Datum, Stop> {
        let address =
            |index: usize| if let Some(Datum::Pointer(it)) = arguments.get(index) { it.address } else { 0 };
        if address(0) != 0 {
            let thread = is_for_one_thread(signature.name.as_bytes()).then(|| std::thread::current().id());
            let handler = Handler {
                function: address(0),
                argument: address(1),
                takes_status: signature.name == "on_exit",
                images: [address(0), address(1)].map(runtime::residency_at),
            };
            self.0.home_of(&handler).add(thread, handler)?;
        }
        Ok(if signature.result.bits() == 32 { Datum::Int(Int::zero(32)) } else { Datum::Void })
    }
}

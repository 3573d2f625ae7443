//! Takes the place of `atexit` and its kin, as the C library would call a handler long after its code had gone.

use std::cell::Cell;
use std::sync::{Arc, OnceLock, Weak};
use std::thread::ThreadId;

use rustc_hash::FxHashMap;

use super::{Callback, Datum, Native};
use crate::compile::interface::Signature;
use crate::num::Int;
use crate::runtime::{self, ForkAware, Stop};

/// Only its address counts, as an argument of `__cxa_atexit`.
pub const HANDLE: &[u8] = b"__dso_handle";

fn is_for_one_thread(name: &[u8]) -> bool {
    matches!(name, b"__cxa_thread_atexit" | b"__cxa_thread_atexit_impl")
}

pub fn is_registrar(name: &[u8]) -> bool {
    matches!(name, b"atexit" | b"__cxa_atexit") || is_for_one_thread(name)
}

/// A function and its argument.
type Handler = (usize, usize);

#[derive(Default)]
pub struct ExitHandlers {
    /// For the end of a thread, or with `None` of the program.
    waiting: ForkAware<FxHashMap<Option<ThreadId>, Vec<Handler>>>,
    /// Held by a thread that is ending, while it runs its handlers.
    ending: ForkAware<()>,
    pub program: OnceLock<Weak<Native>>,
}

thread_local! {
    static IS_ENDING: Cell<bool> = const { Cell::new(false) };
}

impl ExitHandlers {
    /// Takes the handlers, latest first, and also those that are added meanwhile.
    pub fn drain(&self, thread: Option<ThreadId>) -> impl Iterator<Item = Handler> {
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
                IS_ENDING.set(true);
                let _ending = this.ending.lock();
                if let (Err(stop), Some(report)) =
                    (program.run_exit_handlers(thread), runtime::THREAD_REPORTER.get())
                {
                    report(stop);
                }
            });
        }
        waiting.entry(thread).or_default().push(handler);
        Ok(())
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
            self.0.add(thread, (address(0), address(1)))?;
        }
        Ok(if signature.result.bits() == 32 { Datum::Int(Int::zero(32)) } else { Datum::Void })
    }

    fn report(&self, _: Stop) {}
}

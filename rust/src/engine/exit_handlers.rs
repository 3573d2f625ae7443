//! Takes the place of `atexit` and its kin, as the C library would call a handler long after its code had gone.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::thread::ThreadId;

use rustc_hash::FxHashMap;

use super::{Callback, Datum, Native};
use crate::compile::interface::Signature;
use crate::num::Int;
use crate::runtime::{self, Stop};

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
    waiting: Mutex<FxHashMap<Option<ThreadId>, Vec<Handler>>>,
    pub program: OnceLock<Weak<Native>>,
}

impl ExitHandlers {
    fn waiting(&self) -> MutexGuard<'_, FxHashMap<Option<ThreadId>, Vec<Handler>>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes the handlers, latest first, and also those that are added meanwhile.
    pub fn drain(&self, thread: Option<ThreadId>) -> impl Iterator<Item = Handler> {
        std::iter::from_fn(move || {
            let mut waiting = self.waiting();
            let handler = waiting.get_mut(&thread)?.pop();
            if handler.is_none() {
                waiting.remove(&thread);
            }
            handler
        })
    }

    /// Drops the handlers of threads that outlive the program.
    pub fn forget(&self) {
        self.waiting().clear();
    }

    fn add(&self, thread: Option<ThreadId>, handler: Handler) {
        let mut waiting = self.waiting();
        if thread.is_some() && !waiting.contains_key(&thread) {
            let program = self.program.get().cloned().unwrap_or_default();
            // A handler that traps has nobody to tell, and ends only that thread's handlers.
            runtime::at_thread_exit(move || drop(program.upgrade().map(|it| it.run_exit_handlers(thread))));
        }
        waiting.entry(thread).or_default().push(handler);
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
            self.0.add(thread, (address(0), address(1)));
        }
        Ok(if signature.result.bits() == 32 { Datum::Int(Int::zero(32)) } else { Datum::Void })
    }

    fn report(&self, _: Stop) {}
}

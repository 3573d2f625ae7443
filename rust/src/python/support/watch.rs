//! What happens at a checkpoint: long work stops for a signal whose handler raises, or for lack of memory.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use pyo3::prelude::*;

use super::errors::Failure;
use super::memory;
use crate::ir::{URGENT, WATCHER, Watcher, checkpoint_for};

/// Each look at the signals takes the GIL.
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
enum Signals {
    /// This thread may not run Python now, or is not the one that handles signals.
    Ignored,
    /// The clock is first read at a checkpoint, which short work never reaches.
    Watched,
    NextLook(Instant),
}

thread_local! {
    static SIGNALS: Cell<Signals> = const { Cell::new(Signals::Ignored) };
}

pub fn install() {
    memory::replenish();
    WATCHER.get_or_init(|| Watcher { memory: watch_memory, signals: watch_signals });
}

/// Runs `work`, on a thread that has let go of the GIL, so that signal handlers get their turn.
pub fn with_signals<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(Signals);
    impl Drop for Restore {
        fn drop(&mut self) {
            SIGNALS.set(self.0);
        }
    }
    let _outer = Restore(SIGNALS.replace(Signals::Watched));
    memory::in_small_pages(work)
}

/// Runs long work that needs no context's lock, while other threads run.
pub fn apart<T: Send>(py: Python<'_>, work: impl FnOnce() -> T + Send) -> PyResult<T> {
    py.detach(|| with_signals(|| catch_unwind(AssertUnwindSafe(work))))
        .map_err(|payload| Failure::from_panic(payload).raise(py))
}

/// For the end of an edit. If the work was long, a signal that came since the last look still undoes it.
pub fn last_look() {
    if let Signals::NextLook(_) = SIGNALS.get() {
        look_at_signals();
    }
}

/// As `checkpoint_for`, where no work is under way that could be unwound.
pub fn check_room_for(bytes: usize) -> PyResult<()> {
    catch_unwind(|| checkpoint_for(bytes))
        .map_err(|stop| Python::attach(|py| Failure::from_panic(stop).raise(py)))
}

fn watch_memory(bytes: usize) {
    let is_urgent = URGENT.load(Relaxed) && URGENT.swap(false, Relaxed);
    if (is_urgent && !memory::replenish()) || (bytes > 0 && !memory::has_room_for(bytes)) {
        resume_unwind(Box::new(Failure::OutOfMemory));
    }
}

fn watch_signals() {
    match SIGNALS.get() {
        Signals::Ignored => {}
        Signals::Watched => SIGNALS.set(Signals::NextLook(Instant::now() + BETWEEN_LOOKS)),
        Signals::NextLook(due) if Instant::now() < due => {}
        Signals::NextLook(_) => look_at_signals(),
    }
}

fn look_at_signals() {
    // A handler may use irpy, holding the GIL.
    SIGNALS.set(Signals::Ignored);
    let look = |py: Python<'_>| {
        py.check_signals()?;
        let threading = py.import("threading")?;
        threading.call_method0("main_thread")?.getattr("ident")?.eq(threading.call_method0("get_ident")?)
    };
    match Python::try_attach(look) {
        Some(Ok(true)) => SIGNALS.set(Signals::NextLook(Instant::now() + BETWEEN_LOOKS)),
        Some(Ok(false)) | None => {}
        Some(Err(error)) => resume_unwind(Box::new(Failure::Raised(error))),
    }
}

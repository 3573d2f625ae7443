//! Errors that can't be returned to Python, since foreign code lies in between. Each waits for the caller to go on.
#![allow(unsafe_code, reason = "PyO3 has no exceptions for later")]

use std::cell::Cell;
use std::ffi::{c_int, c_long, c_void};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use pyo3::exceptions::{PyBaseException, PyGeneratorExit};
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyCFunction, PyDict, PyType};

use super::{evaluator, knows_thread, report};
use crate::python::run::stop_to_error;
use crate::runtime::{self, Stop};

unsafe extern "C" {
    safe fn PyThread_get_thread_ident() -> c_long;
}

/// The instruction that Python code on this thread is at. The frame's address is only compared.
#[derive(Clone, Copy, PartialEq)]
pub struct Position {
    frame: usize,
    instruction: c_int,
}

impl Position {
    pub fn current(_attached: Python<'_>) -> Option<Position> {
        // SAFETY: this thread is attached, and a frame that runs is live.
        unsafe {
            let frame = ffi::PyEval_GetFrame();
            (!frame.is_null())
                .then(|| Position { frame: frame as usize, instruction: ffi::PyFrame_GetLasti(frame) })
        }
    }
}

/// An error that Python raises on this thread when it next looks for signals.
pub struct Waiting {
    /// The carrier takes it out. It may live until the next collection, and must not keep the error's frames that long.
    cargo: Arc<Mutex<Option<Cargo>>>,
    /// Python takes only a class for this, so this one gives the error in place of an instance.
    carrier: Py<PyAny>,
    /// The references to the carrier, but for Python's while it waits.
    references: isize,
    pub is_interrupt: bool,
    /// Where the foreign code was called.
    pub caller: Position,
    /// The error's address, to know it by once it is raised.
    pub identity: usize,
}

struct Cargo {
    error: Py<PyBaseException>,
    /// How many traps came after it.
    others: usize,
}

impl Cargo {
    fn into_error(self, py: Python<'_>) -> PyErr {
        let error = self.error.into_bound(py);
        if self.others > 0 {
            error.call_method1("add_note", (runtime::words_for_others(self.others),)).ok();
        }
        PyErr::from_value(error.into_any())
    }
}

/// A thread's place for its error.
struct Place(Cell<Option<Waiting>>);

thread_local! {
    static PLACE: Place = const { Place(Cell::new(None)) };
}

static FULL_PLACES: AtomicUsize = AtomicUsize::new(0);

pub fn waits_on_any_thread() -> bool {
    FULL_PLACES.load(Relaxed) > 0
}

pub fn waits_on_this_thread() -> bool {
    Place::take().map(Place::put).is_some()
}

/// A forked child has one thread.
pub extern "C" fn forget_other_threads() {
    let own = Place::take();
    FULL_PLACES.store(0, Relaxed);
    own.into_iter().for_each(Place::put);
}

impl Place {
    fn take() -> Option<Waiting> {
        let waiting = PLACE.try_with(|place| place.0.take()).ok()??;
        FULL_PLACES.fetch_sub(1, Relaxed);
        Some(waiting)
    }

    fn put(waiting: Waiting) {
        drop(Place::take());
        if PLACE.try_with(|place| place.0.set(Some(waiting))).is_ok() {
            FULL_PLACES.fetch_add(1, Relaxed);
        }
    }
}

impl Drop for Place {
    /// The thread has ended before Python looked.
    fn drop(&mut self) {
        if let Some(waiting) = self.0.take() {
            FULL_PLACES.fetch_sub(1, Relaxed);
            waiting.report_later();
        }
    }
}

/// Has Python raise `error` on this thread, or reports it if no Python code runs there. No other may be waiting.
pub fn raise_in_caller(py: Python<'_>, error: PyErr, is_interrupt: bool) {
    let error = error.into_value(py);
    match Position::current(py).map(|caller| Waiting::new(py, error.clone_ref(py), is_interrupt, caller)) {
        Some(Ok(waiting)) => waiting.raise(py),
        _ => report(py, PyErr::from_value(error.into_bound(py).into_any())),
    }
}

impl Waiting {
    fn new(
        py: Python<'_>,
        error: Py<PyBaseException>,
        is_interrupt: bool,
        caller: Position,
    ) -> PyResult<Waiting> {
        let (class, identity) = (error.bind(py).get_type(), error.as_ptr() as usize);
        let cargo = Arc::new(Mutex::new(Some(Cargo { error, others: 0 })));
        let carried = cargo.clone();
        let new = PyCFunction::new_closure(py, None, None, move |arguments, _| {
            let py = arguments.py();
            Place::take().filter(|it| it.identity != identity).into_iter().for_each(Place::put);
            evaluator::leave_if_idle(py);
            match unload(&carried) {
                Some(cargo) => Ok(cargo.into_error(py).into_value(py).into_any()),
                // While another exception is being handled, Python 3.11 calls again with what it got.
                None => arguments.get_item(1).map(Bound::unbind),
            }
        })?;
        let members = PyDict::new(py);
        members.set_item("__new__", new)?;
        let derive = |base| py.get_type::<PyType>().call1((class.name()?, (base,), &members));
        let carrier = derive(class.clone()).or_else(|_| derive(py.get_type::<PyBaseException>()))?.unbind();
        Ok(Waiting { cargo, references: references_to(&carrier), carrier, is_interrupt, caller, identity })
    }

    pub fn raise(self, py: Python<'_>) {
        set_for_later(py, self.carrier.as_ptr());
        Place::put(self);
        evaluator::stand_in(py);
    }

    /// Whether Python has yet to raise it, given that it still holds the carrier.
    fn is_pending(&self, py: Python<'_>) -> bool {
        // Python 3.11 makes the instance only where the error is caught, and holds the carrier until then.
        // SAFETY: this thread is attached, and its state starts so in every Python 3.11.
        py.version_info() >= (3, 12)
            || unsafe { (*ffi::PyThreadState_Get().cast::<ThreadStateOf311>()).async_exc }
                == self.carrier.as_ptr()
    }

    /// Takes it back, so that `work` can run Python code. Given one, `work` must raise it or another, or `stop_looking`.
    ///
    /// Python 3.11 goes on looking for an error until it has raised one, and a traced function never gets past the look.
    pub fn take_back<R>(py: Python<'_>, work: impl FnOnce(Option<Waiting>) -> R) -> R {
        let Some(waiting) = Place::take() else { return work(None) };
        if references_to(&waiting.carrier) <= waiting.references {
            // C code has caught the carrier and dropped it unseen, or has cleared the thread's state.
            waiting.report_later();
            return work(None);
        }
        if !waiting.is_pending(py) {
            return work(None);
        }
        set_for_later(py, std::ptr::null_mut());
        // SAFETY: this thread is attached.
        unsafe { ffi::PyThreadState_EnterTracing(ffi::PyThreadState_Get()) };
        let result = work(Some(waiting));
        // SAFETY: it still is.
        unsafe { ffi::PyThreadState_LeaveTracing(ffi::PyThreadState_Get()) };
        result
    }

    fn count_another(&self) {
        if let Ok(Some(cargo)) = self.cargo.lock().as_deref_mut() {
            cargo.others += 1;
        }
    }

    pub fn into_error(self, py: Python<'_>) -> Option<PyErr> {
        unload(&self.cargo).map(|it| it.into_error(py))
    }

    pub fn report(self, py: Python<'_>) {
        self.into_error(py).into_iter().for_each(|error| report(py, error));
    }

    /// This needs no GIL.
    fn report_later(self) {
        if let Some(Cargo { error, .. }) = unload(&self.cargo) {
            WAS_ABANDONED.store(true, Relaxed);
            runtime::report(Stop::Host(Box::new(PyBaseException::new_err(error))));
        }
    }
}

fn unload(cargo: &Mutex<Option<Cargo>>) -> Option<Cargo> {
    cargo.lock().ok()?.take()
}

fn set_for_later(_attached: Python<'_>, class: *mut PyObject) {
    // SAFETY: this thread is attached, and callers give a class of exceptions or null.
    unsafe { ffi::PyThreadState_SetAsyncExc(PyThread_get_thread_ident(), class) };
}

/// The start of `PyThreadState`, as in `cpython/pystate.h`.
#[repr(C)]
struct ThreadStateOf311 {
    _prev_to_interp: [*mut c_void; 3],
    _initialized_to_tracing_what: [c_int; 7],
    _cframe_to_dict: [*mut c_void; 10],
    _gilstate_counter: c_int,
    async_exc: *mut PyObject,
}

fn references_to(object: &Py<PyAny>) -> isize {
    // SAFETY: the object is live.
    unsafe { ffi::Py_REFCNT(object.as_ptr()) }
}

pub fn raise_soon(stop: Stop) {
    let run = |py: Python<'_>, waiting: Option<Waiting>| {
        let is_interrupt = stop.is_interrupt();
        match waiting {
            Some(first) if !is_interrupt => {
                match stop {
                    Stop::Trap(_) | Stop::UndefinedBehavior(_) | Stop::OutOfFuel(_) => first.count_another(),
                    other => report(py, stop_to_error(py, other)),
                }
                return first.raise(py);
            }
            Some(first) => first.report(py),
            None => {}
        }
        raise_in_caller(py, stop_to_error(py, stop), is_interrupt);
    };
    Python::try_attach(|py| Waiting::take_back(py, |waiting| run(py, waiting)));
}

/// ctypes keeps the GIL only for a function of Python's own API. It expects such a one to set an error, and crashes
/// on a null object that comes without one.
pub fn tell_ctypes() {
    // SAFETY: a thread that Python knows may ask at any time.
    if knows_thread() && unsafe { ffi::PyGILState_Check() } != 0 {
        Python::try_attach(raise_now);
    }
}

/// Sets what waits as the current error.
fn raise_now(py: Python<'_>) {
    Waiting::take_back(py, |waiting| {
        let Some(waiting) = waiting else { return };
        evaluator::leave_if_idle(py);
        let outcome = stop_looking(py);
        match (outcome, waiting.into_error(py)) {
            (Err(interrupt), error) => {
                interrupt.set_context(py, error);
                interrupt.restore(py);
            }
            // Raised by its class, it gets the exception that is being handled as its context.
            (Ok(()), Some(error)) => PyErr::from_type(error.get_type(py), error.into_value(py)).restore(py),
            (Ok(()), None) => {}
        }
    });
}

/// Ends Python 3.11's look for an error that was taken back, which holds up every traced thread, by giving it one.
/// Signal handlers run first, and one may fail.
pub fn stop_looking(py: Python<'_>) -> PyResult<()> {
    if py.version_info() >= (3, 12) {
        return Ok(());
    }
    // SAFETY: this thread is attached.
    if unsafe { ffi::Py_MakePendingCalls() } != 0 {
        return Err(PyErr::fetch(py));
    }
    set_for_later(py, py.get_type::<PyGeneratorExit>().as_ptr());
    let outcome = run_an_instruction(py);
    outcome.or_else(|error| if error.is_instance_of::<PyGeneratorExit>(py) { Ok(()) } else { Err(error) })
}

/// Whether a thread has left an error that Python never raised, and may still look for.
static WAS_ABANDONED: AtomicBool = AtomicBool::new(false);

/// No error may be waiting on this thread.
pub fn stop_looking_for_abandoned(py: Python<'_>) -> PyResult<()> {
    if WAS_ABANDONED.swap(false, Relaxed) { stop_looking(py) } else { Ok(()) }
}

fn run_an_instruction(py: Python<'_>) -> PyResult<()> {
    // A collection could run Python code first, which would get the error and drop it.
    // SAFETY: this thread is attached.
    let was_collecting = unsafe { ffi::PyGC_Disable() } != 0;
    let outcome = py.eval(c"None", Some(&PyDict::new(py)), None);
    if was_collecting {
        // SAFETY: it still is.
        unsafe { ffi::PyGC_Enable() };
    }
    outcome.map(drop)
}

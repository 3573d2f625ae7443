//! Errors that can't be returned to Python, since foreign code lies in between. Each waits for the caller to go on.
#![allow(unsafe_code, reason = "PyO3 has no exceptions for later, and no way to watch frames")]

use std::cell::Cell;
use std::ffi::{c_int, c_long, c_void};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use pyo3::exceptions::PyBaseException;
use pyo3::ffi::{self, PyInterpreterState, PyObject, PyThreadState};
use pyo3::prelude::*;
use pyo3::types::{PyCFunction, PyDict, PyType};

use super::knows_thread;
use crate::python::run::stop_to_error;
use crate::runtime::{self, Stop};

/// What runs each frame of Python code. Before 3.14, Python may end the thread by unwinding it.
type Evaluator = unsafe extern "C-unwind" fn(*mut PyThreadState, *mut c_void, c_int) -> *mut PyObject;

unsafe extern "C" {
    safe fn PyThread_get_thread_ident() -> c_long;
    fn _PyInterpreterState_GetEvalFrameFunc(interpreter: *mut PyInterpreterState) -> Evaluator;
    fn _PyInterpreterState_SetEvalFrameFunc(interpreter: *mut PyInterpreterState, evaluator: Evaluator);
}

unsafe extern "C-unwind" {
    fn _PyEval_EvalFrameDefault(
        thread: *mut PyThreadState,
        frame: *mut c_void,
        throws: c_int,
    ) -> *mut PyObject;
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

/// A thread's place for its error. The thread may end with one there, when it can no longer drop Python's objects.
struct Place(Cell<Option<ManuallyDrop<Waiting>>>);

thread_local! {
    static PLACE: Place = const { Place(Cell::new(None)) };
}

static FULL_PLACES: AtomicUsize = AtomicUsize::new(0);

impl Place {
    fn take() -> Option<Waiting> {
        let waiting = PLACE.try_with(|place| place.0.take()).ok()??;
        FULL_PLACES.fetch_sub(1, Relaxed);
        Some(ManuallyDrop::into_inner(waiting))
    }

    fn put(waiting: Waiting) {
        drop(Place::take());
        if PLACE.try_with(|place| place.0.set(Some(ManuallyDrop::new(waiting)))).is_ok() {
            FULL_PLACES.fetch_add(1, Relaxed);
        }
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        FULL_PLACES.fetch_sub(usize::from(self.0.take().is_some()), Relaxed);
    }
}

impl Waiting {
    fn new(py: Python<'_>, error: Py<PyBaseException>, is_interrupt: bool) -> PyResult<Waiting> {
        let class = error.bind(py).get_type();
        let cargo = Arc::new(Mutex::new(Some(Cargo { error, others: 0 })));
        let carried = cargo.clone();
        let new = PyCFunction::new_closure(py, None, None, move |arguments, _| {
            let py = arguments.py();
            match carried.lock().ok().and_then(|mut it| it.take()) {
                Some(cargo) => Ok(cargo.into_error(py).into_value(py).into_any()),
                // While another exception is being handled, Python 3.11 calls again with what it got.
                None => arguments.get_item(1).map(Bound::unbind),
            }
        })?;
        let members = PyDict::new(py);
        members.set_item("__new__", new)?;
        let derive = |base| py.get_type::<PyType>().call1((class.name()?, (base,), &members));
        let carrier = derive(class.clone()).or_else(|_| derive(py.get_type::<PyBaseException>()))?.unbind();
        Ok(Waiting { cargo, references: references_to(&carrier), carrier, is_interrupt })
    }

    pub fn raise(self, py: Python<'_>) {
        // SAFETY: this thread is attached, and the carrier is a class of exceptions.
        unsafe { ffi::PyThreadState_SetAsyncExc(PyThread_get_thread_ident(), self.carrier.as_ptr()) };
        Place::put(self);
        replace_evaluator(py, _PyEval_EvalFrameDefault, evaluate_undisturbed);
    }

    /// Whether Python has yet to raise it. C code may even have caught the carrier and dropped it unseen.
    fn is_pending(&self, py: Python<'_>) -> bool {
        if py.version_info() < (3, 12) {
            // It makes the instance only where the error is caught, and holds the carrier until then.
            // SAFETY: this thread is attached, and its state starts so in every Python 3.11.
            let pending = unsafe { (*ffi::PyThreadState_Get().cast::<ThreadStateOf311>()).async_exc };
            return pending == self.carrier.as_ptr();
        }
        self.cargo.lock().is_ok_and(|it| it.is_some()) && references_to(&self.carrier) > self.references
    }

    /// Takes it from Python, and turns tracing off until `resume_tracing`. The caller must then raise it or another.
    ///
    /// Python 3.11 goes on looking for an error until it has raised one, and a traced function never gets past the look.
    fn withdraw(py: Python<'_>) -> Option<Waiting> {
        let waiting = Place::take().filter(|it| it.is_pending(py))?;
        // SAFETY: this thread is attached.
        unsafe {
            ffi::PyThreadState_SetAsyncExc(PyThread_get_thread_ident(), std::ptr::null_mut());
            ffi::PyThreadState_EnterTracing(ffi::PyThreadState_Get());
        }
        Some(waiting)
    }

    /// Takes it back, so that `work` can run Python code. Given one, `work` must raise it or another.
    pub fn take_back<R>(py: Python<'_>, work: impl FnOnce(Option<Waiting>) -> R) -> R {
        let Some(waiting) = Waiting::withdraw(py) else { return work(None) };
        let result = work(Some(waiting));
        resume_tracing(py);
        result
    }

    fn count_another(&self) {
        if let Ok(Some(cargo)) = self.cargo.lock().as_deref_mut() {
            cargo.others += 1;
        }
    }

    fn report(self, py: Python<'_>) {
        let cargo = self.cargo.lock().ok().and_then(|mut it| it.take());
        cargo.into_iter().for_each(|it| it.into_error(py).write_unraisable(py, None));
    }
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

fn resume_tracing(_attached: Python<'_>) {
    // SAFETY: this thread is attached.
    unsafe { ffi::PyThreadState_LeaveTracing(ffi::PyThreadState_Get()) };
}

fn has_caller(_attached: Python<'_>) -> bool {
    // SAFETY: this thread is attached.
    unsafe { !ffi::PyEval_GetFrame().is_null() }
}

/// Leaves alone an evaluator that another library has put in, as it may pass frames on to ours.
fn replace_evaluator(_attached: Python<'_>, old: Evaluator, new: Evaluator) {
    // SAFETY: this thread is attached, and `new` runs frames as Python's own evaluator does.
    unsafe {
        let interpreter = ffi::PyInterpreterState_Get();
        if std::ptr::fn_addr_eq(_PyInterpreterState_GetEvalFrameFunc(interpreter), old) {
            _PyInterpreterState_SetEvalFrameFunc(interpreter, new);
        }
    }
}

/// The evaluator while an error waits. A function that starts then, such as a finaliser or a callback of the foreign
/// code, would get the error at its first instruction, and its caller may drop it. So the error waits for its end.
unsafe extern "C-unwind" fn evaluate_undisturbed(
    thread: *mut PyThreadState,
    frame: *mut c_void,
    throws: c_int,
) -> *mut PyObject {
    // Nothing is dropped if the thread is unwound.
    let set_aside = ManuallyDrop::new(keeping_the_error_state(|py| {
        if !has_caller(py) {
            // There is no one left to wait for.
            drop(Place::take());
        }
        let waiting = Waiting::withdraw(py);
        if FULL_PLACES.load(Relaxed) == 0 {
            replace_evaluator(py, evaluate_undisturbed, _PyEval_EvalFrameDefault);
        }
        waiting
    }));
    // SAFETY: the arguments are Python's own.
    let result = unsafe { _PyEval_EvalFrameDefault(thread, frame, throws) };
    if let Some(waiting) = ManuallyDrop::into_inner(set_aside) {
        keeping_the_error_state(|py| {
            Waiting::take_back(py, |later| later.into_iter().for_each(|it| it.report(py)));
            resume_tracing(py);
            waiting.raise(py);
        });
    }
    result
}

/// For the evaluator, which is called with an error set when a generator is to get one.
fn keeping_the_error_state<R>(work: impl FnOnce(Python<'_>) -> R) -> R {
    let (mut class, mut value, mut traceback) = Default::default();
    // SAFETY: the thread that evaluates is attached, even while Python ends, and the error goes back as it was taken.
    #[allow(deprecated, reason = "Python 3.11 has no other way")]
    unsafe {
        ffi::PyErr_Fetch(&mut class, &mut value, &mut traceback);
        let result = Python::attach_unchecked(work);
        ffi::PyErr_Restore(class, value, traceback);
        result
    }
}

pub fn raise_soon(stop: Stop) {
    let run = |py: Python<'_>, waiting: Option<Waiting>| {
        let is_interrupt = stop.is_interrupt();
        match waiting {
            Some(first) if !is_interrupt => {
                match stop {
                    Stop::Trap(_) | Stop::UndefinedBehavior(_) | Stop::OutOfFuel(_) => first.count_another(),
                    other => stop_to_error(py, other).write_unraisable(py, None),
                }
                return first.raise(py);
            }
            Some(first) => first.report(py),
            None => {}
        }
        let error = stop_to_error(py, stop).into_value(py);
        match has_caller(py).then(|| Waiting::new(py, error.clone_ref(py), is_interrupt)) {
            Some(Ok(waiting)) => waiting.raise(py),
            _ => PyErr::from_value(error.into_bound(py).into_any()).write_unraisable(py, None),
        }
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

/// Has Python raise what waits, by giving it an instruction to run, and leaves that error set.
fn raise_now(py: Python<'_>) {
    // Out of its place, it does not wait for that instruction to end.
    drop(Place::take());
    // A collection could run Python code first, which would get the error and drop it.
    // SAFETY: this thread is attached.
    let was_collecting = unsafe { ffi::PyGC_Disable() } != 0;
    let outcome = py.eval(c"None", Some(&PyDict::new(py)), None);
    if was_collecting {
        // SAFETY: it still is.
        unsafe { ffi::PyGC_Enable() };
    }
    if let Err(raised) = outcome {
        let below = raised.traceback(py).and_then(|top| top.getattr("tb_next").ok());
        let error = raised.into_value(py).into_bound(py);
        error.setattr("__traceback__", below).ok();
        PyErr::from_value(error.into_any()).restore(py);
    }
}

//! Keeps a waiting error from Python code that starts before the foreign code has returned.
//!
//! A finaliser or a ctypes callback would get the error at its first instruction, and its caller would drop it. So
//! while an error waits, every frame goes through an evaluator of ours (PEP 523).
#![allow(unsafe_code, reason = "PyO3 has no frame evaluators that may unwind")]

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;

use pyo3::ffi::{self, PyInterpreterState, PyObject, PyThreadState};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::waiting::{self, Position, Waiting, raise_in_caller};

/// Before 3.14, Python may end the thread by unwinding it.
type Evaluator = unsafe extern "C-unwind" fn(*mut PyThreadState, *mut c_void, c_int) -> *mut PyObject;

unsafe extern "C" {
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

pub fn stand_in(py: Python<'_>) {
    replace(py, _PyEval_EvalFrameDefault, evaluate);
}

pub fn leave_if_idle(py: Python<'_>) {
    if !waiting::waits_on_any_thread() {
        replace(py, evaluate, _PyEval_EvalFrameDefault);
    }
}

/// Leaves alone an evaluator that another library has put in, as it may pass frames on to ours.
fn replace(_attached: Python<'_>, old: Evaluator, new: Evaluator) {
    // SAFETY: this thread is attached, and `new` runs frames as Python's own evaluator does.
    unsafe {
        let interpreter = ffi::PyInterpreterState_Get();
        if std::ptr::fn_addr_eq(_PyInterpreterState_GetEvalFrameFunc(interpreter), old) {
            _PyInterpreterState_SetEvalFrameFunc(interpreter, new);
        }
    }
}

unsafe extern "C-unwind" fn evaluate(
    thread: *mut PyThreadState,
    frame: *mut c_void,
    throws: c_int,
) -> *mut PyObject {
    // SAFETY: a thread that evaluates is attached. To attach again would free a thread's state that is being cleared.
    let py = unsafe { Python::assume_attached() };
    // Nothing is dropped if the thread is unwound.
    let mut aside = ManuallyDrop::new(None);
    if waiting::waits_on_this_thread() {
        *aside = keeping_the_error(py, || Waiting::take_back(py, |waiting| set_aside(py, waiting?)));
    }
    leave_if_idle(py);
    // SAFETY: the arguments are Python's own.
    let result = unsafe { _PyEval_EvalFrameDefault(thread, frame, throws) };
    if let Some(waiting) = ManuallyDrop::into_inner(aside) {
        let failure = result.is_null().then(|| PyErr::fetch(py));
        bring_back(py, waiting, failure);
    }
    result
}

/// Gives the error, if it is to wait for the end of the frame that starts.
fn set_aside(py: Python<'_>, waiting: Waiting) -> Option<Waiting> {
    let here = Position::current(py);
    if here.is_some_and(|it| it != waiting.caller) {
        // The foreign code has returned, and Python has not looked since. What starts now must not use its result.
        watch_for_drop(py, &waiting);
        waiting.raise(py);
        return None;
    }
    let outcome = waiting::stop_looking(py);
    let aside = match here {
        Some(_) => Some(waiting),
        None => {
            waiting.report(py);
            None
        }
    };
    if let Err(interrupt) = outcome {
        raise_in_caller(py, interrupt, true);
    }
    aside
}

/// If the frame has failed, Python won't look before it has unwound. Then the earlier error takes the later one's place.
fn bring_back(py: Python<'_>, waiting: Waiting, failure: Option<PyErr>) {
    Waiting::take_back(py, |later| {
        if let Some(later) = later {
            later.report(py);
            waiting::stop_looking(py).unwrap_or_else(|interrupt| super::report(py, interrupt));
        }
    });
    let Some(failure) = failure else { return waiting.raise(py) };
    watch_for_drop(py, &waiting);
    match waiting.into_error(py) {
        Some(error) => {
            error.set_context(py, Some(failure));
            error.restore(py);
        }
        None => failure.restore(py),
    }
}

/// A frame starts with an error set when a generator is to get one.
fn keeping_the_error<R>(_attached: Python<'_>, work: impl FnOnce() -> R) -> R {
    let (mut class, mut value, mut traceback) = Default::default();
    // SAFETY: this thread is attached, and the error goes back as it was taken.
    #[allow(deprecated, reason = "Python 3.11 has no other way")]
    unsafe {
        ffi::PyErr_Fetch(&mut class, &mut value, &mut traceback);
        let result = work();
        ffi::PyErr_Restore(class, value, traceback);
        result
    }
}

/// An error that a frame is about to fail with, and where the code below that frame is.
#[derive(Clone, Copy)]
struct Watched {
    identity: usize,
    is_interrupt: bool,
    below: Option<Position>,
}

thread_local! {
    static WATCHED: Cell<Option<Watched>> = const { Cell::new(None) };
}

fn watch_for_drop(py: Python<'_>, &Waiting { identity, is_interrupt, .. }: &Waiting) {
    WATCHED.set(Some(Watched { identity, is_interrupt, below: Position::current(py) }));
    // SAFETY: this thread is attached. Unlike an import, these run no Python code, and the first lends its result.
    unsafe {
        let hook = Bound::from_borrowed_ptr_or_opt(py, ffi::PySys_GetObject(c"unraisablehook".as_ptr()));
        if let Some(hook) = hook.filter(|it| it.is_callable() && !it.is_instance_of::<UnraisableHook>())
            && let Ok(ours) = Bound::new(py, UnraisableHook(hook.unbind()))
        {
            ffi::PySys_SetObject(c"unraisablehook".as_ptr(), ours.as_ptr());
        }
    }
}

/// Stands in front of `sys.unraisablehook`, and has a trap that was dropped on its way to the caller raised again.
#[pyclass(frozen, module = "irpy._core")]
struct UnraisableHook(Py<PyAny>);

#[pymethods]
impl UnraisableHook {
    fn __call__(&self, py: Python<'_>, report: &Bound<'_, PyAny>) -> PyResult<()> {
        let error = report.getattr("exc_value")?;
        let watched = WATCHED.get().filter(|it| it.identity == error.as_ptr() as usize);
        match watched.filter(|it| it.below == Position::current(py) && !waiting::waits_on_this_thread()) {
            Some(watched) => {
                WATCHED.set(None);
                raise_in_caller(py, PyErr::from_value(error), watched.is_interrupt);
                Ok(())
            }
            None => super::call(self.0.bind(py), &PyTuple::new(py, [report])?).map(drop),
        }
    }
}

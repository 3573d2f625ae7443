//! Python's side of the runtime: its signal handlers, and reports from other threads.
#![allow(unsafe_code, reason = "PyO3 has no pending calls")]

mod evaluator;
mod waiting;

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyCFunction, PyDict, PyTuple};

use super::stop_to_error;
use crate::runtime::{self, Host, Stop};
use waiting::{Waiting, raise_soon, tell_ctypes};

// Before 3.14, Python ends a thread that wants the GIL after its own end by unwinding that thread.
unsafe extern "C-unwind" {
    fn PyObject_CallObject(callable: *mut ffi::PyObject, arguments: *mut ffi::PyObject)
    -> *mut ffi::PyObject;
    fn PyErr_WriteUnraisable(object: *mut ffi::PyObject);
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    extern "C" fn on_main_thread(_: *mut c_void) -> c_int {
        runtime::become_main_thread();
        0
    }
    let code = ffi::PyEval_EvalCode as *const () as usize;
    runtime::HOST.get_or_init(|| Host {
        code,
        knows_thread,
        raise_soon,
        tell_ctypes,
        remind,
        handle_signals,
    });
    // SAFETY: the function takes any argument.
    unsafe { ffi::Py_AddPendingCall(Some(on_main_thread), std::ptr::null_mut()) };
    // SAFETY: the handler takes no lock.
    #[cfg(unix)]
    unsafe {
        libc::pthread_atfork(None, None, Some(waiting::forget_other_threads))
    };
    module.add_function(wrap_pyfunction!(_set_runs_alone, module)?)
}

/// Says whether the process exists only to run one program. Returns whether a thread has trapped since the last call.
#[pyfunction]
fn _set_runs_alone(runs_alone: bool) -> bool {
    runtime::set_runs_alone(runs_alone)
}

/// Runs Python code that may give up the GIL. If Python has ended meanwhile, the thread sleeps for good.
fn sleeping_if_unwound<R>(work: impl FnOnce() -> R) -> R {
    struct SleepsIfUnwound;
    impl Drop for SleepsIfUnwound {
        fn drop(&mut self) {
            loop {
                std::thread::park();
            }
        }
    }
    let guard = SleepsIfUnwound;
    let result = work();
    std::mem::forget(guard);
    result
}

pub fn call<'py>(
    callable: &Bound<'py, PyAny>,
    arguments: &Bound<'py, PyTuple>,
) -> PyResult<Bound<'py, PyAny>> {
    // Through a pointer, as the compiler would merge this declaration with PyO3's, which does not unwind.
    let function = std::hint::black_box(PyObject_CallObject as unsafe extern "C-unwind" fn(_, _) -> _);
    // SAFETY: this thread is attached, and the call gives a new reference or sets an error.
    unsafe {
        let result = sleeping_if_unwound(|| function(callable.as_ptr(), arguments.as_ptr()));
        Bound::from_owned_ptr_or_err(callable.py(), result)
    }
}

/// Gives the error to `sys.unraisablehook`.
fn report(py: Python<'_>, error: PyErr) {
    let function = std::hint::black_box(PyErr_WriteUnraisable as unsafe extern "C-unwind" fn(_));
    error.restore(py);
    // SAFETY: this thread is attached, and an error is set.
    sleeping_if_unwound(|| unsafe { function(std::ptr::null_mut()) });
}

/// To be called before a program first runs.
pub fn prepare(py: Python<'_>) -> PyResult<()> {
    static IS_PREPARED: AtomicBool = AtomicBool::new(false);
    if IS_PREPARED.swap(true, Relaxed) {
        return Ok(());
    }
    let deliver = PyCFunction::new_closure(py, None, None, |arguments, _| deliver_reports(arguments.py()))?;
    py.import("atexit")?.call_method1("register", (deliver,))?;
    // Python tells no one when it installs a handler, or pretends that a signal has come.
    let signals = py.import("_signal")?;
    follow(&signals, c"signal", |arguments| {
        if arguments.get_item(1)?.is_callable() {
            runtime::watch_signal(arguments.get_item(0)?.extract()?);
        }
        Ok(())
    })?;
    follow(&py.import("_thread")?, c"interrupt_main", |_| {
        runtime::alert();
        Ok(())
    })?;
    for number in 1..signals.getattr("NSIG")?.extract()? {
        if signals.call_method1("getsignal", (number,))?.is_callable() {
            runtime::watch_signal(number);
        }
    }
    Ok(())
}

/// Replaces a function of `module` by one that calls it, and then `after`.
fn follow(
    module: &Bound<'_, PyModule>,
    name: &'static std::ffi::CStr,
    after: fn(&Bound<'_, PyTuple>) -> PyResult<()>,
) -> PyResult<()> {
    let original = module.getattr(name.to_string_lossy())?.unbind();
    let both = move |arguments: &Bound<'_, PyTuple>, keywords: Option<&Bound<'_, PyDict>>| {
        let result = original.call(arguments.py(), arguments, keywords)?;
        after(arguments).map(|()| result)
    };
    module.setattr(name.to_string_lossy(), PyCFunction::new_closure(module.py(), Some(name), None, both)?)
}

fn knows_thread() -> bool {
    // SAFETY: any thread may ask, with or without the GIL.
    unsafe { ffi::Py_IsInitialized() != 0 && !ffi::PyGILState_GetThisThreadState().is_null() }
}

pub fn handle_signals() -> Result<(), Stop> {
    let run = |py: Python<'_>, waiting: Option<Waiting>| match waiting {
        Some(waiting) if waiting.is_interrupt => {
            waiting.raise(py);
            Err(Stop::StillInterrupted)
        }
        waiting => {
            let outcome = py.check_signals().map_err(|error| Stop::Interrupt(Box::new(error)));
            waiting.into_iter().for_each(|it| it.raise(py));
            outcome
        }
    };
    Python::try_attach(|py| Waiting::take_back(py, |waiting| run(py, waiting))).unwrap_or(Ok(()))
}

fn remind() {
    extern "C" fn deliver(_: *mut c_void) -> c_int {
        Python::try_attach(deliver_reports);
        0
    }
    // SAFETY: any thread may queue a call while Python runs. If the queue is full, a later reminder gets in.
    unsafe {
        if ffi::Py_IsInitialized() != 0 {
            ffi::Py_AddPendingCall(Some(deliver), std::ptr::null_mut());
        }
    }
}

fn deliver_reports(py: Python<'_>) {
    Waiting::take_back(py, |waiting| {
        let outcome = if waiting.is_none() { waiting::stop_looking_for_abandoned(py) } else { Ok(()) };
        for stop in runtime::take_reports() {
            report(py, stop_to_error(py, stop));
        }
        outcome.unwrap_or_else(|interrupt| waiting::raise_in_caller(py, interrupt, true));
        waiting.into_iter().for_each(|it| it.raise(py));
    });
}

//! Python's side of the runtime: its signal handlers, and failures that can't simply be returned to it.
#![allow(unsafe_code, reason = "PyO3 has no pending calls, and no exceptions for later")]

use std::cell::Cell;
use std::ffi::{c_int, c_long, c_void};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pyo3::exceptions::PyBaseException;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyCFunction, PyDict, PyTuple, PyType};

use super::stop_to_error;
use crate::runtime::{self, Host, Stop};

unsafe extern "C" {
    safe fn PyThread_get_thread_ident() -> c_long;
}

// Before 3.14, Python ends a thread that wants the GIL after its own end by unwinding that thread.
unsafe extern "C-unwind" {
    fn PyObject_CallObject(callable: *mut ffi::PyObject, arguments: *mut ffi::PyObject)
    -> *mut ffi::PyObject;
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
    module.add_function(wrap_pyfunction!(_set_runs_alone, module)?)
}

/// Says whether the process exists only to run one program. Returns whether a thread has trapped since the last call.
#[pyfunction]
fn _set_runs_alone(runs_alone: bool) -> bool {
    runtime::set_runs_alone(runs_alone)
}

/// Calls Python code that may give up the GIL. If Python has ended meanwhile, the thread sleeps for good.
pub fn call<'py>(
    callable: &Bound<'py, PyAny>,
    arguments: &Bound<'py, PyTuple>,
) -> PyResult<Bound<'py, PyAny>> {
    struct SleepsIfUnwound;
    impl Drop for SleepsIfUnwound {
        fn drop(&mut self) {
            loop {
                std::thread::park();
            }
        }
    }
    let guard = SleepsIfUnwound;
    // Through a pointer, as the compiler would merge this declaration with PyO3's, which does not unwind.
    let function = std::hint::black_box(PyObject_CallObject as unsafe extern "C-unwind" fn(_, _) -> _);
    // SAFETY: this thread is attached, and the call gives a new reference or sets an error.
    unsafe {
        let result = function(callable.as_ptr(), arguments.as_ptr());
        std::mem::forget(guard);
        Bound::from_owned_ptr_or_err(callable.py(), result)
    }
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
        for stop in runtime::take_reports() {
            stop_to_error(py, stop).write_unraisable(py, None);
        }
        waiting.into_iter().for_each(|it| it.raise(py));
    });
}

/// An error that Python raises on this thread at its next instruction.
struct Waiting {
    error: Py<PyBaseException>,
    /// Python takes only a class for this, so this one gives `error` in place of an instance.
    carrier: Py<PyAny>,
    /// The references to the carrier, but for Python's while it waits.
    references: isize,
    is_interrupt: bool,
    /// How many traps came after it.
    others: usize,
}

thread_local! {
    static WAITING: Cell<Option<ManuallyDrop<Waiting>>> = const { Cell::new(None) };
}

impl Waiting {
    fn new(py: Python<'_>, error: Py<PyBaseException>, is_interrupt: bool) -> PyResult<Waiting> {
        // The carrier may live until the next collection, and must not keep the error's frames that long.
        let new = PyCFunction::new_closure(py, None, None, |arguments, _| {
            let py = arguments.py();
            match WAITING.take() {
                Some(waiting) => {
                    Ok(ManuallyDrop::into_inner(waiting).into_error(py).into_value(py).into_any())
                }
                // While another exception is being handled, Python 3.11 calls again with what it got.
                None => arguments.get_item(1).map(Bound::unbind),
            }
        })?;
        let members = PyDict::new(py);
        members.set_item("__new__", new)?;
        let class = error.bind(py).get_type();
        let derive = |base| py.get_type::<PyType>().call1((class.name()?, (base,), &members));
        let carrier = derive(class.clone()).or_else(|_| derive(py.get_type::<PyBaseException>()))?.unbind();
        Ok(Waiting { error, references: references_to(&carrier), carrier, is_interrupt, others: 0 })
    }

    fn raise(self, _attached: Python<'_>) {
        // SAFETY: this thread is attached, and the carrier is a class of exceptions.
        unsafe { ffi::PyThreadState_SetAsyncExc(PyThread_get_thread_ident(), self.carrier.as_ptr()) };
        WAITING.set(Some(ManuallyDrop::new(self)));
    }

    /// Takes it back, so that `work` can run Python code. Given one, `work` must raise it or another.
    ///
    /// Python 3.11 goes on looking for an error until it has raised one, and a traced function never gets past the look.
    fn take_back<R>(_attached: Python<'_>, work: impl FnOnce(Option<Waiting>) -> R) -> R {
        let waiting = WAITING.take().map(ManuallyDrop::into_inner);
        // C code may have caught the carrier and dropped it unseen.
        let Some(waiting) = waiting.filter(|it| references_to(&it.carrier) > it.references) else {
            return work(None);
        };
        // SAFETY: this thread is attached.
        unsafe {
            ffi::PyThreadState_SetAsyncExc(PyThread_get_thread_ident(), std::ptr::null_mut());
            ffi::PyThreadState_EnterTracing(ffi::PyThreadState_Get());
        }
        let result = work(Some(waiting));
        // SAFETY: it still is.
        unsafe { ffi::PyThreadState_LeaveTracing(ffi::PyThreadState_Get()) };
        result
    }

    fn into_error(self, py: Python<'_>) -> PyErr {
        let error = self.error.into_bound(py);
        if self.others > 0 {
            error.call_method1("add_note", (runtime::words_for_others(self.others),)).ok();
        }
        PyErr::from_value(error.into_any())
    }
}

fn references_to(object: &Py<PyAny>) -> isize {
    // SAFETY: the object is live.
    unsafe { ffi::Py_REFCNT(object.as_ptr()) }
}

fn raise_soon(stop: Stop) {
    let run = |py: Python<'_>, waiting: Option<Waiting>| {
        let is_interrupt = stop.is_interrupt();
        match waiting {
            Some(mut first) if !is_interrupt => {
                match stop {
                    Stop::Trap(_) | Stop::UndefinedBehavior(_) | Stop::OutOfFuel(_) => first.others += 1,
                    other => stop_to_error(py, other).write_unraisable(py, None),
                }
                return first.raise(py);
            }
            Some(first) => first.into_error(py).write_unraisable(py, None),
            None => {}
        }
        let error = stop_to_error(py, stop).into_value(py);
        // SAFETY: this thread is attached.
        let has_caller = unsafe { !ffi::PyEval_GetFrame().is_null() };
        match has_caller.then(|| Waiting::new(py, error.clone_ref(py), is_interrupt)) {
            Some(Ok(waiting)) => waiting.raise(py),
            _ => PyErr::from_value(error.into_bound(py).into_any()).write_unraisable(py, None),
        }
    };
    Python::try_attach(|py| Waiting::take_back(py, |waiting| run(py, waiting)));
}

/// ctypes keeps the GIL only for a function of Python's own API. It expects such a one to set an error, and crashes
/// on a null object that comes without one.
fn tell_ctypes() {
    // SAFETY: a thread that Python knows may ask at any time.
    if knows_thread() && unsafe { ffi::PyGILState_Check() } != 0 {
        Python::try_attach(raise_now);
    }
}

/// Has Python raise what waits, by giving it an instruction to run, and leaves that error set.
fn raise_now(py: Python<'_>) {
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

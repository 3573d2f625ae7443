//! Who may edit a context while a transaction is open: the thread that opened it, and within that thread the
//! asyncio task, if one did.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::thread::ThreadId;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyWeakrefReference};
use pyo3::{ffi, intern};

pub fn this_thread() -> ThreadId {
    thread_local!(static ID: ThreadId = std::thread::current().id());
    ID.with(|id| *id)
}

/// Python frees it with the thread's state: before `join` returns, and in a forked child that lacks the thread.
#[pyclass(frozen, immutable_type, module = "irpy._core", name = "_ThreadLife")]
#[derive(Default)]
struct ThreadLife(Arc<()>);

pub struct ThreadOwner {
    pub id: ThreadId,
    life: Weak<()>,
}

impl ThreadOwner {
    pub fn current(py: Python<'_>) -> PyResult<ThreadOwner> {
        // SAFETY: this thread is attached, and the dictionary lasts as long as its state.
        let locals = unsafe { Borrowed::from_ptr_or_opt(py, ffi::PyThreadState_GetDict()) };
        let locals = locals.ok_or_else(|| pyo3::exceptions::PyMemoryError::new_err(()))?.cast::<PyDict>()?;
        let key = intern!(py, "irpy.thread_life");
        if !locals.contains(key)? {
            locals.set_item(key, ThreadLife::default())?;
        }
        let life = locals.as_any().get_item(key)?.cast_into::<ThreadLife>()?;
        Ok(ThreadOwner { id: this_thread(), life: Arc::downgrade(&life.get().0) })
    }

    pub fn has_ended(&self) -> bool {
        self.life.strong_count() == 0
    }
}

/// How a caller stands to a task's transaction, which is given by its serial.
#[derive(Clone, Copy)]
pub enum Standing {
    Free,
    Barred(u64),
    /// The task has ended, and left it open.
    Abandoned(u64),
}

/// The outermost transaction that a task opened. Python must be asked about the task, so this lies outside the
/// context's lock.
#[derive(Default)]
pub struct TaskOwner {
    is_set: AtomicBool,
    /// A forked child has no running loop, so there the transaction is its thread's alone.
    process: AtomicU32,
    task: Mutex<Option<(Py<PyWeakrefReference>, u64)>>,
}

pub fn current_task(py: Python<'_>) -> PyResult<Option<Bound<'_, PyAny>>> {
    // SAFETY: this thread is attached, and the dictionary is held while it is used.
    let modules = unsafe { Bound::from_borrowed_ptr(py, ffi::PyImport_GetModuleDict()) };
    let asyncio = modules.cast::<PyDict>()?.get_item(intern!(py, "asyncio"))?;
    // Another thread may still be importing it.
    let ask = asyncio.as_ref().and_then(|it| it.getattr(intern!(py, "_get_running_loop")).ok());
    let (Some(asyncio), Some(ask)) = (asyncio, ask) else { return Ok(None) };
    let running = ask.call0()?;
    if running.is_none() {
        return Ok(None);
    }
    Ok(Some(asyncio.call_method1(intern!(py, "current_task"), (running,))?).filter(|task| !task.is_none()))
}

impl TaskOwner {
    #[inline(always)]
    pub fn is_set(&self) -> bool {
        self.is_set.load(Relaxed)
    }

    pub fn serial(&self) -> Option<u64> {
        self.task.lock().unwrap_or_else(PoisonError::into_inner).as_ref().map(|&(_, serial)| serial)
    }

    pub fn claim(&self, task: Bound<'_, PyWeakrefReference>, serial: u64) {
        self.task.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert((task.unbind(), serial));
        self.is_set.store(true, Relaxed);
        self.process.store(std::process::id(), Relaxed);
    }

    /// For when the transaction `serial` has ended.
    pub fn release(&self, _py: Python<'_>, serial: u64) {
        let mut owner = self.task.lock().unwrap_or_else(PoisonError::into_inner);
        owner.take_if(|(_, own)| *own == serial);
        self.is_set.store(owner.is_some(), Relaxed);
    }

    #[cold]
    pub fn standing(&self, py: Python<'_>) -> PyResult<Standing> {
        let owner = self.task.lock().unwrap_or_else(PoisonError::into_inner);
        let copy = owner.as_ref().map(|(task, serial)| (task.bind(py).upgrade(), *serial));
        drop(owner);
        let Some((task, serial)) = copy else { return Ok(Standing::Free) };
        let Some(task) = task else { return Ok(Standing::Abandoned(serial)) };
        Ok(if current_task(py)?.is_some_and(|current| current.is(&task)) {
            Standing::Free
        } else if task.call_method0(intern!(py, "done"))?.is_truthy()? {
            Standing::Abandoned(serial)
        } else if self.process.load(Relaxed) != std::process::id() {
            self.release(py, serial);
            Standing::Free
        } else {
            Standing::Barred(serial)
        })
    }
}

//! The start and the end of threads that run machine code.

use std::any::Any;
use std::cell::RefCell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Weak};

use super::{Resident, Stop, thread_locals, traps};

/// A thread that a program has started. It keeps the program's code loaded until the thread has ended.
struct Running(Arc<dyn Resident>);

impl Running {
    fn new(program: Arc<dyn Resident>) -> Running {
        program.running_threads().fetch_add(1, SeqCst);
        Running(program)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.running_threads().fetch_sub(1, SeqCst);
    }
}

/// Takes the place of `pthread_create`, so that a trap on the new thread has somewhere to land.
#[cfg(unix)]
pub(super) unsafe extern "C" fn create(
    thread: *mut libc::pthread_t,
    attributes: *const libc::pthread_attr_t,
    routine: usize,
    argument: usize,
) -> i32 {
    use std::ffi::c_void;
    type Lease = Option<Running>;
    thread_local! {
        static LEASE: std::cell::Cell<Lease> = const { std::cell::Cell::new(None) };
    }
    extern "C" fn call(routine: extern "C" fn(usize) -> usize, word: &mut usize) {
        *word = routine(*word);
    }
    extern "C" fn run(start: *mut c_void) -> *mut c_void {
        // SAFETY: `create` made the box, and gave it to this thread.
        let (routine, mut word, program) = *unsafe { Box::<(usize, usize, Lease)>::from_raw(start.cast()) };
        LEASE.set(program);
        // Measuring closes the windows that an earlier thread left on this stack.
        traps::THREAD.with(|thread| thread.stack.bounds());
        // SAFETY: `call` is a thunk for such a routine and word, and owns nothing that a trap could skip.
        if let Err(stop) =
            unsafe { traps::enter(call as *const () as usize, routine, (&raw mut word).cast(), None) }
        {
            word = 0;
            match stop {
                Stop::Exit(status) => super::stand_ins::process_exit::exit(status),
                Stop::ExitAtOnce(status) => super::stand_ins::process_exit::exit_at_once(status),
                stop => super::report(stop),
            }
        }
        word as *mut c_void
    }
    let program: Lease = super::residency_at(routine).and_then(|it| it.program()).map(Running::new);
    let start = Box::into_raw(Box::new((routine, argument, program)));
    // SAFETY: the program's own arguments. If no thread starts, the box is still this one's.
    unsafe {
        let status = libc::pthread_create(thread, attributes, run, start.cast());
        if status != 0 {
            drop(Box::from_raw(start));
        }
        status
    }
}

type Owner = Weak<dyn Any + Send + Sync>;

struct LastWork(Vec<(Owner, Box<dyn FnOnce()>)>);

impl Drop for LastWork {
    fn drop(&mut self) {
        self.0.drain(..).rev().for_each(|(_, work)| work());
    }
}

/// Runs `work`, which may enter machine code, as this thread ends, if `owner` is then alive.
pub fn at_thread_exit<T: Any + Send + Sync>(owner: Weak<T>, work: impl FnOnce(Arc<T>) + 'static) {
    thread_local! {
        static LAST_WORK: RefCell<LastWork> = const { RefCell::new(LastWork(Vec::new())) };
    }
    // A thread's variables go in the reverse order of their first use, so the programs' outlast the work.
    thread_locals::prepare_thread();
    let add = |last: &RefCell<LastWork>| {
        let list = &mut last.borrow_mut().0;
        if list.len() == list.capacity() {
            list.retain(|(owner, _)| owner.strong_count() > 0);
            list.reserve(list.len());
        }
        list.push((owner.clone(), Box::new(move || _ = owner.upgrade().map(work))));
    };
    // On a thread that is ending already, the work is left undone.
    LAST_WORK.try_with(add).ok();
}

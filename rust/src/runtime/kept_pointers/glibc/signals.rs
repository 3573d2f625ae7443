//! A signal whose handler goes gets back the action that it had before any program set one.
//!
//! A handler may itself call `signal`, so nothing here takes a lock or allocates.

use std::ffi::c_int;
use std::ops::Range;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicI32, AtomicU64, AtomicUsize, Ordering::SeqCst};

use libc::{sigaction, sighandler_t};

unsafe extern "C" {
    fn sysv_signal(number: c_int, handler: sighandler_t) -> sighandler_t;
    fn sigset(number: c_int, handler: sighandler_t) -> sighandler_t;
}

const LAST_SIGNAL: usize = 64;
/// In place of a handler, for a signal that no program has set.
const UNTOUCHED: usize = usize::MAX;

struct Signal {
    /// The handler that a program last set.
    ours: AtomicUsize,
    /// The action that it replaced.
    handler: AtomicUsize,
    flags: AtomicI32,
    blocked: AtomicU64,
}

static SIGNALS: [Signal; LAST_SIGNAL + 1] = [const {
    Signal {
        ours: AtomicUsize::new(UNTOUCHED),
        handler: AtomicUsize::new(libc::SIG_DFL),
        flags: AtomicI32::new(0),
        blocked: AtomicU64::new(0),
    }
}; LAST_SIGNAL + 1];

fn current_action(number: c_int) -> Option<sigaction> {
    // SAFETY: zeros are a valid action, and the call only fills it in.
    unsafe {
        let mut action = std::mem::zeroed();
        (sigaction(number, null(), &mut action) == 0).then_some(action)
    }
}

/// The set's first word, which has a bit for each of Linux's signals.
fn blocked_by(action: &mut sigaction) -> &mut u64 {
    // SAFETY: a `sigset_t` is an array of such words.
    unsafe { &mut *(&raw mut action.sa_mask).cast() }
}

fn note(number: c_int, handler: sighandler_t) {
    let Some((signal, mut old)) = SIGNALS.get(number as usize).zip(current_action(number)) else { return };
    let ours = signal.ours.swap(handler, SeqCst);
    // A handler that is for one signal only leaves the default behind.
    let is_hosts = ours == UNTOUCHED || (old.sa_sigaction != ours && old.sa_sigaction != libc::SIG_DFL);
    if is_hosts {
        signal.handler.store(old.sa_sigaction, SeqCst);
        signal.flags.store(old.sa_flags, SeqCst);
        signal.blocked.store(*blocked_by(&mut old), SeqCst);
    }
}

pub unsafe extern "C" fn signal(number: c_int, handler: sighandler_t) -> sighandler_t {
    note(number, handler);
    // SAFETY: the program's own arguments.
    unsafe { libc::signal(number, handler) }
}

pub unsafe extern "C" fn signal_once(number: c_int, handler: sighandler_t) -> sighandler_t {
    note(number, handler);
    // SAFETY: the program's own arguments.
    unsafe { sysv_signal(number, handler) }
}

pub unsafe extern "C" fn set_and_unblock(number: c_int, handler: sighandler_t) -> sighandler_t {
    /// It blocks the signal, and leaves the handler.
    const HOLD: sighandler_t = 2;
    if handler != HOLD {
        note(number, handler);
    }
    // SAFETY: the program's own arguments.
    unsafe { sigset(number, handler) }
}

pub unsafe extern "C" fn set_action(number: c_int, new: *const sigaction, old: *mut sigaction) -> c_int {
    // SAFETY: the program's own arguments.
    unsafe {
        new.as_ref().inspect(|new| note(number, new.sa_sigaction));
        sigaction(number, new, old)
    }
}

pub fn take_back(range: &Range<usize>) {
    for (signal, number) in SIGNALS.iter().zip(0..).filter(|(it, _)| range.contains(&it.ours.load(SeqCst))) {
        signal.ours.store(UNTOUCHED, SeqCst);
        let Some(mut action) = current_action(number).filter(|it| range.contains(&it.sa_sigaction)) else {
            continue;
        };
        (action.sa_sigaction, action.sa_flags) = (signal.handler.load(SeqCst), signal.flags.load(SeqCst));
        *blocked_by(&mut action) = signal.blocked.load(SeqCst);
        // SAFETY: it is the action that the host had set.
        unsafe { sigaction(number, &action, null_mut()) };
    }
}

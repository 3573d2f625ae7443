//! Gives the host's signal handlers their turn while machine code runs on the main thread.
//!
//! A handler of irpy's stands in front of the host's. It sets a word in each program, which loops read, and
//! closes each stack window, which recursion reads. Either then calls the runtime, at a point where the host may run.

pub(super) mod watched;

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr};

use super::traps::{THREAD, Thread, raise, shielded};
use super::unwinding::backtrace;
use super::{HOST, StackGuard, Stop, deferred};

/// Set until the main thread has asked the host to run its handlers.
static IS_SIGNALLED: AtomicBool = AtomicBool::new(false);
static MAIN_THREAD: AtomicPtr<Thread> = AtomicPtr::new(std::ptr::null_mut());

/// The host runs its signal handlers on this thread, which lasts as long as the process.
pub fn become_main_thread() {
    THREAD.with(|thread| MAIN_THREAD.store(std::ptr::from_ref(thread).cast_mut(), Relaxed));
    #[cfg(unix)]
    super::stand_ins::process_exit::note_process();
}

fn is_main_thread() -> bool {
    THREAD.with(|thread| std::ptr::eq(thread, MAIN_THREAD.load(Relaxed)))
}

fn is_main_thread_in_a_call() -> bool {
    // SAFETY: that thread's variables last, and `landing` reads an atomic.
    unsafe { MAIN_THREAD.load(Relaxed).as_ref() }.is_some_and(|thread| thread.landing() != 0)
}

/// Makes every program call the runtime soon. A signal handler may call this.
pub fn alert() {
    IS_SIGNALLED.store(true, SeqCst);
    watched::for_each(StackGuard::alert);
}

/// For wherever machine code is about to go on.
#[inline]
pub(super) fn take_turn() -> Result<(), Stop> {
    if IS_SIGNALLED.load(Relaxed) { run_handlers() } else { Ok(()) }
}

#[cold]
fn run_handlers() -> Result<(), Stop> {
    // A program's own signal handler may have stopped the host, or `malloc`, halfway.
    if !is_main_thread() || backtrace::is_in_signal_handler() {
        return Ok(());
    }
    IS_SIGNALLED.store(false, SeqCst);
    if deferred::holds_interrupt() {
        return Err(Stop::StillInterrupted);
    }
    HOST.get().map_or(Ok(()), |host| shielded(|| keeping_errno(host.handle_signals)))
}

/// The program may be between a call that failed and its look at the reason.
fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    cfg_select! {
        target_os = "linux" => {
            // SAFETY: the address of this thread's own `errno`.
            unsafe {
                let (errno, before) = (libc::__errno_location(), *libc::__errno_location());
                let result = work();
                *errno = before;
                result
            }
        }
        _ => work(),
    }
}

pub(super) extern "C" fn poll(guard: &StackGuard) {
    guard.set_alerted(false);
    if let Err(stop) = take_turn() {
        raise(stop);
    }
    // The word is the main thread's to clear, unless that will see the signal as it enters a program.
    if IS_SIGNALLED.load(SeqCst) && is_main_thread_in_a_call() {
        guard.set_alerted(true);
    }
}

/// Puts irpy's handler in front of the one that the host has just installed for this signal.
#[cfg(unix)]
pub fn watch_signal(number: i32) {
    use std::ffi::c_void;
    use std::sync::atomic::AtomicUsize;
    type Handler = extern "C" fn(i32, *mut c_void, *mut c_void);
    static HOSTS_HANDLERS: [AtomicUsize; 129] = [const { AtomicUsize::new(0) }; 129];

    extern "C" fn handler(number: i32, details: *mut c_void, context: *mut c_void) {
        let hosts = HOSTS_HANDLERS[number as usize].load(SeqCst);
        // SAFETY: it was this signal's handler, and one that takes only the number ignores the rest.
        unsafe { std::mem::transmute::<usize, Handler>(hosts)(number, details, context) };
        alert();
    }

    let (Some(hosts), ours) = (HOSTS_HANDLERS.get(number as usize), handler as *const () as usize) else {
        return;
    };
    // SAFETY: zeros are a valid action, and it goes back with only its handler changed.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        let is_known = libc::sigaction(number, std::ptr::null(), &mut action) == 0;
        if is_known && ![libc::SIG_DFL, libc::SIG_IGN, ours].contains(&action.sa_sigaction) {
            hosts.store(std::mem::replace(&mut action.sa_sigaction, ours), SeqCst);
            libc::sigaction(number, &action, std::ptr::null_mut());
        }
    }
}

#[cfg(not(unix))]
pub fn watch_signal(_number: i32) {}

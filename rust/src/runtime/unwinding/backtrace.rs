//! Walks this thread's stack with the system's unwinder, which knows the programs' frames too.

use std::ffi::c_void;
use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;

use super::early_return::Caller;
use crate::runtime::{HOST, Resident, Trap, residency_at};

/// One call that is under way.
pub struct Frame {
    context: *mut c_void,
    /// Where it goes on when its callee returns.
    pub resumes_at: usize,
    /// Its stack pointer by then.
    pub stack: usize,
    /// Whether a signal stopped it, and not a call of its own.
    was_interrupted: bool,
}

#[cfg(unix)]
unsafe extern "C" {
    fn _Unwind_Backtrace(visit: extern "C" fn(*mut c_void, *mut c_void) -> i32, data: *mut c_void) -> i32;
    fn _Unwind_GetIPInfo(context: *mut c_void, was_interrupted: *mut i32) -> usize;
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
    pub(in crate::runtime) fn _Unwind_GetGR(context: *mut c_void, register: i32) -> usize;
}

impl Frame {
    /// By DWARF's number.
    pub fn kept_register(&self, number: i32) -> usize {
        cfg_select! {
            // SAFETY: a frame exists only during its step of a walk, which knows where such registers are.
            unix => unsafe { _Unwind_GetGR(self.context, number) },
            _ => unreachable!("there is no walk, so no frame {:?} with a register {number}", self.context),
        }
    }

    fn is_compiled(&self) -> bool {
        residency_at(self.resumes_at - 1).is_some()
    }

    fn is_of_libffi(&self) -> bool {
        // Some builds of Python link it into ctypes.
        library_at(self.resumes_at - 1)
            .is_some_and(|(_, name)| name.starts_with("libffi") || name.starts_with("_ctypes"))
    }

    /// Whether skipping it would break the host, or leave other threads working on a stack that is gone.
    fn must_return(&self) -> bool {
        const TEAMS: [&str; 4] = ["libomp", "libgomp", "libiomp", "libtbb"];
        let Some((start, name)) = library_at(self.resumes_at - 1) else { return false };
        static HOSTS: std::sync::OnceLock<Option<usize>> = std::sync::OnceLock::new();
        *HOSTS.get_or_init(|| Some(library_at(HOST.get()?.code)?.0)) == Some(start)
            || TEAMS.iter().any(|team| name.starts_with(team))
    }
}

/// Where the executable or shared library that holds `address` starts, and the name of its file.
fn library_at(address: usize) -> Option<(usize, String)> {
    cfg_select! {
        unix => {
            // SAFETY: `dladdr` only fills in the record, whose name is null or a string of the system's loader.
            let (start, path) = unsafe {
                let mut found: libc::Dl_info = std::mem::zeroed();
                if libc::dladdr(address as *const c_void, &mut found) == 0 || found.dli_fname.is_null() {
                    return None;
                }
                (found.dli_fbase.addr(), crate::runtime::helpers::text_at(found.dli_fname))
            };
            Some((start, path.rsplit('/').next()?.into()))
        }
        _ => { let _ = address; None }
    }
}

/// Visits the frames, innermost first, as far as there are unwind tables.
fn walk(mut visit: impl FnMut(&Frame) -> ControlFlow<()>) {
    cfg_select! {
        unix => {
            type Visit<'a> = &'a mut dyn FnMut(&Frame) -> ControlFlow<()>;
            extern "C" fn step(context: *mut c_void, data: *mut c_void) -> i32 {
                const GO_ON: i32 = 0;
                const STOP: i32 = 5;
                let mut was_interrupted = 0;
                // SAFETY: the unwinder's own context, and the closure that is passed below.
                let (resumes_at, stack, visit) = unsafe {
                    let resumes_at = _Unwind_GetIPInfo(context, &mut was_interrupted);
                    (resumes_at, _Unwind_GetCFA(context), &mut *data.cast::<Visit<'_>>())
                };
                let frame = Frame { context, resumes_at, stack, was_interrupted: was_interrupted != 0 };
                if resumes_at != 0 && visit(&frame).is_continue() { GO_ON } else { STOP }
            }
            let mut visit: Visit<'_> = &mut visit;
            // SAFETY: `step` takes this closure, which outlives the walk.
            unsafe { _Unwind_Backtrace(step, (&raw mut visit).cast()) };
        }
        _ => { let _ = &mut visit; }
    }
}

/// It looks only at the innermost frames, so that it is quick in deep recursion.
pub(in crate::runtime) fn is_in_signal_handler() -> bool {
    const FURTHEST: usize = 256;
    let (mut seen, mut found) = (0, false);
    walk(|frame| {
        (seen, found) = (seen + 1, frame.was_interrupted);
        if found || seen == FURTHEST { Break(()) } else { Continue(()) }
    });
    found
}

/// Whether the nearest library's code on the stack, irpy's own aside, is libffi's.
pub(in crate::runtime) fn is_called_by_libffi() -> bool {
    let own = library_at(is_called_by_libffi as *const () as usize);
    let mut found = false;
    walk(|frame| {
        let library = library_at(frame.resumes_at - 1);
        found = frame.is_of_libffi();
        if library.is_none() || library == own { Continue(()) } else { Break(()) }
    });
    found
}

/// An address in the innermost compiled function.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub(in crate::runtime) fn innermost_call() -> Option<usize> {
    let mut found = None;
    walk(|frame| {
        found = frame.is_compiled().then_some(frame.resumes_at - 1);
        if found.is_some() { Break(()) } else { Continue(()) }
    });
    found
}

/// The innermost calls of compiled code, each by an address within its call instruction.
#[derive(Default, Debug)]
pub struct Backtrace(Vec<usize>);

/// What lies between a helper and the place where a failure can go.
#[derive(Default)]
pub(in crate::runtime) struct Survey {
    pub calls: Backtrace,
    /// The foreign code to return to, if the landing is out of reach.
    pub caller: Option<Caller>,
    /// Whether that code is in a signal handler.
    pub is_in_signal_handler: bool,
    pub is_caller_libffi: bool,
}

impl Survey {
    /// `landing` is the stack pointer of the innermost `enter`, or 0.
    pub fn new(landing: usize) -> Survey {
        let (mut survey, mut is_barred) = (Survey::default(), landing == 0);
        let (mut previous, mut was_compiled) = (0, false);
        walk(|frame| {
            if frame.stack == landing {
                return Break(());
            }
            // Deep recursion has the same frame many times.
            let is_compiled = if frame.resumes_at == previous { was_compiled } else { frame.is_compiled() };
            let follows_compiled = std::mem::replace(&mut was_compiled, is_compiled);
            previous = frame.resumes_at;
            survey.is_in_signal_handler |= frame.was_interrupted;
            if is_compiled {
                survey.is_in_signal_handler = false;
                // Wrappers of irpy's own are left out later.
                if survey.calls.0.len() <= 2 * Trap::DEEPEST {
                    survey.calls.0.push(frame.resumes_at - 1);
                }
                return Continue(());
            }
            if follows_compiled {
                survey.caller = Some(Caller::of(frame));
                survey.is_caller_libffi = frame.is_of_libffi();
            }
            if survey.caller.is_some() && frame.must_return() {
                is_barred = true;
                return Break(());
            }
            Continue(())
        });
        survey.caller.take_if(|_| !is_barred);
        survey
    }
}

impl Backtrace {
    /// The programs and the names of the functions, both innermost first.
    pub fn resolve(self) -> (Vec<Arc<dyn Resident>>, Vec<String>) {
        let (mut programs, mut names) = (Vec::new(), Vec::new());
        let mut calls =
            self.0.into_iter().filter_map(|it| Some((residency_at(it)?.program()?, it))).peekable();
        while let Some((program, first)) = calls.next() {
            let more = std::iter::from_fn(|| calls.next_if(|it| Arc::ptr_eq(&it.0, &program)));
            let addresses: Vec<usize> = [first].into_iter().chain(more.map(|it| it.1)).collect();
            names.extend(program.functions_at(&addresses));
            programs.push(program);
        }
        names.truncate(Trap::DEEPEST);
        (programs, names)
    }
}

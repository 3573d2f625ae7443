//! Walks this thread's stack with the system's unwinder, which knows the programs' frames too.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::{Resident, Trap, residency_at};

/// One call that is under way.
pub struct Frame {
    /// Where it goes on when its callee returns.
    pub resumes_at: usize,
    /// Its stack pointer by then.
    pub stack: usize,
}

#[cfg(unix)]
unsafe extern "C" {
    fn _Unwind_Backtrace(
        visit: extern "C" fn(*mut std::ffi::c_void, *mut std::ffi::c_void) -> i32,
        data: *mut std::ffi::c_void,
    ) -> i32;
    fn _Unwind_GetIP(context: *mut std::ffi::c_void) -> usize;
    fn _Unwind_GetCFA(context: *mut std::ffi::c_void) -> usize;
}

/// Visits the frames, innermost first, as far as there are unwind tables.
pub fn walk(mut visit: impl FnMut(&Frame) -> ControlFlow<()>) {
    cfg_select! {
        unix => {
            type Visit<'a> = &'a mut dyn FnMut(&Frame) -> ControlFlow<()>;
            extern "C" fn step(context: *mut std::ffi::c_void, data: *mut std::ffi::c_void) -> i32 {
                const GO_ON: i32 = 0;
                const STOP: i32 = 5;
                // SAFETY: the unwinder's own context, and the closure that is passed below.
                let (resumes_at, stack, visit) =
                    unsafe { (_Unwind_GetIP(context), _Unwind_GetCFA(context), &mut *data.cast::<Visit<'_>>()) };
                let goes_on = resumes_at != 0 && visit(&Frame { resumes_at, stack }).is_continue();
                if goes_on { GO_ON } else { STOP }
            }
            let mut visit: Visit<'_> = &mut visit;
            // SAFETY: `step` takes this closure, which outlives the walk.
            unsafe { _Unwind_Backtrace(step, (&raw mut visit).cast()) };
        }
        _ => { let _ = &mut visit; }
    }
}

/// The innermost calls of compiled code, each by an address within its call instruction.
#[derive(Default, Debug)]
pub struct Backtrace(Vec<usize>);

impl Backtrace {
    /// Up to the frame whose stack pointer is `landing`.
    pub fn capture(landing: usize) -> Backtrace {
        let mut calls = Vec::new();
        walk(|frame| {
            if residency_at(frame.resumes_at - 1).is_some() {
                calls.push(frame.resumes_at - 1);
            }
            // Wrappers of irpy's own are left out later.
            let is_done = frame.stack == landing || calls.len() > 2 * Trap::DEEPEST;
            if is_done { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        Backtrace(calls)
    }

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

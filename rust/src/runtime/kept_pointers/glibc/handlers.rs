//! Handlers for `fork` and `quick_exit`. The library files each under a handle, as it does for a shared library,
//! and drops it when told that the handle's library is gone.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::ops::Range;
use std::sync::Arc;

use crate::runtime::unwinding::{backtrace};
use crate::runtime::stand_ins::{process_exit};
use crate::runtime::fork::ForkSafe;
use crate::runtime::kept_pointers::residency_at;

unsafe extern "C" {
    fn __register_atfork(before: usize, in_parent: usize, in_child: usize, handle: *const u8) -> c_int;
    fn __cxa_at_quick_exit(handler: usize, handle: *const u8) -> c_int;
    fn __cxa_finalize(handle: *const u8);
}

/// By the address of a handler. Only a handle's own address counts.
static HANDLES: ForkSafe<BTreeMap<usize, Vec<Arc<u8>>>> = ForkSafe::new(BTreeMap::new());

/// What was given to `at_quick_exit`, oldest first.
static QUICK_EXIT: ForkSafe<Vec<usize>> = ForkSafe::new(Vec::new());

/// Null, which stands for the process, if none of the handlers is a program's.
fn handle_for(handlers: &[usize]) -> *const u8 {
    let (handle, mut address) = (Arc::new(0), std::ptr::null());
    for &handler in handlers.iter().filter(|&&it| residency_at(it).is_some()) {
        HANDLES.with(|all| all.entry(handler).or_default().push(handle.clone()));
        address = Arc::as_ptr(&handle);
    }
    address
}

pub unsafe extern "C" fn at_fork(before: usize, in_parent: usize, in_child: usize) -> c_int {
    // SAFETY: the program's own arguments.
    unsafe { __register_atfork(before, in_parent, in_child, handle_for(&[before, in_parent, in_child])) }
}

pub unsafe extern "C" fn at_quick_exit(handler: usize) -> c_int {
    QUICK_EXIT.with(|all| all.push(handler));
    // SAFETY: the program's own argument.
    unsafe { __cxa_at_quick_exit(handler, handle_for(&[handler])) }
}

/// Runs the handlers of the program that calls it, and no others.
pub unsafe extern "C" fn quick_exit(status: c_int) -> ! {
    let caller = backtrace::innermost_call();
    let next = || {
        let code = residency_at(caller?)?.code()?;
        QUICK_EXIT.with(|all| Some(all.remove(all.iter().rposition(|it| code.contains(it))?)))
    };
    while let Some(handler) = next() {
        // SAFETY: the running program gave this as a function that takes nothing.
        unsafe { std::mem::transmute::<usize, extern "C" fn()>(handler)() };
    }
    process_exit::exit_at_once_call(status)
}

pub fn take_back(range: &Range<usize>) {
    QUICK_EXIT.with(|all| all.retain(|handler| !range.contains(handler)));
    let handles: Vec<_> = HANDLES.with(|all| all.extract_if(range.clone(), |_, _| true).collect());
    for handle in handles.into_iter().flat_map(|(_, handles)| handles) {
        // SAFETY: nothing that it would run is filed under the handle.
        unsafe { __cxa_finalize(Arc::as_ptr(&handle)) };
    }
}

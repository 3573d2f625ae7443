//! Keys for per-thread values. A key is deleted as its program goes.
//!
//! The library would call a key's destructor whatever became of the program meanwhile, and Python's `join` returns
//! before then. So a thread that has set a value runs the destructors itself, a little earlier.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use libc::pthread_key_t;

use crate::runtime::at_thread_exit;
use crate::runtime::fork::ForkSafe;
use crate::runtime::kept_pointers::residency_at;

type Destructor = Option<unsafe extern "C" fn(*mut c_void)>;

/// POSIX repeats the destructors this often, while they set values again.
const ROUNDS: usize = 4;
const C11_ERROR: c_int = 2;

#[derive(Clone, Copy)]
enum Tie {
    Destructor(usize),
    /// The variable that holds a key with no destructor of a program's.
    Variable(usize),
}

static KEYS: ForkSafe<BTreeMap<pthread_key_t, Tie>> = ForkSafe::new(BTreeMap::new());

pub unsafe extern "C" fn create(key: *mut pthread_key_t, destructor: Destructor) -> c_int {
    // SAFETY: the program's own arguments.
    let status = unsafe { libc::pthread_key_create(key, destructor) };
    let in_program = |address: usize| residency_at(address).map(|_| address);
    let tie = destructor.and_then(|it| in_program(it as usize)).map(Tie::Destructor);
    if let (0, Some(tie)) = (status, tie.or_else(|| in_program(key.addr()).map(Tie::Variable))) {
        // SAFETY: the library has just written it.
        KEYS.with(|keys| keys.insert(unsafe { *key }, tie));
    }
    status
}

pub unsafe extern "C" fn delete(key: pthread_key_t) -> c_int {
    KEYS.with(|keys| keys.remove(&key));
    // SAFETY: the program's own argument.
    unsafe { libc::pthread_key_delete(key) }
}

pub unsafe extern "C" fn set(key: pthread_key_t, value: *const c_void) -> c_int {
    thread_local! {
        static WILL_DESTROY: Cell<bool> = const { Cell::new(false) };
    }
    static PROCESS: LazyLock<Arc<()>> = LazyLock::new(Arc::default);
    if !WILL_DESTROY.replace(true) {
        at_thread_exit(Arc::downgrade(&PROCESS), |_| _ = (0..ROUNDS).all(|_| destroy_values()));
    }
    // SAFETY: the program's own arguments.
    unsafe { libc::pthread_setspecific(key, value) }
}

pub unsafe extern "C" fn create_for_c11(key: *mut pthread_key_t, destructor: Destructor) -> c_int {
    // SAFETY: the program's own arguments.
    if unsafe { create(key, destructor) } == 0 { 0 } else { C11_ERROR }
}

pub unsafe extern "C" fn set_for_c11(key: pthread_key_t, value: *const c_void) -> c_int {
    // SAFETY: the program's own arguments.
    if unsafe { set(key, value) } == 0 { 0 } else { C11_ERROR }
}

/// Whether this thread had any.
fn destroy_values() -> bool {
    let mut had_any = false;
    for key in KEYS.with(|keys| keys.keys().copied().collect::<Vec<_>>()) {
        let Some((destructor, value)) = take_value(key) else { continue };
        had_any = true;
        if let Some(program) = residency_at(destructor).and_then(|it| it.program()) {
            program.call_at_thread_end(destructor, value);
        }
    }
    had_any
}

/// Its destructor and this thread's value, which is then null.
fn take_value(key: pthread_key_t) -> Option<(usize, usize)> {
    KEYS.with(|keys| {
        let &Tie::Destructor(destructor) = keys.get(&key)? else { return None };
        // SAFETY: a key is valid while it is in the map.
        let value = unsafe { libc::pthread_getspecific(key) };
        // SAFETY: the same.
        (!value.is_null() && unsafe { libc::pthread_setspecific(key, std::ptr::null()) } == 0)
            .then(|| (destructor, value.expose_provenance()))
    })
}

pub fn take_back(range: &Range<usize>) {
    let is_inside = |_: &_, &mut (Tie::Destructor(address) | Tie::Variable(address)): &mut Tie| range.contains(&address);
    // SAFETY: a key is valid while it is in the map.
    KEYS.with(|keys| keys.extract_if(.., is_inside).for_each(|(key, _)| _ = unsafe { libc::pthread_key_delete(key) }));
}

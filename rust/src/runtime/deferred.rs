//! A failure whose call has returned zero to foreign code. It is raised in whoever called that code.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use super::traps::{THREAD, shielded};
use super::{HOST, Stop, host, interrupts};

/// What an `enter` that is under way will end with.
struct Deferred {
    landing: usize,
    stop: Stop,
    /// How many more traps came after it.
    others: usize,
}

thread_local! {
    /// The innermost last. With no destructor it lasts as long as its thread, and it owns no memory while empty.
    static DEFERRED: ManuallyDrop<RefCell<Vec<Deferred>>> = const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

pub(super) fn defer(stop: Stop) {
    let is_interrupt = stop.is_interrupt();
    match (THREAD.with(|thread| thread.landing()), stop) {
        (_, Stop::StillInterrupted) => {}
        (0, stop) => match HOST.get().filter(|_| host::knows_thread()) {
            Some(host) => (host.raise_soon)(stop),
            None => host::report(stop),
        },
        (landing, stop) => add(landing, stop),
    }
    // The foreign code may well call again, and that call must end too.
    if is_interrupt {
        interrupts::alert();
    }
}

fn add(landing: usize, stop: Stop) {
    THREAD.with(|thread| thread.has_deferred.set(true));
    let displaced = DEFERRED.with(|all| {
        let mut all = all.borrow_mut();
        match all.last_mut().filter(|it| it.landing == landing) {
            None => all.push(Deferred { landing, stop, others: 0 }),
            Some(first) if matches!((&first.stop, &stop), (Stop::Trap(_), Stop::Trap(_))) => {
                first.others += 1
            }
            Some(first) if stop.is_interrupt() => return Some(std::mem::replace(&mut first.stop, stop)),
            Some(_) => return Some(stop),
        }
        None
    });
    displaced.into_iter().for_each(host::report);
}

pub(super) fn holds_interrupt() -> bool {
    DEFERRED.with(|all| all.borrow().iter().any(|it| it.stop.is_interrupt()))
}

/// The outcome of the `enter` with this landing, whose own call ended as `own`.
#[cold]
pub(super) fn settle(landing: usize, own: Result<(), Stop>) -> Result<(), Stop> {
    if let Err(stop) = own {
        match stop {
            Stop::StillInterrupted => return settle(landing, Ok(())).and(Err(stop)),
            stop => add(landing, stop),
        }
    }
    let first = DEFERRED.with(|all| {
        let mut all = all.borrow_mut();
        let first = all.pop_if(|it| it.landing == landing);
        if all.is_empty() {
            *all = Vec::new();
            THREAD.with(|thread| thread.has_deferred.set(false));
        }
        first
    });
    if host::has_reports() {
        shielded(host::remind);
    }
    first.map_or(Ok(()), |Deferred { mut stop, others, .. }| {
        stop.note_others(others);
        Err(stop)
    })
}

//! The chains of frames on a stack whose bounds are unknown: a coroutine's, or one for signals.
//!
//! Such a frame may wait for any time, and go on in another thread. It is known to be gone only when another has
//! its place. So each chain is noted under the address of its frame's state, for the next frame there to free.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::chain::{Chain, Request};
use super::place_of;

const NOTES: usize = 1 << 16;
/// A frame that finds this many taken goes without one.
const NOTES_TRIED: usize = 8;

struct Note {
    /// The address of a state, or 0. Only a frame at that address touches `chain`.
    state: AtomicUsize,
    chain: AtomicUsize,
}

static NOTED: [Note; NOTES] =
    [const { Note { state: AtomicUsize::new(0), chain: AtomicUsize::new(0) } }; NOTES];

fn notes_for(state: usize) -> impl Iterator<Item = &'static Note> {
    let first = place_of(state, NOTES);
    (first..first + NOTES_TRIED).map(|index| &NOTED[index % NOTES])
}

fn find(state: usize) -> Option<&'static Note> {
    notes_for(state).find(|note| note.state.load(Acquire) == state)
}

fn claim(state: usize) -> Option<&'static Note> {
    notes_for(state).find(|note| note.state.compare_exchange(0, state, Acquire, Relaxed).is_ok())
}

/// # Safety
/// `state` is 0, or as this module last left it.
pub unsafe fn push(state: &mut usize, request: Request) -> Option<*mut u8> {
    let note = find(request.owner.state).or_else(|| claim(request.owner.state));
    if let Some(note) = note.filter(|note| *state == 0 && note.chain.load(Relaxed) != 0) {
        // SAFETY: the frame that noted this chain is gone.
        unsafe { Chain::at(note.chain.swap(0, Acquire)) }.pop_while(|_| true);
    }
    // SAFETY: the caller's promise.
    let chain = unsafe { Chain::at(*state) };
    let start = chain.push(request)?;
    note.inspect(|note| note.chain.store(chain.address(), Release));
    *state = chain.address();
    Some(start)
}

/// # Safety
/// As for `push`.
pub unsafe fn restore(state: &mut usize, earlier: usize) {
    let note = find(std::ptr::from_mut(state).addr());
    // Nothing may lead to a block while it is being freed, in case a signal handler jumps away.
    note.inspect(|note| note.chain.store(0, Release));
    // SAFETY: the caller's promise.
    let chain = unsafe { Chain::at(std::mem::replace(state, earlier)) };
    std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
    chain.pop_while(|_| chain.address() != earlier);
    *state = chain.address();
    match note {
        Some(note) if *state == 0 => note.state.store(0, Release),
        Some(note) => note.chain.store(*state, Release),
        None => {}
    }
}

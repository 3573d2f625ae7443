//! Records on their way into or out of a function whose signature can't grow.

use std::cell::Cell;

use super::record::{self, Record};
use crate::compile::objects::MOST_SENT;

thread_local! {
    static SENT: [Cell<Option<(usize, &'static Record)>>; MOST_SENT] = const { [const { Cell::new(None) }; MOST_SENT] };
}

pub extern "C" fn send(number: usize, pointer: usize, record: &'static Record) {
    SENT.with(|sent| sent[number % MOST_SENT].set(Some((pointer, record))));
}

/// Foreign code sends nothing, so what is there counts only if it is for this pointer.
pub extern "C" fn receive(number: usize, pointer: usize) -> &'static Record {
    match SENT.with(|sent| sent[number % MOST_SENT].take()) {
        Some((sent, record)) if sent == pointer => record,
        _ => record::of_foreign(pointer),
    }
}

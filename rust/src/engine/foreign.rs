//! A C function through which foreign code calls a function of any engine, and survives its traps.

use std::sync::Arc;

use super::{Datum, Engine, Entry, Extent, ForeignCalls};
use crate::compile::interface::{Role, Signature};
use crate::compile::{ENTRY_STUB_CALL, entry_stub, table};
use crate::ir::{Result, Text};
use crate::runtime::{self, ArrayScope, FrameCall, Hook, Image, Stop};

pub struct ForeignEntry {
    stub: Image,
    _call: Box<FrameCall>,
    _hook: Box<Hook>,
}

impl ForeignEntry {
    /// `entry` is a shorter way to the same function. A call that fails gives zero, and its failure is deferred.
    pub fn new(
        engine: Arc<dyn Engine>,
        name: Text,
        entry: Option<Entry>,
        signature: Arc<Signature>,
        calls: Arc<ForeignCalls>,
    ) -> Result<ForeignEntry> {
        let (object, frame_size) = (entry_stub(&signature)?, signature.frame_size);
        let may_hand_out = super::foreign_calls::may_hand_out_pointers(&signature);
        let run = move |frame: &mut [u8]| {
            let _arrays = ArrayScope::open();
            calls.count(may_hand_out, || match &entry {
                Some(entry) => entry.call_on_bytes(frame),
                None => interpret(&*engine, &name, &signature, frame),
            })
        };
        let hook = Box::new(Hook { frame_size, run: Box::new(run), unwinds: false });
        let call = Box::new(hook.frame_call());
        let address = std::ptr::from_ref(&*call).expose_provenance();
        let resolve = |name: &[u8]| match name == ENTRY_STUB_CALL.as_bytes() {
            true => Some(address),
            false => runtime::helper(name).or_else(|| runtime::system_symbol(name)),
        };
        let stub = Image::load(&object, &resolve)?;
        Ok(ForeignEntry { stub, _call: call, _hook: hook })
    }

    pub fn address(&self) -> usize {
        self.stub.export(table::NAME.as_bytes()).expect("the stub is exported")
    }
}

/// The interpreter follows no pointer of unknown extent, but those of `byval` and `sret` have one.
fn interpret(engine: &dyn Engine, name: &[u8], signature: &Signature, frame: &mut [u8]) -> Result<(), Stop> {
    let before = frame.to_vec();
    Datum::call_on_frame(signature, frame, |mut arguments| {
        for (argument, parameter) in arguments.iter_mut().zip(&signature.parameters) {
            if let (Datum::Pointer(pointer), Role::Copy | Role::Result) = (argument, parameter.role) {
                pointer.extent = Some(Extent { bytes: parameter.least_bytes as usize, writable: true });
            }
        }
        engine.call(name, arguments)
    })?;
    // The stub takes a null `sret` pointer for a failure.
    if signature.parameters.iter().any(|parameter| parameter.role == Role::Result) {
        frame.copy_from_slice(&before);
    }
    Ok(())
}

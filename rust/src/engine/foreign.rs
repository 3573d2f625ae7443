//! A C function through which foreign code calls a function of any engine, and survives its traps.

use std::sync::Arc;

use super::{Datum, Engine, Entry};
use crate::compile::interface::Signature;
use crate::compile::{ENTRY_STUB_CALL, entry_stub, table};
use crate::ir::{Result, Text};
use crate::runtime::{FrameCall, Hook, Image, Stop};

pub struct ForeignEntry {
    stub: Image,
    _call: Box<FrameCall>,
    _hook: Box<Hook>,
}

impl ForeignEntry {
    /// `entry` is a shorter way to the same function. A call that fails goes to `report`, and gives zero.
    pub fn new(
        engine: Arc<dyn Engine>,
        name: Text,
        entry: Option<Entry>,
        signature: Arc<Signature>,
        report: impl Fn(Stop) + Send + Sync + 'static,
    ) -> Result<ForeignEntry> {
        let (object, frame_size) = (entry_stub(&signature)?, signature.frame_size);
        let run = move |frame: &mut [u8]| match &entry {
            Some(entry) => entry.call_on_bytes(frame),
            None => Datum::call_on_frame(&signature, frame, |arguments| engine.call(&name, arguments)),
        };
        let hook =
            Box::new(Hook { frame_size, run: Box::new(run), report: Box::new(report), unwinds: false });
        let call = Box::new(hook.frame_call());
        let address = std::ptr::from_ref(&*call).expose_provenance();
        let stub = Image::load(&object, &|name| (name == ENTRY_STUB_CALL.as_bytes()).then_some(address))?;
        Ok(ForeignEntry { stub, _call: call, _hook: hook })
    }

    pub fn address(&self) -> usize {
        self.stub.export(table::NAME.as_bytes()).expect("the stub is exported")
    }
}

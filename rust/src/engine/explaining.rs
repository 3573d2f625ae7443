//! What a program can say of the places and the calls at which it trapped.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use crate::compile::{Artifact, Location, Place, Source};
use crate::interp::{self, Memory, Run};
use crate::ir::{Context, Opcode};
use crate::runtime::{ForkAware, Image, Stop, Trap, TrapKind};

/// All of it is worked out when a trap first needs it.
pub struct Explainer {
    source: Arc<Source>,
    places: ForkAware<FxHashMap<u32, Place>>,
    /// By address.
    functions: OnceLock<Vec<(Vec<u8>, Range<usize>)>>,
}

impl Explainer {
    pub fn new(source: Arc<Source>) -> Explainer {
        Explainer { source, places: ForkAware::default(), functions: OnceLock::new() }
    }

    pub fn place(&self, artifact: &Artifact, place: u32) -> Option<Place> {
        if let Some(known) = self.places.lock().and_then(|known| known.get(&place).cloned()) {
            return Some(known);
        }
        let found = artifact.places.describe(place, &self.source)?;
        if let Some(mut known) = self.places.lock() {
            known.insert(place, found.clone());
        }
        Some(found)
    }

    pub fn functions_at(&self, artifact: &Artifact, image: &Image, calls: &[usize]) -> Vec<String> {
        let functions = self.functions.get_or_init(|| {
            let mut functions = image.functions(&artifact.object).unwrap_or_default();
            functions.sort_by_key(|(_, code)| code.start);
            functions
        });
        let name_at = |call: &usize| {
            let (name, code) = functions[..functions.partition_point(|it| it.1.start <= *call)].last()?;
            code.contains(call).then_some(name)
        };
        let names = calls.iter().filter_map(name_at).filter(|name| !name.starts_with(b"irpy."));
        names.map(|name| String::from_utf8_lossy(name).into_owned()).collect()
    }
}

/// For a stop of the interpreter's at no instruction.
pub fn explain(stop: interp::Stop) -> Stop {
    let trap = |kind| Trap::new(kind, stop.to_string());
    match stop {
        interp::Stop::Exit(status) => Stop::Exit(status),
        interp::Stop::Undefined(_) => Stop::UndefinedBehavior(trap(TrapKind::Undefined)),
        interp::Stop::Trap(_) => Stop::Trap(trap(TrapKind::Trap)),
        interp::Stop::Limit(_) => Stop::Trap(trap(TrapKind::Limit)),
        interp::Stop::OutOfFuel => Stop::OutOfFuel(trap(TrapKind::Fuel)),
        interp::Stop::Unsupported(_) => Stop::Unsupported(stop.to_string()),
    }
}

pub fn explain_run(stop: interp::Stop, run: &Run<'_>, ctx: &Context, memory: &Memory) -> Stop {
    let mut stop = explain(stop);
    match &mut stop {
        Stop::Trap(trap) | Stop::UndefinedBehavior(trap) | Stop::OutOfFuel(trap) => {
            trap.message = run.report(&trap.message, ctx, memory);
            let name = |(function, _)| String::from_utf8_lossy(ctx.name(function)).into_owned();
            trap.stack = run.calls().take(Trap::DEEPEST).map(name).collect();
            if let Some((_, inst)) = run.calls().next() {
                trap.location = Location::of(ctx, inst);
                trap.kind = match (trap.kind, ctx[inst].opcode) {
                    (TrapKind::Undefined, Opcode::Unreachable) => TrapKind::Unreachable,
                    (TrapKind::Undefined, opcode) if opcode.is_division() => TrapKind::Division,
                    (kind, _) => kind,
                };
            }
        }
        Stop::Unsupported(message) => *message = run.report(message, ctx, memory),
        _ => {}
    }
    stop
}

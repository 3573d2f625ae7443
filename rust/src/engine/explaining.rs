//! What a program can say of the places and the calls at which it trapped.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use crate::compile::{Artifact, COPY_PREFIX, Generator, ImportKind, Location, Place, Source};
use crate::interp::{self, Halt, Memory, Misuse, Run};
use crate::ir::{Context, Opcode};
use crate::runtime::{ForkAware, Image, Stop, Trap, TrapKind};

/// All of it is worked out when a trap first needs it.
pub struct Explainer {
    source: Arc<Source>,
    places: ForkAware<FxHashMap<u32, Place>>,
    code: OnceLock<CodeMap>,
}

struct CodeMap {
    /// By address.
    functions: Vec<(Vec<u8>, Range<usize>)>,
    /// What LLVM has inlined, outermost first.
    inlined: Vec<(Range<usize>, String)>,
    /// Where Cranelift's code starts.
    start: usize,
}

impl CodeMap {
    fn new(artifact: &Artifact, image: &Image) -> CodeMap {
        let mut functions = image.functions(&artifact.object).unwrap_or_default();
        functions.sort_by_key(|(_, code)| code.start);
        // Under a debugger the DWARF is the module's own, with its source's names and its compiler's inlining.
        let is_traced = artifact.generator == Generator::Llvm && !artifact.debug;
        let inlined = is_traced.then(|| image.inlined_code(&artifact.object)).flatten().unwrap_or_default();
        CodeMap { functions, inlined, start: image.section_address(&artifact.object, ".text").unwrap_or(0) }
    }

    /// Innermost first.
    fn functions_at(&self, artifact: &Artifact, call: usize) -> Vec<String> {
        let mut names = artifact.inlined_calls.at(call.wrapping_sub(self.start) as u32);
        names.extend(self.inlined.iter().rev().filter(|it| it.0.contains(&call)).map(|it| &*it.1));
        let own = self.functions[..self.functions.partition_point(|it| it.1.start <= call)].last();
        let own = own.filter(|it| it.1.contains(&call)).map(|it| String::from_utf8_lossy(&it.0));
        names.extend(own.as_deref());
        // A stub has the name of the declaration that it stands for.
        let is_stub = |name: &str| {
            artifact
                .imports
                .iter()
                .any(|it| matches!(&it.kind, ImportKind::FrameCall(own, _) if **own == *name.as_bytes()))
        };
        names
            .into_iter()
            .map(|name| name.trim_start_matches(COPY_PREFIX))
            .filter(|name| !name.starts_with("irpy.") && !is_stub(name))
            .map(String::from)
            .collect()
    }
}

impl Explainer {
    pub fn new(source: Arc<Source>) -> Explainer {
        Explainer { source, places: ForkAware::default(), code: OnceLock::new() }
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
        let code = self.code.get_or_init(|| CodeMap::new(artifact, image));
        let mut names = Vec::new();
        for same in calls.chunk_by(|a, b| a == b) {
            let found = code.functions_at(artifact, same[0]);
            names.extend(std::iter::repeat_n(&found, same.len()).flatten().take(Trap::DEEPEST).cloned());
        }
        names
    }
}

/// For a stop of the interpreter's at no instruction.
pub fn explain(stop: interp::Stop) -> Stop {
    let trap = |kind| Trap::new(kind, stop.to_string());
    match stop {
        interp::Stop::Exit(status) => Stop::Exit(status),
        interp::Stop::Undefined(_) => Stop::UndefinedBehavior(trap(TrapKind::Undefined)),
        interp::Stop::Misuse(misuse, _) => Stop::UndefinedBehavior(trap(match misuse {
            Misuse::Bounds => TrapKind::Bounds,
            Misuse::Null => TrapKind::Null,
            Misuse::Freed => TrapKind::Freed,
            Misuse::ReadOnly => TrapKind::ReadOnly,
            Misuse::Free => TrapKind::Free,
        })),
        interp::Stop::Trap(Halt::Exception, ref words) => {
            let (class, message) = words.split_once(": ").unwrap_or_default();
            Stop::Trap(Trap::exception(class.into(), message.into()))
        }
        interp::Stop::Trap(halt, _) => Stop::Trap(trap(match halt {
            Halt::Trap => TrapKind::Trap,
            Halt::Abort => TrapKind::Abort,
            Halt::Assertion => TrapKind::Assertion,
            Halt::Exception => TrapKind::Exception,
            Halt::StackCheck => TrapKind::Bounds,
        })),
        interp::Stop::StackOverflow(_) => Stop::Trap(trap(TrapKind::Stack)),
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
                if let Some(location) = &trap.location {
                    let end = trap.message.find('\n').unwrap_or(trap.message.len());
                    trap.message.insert_str(end, &format!("\n  at {location}"));
                }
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

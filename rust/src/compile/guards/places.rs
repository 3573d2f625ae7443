//! Numbers the instructions at which a program may trap, and finds words for one when it does.
//!
//! A program keeps its module's text, so the place of an instruction that the user wrote is just its number in
//! that module. Nothing is printed until a trap needs it, and then it reads as it did before any stage ran.

use serde::{Deserialize, Serialize};

use crate::compile::Source;
use crate::compile::sources::Sources;
use crate::ir::*;
use crate::text::{SlotCache, render_parts};

/// A position in the source that the IR was made from. An unknown column is 0.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

impl Location {
    pub fn of(ctx: &Context, inst: Inst) -> Option<Location> {
        let (sources, location) = (Sources(ctx), ctx.location(inst)?);
        let file = String::from_utf8_lossy(sources.text(sources.file_of(location)?, "filename")).into_owned();
        let [line, column] = ["line", "column"].map(|field| sources.number(location, field) as u32);
        (line != 0).then_some(Location { file, line, column })
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.file, self.line)?;
        if self.column == 0 { Ok(()) } else { write!(f, ":{}", self.column) }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Place {
    /// What follows the mistake in a message: the function, the instruction, and where that came from.
    pub words: String,
    pub location: Option<Location>,
}

impl Place {
    fn of(ctx: &Context, inst: Inst, shows_instruction: bool) -> Place {
        let function = ctx[inst].block.and_then(|block| ctx[block].function).expect("a placed instruction");
        let slots = &mut SlotCache::default();
        let mut words = render_parts(ctx, &[" in ".into(), function.into()], slots);
        if shows_instruction {
            let text = render_parts(ctx, &[inst.into()], slots);
            words += &format!(": {}", text.rsplit_once(", !dbg !").map_or(&*text, |(code, _)| code));
        }
        let location = Location::of(ctx, inst);
        words.extend(location.iter().map(|it| format!("\n  at {it}")));
        words.extend(ctx.origin(inst).map(|it| format!("\n  built at {}:{}", it.file, it.line)));
        Place { words, location }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Places {
    /// How many instructions the user's module has.
    written: u32,
    /// The places after those: of instructions that stages made.
    made: Vec<Place>,
    /// By an instruction's id. The generation tells it from a later one with the same id.
    #[serde(skip)]
    numbers: Vec<Option<(Generation, u32)>>,
}

impl Places {
    /// For a module that no stage has changed.
    pub fn new(ctx: &Context, module: Module) -> Places {
        let mut places = Places::default();
        for inst in ctx.functions(module).flat_map(|function| ctx.function_insts(function)) {
            if places.numbers.len() <= inst.index() {
                places.numbers.resize(inst.index() + 1, None);
            }
            places.numbers[inst.index()] = Some((ctx.generation(inst), places.written));
            places.written += 1;
        }
        places
    }

    /// Gives `copy` the place of `original`.
    pub fn add_copy(&mut self, ctx: &Context, copy: Inst, original: Inst) {
        let known = self.numbers.get(original.index()).copied().flatten();
        if let Some((_, number)) = known.filter(|it| it.0 == ctx.generation(original)) {
            self.numbers.resize(self.numbers.len().max(copy.index() + 1), None);
            self.numbers[copy.index()] = Some((ctx.generation(copy), number));
        }
    }

    /// The message for an instruction that a stage made lacks its text.
    pub fn add(&mut self, ctx: &Context, inst: Inst) -> u32 {
        match self.numbers.get(inst.index()) {
            Some(&Some((generation, number))) if generation == ctx.generation(inst) => number,
            _ => {
                self.made.push(Place::of(ctx, inst, false));
                self.written + self.made.len() as u32 - 1
            }
        }
    }

    /// Drops what only `add` needs.
    pub(in crate::compile) fn finished(self) -> Places {
        Places { numbers: Vec::new(), ..self }
    }

    /// This parses the module that the program was made of.
    pub fn describe(&self, place: u32, source: &Source) -> Option<Place> {
        if let Some(index) = place.checked_sub(self.written) {
            return self.made.get(index as usize).cloned();
        }
        let (ctx, module) = source.restore().ok()?;
        let inst = ctx.functions(module).flat_map(|it| ctx.function_insts(it)).nth(place as usize)?;
        let says_nothing = ctx[inst].opcode == Opcode::Unreachable || super::traps::is_trap_call(&ctx, inst);
        Some(Place::of(&ctx, inst, !says_nothing))
    }
}

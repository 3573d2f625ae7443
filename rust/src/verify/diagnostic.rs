//! What the verifier reports, as ids and as text.

use std::fmt::{self, Display, Formatter};

use crate::ir::*;
use crate::text::{SlotCache, render_parts};

/// As much as applies: nothing for a fault of the module as a whole.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct FaultPlace {
    pub global: Option<Global>,
    pub block: Option<Block>,
    pub inst: Option<Inst>,
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub error: Error,
    pub place: FaultPlace,
}

/// A diagnostic as text, which outlives the IR. Names have their sigils: `@f`, `%entry`.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Description {
    pub message: String,
    pub function: Option<String>,
    pub block: Option<String>,
    pub instruction: Option<String>,
    /// As `file:line`.
    pub origin: Option<String>,
}

/// Call it before the next edit.
pub fn describe(ctx: &Context, diagnostics: &[Diagnostic]) -> Vec<Description> {
    let mut slots = SlotCache::default();
    let describe_one = |Diagnostic { error, place }: &Diagnostic| {
        let function = place.global.filter(|&global| ctx[global].props.kind == GlobalKind::Function);
        let error = match (place.global, function) {
            (Some(global), None) => error.clone().within(global),
            _ => error.clone(),
        };
        let message = render_parts(ctx, error.parts(), &mut slots);
        let mut text = |part: Part| render_parts(ctx, &[part], &mut slots);
        Description {
            message,
            function: function.map(|function| text(function.into())),
            block: place.block.map(|block| text(block.into())),
            instruction: place.inst.map(|inst| text(inst.into())),
            origin: place.inst.and_then(|inst| ctx.origin(inst)).map(|it| format!("{}:{}", it.file, it.line)),
        }
    };
    diagnostics.iter().map(describe_one).collect()
}

impl Display for Description {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match (&self.function, &self.block) {
            (Some(function), Some(block)) => write!(f, "function {function}, block {block}: ")?,
            (Some(function), None) => write!(f, "function {function}: ")?,
            (None, _) => {}
        }
        f.write_str(&self.message)?;
        self.instruction.iter().try_for_each(|instruction| write!(f, "\n  {instruction}"))?;
        self.origin.iter().try_for_each(|origin| write!(f, "\n  built at {origin}"))
    }
}

/// The template with a part in place of each `{}`.
#[cold]
pub(super) fn fill(template: &'static str, parts: Vec<Part>) -> Error {
    debug_assert_eq!(template.matches("{}").count(), parts.len());
    let mut parts = parts.into_iter();
    let pieces = template.split("{}").flat_map(|text| [Some(text.into()), parts.next()]);
    Error::new(ErrorKind::Value, pieces.flatten().collect())
}

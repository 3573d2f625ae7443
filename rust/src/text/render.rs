//! Turns an error's parts into a message.

use super::printer::{Printer, SlotCache};
use crate::ir::{Context, Entity, Error, Part};

/// A type, value or instruction that takes more bytes than this is cut short.
const LONGEST_PART: usize = 300;

/// The error's message. What it names may have been erased since.
pub fn render(ctx: &Context, error: &Error) -> String {
    render_parts(ctx, error.parts(), &mut SlotCache::default())
}

/// As `render`; the cache keeps a run of messages from numbering a function for each.
pub fn render_parts(ctx: &Context, parts: &[Part], slots: &mut SlotCache) -> String {
    let mut message = String::new();
    for part in parts {
        let entity: Entity = match *part {
            Part::Text(ref text) => {
                message.push_str(text);
                continue;
            }
            Part::Type(ty) => ty.into(),
            Part::Value(value) | Part::Name(value) => value.into(),
            Part::Inst(inst) => inst.into(),
        };
        if !ctx.is_live(entity) {
            message.push_str("<erased>");
            continue;
        }
        let module = if let Entity::Value(value) = entity { ctx.module_of(value) } else { None };
        let mut printer = Printer::new(ctx, module, slots).stopping_after(LONGEST_PART);
        match *part {
            Part::Text(_) => {}
            Part::Type(ty) => printer.ty(ty),
            Part::Value(value) => printer.typed_operand(value),
            Part::Name(value) => printer.operand(value),
            Part::Inst(inst) => printer.instruction(inst),
        }
        let text = printer.finish();
        let shown = String::from_utf8_lossy(&text[..text.len().min(LONGEST_PART)]);
        message.push_str(&shown.lines().map(str::trim_start).collect::<Vec<_>>().join(" "));
        if text.len() > LONGEST_PART {
            message.push_str("...");
        }
    }
    message
}

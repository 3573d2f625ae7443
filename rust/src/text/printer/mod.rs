//! Writes IR as LLVM 22 does, byte for byte, in time linear in the text.
//!
//! Any IR prints, valid or not. What has neither a name nor a place to be numbered in is `<badref>`.

mod attributes;
mod constants;
mod float;
mod globals;
mod instructions;
mod metadata;
mod slots;
mod struct_order;
mod tokens;
mod types;

pub use slots::SlotCache;

use crate::ir::*;

pub(super) struct Printer<'a> {
    ctx: &'a Context,
    /// The module that numbers structs, attribute groups and metadata.
    module: Option<Module>,
    slots: &'a mut SlotCache,
    out: Vec<u8>,
    /// Lists are cut short once the text is longer than this.
    limit: usize,
}

impl<'a> Printer<'a> {
    pub(super) fn new(ctx: &'a Context, module: Option<Module>, slots: &'a mut SlotCache) -> Self {
        slots.refresh(ctx, module);
        Self { ctx, module, slots, out: Vec::with_capacity(64), limit: usize::MAX }
    }

    pub(super) fn stopping_after(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    pub(super) fn finish(self) -> Vec<u8> {
        self.out
    }
}

fn print(
    ctx: &Context,
    module: Option<Module>,
    slots: &mut SlotCache,
    write: impl FnOnce(&mut Printer),
) -> Vec<u8> {
    let mut printer = Printer::new(ctx, module, slots);
    write(&mut printer);
    printer.finish()
}

pub fn print_module(ctx: &Context, module: Module) -> Vec<u8> {
    print(ctx, Some(module), &mut SlotCache::default(), |printer| printer.whole_module(module))
}

/// The definition of an instruction, block or global; anything else as an operand with its type.
pub fn print_value(ctx: &Context, value: Value, slots: &mut SlotCache) -> Vec<u8> {
    print(ctx, ctx.module_of(value), slots, |printer| match value.kind() {
        ValueKind::Inst(inst) => printer.instruction(inst),
        ValueKind::Block(block) => printer.block(block),
        ValueKind::Global(global) => printer.global(global),
        ValueKind::Argument(_) | ValueKind::Constant(_) | ValueKind::Md(_) => printer.typed_operand(value),
    })
}

/// An operand without its type: `%x`, `@f`, `42`.
pub fn print_name(ctx: &Context, value: Value, slots: &mut SlotCache) -> Vec<u8> {
    print(ctx, ctx.module_of(value), slots, |printer| printer.operand(value))
}

/// A named struct prints as its name.
pub fn print_type(ctx: &Context, ty: Type) -> Vec<u8> {
    print(ctx, None, &mut SlotCache::default(), |printer| printer.ty(ty))
}

/// As it is written on a parameter or after a signature.
pub fn print_attribute(ctx: &Context, attribute: &Attribute) -> Vec<u8> {
    print(ctx, None, &mut SlotCache::default(), |printer| printer.attribute(attribute, false))
}

/// A string, a value or the body of a node. The nodes it names have the numbers that `module` gives
/// them; if that does not hold `md`, they are counted from `md` itself, which is `!0`.
pub fn print_metadata(ctx: &Context, md: Md, module: Option<Module>, slots: &mut SlotCache) -> Vec<u8> {
    let Some(node) = ctx.node(md) else { return print(ctx, module, slots, |printer| printer.metadata(md)) };
    slots.refresh(ctx, module);
    match slots.shared(ctx).node_number(md) {
        Some(_) => print(ctx, module, slots, |printer| printer.node(node)),
        None => print(ctx, None, &mut SlotCache::rooted_at(ctx, md), |printer| printer.node(node)),
    }
}

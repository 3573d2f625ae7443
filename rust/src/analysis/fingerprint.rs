//! A hash of all that the analyses of a function rest on, by which they outlive edits to anything else.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::ir::*;

/// Ids go in with their generations, so a function that looks the same but is made of new objects differs.
pub fn fingerprint(ctx: &Context, function: Global) -> u64 {
    let mut hasher = DefaultHasher::new();
    (ctx.layout_of(function).as_bytes(), ctx[function].props.attributes).hash(&mut hasher);
    ctx[function].arguments.iter().for_each(|&argument| ctx.hold(argument).hash(&mut hasher));
    for block in ctx.blocks(function) {
        ctx.hold(block).hash(&mut hasher);
        for inst in ctx.insts(block) {
            let InstData { flags, detail, .. } = ctx[inst];
            (ctx.hold(inst), flags, detail).hash(&mut hasher);
            ctx[ctx.inst_attachments(inst)]
                .iter()
                .for_each(|&(kind, md)| (kind, ctx.node(md)).hash(&mut hasher));
            for &operand in ctx.operands(inst) {
                ctx.hold(operand).hash(&mut hasher);
                if let Some(global) = operand.as_global() {
                    let GlobalProps { attributes, linkage, constant, .. } = ctx[global].props;
                    (ctx.name(global), attributes, linkage as u8, constant, ctx.is_declaration(global))
                        .hash(&mut hasher);
                }
            }
        }
    }
    hasher.finish()
}

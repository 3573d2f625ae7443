//! Older forms of module flags and of `!tbaa` tags.

use indexmap::IndexMap;

use crate::ir::*;

pub const TBAA: MdKind = MdKind::fixed("tbaa");

/// How two modules' values of a flag are merged.
const ERROR: u64 = 1;
const MAX: u64 = 7;
const MIN: u64 = 8;

fn tuple(ctx: &mut Context, fields: &[Field]) -> Md {
    ctx.md_node(Node { kind: NodeKind::Tuple, distinct: false, fields: fields.into() })
}

fn number(ctx: &mut Context, ty: Type, value: u64) -> Field {
    let constant = ctx.const_i64(ty, value as i64);
    Field::Md(ctx.md_value(constant))
}

fn modern_flag(ctx: &mut Context, flag: Md) -> Option<Md> {
    let [behaviour, key, value] = *ctx.node(flag)?.fields else { return None };
    let (&Metadata::Value(behaviour), Metadata::String(name)) =
        (&ctx[behaviour.md()?].content, &ctx[key.md()?].content)
    else {
        return None;
    };
    let behaviour = match (&**name, ctx.as_int(behaviour)?.to_u64()?) {
        (b"PIC Level", ERROR | MAX) | (b"branch-target-enforcement", ERROR) => MIN,
        (name, ERROR) if name.starts_with(b"sign-return-address") => MIN,
        (b"PIE Level", ERROR) => MAX,
        _ => return None,
    };
    let behaviour = number(ctx, Type::I32, behaviour);
    Some(tuple(ctx, &[behaviour, key, value]))
}

/// A tag used to be a type alone; now it is a base type, an access type and an offset.
fn modern_tag(ctx: &mut Context, tag: Md) -> Option<Md> {
    let (ty, constness) = match *ctx.node(tag).filter(|node| node.kind == NodeKind::Tuple)?.fields {
        [] => return None,
        [Field::Md(base), _, _, ..] if ctx.node(base).is_some() => return None,
        [name, parent, constness] => (tuple(ctx, &[name, parent]), Some(constness)),
        _ => (tag, None),
    };
    let mut fields = vec![Field::Md(ty), Field::Md(ty), number(ctx, Type::I64, 0)];
    fields.extend(constness);
    Some(tuple(ctx, &fields))
}

/// `with_tbaa` are the module's instructions that have a `!tbaa` tag.
pub fn upgrade_metadata(ctx: &mut Context, named: &mut IndexMap<Text, Vec<Md>>, with_tbaa: &[Inst]) {
    for flag in named.get_mut(b"llvm.module.flags".as_slice()).into_iter().flatten() {
        *flag = modern_flag(ctx, *flag).unwrap_or(*flag);
    }
    for &inst in with_tbaa {
        if let Some(tag) = ctx.attachment(inst, TBAA).and_then(|tag| modern_tag(ctx, tag)) {
            ctx.set_attachment(inst, TBAA, Some(tag));
        }
    }
}

//! `!tbaa`: a tagged store gives its bytes a type, and a load may not have a type that excludes it.

use rustc_hash::FxHashMap;

use crate::ir::{Context, Field, MAX_DEPTH, Md, Metadata};

/// An index into `TypeTags`, from 1. Zero is no tag, and excludes nothing.
pub(crate) type TypeTag = u16;

#[derive(Clone, Default)]
pub(crate) struct TypeTags {
    /// For each tag, the types and offsets from its base type down to the root.
    paths: Vec<Vec<(Md, u64)>>,
    /// For each tag, its access type, and its offset in the innermost struct.
    fields: Vec<Option<(Md, u64)>>,
    known: FxHashMap<Md, TypeTag>,
}

impl TypeTags {
    /// Tags in the sized format, and those past the 65,535th, count as none.
    pub fn intern(&mut self, ctx: &Context, node: Md) -> TypeTag {
        *self.known.entry(node).or_insert_with(|| {
            match (path_of(ctx, node), TypeTag::try_from(self.paths.len() + 1)) {
                (Some(path), Ok(tag)) => {
                    let access = ctx.node(node).and_then(|it| it.fields.get(1)?.md());
                    let step = path.windows(2).find(|pair| Some(pair[1].0) == access);
                    self.fields.push(step.map(|pair| (pair[1].0, pair[0].1)));
                    self.paths.push(path);
                    tag
                }
                _ => 0,
            }
        })
    }

    /// Whether both are fields of one type at one offset, as where two structs begin alike. C allows either to be
    /// read through the other in a union, and clang's tags don't say so.
    pub fn are_common_fields(&self, a: TypeTag, b: TypeTag) -> bool {
        let [a, b] = [a, b].map(|tag| self.fields[usize::from(tag) - 1]);
        a.is_some() && a == b
    }

    pub fn exclude_each_other(&self, a: TypeTag, b: TypeTag) -> bool {
        if a == b || a == 0 || b == 0 {
            return false;
        }
        let (a, b) = (&self.paths[usize::from(a) - 1], &self.paths[usize::from(b) - 1]);
        !a.contains(&b[0]) && !b.contains(&a[0]) && a.last() == b.last()
    }
}

fn path_of(ctx: &Context, tag: Md) -> Option<Vec<(Md, u64)>> {
    let number = |field: &Field| match ctx[field.md()?].content {
        Metadata::Value(value) => ctx.as_int(value)?.to_u64(),
        _ => None,
    };
    let [base, _, offset, ..] = &*ctx.node(tag)?.fields else { return None };
    let (mut ty, mut offset) = (base.md()?, number(offset)?);
    let mut path = Vec::new();
    while path.len() < MAX_DEPTH as usize {
        path.push((ty, offset));
        let [name, members @ ..] = &*ctx.node(ty)?.fields else { return Some(path) };
        if members.is_empty() {
            return Some(path);
        }
        if !matches!(ctx[name.md()?].content, Metadata::String(_)) {
            return None;
        }
        let start_of = |member: &[Field]| member.get(1).map_or(Some(0), number);
        let member =
            members.chunks(2).rfind(|member| start_of(member).is_some_and(|start| start <= offset))?;
        (ty, offset) = (member[0].md()?, offset - start_of(member)?);
    }
    None
}

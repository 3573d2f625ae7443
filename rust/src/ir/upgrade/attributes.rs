//! Older forms of attributes.

use rustc_hash::FxHashMap;

use crate::ir::attributes::payload::{Captures, MemoryEffects};
use crate::ir::*;

/// What `nocapture` is now.
pub const OLD_NOCAPTURE: Attribute = Attribute::Int(AttrKind::Captures, Captures::NONE.0);

/// What an attribute from before `memory(...)` allows.
pub fn old_memory_attribute(word: &[u8]) -> Option<MemoryEffects> {
    let only = |location| MemoryEffects::NONE.with(location, 3);
    Some(match word {
        b"readnone" => MemoryEffects::NONE,
        b"readonly" => MemoryEffects::READ_ONLY,
        b"writeonly" => MemoryEffects::WRITE_ONLY,
        b"argmemonly" => only(MemoryEffects::ARGUMENTS),
        b"inaccessiblememonly" => only(MemoryEffects::INACCESSIBLE),
        b"inaccessiblemem_or_argmemonly" => {
            only(MemoryEffects::ARGUMENTS).with(MemoryEffects::INACCESSIBLE, 3)
        }
        _ => return None,
    })
}

/// Replaces the string attributes that have other spellings now. LLVM does so in bitcode, and not in text.
pub fn modernize_strings(attributes: &mut Vec<Attribute>) {
    let mut take = |name: &str| {
        let is_named =
            |it: &mut Attribute| matches!(it, Attribute::String { key, .. } if **key == *name.as_bytes());
        let found = attributes.extract_if(.., is_named).last()?;
        Some(matches!(found, Attribute::String { value, .. } if *value == *b"true"))
    };
    let frame_pointer = match (take("no-frame-pointer-elim"), take("no-frame-pointer-elim-non-leaf")) {
        (Some(true), _) => Some("all"),
        (_, Some(_)) => Some("non-leaf"),
        (Some(false), None) => Some("none"),
        (None, None) => None,
    };
    if take("null-pointer-is-valid") == Some(true) {
        attributes.push(Attribute::Flag(AttrKind::NullPointerIsValid));
    }
    let string = |value: &str| Attribute::String {
        key: Text::from(*b"frame-pointer"),
        value: value.as_bytes().into(),
    };
    attributes.extend(frame_pointer.map(string));
}

/// About how many bytes a copy takes.
pub fn footprint(attributes: &[Attribute]) -> usize {
    let payload = |attribute: &Attribute| match attribute {
        Attribute::String { key, value } => key.len() + value.len(),
        Attribute::Range(bounds) => bounds.0.width() as usize / 4,
        Attribute::RangeList(ranges) => size_of_val(&**ranges),
        Attribute::Flag(_) | Attribute::Int(..) | Attribute::Type(..) => 0,
    };
    size_of_val(attributes) + attributes.iter().map(payload).sum::<usize>()
}

/// Takes from functions and their calls the attributes that older LLVMs let them have. LLVM does so in bitcode.
#[derive(Default)]
pub struct FunctionUpgrade {
    /// What a list becomes for a function type, and with or without leave to be `strictfp`.
    lists: FxHashMap<(AttrList, Type, bool), AttrList>,
}

impl FunctionUpgrade {
    /// `spend` is told about how many bytes each step copies, and may refuse.
    pub fn apply(
        &mut self,
        ctx: &mut Context,
        function: Global,
        spend: &mut impl FnMut(usize) -> Result<()>,
    ) -> Result<()> {
        let GlobalProps { attributes, value_type, .. } = ctx[function].props;
        let is_strict = ctx.has_attr(ctx[attributes].function, AttrKind::StrictFP);
        let modern = self.list(ctx, (attributes, value_type, true), spend)?;
        if modern != attributes {
            ctx.edit_global(function, |props| props.attributes = modern);
        }
        let calls: Vec<_> =
            ctx.function_insts(function).filter(|&it| !ctx.site_of(it).attributes.is_empty()).collect();
        for call in calls {
            let Detail::Call { function_type, site, .. } = ctx[call].detail else { continue };
            let may_be_strict =
                is_strict || ctx.name(ctx.callee(call)).starts_with(b"llvm.experimental.constrained.");
            let modern = self.list(ctx, (ctx[site].attributes, function_type, may_be_strict), spend)?;
            if modern != ctx[site].attributes {
                ctx.edit_call_site(call, |site| site.attributes = modern);
            }
        }
        Ok(())
    }

    fn list(
        &mut self,
        ctx: &mut Context,
        key @ (list, function_type, may_be_strict): (AttrList, Type, bool),
        spend: &mut impl FnMut(usize) -> Result<()>,
    ) -> Result<AttrList> {
        if let Some(&known) = self.lists.get(&key) {
            return Ok(known);
        }
        let Some(Signature { ret, params, .. }) = ctx.signature(function_type).cloned() else {
            return Ok(list);
        };
        let mut list = ctx[list].clone();
        spend(4 * (params.len() + list.params.len()))?;
        for (set, &ty) in list.params.iter_mut().zip(&params).chain([(&mut list.ret, &ret)]) {
            spend(footprint(&ctx[*set]))?;
            let suits = |it: &&Attribute| it.kind().is_none_or(|kind| ctx.attribute_suits(kind, ty));
            *set = ctx.attr_set(ctx[*set].iter().filter(suits).cloned().collect());
        }
        spend(ctx[list.function].len())?;
        // On a call, it used to mean only that the callee is not the C library's.
        if !may_be_strict && ctx.has_attr(list.function, AttrKind::StrictFP) {
            spend(footprint(&ctx[list.function]))?;
            let others =
                ctx[list.function].iter().filter(|it| it.kind() != Some(AttrKind::StrictFP)).cloned();
            list.function = ctx.attr_set(others.chain([Attribute::Flag(AttrKind::NoBuiltin)]).collect());
        }
        let modern = ctx.attr_list(list);
        self.lists.insert(key, modern);
        Ok(modern)
    }
}

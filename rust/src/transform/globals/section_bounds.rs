//! A linker defines `__start_NAME` and `__stop_NAME` around the section `NAME`. No engine looks at sections, so the
//! variables of such a section become parts of one, in the module's order.

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use crate::ensure;
use crate::ir::*;

/// The section that a declaration is a bound of, and whether it is the end.
fn bound_of(ctx: &Context, global: Global) -> Option<(&[u8], bool)> {
    let name = ctx.name(global);
    let start = name.strip_prefix(b"__start_").map(|section| (section, false));
    start.or_else(|| Some((name.strip_prefix(b"__stop_")?, true))).filter(|_| ctx.is_declaration(global))
}

fn section_of(ctx: &Context, global: Global) -> Option<&[u8]> {
    let props = &ctx[global].props;
    props
        .section
        .as_deref()
        .filter(|_| !ctx.is_declaration(global) && props.linkage != Linkage::AvailableExternally)
}

/// The declared bounds of the sections in which the module has something.
pub fn defined(ctx: &Context, module: Module) -> impl Iterator<Item = Global> {
    let sections: FxHashSet<&[u8]> = ctx.globals(module).filter_map(|it| section_of(ctx, it)).collect();
    ctx.globals(module).filter(move |&it| {
        !sections.is_empty() && bound_of(ctx, it).is_some_and(|(section, _)| sections.contains(section))
    })
}

#[derive(Default)]
struct BoundedSection {
    /// Each with whether it is the end.
    bounds: Vec<(Global, bool)>,
    members: Vec<Global>,
}

/// A variable that others can name leaves an alias.
pub fn define_section_bounds(ctx: &mut Context, module: Module) -> Result<()> {
    let mut sections: IndexMap<Text, BoundedSection> = IndexMap::new();
    for bound in defined(ctx, module).filter(|&it| ctx.is_used(it)) {
        let (name, is_end) = bound_of(ctx, bound).expect("it is a bound");
        sections.entry(name.into()).or_default().bounds.push((bound, is_end));
    }
    if sections.is_empty() {
        return Ok(());
    }
    for global in ctx.globals(module) {
        if let Some(section) = section_of(ctx, global).and_then(|name| sections.get_mut(name)) {
            section.members.push(global);
        }
    }
    sections.values().try_for_each(|section| join(ctx, module, section))
}

fn join(
    ctx: &mut Context,
    module: Module,
    BoundedSection { bounds, members }: &BoundedSection,
) -> Result<()> {
    let (mut parts, mut offsets, mut size, mut greatest_align) = (Vec::new(), Vec::new(), 0u64, Align::ONE);
    for &member in members {
        let (layout, props) = (ctx.layout_of(member), &ctx[member].props);
        let is_plain = props.kind == GlobalKind::Variable && props.thread_local.is_none();
        ensure!(
            is_plain && ctx[member].ty == Type::PTR,
            Unsupported,
            bounds[0].0,
            " is defined only for a section of plain variables, but that one holds ",
            member
        );
        let align = props.align.unwrap_or_else(|| layout.preferred_align_of(ctx, props.value_type));
        let (offset, own_size) =
            (size.next_multiple_of(align.bytes()), layout.size_of(ctx, props.value_type));
        if offset > size {
            let padding = ctx.array_type(Type::I8, offset - size)?;
            parts.push(ctx.zero(padding));
        }
        parts.extend(ctx.global_operand(member, GlobalSlot::Initializer));
        offsets.push(offset);
        (size, greatest_align) = (offset.saturating_add(own_size), greatest_align.max(align));
        ensure!(size < 1 << 46, Unsupported, "no memory for the section of ", member);
    }
    let ty = ctx.struct_type(&parts.iter().map(|&it| ctx.type_of(it)).collect::<Vec<_>>(), true)?;
    let props = GlobalProps {
        linkage: Linkage::Internal,
        align: Some(greatest_align),
        constant: members.iter().all(|&it| ctx[it].props.constant),
        ..GlobalProps::new(GlobalKind::Variable, ty)
    };
    let (whole, content) =
        (ctx.append_global(module, b"irpy.section", Type::PTR, props), ctx.const_aggregate(ty, &parts)?);
    ctx.set_global_operand(whole, GlobalSlot::Initializer, Some(content));
    let ends = bounds.iter().map(|&(bound, is_end)| (bound, if is_end { size } else { 0 }));
    let mut places = Vec::new();
    for (global, offset) in members.iter().copied().zip(offsets).chain(ends) {
        let step = ConstantExpr {
            opcode: Opcode::GetElementPtr,
            flags: Flags::NONE,
            source: Some(Type::I8),
            in_range: None,
        };
        let offset = ctx.const_i64(Type::I64, offset as i64);
        places.push((global, ctx.const_expr(step, Type::PTR, &[whole.into(), offset])?));
    }
    ctx.replace_all_uses(&places.iter().map(|&(global, place)| (global.into(), place)).collect::<Vec<_>>())?;
    for (global, place) in places {
        let (name, props) = (Text::from(ctx.name(global)), &ctx[global].props);
        let is_named = !props.linkage.is_local() && !ctx.is_declaration(global);
        let alias = GlobalProps::new(GlobalKind::Alias, props.value_type);
        ctx.erase_global(global)?;
        if is_named {
            let alias = ctx.append_global(module, &name, Type::PTR, alias);
            ctx.set_global_operand(alias, GlobalSlot::Initializer, Some(place));
        }
    }
    Ok(())
}

//! Other code may find a variable by its section alone, so the optimiser must not take such a one for unused.

use crate::ir::*;

/// Lists them in a variable that the object leaves out.
pub fn keep_variables_in_sections(ctx: &mut Context, module: Module) -> Result<()> {
    let may_be_lost = |&it: &Global| {
        let props = &ctx[it].props;
        props.section.is_some() && props.linkage.is_discardable_if_unused() && ctx[it].ty == Type::PTR
    };
    let variables = ctx.globals_of_kind(module, GlobalKind::Variable);
    let kept: Vec<Value> = variables.filter(may_be_lost).map(Value::from).collect();
    if kept.is_empty() {
        return Ok(());
    }
    let ty = ctx.array_type(Type::PTR, kept.len() as u64)?;
    let props =
        GlobalProps { section: Some(super::LEFT_OUT.into()), ..GlobalProps::new(GlobalKind::Variable, ty) };
    let (list, content) =
        (ctx.append_global(module, b"irpy.kept", Type::PTR, props), ctx.const_aggregate(ty, &kept)?);
    ctx.set_global_operand(list, GlobalSlot::Initializer, Some(content));
    Ok(())
}

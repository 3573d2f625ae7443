//! Changing a function's parameters or its result in place, with its calls. Only direct calls may use it.

use crate::analysis::call_graph::direct_calls;
use crate::ir::*;
use crate::transform::flow::calls::call_like;
use crate::transform::flow::dead_code::replace_inst;
use crate::transform::ssa::definitions::place_after;

/// The casts that take a value to another type, and back.
#[derive(Clone, Copy)]
pub struct Conversion {
    pub ty: Type,
    pub there: Opcode,
    pub back: Opcode,
}

/// Where a parameter of the new signature comes from.
#[derive(Clone, Copy)]
pub enum Parameter {
    /// The one that had this index.
    Kept(usize),
    /// A new one, for which each call passes this constant.
    Added(Value),
    Converted(usize, Conversion),
}

/// What a function or a call says of parameters by their numbers, or of its result.
const ALLOCATION: [AttrKind; 2] = [AttrKind::AllocSize, AttrKind::AllocKind];

fn without(ctx: &mut Context, set: AttrSet, kinds: &[AttrKind]) -> AttrSet {
    let kept = ctx[set].iter().filter(|it| it.kind().is_none_or(|kind| !kinds.contains(&kind)));
    ctx.attr_set(kept.cloned().collect())
}

fn with_type(mut detail: Detail, ty: Type) -> Detail {
    if let Detail::Call { function_type, .. } = &mut detail {
        *function_type = ty;
    }
    detail
}

/// A parameter that is left out must be unused. This fails, with nothing changed, only if there is no such type.
pub fn set_parameters(ctx: &mut Context, function: Global, parameters: &[Parameter]) -> Result<()> {
    let (old, calls) = (ctx[function].arguments.clone(), direct_calls(ctx, function));
    let type_of = |parameter: &Parameter| match *parameter {
        Parameter::Kept(index) => ctx[old[index]].ty,
        Parameter::Added(passed) => ctx.type_of(passed),
        Parameter::Converted(_, conversion) => conversion.ty,
    };
    let (types, &Signature { ret, vararg, .. }) =
        (parameters.iter().map(type_of).collect::<Vec<_>>(), ctx.signature_of(function));
    let ty = ctx.function_type(ret, &types, vararg)?;
    let kept: Vec<Option<usize>> = parameters
        .iter()
        .map(|it| if let Parameter::Kept(index) = *it { Some(index) } else { None })
        .collect();
    let move_attributes = |ctx: &mut Context, list: &mut AttrListData| {
        let fixed = kept.iter().map(|index| index.map_or(AttrSet::EMPTY, |it| list.param(it)));
        list.params = fixed.chain(list.params.iter().skip(old.len()).copied()).collect();
        list.function = without(ctx, list.function, &ALLOCATION);
    };
    for call in calls {
        let given = ctx.operands(call).to_vec();
        let pass = |parameter: &Parameter| match *parameter {
            Parameter::Kept(index) => given[index],
            Parameter::Added(passed) => passed,
            Parameter::Converted(index, it) => {
                Unchecked::before(ctx, call).cast(it.there, given[index], it.ty)
            }
        };
        let operands: Vec<Value> =
            parameters.iter().map(pass).chain(given[old.len()..].iter().copied()).collect();
        ctx.set_operands(call, &operands);
        ctx.set_detail(call, with_type(ctx[call].detail, ty));
        ctx.edit_attributes(call.into(), move_attributes);
    }
    ctx.edit_attributes(function.into(), move_attributes);
    ctx.checked_attach(function.into(), b"callback", None)?;

    let left_out = ctx.set_arguments(function, ty, &kept);
    for (&parameter, new) in parameters.iter().zip(ctx[function].arguments.clone()) {
        let Parameter::Converted(index, conversion) = parameter else { continue };
        ctx.take_name(new, old[index]);
        let first = ctx.function_insts(function).next().filter(|_| ctx.is_used(old[index]));
        if let Some(first) = first {
            let own_type = ctx[old[index]].ty;
            let converted = Unchecked::before(ctx, first).cast(conversion.back, new.into(), own_type);
            ctx.replace_uses(old[index], converted);
        }
    }
    left_out.into_iter().for_each(|argument| ctx.delete_argument(argument));
    Ok(())
}

/// Without a conversion, the new or the old result is `void`: then each `ret` gives nothing or poison, and only
/// they may use what a call gives. This fails, with nothing changed, only if there is no such type.
pub fn set_result(
    ctx: &mut Context,
    function: Global,
    ret: Type,
    conversion: Option<Conversion>,
) -> Result<()> {
    let (Signature { ret: old, params, vararg }, calls) =
        (ctx.signature_of(function).clone(), direct_calls(ctx, function));
    let ty = ctx.function_type(ret, &params, vararg)?;
    let drop_attributes = |ctx: &mut Context, list: &mut AttrListData| {
        (list.ret, list.function) = (AttrSet::EMPTY, without(ctx, list.function, &ALLOCATION));
        list.params.iter_mut().for_each(|set| *set = without(ctx, *set, &[AttrKind::Returned]));
    };
    for exit in ctx.function_insts(function).filter(|&it| ctx[it].opcode == Opcode::Ret).collect::<Vec<_>>() {
        let result = match (conversion, ctx.operands(exit)) {
            (Some(it), &[result]) => Some(Unchecked::before(ctx, exit).cast(it.there, result, ret)),
            _ => (ret != Type::VOID).then(|| ctx.poison(ret)),
        };
        ctx.set_operands(exit, result.as_slice());
    }
    ctx.edit_attributes(function.into(), drop_attributes);
    ctx.set_arguments(function, ty, &(0..params.len()).map(Some).collect::<Vec<_>>());
    for call in calls {
        // This may split an edge, so it comes before the operands are read.
        let conversion = conversion.filter(|_| ctx.is_used(call));
        let conversion = conversion.and_then(|it| Some((it, place_after(ctx, call.into())?)));
        let (InstData { opcode, detail, .. }, operands) = (ctx[call].clone(), ctx.operands(call).to_vec());
        let new = call_like(ctx, call, opcode, ret, &operands, with_type(detail, ty));
        ctx.edit_attributes(new.into(), drop_attributes);
        drop_facts_of_result(ctx, new);
        if ret != Type::VOID {
            ctx.take_name(new, call);
        }
        match conversion {
            Some((it, place)) => {
                let converted = Unchecked::before(ctx, place).cast(it.back, new.into(), old);
                replace_inst(ctx, call, converted);
            }
            None => ctx.delete_inst(call),
        }
    }
    Ok(())
}

fn drop_facts_of_result(ctx: &mut Context, call: Inst) {
    const FACTS: [&[u8]; 8] = [
        b"range",
        b"fpmath",
        b"noundef",
        b"nonnull",
        b"align",
        b"dereferenceable",
        b"dereferenceable_or_null",
        b"nofpclass",
    ];
    let kept = ctx[ctx.inst_attachments(call)].iter().filter(|it| !FACTS.contains(&ctx.md_kind_name(it.0)));
    let kept = ctx.attachments(kept.copied().collect());
    ctx.set_attachments(call, kept);
}

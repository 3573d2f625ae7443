//! Checked changes to a function's parameters and result.

use rustc_hash::FxHashSet;

use super::{all_or_nothing, check_outcome};
use crate::analysis::call_graph::{address_taker, direct_calls};
use crate::ir::*;
use crate::transform::copying::cloning::is_musttail;
use crate::transform::globals::signatures::{Conversion, Parameter, set_parameters, set_result};
use crate::{ensure, error};

/// Checks that nothing but its body and its direct calls depends on the function's signature.
fn check_changeable(ctx: &Context, function: Global) -> Result<()> {
    ensure!(
        !ctx.name(function).starts_with(b"llvm."),
        Value,
        "the intrinsic ",
        function,
        " has a fixed signature"
    );
    if let Some(user) = address_taker(ctx, function) {
        let user = user.as_inst().map_or(Part::Name(user), Part::Inst);
        return Err(error!(
            InUse,
            function, " must keep its signature, since this is no plain call of it: ", user
        ));
    }
    let calls = direct_calls(ctx, function);
    if let Some(&call) = calls.iter().find(|&&it| ctx.function_of(it).is_none()) {
        return Err(error!(
            InUse,
            function, " is called by the detached ", call, "; place or erase it first"
        ));
    }
    if let Some(call) = calls.into_iter().chain(ctx.function_insts(function)).find(|&it| is_musttail(ctx, it))
    {
        return Err(error!(
            Value,
            function, " must keep its signature, since both sides of this share it: ", call
        ));
    }
    let attributes = ctx.attributes_of(function);
    let all = attributes.params.iter().chain([&attributes.function]).flat_map(|&set| &ctx[set]);
    let fixes_frame =
        |it: &AttrKind| matches!(it, AttrKind::InAlloca | AttrKind::Preallocated | AttrKind::Naked);
    match all.filter_map(Attribute::kind).find(fixes_frame) {
        Some(kind) => Err(error!(Value, function, " must keep its signature, since it has ", kind.name())),
        None => Ok(()),
    }
}

fn parameter_has(ctx: &Context, function: Global, index: usize, kind: AttrKind) -> bool {
    ctx.has_attr(ctx.attributes_of(function).param(index), kind)
}

fn index_of(ctx: &Context, function: Global, argument: Argument) -> Result<usize> {
    ctx.check_visible(argument.into(), function).map(|()| ctx[argument].index as usize)
}

fn all_kept(ctx: &Context, function: Global) -> Vec<Parameter> {
    (0..ctx[function].arguments.len()).map(Parameter::Kept).collect()
}

/// Some conventions and attributes restrict the signature. A function that is still being built is not judged.
fn keeping_valid(
    ctx: &mut Context,
    function: Global,
    edit: impl FnOnce(&mut Context) -> Result<()>,
) -> Result<()> {
    let was_valid = ctx[function].placed && check_outcome(ctx, function).is_ok();
    all_or_nothing(ctx, |ctx| {
        edit(ctx)?;
        if was_valid { check_outcome(ctx, function) } else { Ok(()) }
    })
}

fn change(ctx: &mut Context, function: Global, parameters: &[Parameter]) -> Result<()> {
    check_changeable(ctx, function)?;
    let is_result = |it: &Parameter| matches!(*it, Parameter::Kept(index) if parameter_has(ctx, function, index, AttrKind::StructRet));
    ensure!(
        !parameters.iter().skip(2).any(is_result),
        Value,
        "an sret parameter must stay the first or the second"
    );
    keeping_valid(ctx, function, |ctx| set_parameters(ctx, function, parameters))
}

/// At `index`, or else at the end. Each call passes the constant.
pub fn add_parameter(
    ctx: &mut Context,
    function: Global,
    ty: Type,
    passed: Value,
    index: Option<usize>,
    name: &[u8],
) -> Result<Argument> {
    ensure!(ctx.is_data(ty), Type, "a parameter cannot be of type ", ty);
    let is_constant = passed.is_constant() && ctx.asm_type(passed).is_none();
    ensure!(
        is_constant,
        Type,
        "expected a constant for every call to pass, got ",
        passed,
        "; use set_arg afterwards"
    );
    ctx.expect_type(passed, ty)?;
    ctx.check_visible(passed, function)?;
    Context::check_local_name(name)?;
    let mut parameters = all_kept(ctx, function);
    let index = index.unwrap_or(parameters.len());
    ensure!(index <= parameters.len(), Value, "expected an index up to ", parameters.len(), ", got ", index);
    parameters.insert(index, Parameter::Added(passed));
    change(ctx, function, &parameters)?;
    let added = ctx[function].arguments[index];
    ctx.set_name(added, name);
    Ok(added)
}

/// Each must be unused, but for being passed to one of them in a recursive call.
pub fn remove_parameters(ctx: &mut Context, function: Global, arguments: &[Argument]) -> Result<()> {
    let removed =
        arguments.iter().map(|&it| index_of(ctx, function, it)).collect::<Result<FxHashSet<_>>>()?;
    for &argument in arguments {
        let stays = |&slot: &Use| {
            let is_own_call =
                ctx.user(slot).as_inst().is_some_and(|it| ctx.called_function(it) == Some(function));
            !is_own_call || !removed.contains(&ctx.use_index(slot))
        };
        if let Some(user) = ctx.uses(argument).filter(stays).find_map(|it| ctx.user(it).as_inst()) {
            return Err(error!(InUse, argument, " is still used by:\n  ", user));
        }
    }
    let kept: Vec<Parameter> =
        (0..ctx[function].arguments.len()).filter(|it| !removed.contains(it)).map(Parameter::Kept).collect();
    if removed.is_empty() { Ok(()) } else { change(ctx, function, &kept) }
}

pub fn reorder_parameters(ctx: &mut Context, function: Global, arguments: &[Argument]) -> Result<()> {
    let order = arguments.iter().map(|&it| index_of(ctx, function, it)).collect::<Result<Vec<_>>>()?;
    let count = ctx[function].arguments.len();
    let has_each_once = order.len() == count && order.iter().collect::<FxHashSet<_>>().len() == count;
    ensure!(has_each_once, Value, "expected each of the ", count, " parameters of ", function, " once");
    change(ctx, function, &order.into_iter().map(Parameter::Kept).collect::<Vec<_>>())
}

/// A pointer never becomes an integer, which would break what attributes say of where it goes.
fn conversion(ctx: &Context, from: Type, to: Type, signed: bool) -> Result<Conversion> {
    use Opcode::*;
    let [widen, to_float, to_int] = if signed { [SExt, SiToFp, FpToSi] } else { [ZExt, UiToFp, FpToUi] };
    let regroups = ctx.vector_shape(from) != ctx.vector_shape(to);
    let casts = [Trunc, widen, FpTrunc, FpExt, to_float, to_int, AddrSpaceCast]
        .into_iter()
        .chain(regroups.then_some(BitCast));
    let cast = |from, to| casts.clone().find(|&it| ctx.check_cast(it, from, to).is_ok());
    let advice = "; add a parameter or a result of the new type, and convert it yourself";
    let (there, back) = cast(from, to)
        .zip(cast(to, from))
        .ok_or_else(|| error!(Type, "no cast turns ", from, " into ", to, advice))?;
    Ok(Conversion { ty: to, there, back })
}

/// Gives the argument that takes its place.
pub fn retype_parameter(
    ctx: &mut Context,
    function: Global,
    argument: Argument,
    ty: Type,
    signed: bool,
) -> Result<Argument> {
    use AttrKind::{ByRef, ByVal, StructRet, SwiftError};
    let index = index_of(ctx, function, argument)?;
    if ty == ctx[argument].ty {
        return Ok(argument);
    }
    if let Some(kind) =
        [ByVal, ByRef, StructRet, SwiftError].into_iter().find(|&it| parameter_has(ctx, function, index, it))
    {
        return Err(error!(Value, argument, " must keep its type, since it has ", kind.name()));
    }
    let is_stranded = ctx.is_used(argument) && ctx.function_insts(function).next().is_none();
    ensure!(!is_stranded, InUse, argument, " is still used by a detached instruction");
    let mut parameters = all_kept(ctx, function);
    parameters[index] = Parameter::Converted(index, conversion(ctx, ctx[argument].ty, ty, signed)?);
    change(ctx, function, &parameters).map(|()| ctx[function].arguments[index])
}

pub fn retype_result(ctx: &mut Context, function: Global, ty: Type, signed: bool) -> Result<()> {
    let old = ctx.signature_of(function).ret;
    if ty == old {
        return Ok(());
    }
    ensure!(ty == Type::VOID || ctx.is_data(ty), Type, "a result cannot be of type ", ty);
    check_changeable(ctx, function)?;
    let has_sret = (0..2).any(|it| parameter_has(ctx, function, it, AttrKind::StructRet));
    ensure!(!has_sret, Value, function, " has an sret parameter, so it must return void");
    for call in direct_calls(ctx, function).into_iter().filter(|&it| ctx.is_used(it)) {
        let is_own_return = |it: Inst| ctx[it].opcode == Opcode::Ret && ctx.function_of(it) == Some(function);
        let user = ctx.users(call).filter_map(Value::as_inst).find(|&it| !is_own_return(it));
        if let Some(user) = user.filter(|_| ty == Type::VOID) {
            return Err(error!(InUse, "the result of ", function, " is still used by:\n  ", user));
        }
        let is_finished = match ctx.inst_successors(call).next() {
            Some(normal) => ctx[normal].first.is_some() && ctx[call].next.is_none(),
            None => ctx[call].next.is_some(),
        };
        ensure!(is_finished, Value, "the code after ", call, " is not finished");
    }
    let conversion =
        (ty != Type::VOID && old != Type::VOID).then(|| conversion(ctx, old, ty, signed)).transpose()?;
    keeping_valid(ctx, function, |ctx| set_result(ctx, function, ty, conversion))
}

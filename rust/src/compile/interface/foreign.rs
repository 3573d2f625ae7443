//! Refuses what would reach C, or be reached from it, by another rule than C's.

use rustc_hash::FxHashSet;

use super::definition;
use super::shapes::spell;
use crate::ensure;
use crate::ir::*;
use crate::target::abi::{CAbi, Difference, Stated};

const FOR_CALLS: &str = "declare it with abi=\"c\"";
const FOR_ENTRIES: &str = "make it internal, and export its c_entry";

/// A compiler has lowered its module's signatures, and means LLVM's rule by them.
fn is_from_compiler(ctx: &Context, module: Module) -> bool {
    ctx[module].props.named_metadata.contains_key(&b"llvm.ident"[..])
}

/// The checks for `Stage::Layout`. What a program imports is checked later, when it is known to be foreign.
pub fn check(ctx: &mut Context, module: Module, triple: &[u8], is_object_file: bool) -> Result<()> {
    let has_metadata = |&it: &Global| !ctx[it].props.attachments.is_empty();
    for function in ctx.functions(module).filter(has_metadata).collect::<Vec<_>>() {
        check_target(ctx, function, triple)?;
    }
    if !is_object_file {
        return Ok(());
    }
    for global in ctx.globals(module).filter(|&it| !ctx[it].props.linkage.is_local()).collect::<Vec<_>>() {
        let refusal = match definition(ctx, global) {
            Some(_) if ctx[global].props.linkage == Linkage::AvailableExternally => {
                refusal_of_import(ctx, global, triple)
            }
            Some(function) if follows_own_rule(ctx, function) => {
                let (ty, name) = (ctx[function].props.value_type, Text::from(ctx.name(global)));
                let parameters = ctx.signature_of(function).params.to_vec();
                explain(ctx, module, triple, &name, ty, &parameters, FOR_ENTRIES)
            }
            Some(_) => None,
            None => refusal_of_import(ctx, global, triple),
        };
        ensure!(refusal.is_none(), Unsupported, refusal.unwrap_or_default());
    }
    Ok(())
}

/// A function that was lowered for one convention may go to another only if that lowers it alike.
fn check_target(ctx: &mut Context, function: Global, triple: &[u8]) -> Result<()> {
    let Some((stated, convention)) = Stated::recorded(ctx, function) else { return Ok(()) };
    let (convention, abi) = (String::from_utf8_lossy(convention).into_owned(), CAbi::of(triple));
    if abi.is_some_and(|abi| abi.name() == convention)
        || (ctx.is_declaration(function) && !ctx.is_used(function))
    {
        return Ok(());
    }
    let is_fixed = stated.fixed_count.is_none();
    let lowering = abi.and_then(|abi| abi.lower(ctx, ctx[function].module, stated).ok());
    let is_alike = lowering.is_some_and(|it| {
        let (own, needed) = (ctx.attributes_of(function), &ctx[it.attributes]);
        is_fixed
            && it.function_type == ctx[function].props.value_type
            && it.is_direct()
            && (own.ret, &own.params) == (needed.ret, &needed.params)
    });
    let advice = "; set the module's triple before abi=\"c\" and c_entry";
    ensure!(
        is_alike,
        Unsupported,
        function,
        " follows C's convention for ",
        convention,
        ", not for ",
        triple,
        advice
    );
    Ok(())
}

/// Whether nobody has lowered this function, which C would take to be of its own convention.
fn follows_own_rule(ctx: &Context, function: Global) -> bool {
    let props = &ctx[function].props;
    props.kind == GlobalKind::Function
        && props.calling_convention == CallingConvention::C
        && !ctx.name(function).starts_with(b"llvm.")
        && !is_from_compiler(ctx, ctx[function].module)
        && Stated::recorded(ctx, function).is_none()
}

/// Why this declaration, as the module uses it, can't stand for a function in C.
pub(super) fn refusal_of_import(ctx: &mut Context, function: Global, triple: &[u8]) -> Option<String> {
    if !follows_own_rule(ctx, function) {
        return None;
    }
    let (own, mut seen, mut ways) = (ctx[function].props.value_type, FxHashSet::default(), Vec::new());
    let has_aggregate = |ty: Type| ctx[ty].kind.parts().any(|part| ctx.is_aggregate(part));
    for user in ctx.users(function) {
        let call =
            user.as_inst().and_then(|inst| ctx.as_call(inst)).filter(|call| call.callee == function.into());
        let way = match call {
            Some(Call { function_type, args, .. }) => {
                let types = args.iter().map(|&it| ctx.type_of(it));
                (has_aggregate(function_type) || types.clone().any(|ty| ctx.is_aggregate(ty)))
                    .then(|| (function_type, types.collect::<Vec<_>>()))
            }
            None => has_aggregate(own).then(|| (own, ctx.signature_of(function).params.to_vec())),
        };
        ways.extend(way.filter(|way| seen.insert(way.clone())));
    }
    let (module, name) = (ctx[function].module, Text::from(ctx.name(function)));
    ways.iter().find_map(|(ty, parameters)| explain(ctx, module, triple, &name, *ty, parameters, FOR_CALLS))
}

fn explain(
    ctx: &mut Context,
    module: Module,
    triple: &[u8],
    name: &[u8],
    function_type: Type,
    parameters: &[Type],
    advice: &str,
) -> Option<String> {
    let signature = ctx.signature(function_type)?;
    let (result, fixed_count) = (signature.ret, signature.vararg.then_some(signature.params.len()));
    let aggregate = parameters.iter().copied().chain([result]).find(|&ty| ctx.is_aggregate(ty))?;
    let name = String::from_utf8_lossy(name);
    let Some(abi) = CAbi::of(triple) else {
        let (aggregate, triple) = (spell(ctx, aggregate), String::from_utf8_lossy(triple));
        return Some(format!(
            "@{name} passes {aggregate} by value, and abi=\"c\" and c_entry don't know C's rule for that on {triple}; \
             pass a pointer, or add !llvm.ident to the module if LLVM's own rule is meant"
        ));
    };
    let what = match abi.difference(ctx, module, result, parameters, fixed_count)? {
        Difference::Result => format!("its result, {},", spell(ctx, result)),
        Difference::Parameter(index) => format!("argument {}, {},", index + 1, spell(ctx, parameters[index])),
    };
    Some(format!("@{name}: LLVM would pass {what} otherwise than C does; {advice}"))
}

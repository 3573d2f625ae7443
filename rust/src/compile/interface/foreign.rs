//! Refuses what would reach C, or be reached from it, by another rule than C's.

use rustc_hash::FxHashSet;

use super::definition;
use super::shapes::spell;
use crate::compile::passing::{SYSTEM_V, WIN64};
use crate::ensure;
use crate::ir::*;
use crate::target::abi::{CAbi, Difference, Stated, adapted_by, adapter_of};

const FOR_CALLS: &str = "declare it with abi=\"c\"";
const FOR_ENTRIES: &str = "make it internal, and export its c_entry";

/// A compiler has lowered its module's signatures, and means LLVM's rule by them.
pub(super) fn is_from_compiler(ctx: &Context, module: Module) -> bool {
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
            Some(function) if may_be_called_by_c(ctx, function) && follows_own_rule(ctx, function) => {
                let way = Way::of_function(ctx, function);
                explain(ctx, global, triple, &way, FOR_ENTRIES)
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

fn may_be_called_by_c(ctx: &Context, global: Global) -> bool {
    let props = &ctx[global].props;
    props.kind == GlobalKind::Function
        && matches!(props.calling_convention, CallingConvention::C | SYSTEM_V | WIN64)
}

/// Whether nobody has lowered the calls of this global.
fn follows_own_rule(ctx: &Context, global: Global) -> bool {
    !ctx.name(global).starts_with(b"llvm.")
        && !is_from_compiler(ctx, ctx[global].module)
        && Stated::recorded(ctx, global).is_none()
}

/// How something is called.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Way {
    function_type: Type,
    /// A variadic call's extra ones too.
    parameters: Vec<Type>,
    is_for_windows: bool,
}

impl Way {
    fn of_function(ctx: &Context, function: Global) -> Way {
        let GlobalProps { value_type: function_type, calling_convention, .. } = ctx[function].props;
        let parameters = ctx.signature_of(function).params.to_vec();
        Way { function_type, parameters, is_for_windows: calling_convention == WIN64 }
    }
}

/// Why this declaration, as the module uses it, can't stand for a function in C. A variable may be called too.
pub(super) fn refusal_of_import(ctx: &mut Context, global: Global, triple: &[u8]) -> Option<String> {
    if let Some(refusal) = refusal_of_given_adapter(ctx, global, triple) {
        return Some(refusal);
    }
    if !follows_own_rule(ctx, global) {
        return None;
    }
    let (own, mut seen, mut ways) = (&ctx[global].props, FxHashSet::default(), Vec::new());
    let has_aggregate = |ty: Type| ctx[ty].kind.parts().any(|part| ctx.is_aggregate(part));
    for user in ctx.users(global) {
        let way =
            match as_call_of(ctx, user, global) {
                Some((inst, Call { function_type, args, .. })) => {
                    let types = args.iter().map(|&it| ctx.type_of(it));
                    let is_for_windows = ctx.site_of(inst).calling_convention == WIN64;
                    (has_aggregate(function_type) || types.clone().any(|ty| ctx.is_aggregate(ty)))
                        .then(|| Way { function_type, parameters: types.collect(), is_for_windows })
                }
                None => (own.kind == GlobalKind::Function && has_aggregate(own.value_type))
                    .then(|| Way::of_function(ctx, global)),
            };
        ways.extend(way.filter(|way| seen.insert(way.clone())));
    }
    ways.iter().find_map(|way| explain(ctx, global, triple, way, FOR_CALLS))
}

fn as_call_of(ctx: &Context, user: Value, callee: Global) -> Option<(Inst, Call<'_>)> {
    let inst = user.as_inst()?;
    ctx.as_call(inst).filter(|call| call.callee == callee.into()).map(|call| (inst, call))
}

/// An adapter follows LLVM's rule, so C can't call one that it gets as an argument.
fn refusal_of_given_adapter(ctx: &mut Context, receiver: Global, triple: &[u8]) -> Option<String> {
    if ctx.name(receiver).starts_with(b"llvm.") {
        return None;
    }
    let (mut given, mut seen) = (Vec::new(), FxHashSet::default());
    for callee in [receiver].into_iter().chain(adapter_of(ctx, receiver)) {
        let calls = ctx.users(callee).filter_map(|user| as_call_of(ctx, user, callee));
        let globals = calls.flat_map(|(_, call)| call.args).filter_map(|it| it.as_global());
        let functions = globals.filter(|&it| ctx[it].props.kind == GlobalKind::Function && seen.insert(it));
        given.extend(functions.filter_map(|it| Some((it, adapted_by(ctx, it)?))));
    }
    given.into_iter().find_map(|(adapter, function)| {
        let [receiver, name] = [receiver, function].map(|it| String::from_utf8_lossy(ctx.name(it)));
        let advice = format!("give @{receiver} the address of module.function({name:?}), not of its adapter");
        let way = Way::of_function(ctx, adapter);
        explain(ctx, adapter, triple, &way, &advice)
    })
}

fn explain(ctx: &mut Context, global: Global, triple: &[u8], way: &Way, advice: &str) -> Option<String> {
    let (signature, parameters) = (ctx.signature(way.function_type)?, &way.parameters);
    let (result, fixed_count) = (signature.ret, signature.vararg.then_some(signature.params.len()));
    let aggregate = parameters.iter().copied().chain([result]).find(|&ty| ctx.is_aggregate(ty))?;
    let (module, name) = (ctx[global].module, String::from_utf8_lossy(ctx.name(global)).into_owned());
    let unknown = |ctx: &Context, place: &str| {
        format!(
            "@{name} passes {} by value, and abi=\"c\" and c_entry don't know C's rule for that {place}; \
             pass a pointer, or add !llvm.ident to the module if LLVM's own rule is meant",
            spell(ctx, aggregate)
        )
    };
    let abi = match CAbi::of(triple) {
        None => return Some(unknown(ctx, &format!("on {}", String::from_utf8_lossy(triple)))),
        Some(_) if way.is_for_windows => return Some(unknown(ctx, "with win64cc")),
        Some(abi) => abi,
    };
    let what = match abi.difference(ctx, module, result, parameters, fixed_count)? {
        Difference::Result => format!("its result, {},", spell(ctx, result)),
        Difference::Parameter(index) => format!("argument {}, {},", index + 1, spell(ctx, parameters[index])),
        Difference::Unknown => {
            return Some(unknown(ctx, "where C lacks a type of the signature, or its layout"));
        }
    };
    Some(format!("@{name}: LLVM would pass {what} otherwise than C does; {advice}"))
}

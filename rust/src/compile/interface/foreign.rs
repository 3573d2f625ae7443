//! Refuses what would reach C, or be reached from it, by another rule than C's.

use rustc_hash::{FxHashMap, FxHashSet};

use super::definition;
use super::shapes::spell;
use crate::compile::passing::{SYSTEM_V, WIN64};
use crate::ir::*;
use crate::target::abi::{CAbi, Difference, Stated, Unlowered, adapted_by, adapter_of};
use crate::{ensure, error};

const FOR_CALLS: &str = "declare it with abi=\"c\"";
const FOR_ENTRIES: &str = "make it internal, and export its c_entry";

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
            Some(function)
                if may_be_called_by_c(ctx, function)
                    && follows_own_rule(ctx, function)
                    && !ctx.is_marked_lowered(function.into()) =>
            {
                let way = Way::of_function(ctx, function);
                explain(ctx, global, triple, &way, FOR_ENTRIES)
            }
            Some(_) => None,
            None => refusal_of_import(ctx, global, triple),
        };
        ensure!(refusal.is_none(), Unsupported, refusal.unwrap_or_default());
    }
    // With no function of that type to point at, the callee is as foreign as an import.
    let (calls, own) = calls_unfit_for_c(ctx, module, triple);
    let leaves =
        |it: &&PointerCall| ctx.as_call(it.call).is_some_and(|it| !own.contains_key(&it.function_type));
    calls.iter().find(leaves).map_or(Ok(()), |it| {
        let lead = "this call through a pointer passes an aggregate by LLVM's rule, which may not be C's: ";
        let advice = "; declare the callee with abi=\"c\", or ";
        Err(error!(
            Unsupported,
            lead,
            it.call,
            advice,
            way_to_llvm_rule(ctx, module),
            " if LLVM's own rule is meant"
        ))
    })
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
        && !ctx.is_all_from_compiler(ctx[global].module)
        && Stated::recorded(ctx, global).is_none()
}

/// How something is called.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Way {
    signature: Unlowered,
    /// The first that is passed or returned as a value.
    aggregate: Option<Type>,
    is_for_windows: bool,
}

impl Way {
    fn of_function(ctx: &Context, function: Global) -> Way {
        let GlobalProps { value_type, calling_convention, .. } = ctx[function].props;
        let pointee = |index, kind| ctx.find_attr(ctx.attributes_of(function).param(index), kind)?.ty();
        let parameters = ctx.signature_of(function).params.to_vec();
        Way::new(ctx, ctx.name(function), value_type, parameters, calling_convention, &pointee)
    }

    fn of_call(ctx: &Context, inst: Inst) -> Way {
        let Call { callee, function_type, args, .. } = ctx.as_call(inst).expect("a call");
        let pointee = |index, kind| ctx.find_call_attr(inst, |it| it.param(index), kind)?.ty();
        let name = callee.as_global().map_or(&[][..], |it| ctx.name(it));
        let parameters = args.iter().map(|&it| ctx.type_of(it)).collect();
        Way::new(ctx, name, function_type, parameters, ctx.site_of(inst).calling_convention, &pointee)
    }

    fn new(
        ctx: &Context,
        name: &[u8],
        function_type: Type,
        parameters: Vec<Type>,
        convention: CallingConvention,
        pointee: &dyn Fn(usize, AttrKind) -> Option<Type>,
    ) -> Way {
        let own = ctx.signature(function_type).expect("a function type");
        let (result, fixed_count) = (own.ret, own.vararg.then_some(own.params.len()));
        let aggregate = parameters.iter().copied().chain([result]).find(|&ty| ctx.is_aggregate(ty));
        let written = Unlowered { result, parameters, fixed_count, is_sret: false, byval: Vec::new() };
        // In C++, a class of any size may travel in memory.
        let with_values = if name.starts_with(b"_Z") { None } else { with_values(ctx, &written, pointee) };
        Way { signature: with_values.unwrap_or(written), aggregate, is_for_windows: convention == WIN64 }
    }

    /// `None` if C would be reached rightly. `byval` and `sret` get the benefit of any doubt.
    fn difference(&self, ctx: &mut Context, module: Module, triple: &[u8]) -> Option<Difference> {
        if self.aggregate.is_none() && !self.signature.is_sret && self.signature.byval.is_empty() {
            return None;
        }
        let abi = CAbi::of(triple).filter(|_| !self.is_for_windows);
        let difference =
            abi.map_or(Some(Difference::Unknown), |it| it.difference(ctx, module, &self.signature));
        difference.filter(|&it| it != Difference::Unknown || self.aggregate.is_some())
    }
}

/// Puts its struct in the place of each `byval` or `sret` pointer. `None` if a type does not say what C would see, as
/// a few plain bytes do not.
fn with_values(
    ctx: &Context,
    written: &Unlowered,
    pointee: &dyn Fn(usize, AttrKind) -> Option<Type>,
) -> Option<Unlowered> {
    let is_telling = |&ty: &Type| {
        ctx.is_aggregate(ty) && !matches!(ctx[ty].kind, TypeKind::Array { element: Type::I8, len: ..=16 })
    };
    let mut stated = Unlowered { parameters: Vec::new(), ..written.clone() };
    for (index, &ty) in written.parameters.iter().enumerate() {
        if let Some(result) = pointee(index, AttrKind::StructRet) {
            stated.result = Some(result).filter(is_telling).filter(|_| index == 0)?;
            (stated.is_sret, stated.fixed_count) = (true, stated.fixed_count.map(|it| it.saturating_sub(1)));
        } else if let Some(copied) = pointee(index, AttrKind::ByVal) {
            stated.byval.push(stated.parameters.len());
            stated.parameters.push(Some(copied).filter(is_telling)?);
        } else {
            stated.parameters.push(ty);
        }
    }
    Some(stated)
}

/// A call through a pointer that would go wrong if its callee were C.
pub struct PointerCall {
    pub call: Inst,
    pub difference: Difference,
}

/// In order, and with the module's own functions that they may reach, by type.
pub fn calls_unfit_for_c(
    ctx: &mut Context,
    module: Module,
    triple: &[u8],
) -> (Vec<PointerCall>, FxHashMap<Type, Vec<Global>>) {
    let (mut unfit, mut own) = (Vec::new(), FxHashMap::<Type, Vec<Global>>::default());
    if ctx.is_all_from_compiler(module) {
        return (unfit, own);
    }
    let is_pointer =
        |it: Value| it.as_global().is_none() && ctx.asm_type(it).is_none() && ctx.type_of(it) == Type::PTR;
    let is_doubtful = |&it: &Inst| {
        ctx.as_call(it).is_some_and(|call| is_pointer(call.callee))
            && ctx.passes_aggregate(it.into())
            && !ctx.is_marked_lowered(it.into())
    };
    let calls: Vec<Inst> =
        ctx.functions(module).flat_map(|it| ctx.function_insts(it)).filter(is_doubtful).collect();
    let mut known = FxHashMap::default();
    for call in calls {
        let way = known.entry(Way::of_call(ctx, call));
        let difference = *way.or_insert_with_key(|way| way.difference(ctx, module, triple));
        unfit.extend(difference.map(|difference| PointerCall { call, difference }));
    }
    if !unfit.is_empty() {
        for function in ctx.functions(module).filter(|&it| !ctx.is_declaration(it) && ctx[it].ty == Type::PTR)
        {
            if ctx.uses(function).any(|it| !ctx.is_callee(it)) {
                own.entry(ctx[function].props.value_type).or_default().push(function);
            }
        }
    }
    (unfit, own)
}

/// Why this declaration, as the module uses it, can't stand for a function in C. A variable may be called too.
pub(super) fn refusal_of_import(ctx: &mut Context, global: Global, triple: &[u8]) -> Option<String> {
    if let Some(refusal) = refusal_of_given_adapter(ctx, global, triple) {
        return Some(refusal);
    }
    if !follows_own_rule(ctx, global) {
        return None;
    }
    let (is_lowered, mut seen, mut ways) =
        (ctx.is_marked_lowered(global.into()), FxHashSet::default(), Vec::new());
    let is_doubtful = !is_lowered && ctx.passes_aggregate(global.into());
    for user in ctx.users(global) {
        let way = match as_call_of(ctx, user, global) {
            Some((call, _))
                if is_lowered && ctx.called_function(call).is_some() && !ctx.signature_of(global).vararg =>
            {
                None
            }
            Some((call, _)) => {
                (ctx.passes_aggregate(user) && !ctx.is_marked_lowered(user)).then(|| Way::of_call(ctx, call))
            }
            None => is_doubtful.then(|| Way::of_function(ctx, global)),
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

fn way_to_llvm_rule(ctx: &Context, module: Module) -> &'static str {
    match ctx.has_code_from_compiler(module) {
        true => "remove !irpy.mixed from the module",
        false => "add !llvm.ident to the module",
    }
}

fn explain(ctx: &mut Context, global: Global, triple: &[u8], way: &Way, advice: &str) -> Option<String> {
    let module = ctx[global].module;
    let difference = way.difference(ctx, module, triple)?;
    let (name, Unlowered { result, parameters, .. }) =
        (String::from_utf8_lossy(ctx.name(global)), &way.signature);
    let what = match difference {
        Difference::Result => format!("its result, {},", spell(ctx, *result)),
        Difference::Parameter(index) => format!("argument {}, {},", index + 1, spell(ctx, parameters[index])),
        Difference::Unknown => {
            let place = match CAbi::of(triple) {
                None => format!("on {}", String::from_utf8_lossy(triple)),
                Some(_) if way.is_for_windows => "with win64cc".into(),
                Some(_) => "where C lacks a type of the signature, or its layout".into(),
            };
            return Some(format!(
                "@{name} passes {} by value, and abi=\"c\" and c_entry don't know C's rule for that {place}; \
                 pass a pointer, or {} if LLVM's own rule is meant",
                spell(ctx, way.aggregate?),
                way_to_llvm_rule(ctx, module)
            ));
        }
    };
    Some(format!("@{name}: LLVM would pass {what} otherwise than C does; {advice}"))
}

//! Functions that stand between a module's own code and C: adapters for calling it, and entries for being called.

use super::calls::{copy_in_memory, load, slot};
use super::{CAbi, Lowering, Passing, Stated, Unsigned, extension, layout_of};
use crate::ir::*;
use crate::{ensure, error};

fn check_c_name(name: &[u8]) -> Result<()> {
    Context::check_name(name)?;
    ensure!(
        !name.is_empty() && !name.starts_with(b"llvm."),
        Value,
        "expected the name of a C function, got ",
        name
    );
    Ok(())
}

const ADAPTER_SUFFIX: &[u8] = b".adapter";

/// The C library's functions that return a `long double _Complex`, without their `c` and their suffix.
#[rustfmt::skip]
const COMPLEX_FUNCTIONS: &[&str] = &[
    "acos", "acosh", "asin", "asinh", "atan", "atanh", "cos", "cosh", "exp", "log", "log10", "onj", "pow", "proj",
    "sin", "sinh", "sqrt", "tan", "tanh",
];

/// On x86-64 such a result comes in x87 registers, and a struct of the same two numbers in memory.
fn check_no_x87_complex(name: &[u8], abi: CAbi, lowering: &Lowering) -> Result<()> {
    let stem = name.strip_prefix(b"c").and_then(|it| it.strip_suffix(b"l").or(it.strip_suffix(b"f64x")));
    let is_complex = matches!(name, b"__mulxc3" | b"__divxc3")
        || COMPLEX_FUNCTIONS.iter().any(|it| stem == Some(it.as_bytes()));
    ensure!(
        !(is_complex && matches!(abi, CAbi::SystemV(_)) && lowering.result == Passing::Indirect),
        Unsupported,
        name,
        " returns a long double _Complex, which C passes otherwise than a struct; \
         declare it without abi=\"c\", with the result { x86_fp80, x86_fp80 }"
    );
    Ok(())
}

/// The adapter that `declare_c` made for a function.
pub fn adapter_of(ctx: &Context, function: Global) -> Option<Global> {
    Stated::recorded(ctx, function)?;
    let adapter = ctx.find_global(ctx[function].module, &[ctx.name(function), ADAPTER_SUFFIX].concat())?;
    (ctx[adapter].props.linkage == Linkage::Internal).then_some(adapter)
}

/// The function that this is the adapter of.
pub fn adapted_by(ctx: &Context, adapter: Global) -> Option<Global> {
    let function = ctx.find_global(ctx[adapter].module, ctx.name(adapter).strip_suffix(ADAPTER_SUFFIX)?)?;
    (adapter_of(ctx, function) == Some(adapter)).then_some(function)
}

/// Declares the C function `name`, and returns what to call: an adapter of the stated type, or the declaration
/// itself if that is variadic or has nothing to adapt.
pub fn declare_c(
    ctx: &mut Context,
    module: Module,
    name: &[u8],
    ty: Type,
    unsigned: Unsigned,
) -> Result<Global> {
    check_c_name(name)?;
    let (abi, stated) = (CAbi::of_module(ctx, module)?, Stated::new(ctx, ty, unsigned)?);
    let lowering = abi.lower(ctx, module, stated)?;
    check_no_x87_complex(name, abi, &lowering)?;
    let known = ctx.find_global(module, name);
    if let Some(known) = known {
        check_agreement(ctx, known, abi, &lowering)?;
    }
    ctx.atomically(|ctx| {
        let function = ctx.declare(module, name, lowering.function_type)?;
        if known.is_none() {
            ctx.edit_global(function, |props| props.attributes = lowering.attributes);
        }
        if Stated::recorded(ctx, function).is_none() {
            lowering.stated.record(ctx, function, abi)?;
        }
        if lowering.stated.fixed_count.is_some() || (lowering.is_direct() && lowering.attributes.is_empty()) {
            return Ok(function);
        }
        let adapter_name = [name, ADAPTER_SUFFIX].concat();
        let is_adapter = |&it: &Global| {
            ctx[it].props.value_type == ty
                && ctx[it].props.linkage == Linkage::Internal
                && ctx.function_insts(it).any(|inst| ctx.called_function(inst) == Some(function))
        };
        match ctx.find_global(module, &adapter_name).filter(is_adapter) {
            Some(adapter) => Ok(adapter),
            None => add_adapter(ctx, function, &adapter_name, &lowering),
        }
    })
}

/// A global of that name must be a function that is called just so.
fn check_agreement(ctx: &Context, known: Global, abi: CAbi, lowering: &Lowering) -> Result<()> {
    let GlobalProps { kind, value_type, calling_convention, .. } = ctx[known].props;
    ensure!(kind == GlobalKind::Function, Value, "expected a function, but ", known, " is a ", kind.name());
    if let Some((stated, convention)) = Stated::recorded(ctx, known) {
        let is_same = stated == lowering.stated && convention == abi.name().as_bytes();
        ensure!(is_same, Type, known, " already has another C signature, other unsigned= or another target");
    }
    let wanted = lowering.function_type;
    ensure!(
        value_type == wanted,
        Type,
        known,
        " is already declared as ",
        value_type,
        ", but C's rule gives ",
        wanted
    );
    let (own, needed) = (ctx.attributes_of(known), &ctx[lowering.attributes]);
    let agree = |own: AttrSet, needed: AttrSet| {
        use AttrKind::*;
        let has = |set, kind| ctx.has_attr(set, kind);
        [ByVal, StructRet, InReg].into_iter().all(|kind| has(own, kind) == has(needed, kind))
            && [(SExt, ZExt), (ZExt, SExt)].into_iter().all(|(a, b)| !(has(own, a) && has(needed, b)))
    };
    let is_passed_alike = calling_convention == CallingConvention::C
        && agree(own.ret, needed.ret)
        && (0..ctx[known].arguments.len()).all(|index| agree(own.param(index), needed.param(index)));
    ensure!(is_passed_alike, Type, known, " is already declared with another convention or other attributes");
    Ok(())
}

/// An internal function that takes all the stated arguments, and calls `callee`.
fn add_adapter(ctx: &mut Context, callee: Global, name: &[u8], lowering: &Lowering) -> Result<Global> {
    let Stated { result, parameters, .. } = &lowering.stated;
    let ty = ctx.function_type(*result, parameters, false)?;
    let props = GlobalProps { linkage: Linkage::Internal, ..GlobalProps::new(GlobalKind::Function, ty) };
    let adapter = ctx.append_global(ctx[callee].module, name, ctx[callee].ty, props);
    let arguments: Vec<Value> = ctx[adapter].arguments.iter().map(|&it| it.into()).collect();
    let entry = ctx.add_block(adapter, b"", None);
    let b = &mut Builder::new(ctx, Position::End(entry));
    let result = lowering.call(b, callee, &arguments)?;
    b.ret(result)?;
    Ok(adapter)
}

/// A new function for C to call, which calls `function`.
pub fn add_c_entry(ctx: &mut Context, function: Global, name: &[u8], unsigned: Unsigned) -> Result<Global> {
    check_c_name(name)?;
    ensure!(ctx[function].placed, Value, function, " is detached from its module");
    ensure!(ctx.intrinsic_of(function).is_none(), Value, "expected a function, got the intrinsic ", function);
    ensure!(
        !ctx.signature_of(function).vararg,
        Unsupported,
        "an entry can't pass on the extra arguments of ",
        function
    );
    let module = ctx[function].module;
    let (abi, stated) = (CAbi::of_module(ctx, module)?, Stated::of_function(ctx, function, unsigned)?);
    for set in &ctx.attributes_of(function).params {
        use AttrKind::*;
        if let Some(kind) =
            [InAlloca, Preallocated, SwiftError].into_iter().find(|&it| ctx.has_attr(*set, it))
        {
            return Err(error!(
                Unsupported,
                "C has no way to pass the ",
                kind.name(),
                " parameter of ",
                function
            ));
        }
    }
    let lowering = abi.lower(ctx, module, stated)?;
    ctx.atomically(|ctx| {
        let props = GlobalProps::new(GlobalKind::Function, lowering.function_type);
        let entry =
            ctx.add_global(module, name, GlobalProps { attributes: lowering.attributes, ..props }, None)?;
        lowering.stated.record(ctx, entry, abi)?;
        let block = ctx.add_block(entry, b"", None);
        let b = &mut Builder::new(ctx, Position::End(block));
        let arguments = lowering.receive(b)?;
        let result = call_with_values(b, function, arguments)?;
        lowering.give_back(b, result).map(|()| entry)
    })
}

/// Calls `function` with a value in the place of each `byval` pointer, and gives the value behind its `sret`.
fn call_with_values(b: &mut Builder, function: Global, arguments: Vec<Value>) -> Result<Option<Value>> {
    let layout = &layout_of(b.ctx, b.module()?);
    let GlobalProps { value_type: function_type, calling_convention, .. } = b.ctx[function].props;
    let own = b.ctx.attributes_of(function).clone();
    let (mut arguments, mut operands, mut returned) = (arguments.into_iter(), Vec::new(), None);
    for index in 0..b.ctx[function].arguments.len() {
        let find = |kind| b.ctx.find_attr(own.param(index), kind);
        let align = Align::dividing(find(AttrKind::Alignment).and_then(Attribute::int).unwrap_or(1));
        let operand = if let Some(ty) = find(AttrKind::StructRet).and_then(Attribute::ty) {
            returned.insert((ty, slot(b, layout, ty, align)?)).1
        } else {
            let argument = arguments.next().expect("one for each parameter but the result's");
            if find(AttrKind::ByVal).is_some() {
                copy_in_memory(b, layout, argument, align)?
            } else {
                argument
            }
        };
        operands.push(operand);
    }
    operands.push(function.into());
    let attributes = b.ctx.attr_list(AttrListData { function: AttrSet::EMPTY, ..own });
    let site = b.ctx.call_site(CallSite { calling_convention, attributes, ..CallSite::default() });
    let detail = Detail::Call { function_type, site, tail: None };
    let call = b.inst(Opcode::Call, Type::VOID, &operands, Flags::NONE, detail)?;
    match returned {
        Some((ty, address)) => load(b, layout, ty, address).map(Some),
        None => Ok((b.ctx[call].ty != Type::VOID).then_some(call.into())),
    }
}

/// Whether `callee` may be a variadic function from `declare_c`. It is quick to say no.
#[inline]
pub fn is_c_variadic(ctx: &Context, callee: Value) -> bool {
    callee.as_global().is_some_and(|it| {
        let props = &ctx[it].props;
        !props.attachments.is_empty()
            && ctx.signature(props.value_type).is_some_and(|signature| signature.vararg)
            && Stated::recorded(ctx, it).is_some()
    })
}

/// Promotes the extra arguments of a call of `callee`, which was declared as `stated`.
///
/// `finish` gets the operands, the callee and the site's attributes, and builds the instruction. Where an argument
/// or the result is to be converted, the callee is a new adapter for this call. A failure changes nothing.
pub fn call_variadic(
    b: &mut Builder,
    callee: Global,
    mut stated: Stated,
    arguments: &[Value],
    finish: impl FnOnce(&mut Builder, Vec<Value>, Global, AttrList) -> Result<Value>,
) -> Result<Value> {
    let (module, fixed_count) = (b.module()?, stated.parameters.len());
    ensure!(
        arguments.len() >= fixed_count,
        Type,
        "expected at least ",
        fixed_count,
        " arguments, got ",
        arguments.len()
    );
    b.ctx.check_arguments(&arguments[..fixed_count], &stated.parameters)?;
    b.check_place(Opcode::Call, &[arguments, &[callee.into()]].concat())?;
    let promoted = |ty: Type| match ty {
        Type::I1 | Type::I8 | Type::I16 => Type::I32,
        Type::FLOAT => Type::DOUBLE,
        _ => ty,
    };
    stated.parameters.extend(arguments[fixed_count..].iter().map(|&it| promoted(b.ctx.type_of(it))));
    let lowering = CAbi::of_module(b.ctx, module)?.lower(b.ctx, module, stated)?;
    let is_current = lowering.function_type == b.ctx[callee].props.value_type;
    ensure!(is_current, Unsupported, callee, " was declared for another target than the module has now");
    let Builder { position, fold, location, .. } = *b;
    b.ctx.atomically(|ctx| {
        let b = &mut Builder { ctx, position, fold, location };
        let mut operands = Vec::new();
        for (position, (&argument, &ty)) in arguments.iter().zip(&lowering.stated.parameters).enumerate() {
            let opcode = match extension(b.ctx.type_of(argument), lowering.stated.is_unsigned(position)) {
                Some(AttrKind::ZExt) => Opcode::ZExt,
                Some(_) => Opcode::SExt,
                None => Opcode::FpExt,
            };
            operands.push(b.cast(opcode, argument, ty)?);
        }
        if lowering.is_direct() {
            return finish(b, operands, callee, lowering.attributes);
        }
        let name = [b.ctx.name(callee), b".call"].concat();
        let adapter = add_adapter(b.ctx, callee, &name, &lowering)?;
        finish(b, operands, adapter, AttrList::EMPTY)
    })
}

//! Copying a function's body to a builder's position, and the checks of that and of inlining one call.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::body::{Body, Destination};
use super::{can_move, copy_byval, save_stack, sees_frame, settings, weaken_promises};
use crate::ir::intrinsics::is_target_intrinsic;
use crate::ir::*;
use crate::transform::copying::cloning::{is_copyable_with_edges, is_musttail};
use crate::transform::copying::demands::Demands;
use crate::transform::flow::dead_code::is_address_taken;
use crate::verify::verify_function;
use crate::{ensure, error};

/// The bodies that were found fit to copy, so that each is verified once and not for every copy.
/// Each comes with the `edit_epoch` at which it last matched its function.
#[derive(Default)]
pub struct CheckedBodies(FxHashMap<Held<Global>, (Body, u64)>);

impl CheckedBodies {
    const MOST: usize = 256;

    fn get(&mut self, ctx: &Context, function: Global) -> Result<&Body> {
        let key = ctx.hold(function);
        match self.0.get_mut(&key) {
            Some((body, epoch)) if *epoch == ctx.edit_epoch() || body.is_current(ctx) => {
                *epoch = ctx.edit_epoch()
            }
            _ => {
                check_body(ctx, function, can_move)?;
                if self.0.len() == Self::MOST {
                    self.0.clear();
                }
                let mut body = Body::of(ctx, function);
                body.cut_stencils(ctx);
                self.0.insert(key, (body, ctx.edit_epoch()));
            }
        }
        Ok(&self.0[&key].0)
    }
}

fn check_body(ctx: &Context, function: Global, can_move: fn(&Context, Inst) -> bool) -> Result<()> {
    if let Some(block) = ctx.blocks(function).find(|&block| ctx.terminator(block).is_none()) {
        return Err(error!(Value, function, " is not finished: its block ", block, " has no terminator"));
    }
    if let Some(problem) = verify_function(ctx, function).into_iter().next() {
        let error = problem.place.inst.into_iter().fold(problem.error, Error::within);
        let lead = [function.into(), " is not valid: ".into()];
        return Err(Error::new(ErrorKind::Value, [&lead, error.parts()].concat()));
    }
    match ctx.function_insts(function).find(|&inst| !can_move(ctx, inst)) {
        Some(inst) => {
            Err(error!(Value, function, " must be called, since this cannot be copied out of it: ", inst))
        }
        None => Ok(()),
    }
}

/// Checks that a copy of the callee's body would mean the same in `caller`. Hints such as `noinline` do not count.
fn check_callee(ctx: &Context, caller: Global, callee: Global) -> Result<()> {
    ensure!(ctx[callee].props.kind == GlobalKind::Function, Type, "expected a function, got ", callee);
    ctx.check_visible(callee.into(), caller)?;
    ensure!(
        ctx[callee].first.is_some(),
        Value,
        callee,
        " is only declared, so it has no body to copy; call it"
    );
    ensure!(
        !ctx.signature_of(callee).vararg,
        Value,
        callee,
        " is variadic, so it needs a frame of its own; call it"
    );
    let attributes = ctx.attributes_of(callee);
    let all = attributes.params.iter().chain([&attributes.function]).flat_map(|&set| &ctx[set]);
    let is_hint = |kind| matches!(kind, AttrKind::NoInline | AttrKind::OptimizeNone);
    let needs_frame = |demands: Demands| demands.no_inlining && !demands.same_in_caller;
    if let Some(kind) =
        all.filter_map(Attribute::kind).find(|&it| !is_hint(it) && needs_frame(Demands::of_kind(it)))
    {
        return Err(error!(Value, callee, " has ", kind.name(), ", so it needs a frame of its own; call it"));
    }
    // The choice of a processor changes no result.
    let matters =
        |it: &&Attribute| !matches!(it, Attribute::String { key, .. } if key.starts_with(b"target-"));
    for (one, other) in [(callee, caller), (caller, callee)] {
        let is_shared = |it: &Attribute| settings(ctx, other).any(|own| own == it);
        if let Some(setting) = settings(ctx, one).filter(matters).find(|it| !is_shared(it)) {
            let name: Part = match setting {
                Attribute::String { key, .. } => (&**key).into(),
                _ => setting.kind().map_or("", AttrKind::name).into(),
            };
            return Err(error!(
                Value,
                one, " and ", other, " differ in how they are compiled, in ", name, "; call it"
            ));
        }
    }
    let has_own_collector = ctx[callee].props.gc.is_some() && ctx[callee].props.gc != ctx[caller].props.gc;
    ensure!(
        !has_own_collector,
        Value,
        callee,
        " and ",
        caller,
        " differ in how they are compiled, in gc; call it"
    );
    match ctx.blocks(callee).find(|&block| is_address_taken(ctx, block)) {
        Some(block) => {
            Err(error!(Value, callee, " must be called, since the address of its block ", block, " is taken"))
        }
        None => Ok(()),
    }
}

/// Builds what a call of `callee` would do, and gives its result. `convert` gives the value of one of `given`, for a
/// parameter of some type. A failure changes nothing.
pub fn inline_at<A>(
    cursor: &mut Cursor,
    ctx: &mut Context,
    bodies: &mut CheckedBodies,
    callee: Global,
    origin: Option<Origin>,
    given: &[A],
    mut convert: impl FnMut(&mut Context, &A, Type) -> Result<Value>,
) -> Result<Option<Value>> {
    let mut builder = cursor.builder(ctx)?;
    let ((function, block, before), location) = (builder.place()?, builder.location);
    ensure!(callee != function, Value, "cannot copy ", callee, " into itself; call it");
    check_callee(ctx, function, callee)?;
    let body = bodies.get(ctx, callee)?;
    let (count, mut args) = (ctx[callee].arguments.len(), SmallVec::<[Value; 8]>::new());
    ensure!(given.len() == count, Type, "expected ", count, " arguments for ", callee, ", got ", given.len());
    for (index, arg) in given.iter().enumerate() {
        args.push(convert(ctx, arg, ctx.signature_of(callee).params[index])?);
    }
    ctx.check_arguments(&args, &ctx.signature_of(callee).params)?;
    args.iter().try_for_each(|&arg| cursor.check_operand(ctx, arg, ctx.type_of(arg)))?;
    let ty = ctx.signature_of(callee).ret;
    if cursor.is_dropping(ctx) {
        return Ok((ty != Type::VOID).then(|| ctx.poison(ty)));
    }
    builder = cursor.builder(ctx)?;
    builder.check_place(Opcode::Call, &[])?;
    if let Some(pad) = before.filter(|&next| builder.ctx[next].opcode.is_eh_pad()) {
        return Err(error!(Value, "cannot go before ", pad, ", which must stay at the start of its block"));
    }
    checkpoint_for(body.bytes());
    let stack = prepare_frame(builder, block, body, callee, &mut args)?;
    weaken_promises(ctx, function, callee, body);
    let mut to = Destination { function, block, before, site: block, location, origin };
    let result = if body.is_straight() {
        body.copy(ctx, &to, &args).first().and_then(|exit| exit.result)
    } else {
        to.before = None;
        cursor.add_region(ctx, b"endinline", |ctx, after| {
            let exits = body.copy(ctx, &to, &args);
            to.join(ctx, &exits, after, ty)
        })?
    };
    if let Some(stack) = stack.filter(|_| !cursor.is_dropping(ctx)) {
        cursor.builder(ctx)?.intrinsic(Intrinsic::Stackrestore, &[stack])?;
    }
    Ok(result)
}

/// Copies the `byval` arguments. If the body takes stack space as it runs, gives the mark to return that to.
fn prepare_frame(
    builder: Builder,
    block: Block,
    body: &Body,
    callee: Global,
    args: &mut [Value],
) -> Result<Option<Value>> {
    let Builder { ctx, position, fold, location } = builder;
    let grows_stack = body.grows_stack();
    if !grows_stack
        && !body.restarts_slots(ctx, block)
        && !ctx.attributes_of(callee).params.iter().any(|&set| ctx.has_attr(set, AttrKind::ByVal))
    {
        return Ok(None);
    }
    ctx.atomically(|ctx| {
        let mut builder = Builder { ctx, position, fold, location };
        for (index, arg) in args.iter_mut().enumerate() {
            let find = |kind| builder.ctx.find_attr(builder.ctx.attributes_of(callee).param(index), kind);
            if let Some(ty) = find(AttrKind::ByVal).and_then(Attribute::ty) {
                let align = find(AttrKind::Alignment).and_then(Attribute::int);
                let has_layout = !builder.layout()?.as_bytes().is_empty();
                ensure!(
                    has_layout,
                    Value,
                    "copying a byval argument needs its size; give the module a data layout"
                );
                *arg = copy_byval(&mut builder, *arg, ty, align)?;
            }
        }
        // This declares all that is needed, so that nothing can fail once the copy is made.
        let module = builder.module()?;
        body.declare_restarts(builder.ctx, module, block)?;
        grows_stack.then(|| save_stack(&mut builder)).transpose()
    })
}

/// Checks that `inline_call` can take a call, and gives its caller and its callee.
pub fn check_inlining(ctx: &Context, call: Inst) -> Result<(Global, Global)> {
    let caller = ctx
        .function_of(call)
        .filter(|&it| ctx[it].placed)
        .ok_or_else(|| error!(Value, call, " is detached"))?;
    let callee = ctx.called_function(call).filter(|_| ctx[call].opcode != Opcode::CallBr);
    let callee = callee
        .ok_or_else(|| error!(Value, "expected a call that names a function of its type, got ", call))?;
    check_callee(ctx, caller, callee)?;
    check_body(ctx, callee, can_take_place_of_call)?;
    ensure!(
        !ctx.is_interposable(callee),
        Value,
        "another definition may replace ",
        callee,
        " when it is linked"
    );
    let site = ctx.site_of(call);
    let is_plain = site.bundles.is_empty() && !is_musttail(ctx, call);
    ensure!(is_plain, Value, "a call with musttail or an operand bundle must stay a call: ", call);
    let agree = site.calling_convention == ctx[callee].props.calling_convention;
    ensure!(agree, Value, callee, " has another calling convention than its call: ", call);
    let copies = (0..ctx[callee].arguments.len())
        .any(|index| ctx.find_call_attr(call, |it| it.param(index), AttrKind::ByVal).is_some());
    let has_layout = !ctx.layout_of(caller).as_bytes().is_empty();
    ensure!(
        has_layout || !copies,
        Value,
        "copying a byval argument needs its size; give the module a data layout"
    );
    let needs_processor = |inst: Inst| {
        let callee = ctx.as_call(inst).map(|it| it.callee);
        callee.is_some_and(|it| {
            ctx.asm_type(it).is_some() || it.as_global().is_some_and(|it| is_target_intrinsic(ctx.name(it)))
        })
    };
    if let Some(inst) = ctx.function_insts(callee).find(|&it| needs_processor(it)) {
        let agree = settings(ctx, caller).eq(settings(ctx, callee));
        ensure!(
            agree,
            Value,
            callee,
            " and ",
            caller,
            " are for different processors, and this needs its own: ",
            inst
        );
    }
    check_surroundings(ctx, caller, call, callee).map(|()| (caller, callee))
}

/// A convergent call may come along, since it runs just when it did.
fn can_take_place_of_call(ctx: &Context, inst: Inst) -> bool {
    let is_only_convergent = ctx[inst].opcode == Opcode::Call
        && ctx[inst].ty != Type::TOKEN
        && !is_musttail(ctx, inst)
        && ![AttrKind::NoDuplicate, AttrKind::ReturnsTwice].iter().any(|&it| ctx.call_has(inst, it));
    (is_copyable_with_edges(ctx, inst) || is_only_convergent) && !sees_frame(ctx, inst)
}

/// The call's own block, and the way of its exceptions.
fn check_surroundings(ctx: &Context, caller: Global, call: Inst, callee: Global) -> Result<()> {
    let block = ctx[call].block.expect("a placed call");
    let is_finished =
        ctx.terminator(block).is_some_and(|end| end == call || ctx[call].opcode == Opcode::Call);
    ensure!(is_finished, Value, "the block ", block, " needs its one terminator first");
    let inner = ctx.function_insts(callee).find_map(|it| match ctx[it].opcode {
        Opcode::LandingPad => Some(ctx[it].ty),
        Opcode::Resume => Some(ctx.type_of(ctx.operand(it, 0))),
        _ => None,
    });
    let [own, theirs] = [caller, callee].map(|it| ctx.global_operand(it, GlobalSlot::Personality));
    ensure!(
        inner.is_none() || own.is_none() || own == theirs,
        Value,
        callee,
        " and ",
        caller,
        " have different personalities"
    );
    let Some(handler) = ctx.unwind_block(call) else { return Ok(()) };
    let pad = ctx.first_non_phi(handler).filter(|&it| ctx[it].opcode == Opcode::LandingPad);
    let is_fit = pad.is_some_and(|pad| inner.is_none_or(|ty| ty == ctx[pad].ty))
        && ctx.terminator(handler).is_some()
        && ctx.inst_successors(call).all(|it| ctx[it].function == Some(caller))
        && ctx.inst_successors(call).next() != Some(handler)
        && ctx.phis(handler).all(|phi| ctx.value_for(phi, block).is_some());
    ensure!(
        is_fit,
        Value,
        "expected ",
        handler,
        " to be a finished block with a landingpad like those of ",
        callee
    );
    Ok(())
}

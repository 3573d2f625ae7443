//! Copying a function's body to a builder's position. Unlike the rest of `transform`, this checks what it is given.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::body::{Body, Destination};
use super::{can_move, copy_byval, settings, weaken_promises};
use crate::ir::*;
use crate::transform::dead_code::is_address_taken;
use crate::transform::demands::Demands;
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
                check_body(ctx, function)?;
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

fn check_body(ctx: &Context, function: Global) -> Result<()> {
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
    ensure!(callee != caller, Value, "cannot copy ", callee, " into itself; call it");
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
    let stack = prepare_frame(builder, body, callee, &mut args)?;
    weaken_promises(ctx, function, callee, body);
    let mut to = Destination { function, block, before, location, origin };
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
fn prepare_frame(builder: Builder, body: &Body, callee: Global, args: &mut [Value]) -> Result<Option<Value>> {
    let Builder { ctx, position, fold, location } = builder;
    let grows_stack = body.grows_stack();
    if !grows_stack && !ctx.attributes_of(callee).params.iter().any(|&set| ctx.has_attr(set, AttrKind::ByVal))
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
        if !grows_stack {
            return Ok(None);
        }
        let (module, space) = (builder.module()?, builder.layout()?.alloca_address_space());
        let pointer = builder.ctx.pointer_type(space.into())?;
        // Declared now, so that nothing can fail once the copy is made.
        builder.ctx.declare_intrinsic(module, Intrinsic::Stackrestore, &[pointer])?;
        builder.intrinsic_with(Intrinsic::Stacksave, &[], Some(pointer), Flags::NONE).map(Some)
    })
}

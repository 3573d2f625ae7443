//! Refuses what Cranelift's code would not pass, or run, as LLVM's does.
//!
//! Within a module any way of passing will do, so long as both sides agree. So an unusual convention, attribute or
//! type is refused only where the other side may be code that another compiler made.

use rustc_hash::{FxHashMap, FxHashSet};

use super::attributes::Attributes;
use super::legalize::{is_stored, unsupported};
use super::passing::{Convention, Dispatch, SYSTEM_V, WIN64, any_leaf, stated_convention, vector_route};
use super::{Destination, Plan, Supply};
use crate::ir::*;
use crate::transform::cloning::is_musttail;
use crate::transform::demands::Demands;

/// The most that one call may put on the stack.
const MOST_COPIED: u64 = 1 << 26;
/// Cranelift copies for itself on x86-64 alone.
const MOST_COPIED_BY_WORDS: u64 = 1 << 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum OtherSide {
    Own,
    /// Reached through a pointer, and likely to be the module's own, which has a function and a call of the type.
    Unknown,
    Foreign,
}

struct Boundary<'a> {
    ctx: &'a Context,
    convention: Convention,
    is_program: bool,
}

pub fn check(ctx: &mut Context, module: Module, plan: &Plan) -> Result<()> {
    insist_on_tail_calls(ctx, module);
    let (ctx, is_program) = (&*ctx, matches!(plan.destination, Destination::Program { .. }));
    let boundary = Boundary { ctx, convention: Convention::of_triple(&plan.target.triple), is_program };
    let supplies: FxHashMap<&[u8], Supply> =
        plan.supplies().iter().map(|(name, it)| (&**name, *it)).collect();
    let defined: Vec<Global> = ctx.functions(module).filter(|&it| !ctx.is_declaration(it)).collect();
    let is_call = |&inst: &Inst| ctx[inst].opcode == Opcode::Call && ctx.called_intrinsic(inst).is_none();
    let calls: Vec<Inst> = defined.iter().flat_map(|&it| ctx.function_insts(it)).filter(is_call).collect();
    let type_of = |call: Inst| ctx.as_call(call).expect("a call").function_type;
    let direct_callee =
        |call: Inst| ctx.callee(call).as_global().filter(|&it| ctx[it].props.kind == GlobalKind::Function);
    let pointed_to: FxHashSet<Global> =
        defined.iter().copied().filter(|&it| is_pointed_to(ctx, it, &FxHashSet::default())).collect();
    let pointed_types: FxHashSet<Type> = pointed_to.iter().map(|&it| ctx[it].props.value_type).collect();
    let called_types: FxHashSet<Type> =
        calls.iter().filter(|&&it| direct_callee(it).is_none()).map(|&it| type_of(it)).collect();
    let by_pointer = |ty: Type| match pointed_types.contains(&ty) && called_types.contains(&ty) {
        true => OtherSide::Unknown,
        false => OtherSide::Foreign,
    };
    let dispatch = Dispatch::find(ctx, module, is_program);
    for &function in &defined {
        let props = &ctx[function].props;
        let side = match pointed_to.contains(&function) {
            _ if !is_program && !props.linkage.is_local() => OtherSide::Foreign,
            true if is_pointed_to(ctx, function, &dispatch.tables) => by_pointer(props.value_type),
            _ => OtherSide::Own,
        };
        let checked = boundary.check_definition(function, side);
        checked.map_err(|what| unsupported(what).within(function))?;
    }
    for call in calls {
        let side = match direct_callee(call) {
            None if dispatch.calls.contains(&call) => OtherSide::Own,
            None => by_pointer(type_of(call)),
            Some(callee) if !ctx.is_declaration(callee) => OtherSide::Own,
            Some(callee) => match supplies.get(ctx.name(callee)) {
                Some(Supply::Frame | Supply::Program) => OtherSide::Own,
                Some(Supply::Symbol | Supply::Library) | None => OtherSide::Foreign,
            },
        };
        let caller = ctx.function_of(call).expect("a placed call");
        let checked = boundary.check_call(caller, call, side);
        checked.map_err(|what| unsupported(what).within(call).within(caller))?;
    }
    Ok(())
}

/// Whether code or data has its address. The lists that LLVM keeps, such as `llvm.used`, give it to nobody,
/// and nor do the `closed` tables.
fn is_pointed_to(ctx: &Context, function: Global, closed: &FxHashSet<Global>) -> bool {
    let takes_address = |slot| match ctx.user(slot).kind() {
        ValueKind::Inst(_) => !ctx.is_callee(slot),
        ValueKind::Global(global) => !ctx.name(global).starts_with(b"llvm.") && !closed.contains(&global),
        _ => false,
    };
    let constants = || ctx.constants_built_on([function.into()]).into_iter();
    let is_in_constant = ctx.users(function).any(|user| user.as_constant().is_some());
    ctx.uses(function).any(takes_address)
        || (is_in_constant && constants().any(|it| ctx.uses(it).any(takes_address)))
}

/// In `tailcc` and `swifttailcc`, a `tail` call just before a return is promised to take no stack.
pub fn insist_on_tail_calls(ctx: &mut Context, module: Module) {
    let promises = |&it: &Global| ctx[it].props.calling_convention.promises_tail_calls();
    let exits =
        ctx.functions(module).filter(promises).flat_map(|it| ctx.blocks(it)).filter_map(|it| ctx[it].last);
    for exit in exits.filter(|&it| ctx[it].opcode == Opcode::Ret).collect::<Vec<_>>() {
        let (Some(call), Some(caller)) = (ctx[exit].previous, ctx.function_of(exit)) else { continue };
        if let Detail::Call { function_type, site, tail: Some(TailKind::Tail) } = ctx[call].detail
            && ctx[site].calling_convention == ctx[caller].props.calling_convention
            && ctx[call].ty == ctx.signature_of(caller).ret
            && ctx.operands(exit).iter().all(|&it| it == call.into())
            && [call.into(), caller.into()].into_iter().all(|owner| suits_musttail(ctx, owner))
        {
            ctx.set_detail(call, Detail::Call { function_type, site, tail: Some(TailKind::MustTail) });
        }
    }
}

fn suits_musttail(ctx: &Context, owner: Value) -> bool {
    use AttrKind::*;
    let bars = |&set: &AttrSet| {
        [InAlloca, InReg, SwiftError, Preallocated, ByRef].iter().any(|&it| ctx.has_attr(set, it))
    };
    let ty = match owner.as_global() {
        Some(function) => ctx[function].props.value_type,
        None => owner.as_inst().and_then(|it| ctx.as_call(it)).expect("a call").function_type,
    };
    !ctx.attribute_list(owner).params.iter().any(bars) && ctx.signature(ty).is_some_and(|it| !it.vararg)
}

impl Boundary<'_> {
    fn check_definition(&self, function: Global, side: OtherSide) -> Result<(), String> {
        let (ctx, signature) = (self.ctx, self.ctx.signature_of(function));
        let attributes = Attributes::of_function(ctx, function);
        let convention = self.convention.with(ctx[function].props.calling_convention);
        if let Some(special) =
            ctx[ctx.attributes_of(function).function].iter().find(|it| Demands::of(it).special_code)
        {
            return Err(format!("the attribute {}", name_of(special)));
        }
        let uses_x87 = |inst: Inst| ctx.operands(inst).iter().any(|&it| ctx.type_of(it) == Type::X86_FP80);
        let has = |slot| ctx.global_operand(function, slot).is_some();
        let what = if attributes.function(AttrKind::Naked).is_some() {
            "naked functions"
        } else if attributes.function(AttrKind::StackAlignment).and_then(Attribute::int) > Some(16) {
            "alignstack of over 16 bytes"
        } else if attributes.function(AttrKind::NoRedZone).is_some()
            && ctx.function_insts(function).any(uses_x87)
        {
            "x86_fp80 in a noredzone function"
        } else if has(GlobalSlot::Prefix) || has(GlobalSlot::Prologue) {
            "prefix and prologue data"
        } else if signature.vararg && (convention == Convention::Win64 || convention != self.convention) {
            "defining a variadic function of this calling convention"
        } else {
            return self.check_passing(function, function.into(), &signature.params, signature.ret, side);
        };
        Err(what.into())
    }

    fn check_call(&self, caller: Global, call: Inst, side: OtherSide) -> Result<(), String> {
        let ctx = self.ctx;
        if is_musttail(ctx, call) {
            if self.convention.with(ctx[caller].props.calling_convention) == Convention::Win64 {
                return Err("guaranteed tail calls, such as musttail, in Windows's convention".into());
            }
            if ctx.signature_of(caller).vararg {
                return Err("musttail in a variadic function".into());
            }
        }
        if let Some((tag, _)) = ctx.bundles(call).next() {
            return Err(format!("the operand bundle \"{}\"", String::from_utf8_lossy(tag)));
        }
        let types: Vec<Type> = ctx.call_args(call).iter().map(|&it| ctx.type_of(it)).collect();
        self.check_passing(caller, call.into(), &types, ctx[call].ty, side)
    }

    /// `owner` is `function`, or a call in it.
    fn check_passing(
        &self,
        function: Global,
        owner: Value,
        parameters: &[Type],
        result: Type,
        side: OtherSide,
    ) -> Result<(), String> {
        let (ctx, stated) = (self.ctx, stated_convention(self.ctx, owner));
        let is_win64 = self.convention.with(stated) == Convention::Win64;
        let is_honoured = matches!(stated, CallingConvention::C | CallingConvention::FAST)
            || (matches!(stated, SYSTEM_V | WIN64) && self.convention.is_x86());
        if !is_honoured && side != OtherSide::Own {
            return Err(format!("the calling convention {stated} in a call that may leave the module"));
        }
        let mut copied = 0u64;
        let attributes = Attributes::of(ctx, owner);
        for index in 0..parameters.len() {
            attributes.all_of_parameter(index).try_for_each(|it| check_attribute(it, side))?;
            match attributes.copied_type(index) {
                Some(_) if is_win64 => return Err("byval in win64cc".into()),
                Some(ty) => copied = copied.saturating_add(ctx.layout_of(function).size_of(ctx, ty)),
                None => {}
            }
        }
        let most = if self.convention.is_x86() { MOST_COPIED } else { MOST_COPIED_BY_WORDS };
        if copied > most {
            return Err(format!("byval arguments of over {most} bytes"));
        }
        for (ty, is_result) in parameters.iter().map(|&ty| (ty, false)).chain([(result, true)]) {
            let is_plain =
                matches!(ctx[ty].kind, TypeKind::Void | TypeKind::Int(..=64) | TypeKind::Pointer(_))
                    || matches!(ty, Type::FLOAT | Type::DOUBLE);
            if is_win64 && !is_plain && (side == OtherSide::Foreign || stated == WIN64) {
                return Err(
                    "win64cc with other types than integers of up to 64 bits, pointers, float and double"
                        .into(),
                );
            }
            if !is_plain && side == OtherSide::Foreign {
                self.check_foreign_type(function, ty, is_result)?;
            }
        }
        Ok(())
    }

    fn check_foreign_type(&self, function: Global, ty: Type, is_result: bool) -> Result<(), String> {
        let ctx = self.ctx;
        let is_vector = |ctx: &Context, ty| ctx.vector_shape(ty).is_some();
        let is_wide =
            |ctx: &Context, ty| is_vector(ctx, ty) && ctx.layout_of(function).bit_size(ctx, ty) > 128;
        let what = if is_stored(ctx, ty) && !is_result {
            "an aggregate of so many scalars"
        } else if any_leaf(ctx, ty, &|ctx, it| {
            is_vector(ctx, it) && vector_route(ctx, self.convention, it).is_none()
        }) {
            "a vector of this length and lane type"
        } else if any_leaf(ctx, ty, &is_wide) && self.has_wide_registers(function) {
            "a vector of over 128 bits, where the processor has AVX,"
        } else {
            return Ok(());
        };
        Err(format!("{what} in a call to or from foreign code"))
    }

    /// Whether LLVM would pass a vector of 256 bits in one register.
    fn has_wide_registers(&self, function: Global) -> bool {
        let stated = |wanted: &[u8]| {
            self.ctx[self.ctx.attributes_of(function).function].iter().find_map(|it| match it {
                Attribute::String { key, value } if **key == *wanted => Some(&**value),
                _ => None,
            })
        };
        let features = stated(b"target-features").unwrap_or_default();
        self.convention.is_x86()
            && (features.split(|&byte| byte == b',').any(|it| it.starts_with(b"+avx"))
                || stated(b"target-cpu")
                    .map_or(self.is_program, |cpu| !matches!(cpu, b"x86-64" | b"x86-64-v2")))
    }
}

fn name_of(attribute: &Attribute) -> String {
    match attribute {
        Attribute::String { key, .. } => format!("\"{}\"", String::from_utf8_lossy(key)),
        _ => attribute.kind().map_or("", AttrKind::name).into(),
    }
}

fn check_attribute(attribute: &Attribute, side: OtherSide) -> Result<(), String> {
    use AttrKind::*;
    let Some(kind) = attribute.kind().filter(|it| Demands::of_kind(*it).kept_in_signature) else {
        return Ok(());
    };
    match kind {
        // The first are honoured, and C's convention ignores the last three.
        SExt | ZExt | ByVal | StructRet | StackAlignment | NoExt | InReg | ByRef => Ok(()),
        Nest | SwiftSelf | SwiftAsync | SwiftError if side == OtherSide::Own => Ok(()),
        Nest | SwiftSelf | SwiftAsync | SwiftError => {
            Err(format!("the attribute {} in a call that may leave the module", kind.name()))
        }
        _ => Err(format!("the attribute {}", kind.name())),
    }
}

//! Calls: which kind each is, and the attributes that apply to it.

pub(super) mod promises;
pub(super) mod unknown;

use self::promises::{READ, Rights, Scope, WRITE};
use self::unknown::Callee;
use super::attributes::{Claims, Meaning, meaning};
use super::control::Frame;
use super::lanes::{LaneType, Lanes, lane_types};
use super::library::{Library, ORDINARY};
use super::{Encoded, Run};
use crate::ir::payload::MemoryEffects;
use crate::ir::{
    AttrKind, AttrListData, AttrSet, Attribute, Context, DataLayout, Global, Inst, Intrinsic, Opcode,
    TailKind, Type,
};

/// The attributes in the sets that must be the same in both functions, in words that are so in both contexts.
pub(super) fn interface(ctx: &Context, layout: &DataLayout, sets: &[AttrSet]) -> String {
    let attributes = sets.iter().flat_map(|&set| &ctx[set]).filter(|it| meaning(it) == Meaning::Interface);
    let mut words: Vec<_> =
        attributes.map(|it| (it.kind(), it.int(), it.ty().map(|ty| layout.size_of(ctx, ty)))).collect();
    words.sort_unstable();
    words.dedup();
    format!("{words:?}")
}

impl<'t> Run<'_, 't> {
    pub(super) fn call(&mut self, frame: &mut Frame<'_, 't>, inst: Inst) -> Encoded<Lanes<'t>> {
        let ctx = self.ctx;
        let (site, function, intrinsic) =
            (ctx.site_of(inst), ctx.called_function(inst), ctx.called_intrinsic(inst));
        self.assume_bundles(frame, inst)?;
        if intrinsic.is_some_and(|it| it.is_only_a_hint() && it != Intrinsic::Sideeffect) {
            return Ok(Vec::new());
        }
        if let Some(name) = function.map(|it| ctx.name(it)).filter(|it| it.starts_with(b"llvm."))
            && (intrinsic.is_none()
                || ctx.call_args(inst).iter().any(|&it| ctx.type_of(it) == Type::METADATA))
        {
            return Err(name.escape_ascii().to_string());
        }
        if function.is_some_and(|it| ctx[it].props.calling_convention != site.calling_convention)
            || function.is_none() && ctx.callee(inst).as_global().is_some()
        {
            return Err("a call that doesn't fit its callee".into());
        }
        let defined = function.filter(|&it| !ctx.is_declaration(it) && !ctx.is_interposable(it));
        // A definition is held to its own attributes when it is entered.
        let declared = function.filter(|_| defined.is_none()).map(|it| ctx.attributes_of(it));
        let lists: Vec<_> = [&ctx[site.attributes]].into_iter().chain(declared).collect();
        let sets =
            |pick: &dyn Fn(&AttrListData) -> AttrSet| lists.iter().map(|it| pick(it)).collect::<Vec<_>>();

        let (mut scope, mut arguments) = (Scope::of(ctx, &sets(&|it| it.function))?, Vec::new());
        let mut shape =
            format!("{:?} {}", site.calling_convention, interface(ctx, self.layout, &sets(&|it| it.ret)));
        shape += &interface(ctx, self.layout, &sets(&|it| it.function));
        let mut copied = Vec::new();
        for (index, &value) in ctx.call_args(inst).iter().enumerate() {
            let (sets, types) = (sets(&|it| it.param(index)), lane_types(ctx, ctx.type_of(value))?);
            let lanes = self.operand(frame, value)?;
            arguments.push(self.hold(lanes, &types, &Claims::of(ctx, &sets)));
            scope.parameters.push(Rights::of(ctx, &sets)?);
            let by_value = sets.iter().find_map(|&set| ctx.find_attr(set, AttrKind::ByVal)?.ty());
            copied.push(by_value.map(|ty| self.layout.size_of(ctx, ty)));
            shape += &format!(" {types:?}{}", interface(ctx, self.layout, &sets));
        }
        let (types, result_rights) = (lane_types(ctx, ctx[inst].ty)?, Rights::of(ctx, &sets(&|it| it.ret))?);
        let is_tail =
            ctx.as_call(inst).is_some_and(|it| matches!(it.tail, Some(TailKind::Tail | TailKind::MustTail)));

        let library = Library::of(ctx, inst);
        let result = match (intrinsic, function, defined) {
            (Some(Intrinsic::Trap | Intrinsic::Ubsantrap | Intrinsic::Sideeffect), ..) | (None, _, None)
                if library.is_none() =>
            {
                let is_variadic = ctx
                    .as_call(inst)
                    .and_then(|it| ctx.signature(it.function_type))
                    .map(|it| (it.vararg, it.params.len()));
                let name = function.map_or(&[][..], |it| ctx.name(it));
                let mut pointer = None;
                // Where a pointer may be any function, each function is known by its address.
                if function.is_none() || self.world.has_indirect_calls && intrinsic.is_none() {
                    let lane = self.operand(frame, ctx.callee(inst))?[0];
                    pointer = Some(self.defined(lane).bits);
                }
                if function.is_some() && name.is_empty() {
                    return Err("a call of a declaration with no name".into());
                }
                let shape = format!("{shape} {is_variadic:?} {types:?}");
                let callee = Callee {
                    name: name.to_vec(),
                    shape,
                    pointer,
                    scope,
                    result: result_rights.others,
                    copied,
                    is_tail,
                };
                let lanes = self.call_unknown(callee, arguments, &types)?;
                self.with_float_flags(inst, lanes)?
            }
            (_, _, Some(callee)) => {
                if ctx.signature(ctx[callee].props.value_type).is_some_and(|it| it.vararg) {
                    return Err("a call of a variadic definition".into());
                }
                let own = ctx.attributes_of(callee);
                if (0..copied.len())
                    .any(|at| copied[at].is_some() != ctx.has_attr(own.param(at), AttrKind::ByVal))
                {
                    return Err("a call that doesn't fit its callee".into());
                }
                // The copy is the caller's read, so the caller's promises cover it.
                for (lanes, size) in arguments.iter().zip(&copied) {
                    if let &Some(size @ 1..) = size {
                        let size = self.bytes_for(self.terms.number(64, size), self.terms.number(64, 1));
                        self.locate(lanes[0], size, false);
                    }
                }
                for rights in std::mem::take(&mut scope.parameters).iter().chain([&result_rights]) {
                    self.ignore_rights(rights)?;
                }
                if is_tail && self.locals.iter().any(|it| it.may_escape()) {
                    self.ignore_in_source(|| "tail, on a call of a defined function".into())?;
                }
                self.open_scope(scope)?;
                let lanes = self.run_function(callee, arguments)?;
                self.close_scope();
                self.with_float_flags(inst, lanes)?
            }
            _ => {
                self.check_promises_of_builtin(inst, &scope, &result_rights)?;
                if is_tail
                    && (library.is_some() || intrinsic.is_some_and(|it| it.name().starts_with("llvm.mem")))
                {
                    let is_on_stack =
                        self.terms.any(arguments.iter().flatten().map(|it| self.is_on_stack(it.object, 0)));
                    self.undefined_if(is_on_stack & self.world.is_strict_about("tail calls of intrinsics"));
                }
                match (intrinsic, library) {
                    (_, Some(function)) => self.call_library(function, inst, &arguments.concat(), &types)?,
                    (intrinsic, None) => {
                        self.intrinsic(intrinsic.ok_or("this call")?, inst, &arguments, &types)?
                    }
                }
            }
        };
        let result = self.hold(result, &types, &self.claims_of_metadata(inst));
        Ok(self.hold(result, &types, &Claims::of(ctx, &sets(&|it| it.ret))))
    }

    /// An intrinsic or a library function is encoded as what it does, so only promises that are true of it may be
    /// left out.
    fn check_promises_of_builtin(&self, call: Inst, scope: &Scope, result: &Rights) -> Encoded<()> {
        let ctx = self.ctx;
        let (truth, result_truth) = match (Library::of(ctx, call), ctx.called_function(call)) {
            (Some(function), _) => function.promises(),
            (None, callee) => {
                let own = ctx.attributes_of(callee.ok_or("this call")?);
                let mut truth = Scope::of(ctx, &[own.function])?;
                truth.flags.extend(ORDINARY);
                truth.parameters = (0..scope.parameters.len())
                    .map(|at| Rights::of(ctx, &[own.param(at)]))
                    .collect::<Encoded<_>>()?;
                (truth, Vec::new())
            }
        };
        let is_within =
            |claimed: &[AttrKind], known: &[AttrKind]| claimed.iter().all(|it| known.contains(it));
        let holds = |(claimed, known): (&Rights, &Rights)| {
            known.access & !claimed.access == 0
                && known.captures & !claimed.captures == 0
                && is_within(&claimed.others, &known.others)
        };
        let all_hold = truth.memory.intersect(scope.memory) == truth.memory
            && is_within(&scope.flags, &truth.flags)
            && is_within(&result.others, &result_truth)
            && scope
                .parameters
                .iter()
                .zip(truth.parameters.iter().chain(std::iter::repeat(&Rights::ALL)))
                .all(holds);
        if all_hold {
            Ok(())
        } else {
            self.ignore_in_source(|| "further promises about an intrinsic or a library function".into())
        }
    }

    /// A volatile or atomic access, or a fence, is a call of some function that does just that.
    pub(super) fn special_access(
        &mut self,
        inst: Inst,
        arguments: Vec<Lanes<'t>>,
        types: &[LaneType],
    ) -> Encoded<Lanes<'t>> {
        use AttrKind::*;
        let (ctx, data) = (self.ctx, &self.ctx[inst]);
        let access = data.detail.access().ok_or(data.opcode.name())?;
        self.world.approximate("volatile and atomic accesses");
        let own = MemoryEffects::NONE
            .with(MemoryEffects::ARGUMENTS, READ | WRITE)
            .with(MemoryEffects::INACCESSIBLE, READ | WRITE);
        let mut scope = Scope::new(
            if access.ordering.is_some() { MemoryEffects::UNKNOWN } else { own },
            &[NoUnwind, NoRecurse, NoCallback],
        );
        scope.parameters = vec![Rights::ALL; arguments.len()];
        if let Some(address) = scope.parameters.get_mut(usize::from(data.opcode == Opcode::Store)) {
            address.access = if data.opcode == Opcode::Load { READ } else { READ | WRITE };
        }
        let operand_types = ctx
            .operands(inst)
            .iter()
            .map(|&it| lane_types(ctx, ctx.type_of(it)))
            .collect::<Encoded<Vec<_>>>()?;
        let sizes: Vec<_> = ctx
            .operands(inst)
            .iter()
            .map(|&it| ctx.type_of(it))
            .chain([data.ty])
            .map(|it| self.layout.store_size(ctx, it))
            .collect();
        let shape = format!(
            "{:?} {:?} {} {operand_types:?} {types:?} {sizes:?}",
            data.opcode,
            data.detail,
            ctx[access.scope].escape_ascii()
        );
        let copied = vec![None; arguments.len()];
        let callee = Callee {
            name: Vec::new(),
            shape,
            pointer: None,
            scope,
            result: Vec::new(),
            copied,
            is_tail: false,
        };
        self.call_unknown(callee, arguments, types)
    }
}

/// Whether a call promises to write nothing.
pub(super) fn only_reads(ctx: &Context, call: Inst, callee: Global) -> bool {
    let sets = [ctx[ctx.site_of(call).attributes].function, ctx.attributes_of(callee).function];
    let effects =
        sets.into_iter().filter_map(|set| ctx.find_attr(set, AttrKind::Memory).and_then(Attribute::int));
    !effects.fold(MemoryEffects::UNKNOWN, |all, it| all.intersect(MemoryEffects(it))).may_write()
}

//! Calls and returns, and the promises that attributes and metadata make about what they pass.

use std::sync::Arc;

use smallvec::SmallVec;

use super::function::Lowering;
use crate::analysis::maths::Routine;
use crate::error;
use crate::interp::code::{Argument, Invocation, Promises, Reg, Role, Step, Target};
use crate::interp::lane_map::LaneMap;
use crate::ir::{AttrKind, AttrSet, Attribute, Global, Inst, MdKind, Metadata, Result, Value};
use crate::num::Int;

const RANGE: MdKind = MdKind::fixed("range");
const NONNULL: MdKind = MdKind::fixed("nonnull");
const NOUNDEF: MdKind = MdKind::fixed("noundef");
const ALIGN: MdKind = MdKind::fixed("align");
const DEREFERENCEABLE: MdKind = MdKind::fixed("dereferenceable");
const DEREFERENCEABLE_OR_NULL: MdKind = MdKind::fixed("dereferenceable_or_null");

impl Lowering<'_, '_> {
    fn promised_by(&self, set: AttrSet) -> Promises {
        let mut promises = Promises::default();
        for attribute in &self.loader.ctx[set] {
            match *attribute {
                Attribute::Flag(AttrKind::NoUndef) => promises.noundef = true,
                Attribute::Flag(AttrKind::NonNull) => promises.nonnull = true,
                Attribute::Int(AttrKind::Alignment, bytes) if bytes > 1 => promises.align = bytes,
                Attribute::Int(AttrKind::NoFPClass, classes) => promises.excluded_classes = classes as u32,
                Attribute::Int(AttrKind::Dereferenceable, bytes) => promises.dereferenceable = bytes,
                Attribute::Int(AttrKind::DereferenceableOrNull, bytes) => {
                    promises.dereferenceable_or_null = bytes
                }
                Attribute::Range(ref range) => promises.ranges.push((**range).clone()),
                _ => {}
            }
        }
        let (ctx, lane_maps) = (self.loader.ctx, &self.loader.lane_maps);
        if let Some(ty) = ctx.find_attr(set, AttrKind::StructRet).and_then(Attribute::ty) {
            promises.dereferenceable = promises.dereferenceable.max(lane_maps.least_bytes(ty));
            if !ctx.has_attr(set, AttrKind::Alignment) {
                promises.align = lane_maps.align(ty);
            }
        }
        promises
    }

    pub(super) fn promised_by_metadata(&self, inst: Inst) -> Promises {
        let ctx = self.loader.ctx;
        let mut promises = Promises::default();
        for &(kind, node) in &ctx[ctx.inst_attachments(inst)] {
            let fields = ctx.node(node).map_or(&[][..], |node| &node.fields);
            let mut numbers = fields.iter().filter_map(|field| match ctx[field.md()?].content {
                Metadata::Value(value) => ctx.as_int(value),
                _ => None,
            });
            match kind {
                NOUNDEF => promises.noundef = true,
                NONNULL => promises.nonnull = true,
                ALIGN => promises.align = numbers.next().map_or(0, Int::low_u64),
                DEREFERENCEABLE => promises.dereferenceable = numbers.next().map_or(0, Int::low_u64),
                DEREFERENCEABLE_OR_NULL => {
                    promises.dereferenceable_or_null = numbers.next().map_or(0, Int::low_u64)
                }
                RANGE => promises
                    .ranges
                    .extend(std::iter::from_fn(|| Some((numbers.next()?.clone(), numbers.next()?.clone())))),
                _ => {}
            }
        }
        promises
    }

    /// Holds the value at `reg` to `promises`, in place.
    pub(super) fn check(
        &mut self,
        reg: Reg,
        lane_map: &Arc<LaneMap>,
        promises: Promises,
        role: Role,
    ) -> Result<()> {
        if promises == Promises::default() {
            return Ok(());
        }
        self.push(Step::Check { reg, lane_map: lane_map.clone(), promises: Box::new(promises), role })
    }

    /// As `check`, for a value that has other uses. Returns where the checked value is.
    fn checked(
        &mut self,
        mut reg: Reg,
        lane_map: &Arc<LaneMap>,
        promises: Promises,
        role: Role,
    ) -> Result<Reg> {
        if promises.can_poison() && !promises.must_be_defined() {
            let copy = self.scratch(lane_map.cells)?;
            self.copy(copy, reg, lane_map.cells)?;
            reg = copy;
        }
        self.check(reg, lane_map, promises, role)?;
        Ok(reg)
    }

    /// The size and alignment of the copy that `byval` asks for.
    fn by_value(&self, set: AttrSet) -> Result<Option<(u64, u64)>> {
        let find = |kind| self.loader.ctx.find_attr(set, kind);
        let Some(ty) = find(AttrKind::ByVal).and_then(Attribute::ty) else { return Ok(None) };
        let align = find(AttrKind::Alignment)
            .and_then(Attribute::int)
            .unwrap_or_else(|| self.loader.lane_maps.align(ty));
        Ok(Some((self.loader.lane_maps.stride(ty)?, align)))
    }

    fn never_returns(&self, set: AttrSet) -> bool {
        self.loader.ctx.has_attr(set, AttrKind::NoReturn)
    }

    pub(super) fn receive_parameters(&mut self, function: Global) -> Result<()> {
        let ctx = self.loader.ctx;
        for (index, &parameter) in ctx[function].arguments.iter().enumerate() {
            let set = ctx[ctx[function].props.attributes].param(index);
            let (reg, lane_map) = (self.reg(parameter.into())?, self.lane_map(ctx[parameter].ty)?);
            if let Some((size, align)) = self.by_value(set)? {
                self.push(Step::CopyParameter { reg, size, align })?;
            }
            self.check(reg, &lane_map, self.promised_by(set), Role::Parameter(index as u32))?;
        }
        Ok(())
    }

    pub(super) fn give_result(&mut self, ret: Inst, value: Option<Value>) -> Result<()> {
        let ctx = self.loader.ctx;
        let attributes =
            &ctx[ctx.function_of(ret).map(|function| ctx[function].props.attributes).unwrap_or_default()];
        if self.never_returns(attributes.function) {
            return self.push(Step::Undefined("a function that is marked noreturn returns"));
        }
        let Some(value) = value else {
            self.end_conduct(0, 0)?;
            return self.push(Step::Return { from: 0, cells: 0 });
        };
        let (from, lane_map) = (self.reg(value)?, self.lane_map(ctx.type_of(value))?);
        self.check(from, &lane_map, self.promised_by(attributes.ret), Role::Returned)?;
        let parameters = ctx.function_of(ret).map_or(&[][..], |function| &ctx[function].arguments);
        for (index, &parameter) in parameters.iter().enumerate() {
            if ctx.has_attr(attributes.param(index), AttrKind::Returned) && ctx[parameter].ty == lane_map.ty {
                let parameter = self.reg(parameter.into())?;
                self.push(Step::Returned { result: from, parameter, cells: lane_map.cells })?;
            }
        }
        self.end_conduct(from, lane_map.cells)?;
        self.push(Step::Return { from, cells: lane_map.cells })
    }

    /// A `call`, or an `invoke` up to its branch.
    pub(super) fn call(&mut self, inst: Inst, to: Reg) -> Result<()> {
        let ctx = self.loader.ctx;
        let (data, site, callee) = (&ctx[inst], ctx.site_of(inst), ctx.callee(inst));
        let intrinsic = ctx.called_intrinsic(inst);
        // A definition keeps its own promises; those of a declaration are checked at each call.
        let declared =
            ctx.called_function(inst).filter(|&global| intrinsic.is_none() && self.loader.is_outside(global));
        let lists =
            [site.attributes, declared.map(|global| ctx[global].props.attributes).unwrap_or_default()]
                .map(|list| &ctx[list]);
        let mut arguments = SmallVec::<[Argument; 4]>::new();
        for (index, &value) in ctx.call_args(inst).iter().enumerate() {
            let (mut reg, lane_map) = (self.reg(value)?, self.lane_map(ctx.type_of(value))?);
            let by_value = self.by_value(lists[0].param(index))?.or(self.by_value(lists[1].param(index))?);
            for list in lists {
                let promises = self.promised_by(list.param(index));
                reg = self.checked(reg, &lane_map, promises, Role::Argument(index as u32))?;
            }
            if let Some((size @ 1.., _)) = by_value.filter(|_| self.loader.examination.is_some()) {
                self.push(Step::ReadArgument { reg, size })?;
            }
            arguments.push(Argument { reg, lane_map, by_value });
        }
        let result_lane_map = self.lane_map(data.ty)?;
        let is_watched = self.watch_call(inst, &mut arguments)?;
        if let Some(intrinsic) = intrinsic {
            self.intrinsic(intrinsic, inst, to, &arguments)?;
        } else if callee.as_global().is_some_and(|global| ctx.name(global).starts_with(b"llvm.")) {
            return Err(error!(Unsupported, "the interpreter lacks this intrinsic"));
        } else {
            let (target, convention) = (Target::Pointer(0), site.calling_convention);
            let call = Invocation {
                target,
                arguments: arguments.into_iter().collect(),
                result: to,
                result_lane_map: result_lane_map.clone(),
                convention,
                may_set_errno: declared.is_some() && ctx.may_write_memory(inst),
            };
            self.call_function(callee, call)?;
            self.apply_fast_math(to, data.ty, data.flags)?;
        }
        // The checker has its own list of what each library rounds in its own way.
        if self.loader.examination.is_none() && Routine::of_call(ctx, inst).is_some() {
            self.push(Step::Loosen { reg: to, cells: result_lane_map.cells, unless_zero: false })?;
        }
        if is_watched {
            self.push(Step::EndWatch { result: to, cells: result_lane_map.cells })?;
        }
        if lists.iter().any(|list| self.never_returns(list.function)) {
            self.push(Step::Undefined("a call that is marked noreturn returns"))?;
        }
        // What is only poison comes first, so that `noundef` sees it wherever it is written.
        let mut all =
            [self.promised_by_metadata(inst), self.promised_by(lists[1].ret), self.promised_by(lists[0].ret)];
        all.sort_by_key(Promises::must_be_defined);
        all.into_iter().try_for_each(|promises| self.check(to, &result_lane_map, promises, Role::Result))
    }

    fn call_function(&mut self, callee: Value, mut call: Invocation) -> Result<()> {
        let known = match callee.as_global() {
            Some(global) => {
                self.loader.address(global).map(|_| self.loader.image.functions.get(&global).copied())?
            }
            None => None,
        };
        call.target =
            match known.filter(|&index| self.loader.image.callees[index as usize].refusal(&call).is_none()) {
                Some(index) => Target::Known(index),
                None => Target::Pointer(self.reg(callee)?),
            };
        self.push(Step::Call(call))
    }

    /// The operand bundles of `llvm.assume`.
    pub(super) fn assume_bundles(&mut self, inst: Inst) -> Result<()> {
        let ctx = self.loader.ctx;
        for (tag, operands) in ctx.bundles(inst) {
            let &[subject, ref rest @ ..] = operands else { continue };
            let number = rest.first().and_then(|&value| ctx.as_int(value)?.to_u64());
            let defined = Promises { noundef: true, ..Promises::default() };
            let promises = match (tag, operands.len(), number) {
                (b"noundef", 1, _) => defined,
                (b"nonnull", 1, _) => Promises { nonnull: true, ..defined },
                (b"align", 2 | 3, _) => {
                    let offset = match rest.get(1) {
                        Some(&offset) => self.operand(offset)?,
                        None => self.number(64, 0)?,
                    };
                    let (pointer, align) = (self.reg(subject)?, self.reg(rest[0])?);
                    self.push(Step::AssumeAligned { pointer, align, offset })?;
                    continue;
                }
                (b"dereferenceable", 2, Some(dereferenceable)) => {
                    Promises { dereferenceable, ..Promises::default() }
                }
                _ => continue,
            };
            let (reg, lane_map) = (self.reg(subject)?, self.lane_map(ctx.type_of(subject))?);
            self.check(reg, &lane_map, promises, Role::Assumed)?;
        }
        Ok(())
    }
}

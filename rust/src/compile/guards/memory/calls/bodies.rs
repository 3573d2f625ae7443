//! How records cross calls.
//!
//! A function with pointers in its signature becomes a *body*, with a hidden parameter for each one's record, and
//! their records beside its result. Its old self stays as a wrapper, for callers that know nothing of that. A function
//! whose signature can't grow has its records *sent* through the runtime.

use rustc_hash::FxHashSet;

use crate::compile::attributes::{self, Attributes};
use crate::compile::guards::memory::Checker;
use crate::compile::guards::memory::callees::{Callee, is_forced_tail_call};
use crate::compile::guards::memory::emit::Emit;
use crate::compile::objects::{self, MOST_SENT};
use crate::ir::*;
use crate::transform::dead_code::is_address_taken;

const MOST_HIDDEN: usize = 64;
/// The numbers under which a result's records are sent start here.
pub const FIRST_SENT_RESULT: usize = MOST_SENT - 8;

/// One pointer among a function's parameters.
#[derive(Clone, Copy)]
pub struct Passed {
    pub parameter: usize,
    pub offset: u64,
    /// Of a `byval` one. The callee then gets the original's record, and the offset of the copied part.
    pub is_copied: bool,
}

impl Checker {
    /// Of a function or a call with these parameters.
    pub fn passed(&mut self, ctx: &Context, owner: Value, types: &[Type]) -> Vec<Passed> {
        let mut passed = Vec::new();
        for (parameter, &ty) in types.iter().enumerate() {
            for &offset in self.leaves.of(ctx, ty).iter() {
                let is_copied = Attributes::of(ctx, owner).copied_type(parameter).is_some();
                passed.push(Passed { parameter, offset, is_copied });
            }
        }
        passed
    }

    /// The type of a body for `owner`, a function or a call of type `ty`; `None` if it needs none or can have none.
    pub(super) fn body_type(&mut self, ctx: &mut Context, owner: Value, ty: Type) -> Option<Type> {
        let Signature { ret, params, vararg } = ctx.signature(ty).expect("a function type").clone();
        let (passed, results) = (self.passed(ctx, owner, &params), self.leaves.of(ctx, ret).len());
        if vararg || !(1..=MOST_HIDDEN).contains(&(passed.len() + results)) {
            return None;
        }
        let is_pinned = |index| {
            let kinds = [AttrKind::InAlloca, AttrKind::Preallocated, AttrKind::SwiftError];
            kinds.into_iter().any(|kind| Attributes::of(ctx, owner).parameter(index, kind).is_some())
        };
        if (0..params.len()).any(is_pinned) {
            return None;
        }
        let mut params = params.into_vec();
        for it in passed {
            params.extend([Type::PTR].into_iter().chain(it.is_copied.then_some(Type::I64)));
        }
        let fields: Vec<Type> = [ret].into_iter().chain(std::iter::repeat_n(Type::PTR, results)).collect();
        let ret = if results == 0 { ret } else { ctx.struct_type(&fields, false).ok()? };
        ctx.function_type(ret, &params, false).ok()
    }

    /// Enters in `bodies` each function that is to have one, as its own for now.
    pub fn choose_bodies(&mut self, ctx: &mut Context, functions: &[Global]) {
        let mut fixed = FxHashSet::default();
        for &function in functions {
            for block in ctx.blocks(function) {
                let last_call = ctx[block].last.and_then(|end| ctx[end].previous);
                if let Some(call) = last_call.filter(|&it| is_forced_tail_call(ctx, it)) {
                    fixed.extend([function].into_iter().chain(ctx.called_function(call)));
                }
                if is_address_taken(ctx, block) {
                    fixed.insert(function);
                }
            }
        }
        for &function in functions {
            let is_free = !fixed.contains(&function)
                && !ctx.function_has(function, AttrKind::PresplitCoroutine)
                && ctx.global_operand(function, GlobalSlot::Prologue).is_none()
                && ctx.global_operand(function, GlobalSlot::Prefix).is_none()
                && !self.assembly.mention(ctx, function);
            if is_free && self.body_type(ctx, function.into(), ctx[function].props.value_type).is_some() {
                self.bodies.insert(function, function);
            }
        }
    }

    /// Moves the code to a new function, which also takes the name.
    pub fn make_body(&mut self, ctx: &mut Context, old: Global) -> Global {
        let value_type = self.body_type(ctx, old.into(), ctx[old].props.value_type).expect("it was chosen");
        let attributes = widened_attributes(ctx, old.into(), ctx[old].props.value_type, value_type);
        let mut props = GlobalProps { value_type, attributes, comdat: None, ..ctx[old].props.clone() };
        props.set_linkage(Linkage::Internal);
        (props.visibility, props.dll_storage) = (Visibility::Default, None);
        let (body, name) = (ctx.create_global(self.module, ctx[old].ty, props), Text::from(ctx.name(old)));
        ctx.place_global(body, Some(old));
        ctx.set_name(old, &[b"irpy.entry.", &*name].concat());
        ctx.set_name(body, &name);
        ctx.set_global_operand(
            body,
            GlobalSlot::Personality,
            ctx.global_operand(old, GlobalSlot::Personality),
        );
        ctx.set_global_operand(old, GlobalSlot::Personality, None);
        for (from, to) in ctx[old].arguments.clone().into_iter().zip(ctx[body].arguments.clone()) {
            ctx.set_name(to, &Text::from(ctx.name(from)));
            ctx.replace_uses(from, to);
        }
        while let Some(block) = ctx[old].first {
            ctx.place_block(block, body, None);
        }
        let attributes = attributes::of_passing(ctx, old.into(), ctx[old].arguments.len());
        ctx.edit_global(old, |props| {
            (props.attributes, props.attachments) = (attributes, Attachments::EMPTY)
        });
        // It still counts as a definition.
        ctx.add_block(old, b"", None);
        self.bodies.insert(old, body);
        body
    }

    /// Whoever calls it is foreign code.
    pub fn fill_wrapper(&mut self, ctx: &mut Context, wrapper: Global, body: Global) {
        let arguments: Vec<Value> = ctx[wrapper].arguments.iter().map(|&it| it.into()).collect();
        let mut e = Emit::at(ctx, self.module, Position::End(ctx[wrapper].first.expect("an empty block")));
        let foreign = |e: &mut Emit<'_>, it: Passed| {
            let pointer = e.pointer_in(arguments[it.parameter], it.offset);
            let address = e.frozen_address(pointer);
            e.foreign_record(address)
        };
        let (result, records) = self.call_from_outside(&mut e, wrapper, body.into(), &arguments, foreign);
        for (offset, record) in records {
            let pointer = e.pointer_in(result, offset);
            let address = e.frozen_address(pointer);
            e.helper(objects::EXPOSE, Type::VOID, &[record, address]);
        }
        e.ret(Some(result).filter(|&it| e.ctx.type_of(it) != Type::VOID));
    }

    /// Calls `code`, which is the body of `function` or of one like it, or else like the function itself. Returns the
    /// result, and the record of each pointer in that.
    pub(super) fn call_from_outside(
        &mut self,
        e: &mut Emit<'_>,
        function: Global,
        code: Value,
        arguments: &[Value],
        mut record: impl FnMut(&mut Emit<'_>, Passed) -> Value,
    ) -> (Value, Vec<(u64, Value)>) {
        let (body, Signature { ret, params, .. }) =
            (self.bodies.get(&function).copied(), e.ctx.signature_of(function).clone());
        let mut operands = arguments.to_vec();
        for (number, it) in self.passed(e.ctx, function.into(), &params).into_iter().enumerate() {
            let record = record(e, it);
            match body {
                // The copy's pointers are read through the original's record.
                Some(_) if it.is_copied => {
                    let (address, start) = (e.address(arguments[it.parameter]), e.read(Type::I64, record, 0));
                    operands.extend([record, e.sub(address, start)]);
                }
                Some(_) => operands.push(record),
                None => send(e, number, FIRST_SENT_RESULT, (arguments[it.parameter], it.offset), record),
            }
        }
        operands.push(code);
        let GlobalProps { value_type: function_type, calling_convention, .. } =
            e.ctx[body.unwrap_or(function)].props;
        let passing = attributes::of_passing(e.ctx, body.unwrap_or(function).into(), params.len());
        let mut list = e.ctx[passing].clone();
        list.function = attributes::flags(e.ctx, &[AttrKind::NoInline]);
        let attributes = e.ctx.attr_list(list);
        let site = e.ctx.call_site(CallSite { calling_convention, attributes, ..CallSite::default() });
        let ty = e.ctx.signature(function_type).expect("a function type").ret;
        let call = e.inst(
            Opcode::Call,
            ty,
            &operands,
            Flags::NONE,
            Detail::Call { function_type, site, tail: None },
        );
        let offsets = self.leaves.of(e.ctx, ret);
        match body {
            Some(_) => take_apart(e, call.into(), ret, &offsets),
            None => (call.into(), receive_result(e, call.into(), &offsets)),
        }
    }

    /// Gives the `malloc` and `mem*` functions whose addresses are taken a stand-in, whose body their records lead to.
    pub fn add_stand_ins(&mut self, ctx: &mut Context) {
        let is_needed = |&it: &Global| {
            ctx.is_declaration(it)
                && Callee::of_library(ctx, ctx.name(it), ctx.signature_of(it)).is_some()
                && ctx.uses(it).any(|slot| !ctx.is_callee(slot))
        };
        for declared in ctx.functions(self.module).filter(is_needed).collect::<Vec<_>>() {
            let ty = ctx[declared].props.value_type;
            let (stand_in, entry) = crate::compile::data::add_function(ctx, self.module, "irpy.stand_in", ty);
            let operands: Vec<Value> =
                ctx[stand_in].arguments.iter().map(|&it| it.into()).chain([declared.into()]).collect();
            let (ret, mut e) =
                (ctx.signature_of(declared).ret, Emit::at(ctx, self.module, Position::End(entry)));
            let result = e.inst(Opcode::Call, ret, &operands, Flags::NONE, Detail::plain_call(ty));
            e.ret((ret != Type::VOID).then_some(result.into()));
            self.stand_ins.insert(declared, stand_in);
        }
    }
}

/// Those of `owner`, for when its type has grown from `old` to `new`.
pub fn widened_attributes(ctx: &mut Context, owner: Value, old: Type, new: Type) -> AttrList {
    let mut list = ctx.attribute_list(owner).clone();
    list.function = attributes::without(ctx, list.function, &[AttrKind::AllocKind, AttrKind::AllocSize]);
    if ctx.signature(old).map(|it| it.ret) != ctx.signature(new).map(|it| it.ret) {
        list.ret = AttrSet::EMPTY;
        list.params.iter_mut().for_each(|set| *set = attributes::without(ctx, *set, &[AttrKind::Returned]));
    }
    ctx.attr_list(list)
}

/// What a body has returned, as the result of type `ty` and the record at each of its offsets.
pub fn take_apart(
    e: &mut Emit<'_>,
    returned: Value,
    ty: Type,
    offsets: &[u64],
) -> (Value, Vec<(u64, Value)>) {
    if offsets.is_empty() {
        return (returned, Vec::new());
    }
    let result = e.extract_value(ty, returned, &[0]);
    (
        result,
        offsets
            .iter()
            .zip(1..)
            .map(|(&at, index)| (at, e.extract_value(Type::PTR, returned, &[index])))
            .collect(),
    )
}

/// A record with no number below `end` is lost.
pub fn send(e: &mut Emit<'_>, number: usize, end: usize, (value, offset): (Value, u64), record: Value) {
    if number >= end {
        return e.escape(record);
    }
    let pointer = e.pointer_in(value, offset);
    let arguments = [e.number(number as i64), e.frozen_address(pointer), record];
    e.helper(objects::SEND, Type::VOID, &arguments);
}

pub fn receive(e: &mut Emit<'_>, number: usize, end: usize, (value, offset): (Value, u64)) -> Value {
    let pointer = e.pointer_in(value, offset);
    let arguments = [e.number(number as i64), e.frozen_address(pointer)];
    if number < end {
        e.helper(objects::RECEIVE, Type::PTR, &arguments)
    } else {
        e.foreign_record(arguments[1])
    }
}

pub fn receive_result(e: &mut Emit<'_>, result: Value, offsets: &[u64]) -> Vec<(u64, Value)> {
    let numbered = offsets.iter().zip(FIRST_SENT_RESULT..);
    numbered.map(|(&offset, number)| (offset, receive(e, number, MOST_SENT, (result, offset)))).collect()
}

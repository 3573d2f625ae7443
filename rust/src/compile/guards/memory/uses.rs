//! What a module does with its pointers, seen as a whole.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Checker;
use super::callees::{Bulk, Callee};
use crate::analysis::libcalls::PointerRole;
use crate::compile::attributes::Attributes;
use crate::compile::objects::{LEAST_ADDRESS, WORD};
use crate::ir::*;

/// How many uses of a loaded integer are followed, and how far before its store a copy's load may lie.
const MOST_FOLLOWED: usize = 16;

/// What is asked of an object's record.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Needs {
    /// It may be kept, or marked, so it can't lie in a frame.
    pub lasts: bool,
    pub holds_pointers: bool,
}

impl Needs {
    const LASTS: Needs = Needs { lasts: true, holds_pointers: false };
    const HOLDS: Needs = Needs { lasts: false, holds_pointers: true };
}

/// What a load of integers does to a pointer that lies there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Disguise {
    /// This store puts the same words elsewhere, as an optimiser's form of `memcpy`.
    Copied(Inst),
    /// Its bits go on unchanged, to where no record can follow.
    Lost,
}

/// Whether the address may become a pointer again. Comparing it, or taking a difference or its low bits, can't do that.
fn lets_address_out(ctx: &Context, cast: Inst) -> bool {
    let is_address = |value| matches!(ctx.as_cast(value), Some(Cast { opcode: Opcode::PtrToInt, .. }));
    let is_small = |value| ctx.as_int(value).and_then(|it| it.to_u64()).is_some_and(|it| it <= LEAST_ADDRESS);
    let is_harmless = |user: Inst| match (ctx[user].opcode, ctx.operands(user)) {
        (Opcode::ICmp, _) => true,
        (Opcode::Sub, &[a, b]) => is_address(a) && is_address(b),
        (Opcode::And | Opcode::URem, &[_, b]) => is_small(b),
        _ => false,
    };
    !ctx.users(cast).all(|user| user.as_inst().is_none_or(is_harmless))
}

/// The length of a copy into a slot of floats and short integers. No entries follow it: like a load of those numbers, it
/// loses any pointer that lay there.
pub fn copy_of_numbers(ctx: &Context, call: Inst, bulk: Bulk) -> Option<u64> {
    const MOST_TYPES: usize = 32;
    let arguments = ctx.call_args(call);
    let mut types =
        vec![ctx.as_alloca(arguments[bulk.destination]).filter(|_| bulk.source.is_some())?.allocated];
    for _ in 0..MOST_TYPES {
        let Some(ty) = types.pop() else { return ctx.as_int(arguments[bulk.length])?.to_u64() };
        match ctx[ty].kind {
            TypeKind::Int(16 | 32) | TypeKind::Float(_) => {}
            TypeKind::Array { element, .. } | TypeKind::Vector { element, .. } => types.push(element),
            _ => {
                let count =
                    ctx.struct_body(ty).and(ctx.element_count(ty)).filter(|&it| it <= MOST_TYPES as u64)?;
                types.extend((0..count).filter_map(|index| ctx.element_type(ty, index)));
            }
        }
    }
    None
}

pub fn disguise(ctx: &Context, layout: &DataLayout, load: Inst) -> Option<Disguise> {
    let ty = ctx[load].ty;
    if !ctx.is_int_or_int_vector(ty) || ctx.is_scalable(ty) {
        return None;
    }
    let is_words = layout.store_size(ctx, ty).is_multiple_of(WORD);
    let stores_it = |&it: &Inst| ctx.as_store(it).is_some_and(|store| store.value == load.into());
    if is_words && ctx.has_one_use(load) {
        let following = std::iter::successors(ctx[load].next, |&it| ctx[it].next);
        if let Some(store) =
            following.take(MOST_FOLLOWED).find(|&it| ctx.may_write_memory(it)).filter(stores_it)
        {
            return Some(Disguise::Copied(store));
        }
    }
    let (mut values, mut followed) = (vec![load], 0);
    while let Some(value) = values.pop() {
        for user in ctx.users(value).filter_map(Value::as_inst) {
            followed += 1;
            match ctx[user].opcode {
                _ if followed > MOST_FOLLOWED => return is_words.then_some(Disguise::Lost),
                Opcode::Store => return Some(Disguise::Lost),
                _ if !is_words => {}
                Opcode::Ret
                | Opcode::IntToPtr
                | Opcode::InsertValue
                | Opcode::AtomicRmw
                | Opcode::CmpXchg => {
                    return Some(Disguise::Lost);
                }
                Opcode::Call | Opcode::Invoke if ctx.called_intrinsic(user).is_none() => {
                    return Some(Disguise::Lost);
                }
                Opcode::Phi
                | Opcode::Select
                | Opcode::Freeze
                | Opcode::ExtractElement
                | Opcode::ShuffleVector => {
                    values.push(user);
                }
                _ => {}
            }
        }
    }
    None
}

impl Checker {
    /// The functions in which an object may end.
    pub(super) fn find_freeing(&self, ctx: &Context, functions: &[Global]) -> FxHashSet<Global> {
        let mut freeing = FxHashSet::default();
        let frees = |&function: &Global| {
            let mut calls = ctx.function_insts(function).filter(|&it| ctx[it].opcode.is_call());
            calls.any(|call| self.callee(ctx, call).may_free(&freeing))
        };
        let mut pending: Vec<Global> = functions.iter().copied().filter(frees).collect();
        while let Some(function) = pending.pop() {
            if freeing.insert(function) {
                let calls = ctx.uses(function).filter(|&slot| ctx.is_callee(slot));
                pending.extend(calls.filter_map(|slot| ctx.function_of(ctx.user(slot))));
            }
        }
        freeing
    }

    /// Finds whether pointers lie in memory at all, and whether any gets there without its record.
    pub(super) fn survey(&mut self, ctx: &Context, functions: &[Global]) {
        let (mut loads, mut stores, mut launders) = (false, false, self.manifest.has_links);
        for &function in functions.iter().filter(|it| !self.stubs.contains_key(it)) {
            for inst in ctx.function_insts(function) {
                let opcode = ctx[inst].opcode;
                if let Some(access) = ctx.as_memory_access(inst) {
                    let has_pointers = self.leaves.has_any(ctx, access.ty);
                    loads |= has_pointers;
                    stores |= has_pointers && opcode != Opcode::Load;
                    launders |= has_pointers && matches!(opcode, Opcode::CmpXchg | Opcode::AtomicRmw);
                    launders = launders
                        || opcode == Opcode::Load
                            && disguise(ctx, &self.layout, inst) == Some(Disguise::Lost);
                }
                if !launders
                    && opcode.is_call()
                    && let Callee::Bulk(bulk) = self.callee(ctx, inst)
                {
                    launders = copy_of_numbers(ctx, inst, bulk).is_some();
                }
                if opcode == Opcode::PtrToInt && lets_address_out(ctx, inst) {
                    self.escaping_casts.insert(inst);
                }
            }
        }
        let holds_pointers =
            |it: Global| !ctx[it].props.constant && self.leaves.has_any(ctx, ctx[it].props.value_type);
        let has_variables = ctx.globals_of_kind(self.module, GlobalKind::Variable).any(holds_pointers);
        self.tracks_memory = loads || stores || has_variables || self.manifest.has_links;
        self.manifest.stores_pointers = stores;
        self.manifest.has_addresses_as_numbers = !self.escaping_casts.is_empty();
        self.manifest.leaves_stale_entries = launders || self.manifest.has_addresses_as_numbers;
    }

    /// The needs of each pointer that may be a slot's. They flow back from its uses, through calls too.
    pub(super) fn find_needs(&mut self, ctx: &Context, functions: &[Global]) -> FxHashMap<Value, Needs> {
        let (mut needs, mut pending) = (FxHashMap::<Value, Needs>::default(), Vec::new());
        let code = || functions.iter().flat_map(|&it| ctx.function_insts(it));
        let takes_copies = |&it: &Global| {
            (0..ctx[it].arguments.len())
                .any(|index| Attributes::of_function(ctx, it).copied_type(index).is_some())
        };
        if !code().any(|it| ctx[it].opcode == Opcode::Alloca) && !functions.iter().any(takes_copies) {
            return needs;
        }
        code().for_each(|inst| self.note_needs(ctx, inst, &mut pending));
        while let Some((value, added)) = pending.pop() {
            if value.is_constant() || !self.leaves.has_any(ctx, ctx.type_of(value)) {
                continue;
            }
            let known = needs.entry(value).or_default();
            let joined = Needs {
                lasts: known.lasts || added.lasts,
                holds_pointers: known.holds_pointers || added.holds_pointers,
            };
            if std::mem::replace(known, joined) != joined {
                self.pass_needs_back(ctx, value, &mut |source| pending.push((source, joined)));
            }
        }
        needs
    }

    fn pass_needs_back(&self, ctx: &Context, value: Value, pass: &mut impl FnMut(Value)) {
        match value.kind() {
            ValueKind::Inst(inst) => match ctx[inst].opcode {
                Opcode::Phi | Opcode::Select | Opcode::Freeze | Opcode::GetElementPtr => {
                    ctx.operands(inst).iter().copied().for_each(pass);
                }
                opcode if opcode.is_call() && self.callee(ctx, inst).returns_first() => {
                    pass(ctx.operand(inst, 0))
                }
                _ => {}
            },
            ValueKind::Argument(argument) => {
                let (function, index) =
                    (ctx[argument].function.expect("a parameter"), ctx[argument].index as usize);
                if Attributes::of_function(ctx, function).copied_type(index).is_none() {
                    let calls = ctx
                        .uses(function)
                        .filter(|&it| ctx.is_callee(it))
                        .filter_map(|it| ctx.user(it).as_inst());
                    calls.filter_map(|call| ctx.call_args(call).get(index).copied()).for_each(pass);
                }
            }
            _ => {}
        }
    }

    fn note_needs(&mut self, ctx: &Context, inst: Inst, found: &mut Vec<(Value, Needs)>) {
        let lasting = |values: &[Value], found: &mut Vec<_>| {
            let may_hold_pointers = |&&it: &&Value| !ctx.is_int_or_int_vector(ctx.type_of(it));
            found.extend(values.iter().filter(may_hold_pointers).map(|&it| (it, Needs::LASTS)));
        };
        let operands = ctx.operands(inst);
        match ctx[inst].opcode {
            Opcode::Load if self.tracks_memory => {
                if let Some(Disguise::Copied(store)) = disguise(ctx, &self.layout, inst) {
                    found.push((ctx.operand(store, Store::POINTER), Needs::HOLDS));
                }
            }
            Opcode::Store | Opcode::CmpXchg | Opcode::AtomicRmw => {
                let access = ctx.as_memory_access(inst).expect("an access");
                if self.leaves.has_any(ctx, access.ty) {
                    found.push((access.pointer, Needs::HOLDS));
                    lasting(
                        if ctx[inst].opcode == Opcode::Store { &operands[..1] } else { &operands[1..] },
                        found,
                    );
                }
            }
            Opcode::Load | Opcode::Phi | Opcode::Select | Opcode::Freeze | Opcode::GetElementPtr => {}
            Opcode::ICmp | Opcode::VaArg | Opcode::PtrToAddr => {}
            Opcode::PtrToInt if !self.escaping_casts.contains(&inst) => {}
            opcode if opcode.is_call() => match self.callee(ctx, inst) {
                Callee::Own(function)
                    if self.bodies.contains_key(&function) && !self.stubs.contains_key(&function) => {}
                Callee::Bulk(bulk)
                    if bulk.source.is_some()
                        && self.tracks_memory
                        && copy_of_numbers(ctx, inst, bulk).is_none() =>
                {
                    found.push((operands[bulk.destination], Needs::HOLDS));
                }
                Callee::Masked(_) if self.moves_pointers_masked(ctx, inst) => {
                    lasting(ctx.call_args(inst), found)
                }
                Callee::Bulk(_) | Callee::Masked(_) | Callee::Derives | Callee::Inert => {}
                Callee::Library(role) if role != PointerRole::Borrows => {}
                _ => lasting(ctx.call_args(inst), found),
            },
            _ => lasting(operands, found),
        }
    }

    /// Whether the lanes that a masked access moves are pointers themselves.
    pub(super) fn moves_pointers_masked(&mut self, ctx: &Context, call: Inst) -> bool {
        let ty = if ctx[call].ty == Type::VOID { ctx.type_of(ctx.operand(call, 0)) } else { ctx[call].ty };
        self.leaves.has_any(ctx, ty)
    }
}

//! One side of a comparison: a loaded function, and the globals that both sides know by name.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::freedom::Freedom;
use super::replaceable::{is_set_from_outside, replaced};
use crate::analysis::libcalls;
use crate::error;
use crate::interp::cell::{Cell, Lane};
use crate::interp::image::{Body, Callee};
use crate::interp::memory::{Fill, Region};
use crate::interp::{
    Choices, Event, Examination, Image, Import, Memory, Run, is_in_the_library, load_to_examine,
};
use crate::ir::{AttrKind, AttrListData, Context, Error, Global, GlobalKind, Inst, Linkage, Result, Value};
use crate::text::{print_type, render};

/// The most that a run may allocate on the heap, or in one stack slot.
const HEAP_LIMIT: u64 = 4 << 20;
const CONSTRUCTOR_FUEL: u64 = 1_000_000;
const BYTES_AT_NULL: usize = 256;
const MOST_COMPANIONS: usize = 4;

/// A function or variable that the world outside knows.
#[derive(Clone)]
pub(super) struct Symbol {
    pub name: Vec<u8>,
    /// Null if this side has no such function.
    pub pointer: Cell,
    /// Zero for a function.
    pub size: u64,
    /// Whether it may hold anything when the function is called.
    pub is_open: bool,
}

pub(super) struct Subject<'a> {
    pub ctx: &'a Context,
    pub function: Global,
    pub image: Image,
    /// As the constructors left it.
    pub memory: Memory,
    /// Sorted by name, and the same on both sides.
    pub symbols: Vec<Symbol>,
    /// The exported functions that share an internal variable with it, where `None` is the function itself.
    pub companions: Vec<Option<Vec<u8>>>,
    pub freedom: Freedom,
    pub has_atomics: bool,
    pub may_write_memory: bool,
    /// Whether they might set its variables, but could not be run.
    pub lacks_its_constructors: bool,
}

type Function<'a> = (&'a Context, Global);

/// Whether the checker plays this declared function, rather than the interpreter's library.
fn is_played(name: &[u8]) -> bool {
    let is_known = libcalls::is_known_to_llvm(name) || matches!(name, b"__errno_location" | b"__error");
    !(is_known && str::from_utf8(name).is_ok_and(is_in_the_library))
}

fn find<'a>((ctx, function): Function<'a>, name: &[u8]) -> Option<Global> {
    ctx.find_global(ctx[function].module, name)
}

impl<'a> Subject<'a> {
    pub fn load_both(source: Function<'a>, target: Function<'a>) -> Result<(Self, Self)> {
        let alone = Subject::load(source, &BTreeSet::new(), &BTreeSet::new(), true, false)?;
        let companions = alone.find_companions(target);
        let is_variable = |&global: &Global| {
            let props = &alone.ctx[global].props;
            props.kind == GlobalKind::Variable && !props.constant && !alone.ctx.is_declaration(global)
        };
        let needs_constructors = alone.image.addresses.keys().any(is_variable)
            && [source, target].iter().any(|&side| find(side, b"llvm.global_ctors").is_some());
        let mut loaded = Subject::load_with(source, target, companions.clone(), needs_constructors);
        if loaded.is_err() && !companions.is_empty() {
            loaded = Subject::load_with(source, target, Vec::new(), needs_constructors);
        }
        if loaded.is_err() && needs_constructors {
            let (source, target) = Subject::load_with(source, target, Vec::new(), false)?;
            return Ok((Subject { lacks_its_constructors: true, ..source }, target));
        }
        loaded
    }

    fn load_with(
        source: Function<'a>,
        target: Function<'a>,
        companions: Vec<Option<Vec<u8>>>,
        has_constructors: bool,
    ) -> Result<(Self, Self)> {
        let mut names: BTreeSet<Vec<u8>> = companions.iter().flatten().cloned().collect();
        let replaced = replaced(source, target, &companions);
        // What one side reaches, the other needs too.
        let mut sides = loop {
            let sides = [
                Subject::load(source, &names, &replaced, true, has_constructors)?,
                Subject::load(target, &names, &replaced, false, has_constructors)?,
            ];
            let count = names.len();
            let reached =
                sides.iter().flat_map(|side| side.image.addresses.keys().map(|&it| side.ctx.name(it)));
            names.extend(reached.filter(|name| is_shared(name, source, target)).map(<[u8]>::to_vec));
            if names.len() == count || sides.iter().all(|side| side.has_all(&names)) {
                break sides;
            }
        };
        for name in names {
            let found = sides.each_ref().map(|side| side.symbol(&name));
            let Some(model) = found.iter().flatten().next().cloned() else { continue };
            for (side, own) in sides.iter_mut().zip(found) {
                let pointer = match own {
                    Some(own) => own.pointer,
                    None if model.size == 0 => Cell::ZERO,
                    None => side.placeholder(&model)?,
                };
                side.symbols.push(Symbol { pointer, ..model.clone() });
            }
        }
        let [source, target] = sides;
        Ok((Subject { companions, ..source }, target))
    }

    /// An error is plain text, since the caller cannot tell which context its ids would be of.
    fn load(
        function: Function<'a>,
        names: &BTreeSet<Vec<u8>>,
        replaced: &BTreeSet<Vec<u8>>,
        is_source: bool,
        has_constructors: bool,
    ) -> Result<Self> {
        let loaded = Subject::load_plainly(function, names, replaced, is_source, has_constructors);
        loaded.map_err(|error| Error::new(error.kind(), vec![render(function.0, &error).into()]))
    }

    fn load_plainly(
        (ctx, function): Function<'a>,
        names: &BTreeSet<Vec<u8>>,
        replaced: &BTreeSet<Vec<u8>>,
        is_source: bool,
        has_constructors: bool,
    ) -> Result<Self> {
        let roots: Vec<_> =
            [function].into_iter().chain(names.iter().filter_map(|it| find((ctx, function), it))).collect();
        let import = |global: Global| {
            let is_outside = ctx.is_declaration(global) || replaced.contains(ctx.name(global));
            (is_outside && ctx[global].props.kind == GlobalKind::Function && is_played(ctx.name(global)))
                .then_some(Import::Function)
        };
        let examination = Some(Examination { roots: &roots, is_source, has_constructors });
        let (image, mut memory) = load_to_examine(ctx, ctx[function].module, &import, examination)?;
        image.definition(function).map_err(|stop| error!(Unsupported, stop.to_string()))?;
        memory.heap_limit = HEAP_LIMIT;
        if image.callees.iter().any(|it| ctx.function_has(it.global, AttrKind::NullPointerIsValid)) {
            memory.make_null_valid(BYTES_AT_NULL);
        }
        for (&global, &address) in &image.addresses {
            if is_set_from_outside(ctx, global)
                && replaced.contains(ctx.name(global))
                && let Some(whole) = memory.whole(address)
            {
                for (start, bytes) in memory.raw_bytes(address, whole.size).flipped(1) {
                    memory.write_bytes(whole.place.plus(start), &bytes);
                }
            }
        }
        for &constructor in &image.constructors {
            let mut run = Run::new(&image, Some(CONSTRUCTOR_FUEL), Choices::default());
            let mut end = run.start(constructor, &[], &mut memory).map(|()| Event::Paused);
            while matches!(end, Ok(Event::Paused)) {
                end = run.resume(&mut memory);
            }
            if !matches!(end, Ok(Event::Returned(_))) {
                return Err(error!(Unsupported, "the constructor ", constructor, " does not simply return"));
            }
        }
        let mut signals = image.callees.iter().flat_map(|callee| match &callee.body {
            Body::Code(code) => Some(&code.signals),
            _ => None,
        });
        let is_atomic = |&inst: &Inst| ctx[inst].detail.access().is_some_and(|it| it.ordering.is_some());
        let has_atomics = signals.any(|signals| signals.iter().any(is_atomic));
        let may_write_memory = ctx.function_insts(function).any(|inst| ctx.may_write_memory(inst));
        let (symbols, companions, freedom) = (Vec::new(), Vec::new(), Freedom::of(ctx, function));
        Ok(Subject {
            ctx,
            function,
            image,
            memory,
            symbols,
            companions,
            freedom,
            has_atomics,
            may_write_memory,
            lacks_its_constructors: false,
        })
    }

    fn has_all(&self, names: &BTreeSet<Vec<u8>>) -> bool {
        names
            .iter()
            .filter_map(|name| self.find(name))
            .all(|global| self.image.addresses.contains_key(&global))
    }

    pub fn find(&self, name: &[u8]) -> Option<Global> {
        find((self.ctx, self.function), name)
    }

    fn symbol(&self, name: &[u8]) -> Option<Symbol> {
        let global = self.find(name)?;
        let pointer = *self.image.addresses.get(&global)?;
        let size = self.memory.whole(pointer).map_or(0, |whole| whole.size);
        let props = &self.ctx[global].props;
        let is_fixed = props.constant
            && !self.ctx.is_declaration(global)
            && !props.externally_initialized
            && !props.linkage.is_interposable();
        Some(Symbol { name: name.into(), pointer, size, is_open: size > 0 && !is_fixed })
    }

    /// For a variable that only the other side declares.
    fn placeholder(&mut self, model: &Symbol) -> Result<Cell> {
        let allocated = self.memory.allocate(model.size, 16, Region::Buffer, Fill::Zero);
        allocated.map_err(|stop| error!(Unsupported, stop.to_string()))
    }

    pub fn symbol_named(&self, name: &[u8]) -> Option<&Symbol> {
        self.symbols.binary_search_by(|symbol| symbol.name[..].cmp(name)).ok().map(|at| &self.symbols[at])
    }

    /// The function to be checked, or another by name.
    pub fn callee(&self, name: Option<&[u8]>) -> Option<&Callee> {
        let global = name.map_or(Some(self.function), |name| self.find(name))?;
        Some(&self.image.callees[*self.image.functions.get(&global)? as usize])
    }

    /// The `noalias` parameters of the module's functions and calls, each by its function's name and its index.
    pub fn unshared_parameters(&self) -> BTreeSet<(&'a [u8], usize)> {
        let (ctx, mut found) = (self.ctx, BTreeSet::new());
        for function in ctx.functions(ctx[self.function].module) {
            let name = if function == self.function { &[] } else { ctx.name(function) };
            let sites = ctx.function_insts(function).map(|it| {
                (
                    ctx.called_function(it).map_or(&b"*"[..], |it| ctx.name(it)),
                    &ctx[ctx.site_of(it).attributes],
                )
            });
            for (name, list) in sites.chain([(name, ctx.attributes_of(function))]) {
                let marked =
                    (0..list.params.len()).filter(|&at| ctx.has_attr(list.param(at), AttrKind::NoAlias));
                found.extend(marked.map(|at| (name, at)));
            }
        }
        found
    }

    /// Whether one of the loaded functions or of their calls has attributes that `accepts`.
    fn has_attributes(&self, accepts: impl Fn(&AttrListData) -> bool) -> bool {
        let ctx = self.ctx;
        let calls =
            self.functions().flat_map(|it| ctx.function_insts(it)).filter(|&it| ctx.as_call(it).is_some());
        let mut lists = (self.image.callees.iter().map(|it| ctx.attributes_of(it.global)))
            .chain(calls.map(|it| &ctx[ctx.site_of(it).attributes]));
        lists.any(accepts)
    }

    /// Whether it promises that some memory is dead after an exception.
    pub fn has_dead_on_unwind(&self) -> bool {
        self.has_attributes(|list| {
            list.params.iter().any(|&it| self.ctx.has_attr(it, AttrKind::DeadOnUnwind))
        })
    }

    /// Whether it calls a result `noalias` that may not be, from which an optimiser may conclude the same of others.
    /// That of a declared function which gets no pointer is always a new block.
    pub fn may_misstate_noalias(&self) -> bool {
        let ctx = self.ctx;
        let is_doubtful = |call: Inst| {
            ctx.as_call(call).is_some()
                && ctx.find_call_attr(call, |it| it.ret, AttrKind::NoAlias).is_some()
                && (ctx.called_function(call).is_none_or(|it| !ctx.is_declaration(it))
                    || ctx.call_args(call).iter().any(|&it| ctx.is_pointer(ctx.type_of(it))))
        };
        self.functions().any(|function| {
            ctx.has_attr(ctx.attributes_of(function).ret, AttrKind::NoAlias)
                || ctx.function_insts(function).any(is_doubtful)
        })
    }

    /// Each lane of the parameters, with its parameter's index.
    pub fn parameters(&self, name: Option<&[u8]>) -> Vec<(usize, Lane)> {
        let lane_maps = self.callee(name).into_iter().flat_map(|callee| callee.parameters.iter().enumerate());
        lane_maps.flat_map(|(index, lane_map)| lane_map.lanes().map(move |(lane, _)| (index, lane))).collect()
    }

    /// Whether a run depends on nothing but its arguments.
    pub fn is_closed(&self) -> bool {
        let calls_out = self.image.callees.iter().any(|it| matches!(it.body, Body::Host));
        let is_variadic = self.callee(None).is_some_and(|it| it.is_variadic);
        !calls_out
            && !is_variadic
            && !self.image.heeds_rounding_mode
            && self.companions.is_empty()
            && !self.symbols.iter().any(|it| it.is_open)
    }

    /// The definitions that were loaded.
    pub fn functions(&self) -> impl Iterator<Item = Global> {
        self.image.callees.iter().filter(|it| matches!(it.body, Body::Code(_))).map(|it| it.global)
    }

    fn find_companions(&self, target: Function) -> Vec<Option<Vec<u8>>> {
        const MOST_VISITS: usize = 4096;
        let ctx = self.ctx;
        let is_internal_variable = |global: &Global| {
            let props = &ctx[*global].props;
            props.kind == GlobalKind::Variable && props.linkage.is_local() && !props.constant
        };
        let mut variables: Vec<_> =
            self.image.addresses.keys().copied().filter(is_internal_variable).collect();
        variables.sort_by_key(|&it| ctx.name(it));
        let mut pending: Vec<Value> = variables.into_iter().map(Value::from).collect();
        let mut companions = if pending.is_empty() { Vec::new() } else { vec![None] };
        let (mut seen, mut visits) = (FxHashSet::default(), 0..MOST_VISITS);
        let type_of = |(ctx, function): Function| print_type(ctx, ctx[function].props.value_type);
        while let Some(value) = pending.pop() {
            for (user, _) in ctx.users(value).zip(&mut visits) {
                let function = user.as_inst().and_then(|inst| ctx.function_of(inst));
                let Some(function) = function.filter(|&it| !ctx[it].props.linkage.is_local()) else {
                    let next = function.map_or(user, Value::from);
                    pending.extend(seen.insert(next).then_some(next));
                    continue;
                };
                let theirs = find(target, ctx.name(function))
                    .filter(|&it| it != target.1 && !target.0.is_declaration(it));
                if function != self.function
                    && companions.len() <= MOST_COMPANIONS
                    && seen.insert(function.into())
                    && theirs.is_some_and(|it| type_of((target.0, it)) == type_of((ctx, function)))
                {
                    companions.push(Some(ctx.name(function).to_vec()));
                }
            }
        }
        companions
    }
}

/// Whether the name stands for one thing, with one address, whichever side is linked in.
fn is_shared(name: &[u8], source: Function, target: Function) -> bool {
    let is_known_outside = |side: Function| {
        let (ctx, global) = (side.0, find(side, name)?);
        let props = &ctx[global].props;
        let may_be_merged = props.unnamed_addr == Some(crate::ir::UnnamedAddr::Global)
            && (props.constant || props.kind == GlobalKind::Function)
            && !ctx.is_declaration(global);
        let is_hidden = props.linkage.is_local() || props.linkage == Linkage::Appending || global == side.1;
        let is_object = matches!(props.kind, GlobalKind::Function | GlobalKind::Variable);
        Some((is_object && !is_hidden && !may_be_merged, ctx.is_declaration(global)))
    };
    let is_special =
        name.is_empty() || name.starts_with(b"llvm.") || libcalls::standard_stream(name).is_some();
    !is_special
        && match (is_known_outside(source), is_known_outside(target)) {
            (Some((a, _)), Some((b, _))) => a && b,
            (Some((is_known, is_declared)), None) | (None, Some((is_known, is_declared))) => {
                is_known && is_declared
            }
            (None, None) => false,
        }
}

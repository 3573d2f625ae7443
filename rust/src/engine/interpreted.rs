//! The interpreter as an engine: the same calls, callbacks and variables as machine code has.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::{Arc, MutexGuard};

use rustc_hash::FxHashMap;

use super::explaining::{explain, explain_run};
use super::{Callback, Datum, Engine, Extent, Pointer, Symbol, Symbols, out_of_reach};
use crate::compile::Source;
use crate::compile::interface::{Interface, Shape, ShapeKind, Shapes, Signature};
use crate::interp::{
    self, Arbitrary, ArrayBlock, Choices, Event, HostBuffer, Image, Import, Leaf, Memory, Observed, Output,
    Run,
};
use crate::ir::{Context, DataLayout, Global, Module, Result, Type};
use crate::runtime::{ArrayMemory, ForkAware, Stop};
use crate::target::assume_layout;
use crate::transform::section_bounds::define_section_bounds;
use crate::transform::startup_sections::list_startup_sections;

/// The host's side of a long run.
pub trait Console: Send + Sync {
    fn write(&self, output: Vec<Output>) -> Result<(), Stop>;

    /// Fails if the user has asked to stop.
    fn poll(&self) -> Result<(), Stop>;
}

/// A result, and how it came about.
pub struct Record {
    pub result: Datum,
    /// The kinds of choice that the result, the output or the buffers rest on.
    pub arbitrary: Arbitrary,
    pub instructions: u64,
}

type CallType = (Global, Type, Vec<Type>);

pub struct Interpreted {
    ctx: Context,
    module: Module,
    interface: Arc<Interface>,
    image: Image,
    /// Held only while a run advances, so threads take turns and a callback may call back in.
    memory: Arc<ForkAware<Memory>>,
    symbols: Symbols,
    callback_signatures: ForkAware<FxHashMap<CallType, Arc<Signature>>>,
    fuel: Option<u64>,
    console: Box<dyn Console>,
}

/// Owns an array in a program's memory.
struct OwnedArray {
    memory: Arc<ForkAware<Memory>>,
    block: ArrayBlock,
}

impl Drop for OwnedArray {
    fn drop(&mut self) {
        self.memory.lock().into_iter().for_each(|mut memory| memory.release_array(self.block));
    }
}

impl Interpreted {
    /// On success this takes the context. The buffers among `symbols` must outlive the result.
    pub fn new(
        ctx: &mut Context,
        module: Module,
        symbols: Symbols,
        fuel: Option<u64>,
        console: Box<dyn Console>,
    ) -> Result<Interpreted> {
        assume_layout(ctx, module, DataLayout::host);
        list_startup_sections(ctx, module)?;
        let interface = Arc::new(Interface::new(ctx, module));
        define_section_bounds(ctx, module)?;
        let import = |global| {
            let symbol = symbols.given.get(ctx.name(global))?;
            Some(match symbol.data() {
                Some((address, extent)) => Import::Buffer(lend(address, extent)),
                None if matches!(symbol, Symbol::Callback(_)) => Import::Function,
                None => Import::Foreign,
            })
        };
        let (image, memory) = interp::load(ctx, module, &import)?;
        Ok(Interpreted {
            interface,
            ctx: std::mem::take(ctx),
            module,
            image,
            memory: Arc::new(ForkAware::new(memory)),
            symbols,
            callback_signatures: ForkAware::default(),
            fuel,
            console,
        })
    }

    pub fn interface(&self) -> &Arc<Interface> {
        &self.interface
    }

    /// The module that it runs.
    pub fn source(&self) -> Result<Source> {
        let (mut ctx, module) = self.ctx.extract_module(self.module)?;
        Source::of(&mut ctx, module)
    }

    /// Runs the global constructors.
    pub fn start(&self) -> Result<(), Stop> {
        self.run_all(&self.image.constructors)
    }

    /// As `Engine::call`, for a host that holds each buffer while `may_have_stored` and `points_into` say so.
    /// `seed` decides the arbitrary choices.
    pub fn record(&self, name: &[u8], arguments: &[Datum], seed: u64) -> Result<Record, Stop> {
        let mut run = self.new_run(seed);
        run.keep_stored_arguments();
        self.record_run(run, name, arguments)
    }

    fn new_run(&self, seed: u64) -> Run<'_> {
        Run::new(&self.image, self.fuel, Choices::seeded(seed))
    }

    fn record_run(&self, run: Run, name: &[u8], arguments: &[Datum]) -> Result<Record, Stop> {
        let signature = self.interface.functions.get(name).and_then(Option::as_ref);
        let signature = signature.ok_or_else(|| out_of_reach(name))?;
        let mut leaves = Vec::with_capacity(arguments.len());
        for (argument, parameter) in arguments.iter().zip(&signature.parameters) {
            flatten(argument, &parameter.shape, &mut leaves);
        }
        let (lanes, arbitrary, instructions) = self.run(run, self.global(name)?, &leaves)?;
        let arbitrary = arbitrary | lanes.iter().map(Observed::rests_on).collect();
        Ok(Record { result: gather(&mut lanes.into_iter(), &signature.result), arbitrary, instructions })
    }

    fn global(&self, name: &[u8]) -> Result<Global, Stop> {
        self.ctx.find_global(self.module, name).ok_or_else(|| out_of_reach(name))
    }

    fn variable(&self, name: &[u8]) -> Result<(Global, &Shape), Stop> {
        let shape = self.interface.variables.get(name).and_then(|variable| variable.value_shape());
        Ok((self.global(name)?, shape.ok_or_else(|| out_of_reach(name))?))
    }

    fn memory(&self) -> Result<MutexGuard<'_, Memory>, Stop> {
        self.memory.lock().ok_or_else(Stop::lost_at_fork)
    }

    fn run_all(&self, functions: &[Global]) -> Result<(), Stop> {
        functions.iter().try_for_each(|&function| self.run(self.new_run(0), function, &[]).map(drop))
    }

    fn run(
        &self,
        mut run: Run,
        function: Global,
        leaves: &[Leaf],
    ) -> Result<(Vec<Observed>, Arbitrary, u64), Stop> {
        let started = run.start(function, leaves, &mut *self.memory()?);
        let mut arrays = Vec::new();
        let lanes = started.map_err(|stop| explain(*stop)).and_then(|()| self.drive(&mut run, &mut arrays));
        let mut memory = self.memory()?;
        let in_arrays: Arbitrary = arrays.into_iter().map(|it| memory.array_rests_on(it)).collect();
        let in_buffers = run.finish(&mut memory);
        Ok((lanes?, in_arrays | in_buffers | run.choices().course(), run.executed()))
    }

    /// Adds to `arrays` those that it makes.
    fn drive(&self, run: &mut Run, arrays: &mut Vec<ArrayBlock>) -> Result<Vec<Observed>, Stop> {
        loop {
            let event = {
                let mut memory = self.memory()?;
                let event = run.resume(&mut memory);
                for (block, span) in memory.take_new_arrays() {
                    ArrayMemory::add(span, Box::new(OwnedArray { memory: self.memory.clone(), block }));
                    arrays.push(block);
                }
                event.map_err(|stop| explain_run(*stop, run, &self.ctx, &memory))
            };
            let output = run.take_output();
            if !output.is_empty() {
                self.console.write(output)?;
            }
            match event? {
                Event::Returned(lanes) => return Ok(lanes),
                Event::Paused => self.console.poll()?,
                Event::Call { function, arguments, result } => {
                    let answer = self.call_back(function, arguments, result)?;
                    run.answer(&answer, &mut *self.memory()?).map_err(|stop| explain(*stop))?;
                }
            }
        }
    }

    fn call_back(
        &self,
        function: Global,
        arguments: Vec<(Type, Vec<Observed>)>,
        result: Type,
    ) -> Result<Vec<Leaf>, Stop> {
        let name = self.ctx.name(function);
        let signature =
            self.callback_signature((function, result, arguments.iter().map(|it| it.0).collect()));
        let (Some(Symbol::Callback(callback)), Some(signature)) = (self.symbols.given.get(name), signature)
        else {
            return Err(out_of_reach(name));
        };
        let shapes = signature.parameters.iter().map(|parameter| &parameter.shape);
        let data = arguments
            .into_iter()
            .zip(shapes)
            .map(|((_, lanes), shape)| gather(&mut lanes.into_iter(), shape));
        let mut leaves = Vec::new();
        flatten(&Callback::call(&**callback, &signature, data.collect())?, &signature.result, &mut leaves);
        Ok(leaves)
    }

    fn callback_signature(&self, key: CallType) -> Option<Arc<Signature>> {
        let mut known = self.callback_signatures.lock()?;
        if !known.contains_key(&key) {
            let (function, result, parameters) = &key;
            let (name, ty) = (self.ctx.name(*function), self.ctx[*function].props.value_type);
            let made = Shapes::new(self.module).signature_with(
                &self.ctx,
                name,
                (*function).into(),
                ty,
                *result,
                parameters,
            )?;
            known.insert(key.clone(), Arc::new(made));
        }
        known.get(&key).cloned()
    }
}

impl Engine for Interpreted {
    fn call(&self, function: &[u8], arguments: Vec<Datum>) -> Result<Datum, Stop> {
        Ok(self.record_run(self.new_run(0), function, &arguments)?.result)
    }

    fn read_global(&self, name: &[u8]) -> Result<Datum, Stop> {
        let (global, shape) = self.variable(name)?;
        let lanes = self.image.read_global(&self.ctx, global, &mut *self.memory()?);
        Ok(gather(&mut lanes.map_err(|stop| explain(*stop))?.into_iter(), shape))
    }

    fn write_global(&self, name: &[u8], value: Datum) -> Result<(), Stop> {
        let ((global, shape), mut leaves) = (self.variable(name)?, Vec::new());
        flatten(&value, shape, &mut leaves);
        let written = self.image.write_global(&self.ctx, global, &leaves, &mut *self.memory()?);
        written.map_err(|stop| explain(*stop))
    }

    fn follows_pointers(&self) -> bool {
        true
    }

    fn may_have_stored(&self, buffer: &Range<usize>) -> bool {
        self.memory().is_ok_and(|memory| memory.keeps(buffer))
    }

    fn points_into(&self, buffers: &[Range<usize>]) -> Vec<bool> {
        let Ok(mut memory) = self.memory() else { return vec![false; buffers.len()] };
        memory.release_unused_buffers();
        buffers.iter().map(|buffer| memory.keeps(buffer)).collect()
    }

    fn needs_finishing(&self) -> bool {
        !self.image.destructors.is_empty()
    }

    fn finish(&self) -> Result<(), Stop> {
        self.run_all(&self.image.destructors)
    }
}

fn lend(address: usize, extent: Extent) -> HostBuffer {
    // SAFETY: an extent is that of a buffer or a variable, which its giver holds for as long as it is lent.
    unsafe { HostBuffer::new(address, extent.bytes, extent.writable) }
}

fn flatten(datum: &Datum, shape: &Shape, leaves: &mut Vec<Leaf>) {
    match datum {
        Datum::Void => {}
        Datum::Int(value) => leaves.push(Leaf::Int(value.clone())),
        Datum::Float(value) => leaves.push(Leaf::Float(*value)),
        &Datum::Pointer(Pointer { address, extent, offset, .. }) => leaves.push(match extent {
            Some(extent) => Leaf::Buffer(lend(address - offset, extent), offset),
            None => Leaf::Address(address),
        }),
        Datum::Items(items) => {
            items.iter().enumerate().for_each(|(i, item)| flatten(item, shape.item(i), leaves))
        }
        Datum::Poison => match shape.item_count() {
            Some(count) => (0..count).for_each(|i| flatten(datum, shape.item(i), leaves)),
            None => leaves.push(Leaf::Poison),
        },
    }
}

fn gather(lanes: &mut impl Iterator<Item = Observed>, shape: &Shape) -> Datum {
    if let Some(count) = shape.item_count() {
        return Datum::Items((0..count).map(|i| gather(lanes, shape.item(i))).collect());
    }
    match lanes.next().filter(|_| !matches!(shape.kind, ShapeKind::Void)).map(|lane| lane.leaf) {
        None => Datum::Void,
        Some(Leaf::Poison) => Datum::Poison,
        Some(Leaf::Int(value)) => Datum::Int(value),
        Some(Leaf::Float(value)) => Datum::Float(value),
        Some(Leaf::Address(address)) => Datum::Pointer(Pointer::bare(address)),
        Some(Leaf::Buffer(buffer, offset)) => Datum::Pointer(Pointer::bare(buffer.address() + offset)),
    }
}

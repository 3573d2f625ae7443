//! From a verified module to an `Image` and its `Memory`.
//!
//! Loading starts from what the module exports and follows references, so whatever can't be
//! reached needs neither support nor a symbol.

mod calls;
mod conduct;
mod constants;
mod control;
mod evident;
mod function;
mod intrinsics;
mod latitude;
mod operations;
mod vectors;

use rustc_hash::FxHashMap;

use self::function::Lowering;
use super::cell::Cell;
use super::choices::Choices;
use super::code::Code;
use super::image::{Body, Callee, Image};
use super::lane_map::LaneMaps;
use super::library::{LibraryFunction, math_function};
use super::memory::{Access, Fill, HostBuffer, Memory, Region};
use super::stop::{Outcome, Stop};
use super::varargs::VaList;
use super::world::World;
use crate::analysis::libcalls;
use crate::ir::{
    Block, Context, DataLayout, Error, Global, GlobalKind, GlobalSlot, Module, Result, Type, Value,
};
use crate::{ensure, error};

/// The most bytes that a module's variables may take.
const GLOBALS_LIMIT: u64 = 1 << 32;
/// The most that a module's code may take, in cells: small text can spell very large values.
const CODE_LIMIT: usize = 1 << 26;

/// What the host gives for a declaration.
pub enum Import {
    /// A run asks the host to make each call.
    Function,
    /// Lent for as long as the `Memory` lives.
    Buffer(HostBuffer),
    /// Machine code or memory without bounds, which is beyond the interpreter.
    Foreign,
}

/// The approximation for memory that is promised never to change.
pub(crate) const INVARIANT_MEMORY: &str = "invariant memory";
/// The size of a declared variable whose type doesn't tell it.
const UNKNOWN_VARIABLE_BYTES: u64 = 256;

/// How the refinement checker wants a module loaded. It gets every declared variable as zeros, and what the
/// interpreter lacks stops only a run that reaches it.
#[derive(Clone, Copy)]
pub(crate) struct Examination<'a> {
    /// In place of all that the module exports.
    pub roots: &'a [Global],
    /// A source may do all that LLVM allows, and is marked where the interpreter shows less.
    pub is_source: bool,
    pub has_constructors: bool,
}

struct Loader<'a> {
    examination: Option<Examination<'a>>,
    ctx: &'a Context,
    layout: &'a DataLayout,
    imports: &'a dyn Fn(Global) -> Option<Import>,
    lane_maps: LaneMaps<'a>,
    image: Image,
    memory: Memory,
    /// Definitions that have an address, but no code or contents yet.
    pending: Vec<Global>,
    /// The number and address of each block whose address is taken.
    labels: FxHashMap<Block, (u32, Cell)>,
    expressions: FxHashMap<Value, Box<[Cell]>>,
    /// How deep the evaluation of constants and aliases is.
    depth: u32,
    global_bytes: u64,
    code_cells: usize,
}

/// Fails with `Unsupported` or `Link`. The image names objects of `ctx`, which must not change.
pub fn load(
    ctx: &Context,
    module: Module,
    imports: &dyn Fn(Global) -> Option<Import>,
) -> Result<(Image, Memory)> {
    load_to_examine(ctx, module, imports, None)
}

pub(crate) fn load_to_examine(
    ctx: &Context,
    module: Module,
    imports: &dyn Fn(Global) -> Option<Import>,
    examination: Option<Examination>,
) -> Result<(Image, Memory)> {
    let layout = &ctx[module].props.data_layout;
    let lane_maps = LaneMaps::new(ctx, layout);
    let pointer_width = lane_maps.lane(Type::PTR)?.width();
    let image = Image {
        callees: Vec::new(),
        functions: FxHashMap::default(),
        addresses: FxHashMap::default(),
        va_list: VaList::of_triple(&ctx[module].props.triple),
        has_promises_to_end: false,
        heeds_rounding_mode: false,
        constructors: Vec::new(),
        destructors: Vec::new(),
    };
    let mut loader = Loader {
        examination,
        ctx,
        layout,
        imports,
        lane_maps,
        image,
        memory: Memory::new(layout.is_big_endian(), pointer_width as u8),
        pending: Vec::new(),
        labels: FxHashMap::default(),
        expressions: FxHashMap::default(),
        depth: 0,
        global_bytes: 0,
        code_cells: 0,
    };
    (loader.memory.is_examined, loader.memory.has_loose_padding) =
        (examination.is_some(), loader.is_source());
    for &root in examination.map_or(&[][..], |it| it.roots) {
        loader.address(root)?;
    }
    for global in ctx.globals(module).take_while(|_| examination.is_none()) {
        let is_special = ctx.name(global).starts_with(b"llvm.");
        if !ctx.is_declaration(global) && !ctx[global].props.linkage.is_local() && !is_special {
            loader.address(global)?;
        }
    }
    if examination.is_none_or(|it| it.has_constructors) {
        loader.image.constructors = loader.by_priority(module, b"llvm.global_ctors")?;
    }
    if examination.is_none() {
        loader.image.destructors = loader.by_priority(module, b"llvm.global_dtors")?;
        loader.image.destructors.reverse();
    }
    while let Some(global) = loader.pending.pop() {
        loader.define(global).map_err(|error| error.within(global))?;
    }
    Ok((loader.image, loader.memory))
}

/// A stop while loading is a limit, or a constant that can't be computed.
fn loaded<T>(outcome: Outcome<T>) -> Result<T> {
    outcome.map_err(|stop: Box<Stop>| error!(Unsupported, stop.to_string()))
}

impl Loader<'_> {
    fn is_source(&self) -> bool {
        self.examination.is_some_and(|it| it.is_source)
    }

    /// Whether a function's code is elsewhere. The checker may stand in for a definition that a linker can replace.
    fn is_outside(&self, function: Global) -> bool {
        self.ctx.is_declaration(function) || self.examination.is_some() && (self.imports)(function).is_some()
    }

    fn with_world<T>(&mut self, work: impl FnOnce(&mut World) -> Outcome<T>) -> Result<T> {
        let (choices, output, watches) = (&mut Choices::default(), &mut Vec::new(), &mut Default::default());
        loaded(work(&mut World {
            memory: &mut self.memory,
            choices,
            output,
            watches,
            va_list: self.image.va_list,
        }))
    }

    fn spend(&mut self, cells: usize) -> Result<()> {
        self.code_cells += cells;
        let fits = self.code_cells + 2 * self.lane_maps.runs <= CODE_LIMIT;
        ensure!(
            fits,
            Unsupported,
            "the module's code would take over ",
            CODE_LIMIT * size_of::<Cell>(),
            " bytes"
        );
        Ok(())
    }

    fn name(&self, global: Global) -> String {
        let name = self.ctx.name(global);
        // A leading 1 only says that the name is not to be mangled.
        String::from_utf8_lossy(name.strip_prefix(b"\x01").unwrap_or(name)).into_owned()
    }

    fn by_priority(&mut self, module: Module, list: &[u8]) -> Result<Vec<Global>> {
        let ctx = self.ctx;
        let list = ctx.find_global(module, list);
        let list = list.and_then(|list| ctx.global_operand(list, GlobalSlot::Initializer)?.as_constant());
        let entries = list.map_or(&[][..], |list| ctx.constant_operands(list));
        let mut entries: Vec<(u64, Global)> = entries
            .iter()
            .filter_map(|entry| match ctx.constant_operands(entry.as_constant()?) {
                [priority, function, ..] => Some((ctx.as_int(*priority)?.low_u64(), function.as_global()?)),
                _ => None,
            })
            .collect();
        entries.sort_by_key(|&(priority, _)| priority);
        entries.into_iter().map(|(_, function)| self.address(function).map(|_| function)).collect()
    }

    /// The first request for a global links it, or queues its definition.
    fn address(&mut self, global: Global) -> Result<Cell> {
        if let Some(&address) = self.image.addresses.get(&global) {
            return Ok(address);
        }
        let ctx = self.ctx;
        let address = match (ctx[global].props.kind, ctx.global_operand(global, GlobalSlot::Initializer)) {
            (GlobalKind::Function, _) => self.add_function(global)?,
            (GlobalKind::Variable, Some(_)) => self.add_variable(global)?,
            (GlobalKind::Variable, None) => self.link_variable(global)?,
            (GlobalKind::Alias, Some(aliasee)) => {
                let address = self.nested(|loader| loader.constant(aliasee))?[0];
                if let Some((Region::Function(index), _)) = self.memory.starting_at(address) {
                    self.image.functions.insert(global, index);
                }
                address
            }
            _ => return Err(error!(Unsupported, "the interpreter cannot resolve the ifunc ", global)),
        };
        self.image.addresses.insert(global, address);
        Ok(address)
    }

    fn add_function(&mut self, global: Global) -> Result<Cell> {
        let (ctx, name) = (self.ctx, self.name(global));
        let body = if self.is_outside(global) {
            match ((self.imports)(global), LibraryFunction::named(&name), math_function(&name)) {
                (Some(Import::Function), ..) => Body::Host,
                (Some(Import::Buffer(_)), ..) => {
                    return Err(error!(Link, global, " is a function, but a buffer was given"));
                }
                (Some(Import::Foreign), ..) => return Err(foreign(global)),
                (None, Some(function), _) => Body::Library(function),
                (None, _, Some((intrinsic, signature))) => Body::Math(intrinsic, signature),
                (None, None, None) => return self.missing(global),
            }
        } else {
            self.pending.push(global);
            Body::Code(Code::default())
        };
        let props = &ctx[global].props;
        let signature = ctx.signature_of(global);
        let index = self.image.callees.len() as u32;
        self.image.callees.push(Callee {
            global,
            name,
            parameters: signature.params.iter().map(|&ty| self.lane_maps.of(ty)).collect::<Result<_>>()?,
            result: self.lane_maps.of(signature.ret)?,
            is_variadic: signature.vararg,
            convention: props.calling_convention,
            body,
        });
        self.image.functions.insert(global, index);
        let align = props.align.map_or(1, |align| align.bytes());
        loaded(self.memory.allocate(0, align, Region::Function(index), Fill::Zero))
    }

    fn add_variable(&mut self, global: Global) -> Result<Cell> {
        let props = &self.ctx[global].props;
        let size = self.lane_maps.stride(props.value_type)?;
        self.global_bytes = self.global_bytes.saturating_add(size);
        ensure!(
            self.global_bytes <= GLOBALS_LIMIT,
            Unsupported,
            "with ",
            global,
            " the variables take over ",
            GLOBALS_LIMIT,
            " bytes"
        );
        // Without an alignment of its own, a variable has the one that its target prefers.
        let align = match props.align {
            Some(align) => align.bytes(),
            None => self.layout.preferred_align_of(self.ctx, props.value_type).bytes().max(if size > 16 {
                16
            } else {
                1
            }),
        };
        self.pending.push(global);
        loaded(self.memory.allocate_global(self.name(global), size, align))
    }

    fn link_variable(&mut self, global: Global) -> Result<Cell> {
        let name = self.name(global);
        let descriptor = match ((self.imports)(global), libcalls::standard_stream(name.as_bytes())) {
            (Some(Import::Buffer(buffer)), _) => {
                return Ok(loaded(self.memory.borrow_buffers(&[buffer], &mut Vec::new()))?[0]);
            }
            (Some(Import::Function), _) => {
                return Err(error!(Link, global, " is a variable, but a callable was given"));
            }
            (Some(Import::Foreign), _) => return Err(foreign(global)),
            (None, Some(descriptor)) => descriptor,
            (None, None) if self.examination.is_some() => return self.invent_variable(global),
            (None, None) => return self.missing(global),
        };
        self.with_world(|world| {
            let (lane, size) = (world.pointer_lane(), world.pointer_bytes());
            let stream = world.memory.allocate(0, 1, Region::Stream(descriptor), Fill::Zero)?;
            let variable = world.memory.allocate_global(name, size, 8)?;
            let place = world.locate(variable, size, 1, Access::Write)?;
            world.memory.write_lane(place, lane, &[stream]);
            Ok(variable)
        })
    }

    fn invent_variable(&mut self, global: Global) -> Result<Cell> {
        let props = &self.ctx[global].props;
        let address = if self.ctx.is_sized(props.value_type) && self.lane_maps.stride(props.value_type)? > 0 {
            self.add_variable(global)?
        } else {
            let align = props.align.map_or(16, |align| align.bytes());
            loaded(self.memory.allocate_global(self.name(global), UNKNOWN_VARIABLE_BYTES, align))?
        };
        if props.constant {
            self.memory.make_constant(address);
        }
        Ok(address)
    }

    fn missing(&self, global: Global) -> Result<Cell> {
        let is_weak = self.ctx[global].props.linkage.may_be_null();
        ensure!(
            is_weak,
            Link,
            global,
            " is neither defined, given in symbols=, nor in the interpreter's C library"
        );
        Ok(Cell::ZERO)
    }

    fn define(&mut self, global: Global) -> Result<()> {
        if let Some(&index) = self.image.functions.get(&global) {
            let code = Lowering::new(self).function(global)?;
            self.image.callees[index as usize].body = Body::Code(code);
        } else if let Some(initializer) = self.ctx.global_operand(global, GlobalSlot::Initializer) {
            let address = self.image.addresses[&global];
            let place = self.with_world(|world| world.locate(address, 0, 1, Access::Write))?;
            self.initialize(place, initializer)?;
            if self.ctx[global].props.constant {
                self.memory.make_constant(address);
                if self.ctx[global].props.unnamed_addr.is_some() {
                    self.memory.make_mergeable(address);
                }
            }
        }
        Ok(())
    }
}

fn foreign(global: Global) -> Error {
    error!(
        Unsupported,
        "the interpreter cannot use the host's address for ", global, "; give a Python callable or a buffer"
    )
}

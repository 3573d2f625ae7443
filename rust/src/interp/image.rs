//! A loaded module: its functions as code, and where its variables lie. Runs share it.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::cell::{Cell, Lane};
use super::choices::Choices;
use super::code::{Code, Invocation};
use super::execute::access::{read_value, write_value};
use super::lane_map::{LaneMap, LaneMaps};
use super::leaf::{Leaf, Observed, import, observe};
use super::library::LibraryFunction;
use super::memory::{Access, Memory};
use super::stop::{Outcome, unsupported};
use super::varargs::VaList;
use super::world::World;
use crate::ir::fold::LaneIntrinsic;
use crate::ir::{CallingConvention, Context, Global};

#[expect(clippy::large_enum_variant, reason = "most are code, and a box would slow each call")]
pub(crate) enum Body {
    Code(Code),
    Library(LibraryFunction),
    /// With the letters of its signature, where `f` is any one float type.
    Math(&'static LaneIntrinsic, &'static str),
    Host,
}

pub(crate) struct Callee {
    pub global: Global,
    pub name: String,
    pub parameters: Vec<Arc<LaneMap>>,
    pub result: Arc<LaneMap>,
    pub is_variadic: bool,
    pub convention: CallingConvention,
    pub body: Body,
}

impl Callee {
    /// Why `call` may not call this function.
    pub fn refusal(&self, call: &Invocation) -> Option<String> {
        let lanes = || call.arguments.iter().map(|argument| argument.lane_map.only_lane());
        let (result, ignores_result) = (call.result_lane_map.only_lane(), call.result_lane_map.cells == 0);
        let fits = match &self.body {
            Body::Library(function) => {
                (ignores_result || result.is_some()) && function.accepts(result, lanes())
            }
            Body::Math(_, signature) => {
                let first = lanes().next().flatten();
                let fits = |letter, lane: Option<Lane>| match lane {
                    Some(Lane::Float(_)) => letter == b'f' && lane == first,
                    Some(Lane::Int(_)) => letter == b'i',
                    _ => false,
                };
                let (returned, taken) = (signature.as_bytes()[0], signature[2..].bytes());
                (ignores_result || fits(returned, result))
                    && taken.len() == call.arguments.len()
                    && taken.zip(lanes()).all(|(letter, lane)| fits(letter, lane))
            }
            Body::Code(_) | Body::Host => {
                let extra = call.arguments.len().checked_sub(self.parameters.len());
                extra.is_some_and(|extra| extra == 0 || self.is_variadic)
                    && self
                        .parameters
                        .iter()
                        .zip(&call.arguments)
                        .all(|(wanted, given)| wanted.ty == given.lane_map.ty)
                    && (ignores_result || call.result_lane_map.ty == self.result.ty)
            }
        };
        if !fits {
            return Some(format!("the call does not fit the type of @{}", self.name));
        }
        (call.convention != self.convention)
            .then(|| format!("the call does not use the calling convention of @{}", self.name))
    }
}

pub struct Image {
    pub(crate) callees: Vec<Callee>,
    /// The index of each function in `callees`.
    pub(crate) functions: FxHashMap<Global, u32>,
    pub(crate) addresses: FxHashMap<Global, Cell>,
    pub(crate) va_list: VaList,
    /// Whether any code is `willreturn` or `mustprogress`.
    pub(crate) has_promises_to_end: bool,
    pub(crate) heeds_rounding_mode: bool,
    /// The functions to call before any other, in order.
    pub constructors: Vec<Global>,
    /// The functions to call after all others, in order.
    pub destructors: Vec<Global>,
}

impl Image {
    /// Of a function that has a frame.
    #[inline]
    pub(crate) fn code(&self, function: u32) -> &Code {
        match &self.callees[function as usize].body {
            Body::Code(code) => code,
            _ => unreachable!("only a definition is entered"),
        }
    }

    pub(crate) fn definition(&self, function: Global) -> Outcome<(u32, &Code)> {
        match self.functions.get(&function).map(|&index| (index, &self.callees[index as usize].body)) {
            Some((index, Body::Code(code))) => Ok((index, code)),
            _ => unsupported("calling what the module does not define as a function"),
        }
    }

    pub fn read_global(&self, ctx: &Context, global: Global, memory: &mut Memory) -> Outcome<Vec<Observed>> {
        self.with_variable(ctx, global, memory, |pointer, lane_map, world| {
            let mut cells = vec![Cell::ZERO; lane_map.cells as usize];
            read_value(world.locate(pointer, lane_map.size, 1, Access::Read)?, lane_map, &mut cells, world);
            Ok(observe(&cells, lane_map, world.memory, world.choices))
        })
    }

    /// A buffer among the `lanes` is lent for as long as the memory `keeps` it.
    pub fn write_global(
        &self,
        ctx: &Context,
        global: Global,
        lanes: &[Leaf],
        memory: &mut Memory,
    ) -> Outcome<()> {
        self.with_variable(ctx, global, memory, |pointer, lane_map, world| {
            let (place, mut lent) = (world.locate(pointer, lane_map.size, 1, Access::Write)?, Vec::new());
            let cells = import(lanes, lane_map.lanes().map(|(lane, _)| lane), world.memory, &mut lent)?;
            write_value(place, lane_map, &cells, world);
            lent.into_iter().for_each(|buffer| world.memory.give_back(buffer, true));
            Ok(())
        })
    }

    fn with_variable<T>(
        &self,
        ctx: &Context,
        global: Global,
        memory: &mut Memory,
        access: impl FnOnce(Cell, &LaneMap, &mut World) -> Outcome<T>,
    ) -> Outcome<T> {
        let layout = ctx.layout_of(global);
        let (Some(&pointer), Ok(lane_map)) =
            (self.addresses.get(&global), LaneMaps::new(ctx, layout).of(ctx[global].props.value_type))
        else {
            return unsupported("reading or writing this global variable as one value");
        };
        let (choices, output, watches) = (&mut Choices::default(), &mut Vec::new(), &mut Default::default());
        access(pointer, &lane_map, &mut World { memory, choices, output, watches, va_list: self.va_list })
    }
}

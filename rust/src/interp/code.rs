//! A function as the interpreter runs it: steps over numbered registers, with every type resolved.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::cell::{Cell, Lane};
use super::choices::RoundingMode;
use super::lane_map::LaneMap;
use super::memory::{Access, TypeTag};
use super::promises::{CallPromise, Scopes};
use super::shortcut::Shortcut;
use crate::ir::fold::Operation;
use crate::ir::{CallingConvention, Flags, Inst, Md, Opcode, RmwOperation, Value};
use crate::num::Int;

/// The index in its frame of a value's first cell.
pub(crate) type Reg = u32;

/// A scalar or a vector in registers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand {
    pub reg: Reg,
    pub lane: Lane,
    /// A scalar stands for each lane of a vector.
    pub is_vector: bool,
}

impl Operand {
    /// The registers of the lane at `index`.
    #[inline]
    pub fn at(self, index: usize) -> std::ops::Range<usize> {
        let start = self.reg as usize + if self.is_vector { index * self.lane.cells() } else { 0 };
        start..start + self.lane.cells()
    }

    /// The lane at `index`, as a scalar.
    pub fn single(self, index: usize) -> Operand {
        Operand { reg: self.at(index).start as Reg, is_vector: false, ..self }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Move {
    pub to: Reg,
    pub from: Reg,
    pub cells: u32,
}

/// A way into a block, with the moves that its phis stand for.
#[derive(Clone, Default)]
pub(crate) struct Edge {
    pub target: u32,
    /// A range of `Code::moves`.
    pub moves: std::ops::Range<u32>,
    /// The fuel that the phis take.
    pub phis: u32,
}

pub(crate) struct Compute {
    pub operation: Operation,
    pub flags: Flags,
    pub lanes: u32,
    pub result: Operand,
    pub count: u8,
    pub operands: [Operand; 3],
}

/// Follows the same operation rounded to nearest, and moves its result where the mode wants it.
pub(crate) struct Rounded {
    pub opcode: Opcode,
    pub result: Operand,
    pub operands: [Operand; 2],
    pub lanes: u32,
    /// What the call assumes, unless it is `round.dynamic`.
    pub assumed: Option<RoundingMode>,
}

/// One index of a `getelementptr`, or a field's offset with a stride of 1.
pub(crate) struct Term {
    pub index: Operand,
    pub stride: u64,
}

pub(crate) struct Indexing {
    pub result: Operand,
    pub base: Operand,
    pub lanes: u32,
    pub index_width: u8,
    pub flags: Flags,
    pub terms: smallvec::SmallVec<[Term; 1]>,
}

/// What attributes or metadata promise of a value.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Promises {
    pub noundef: bool,
    pub nonnull: bool,
    pub align: u64,
    /// If there are any, the value is in one: from the first bound up to the second, wrapping.
    pub ranges: Vec<(Int, Int)>,
    pub excluded_classes: u32,
    pub dereferenceable: u64,
    pub dereferenceable_or_null: u64,
}

/// Whose promises they are, for messages.
#[derive(Clone, Copy)]
pub(crate) enum Role {
    Argument(u32),
    Parameter(u32),
    Result,
    /// At a `ret`.
    Returned,
    /// In an operand bundle of `llvm.assume`.
    Assumed,
}

pub(crate) struct Argument {
    pub reg: Reg,
    pub lane_map: Arc<LaneMap>,
    /// The size and alignment of a `byval` argument.
    pub by_value: Option<(u64, u64)>,
}

pub(crate) enum Target {
    /// A function that is known to suit the call.
    Known(u32),
    Pointer(Reg),
}

pub(crate) struct Invocation {
    pub target: Target,
    pub arguments: Box<[Argument]>,
    pub result: Reg,
    pub result_lane_map: Arc<LaneMap>,
    pub convention: CallingConvention,
    pub may_set_errno: bool,
}

/// An intrinsic with an effect, on the registers of its arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    Copy { may_overlap: bool },
    Fill,
    Lifetime { alive: bool },
    Assume,
    Trap,
    StackSave,
    StackRestore,
    VaStart,
    VaCopy,
    MaskPointer,
}

/// How a masked access finds the address of a lane.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Addressing {
    Consecutive,
    PerLane,
    /// Lanes that are off take no room.
    Compressed,
}

pub(crate) struct Masked {
    pub is_store: bool,
    pub addressing: Addressing,
    pub pointer: Reg,
    pub mask: Reg,
    /// What is stored, or what is loaded into; then it already holds the lanes that are off.
    pub value: Operand,
    pub lanes: u32,
    pub align: u64,
}

pub(crate) enum Step {
    Nothing,
    Move(Move),
    Compute(Compute),
    Select {
        to: Reg,
        condition: Reg,
        then: Reg,
        otherwise: Reg,
        lanes: u32,
        cells: u32,
    },
    Freeze {
        to: Reg,
        from: Reg,
        lane_map: Arc<LaneMap>,
    },
    BitCast {
        to: Operand,
        from: Operand,
        bits: u64,
    },
    ExtractLane {
        to: Reg,
        vector: Operand,
        index: Operand,
        lanes: u32,
    },
    /// `vector` already holds the other lanes.
    InsertLane {
        vector: Operand,
        from: Reg,
        index: Operand,
        lanes: u32,
    },
    Gep(Indexing),
    /// Breaking a promise makes the value poison, in place, or is undefined.
    Check {
        reg: Reg,
        lane_map: Arc<LaneMap>,
        promises: Box<Promises>,
        role: Role,
    },
    Alloca {
        to: Reg,
        count: Operand,
        size: u64,
        align: u64,
        alive: bool,
    },
    /// Before a call: the copy of a `byval` argument is a read of the caller's, which its `noalias` covers.
    ReadArgument {
        reg: Reg,
        size: u64,
    },
    /// Replaces a `byval` parameter with a pointer to a copy.
    CopyParameter {
        reg: Reg,
        size: u64,
        align: u64,
    },
    Load {
        to: Reg,
        pointer: Reg,
        lane_map: Arc<LaneMap>,
        align: u64,
        tag: TypeTag,
    },
    Store {
        from: Reg,
        pointer: Reg,
        lane_map: Arc<LaneMap>,
        align: u64,
        tag: TypeTag,
    },
    Update {
        to: Reg,
        pointer: Reg,
        value: Operand,
        lane_map: Arc<LaneMap>,
        align: u64,
        operation: RmwOperation,
    },
    Exchange {
        to: Reg,
        pointer: Reg,
        expected: Operand,
        new: Reg,
        align: u64,
        may_fail_spuriously: bool,
    },
    Masked(Masked),
    VaArg {
        to: Reg,
        list: Reg,
        lane_map: Arc<LaneMap>,
    },
    Effect {
        effect: Effect,
        to: Reg,
        arguments: [Reg; 3],
        lanes: u32,
    },
    Call(Invocation),
    Return {
        from: Reg,
        cells: u32,
    },
    Jump {
        edge: u32,
    },
    Branch {
        condition: Reg,
        then: u32,
        otherwise: u32,
    },
    /// The cases are sorted.
    Switch {
        condition: Operand,
        cases: Box<[(Int, u32)]>,
        default: u32,
    },
    /// Each label with its edge.
    IndirectJump {
        address: Reg,
        targets: Box<[(u32, u32)]>,
    },
    Undefined(&'static str),
    /// The bundle `align` of `llvm.assume`.
    AssumeAligned {
        pointer: Reg,
        align: Reg,
        offset: Operand,
    },
    /// Starts to hold a call to its promises about memory.
    Watch(Arc<CallPromise>),
    EndWatch {
        result: Reg,
        cells: u32,
    },
    /// Announces an access that has alias scopes.
    Scoped {
        pointer: Reg,
        size: Reg,
        access: Access,
        scopes: Arc<Scopes>,
    },
    /// These scopes begin anew, or all if there are none.
    ForgetScopes(Box<[Md]>),
    /// The result must equal the parameter that is marked `returned`.
    Returned {
        result: Reg,
        parameter: Reg,
        cells: u32,
    },
    /// This step and those below are only in code that is loaded for the checker. Denormals may become zeros.
    Flush {
        value: Operand,
        lanes: u32,
    },
    Round(Box<Rounded>),
    /// The value is one of many that LLVM allows.
    Loosen {
        reg: Reg,
        cells: u32,
        unless_zero: bool,
    },
    /// What follows may differ from what LLVM allows, for the reason named.
    Approximation(&'static str),
    Unsupported(Box<str>),
}

/// A frame holds the arguments, then the instructions' results, then the constants.
#[derive(Default)]
pub(crate) struct Code {
    pub steps: Vec<Step>,
    /// One for each step.
    pub shortcuts: Vec<Shortcut>,
    /// The instruction that each step belongs to.
    pub origins: Vec<Inst>,
    pub edges: Vec<Edge>,
    /// Single cells, as (to, from).
    pub moves: Vec<(Reg, Reg)>,
    pub first_constant: Reg,
    /// Copied into each frame. Scratch registers are among them.
    pub constants: Vec<Cell>,
    pub registers: FxHashMap<Value, Reg>,
    pub will_return: bool,
    pub must_progress: bool,
    pub calls_that_will_return: FxHashSet<Inst>,
    /// The steps of their blocks, in order.
    pub loops_that_must_end: Vec<std::ops::Range<usize>>,
    /// Volatile and atomic accesses, and whatever else counts as progress.
    pub signals: FxHashSet<Inst>,
}

impl Code {
    pub fn frame_cells(&self) -> usize {
        self.first_constant as usize + self.constants.len()
    }
}

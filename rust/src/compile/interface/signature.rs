//! What a function takes and returns, in a form that outlives the module.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{CForm, ElementType};
use crate::ir::AttrKind;
use crate::ir::ndarray::Ndarray;
use crate::num::FloatFormat;

/// A type as a caller sees it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Shape {
    pub kind: ShapeKind,
    /// Present if it is the struct of an `ndarray_type`.
    pub array: Option<Ndarray>,
    /// The bytes a value takes in memory, padding included.
    pub size: usize,
    pub align: usize,
    /// How many Python objects a value is.
    pub objects: u64,
    /// How many types it is, written out.
    pub(super) types: u32,
    /// The type in LLVM's words, for messages.
    pub text: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ShapeKind {
    Void,
    Int(u32),
    Float(FloatFormat),
    Pointer,
    /// Lanes are packed bit by bit, without padding.
    Vector(Arc<Shape>, usize),
    Array(Arc<Shape>, usize),
    /// Each field with its offset.
    Struct(Vec<(usize, Arc<Shape>)>),
}

impl Shape {
    /// The width of a scalar; 0 for anything else.
    pub fn bits(&self) -> u32 {
        match self.kind {
            ShapeKind::Int(bits) => bits,
            ShapeKind::Float(format) => format.bits(),
            ShapeKind::Pointer => usize::BITS,
            _ => 0,
        }
    }

    pub fn has_pointer(&self) -> bool {
        match &self.kind {
            ShapeKind::Pointer => true,
            ShapeKind::Vector(item, _) | ShapeKind::Array(item, _) => item.has_pointer(),
            ShapeKind::Struct(fields) => fields.iter().any(|(_, field)| field.has_pointer()),
            ShapeKind::Void | ShapeKind::Int(_) | ShapeKind::Float(_) => false,
        }
    }

    pub fn has_array(&self) -> bool {
        match &self.kind {
            ShapeKind::Array(item, _) => item.has_array(),
            ShapeKind::Struct(fields) => {
                self.array.is_some() || fields.iter().any(|(_, field)| field.has_array())
            }
            _ => false,
        }
    }

    /// Of the item at `index`, unless lanes are packed.
    pub fn offset_of(&self, index: usize) -> usize {
        if let ShapeKind::Struct(fields) = &self.kind {
            fields[index].0
        } else {
            index * self.item(index).size
        }
    }

    /// How many items a vector or an aggregate has.
    pub fn item_count(&self) -> Option<usize> {
        match &self.kind {
            ShapeKind::Vector(_, count) | ShapeKind::Array(_, count) => Some(*count),
            ShapeKind::Struct(fields) => Some(fields.len()),
            _ => None,
        }
    }

    /// Whether it is a vector whose lanes lie closer than an array's items would.
    pub(super) fn has_packed_lanes(&self) -> bool {
        matches!(&self.kind, ShapeKind::Vector(lane, _) if lane.bits() as usize != 8 * lane.size)
    }

    /// Whether the two are one type in one layout, whatever their structs but those of arrays are named.
    pub fn is_like(&self, other: &Shape) -> bool {
        use ShapeKind::*;
        (self.size, self.array) == (other.size, other.array)
            && match (&self.kind, &other.kind) {
                (Void, Void) | (Pointer, Pointer) => true,
                (Int(a), Int(b)) => a == b,
                (Float(a), Float(b)) => a == b,
                (Vector(a, m), Vector(b, n)) | (Array(a, m), Array(b, n)) => m == n && a.is_like(b),
                (Struct(a), Struct(b)) => {
                    a.len() == b.len() && a.iter().zip(b).all(|((i, a), (j, b))| i == j && a.is_like(b))
                }
                _ => false,
            }
    }

    /// The shape of the item at `index`; a scalar is its own item.
    pub fn item(&self, index: usize) -> &Shape {
        match &self.kind {
            ShapeKind::Vector(item, _) | ShapeKind::Array(item, _) => item,
            ShapeKind::Struct(fields) => &fields[index].1,
            _ => self,
        }
    }
}

/// The buffers that a `ptr` parameter accepts.
#[derive(Debug, Serialize, Deserialize)]
pub struct BufferType {
    /// What is left of the type once its array and vector dimensions are taken off.
    pub item: Arc<Shape>,
    /// The buffer's last dimensions, outermost first.
    pub dimensions: Vec<usize>,
    /// Of a vector with padding, which the last dimension includes. A lone vector needs none.
    pub lanes: Option<usize>,
    pub align: usize,
    pub text: String,
}

/// What a parameter is to C.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub enum Role {
    Value,
    /// `byval`: the value behind it.
    Copy,
    /// `sret`: the place for the result.
    Result,
}

impl Role {
    pub fn of(has: impl Fn(AttrKind) -> bool) -> Role {
        match (has(AttrKind::ByVal), has(AttrKind::StructRet)) {
            (true, _) => Role::Copy,
            (false, true) => Role::Result,
            (false, false) => Role::Value,
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Parameter {
    /// Empty when the argument has no name.
    pub name: String,
    pub shape: Arc<Shape>,
    /// Marked `zeroext`: a callback receives it as an unsigned number.
    pub unsigned: bool,
    /// Stands for the attributes that say how it is passed; `None` if no number can.
    pub(super) passing: Option<u8>,
    /// Where the argument lies in a frame.
    pub offset: usize,
    pub buffer_type: Option<BufferType>,
    /// Where there is no `buffer_type`: the one type that the function computes with there.
    pub element_type: Option<ElementType>,
    /// Whether the function may write through this pointer or to these arrays, which rules out read-only buffers.
    pub may_write: bool,
    /// The bytes that `byval`, `sret` or `dereferenceable` promise behind this pointer.
    pub least_bytes: u64,
    /// The alignment that it promises for them.
    pub align: u64,
    pub role: Role,
}

/// An array in a result, with the parameters that it may be a view of.
#[derive(Debug, Serialize, Deserialize)]
pub struct ReturnedArray {
    pub offset: usize,
    pub parameters: Vec<usize>,
}

/// Machine code exchanges arguments through a frame: a block of memory that holds each at its
/// offset, and afterwards the result at offset 0. If there are pointers among them, two more parts follow with the
/// same layouts, where each pointer's [record](crate::compile::objects) takes its place. Zero stands for none.
#[derive(Debug, Serialize, Deserialize)]
pub struct Signature {
    pub name: String,
    /// The function type in LLVM's words.
    pub text: String,
    pub parameters: Vec<Parameter>,
    pub result: Arc<Shape>,
    pub unsigned_result: bool,
    /// One that is not listed may be a view of any buffer.
    pub returned_arrays: Vec<ReturnedArray>,
    pub(super) result_passing: Option<u8>,
    pub is_variadic: bool,
    pub has_c_convention: bool,
    pub c_form: Option<Box<CForm>>,
    pub(super) convention: Option<u16>,
    /// A multiple of 8, as is every offset.
    pub frame_size: usize,
    /// Where those two parts start.
    pub argument_records: usize,
    pub result_records: usize,
}

impl Signature {
    #[inline]
    pub fn has_pointers(&self) -> bool {
        self.argument_records < self.frame_size
    }

    /// The result's, then each parameter's.
    pub fn shapes(&self) -> impl Iterator<Item = &Shape> {
        std::iter::once(&*self.result).chain(self.parameters.iter().map(|parameter| &*parameter.shape))
    }

    /// Whether the two have one type, and so one frame.
    pub fn is_like(&self, other: &Signature) -> bool {
        (self.parameters.len(), self.is_variadic) == (other.parameters.len(), other.is_variadic)
            && self.shapes().zip(other.shapes()).all(|(a, b)| a.is_like(b))
    }

    /// Whether two that are alike also agree on the convention, and on the attributes that change it.
    pub fn is_passed_like(&self, other: &Signature) -> bool {
        let agree = |a: Option<u8>, b: Option<u8>| a.is_some() && a == b;
        self.convention == other.convention
            && agree(self.result_passing, other.result_passing)
            && self.parameters.iter().zip(&other.parameters).all(|(a, b)| agree(a.passing, b.passing))
    }
}

//! All that a run depends on, as plain data: arguments, memory, and what unknown functions do.

use crate::interp::RoundingMode;
use crate::ir::fold::Scalar;

/// One lane of a value: a scalar, alone or inside a vector or an aggregate.
#[derive(Clone, PartialEq, Debug)]
pub enum Given {
    /// An integer, a float, or poison of any type.
    Scalar(Scalar),
    Undef,
    Pointer(Pointer),
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Pointer {
    pub base: Base,
    /// It may lead outside the object.
    pub offset: i64,
}

/// What a pointer is based on.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Base {
    /// No object. The offset is the address.
    Null,
    /// An index into `Input::objects`.
    Object(usize),
    /// A variable or function that the modules export or declare.
    Global(Vec<u8>),
    /// Only in an `Answer`: the call's argument with this index.
    Argument(usize),
    /// Only in an `Answer`: a stack slot or heap block, numbered as unknown functions came to see them.
    Local(usize),
}

impl Pointer {
    pub const NULL: Pointer = Pointer { base: Base::Null, offset: 0 };
}

#[derive(Clone, PartialEq, Default, Debug)]
pub struct Contents {
    pub bytes: Vec<u8>,
    /// Stored over the bytes in order, each at its offset. Poison and `undef` take one byte.
    pub values: Vec<(u64, Given)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ObjectKind {
    /// Writable, but not to be freed.
    Plain,
    ReadOnly,
    /// From `malloc`.
    Heap,
    /// A heap block that nothing points to until a call with a `noalias` result returns it.
    Fresh,
    /// An unknown function, of whatever type it is called with.
    Function,
}

/// Memory of the caller's. It has the same address in both runs.
#[derive(Clone, PartialEq, Debug)]
pub struct Object {
    /// Objects may touch, but not overlap each other or `Object::RESERVED`.
    pub address: u64,
    pub kind: ObjectKind,
    /// The object is as long as the bytes.
    pub contents: Contents,
}

impl Object {
    /// Where the interpreter puts variables, stack slots and heap blocks.
    pub const RESERVED: std::ops::Range<u64> = 0x1_0000..0x2000_0000;
    pub const MOST_BYTES: u64 = 1 << 20;

    /// An address that suits the object with this index, aligned to `MOST_BYTES`.
    pub fn usual_address(index: usize) -> u64 {
        Object::RESERVED.end + 2 * Object::MOST_BYTES * (index as u64 + 1)
    }
}

/// What one call of an unknown function does. Whatever its attributes forbid is left out.
#[derive(Clone, PartialEq, Default, Debug)]
pub struct Answer {
    /// Lanes that are missing are zero.
    pub result: Vec<Given>,
    /// If not zero, this is first xored into each byte of data that the call may write.
    pub flips: u8,
    /// Poison and `undef` take one byte.
    pub writes: Vec<(Pointer, Given)>,
    pub frees: Vec<Pointer>,
    pub never_returns: bool,
}

/// A call of one of the module's exported functions, which may write or show internal variables.
#[derive(Clone, PartialEq, Debug)]
pub struct OtherCall {
    /// `None` for the function that is being checked.
    pub function: Option<Vec<u8>>,
    pub arguments: Vec<Given>,
}

/// How a run decides what LLVM leaves open: `freeze`, each use of `undef`, a NaN's bits.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Decisions {
    /// Seed 0 takes zeros, 1 takes ones, and the others a mixture.
    Seeded(u64),
    /// One number for each choice of up to 64 bits, in the order of the run, and then zeros.
    Scripted(Vec<u64>),
}

impl Default for Decisions {
    fn default() -> Decisions {
        Decisions::Seeded(0)
    }
}

#[derive(Clone, PartialEq, Default, Debug)]
pub struct Input {
    /// The lanes of all parameters, in order. For a variadic function, a pointer to the other arguments may follow.
    pub arguments: Vec<Given>,
    pub objects: Vec<Object>,
    /// Stored over the start of exported or declared variables. The rest is the initialiser, or zeros.
    pub variables: Vec<(Vec<u8>, Contents)>,
    /// One for each call of an unknown function that the source makes, in order; then default ones.
    pub answers: Vec<Answer>,
    pub calls_before: Vec<OtherCall>,
    pub calls_after: Vec<OtherCall>,
    pub target_decisions: Decisions,
    /// It bears only on constrained floating point.
    pub rounding: RoundingMode,
}

impl Input {
    /// Keeps only these bytes of an object, where they are.
    pub(super) fn cut_object(&mut self, index: usize, kept: std::ops::Range<usize>) {
        let (object, start) = (&mut self.objects[index], kept.start as u64);
        object.address += start;
        object.contents.bytes = object.contents.bytes[kept].to_vec();
        object.contents.values.retain(|it| it.0 >= start);
        object.contents.values.iter_mut().for_each(|it| it.0 -= start);
        self.for_each_pointer(|it| {
            it.offset -= if it.base == Base::Object(index) { start as i64 } else { 0 }
        });
    }

    pub(super) fn for_each_pointer(&mut self, mut visit: impl FnMut(&mut Pointer)) {
        let mut values: Vec<&mut Given> = self.arguments.iter_mut().collect();
        let contents = self
            .objects
            .iter_mut()
            .map(|it| &mut it.contents)
            .chain(self.variables.iter_mut().map(|it| &mut it.1));
        values.extend(contents.flat_map(|it| &mut it.values).map(|it| &mut it.1));
        values.extend(
            self.calls_before.iter_mut().chain(&mut self.calls_after).flat_map(|it| &mut it.arguments),
        );
        for answer in &mut self.answers {
            answer.frees.iter_mut().for_each(&mut visit);
            values.extend(&mut answer.result);
            for (pointer, given) in &mut answer.writes {
                visit(pointer);
                values.push(given);
            }
        }
        for given in values {
            if let Given::Pointer(pointer) = given {
                visit(pointer);
            }
        }
    }
}

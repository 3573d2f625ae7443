//! The register or the place on the stack of each argument.

use smallvec::SmallVec;

use super::{Convention, FLOAT_REGISTERS, is_integer};
use crate::compile::attributes::Attributes;
use crate::ir::*;

/// The attribute on the first carrier of an array, which AArch64 keeps together. Its value is the number of
/// carriers, the bytes of each, and their alignment on the stack.
pub const BLOCK: &str = "irpy-block";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Integer,
    Float,
    /// `x86_fp80`, or the copy that `byval` makes.
    Memory,
    /// `sret`, where it has a register of its own.
    ResultAddress,
}

#[derive(Clone, Copy)]
pub struct Parameter {
    pub ty: Type,
    pub size: u64,
    /// Whether what is passed is a copy of the `size` bytes that it points to.
    pub is_copied: bool,
    /// `Some(true)` for `signext`, and `Some(false)` for `zeroext`.
    pub extension: Option<bool>,
    pub align: u64,
    class: Class,
    /// How many parameters, from this one on, form a block; or 0.
    block: usize,
}

impl Parameter {
    pub fn plain(ctx: &Context, ty: Type) -> Self {
        let size: u64 = match ctx[ty].kind {
            TypeKind::Pointer(_) => 8,
            _ => ctx.primitive_bits(ty).div_ceil(8).next_power_of_two(),
        };
        let class = match ty {
            Type::X86_FP80 => Class::Memory,
            _ if is_integer(ctx, ty) => Class::Integer,
            _ => Class::Float,
        };
        Parameter { ty, size, is_copied: false, extension: None, class, align: size, block: 0 }
    }

    /// The parameters of a function or the arguments of a call, which are all carriers.
    pub fn all_of(
        ctx: &Context,
        layout: &DataLayout,
        convention: Convention,
        owner: Value,
    ) -> SmallVec<[Parameter; 6]> {
        let attributes = Attributes::of(ctx, owner);
        let describe = |(index, ty)| {
            let mut it = Parameter::plain(ctx, ty);
            for attribute in attributes.all_of_parameter(index) {
                match *attribute {
                    Attribute::Flag(AttrKind::SExt) => it.extension = Some(true),
                    Attribute::Flag(AttrKind::ZExt) => it.extension = Some(false),
                    Attribute::Type(AttrKind::StructRet, _) if !convention.is_x86() => {
                        it.class = Class::ResultAddress;
                    }
                    Attribute::Type(AttrKind::ByVal, copied) => {
                        let stated = [AttrKind::StackAlignment, AttrKind::Alignment]
                            .into_iter()
                            .find_map(|kind| attributes.parameter(index, kind)?.int());
                        it.align = stated.unwrap_or_else(|| layout.align_of(ctx, copied).bytes());
                        (it.class, it.is_copied, it.size) =
                            (Class::Memory, true, layout.size_of(ctx, copied));
                    }
                    Attribute::String { ref key, ref value } if **key == *BLOCK.as_bytes() => {
                        if let Some([count, size, align]) = three_numbers(value) {
                            (it.block, it.size, it.align) = (count as usize, size, align);
                        }
                    }
                    // `boundary` has refused the others that would move it.
                    _ => {}
                }
            }
            it
        };
        match owner.as_global() {
            Some(function) => {
                ctx.signature_of(function).params.iter().copied().enumerate().map(describe).collect()
            }
            None => {
                let arguments = ctx.call_args(owner.as_inst().expect("a call"));
                arguments.iter().map(|&it| ctx.type_of(it)).enumerate().map(describe).collect()
            }
        }
    }

    fn registers(&self) -> u8 {
        if self.ty == Type::I128 { 2 } else { 1 }
    }
}

fn three_numbers(text: &[u8]) -> Option<[u64; 3]> {
    let numbers = str::from_utf8(text).ok()?.split(' ').map(|it| it.parse().ok().filter(|&it| it > 0));
    numbers.collect::<Option<Vec<u64>>>()?.try_into().ok()
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Place {
    /// The number among the integer registers for arguments. An `i128` takes the next too.
    Integer(u8),
    Float(u8),
    ResultAddress,
    /// From the stack pointer at the call.
    Stack {
        offset: u64,
        size: u64,
    },
}

pub struct Placement {
    pub places: SmallVec<[Place; 6]>,
    /// How many registers are used or skipped.
    pub integers: u8,
    pub floats: u8,
    pub stack_bytes: u64,
    /// What the stack pointer must be aligned to.
    pub stack_align: u64,
    convention: Convention,
}

impl Placement {
    /// Those from `fixed` on are variadic. Win64 has no placement here, as Cranelift's own is right.
    pub fn new(convention: Convention, parameters: &[Parameter], fixed: usize) -> Self {
        let places = SmallVec::new();
        let mut this =
            Placement { places, integers: 0, floats: 0, stack_bytes: 0, stack_align: 16, convention };
        while let rest @ [first, ..] = &parameters[this.places.len()..] {
            let is_variadic = this.places.len() >= fixed;
            match first.block.min(rest.len()) {
                0 => this.place_one(first, is_variadic),
                count => this.place_block(&rest[..count], is_variadic),
            }
        }
        this
    }

    /// The next register of the class, and how many there are.
    fn counter(&mut self, class: Class) -> (&mut u8, u8) {
        match class {
            Class::Integer => (&mut self.integers, self.convention.integer_registers()),
            Class::Float | Class::Memory | Class::ResultAddress => (&mut self.floats, FLOAT_REGISTERS),
        }
    }

    /// Gives registers to all of `members`, or to none.
    fn take_registers(&mut self, members: &[Parameter], is_variadic: bool) -> bool {
        let (class, is_x86) = (members[0].class, self.convention.is_x86());
        if class == Class::Memory || (is_variadic && self.convention == Convention::Apple) {
            return false;
        }
        let needed: usize = members.iter().map(|it| usize::from(it.registers())).sum();
        let (next, limit) = self.counter(class);
        if usize::from(*next) + needed > limit.into() {
            // On AArch64 no later argument may take what is left.
            *next = if is_x86 { *next } else { limit };
            return false;
        }
        for member in members {
            let next = self.counter(class).0;
            let number = std::mem::replace(next, *next + member.registers());
            self.places.push(if class == Class::Integer {
                Place::Integer(number)
            } else {
                Place::Float(number)
            });
        }
        true
    }

    fn take_stack(&mut self, size: u64, align: u64) {
        let offset = self.stack_bytes.next_multiple_of(align);
        self.places.push(Place::Stack { offset, size });
        (self.stack_bytes, self.stack_align) = (offset.saturating_add(size), self.stack_align.max(align));
    }

    fn least_slot(&self, is_variadic: bool) -> u64 {
        if self.convention == Convention::Apple && !is_variadic { 1 } else { 8 }
    }

    fn place_one(&mut self, parameter: &Parameter, is_variadic: bool) {
        if parameter.class == Class::ResultAddress {
            return self.places.push(Place::ResultAddress);
        }
        if parameter.ty == Type::I128 && self.convention == Convention::Aapcs {
            self.integers = self.integers.next_multiple_of(2);
        }
        if !self.take_registers(std::slice::from_ref(parameter), is_variadic) {
            let least = if parameter.is_copied { 8 } else { self.least_slot(is_variadic) };
            self.take_stack(parameter.size.max(1).next_multiple_of(least), parameter.align.max(least));
        }
    }

    fn place_block(&mut self, members: &[Parameter], is_variadic: bool) {
        if !self.take_registers(members, is_variadic) {
            let Parameter { size, align, .. } = members[0];
            self.take_stack(size, align.min(16).max(self.least_slot(is_variadic)));
            members[1..].iter().for_each(|_| self.take_stack(size, 1));
        }
    }
}

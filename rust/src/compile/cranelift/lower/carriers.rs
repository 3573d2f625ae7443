//! Moves arguments and results between values and their places.
//!
//! Cranelift is told only of whole registers and of words on the stack, in an order that makes its own
//! placement agree with `passing`'s.

use cranelift_codegen::ir::{self as clif, AbiParam, ArgumentPurpose, InstBuilder, types};
use cranelift_codegen::isa::CallConv;
use smallvec::{SmallVec, smallvec};

use super::memory::PLAIN;
use super::{Lowering, machine_type};
use crate::compile::passing::{Convention, Parameter, Place, Placement, ResultPlace, place_results};
use crate::ir::*;

pub(super) type Values = SmallVec<[clif::Value; 8]>;

/// Cranelift's parameters, each with its value.
#[derive(Default)]
pub(super) struct Outgoing {
    pub parameters: Vec<AbiParam>,
    pub values: Values,
}

/// The carriers of a result, and where they go.
#[derive(Default, Clone)]
pub(super) struct Results {
    pub types: SmallVec<[Type; 2]>,
    pub places: SmallVec<[ResultPlace; 2]>,
}

impl Results {
    pub fn new(ctx: &Context, convention: Convention, stated: CallingConvention, ty: Type) -> Self {
        let types: SmallVec<[Type; 2]> = match ctx.struct_body(ty) {
            Some(body) => body.fields.iter().copied().collect(),
            None if ty == Type::VOID => SmallVec::new(),
            None => smallvec![ty],
        };
        let places = place_results(ctx, convention, stated, &types).expect("a legal result");
        Results { types, places }
    }

    /// On x86-64, only Cranelift's `tail` convention reaches past `xmm1`.
    pub fn needs_tail_convention(&self, convention: Convention) -> bool {
        convention == Convention::SystemV && self.places.contains(&ResultPlace::Float(2))
    }

    /// Cranelift's results, and the index among them of each register.
    pub fn registers(
        &self,
        ctx: &Context,
        call_conv: CallConv,
    ) -> (Vec<AbiParam>, impl Fn(ResultPlace) -> usize + use<>) {
        // The `tail` convention has `rcx` before `rdx`.
        let order = move |number: u8| match (call_conv, number) {
            (CallConv::Tail, 1 | 2) => 3 - usize::from(number),
            _ => number.into(),
        };
        let (mut registers, mut floats) = (Vec::new(), SmallVec::<[AbiParam; 2]>::new());
        for (&ty, &place) in self.types.iter().zip(&self.places) {
            match place {
                ResultPlace::Integer(first) => {
                    for index in (first..=first + u8::from(ty == Type::I128)).map(order) {
                        registers.resize(registers.len().max(index + 1), AbiParam::new(types::I64));
                        if machine_type(ctx, ty).bits() <= 32 {
                            registers[index] = AbiParam::new(types::I32);
                        }
                    }
                }
                ResultPlace::Float(_) => floats.push(AbiParam::new(machine_type(ctx, ty))),
                ResultPlace::X87 => {}
            }
        }
        let integers = registers.len();
        registers.extend(floats);
        let index = move |place| match place {
            ResultPlace::Integer(number) => order(number),
            ResultPlace::Float(number) => integers + usize::from(number),
            ResultPlace::X87 => unreachable!("Cranelift knows no such register"),
        };
        (registers, index)
    }
}

pub(super) fn call_conv(convention: Convention) -> CallConv {
    match convention {
        Convention::SystemV | Convention::Aapcs => CallConv::SystemV,
        Convention::Win64 => CallConv::WindowsFastcall,
        Convention::Apple => CallConv::AppleAarch64,
    }
}

pub(super) fn result_address() -> AbiParam {
    AbiParam::special(types::I64, ArgumentPurpose::StructReturn)
}

impl Lowering<'_> {
    pub(super) fn machine_type_of(&self, value: clif::Value) -> clif::Type {
        self.builder.func.dfg.value_type(value)
    }

    pub(super) fn add_outgoing(&self, outgoing: &mut Outgoing, value: clif::Value) {
        outgoing.parameters.push(AbiParam::new(self.machine_type_of(value)));
        outgoing.values.push(value);
    }

    /// A small integer as `signext` or `zeroext` wants it. Any other value stays.
    pub(super) fn extended(&mut self, value: clif::Value, ty: Type, extension: Option<bool>) -> clif::Value {
        match (ty, extension) {
            (Type::I1, Some(true)) => {
                let bit = self.resize(value, types::I32, false);
                self.builder.ins().ineg(bit)
            }
            (Type::I1, _) => self.resize(value, types::I32, false),
            (Type::I8 | Type::I16, Some(signed)) => self.resize(value, types::I32, signed),
            _ => value,
        }
    }

    /// A carrier from the register or slot that it came in. Only bit 0 of an `i1` counts, short of `zeroext`.
    pub(super) fn arrived(&mut self, value: clif::Value, ty: Type, extension: Option<bool>) -> clif::Value {
        let machine = machine_type(self.ctx, ty);
        let value = if machine.is_int() { self.resize(value, machine, false) } else { value };
        if ty == Type::I1 && extension != Some(false) {
            self.builder.ins().band_imm_u(value, 1)
        } else {
            value
        }
    }

    /// The bits of a value as one or two `i64`s, the least significant first.
    pub(super) fn words_of(&mut self, value: clif::Value) -> SmallVec<[clif::Value; 2]> {
        match self.machine_type_of(value) {
            types::I128 => <[clif::Value; 2]>::from(self.builder.ins().isplit(value)).into(),
            ty if ty.is_vector() => {
                let pair = self.reinterpret(value, types::I64X2);
                [0, 1].map(|lane| self.builder.ins().extractlane(pair, lane)).into()
            }
            ty => {
                let bits = self.reinterpret(value, ty.as_int());
                smallvec![self.resize(bits, types::I64, false)]
            }
        }
    }

    /// The arguments that go in registers. With `fills`, no integer register is left, so that words added
    /// afterwards go on the stack.
    pub(super) fn register_arguments(
        &mut self,
        convention: Convention,
        placement: &Placement,
        values: &[clif::Value],
        fills: bool,
    ) -> Outgoing {
        let count = if fills { convention.integer_registers() } else { placement.integers };
        let mut integers: SmallVec<[Option<clif::Value>; 8]> = smallvec![None; count.into()];
        let mut outgoing = Outgoing::default();
        for (&place, &value) in placement.places.iter().zip(values) {
            match place {
                Place::Integer(number) if self.machine_type_of(value) == types::I128 => {
                    let (low, high) = self.builder.ins().isplit(value);
                    integers[number.into()..][..2].copy_from_slice(&[Some(low), Some(high)]);
                }
                Place::Integer(number) => integers[usize::from(number)] = Some(value),
                Place::Float(_) => self.add_outgoing(&mut outgoing, value),
                Place::ResultAddress => {
                    outgoing.parameters.push(result_address());
                    outgoing.values.push(value);
                }
                Place::Stack { .. } => {}
            }
        }
        for value in integers {
            let value = value.unwrap_or_else(|| self.with_bits(types::I64, 0));
            self.add_outgoing(&mut outgoing, value);
        }
        outgoing
    }

    /// Adds the arguments that go on the stack, word by word. Returns how many bytes that makes.
    pub(super) fn add_stack_arguments(
        &mut self,
        outgoing: &mut Outgoing,
        parameters: &[Parameter],
        placement: &Placement,
        values: &[clif::Value],
    ) -> u32 {
        let mut end = 0u64;
        for ((parameter, &place), &value) in parameters.iter().zip(&placement.places).zip(values) {
            let Place::Stack { offset, size } = place else { continue };
            while end + 8 <= offset {
                let padding = self.with_bits(types::I64, 0);
                self.add_outgoing(outgoing, padding);
                end += 8;
            }
            // Cranelift copies whole words, which may be more than is there.
            if parameter.is_copied && self.is_x86() && parameter.size > 64 {
                let whole = parameter.size / 8 * 8;
                let purpose = ArgumentPurpose::StructArgument(whole as u32);
                outgoing.parameters.push(AbiParam::special(types::I64, purpose));
                outgoing.values.push(value);
                self.add_copied_words(outgoing, value, whole, parameter.size, size);
            } else if parameter.is_copied {
                self.add_copied_words(outgoing, value, 0, parameter.size, size);
            } else {
                let mut words = self.words_of(value);
                if size < 8 {
                    words[0] = self.builder.ins().band_imm_u(words[0], (1 << (8 * size)) - 1);
                }
                if offset < end {
                    let shifted = self.builder.ins().ishl_imm_u(words.remove(0), (offset % 8 * 8) as i64);
                    let shared = outgoing.values.last_mut().expect("the word that it shares");
                    *shared = self.builder.ins().bor(*shared, shifted);
                }
                words.into_iter().for_each(|word| self.add_outgoing(outgoing, word));
            }
            end = (offset + size).next_multiple_of(8);
        }
        end as u32
    }

    /// Adds the words from `start` to `room` of what lies at `address`, and reads nothing past `size`.
    fn add_copied_words(
        &mut self,
        outgoing: &mut Outgoing,
        address: clif::Value,
        start: u64,
        size: u64,
        room: u64,
    ) {
        for at in (start..room).step_by(8) {
            let (mut word, mut done) = (self.with_bits(types::I64, 0), 0);
            for ty in [types::I64, types::I32, types::I16, types::I8] {
                if done + u64::from(ty.bytes()) <= (size - at).min(8) {
                    let piece = self.builder.ins().load(ty, PLAIN, address, (at + done) as i32);
                    let piece = self.resize(piece, types::I64, false);
                    let piece = self.builder.ins().ishl_imm_u(piece, 8 * done as i64);
                    word = self.builder.ins().bor(word, piece);
                    done += u64::from(ty.bytes());
                }
            }
            self.add_outgoing(outgoing, word);
        }
    }

    /// Writes the arguments that go on the stack of x86-64 to a new slot, and gives its address.
    pub(super) fn stack_image(
        &mut self,
        parameters: &[Parameter],
        placement: &Placement,
        values: &[clif::Value],
    ) -> clif::Value {
        let slot = self.stack_slot(placement.stack_bytes, Align::dividing(16));
        let image = self.fetch(slot);
        for ((parameter, &place), &value) in parameters.iter().zip(&placement.places).zip(values) {
            let Place::Stack { offset, .. } = place else { continue };
            let to = self.builder.ins().iadd_imm_u(image, offset as i64);
            if parameter.is_copied {
                self.copy_bytes(to, value, parameter.size);
            } else {
                self.builder.ins().store(PLAIN, value, to, 0);
            }
        }
        image
    }
}

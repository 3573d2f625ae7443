//! A function's own side of a call: its arguments, its `va_list` and its results.

use cranelift_codegen::ir::{self as clif, AbiParam, InstBuilder, types};
use cranelift_codegen::isa::CallConv;
use smallvec::{SmallVec, smallvec};

use super::carriers::{Results, Values, call_conv, result_address};
use super::memory::PLAIN;
use super::stubs::Stub;
use super::wide_floats::x87_format;
use super::{Lowered, Lowering, machine_type};
use crate::compile::attributes::Attributes;
use crate::compile::passing::{Convention, FLOAT_REGISTERS, Parameter, Place, Placement, ResultPlace};
use crate::ir::*;
use crate::transform::cloning::is_musttail;

/// From the frame pointer to the arguments on the stack: the saved frame pointer and the return address.
const FRAME_RECORD: u64 = 16;

/// What the function's start has learnt, for its returns and its `va_start`s.
#[derive(Default)]
pub(super) struct Entry {
    results: Results,
    extension: Option<bool>,
    /// The `sret` argument, which x86-64 also returns.
    returned_address: Option<Value>,
    variadic: Option<Variadic>,
    /// What its arguments take on the stack.
    pub stack_bytes: u64,
}

#[derive(Clone, Copy)]
struct Variadic {
    convention: Convention,
    /// All the integer registers for arguments, then all the vector registers.
    saved: clif::StackSlot,
    /// What the fixed arguments take.
    integers: u8,
    floats: u8,
    stack_bytes: u64,
}

pub(super) fn result_extension(attributes: Attributes<'_>) -> Option<bool> {
    let has = |kind| attributes.result(kind).is_some();
    if has(AttrKind::SExt) { Some(true) } else { has(AttrKind::ZExt).then_some(false) }
}

impl Lowering<'_> {
    /// Makes the signature, and fills the start of the entry block, which is the current one.
    pub(super) fn enter(&mut self, function: Global, block: clif::Block) {
        let (ctx, stated) = (self.ctx, self.ctx[function].props.calling_convention);
        let (convention, attributes) =
            (self.convention().with(stated), Attributes::of_function(ctx, function));
        let mut result = ctx.signature_of(function).ret;
        self.entry.extension = result_extension(attributes);
        if convention.is_x86() {
            let index = (0..2).find(|&index| attributes.parameter(index, AttrKind::StructRet).is_some());
            self.entry.returned_address = index.map(|index| ctx[function].arguments[index].into());
            result = if index.is_some() { Type::PTR } else { result };
        }
        self.entry.results = Results::new(ctx, convention, stated, result);
        // With no parameter on the stack, `tail` differs from System V only in the order of the results.
        let is_tail = self.entry.results.needs_tail_convention(convention)
            || (convention == Convention::SystemV
                && ctx.function_insts(function).any(|it| is_musttail(ctx, it)));
        let mut signature =
            clif::Signature::new(if is_tail { CallConv::Tail } else { call_conv(convention) });
        signature.returns = self.entry.results.registers(ctx, signature.call_conv).0;
        self.builder.func.signature = signature;
        let parameters = Parameter::all_of(ctx, self.layout, convention, function.into());
        let values = match convention {
            Convention::Win64 => self.receive_in_order(block, &parameters),
            _ => self.receive(block, convention, &parameters, ctx.signature_of(function).vararg),
        };
        for (&argument, value) in ctx[function].arguments.iter().zip(values) {
            self.define(argument.into(), Lowered::Value(value));
        }
    }

    fn add_parameter(&mut self, block: clif::Block, parameter: AbiParam) -> clif::Value {
        self.builder.func.signature.params.push(parameter);
        self.builder.append_block_param(block, parameter.value_type)
    }

    fn receive_in_order(&mut self, block: clif::Block, parameters: &[Parameter]) -> Values {
        let ctx = self.ctx;
        let add = |it: &Parameter| self.add_parameter(block, AbiParam::new(machine_type(ctx, it.ty)));
        let values: Values = parameters.iter().map(add).collect();
        parameters.iter().zip(values).map(|(it, value)| self.arrived(value, it.ty, it.extension)).collect()
    }

    fn receive(
        &mut self,
        block: clif::Block,
        convention: Convention,
        parameters: &[Parameter],
        is_variadic: bool,
    ) -> Values {
        let placement = Placement::new(convention, parameters, parameters.len());
        self.entry.stack_bytes = placement.stack_bytes;
        let (integers, floats) = match is_variadic {
            true => (convention.integer_registers(), FLOAT_REGISTERS),
            false => (placement.integers, placement.floats),
        };
        let mut kinds: SmallVec<[clif::Type; 16]> = smallvec![types::I64; integers.into()];
        kinds.resize((integers + floats).into(), types::I8X16);
        let register = |place| match place {
            Place::Integer(number) => Some(usize::from(number)),
            Place::Float(number) => Some(usize::from(integers + number)),
            Place::ResultAddress | Place::Stack { .. } => None,
        };
        for (parameter, &place) in parameters.iter().zip(&placement.places) {
            if let Some(index) = register(place).filter(|_| parameter.ty != Type::I128) {
                kinds[index] = machine_type(self.ctx, parameter.ty);
            }
        }
        let registers: Values =
            kinds.iter().map(|&ty| self.add_parameter(block, AbiParam::new(ty))).collect();
        let has_address = placement.places.contains(&Place::ResultAddress);
        let address = has_address.then(|| self.add_parameter(block, result_address()));
        if is_variadic {
            self.save_registers(convention, &placement, &registers);
        }
        let fetch = |(parameter, &place): (&Parameter, &Place)| {
            let value = match (place, register(place)) {
                (_, Some(index)) if parameter.ty == Type::I128 => {
                    self.builder.ins().iconcat(registers[index], registers[index + 1])
                }
                (_, Some(index)) => registers[index],
                (Place::Stack { offset, size }, _) => self.fetch_from_stack(parameter, offset, size),
                _ => address.expect("it has that place"),
            };
            self.arrived(value, parameter.ty, parameter.extension)
        };
        parameters.iter().zip(&placement.places).map(fetch).collect()
    }

    /// The address of the function's own arguments on the stack, `offset` bytes in.
    pub(super) fn incoming_address(&mut self, offset: u64) -> clif::Value {
        let frame = self.builder.ins().get_frame_pointer(types::I64);
        self.builder.ins().iadd_imm_u(frame, (FRAME_RECORD + offset) as i64)
    }

    fn fetch_from_stack(&mut self, parameter: &Parameter, offset: u64, size: u64) -> clif::Value {
        let address = self.incoming_address(offset);
        match machine_type(self.ctx, parameter.ty) {
            // No caller on AArch64 aligns the stack further than 16 bytes.
            _ if parameter.is_copied && !self.is_x86() && parameter.align > 16 => {
                let slot = self.stack_slot(parameter.size, Align::dividing(parameter.align));
                let copy = self.fetch(slot);
                self.copy_bytes(copy, address, parameter.size);
                copy
            }
            _ if parameter.is_copied => address,
            // A `half` in an array.
            types::F32 if size == 2 => {
                let bits = self.builder.ins().uload16(types::I32, PLAIN, address, 0);
                self.reinterpret(bits, types::F32)
            }
            ty => self.builder.ins().load(ty, PLAIN, address, 0),
        }
    }

    fn save_registers(&mut self, convention: Convention, fixed: &Placement, registers: &[clif::Value]) {
        let (integers, floats) = registers.split_at(convention.integer_registers().into());
        let size = 8 * integers.len() + 16 * floats.len();
        let data = clif::StackSlotData::new(clif::StackSlotKind::ExplicitSlot, size as u32, 4);
        let saved = self.builder.create_sized_stack_slot(data);
        let integer_places = integers.iter().zip((0..).step_by(8)).skip(fixed.integers.into());
        let float_places =
            floats.iter().zip((8 * integers.len() as i32..).step_by(16)).skip(fixed.floats.into());
        for (&value, offset) in integer_places.chain(float_places) {
            self.builder.ins().stack_store(types::I64, value, saved, offset);
        }
        let Placement { integers, floats, stack_bytes, .. } = *fixed;
        self.entry.variadic = Some(Variadic { convention, saved, integers, floats, stack_bytes });
    }

    pub(super) fn start_va_list(&mut self, list: clif::Value) {
        let Variadic { convention, saved, integers, floats, stack_bytes } =
            self.entry.variadic.expect("a variadic function");
        let (integers, floats) = (8 * i32::from(integers), 16 * i32::from(floats));
        let on_stack = self.incoming_address(stack_bytes.next_multiple_of(8));
        let [start, end_of_integers, end] = [0, 64, 192].map(|offset| {
            let start = self.builder.ins().stack_addr(types::I64, saved, 0);
            self.builder.ins().iadd_imm_u(start, offset)
        });
        let mut number = |number: i32| self.with_bits(types::I32, number as u128);
        let fields: Values = match convention {
            Convention::SystemV => smallvec![number(integers), number(48 + floats), on_stack, start],
            Convention::Aapcs => {
                smallvec![on_stack, end_of_integers, end, number(integers - 64), number(floats - 128)]
            }
            Convention::Apple | Convention::Win64 => smallvec![on_stack],
        };
        let mut offset = 0;
        for field in fields {
            self.builder.ins().store(PLAIN, field, list, offset);
            offset += self.machine_type_of(field).bytes() as i32;
        }
    }

    /// Returns the carriers of the function's result.
    pub(super) fn leave(&mut self, carriers: &[clif::Value]) {
        self.check_canary();
        let address = self.entry.returned_address.map(|address| [self.value(address)]);
        let carriers = address.as_ref().map_or(carriers, |address| address);
        let results = self.entry.results.clone();
        let (registers, index) = results.registers(self.ctx, self.builder.func.signature.call_conv);
        let mut values: SmallVec<[Option<clif::Value>; 4]> = smallvec![None; registers.len()];
        for ((&ty, &place), &value) in results.types.iter().zip(&results.places).zip(carriers).rev() {
            match place {
                ResultPlace::Integer(_) if ty != Type::I128 => {
                    let value = self.extended(value, ty, self.entry.extension);
                    values[index(place)] =
                        Some(self.resize(value, registers[index(place)].value_type, false));
                }
                ResultPlace::Integer(first) => {
                    for (word, number) in self.words_of(value).into_iter().zip(first..) {
                        values[index(ResultPlace::Integer(number))] = Some(word);
                    }
                }
                ResultPlace::Float(_) => values[index(place)] = Some(value),
                ResultPlace::X87 => drop(self.call_stub(Stub::Push(x87_format(ty)), &[value], &[])),
            }
        }
        let values: Values =
            values.into_iter().map(|it| it.unwrap_or_else(|| self.with_bits(types::I64, 0))).collect();
        self.builder.ins().return_(&values);
    }
}

//! Signatures and calls. Every calling convention of the IR becomes the platform's C convention.

use cranelift_codegen::ir::{self as clif, AbiParam, ArgumentPurpose, InstBuilder, types};
use cranelift_codegen::isa::CallConv;
use smallvec::SmallVec;

use super::control::TRAP_CODE;
use super::{Environment, Lowered, Lowering, Referent, machine_type};
use crate::compile::attributes::Attributes;
use crate::compile::data::Address;
use crate::ir::*;

/// How many integer arguments x86-64 passes in registers.
const INTEGER_REGISTERS: usize = 6;
const AARCH64_INTEGER_REGISTERS: usize = 8;

type Arguments = SmallVec<[clif::Value; 8]>;

pub(super) fn signature_of(env: Environment<'_>, function: Global) -> clif::Signature {
    let declared = env.ctx.signature(env.ctx[function].props.value_type).expect("a function");
    signature(env, declared.params.iter().copied(), declared.ret, Attributes::of_function(env.ctx, function))
}

fn signature(
    env: Environment<'_>,
    parameters: impl Iterator<Item = Type>,
    result: Type,
    attributes: Attributes<'_>,
) -> clif::Signature {
    let ctx = env.ctx;
    let extended = |ty: Type, signed: bool, unsigned: bool| match AbiParam::new(machine_type(ctx, ty)) {
        plain if plain.value_type.bits() >= 32 => plain,
        plain if unsigned || ty == Type::I1 => plain.uext(),
        plain if signed => plain.sext(),
        plain => plain,
    };
    let mut signature = clif::Signature::new(env.isa.default_call_conv());
    signature.params.extend(parameters.enumerate().map(|(index, ty)| {
        let has = |kind| attributes.parameter(index, kind).is_some();
        if let Some(copied) = attributes.copied_type(index).filter(|_| env.is_x86()) {
            let size = env.layout.size_of(ctx, copied).next_multiple_of(8);
            AbiParam::special(types::I64, ArgumentPurpose::StructArgument(size as u32))
        } else if index == 0 && result == Type::VOID && has(AttrKind::StructRet) {
            AbiParam::special(types::I64, ArgumentPurpose::StructReturn)
        } else {
            extended(ty, has(AttrKind::SExt), has(AttrKind::ZExt))
        }
    }));
    if let Some(body) = ctx.struct_body(result) {
        signature.returns.extend(body.fields.iter().map(|&field| extended(field, false, false)));
    } else if result != Type::VOID {
        let has = |kind| attributes.result(kind).is_some();
        signature.returns.push(extended(result, has(AttrKind::SExt), has(AttrKind::ZExt)));
    }
    signature
}

/// A variadic function on x86-64 expects `al` to bound the vector registers in use, which Cranelift cannot
/// set. This code sets it, then jumps to the address found `offset` bytes into the stack arguments.
pub fn variadic_trampoline(offset: u32) -> Vec<u8> {
    let (mov_eax_8, jump_via_rsp) = ([0xb8, 8, 0, 0, 0], [0xff, 0xa4, 0x24]);
    [&mov_eax_8[..], &jump_via_rsp, &(offset + 8).to_le_bytes()].concat()
}

impl Lowering<'_> {
    pub(super) fn call(&mut self, inst: Inst) -> Option<Lowered> {
        let ctx = self.ctx;
        if let Some(intrinsic) = ctx.called_intrinsic(inst) {
            return self.intrinsic(inst, intrinsic);
        }
        let Call { callee, args: given, function_type, .. } = ctx.as_call(inst).expect("a call");
        let types = given.iter().map(|&argument| ctx.type_of(argument));
        let mut signature = signature(self.env, types, ctx[inst].ty, Attributes::of_call(ctx, inst));
        let mut arguments: Arguments = given.iter().map(|&it| self.value(it)).collect();
        let declared = ctx.signature(function_type)?;
        if declared.vararg && signature.call_conv == CallConv::AppleAarch64 {
            self.move_to_stack(declared.params.len(), &mut signature, &mut arguments);
        }
        let call = match Address::of(ctx, self.layout, callee) {
            _ if self.is_x86() && declared.vararg => self.call_variadic(callee, signature, arguments),
            Some(Address { base: Some(function), offset: 0 }) => {
                self.call_target(Referent::Global(function), signature, &arguments)
            }
            _ => {
                let (signature, callee) = (self.import_signature(signature), self.value(callee));
                self.builder.ins().call_indirect(signature, callee, &arguments)
            }
        };
        match self.builder.inst_results(call) {
            &[result] if ctx.struct_body(ctx[inst].ty).is_none() => Some(Lowered::Value(result)),
            _ => Some(Lowered::Call(call)),
        }
    }

    fn intrinsic(&mut self, inst: Inst, intrinsic: Intrinsic) -> Option<Lowered> {
        use Intrinsic::*;
        match intrinsic {
            Memcpy | MemcpyInline | Memmove | Memset | MemsetInline => self.transfer(inst, intrinsic),
            Trap | Debugtrap | Ubsantrap => {
                let always = self.builder.ins().iconst(types::I8, 1);
                self.builder.ins().trapnz(always, TRAP_CODE);
            }
            Stacksave => return Some(Lowered::Value(self.builder.ins().get_stack_pointer(types::I64))),
            Frameaddress => return Some(Lowered::Value(self.builder.ins().get_frame_pointer(types::I64))),
            _ => return Some(self.compute_intrinsic(inst, intrinsic)),
        }
        None
    }

    /// Apple's AArch64 passes each variadic argument as a word on the stack, which is where integers go once
    /// the registers are full.
    fn move_to_stack(&mut self, fixed: usize, signature: &mut clif::Signature, arguments: &mut Arguments) {
        signature.params.truncate(fixed);
        let used = signature.params.iter().filter(|it| it.value_type.is_int()).count();
        let filler = self.builder.ins().iconst(types::I64, 0);
        let variadic: Arguments = arguments.drain(fixed..).collect();
        arguments.extend(std::iter::repeat_n(filler, AARCH64_INTEGER_REGISTERS.saturating_sub(used)));
        for argument in variadic {
            let ty = self.builder.func.dfg.value_type(argument);
            let bits = self.reinterpret(argument, clif::Type::int(ty.bits() as u16).expect("a legal width"));
            arguments.push(if ty.bits() < 64 { self.resize(bits, types::I64, false) } else { bits });
        }
        let types = arguments[fixed..].iter().map(|&it| self.builder.func.dfg.value_type(it));
        signature.params.extend(types.map(AbiParam::new));
    }

    /// Copies of the callee's address follow the arguments: so many that, wherever those end, one copy lies
    /// at the offset that the trampoline reads.
    fn call_variadic(
        &mut self,
        callee: Value,
        mut signature: clif::Signature,
        mut arguments: Arguments,
    ) -> clif::Inst {
        let (mut certain, mut possible) = (0, 0);
        for parameter in &signature.params {
            match parameter.purpose {
                ArgumentPurpose::StructArgument(size) => certain += size,
                _ => possible += if parameter.value_type.bytes() > 8 { 24 } else { 8 },
            }
        }
        let (callee, copies) = (self.value(callee), INTEGER_REGISTERS + possible as usize / 8 + 1);
        signature.params.extend(std::iter::repeat_n(AbiParam::new(types::I64), copies));
        arguments.extend(std::iter::repeat_n(callee, copies));
        self.call_target(Referent::Variadic(certain + possible), signature, &arguments)
    }

    pub(super) fn call_library(
        &mut self,
        name: String,
        arguments: &[clif::Value],
        result: clif::Type,
    ) -> clif::Value {
        let mut signature = clif::Signature::new(self.env.isa.default_call_conv());
        signature
            .params
            .extend(arguments.iter().map(|&it| AbiParam::new(self.builder.func.dfg.value_type(it))));
        signature.returns.push(AbiParam::new(result));
        let call = self.call_target(Referent::Library(name), signature, arguments);
        self.builder.inst_results(call)[0]
    }

    fn call_target(
        &mut self,
        target: Referent,
        signature: clif::Signature,
        arguments: &[clif::Value],
    ) -> clif::Inst {
        let key = (target, self.import_signature(signature));
        let callee = self.callees.get(&key).copied().unwrap_or_else(|| {
            let colocated = match &key.0 {
                Referent::Global(global) => self.env.near.contains(global),
                Referent::Library(_) => false,
                Referent::Variadic(_) => true,
            };
            let (name, signature) = (self.external_name(key.0.clone()), key.1);
            let callee = self.builder.import_function(clif::ExtFuncData {
                name,
                signature,
                colocated,
                patchable: false,
            });
            self.callees.insert(key, callee);
            callee
        });
        self.builder.ins().call(callee, arguments)
    }

    fn import_signature(&mut self, signature: clif::Signature) -> clif::SigRef {
        *self.signatures.entry(signature).or_insert_with_key(|it| self.builder.import_signature(it.clone()))
    }
}

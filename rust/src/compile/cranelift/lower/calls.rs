//! Calls: of the module's functions, of the C library's, and of stubs.

use cranelift_codegen::ir::{self as clif, AbiParam, InstBuilder, types};
use cranelift_codegen::isa::CallConv;
use smallvec::SmallVec;

use super::carriers::{Outgoing, Results, Values, call_conv};
use super::control::TRAP_CODE;
use super::entry::result_extension;
use super::stubs::{SAVED_BY_SETJMP, Stub};
use super::wide_floats::x87_format;
use super::{Lowered, Lowering, Referent, machine_type};
use crate::compile::attributes::Attributes;
use crate::compile::data::Address;
use crate::compile::helpers::keeps_registers;
use crate::compile::passing::{Convention, Parameter, Placement, ResultPlace, is_wide};
use crate::ir::*;

#[derive(Clone)]
pub(super) enum Callee {
    Named(Referent),
    Computed(clif::Value),
}

/// A call whose values are all carriers.
pub(super) struct Request<'a> {
    pub callee: Callee,
    pub convention: Convention,
    pub parameters: &'a [Parameter],
    pub values: Values,
    /// For a variadic callee, how many parameters it names.
    fixed: Option<usize>,
    results: Results,
    extension: Option<bool>,
}

impl Lowering<'_> {
    pub(super) fn call(&mut self, inst: Inst) -> Option<Lowered> {
        let ctx = self.ctx;
        if let Some(intrinsic) = ctx.called_intrinsic(inst) {
            return self.intrinsic(inst, intrinsic);
        }
        let Call { callee, args, function_type, .. } = ctx.as_call(inst).expect("a call");
        // An ordinary call would push the values of the loop around it out of their registers.
        if let Some(helper) =
            callee.as_global().filter(|&it| ctx.is_declaration(it) && keeps_registers(ctx.name(it)))
            && self.convention() == Convention::SystemV
            && ctx[inst].ty == Type::VOID
            && args.iter().all(|&it| matches!(ctx.type_of(it), Type::I64 | Type::PTR))
        {
            let arguments: Values = args.iter().map(|&it| self.value(it)).collect();
            self.call_plainly(Referent::Global(helper), CallConv::PreserveAll, &arguments, &[]);
            return None;
        }
        let stated = ctx.site_of(inst).calling_convention;
        let (convention, declared) = (self.convention().with(stated), ctx.signature(function_type)?);
        let parameters = Parameter::all_of(ctx, self.layout, convention, inst.into());
        let send = |(&argument, parameter): (&Value, &Parameter)| {
            let value = self.value(argument);
            self.extended(value, parameter.ty, parameter.extension)
        };
        let request = Request {
            values: args.iter().zip(&parameters).map(send).collect(),
            callee: match Address::of(ctx, self.layout, callee) {
                Some(Address { base: Some(function), offset: 0 }) => {
                    Callee::Named(Referent::Global(function))
                }
                _ => Callee::Computed(self.value(callee)),
            },
            convention,
            parameters: &parameters,
            fixed: declared.vararg.then_some(declared.params.len()),
            results: Results::new(ctx, convention, stated, ctx[inst].ty),
            extension: result_extension(Attributes::of_call(ctx, inst)),
        };
        if matches!(ctx[inst].detail, Detail::Call { tail: Some(TailKind::MustTail), .. }) {
            self.tail_call(request);
            return None;
        }
        let results = self.perform(request);
        if ctx.struct_body(ctx[inst].ty).is_none() {
            return results.first().map(|&result| Lowered::Value(result));
        }
        self.fields.insert(inst.into(), results);
        None
    }

    fn intrinsic(&mut self, inst: Inst, intrinsic: Intrinsic) -> Option<Lowered> {
        use Intrinsic::*;
        let arguments = self.ctx.call_args(inst);
        match intrinsic {
            Memcpy | MemcpyInline | Memmove | Memset | MemsetInline => self.transfer(inst, intrinsic),
            Trap | Debugtrap | Ubsantrap => {
                let always = self.builder.ins().iconst(types::I8, 1);
                self.builder.ins().trapnz(always, TRAP_CODE);
            }
            MaskedLoad => return Some(Lowered::Value(self.load_masked(inst))),
            MaskedStore => self.store_masked(inst),
            VaStart => {
                let list = self.value(arguments[0]);
                self.start_va_list(list);
            }
            // x86 keeps its caches in step by itself.
            ClearCache if self.is_x86() => {}
            ClearCache => {
                let range = [self.value(arguments[0]), self.value(arguments[1])];
                self.call_library("__clear_cache".into(), &range, types::I64);
            }
            EhSjljSetjmp => {
                let area = self.stack_slot(SAVED_BY_SETJMP, Align::dividing(8));
                let operands = [self.value(arguments[0]), self.fetch(area)];
                return Some(Lowered::Value(self.call_stub(Stub::Setjmp, &operands, &[types::I32])[0]));
            }
            EhSjljLongjmp => {
                let buffer = self.value(arguments[0]);
                self.call_stub(Stub::Longjmp, &[buffer], &[]);
            }
            Stacksave => return Some(Lowered::Value(self.builder.ins().get_stack_pointer(types::I64))),
            Frameaddress => return Some(Lowered::Value(self.builder.ins().get_frame_pointer(types::I64))),
            Returnaddress => return Some(Lowered::Value(self.builder.ins().get_return_address(types::I64))),
            GetRounding => {
                let stub = if self.is_x86() { Stub::X86Rounding } else { Stub::ArmRounding };
                return Some(Lowered::Value(self.call_stub(stub, &[], &[types::I32])[0]));
            }
            _ if is_wide(self.ctx[inst].ty) => {
                return Some(Lowered::Value(self.wide_intrinsic(inst, intrinsic)));
            }
            _ => return Some(self.compute_intrinsic(inst, intrinsic)),
        }
        None
    }

    /// Makes the call, and gives the carriers of its result.
    fn perform(&mut self, request: Request<'_>) -> Values {
        let arranged = match request.convention {
            Convention::Win64 => self.arrange_in_order(&request),
            _ => self.arrange(&request),
        };
        self.perform_arranged(&request, arranged)
    }

    pub(super) fn perform_arranged(
        &mut self,
        request: &Request<'_>,
        (callee, call_conv, outgoing): (Callee, CallConv, Outgoing),
    ) -> Values {
        let Request { ref results, extension, .. } = *request;
        let (returns, index) = results.registers(self.ctx, call_conv);
        let signature = clif::Signature { params: outgoing.parameters, returns, call_conv };
        let registers = self.emit_call(callee, signature, &outgoing.values);
        let receive = |(&ty, &place): (&Type, &ResultPlace)| match place {
            ResultPlace::Integer(first) if ty == Type::I128 => self
                .builder
                .ins()
                .iconcat(registers[index(place)], registers[index(ResultPlace::Integer(first + 1))]),
            ResultPlace::Integer(_) | ResultPlace::Float(_) => {
                self.arrived(registers[index(place)], ty, extension)
            }
            ResultPlace::X87 => {
                self.call_stub(Stub::Pop(x87_format(ty)), &[], &[machine_type(self.ctx, ty)])[0]
            }
        };
        results.types.iter().zip(&results.places).map(receive).collect()
    }

    /// A variadic function of Win64 looks for floats in the integer registers.
    fn arrange_in_order(&mut self, request: &Request<'_>) -> (Callee, CallConv, Outgoing) {
        let mut outgoing = Outgoing::default();
        for (index, &value) in request.values.iter().enumerate() {
            let (ty, is_variadic) =
                (self.machine_type_of(value), request.fixed.is_some_and(|it| index >= it));
            let value =
                if is_variadic && ty.is_float() { self.reinterpret(value, ty.as_int()) } else { value };
            self.add_outgoing(&mut outgoing, value);
        }
        (request.callee.clone(), CallConv::WindowsFastcall, outgoing)
    }

    fn arrange(&mut self, request: &Request<'_>) -> (Callee, CallConv, Outgoing) {
        let Request { convention, parameters, ref values, fixed, .. } = *request;
        let placement = Placement::new(convention, parameters, fixed.unwrap_or(parameters.len()));
        let (vectors, sets_al) = (placement.floats, fixed.is_some() && convention == Convention::SystemV);
        let uses_stack = placement.stack_bytes > 0 || sets_al;
        let needs_tail = request.results.needs_tail_convention(convention);
        // Cranelift aligns the stack no further, and expects a `tail` callee to pop its arguments.
        if uses_stack && convention == Convention::SystemV && (needs_tail || placement.stack_align > 16) {
            return self.arrange_for_relay(request, &placement);
        }
        let mut outgoing = self.register_arguments(convention, &placement, values, uses_stack);
        let offset = self.add_stack_arguments(&mut outgoing, parameters, &placement, values);
        if sets_al {
            let callee = self.callee_address(request);
            self.add_outgoing(&mut outgoing, callee);
            return (
                Callee::Named(Referent::Stub(Stub::Variadic { offset, vectors })),
                CallConv::SystemV,
                outgoing,
            );
        }
        (request.callee.clone(), if needs_tail { CallConv::Tail } else { call_conv(convention) }, outgoing)
    }

    pub(super) fn arrange_for_relay(
        &mut self,
        request: &Request<'_>,
        placement: &Placement,
    ) -> (Callee, CallConv, Outgoing) {
        let mut outgoing = self.register_arguments(request.convention, placement, &request.values, true);
        let image = self.stack_image(request.parameters, placement, &request.values);
        let callee = self.callee_address(request);
        [callee, image].into_iter().for_each(|word| self.add_outgoing(&mut outgoing, word));
        let (size, align) = (placement.stack_bytes.max(8) as u32, placement.stack_align as u32);
        let relay = Stub::Relay { size, align, vectors: placement.floats };
        (Callee::Named(Referent::Stub(relay)), CallConv::Tail, outgoing)
    }

    pub(super) fn callee_address(&mut self, request: &Request<'_>) -> clif::Value {
        match request.callee {
            Callee::Named(Referent::Global(base)) => self.address(Address { base: Some(base), offset: 0 }),
            Callee::Named(ref other) => self.symbol(other.clone(), false),
            Callee::Computed(address) => address,
        }
    }

    /// Calls a function of the C library or of the compiler's runtime, with any carriers.
    pub(super) fn call_typed(
        &mut self,
        name: String,
        arguments: &[(Type, clif::Value)],
        result: Type,
    ) -> clif::Value {
        let (ctx, convention) = (self.ctx, self.convention());
        let parameters: SmallVec<[Parameter; 3]> =
            arguments.iter().map(|it| Parameter::plain(ctx, it.0)).collect();
        self.perform(Request {
            callee: Callee::Named(Referent::Library(name)),
            convention,
            parameters: &parameters,
            values: arguments.iter().map(|it| it.1).collect(),
            fixed: None,
            results: Results::new(ctx, convention, CallingConvention::C, result),
            extension: None,
        })[0]
    }

    /// The same for a few integers and floats, which Cranelift places rightly itself.
    pub(super) fn call_library(
        &mut self,
        name: String,
        arguments: &[clif::Value],
        result: clif::Type,
    ) -> clif::Value {
        self.call_plainly(Referent::Library(name), self.env.isa.default_call_conv(), arguments, &[result])[0]
    }

    pub(super) fn call_stub(
        &mut self,
        stub: Stub,
        arguments: &[clif::Value],
        results: &[clif::Type],
    ) -> Values {
        self.call_plainly(Referent::Stub(stub), CallConv::SystemV, arguments, results)
    }

    pub(super) fn call_plainly(
        &mut self,
        target: Referent,
        call_conv: CallConv,
        arguments: &[clif::Value],
        results: &[clif::Type],
    ) -> Values {
        let params = arguments.iter().map(|&it| AbiParam::new(self.machine_type_of(it))).collect();
        let returns = results.iter().copied().map(AbiParam::new).collect();
        self.emit_call(Callee::Named(target), clif::Signature { params, returns, call_conv }, arguments)
    }

    fn emit_call(&mut self, callee: Callee, signature: clif::Signature, arguments: &[clif::Value]) -> Values {
        let signature = self.import_signature(signature);
        let call = match callee {
            Callee::Named(target) => {
                let callee = self.import_function(target, signature);
                self.builder.ins().call(callee, arguments)
            }
            Callee::Computed(address) => self.builder.ins().call_indirect(signature, address, arguments),
        };
        self.builder.inst_results(call).into()
    }

    pub(super) fn import_function(&mut self, target: Referent, signature: clif::SigRef) -> clif::FuncRef {
        let key = (target, signature);
        self.callees.get(&key).copied().unwrap_or_else(|| {
            let colocated = match &key.0 {
                Referent::Global(global) => self.env.near.contains(global),
                Referent::Library(_) => false,
                Referent::Stub(_) => true,
            };
            let name = self.external_name(key.0.clone());
            let callee = self.builder.import_function(clif::ExtFuncData {
                name,
                signature,
                colocated,
                patchable: false,
            });
            self.callees.insert(key, callee);
            callee
        })
    }

    pub(super) fn import_signature(&mut self, signature: clif::Signature) -> clif::SigRef {
        *self.signatures.entry(signature).or_insert_with_key(|it| self.builder.import_signature(it.clone()))
    }
}

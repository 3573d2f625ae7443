//! Translates one function of legal IR, as `legalize` leaves it, to Cranelift's IR.

mod arithmetic;
mod calls;
mod carriers;
mod constant_operands;
mod control;
mod entry;
mod float_selects;
mod masked;
mod memory;
mod phi_webs;
mod second_returns;
mod stack_protector;
mod stubs;
mod tail_calls;
mod vectors;
mod wide_floats;

use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use cranelift_codegen::isa::{CallConv, OwnedTargetIsa};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::analysis::Cfg;
use crate::compile::data::{self, Address};
use crate::compile::passing::{Convention, is_wide};
use crate::ir::*;
use crate::transform::cloning::is_musttail;
use crate::transform::inlining::trace_of;

pub use second_returns::calls_what_returns_twice;
pub use stubs::Stub;

/// Set in a source location of Cranelift's that is no `DILocation`, but the trace of an inlined call.
pub const TRACE_BIT: u32 = 1 << 31;

/// What a relocation points to.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Referent {
    Global(Global),
    /// A function of the C library or of the compiler's runtime.
    Library(String),
    Stub(Stub),
}

/// What all functions of a module are lowered with.
#[derive(Clone, Copy)]
pub struct Environment<'a> {
    pub ctx: &'a Context,
    pub layout: &'a DataLayout,
    pub isa: &'a OwnedTargetIsa,
    /// The globals that code reaches by a short offset.
    pub near: &'a FxHashSet<Global>,
}

impl Environment<'_> {
    fn is_x86(&self) -> bool {
        self.isa.name() == "x64"
    }
}

#[derive(Clone, Copy)]
enum Lowered {
    Value(clif::Value),
    /// An `alloca`. Its address is computed at each use, so that it holds no register.
    Slot(clif::StackSlot),
    /// A value that is loaded from a slot of its own at each use.
    Kept(clif::StackSlot, clif::Type),
    Pair(clif::Value, clif::Value),
}

struct Lowering<'a> {
    ctx: &'a Context,
    layout: &'a DataLayout,
    env: Environment<'a>,
    builder: FunctionBuilder<'a>,
    values: FxHashMap<Value, Lowered>,
    /// The results of each call that gives a struct, which `extractvalue` picks from.
    fields: FxHashMap<Value, carriers::Values>,
    /// The values that must be `Kept`.
    exposed: FxHashSet<Value>,
    entry: entry::Entry,
    /// The stack protector's word.
    canary: Option<clif::StackSlot>,
    blocks: FxHashMap<Block, clif::Block>,
    /// What the phis of an edge's second block take from its first.
    edges: FxHashMap<(Block, Block), SmallVec<[Value; 4]>>,
    /// The phis that are no parameters of their blocks, with the slots that their values come through.
    phi_slots: FxHashMap<Inst, clif::StackSlot>,
    targets: IndexSet<Referent, FxBuildHasher>,
    callees: FxHashMap<(Referent, clif::SigRef), clif::FuncRef>,
    signatures: FxHashMap<clif::Signature, clif::SigRef>,
}

/// Fills the empty `out`. The index of each of its external names is a place in the returned list.
pub fn lower(
    env: Environment<'_>,
    function: Global,
    cfg: &Cfg,
    out: &mut clif::Function,
    scratch: &mut FunctionBuilderContext,
) -> Vec<Referent> {
    let ctx = env.ctx;
    let mut this = Lowering {
        ctx,
        layout: env.layout,
        env,
        builder: FunctionBuilder::new(out, scratch),
        values: FxHashMap::default(),
        fields: FxHashMap::default(),
        exposed: match calls_what_returns_twice(ctx, function) {
            true => second_returns::exposed_values(ctx, function),
            false => FxHashSet::default(),
        },
        entry: entry::Entry::default(),
        canary: None,
        blocks: FxHashMap::default(),
        edges: FxHashMap::default(),
        phi_slots: FxHashMap::default(),
        targets: IndexSet::default(),
        callees: FxHashMap::default(),
        signatures: FxHashMap::default(),
    };
    let order = cfg.reverse_postorder();
    let cuts = phi_webs::cuts(ctx, order);
    order.iter().for_each(|&block| this.declare_block(block, &cuts));
    for &block in order {
        this.builder.switch_to_block(this.blocks[&block]);
        if block == order[0] {
            this.enter(function, this.blocks[&block]);
            this.protect_stack(function);
        }
        this.builder.set_srcloc(clif::SourceLoc::default());
        for inst in ctx.insts(block) {
            this.instruction(inst);
            if is_musttail(ctx, inst) {
                break;
            }
        }
    }
    this.builder.seal_all_blocks();
    this.builder.finalize(env.isa.frontend_config());
    this.targets.into_iter().collect()
}

/// `i1` is a byte that holds 0 or 1. A vector of `i1` exists only as the mask that a comparison makes.
fn machine_type(ctx: &Context, ty: Type) -> clif::Type {
    match ctx[ty].kind {
        TypeKind::Int(1 | 8) => types::I8,
        TypeKind::Int(16) => types::I16,
        TypeKind::Int(32) => types::I32,
        TypeKind::Int(64) | TypeKind::Pointer(_) => types::I64,
        TypeKind::Int(128) => types::I128,
        TypeKind::Float(_) if ty == Type::FLOAT => types::F32,
        TypeKind::Float(_) if ty == Type::DOUBLE => types::F64,
        TypeKind::Float(_) if is_wide(ty) => wide_floats::WIDE,
        TypeKind::Vector { element, .. } => {
            let lane = machine_type(ctx, element);
            lane.by(128 / lane.bits()).expect("a legal vector")
        }
        ref kind => unreachable!("{kind:?} was not legalised"),
    }
}

pub fn slot_for(ty: clif::Type) -> clif::StackSlotData {
    clif::StackSlotData::new(clif::StackSlotKind::ExplicitSlot, ty.bytes(), ty.bytes().ilog2() as u8)
}

fn little_endian() -> clif::MemFlagsData {
    clif::MemFlagsData::new().with_endianness(clif::Endianness::Little)
}

impl Lowering<'_> {
    fn instruction(&mut self, inst: Inst) {
        checkpoint_at(inst.index());
        if let Some(location) = self.ctx.location(inst) {
            self.builder.set_srcloc(clif::SourceLoc::new(location.index() as u32));
        }
        let opcode = self.ctx[inst].opcode;
        let lowered = match opcode {
            Opcode::Phi => self.phi(inst),
            Opcode::InsertValue => None,
            _ if opcode.is_terminator() => return self.terminator(inst),
            Opcode::Call => self.traced_call(inst),
            Opcode::Alloca if self.canary.is_some() => None,
            Opcode::Alloca => Some(self.alloca(inst)),
            Opcode::Load | Opcode::Store | Opcode::Fence | Opcode::CmpXchg | Opcode::AtomicRmw => {
                self.access_short(inst).unwrap_or_else(|| self.access(inst))
            }
            Opcode::GetElementPtr => Some(Lowered::Value(self.element_address(inst))),
            Opcode::ShuffleVector => Some(self.shuffle(inst)),
            Opcode::ExtractValue => Some(Lowered::Value(self.result_of_call(inst))),
            _ => {
                let special = self.with_constant(inst).or_else(|| self.select_floats(inst));
                Some(Lowered::Value(special.unwrap_or_else(|| self.compute(inst))))
            }
        };
        if let Some(lowered) = lowered {
            self.define(inst.into(), lowered);
        }
    }

    fn traced_call(&mut self, call: Inst) -> Option<Lowered> {
        let Some(trace) = trace_of(self.ctx, call) else { return self.call(call) };
        self.builder.set_srcloc(clif::SourceLoc::new(trace.index() as u32 | TRACE_BIT));
        let result = self.call(call);
        self.builder.set_srcloc(clif::SourceLoc::default());
        result
    }

    fn define(&mut self, value: Value, mut lowered: Lowered) {
        if let Lowered::Value(made) = lowered
            && self.exposed.contains(&value)
        {
            let ty = self.machine_type_of(made);
            let slot = self.builder.create_sized_stack_slot(slot_for(ty));
            self.builder.ins().stack_store(types::I64, made, slot, 0);
            lowered = Lowered::Kept(slot, ty);
        }
        self.values.insert(value, lowered);
    }

    fn result_of_call(&self, inst: Inst) -> clif::Value {
        let ExtractValue { aggregate, path } = self.ctx.as_extract_value(inst).expect("an extractvalue");
        let index = path[0] as usize;
        match self.values.get(&aggregate) {
            Some(&Lowered::Pair(first, second)) => [first, second][index],
            _ => self.fields[&aggregate][index],
        }
    }

    fn type_of(&self, value: impl Into<Value>) -> clif::Type {
        machine_type(self.ctx, self.ctx.type_of(value))
    }

    fn is_x86(&self) -> bool {
        self.env.is_x86()
    }

    fn convention(&self) -> Convention {
        match self.env.isa.default_call_conv() {
            CallConv::WindowsFastcall => Convention::Win64,
            CallConv::AppleAarch64 => Convention::Apple,
            _ if self.is_x86() => Convention::SystemV,
            _ => Convention::Aapcs,
        }
    }

    fn value(&mut self, value: Value) -> clif::Value {
        if value.is_constant() {
            return self.constant(value);
        }
        self.fetch(self.values[&value])
    }

    fn fetch(&mut self, lowered: Lowered) -> clif::Value {
        match lowered {
            Lowered::Value(value) => value,
            Lowered::Slot(slot) => self.builder.ins().stack_addr(types::I64, slot, 0),
            Lowered::Kept(slot, ty) => self.builder.ins().stack_load(types::I64, ty, slot, 0),
            Lowered::Pair(..) => unreachable!("an aggregate was not legalised"),
        }
    }

    fn constant(&mut self, value: Value) -> clif::Value {
        let ty = self.type_of(value);
        let bits = match value.as_constant().map(|constant| &self.ctx[constant].kind) {
            Some(ConstantKind::Int(int)) => int.low_u128(),
            Some(ConstantKind::Float(float)) => float.bits(),
            Some(ConstantKind::Null | ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison) => 0,
            _ if ty.is_vector() => data::vector_bits(self.ctx, self.layout, value),
            _ => return self.address(Address::of(self.ctx, self.layout, value).expect("a legal constant")),
        };
        self.with_bits(ty, bits)
    }

    fn with_bits(&mut self, ty: clif::Type, bits: u128) -> clif::Value {
        match ty {
            types::F32 => self.builder.ins().f32const(clif::immediates::Ieee32::with_bits(bits as u32)),
            types::F64 => self.builder.ins().f64const(clif::immediates::Ieee64::with_bits(bits as u64)),
            types::I128 => {
                let [low, high] = [bits, bits >> 64].map(|half| self.with_bits(types::I64, half));
                self.builder.ins().iconcat(low, high)
            }
            _ if ty.is_vector() => {
                let constant = self.builder.func.dfg.constants.insert(bits.to_le_bytes().as_slice().into());
                self.builder.ins().vconst(ty, constant)
            }
            _ => self.builder.ins().iconst(ty, (bits as u64 & u64::MAX >> (64 - ty.bits())) as i64),
        }
    }

    fn address(&mut self, Address { base, offset }: Address) -> clif::Value {
        let Some(base) = base else { return self.builder.ins().iconst(types::I64, offset) };
        let start = self.symbol(Referent::Global(base), self.is_x86() && self.env.near.contains(&base));
        if offset == 0 { start } else { self.builder.ins().iadd_imm_s(start, offset) }
    }

    fn symbol(&mut self, target: Referent, colocated: bool) -> clif::Value {
        let tls = matches!(target, Referent::Global(it) if self.ctx[it].props.thread_local.is_some());
        let name = self.external_name(target);
        let data = clif::GlobalValueData::Symbol { name, offset: 0.into(), colocated, tls };
        let symbol = self.builder.create_global_value(data);
        if tls {
            return self.builder.ins().tls_value(types::I64, symbol);
        }
        self.builder.ins().symbol_value(types::I64, symbol)
    }

    fn external_name(&mut self, target: Referent) -> clif::ExternalName {
        let name = clif::UserExternalName::new(0, self.targets.insert_full(target).0 as u32);
        clif::ExternalName::user(self.builder.func.declare_imported_user_function(name))
    }

    /// An integer made wider or narrower.
    fn resize(&mut self, value: clif::Value, ty: clif::Type, signed: bool) -> clif::Value {
        match self.builder.func.dfg.value_type(value).bits().cmp(&ty.bits()) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.builder.ins().ireduce(ty, value),
            std::cmp::Ordering::Less if signed => self.builder.ins().sextend(ty, value),
            std::cmp::Ordering::Less => self.builder.ins().uextend(ty, value),
        }
    }
}

//! Rewrites a module into the part of the IR that Cranelift has, in one walk over each function.
//!
//! A value of a type that the machine lacks is kept as its parts (see `Form`). An operation that is not
//! legal is spelled as simpler ones, each of which is legalised in turn as it is made, so that every rule
//! may use any type. The result is valid IR of the same meaning.

mod addresses;
mod barriers;
mod builder;
mod calls;
mod contraction;
mod floats;
mod forms;
mod integers;
mod intrinsics;
mod legal;
mod memory;
mod routines;
mod support;
mod term;
mod vectors;

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use self::forms::Form;
use self::term::{Operand, Term};
use super::data;
use super::passing::Convention;
use crate::analysis::Cfg;
use crate::ir::*;
use crate::transform::inlining::{INLINED_FROM, trace_of};
use crate::transform::simplify::is_computation;

pub use addresses::resolve_aliases;
pub use forms::is_stored;
pub use routines::add_heap_routines;
pub use support::{check_support, unsupported};

#[derive(Clone, Copy, PartialEq, Debug)]
enum Action {
    Inst(Opcode, Detail),
    Intrinsic(Intrinsic),
}

/// Its methods take `&self`, so that terms can be nested in one expression.
struct Legalizer {
    ctx: RefCell<Context>,
    module: Module,
    layout: DataLayout,
    convention: Convention,
    /// LLVM passes all but unusual vectors itself, so most arguments and results stay whole for it.
    is_for_llvm: bool,
    /// What the walk is to pass over: the instructions that join and split those, and that receive arguments.
    kept: RefCell<FxHashSet<Inst>>,
    private_functions: FxHashSet<Global>,
    position: Cell<Position>,
    /// Where the function is to put a result that fits no registers.
    result_address: Cell<Option<Value>>,
    /// A `musttail` call that was just rewritten, whose carriers the next instruction returns as they are.
    tail_call: Cell<Option<Value>>,
    /// The stored aggregates that their only user may change in place.
    spent: RefCell<FxHashSet<Value>>,
    /// Keyed by the placeholder that stands for the whole.
    parts: RefCell<FxHashMap<Value, Rc<[Value]>>>,
    /// What holds each mask and short vector that has no parts yet; see `vectors/registers.rs`.
    held: RefCell<FxHashMap<Value, Value>>,
    /// The first thing that went wrong. The walk goes on with zeros.
    failure: RefCell<Option<Error>>,
}

/// Legalises a module that passed `check_support`. Returns a new function, if one must run before any other
/// to fill in the parts of initializers that no relocation can express.
pub fn legalize(ctx: &mut Context, module: Module, convention: Convention) -> Result<Option<Global>> {
    barriers::replace(ctx, module)?;
    contraction::contract(ctx, module)?;
    addresses::resolve(ctx, module)?;
    let initializer = data::initialize_at_run_time(ctx, module)?;
    legalize_code(ctx, module, convention, false).map(|()| initializer)
}

/// Legalises the functions alone, since LLVM has relocations and block addresses of its own.
pub fn legalize_for_llvm(ctx: &mut Context, module: Module) -> Result<()> {
    legalize_code(ctx, module, Convention::host(), true)
}

fn legalize_code(ctx: &mut Context, module: Module, convention: Convention, is_for_llvm: bool) -> Result<()> {
    let Some(first) = ctx.functions(module).find_map(|function| ctx[function].first) else { return Ok(()) };
    let legalizer = Legalizer {
        layout: ctx[module].props.data_layout.clone(),
        private_functions: calls::private_functions(ctx, module),
        ctx: RefCell::new(std::mem::take(ctx)),
        convention,
        is_for_llvm,
        kept: RefCell::default(),
        result_address: Cell::default(),
        tail_call: Cell::default(),
        spent: RefCell::default(),
        module,
        position: Cell::new(Position::End(first)),
        parts: RefCell::default(),
        held: RefCell::default(),
        failure: RefCell::default(),
    };
    let outcome = legalizer.run();
    *ctx = legalizer.ctx.into_inner();
    outcome
}

fn values_of(terms: &[Term<'_>]) -> SmallVec<[Value; 4]> {
    terms.iter().map(|term| term.value).collect()
}

impl Legalizer {
    fn ctx(&self) -> Ref<'_, Context> {
        self.ctx.borrow()
    }

    fn edit(&self) -> RefMut<'_, Context> {
        self.ctx.borrow_mut()
    }

    /// The function that is being rewritten.
    fn function(&self) -> Global {
        let ctx = self.ctx();
        let block = ctx.resolve_position(self.position.get()).map(|(block, _)| block);
        block.and_then(|block| ctx[block].function).expect("a place in a function")
    }

    fn run(&self) -> Result<()> {
        let mut replaced = Vec::new();
        let mut rest = self.ctx()[self.module].first;
        // Routines join the end of the list as they are needed, and are legalised in their turn.
        while let Some(global) = rest {
            if self.ctx()[global].first.is_some() {
                let function = self.legalize_signature(global);
                self.legalize_body(function)?;
                if let Some(error) = self.failure.take() {
                    return Err(error.within(global));
                }
                replaced.extend((function != global).then_some((global, function)));
            }
            rest = self.ctx()[global].next;
        }
        let mut ctx = self.edit();
        let pairs: Vec<(Value, Value)> =
            replaced.iter().map(|&(old, new)| (old.into(), new.into())).collect();
        ctx.replace_all_uses(&pairs)?;
        for (old, new) in replaced {
            ctx.take_name(new, old);
            ctx.delete_global(old);
        }
        Ok(())
    }

    fn legalize_body(&self, function: Global) -> Result<()> {
        let cfg = Cfg::new(&self.ctx(), function);
        if cfg.blocks().len() > cfg.reverse_postorder().len() {
            self.edit().erase(cfg.blocks().iter().copied().filter(|&block| !cfg.is_reachable(block)))?;
        }
        let mut phis = Vec::new();
        for &block in cfg.reverse_postorder() {
            let mut rest = self.ctx()[block].first;
            while let Some(inst) = rest {
                let ctx = self.ctx();
                rest = ctx[inst].next;
                if legal::is_legal_inst(&ctx, &self.layout, inst) || self.kept.borrow().contains(&inst) {
                    continue;
                }
                let is_phi = ctx[inst].opcode == Opcode::Phi;
                drop(ctx);
                self.position.set(Position::Before(inst));
                if is_phi { phis.push((inst, self.split_phi(inst))) } else { self.rewrite(inst) }
            }
        }
        phis.into_iter().for_each(|(phi, pieces)| self.fill_phis(phi, &pieces));
        self.kept.borrow_mut().clear();
        self.spent.borrow_mut().clear();
        self.parts.borrow_mut().clear();
        self.held.borrow_mut().clear();
        Ok(())
    }

    fn rewrite(&self, inst: Inst) {
        let (action, ty, operands) = {
            let ctx = self.ctx();
            let (action, operands) = legal::action_of(&ctx, inst);
            (action, ctx[inst].ty, operands.to_vec())
        };
        let (earlier, flags) = (self.ctx()[inst].previous, self.ctx()[inst].flags);
        let operands: Vec<Term> = operands.into_iter().map(|value| self.operand(value)).collect();
        let result = match action {
            Action::Inst(Opcode::Call, _) => self.rewrite_call(inst, &operands),
            // The flags spare narrowing a step.
            Action::Inst(Opcode::Trunc, _)
                if let Some(narrow) = self.convert_in_registers(Opcode::Trunc, operands[0], ty, flags) =>
            {
                narrow
            }
            _ => self.emit(action, ty, &operands),
        };
        if self.form(ty) == Form::Stored {
            self.note_if_spent(inst, result);
        }
        let mut ctx = self.edit();
        if let location @ Some(_) = ctx.location(inst) {
            let mut made = ctx[inst].previous;
            while let Some(new) = made.filter(|_| made != earlier) {
                ctx.set_location(new, location);
                made = ctx[new].previous;
            }
        }
        if let trace @ Some(_) = trace_of(&ctx, inst) {
            let (kind, mut made) = (ctx.md_kind(INLINED_FROM), ctx[inst].previous);
            while let Some(new) = made.filter(|_| made != earlier) {
                if ctx[new].opcode == Opcode::Call {
                    ctx.set_attachment(new, kind, trace);
                }
                made = ctx[new].previous;
            }
        }
        if ty != Type::VOID {
            ctx.replace_uses(inst, result.value);
        }
        ctx.delete_inst(inst);
    }

    /// Makes an empty phi for each legal piece of `phi`.
    fn split_phi(&self, phi: Inst) -> Vec<Inst> {
        let (mut pieces, ty) = (Vec::new(), self.ctx()[phi].ty);
        if self.form(ty) == Form::Stored {
            return vec![self.split_stored_phi(phi)];
        }
        let whole = self.assemble(ty, &mut |ty| {
            let piece = self.verbatim(|builder| builder.phi(ty));
            pieces.extend(piece.value.as_inst());
            piece
        });
        self.edit().replace_uses(phi, whole.value);
        pieces
    }

    fn fill_phis(&self, phi: Inst, pieces: &[Inst]) {
        let incoming: Vec<_> = self.ctx().incoming(phi).collect();
        // The entries for one predecessor must agree.
        let mut known = FxHashMap::default();
        for (value, block) in incoming {
            let values = known.entry(block).or_insert_with(|| {
                self.position.set(Position::Before(self.ctx().terminator(block).expect("a predecessor")));
                let value = self.operand(value);
                if self.form(value.ty) != Form::Stored {
                    return value.leaves();
                }
                self.store_stored(value, self.term(pieces[0].into()), false);
                Vec::new()
            });
            for (&piece, value) in pieces.iter().zip(values) {
                self.edit().push_incoming(piece, value.value, block);
            }
        }
        self.edit().delete_inst(phi);
    }

    /// An operand of the original code. A constant that the machine can't make is computed here.
    fn operand(&self, value: Value) -> Term<'_> {
        let Some(constant) = value.as_constant() else { return self.term(value) };
        if legal::is_plain_constant(&self.ctx(), &self.layout, value)
            || self.form(self.term(value).ty) == Form::Stored
        {
            return self.term(value);
        }
        let (kind, ty) = { (self.ctx()[constant].kind.clone(), self.ctx()[constant].ty) };
        let operands = self.ctx().constant_operands(constant).to_vec();
        let mut terms: Vec<Term> = operands.iter().map(|&operand| self.operand(operand)).collect();
        match kind {
            ConstantKind::Expr(expr) if expr.opcode == Opcode::ShuffleVector => {
                let mask = self.edit().shuffle_mask(operands[2]).expect("a mask");
                self.shuffle(ty, terms[0], terms[1], &mask)
            }
            ConstantKind::Expr(expr) => {
                let detail = expr.source.map_or(Detail::None, |source| Detail::Gep { source });
                self.emit(Action::Inst(expr.opcode, detail), ty, &terms)
            }
            ConstantKind::Aggregate if self.form(ty) == Form::Fields => self.join(ty, terms),
            ConstantKind::Aggregate | ConstantKind::Splat => {
                terms.resize(self.lane_count(ty), terms[0]);
                self.vector(ty, terms)
            }
            _ => self.refuse(ty, Part::Value(value)),
        }
    }

    /// Computes any operation on any types, with legal instructions.
    fn emit<'a>(&'a self, action: Action, ty: Type, operands: &[Term<'a>]) -> Term<'a> {
        if legal::is_legal(&self.ctx(), action, ty, &values_of(operands)) {
            return self.insert_action(action, ty, operands);
        }
        let (opcode, detail) = match action {
            Action::Intrinsic(intrinsic) => return self.expand_intrinsic(intrinsic, ty, operands),
            Action::Inst(opcode, detail) => (opcode, detail),
        };
        match (opcode, operands) {
            (Opcode::Freeze, &[value]) => {
                self.freeze_held(value).unwrap_or_else(|| self.join(ty, value.parts().map(Term::freeze)))
            }
            (Opcode::Select, &[condition, then, otherwise]) if condition.ty == Type::I1 => {
                self.join(ty, then.parts().zip(otherwise.parts()).map(|(a, b)| condition.select(a, b)))
            }
            (Opcode::ExtractValue | Opcode::InsertValue, _) if self.form(operands[0].ty) == Form::Stored => {
                self.access_stored(operands[0], &self.indices(detail), operands.get(1).copied())
            }
            (Opcode::VaArg, &[list]) => self.next_argument(list, ty),
            (Opcode::ExtractValue | Opcode::InsertValue, _) => {
                self.access_field(operands[0], &self.indices(detail), operands.get(1).copied())
            }
            (Opcode::Load | Opcode::Store | Opcode::CmpXchg | Opcode::AtomicRmw, _) => {
                self.access_memory(opcode, detail, ty, operands)
            }
            (Opcode::Ret, &[value]) => self.rewrite_return(value),
            (Opcode::Switch, _) => self.switch(operands),
            (Opcode::BitCast, &[value]) => self.bitcast(value, ty),
            (Opcode::ExtractElement, &[vector, index]) => self.extract_lane(vector, index),
            (Opcode::InsertElement, &[vector, lane, index]) => self.insert_lane(vector, lane, index),
            (Opcode::ShuffleVector, &[a, b]) => self.shuffle(ty, a, b, &self.indices(detail)),
            _ if !is_computation(opcode) && opcode != Opcode::Alloca => self.refuse(ty, opcode),
            _ if self.has_vectors(ty, operands) => self.lane_by_lane(action, ty, operands),
            _ if self.has_floats(ty, operands) => self.float_operation(opcode, detail, ty, operands),
            _ => self.integer_operation(opcode, detail, ty, operands),
        }
    }

    fn indices(&self, detail: Detail) -> Vec<u32> {
        let Detail::Indices(indices) = detail else { unreachable!("an instruction with indices") };
        self.ctx()[indices].to_vec()
    }

    /// The field at `path`, or else the aggregate with `new` in its place.
    fn access_field<'a>(&'a self, aggregate: Term<'a>, path: &[u32], new: Option<Term<'a>>) -> Term<'a> {
        let [index, rest @ ..] = path else { return new.unwrap_or(aggregate) };
        let inner = self.access_field(aggregate.part(*index as usize), rest, new);
        if new.is_none() {
            return inner;
        }
        let fields = aggregate.parts().zip(0..).map(|(field, at)| if at == *index { inner } else { field });
        self.join(aggregate.ty, fields)
    }

    /// Makes an instruction as it is.
    fn insert<'a>(&'a self, opcode: Opcode, ty: Type, operands: &[Term<'a>], detail: Detail) -> Term<'a> {
        self.verbatim(|builder| builder.inst(opcode, ty, &values_of(operands), Flags::NONE, detail))
    }

    /// As `insert`. The fields of a struct that the instruction gives are taken out at once.
    fn insert_action<'a>(&'a self, action: Action, ty: Type, operands: &[Term<'a>]) -> Term<'a> {
        let result = match action {
            Action::Inst(opcode, detail) => self.insert(opcode, ty, operands, detail),
            Action::Intrinsic(intrinsic) => {
                let mut ctx = self.edit();
                let mut builder = Builder { fold: false, ..Builder::new(&mut ctx, self.position.get()) };
                let call = builder.intrinsic_with(intrinsic, &values_of(operands), Some(ty), Flags::NONE);
                drop(ctx);
                match call {
                    Ok(call) => self.term(call),
                    Err(error) => return self.fail(ty, error),
                }
            }
        };
        if self.form(ty) == Form::Fields { self.join(ty, self.take_fields(result)) } else { result }
    }

    fn take_fields<'a>(&'a self, result: Term<'a>) -> Vec<Term<'a>> {
        let field = |(ty, index)| self.verbatim(|builder| builder.extract_value(ty, result.value, &[index]));
        self.part_types(result.ty).into_iter().zip(0..).map(field).collect()
    }

    /// Notes that Cranelift can't have `what`, and gives something of type `ty` to go on with.
    fn refuse(&self, ty: Type, what: impl Into<Part>) -> Term<'_> {
        self.fail(ty, support::unsupported(what))
    }

    fn fail(&self, ty: Type, error: Error) -> Term<'_> {
        self.failure.borrow_mut().get_or_insert(error);
        self.zero(ty)
    }
}

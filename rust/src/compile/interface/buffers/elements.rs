//! The scalar type, if there is just one, that a function computes with behind a pointer parameter.
//!
//! From each parameter grows a graph of questions, such as "what is this loaded value used as?". Each is looked
//! at once, and the answers then flow back to the parameters. A doubtful answer can only make a parameter
//! accept more.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::graph::{Answer, Bearing, Graph};
use super::routes::{Passage, Routes};
use super::scalar::{Scalar, Scalars};
use crate::ir::*;

#[derive(Debug, Serialize, Deserialize)]
pub struct ElementType {
    pub(super) computed: Scalar,
    /// That, and whatever else the same bytes may be to the function.
    pub(super) accepted: Scalars,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Question {
    /// What is computed with in the memory behind this pointer?
    Behind(Value),
    /// What is this value computed with as?
    UseOf(Value),
    /// What was this value computed as?
    OriginOf(Value),
    /// The same three, for what passes through a local variable or out of a function.
    BehindAll(Passage),
    UseOfAll(Passage),
    OriginOfAll(Passage),
    /// What is computed with behind the pointers whose source is not followed?
    BehindAny,
}

pub struct Elements<'a> {
    ctx: &'a Context,
    module: Module,
    is_from_compiler: bool,
    graph: Graph<Question>,
    routes: Routes<'a>,
    scalars: FxHashMap<Type, Scalars>,
}

impl<'a> Elements<'a> {
    pub fn new(ctx: &'a Context, module: Module) -> Self {
        let mut elements = Elements {
            ctx,
            module,
            is_from_compiler: ctx.has_code_from_compiler(module),
            graph: Graph::new(),
            routes: Routes::new(ctx),
            scalars: FxHashMap::default(),
        };
        // Only the interpreter runs such a module, on bytes in its own order.
        if ctx[module].props.data_layout.is_big_endian() {
            return elements;
        }
        for function in ctx.functions(module).filter(|&it| !ctx.is_declaration(it)) {
            if elements.routes.is_hidden(function) {
                continue;
            }
            for &argument in &ctx[function].arguments {
                if ctx.is_pointer(ctx[argument].ty) && ctx[argument].buffer_type.is_none() {
                    elements.graph.number(Question::Behind(argument.into()));
                }
            }
        }
        while let Some(question) = elements.graph.next_question() {
            elements.examine(question);
        }
        elements.graph.spread();
        elements
    }

    pub fn behind(&self, argument: Argument) -> Option<ElementType> {
        let Answer { certain, possible } = self.graph.answer(Question::Behind(argument.into()))?;
        let element = ElementType { computed: certain.only()?, accepted: certain.with(possible) };
        (possible != Scalars::ALL).then_some(element)
    }

    fn ask(&mut self, question: Question, bearing: Bearing) {
        self.graph.ask(question, bearing);
    }

    fn note_certain(&mut self, ty: Type) {
        let scalars = self.scalars_in(ty);
        self.graph.note(Answer { certain: scalars, possible: Scalars::NONE });
    }

    fn note_possible(&mut self, ty: Type) {
        let scalars = self.scalars_in(ty);
        self.graph.note(Answer { certain: Scalars::NONE, possible: scalars });
    }

    fn examine(&mut self, question: Question) {
        let ctx = self.ctx;
        let uses = |value: Value| {
            ctx.uses(value).filter_map(|at| Some((ctx.user(at).as_inst()?, ctx.use_index(at))))
        };
        match question {
            Question::Behind(pointer) => uses(pointer).for_each(|(user, at)| self.follow_pointer(user, at)),
            Question::UseOf(value) => {
                if uses(value).any(|(user, at)| !self.follow_copy(user, at)) {
                    self.note_certain(ctx.type_of(value));
                }
            }
            Question::OriginOf(value) => {
                if !self.follow_origin(value) {
                    self.note_certain(ctx.type_of(value));
                }
            }
            Question::BehindAll(passage) => self
                .routes
                .exits(passage)
                .into_iter()
                .for_each(|it| self.ask(Question::Behind(it), Bearing::Same)),
            Question::UseOfAll(passage) => self
                .routes
                .exits(passage)
                .into_iter()
                .for_each(|it| self.ask(Question::UseOf(it), Bearing::Same)),
            Question::OriginOfAll(passage) => self
                .routes
                .entries(passage)
                .into_iter()
                .for_each(|it| self.ask(Question::OriginOf(it), Bearing::Same)),
            Question::BehindAny => self.follow_unknown_pointers(),
        }
    }

    fn follow_pointer(&mut self, user: Inst, operand: usize) {
        let (ctx, result) = (self.ctx, Value::from(user));
        match ctx[user].opcode {
            Opcode::Load => self.follow_access(user, Question::UseOf(result)),
            Opcode::Store if operand == Store::POINTER => {
                self.follow_access(user, Question::OriginOf(ctx.operand(user, Store::VALUE)))
            }
            Opcode::Store if let Some(slot) = self.routes.variable(ctx.operand(user, Store::POINTER)) => {
                self.ask(Question::BehindAll(Passage::Slot(slot)), Bearing::Same)
            }
            Opcode::AtomicRmw if operand == 0 => match ctx[user].detail {
                Detail::AtomicRmw { operation: RmwOperation::Xchg, .. } => self.note_possible(ctx[user].ty),
                _ => self.note_certain(ctx[user].ty),
            },
            // Floats are exchanged as integers too.
            Opcode::CmpXchg if operand == 0 => {
                self.ask(Question::OriginOf(ctx.operand(user, 2)), Bearing::Same)
            }
            Opcode::GetElementPtr => {
                ctx.as_gep(user)
                    .filter(|it| ctx.is_aggregate(it.source))
                    .inspect(|it| self.note_possible(it.source));
                self.ask(Question::Behind(result), Bearing::Same)
            }
            opcode
                if only_copies(opcode, operand)
                    || matches!(opcode, Opcode::BitCast | Opcode::AddrSpaceCast) =>
            {
                let is_member = matches!(opcode, Opcode::InsertValue | Opcode::ExtractValue);
                self.ask(Question::Behind(result), if is_member { Bearing::Doubtful } else { Bearing::Same })
            }
            Opcode::ICmp | Opcode::PtrToAddr => {}
            Opcode::Ret if let Some(function) = ctx.function_of(user) => {
                // Other callers pass other memory. A returned parameter is followed at each call.
                if self.routes.returned_parameter(function).is_none() {
                    self.ask(Question::BehindAll(Passage::Result(function)), Bearing::Doubtful);
                }
                if !self.routes.is_only_called(function) {
                    self.ask(Question::BehindAny, Bearing::Doubtful);
                }
            }
            opcode if opcode.is_call() => self.follow_argument(user, operand),
            _ => self.ask(Question::BehindAny, Bearing::Doubtful),
        }
    }

    fn follow_argument(&mut self, call: Inst, operand: usize) {
        let (ctx, result) = (self.ctx, Value::from(call));
        let callee = ctx.called_function(call);
        if let Some(intrinsic) = ctx.called_intrinsic(call) {
            if is_masked_load(intrinsic) {
                return self.follow_access(call, Question::UseOf(result));
            } else if is_masked_store(intrinsic) {
                return self.follow_access(call, Question::OriginOf(ctx.operand(call, 0)));
            }
        }
        let parameter = self.routes.parameter(call, operand);
        match parameter {
            Some(parameter) => self.ask(Question::Behind(parameter), Bearing::Same),
            None if callee.is_some_and(|it| ctx.is_declaration(it)) => {}
            None => self.ask(Question::BehindAny, Bearing::Doubtful),
        }
        if ctx.is_pointer(ctx[call].ty) {
            let is_returned =
                parameter.and(callee).is_some_and(|it| self.routes.returned_parameter(it) == Some(operand));
            if is_returned || parameter.is_none() {
                self.ask(
                    Question::Behind(result),
                    if is_returned { Bearing::Same } else { Bearing::Doubtful },
                );
            }
        }
    }

    fn follow_access(&mut self, access: Inst, question: Question) {
        let (Question::UseOf(value) | Question::OriginOf(value)) = question else { return };
        let ty = self.ctx.type_of(value);
        if self.scalars_in(ty) == Scalars::NONE {
            return;
        }
        if self.may_be_punned(access, ty) {
            return self.ask(question, Bearing::Punned);
        }
        // This is the source's own type, as in `is_wide ? *(long *)p : *(int *)p`, where one is only copied.
        let is_merged = |user: Value| {
            user.as_inst().is_some_and(|it| matches!(self.ctx[it].opcode, Opcode::Phi | Opcode::Select))
        };
        if self.is_from_compiler || self.ctx.users(access).any(is_merged) {
            self.note_possible(ty);
        }
        self.ask(question, Bearing::Same);
    }

    /// A compiler turns small copies, neighbouring fields and casts of bits into accesses of another type. What is
    /// left of the source's type is the alignment and the tag for alias analysis.
    fn may_be_punned(&self, access: Inst, ty: Type) -> bool {
        let (ctx, scalar) = (self.ctx, self.ctx.scalar_type(ty));
        if !self.is_from_compiler {
            return false;
        }
        let tagged = || {
            let access_type =
                ctx.node(ctx.attachment(access, MdKind::fixed("tbaa"))?)?.fields.get(1)?.md()?;
            let name = &ctx[ctx.node(access_type)?.fields.first()?.md()?].content;
            if let Metadata::String(name) = name { Some(&**name) } else { None }
        };
        match (ctx.int_width(scalar), tagged()) {
            (Some(_), Some(b"omnipotent char" | b"float" | b"double" | b"long double" | b"_Float16")) => true,
            (Some(width), _) => {
                ctx[access].detail.access().is_some_and(|it| it.align.bytes() * 8 < width.into())
            }
            (None, Some(b"short" | b"int" | b"long" | b"long long")) => true,
            (None, _) => false,
        }
    }

    /// Whether `user` only passes its operand on. If so, this asks what becomes of it.
    fn follow_copy(&mut self, user: Inst, operand: usize) -> bool {
        let ctx = self.ctx;
        let next = match ctx[user].opcode {
            Opcode::Store if operand == Store::VALUE => self
                .routes
                .variable(ctx.operand(user, Store::POINTER))
                .map(|it| Question::UseOfAll(Passage::Slot(it))),
            Opcode::BitCast => Some(self.through_bitcast(user, Question::UseOf(user.into()))),
            opcode if only_copies(opcode, operand) => Some(Question::UseOf(user.into())),
            Opcode::Ret
                if let Some(function) = ctx.function_of(user).filter(|&it| self.routes.is_hidden(it)) =>
            {
                Some(Question::UseOfAll(Passage::Result(function)))
            }
            Opcode::Call if operand == 0 && ctx.called_intrinsic(user).is_some_and(is_masked_store) => None,
            opcode
                if opcode.is_call()
                    && let Some(parameter) = self.routes.parameter(user, operand) =>
            {
                Some(Question::UseOf(parameter))
            }
            _ => return false,
        };
        next.inspect(|&question| self.ask(question, Bearing::Same));
        true
    }

    /// Whether `value` is a constant or a copy. If so, this asks what it is a copy of.
    fn follow_origin(&mut self, value: Value) -> bool {
        let ctx = self.ctx;
        if let Some(argument) = value.as_argument() {
            let Some(function) = ctx[argument].function.filter(|&it| self.routes.is_hidden(it)) else {
                return false;
            };
            let passed = self
                .routes
                .calls_of(function)
                .filter_map(|it| ctx.call_args(it).get(ctx[argument].index as usize));
            passed.for_each(|&it| self.ask(Question::OriginOf(it), Bearing::Same));
            return true;
        }
        let Some(inst) = value.as_inst() else { return true };
        let next = match ctx[inst].opcode {
            Opcode::Load => self
                .routes
                .variable(ctx.operand(inst, Load::POINTER))
                .map(|it| Question::OriginOfAll(Passage::Slot(it))),
            Opcode::BitCast => Some(self.through_bitcast(inst, Question::OriginOf(ctx.operand(inst, 0)))),
            opcode if only_copies(opcode, usize::from(opcode == Opcode::Select)) => {
                let sources =
                    ctx.operands(inst).iter().enumerate().filter(|&(at, _)| only_copies(opcode, at));
                sources.for_each(|(_, &source)| self.ask(Question::OriginOf(source), Bearing::Same));
                None
            }
            Opcode::Call if ctx.called_intrinsic(inst).is_some_and(is_masked_load) => None,
            _ => match ctx.called_function(inst).filter(|&callee| !ctx.is_declaration(callee)) {
                Some(callee) => Some(Question::OriginOfAll(Passage::Result(callee))),
                None => return false,
            },
        };
        next.inspect(|&question| self.ask(question, Bearing::Same));
        true
    }

    /// The memory may rightly hold the type on either side.
    fn through_bitcast(&mut self, cast: Inst, question: Question) -> Question {
        self.note_possible(self.ctx[cast].ty);
        self.note_possible(self.ctx.type_of(self.ctx.operand(cast, 0)));
        question
    }

    fn follow_unknown_pointers(&mut self) {
        let ctx = self.ctx;
        for function in ctx.functions(self.module) {
            let has_unknown_callers = !self.routes.is_only_called(function);
            let arguments =
                ctx[function].arguments.iter().filter(|_| has_unknown_callers).map(|&it| Value::from(it));
            let is_source = |&inst: &Inst| match ctx[inst].opcode {
                Opcode::Load => self.routes.variable(ctx.operand(inst, Load::POINTER)).is_none(),
                Opcode::IntToPtr
                | Opcode::VaArg
                | Opcode::AtomicRmw
                | Opcode::ExtractValue
                | Opcode::ExtractElement => true,
                opcode => opcode.is_call() && ctx.called_function(inst).is_none(),
            };
            let pointers = ctx.function_insts(function).filter(|&it| ctx.is_pointer(ctx[it].ty));
            let sources: Vec<Value> = pointers.filter(is_source).map(Value::from).chain(arguments).collect();
            for source in sources.into_iter().filter(|&it| ctx.is_pointer(ctx.type_of(it))) {
                self.ask(Question::Behind(source), Bearing::Same);
            }
        }
    }

    /// Without bytes, which say nothing.
    fn scalars_in(&mut self, ty: Type) -> Scalars {
        let ctx = self.ctx;
        let scalars = match &ctx[ctx.scalar_type(ty)].kind {
            TypeKind::Int(..=8) => return Scalars::NONE,
            &TypeKind::Int(width @ (16 | 32 | 64)) => {
                return Scalars::of(Scalar::Integer(width as usize / 8));
            }
            &TypeKind::Float(format) => return Scalars::of(Scalar::of_float(format)),
            TypeKind::Pointer(_) => {
                let size = ctx[self.module].props.data_layout.size_of(ctx, ctx.scalar_type(ty));
                return Scalars::of(Scalar::Integer(size as usize));
            }
            _ if let Some(&known) = self.scalars.get(&ty) => return known,
            &TypeKind::Array { element, .. } if ctx.is_sized(ty) => self.scalars_in(element),
            TypeKind::Struct(body) if ctx.is_sized(ty) => {
                body.fields.iter().fold(Scalars::NONE, |all, &field| all.with(self.scalars_in(field)))
            }
            _ => Scalars::UNUSUAL,
        };
        self.scalars.insert(ty, scalars);
        scalars
    }
}

/// Whether the operand with this number, or a part of it, may be in the result unchanged.
fn only_copies(opcode: Opcode, operand: usize) -> bool {
    match opcode {
        Opcode::Phi | Opcode::Freeze | Opcode::ShuffleVector | Opcode::ExtractValue | Opcode::InsertValue => {
            true
        }
        Opcode::Select => operand > 0,
        Opcode::ExtractElement => operand == 0,
        Opcode::InsertElement => operand < 2,
        _ => false,
    }
}

fn is_masked_load(intrinsic: Intrinsic) -> bool {
    matches!(intrinsic, Intrinsic::MaskedLoad | Intrinsic::MaskedGather | Intrinsic::MaskedExpandload)
}

fn is_masked_store(intrinsic: Intrinsic) -> bool {
    matches!(intrinsic, Intrinsic::MaskedStore | Intrinsic::MaskedScatter | Intrinsic::MaskedCompressstore)
}

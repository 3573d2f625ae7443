//! Signatures, calls and returns whose types the machine lacks. Each value travels as its carriers.

mod carriers;
mod variadic;

use rustc_hash::FxHashSet;

use self::carriers::{Carrier, Role};
use super::{Form, Legalizer, Term};
use crate::compile::attributes::{self, Attributes, returns_twice};
use crate::compile::passing::{BLOCK, Convention, Parameter, ResultPlace, place_results, stated_convention};
use crate::ir::*;
use crate::transform::cloning::is_musttail;
use crate::transform::demands::KEPT_IN_SIGNATURE;

/// A function or a call, once its values travel as carriers.
struct Flattened {
    function_type: Type,
    attributes: AttrList,
    /// What it now returns.
    result: Type,
    /// Whether a new first parameter says where to put the result.
    returns_in_memory: bool,
}

/// The functions that return an aggregate to plain calls in this module alone.
pub(super) fn private_functions(ctx: &Context, module: Module) -> FxHashSet<Global> {
    let is_private = |&function: &Global| {
        let is_plain_call = |slot| {
            let call = ctx.user(slot).as_inst().filter(|&it| ctx.is_callee(slot) && !is_musttail(ctx, it));
            call.and_then(|it| ctx.as_call(it))
                .is_some_and(|it| it.function_type == ctx[function].props.value_type)
        };
        ctx[function].props.linkage.is_local()
            && super::forms::form(ctx, ctx.signature_of(function).ret) != Form::Legal
            && ctx.uses(function).all(is_plain_call)
            && !ctx.function_insts(function).any(|it| is_musttail(ctx, it))
    };
    ctx.functions(module).filter(is_private).collect()
}

fn block_mark(count: usize, size: u64, align: u64) -> Attribute {
    Attribute::String {
        key: BLOCK.as_bytes().into(),
        value: format!("{count} {size} {align}").as_bytes().into(),
    }
}

impl Legalizer {
    fn returns_in_memory(&self, owner: Value, ty: Type, carriers: &[Carrier]) -> bool {
        if self.is_for_llvm {
            return false;
        }
        let (ctx, types) = (self.ctx(), carriers.iter().map(|it| it.ty).collect::<Vec<_>>());
        let stated = stated_convention(&ctx, owner);
        let Some(places) = place_results(&ctx, self.convention.with(stated), stated, &types) else {
            return true;
        };
        let function = owner.as_global().or_else(|| ctx.callee(owner.as_inst()?).as_global());
        let is_private = function.is_some_and(|it| self.private_functions.contains(&it));
        let is_misplaced = |(carrier, place): (&Carrier, ResultPlace)| match place {
            ResultPlace::Float(3) => carrier.is_short && self.convention.is_x86(),
            // Memory is quicker, where nobody else can tell.
            ResultPlace::X87 => is_private && carrier.ty != Type::X86_FP80,
            ResultPlace::Integer(_) | ResultPlace::Float(_) => false,
        };
        self.form(ty) == Form::Stored || carriers.iter().zip(places).any(is_misplaced)
    }

    /// The mark of an array that AArch64 passes all in registers or all on the stack.
    fn block(&self, ty: Type, carriers: &[Carrier], attributes: &[Attribute]) -> Option<Attribute> {
        let (ctx, first, leaf) = (self.ctx(), carriers.first()?, self.block_leaf(ty)?);
        if self.is_for_llvm || matches!(first.ty, Type::I1 | Type::I8 | Type::I16 | Type::I32) {
            return None;
        }
        let size = if first.is_short { 2 } else { Parameter::plain(&ctx, first.ty).size };
        let stated = attributes.iter().find(|it| it.kind() == Some(AttrKind::StackAlignment));
        let align =
            stated.and_then(Attribute::int).unwrap_or_else(|| self.layout.align_of(&ctx, leaf).bytes());
        Some(block_mark(carriers.len(), size, align))
    }

    /// The attributes of the result, or of a parameter, that say how it is passed.
    fn passing(&self, owner: Value, index: Option<usize>) -> Vec<Attribute> {
        let ctx = self.ctx();
        let attributes = Attributes::of(&ctx, owner);
        let find = |kind| index.map_or_else(|| attributes.result(kind), |it| attributes.parameter(it, kind));
        // Without one, LLVM takes such a pointer to have the alignment of its type.
        let align = find(AttrKind::ByVal).or(find(AttrKind::StructRet)).and(find(AttrKind::Alignment));
        KEPT_IN_SIGNATURE.iter().copied().filter_map(find).chain(align).cloned().collect()
    }

    /// The function attributes of `owner`, but for those that speak of its parameters or of memory.
    fn lasting_attributes(&self, owner: Value) -> AttrSet {
        use AttrKind::*;
        let ctx = &mut *self.edit();
        let mut own = ctx.attribute_list(owner).function;
        if owner.as_inst().is_some_and(|call| returns_twice(ctx, call)) {
            own = attributes::flags(ctx, &[ReturnsTwice]);
        }
        attributes::without(ctx, own, &[Memory, Speculatable, AllocKind, AllocSize, Builtin])
    }

    /// `fixed` is given for a variadic function.
    fn flatten(&self, owner: Value, result: Type, types: &[Type], fixed: Option<usize>) -> Flattened {
        let set = |attributes: Vec<Attribute>| self.edit().attr_set(attributes);
        let mut list = AttrListData { function: self.lasting_attributes(owner), ..AttrListData::default() };
        let (mut params, carriers) = (Vec::new(), self.carriers(result, Role::Result));
        let returns_in_memory = self.returns_in_memory(owner, result, &carriers);
        let result = match carriers[..] {
            _ if returns_in_memory => {
                params.push(Type::PTR);
                // The slot may be less aligned than a long vector's type.
                let align = Attribute::Int(AttrKind::Alignment, 1);
                list.params.push(set(vec![Attribute::Type(AttrKind::StructRet, result), align]));
                Type::VOID
            }
            [] => Type::VOID,
            [only] => {
                list.ret = set(self.passing(owner, None));
                only.ty
            }
            ref several => self.struct_type(&several.iter().map(|it| it.ty).collect::<Vec<_>>()),
        };
        for (index, &ty) in types.iter().enumerate() {
            let (carriers, mut attributes) =
                (self.carriers(ty, Role::Argument), self.passing(owner, Some(index)));
            let block = self.block(ty, &carriers, &attributes);
            attributes.retain(|_| carriers.len() == 1);
            let is_block = block.is_some();
            attributes.extend(block);
            for carrier in &carriers {
                // Apple's stack gives a short float two bytes, which its carrier does not tell.
                let is_packed = carrier.is_short && !is_block && self.convention == Convention::Apple;
                attributes.extend(is_packed.then(|| block_mark(1, 2, 2)));
                list.params.push(set(std::mem::take(&mut attributes)));
            }
            params
                .extend(carriers.iter().map(|it| it.ty).filter(|_| fixed.is_none_or(|fixed| index < fixed)));
        }
        let mut ctx = self.edit();
        let function_type = ctx.function_type(result, &params, fixed.is_some()).expect("legal types");
        Flattened { function_type, attributes: ctx.attr_list(list), result, returns_in_memory }
    }

    /// The function itself if its type is legal, or else a new one that has taken over its body.
    pub(super) fn legalize_signature(&self, old: Global) -> Global {
        let Signature { ret, params, vararg } = self.ctx().signature_of(old).clone();
        self.result_address.set(None);
        if params.iter().chain([&ret]).all(|&ty| self.form(ty) == Form::Legal) {
            return old;
        }
        let flat = self.flatten(old.into(), ret, &params, vararg.then_some(params.len()));
        let (new, olds, news) = {
            let ctx = &mut *self.edit();
            let (value_type, attributes) = (flat.function_type, flat.attributes);
            let props = GlobalProps { value_type, attributes, ..ctx[old].props.clone() };
            let new = ctx.create_global(self.module, ctx[old].ty, props);
            ctx.place_global(new, Some(old));
            while let Some(block) = ctx[old].first {
                ctx.place_block(block, new, None);
            }
            (new, ctx[old].arguments.clone(), ctx[new].arguments.clone())
        };
        let first = self.ctx().function_insts(new).next().expect("a body");
        self.position.set(Position::Before(first));
        let mut carriers = news.iter().map(|&argument| self.term(argument.into()));
        if flat.returns_in_memory {
            self.result_address.set(carriers.next().map(|it| it.value));
        }
        for (argument, ty) in olds.into_iter().zip(params) {
            let value = self.receive(ty, Role::Argument, &mut carriers).value;
            self.edit().replace_uses(argument, value);
        }
        self.kept.borrow_mut().extend(self.ctx().function_insts(new).take_while(|&it| it != first));
        new
    }

    pub(super) fn rewrite_return<'a>(&'a self, value: Term<'a>) -> Term<'a> {
        if let Some(call) = self.tail_call.take() {
            let result = Some(call).filter(|&it| self.ctx().type_of(it) != Type::VOID);
            return self.verbatim(|builder| builder.ret(result));
        }
        if let Some(address) = self.result_address.get() {
            self.store(value, self.term(address), Access::default());
            return self.verbatim(|builder| builder.ret(None));
        }
        let signed = Attributes::of_function(&self.ctx(), self.function()).result(AttrKind::SExt).is_some();
        let result = match self.send(value, Role::Result, signed)[..] {
            [] => None,
            [only] => Some(only),
            ref several => {
                let add = |bundle: Term<'a>, (part, index): (&Term<'a>, u32)| {
                    self.verbatim(|builder| builder.insert_value(bundle.value, part.value, &[index]))
                };
                let ty = self.ctx().signature_of(self.function()).ret;
                Some(several.iter().zip(0..).fold(self.zero(ty), add))
            }
        };
        self.verbatim(|builder| builder.ret(result.map(|it| it.value)))
    }

    pub(super) fn rewrite_call<'a>(&'a self, call: Inst, operands: &[Term<'a>]) -> Term<'a> {
        let (count, signature) = {
            let ctx = self.ctx();
            let Call { function_type, args, .. } = ctx.as_call(call).expect("a call");
            (args.len(), ctx.signature(function_type).expect("a function type").clone())
        };
        let (callee, fixed) =
            (operands[operands.len() - 1], signature.vararg.then_some(signature.params.len()));
        self.call(call.into(), callee, signature.ret, &operands[..count], fixed)
    }

    /// Calls `callee` with the convention and the attributes of `owner`. `fixed` is given for a variadic callee.
    pub(super) fn call<'a>(
        &'a self,
        owner: Value,
        callee: Term<'a>,
        ty: Type,
        arguments: &[Term<'a>],
        fixed: Option<usize>,
    ) -> Term<'a> {
        let types: Vec<_> = arguments.iter().map(|argument| argument.ty).collect();
        let Flattened { function_type, attributes, result, returns_in_memory } =
            self.flatten(owner, ty, &types, fixed);
        let calling_convention = stated_convention(&self.ctx(), owner);
        let site = self.edit().call_site(CallSite { calling_convention, attributes, ..CallSite::default() });
        let is_tail = owner.as_inst().is_some_and(|call| is_musttail(&self.ctx(), call));
        if is_tail && !self.is_for_llvm && types.iter().any(|&it| self.form(it) == Form::Stored) {
            return self.refuse(ty, "musttail with so large an aggregate");
        }
        let own_address = self.result_address.get().filter(|_| is_tail).map(|it| self.term(it));
        let address =
            returns_in_memory.then(|| own_address.unwrap_or_else(|| self.stack_slot(ty, Type::PTR)));
        let send = |(index, &argument)| {
            let signed = self.passing(owner, Some(index)).contains(&Attribute::Flag(AttrKind::SExt));
            self.send(argument, Role::Argument, signed)
        };
        let operands: Vec<_> =
            address.into_iter().chain(arguments.iter().enumerate().flat_map(send)).chain([callee]).collect();
        let detail = Detail::Call { function_type, site, tail: is_tail.then_some(TailKind::MustTail) };
        let call = self.insert(Opcode::Call, result, &operands, detail);
        match address {
            _ if ty == Type::VOID || (self.form(ty) == Form::Legal) => call,
            _ if is_tail => {
                self.tail_call.set(Some(call.value));
                self.zero(ty)
            }
            Some(address) if self.form(ty) == Form::Stored => self.join(ty, [address]),
            Some(address) => self.load(ty, address, Access::default()),
            None if self.carriers(ty, Role::Result).len() < 2 => {
                self.receive(ty, Role::Result, &mut [call].into_iter())
            }
            None => self.receive(ty, Role::Result, &mut self.take_fields(call).into_iter()),
        }
    }
}

//! Arguments and results of types that the machine lacks. Each travels as its legal pieces, which is what
//! LLVM does with the types that C compilers use for small structs.

use super::{Form, Legalizer, Term};
use crate::compile::attributes::Attributes;
use crate::ir::*;
use crate::transform::demands::KEPT_IN_SIGNATURE;

impl Legalizer {
    /// C passes short floats and vectors of 64 bits in one floating-point register.
    fn float_carrier(&self, ty: Type) -> Option<Type> {
        match self.form(ty) {
            Form::Short => Some(Type::FLOAT),
            Form::Lanes if self.lane_count(ty) > 1 && self.bits(ty) == 64 => Some(Type::DOUBLE),
            _ => None,
        }
    }

    fn carrier_types(&self, ty: Type) -> Vec<Type> {
        match (self.float_carrier(ty), self.form(ty)) {
            _ if ty == Type::VOID => Vec::new(),
            (Some(carrier), _) => vec![carrier],
            (_, Form::Legal) => vec![ty],
            _ => self.part_types(ty).into_iter().flat_map(|part| self.carrier_types(part)).collect(),
        }
    }

    fn send<'a>(&'a self, value: Term<'a>, signed: bool) -> Vec<Term<'a>> {
        match (self.float_carrier(value.ty), self.form(value.ty)) {
            (Some(Type::FLOAT), _) => vec![value.part(0).resize_unsigned(Type::I32).bitcast(Type::FLOAT)],
            (Some(carrier), _) => vec![value.bitcast(carrier)],
            (_, Form::Legal) => vec![value],
            (_, Form::Padded(_)) => self.send(value.widened(signed), false),
            _ => value.parts().flat_map(|part| self.send(part, false)).collect(),
        }
    }

    fn receive<'a>(&'a self, ty: Type, carriers: &mut dyn Iterator<Item = Term<'a>>) -> Term<'a> {
        let mut next = || carriers.next().expect("a carrier for each piece");
        match (self.float_carrier(ty), self.form(ty)) {
            (Some(Type::FLOAT), _) => self.join(ty, [next().bitcast(Type::I32).resize_unsigned(Type::I16)]),
            (Some(_), _) | (_, Form::Legal) => next().bitcast(ty),
            (_, Form::Padded(_)) => self.receive(self.widened_type(ty), carriers).narrowed(ty),
            _ => self.join(ty, self.part_types(ty).into_iter().map(|part| self.receive(part, carriers))),
        }
    }

    /// Several carriers are returned as a struct.
    fn result_type(&self, ty: Type) -> Type {
        match self.carrier_types(ty)[..] {
            [] => Type::VOID,
            [only] => only,
            ref several => self.struct_type(several),
        }
    }

    /// The attributes of the result and of each parameter that say how it is passed.
    fn passing(&self, owner: Value, count: usize) -> (Vec<Attribute>, Vec<Vec<Attribute>>) {
        let ctx = self.ctx();
        let attributes = Attributes::of(&ctx, owner);
        let of_parameter = |at| {
            KEPT_IN_SIGNATURE.iter().filter_map(|&kind| attributes.parameter(at, kind)).cloned().collect()
        };
        let of_result =
            KEPT_IN_SIGNATURE.iter().filter_map(|&kind| attributes.result(kind)).cloned().collect();
        (of_result, (0..count).map(of_parameter).collect())
    }

    /// The type and the attributes that a function or call has once its values travel as carriers.
    fn flatten(&self, owner: Value, result: Type, types: &[Type], fixed: Option<usize>) -> (Type, AttrList) {
        let (of_result, of_parameters) = self.passing(owner, types.len());
        let set = |ty: Type, attributes: &[Attribute]| match self.carrier_types(ty).len() {
            1 => self.edit().attr_set(attributes.to_vec()),
            _ => AttrSet::EMPTY,
        };
        let mut list = AttrListData { ret: set(result, &of_result), ..AttrListData::default() };
        let mut params = Vec::new();
        for (index, (&ty, attributes)) in types.iter().zip(&of_parameters).enumerate() {
            let carriers = self.carrier_types(ty);
            list.params.extend(std::iter::repeat_n(set(ty, attributes), carriers.len()));
            params.extend(carriers.into_iter().filter(|_| fixed.is_none_or(|fixed| index < fixed)));
        }
        let result = self.result_type(result);
        let mut ctx = self.edit();
        (ctx.function_type(result, &params, fixed.is_some()).expect("legal types"), ctx.attr_list(list))
    }

    /// The function itself if its type is legal, or else a new one that has taken over its body.
    pub(super) fn legalize_signature(&self, old: Global) -> Global {
        let Signature { ret, params, .. } = self.ctx().signature_of(old).clone();
        if params.iter().chain([&ret]).all(|&ty| self.form(ty) == Form::Legal) {
            return old;
        }
        let (value_type, attributes) = self.flatten(old.into(), ret, &params, None);
        let (new, olds, news) = {
            let ctx = &mut *self.edit();
            let props = GlobalProps { value_type, attributes, ..ctx[old].props.clone() };
            let new = ctx.create_global(self.module, ctx[old].ty, props);
            ctx.place_global(new, Some(old));
            while let Some(block) = ctx[old].first {
                ctx.place_block(block, new, None);
            }
            self.position.set(Position::Before(ctx.function_insts(new).next().expect("a body")));
            (new, ctx[old].arguments.clone(), ctx[new].arguments.clone())
        };
        let mut carriers = news.iter().map(|&argument| self.term(argument.into()));
        for (argument, ty) in olds.into_iter().zip(params) {
            let value = self.receive(ty, &mut carriers).value;
            self.edit().replace_uses(argument, value);
        }
        new
    }

    pub(super) fn rewrite_return<'a>(&'a self, value: Term<'a>) -> Term<'a> {
        let signed = Attributes::of_function(&self.ctx(), self.function()).result(AttrKind::SExt).is_some();
        let result = match self.send(value, signed)[..] {
            [] => None,
            [only] => Some(only),
            ref several => {
                let add = |bundle: Term<'a>, (part, index): (&Term<'a>, u32)| {
                    self.verbatim(|builder| builder.insert_value(bundle.value, part.value, &[index]))
                };
                Some(several.iter().zip(0..).fold(self.zero(self.result_type(value.ty)), add))
            }
        };
        self.verbatim(|builder| builder.ret(result.map(|it| it.value)))
    }

    pub(super) fn rewrite_call<'a>(&'a self, call: Inst, operands: &[Term<'a>]) -> Term<'a> {
        let (count, signature, calling_convention) = {
            let ctx = self.ctx();
            let Call { function_type, args, .. } = ctx.as_call(call).expect("a call");
            let signature = ctx.signature(function_type).expect("a function type").clone();
            (args.len(), signature, ctx.site_of(call).calling_convention)
        };
        let (callee, fixed) =
            (operands[operands.len() - 1], signature.vararg.then_some(signature.params.len()));
        self.call(call.into(), callee, calling_convention, signature.ret, &operands[..count], fixed)
    }

    /// Calls `callee` with the attributes that `owner` has. `fixed` is given for a variadic callee.
    pub(super) fn call<'a>(
        &'a self,
        owner: Value,
        callee: Term<'a>,
        calling_convention: CallingConvention,
        ty: Type,
        arguments: &[Term<'a>],
        fixed: Option<usize>,
    ) -> Term<'a> {
        let types: Vec<_> = arguments.iter().map(|argument| argument.ty).collect();
        let (function_type, attributes) = self.flatten(owner, ty, &types, fixed);
        let site = self.edit().call_site(CallSite { calling_convention, attributes, ..CallSite::default() });
        let signs = self
            .passing(owner, types.len())
            .1
            .into_iter()
            .map(|it| it.contains(&Attribute::Flag(AttrKind::SExt)));
        let carriers =
            arguments.iter().zip(signs).flat_map(|(&argument, signed)| self.send(argument, signed));
        let operands: Vec<_> = carriers.chain([callee]).collect();
        let action = super::Action::Inst(Opcode::Call, Detail::Call { function_type, site, tail: None });
        let result = self.insert_action(action, self.result_type(ty), &operands);
        if ty == Type::VOID { result } else { self.receive(ty, &mut result.parts()) }
    }
}

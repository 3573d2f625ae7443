//! A signature as C states it, and the metadata in which a lowered function keeps it.
//!
//! The attachment is `!irpy.c !{!"convention", result, !{parameters}, !{unsigned}}`. A type is there as its poison,
//! and `void` as null.

use std::collections::BTreeSet;

use super::CAbi;
use crate::ir::*;
use crate::{ensure, error};

const ATTACHMENT: &[u8] = b"irpy.c";

#[derive(Clone, Default, PartialEq, Eq, Debug)]
pub struct Unsigned {
    pub result: bool,
    /// Those past the fixed parameters are the extra arguments of a variadic function.
    pub positions: BTreeSet<usize>,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Stated {
    pub result: Type,
    pub parameters: Vec<Type>,
    /// Present if it is variadic.
    pub fixed_count: Option<usize>,
    pub unsigned: Unsigned,
}

impl Stated {
    pub fn new(ctx: &Context, function_type: Type, unsigned: Unsigned) -> Result<Stated> {
        let Signature { ret, params, vararg } = ctx
            .signature(function_type)
            .ok_or_else(|| error!(Type, "expected a function type, got ", function_type))?;
        let fixed_count = vararg.then_some(params.len());
        let stated = Stated { result: *ret, parameters: params.to_vec(), fixed_count, unsigned };
        stated.check_unsigned(ctx).map(|()| stated)
    }

    /// What a function's own type and attributes say: `byval` and `sret` stand for values.
    pub fn of_function(ctx: &Context, function: Global, mut unsigned: Unsigned) -> Result<Stated> {
        let (signature, attributes) = (ctx.signature_of(function), ctx.attributes_of(function));
        let (mut result, mut parameters) = (signature.ret, Vec::new());
        unsigned.result |= ctx.has_attr(attributes.ret, AttrKind::ZExt);
        for (index, &ty) in signature.params.iter().enumerate() {
            let pointee = |kind| ctx.find_attr(attributes.param(index), kind).and_then(Attribute::ty);
            if let Some(returned) = pointee(AttrKind::StructRet) {
                ensure!(result == Type::VOID, Type, function, " has both a result and an sret parameter");
                result = returned;
                continue;
            }
            if ctx.has_attr(attributes.param(index), AttrKind::ZExt) {
                unsigned.positions.insert(parameters.len());
            }
            parameters.push(pointee(AttrKind::ByVal).unwrap_or(ty));
        }
        let fixed_count = signature.vararg.then_some(parameters.len());
        let stated = Stated { result, parameters, fixed_count, unsigned };
        stated.check_unsigned(ctx).map(|()| stated)
    }

    fn check_unsigned(&self, ctx: &Context) -> Result<()> {
        let is_integer = |ty| ctx.is_int_or_int_vector(ty);
        let lead = "unsigned: expected integers, but ";
        ensure!(!self.unsigned.result || is_integer(self.result), Type, lead, "the result is ", self.result);
        for &position in &self.unsigned.positions {
            match self.parameters.get(position) {
                Some(&ty) => ensure!(is_integer(ty), Type, lead, "parameter ", position, " is ", ty),
                None => ensure!(
                    self.fixed_count.is_some(),
                    Value,
                    "unsigned: expected a position below ",
                    self.parameters.len(),
                    ", got ",
                    position
                ),
            }
        }
        Ok(())
    }

    pub fn is_unsigned(&self, position: usize) -> bool {
        self.unsigned.positions.contains(&position)
    }

    /// What `function` was lowered from, and the name of the convention.
    pub fn recorded(ctx: &Context, function: Global) -> Option<(Stated, &[u8])> {
        let attachments = &ctx[ctx[function].props.attachments];
        let &(_, record) = attachments.iter().find(|&&(kind, _)| ctx.md_kind_name(kind) == ATTACHMENT)?;
        let &[convention, result, parameters, marks] = &*ctx.node(record)?.fields else { return None };
        let text = |field: Field| match &ctx[field.md()?].content {
            Metadata::String(text) => Some(&**text),
            _ => None,
        };
        let value = |field: Field| match ctx[field.md()?].content {
            Metadata::Value(value) => Some(value),
            _ => None,
        };
        let ty = |field: Field| Some(ctx.type_of(value(field)?));
        let mut unsigned = Unsigned::default();
        for &mark in &ctx.node(marks.md()?)?.fields {
            match text(mark) {
                Some(_) => unsigned.result = true,
                None => _ = unsigned.positions.insert(ctx.as_int(value(mark)?)?.low_u64() as usize),
            }
        }
        let parameters: Vec<Type> =
            ctx.node(parameters.md()?)?.fields.iter().map(|&field| ty(field)).collect::<Option<_>>()?;
        let fixed_count = ctx.signature(ctx[function].props.value_type)?.vararg.then_some(parameters.len());
        let result = if result == Field::Null { Type::VOID } else { ty(result)? };
        Some((Stated { result, parameters, fixed_count, unsigned }, text(convention)?))
    }

    pub(super) fn record(&self, ctx: &mut Context, function: Global, abi: CAbi) -> Result<()> {
        let tuple = |ctx: &mut Context, fields: Vec<Field>| {
            ctx.md_node(Node { kind: NodeKind::Tuple, distinct: false, fields: fields.into() })
        };
        let mut example = |&ty: &Type| {
            if ty == Type::VOID {
                return Field::Null;
            }
            let poison = ctx.poison(ty);
            Field::Md(ctx.md_value(poison))
        };
        let (result, parameters) = (example(&self.result), self.parameters.iter().map(example).collect());
        let mut marks = Vec::new();
        for &position in &self.unsigned.positions {
            let position = ctx.const_i64(Type::I64, position as i64);
            marks.push(Field::Md(ctx.md_value(position)));
        }
        if self.unsigned.result {
            marks.push(Field::Md(ctx.md_string(b"result")));
        }
        let [name, parameters, marks] =
            [ctx.md_string(abi.name().as_bytes()), tuple(ctx, parameters), tuple(ctx, marks)].map(Field::Md);
        let record = tuple(ctx, vec![name, result, parameters, marks]);
        ctx.checked_attach(function.into(), ATTACHMENT, Some(record))
    }
}

//! The instructions whose validity shows in the ids of their operands' types.
//!
//! This never refuses: what it does not know goes on to the full rule. A debug build compares the two.

use crate::ir::*;

#[inline(always)]
fn is_int(ty: Type) -> bool {
    (Type::I1..=Type::I128).contains(&ty)
}

#[inline(always)]
fn is_float(ty: Type) -> bool {
    (Type::HALF..=Type::FP128).contains(&ty)
}

#[inline(always)]
fn is_scalar(ty: Type) -> bool {
    (Type::PTR..=Type::FP128).contains(&ty)
}

#[inline(always)]
fn is_evident_cast(opcode: Opcode, from: Type, to: Type) -> bool {
    match opcode {
        // The built-in integer types are in order of width.
        Opcode::Trunc => is_int(from) && is_int(to) && from > to,
        Opcode::ZExt | Opcode::SExt => is_int(from) && is_int(to) && from < to,
        Opcode::FpTrunc => (from, to) == (Type::DOUBLE, Type::FLOAT),
        Opcode::FpExt => (from, to) == (Type::FLOAT, Type::DOUBLE),
        Opcode::FpToUi | Opcode::FpToSi => is_float(from) && is_int(to),
        Opcode::UiToFp | Opcode::SiToFp => is_int(from) && is_float(to),
        Opcode::PtrToInt => from == Type::PTR && is_int(to),
        Opcode::IntToPtr => is_int(from) && to == Type::PTR,
        _ => false,
    }
}

impl Context {
    #[inline(always)]
    fn has_size(&self, ty: Type) -> bool {
        is_scalar(ty) || self.is_sized(ty)
    }

    /// What `Builder::check` gives for usable operands, at an open end in `function`.
    #[inline(always)]
    pub(super) fn evident_type(
        &self,
        function: Global,
        opcode: Opcode,
        given: Type,
        operands: &[Operand],
        flags: Flags,
        detail: Detail,
    ) -> Option<Type> {
        let is_plain = matches!(detail, Detail::Access(it) if it.ordering.is_none() && it.scope.is_empty());
        let is_target = |it: &Operand| it.value.as_block().is_some_and(|it| self[function].first != Some(it));
        let (is_valid, ty) = match (opcode, operands, detail) {
            (_, [a, b], _) if opcode.class() == OpcodeClass::IntBinary => {
                (a.ty == b.ty && is_int(a.ty), a.ty)
            }
            (_, [a, b], _) if opcode.class() == OpcodeClass::FloatBinary => {
                (a.ty == b.ty && is_float(a.ty), a.ty)
            }
            (_, [value], _) if opcode.is_cast() => (is_evident_cast(opcode, value.ty, given), given),
            (Opcode::FNeg, [value], _) => (is_float(value.ty), value.ty),
            (Opcode::ICmp, [a, b], Detail::ICmp(_)) => {
                (a.ty == b.ty && (is_int(a.ty) || a.ty == Type::PTR), Type::I1)
            }
            (Opcode::FCmp, [a, b], Detail::FCmp(_)) => (a.ty == b.ty && is_float(a.ty), Type::I1),
            (Opcode::Select, [condition, a, b], _) => {
                (condition.ty == Type::I1 && a.ty == b.ty && is_scalar(a.ty) && flags.is_empty(), a.ty)
            }
            (Opcode::Load, [pointer], _) => {
                (is_plain && pointer.ty == Type::PTR && self.has_size(given), given)
            }
            (Opcode::Store, [value, pointer], _) => {
                (is_plain && pointer.ty == Type::PTR && self.has_size(value.ty), Type::VOID)
            }
            (Opcode::GetElementPtr, [base, index], Detail::Gep { source }) => {
                (base.ty == Type::PTR && is_int(index.ty) && self.has_size(source), Type::PTR)
            }
            (Opcode::Ret, [value], _) => {
                (value.ty != Type::VOID && value.ty == self.signature_of(function).ret, Type::VOID)
            }
            (Opcode::ExtractValue, [aggregate], Detail::Indices(path)) => {
                let (&[index], Some(body)) = (&self[path], self.struct_body(aggregate.ty)) else {
                    return None;
                };
                (true, *body.fields.get(index as usize)?)
            }
            (Opcode::Br, [target], _) => (is_target(target), Type::VOID),
            (Opcode::Br, [condition, then, otherwise], _) => {
                (condition.ty == Type::I1 && is_target(then) && is_target(otherwise), Type::VOID)
            }
            (
                Opcode::Call,
                [args @ .., callee],
                Detail::Call { function_type, site: CallSiteId::EMPTY, .. },
            ) => {
                let Signature { ret, params, .. } = self.signature(function_type)?;
                let agrees =
                    params.len() == args.len() && args.iter().zip(params).all(|(arg, &ty)| arg.ty == ty);
                (agrees && callee.ty == Type::PTR && (flags.is_empty() || is_float(*ret)), *ret)
            }
            _ => return None,
        };
        (is_valid && opcode.allowed_flags().contains(flags)).then_some(ty)
    }
}

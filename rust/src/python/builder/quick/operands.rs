//! From a quick call's arguments to its instruction. `None` leaves the call to the ordinary method.

use pyo3::types::PyFloat;

use super::raw::{Object, items, small_int, text};
use crate::python::prelude::*;
use crate::python::support::handle::Kind;
use crate::python::support::numbers::RecentInts;
use crate::python::support::objects;

/// One call, with the context to itself.
pub struct Quick<'a> {
    pub ints: &'a mut RecentInts,
    pub ctx: &'a mut Context,
    pub context: &'a Py<PyContext>,
    pub end: &'a mut OpenEnd,
    pub opcode: Opcode,
    pub flags: Flags,
}

impl Quick<'_> {
    /// A handle of this context, live or not.
    #[inline(always)]
    fn held<T: Kind + Stored>(&self, object: &Object) -> Option<Held<T>> {
        let handle = objects::content(object)?;
        if !handle.context.is(self.context) {
            return None;
        }
        Some(handle.held.with_id(T::of(handle.held.id())?))
    }

    #[inline(always)]
    fn ty(&self, object: &Object) -> Option<Type> {
        self.held(object)?.live(self.ctx)
    }

    #[inline(always)]
    fn value(&self, object: &Object) -> Option<Usable> {
        self.ctx.usable(self.end, self.held(object)?)
    }

    /// A value, or a Python number as a constant of type `ty`.
    #[inline(always)]
    fn operand(&mut self, object: &Object, ty: Type, fit: Fit) -> Option<Usable> {
        match self.held(object) {
            Some(held) => self.ctx.usable(self.end, held),
            None => Some(Usable::number(number(self.ctx, self.ints, object, ty, fit)?, ty)),
        }
    }

    /// Two operands of one type. What could fold is left to the ordinary method.
    #[inline(always)]
    fn pair(&mut self, lhs: &Object, rhs: &Object, fit: Fit) -> Option<[Usable; 2]> {
        let Some(lhs) = self.value(lhs) else {
            let rhs = self.value(rhs).filter(|it| !it.value().is_constant())?;
            return Some([Usable::number(number(self.ctx, self.ints, lhs, rhs.ty(), fit)?, rhs.ty()), rhs]);
        };
        let rhs = self.operand(rhs, lhs.ty(), fit)?;
        (!(lhs.value().is_constant() && rhs.value().is_constant())).then_some([lhs, rhs])
    }

    #[inline(always)]
    fn append<const N: usize>(&mut self, given: Type, operands: [Usable; N], detail: Detail) -> Option<Inst> {
        self.ctx.try_append(self.end, self.opcode, given, operands, self.flags, detail)
    }

    #[inline(always)]
    fn access(&mut self, ty: Type) -> Detail {
        Detail::Access(Access::plain(self.end.align_of(self.ctx, ty)))
    }

    #[inline(always)]
    pub fn binary(&mut self, args: &[Object]) -> Option<Inst> {
        let [lhs, rhs] = args else { return None };
        let operands = self.pair(lhs, rhs, Fit::of(self.opcode, Detail::None))?;
        self.append(Type::VOID, operands, Detail::None)
    }

    #[inline(always)]
    pub fn cast(&mut self, args: &[Object]) -> Option<Inst> {
        let [value, ty] = args else { return None };
        let value = self.value(value).filter(|it| !it.value().is_constant())?;
        self.append(self.ty(ty)?, [value], Detail::None)
    }

    #[inline(always)]
    pub fn compare(&mut self, args: &[Object]) -> Option<Inst> {
        let [predicate, lhs, rhs] = args else { return None };
        let detail = match self.opcode {
            Opcode::ICmp => Detail::ICmp(IntPredicate::from_name(text(predicate)?)?),
            _ => Detail::FCmp(FloatPredicate::from_name(text(predicate)?)?),
        };
        let operands = self.pair(lhs, rhs, Fit::of(self.opcode, detail))?;
        self.append(Type::VOID, operands, detail)
    }

    #[inline(always)]
    pub fn select(&mut self, args: &[Object]) -> Option<Inst> {
        let [condition, then, otherwise] = args else { return None };
        let (condition, [then, otherwise]) =
            (self.value(condition)?, self.pair(then, otherwise, Fit::Loose)?);
        self.append(Type::VOID, [condition, then, otherwise], Detail::None)
    }

    #[inline(always)]
    pub fn load(&mut self, args: &[Object]) -> Option<Inst> {
        let [ty, pointer] = args else { return None };
        let ty = self.ty(ty)?;
        let access = self.access(ty);
        self.append(ty, [self.value(pointer)?], access)
    }

    #[inline(always)]
    pub fn store(&mut self, args: &[Object]) -> Option<Inst> {
        let [value, pointer] = args else { return None };
        let value = self.value(value)?;
        let access = self.access(value.ty());
        self.append(Type::VOID, [value, self.value(pointer)?], access)
    }

    #[inline(always)]
    pub fn gep(&mut self, args: &[Object]) -> Option<Inst> {
        let [source, pointer, indices] = args else { return None };
        let (source, pointer, [first, rest @ ..]) = (self.ty(source)?, self.value(pointer)?, items(indices)?)
        else {
            return None;
        };
        let first = self.operand(first, Type::I64, Fit::Signed)?;
        let is_constant = pointer.value().is_constant() && first.value().is_constant();
        match rest {
            [] if !is_constant => self.append(Type::VOID, [pointer, first], Detail::Gep { source }),
            [second] => {
                let ty = if self.ctx.struct_body(source).is_some() { Type::I32 } else { Type::I64 };
                let second = self.operand(second, ty, Fit::Signed)?;
                (!(is_constant && second.value().is_constant())).then_some(())?;
                self.append(Type::VOID, [pointer, first, second], Detail::Gep { source })
            }
            _ => None,
        }
    }

    #[inline(always)]
    pub fn call(&mut self, args: &[Object]) -> Option<Inst> {
        let [callee, given] = args else { return None };
        let (callee, given) = (self.value(callee)?, items(given)?);
        let GlobalProps {
            kind: GlobalKind::Function,
            calling_convention: CallingConvention::C,
            attachments: Attachments::EMPTY,
            value_type,
            ..
        } = self.ctx[callee.value().as_global()?].props
        else {
            return None;
        };
        match given.len() {
            0 => self.call_with::<1>(callee, value_type, given),
            1 => self.call_with::<2>(callee, value_type, given),
            2 => self.call_with::<3>(callee, value_type, given),
            3 => self.call_with::<4>(callee, value_type, given),
            4 => self.call_with::<5>(callee, value_type, given),
            5 => self.call_with::<6>(callee, value_type, given),
            6 => self.call_with::<7>(callee, value_type, given),
            _ => None,
        }
    }

    /// `N` counts the callee too.
    #[inline(always)]
    fn call_with<const N: usize>(
        &mut self,
        callee: Usable,
        signature: Type,
        given: &[Object],
    ) -> Option<Inst> {
        let mut operands = [callee; N];
        for (index, arg) in given[..N - 1].iter().enumerate() {
            operands[index] = match self.value(arg) {
                Some(value) => value,
                None => self.operand(arg, *self.ctx.signature(signature)?.params.get(index)?, Fit::Loose)?,
            };
        }
        self.append(Type::VOID, operands, Detail::plain_call(signature))
    }

    #[inline(always)]
    pub fn phi(&mut self, args: &[Object]) -> Option<Inst> {
        let [ty] = args else { return None };
        self.append(self.ty(ty)?, [], Detail::None)
    }

    #[inline(always)]
    pub fn br(&mut self, args: &[Object]) -> Option<Inst> {
        let [block] = args else { return None };
        self.append(Type::VOID, [self.value(block)?], Detail::None)
    }

    #[inline(always)]
    pub fn cond_br(&mut self, args: &[Object]) -> Option<Inst> {
        let [condition, then, otherwise] = args else { return None };
        self.append(
            Type::VOID,
            [self.value(condition)?, self.value(then)?, self.value(otherwise)?],
            Detail::None,
        )
    }

    #[inline(always)]
    pub fn ret(&mut self, args: &[Object]) -> Option<Inst> {
        match args {
            [] => self.append(Type::VOID, [], Detail::None),
            [value] => self.append(Type::VOID, [self.value(value)?], Detail::None),
            _ => None,
        }
    }
}

#[inline(never)]
fn number(ctx: &mut Context, ints: &mut RecentInts, object: &Object, ty: Type, fit: Fit) -> Option<Value> {
    match small_int(object) {
        Some(number) => ints.constant(ctx, number, ty, fit),
        None => Arg::Float(object.cast_exact::<PyFloat>().ok()?.value()).constant(ctx, ty, fit).ok(),
    }
}

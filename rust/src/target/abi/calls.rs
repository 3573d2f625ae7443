//! The code on the two sides of a lowered call.

use super::{Lowering, Passing, layout_of, pieces};
use crate::ir::*;

/// A slot of type `ty`, aligned to at least `align`.
pub fn slot(b: &mut Builder, layout: &DataLayout, ty: Type, align: Align) -> Result<Value> {
    let align = Align::dividing(layout.align_of(b.ctx, ty).bytes().max(align.bytes()));
    Ok(b.alloca(ty, None, Some(align), None)?.into())
}

pub fn copy_in_memory(b: &mut Builder, layout: &DataLayout, value: Value, align: Align) -> Result<Value> {
    let ty = b.ctx.type_of(value);
    let copy = slot(b, layout, ty, align)?;
    b.store(value, copy, access(b.ctx, layout, ty))?;
    Ok(copy)
}

pub fn load(b: &mut Builder, layout: &DataLayout, ty: Type, address: Value) -> Result<Value> {
    Ok(b.load(ty, address, access(b.ctx, layout, ty))?.into())
}

/// No more than 16 bytes are counted on: AArch64 promises no more, and gcc gives the place of a result no more.
pub fn access(ctx: &Context, layout: &DataLayout, ty: Type) -> Access {
    Access::plain(Align::dividing(layout.align_of(ctx, ty).bytes().min(16)))
}

impl Lowering {
    /// Whether a call needs no more than its attributes.
    pub fn is_direct(&self) -> bool {
        self.parameters.iter().chain([&self.result]).all(|passing| matches!(passing, Passing::Direct(_)))
    }

    /// Calls `callee` with arguments of the stated types, and gives the stated result, if there is one. The
    /// builder must be in an entry block.
    pub(super) fn call(&self, b: &mut Builder, callee: Global, arguments: &[Value]) -> Result<Option<Value>> {
        let (layout, ty) = (&layout_of(b.ctx, b.module()?), self.stated.result);
        let mut operands = Vec::new();
        if self.result == Passing::Indirect {
            operands.push(slot(b, layout, ty, Align::ONE)?);
        }
        for (&argument, passing) in arguments.iter().zip(&self.parameters) {
            match passing {
                Passing::Direct(_) => operands.push(argument),
                Passing::Pieces { pieces, .. } => operands.extend(pieces::cut(b, layout, argument, pieces)?),
                &Passing::OnStack(align) => operands.push(copy_in_memory(b, layout, argument, align)?),
                Passing::Indirect => operands.push(copy_in_memory(b, layout, argument, Align::ONE)?),
            }
        }
        operands.push(callee.into());
        let site = b.ctx.call_site(CallSite { attributes: self.attributes, ..CallSite::default() });
        let detail = Detail::Call { function_type: self.function_type, site, tail: None };
        let returned = b.inst(Opcode::Call, Type::VOID, &operands, Flags::NONE, detail)?.into();
        Ok(match &self.result {
            Passing::Direct(_) => (ty != Type::VOID).then_some(returned),
            Passing::Pieces { pieces, .. } => {
                let part = |(piece, index): (&super::Piece, u32)| match pieces.len() {
                    1 => Ok(returned),
                    _ => b.extract_value(piece.ty, returned, &[index]),
                };
                let parts = pieces.iter().zip(0..).map(part).collect::<Result<Vec<_>>>()?;
                Some(pieces::join(b, layout, &parts, pieces, ty)?)
            }
            Passing::OnStack(_) | Passing::Indirect => Some(load(b, layout, ty, operands[0])?),
        })
    }

    /// The stated arguments, in the lowered function that the builder is in.
    pub(super) fn receive(&self, b: &mut Builder) -> Result<Vec<Value>> {
        let (layout, function) = (&layout_of(b.ctx, b.module()?), b.function()?);
        let given: Vec<Value> = b.ctx[function].arguments.iter().map(|&it| it.into()).collect();
        let (mut rest, mut arguments) = (&given[usize::from(self.result == Passing::Indirect)..], Vec::new());
        for (passing, &ty) in self.parameters.iter().zip(&self.stated.parameters) {
            let (argument, count) = match passing {
                Passing::Direct(_) => (rest[0], 1),
                Passing::Pieces { pieces, .. } => (pieces::join(b, layout, rest, pieces, ty)?, pieces.len()),
                Passing::OnStack(_) | Passing::Indirect => (load(b, layout, ty, rest[0])?, 1),
            };
            arguments.push(argument);
            rest = &rest[count..];
        }
        Ok(arguments)
    }

    /// Returns the stated result from the lowered function that the builder is in.
    pub(super) fn give_back(&self, b: &mut Builder, result: Option<Value>) -> Result<()> {
        let (layout, function) = (&layout_of(b.ctx, b.module()?), b.function()?);
        let returned =
            match (&self.result, result) {
                (Passing::Direct(_), _) | (_, None) => result,
                (Passing::Pieces { pieces, .. }, Some(result)) => {
                    match pieces::cut(b, layout, result, pieces)?[..] {
                        [] => None,
                        [only] => Some(only),
                        ref parts => {
                            let empty = b.ctx.zero(b.ctx.signature_of(function).ret);
                            let mut parts = parts.iter().zip(0..);
                            Some(parts.try_fold(empty, |whole, (&part, index)| {
                                b.insert_value(whole, part, &[index])
                            })?)
                        }
                    }
                }
                (Passing::OnStack(_) | Passing::Indirect, Some(result)) => {
                    b.store(
                        result,
                        b.ctx[function].arguments[0].into(),
                        access(b.ctx, layout, self.stated.result),
                    )?;
                    None
                }
            };
        b.ret(returned).map(drop)
    }
}

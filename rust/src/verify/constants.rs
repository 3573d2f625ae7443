//! The rules for constants that rest on the module around them.

use super::{Verifier, is_reserved_function};
use crate::ir::*;

impl Verifier<'_> {
    /// A constant or global, used as anything but a callee. Recurses only as deep as constants nest.
    #[inline]
    pub(super) fn constant(&mut self, value: Value) {
        match value.kind() {
            ValueKind::Global(global) => {
                self.report(self.check_address_of(global));
            }
            ValueKind::Constant(constant) if !self.ctx.constant_operands(constant).is_empty() => {
                self.compound_constant(constant);
            }
            _ => {}
        }
    }

    fn compound_constant(&mut self, constant: Constant) {
        if self.seen_constants.insert(constant) {
            self.report(self.check_compound(constant));
            self.ctx.constant_operands(constant).iter().for_each(|&operand| self.constant(operand));
        }
    }

    fn check_address_of(&self, global: Global) -> Result<()> {
        require!(!is_reserved_function(self.ctx, global), "the intrinsic {} can only be called", global);
        Ok(())
    }

    /// That the text of this module could name the value.
    pub(super) fn check_in_module(&self, value: Value) -> Result<()> {
        let owner = self.ctx.module_of(value);
        require!(owner.is_none_or(|it| it == self.module), "{} belongs to another module", value);
        require!(value.as_global().is_none_or(|it| self.ctx[it].placed), "{} is detached", value);
        Ok(())
    }

    fn check_compound(&self, constant: Constant) -> Result<()> {
        let ctx = self.ctx;
        let operands = ctx.constant_operands(constant);
        for &operand in operands {
            self.check_in_module(operand)?;
            let is_asm = matches!(ctx.constant_kind(operand), Some(ConstantKind::InlineAsm(_)));
            require!(!is_asm, "inline asm can only be called");
        }
        match (&ctx[constant].kind, operands[0].as_block()) {
            (ConstantKind::Expr(expr), _) if expr.opcode == Opcode::PtrToAddr => {
                self.layout.check_address_width(self.ctx, ctx.type_of(operands[0]), ctx[constant].ty)?;
            }
            (ConstantKind::BlockAddress, Some(block)) => {
                require!(ctx[block].function.is_some(), "{} names a detached block", constant);
                require!(ctx[block].previous.is_some(), "{} names an entry block", constant);
            }
            _ => {}
        }
        Ok(())
    }
}

/// The pointer under casts and offsets of zero.
pub(super) fn strip_pointer_casts(ctx: &Context, value: Value) -> Value {
    strip(ctx, value, |_, indices| indices.iter().all(|&index| ctx.is_zero(index)))
}

/// The pointer under casts and `inbounds` offsets.
pub(super) fn strip_inbounds_offsets(ctx: &Context, value: Value) -> Value {
    strip(ctx, value, |flags, _| flags.contains(Flags::INBOUNDS))
}

/// The depth is bounded because unreachable code may form a cycle.
fn strip(ctx: &Context, value: Value, skips_offset: impl Fn(Flags, &[Value]) -> bool) -> Value {
    let inner = |&value: &Value| {
        let (opcode, flags, operands) = match (value.kind(), ctx.constant_kind(value)) {
            (ValueKind::Inst(inst), _) => (ctx[inst].opcode, ctx[inst].flags, ctx.operands(inst)),
            (ValueKind::Constant(it), Some(ConstantKind::Expr(expr))) => {
                (expr.opcode, expr.flags, ctx.constant_operands(it))
            }
            _ => return None,
        };
        match (opcode, operands) {
            (Opcode::BitCast | Opcode::AddrSpaceCast, &[source]) => Some(source),
            (Opcode::GetElementPtr, &[base, ref indices @ ..]) if skips_offset(flags, indices) => Some(base),
            _ => None,
        }
    };
    std::iter::successors(Some(value), inner).take(MAX_DEPTH as usize).last().unwrap_or(value)
}

//! For the refinement checker: where LLVM allows more outcomes than the one that the interpreter gives.
//!
//! Each becomes a choice, a result that is marked as loose, or an approximation with a name.

use super::conduct::pointer_promise;
use super::function::Lowering;
use crate::analysis::pointer_uses::{PointerUse, Verdict, all_uses};
use crate::interp::RoundingMode;
use crate::interp::cell::Lane;
use crate::interp::code::{Operand, Reg, Rounded, Step};
use crate::ir::fold::Operation;
use crate::ir::{
    Attribute, Detail, Global, Inst, IntPredicate, Intrinsic, MdKind, Metadata, Opcode, Result, Value,
};

const COMPARISONS: [&str; 7] =
    ["memcmp", "bcmp", "strcmp", "strncmp", "strcoll", "strcasecmp", "strncasecmp"];
/// Each C library rounds these in its own way.
const INEXACT: &str = "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh atan2 sincos exp exp2 exp10 \
    expm1 log log2 log10 log1p pow powi cbrt hypot erf erfc lgamma tgamma";
/// C says only whether these give zero, or a negative number.
const UNSPECIFIED: &str = "isalnum isalpha isxdigit islower isupper ispunct isspace puts fputs";
const FPMATH: MdKind = MdKind::fixed("fpmath");
const TBAA: MdKind = MdKind::fixed("tbaa");
const INVARIANTS: [MdKind; 2] = [MdKind::fixed("invariant.load"), MdKind::fixed("invariant.group")];

impl Lowering<'_, '_> {
    pub(super) fn approximate_in_source(&mut self, name: &'static str) -> Result<()> {
        if self.loader.is_source() { self.push(Step::Approximation(name)) } else { Ok(()) }
    }

    /// At the function's entry.
    pub(super) fn note_attributes(&mut self, function: Global) -> Result<()> {
        let ctx = self.loader.ctx;
        if self.loader.examination.is_none() {
            return Ok(());
        }
        for attribute in &ctx[ctx.attributes_of(function).function] {
            let Attribute::String { key, value } = attribute else { continue };
            if key.starts_with(b"denormal-fp-math") {
                self.may_flush_denormals |= !matches!(&**value, b"ieee" | b"ieee,ieee");
            } else if key.ends_with(b"-fp-math") && &**value == b"true" {
                self.approximate_in_source("an attribute that loosens floating point")?;
            }
        }
        let keeps_its_address = |(index, &parameter): (usize, &crate::ir::Argument)| {
            pointer_promise(ctx, &[ctx.attributes_of(function).param(index)], index).captures.0 >> 4 & 3 == 3
                || all_uses(ctx, parameter, |user, usage| match usage {
                    PointerUse::Offset => Verdict::Follow(()),
                    _ => Verdict::accept_if(ctx[user].opcode != Opcode::PtrToInt),
                })
        };
        if !ctx[function].arguments.iter().enumerate().all(keeps_its_address) {
            self.approximate_in_source("ptrtoint of an argument that is not captured")?;
        }
        Ok(())
    }

    /// Lets each denormal lane become a zero, in a copy unless `in_place`.
    pub(super) fn flushed(&mut self, mut value: Operand, lanes: u32, in_place: bool) -> Result<Operand> {
        if !matches!(value.lane, Lane::Float(_)) {
            return Ok(value);
        }
        let lanes = if value.is_vector { lanes } else { 1 };
        if !in_place {
            let (from, cells) = (value.reg, lanes * value.lane.cells() as u32);
            value.reg = self.scratch(cells)?;
            self.copy(value.reg, from, cells)?;
        }
        self.push(Step::Flush { value, lanes })?;
        Ok(value)
    }

    /// Arithmetic in the rounding mode of the input. The status flags are not kept.
    pub(super) fn constrained(&mut self, opcode: Opcode, inst: Inst, reg: Reg) -> Result<()> {
        let ctx = self.loader.ctx;
        let (ty, values) = (ctx[inst].ty, ctx.call_args(inst));
        let (result, lanes) = (self.typed(reg, ty)?, self.lanes(ty));
        let mode = values[2]
            .as_metadata()
            .and_then(|it| if let Metadata::String(text) = &ctx[it].content { Some(&**text) } else { None });
        let assumed = match mode.filter(|_| self.loader.examination.is_some() && result.lane.width() <= 64) {
            Some(b"round.dynamic") => None,
            Some(b"round.tonearest") => Some(RoundingMode::Nearest),
            Some(b"round.downward") => Some(RoundingMode::Downward),
            Some(b"round.upward") => Some(RoundingMode::Upward),
            Some(b"round.towardzero") => Some(RoundingMode::TowardZero),
            _ => return Err(crate::error!(Unsupported, "the interpreter lacks this intrinsic")),
        };
        let operands = [self.operand(values[0])?, self.operand(values[1])?];
        self.compute(Operation::Opcode(opcode), ctx[inst].flags, lanes, result, &operands)?;
        self.loader.image.heeds_rounding_mode = true;
        self.push(Step::Round(Box::new(Rounded { opcode, result, operands, lanes, assumed })))
    }

    /// Before an instruction's steps.
    pub(super) fn note_approximations(&mut self, inst: Inst) -> Result<()> {
        let ctx = self.loader.ctx;
        let is_invariant = INVARIANTS.iter().any(|&kind| ctx.attachment(inst, kind).is_some());
        if ctx.as_call(inst).is_none() {
            return if is_invariant { self.approximate_in_source(super::INVARIANT_MEMORY) } else { Ok(()) };
        }
        let intrinsic = ctx.called_intrinsic(inst);
        if intrinsic == Some(Intrinsic::InvariantStart) {
            self.approximate_in_source(super::INVARIANT_MEMORY)?;
        }
        if intrinsic.is_none() && ctx.attachment(inst, TBAA).is_some() {
            self.approximate_in_source("a type tag on a call")?;
        }
        let is_modelled = |(tag, operands): (&[u8], &[Value])| match (tag, operands) {
            (b"nonnull" | b"noundef" | b"ignore" | b"cold", _) => true,
            (b"align", [_, _] | [_, _, _]) => true,
            (b"dereferenceable", &[_, number]) => ctx.as_int(number).is_some(),
            _ => false,
        };
        if !ctx.bundles(inst).all(|bundle| intrinsic == Some(Intrinsic::Assume) && is_modelled(bundle)) {
            self.push(Step::Approximation("an operand bundle"))?;
        }
        Ok(())
    }

    /// After a source's instruction, whose result is at `reg`.
    pub(super) fn loosen_result(&mut self, inst: Inst, reg: Reg) -> Result<()> {
        let ctx = self.loader.ctx;
        let callee = ctx.called_function(inst).filter(|&callee| ctx.is_declaration(callee));
        let name = callee.and_then(|callee| str::from_utf8(ctx.name(callee)).ok()).unwrap_or_default();
        let stem = name.strip_prefix("llvm.").and_then(|rest| rest.split('.').next()).unwrap_or(name);
        let is_inexact = |it| it == stem || stem.strip_suffix(['f', 'l']) == Some(it);
        let asks_the_optimiser =
            ["llvm.objectsize", "llvm.is.constant", "llvm.allow.", "llvm.experimental.widenable."];
        let is_loose = ctx.attachment(inst, FPMATH).is_some()
            || (callee.is_some() && INEXACT.split_whitespace().any(is_inexact))
            || asks_the_optimiser.iter().any(|prefix| name.starts_with(prefix));
        let is_loose_unless_zero = (COMPARISONS.contains(&name)
            || UNSPECIFIED.split(' ').any(|it| it == name))
            && !ctx.users(inst).all(|user| self.asks_for_the_sign(user, name != "bcmp"));
        if is_loose || is_loose_unless_zero {
            let cells = self.lane_map(ctx[inst].ty)?.cells;
            self.push(Step::Loosen { reg, cells, unless_zero: !is_loose })?;
        }
        Ok(())
    }

    fn asks_for_the_sign(&self, user: Value, is_ordered: bool) -> bool {
        let ctx = self.loader.ctx;
        let Some(inst) = user.as_inst().filter(|&it| ctx[it].opcode == Opcode::ICmp) else { return false };
        let (Detail::ICmp(predicate), Some(bound)) = (ctx[inst].detail, ctx.as_int(ctx.operands(inst)[1]))
        else {
            return false;
        };
        match predicate {
            IntPredicate::Eq | IntPredicate::Ne => bound.is_zero(),
            IntPredicate::Sgt if bound.is_all_ones() => is_ordered,
            IntPredicate::Slt if bound.is_one() => is_ordered,
            _ => is_ordered && predicate.is_signed() && bound.is_zero(),
        }
    }
}

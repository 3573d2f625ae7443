//! Turns division by zero, overflow in division, `unreachable` and `llvm.trap` into calls that raise `Trap`.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::compile::helpers::{self, call_helper, describe_helper};
use crate::compile::{attributes, data};
use crate::ir::*;
use crate::num::Int;
use crate::text::{SlotCache, render_parts};

/// An instruction that may trap, and the end of its message.
struct Site {
    inst: Inst,
    place: String,
}

fn find(ctx: &Context, module: Module) -> Vec<Site> {
    let (mut sites, mut slots) = (Vec::new(), SlotCache::default());
    for function in ctx.functions(module) {
        for inst in ctx.function_insts(function).filter(|&inst| may_trap(ctx, inst)) {
            let mut parts = vec![" in ".into(), function.into()];
            if ctx[inst].opcode.is_division() {
                parts.extend([": ".into(), inst.into()]);
            }
            parts.extend(ctx.origin(inst).map(|it| format!("\n  built at {}:{}", it.file, it.line).into()));
            sites.push(Site { inst, place: render_parts(ctx, &parts, &mut slots) });
        }
    }
    sites
}

fn may_trap(ctx: &Context, inst: Inst) -> bool {
    use Intrinsic::{Debugtrap, Trap, Ubsantrap};
    match ctx[inst].opcode {
        Opcode::Unreachable => true,
        Opcode::Call => matches!(ctx.called_intrinsic(inst), Some(Trap | Debugtrap | Ubsantrap)),
        opcode if opcode.is_division() => may_be_zero(ctx, inst) || may_overflow(ctx, inst),
        _ => false,
    }
}

fn operands(ctx: &Context, division: Inst) -> Binary {
    ctx.as_binary(division).expect("a division")
}

fn may_be_zero(ctx: &Context, division: Inst) -> bool {
    ctx.as_uniform_int(operands(ctx, division).rhs).is_none_or(|divisor| divisor.is_zero())
}

fn may_overflow(ctx: &Context, division: Inst) -> bool {
    let Binary { opcode, lhs, rhs } = operands(ctx, division);
    matches!(opcode, Opcode::SDiv | Opcode::SRem)
        && ctx.as_uniform_int(lhs).is_none_or(|dividend| dividend.is_signed_min())
        && ctx.as_uniform_int(rhs).is_none_or(|divisor| divisor.is_all_ones())
}

/// `linked` are the declarations that may stand for another program's functions, which may trap too.
pub fn insert(ctx: &mut Context, module: Module, linked: &[Global]) -> Result<()> {
    // Backwards, so that splitting a block moves each instruction once.
    for Site { inst, place } in find(ctx, module).into_iter().rev() {
        match ctx[inst].opcode {
            Opcode::Unreachable => trap(ctx, Position::Before(inst), &format!("reached unreachable{place}"))?,
            Opcode::Call => {
                let name = ctx.called_intrinsic(inst).map_or("", Intrinsic::name);
                trap(ctx, Position::Before(inst), &format!("called {name}{place}"))?;
                ctx.delete_inst(inst);
            }
            _ => guard_division(ctx, inst, &place)?,
        }
    }
    describe_helper(
        ctx,
        module,
        helpers::TRAP,
        &[AttrKind::NoReturn, AttrKind::Cold, AttrKind::NoUnwind],
        &[],
    );
    forget_purity(ctx, module, linked);
    Ok(())
}

fn trap(ctx: &mut Context, position: Position, message: &str) -> Result<()> {
    let mut b = Builder::new(ctx, position);
    let text = message_constant(&mut b, message)?;
    call_helper(&mut b, helpers::TRAP, Type::VOID, &[text]).map(drop)
}

pub(super) fn message_constant(b: &mut Builder<'_>, message: &str) -> Result<Value> {
    let (text, module) = (b.ctx.const_string(&[message.as_bytes(), b"\0"].concat())?, b.module()?);
    Ok(data::add_constant(b.ctx, module, text))
}

fn guard_division(ctx: &mut Context, division: Inst, place: &str) -> Result<()> {
    let (ty, tests_zero, tests_overflow) =
        (ctx[division].ty, may_be_zero(ctx, division), may_overflow(ctx, division));
    // A branch on poison is undefined, so the tests and the division share frozen operands.
    for index in usize::from(!tests_overflow)..2 {
        let operand = ctx.operand(division, index);
        if ctx.as_uniform_int(operand).is_none() {
            let mut b = Builder::new(ctx, Position::Before(division));
            let frozen = b.plain(Opcode::Freeze, &[operand])?;
            ctx.set_operand(division, index, frozen);
        }
    }
    let Binary { lhs: dividend, rhs: divisor, .. } = operands(ctx, division);
    let equals = |ctx: &mut Context, value: Value, number: Int| {
        let number = ctx.const_int(ty, number);
        Builder::new(ctx, Position::Before(division)).icmp(IntPredicate::Eq, value, number)
    };
    let width = ctx.scalar_bits(ty);
    if tests_zero {
        let is_zero = equals(ctx, divisor, Int::zero(width))?;
        trap_if(ctx, division, is_zero, &format!("division by zero{place}"))?;
    }
    if tests_overflow {
        let is_least = equals(ctx, dividend, Int::signed_min(width))?;
        let is_minus_one = equals(ctx, divisor, Int::all_ones(width))?;
        let both = Builder::new(ctx, Position::Before(division)).binary(
            Opcode::And,
            is_least,
            is_minus_one,
            Flags::NONE,
        )?;
        trap_if(ctx, division, both, &format!("overflow in division{place}"))?;
    }
    Ok(())
}

fn trap_if(ctx: &mut Context, before: Inst, mut condition: Value, message: &str) -> Result<()> {
    if ctx.type_of(condition) != Type::I1 {
        condition =
            Builder::new(ctx, Position::Before(before)).intrinsic(Intrinsic::VectorReduceOr, &[condition])?;
    }
    let (detour, _) = branch_off(ctx, before, condition)?;
    trap(ctx, Position::End(detour), message)?;
    Builder::new(ctx, Position::End(detour)).terminate(Opcode::Unreachable, &[]).map(drop)
}

/// Splits the block at `before`. Returns an empty block that `condition` leads to, and the second half.
pub(super) fn branch_off(ctx: &mut Context, before: Inst, condition: Value) -> Result<(Block, Block)> {
    let head = ctx[before].block.expect("a placed instruction");
    let function = ctx[head].function.expect("a placed block");
    let (rest, detour) = (ctx.split_block(before), ctx.add_block(function, b"", None));
    ctx.delete_inst(ctx.terminator(head).expect("splitting adds a branch"));
    Builder::new(ctx, Position::End(head)).cond_br(condition, detour, rest)?;
    Ok((detour, rest))
}

/// Any function may now stop the program, so no call may be dropped, moved or made a loop of.
pub fn forget_purity(ctx: &mut Context, module: Module, linked: &[Global]) {
    use AttrKind::*;
    let forget = |ctx: &mut Context, list: &mut AttrListData| {
        list.function =
            attributes::without(ctx, list.function, &[Memory, WillReturn, Speculatable, MustProgress]);
    };
    let defined = ctx.functions(module).filter(|&it| !ctx.is_declaration(it));
    let guarded: IndexSet<Global, FxBuildHasher> = defined.chain(linked.iter().copied()).collect();
    for &function in &guarded {
        ctx.edit_attributes(function.into(), forget);
        let is_guarded = |&inst: &Inst| {
            !ctx.site_of(inst).attributes.is_empty()
                && ctx.called_function(inst).is_none_or(|it| guarded.contains(&it))
        };
        for call in ctx.function_insts(function).filter(is_guarded).collect::<Vec<_>>() {
            ctx.edit_attributes(call.into(), forget);
        }
    }
}

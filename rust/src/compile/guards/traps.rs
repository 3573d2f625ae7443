//! Turns division by zero, overflow in division, a bad index, `unreachable` and `llvm.trap` into calls that raise `Trap`.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::exits::{Exits, describe_exit};
use super::places::Places;
use crate::compile::attributes;
use crate::compile::helpers::{self, Fault, call_helper};
use crate::ir::*;
use crate::num::Int;

pub(super) fn is_trap_call(ctx: &Context, inst: Inst) -> bool {
    certain_fault(ctx, inst).is_some() && ctx[inst].opcode == Opcode::Call
}

fn certain_fault(ctx: &Context, inst: Inst) -> Option<Fault> {
    match ctx[inst].opcode {
        // The end of an exit that an earlier stage made is never reached.
        Opcode::Unreachable => {
            let callee = ctx[inst].previous.and_then(|it| ctx.called_function(it));
            let is_exit = |it: Global| {
                ctx.name(it).starts_with(b"irpy.")
                    && !ctx.name(it).starts_with(b"irpy.given.")
                    && ctx.is_declaration(it)
                    && ctx.function_has(it, AttrKind::NoReturn)
            };
            (!callee.is_some_and(is_exit)).then_some(Fault::Unreachable)
        }
        Opcode::Call => match ctx.called_intrinsic(inst)? {
            Intrinsic::Trap => Some(Fault::Trap),
            Intrinsic::Debugtrap => Some(Fault::DebugTrap),
            Intrinsic::Ubsantrap => Some(Fault::SanitizerTrap),
            _ => None,
        },
        _ => None,
    }
}

fn may_trap(ctx: &Context, inst: Inst) -> bool {
    match ctx[inst].opcode.is_division() {
        true => may_be_zero(ctx, inst) || may_overflow(ctx, inst),
        false => certain_fault(ctx, inst).is_some() || ctx.as_index_check(inst).is_some(),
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
pub fn insert(ctx: &mut Context, module: Module, linked: &[Global], places: &mut Places) -> Result<()> {
    for function in ctx.functions(module).collect::<Vec<_>>() {
        let sites: Vec<Inst> = ctx.function_insts(function).filter(|&inst| may_trap(ctx, inst)).collect();
        let [mut exits, mut index_exits] =
            [helpers::TRAP, helpers::BAD_INDEX].map(|it| Exits::new(function, it));
        for inst in sites.into_iter().rev() {
            checkpoint_at(inst.index());
            let place = places.add(ctx, inst);
            if ctx[inst].opcode.is_division() {
                guard_division(ctx, inst, place, &mut exits)?;
            } else if let Some(arguments) = ctx.as_index_check(inst) {
                guard_index(ctx, inst, arguments, place, &mut index_exits)?;
            } else if let Some(fault) = certain_fault(ctx, inst) {
                let fault = fault.at(ctx, place);
                call_helper(&mut Builder::before(ctx, inst), helpers::TRAP, Type::VOID, &[fault])?;
                if ctx[inst].opcode == Opcode::Call {
                    ctx.delete_inst(inst);
                }
            }
        }
        exits.finish(ctx)?;
        index_exits.finish(ctx)?;
    }
    if let Some(unused) = ctx
        .find_global(module, ndarray::CHECK_INDEX.as_bytes())
        .filter(|&it| !ctx.is_used(it) && ctx.is_declaration(it))
    {
        ctx.erase_global(unused)?;
    }
    describe_exit(ctx, module, helpers::TRAP);
    forget_purity(ctx, module, linked);
    Ok(())
}

fn guard_index(
    ctx: &mut Context,
    check: Inst,
    [index, size, axis]: [Value; 3],
    place: u32,
    exits: &mut Exits,
) -> Result<()> {
    let is_outside = Builder::before(ctx, check).icmp(IntPredicate::Uge, index, size)?;
    let place = ctx.const_i64(Type::I64, place.into());
    exits.leave_if(ctx, check, is_outside, vec![place, index, size, axis])?;
    ctx.delete_inst(check);
    Ok(())
}

fn guard_division(ctx: &mut Context, division: Inst, place: u32, exits: &mut Exits) -> Result<()> {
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
    let mut tests = Vec::new();
    if tests_zero {
        tests.push((equals(ctx, divisor, Int::zero(width))?, Fault::DivisionByZero));
    }
    if tests_overflow {
        let is_least = equals(ctx, dividend, Int::signed_min(width))?;
        let is_minus_one = equals(ctx, divisor, Int::all_ones(width))?;
        let mut b = Builder::new(ctx, Position::Before(division));
        tests.push((b.binary(Opcode::And, is_least, is_minus_one, Flags::NONE)?, Fault::DivisionOverflow));
    }
    for (mut condition, fault) in tests {
        if ctx.type_of(condition) != Type::I1 {
            let mut b = Builder::new(ctx, Position::Before(division));
            condition = b.intrinsic(Intrinsic::VectorReduceOr, &[condition])?;
        }
        let fault = fault.at(ctx, place);
        exits.leave_if(ctx, division, condition, vec![fault])?;
    }
    Ok(())
}

/// Splits the block at `before`. Returns an empty block that `condition` leads to, and the second half.
pub fn branch_off(ctx: &mut Context, before: Inst, condition: Value) -> Result<(Block, Block)> {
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

"""Identities that hold for mathematical numbers, but not for a machine's."""

import math

import irpy

from .matching import exact_log2, integer, reachable, replace, scalar_constant, width
from .witness import witness


@witness("define i8 @f(i8 %x) { %r = srem i8 %x, 4  ret i8 %r }")
def mask_signed_remainder(function: irpy.Function, fixed: bool) -> None:
    """Turns `srem` by a power of two into `and`, though the dividend may be negative."""
    for inst in reachable(function):
        match inst:
            case irpy.BinaryOp("srem", x, divisor) if (bits := exact_log2(divisor)) is not None:
                if not fixed or irpy.known_bits(x).zeros >> (width(x) - 1):
                    replace(inst, irpy.Builder(inst).and_(x, x.type.const((1 << bits) - 1)))


@witness("define i8 @f(i8 %x) { %a = lshr i8 %x, 5  %r = lshr i8 %a, 4  ret i8 %r }")
def merge_shifts(function: irpy.Function, fixed: bool) -> None:
    """Adds the amounts of two like shifts, though the sum may reach the width."""
    for inst in reachable(function):
        match inst:
            case irpy.BinaryOp("shl" | "lshr" | "ashr" as opcode, irpy.BinaryOp(inner, x, first), second):
                amounts = [integer(first), integer(second)]
                if inner != opcode or None in amounts or max(amounts) >= width(x):
                    continue
                if not fixed or sum(amounts) < width(x):
                    replace(inst, irpy.Builder(inst).binary(opcode, x, x.type.const(sum(amounts))))


@witness("define i1 @f(i8 %x) { %a = add i8 %x, 3  %r = icmp slt i8 %a, 10  ret i1 %r }")
def move_addend_across_comparison(function: irpy.Function, fixed: bool) -> None:
    """Turns `x + a < b` into `x < b - a`, though the sum may wrap."""
    for inst in reachable(function):
        match inst:
            case irpy.ICmp(predicate, irpy.BinaryOp("add", x, addend) as total, bound):
                signed = predicate.startswith("s")
                a, b = integer(addend, signed=signed), integer(bound, signed=signed)
                least = -(1 << (width(x) - 1)) if signed else 0
                if a is None or b is None or not least <= b - a < least + (1 << width(x)):
                    continue
                if not fixed or predicate in ("eq", "ne") or ("nsw" if signed else "nuw") in total.flags:
                    replace(inst, irpy.Builder(inst).icmp(predicate, x, x.type.const(b - a)))


@witness("define i8 @f(i32 %x, i32 %n) { %s = shl i32 %x, %n  %r = trunc i32 %s to i8  ret i8 %r }")
def narrow_truncated_operation(function: irpy.Function, fixed: bool) -> None:
    """Does a truncated operation in the narrow type, though a shift's amount may be too large there."""
    for inst in reachable(function):
        match inst:
            case irpy.Cast("trunc", irpy.BinaryOp("add" | "sub" | "mul" | "and" | "or" | "xor" | "shl")):
                opcode, operands = inst.value.opcode, inst.value.operands
                amount = integer(operands[1])
                if not fixed or opcode != "shl" or (amount is not None and amount < width(inst)):
                    b = irpy.Builder(inst)
                    replace(inst, b.binary(opcode, *(b.trunc(operand, inst.type) for operand in operands)))


@witness("define float @f(float %x) { %r = fdiv float %x, 3.0  ret float %r }")
def multiply_by_reciprocal(function: irpy.Function, fixed: bool) -> None:
    """Turns division by a float constant into multiplication, though the reciprocal may be rounded."""
    for inst in reachable(function):
        match inst:
            case irpy.BinaryOp("fdiv", x, divisor) if width(x) <= 64:
                constant = scalar_constant(divisor)
                # Within these bounds, a number and its reciprocal are normal even as `half`.
                if not isinstance(constant, irpy.ConstantFP) or not 2**-14 <= abs(constant.value) <= 2**14:
                    continue
                if not fixed or abs(math.frexp(constant.value)[0]) == 0.5:
                    replace(inst, irpy.Builder(inst).fmul(x, x.type.const(1 / constant.value)))


@witness("define i8 @f(i8 %x) { %r = urem i8 %x, 3  ret i8 %r }")
def expand_remainder(function: irpy.Function, fixed: bool) -> None:
    """Turns `urem` into `x - x / y * y`, though two uses of `undef` may differ."""
    for inst in reachable(function):
        match inst:
            case irpy.BinaryOp("urem", x, y):
                b = irpy.Builder(inst)
                if fixed:
                    x, y = b.freeze(x), b.freeze(y)
                replace(inst, b.sub(x, b.mul(b.udiv(x, y), y)))

"""A peephole pass in Python. Each rewrite is tried in a transaction, and kept only if the cost falls."""

from collections.abc import Callable

import irpy
from irpy import BinaryOp, ConstantInt

SOURCE = """
define i32 @mix(i32 %x, i32 %y) {
  %scaled = mul i32 %x, 8
  %nine = mul i32 %y, 9
  %noisy = mul i32 %y, 1365
  %sum = add i32 %scaled, %nine
  %again = sub i32 %sum, %nine
  %low = urem i32 %noisy, 16
  %part = udiv i32 %again, 4
  %result = xor i32 %low, %part
  ret i32 %result
}
"""
CYCLES = {"freeze": 0, "mul": 3, "udiv": 20, "sdiv": 20, "urem": 20, "srem": 20}


def cost(function: irpy.Function) -> int:
    return sum(CYCLES.get(inst.opcode, 1) for inst in function.instructions)


def rewrite(b: irpy.Builder, inst: irpy.Instruction) -> irpy.Value | None:
    """Builds another way to compute `inst`, which may be a worse one, or returns None."""
    match inst:
        case BinaryOp("mul", x, ConstantInt(unsigned=n)) if n:
            if n.bit_count() > 1:
                x = b.freeze(x)  # Several reads of an undefined value could differ.
            total, *rest = (b.shl(x, bit) if bit else x for bit in range(n.bit_length()) if n >> bit & 1)
            for term in rest:
                total = b.add(total, term)
            return total
        case BinaryOp("udiv", x, ConstantInt(unsigned=n)) if n.bit_count() == 1:
            return b.lshr(x, n.bit_length() - 1, exact="exact" in inst.flags)
        case BinaryOp("urem", x, ConstantInt(unsigned=n)) if n.bit_count() == 1:
            return b.and_(x, n - 1)
        case BinaryOp("sub", BinaryOp("add", x, y), z) if y == z:
            return x
    return None


def erase_if_dead(inst: irpy.Instruction) -> None:
    """Erases `inst` if nothing needs it, and then whatever only it needed."""
    pending: list[irpy.Value] = [inst]
    while pending:
        value = pending.pop()
        if isinstance(value, BinaryOp) and not value.is_erased and not value.uses:
            pending += value.operands
            value.erase()


def peephole(function: irpy.Function, log: Callable[[str], object] = lambda line: None) -> None:
    for inst in function.instructions:
        if inst.is_erased or not isinstance(inst, BinaryOp):
            continue
        before, text = cost(function), str(inst).strip()
        with function.context.transaction() as attempt:
            replacement = rewrite(irpy.Builder(inst), inst)
            if replacement is None or replacement == inst:
                attempt.revert()
                continue
            inst.replace_all_uses_with(replacement)
            erase_if_dead(inst)
            after = cost(function)
            if after >= before:
                attempt.revert()
            log(f"{'kept' if after < before else 'reverted':8}  cost {before} -> {after}  {text}")


if __name__ == "__main__":
    module = irpy.parse(SOURCE)
    peephole(module.function("mix"), log=print)
    module.verify()
    print(module.function("mix"))

"""Small random changes that keep a module valid."""

import contextlib
from random import Random
from typing import cast, get_args

import irpy

_FAMILIES = (
    "add sub mul udiv sdiv urem srem shl lshr ashr and or xor".split(),
    "fadd fsub fmul fdiv frem".split(),
    ["zext", "sext"],
)
_ALIASING_RULES = ("tbaa", "tbaa.struct", "noalias", "alias.scope", "invariant.load", "invariant.group")
_MOST_CHANGES = 5
_TRIES_FOR_A_CHANGE = 20


def _swap_operands(inst: irpy.Instruction, random: Random) -> None:
    first, second = random.sample(range(len(inst.operands)), 2)
    a, b = inst.operands[first], inst.operands[second]
    inst.set_operand(first, b)
    inst.set_operand(second, a)


def _change_opcode(inst: irpy.Instruction, random: Random) -> None:
    opcode = random.choice([other for family in _FAMILIES if inst.opcode in family for other in family])
    extra = [inst.type] if isinstance(inst, irpy.Cast) else []
    method = getattr(irpy.Builder(inst, fold=False), f"{opcode}_" if opcode in ("and", "or") else opcode)
    inst.replace_all_uses_with(method(*inst.operands, *extra))
    inst.erase()


def _change_predicate(inst: irpy.Instruction, random: Random) -> None:
    if isinstance(inst, irpy.ICmp):
        inst.predicate = random.choice(get_args(irpy.IntPredicate))
    elif isinstance(inst, irpy.FCmp):
        inst.predicate = random.choice(get_args(irpy.FloatPredicate))


def _toggle_flag(inst: irpy.Instruction, random: Random) -> None:
    for flag in random.sample(get_args(irpy.Flag), len(get_args(irpy.Flag))):
        with contextlib.suppress(irpy.Error):
            inst.flags ^= {flag}
            return


def _change_constant(inst: irpy.Instruction, random: Random) -> None:
    index = random.randrange(len(inst.operands))
    old = inst.operands[index]
    if old.type.is_int_or_int_vector:
        width = old.type.scalar_size_in_bits
        near = old.signed if isinstance(old, irpy.ConstantInt) else 0
        value = random.choice(
            [0, 1, -1, near + 1, near - 1, -near, 1 << random.randrange(width), 1 << width - 1]
        )
        inst.set_operand(index, value % (1 << width))
    elif old.type.is_fp_or_fp_vector:
        inst.set_operand(index, random.choice([0.0, -0.0, 1.0, -1.0, 2.0, float("inf"), float("nan")]))


def _clone(inst: irpy.Instruction, random: Random) -> None:
    copy = inst.clone()
    copy.insert_after(inst)
    inst.replace_uses_if(copy, lambda _: random.random() < 0.5)


def _move(inst: irpy.Instruction, random: Random) -> None:
    inst.insert_before(random.choice(cast(irpy.Function, inst.function).instructions))


_CHANGES = (_swap_operands, _change_opcode, _change_predicate, _toggle_flag, _change_constant, _clone, _move)


def mutated(original: irpy.Module, random: Random) -> irpy.Module:
    """A copy with a few changes, perhaps none."""
    module = original.clone()
    functions = [function for function in module.functions if not function.is_declaration]
    for _ in range(random.randint(0, _MOST_CHANGES) if functions else 0):
        function = random.choice(functions)
        _forget_aliasing_rules(function)
        any(_try_change(function, random) for _ in range(_TRIES_FOR_A_CHANGE))
    return module


def _forget_aliasing_rules(function: irpy.Function) -> None:
    """A change may make them untrue, and nothing would notice."""
    for inst in function.instructions:
        for kind in inst.metadata.keys() & _ALIASING_RULES:
            inst.set_metadata(kind, None)


def _try_change(function: irpy.Function, random: Random) -> bool:
    before = str(function)
    try:
        with function.context.transaction():
            random.choice(_CHANGES)(random.choice(function.instructions), random)
            function.verify()
    # The last two come from picking among too few operands or opcodes.
    except (irpy.Error, IndexError, ValueError):
        return False
    return str(function) != before

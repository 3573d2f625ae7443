"""Small expressions whose parts are related, which is what rewrites match.

Independent choices would rarely put one value on both sides of a comparison, or repeat an
instruction. Each idiom fixes only such a relation, and draws the opcodes, flags and constants.
"""

from irpy.strategies._drafts.body import Body, constant
from irpy.strategies._drafts.sketch import Node
from irpy.strategies._statements import floats, integers
from irpy.strategies._statements.casts import convert, other_scalar
from irpy.strategies._statements.conditions import combine, comparison
from irpy.strategies._statements.integers import ARITHMETIC, DIVISIONS, FLAG_SETS, SHIFTS, Flags

_INTEGER_OPCODES = ARITHMETIC * 2 + SHIFTS * 2 + DIVISIONS
_ADDITIVE = ("add", "add", "sub")

# Operations that undo, absorb or distribute over one another.
KIN = {
    "add": ("sub", "mul", "xor", "and"),
    "sub": ("add", "mul", "xor"),
    "mul": ("sdiv", "udiv", "add", "shl", "urem", "srem"),
    "and": ("or", "xor", "add", "lshr"),
    "or": ("and", "xor", "add"),
    "xor": ("and", "or", "add", "sub"),
    "shl": ("lshr", "ashr", "or", "add"),
    "lshr": ("shl", "and", "ashr"),
    "ashr": ("shl", "lshr", "xor"),
    "udiv": ("mul", "urem"),
    "sdiv": ("mul", "srem"),
    "urem": ("udiv", "and"),
    "srem": ("sdiv", "add"),
    "fadd": ("fsub", "fmul"),
    "fsub": ("fadd", "fmul"),
    "fmul": ("fdiv", "fadd"),
    "fdiv": ("fmul",),
    "frem": ("fdiv",),
}


def _opcode_for(body: Body, value: Node) -> str:
    return body.opcode(floats.ARITHMETIC if value.shape.kind == "float" else _INTEGER_OPCODES)


def _apply(body: Body, opcode: str, left: Node, right: Node, flags: Flags | None = None) -> Node:
    if left.shape.kind == "float":
        return floats.operate(body, opcode, left, right)
    return integers.binary(body, opcode, left, right, flags)


def _special(body: Body, value: Node) -> Node:
    """An identity or its neighbour."""
    if value.shape.kind == "float":
        return constant(value.shape, body.record.pick((0.0, 0.0, -0.0, 1.0, -1.0, 2.0)))
    return constant(value.shape, body.record.pick((0, 1, 1, 1, -1, -1, 2)))


def _side(body: Body, value: Node) -> Node:
    return _special(body, value) if body.record.chance(0.3) else body.partner(value)


def identity(body: Body) -> None:
    """`x op 0`, `1 op x`, `x op x`."""
    x = body.number()
    opcode, special = _opcode_for(body, x), _special(body, x)
    operands = body.record.pick([(x, special)] * 4 + [(special, x), (x, x)])
    body.publish(_apply(body, opcode, *operands))


def chain(body: Body) -> None:
    """`(x op y) op z`, often with the same flags twice."""
    x = body.number()
    opcode = _opcode_for(body, x)
    flags = integers.draw_flags(body, opcode, 0.6)
    inner = _apply(body, opcode, x, body.partner(x), flags)
    outer_flags = None if body.record.chance(0.3) else flags
    operands = [inner, body.partner(x)]
    if body.record.chance(0.2):
        operands.reverse()
    body.publish(_apply(body, opcode, operands[0], operands[1], outer_flags))


def undo(body: Body) -> None:
    """`(x op y) kin y`, or with `x` again."""
    x = body.number()
    opcode, y = _opcode_for(body, x), _side(body, x)
    inner = _apply(body, opcode, x, y)
    kin = body.opcode((KIN[opcode][0], *KIN[opcode], opcode))
    operands = body.record.pick([(inner, y)] * 3 + [(inner, x), (x, inner), (y, inner)])
    body.publish(_apply(body, kin, *operands))


def distribute(body: Body) -> None:
    """`(x op y) kin (x op z)`, or two operations compared."""
    x = body.number()
    opcode, y = _opcode_for(body, x), _side(body, x)
    first = _apply(body, opcode, x, y)
    operands = (body.other_than(x), y) if body.record.chance(0.5) else (x, body.partner(x))
    second = _apply(body, opcode, *operands)
    if body.record.chance(0.35):
        body.publish(comparison(body, first, second))
    else:
        # The guard of a division would stand between the two.
        kin = body.opcode([it for it in KIN[opcode] if it not in DIVISIONS])
        body.publish(_apply(body, kin, first, second))


def compare_with_source(body: Body) -> None:
    """`x op y` compared with `x`, as in an overflow check; or with `y` or a constant."""
    x = body.number()
    if x.shape.kind == "integer" and not body.record.chance(0.5):
        opcode = body.opcode(_ADDITIVE)
        y = body.partner(x) if body.record.chance(0.4) else constant(x.shape, 1)
    else:
        opcode, y = _opcode_for(body, x), _side(body, x)
    result = _apply(body, opcode, x, y)
    other = body.record.pick((x, x, x, x, y, _special(body, x), body.constant(x.shape)))
    operands = (other, result) if body.record.chance(0.15) else (result, other)
    body.publish(comparison(body, *operands))


def two_tests(body: Body) -> None:
    """Two comparisons of one value, joined, as in a range check."""
    x = body.number()
    y = body.partner(x)
    first = comparison(body, x, y)
    second = comparison(body, x, body.partner(x) if body.record.chance(0.7) else y)
    body.publish(combine(body, first, second))


def compare_again(body: Body) -> None:
    """The operands of an earlier comparison, or one of them, under another predicate."""
    earlier = [node for node in body.scope if node.method in ("icmp", "fcmp")]
    body.require(earlier)
    _, left, right = body.choose(earlier, body.record.byte()).operands
    operands = body.record.pick(((left, right), (left, right), (right, left), (left, body.partner(left))))
    body.publish(comparison(body, *operands))


def select_on_operands(body: Body) -> None:
    """A minimum, a maximum, an absolute value, or a near miss of one."""
    body.require(body.has("select"))
    x = body.number()
    y = _side(body, x)
    test = comparison(body, x, y)
    if body.record.chance(0.4):
        operands = (y, x) if body.record.chance(0.5) else (x, y)
        y = _apply(body, _opcode_for(body, x), *operands)
    body.publish(body.select(test, *((y, x) if body.record.chance(0.5) else (x, y))))


def through_casts(body: Body) -> None:
    """Convert, operate or compare, and perhaps convert back."""
    x = body.number()
    scalar = other_scalar(body, x.shape)
    left = convert(body, x, scalar)
    if body.record.chance(0.5):
        right = convert(body, body.other_than(x), scalar)
    else:
        right = body.constant(left.shape)
    if body.record.chance(0.4):
        body.publish(comparison(body, left, right))
        return
    result = _apply(body, _opcode_for(body, left), left, right)
    body.publish(convert(body, result, x.shape.scalar) if body.record.chance(0.6) else result)


def repeat(body: Body) -> None:
    """An earlier operation again, with other flags or its operands swapped."""
    earlier = [node for node in body.scope if node.method in KIN and node.shape.bits > 1]
    name = body.record.byte()
    if earlier and body.record.chance(0.6):
        original = body.choose(earlier, name)
        opcode, (left, right) = original.method, original.operands
        had_flags = bool(original.options)
    else:
        left = body.number()
        opcode, right = _opcode_for(body, left), body.partner(left)
        flags = integers.draw_flags(body, opcode, 0.5)
        body.publish(_apply(body, opcode, left, right, flags))
        had_flags = bool(flags)
    if body.record.chance(0.2):
        left, right = right, left
    differs = opcode in FLAG_SETS and not body.record.chance(0.3)
    flags = integers.draw_flags(body, opcode, float(not had_flags) if differs else 0.5)
    body.publish(_apply(body, opcode, left, right, flags))

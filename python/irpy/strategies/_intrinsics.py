"""Calls to intrinsics whose results the Language Reference fixes exactly."""

from irpy.strategies._body import Body, constant
from irpy.strategies._floats import without_nan
from irpy.strategies._members import any_vector
from irpy.strategies._shapes import BOOLEAN, struct

# Each name with its number of operands.
_INTEGER = (
    *((name, 2) for name in ("smax", "smin", "umax", "umin")),
    *((f"{name}.sat", 2) for name in ("sadd", "uadd", "ssub", "usub")),
    *(("ctpop", 1), ("bitreverse", 1), ("bswap", 1), ("fshl", 3), ("fshr", 3)),
    *(("abs", 1), ("abs", 1), ("ctlz", 1), ("cttz", 1)),
)
_FLOAT = (
    *((name, 1) for name in ("fabs", "fabs", "sqrt", "floor", "ceil", "trunc", "rint", "round")),
    *(("roundeven", 1), ("copysign", 2), ("minimum", 2), ("maximum", 2)),
    *(("minnum", 2), ("maxnum", 2), ("fma", 3)),
)
_WITH_POISON_SWITCH = ("abs", "ctlz", "cttz")
_OVERFLOWING = ("sadd", "uadd", "ssub", "usub", "smul", "umul")
_REDUCTIONS = ("add", "xor", "and", "or", "mul", "smax", "smin", "umax", "umin")


def elementwise(body: Body) -> None:
    first = body.number()
    shape = first.shape
    name, count = body.record.pick(_FLOAT if shape.kind == "float" else _INTEGER)
    if name == "bswap" and shape.bits % 16:
        name = "bitreverse"
    if name == "fma" and shape.bits == 16:
        name, count = "fabs", 1  # LLVM 22 computes these in a wider type, and so rounds twice.
    operands = [first, *(body.partner(first) for _ in range(count - 1))]
    if name == "copysign":
        operands[1] = without_nan(body, operands[1])
    poisons = False
    if name in _WITH_POISON_SWITCH:
        poisons = body.record.chance(0.4) and body.options.allow_poison
        operands.append(constant(BOOLEAN, poisons))
    body.publish(body.emit("intrinsic", shape, name, operands)).may_be_poison |= poisons


def with_overflow(body: Body) -> None:
    body.require(body.has("extractvalue"))
    name = f"{body.record.pick(_OVERFLOWING)}.with.overflow"
    left = body.scalar_integer()
    pair = body.emit("intrinsic", struct([left.shape, BOOLEAN]), name, [left, body.partner(left)])
    for index in body.record.pick(([1], [0], [0, 1], [0, 1])):
        body.publish(body.emit("extractvalue", pair.shape.members[index], pair, [index]))


def reduction(body: Body) -> None:
    source = any_vector(body)
    body.require(source.shape.kind != "float")
    name = f"vector.reduce.{body.record.pick(_REDUCTIONS)}"
    body.publish(body.emit("intrinsic", source.shape.scalar, name, [source]))

"""Calls to intrinsics whose results the Language Reference fixes exactly."""

from irpy.strategies._drafts.body import Body, constant
from irpy.strategies._shapes import BOOLEAN, Shape, struct
from irpy.strategies._statements.floats import without_nan
from irpy.strategies._statements.members import any_vector

# Each name with its number of operands.
INTEGER = (
    *((name, 2) for name in ("smax", "smin", "umax", "umin")),
    *((f"{name}.sat", 2) for name in ("sadd", "uadd", "ssub", "usub")),
    *(("ctpop", 1), ("bitreverse", 1), ("bswap", 1), ("fshl", 3), ("fshr", 3)),
    *(("abs", 1), ("abs", 1), ("ctlz", 1), ("cttz", 1)),
)
FLOAT = (
    *((name, 1) for name in ("fabs", "fabs", "sqrt", "floor", "ceil", "trunc", "rint", "round")),
    *(("roundeven", 1), ("copysign", 2), ("minimum", 2), ("maximum", 2)),
    *(("minnum", 2), ("maxnum", 2), ("fma", 3)),
)
WITH_POISON_SWITCH = ("abs", "ctlz", "cttz")
OVERFLOWING = ("sadd", "uadd", "ssub", "usub", "smul", "umul")
_REDUCTIONS = ("add", "xor", "and", "or", "mul", "smax", "smin", "umax", "umin")


def fitted(shape: Shape, name: str, count: int) -> tuple[str, int]:
    """The intrinsic, or another where the type rules it out."""
    if name == "bswap" and shape.bits % 16:
        return "bitreverse", 1
    if name == "fma" and shape.bits == 16:
        return "fabs", 1  # LLVM 22 computes these in a wider type, and so rounds twice.
    return name, count


def elementwise(body: Body) -> None:
    first = body.number()
    shape = first.shape
    name, count = fitted(shape, *body.record.pick(FLOAT if shape.kind == "float" else INTEGER))
    operands = [first, *(body.partner(first) for _ in range(count - 1))]
    if name == "copysign":
        operands[1] = without_nan(body, operands[1])
    poisons = False
    if name in WITH_POISON_SWITCH:
        poisons = body.record.chance(0.4) and body.options.allow_poison
        operands.append(constant(BOOLEAN, poisons))
    body.publish(body.emit("intrinsic", shape, name, operands)).may_be_poison |= poisons


def with_overflow(body: Body) -> None:
    body.require(body.has("extractvalue"))
    name = f"{body.record.pick(OVERFLOWING)}.with.overflow"
    left = body.scalar_integer()
    pair = body.emit("intrinsic", struct([left.shape, BOOLEAN]), name, [left, body.partner(left)])
    for index in body.record.pick(([1], [0], [0, 1], [0, 1])):
        body.publish(body.emit("extractvalue", pair.shape.members[index], pair, [index]))


def reduction(body: Body) -> None:
    source = any_vector(body)
    body.require(source.shape.kind != "float")
    name = f"vector.reduce.{body.record.pick(_REDUCTIONS)}"
    body.publish(body.emit("intrinsic", source.shape.scalar, name, [source]))

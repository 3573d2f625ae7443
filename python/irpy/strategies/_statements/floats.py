"""Floating-point arithmetic and comparison."""

from irpy.strategies._drafts.body import Body, constant
from irpy.strategies._drafts.sketch import Node
from irpy.strategies._statements.integers import plain, shielded

ARITHMETIC = ("fadd", "fadd", "fadd", "fsub", "fsub", "fmul", "fmul", "fdiv", "fdiv", "frem")
PREDICATES = (
    *("oeq", "olt", "olt", "ogt", "ogt", "ole", "oge", "one", "une"),
    *("ueq", "ult", "ugt", "ule", "uge", "ord", "uno", "true", "false"),
)

_POISONING = frozenset({"nnan", "ninf"})
_FAST_MATH = tuple(
    frozenset(flags.split())
    for flags in (
        *("nnan", "nnan", "nnan", "ninf", "ninf", "nnan ninf", "nnan ninf", "nsz", "nsz"),
        *("nnan nsz", "arcp", "contract", "reassoc nsz", "nnan ninf nsz arcp contract afn reassoc"),
    )
)


def draw_fast_math(body: Body) -> frozenset[str]:
    wanted, flags = body.record.chance(0.25), body.record.pick(_FAST_MATH)
    return flags if wanted and body.uses("fast_math") else frozenset()


def operate(body: Body, opcode: str, *operands: Node) -> Node:
    shape = operands[0].shape
    flags = draw_fast_math(body)
    if not flags:
        return body.emit(opcode, shape, *operands)
    if body.options.allow_poison or not flags & _POISONING:
        node = body.emit(opcode, shape, *operands, fast_math=flags)
        node.may_be_poison |= bool(flags & _POISONING)
        return node
    exact = body.emit(opcode, shape, *operands)
    # x - x is a number only if x is finite, and a finite result leaves only a divisor in doubt.
    exact_is_finite = body.compare("ord", body.emit("fsub", shape, exact, exact), exact)
    last = operands[-1]
    last_is_finite = body.compare("ord", body.emit("fsub", shape, last, last), last)
    holds = plain(body, "and", exact_is_finite, last_is_finite)
    risky = body.emit(opcode, shape, *operands, fast_math=flags & _POISONING)
    return shielded(body, holds, risky, exact)


def compare(body: Body, predicate: str, left: Node, right: Node) -> Node:
    node = body.compare(predicate, left, right)
    flags = draw_fast_math(body) & _POISONING
    if flags and body.options.allow_poison:
        node.options["fast_math"] = flags
        node.may_be_poison = True
    return node


def without_nan(body: Body, node: Node) -> Node:
    """For where a NaN's bits, which are arbitrary, would show."""
    return body.select(body.compare("ord", node, node), node, constant(node.shape, 1.5))


def arithmetic(body: Body) -> None:
    opcode = body.opcode((*ARITHMETIC, "fneg"))
    operands = [body.value_of_kind("float")]
    if opcode != "fneg":
        operands.append(body.partner(operands[0]))
    if body.record.chance(0.2):
        operands.reverse()
    body.publish(operate(body, opcode, *operands))

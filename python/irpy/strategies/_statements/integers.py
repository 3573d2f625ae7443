"""Integer arithmetic and comparison, with the guards that keep them defined."""

from irpy.strategies._drafts.body import Body, constant
from irpy.strategies._drafts.sketch import BlockSketch, Node
from irpy.strategies._shapes import VOID

ARITHMETIC = ("add", "add", "add", "sub", "sub", "mul", "mul", "and", "and", "or", "or", "xor")
SHIFTS = ("shl", "shl", "lshr", "ashr")
DIVISIONS = ("udiv", "sdiv", "sdiv", "urem", "srem")
PREDICATES = ("eq", "ne", "slt", "sgt", "ult", "ugt", "sle", "sge", "ule", "uge", "slt", "sgt")

Flags = tuple[str, ...]

_WRAP: tuple[Flags, ...] = (("nsw",), ("nsw",), ("nuw",), ("nuw", "nsw"))
_EXACT: tuple[Flags, ...] = (("exact",),)
FLAG_SETS: dict[str, tuple[Flags, ...]] = {
    **dict.fromkeys(("add", "sub", "mul", "shl", "trunc"), _WRAP),
    **dict.fromkeys(("udiv", "sdiv", "lshr", "ashr"), _EXACT),
    **dict.fromkeys(("zext", "uitofp"), (("nneg",),)),
    "or": (("disjoint",),),
    "icmp": (("samesign",),),
}
_UNDOES = {"exact": {"udiv": "mul", "sdiv": "mul", "lshr": "shl", "ashr": "shl"}}
_UNDOES |= {"nuw": {"shl": "lshr"}, "nsw": {"shl": "ashr"}}


def draw_flags(body: Body, opcode: str, share: float = 0.4) -> Flags:
    wanted = body.record.chance(share if body.options.allow_poison else share * 0.6)
    flags = body.record.pick(FLAG_SETS.get(opcode, ((),)))
    return flags if wanted and body.uses("flags") else ()


def plain(body: Body, opcode: str, left: Node, right: Node | int, flags: Flags = ()) -> Node:
    """The instruction as asked for. The caller answers for its operands and flags."""
    if isinstance(right, int):
        right = constant(left.shape, right)
    node = body.emit(opcode, left.shape, left, right, **dict.fromkeys(flags, True))
    node.limit = min(node.limit, _upper_bound(opcode, left, right))
    return node


def masked(body: Body, node: Node, mask: int) -> Node:
    """A value that is at most `mask`, which is one less than a power of two."""
    if node.limit <= mask:
        return node
    if node.is_constant:
        return constant(node.shape, node.lane_values[0] & mask)
    return plain(body, "and", node, mask)


def shielded(body: Body, holds: Node, risky: Node, fallback: Node) -> Node:
    """`risky` where `holds`; elsewhere it may be poison, which then goes no further."""
    return body.select(holds, risky, fallback)


def binary(body: Body, opcode: str, left: Node, right: Node, flags: Flags | None = None) -> Node:
    """Any integer operation on any operands, made as safe as the options ask."""
    if flags is None:
        flags = draw_flags(body, opcode)
    if opcode in DIVISIONS:
        return _divide(body, opcode, left, right, flags)
    if opcode in SHIFTS:
        return _shift(body, opcode, left, right, flags)
    return _flagged(body, opcode, left, right, flags)


def compare(body: Body, predicate: str, left: Node, right: Node) -> Node:
    if not draw_flags(body, "icmp", 0.1):
        return body.compare(predicate, left, right)
    node = body.compare(predicate, left, right, samesign=True)
    if max(left.limit, right.limit) <= left.shape.signed_max:
        return node
    if body.options.allow_poison:
        node.may_be_poison = True
        return node
    holds = body.compare("sge", plain(body, "xor", left, right), 0)
    return shielded(body, holds, node, body.constant(node.shape))


def _upper_bound(opcode: str, left: Node, right: Node) -> int:
    """Of the result before it wraps."""
    a, b = left.limit, right.limit
    least = min(right.lane_values) if right.is_constant else 0
    match opcode:
        case "add":
            return a + b
        case "mul":
            return a * b
        case "and":
            return min(a, b)
        case "or" | "xor":
            return (1 << max(a, b).bit_length()) - 1
        case "shl":
            return a << min(b, left.shape.bits)
        case "lshr":
            return a >> min(least, left.shape.bits)
        case "udiv":
            return a // max(least, 1)
        case "urem":
            return min(a, b)
    return left.shape.mask


def _always_hold(opcode: str, left: Node, right: Node, flags: Flags) -> bool:
    signed_max = left.shape.signed_max
    if opcode == "sub":
        return flags == ("nsw",) and max(left.limit, right.limit) <= signed_max
    if opcode in ("add", "mul", "shl"):
        ceiling = signed_max if "nsw" in flags else left.shape.mask
        return _upper_bound(opcode, left, right) <= ceiling
    return False


def _flagged(body: Body, opcode: str, left: Node, right: Node, flags: Flags) -> Node:
    if not flags or _always_hold(opcode, left, right, flags):
        return plain(body, opcode, left, right, flags)
    if body.options.allow_poison:
        node = plain(body, opcode, left, right, flags)
        node.may_be_poison = True
        return node
    if opcode in ("add", "mul") or (opcode == "sub" and "nsw" in flags):
        return _on_narrow_operands(body, opcode, left, right, flags)
    flags = flags[:1]
    if opcode == "sub":
        holds = body.compare("uge", left, right)
    elif opcode == "or":
        holds = body.compare("eq", plain(body, "and", left, right), 0)
    else:
        undone = plain(body, _UNDOES[flags[0]][opcode], plain(body, opcode, left, right), right)
        holds = body.compare("eq", undone, left)
    return shielded(body, holds, plain(body, opcode, left, right, flags), left)


def _on_narrow_operands(body: Body, opcode: str, left: Node, right: Node, flags: Flags) -> Node:
    """Give up enough of each operand's bits that the result can't wrap."""
    bits = left.shape.bits
    kept = (bits - 1) // 2 if opcode == "mul" else bits - 2
    if kept < 1:
        return plain(body, opcode, left, right)

    def signed_narrow(node: Node) -> Node:
        if node.limit < 1 << kept or node.is_constant:
            return masked(body, node, (1 << kept) - 1)
        return plain(body, "ashr", node, bits - kept)

    if flags == ("nsw",) or opcode == "sub":
        return plain(body, opcode, signed_narrow(left), signed_narrow(right), ("nsw",))
    mask = (1 << kept) - 1
    return plain(body, opcode, masked(body, left, mask), masked(body, right, mask), flags)


def _shift(body: Body, opcode: str, left: Node, amount: Node, flags: Flags) -> Node:
    shape = left.shape
    if amount.is_constant and amount.limit >= shape.bits:
        amount = constant(shape, amount.lane_values[0] % shape.bits)
    if amount.limit < shape.bits:
        return _flagged(body, opcode, left, amount, flags)
    selects = body.record.chance(0.5)
    if body.options.allow_poison and not selects:
        node = _flagged(body, opcode, left, amount, flags)
        node.may_be_poison = True
        return node
    if selects and body.record.chance(0.5):
        in_range = body.compare("ult", amount, shape.bits)
        return shielded(body, in_range, plain(body, opcode, left, amount), body.constant(shape))
    mask = (1 << shape.bits.bit_length() - 1) - 1
    return _flagged(body, opcode, left, masked(body, amount, mask), flags)


def _divide(body: Body, opcode: str, left: Node, divisor: Node, flags: Flags) -> Node:
    shape = left.shape
    signed = opcode[0] == "s"
    body.require(shape.bits > 2 or not signed)
    if divisor.is_constant:
        if any(lane == 0 or (signed and lane == shape.mask) for lane in divisor.lane_values):
            divisor = constant(shape, min(2, shape.mask))
        return _flagged(body, opcode, left, divisor, flags)
    if body.takes_risk():
        return _flagged(body, opcode, left, divisor, flags)
    divisor = body.defined(divisor)
    guard = body.record.below(4)
    if guard >= 2 and not shape.lanes and body.uses("branches") and body.has("br", "phi"):
        return _divide_in_branch(body, opcode, left, divisor)
    if guard == 0 and not signed:
        return _flagged(body, opcode, left, plain(body, "or", divisor, 1), flags)
    if guard == 3 and signed:
        left = body.defined(left)
        overflows = plain(
            body,
            "and",
            body.compare("eq", left, shape.signed_max + 1),
            body.compare("eq", divisor, -1),
        )
        unsafe = plain(body, "or", body.compare("eq", divisor, 0), overflows)
    elif signed:
        unsafe = body.compare("ult", plain(body, "add", divisor, 1), 2)
    else:
        unsafe = body.compare("eq", divisor, 0)
    return _flagged(body, opcode, left, body.select(unsafe, constant(shape, 1), divisor), flags)


def _divide_in_branch(body: Body, opcode: str, left: Node, divisor: Node) -> Node:
    body.require(body.has(opcode))
    safe = body.compare("sgt" if opcode[0] == "s" else "ne", divisor, 0)
    head, guarded, join = body.block, BlockSketch("divide"), BlockSketch("join")
    body.emit("cond_br", VOID, safe, guarded, join)
    body.enter(guarded)
    result = plain(body, opcode, left, divisor)
    body.jump(join)
    body.enter(join)
    return body.phi(join, [(result, guarded), (body.constant(left.shape), head)])


# Statements


def arithmetic(body: Body) -> None:
    _operation(body, ARITHMETIC + SHIFTS)


def division(body: Body) -> None:
    _operation(body, DIVISIONS)


def _operation(body: Body, opcodes: tuple[str, ...]) -> None:
    opcode = body.opcode(opcodes)
    left = body.value_of_kind("integer")
    right = body.partner(left)
    if body.record.chance(0.15):
        left, right = right, left
    body.publish(binary(body, opcode, left, right))

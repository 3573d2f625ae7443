"""Conversions between the types of an example."""

from irpy.strategies._drafts.body import Body, constant
from irpy.strategies._drafts.sketch import Node
from irpy.strategies._shapes import Shape, vector
from irpy.strategies._statements.floats import without_nan
from irpy.strategies._statements.integers import Flags, draw_flags, plain, shielded


def opcodes_between(source: Shape, target: Shape) -> tuple[str, ...]:
    kinds = (source.kind == "float", target.kind == "float")
    reinterpret = ("bitcast",) if source.bits == target.bits else ()
    if kinds == (False, True):
        return ("sitofp", "uitofp", *reinterpret)
    if kinds == (True, False):
        return ("fptosi", "fptoui", *reinterpret)
    if source.bits == target.bits:
        return ()
    if source.kind == "float":
        return ("fpext",) if source.bits < target.bits else ("fptrunc",)
    return ("zext", "sext") if source.bits < target.bits else ("trunc",)


def plain_cast(body: Body, opcode: str, value: Node, target: Shape, flags: Flags = ()) -> Node:
    node = body.emit(opcode, target, value, target, **dict.fromkeys(flags, True))
    if opcode in ("zext", "trunc"):
        node.limit = min(node.limit, value.limit)
    return node


def convert(body: Body, value: Node, scalar: Shape) -> Node:
    target = value.shape.with_scalar(scalar)
    opcode = body.opcode(opcodes_between(value.shape, target))
    if opcode in ("fptosi", "fptoui"):
        return _to_integer(body, opcode, value, target)
    if opcode == "bitcast" and value.shape.kind == "float":
        value = without_nan(body, value)
    flags = draw_flags(body, opcode, 0.3)
    node = plain_cast(body, opcode, value, target, flags)
    if not flags or value.limit <= min(value.shape.signed_max, target.signed_max):
        return node
    if body.options.allow_poison:
        node.may_be_poison = True
        return node
    if opcode == "trunc":
        node.options = {flags[-1]: True}
        extend = "sext" if flags[-1] == "nsw" else "zext"
        restored = plain_cast(body, extend, plain_cast(body, opcode, value, target), value.shape)
        holds = body.compare("eq", restored, value)
    else:
        holds = body.compare("sge", value, 0)
    return shielded(body, holds, node, body.constant(target))


def _to_integer(body: Body, opcode: str, value: Node, target: Shape) -> Node:
    node = plain_cast(body, opcode, value, target)
    if body.options.allow_poison:
        node.may_be_poison = True
        return node
    signed = opcode == "fptosi"
    greatest_power = 15 if value.shape.scalar.text == "half" else 127
    ceiling = 2.0 ** min(target.bits - signed, greatest_power)
    below = body.compare("olt", value, constant(value.shape, ceiling))
    floor = constant(value.shape, -ceiling if signed else -1.0)
    above = body.compare("oge" if signed else "ogt", value, floor)
    return shielded(body, plain(body, "and", below, above), node, body.constant(target))


def other_scalar(body: Body, source: Shape) -> Shape:
    """A type that `source` converts to: mostly one that the example already works in."""
    options = body.options
    everything = options.integers + (options.floats if body.uses("floats") else ())
    candidates = [s for s in body.palette.scalars if opcodes_between(source, s)]
    if body.record.chance(0.15) or not candidates:
        candidates = [s for s in everything if opcodes_between(source, s)]
    body.require(candidates)
    return body.record.pick(candidates)


# Statements


def cast(body: Body) -> None:
    value = body.value(lambda shape: bool(shape.bits), body.palette.values)
    body.publish(convert(body, value, other_scalar(body, value.shape)))


def round_trip(body: Body) -> None:
    value = body.number()
    away = convert(body, value, other_scalar(body, value.shape))
    onward = other_scalar(body, away.shape) if body.record.chance(0.2) else value.shape.scalar
    body.publish(convert(body, away, onward))


def regroup(body: Body) -> None:
    """The same bits in another number of lanes."""
    value = body.value_of_kind("integer")
    total = value.shape.bits * (value.shape.lanes or 1)
    targets = [
        scalar if scalar.bits == total else vector(scalar, total // scalar.bits)
        for scalar in body.options.integers
        if scalar.bits != value.shape.bits and total % scalar.bits == 0 and total <= 16 * scalar.bits
    ]
    body.require(targets)
    body.publish(plain_cast(body, "bitcast", value, body.record.pick(targets)))

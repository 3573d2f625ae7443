"""Ending a function: everything that nothing else used goes into its result."""

from collections.abc import Iterator
from contextlib import suppress

from irpy.strategies._drafts.body import Body, Unavailable, constant
from irpy.strategies._drafts.sketch import Node
from irpy.strategies._shapes import INDEX, INT, POINTER, VOID, Shape, integer, struct
from irpy.strategies._statements.casts import plain_cast
from irpy.strategies._statements.floats import without_nan
from irpy.strategies._statements.integers import plain
from irpy.strategies._statements.memory import read

_USUAL_FIELDS = 8


def finish(body: Body) -> None:
    while body.regions:
        body.regions[-1].close()
    _read_back(body)
    unused = [node for node in body.scope if not node.used]
    result = None
    if len(unused) > 1:
        # In a field of its own, one poison value doesn't hide the rest.
        apart = body.uses("aggregates") and body.has("insertvalue")
        result = _packed(body, unused) if apart else _folded(body, unused)
    elif unused:
        result = unused[0]
    elif not body.sketch.is_internal:
        result = body.latest(body.palette.scalars[0], body.scope, 0)
    body.sketch.result = result.shape if result else VOID
    body.emit("ret", VOID, *([result] if result else []))
    for block, visible in body.early_returns:
        body.block = block
        body.emit("ret", VOID, *([_early_result(body, result.shape, visible)] if result else []))
    body.draft.open_bodies.pop()
    body.draft.finished.append(body.sketch)


def _read_back(body: Body) -> None:
    """Load from what was stored to, so that the stores matter."""
    for base in body.written:
        wanted, index = body.record.chance(0.8), body.record.below(2 * base.room) - base.room
        if wanted and body.has("load", "getelementptr"):
            pointer = base
            if index > 0:
                offset = [constant(INDEX, index)]
                pointer = body.emit("getelementptr", POINTER, base.element, base, offset)
            body.publish(read(body, base.element, pointer))


def _early_result(body: Body, shape: Shape, visible: list[Node]) -> Node:
    result = body.latest(shape, visible, body.record.byte())
    if result.is_constant and shape.members and body.has("insertvalue"):
        member = body.latest(shape.members[0], visible, 0)
        return body.emit("insertvalue", shape, result, member, [0])
    return result


def _packed(body: Body, values: list[Node]) -> Node:
    fields: list[Node] = []
    surplus = len(values) - _USUAL_FIELDS if body.has("add") else 0
    for value in values:
        alike = [field for field in fields if field.shape is value.shape]
        if surplus > 0 and alike and value.shape.kind in ("integer", "boolean"):
            fields[fields.index(alike[-1])] = plain(body, "add", alike[-1], value)
            surplus -= 1
        else:
            fields.append(value)
    result = body.named_constant(struct([field.shape for field in fields]), 0)
    for index, field in enumerate(fields):
        result = body.emit("insertvalue", result.shape, result, field, [index])
    return result


def _folded(body: Body, values: list[Node]) -> Node:
    """One number that depends on all of `values`, as far as the allowed opcodes can make it."""
    scalars: list[Node] = []
    for value in values:
        with suppress(Unavailable):
            scalars.extend(_scalars(body, value))
    if any(node.shape is not scalars[0].shape for node in scalars):
        for index, node in enumerate(scalars):
            with suppress(Unavailable):
                scalars[index] = _as_integer(body, node)
    if not scalars:
        return values[-1]
    total = max(scalars, key=lambda node: node.shape.bits)
    shape = total.shape
    is_float = shape.kind == "float"
    opcodes = [op for op in (("fadd",) if is_float else ("add", "xor", "sub")) if body.has(op)]
    others = [node for node in scalars if node is not total] if opcodes else []
    for index, node in enumerate(others):
        with suppress(Unavailable):
            body.require((node.shape.kind == "float") == is_float)
            term = node
            if node.shape is not shape:
                body.require(node.shape.bits < shape.bits)
                term = plain_cast(body, "fpext" if is_float else "zext", node, shape)
            total = body.emit(opcodes[index % len(opcodes)], shape, total, term)
    return total


def _scalars(body: Body, value: Node) -> Iterator[Node]:
    shape = value.shape
    for index, member in enumerate(shape.members):
        yield from _scalars(body, body.emit("extractvalue", member, value, [index]))
    for lane in range(shape.lanes):
        yield body.emit("extractelement", shape.scalar, value, constant(INT, lane))
    if not shape.members and not shape.lanes:
        yield value


def _as_integer(body: Body, value: Node) -> Node:
    if value.shape.kind != "float" or not body.options.integers:
        return value
    same_width = integer(value.shape.bits)
    if same_width in body.options.integers:
        return plain_cast(body, "bitcast", without_nan(body, value), same_width)
    return body.compare("olt", value, constant(value.shape, 1.0))

"""The ways in which a pointer is handed on. Each gives the same pointer, with the same object."""

from collections.abc import Callable

from irpy.strategies._drafts.body import constant
from irpy.strategies._drafts.sketch import Node
from irpy.strategies._routes.writer import NULL, Writer, index
from irpy.strategies._shapes import BOOLEAN, BYTE, INDEX, INT, POINTER, array, struct, vector

_HOLDER_SIZE = 32


def _decoy(w: Writer) -> Node:
    """A pointer to something else, smaller or larger."""
    size = w.record.pick((1, 0, 512))
    if not size:
        return NULL
    return (
        w.slot(array(BYTE, size))
        if w.record.chance(0.5)
        else w.variable(constant(array(BYTE, size), [0] * size))
    )


def _holder(w: Writer) -> Node:
    """Room for a few pointers."""
    shape = array(INDEX, _HOLDER_SIZE // 8)
    match w.record.below(3):
        case 0:
            return w.slot(shape)
        case 1:
            return w.variable(constant(shape, [0] * len(shape.members)))
    return w.call_c("malloc", index(_HOLDER_SIZE))


def _detour(w: Writer, pointer: Node) -> Node:
    distance = w.record.pick((8, -8, 1, 4096, -4096, 1 << 40))
    return w.plus(
        hop(w, w.plus(pointer, distance)) if w.record.chance(0.3) else w.plus(pointer, distance), -distance
    )


def _select(w: Writer, pointer: Node) -> Node:
    if w.record.chance(0.5):
        return w.body.select(w.truth(True), pointer, _decoy(w))
    return w.body.select(w.truth(False), _decoy(w), pointer)


def _phi(w: Writer, pointer: Node) -> Node:
    if w.record.chance(0.5):
        return w.when(w.truth(True), lambda: pointer, _decoy(w))
    return w.when(w.truth(False), lambda: _decoy(w), pointer)


def _swapped_in_loop(w: Writer, pointer: Node) -> Node:
    turns = 1 + w.record.below(4)
    return w.repeat(turns, [pointer, _decoy(w)], lambda _, first, second: [second, first])[turns % 2]


def _call(w: Writer, pointer: Node) -> Node:
    def write(inner: Writer, _: Node, given: Node) -> Node:
        return hop(inner, given) if inner.record.chance(0.3) else given

    return w.call_new([_decoy(w), pointer], write)


def _out_parameter(w: Writer, pointer: Node) -> Node:
    holder = _holder(w)
    w.call_new([pointer, holder], Writer.store)
    return w.load(POINTER, holder)


def _variable(w: Writer, pointer: Node) -> Node:
    slot = w.slot(POINTER)
    w.store(pointer, slot)
    return w.load(POINTER, slot)


def _stored(w: Writer, pointer: Node) -> Node:
    holder, at = _holder(w), w.record.pick((0, 8, 24, 3))
    options = {"align": 1 if at % 8 else 8, "volatile": w.record.chance(0.3)}
    if w.record.chance(0.4):
        w.store(_decoy(w), w.plus(holder, at), **options)
    w.store(pointer, w.plus(holder, at), **options)
    return w.load(POINTER, w.plus(holder, at), **options)


def _exchanged(w: Writer, pointer: Node) -> Node:
    holder = _holder(w)
    w.store(NULL, holder, ordering="release")
    pair = struct([POINTER, BOOLEAN])
    if w.record.chance(0.5):
        w.emit("atomicrmw", POINTER, "xchg", holder, pointer)
    else:
        w.emit("cmpxchg", pair, holder, NULL, pointer)
    if w.record.chance(0.5):
        return w.load(POINTER, holder, ordering="acquire")
    return w.emit("atomicrmw", POINTER, "xchg", holder, _decoy(w))


def _aggregate(w: Writer, pointer: Node) -> Node:
    shape = struct([INT, array(POINTER, 2)])
    at = w.record.below(2)
    whole = Node(shape, "table", value=[1, [NULL, NULL]])
    whole = w.emit("insertvalue", shape, whole, pointer, [1, at])
    whole = w.emit("insertvalue", shape, whole, _decoy(w), [1, 1 - at])
    way = w.record.pick(("kept", "passed", "chosen", "stored", "field"))
    if way == "passed":
        whole = w.call_new([whole], lambda _, given: given)
    elif way == "chosen":
        whole = w.body.select(w.truth(True), whole, Node(shape, "table", value=[2, [NULL, NULL]]))
    elif way != "kept":
        holder = _holder(w)
        w.store(whole, holder)
        if way == "field":
            return w.load(POINTER, w.plus(holder, 8 + 8 * at, inbounds=True))
        whole = w.load(shape, holder)
    return w.emit("extractvalue", POINTER, whole, [1, at])


def _lane(w: Writer, pointer: Node) -> Node:
    shape, at = vector(POINTER, 2), w.record.below(2)
    lanes = Node(shape, "table", value=[NULL, NULL])
    lanes = w.emit("insertelement", shape, lanes, pointer, index(at))
    lanes = w.emit("insertelement", shape, lanes, _decoy(w), index(1 - at))
    if w.record.chance(0.5):
        holder = _holder(w)
        w.store(lanes, holder)
        if w.record.chance(0.5):
            return w.load(POINTER, w.plus(holder, 8 * at))
        lanes = w.load(shape, holder)
    return w.emit("extractelement", POINTER, lanes, w.number(at))


def _copied(w: Writer, pointer: Node) -> Node:
    source, at = _holder(w), w.record.pick((0, 8))
    w.store(pointer, w.plus(source, at))
    w.store(_decoy(w), w.plus(source, 8 - at))
    overlaps = w.record.chance(0.3)
    target = w.plus(source if overlaps else _holder(w), w.record.pick((8, 0, 16)))
    w.bulk("memmove" if overlaps or w.record.chance(0.3) else "memcpy", target, source, 16)
    return w.load(POINTER, w.plus(target, at))


def _reallocated(w: Writer, pointer: Node) -> Node:
    holder = w.call_c("malloc", index(_HOLDER_SIZE))
    w.store(pointer, w.plus(holder, 8))
    holder = w.call_c("realloc", holder, w.number(w.record.pick((40, 16, 4000, 200_000))))
    pointer = w.load(POINTER, w.plus(holder, 8))
    w.call_c("free", holder)
    return pointer


def _frozen(w: Writer, pointer: Node) -> Node:
    return w.emit("freeze", POINTER, pointer)


_HOPS: tuple[Callable[[Writer, Node], Node], ...] = (
    *(_variable, _select, _phi, _swapped_in_loop, _detour, _frozen, _call, _call, _out_parameter),
    *(_stored, _stored, _exchanged, _aggregate, _aggregate, _lane, _copied, _copied, _reallocated),
)


def hop(w: Writer, pointer: Node) -> Node:
    return w.record.pick(_HOPS)(w, pointer) if w.record.has_fresh_bytes else pointer

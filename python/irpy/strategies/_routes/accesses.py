"""What a trip ends in: one of the ways to touch memory."""

from collections.abc import Callable
from dataclasses import dataclass

from irpy.strategies._drafts.body import constant, named_value
from irpy.strategies._drafts.sketch import Node
from irpy.strategies._routes.writer import Writer, index
from irpy.strategies._shapes import BOOLEAN, BYTE, INDEX, POINTER, VOID, Shape, array, integer, struct, vector

_LANES = 4


@dataclass
class Access:
    """It touches `size` bytes from a pointer on, and gives the `i64` that it read, if any."""

    size: int
    align: int
    write: Callable[[Writer, Node], Node | None]
    may_call_c: bool = False


def _value(w: Writer, shape: Shape) -> Node:
    return constant(shape, named_value(shape, w.record.byte()))


def _word(w: Writer, value: Node) -> Node:
    if value.shape.lanes:
        value = w.emit("intrinsic", value.shape.scalar, "vector.reduce.xor", [value])
    return value if value.shape is INDEX else w.emit("zext", INDEX, value, INDEX)


def _plain(w: Writer, unit: Shape, room: int, writes: bool) -> Access:
    lanes = w.record.pick([count for count in (1, 1, 1, 2, 4, 3) if count * unit.bits <= 8 * room])
    shape = vector(unit, lanes) if lanes > 1 else unit
    align = 1 if w.record.chance(0.4) else unit.bits // 8
    options = {"align": align, "volatile": w.record.chance(0.15)}

    def write(w: Writer, pointer: Node) -> Node | None:
        if not writes:
            return _word(w, w.load(shape, pointer, **options))
        w.store(_value(w, shape), pointer, **options)
        return None

    return Access(lanes * unit.bits // 8, align, write)


def _atomic(w: Writer, unit: Shape, room: int, writes: bool) -> Access:
    way = w.record.pick(("store", "add", "xchg", "umax", "cmpxchg")) if writes else "load"

    def write(w: Writer, pointer: Node) -> Node | None:
        if way == "load":
            return _word(w, w.load(unit, pointer, ordering="seq_cst"))
        if way == "store":
            w.store(_value(w, unit), pointer, ordering="seq_cst")
            return None
        if way != "cmpxchg":
            return _word(w, w.emit("atomicrmw", unit, way, pointer, _value(w, unit)))
        pair = w.emit("cmpxchg", struct([unit, BOOLEAN]), pointer, _value(w, unit), _value(w, unit))
        return _word(w, w.emit("extractvalue", unit, pair, [0]))

    return Access(unit.bits // 8, unit.bits // 8, write)


def _masked(w: Writer, unit: Shape, room: int, writes: bool) -> Access:
    """The lanes that are off may lie outside the object."""
    step, shape = unit.bits // 8, vector(unit, _LANES)
    count = 1 + w.record.below(min(_LANES, room // step))
    first = w.record.below(_LANES - count + 1)
    names = w.record.pick((("load", "store"), ("gather", "scatter"), ("expandload", "compressstore")))

    def write(w: Writer, pointer: Node) -> Node | None:
        lanes = [int(first <= lane < first + count) for lane in range(_LANES)]
        mask = constant(vector(BOOLEAN, _LANES), lanes)
        if w.record.chance(0.6):
            mask = w.body.compare("ne", w.hidden(constant(vector(BYTE, _LANES), lanes)), 0)
        if "load" in names:
            pointer = w.plus(pointer, -first * step)
        elif "gather" in names:
            places = [lane - first if lanes[lane] else 1000 for lane in range(_LANES)]
            indices = [constant(vector(INDEX, _LANES), places)]
            pointer = w.emit("getelementptr", vector(POINTER, _LANES), unit, pointer, indices)
        if not writes:
            return _word(
                w, w.emit("intrinsic", shape, f"masked.{names[0]}", [pointer, mask, _value(w, shape)])
            )
        w.emit("intrinsic", VOID, f"masked.{names[1]}", [_value(w, shape), pointer, mask])
        return None

    return Access(count * step, step, write)


def _bulk(w: Writer, unit: Shape, room: int, writes: bool) -> Access:
    size = room if w.record.chance(0.3) else 1 + w.record.below(room)
    name = w.record.pick(("memcpy", "memmove", *["memset"] * writes))

    def write(w: Writer, pointer: Node) -> Node | None:
        if writes:
            w.bulk(name, pointer, _value(w, BYTE) if name == "memset" else w.variable(w.data(size)), size)
            return None
        copy = w.slot(array(BYTE, size))
        w.bulk(name, copy, pointer, size)
        return _word(w, w.load(BYTE, w.plus(copy, size - 1)))

    return Access(size, 1, write, may_call_c=True)


def draw_access(w: Writer, room: int, writes: bool) -> Access:
    """One of at most `room` bytes."""
    unit = integer(8 * w.record.pick([size for size in (1, 4, 8, 2, 4, 8) if size <= room]))
    return w.record.pick((_plain, _plain, _plain, _atomic, _masked, _bulk))(w, unit, room, writes)


def in_loop(access: Access, turns: int, stride: int, w: Writer, pointer: Node) -> Node:
    """`turns` accesses, `stride` bytes apart. The loop may go on for longer, with the access skipped."""
    extra = w.record.pick((0, 0, 0, 1, 50))
    walks = w.record.chance(0.4)
    limit = w.number(turns)

    def turn(counter: Node, cursor: Node, total: Node) -> list[Node]:
        offset = w.emit("mul", INDEX, counter, index(stride))
        place = cursor if walks else w.emit("getelementptr", POINTER, BYTE, pointer, [offset])

        def touch() -> Node:
            return w.emit("add", INDEX, total, access.write(w, place) or counter)

        following = w.when(w.body.compare("ult", counter, limit), touch, total) if extra else touch()
        return [w.emit("getelementptr", POINTER, BYTE, cursor, [index(stride)]), following]

    return w.repeat(turns + extra, [pointer, index(0)], turn)[1]

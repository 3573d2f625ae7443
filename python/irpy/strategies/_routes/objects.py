"""Where a trip starts: an object whose bytes are all initialised, and a pointer to it."""

from dataclasses import dataclass

from irpy.strategies._drafts.body import MAX_ARGUMENTS, constant
from irpy.strategies._drafts.sketch import Node
from irpy.strategies._routes.writer import ALIGNMENT, NULL, Writer, index
from irpy.strategies._shapes import BYTE, INDEX, POINTER, array, struct

SIZES = (16, 32, 24, 64, 20, 17, 40, 100, 33, 8, 12, 5, 1, 256)


@dataclass
class Start:
    pointer: Node
    size: int
    offset: int = 0  # of the pointer in the object


def _filled(w: Writer, pointer: Node, size: int) -> Start:
    if w.record.chance(0.5):
        w.bulk("memcpy", pointer, w.variable(w.data(size), constant=True), size)
    else:
        w.bulk("memset", pointer, constant(BYTE, w.record.byte()), size)
    return Start(pointer, size)


def slot(w: Writer, size: int) -> Start:
    if w.record.chance(0.25):
        return _filled(w, w.emit("alloca", POINTER, BYTE, count=w.number(size), align=ALIGNMENT), size)
    return _filled(w, w.slot(array(BYTE, size)), size)


def variable(w: Writer, size: int, *, is_constant: bool = False) -> Start:
    """Perhaps by way of another variable's initialiser."""
    linkage = w.record.pick(("external", "internal"))
    pointer = w.variable(w.data(size), linkage=linkage, constant=is_constant)
    if not w.record.chance(0.5):
        return Start(pointer, size)
    offset = w.record.pick((0, 0, 1, size // 2, size))
    address = Node(POINTER, "address", [pointer, offset])
    shape = struct([INDEX, POINTER, POINTER])
    table = w.variable(Node(shape, "table", value=[7, NULL, address]), constant=w.record.chance(0.5))
    return Start(w.load(POINTER, w.plus(table, 16, inbounds=True)), size, offset)


def buffer(w: Writer, size: int, *, is_constant: bool = False) -> Start:
    """`arguments` draws just the dereferenceable bytes. Where no argument can be added, it is a variable."""
    sketch = w.body.sketch
    if sketch.is_internal or len(sketch.arguments) == MAX_ARGUMENTS:
        return variable(w, size, is_constant=is_constant)
    attributes = [f"dereferenceable({size})", *["readonly"] * is_constant]
    sketch.arguments.append(Node(POINTER, "argument", options={"attributes": attributes}))
    return Start(sketch.arguments[-1], size)


def block(w: Writer, size: int) -> Start:
    match w.record.pick(
        ("malloc", "malloc", "calloc", "new", "grown", "shrunk", "aligned_alloc", "memalign")
    ):
        case "calloc":
            count = 4 if size % 4 == 0 else 1
            return Start(w.call_c("calloc", w.number(count), w.number(size // count)), size)
        case "new":
            pointer = w.call_c("realloc", NULL, w.number(size))
        case "grown":
            pointer = w.call_c("realloc", w.call_c("malloc", index(1 + size // 2)), w.number(size))
        case "shrunk":
            pointer = w.call_c("realloc", w.call_c("malloc", index(size + 40)), w.number(size))
        case "aligned_alloc" if size % 32 == 0:
            pointer = w.call_c("aligned_alloc", index(32), w.number(size))
        case "memalign":
            place = w.slot(POINTER)
            w.call_c("posix_memalign", place, index(64), w.number(size))
            pointer = w.load(POINTER, place)
        case _:
            pointer = w.call_c("malloc", w.number(size))
    return _filled(w, pointer, size)


def returned_slot(w: Writer, size: int) -> Start:
    """A slot of a function that has returned."""
    if w.record.chance(0.5):
        return Start(w.call_new([], lambda inner: slot(inner, size).pointer), size)
    place = w.slot(POINTER)
    w.call_new([place], lambda inner, out: inner.store(slot(inner, size).pointer, out))
    return Start(w.load(POINTER, place), size)

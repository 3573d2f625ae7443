"""Short ways to write what a trip is made of."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from irpy.strategies._drafts.body import Body, constant
from irpy.strategies._drafts.sketch import BlockSketch, FunctionSketch, Node
from irpy.strategies._shapes import BOOLEAN, BYTE, INDEX, INT, POINTER, VOID, Shape, array

NULL = Node(POINTER, "constant")
ALIGNMENT = 16  # of every object

_C_FUNCTIONS: dict[str, Sequence[Shape]] = {
    "malloc": (POINTER, INDEX),
    "calloc": (POINTER, INDEX, INDEX),
    "realloc": (POINTER, POINTER, INDEX),
    "aligned_alloc": (POINTER, INDEX, INDEX),
    "posix_memalign": (INT, POINTER, INDEX, INDEX),
    "free": (VOID, POINTER),
    "memcpy": (POINTER, POINTER, POINTER, INDEX),
    "memmove": (POINTER, POINTER, POINTER, INDEX),
    "memset": (POINTER, POINTER, INT, INDEX),
}


def index(value: int) -> Node:
    return constant(INDEX, value)


class Writer:
    def __init__(self, body: Body) -> None:
        self.body = body
        self.record = body.record
        self.emit = body.emit

    def variable(self, contents: Node, **options: Any) -> Node:
        options = {"linkage": "internal", "align": ALIGNMENT, **options}
        variable = Node(POINTER, "global", options=options, value=contents)
        self.body.draft.globals.append(variable)
        return variable

    def slot(self, shape: Shape) -> Node:
        slot = Node(POINTER, "alloca", [shape], {"align": ALIGNMENT})
        self.body.sketch.prologue.append(slot)
        return slot

    def data(self, size: int) -> Node:
        first = self.record.byte()
        return constant(array(BYTE, size), [first + 37 * at & 255 for at in range(size)])

    def hidden(self, value: Node) -> Node:
        """The same constant, where no optimiser can see it."""
        return self.load(value.shape, self.variable(value), volatile=True)

    def number(self, value: int) -> Node:
        return self.hidden(index(value)) if self.record.chance(0.4) else index(value)

    def truth(self, value: bool) -> Node:
        return self.body.compare("ne", self.hidden(constant(BYTE, value)), 0)

    def load(self, shape: Shape, pointer: Node, **options: Any) -> Node:
        return self.emit("load", shape, shape, pointer, **options)

    def store(self, value: Node, pointer: Node, **options: Any) -> None:
        self.emit("store", VOID, value, pointer, **options)

    def plus(self, pointer: Node, distance: int, *, inbounds: bool = False) -> Node:
        """`distance` bytes on, counted in bytes or in larger units."""
        unit = self.record.pick([size for size in (1, 2, 4, 8, 12) if distance % size == 0])
        step = array(BYTE, unit) if unit > 1 else BYTE
        count = self.number(distance // unit)
        return self.emit("getelementptr", POINTER, step, pointer, [count], inbounds=inbounds)

    def call_c(self, name: str, *arguments: Node) -> Node:
        library = self.body.draft.library
        if name not in library:
            result, *parameters = _C_FUNCTIONS[name]
            library[name] = FunctionSketch(
                name, False, [Node(it, "argument") for it in parameters], result=result
            )
        return self.emit("call", library[name].result, library[name], list(arguments))

    def bulk(self, name: str, target: Node, source: Node, size: int) -> None:
        """`memset`, `memcpy` or `memmove`, as an intrinsic or as a call."""
        if self.record.chance(0.6):
            self.emit("intrinsic", VOID, name, [target, source, self.number(size), constant(BOOLEAN, 0)])
        else:
            source = self.emit("zext", INT, source, INT) if name == "memset" else source
            self.call_c(name, target, source, self.number(size))

    def call_new(self, arguments: Sequence[Node], write: Callable[..., Node | None]) -> Node:
        """Call a new function, directly or through a pointer. `write` takes its writer and its parameters."""
        draft = self.body.draft
        callee = FunctionSketch(f"helper{draft.helper_count}", is_internal=True)
        draft.helper_count += 1
        callee.arguments = [Node(argument.shape, "argument") for argument in arguments]
        inner = Writer(Body(draft, callee))
        result = write(inner, *callee.arguments)
        callee.result = result.shape if result else VOID
        inner.emit("ret", VOID, *([result] if result else []))
        draft.utilities.append(callee)
        if not self.record.chance(0.4):
            return self.emit("call", callee.result, callee, list(arguments))
        place = self.slot(POINTER)
        self.emit("store", VOID, callee, place, volatile=True)
        target = self.load(POINTER, place, volatile=True)
        return self.emit("call", callee.result, target, list(arguments), type=callee)

    def when(self, test: Node, write: Callable[[], Node], otherwise: Node) -> Node:
        body, head = self.body, self.body.block
        then, join = BlockSketch("then"), BlockSketch("join")
        self.emit("cond_br", VOID, test, then, join)
        body.enter(then)
        value, last = write(), body.block
        body.jump(join)
        body.enter(join)
        return body.phi(join, [(value, last), (otherwise, head)])

    def repeat(
        self, turns: int, starts: Sequence[Node], write: Callable[..., Sequence[Node]]
    ) -> Sequence[Node]:
        """At least one turn. `write` takes the counter and the carried values, and gives their next."""
        body, bound = self.body, self.number(turns)
        before, header, after = body.block, BlockSketch("loop"), BlockSketch("exit")
        body.jump(header)
        body.enter(header)
        phis = [body.phi(header, [(start, before)]) for start in (index(0), *starts)]
        for phi in phis:
            phi.limit = phi.shape.mask
        updates = write(*phis)
        following = self.emit("add", INDEX, phis[0], index(1), nsw=self.record.chance(0.5))
        test = body.compare(self.record.pick(("slt", "ult", "ne")), following, bound)
        self.emit("cond_br", VOID, test, header, after)
        for phi, update in zip(phis, (following, *updates), strict=True):
            phi.operands = [*phi.operands, (update, body.block)]
        body.enter(after)
        return updates

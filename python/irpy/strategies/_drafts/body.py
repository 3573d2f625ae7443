"""The state of a function being drawn: what is in scope, and how a statement picks operands."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from irpy.strategies._drafts.palette import Palette
from irpy.strategies._drafts.sketch import BlockSketch, FunctionSketch, Node
from irpy.strategies._edges import float_edges, integer_edges
from irpy.strategies._options import Options
from irpy.strategies._record import Record
from irpy.strategies._shapes import BOOLEAN, VOID, Shape

MAX_ARGUMENTS = 8
MAX_DEPTH = 5

_OPCODE_OF_METHOD = {"cond_br": "br", "intrinsic": "call"}
_GOLDEN_RATIO = 0x9E3779B97F4A7C15


class Unavailable(Exception):
    """The options or the position rule a statement out, so it adds nothing to the scope."""


class Region(Protocol):
    """A branch or a loop that is still open."""

    def close(self) -> None: ...


@dataclass
class Draft:
    """What the functions of one module share."""

    options: Options
    palette: Palette
    record: Record  # of the statement being drawn
    tag: int = 0
    globals: list[Node] = field(default_factory=list)
    finished: list[FunctionSketch] = field(default_factory=list)
    open_bodies: list[Body] = field(default_factory=list)  # a helper is drawn inside its caller
    helper_count: int = 0
    holders: list[Node] = field(default_factory=list)  # variables that hold another's address
    library: dict[str, FunctionSketch] = field(default_factory=dict)  # declared functions
    utilities: list[FunctionSketch] = field(default_factory=list)  # that no drawn statement may call


class Body:
    def __init__(self, draft: Draft, sketch: FunctionSketch, repeats: int = 1) -> None:
        self.draft = draft
        self.options = draft.options
        self.palette = draft.palette
        self.sketch = sketch
        self.block = BlockSketch("entry")
        sketch.blocks.append(self.block)
        self.scope: list[Node] = []  # the instructions that dominate this point
        self.regions: list[Region] = []
        self.slots: list[Node] = []
        self.written: list[Node] = []
        self.early_returns: list[tuple[BlockSketch, list[Node]]] = []
        self.repeats = repeats  # a bound on how often this point runs
        self.carry: Callable[[Shape], Node] | None = None  # makes a phi in the innermost loop

    @property
    def record(self) -> Record:
        return self.draft.record

    def uses(self, topic: str) -> bool:
        return topic in self.palette.topics

    def has(self, *opcodes: str) -> bool:
        return self.options.opcodes.issuperset(opcodes)

    def require(self, condition: object) -> None:
        if not condition:
            raise Unavailable

    def opcode(self, candidates: Sequence[str]) -> str:
        allowed = [opcode for opcode in candidates if opcode in self.options.opcodes]
        self.require(allowed)
        return self.record.pick(allowed)

    def takes_risk(self) -> bool:
        """Whether to leave out a guard against undefined behaviour."""
        return self.options.allow_undefined_behavior and not self.record.chance(0.7)

    # Adding instructions

    def emit(self, method: str, shape: Shape, *operands: Any, **options: Any) -> Node:
        self.require(_OPCODE_OF_METHOD.get(method, method) in self.options.opcodes)
        node = Node(shape, method, operands, options)
        for operand in operands:
            for value in operand if isinstance(operand, list) else (operand,):
                if isinstance(value, Node):
                    value.used = True
                    node.may_be_poison |= value.may_be_poison
        self.block.nodes.append(node)
        self.sketch.work += self.repeats
        return node

    def publish(self, node: Node) -> Node:
        """Offer a value to later statements. If none takes it, it goes into the result."""
        if node.method not in ("constant", "argument"):
            node.used = False
            if node not in self.scope:
                self.scope.append(self.tagged(node))
        return node

    def tagged(self, node: Node) -> Node:
        node.tag = self.draft.tag
        self.draft.tag = self.draft.tag + 89 & 255
        return node

    def phi(self, block: BlockSketch, incoming: Sequence[tuple[Node, BlockSketch]]) -> Node:
        values = [value for value, _ in incoming]
        for value in values:
            value.used = True
        phi = Node(values[0].shape, "phi", list(incoming), limit=max(v.limit for v in values))
        phi.may_be_poison = any(value.may_be_poison for value in values)
        block.phis.append(phi)
        return phi

    def enter(self, block: BlockSketch) -> None:
        self.sketch.blocks.append(block)
        self.block = block

    def jump(self, target: BlockSketch) -> None:
        self.emit("br", VOID, target)

    def leave_scope(self, size: int) -> list[Node]:
        """Drop the values added since the scope had `size`, and return them."""
        left = self.scope[size:]
        del self.scope[size:]
        return left

    def compare(self, predicate: str, left: Node, right: Node | int, **flags: bool) -> Node:
        if isinstance(right, int):
            right = constant(left.shape, right)
        opcode = "fcmp" if left.shape.kind == "float" else "icmp"
        return self.emit(opcode, left.shape.with_scalar(BOOLEAN), predicate, left, right, **flags)

    def select(self, condition: Node, then: Node, otherwise: Node) -> Node:
        node = self.emit("select", then.shape, condition, then, otherwise)
        node.limit = max(then.limit, otherwise.limit)
        return node

    def defined(self, node: Node) -> Node:
        """`node`, fit for a place where poison is undefined behaviour."""
        if not node.may_be_poison or self.takes_risk():
            return node
        frozen = self.emit("freeze", node.shape, node)
        frozen.may_be_poison = False
        return frozen

    # Picking operands. None of these adds an instruction to the current block.

    def choose(self, candidates: Sequence[Node], name: int) -> Node:
        """The candidate whose tag is nearest to `name`, favouring the unused and then the latest.

        Unlike an index, a tag keeps its meaning when the shrinker deletes other statements.
        """
        return min(reversed(candidates), key=lambda n: (n.tag ^ name) >> (0 if n.used else 2))

    def value(self, accepts: Callable[[Shape], bool], fresh: Sequence[Shape]) -> Node:
        """An accepted value in scope, or else a new one with one of the `fresh` shapes."""
        mode, name = self.record.byte(), self.record.byte()
        candidates = [n for n in (*self.sketch.arguments, *self.scope) if accepts(n.shape)]
        if candidates and (mode < 208 or not fresh):
            return candidates[-1] if mode < 88 else self.choose(candidates, name)
        self.require(fresh)
        shape = fresh[name * len(fresh) >> 8]
        if self.carry and mode >= 224:
            return self.carry(shape)
        if len(self.sketch.arguments) < MAX_ARGUMENTS:
            return self.add_argument(shape)
        return self.choose(candidates, name) if candidates else self.named_constant(shape, name)

    def value_of(self, shape: Shape) -> Node:
        return self.value(lambda other: other is shape, [shape])

    def value_of_kind(self, kind: str) -> Node:
        return self.value(lambda shape: shape.kind == kind, self.palette.of_kind(kind))

    def scalar_integer(self) -> Node:
        return self.value(lambda s: s.kind == "integer" and not s.lanes, self.palette.integers)

    def number(self) -> Node:
        return self.value(lambda s: s.kind in ("integer", "float"), self.palette.values)

    def any_value(self) -> Node:
        return self.value(lambda shape: shape.kind != "pointer", self.palette.values)

    def operand(self, shape: Shape) -> Node:
        return self.constant(shape) if self.record.chance(0.25) else self.value_of(shape)

    def partner(self, first: Node) -> Node:
        """A second operand: often a constant, or something that `first` was made from."""
        mode = self.record.byte()
        if mode < 96:
            return self.constant(first.shape)
        if mode >= 250:
            return first
        # An arm of a `select` may be poison that the `select` shields.
        if mode >= 216 and first.method != "select":
            related = [n for n in first.operands if isinstance(n, Node) and n.shape is first.shape]
            if related:
                return self.record.pick(related)
        return self.other_than(first)

    def other_than(self, first: Node) -> Node:
        found = self.value_of(first.shape)
        if found is not first:
            return found
        others = [
            n for n in (*self.sketch.arguments, *self.scope) if n.shape is first.shape and n is not first
        ]
        name = self.record.byte()
        if len(self.sketch.arguments) < MAX_ARGUMENTS and (not others or name >= 224):
            return self.add_argument(first.shape)
        return self.choose(others, name) if others else first

    def latest(self, shape: Shape, visible: Sequence[Node], name: int) -> Node:
        """The last of `visible` or of the arguments with this shape; for some names a constant."""
        if name < 176:
            for node in reversed((*self.sketch.arguments, *visible)):
                if node.shape is shape:
                    return node
        return self.named_constant(shape, name * 16 & 255)

    def add_argument(self, shape: Shape) -> Node:
        argument = self.tagged(Node(shape, "argument"))
        argument.may_be_poison = self.sketch.is_internal and self.options.allow_poison
        self.sketch.arguments.append(argument)
        return argument

    def constant(self, shape: Shape) -> Node:
        return self.named_constant(shape, self.record.byte())

    def named_constant(self, shape: Shape, name: int) -> Node:
        return constant(shape, named_value(shape, name))


def constant(shape: Shape, value: Any) -> Node:
    """A constant; one number for a vector is a splat."""
    node = Node(shape, "constant", value=value)
    if shape.kind in ("integer", "boolean"):
        lanes = [lane & shape.mask for lane in node.lane_values]
        node.value = lanes if isinstance(value, list) else lanes[0]
        node.limit = max(lanes)
    return node


def named_value(shape: Shape, name: int) -> Any:
    """The value that a byte stands for: mostly an edge, and otherwise an irregular number."""
    if shape.members or (shape.lanes and name & 3 == 3):
        parts = shape.members or [shape.scalar] * shape.lanes
        return [named_value(part, name * (1 + 38 * i) & 255) for i, part in enumerate(parts)]
    if shape.kind == "boolean":
        return name >> 7
    if shape.kind == "float":
        floats = float_edges(shape.scalar.text)
        return floats[name * len(floats) // 232] if name < 232 else (name - 243.5) * 0.7
    if name < 216:
        integers = integer_edges(shape.bits)
        return integers[name * len(integers) // 216]
    if name < 232:
        return 1 << (name - 216) * shape.bits // 16
    return (name * _GOLDEN_RATIO) ** 2 >> 8 & (shape.mask if name & 1 else shape.mask & 127)

"""A program while it is drawn, and how it becomes IR.

A function's type is fixed once it is in a module, but a drawn function gains arguments as it needs
them and returns whatever is left unused. So the builder calls are noted first and made afterwards.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import irpy
from irpy.strategies._shapes import VOID, Shape

_METHODS = {"and": "and_", "or": "or_", "getelementptr": "gep"}


@dataclass(slots=True, eq=False)
class Node:
    """A value, with what is known about it on every run."""

    shape: Shape
    method: (
        str  # of `Builder`; or "constant", "argument", "global", or a constant "address" or "table" of them
    )
    operands: Sequence[Any] = ()
    options: dict[str, Any] = field(default_factory=dict)
    value: Any = None  # of a constant; a global's initialiser
    tag: int = 0  # the name by which later statements ask for it
    used: bool = False
    may_be_poison: bool = False
    limit: int = -1  # an integer's greatest unsigned value, in any lane
    element: Shape = VOID  # what a pointer points to
    room: int = 0  # how many elements lie at and after a pointer

    def __post_init__(self) -> None:
        if self.limit < 0:
            self.limit = self.shape.mask

    @property
    def is_constant(self) -> bool:
        return self.method == "constant"

    @property
    def lane_values(self) -> Sequence[Any]:
        return self.value if isinstance(self.value, list) else [self.value]


@dataclass(slots=True, eq=False)
class BlockSketch:
    name: str
    phis: list[Node] = field(default_factory=list)  # operands: (value, block) pairs
    nodes: list[Node] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class FunctionSketch:
    name: str
    is_internal: bool
    arguments: list[Node] = field(default_factory=list)
    prologue: list[Node] = field(default_factory=list)  # stack slots and their first values
    blocks: list[BlockSketch] = field(default_factory=list)  # each after its dominators; none if declared
    result: Shape = VOID
    work: int = 0  # a bound on the instructions that one call runs
    may_not_end: bool = False
    attributes: Sequence[str] = ()  # of a declaration


@cache
def host_heading() -> str:
    """For a module that is drawn as text: the target lines that a new module has."""
    return "\n".join(line for line in str(irpy.Module("drawn")).splitlines() if line.startswith("target "))


def build_module(
    globals_: Sequence[Node], functions: Sequence[FunctionSketch], context: irpy.Context | None
) -> tuple[irpy.Module, dict[object, Any]]:
    """Also gives what each node and function became. `functions` has each callee before its callers."""
    replay = _Replay(irpy.Module("drawn", context=context))
    for index, node in enumerate(globals_):
        initializer = replay.resolve(node.value)
        replay.made[node] = replay.module.add_global(
            f"g{index}", initializer.type, initializer=initializer, **node.options
        )
    for sketch in functions:
        replay.build_function(sketch)
    return replay.module, replay.made


class _Replay:
    def __init__(self, module: irpy.Module) -> None:
        self.module = module
        self.made: dict[object, Any] = {}

    def resolve(self, item: Any) -> Any:
        if isinstance(item, list):
            return [self.resolve(member) for member in item]
        if isinstance(item, tuple):
            return tuple(self.resolve(member) for member in item)
        if isinstance(item, int | str):
            return item
        made = self.made.get(item)
        if made is None:
            if isinstance(item, Shape):
                made = self.module.context.parse_type(item.text)
            elif item.method == "address":
                made = self._address(*map(self.resolve, item.operands))
            elif item.shape.kind == "pointer" and not item.shape.lanes:
                made = self.module.context.ptr.zero
            else:
                value = self.resolve(item.value) if item.method == "table" else item.value
                made = self.resolve(item.shape).const(value)
            self.made[item] = made
        return made

    def _address(self, variable: irpy.Value, offset: int) -> irpy.Value:
        """Only a builder makes such a constant, and it needs a place to stand."""
        ctx = self.module.context
        place = self.module.add_function("place", ctx.function_type(ctx.void, []))
        address = irpy.Builder(place.add_block("entry")).gep(ctx.i8, variable, [offset])
        place.erase()
        return address

    def build_function(self, sketch: FunctionSketch) -> None:
        made, resolve = self.made, self.resolve
        parameters = [resolve(argument.shape) for argument in sketch.arguments]
        signature = self.module.context.function_type(resolve(sketch.result), parameters)
        function = made[sketch] = self.module.add_function(sketch.name, signature)
        for node, argument, name in zip(sketch.arguments, function.args, "abcdefghi", strict=False):
            argument.name = name
            made[node] = argument
            if node.options:
                argument.attributes = [*node.options.get("attributes", ()), *node.options.get("passing", ())]
        if not sketch.blocks:
            function.attributes = sketch.attributes
            return
        for block in sketch.blocks:
            made[block] = function.add_block(block.name)
        builder = irpy.Builder(made[sketch.blocks[0]], fold=False)
        self._build(builder, sketch.prologue)
        for block in sketch.blocks:
            builder.position_at_end(made[block])
            for phi in block.phis:
                made[phi] = builder.phi(resolve(phi.shape))
            self._build(builder, block.nodes)
        for block in sketch.blocks:
            for phi in block.phis:
                for value, predecessor in phi.operands:
                    made[phi].add_incoming(resolve(value), made[predecessor])
        if sketch.is_internal:
            function.linkage = "internal"

    def _build(self, builder: irpy.Builder, nodes: Sequence[Node]) -> None:
        for node in nodes:
            method = getattr(builder, _METHODS.get(node.method, node.method))
            options = node.options
            if isinstance(callee := options.get("type"), FunctionSketch):
                options = {**options, "type": self.made[callee].function_type}
            elif "count" in options:
                options = {**options, "count": self.resolve(options["count"])}
            self.made[node] = method(*map(self.resolve, node.operands), **options)
            if node.method == "call" and isinstance(callee := node.operands[0], FunctionSketch):
                # A call must repeat how its arguments are passed.
                passing = [parameter.options.get("passing", ()) for parameter in callee.arguments]
                if any(passing):
                    self.made[node].arg_attributes = passing

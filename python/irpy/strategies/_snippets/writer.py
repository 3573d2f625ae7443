"""The state of a snippet being written: its types, its functions' lines, and what is in scope."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any, NamedTuple, TypeVar

from irpy.strategies._drafts.body import Unavailable
from irpy.strategies._options import Options
from irpy.strategies._shapes import BOOLEAN, Shape
from irpy.strategies._snippets import constants

T = TypeVar("T")
Statement = Callable[["Writer"], None]

# What a pointer may be based on, besides a parameter.
LOCAL, GLOBAL, ANYTHING = "local", "global", "anything"
UNKNOWN_ROOM = 1 << 16
# The rest of a statement's record decides its constants, so they can vary while the instructions stay.
STRUCTURE_SIZE = 48


class Place(NamedTuple):
    """A pointer, with the bytes that lie at it and their alignment, as far as those are known."""

    name: str
    roots: frozenset[str]
    room: int = UNKNOWN_ROOM
    align: int = 16


class Callee(NamedTuple):
    name: str
    result: Shape
    parameters: Sequence[tuple[Shape, str]]  # each with the attributes that a call must repeat
    is_defined: bool


@dataclass(slots=True)
class Snippet:
    """What the functions of one snippet share. Each global's name is `@f`, or starts with `@f.`."""

    options: Options
    records: list[bytes]  # one for each statement that is yet to come, the next one last
    statements: Sequence[Statement]
    # Flags and attributes have their own bytes, so they vary while the instructions stay.
    detail: Callable[[], int]
    main: Shape
    others: tuple[Shape, Shape]  # what `main` is converted to and from
    homes: Sequence[str]
    rates: dict[str, int]  # out of 256, for each feature that is in use
    operators: dict[str, Sequence[str]]
    definitions: list[str] = field(default_factory=list)
    variables: dict[str, Place] = field(default_factory=dict)
    callees: list[Callee] = field(default_factory=list)
    last_number: int = 1
    has_twins: bool = False


@dataclass(slots=True)
class Edge:
    """A way into a block, with what is in scope on it."""

    block: str
    scope: list[tuple[Any, Any]]


@dataclass(slots=True)
class OpenLoop:
    counter: str
    shape: Shape
    header: str
    exit: str
    may_continue: bool
    breaks: list[Edge] = field(default_factory=list)
    continues: list[tuple[str, str]] = field(default_factory=list)  # the block, and the counter's next value


class Writer:
    """One function. Whatever a statement asks for by name, such as a parameter, is made at its first use."""

    def __init__(self, snippet: Snippet, name: str, byte: Callable[[], int]) -> None:
        self.snippet, self.name, self.byte = snippet, name, byte
        self.digit = snippet.detail
        self.main, self.detail, self.rates = snippet.main, snippet.detail, snippet.rates
        self.parameters: dict[str, Shape] = {}
        self.prologue: list[str] = []
        self.lines: list[str] = []
        self.block = "entry"
        self.count = 0
        # A shape and a name; `Place` and a pointer; or a function and the arguments that repeat a statement.
        self.scope: list[tuple[Any, Any]] = []
        self.unused: dict[str, Shape] = {}
        self.made: dict[str, tuple[str, Shape, str, str]] = {}  # an opcode, and the operands' shape and names
        self.last_opcode = ""
        self.homes: dict[str, Place] = {}
        self.loops: list[OpenLoop] = []
        self.returns: list[tuple[int, list[tuple[Any, Any]]]] = []  # lines that wait for the result's type
        # What the function does, from which its attributes follow.
        self.read: set[str] = set()
        self.written: set[str] = set()
        self.captured: set[str] = set()
        self.is_opaque = False
        self.has_loop = self.may_not_end = False

    def pick(self, choices: Sequence[T]) -> T:
        return choices[self.byte() * len(choices) >> 8]

    def pick_detail(self, choices: Sequence[T]) -> T:
        return choices[self.detail() * len(choices) >> 8]

    def pick_constant(self, choices: Sequence[T]) -> T:
        return choices[self.digit() * len(choices) >> 8]

    def wants(self, feature: str) -> bool:
        return self.detail() < self.rates.get(feature, 0)

    def require(self, condition: object) -> None:
        if not condition:
            raise Unavailable

    def statements(self, count: int, among: Sequence[Statement] = ()) -> None:
        """The next statements, as far as there are records left."""
        records, streams = self.snippet.records, (self.byte, self.digit)
        while count and records:
            count -= 1
            record = records.pop()
            self.byte, self.digit = cycle(record).__next__, cycle(record[STRUCTURE_SIZE:]).__next__
            self.pick(among or self.snippet.statements)(self)
        self.byte, self.digit = streams

    # Adding lines

    def fresh(self, stem: str) -> str:
        self.count += 1
        return f"{stem}{self.count}"

    def assign(self, text: str) -> str:
        self.count += 1
        name = f"%v{self.count}"
        self.lines.append(f"{name} = {text}")
        return name

    def compute(self, shape: Shape, text: str) -> str:
        name = self.assign(text)
        self.scope.append((shape, name))
        return name

    def publish(self, shape: Shape, name: str) -> None:
        """If no later statement takes the value, it goes into the result."""
        self.unused[name] = shape

    def enter(self, block: str) -> None:
        self.lines.append(f"{block}:")
        self.block = block

    def edge(self) -> Edge:
        return Edge(self.block, self.scope[:])

    def leave(self) -> None:
        self.returns.append((len(self.lines), self.scope[:]))
        self.lines.append("")

    # Picking operands. None of these adds a line.

    def parameter(self, shape: Shape) -> str:
        roll = self.byte()
        return self.named_parameter(shape, (roll >= 128) + (roll >= 218))

    def named_parameter(self, shape: Shape, index: int) -> str:
        if shape is self.main:
            name = ("%x", "%y", "%z")[index]
        elif shape is BOOLEAN:
            name = ("%c", "%d", "%d")[index]
        else:
            name = f"%{'mno'[index]}.{shape.scalar.text}{f'x{shape.lanes}' if shape.lanes else ''}"
        self.parameters[name] = shape
        return name

    def variable(self, shape: Shape) -> str:
        roll = self.byte()
        if roll < 150 and (known := [name for kind, name in self.scope if kind is shape]):
            waiting = [name for name in known if name in self.unused]
            if waiting or roll < 70 or self.loops:
                name: str = self.pick(waiting if waiting and roll >= 30 else known)
                # One that a loop or an arm takes may still matter afterwards.
                if roll & 3:
                    self.unused.pop(name, None)
                return name
        return self.parameter(shape)

    def constant(self, shape: Shape) -> str:
        return constants.draw(self, shape)

    def value(self, shape: Shape, constant_share: int = 80) -> str:
        return self.constant(shape) if self.byte() < constant_share else self.variable(shape)


def weighted(entries: Iterable[tuple[T, int]]) -> list[T]:
    return [entry for entry, weight in entries for _ in range(weight)]

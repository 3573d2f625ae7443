"""Types, described apart from any context, so that one strategy serves every example."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

FLOAT_WIDTHS = {"half": 16, "bfloat": 16, "float": 32, "double": 64}


class Shape:
    """Equal scalars and vectors are one object. An aggregate equals only itself."""

    __slots__ = ("bits", "kind", "lanes", "members", "scalar", "text")

    def __init__(
        self,
        text: str,
        kind: str,
        bits: int = 0,
        *,
        lanes: int = 0,
        scalar: Shape | None = None,
        members: Sequence[Shape] = (),
    ) -> None:
        self.text = text
        self.kind = kind  # of a lane: "boolean", "integer", "float", "pointer", "aggregate", "void"
        self.bits = bits  # of a lane
        self.lanes = lanes  # 0 unless a vector
        self.scalar = scalar or self
        self.members = tuple(members)

    @property
    def mask(self) -> int:
        return (1 << self.bits) - 1

    @property
    def signed_max(self) -> int:
        return self.mask >> 1

    def with_scalar(self, scalar: Shape) -> Shape:
        return vector(scalar, self.lanes) if self.lanes else scalar


@cache
def integer(bits: int) -> Shape:
    return Shape(f"i{bits}", "integer" if bits > 1 else "boolean", bits)


@cache
def floating(name: str) -> Shape:
    return Shape(name, "float", FLOAT_WIDTHS[name])


@cache
def vector(scalar: Shape, lanes: int) -> Shape:
    text = f"<{lanes} x {scalar.text}>"
    return Shape(text, scalar.kind, scalar.bits, lanes=lanes, scalar=scalar)


def array(element: Shape, length: int) -> Shape:
    return Shape(f"[{length} x {element.text}]", "aggregate", members=[element] * length)


def struct(members: Sequence[Shape]) -> Shape:
    return Shape(f"{{ {', '.join(m.text for m in members)} }}", "aggregate", members=members)


BOOLEAN = integer(1)
BYTE = integer(8)
INT = integer(32)
INDEX = integer(64)
POINTER = Shape("ptr", "pointer")
VOID = Shape("void", "void")

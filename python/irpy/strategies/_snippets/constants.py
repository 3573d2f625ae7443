"""Constants as text: the edges, and numbers that are related to the one before."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

import irpy
from irpy.strategies._drafts.body import named_value
from irpy.strategies._shapes import Shape

if TYPE_CHECKING:
    from irpy.strategies._snippets.writer import Writer

_RELATIVES: tuple[Callable[[int, int], int], ...] = (
    *[lambda number, bits: number] * 5,
    lambda number, bits: number + 1,
    lambda number, bits: number - 1,
    lambda number, bits: -number,
    lambda number, bits: ~number,
    lambda number, bits: bits - number,
    lambda number, bits: 2 * number,
    lambda number, bits: (1 << number % bits) - 1,
    lambda number, bits: 1 << number % bits,
)


@cache
def _integers(bits: int) -> list[int]:
    sign = 1 << bits - 1
    powers = [1 << bits * step // 8 for step in range(1, 8)]
    return [
        *[0] * 9, *[1] * 9, *[-1] * 7, *[2] * 5, 3, 3, 3, 4, 4, 4, 5, 6, 7, 7, 8, 8, 9, 10, 12, 15, 16, 32,
        100, -2, -2, -3, -4, -8, 255, sign, sign, sign, sign - 1, sign - 1, sign + 1, bits - 1, bits - 1,
        bits, *powers, *(power - 1 for power in powers[1::2]), -powers[3], 0x9E3779B97F4A7C15 ** 2 >> 7,
    ]  # fmt: skip


@cache
def _floats(shape: Shape) -> list[str]:
    ty = irpy.Context().parse_type(shape.text)
    numbers = [named_value(shape, name) for name in range(0, 256, 3)]
    numbers += [0.0, -0.0, 1.0, -1.0, 2.0, 4.0, 0.25, 0.1, 3.0] * 3
    return [str(ty.const(number)).split()[-1] for number in numbers]


def signed(number: int, bits: int) -> int:
    sign = 1 << bits - 1
    return (number + sign) % (2 * sign) - sign


def number(w: Writer, bits: int) -> int:
    snippet = w.snippet
    if snippet.last_number not in (0, 1) and w.digit() < 110:
        drawn = w.pick_constant(_RELATIVES)(snippet.last_number, bits)
    else:
        drawn = w.pick_constant(_integers(bits))
    snippet.last_number = drawn = signed(drawn, bits)
    return drawn


def splat(shape: Shape, lane: object) -> str:
    if shape.kind == "boolean":
        lane = "false" if lane in (0, "false") else "true"
    return f"splat ({shape.scalar.text} {lane})" if shape.lanes else str(lane)


def plain(w: Writer, shape: Shape) -> str:
    """A scalar that is neither poison nor `undef`."""
    if shape.kind == "integer":
        return str(number(w, shape.bits))
    return w.pick_constant(_floats(shape) if shape.kind == "float" else ("false", "true"))


def draw(w: Writer, shape: Shape) -> str:
    if "undef" in w.rates and w.digit() < w.rates["undef"]:
        return w.pick_constant(("undef", "undef", "poison"))
    if not shape.lanes:
        return plain(w, shape)
    scalar, roll = shape.scalar, w.digit()
    lanes = [plain(w, scalar)] * shape.lanes
    if roll >= 150:
        lanes[roll % shape.lanes] = "poison" if roll >= 225 else plain(w, scalar)
    return f"<{', '.join(f'{scalar.text} {lane}' for lane in lanes)}>"


def bounds(w: Writer, shape: Shape) -> tuple[int, int]:
    """Of a range that is neither empty nor full. It may wrap."""
    sign = shape.signed_max + 1
    pairs = ((0, 2), (0, 8), (0, 10), (1, 5), (0, sign), (1, 0), (-4, 4), (5, 2), (3, 100), (sign, 0))
    low, high = (signed(end, shape.bits) for end in w.pick_detail(pairs))
    return (low, high) if low != high else (0, 1)

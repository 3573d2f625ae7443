"""Finding loops and their counters. Nothing here is wrong on purpose."""

from collections.abc import Iterator
from typing import NamedTuple

import irpy

from .matching import PLAIN_JUMPS, integer, width

_INVERSE = {"sge": "slt", "uge": "ult", "sle": "sgt", "ule": "ugt"}


def entered_loops(function: irpy.Function) -> Iterator[tuple[irpy.Loop, irpy.Block]]:
    """Each loop of plain jumps that one block enters, innermost first, with a preheader that may be new."""
    info = irpy.LoopInfo(function)
    for header in reversed([loop.header for loop in info.loops]):
        loop = info.loop_of(header)
        if loop is None or loop.header != header:
            continue
        outside = [block for block in header.predecessors if block not in loop]
        jumps = [block.terminator for block in (*outside, *loop.blocks)]
        if len(outside) == 1 and all(isinstance(jump, PLAIN_JUMPS) for jump in jumps):
            yield loop, outside[0] if len(outside[0].successors) == 1 else outside[0].split_edge(header)


def body_of(loop: irpy.Loop) -> list[irpy.Instruction]:
    return [inst for block in loop.blocks for inst in block.instructions]


def is_outside(value: irpy.Value, loop: irpy.Loop) -> bool:
    return not isinstance(value, irpy.Instruction) or value.block not in loop


class Counter(NamedTuple):
    """A phi that gains 1 a turn. `branch` goes on to `stay` while `tested`, it or its increment, is below
    the invariant `bound`, and otherwise leaves the loop."""

    phi: irpy.Phi
    increment: irpy.BinaryOp
    tested: irpy.Value
    bound: irpy.Value
    signed: bool
    branch: irpy.Branch
    stay: irpy.Block


def counters(loop: irpy.Loop) -> Iterator[Counter]:
    if len(loop.header.predecessors) != 2:
        return
    for block in loop.exiting_blocks:
        match block.terminator:
            case irpy.Branch(irpy.ICmp(predicate, tested, bound), (stay, other)) as branch:
                if stay not in loop:
                    stay, predicate = other, _INVERSE.get(predicate)
                if predicate in ("sgt", "ugt"):
                    tested, bound = bound, tested
                if predicate not in _INVERSE.values() or not is_outside(bound, loop):
                    continue
                for phi in loop.header.phis:
                    match phi.value_for(loop.latches[0]):
                        case irpy.BinaryOp("add", x, step) as increment if x == phi and integer(step) == 1:
                            if tested in (phi, increment) and width(phi) > 1:
                                yield Counter(
                                    phi, increment, tested, bound, predicate[0] == "s", branch, stay
                                )

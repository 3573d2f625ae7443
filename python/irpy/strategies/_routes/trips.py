"""A whole trip, and where it goes among a function's statements."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from irpy.strategies._drafts.body import Draft
from irpy.strategies._drafts.sketch import Node
from irpy.strategies._record import Record
from irpy.strategies._routes import objects
from irpy.strategies._routes.accesses import Access, draw_access, in_loop
from irpy.strategies._routes.hops import hop
from irpy.strategies._routes.objects import Start
from irpy.strategies._routes.writer import NULL, Writer

MOST_TRIPS = 3
TRIP_SIZE = 128

_FAULTS = (
    *["bounds"] * 7,
    "null",
    "null",
    "freed",
    "freed",
    "returned",
    "returned",
    "read_only",
    "read_only",
)
_FAULTS += ("double_free", "invalid_free")
_WRITABLE: tuple[Callable[[Writer, int], Start], ...] = (objects.slot, objects.variable, objects.buffer)
_READ_ONLY = (partial(objects.variable, is_constant=True), partial(objects.buffer, is_constant=True))


@dataclass
class Planned:
    record: Record
    position: int  # the first statement that it may come before
    is_bad: bool
    is_outermost: bool  # whether it waits for a place outside all branches, loops and helpers


def plan(trips: Sequence[bytes], statement_count: int, first_is_bad: bool) -> list[Planned]:
    planned = []
    for number, record in enumerate(map(Record, trips)):
        is_bad = first_is_bad and number == 0
        position, is_outermost = record.below(statement_count + 1), not record.chance(0.3 if is_bad else 0.8)
        planned.append(Planned(record, position, is_bad, is_outermost))
    return planned


def make_due(draft: Draft, planned: list[Planned], position: int) -> list[Planned]:
    """Make the trips whose turn it is, and return the others."""
    body, later = draft.open_bodies[-1], []
    for trip in planned:
        if trip.position > position or (trip.is_outermost and (body.regions or body.sketch.is_internal)):
            later.append(trip)
        else:
            draft.record = trip.record
            _make_trip(Writer(body), trip.record.pick(_FAULTS) if trip.is_bad else None)
    return later


def _make_trip(w: Writer, fault: str | None) -> None:
    record = w.record
    size = record.pick(objects.SIZES)
    writes = fault == "read_only" or record.chance(0.5)
    origin = _origin(w, fault, writes)
    start = origin(w, size)
    pointer, offset = start.pointer, start.offset
    # `inbounds` on a pointer that has no live object would make poison, and so another fault.
    is_live = fault not in ("null", "freed", "returned", "double_free")
    hop_count = record.pick((0, 1, 1, 2, 2, 3, 4))
    freed_at = record.below(hop_count + 1) if fault in ("freed", "double_free") else None
    for number in range(hop_count + 1):
        if number == freed_at:
            _release(w, start.pointer, size)
        if number < hop_count:
            if record.chance(0.3):
                moved = record.below(size + 1)
                pointer, offset = w.plus(pointer, moved - offset, inbounds=is_live), moved
            pointer = hop(w, pointer)

    if fault in ("double_free", "invalid_free"):
        is_block = fault == "invalid_free" and origin is objects.block
        target = record.pick((1, size, 16, -16)) if is_block else 0
        _release(w, w.plus(pointer, target - offset), size)
        return
    _touch(w, Start(pointer, size, offset), draw_access(w, size, writes), fault == "bounds", is_live)
    if origin is objects.block and is_live and record.chance(0.7):
        _release(w, w.plus(pointer, -offset), size)


def _origin(w: Writer, fault: str | None, writes: bool) -> Callable[[Writer, int], Start]:
    match fault:
        case "null":
            return lambda _, size: Start(NULL, size)
        case "freed" | "double_free":
            return objects.block
        case "returned":
            return objects.returned_slot
        case "read_only":
            return w.record.pick(_READ_ONLY)
        case "invalid_free":
            return w.record.pick((*_WRITABLE, objects.block, objects.block))
    return w.record.pick((*_WRITABLE * 2, *[objects.block] * 3, *(() if writes else _READ_ONLY)))


def _release(w: Writer, pointer: Node, size: int) -> None:
    """Free a block, and perhaps take another that may get its address."""
    if w.record.chance(0.25):
        w.call_c("realloc", pointer, w.number(size + w.record.pick((1, 0, 5000))))
    elif w.record.chance(0.3):
        w.call_new([pointer], lambda inner, given: inner.call_c("free", given) and None)
    else:
        w.call_c("free", pointer)
    if w.record.chance(0.4):
        objects.block(w, size)


def _touch(w: Writer, at: Start, access: Access, goes_outside: bool, is_live: bool) -> None:
    record, align = w.record, access.align
    last = (at.size - access.size) // align * align
    target = record.pick((0, last, last, record.below(last // align + 1) * align))
    write, is_inside = access.write, not goes_outside
    if record.chance(0.35):
        stride = -(-access.size // align) * align * record.pick((1, 1, 2))
        if record.chance(0.3):
            target, stride = last - target, -stride
        elif target == last:
            target %= stride
        turns = (last - target if stride > 0 else target) // abs(stride) + 1
        turns += record.pick((1, 1, 2, 1000)) if goes_outside else 0
        write, is_inside = partial(in_loop, access, turns, stride), True
    elif goes_outside:
        beyond, before = -(-at.size // align) * align, -access.size // align * align
        target = record.pick((beyond, last + align, last + align, before, -align, beyond + 4096, -(1 << 32)))

    inbounds = is_live and record.chance(0.5)
    pointer = at.pointer
    if target != at.offset:
        pointer = w.plus(pointer, target - at.offset, inbounds=inbounds and is_inside)
    if not is_inside and record.chance(0.3):
        pointer = hop(w, pointer)
    elif not is_inside and inbounds and record.chance(0.5) and not access.may_call_c:
        # Poison, which is harmless until the access unless C is called with it.
        pointer = w.plus(at.pointer, target - at.offset, inbounds=True)
    value = w.call_new([pointer], write) if record.chance(0.2) else write(w, pointer)
    if value and value.shape.kind == "integer":
        w.body.publish(value)

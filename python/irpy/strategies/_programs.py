"""From records to a module: each record is one statement, and every list of records is valid."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from random import Random

from irpy import Context, Module
from irpy.strategies import (
    _branches,
    _calls,
    _casts,
    _conditions,
    _floats,
    _idioms,
    _integers,
    _intrinsics,
    _loops,
    _members,
    _memory,
)
from irpy.strategies._body import Body, Draft, Unavailable
from irpy.strategies._options import Options
from irpy.strategies._palette import PALETTE_SIZE, Palette
from irpy.strategies._record import RECORD_SIZE, Record
from irpy.strategies._results import finish
from irpy.strategies._routes import trips as _trips
from irpy.strategies._sketch import FunctionSketch, build_module

Statement = Callable[[Body], None]


def _close(body: Body) -> None:
    """End the innermost arm, loop or helper. Deleting its opener leaves this harmless."""
    if not body.regions:
        body.require(body.sketch.is_internal)
        _calls.close_helper(body)
    elif isinstance(region := body.regions[-1], _branches.Fork) and body.record.chance(0.55):
        region.advance()
    else:
        region.close()


# Each statement with its weight and the topics that it needs; those that add least come first.
_STATEMENTS: tuple[tuple[Statement, int, str], ...] = (
    (_integers.arithmetic, 20, "integers"),
    (_floats.arithmetic, 14, "floats"),
    (_conditions.compare, 6, ""),
    (_close, 12, "nesting"),
    (_casts.cast, 8, "casts"),
    (_integers.division, 6, "integers division"),
    (_conditions.logic, 4, ""),
    (_conditions.select, 4, ""),
    (_conditions.freeze, 1, ""),
    (_idioms.identity, 3, "idioms"),
    (_idioms.repeat, 5, "idioms"),
    (_idioms.chain, 4, "idioms"),
    (_idioms.undo, 4, "idioms"),
    (_idioms.compare_with_source, 6, "idioms"),
    (_idioms.distribute, 2, "idioms"),
    (_idioms.two_tests, 2, "idioms"),
    (_idioms.select_on_operands, 3, "idioms"),
    (_casts.round_trip, 3, "idioms casts"),
    (_idioms.through_casts, 2, "idioms casts"),
    (_intrinsics.elementwise, 9, "intrinsics"),
    (_intrinsics.with_overflow, 2, "intrinsics integers"),
    (_intrinsics.reduction, 2, "intrinsics vectors"),
    (_members.extract_element, 4, "vectors"),
    (_members.insert_element, 4, "vectors"),
    (_members.shuffle, 4, "vectors"),
    (_casts.regroup, 2, "vectors integers casts"),
    (_members.extract_value, 5, "aggregates members"),
    (_members.insert_value, 5, "aggregates members"),
    (_memory.store, 9, "memory"),
    (_memory.load, 7, "memory"),
    (_memory.interfere, 4, "memory"),
    (_memory.partial_access, 2, "memory"),
    (_memory.through_memory, 1, "stack"),
    (_memory.bulk, 2, "memory intrinsics"),
    (_memory.atomic, 7, "memory atomics"),
    (_branches.branch, 6, "branches"),
    (_branches.switch, 3, "switches integers"),
    (_loops.loop, 7, "loops"),
    (_loops.early_break, 3, "loops early_exits"),
    (_branches.early_return, 1, "branches early_exits"),
    (_calls.open_helper, 4, "calls"),
    (_calls.call_again, 4, "calls"),
)
_TABLE = [(statement, weight, set(topics.split())) for statement, weight, topics in _STATEMENTS]


def decode(
    options: Options,
    header: bytes,
    functions: Sequence[tuple[str, Sequence[bytes]]],
    context: Context | None,
    trips: Sequence[bytes] = (),
) -> Module:
    """The module that the bytes stand for. `functions` gives each one's name and records.

    Each of `trips` takes a pointer along a route, somewhere among the statements. Only the first may be bad.
    """
    settings = Record(header)
    palette = Palette(options, settings)
    statements: list[Statement] = []
    for statement, weight, topics in _TABLE:
        if topics <= palette.topics:
            statements += [statement] * weight
    draft = Draft(options, palette, settings)
    for name, records in functions:
        body = Body(draft, FunctionSketch(name, is_internal=False))
        draft.open_bodies.append(body)
        planned = _trips.plan(trips, len(records), options.plant_bad_access)
        for position, data in enumerate(records):
            planned = _trips.make_due(draft, planned, position)
            draft.record = Record(data)
            draft.tag = draft.record.byte()
            with suppress(Unavailable):
                draft.record.pick(statements)(draft.open_bodies[-1])
        draft.record = settings
        while draft.open_bodies[-1] is not body:
            with suppress(Unavailable):
                _calls.close_helper(draft.open_bodies[-1])
        while planned and body.regions:
            body.regions[-1].close()
        _trips.make_due(draft, planned, len(records))
        draft.record = settings
        finish(body)
    return build_module(draft.globals, [*draft.library.values(), *draft.utilities, *draft.finished], context)


def random_module(options: Options, random: Random) -> Module:
    """A module with one function `@f`, as the strategies draw it, without Hypothesis's bookkeeping."""
    count = 1 + int(random.random() ** 2 * options.max_size)
    records = [random.randbytes(RECORD_SIZE) for _ in range(count)]
    trip_count = random.randint(1, _trips.MOST_TRIPS) if options.pointer_routes else 0
    trips = [random.randbytes(_trips.TRIP_SIZE) for _ in range(trip_count)]
    return decode(options, random.randbytes(PALETTE_SIZE), [("f", records)], None, trips)

"""From records to a module: each record is one statement, and every list of records is valid."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from random import Random

from irpy import Context, Module
from irpy.strategies._drafts.body import Body, Draft, Unavailable
from irpy.strategies._drafts.palette import PALETTE_SIZE, Palette
from irpy.strategies._drafts.sketch import FunctionSketch, build_module
from irpy.strategies._options import Options
from irpy.strategies._record import RECORD_SIZE, Record
from irpy.strategies._routes import trips as _trips
from irpy.strategies._statements import (
    branches,
    calls,
    casts,
    conditions,
    floats,
    idioms,
    integers,
    intrinsics,
    loops,
    members,
    memory,
    promises,
)
from irpy.strategies._statements.results import finish

Statement = Callable[[Body], None]


def _close(body: Body) -> None:
    """End the innermost arm, loop or helper. Deleting its opener leaves this harmless."""
    if not body.regions:
        body.require(body.sketch.is_internal)
        calls.close_helper(body)
    elif isinstance(region := body.regions[-1], branches.Fork) and body.record.chance(0.55):
        region.advance()
    else:
        region.close()


# Each statement with its weight and the topics that it needs; those that add least come first.
_STATEMENTS: tuple[tuple[Statement, int, str], ...] = (
    (integers.arithmetic, 20, "integers"),
    (floats.arithmetic, 14, "floats"),
    (conditions.compare, 6, ""),
    (_close, 12, "nesting"),
    (casts.cast, 8, "casts"),
    (integers.division, 6, "integers division"),
    (conditions.logic, 4, ""),
    (conditions.select, 4, ""),
    (conditions.freeze, 1, ""),
    (idioms.identity, 3, "idioms"),
    (idioms.repeat, 5, "idioms"),
    (idioms.chain, 4, "idioms"),
    (idioms.undo, 4, "idioms"),
    (idioms.compare_with_source, 6, "idioms"),
    (idioms.distribute, 2, "idioms"),
    (idioms.two_tests, 2, "idioms"),
    (idioms.compare_again, 3, "idioms"),
    (idioms.select_on_operands, 3, "idioms"),
    (casts.round_trip, 3, "idioms casts"),
    (idioms.through_casts, 2, "idioms casts"),
    (intrinsics.elementwise, 9, "intrinsics"),
    (intrinsics.with_overflow, 2, "intrinsics integers"),
    (intrinsics.reduction, 2, "intrinsics vectors"),
    (members.extract_element, 4, "vectors"),
    (members.insert_element, 4, "vectors"),
    (members.shuffle, 4, "vectors"),
    (casts.regroup, 2, "vectors integers casts"),
    (members.extract_value, 5, "aggregates members"),
    (members.insert_value, 5, "aggregates members"),
    (memory.store, 9, "memory"),
    (memory.load, 7, "memory"),
    (memory.interfere, 4, "memory"),
    (memory.partial_access, 3, "memory"),
    (memory.through_memory, 1, "stack"),
    (memory.through_variable, 2, "globals"),
    (memory.look_up, 2, "globals integers"),
    (memory.bulk, 2, "memory intrinsics"),
    (memory.atomic, 7, "memory atomics"),
    (branches.branch, 6, "branches"),
    (branches.switch, 3, "switches integers"),
    (loops.loop, 7, "loops"),
    (loops.early_break, 3, "loops early_exits"),
    (branches.early_return, 1, "branches early_exits"),
    (calls.open_helper, 4, "calls"),
    (calls.call_again, 4, "calls"),
    (calls.call_unknown, 6, "unknown"),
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
                calls.close_helper(draft.open_bodies[-1])
        while planned and body.regions:
            body.regions[-1].close()
        _trips.make_due(draft, planned, len(records))
        draft.record = settings
        finish(body)
    sketches = [*draft.library.values(), *draft.utilities, *draft.finished]
    module, made = build_module(draft.globals, sketches, context)
    # A route hides where its pointer goes.
    if palette.promise_share and palette.topics & {"attributes", "metadata"} and not trips:
        promises.Promises(draft, made, palette.promise_share, Random(palette.promise_seed)).add()
    return module


def random_module(options: Options, random: Random) -> Module:
    """A module with one function `@f`, as the strategies draw it, without Hypothesis's bookkeeping."""
    count = 1 + int(random.random() ** 2 * options.max_size)
    records = [random.randbytes(RECORD_SIZE) for _ in range(count)]
    trip_count = random.randint(1, _trips.MOST_TRIPS) if options.pointer_routes else 0
    trips = [random.randbytes(_trips.TRIP_SIZE) for _ in range(trip_count)]
    return decode(options, random.randbytes(PALETTE_SIZE), [("f", records)], None, trips)

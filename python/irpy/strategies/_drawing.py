"""The strategies for programs: all that they take from Hypothesis is a list of records."""

from collections.abc import Iterable
from typing import TypeVar

from hypothesis import note
from hypothesis import strategies as st
from hypothesis.internal.conjecture.data import ConjectureData

import irpy
from irpy.strategies._array_loops import MOST_STATEMENTS, PLAN_SIZE, STATEMENT_SIZE, array_loop
from irpy.strategies._drafts.palette import PALETTE_SIZE
from irpy.strategies._options import Feature, Options, checked_options
from irpy.strategies._programs import decode
from irpy.strategies._record import RECORD_SIZE
from irpy.strategies._routes.trips import MOST_TRIPS, TRIP_SIZE

_Drawn = TypeVar("_Drawn")

_MAX_FUNCTIONS = 4
_GROUP_SIZE = 6


def functions(
    *,
    types: Iterable[str | irpy.Type] | None = None,
    opcodes: Iterable[irpy.Opcode] | None = None,
    features: Iterable[Feature] | None = None,
    max_size: int = 100,
    allow_poison: bool = False,
    allow_undefined_behavior: bool = False,
    pointer_routes: bool = False,
    plant_bad_access: bool = False,
    allow_pointer_parameters: bool = False,
    allow_unknown_calls: bool = False,
    allow_endless_loops: bool = False,
    context: irpy.Context | None = None,
) -> st.SearchStrategy[irpy.Function]:
    """Valid functions named `f`, each in a new module with the helpers and globals that it uses.

    By default a function needs no symbols, ends, has no undefined behaviour and returns no poison, for every
    argument list that `arguments` draws. Its attributes and metadata are true.

    Args:
        types: The scalar types to compute in, such as `["i8", "double"]`.
        opcodes: The only opcodes that may appear, besides `ret`.
        features: The only `FEATURES` that may appear.
        max_size: The most statements to draw. A statement is a few instructions.
        allow_poison: Let flags fail, and the poison reach the result or memory.
        allow_undefined_behavior: Leave out some guards on division, branching and indexing.
        pointer_routes: Add accesses to buffers, stack slots, globals and heap blocks, through pointers that
            have passed through arithmetic, phis, calls, memory and aggregates.
        plant_bad_access: As `pointer_routes`, and make one access or `free` a bad one.
        allow_pointer_parameters: Let the function take buffers, and write to them.
        allow_unknown_calls: Call functions that are only declared.
        allow_endless_loops: Let a loop go on for ever on some arguments.
        context: Where to build; by default, in a new context for each example.
    """
    options = checked_options(
        types,
        opcodes,
        features,
        max_size,
        allow_poison=allow_poison,
        allow_undefined_behavior=allow_undefined_behavior,
        pointer_routes=pointer_routes,
        plant_bad_access=plant_bad_access,
        allow_pointer_parameters=allow_pointer_parameters,
        allow_unknown_calls=allow_unknown_calls,
        allow_endless_loops=allow_endless_loops,
    )
    return _Functions(options, context)


def modules(
    *,
    types: Iterable[str | irpy.Type] | None = None,
    opcodes: Iterable[irpy.Opcode] | None = None,
    features: Iterable[Feature] | None = None,
    max_size: int = 100,
    allow_poison: bool = False,
    allow_undefined_behavior: bool = False,
    allow_pointer_parameters: bool = False,
    allow_unknown_calls: bool = False,
    allow_endless_loops: bool = False,
    context: irpy.Context | None = None,
) -> st.SearchStrategy[irpy.Module]:
    """Valid modules of one to four external functions that share globals and may call one another.

    The options and guarantees are those of `functions`, without pointer routes.
    `max_size` counts the whole module.
    """
    options = checked_options(
        types,
        opcodes,
        features,
        max_size,
        allow_poison=allow_poison,
        allow_undefined_behavior=allow_undefined_behavior,
        allow_pointer_parameters=allow_pointer_parameters,
        allow_unknown_calls=allow_unknown_calls,
        allow_endless_loops=allow_endless_loops,
    )
    return _Modules(options, context)


def array_loops(*, context: irpy.Context | None = None) -> st.SearchStrategy[irpy.Function]:
    """Functions named `f` that run one loop over three arrays, of the kinds that vectorisers take.

    A loop has element-wise stores, stencils, conditions, conversions and reductions. The arrays are cut out
    of the buffer that is the first argument, as the others say: they may overlap, be misaligned, or be
    short or empty. A function is defined for every argument list that `arguments` draws.
    """
    _check_context(context)

    def build(plan: bytes, statements: list[bytes]) -> irpy.Function:
        module = array_loop(plan, statements, context)
        note(_Source(module, '.function("f")'))
        return module.function("f")

    plan, statement = (st.binary(min_size=size, max_size=size) for size in (PLAN_SIZE, STATEMENT_SIZE))
    return st.builds(build, plan, st.lists(statement, min_size=1, max_size=MOST_STATEMENTS))


def _check_context(context: object) -> None:
    if not isinstance(context, irpy.Context | None):
        raise irpy.IRTypeError(f"context: expected a Context, given {context!r}")


class _Programs(st.SearchStrategy[_Drawn]):
    """Takes each record in a span with a label of its own.

    Drawn through `st.binary`, all would have one label, and Hypothesis would spend most of its examples on
    copies of an earlier one with one span swapped: nearly the same program again.
    """

    def __init__(self, options: Options, context: irpy.Context | None) -> None:
        super().__init__()
        _check_context(context)
        self._options = options
        self._context = context

    def __repr__(self) -> str:
        return f"irpy.strategies.{type(self).__name__[1:].lower()}(...)"

    def _draw_module(self, data: ConjectureData, names: list[str]) -> irpy.Module:
        header = data.draw_bytes(PALETTE_SIZE, PALETTE_SIZE)
        share = self._options.max_size // len(names)
        bodies = [
            (name, _draw_records(data, max(share, 1), 1000 * number)) for number, name in enumerate(names, 1)
        ]
        trips = _draw_trips(data) if self._options.pointer_routes else []
        return decode(self._options, header, bodies, self._context, trips)


class _Functions(_Programs[irpy.Function]):
    def do_draw(self, data: ConjectureData) -> irpy.Function:
        module = self._draw_module(data, ["f"])
        note(_Source(module, '.function("f")'))
        return module.function("f")


class _Modules(_Programs[irpy.Module]):
    def do_draw(self, data: ConjectureData) -> irpy.Module:
        count = data.draw_integer(1, min(_MAX_FUNCTIONS, self._options.max_size))
        module = self._draw_module(data, [f"f{index}" for index in range(count)])
        note(_Source(module, ""))
        return module


def _draw_records(data: ConjectureData, max_size: int, label: int) -> list[bytes]:
    """A third of `max_size` records on average. One of all zeros stands for no statement.

    The shrinker first tries to zero whole spans, so it drops groups of statements, and then single ones,
    before it spends its limited steps on bytes.
    """
    count = 1 + data.draw_bytes(1, 1)[0] ** 2 * max_size // 256**2
    records = []
    for first in range(0, count, _GROUP_SIZE):
        data.start_span(label + 2 * first)
        for index in range(first, min(first + _GROUP_SIZE, count)):
            data.start_span(label + 2 * index + 1)
            records.append(data.draw_bytes(RECORD_SIZE, RECORD_SIZE))
            data.stop_span()
        data.stop_span()
    return [record for record in records if any(record)]


def _draw_trips(data: ConjectureData) -> list[bytes]:
    """After the first, only those count whose last byte is large."""
    trips = []
    for index in range(MOST_TRIPS):
        data.start_span(100 + index)
        trips.append(data.draw_bytes(TRIP_SIZE, TRIP_SIZE))
        data.stop_span()
    return trips[:1] + [trip for trip in trips[1:] if trip[-1] >= 128]


class _Source:
    """Python that makes the example again. It is printed only for a failure."""

    def __init__(self, module: irpy.Module, suffix: str) -> None:
        self._module = module
        self._suffix = suffix

    def __repr__(self) -> str:
        lines = str(self._module).splitlines()
        text = "\n".join(line for line in lines if not line.startswith(("; ModuleID", "source_", "target ")))
        return f'irpy.parse(r"""{text}\n"""){self._suffix}'

"""The strategies for programs: all that they take from Hypothesis is a list of records."""

from collections.abc import Iterable
from typing import TypeVar

from hypothesis import note
from hypothesis import strategies as st
from hypothesis.internal.conjecture.data import ConjectureData

import irpy
from irpy.strategies._options import Feature, Options, checked_options
from irpy.strategies._palette import PALETTE_SIZE
from irpy.strategies._programs import decode
from irpy.strategies._record import RECORD_SIZE

_Drawn = TypeVar("_Drawn")

_MAX_FUNCTIONS = 4


def functions(
    *,
    types: Iterable[str | irpy.Type] | None = None,
    opcodes: Iterable[irpy.Opcode] | None = None,
    features: Iterable[Feature] | None = None,
    max_size: int = 100,
    allow_poison: bool = False,
    allow_undefined_behavior: bool = False,
    context: irpy.Context | None = None,
) -> st.SearchStrategy[irpy.Function]:
    """Valid functions named `f`, each in a new module with the helpers and globals that it uses.

    A function always ends. By default it has no undefined behaviour and returns no poison, for every
    argument list that `arguments` draws.

    Args:
        types: The scalar types to compute in, such as `["i8", "double"]`.
        opcodes: The only opcodes that may appear, besides `ret`.
        features: The only `FEATURES` that may appear.
        max_size: The most statements to draw. A statement is a few instructions.
        allow_poison: Let flags fail, and the poison reach the result or memory.
        allow_undefined_behavior: Leave out some guards on division, branching and indexing.
        context: Where to build; by default, in a new context for each example.
    """
    options = checked_options(types, opcodes, features, max_size, allow_poison, allow_undefined_behavior)
    return _Functions(options, context)


def modules(
    *,
    types: Iterable[str | irpy.Type] | None = None,
    opcodes: Iterable[irpy.Opcode] | None = None,
    features: Iterable[Feature] | None = None,
    max_size: int = 100,
    allow_poison: bool = False,
    allow_undefined_behavior: bool = False,
    context: irpy.Context | None = None,
) -> st.SearchStrategy[irpy.Module]:
    """Valid modules of one to four external functions that share globals and may call one another.

    The options and guarantees are those of `functions`; `max_size` counts the whole module.
    """
    options = checked_options(types, opcodes, features, max_size, allow_poison, allow_undefined_behavior)
    return _Modules(options, context)


class _Programs(st.SearchStrategy[_Drawn]):
    """Takes each record as a bare choice.

    Drawn through `st.binary`, each would be a span, and Hypothesis would spend most of its examples on
    copies of an earlier one with one span swapped: nearly the same program again.
    """

    def __init__(self, options: Options, context: irpy.Context | None) -> None:
        super().__init__()
        if not isinstance(context, irpy.Context | None):
            raise irpy.IRTypeError(f"context: expected a Context, given {context!r}")
        self._options = options
        self._context = context

    def __repr__(self) -> str:
        return f"irpy.strategies.{type(self).__name__[1:].lower()}(...)"

    def _draw_module(self, data: ConjectureData, names: list[str]) -> irpy.Module:
        header = data.draw_bytes(PALETTE_SIZE, PALETTE_SIZE)
        share = self._options.max_size // len(names)
        bodies = [(name, _draw_records(data, max(share, 1))) for name in names]
        return decode(self._options, header, bodies, self._context)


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


def _draw_records(data: ConjectureData, max_size: int) -> list[bytes]:
    """Records up to one with a small first byte, which gives about a third of `max_size`."""
    stop_below = min(32, 640 // max_size)
    records: list[bytes] = []
    while len(records) < max_size:
        record = data.draw_bytes(RECORD_SIZE, RECORD_SIZE)
        if record[0] < stop_below:
            break
        records.append(record)
    return records


class _Source:
    """Python that makes the example again. It is printed only for a failure."""

    def __init__(self, module: irpy.Module, suffix: str) -> None:
        self._module = module
        self._suffix = suffix

    def __repr__(self) -> str:
        lines = str(self._module).splitlines()
        text = "\n".join(line for line in lines if not line.startswith(("; ModuleID", "source_", "target ")))
        return f'irpy.parse(r"""{text}\n"""){self._suffix}'

"""Whether one function refines another: the checker, and the budget of those that call it often."""

import dataclasses
import functools
import math
import re
import time
import zlib
from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple, NoReturn, TypeAlias, get_args

import irpy
from irpy import _core
from irpy._extras import missing
from irpy._solvers import client
from irpy._solvers.client import SolverName

Outcome: TypeAlias = Literal["proved", "bounded", "tested", "refuted", "unknown"]

_TRIES = 20_000
_SECONDS_TO_FIND = 5


class Counterexample(NamedTuple):
    """`arguments`, as the interpreter takes them, and in words what `source` and `target` do with them.

    An argument that the interpreter can't be given is a string, such as `"undef"` or `"@table+4"`.
    """

    arguments: tuple[Any, ...]
    source: str
    target: str

    @property
    def setting(self) -> tuple[str, ...]:
        """In words, the rest of the input: what memory holds, and what unknown functions do."""
        return getattr(self, "_setting", ())

    def __str__(self) -> str:
        arguments = ", ".join(map(_show, self.arguments)) + "," * (len(self.arguments) == 1)
        lines = f"arguments: ({arguments})", *self.setting, f"source {self.source}", f"target {self.target}"
        return "\n".join(lines)


Counterexample.__module__ = "irpy.testing"


class _WithSetting(Counterexample):
    """A named tuple itself can hold nothing beside its fields."""

    _setting: tuple[str, ...]

    def __repr__(self) -> str:
        return repr(Counterexample(*self))


def _show(argument: object) -> str:
    if isinstance(argument, bytearray):
        return f"<buffer {argument[:16].hex(' ')} ...>"
    return argument if isinstance(argument, str) else repr(argument)


@dataclasses.dataclass(frozen=True)
class Verdict:
    """What `check_refinement` has shown. It has no truth value, since there are five outcomes."""

    __module__ = "irpy.testing"

    outcome: Outcome
    """`"proved"`, `"bounded"`, `"tested"`, `"refuted"` or `"unknown"`."""
    counterexample: Counterexample | None
    """Only where the outcome is `"refuted"`."""
    reason: str
    """How it was shown, within what bounds, and why no more could be."""

    def __bool__(self) -> NoReturn:
        raise irpy.IRTypeError(
            f"a verdict is neither true nor false; test its outcome, here {self.outcome!r}"
        )

    def __str__(self) -> str:
        return f"{self.outcome}: {self.reason}" + (f"\n{self.counterexample}" if self.counterexample else "")


def check_refinement(
    source: irpy.Function,
    target: irpy.Function,
    timeout: float = 10,
    *,
    tries: int = _TRIES,
    solver: SolverName | None = None,
) -> Verdict:
    """Find out whether `target` does only what `source` may. It searches first, and then proves.

    Args:
        source: A function with a body, of any context.
        target: One of the same type.
        timeout: The seconds that search and proof may take together.
        tries: How many inputs to search; 0 leaves it all to the solver.
        solver: `"bitwuzla"` or `"z3"`. By default the first that is installed, if either is.
    """
    _check_functions("check_refinement", source, target)
    check_timeout(timeout)
    if not isinstance(tries, int) or not 0 <= tries < 2**48:
        raise irpy.IRValueError(f"expected a number of tries that is not negative, got {tries!r}")
    if solver is not None and solver not in get_args(SolverName):
        raise irpy.IRValueError(f'expected "bitwuzla" or "z3" as the solver, got {solver!r}')
    if solver is not None and solver not in client.installed():
        raise missing(solver, f"solver={solver!r}")
    return _check(source, target, _Effort(tries, timeout, True, _solver(solver)))[0]


def find_counterexample(
    source: irpy.Function, target: irpy.Function, *, tries: int = _TRIES
) -> Counterexample | None:
    """Look for an input on which `target` does what `source` cannot. `None` is no proof.

    The functions may be of any contexts. Every input is tried if there are at most four times `tries`. Then a
    solver, if one is installed, gets 5 seconds. Raises `UnsupportedError` if nothing could be compared.
    """
    _check_functions("find_counterexample", source, target)
    if not isinstance(tries, int) or not 0 < tries < 2**48:
        raise irpy.IRValueError(f"expected a positive number of tries, got {tries!r}")
    verdict, _ = _check(source, target, _Effort(tries, _SECONDS_TO_FIND, False, _solver()))
    if verdict.outcome == "unknown":
        raise irpy.UnsupportedError(f"find_counterexample: {verdict.reason}")
    return verdict.counterexample


def check_timeout(seconds: object) -> None:
    if not isinstance(seconds, int | float) or not 0 < seconds <= 10**6:
        raise irpy.IRValueError(
            f"expected a timeout of more than 0 and at most 1,000,000 seconds, got {seconds!r}"
        )


class SolverBudget:
    """Spreads a solver's time over many pairs: a quarter of the time that passes, up to `total` seconds."""

    _SHARE = 0.25
    _SECONDS_FOR_A_PAIR = 1
    # A failure that only the solver finds needs it again for each step of shrinking.
    _SECONDS_TO_SHRINK = 70

    def __init__(self, total: float = math.inf) -> None:
        self._total = total
        self._spent = 0.0
        self._start = time.monotonic()
        self._needed_until = -math.inf

    def _allows(self, source: irpy.Function) -> bool:
        earned = self._SECONDS_FOR_A_PAIR + self._SHARE * (time.monotonic() - self._start)
        return self._spent < min(self._total, earned)

    def check(self, source: irpy.Function, target: irpy.Function, tries: int) -> Verdict:
        """For functions of verified modules."""
        is_allowed = self._allows(source) or time.monotonic() < self._needed_until
        solver = _solver() if is_allowed else "the solver's time is spent"
        verdict, seconds = _check(source, target, _Effort(tries, self._SECONDS_FOR_A_PAIR, False, solver))
        self._spent += seconds or 0
        if verdict.counterexample and seconds is not None:
            self._needed_until = time.monotonic() + self._SECONDS_TO_SHRINK
        return verdict


class SolverSample(SolverBudget):
    """Picks small pairs by their text and not by the clock, so that a campaign run again finds the same."""

    _MOST_INSTRUCTIONS = 40
    _ONE_IN = 16
    # A finding that is replayed is among the first.
    _FIRST_PAIRS = 8
    _pairs_seen = 0

    def _allows(self, source: irpy.Function) -> bool:
        self._pairs_seen += 1
        is_picked = zlib.crc32(str(source).encode(errors="replace")) % self._ONE_IN == 0
        is_small = len(source.instructions) <= self._MOST_INSTRUCTIONS
        return is_small and (is_picked or self._pairs_seen <= self._FIRST_PAIRS)


class _Effort(NamedTuple):
    tries: int
    seconds: float
    is_search_timed: bool
    solver: Callable[..., object] | str


def _solver(name: SolverName | None = None) -> Callable[..., object] | str:
    """What answers queries, or why nothing does."""
    if name or client.installed():
        return functools.partial(client.solve, name)
    return "no solver is installed; install irpy with the extra [prove]"


def _check_functions(caller: str, source: irpy.Function, target: irpy.Function) -> None:
    for function in (source, target):
        if not isinstance(function, irpy.Function):
            raise irpy.IRTypeError(f"{caller}: expected a function, got {type(function).__name__}")
    if str(source.function_type) != str(target.function_type):
        raise irpy.IRTypeError(
            f"expected functions of one type, got {source.function_type} and {target.function_type}"
        )
    for function in (source, target):
        if function.module is None or function.is_declaration:
            raise irpy.IRValueError(
                f"{caller}: expected a function of a module, with a body, got {function!r}"
            )
        function.module.verify()


def _check(source: irpy.Function, target: irpy.Function, effort: _Effort) -> tuple[Verdict, float | None]:
    """Also gives the seconds that went into a proof, if one was tried."""
    if any(map(_differ, _types(source), _types(target))):
        return Verdict("unknown", None, "a named struct in their type has other fields in the target"), None
    outcome, reason, found, seconds = _core._check_refinement(source, target, effort, irpy.POISON)
    counterexample = None
    if found:
        lanes = iter(found[0])
        counterexample = _WithSetting(tuple(_gather(it.type, lanes) for it in source.args), *found[1:3])
        counterexample._setting = (*_pointers(source, iter(found[4])), *found[3])
    return Verdict(outcome, counterexample, reason), seconds


def _pointers(function: irpy.Function, lanes: Iterator[str]) -> list[str]:
    """Lines on where the pointers to buffers point, and on which of them share one."""
    lines: list[str] = []
    holders: dict[str, list[str]] = {}
    pending = [
        (f"%{it.name}" if it.name else f"argument {index}", _gather(it.type, lanes))
        for index, it in enumerate(function.args)
    ]
    for name, words in pending:
        if isinstance(words, tuple):
            pending += [(f"{name}[{index}]", member) for index, member in enumerate(words)]
        elif buffer := re.match(r"buffer \d+", words):
            lines.append(f"{name}: {words}")
            holders.setdefault(buffer[0], []).append(name)
    shared = (names for names in holders.values() if len(names) > 1)
    return lines + [f"{' and '.join(names)} point to the same buffer" for names in shared]


def _types(function: irpy.Function) -> list[irpy.Type]:
    return [function.function_type.return_type, *(it.type for it in function.args)]


def _differ(one: irpy.Type, other: irpy.Type) -> bool:
    """For types with one text, which shows only the name of a named struct."""
    if isinstance(one, irpy.StructType) and isinstance(other, irpy.StructType):
        fields = [list(map(str, it.elements)) for it in (one, other)]
        return fields[0] != fields[1] or any(map(_differ, one.elements, other.elements))
    if isinstance(one, irpy.ArrayType) and isinstance(other, irpy.ArrayType):
        return _differ(one.element_type, other.element_type)
    return False


def _gather(ty: irpy.Type, lanes: Iterator[Any]) -> Any:
    if isinstance(ty, irpy.StructType):
        return tuple(_gather(element, lanes) for element in ty.elements)
    if isinstance(ty, irpy.ArrayType | irpy.VectorType):
        return tuple(_gather(ty.element_type, lanes) for _ in range(ty.length))
    return next(lanes)

"""Running pipelines of passes."""

import functools
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias, cast, get_args

from . import _core
from ._core import Function, Module
from ._errors import IRTypeError, IRValueError, VerificationError
from ._words import Pass


class ModulePass:
    """A pass over a whole module, for `optimize` and `check_pass`. Use it to decorate a callable."""

    def __init__(self, run: Callable[[Module], object], /) -> None:
        if not callable(run):
            raise IRTypeError(f"ModulePass expected a callable, got {type(run).__name__}")
        self._run = run
        self.__name__ = type(run).__name__
        functools.update_wrapper(self, run, updated=())

    def __call__(self, module: Module, /) -> object:
        return self._run(module)

    def __repr__(self) -> str:
        return f"<ModulePass {self.__name__}>"


ModulePass.__module__ = "irpy"

_Step: TypeAlias = Pass | ModulePass | Callable[[Function], object]


def default_passes(opt_level: int = 2) -> tuple[Pass, ...]:
    """The passes that `optimize` runs at `opt_level`, in order: a start for a pipeline of your own."""
    if not isinstance(opt_level, int) or isinstance(opt_level, bool):
        raise IRTypeError(f"expected an int as opt_level, got {type(opt_level).__name__}")
    if not 0 <= opt_level <= 2:
        raise IRValueError(f"expected an opt_level of 0, 1 or 2, got {opt_level}")
    return cast(tuple[Pass, ...], tuple(_core._level_passes(opt_level)))


def optimize(
    target: Module | Function,
    *,
    opt_level: int | None = None,
    passes: Iterable[_Step] | None = None,
    verify_each: bool = False,
    print_each: bool = False,
    time_each: bool = False,
) -> None:
    """Optimise a module or one function in place, at `opt_level` (2 by default) or with `passes`.

    A pass is a name, a `ModulePass`, or a callable that is given each defined function that is not `optnone`.
    The target must be valid, and must stay so. If anything raises, the whole call is rolled back.

    `verify_each` verifies after every pass and names the one at fault. `print_each` prints the target after
    every pass, and `time_each` how long each took, both on standard error.
    """
    if not isinstance(target, Module | Function):
        raise IRTypeError(f"optimize expected a Module or a Function, got {type(target).__name__}")
    steps = _steps(opt_level, passes)
    if isinstance(target, Function) and any(isinstance(step, ModulePass) for step in steps):
        raise IRTypeError(f"a ModulePass needs a whole module to optimise, got the function @{target.name}")
    target.verify()
    if verify_each or print_each or time_each or any(map(callable, steps)):
        with target.context.transaction():
            _run_in_turn(target, steps, verify_each, print_each, time_each)
    else:
        _core._run_passes(target, cast(list[str], steps))


def _steps(opt_level: int | None, passes: Iterable[_Step] | None) -> list[_Step]:
    if passes is None:
        return list(default_passes(2 if opt_level is None else opt_level))
    if opt_level is not None:
        raise IRValueError("optimize takes opt_level or passes, not both")
    if isinstance(passes, str | bytes) or not isinstance(passes, Iterable):
        raise IRTypeError(f"expected a list of passes, got {passes!r}")
    steps = list(passes)
    for step in steps:
        if isinstance(step, str):
            if step not in get_args(Pass):
                raise IRValueError(f"unknown pass {step!r}; expected one of {', '.join(get_args(Pass))}")
        elif not callable(step):
            raise IRTypeError(f"expected a pass's name or a callable, got {type(step).__name__}")
    return steps


def _run_in_turn(
    target: Module | Function, steps: list[_Step], verify_each: bool, print_each: bool, time_each: bool
) -> None:
    nanoseconds: Counter[str] = Counter()
    for previous, step, following in zip([None, *steps], steps, [*steps[1:], None], strict=False):
        name = step if isinstance(step, str) else getattr(step, "__name__", type(step).__name__)
        start = time.perf_counter_ns()
        if isinstance(step, str):
            _core._run_passes(target, [step])
        elif isinstance(step, ModulePass):
            step(cast(Module, target))
        else:
            for function in _definitions(target):
                step(function)
        nanoseconds[name] += time.perf_counter_ns() - start
        if print_each:
            print(f"; *** after {name} ***\n{target}", file=sys.stderr)
        # The built-in passes rely on valid input, and the caller on valid output.
        if verify_each or (callable(step) and not callable(following)):
            is_certain = verify_each or not callable(previous)
            _verify_after(target, name if is_certain else f"{name}, or a Python pass before it,")
    if time_each:
        for name, spent in [*nanoseconds.most_common(), ("total", nanoseconds.total())]:
            print(f"{spent / 1e6:10.3f} ms  {name}", file=sys.stderr)


def _definitions(target: Module | Function) -> Iterator[Function]:
    # Each is judged when its turn comes, since a pass may erase other functions.
    for function in target.functions if isinstance(target, Module) else (target,):
        if not function.is_erased and _core._is_optimizable(function):
            yield function


def _verify_after(target: Module | Function, culprit: str) -> None:
    try:
        target.verify()
    except VerificationError as error:
        raise VerificationError(f"the pass {culprit} left invalid IR: {error}", error.diagnostics) from None

"""One call that draws programs, runs a pass on them, and shrinks the first failure."""

import contextlib
import math
import os
import random
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar, cast

import irpy
from irpy import _core
from irpy._extras import require
from irpy.testing._failures import Miscompile, PassFailure
from irpy.testing._judging import AnyPass, Judge, symptom
from irpy.testing._mutation import mutated
from irpy.testing._reducer import reduce
from irpy.testing._refinement import SolverBudget

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

_Case = TypeVar("_Case")

_EXAMPLES_FACTOR, _EXAMPLES_FACTOR_OF_SEEDS = 10, 30
# Snippets come in rounds, one for so many programs.
_PROGRAMS_FOR_A_ROUND = 200
# However slow the pass or the machine, the rounds end after this much processor time each.
_SECONDS_FOR_A_ROUND = 9
_SHRINK_SECONDS = 60
# For the programs, and as much again for the snippets.
_SOLVER_SECONDS = 4


class _Found(Exception):
    pass


def shrunk(
    failure: PassFailure, judge: Callable[[irpy.Module], PassFailure | None], seconds: float
) -> PassFailure:
    """The same failure, on as small a module as can be found in the time."""
    assert failure.module is not None
    wanted, latest = symptom(failure), failure
    target = failure.module.triple, str(failure.module.data_layout)

    def still_fails(candidate: irpy.Module) -> bool:
        nonlocal latest
        # Without these, an outside command and the interpreter would each assume their own.
        if (candidate.triple, str(candidate.data_layout)) != target:
            return False
        other = judge(candidate.clone())
        if other is None or symptom(other) != wanted:
            return False
        latest = other
        return True

    # Judging a module of many functions again and again could take all of the time.
    alone = failure._alone() if isinstance(failure, Miscompile) else failure
    assert alone.module is not None
    is_smaller = len(alone.module.functions) < len(failure.module.functions)
    start = alone.module if is_smaller and still_fails(alone.module) else failure.module
    try:
        reduce(start, still_fails, timeout=seconds)
    except irpy.IRValueError:
        # It does not fail every time.
        return alone
    return latest


def check_pass(
    pass_: AnyPass,
    /,
    *,
    seeds: Iterable[irpy.Module] | None = None,
    max_examples: int | None = None,
    timeout: float = 10,
    **options: Any,
) -> None:
    """Return quietly, or raise `Miscompile` or another `PassFailure` with a small program that shows it.

    Args:
        pass_: A callable that edits a function; an `irpy.ModulePass`; the name of a built-in pass, `"O1"` or
            `"O2"`; a list of passes; or a command, as a string or a list of words, that filters LLVM text
            from standard input to standard output.
        seeds: Modules to mutate, in place of drawn programs.
        max_examples: How many programs to try; by default, 10 times as many as Hypothesis's settings say,
            or 30 times with `seeds`. Up to 200 times as many snippets follow the drawn programs, unless the
            options forbid poison or undefined behaviour.
        timeout: The seconds after which the pass counts as hung on one program.
        options: Those of `irpy.strategies.functions`. Here `allow_poison`, `allow_pointer_parameters`,
            `allow_unknown_calls` and `allow_endless_loops` are on by default.
    """
    __tracebackhide__ = True
    require("hypothesis", "check_pass")
    from hypothesis import settings
    from hypothesis import strategies as st

    from irpy.strategies import functions
    from irpy.strategies._options import FOR_PASSES, checked_options
    from irpy.strategies._snippets.drawing import Snippets
    from irpy.testing._exploring import WORK_OF_A_PROGRAM, Round

    judge = Judge(pass_, timeout, SolverBudget(_SOLVER_SECONDS))
    randoms = st.binary(min_size=8, max_size=8).map(random.Random)
    factor = _EXAMPLES_FACTOR if seeds is None else _EXAMPLES_FACTOR_OF_SEEDS
    count = factor * settings().max_examples if max_examples is None else max_examples
    if not isinstance(count, int) or count < 1:
        raise irpy.IRValueError(f"expected a positive number as max_examples, got {count!r}")
    # Each pass has its own entries in Hypothesis's database.
    name = f"{pass_.__module__}.{pass_.__qualname__}" if hasattr(pass_, "__qualname__") else str(pass_)
    if seeds is not None:
        if options:
            raise irpy.IRValueError(
                f"check_pass takes seeds or options for drawing, not both; got {', '.join(options)}"
            )
        chosen = st.sampled_from(_checked_seeds(seeds))
        mutants: SearchStrategy[irpy.Module] = st.builds(mutated, chosen, randoms)
        _search(judge, name, mutants, judge, count)
    else:
        options = FOR_PASSES | options
        _search(judge, name, functions(**options).map(lambda f: cast(irpy.Module, f.module)), judge, count)
        if options["allow_poison"] and options.get("allow_undefined_behavior", True):
            snippets = Snippets(
                checked_options(**{key: it for key, it in options.items() if key != "context"})
            )
            judge.budget = SolverBudget(_SOLVER_SECONDS)
            rounds = math.ceil(count / _PROGRAMS_FOR_A_ROUND)
            work = WORK_OF_A_PROGRAM * count / rounds
            deadline = _processor_time() + rounds * _SECONDS_FOR_A_ROUND

            def one_round(source: random.Random) -> PassFailure | None:
                return Round(judge, snippets, source).run(work, lambda: _processor_time() > deadline)

            _search(judge, f"{name} on snippets", randoms, one_round, rounds)
    if not judge.changed_count and judge.obstacle:
        raise PassFailure("unchanged", f"nothing that the pass changed could be checked: {judge.obstacle}")
    if not judge.changed_count:
        hint = "; a callable must edit its function in place" if callable(pass_) else ""
        raise PassFailure("unchanged", f"the pass never changed anything, so nothing was checked{hint}")


def _processor_time() -> float:
    """With that of the commands that have ended."""
    return sum(os.times()[:4])


def _search(
    judge: Judge,
    name: str,
    cases: "SearchStrategy[_Case]",
    attempt: Callable[[_Case], PassFailure | None],
    count: int,
) -> None:
    """Raises the first failure, shrunk."""
    __tracebackhide__ = True
    from hypothesis import HealthCheck, Phase, Verbosity, given, settings

    failures: list[PassFailure] = []

    # Shrinking the IR itself is quicker, and ends smaller, than shrinking the choices that drew it.
    @settings(
        max_examples=count,
        phases=[phase for phase in settings().phases if phase in (Phase.reuse, Phase.generate)],
        deadline=None,
        verbosity=Verbosity.quiet,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    @given(cases)
    def try_one(case: _Case) -> None:
        # Hypothesis runs a failing example again, and a hang or a crash need not repeat.
        if not failures and (failure := attempt(case)):
            failures.append(failure)
        if failures:
            raise _Found

    vars(try_one)["hypothesis"].inner_test._hypothesis_internal_add_digest = name.encode()
    with contextlib.suppress(_Found):
        try_one()
    if failures:
        raise shrunk(failures[0], judge, _SHRINK_SECONDS)


def _checked_seeds(seeds: Iterable[irpy.Module]) -> list[irpy.Module]:
    modules = list(seeds) if isinstance(seeds, Iterable) else []
    if not modules or not all(isinstance(module, irpy.Module) for module in modules):
        raise irpy.IRTypeError(f"expected a list of one or more modules as seeds, got {seeds!r}")
    copies = [module.clone() for module in modules]
    for copy in copies:
        copy.verify()
        # So that an outside command and the interpreter agree on sizes.
        _core._assume_host_layout(copy)
    return copies

"""Pass managers. One class serves both the old interface and the new."""

import enum
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import irpy

from ._passes import LACKING, STEPS, Step
from .ffi import Lacking, ObjectRef, as_runtime_errors
from .module import ModuleRef
from .value import ValueRef


class Timer:
    """While one is on, passes run at once, and it has how long each took."""

    def __init__(self) -> None:
        self.is_on = False
        self.seconds: dict[str, float] = {}

    def report(self) -> str:
        rows, self.seconds = self.seconds, {}
        if not rows:
            return ""
        total = f"  Total Execution Time: {sum(rows.values()):.4f} seconds"
        lines = (f"  {spent:.4f}  {name}" for name, spent in rows.items())
        return "\n".join(["Pass execution timing report", total, *lines, ""])


_timer = Timer()


def set_time_passes(enable: bool) -> None:
    _timer.is_on = bool(enable)


def report_and_reset_timings() -> str:
    return _timer.report()


class RefPruneSubpasses(enum.IntFlag):
    PER_BB = 1
    DIAMOND = 2
    FANOUT = 4
    FANOUT_RAISE = 8
    ALL = 15


class PruneStats(NamedTuple):
    basicblock: int
    diamond: int
    fanout: int
    fanout_raise: int


def dump_refprune_stats(printout: bool = False) -> PruneStats:
    """irpy prunes no reference counts."""
    return PruneStats(0, 0, 0, 0)


class PassManager(ObjectRef):
    def __init__(self, module: object = None) -> None:
        # A number stands for a whole pipeline, at that level of irpy's.
        self._steps: list[Step | int] = []
        self._verifies = False

    def _add_level(self, level: int) -> None:
        if level:
            self._steps.append(min(level, 2))

    def add_verifier(self) -> None:
        self._verifies = True

    def add_target_library_info(self, triple: str) -> None:
        pass

    def _run(self, module: ModuleRef, target: Any, builder: Any, remarks_file: object) -> bool:
        """Whether anything changed. A pipeline that is left waiting counts as a change."""
        module._check_open()
        # The old interface's second argument is the file.
        if remarks_file is not None or not (builder is None or hasattr(builder, "_timer")):
            raise Lacking("irpy.llvmlite lacks optimisation remarks")
        if self._verifies:
            module.verify()
        if not self._steps or getattr(target, "is_declaration", False):
            return False
        timer = builder._timer if builder is not None and builder._timer.is_on else _timer
        levels = [it for it in self._steps if isinstance(it, int)]
        is_first = target not in module._waiting and not module._has_run_passes
        # Level 2 has all of irpy's passes. A program that runs them again may want to know when to stop.
        only_optimizes = not any(map(callable, self._steps)) and (
            2 in levels or len(levels) == len(self._steps)
        )
        if only_optimizes and is_first and not timer.is_on:
            module._waiting[target] = max(levels)
            return True
        module._run_waiting_passes()
        before = str(target)
        with as_runtime_errors():
            self._run_steps(target, timer)
        module._has_run_passes |= bool(levels)
        module._is_optimized |= 2 in levels and target == module._core
        return str(target) != before

    def _run_steps(self, target: Any, timer: Timer) -> None:
        for step in self._steps:
            start = time.perf_counter()
            if isinstance(step, int):
                irpy.optimize(target, opt_level=step)
            elif callable(step):
                step(target)
            else:
                irpy.optimize(target, passes=[step])  # type: ignore[list-item]
            if timer.is_on:
                name = f"level {step}" if isinstance(step, int) else str(getattr(step, "__name__", step))
                timer.seconds[name] = timer.seconds.get(name, 0) + time.perf_counter() - start

    def run_with_remarks(self, target: object, remarks_format: str = "yaml", remarks_filter: str = "") -> Any:
        raise Lacking("irpy.llvmlite lacks optimisation remarks: run_with_remarks")


def _adder(words: str) -> Callable[..., None]:
    def add(self: PassManager, *tuning: object, **named_tuning: object) -> None:
        if words not in STEPS:
            raise Lacking(f"irpy.llvmlite lacks the pass of add_{words}_pass")
        if words != "strip_symbols" or not any([*tuning, *named_tuning.values()]):
            self._steps += STEPS[words]

    return add


for _words in [*STEPS, *LACKING]:
    setattr(PassManager, f"add_{_words}_pass", _adder(_words))


class ModulePassManager(PassManager):
    def run(
        self, module: ModuleRef, pb: Any = None, *_: object, remarks_file: object = None, **__: object
    ) -> Any:
        """With a pass builder, as the new interface has, the result is `None`."""
        has_changed = self._run(module, module._core, pb, remarks_file)
        return has_changed if pb is None else None


class FunctionPassManager(PassManager):
    def initialize(self) -> bool:
        return False

    def finalize(self) -> bool:
        return False

    def run(
        self, function: ValueRef, pb: Any = None, *_: object, remarks_file: object = None, **__: object
    ) -> Any:
        has_changed = self._run(function.module, function._handle, pb, remarks_file)
        return has_changed if pb is None else None


def create_module_pass_manager() -> ModulePassManager:
    return ModulePassManager()


def create_function_pass_manager(module: ModuleRef) -> FunctionPassManager:
    return FunctionPassManager(module)

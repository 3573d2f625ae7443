"""Pass managers. One class serves both the old interface and the new."""

import time
from collections.abc import Callable
from typing import Any

import irpy

from ._passes.code import inline_always, run_level
from ._passes.refprune import PruneStats as PruneStats
from ._passes.refprune import RefPruneSubpasses as RefPruneSubpasses
from ._passes.refprune import dump_refprune_stats as dump_refprune_stats
from ._passes.steps import LACKING, STEPS, Step
from ._passes.timing import Timer, process_timer
from ._passes.timing import report_and_reset_timings as report_and_reset_timings
from ._passes.timing import set_time_passes as set_time_passes
from .ffi import Lacking, ObjectRef, as_runtime_errors
from .module import ModuleRef, check_module
from .value import ValueRef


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
        timer = builder._timer if builder is not None and builder._timer.is_on else process_timer
        levels = [it for it in self._steps if isinstance(it, int)]
        # With the old interface, a program that runs them again may want to know when to stop.
        may_wait = builder is not None or (target not in module._waiting and not module._has_run_passes)
        # Level 2 has all of irpy's passes.
        only_optimizes = len(levels) == len(self._steps) or (
            2 in levels and all(it is inline_always or not callable(it) for it in self._steps)
        )
        if only_optimizes and may_wait and not timer.is_on:
            module._waiting[target] = max(*levels, module._waiting.get(target, 0))
            return True
        module._run_waiting_passes()
        # The new interface does not tell.
        before = str(target) if builder is None else None
        with as_runtime_errors():
            self._run_steps(target, timer)
        module._has_run_passes |= bool(levels)
        module._is_optimized |= 2 in levels and target == module._core
        return before is None or str(target) != before

    def _run_steps(self, target: Any, timer: Timer) -> None:
        for step in self._steps:
            start = time.perf_counter()
            if isinstance(step, int):
                run_level(target, step)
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
        is_only_debug = words == "strip_symbols" and any([*tuning, *named_tuning.values()])
        self._steps += STEPS[words][:1] if is_only_debug else STEPS[words]

    return add


for _words in [*STEPS, *LACKING]:
    setattr(PassManager, f"add_{_words}_pass", _adder(_words))


class ModulePassManager(PassManager):
    def run(
        self, module: ModuleRef, pb: Any = None, *_: object, remarks_file: object = None, **__: object
    ) -> Any:
        """With a pass builder, as the new interface has, the result is `None`."""
        check_module(module)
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

"""The new interface's pipelines."""

from ._passes.code import inline_always
from ._passes.refprune import PruneStats as PruneStats
from ._passes.refprune import RefPruneSubpasses as RefPruneSubpasses
from ._passes.refprune import dump_refprune_stats as dump_refprune_stats
from ._passes.timing import Timer
from ._passes.timing import report_and_reset_timings as report_and_reset_timings
from ._passes.timing import set_time_passes as set_time_passes
from .ffi import Invalid, ObjectRef
from .passmanagers import FunctionPassManager, ModulePassManager, PassManager
from .targets import TargetMachine

NewPassManager = PassManager


class PipelineTuningOptions(ObjectRef):
    """`speed_level` chooses irpy's level. The other settings only tune LLVM's passes."""

    def __init__(self, speed_level: int = 2, size_level: int = 0) -> None:
        self.speed_level, self.size_level = speed_level, size_level
        self.loop_interleaving = self.loop_vectorization = self.loop_unrolling = True
        self.slp_vectorization = False
        self.inlining_threshold = -1

    def __setattr__(self, name: str, value: int) -> None:
        if name == "speed_level" and value not in range(4):
            raise ValueError("Optimization level for speed should be 0, 1, 2, or 3")
        if name == "size_level" and value not in range(3):
            raise ValueError("Optimization level for size should be 0, 1, or 2")
        if name == "size_level" and value and self.speed_level != 2:
            raise ValueError("Optimization for size should be encoded with speed level == 2")
        super().__setattr__(name, value)


class PassBuilder(ObjectRef):
    def __init__(self, tm: TargetMachine, pto: PipelineTuningOptions) -> None:
        self._options, self._timer = pto, Timer()

    def getModulePassManager(self) -> ModulePassManager:
        manager = ModulePassManager()
        manager._add_level(self._options.speed_level)
        if not self._options.speed_level:
            manager._steps.append(inline_always)
        return manager

    def getFunctionPassManager(self) -> FunctionPassManager:
        manager = FunctionPassManager()
        manager._add_level(self._options.speed_level)
        return manager

    def start_pass_timing(self) -> None:
        if self._timer.is_on:
            raise Invalid("Pass timing can only be done once")
        self._timer.is_on = True

    def finish_pass_timing(self) -> str:
        if not self._timer.is_on:
            raise Invalid("Pass timing is not enabled")
        return self._timer.report()


def create_pipeline_tuning_options(speed_level: int = 2, size_level: int = 0) -> PipelineTuningOptions:
    return PipelineTuningOptions(speed_level, size_level)


def create_pass_builder(tm: TargetMachine, pto: PipelineTuningOptions) -> PassBuilder:
    return PassBuilder(tm, pto)


def create_new_module_pass_manager() -> ModulePassManager:
    return ModulePassManager()


def create_new_function_pass_manager() -> FunctionPassManager:
    return FunctionPassManager()

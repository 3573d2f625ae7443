"""The old interface's pipelines."""

from .ffi import ObjectRef
from .passmanagers import PassManager


class PassManagerBuilder(ObjectRef):
    """`opt_level` chooses irpy's level. The other settings only tune LLVM's passes."""

    def __init__(self) -> None:
        self.opt_level, self.size_level = 2, 0
        self.inlining_threshold: int | None = None
        self.disable_unroll_loops, self.loop_vectorize, self.slp_vectorize = False, True, False

    def populate(self, pm: PassManager) -> None:
        pm._add_level(self.opt_level)
        if self.inlining_threshold is not None and self.opt_level < 2:
            pm._steps.append("inline")


def create_pass_manager_builder() -> PassManagerBuilder:
    return PassManagerBuilder()

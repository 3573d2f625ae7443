"""What the vectoriser makes of each loop, and why."""

from typing import NamedTuple, cast, get_args

from . import _core
from ._core import Block, Function, Instruction, Module
from ._errors import IRTypeError
from ._optimize import default_passes, optimize
from ._words import Stage


class LoopRemark(NamedTuple):
    """A loop of the named `function`. Its `header` and `cause` belong to an optimised copy of the module.

    `turns` is how many of its turns are done at once. If that is 1, `reason` says why, and `cause` is the
    instruction at fault, if any one is.
    """

    function: str
    header: Block
    turns: int
    reason: str | None
    cause: Instruction | None

    def __str__(self) -> str:
        loop = f"@{self.function}, loop" + (f" %{self.header.name}" if self.header.name else "")
        if self.reason is None:
            return f"{loop}: vectorised, {self.turns} turns at once"
        return f"{loop}: left alone, as {self.reason}" + (
            f": {str(self.cause).strip()}" if self.cause else ""
        )


LoopRemark.__module__ = "irpy"


def explain_vectorization(module: Module, *, checked: bool = True) -> tuple[LoopRemark, ...]:
    """What `compile` does with each loop at level 2 on Cranelift. The module stays as it is.

    Loops come in the order that control reaches them. Those that earlier passes remove are not listed.
    """
    if not isinstance(module, Module):
        raise IRTypeError(f"expected a Module, got {type(module).__name__}")
    if not isinstance(checked, bool):
        raise IRTypeError(f"expected a bool as checked, got {type(checked).__name__}")
    stages, passes = get_args(Stage), default_passes(2)
    left_out = {
        "debug",
        "strides",
        "entries",
        *(() if checked else ("promote", "memory", "traps", "stack", "calls")),
    }
    earlier = [stage for stage in stages[: stages.index("optimize")] if stage not in left_out]
    copy = _core._lower(module, earlier, 2, checked)
    optimize(copy, passes=passes[: passes.index("loop-vectorize")])
    return tuple(
        LoopRemark(cast(Function, header.function).name, header, turns, reason, cause)
        for (header, turns), (reason, cause) in _core._vectorize_loops(copy)
    )

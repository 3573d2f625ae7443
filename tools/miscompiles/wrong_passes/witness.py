"""Pairs a wrong pass with the module that shows its mistake."""

from collections.abc import Callable
from dataclasses import dataclass

import irpy

Rewrite = Callable[[irpy.Function, bool], None]


@dataclass(frozen=True)
class WrongPass:
    rewrite: Rewrite
    witness: str
    """A module whose `@f` the pass miscompiles."""

    @property
    def name(self) -> str:
        return self.rewrite.__name__

    @property
    def theme(self) -> str:
        return self.rewrite.__module__.rpartition(".")[2]

    def __call__(self, function: irpy.Function, fixed: bool = False) -> None:
        self.rewrite(function, fixed)


def witness(text: str) -> Callable[[Rewrite], WrongPass]:
    return lambda rewrite: WrongPass(rewrite, text)

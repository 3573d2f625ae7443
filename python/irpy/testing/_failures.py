"""The ways in which a pass can fail."""

import re
from typing import Any, Literal, TypeAlias

import irpy
from irpy.testing import _surgery as surgery
from irpy.testing._refinement import Counterexample

Kind: TypeAlias = Literal["miscompile", "invalid", "exception", "crash", "hang", "unchanged"]

_HEADING = re.compile(r"\A(?:(?:; ModuleID|source_filename|target ).*\n)*")


def code_of(module: irpy.Module) -> str:
    return code_in(str(module))


def code_in(text: str) -> str:
    """A module's text without its heading."""
    return _HEADING.sub("", text, count=1).strip()


class PassFailure(irpy.Error, AssertionError):
    """A pass failed on `module`. `kind` says how, and `cause` what was seen."""

    __module__ = "irpy.testing"

    def __init__(self, kind: Kind, cause: str, module: irpy.Module | None = None) -> None:
        super().__init__(kind, cause, module)
        self.kind = kind
        self.cause = cause
        self.module = module

    def __str__(self) -> str:
        return self.cause if self.module is None else f"{self.cause}\n\ninput:\n{code_of(self.module)}"


class Miscompile(PassFailure):
    """The function `after` does not refine `before`, on `arguments`."""

    __module__ = "irpy.testing"

    def __init__(self, module: irpy.Module, output: irpy.Module, name: str, found: Counterexample) -> None:
        super().__init__("miscompile", str(found), module)
        self.args = (module, output, name, found)
        self.before = module.function(name)
        self.after = output.function(name)
        self.counterexample = found
        self.arguments: tuple[Any, ...] = found.arguments

    def _alone(self) -> "Miscompile":
        """The same failure, without the functions that can have no part in it."""
        module, output = self.args[:2]
        name = self.before.name
        # The search may call any function first, to change an internal variable.
        if any(it.linkage in ("internal", "private") and not it.constant for it in module.globals):
            return self
        try:
            before, after = surgery.with_only(module, name), surgery.with_only(output, name)
        except irpy.InUseError:
            # Something holds the address of another function's block.
            return self
        return Miscompile(before, after, name, self.counterexample)

    def __reduce__(self) -> tuple[Any, ...]:
        # Modules pickle, but their functions don't.
        return type(self), self.args

    def __str__(self) -> str:
        before, after = map(code_of, self.args[:2])
        heading = f"the pass changed what @{self.before.name} does"
        return f"{heading}\n\nbefore:\n{before}\n\nafter:\n{after}\n\n{self.cause}"

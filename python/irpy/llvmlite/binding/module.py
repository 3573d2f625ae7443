"""Parsed modules."""

import re
from collections.abc import Iterator
from typing import Any

import irpy

from ._passes.code import run_level
from .context import ContextRef
from .ffi import Invalid, ObjectRef, Unresolved, as_runtime_errors
from .typeref import TypeRef
from .value import ValueRef

_BITCODE_STARTS = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")


def parse_assembly(llvmir: str, context: ContextRef | None = None) -> "ModuleRef":
    with as_runtime_errors("LLVM IR parsing error\n"):
        try:
            core = irpy.parse(llvmir)
        except irpy.ParseError as error:
            # The line that `ir` prints for a mistake says more than the parser can say about that line.
            line = llvmir.split("\n")[error.line - 1 : error.line] if isinstance(llvmir, str) else []
            if line and line[0].startswith("<invalid> "):
                raise irpy.ParseError(line[0], error.line) from None
            raise
    core.name = "<string>"
    core.source_filename = core.source_filename or core.name
    return ModuleRef(core)


def parse_bitcode(bitcode: bytes, context: ContextRef | None = None) -> "ModuleRef":
    if not bitcode.startswith(_BITCODE_STARTS):
        raise Invalid("LLVM bitcode parsing error\nInvalid bitcode signature")
    with as_runtime_errors("LLVM bitcode parsing error\n"):
        return ModuleRef(irpy.parse(bytes(bitcode), name=""))


def check_module(module: object) -> None:
    """The usual mistake is to give an `ir.Module`, or its text."""
    if not isinstance(module, ModuleRef):
        raise irpy.IRTypeError(
            f"expected a parsed module, as parse_assembly(str(module)) gives, got {type(module).__name__}"
        )
    module._check_open()


class ModuleRef(ObjectRef):
    """A pipeline of passes waits until its result is looked at.

    Usually the module goes to an engine first. That must add its guards before it optimises, and so does the
    one run.
    """

    def __init__(self, core: irpy.Module) -> None:
        self._core = core
        # The level at which each function, or the module, is still to be optimised.
        self._waiting: dict[Any, int] = {}
        self._has_run_passes = self._is_optimized = False

    def _run_waiting_passes(self) -> None:
        self._check_open()
        while self._waiting:
            target, level = next(iter(self._waiting.items()))
            if target == self._core or (self._core not in self._waiting and not target.is_erased):
                with as_runtime_errors():
                    run_level(target, level)
                self._has_run_passes = True
                self._is_optimized |= level == 2 and target == self._core
            del self._waiting[target]

    def _globals(self) -> irpy.Module:
        """The module, once it is known which globals it has."""
        if self._closed or self._core in self._waiting:
            self._run_waiting_passes()
        return self._core

    def _level_for(self, machine_level: int) -> int:
        """The `opt_level` at which to make its machine code. Level 1 only tidies."""
        waiting = max(self._waiting.values(), default=0)
        return max(waiting, min(machine_level, 1 if self._is_optimized else 2))

    def __str__(self) -> str:
        self._run_waiting_passes()
        return str(self._core)

    def as_bitcode(self) -> bytes:
        self._run_waiting_passes()
        with as_runtime_errors():
            return self._core.bitcode()

    def verify(self) -> None:
        self._check_open()
        with as_runtime_errors():
            self._core.verify()

    def clone(self) -> "ModuleRef":
        self._run_waiting_passes()
        copy = ModuleRef(self._core.clone())
        copy._is_optimized = self._is_optimized
        return copy

    def link_in(self, other: "ModuleRef", preserve: bool = False) -> None:
        self._check_open()
        check_module(other)
        other._run_waiting_passes()
        try:
            with as_runtime_errors():
                self._core._link_unmarked(other._core)
        except Unresolved as error:
            if "both modules define" in str(error):
                raise Unresolved(f"symbol multiply defined: {error}") from None
            raise
        self._is_optimized &= other._is_optimized
        self._has_run_passes &= other._has_run_passes
        if not preserve:
            other.close()

    @property
    def name(self) -> str:
        return self._core.name

    @name.setter
    def name(self, name: str) -> None:
        self._core.name = name

    @property
    def source_file(self) -> str:
        return self._core.source_filename

    @property
    def triple(self) -> str:
        return self._core.triple

    @triple.setter
    def triple(self, triple: str) -> None:
        self._core.triple = triple

    @property
    def data_layout(self) -> str:
        return str(self._core.data_layout)

    @data_layout.setter
    def data_layout(self, layout: object) -> None:
        self._core.data_layout = str(layout)

    @property
    def functions(self) -> Iterator[ValueRef]:
        return iter([ValueRef(it, "function", {"module": self}) for it in self._globals().functions])

    @property
    def global_variables(self) -> Iterator[ValueRef]:
        return iter([ValueRef(it, "global", {"module": self}) for it in self._globals().globals])

    @property
    def struct_types(self) -> Iterator[TypeRef]:
        names = re.findall(r"(?m)^(%[^\d].*?) = type ", str(self))
        return iter([TypeRef(self._core.context.parse_type(it)) for it in names])

    def get_function(self, name: str) -> ValueRef:
        try:
            return ValueRef(self._globals().function(name), "function", {"module": self})
        except KeyError:
            raise NameError(name) from None

    def get_global_variable(self, name: str) -> ValueRef:
        try:
            return ValueRef(self._globals().global_variable(name), "global", {"module": self})
        except KeyError:
            raise NameError(name) from None

    def get_struct_type(self, name: str) -> TypeRef:
        for struct in self.struct_types:
            if struct.name == name:
                return struct
        raise NameError(name)

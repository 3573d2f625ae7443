"""What all instructions share.

An instruction is built in the core as it is inserted, and its operands then live there. It holds them itself
only while it is *pending*: when the core has refused it for now, or the program may have changed it.
`_printing` builds those.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, get_args

import irpy

from .. import _printing
from .._attributes import FastMathFlags
from .._base import NamedValue
from ..types import VoidType

if TYPE_CHECKING:
    from .._blocks import Block
    from .._functions import Function
    from ..module import Module

VOID = VoidType()
_OPCODES = get_args(irpy.Opcode)
_BINARY = frozenset(_OPCODES[_OPCODES.index("add") : _OPCODES.index("xor") + 1])


def setting(field: str, container: Callable[[Any], Any] | None = None) -> Any:
    """An attribute that a program may assign, or change in place if it is a `container`."""

    def get(self: Instruction) -> Any:
        if container is None:
            return getattr(self, field)
        if field not in self._handed_out:
            assign(self, container(getattr(self, field)))
        return getattr(self, field)

    def assign(self: Instruction, value: Any) -> None:
        self._reopen()
        self._handed_out = (*{*self._handed_out, field},)
        setattr(self, field, value)

    return property(get, assign)


def read_back(read: Callable[[Any], Any], default: object = None) -> Any:
    """A field that the builder's short way leaves to the core."""
    return cached_property(lambda self: default if self._handle is None else read(self._handle))


def _flags_of(handle: irpy.Instruction) -> tuple[str, ...]:
    flags = tuple(it for it in get_args(irpy.Flag) if it in handle.flags and it not in ("inbounds", "nusw"))
    return ("fast",) if {*flags, "fast"} == FastMathFlags._known else flags


def operand(index: int | slice) -> Any:
    """An attribute that is one of `operands`."""

    def assign(self: Instruction, value: Any) -> None:
        self.operands[index] = value

    return property(lambda self: self._current_operands()[index], assign)


def flag_words(flags: Iterable[str]) -> list[str]:
    """One string may hold several."""
    return " ".join(flags).split()


class Instruction(NamedValue):
    _pending: Any = None
    _metadata: dict[str, Any] | None = None
    _handed_out: tuple[str, ...] = ()
    _opname = read_back(lambda handle: handle.opcode)
    _flags = read_back(_flags_of, ())
    opname = setting("_opname")
    flags = setting("_flags", list)

    def __init__(
        self, parent: Block, typ: Any, opname: str, operands: Sequence[Any], name: str = "", flags: Any = ()
    ) -> None:
        self._start(parent, typ, operands, name)
        self._opname, self._flags = opname, tuple(flags)

    def _start(self, parent: Block, typ: Any, operands: Sequence[Any], name: str) -> None:
        self.parent = parent
        self.type = typ
        self._pending = operands
        self._handle = None
        self._name = name and parent.parent.scope.register(name, True)

    def _named(self, name: str) -> Self:
        self._name = self.parent.parent.scope.register(name, True)
        self._name_handle()
        return self

    def __init_subclass__(cls) -> None:
        # A program's own class says in `descr` what it is.
        if "descr" in vars(cls) and "_build" not in vars(cls):
            cls._build, cls._finish = Instruction._build_from_text, Instruction._finish  # type: ignore[method-assign]

    @property
    def function(self) -> Function:
        function: Function = self.parent.parent
        return function

    @property
    def module(self) -> Module:
        return self.function.module

    @property
    def metadata(self) -> dict[str, Any]:
        if self._metadata is None:
            self._metadata = {}
            self._finish_later()
        return self._metadata

    @metadata.setter
    def metadata(self, metadata: dict[str, Any]) -> None:
        self._metadata = metadata
        self._finish_later()

    def set_metadata(self, name: str, node: Any) -> None:
        self.metadata[name] = node

    @property
    def operands(self) -> Any:
        self._reopen()
        return self._pending

    @operands.setter
    def operands(self, operands: Iterable[Any]) -> None:
        self._reopen()
        self._pending = list(operands)

    def replace_usage(self, old: Any, new: Any) -> None:
        if old in (operands := self._current_operands()):
            self.operands = [new if it == old else it for it in operands]

    def _current_operands(self) -> list[Any]:
        if self._pending is not None:
            return list(self._pending)
        return [self.function._wrapper_of(it) for it in self._core_operands()]

    def _core_operands(self) -> Sequence[irpy.Value]:
        """In llvmlite's order."""
        operands: Sequence[irpy.Value] = self._handle.operands
        return operands

    def _keep_fields(self) -> None:
        """Reads back all that `read_back` would."""
        for field in ("_opname", "_flags", "_op", "_indices", "_inbounds", "_align"):
            getattr(self, field, None)

    def __getstate__(self) -> Any:
        self._reopen()
        self._keep_fields()
        return super().__getstate__()

    def _finish_later(self) -> None:
        self.parent.parent._unfinished[self] = None

    def _reopen(self) -> None:
        if type(self._pending) is not list:
            self._pending = self._current_operands()
        self.parent._mark_stale()
        self._finish_later()

    def _build(self, b: Any, m: Module, operands: Sequence[Any]) -> Any:
        """Builds it with the core's builder."""
        opname = self._opname
        if opname in _BINARY:
            lhs, rhs = operands
            if self._flags:
                return b.binary(opname, lhs._in(m), rhs._beside(m, lhs.type), flags=flag_words(self._flags))
            return b.binary(opname, lhs._in(m), rhs._beside(m, lhs.type))
        if opname == "fneg":
            return b.fneg(operands[0]._in(m), fast_math=flag_words(self._flags))
        return self._build_from_text(b, m, operands)

    def _build_from_text(self, b: Any, m: Module, operands: Sequence[Any]) -> Any:
        if type(self).descr is Instruction.descr:
            references = ", ".join(it.get_reference() for it in operands)
            parts = [" ".join([self._opname, *self._flags, str(self.type), references])]
        else:
            parts = []
            self.descr(parts)
        # The core's stand-in has no operands to read back.
        self._reopen()
        stand_in = m._context.function_type(self.type._in(m), [])
        return b.call(b.inline_asm(stand_in, m._verbatim.mark("".join(parts).strip()), ""), [])

    def _finish(self, m: Module) -> None:
        """Adds to the core's instruction what a program may give at any time."""

    def _name_handle(self) -> None:
        if self._name and not isinstance(self.type, VoidType):
            self._handle.name = self._name

    def __str__(self) -> str:
        return _printing.local_text(self.function, self)

    def descr(self, buf: list[str]) -> None:
        text = str(self)
        buf.append(f"{text if isinstance(self.type, VoidType) else text.partition(' = ')[2]}\n")

    def __repr__(self) -> str:
        return (
            f"<ir.{type(self).__name__} {self.name!r} of type '{self.type}', opname {self._opname!r},"
            f" operands {self._current_operands()!r}>"
        )


class Comment(Instruction):
    _opname = ";"

    def __init__(self, parent: Block, text: str) -> None:
        assert "\n" not in text and "\r" not in text, "a comment is one line"
        self._start(parent, VOID, (), "")
        self.text = text

    def _build(self, b: Any, m: Module, operands: Sequence[Any]) -> Any:
        raise irpy.IRValueError("a comment is no instruction")

    def __str__(self) -> str:
        return f"; {self.text}"

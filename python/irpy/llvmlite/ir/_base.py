"""What all values share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import irpy

from ._utils import quoted

if TYPE_CHECKING:
    from .module import Module


class Value:
    __slots__ = ("__dict__", "__weakref__", "_handle", "type")
    type: Any
    _handle: Any

    def __repr__(self) -> str:
        return f"<ir.{type(self).__name__} type='{self.type}' ...>"

    def get_reference(self) -> str:
        raise NotImplementedError

    def _in(self, module: Module) -> Any:
        """The core's value, for use in `module`. It raises `irpy.Error` if there is none yet."""
        raise irpy.IRTypeError(f"{self!r} can't be an operand")

    def _beside(self, module: Module, expected: Any) -> Any:
        """As `_in`, where LLVM's text gives the operand no type of its own."""
        return self._in(module)

    @property
    def function_type(self) -> Any:
        called = getattr(self.type, "pointee", self.type)
        if not hasattr(called, "var_arg"):
            raise TypeError(f"Not a function: {self.type}")
        return called


class NamedValue(Value):
    """A value that stands for one of the core's."""

    __slots__ = ("parent",)
    name_prefix = "%"
    deduplicate_name = True
    parent: Any
    _name = ""

    def __init__(self, parent: Any, type: Any, name: str) -> None:
        self.parent, self.type, self._handle = parent, type, None
        self.name = name

    @property
    def name(self) -> str:
        # Most values are never asked, and so are spared a name.
        if not self._name:
            self.name = ""
        return self._name

    @name.setter
    def name(self, name: str) -> None:
        self._name = self.parent.scope.register(str(name or ""), self.deduplicate_name)
        if self._handle is not None:
            self._name_handle()

    def __getstate__(self) -> Any:
        """For pickles and deep copies. The module gives the copy a handle of its own."""
        state: Any = super().__getstate__()
        return state[0], {**state[1], "_handle": None}

    def _name_handle(self) -> None:
        self._handle.name = self._name

    def _in(self, module: Module) -> Any:
        if self._handle is None:
            raise irpy.IRValueError("an operand is an instruction that is in no block, or is invalid")
        return self._handle

    def get_reference(self) -> str:
        return self.name_prefix + quoted(self.name)

    def descr(self, buf: list[str]) -> None:
        buf.append(f"{self}\n")

    def __repr__(self) -> str:
        return f"<ir.{type(self).__name__} {self.name!r} of type '{self.type}'>"

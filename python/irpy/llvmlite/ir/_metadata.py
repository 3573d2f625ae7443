"""Metadata and debug info. They stay in the program's own words until the module is parsed."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import irpy

from ._base import NamedValue, Value
from ._constants import Constant
from ._utils import quoted
from .types import MetaDataType

if TYPE_CHECKING:
    from .module import Module


class _Metadata(NamedValue):
    name_prefix = "!"

    def __init__(self, parent: Module, name: str) -> None:
        self.parent, self.type, self._name, self._handle = parent, MetaDataType(), name, None

    def _in(self, module: Module) -> Any:
        handle = module._context.md_string(module._verbatim.mark(self.get_reference()))
        module._wrappers[handle] = self
        return handle

    def _content(self) -> object:
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Metadata) and self._content() == other._content()

    def __hash__(self) -> int:
        return hash(self._content())


class MetaDataString(_Metadata):
    def __init__(self, parent: Module, string: str | bytes) -> None:
        super().__init__(parent, "")
        self.string = string

    def get_reference(self) -> str:
        return f"!{quoted(self.string)}"

    __str__ = get_reference

    def _content(self) -> object:
        return self.string


class _Node(_Metadata):
    operands: Any

    def __init__(self, parent: Module, name: str) -> None:
        super().__init__(parent, name)
        parent.metadata.append(self)

    def get_reference(self) -> str:
        return f"!{self._name}"

    # Equal nodes of a module are one object, so a comparison need not walk their operands.
    def _content(self) -> object:
        return self._name


class MDValue(_Node):
    def __init__(self, parent: Module, values: Iterable[Any], name: str) -> None:
        super().__init__(parent, name)
        self.operands = tuple(values)

    def __str__(self) -> str:
        return f"{self.get_reference()} = !{{ {', '.join(map(_operand_text, self.operands))} }}"


def _operand_text(value: Any) -> str:
    if not isinstance(value.type, MetaDataType):
        return f"{value.type} {value.get_reference()}"
    return "null" if isinstance(value, Constant) and value.constant is None else str(value.get_reference())


class DIToken:
    """A word of debug info, such as `DW_LANG_Python`."""

    def __init__(self, value: str) -> None:
        self.value = value


class DIValue(_Node):
    def __init__(
        self, parent: Module, is_distinct: bool, kind: str, operands: Iterable[tuple[str, Any]], name: str
    ) -> None:
        super().__init__(parent, name)
        self.is_distinct, self.kind, self.operands = is_distinct, kind, tuple(operands)

    def __str__(self) -> str:
        fields = ", ".join(f"{key}: {field_text(value)}" for key, value in self.operands)
        return f"{self.get_reference()} = {'distinct ' * bool(self.is_distinct)}!{self.kind}({fields})"


def field_text(value: object) -> str:
    match value:
        case None:
            return "null"
        case bool():
            return str(value).lower()
        case DIToken():
            return value.value
        case str():
            return quoted(value)
        case int():
            return str(int(value))
        case Value():
            return _operand_text(value)
    raise TypeError(f"invalid operand type for debug info: {value!r}")


class NamedMetaData:
    def __init__(self, parent: Module) -> None:
        self.parent = parent
        self.operands: list[Any] = []

    def add(self, md: Any) -> None:
        self.operands.append(md)


class MetaDataArgument(Value):
    """A value as the metadata argument of an intrinsic."""

    def __init__(self, value: Value) -> None:
        assert not isinstance(value.type, MetaDataType), "this is metadata already"
        self.type, self.wrapped_value, self._handle = MetaDataType(), value, None

    def get_reference(self) -> str:
        return f"{self.wrapped_value.type} {self.wrapped_value.get_reference()}"

    __str__ = get_reference

    def _in(self, module: Module) -> Any:
        handle = module._context.md_value(self.wrapped_value._in(module))
        module._wrappers[handle] = self
        return handle


def attach(module: Module, handle: Any, metadata: dict[str, Any], after: str = "") -> None:
    """`after` is text to end the line with."""
    separator = " " if isinstance(handle, irpy.Function) else ", "
    text = "".join(f"{separator}!{kind} {node.get_reference()}" for kind, node in metadata.items()) + after
    if text:
        handle.set_metadata(module._verbatim.mark(text), module._context.md_tuple([]))

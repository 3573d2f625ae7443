"""A module that is being built."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import irpy

from .._lacking import Lacking
from . import _printing
from ._constants import Constant
from ._functions import Function
from ._globals import GlobalValue
from ._metadata import DIValue, MDValue, MetaDataString, NamedMetaData
from ._utils import NameScope
from ._verbatim import Verbatim
from .context import Context, global_context
from .types import FunctionType, IdentifiedStructType, IntType, MetaDataType, VoidType


class Module:
    def __init__(self, name: str = "", context: Context = global_context) -> None:
        self.name = name
        self.context = context
        self.triple = "unknown-unknown-unknown"
        self.data_layout: Any = ""
        self.scope = NameScope()
        self.globals: dict[str, Any] = {}
        self.metadata: list[Any] = []
        self.namedmetadata: dict[str, NamedMetaData] = {}
        self._nodes: dict[object, Any] = {}
        self._verbatim = Verbatim()
        self._lacks_handles = False
        self._start_core()

    def _start_core(self) -> None:
        self._core = irpy.Module()
        self._core.triple = self._core.data_layout = ""
        self._context = self._core.context
        # The core's types by their text here, and the named structs among them.
        self._types: dict[str, irpy.Type] = {}
        self._structs: dict[str, IdentifiedStructType] = {}
        self._integers: dict[tuple[int, Any], irpy.Constant] = {}
        # The object for each of the core's globals, assemblies and metadata.
        self._wrappers: dict[irpy.Value, Any] = {}
        self._name_holders: dict[str, irpy.GlobalValue] = {}
        self._folder: irpy.Builder | None = None
        self._printing = threading.RLock()
        # While it is being printed: the values that have another handle meanwhile, each with its own.
        self._lent: Any = None

    def __str__(self) -> str:
        return _printing.module_text(self)

    __repr__ = __str__

    def __getstate__(self) -> dict[str, Any]:
        fresh = object.__new__(Module)
        fresh._start_core()
        return {key: it for key, it in vars(self).items() if key not in vars(fresh)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _verbatim=Verbatim(), _lacks_handles=True)
        self._start_core()
        # If what was pickled is a part of the module, that part is not whole yet.
        if all(
            hasattr(it, "parent") and all(hasattr(block, "parent") for block in getattr(it, "_blocks", ()))
            for it in self.globals.values()
        ):
            self._restore_handles()

    def _restore_handles(self) -> None:
        if self._lacks_handles:
            self._lacks_handles = False
            for value in self.globals.values():
                value._adopt(value._new_handle())

    def _lend(self, value: Any, handle: irpy.Value) -> None:
        self._lent.append((value, value._handle))
        value._handle = handle

    def _named(self, name: str) -> Any:
        if name not in self.globals:
            raise irpy.IRValueError(f"use of undefined value '@{name}'")
        return self.globals[name]._handle

    def _constant_folder(self) -> irpy.Builder:
        """A builder that folds, in a function that is left out when the module is printed."""
        folder = self._folder
        if folder is None:
            function = self._core.add_function("", self._context.function_type(self._context.void, []))
            folder = irpy.Builder(function.add_block())
            if self._lent is None:
                self._folder = folder
        return folder

    @property
    def functions(self) -> list[Function]:
        return [it for it in self.globals.values() if isinstance(it, Function)]

    @property
    def global_values(self) -> Iterable[Any]:
        return self.globals.values()

    def get_global(self, name: str) -> Any:
        return self.globals[name]

    def add_global(self, globalvalue: GlobalValue) -> None:
        assert globalvalue.name not in self.globals, f"the module has a global {globalvalue.name!r} already"
        if globalvalue.parent is not self:
            raise Lacking("irpy.llvmlite can't add another module's global; declare it in this one")
        self.globals[globalvalue.name] = globalvalue

    def get_unique_name(self, name: str = "") -> str:
        return self.scope.deduplicate(name)

    def get_identified_types(self) -> dict[str, IdentifiedStructType]:
        return self.context.identified_types

    def declare_intrinsic(self, intrinsic: str, tys: Sequence[Any] = (), fnty: Any = None) -> Any:
        name = intrinsic
        for ty in tys[:1] if intrinsic in ("llvm.ctlz", "llvm.cttz", "llvm.fma") else tys:
            name += "." + ty.intrinsic_name
        if name in self.globals:
            return self.globals[name]
        return Function(self, fnty or _intrinsic_type(intrinsic, tys), name)

    def add_metadata(self, operands: Sequence[Any]) -> Any:
        if not isinstance(operands, list | tuple):
            raise TypeError(f"expected a list or tuple of metadata values, got {operands!r}")
        key = tuple(map(self._as_metadata, operands))
        if key not in self._nodes:
            self._nodes[key] = MDValue(self, key, str(len(self.metadata)))
        return self._nodes[key]

    def _as_metadata(self, operand: Any) -> Any:
        if operand is None:
            return Constant(MetaDataType(), None)
        if isinstance(operand, str):
            return MetaDataString(self, operand)
        return self.add_metadata(operand) if isinstance(operand, list | tuple) else operand

    def add_debug_info(self, kind: str, operands: Mapping[str, Any], is_distinct: bool = False) -> Any:
        fields = sorted(
            (name, self.add_metadata(it) if isinstance(it, list | tuple) else it)
            for name, it in operands.items()
        )
        key = (kind, is_distinct, *fields)
        if key not in self._nodes:
            self._nodes[key] = DIValue(self, is_distinct, kind, fields, str(len(self.metadata)))
        return self._nodes[key]

    def add_named_metadata(self, name: str, element: Any = None) -> NamedMetaData:
        if element is not None and not hasattr(element, "get_reference"):
            element = self.add_metadata(element)
        if element is not None and not isinstance(element.type, MetaDataType):
            raise TypeError(f"wrong type for metadata element: got {element!r}")
        named = self.namedmetadata.setdefault(name, NamedMetaData(self))
        if element is not None:
            named.add(element)
        return named

    def get_named_metadata(self, name: str) -> NamedMetaData:
        return self.namedmetadata[name]


def _intrinsic_type(intrinsic: str, tys: Sequence[Any]) -> FunctionType:
    void, i1, i8, i16, i32 = VoidType(), *map(IntType, (1, 8, 16, 32))
    match intrinsic, *tys:
        case ("llvm.assume",):
            return FunctionType(void, [i1])
        case "llvm.powi", real:
            return FunctionType(real, [real, i32])
        case "llvm.pow", real:
            return FunctionType(real, [real, real])
        case "llvm.convert.from.fp16", real:
            return FunctionType(real, [i16])
        case "llvm.convert.to.fp16", real:
            return FunctionType(i16, [real])
        case _, only:
            return FunctionType(only, [only])
        case "llvm.memset", pointer, size:
            return FunctionType(void, [pointer, i8, size, i1])
        case "llvm.ctlz" | "llvm.cttz", integer, _:
            return FunctionType(integer, [integer, i1])
        case "llvm.memcpy" | "llvm.memmove", _, _, _:
            return FunctionType(void, [*tys, i1])
        case "llvm.fma", real, _, _:
            return FunctionType(real, [real] * 3)
    raise NotImplementedError(f"unknown intrinsic {intrinsic!r} with {len(tys)} types")

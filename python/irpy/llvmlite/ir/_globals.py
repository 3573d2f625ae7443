"""Global variables, and what functions share with them. Plain attributes reach the core at printing."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import irpy

from .._lacking import Lacking
from . import _printing
from ._base import NamedValue
from ._constants import _ConstOpMixin
from ._metadata import attach
from .types import Type

if TYPE_CHECKING:
    from .module import Module


class GlobalValue(NamedValue, _ConstOpMixin):
    name_prefix = "@"
    deduplicate_name = False

    linkage = storage_class = section = ""

    def __init__(self, module: Module, ty: Any, name: str) -> None:
        self.parent, self.type, self._name = module, ty, module.scope.register(name)

    @cached_property
    def metadata(self) -> dict[str, Any]:
        return {}

    def _adopt(self, handle: irpy.GlobalValue) -> None:
        self._handle = handle
        self.parent._wrappers[handle] = self
        self._name_handle()

    def _lowered_type(self) -> Any:
        raise NotImplementedError

    def _new_handle(self) -> irpy.GlobalValue:
        raise NotImplementedError

    def _follow_type(self) -> None:
        """The core's globals keep their types, so one whose type was assigned is made again."""
        old = self._handle
        is_moved = old.address_space != getattr(self, "addrspace", 0)
        if is_moved and old.users:
            raise Lacking(
                f"irpy.llvmlite can't change the addrspace of {self.get_reference()} once it is used"
            )
        if is_moved or old.value_type != self._lowered_type():
            self._adopt(self._new_handle())
            self._handle.insert_before(old)
            if old.users:
                old.replace_all_uses_with(self._handle)
            old.erase()

    def _name_handle(self) -> None:
        module, name = self.parent, self._name
        if name.startswith("llvm."):
            name = module._verbatim.mark(self.get_reference())
        # A program may take a global out of `module.globals`, and use its name again.
        earlier = module._name_holders.get(name)
        if earlier is not None and not earlier.is_erased and earlier.name == name:
            earlier.name = ""
        self._handle.name = name
        module._name_holders[name] = self._handle

    def _in(self, module: Module) -> Any:
        # In llvmlite's text another module's global is only a name.
        is_own = module is self.parent and self._handle is not None
        return self._handle if is_own else module._named(self._name)

    def set_metadata(self, name: str, node: Any) -> None:
        self.metadata[name] = node

    def _apply_attributes(self) -> None:
        handle = self._handle
        # These are pasted into llvmlite's text, so programs put other words in them too.
        for word in f"{self.linkage or ''} {self.storage_class or ''}".split():
            if word in ("dllimport", "dllexport"):
                handle.dll_storage = word
            elif word in ("default", "hidden", "protected"):
                handle.visibility = word
            elif word in ("unnamed_addr", "local_unnamed_addr"):
                handle.unnamed_addr = word
            elif word in ("dso_local", "dso_preemptable"):
                handle.dso_local = word == "dso_local"
            elif word.startswith("thread_local"):
                handle.thread_local = word.removeprefix("thread_local").strip("()") or "generaldynamic"
            else:
                handle.linkage = word
        if self.section:
            handle.section = self.section
        attach(self.parent, handle, self.metadata)

    def __str__(self) -> str:
        return _printing.global_text(self)


class GlobalVariable(GlobalValue):
    def __init__(self, module: Module, typ: Any, name: str, addrspace: int = 0) -> None:
        assert isinstance(typ, Type), f"expected a type, got {typ!r}"
        super().__init__(module, typ.as_pointer(addrspace), name)
        self.value_type = typ
        self.addrspace = addrspace
        self.initializer: Any = None
        self.unnamed_addr = self.global_constant = False
        self.align: int | None = None
        self._adopt(self._new_handle())
        module.add_global(self)

    def _lowered_type(self) -> Any:
        return self.value_type._in(self.parent)

    def _new_handle(self) -> irpy.GlobalValue:
        module: Module = self.parent
        return module._core.add_global("", self.value_type._in(module), address_space=self.addrspace)

    def _apply_attributes(self) -> None:
        handle, module = self._handle, self.parent
        if self.initializer is not None:
            if self.initializer.type != self.value_type:
                raise TypeError(
                    f"got initializer of type {self.initializer.type} for global value type {self.value_type}"
                )
            handle.initializer = self.initializer._in(module)
        elif self.linkage and not {"external", "extern_weak"} & {*self.linkage.split()}:
            handle.initializer = handle.value_type.undef
        handle.constant = bool(self.global_constant)
        handle.unnamed_addr = "unnamed_addr" if self.unnamed_addr else None
        handle.align = self.align or None
        super()._apply_attributes()

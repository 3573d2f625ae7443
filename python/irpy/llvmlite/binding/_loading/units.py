"""What an engine loads: a module, the bytes of an object cache, or an object file."""

from __future__ import annotations

import ctypes
from collections.abc import Container, Mapping, Sequence
from typing import Any, TypeAlias

import irpy
from irpy import _core

from .._symbols import exports_of, imports_of, maths_calls, named_globals
from ..ffi import Lacking
from ..module import ModuleRef
from ..object_file import ObjectFileRef
from . import object_cache
from .backends import on_either_backend, prepared

STRUCTORS = {
    "llvm.global_ctors": "irpy.llvmlite.constructors",
    "llvm.global_dtors": "irpy.llvmlite.destructors",
}
_WEAK = ("weak", "weak_odr", "linkonce", "linkonce_odr", "common")


class Unit:
    """`exports` are for other units to use. `address` also finds internal names, as MCJIT does."""

    exports: set[str]
    imports: list[str]

    def give_way_to(self, earlier: Container[str]) -> None:
        """Leaves the weak names that are defined already to those definitions."""

    def load(self, given: Mapping[str, Definition]) -> None:
        """An import that `given` lacks comes from the process."""
        raise NotImplementedError

    def address(self, name: str) -> int | None:
        raise NotImplementedError

    def symbol(self, name: str) -> object:
        """An export as `irpy.compile` takes it."""
        return ctypes.c_void_p(self.address(name))

    def run(self, function: str) -> None:
        """Calls one of `STRUCTORS`, if it has that."""


Definition: TypeAlias = Unit | int
"""What a name stands for: an export of a unit, or an address."""


def address_of(name: str, definition: Definition) -> int:
    address = definition if isinstance(definition, int) else definition.address(name)
    if address is None:
        raise Lacking(
            f"irpy.llvmlite has no address for @{name}: it is thread-local, or an alias of an expression"
        )
    return address


class ObjectUnit(Unit):
    def __init__(self, file: ObjectFileRef) -> None:
        self._content, self.exports = file._content, set(file._exports)
        self.imports = [it for it in file._imports if it != "_GLOBAL_OFFSET_TABLE_"]

    def load(self, given: Mapping[str, Definition]) -> None:
        self._given = given
        self._image = _core._LoadedObject(
            self._content, [(name, address_of(name, it)) for name, it in given.items()]
        )

    def address(self, name: str) -> int | None:
        return self._image._address(name)


class ProgramUnit(Unit):
    _program: irpy.Program
    is_joint = False

    def _make(self, symbols: dict[str, object]) -> irpy.Program:
        raise NotImplementedError

    def load(self, given: Mapping[str, Definition]) -> None:
        self._given = given
        direct = {name: it.symbol(name) for name, it in given.items() if isinstance(it, Unit)}
        bare: dict[str, object] = {
            name: ctypes.c_void_p(it) for name, it in given.items() if isinstance(it, int)
        }
        try:
            self._program = self._make(bare | direct)
        except irpy.LinkError:
            if not direct:
                raise
            # A direct link needs the very type of the definition, and LLVM's does not.
            self._program = self._make(
                {name: ctypes.c_void_p(address_of(name, it)) for name, it in given.items()}
            )

    def address(self, name: str) -> int | None:
        return self._program._address(name)

    def symbol(self, name: str) -> object:
        try:
            return self._program[name] if name in self._program else self._program.variable(name)
        except irpy.UnsupportedError:
            return super().symbol(name)

    def run(self, function: str) -> None:
        if function in self._program:
            self._program[function]()

    def cache_bytes(self) -> bytes:
        reduced: Any = self._program.__reduce__()
        entry = object_cache.Entry(sorted(self.exports), self.imports, self.is_joint, reduced[1][0])
        return object_cache.write(entry)


class CachedUnit(ProgramUnit):
    def __init__(self, data: bytes) -> None:
        exports, self.imports, self.is_joint, self._saved = object_cache.read(data)
        self.exports = set(exports)

    def _make(self, symbols: dict[str, object]) -> irpy.Program:
        return _core._load_program(self._saved, symbols, [], "the object cache")


def unit_of_file(file: ObjectFileRef) -> Unit:
    return CachedUnit(file._content) if file._is_cached else ObjectUnit(file)


class ModuleUnit(ProgramUnit):
    """With `is_mcjit`, constructors wait to be asked for, and internal names can be looked up."""

    def __init__(self, modules: Sequence[ModuleRef], level: int, is_mcjit: bool) -> None:
        self.modules, self._is_mcjit, self.is_joint = modules, is_mcjit, len(modules) > 1
        self._level = max(it._level_for(level) for it in modules)
        self._core = modules[0]._core.clone() if self.is_joint else modules[0]._core
        for other in modules[1:]:
            self._core.link(other._core)
        self.exports, self.imports = set(exports_of(self._core)), imports_of(self._core)
        # A program's own definition of such a function holds for the intrinsic too.
        self._maths = {
            name: it
            for name, it in maths_calls(self._core).items()
            if name not in self._core or name in self.imports
        }
        self.imports += [it for it in self._maths if it not in self._core]
        self._replaced: list[irpy.GlobalValue] = []

    def give_way_to(self, earlier: Container[str]) -> None:
        for value in named_globals(self._core):
            if value.linkage in _WEAK and value.name in earlier and value.name in self.exports:
                self.exports.remove(value.name)
                # Any copy of a function with `_odr` is as good as another, and this one can be inlined.
                if isinstance(value, irpy.GlobalVariable) or (
                    isinstance(value, irpy.Function) and not value.linkage.endswith("_odr")
                ):
                    self._replaced.append(value)
                    self.imports.append(value.name)

    def _make(self, symbols: dict[str, object]) -> irpy.Program:
        with prepared(self._core, irpy.Module().triple) as core:
            for value in self._replaced:
                _make_declaration(value)
            for name in sorted(symbols.keys() & self._maths):
                intrinsic = core.function(self._maths[name])
                own = (
                    core.function(name) if name in core else core.add_function(name, intrinsic.function_type)
                )
                intrinsic.replace_all_uses_with(own)
            if self._is_mcjit:
                _gather_structors(core)
                self._export_internals(core)
            return on_either_backend(
                lambda it: irpy.compile(core, backend=it, opt_level=self._level, symbols=symbols)
            )

    def _export_internals(self, core: irpy.Module) -> None:
        # LLVM's passes would have been free to remove a function, and so is irpy's optimiser.
        keeps_functions = not any(it._waiting or it._has_run_passes for it in self.modules)
        for value in named_globals(core):
            if value.linkage == "internal" and (keeps_functions or isinstance(value, irpy.GlobalVariable)):
                value.linkage = "external"


def _make_declaration(value: Any) -> None:
    if isinstance(value, irpy.Function):
        value.erase_body()
    else:
        value.initializer = None
    value.linkage, value.comdat = "external", None


def _gather_structors(core: irpy.Module) -> None:
    """MCJIT calls them in the order of the list, whatever their priorities."""
    nothing = core.context.function_type(core.context.void, [])
    for list_name, name in STRUCTORS.items():
        if list_name in core:
            core.verify()
            listed = core.global_variable(list_name)
            b = irpy.Builder(core.add_function(name, nothing).add_block())
            for entry in getattr(listed.initializer, "elements", ()):
                if not entry.element(1).is_zero:
                    b.call(entry.element(1), [], type=nothing)
            b.ret()
            listed.erase()

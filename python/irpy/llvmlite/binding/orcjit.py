"""LLJIT's interface: named libraries, each of which lives as long as something refers to it."""

import os
import weakref
from collections.abc import Mapping
from typing import Any, Self

import irpy

from . import dylib
from ._loading.order import in_load_order
from ._loading.units import Definition, ModuleUnit, Unit, address_of, unit_of_file
from .ffi import Invalid, ObjectRef, Unresolved, as_runtime_errors
from .module import ModuleRef, parse_assembly
from .object_file import ObjectFileRef
from .targets import Target, TargetMachine


class _Library:
    shows_process = False

    def __init__(self, definitions: dict[str, Definition], needed: list["_Library"]) -> None:
        self.definitions, self._needed = definitions, needed
        self.units: list[Unit] = []

    def addresses(self, names: list[str]) -> dict[str, int]:
        found = {it: self._address(it) for it in names}
        if missing := [name for name, it in found.items() if not it]:
            raise Unresolved(f"Symbols not found: [ {', '.join(missing)} ]")
        return found

    def _address(self, name: str) -> int:
        if name in self.definitions:
            return address_of(name, self.definitions[name])
        return (self.shows_process and dylib.address_of_symbol(name)) or 0


class ResourceTracker(ObjectRef):
    def __init__(self, library: _Library, name: str, addresses: dict[str, int]) -> None:
        self._library: _Library | None = library
        self.name, self._addresses = name, addresses

    def __getitem__(self, item: str) -> int:
        return self._addresses[item]

    def close(self) -> None:
        self._library = None
        super().close()


class LLJIT(ObjectRef):
    def __init__(self, machine: TargetMachine) -> None:
        machine._check_runs_here()
        self._machine, self.target_data = machine, machine.target_data
        self._libraries: dict[str, weakref.ref[_Library]] = {}

    def _library(self, name: str) -> _Library:
        return self._libraries[name]() or _Library({}, [])

    def lookup(self, dylib: str, fn: str) -> ResourceTracker:
        self._check_open()
        if dylib not in self._libraries:
            raise Invalid(f"No such library: {dylib}")
        library = self._library(dylib)
        with as_runtime_errors():
            return ResourceTracker(library, dylib, library.addresses([fn]))


def create_lljit_compiler(
    target_machine: TargetMachine | None = None, *, use_jit_link: bool = False, suppress_errors: bool = False
) -> LLJIT:
    return LLJIT(target_machine or Target.from_default_triple().create_target_machine())


class JITLibraryBuilder:
    def __init__(self) -> None:
        self._texts: list[str] = []
        self._assemblies: list[str] = []
        self._objects: list[bytes] = []
        self._libraries: list[str] = []
        self._imports: dict[str, int] = {}
        self._exports: list[str] = []
        self._shows_process = False

    def add_ir(self, llvmir: Any) -> Self:
        self._texts.append(str(llvmir))
        return self

    def add_native_assembly(self, asm: str) -> Self:
        self._assemblies.append(asm)
        return self

    def add_object_img(self, data: bytes) -> Self:
        self._objects.append(bytes(data))
        return self

    def add_object_file(self, file_path: str | os.PathLike[str]) -> Self:
        with open(file_path, "rb") as file:
            return self.add_object_img(file.read())

    def add_jit_library(self, name: str) -> Self:
        self._libraries.append(name)
        return self

    def add_current_process(self) -> Self:
        """Every library may use the process's symbols. After this it can export them too."""
        self._shows_process = True
        return self

    def import_symbol(self, name: str, address: Any) -> Self:
        self._imports[name] = dylib.as_address(address)
        return self

    def export_symbol(self, name: str) -> Self:
        self._exports.append(name)
        return self

    def link(self, lljit: LLJIT, library_name: str) -> ResourceTracker:
        assert library_name, "Library cannot be empty"
        lljit._check_open()
        if library_name in lljit._libraries:
            raise Invalid(f"Library name `{library_name}' is already in use.")
        for name in self._libraries:
            if name not in lljit._libraries:
                raise Invalid(f"Failed to find library `{name}'.")
        with as_runtime_errors():
            library = self._load(lljit._machine, [lljit._library(it) for it in self._libraries])
            tracker = ResourceTracker(library, library_name, library.addresses(self._exports))
        lljit._libraries[library_name] = weakref.ref(library)
        return tracker

    def _load(self, machine: TargetMachine, needed: list[_Library]) -> _Library:
        def unit_of(modules: list[ModuleRef]) -> Unit:
            return ModuleUnit(modules, machine._level, is_mcjit=False)

        objects = [*self._objects, *(machine.emit_object(_holding(it)) for it in self._assemblies)]
        units = [unit_of([parse_assembly(it)]) for it in self._texts]
        units += [unit_of_file(ObjectFileRef(it)) for it in objects]
        library = _Library(dict(self._imports), needed)
        library.shows_process = self._shows_process
        for unit in in_load_order(units, unit_of):
            unit.give_way_to(library.definitions)
            scopes: list[Mapping[str, Definition]] = [
                dylib.added,
                *(it.definitions for it in (*reversed(needed), library)),
            ]
            given = {name: scope[name] for scope in scopes for name in unit.imports if name in scope}
            for name in sorted(unit.exports & library.definitions.keys()):
                raise Unresolved(f"Duplicate definition of symbol '{name}'")
            unit.load(given)
            library.units.append(unit)
            library.definitions = {**dict.fromkeys(unit.exports, unit), **library.definitions}
        return library


def _holding(assembly: str) -> ModuleRef:
    core = irpy.Module()
    core.inline_asm = assembly
    return ModuleRef(core)

"""MCJIT's interface, on irpy's programs."""

import os
import threading
from collections.abc import Callable
from typing import Any

from . import dylib
from ._loading.order import in_load_order
from ._loading.units import (
    STRUCTORS,
    CachedUnit,
    Definition,
    ModuleUnit,
    Unit,
    address_of,
    unit_of_file,
)
from ._symbols import exports_of
from .ffi import ObjectRef, as_runtime_errors
from .module import ModuleRef, check_module
from .object_file import ObjectFileRef
from .targets import TargetData, TargetMachine
from .value import ValueRef


def create_mcjit_compiler(
    module: ModuleRef, target_machine: TargetMachine, use_lmm: object = None
) -> "ExecutionEngine":
    return ExecutionEngine(module, target_machine)


def check_jit_execution() -> None:
    """Raises `OSError` if the system refuses executable memory."""
    import mmap

    mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_EXEC).close()


class ExecutionEngine(ObjectRef):
    """Code stays until the engine goes, and a later definition of a name hides an earlier one."""

    def __init__(self, module: ModuleRef, machine: TargetMachine) -> None:
        machine._check_runs_here()
        self._level = machine._level
        self.target_data: TargetData = machine.target_data
        # Each module, with its unit once that is loaded.
        self._modules: dict[ModuleRef, Unit | None] = {}
        self._new_modules: dict[ModuleRef, None] = {}
        # The first of those to define each name, when it was added.
        self._definers: dict[str, ModuleRef] = {}
        self._new_objects: list[Unit] = []
        self._units: list[Unit] = []
        self._exporters: dict[str, Unit] = {}
        self._mappings: dict[str, int] = {}
        self._notify: Callable[[ModuleRef, bytes], object] | None = None
        self._get_buffer: Callable[[ModuleRef], bytes | None] | None = None
        self._lock = threading.RLock()
        self.add_module(module)

    def close(self) -> None:
        for module in self._modules:
            module.close()
        for held in (self._modules, self._new_modules, self._definers, self._exporters):
            held.clear()
        self._new_objects, self._units = [], []
        super().close()

    def add_module(self, module: ModuleRef) -> None:
        self._check_open()
        check_module(module)
        with self._lock:
            if module in self._modules:
                raise KeyError("module already added to this engine")
            module.data_layout = module.data_layout or self.target_data
            self._modules[module] = None
            self._new_modules[module] = None
            for name in exports_of(module._core):
                if self._definers.get(name) not in self._new_modules:
                    self._definers[name] = module

    def remove_module(self, module: ModuleRef) -> None:
        with self._lock:
            if self._modules.pop(module) is None:
                del self._new_modules[module]

    def add_object_file(self, obj_file: ObjectFileRef | str | os.PathLike[str]) -> None:
        file = obj_file if isinstance(obj_file, ObjectFileRef) else ObjectFileRef.from_path(obj_file)
        with self._lock:
            self._new_objects.append(unit_of_file(file))

    def add_global_mapping(self, gv: ValueRef, addr: Any) -> None:
        self._mappings[gv.name] = dylib.as_address(addr)

    def set_object_cache(
        self,
        notify_func: Callable[[ModuleRef, bytes], object] | None = None,
        getbuffer_func: Callable[[ModuleRef], bytes | None] | None = None,
    ) -> None:
        self._notify, self._get_buffer = notify_func, getbuffer_func

    def enable_jit_events(self) -> bool:
        """Whether a profiler's listener was added. irpy tells perf of its code in its own way."""
        return False

    def finalize_object(self) -> None:
        self._check_open()
        with self._lock, as_runtime_errors():
            self._load(self._new_units())

    def _new_units(self) -> dict[Unit, list[ModuleRef]]:
        """What is waiting to be loaded, each with the modules that it stands for."""
        units: dict[Unit, list[ModuleRef]] = {it: [] for it in self._new_objects}
        joint: dict[bytes, Unit] = {}
        for module in self._new_modules:
            data = self._get_buffer(module) if self._get_buffer else None
            unit: Unit = self._unit_of([module]) if data is None else CachedUnit(data)
            if data is not None and isinstance(unit, CachedUnit) and unit.is_joint:
                unit = joint.setdefault(bytes(data), unit)
            units.setdefault(unit, []).append(module)
        return units

    def _units_for(self, name: str) -> dict[Unit, list[ModuleRef]]:
        """As `_new_units`, but only what `name` needs. It is empty if the modules alone can't tell."""
        first = self._definers.get(name)
        if first is None or first not in self._new_modules or self._get_buffer or self._new_objects:
            return {}
        needed, seen = [self._unit_of([first])], {first}
        for unit in needed:
            for wanted in unit.imports:
                other = self._definers.get(wanted)
                if wanted in self._mappings or wanted in self._exporters or other in seen:
                    continue
                if other is not None and other in self._new_modules:
                    needed.append(self._unit_of([other]))
                    seen.add(other)
                elif not dylib.address_of_symbol(wanted):
                    # A module may have gained it since it was added.
                    return {}
        return {it: list(it.modules) for it in needed}

    def _unit_of(self, modules: list[ModuleRef]) -> ModuleUnit:
        return ModuleUnit(modules, self._level, is_mcjit=True)

    def _load(self, units: dict[Unit, list[ModuleRef]]) -> None:
        for unit in in_load_order(list(units), self._unit_of):
            unit.give_way_to(self._exporters)
            given = {name: it for name in unit.imports if (it := self._definition(name)) is not None}
            unit.load(given)
            self._units.append(unit)
            self._exporters.update(dict.fromkeys(unit.exports, unit))
            modules = unit.modules if isinstance(unit, ModuleUnit) else units[unit]
            self._modules.update(dict.fromkeys(modules, unit))
            for module in modules:
                del self._new_modules[module]
            self._new_objects = [it for it in self._new_objects if it is not unit]
            if isinstance(unit, ModuleUnit) and self._notify:
                for module in modules:
                    self._notify(module, unit.cache_bytes())

    def _definition(self, name: str) -> Definition | None:
        return self._mappings.get(name) or self._exporters.get(name) or dylib.added.get(name)

    def get_global_value_address(self, name: str) -> int:
        """0 if the engine has no such symbol."""
        self._check_open()
        with self._lock, as_runtime_errors():
            if name in self._mappings:
                return self._mappings[name]
            # Another module may still lack a definition, which is no mistake until its code is asked for.
            if name not in self._exporters:
                self._load(self._units_for(name))
            if name not in self._exporters and (self._new_modules or self._new_objects):
                self.finalize_object()
            if name in self._exporters:
                return address_of(name, self._exporters[name])
            return next(filter(None, (it.address(name) for it in reversed(self._units))), 0)

    get_function_address = get_global_value_address

    def _run_structors(self, list_name: str) -> None:
        self.finalize_object()
        for unit in dict.fromkeys(self._modules.values()):
            if unit is not None:
                unit.run(STRUCTORS[list_name])

    def run_static_constructors(self) -> None:
        self._run_structors("llvm.global_ctors")

    def run_static_destructors(self) -> None:
        self._run_structors("llvm.global_dtors")

"""The order in which an engine loads its units."""

from collections.abc import Callable, Sequence
from graphlib import CycleError, TopologicalSorter

from ..ffi import Unresolved
from ..module import ModuleRef
from .units import ModuleUnit, Unit


def in_load_order(units: Sequence[Unit], join: Callable[[list[ModuleRef]], Unit]) -> list[Unit]:
    """Each comes after those that it imports from. Modules that need each other are joined."""
    waiting = list(units)
    while len(waiting) > 1:
        exporters = {name: unit for unit in waiting for name in unit.exports}
        graph = {unit: [exporters[it] for it in unit.imports if it in exporters] for unit in waiting}
        try:
            return list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            circle = [it for it in waiting if it in error.args[1]]
        if not all(isinstance(it, ModuleUnit) for it in circle):
            raise Unresolved("irpy.llvmlite can't load object files that need each other; link them into one")
        modules = [module for it in circle if isinstance(it, ModuleUnit) for module in it.modules]
        waiting = [*(it for it in waiting if it not in circle), join(modules)]
    return waiting

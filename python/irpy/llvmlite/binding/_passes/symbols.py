"""The passes that change only names, linkage and debug info."""

from typing import Any

import irpy

from .._symbols import LOCAL, named_globals
from ..ffi import Lacking
from .code import functions_of


def _locals(function: irpy.Function) -> list[irpy.Value]:
    return [*function.args, *function.blocks, *(it for it in function.instructions if not it.type.is_void)]


def _listed_in(module: irpy.Module, *lists: str) -> set[irpy.Value]:
    found = set()
    for name in lists:
        if name in module:
            for entry in getattr(module.global_variable(name).initializer, "elements", ()):
                found.add(entry.operands[0] if isinstance(entry, irpy.ConstantExpr) else entry)
    return found


def name_values(target: Any) -> None:
    for value in (it for function in functions_of(target) for it in _locals(function) if not it.name):
        value.name = (
            "arg" if isinstance(value, irpy.Argument) else "bb" if isinstance(value, irpy.Block) else "i"
        )


def strip_names(module: irpy.Module) -> None:
    kept = _listed_in(module, "llvm.used", "llvm.compiler.used")
    hidden = [it for it in (*module.functions, *module.globals) if it.linkage in LOCAL and it not in kept]
    for value in [*hidden, *(it for function in module.functions for it in _locals(function))]:
        value.name = ""


def refuse_debug_info(module: irpy.Module) -> None:
    """Stands for stripping it, which a module without any does not need."""
    if "llvm.dbg.cu" in module.named_metadata:
        raise Lacking(
            "irpy.llvmlite can't strip debug info in add_strip_symbols_pass; build the module without it"
        )


def erase_unused_declarations(module: irpy.Module) -> None:
    for value in (*module.functions, *module.globals):
        if value.is_declaration and not value.users:
            value.erase()


def _is_known_outside(value: irpy.GlobalValue) -> bool:
    return (
        value.is_declaration
        or value.linkage == "available_externally"
        or value.dll_storage == "dllexport"
        or (isinstance(value, irpy.GlobalVariable) and value.externally_initialized)
    )


def internalize(module: irpy.Module) -> None:
    kept = _listed_in(module, "llvm.used")
    for value in named_globals(module):
        if value.linkage not in LOCAL and value not in kept and not _is_known_outside(value):
            value.visibility, value.linkage = "default", "internal"

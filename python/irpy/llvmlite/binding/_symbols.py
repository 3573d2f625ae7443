"""The names that a module defines and needs."""

import re

import irpy

LOCAL = ("internal", "private")
_MATHS = re.compile(
    r"llvm\.(a?sin|a?cos|a?tan|atan2|sinh|cosh|tanh|exp|exp2|exp10|log|log2|log10|pow)\.f(32|64)"
)


def named_globals(core: irpy.Module) -> list[irpy.GlobalValue]:
    everything = (*core.functions, *core.globals, *core.aliases)
    return [it for it in everything if it.name and not it.name.startswith("llvm.")]


def _is_import(value: irpy.GlobalValue) -> bool:
    return value.is_declaration or value.linkage == "available_externally"


def imports_of(core: irpy.Module) -> list[str]:
    return [it.name for it in named_globals(core) if it.is_declaration and it.users]


def exports_of(core: irpy.Module) -> list[str]:
    return [it.name for it in named_globals(core) if not _is_import(it) and it.linkage not in LOCAL]


def maths_calls(core: irpy.Module) -> dict[str, str]:
    """The intrinsics that LLVM makes calls of C's functions, by the name of that function."""
    found = (_MATHS.fullmatch(it.name) for it in core.functions if it.is_intrinsic and it.users)
    return {it[1] + "f" * (it[2] == "32"): it[0] for it in found if it}

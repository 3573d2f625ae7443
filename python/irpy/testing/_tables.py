"""The edits that cut an initializer down to the entries that matter.

An edit takes a range of entries, since making a constant anew for each entry would be quadratic.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeAlias

import irpy
from irpy.testing import _surgery as surgery

RangeEdit: TypeAlias = Callable[[range], object]
# The position of a variable in its module, and then that of an entry at each level.
_Path: TypeAlias = tuple[int, ...]

_DEEPEST = 16
_AGGREGATES = irpy.ConstantArray, irpy.ConstantStruct, irpy.ConstantVector, irpy.ConstantDataSequential


def entry_edits(module: irpy.Module) -> Iterator[tuple[range, RangeEdit]]:
    """The entries of each aggregate, and an edit of them. Each is read after earlier edits are tried."""
    pending: list[_Path] = [
        (index,) for index, it in enumerate(module.globals) if isinstance(it.initializer, _AGGREGATES)
    ]
    while pending:
        path = pending.pop()
        # Zeros keep the other entries where code expects them.
        for edit in (_remove, _clear):
            yield range(len(_entries(module, path))), partial(edit, module, path)
        if len(path) < _DEEPEST:
            entries = enumerate(_entries(module, path))
            pending += [(*path, index) for index, it in entries if isinstance(it, _AGGREGATES)]


def _constants_along(module: irpy.Module, path: _Path) -> list[irpy.Constant]:
    initializer = module.globals[path[0]].initializer
    assert initializer is not None
    constants = [initializer]
    for index in path[1:]:
        constants.append(constants[-1].element(index))
    return constants


def _entries(module: irpy.Module, path: _Path) -> list[irpy.Constant]:
    constant = _constants_along(module, path)[-1]
    return list(constant.elements or ()) if isinstance(constant, _AGGREGATES) else []


def _remove(module: irpy.Module, path: _Path, span: range) -> bool:
    entries = _entries(module, path)
    if len(entries) <= span.start:
        return False
    _replace(module, path, entries[: span.start] + entries[span.stop :])
    return True


def _clear(module: irpy.Module, path: _Path, span: range) -> bool:
    entries = _entries(module, path)
    cleared = [surgery.stand_in(it.type) if index in span else it for index, it in enumerate(entries)]
    if cleared == entries:
        return False
    _replace(module, path, cleared)
    return True


def _replace(module: irpy.Module, path: _Path, entries: Sequence[irpy.Constant]) -> None:
    *outer, innermost = _constants_along(module, path)
    constant = _aggregate(innermost.type, entries)
    for parent, index in zip(reversed(outer), reversed(path), strict=False):
        siblings = list(parent.elements or ())
        siblings[index] = constant
        constant = _aggregate(parent.type, siblings)
    surgery.reinitialize(module.globals[path[0]], constant)


def _aggregate(like: irpy.Type, entries: Sequence[irpy.Constant]) -> irpy.Constant:
    """Raises if the entries of an array would differ in type."""
    context, types = like.context, [it.type for it in entries]
    if isinstance(like, irpy.StructType):
        is_same = types == list(like.elements)
        return (like if is_same else context.struct_type(types, packed=like.is_packed)).const(entries)
    assert isinstance(like, irpy.ArrayType | irpy.VectorType)
    element = types[0] if types else like.element_type
    # No vector is empty.
    if isinstance(like, irpy.VectorType) and entries:
        return context.vector_type(element, len(entries)).const(entries)
    return context.array_type(element, len(entries)).const(entries)

"""The search for arguments on which a target fails to refine its source."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import irpy
from irpy import _core


class Counterexample(NamedTuple):
    """`arguments`, as the interpreter takes them, and in words what `source` and `target` do with them."""

    arguments: tuple[Any, ...]
    source: str
    target: str

    def __str__(self) -> str:
        arguments = ", ".join(map(_show, self.arguments)) + "," * (len(self.arguments) == 1)
        return f"arguments: ({arguments})\nsource {self.source}\ntarget {self.target}"


Counterexample.__module__ = "irpy.testing"


def _show(argument: object) -> str:
    return f"<buffer {argument[:16].hex(' ')} ...>" if isinstance(argument, bytearray | memoryview) else repr(argument)


def find_counterexample(
    source: irpy.Function, target: irpy.Function, *, tries: int = 20_000
) -> Counterexample | None:
    """Search for arguments on which `target` does what `source` cannot. `None` is no proof.

    The functions may be of any contexts. Every input is tried if there are at most four times `tries`.
    Raises `UnsupportedError` or `LinkError` for what the interpreter can't run.
    """
    for function in (source, target):
        if not isinstance(function, irpy.Function):
            raise irpy.IRTypeError(f"find_counterexample: expected a function, got {type(function).__name__}")
    if str(source.function_type) != str(target.function_type):
        raise irpy.IRTypeError(
            f"expected functions of one type, got {source.function_type} and {target.function_type}"
        )
    if not isinstance(tries, int) or not 0 < tries < 2**48:
        raise irpy.IRValueError(f"expected a positive number of tries, got {tries!r}")
    return search(source, target, tries)


def search(source: irpy.Function, target: irpy.Function, tries: int) -> Counterexample | None:
    found, compared, _, skipped, _ = _core._find_counterexample(
        _isolated(source), _isolated(target), tries, irpy.POISON
    )
    if found is None:
        if skipped and not compared:
            raise irpy.UnsupportedError(f"no run could be compared: {'; '.join(skipped)}")
        return None
    lanes = iter(found[0])
    return Counterexample(tuple(_gather(parameter.type, lanes) for parameter in source.args), *found[1:3])


def _isolated(function: irpy.Function) -> irpy.Function:
    """A copy with a name, in a module with a data layout."""
    if function.module is None or function.is_declaration:
        raise irpy.IRValueError(
            f"find_counterexample: expected a function of a module, with a body, got {function!r}"
        )
    function.module.verify()
    module = function.module.clone()
    _core._assume_host_layout(module)
    copy = (
        module.function(function.name)
        if function.name
        else module.functions[function.module.functions.index(function)]
    )
    copy.name = copy.name or "unnamed function"
    return copy


def _gather(ty: irpy.Type, lanes: Iterator[Any]) -> Any:
    if isinstance(ty, irpy.StructType):
        return tuple(_gather(element, lanes) for element in ty.elements)
    if isinstance(ty, irpy.ArrayType | irpy.VectorType):
        return tuple(_gather(ty.element_type, lanes) for _ in range(ty.length))
    return next(lanes)

"""What engines and target machines both do to compile a module."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import irpy
from irpy import _llvm

from ..ffi import Lacking

_Result = TypeVar("_Result")


def on_either_backend(work: Callable[[Any], _Result]) -> _Result:
    try:
        return work("cranelift")
    except irpy.UnsupportedError as refusal:
        if not _llvm.version():
            raise Lacking(
                f"{refusal}. With irpy's extra [llvm] installed, LLVM would be tried instead"
            ) from None
    return work("llvm")


@contextmanager
def prepared(core: irpy.Module, triple: str) -> Iterator[irpy.Module]:
    """The module as it is to be compiled. Every change to it is undone afterwards."""
    transaction = core.context.transaction()
    try:
        core.triple = triple
        # It marks a module whose structs go by LLVM's rule, whatever C's is.
        if "llvm.ident" not in core.named_metadata:
            core.set_named_metadata("llvm.ident", [core.context.md_tuple(["irpy.llvmlite"])])
        core.set_named_metadata("irpy.mixed", None)
        yield core
    finally:
        transaction.revert()

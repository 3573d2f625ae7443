"""What the binding's objects share: closing, and errors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import irpy

from .._lacking import Lacking as Lacking


class ObjectRef:
    """In llvmlite these own memory of LLVM's. Here closing one only lets go of what it holds."""

    _closed = False

    @property
    def closed(self) -> bool:
        return self._closed

    def close(self) -> None:
        self._closed = True

    def detach(self) -> None:
        self._closed = True

    def _check_open(self) -> None:
        if self._closed:
            raise RuntimeError(f"{type(self).__name__} instance already closed")

    def __enter__(self) -> Self:
        self._check_open()
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.close()

    def __bool__(self) -> bool:
        return not self._closed


class Unresolved(irpy.LinkError, RuntimeError):
    """A symbol that is missing, or defined twice."""


class Invalid(irpy.Error, RuntimeError):
    """Input that LLVM would refuse too."""


def _without_options(message: str) -> str:
    """A program for llvmlite has no `symbols=` or `libraries=`."""
    advice = "define it in a module, give it to add_symbol, or load its library with load_library_permanently"
    return re.sub("give one in symbols=.*libraries=", advice, message).replace("symbols=", "the engine")


@contextmanager
def as_runtime_errors(prefix: str = "") -> Iterator[None]:
    """llvmlite's programs catch `RuntimeError`."""
    try:
        yield
    except (irpy.Trap, irpy.InternalError, RuntimeError):
        raise
    except irpy.UnsupportedError as error:
        raise Lacking(f"{prefix}{error}") from error
    except irpy.LinkError as error:
        raise Unresolved(prefix + _without_options(str(error))) from None
    except irpy.Error as error:
        raise Invalid(f"{prefix}{error}") from error

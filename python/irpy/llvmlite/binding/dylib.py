"""The symbols that every engine of the process sees."""

import ctypes
import os
from functools import cache

from .ffi import Unresolved

added: dict[str, int] = {}


@cache
def _process() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def add_symbol(name: str, address: int | ctypes.c_void_p) -> None:
    added[name] = as_address(address)


def as_address(address: int | ctypes.c_void_p) -> int:
    return (address if isinstance(address, ctypes.c_void_p) else ctypes.c_void_p(address)).value or 0


def address_of_symbol(name: str) -> int | None:
    if name in added:
        return added[name]
    try:
        return ctypes.cast(_process()[name], ctypes.c_void_p).value
    except AttributeError:
        return None


def load_library_permanently(filename: str) -> None:
    try:
        # ctypes never closes a library.
        ctypes.CDLL(os.fspath(filename), ctypes.RTLD_GLOBAL)
    except OSError as error:
        raise Unresolved(str(error)) from None

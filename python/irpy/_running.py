"""Compiling modules to callables and to object files."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, get_args

from . import _core
from ._core import Module, Program
from ._errors import IRTypeError, IRValueError, UnsupportedError
from ._files import replace_file
from ._words import Backend


def compile(
    module: Module,
    *,
    backend: Backend = "cranelift",
    opt_level: int = 2,
    checked: bool = True,
    symbols: Mapping[str, object] | None = None,
    libraries: Iterable[str | os.PathLike[str]] = (),
    release_gil: bool = False,
    fuel: int | None = None,
) -> Program:
    """Verify `module` and compile a copy of it.

    `checked` turns division by zero, `unreachable`, `llvm.trap` and stack overflow into `Trap`. What the
    module only declares comes from `symbols` (callables, ctypes functions and buffers), then from the shared
    `libraries`, then from the C library. With `release_gil`, other threads run during a call.

    The interpreter runs the module as it is written, whatever `opt_level` and `checked` say, and `fuel`
    limits each of its calls to so many instructions.
    """
    _check_common(module, opt_level)
    if backend not in get_args(Backend):
        raise IRValueError(f"unknown backend {backend!r}; expected one of {', '.join(get_args(Backend))}")
    for name, flag in (("checked", checked), ("release_gil", release_gil)):
        if not isinstance(flag, bool):
            raise IRTypeError(f"expected a bool as {name}, got {type(flag).__name__}")
    if symbols is None:
        symbols = {}
    if not isinstance(symbols, Mapping) or not all(isinstance(name, str) for name in symbols):
        raise IRTypeError("expected a mapping whose keys are names as symbols")
    paths = _paths(libraries)
    if backend == "interpreter" and paths:
        raise UnsupportedError("the interpreter cannot call into shared libraries; give callables as symbols")
    if fuel is not None:
        _check_fuel(fuel, backend)
    return _core._compile(
        module, backend, opt_level, checked, release_gil, fuel, list(symbols.items()), paths
    )


def emit_object(
    module: Module, path: str | os.PathLike[str], *, triple: str | None = None, opt_level: int = 2
) -> None:
    """Verify `module` and write it, atomically, as an object file that a C compiler links.

    `triple` is an x86-64 or AArch64 target: by default the module's, or else this machine's. The code is
    position-independent and has no guards.
    """
    replace_file(path, object_code(module, triple, opt_level))


def object_code(module: Module, triple: str | None, opt_level: int) -> bytes:
    _check_common(module, opt_level)
    if not isinstance(triple, str | None):
        raise IRTypeError(f"expected a str as triple, got {type(triple).__name__}")
    return _core._object_code(module, triple, opt_level)


def _check_common(module: object, opt_level: object) -> None:
    if not isinstance(module, Module):
        raise IRTypeError(f"expected a Module, got {type(module).__name__}")
    if not isinstance(opt_level, int) or isinstance(opt_level, bool):
        raise IRTypeError(f"expected an int as opt_level, got {type(opt_level).__name__}")
    if not 0 <= opt_level <= 2:
        raise IRValueError(f"expected an opt_level of 0, 1 or 2, got {opt_level}")


def _check_fuel(fuel: object, backend: Backend) -> None:
    if not isinstance(fuel, int) or isinstance(fuel, bool):
        raise IRTypeError(f"expected an int as fuel, got {type(fuel).__name__}")
    if not 0 <= fuel < 2**64:
        raise IRValueError(f"expected fuel from 0 to 2**64 - 1, got {fuel}")
    if backend != "interpreter":
        raise IRValueError('only backend="interpreter" takes fuel')


def _paths(libraries: object) -> list[str]:
    if isinstance(libraries, Iterable) and not isinstance(libraries, str | bytes):
        paths = list(libraries)
        if all(isinstance(path, str | bytes | os.PathLike) for path in paths):
            return [os.fsdecode(path) for path in paths]
    raise IRTypeError("expected a list of paths as libraries")


class Run(NamedTuple):
    """One call in the interpreter: its `result`, and the `instruction_count` that it ran.

    `arbitrary` names the kinds of choice that the result, the output or the buffers rest on: `freeze`,
    `undef`, `nan`, `fast_math` and `address`. Where it is empty, every correct compiler gives this result.
    """

    result: Any
    arbitrary: frozenset[str]
    instruction_count: int


Run.__module__ = "irpy"


def write_output(descriptor: int, data: bytes) -> None:
    """Pass on what an interpreted program prints."""
    stream = sys.stdout if descriptor == 1 else sys.stderr
    if hasattr(stream, "buffer"):
        stream.flush()
        stream.buffer.write(data)
        stream.buffer.flush()
    elif stream is not None:
        stream.write(data.decode(errors="replace"))


class Globals(Mapping[str, Any]):
    """The exported variables of a program. Values convert as arguments and results do."""

    __module__ = "irpy"

    def __init__(self, program: Program) -> None:
        self._program = program

    def __getitem__(self, name: str) -> Any:
        return self._program._read(name)

    def __setitem__(self, name: str, value: object) -> None:
        self._program._write(name, value)

    def __contains__(self, name: object) -> bool:
        return name in self._program._variables()

    def __iter__(self) -> Iterator[str]:
        return iter(self._program._variables())

    def __len__(self) -> int:
        return len(self._program._variables())

    def __repr__(self) -> str:
        return f"<Globals {list(self)}>"


class Finalizer:
    """Calls `finish` when it goes."""

    def __init__(self, finish: Callable[[], None]) -> None:
        self._finish = finish

    def __del__(self) -> None:
        self._finish()


def prototype(types: list[tuple[str, bool, str | None]]) -> Any:
    """The ctypes function type for a result and parameters, each as (type, is unsigned, type pointed to)."""
    import ctypes

    scalars: dict[str, Any] = {"i1": ctypes.c_bool, "float": ctypes.c_float, "double": ctypes.c_double}
    scalars |= {f"i{bits}": getattr(ctypes, f"c_int{bits}") for bits in (8, 16, 32, 64)}

    def convert(name: str, is_unsigned: bool, pointee: str | None) -> Any:
        if name == "void":
            return None
        if name.startswith("ptr"):
            return ctypes.POINTER(scalars[pointee]) if pointee in scalars else ctypes.c_void_p
        if name not in scalars:
            raise UnsupportedError(f"ctypes has no type for {name}")
        return getattr(ctypes, f"c_uint{name[1:]}") if is_unsigned and name != "i1" else scalars[name]

    return ctypes.CFUNCTYPE(*(convert(*entry) for entry in types))

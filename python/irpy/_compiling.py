"""Compiling modules to programs and to object files, and loading saved programs."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, get_args

from . import _core
from ._core import Module, Program
from ._errors import IRTypeError, IRValueError
from ._files import replace_file
from ._words import Backend, Stage

_BACKENDS = get_args(Backend)


def compile(
    module: Module,
    *,
    backend: Backend = "cranelift",
    opt_level: int = 2,
    checked: bool = True,
    symbols: Mapping[str, object] | None = None,
    libraries: Iterable[str | os.PathLike[str]] = (),
    release_gil: bool = False,
    debug: bool = False,
    fuel: int | None = None,
    cache: str | os.PathLike[str] | None = None,
    print_after: Iterable[Stage] = (),
) -> Program:
    """Verify `module` and compile a copy of it.

    `checked` turns bad accesses, bad divisions, `unreachable`, `llvm.trap` and stack overflow into `Trap`,
    and lets Ctrl-C stop the code. What the
    module only declares comes from `symbols` (callables, ctypes functions, buffers, and other programs'
    functions and variables), then from the shared `libraries`, then from the C library. With `release_gil`,
    other threads run during a call.

    With `debug`, gdb knows the functions by name, and their lines: those of the module's debug info, or else
    the Python lines that built them in a `Context(origins=True)`. No call is then inlined.

    `cache` is a folder in which machine code is kept, and found again when the module, the options and the
    machine are the same. The IR after each stage in `print_after` goes to standard error.

    The interpreter runs the module as it is written, whatever `opt_level` and `checked` say, and has no
    code to cache. `fuel` limits each of its calls to so many instructions.
    """
    _check_common(module, opt_level)
    _check_backend(backend, _BACKENDS)
    for name, flag in (("checked", checked), ("release_gil", release_gil), ("debug", debug)):
        if not isinstance(flag, bool):
            raise IRTypeError(f"expected a bool as {name}, got {type(flag).__name__}")
    if fuel is not None:
        _check_fuel(fuel, backend)
    stages = _stages(print_after, "print_after")
    if stages and backend == "interpreter":
        raise IRValueError("the interpreter has no stages to print after")
    if debug and backend == "interpreter":
        raise IRValueError("the interpreter makes no machine code for a debugger, so it takes no debug=True")
    settings = backend, opt_level, checked, release_gil, fuel, debug
    opened = None if cache is None else _open_cache(cache)
    return _core._compile(module, settings, _symbols(symbols), _paths(libraries), opened, stages)


def load_program(
    path: str | os.PathLike[str],
    *,
    symbols: Mapping[str, object] | None = None,
    libraries: Iterable[str | os.PathLike[str]] = (),
) -> Program:
    """Load what `Program.save` wrote. `symbols` and `libraries` are as for `compile`.

    The file is code, and is to be trusted as a pickle is. If its machine code does not fit this irpy, this
    processor or these symbols, its module is compiled again.
    """
    given, paths, name = _symbols(symbols), _paths(libraries), os.fsdecode(path)
    with open(name, "rb") as file:
        content = file.read()
    return _core._load_program(content, given, paths, name)


def emit_object(
    module: Module,
    path: str | os.PathLike[str],
    *,
    triple: str | None = None,
    opt_level: int = 2,
    backend: Literal["cranelift", "llvm"] = "cranelift",
    cpu: str | None = None,
    features: str | None = None,
    print_after: Iterable[Stage] = (),
) -> None:
    """Verify `module` and write it, atomically, as an object file that a C compiler links. It has no guards.

    `triple` is by default the module's, or else this machine's. Cranelift takes x86-64 and AArch64. LLVM
    takes all its targets, and also a `cpu` and `features` such as `"+avx2,-fma"`. The IR after each stage in
    `print_after` goes to standard error.
    """
    replace_file(path, object_code(module, backend, triple, cpu, features, opt_level, print_after))


def object_code(
    module: Module,
    backend: str,
    triple: str | None,
    cpu: str | None,
    features: str | None,
    opt_level: int,
    print_after: Iterable[Stage],
) -> bytes:
    _check_common(module, opt_level)
    _check_backend(backend, ("cranelift", "llvm"))
    for name, word in (("triple", triple), ("cpu", cpu), ("features", features)):
        if not isinstance(word, str | None):
            raise IRTypeError(f"expected a str as {name}, got {type(word).__name__}")
    stages = _stages(print_after, "print_after")
    return _core._object_code(module, backend, triple, cpu or "", features or "", opt_level, stages)


def lower(module: Module, stages: Iterable[Stage], *, opt_level: int = 2) -> Module:
    """A copy of `module` after these stages of `compile` alone, which must be named in their order."""
    _check_common(module, opt_level)
    return _core._lower(module, _stages(stages, "stages"), opt_level, True)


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


def _check_backend(backend: object, known: tuple[str, ...]) -> None:
    if backend not in known:
        raise IRValueError(f"unknown backend {backend!r}; expected one of {', '.join(known)}")


def _listed(items: object, kind: type | tuple[type, ...], expected: str) -> list[Any]:
    # The usual default, which is worth sparing the slow checks.
    if type(items) is tuple and not items:
        return []
    if not isinstance(items, Iterable) or isinstance(items, str | bytes):
        raise IRTypeError(f"expected a list of {expected}, got {type(items).__name__}")
    listed = list(items)
    for item in listed:
        if not isinstance(item, kind):
            raise IRTypeError(f"expected a list of {expected}, got one that holds {type(item).__name__}")
    return listed


def _stages(stages: object, option: str) -> list[str]:
    return _listed(stages, str, f"stages' names as {option}")


def _symbols(symbols: object) -> dict[str, object]:
    if symbols is None:
        return {}
    if not isinstance(symbols, Mapping) or not all(isinstance(name, str) for name in symbols):
        raise IRTypeError("expected a mapping whose keys are names as symbols")
    return dict(symbols)


def _paths(libraries: object) -> list[str]:
    return [
        _absolute(os.fsdecode(path))
        for path in _listed(libraries, (str, bytes, os.PathLike), "paths as libraries")
    ]


def _absolute(library: str) -> str:
    # A pickle may be opened in another folder. A bare name is for the system to search for.
    is_relative = os.path.dirname(library) and not os.path.isabs(library)
    return os.path.join(os.getcwd(), library) if is_relative else library


def _open_cache(folder: object) -> object:
    from ._cache import Cache

    if not isinstance(folder, str | os.PathLike):
        raise IRTypeError(f"expected a folder's path as cache, got {type(folder).__name__}")
    return Cache(folder)

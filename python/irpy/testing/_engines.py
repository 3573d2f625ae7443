"""Judging a compiler by the interpreter."""

import functools
import math
from random import Random
from typing import Any

import irpy
from irpy.testing._failures import PassFailure

ENGINES: dict[str, tuple[irpy.Backend, int]] = {
    "cranelift-O0": ("cranelift", 0),
    "cranelift-O2": ("cranelift", 2),
    "llvm-O0": ("llvm", 0),
    "llvm-O2": ("llvm", 2),
}
_CALLS = 8
_FLOATS = (0.0, -0.0, 1.0, -1.5, 0.1, 255.0, 60000.0, 1e-7, math.inf, -math.inf, math.nan)
_interpret = functools.partial(irpy.compile, backend="interpreter", fuel=10**6)


def _argument(ty: irpy.Type, random: Random) -> Any:
    if isinstance(ty, irpy.StructType):
        return tuple(_argument(element, random) for element in ty.elements)
    if isinstance(ty, irpy.ArrayType | irpy.VectorType):
        return tuple(_argument(ty.element_type, random) for _ in range(ty.length))
    if isinstance(ty, irpy.IntegerType):
        top = 1 << ty.width - 1
        return random.choice([random.randint(-2, 8), top, top - 1, random.getrandbits(ty.width)]) % (2 * top)
    return random.choice([*_FLOATS, random.uniform(-100, 100)]) if ty.is_floating_point else None


def _refines(got: Any, wanted: Any) -> bool:
    if isinstance(wanted, tuple):
        return all(map(_refines, got, wanted))
    return wanted is irpy.POISON or repr(got) == repr(wanted)


def judge_engine(name: str, module: irpy.Module) -> PassFailure | None:
    backend, level = ENGINES[name]
    try:
        oracle, program = _interpret(module), irpy.compile(module, backend=backend, opt_level=level)
    except (irpy.UnsupportedError, irpy.LinkError):
        return None
    except irpy.Error as error:
        return PassFailure("exception", f"compiling it raised {type(error).__name__}: {error}", module)
    random = Random(0)
    for function in module.functions:
        # A pointer's value differs from one engine to another.
        if function.name not in oracle or "ptr" in str(function.function_type):
            continue
        for _ in range(_CALLS):
            arguments = tuple(_argument(parameter.type, random) for parameter in function.args)
            try:
                run = oracle[function.name].run(*arguments)
            except irpy.Trap:
                return None
            # What a call leaves in the variables matters to the later ones.
            if run.arbitrary:
                return None
            try:
                got = program[function.name](*arguments)
            except irpy.Trap as trap:
                return PassFailure("miscompile", f"@{function.name}{arguments} traps: {trap}", module)
            if not _refines(got, run.result):
                cause = f"@{function.name}{arguments} gives {got!r}, but {run.result!r} in the interpreter"
                return PassFailure("miscompile", cause, module)
    return None

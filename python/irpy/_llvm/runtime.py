"""The helpers that LLVM's generated code calls where the processor lacks an operation.

Most are in the C compiler's runtime library. Those for `bfloat` are too new to count on, so they are here.
"""

import ctypes
import re
from contextlib import suppress
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from irpy._llvm import machine

_HELPER_NAME = re.compile(rb"__[a-z][a-z_0-9]{3,40}(?=\0)")
_FLOAT_MODES = {"sf": "float", "df": "double", "xf": "x86_fp80", "tf": "fp128"}

_FROM_FLOAT = """
define bfloat @__truncsfbf2(float %x) {
  %bits = bitcast float %x to i32
  %upper = lshr i32 %bits, 16
  %odd = and i32 %upper, 1
  %bias = add i32 %odd, 32767
  %sum = add i32 %bits, %bias
  %rounded = lshr i32 %sum, 16
  %quiet = or i32 %upper, 64
  %is_nan = fcmp uno float %x, 0.0
  %chosen = select i1 %is_nan, i32 %quiet, i32 %rounded
  %narrow = trunc i32 %chosen to i16
  %result = bitcast i16 %narrow to bfloat
  ret bfloat %result
}
"""

# Going through `float` rounds twice, which is harmless if the first step rounds to odd.
_FROM_WIDER = """
define bfloat @__trunc{mode}bf2({type} %x) {{
  %near = fptrunc {type} %x to float
  %back = fpext float %near to {type}
  %inexact = fcmp one {type} %back, %x
  %magnitude = call {type} @llvm.fabs({type} %x)
  %near_magnitude = call {type} @llvm.fabs({type} %back)
  %overshot = fcmp ogt {type} %near_magnitude, %magnitude
  %bits = bitcast float %near to i32
  %step = zext i1 %overshot to i32
  %toward_zero = sub i32 %bits, %step
  %sticky = zext i1 %inexact to i32
  %odd_bits = or i32 %toward_zero, %sticky
  %odd = bitcast i32 %odd_bits to float
  %result = call bfloat @__truncsfbf2(float %odd)
  ret bfloat %result
}}
"""


def helpers_for(image: bytes) -> dict[str, int]:
    """The address of each helper that an object file names."""
    names = {name.decode() for name in _HELPER_NAME.findall(image)}
    return {name: address for name in sorted(names) if (address := _find(name))}


def all_helpers() -> dict[str, int]:
    """The helpers for thread-local data and for arithmetic, when there is no object file to read."""
    modes = [*_FLOAT_MODES, "hf", "bf"]
    names = ["__emutls_get_address", "__divti3", "__udivti3", "__modti3", "__umodti3"]
    for mode in modes:
        names += [f"__{kind}{mode}{other}2" for kind in ("extend", "trunc") for other in modes]
        names += [f"__powi{mode}2"]
        for width in ("si", "di", "ti"):
            names += [f"__fix{mode}{width}", f"__fixuns{mode}{width}"]
            names += [f"__float{width}{mode}", f"__floatun{width}{mode}"]
    names += [f"__{operation}tf3" for operation in ("add", "sub", "mul", "div")]
    names += [f"__{relation}tf2" for relation in ("eq", "ne", "lt", "le", "gt", "ge", "unord")]
    return {name: address for name in names if (address := _find(name))}


def _find(name: str) -> int | None:
    if name in {f"__trunc{mode}bf2" for mode in _FLOAT_MODES}:
        with suppress(KeyError):
            return int(_bfloat_helpers()[0][name])
    return _in_system_libraries(name)


def _in_system_libraries(name: str) -> int | None:
    for library in _system_libraries():
        with suppress(AttributeError):
            return ctypes.cast(library[name], ctypes.c_void_p).value
    return None


@cache
def _system_libraries() -> list[ctypes.CDLL]:
    libraries = []
    for name in ("libgcc_s.so.1", "libatomic.so.1"):
        with suppress(OSError):
            libraries.append(ctypes.CDLL(name))
    return libraries


@cache
def _bfloat_helpers() -> tuple[Any, Any]:
    """The linked helpers, and the JIT that holds them for the life of the process."""
    is_x86 = llvm.get_process_triple().startswith("x86_64")
    modes = [mode for mode in _FLOAT_MODES if is_x86 or mode != "xf"]
    wider = [_FROM_WIDER.format(mode=mode, type=_FLOAT_MODES[mode]) for mode in modes[1:]]
    image = machine.object_code("".join([_FROM_FLOAT, *wider]), 1)
    builder = llvm.JITLibraryBuilder().add_object_img(image).add_current_process()
    own = [f"__trunc{mode}bf2" for mode in modes]
    for name in {name.decode() for name in _HELPER_NAME.findall(image)}.difference(own):
        if address := _in_system_libraries(name):
            builder.import_symbol(name, address)
    for name in own:
        builder.export_symbol(name)
    jit = machine.new_jit()
    tracker = builder.link(jit, "runtime")
    # Programs may be called until the interpreter exits.
    tracker.detach()
    jit.detach()
    return tracker, jit

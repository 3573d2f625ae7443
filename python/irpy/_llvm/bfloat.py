"""The routines that LLVM's code calls to round to `bfloat`. They are too new to count on in the C compiler's
runtime library, so a program that may need them gets its own."""

_WIDER = {"df": "double", "xf": "x86_fp80", "tf": "fp128"}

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


def helpers(*, is_x86: bool) -> str:
    wider = (
        _FROM_WIDER.format(mode=mode, type=name) for mode, name in _WIDER.items() if is_x86 or mode != "xf"
    )
    return "".join([_FROM_FLOAT, *wider])

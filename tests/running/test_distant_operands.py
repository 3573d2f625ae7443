"""What Cranelift selects as one instruction still compiles when loops, calls and long paths lie between its parts."""

import itertools

import numpy as np
import pytest

import irpy

DTYPES = {
    "i8": "int8",
    "i16": "int16",
    "i32": "int32",
    "i64": "int64",
    "float": "float32",
    "double": "float64",
}
INTEGERS, FLOATS = list(DTYPES)[:4], list(DTYPES)[4:]
CASTS = [
    *itertools.product(["fptosi", "fptoui"], FLOATS, INTEGERS),
    *itertools.product(["sitofp", "uitofp"], INTEGERS, FLOATS),
    *((opcode, *pair) for opcode in ["sext", "zext"] for pair in itertools.combinations(INTEGERS, 2)),
    *(("trunc", wide, narrow) for narrow, wide in itertools.combinations(INTEGERS, 2)),
    ("fpext", "float", "double"),
    ("fptrunc", "double", "float"),
]


def twice_converted(opcode, source, target, detour):
    """Converts in an inner loop, and again after it. The two share their constants."""
    source, target = f"<4 x {source}>", f"<4 x {target}>"
    blocks = "".join(
        f"%c{i} = icmp eq i64 %count, {i}  br i1 %c{i}, label %a{i}, label %b{i}  a{i}: store volatile i8 0, ptr @flag  br label %b{i}  b{i}: "
        for i in range(detour)
    )
    return irpy.parse(f"""
    @flag = global i8 0
    declare i32 @rand()
    define void @f(ptr %in, ptr %out, i64 %count) {{
    entry:
      call i32 @rand()
      br label %outer
    outer:
      %j = phi i64 [0, %entry], [%later, %latch]
      br label %loop
    loop:
      %i = phi i64 [0, %outer], [%next, %loop]
      %a = load volatile {source}, ptr %in, align 1
      %x = {opcode} {source} %a to {target}
      store volatile {target} %x, ptr %out, align 1
      %next = add i64 %i, 1
      %is_last = icmp eq i64 %next, %count
      br i1 %is_last, label %latch, label %loop
    latch:
      %later = add i64 %j, 1
      %is_done = icmp eq i64 %later, %count
      br i1 %is_done, label %after, label %outer
    after:
      {blocks}
      %at = getelementptr {source}, ptr %in, i64 1
      %b = load {source}, ptr %at, align 1
      %y = {opcode} {source} %b to {target}
      %to = getelementptr {target}, ptr %out, i64 1
      store {target} %y, ptr %to, align 1
      ret void
    }}""")


@pytest.mark.parametrize(("opcode", "source", "target"), CASTS)
def test_a_conversion_in_a_loop_and_after_it(opcode, source, target):
    numbers = np.array([0, 1, 2.5, 100.9, 127, 3, 64, 7.7]).astype(DTYPES[source])
    if opcode not in ("fptoui", "uitofp", "zext"):
        numbers[::2] *= -1
    # This one has no instructions of its own to fall back on.
    is_fragile = (opcode, source, target) == ("fptosi", "double", "i32")
    for checked, detour in [(False, 0), *[(True, 0), (False, 110)] * is_fragile]:
        out = np.zeros(8, DTYPES[target])
        irpy.compile(twice_converted(opcode, source, target, detour), checked=checked)["f"](numbers, out, 3)
        np.testing.assert_array_equal(out, numbers.astype(out.dtype))

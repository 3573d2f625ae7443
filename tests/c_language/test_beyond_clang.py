"""The parts of these features that clang's IR does not reach."""

import ctypes
import itertools
import platform
import random
from fractions import Fraction

import pytest

import irpy

only_x86 = pytest.mark.skipif(
    (platform.system(), platform.machine()) != ("Linux", "x86_64"), reason="needs Linux on x86-64"
)

LARGE = """
%row = type [6000 x i32]
%table = type { i8, %row, double }
@first = constant %table { i8 1, %row zeroinitializer, double 0.5 }

define %table @bump(i32 %by, %table %t) noinline {
  %old = extractvalue %table %t, 1, 5999
  %new = add i32 %old, %by
  %changed = insertvalue %table %t, i32 %new, 1, 5999
  %tagged = insertvalue %table %changed, i8 7, 0
  ret %table %tagged
}
define i32 @swap(ptr %p, i32 %turns) {
entry:
  %row = load %row, ptr %p
  store i32 -1, ptr %p
  %start = insertvalue %table poison, %row %row, 1
  br label %loop
loop:
  %a = phi %table [ %start, %entry ], [ %b, %loop ]
  %b = phi %table [ { i8 1, %row zeroinitializer, double 0.5 }, %entry ], [ %next, %loop ]
  %turn = phi i32 [ 1, %entry ], [ %more, %loop ]
  %next = call %table @bump(i32 %turn, %table %a)
  %more = add i32 %turn, 1
  %again = icmp ult i32 %turn, %turns
  br i1 %again, label %loop, label %done
done:
  %odd = trunc i32 %turns to i1
  %picked = select i1 %odd, %table %a, %table %b
  %kept = extractvalue %table %picked, 1
  %last = extractvalue %table %next, 1, 5999
  store %row %kept, ptr %p
  ret i32 %last
}"""


@pytest.mark.parametrize("level", [0, 2])
def test_large_aggregates_are_values(level):
    module = irpy.parse(LARGE)
    engines = [irpy.compile(module, opt_level=level), irpy.compile(module, backend="interpreter")]
    for turns in range(1, 6):
        rows = [(ctypes.c_int * 6000)(*range(6000)) for _ in engines]
        got, expected = ((it["swap"](row, turns), list(row)) for it, row in zip(engines, rows, strict=True))
        assert got == expected


def test_an_aggregate_may_be_larger_than_the_stack():
    module = irpy.parse("""
    define internal [12000000 x i8] @mark([12000000 x i8] %text) noinline {
      %marked = insertvalue [12000000 x i8] %text, i8 9, 3
      ret [12000000 x i8] %marked
    }
    define void @f(ptr %p) {
      %text = load [12000000 x i8], ptr %p
      %marked = call [12000000 x i8] @mark([12000000 x i8] %text)
      store [12000000 x i8] %marked, ptr %p
      ret void
    }""")
    text = bytearray(b"abcd" * 3_000_000)
    irpy.compile(module)["f"](text)
    assert text == b"abc\t" + b"abcd" * 2_999_999


def test_va_arg_reads_registers_and_then_the_stack(native):
    arguments = ", ".join(f"i32 {n}, double {n}.5, ptr @unit" for n in range(12))
    program = native(f"""
    @unit = global double 100.0
    define double @total(i32 %count, ...) noinline {{
    entry:
      %list = alloca [4 x ptr]
      call void @llvm.va_start(ptr %list)
      br label %loop
    loop:
      %left = phi i32 [ %count, %entry ], [ %fewer, %loop ]
      %sum = phi double [ 0.0, %entry ], [ %more, %loop ]
      %n = va_arg ptr %list, i32
      %x = va_arg ptr %list, double
      %p = va_arg ptr %list, ptr
      %unit = load double, ptr %p
      %real = sitofp i32 %n to double
      %term = call double @llvm.fma(double %real, double %x, double %unit)
      %more = fadd double %sum, %term
      %fewer = sub i32 %left, 1
      %again = icmp ne i32 %fewer, 0
      br i1 %again, label %loop, label %done
    done:
      call void @llvm.va_end(ptr %list)
      ret double %more
    }}
    define double @f() {{ %r = call double (i32, ...) @total(i32 12, {arguments})  ret double %r }}""")
    assert program["f"]() == sum(n * (n + 0.5) + 100 for n in range(12))


WIDE_OPERATIONS = [
    *(f"%r = call T @llvm.{name}(T %a, T %b)" for name in ("minimum", "maximum", "copysign")),
    *(f"%r = call T @llvm.{name}(T %a)" for name in ("ceil", "trunc", "roundeven", "sqrt", "fabs")),
    "%p = call {T, i32} @llvm.frexp(T %a)  %r = extractvalue {T, i32} %p, 0",
    "%p = call {T, i32} @llvm.frexp(T %a)  %e = extractvalue {T, i32} %p, 1  %s = sitofp i32 %e to T"
    "  %finite = call i1 @llvm.is.fpclass(T %a, i32 504)  %r = select i1 %finite, T %s, T %b",
    "%n = call i70 @llvm.fptosi.sat.i70.F(T %a)  %r = sitofp i70 %n to T",
    "%n = call i8 @llvm.fptoui.sat.i8.F(T %a)  %r = uitofp i8 %n to T",
    "%s = fptrunc T %a to bfloat  %r = fpext bfloat %s to T",
    "%v = insertelement <2 x T> zeroinitializer, T %a, i32 1  %w = fmul <2 x T> %v, %v"
    "  %r = extractelement <2 x T> %w, i32 1",
    *(
        f"%c = fcmp {predicate} T %a, %b  %r = uitofp i1 %c to T"
        for predicate in "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true".split()
    ),
]


@only_x86
@pytest.mark.parametrize(("ty", "suffix", "width"), [("x86_fp80", "f80", 80), ("fp128", "f128", 128)])
def test_wide_floats_agree_with_the_interpreter(ty, suffix, width):
    text = "".join(
        f"""define i{width} @f{index}(i{width} %x, i{width} %y) {{
          %a = bitcast i{width} %x to T  %b = bitcast i{width} %y to T
          {operation}
          %nan = fcmp uno T %r, %r  %bits = bitcast T %r to i{width}
          %shown = select i1 %nan, i{width} -1, i{width} %bits  ret i{width} %shown
        }}"""
        for index, operation in enumerate(WIDE_OPERATIONS)
    )
    module = irpy.parse(text.replace("T", ty).replace(".F", f".{suffix}"))
    machine, judge = irpy.compile(module), irpy.compile(module, backend="interpreter")
    bits = random.Random(width).getrandbits

    def number(sign, exponent, fraction):
        leading = (exponent != 0) << 63 if width == 80 else 0
        return sign << width - 1 | exponent << width - 16 | leading | fraction

    special = [(0, 0), (0, bits(40)), (0x7FFF, 0), (0x7FFF, 1 << width - 18 | 1 << width - 17)]
    usual = [(16383 + exponent, bits(width - 17)) for exponent in (-3, 0, 7, 68, 69)]
    numbers = [number(sign, *it) for it in special + usual for sign in (0, 1)]
    for index, operation in enumerate(WIDE_OPERATIONS):
        for pair in itertools.product(numbers, numbers if "%b" in operation else [0]):
            assert machine[f"f{index}"](*pair) == judge[f"f{index}"](*pair), (operation, [*map(hex, pair)])


@only_x86
def test_longjmp_does_not_skip_python(native):
    text = """
    @buffer = global [64 x i64] zeroinitializer, align 16
    declare i32 @_setjmp(ptr)
    declare void @longjmp(ptr, i32)
    declare void @host()
    define void @fail() { call void @longjmp(ptr @buffer, i32 5)  unreachable }
    define i32 @guard(i1 %through_python) {
      %code = call i32 @_setjmp(ptr @buffer)
      %first = icmp eq i32 %code, 0
      br i1 %first, label %try, label %done
    try:
      %callee = select i1 %through_python, ptr @host, ptr @fail
      call void %callee()
      ret i32 -1
    done:
      ret i32 %code
    }"""
    program = native(text, symbols={"host": lambda: program["fail"]()})
    with pytest.raises(irpy.Trap, match="longjmp would leave a call"):
        program["guard"](True)
    assert program["guard"](False) == 5


@only_x86
def test_tailcc_promises_its_tail_calls(native):
    program = native("""
    define internal tailcc {i64, half} @even(i64 %n, i64 %sum) noinline {
      %done = icmp eq i64 %n, 0
      br i1 %done, label %exit, label %again
    again:
      %r = tail call tailcc {i64, half} @odd(i64 %sum, double 1.0, i64 %n)
      ret {i64, half} %r
    exit:
      %pair = insertvalue {i64, half} {i64 0, half 1.5}, i64 %sum, 0
      ret {i64, half} %pair
    }
    define internal tailcc {i64, half} @odd(i64 %sum, double %unused, i64 %n) noinline {
      %fewer = sub i64 %n, 1
      %more = add i64 %sum, %n
      %r = tail call tailcc {i64, half} @even(i64 %fewer, i64 %more)
      ret {i64, half} %r
    }
    define <3 x i8> @odd_vector(<3 x i8> %v) { ret <3 x i8> %v }
    define {i64, half} @f(i64 %n) { %r = call tailcc {i64, half} @even(i64 %n, i64 0)  ret {i64, half} %r }""")
    assert program["f"](3_000_000) == (3_000_000 * 3_000_001 // 2, 1.5)


@only_x86
@pytest.mark.parametrize("width", [129, 256, 1000])
@pytest.mark.parametrize("sign", "su")
@pytest.mark.parametrize(("wide", "precision"), [("x86_fp80", 64), ("fp128", 113)])
def test_wide_floats_and_long_integers(wide, precision, sign, width):
    """Exact arithmetic judges, since LLVM 22's own conversions sometimes round twice or lose the sign."""
    halve = irpy.compile(
        irpy.parse(f"""
    define void @halve(ptr %p) {{
      %x = load i{width}, ptr %p, align 1
      %rounded = {sign}itofp i{width} %x to {wide}
      %factor = fpext double 0.5 to {wide}
      %half = fmul {wide} %rounded, %factor
      %back = fpto{sign}i {wide} %half to i{width}
      %whole = {"sext" if sign == "s" else "zext"} i{width} %back to i1024
      store i1024 %whole, ptr %p, align 1
      ret void
    }}""")
    )["halve"]
    draw = random.Random(width)
    for _ in range(400):
        length = draw.choice([draw.randrange(width), width - (sign == "s")])
        unit = 1 << max(length - precision, 0)
        near_tie = draw.getrandbits(length) // unit * unit + unit // 2 + draw.choice([-1, 0, 1])
        size = min(max(near_tie, 0), (1 << length) - 1)
        factor = draw.choice([1, -1]) if sign == "s" else 1
        memory = bytearray((factor * size).to_bytes(128, "little", signed=True))
        halve(memory)
        unit = 1 << max(size.bit_length() - precision, 0)
        assert int.from_bytes(memory, "little", signed=True) == factor * (
            round(Fraction(size, unit)) * unit // 2
        )

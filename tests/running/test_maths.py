"""The maths routines: their errors against mpmath, and where they are used."""

import ctypes
import errno
import math
import runpy
from pathlib import Path

import numpy as np
import pytest

import irpy

TOOL = runpy.run_path(str(Path(__file__).parents[2] / "tools/maths/check_maths.py"))
ROUTINES = TOOL["ROUTINES"]
NATIVE = ["cranelift", "llvm"]

pytestmark = pytest.mark.skipif(
    not {"fma", "neon"} & set(irpy._core._host_features()), reason="the routines need a fused multiply-add"
)


@pytest.mark.parametrize("ty", ["float", "double"])
@pytest.mark.parametrize("routine", ROUTINES)
def test_within_two_units_and_alike_in_every_form(routine, ty):
    worst, inputs, differing = TOOL["measure"](routine, ty, 2000)
    assert worst <= 2, inputs
    assert differing == 0


def scalar(name, ty="double", attributes=""):
    types = ", ".join([ty] * (1 + ("pow" in name)))
    arguments = ", ".join([f"{ty} %x"] * (1 + ("pow" in name)))
    return irpy.parse(f"""
declare {ty} @{name}({types}) {attributes}
define {ty} @f({ty} %x) {{ %y = call {ty} @{name}({arguments})  ret {ty} %y }}""")


def has_routine(m):
    return "@irpy.maths." in str(irpy.lower(m, ["maths"]))


@pytest.mark.parametrize("routine", ROUTINES)
def test_used_only_where_errno_is_ruled_out(routine):
    cases = [
        (scalar(f"llvm.{routine}.f64"), True),
        (scalar(routine, attributes="memory(none)"), True),
        (scalar(f"{routine}f", "float", "memory(none)"), True),
        (scalar(routine), False),
        (scalar(routine, attributes="memory(errnomem: write)"), False),
        (scalar(routine, attributes="memory(none) nobuiltin"), False),
    ]
    for m, is_used in cases:
        assert has_routine(m) == is_used
        run = irpy.compile(m, backend="interpreter")["f"].run(0.75)
        assert run.arbitrary == ({"fast_math"} if is_used else set())
        irpy.optimize(m)
        assert routine in str(m) and "fma" not in str(m)


@pytest.mark.parametrize("backend", NATIVE)
def test_the_library_still_sets_errno_and_a_symbol_still_wins(backend):
    m = irpy.parse("""
declare double @log(double)
declare ptr @__errno_location()
define i32 @f(double %x) {
  %errno = call ptr @__errno_location()
  store i32 0, ptr %errno
  %y = call double @log(double %x)
  %e = load i32, ptr %errno
  ret i32 %e
}""")
    assert irpy.compile(m, backend=backend)["f"](-1) == errno.EDOM
    given = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(lambda x: x + 1)
    m = scalar("exp", attributes="memory(none)")
    assert irpy.compile(m, backend=backend, symbols={"exp": given})["f"](2) == 3


def test_a_function_of_the_module_is_not_the_library(native):
    program = native("""
define double @sin(double %x) memory(none) { ret double 9.0 }
define double @f(double %x) { %y = call double @sin(double %x)  ret double %y }""")
    assert program["f"](1) == 9


@pytest.mark.parametrize("lanes", [1, 3, 20])
def test_any_number_of_lanes(native, lanes):
    ty = f"<{lanes} x double>"
    x = np.linspace(1e7, 0.1, lanes).tolist()
    for routine in "cos", "log":
        one = native(scalar(f"llvm.{routine}.f64"))["f"]
        assert native(scalar(f"llvm.{routine}.v{lanes}f64", ty))["f"](x) == tuple(map(one, x))


@pytest.mark.parametrize("ty", ["float", "double"])
def test_powers_that_fit_are_exact(ty):
    dtype = TOOL["TYPES"][ty]
    cases = [
        (x, y, x**y) for x in range(-40, 41) for y in range(60) if abs(x**y) < 2 ** np.finfo(dtype).nmant
    ]
    cases += [(x * x, 0.5, x) for x in range(300)] + [(2, y, 2.0**y) for y in range(-149, 128)]
    x, y, expected = (np.array(column, dtype) for column in zip(*cases, strict=True))
    np.testing.assert_array_equal(TOOL["kernels"]("pow", ty, "cranelift")[0](x, y), expected)


def test_a_constant_power_in_a_loop_that_is_inlined_later(native):
    cubes = native("""
define internal double @cube(double %x) { %y = call double @llvm.pow.f64(double %x, double 3.0)  ret double %y }
define void @cubes(ptr %items) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %at = getelementptr double, ptr %items, i64 %i
  %x = load double, ptr %at
  %y = call double @cube(double %x)
  store double %y, ptr %at
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, 201
  br i1 %more, label %loop, label %end
end:
  ret void
}""")["cubes"]
    items = np.arange(-100.0, 101.0)
    cubes(items)
    assert items.tolist() == [x**3 for x in range(-100, 101)]


def test_a_long_formula_shares_one_copy(native, m):
    ctx = m.context
    f = m.add_function("f", ctx.function_type(ctx.double, [ctx.double, ctx.i64]))
    b = irpy.Builder(f.add_block("entry"))
    x = b.variable(ctx.double, f.args[0])
    with b.for_range(0, f.args[1]):
        for _ in range(200):
            x.set(b.intrinsic("cos", [x.get()]))
    b.ret(x.get())
    assert str(irpy.lower(m, ["maths"])).count("call double @irpy.maths.cos.f64") > 150
    fixed_point = native(m)["f"](1, 2)
    assert fixed_point == pytest.approx(math.cos(fixed_point), rel=1e-15)


@pytest.mark.parametrize("backend", NATIVE)
@pytest.mark.parametrize(("ty", "dtype"), [("float", "float32"), ("double", "float64")])
def test_a_square_is_the_product_whether_or_not_the_two_is_seen(ty, dtype, backend):
    drawn = np.random.default_rng(0).integers(0, 256, 1 << 16, "uint8").view(dtype)
    x = np.concatenate([drawn, np.array([0.0, -0.0, 1, -1, np.inf, -np.inf, np.nan], dtype)])
    with np.errstate(all="ignore"):
        expected = x * x
    for kernel in TOOL["kernels"]("pow", ty, backend):
        np.testing.assert_array_equal(kernel(x, np.full_like(x, 2)), expected)
        # Beside other exponents in one vector.
        np.testing.assert_array_equal(
            kernel(x, np.resize(np.array([2, 3, 2], dtype), len(x)))[::3], expected[::3]
        )

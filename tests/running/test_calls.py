"""Arguments and results are converted alike on every engine, and mistakes raise before code runs."""

import array
import ctypes
import fractions
import gc
import math

import numpy as np
import pytest

import irpy


def identity(build, ty, attribute=""):
    return build(f"define {attribute} {ty} @f({ty} %x) {{ ret {ty} %x }}")["f"]


@pytest.mark.parametrize("bits", [2, 7, 8, 32, 33, 63, 64, 65, 128, 129, 300])
def test_integers_fit_signed_or_unsigned(build, bits):
    f, unsigned = identity(build, f"i{bits}"), identity(build, f"i{bits}", "zeroext")
    least, most = -(1 << bits - 1), (1 << bits) - 1
    assert [f(x) for x in (least, -1, 0, True, most, np.int8(1))] == [least, -1, 0, 1, -1, 1]
    assert [unsigned(x) for x in (least, -1, most)] == [-least, most, most]
    for x in (least - 1, most + 1, 1 << 100_000):
        with pytest.raises(irpy.IRValueError, match="does not fit"):
            f(x)
    for x in (1.0, "1", None, (1,), np.zeros(2, int)):
        with pytest.raises(irpy.IRTypeError, match="argument 1"):
            f(x)


def test_i1_is_bool(build):
    f = identity(build, "i1")
    assert f(1) is True and f(False) is False and f(np.True_) is True
    with pytest.raises(irpy.IRValueError):
        f(2)


@pytest.mark.parametrize(
    ("ty", "tenth", "too_large"),
    [
        ("half", float(np.float16(0.1)), 65520.0),
        ("bfloat", 0.10009765625, 1e39),
        ("float", float(np.float32(0.1)), 1e39),
        ("double", 0.1, 10**400),
    ],
)
def test_floats_round_but_do_not_overflow(build, ty, tenth, too_large):
    f = identity(build, ty)
    given = (0.1, 3, np.float32(0.5), fractions.Fraction(1, 4), -math.inf)
    assert [f(x) for x in given] == [tenth, 3.0, 0.5, 0.25, -math.inf]
    assert math.isnan(f(math.nan)) and math.copysign(1, f(-0.0)) == -1
    with pytest.raises(irpy.IRValueError, match="too large"):
        f(too_large)
    for x in ("1", 1j, np.complex64(1), None, np.ones(1)):
        with pytest.raises(irpy.IRTypeError):
            f(x)


@pytest.mark.parametrize(
    ("ty", "value"),
    [
        ("{ i32, i32, i32 }", (1, -2, 3)),
        ("{}", ()),
        ("<{ i8, i64 }>", (-1, 1 << 40)),
        ("{ i8, [2 x { double, i1 }], ptr }", (1, ((0.5, True), (1.5, False)), None)),
        ("{ half, i128 }", (1.5, -(1 << 100))),
        ("[40 x i16]", tuple(range(40))),
        ("<2 x float>", (1.0, 2.0)),
        ("<3 x i7>", (-64, 63, -1)),
        ("<11 x i1>", (True, False, False) * 3 + (True, True)),
        ("<16 x double>", tuple(map(float, range(16)))),
    ],
)
def test_aggregates_and_vectors_are_tuples(build, ty, value):
    f = identity(build, ty)
    assert f(value) == f(list(value)) == value
    with pytest.raises(irpy.IRValueError, match="items"):
        f((*value, 0))
    with pytest.raises(irpy.IRTypeError):
        f(0)


def test_a_wrong_call_runs_nothing(build):
    program = build("""
        @ran = global i32 0
        define void @f(i32 %a, i8 %b) { store i32 1, ptr @ran  ret void }""")
    for arguments in [(), (1,), (1, 2, 3), (1, 256), (1, None)]:
        with pytest.raises(irpy.Error):
            program["f"](*arguments)
    with pytest.raises(TypeError):
        program["f"](1, b=2)
    assert program.globals["ran"] == 0
    assert program["f"](1, 2) is None
    assert program.globals["ran"] == 1


def test_many_arguments(build):
    types = ["i8", "double", "i128", "float", "i64", "half"] * 5
    parameters = ", ".join(f"{ty} %a{i}" for i, ty in enumerate(types))
    struct = "{" + ", ".join(types) + "}"
    body = [f"%s0 = freeze {struct} zeroinitializer"]
    body += [f"%s{i + 1} = insertvalue {struct} %s{i}, {t} %a{i}, {i}" for i, t in enumerate(types)]
    text = f"define {struct} @f({parameters}) {{ {' '.join(body)} ret {struct} %s30 }}"
    assert build(text)["f"](*range(30)) == tuple(range(30))


BUFFERS = """
define double @first(ptr %p) {
  %slot = alloca ptr
  store ptr %p, ptr %slot
  %q = load ptr, ptr %slot
  %x = load double, ptr %q
  ret double %x
}
define void @set(ptr %p) { store double 2.5, ptr %p  ret void }
define void @set_later(ptr %p) {
  %slot = alloca ptr
  store ptr %p, ptr %slot
  %q = load ptr, ptr %slot
  %r = getelementptr double, ptr %q, i64 1
  call void @set(ptr %r)
  ret void
}
define i1 @is_null(ptr %p) { %c = icmp eq ptr %p, null  ret i1 %c }
"""


def typed(build, ty):
    module = irpy.parse(BUFFERS)
    for function in module.functions:
        function.args[0].buffer_type = module.context.parse_type(ty)
    return build(module)


def test_what_a_pointer_takes(build):
    program = build(BUFFERS)
    cell = ctypes.c_double(1.5)
    sources = [np.full((2, 2), 1.5), array.array("d", [1.5]), np.float64(1.5).tobytes(), cell]
    sources.append(ctypes.byref(cell))
    # A bare address has no bounds, so the interpreter never follows it.
    if program.backend != "interpreter":
        sources += [ctypes.pointer(cell), ctypes.c_void_p(ctypes.addressof(cell))]
    assert {program["first"](source) for source in sources} == {1.5}
    assert program["is_null"](None) and program["is_null"](ctypes.c_void_p())
    for wrong in (0, ctypes.addressof(cell), np.int64(8), 1.5, "text", [1.5], np.array([None])):
        with pytest.raises(irpy.IRTypeError):
            program["first"](wrong)


def test_strided_buffers_are_refused(build):
    first = build(BUFFERS)["first"]
    for strided in (np.ones(8)[::2], np.ones(8)[::-1], np.ones((2, 3)).T):
        with pytest.raises(irpy.IRValueError, match="contiguous"):
            first(strided)


@pytest.mark.parametrize("name", ["set", "set_later"])
def test_read_only_buffers_are_refused_where_they_may_be_written(build, name):
    program, data = build(BUFFERS), np.zeros(2)
    program[name](data)
    assert data.sum() == 2.5
    data.flags.writeable = False
    for frozen in (data, bytes(16)):
        with pytest.raises(irpy.IRValueError, match="read-only"):
            program[name](frozen)


def test_buffer_type(build):
    program = typed(build, "double")
    assert program["first"](np.ones(2)) == program["first"]((ctypes.c_double * 1)(1)) == 1
    wrong = [np.ones(2, kind) for kind in ("float32", "int64", ">f8", "complex64")]
    for buffer in [*wrong, bytearray(8), ctypes.pointer(ctypes.c_float())]:
        with pytest.raises(irpy.IRTypeError, match="double"):
            program["first"](buffer)
    with pytest.raises(irpy.IRValueError, match="aligned"):
        program["first"](np.zeros(17, "uint8")[1:].view("float64"))


def test_an_array_as_buffer_type_fixes_the_last_dimension(build):
    first = typed(build, "[3 x double]")["first"]
    assert first(np.ones((5, 3))) == first(np.ones(3)) == 1
    for shape in [(3, 5), (6,), ()]:
        with pytest.raises(irpy.IRValueError, match="shape"):
            first(np.ones(shape))


def test_a_struct_as_buffer_type(build):
    first = typed(build, "{ double, i32 }")["first"]
    assert first(np.ones(2, np.dtype("f8,i4", align=True))) == 1
    for dtype in (np.dtype("f8,f4", align=True), np.dtype("f8,i4"), "complex128"):
        with pytest.raises(irpy.IRTypeError):
            first(np.ones(2, dtype))


def test_buffers_are_released(build):
    data = bytearray(16)
    program = build("define void @f(ptr %p, i8 %x) { unreachable }")
    for x in (0, 1000):
        with pytest.raises(irpy.Error):
            program["f"](data, x)
        data.append(0)
    assert len(data) == 18


def test_a_pointer_result_can_be_passed_back(build):
    program = build(BUFFERS + "@x = global double 4.0  define ptr @at() { ret ptr @x }")
    assert program["first"](program["at"]()) == 4


def test_globals(build):
    program = build("""
        @pair = global { i8, double } { i8 -1, double 0.5 }
        @fixed = constant [2 x i16] [i16 1, i16 2]
        @hidden = internal global i32 0
        @data = global ptr null
        define double @f() {
          %p = load ptr, ptr @data
          %x = load double, ptr %p
          ret double %x
        }""")
    assert dict(program.globals) == {"pair": (-1, 0.5), "fixed": (1, 2), "data": None}
    program.globals["pair"] = (3, 4)
    with pytest.raises(irpy.IRTypeError):
        program.globals["pair"] = (5, None)
    assert program.globals["pair"] == (3, 4.0)
    with pytest.raises(irpy.IRValueError, match="constant"):
        program.globals["fixed"] = (0, 0)
    with pytest.raises(KeyError, match="internal"):
        program.globals["hidden"]
    program.globals["data"] = np.full(100_000, 7.0)
    gc.collect()
    assert program["f"]() == 7


def test_a_function_outlives_everything_else(build):
    module = irpy.parse("@n = global i32 41  define i32 @f() { %x = load i32, ptr @n ret i32 %x }")
    before = str(module)
    f = build(module)["f"]
    assert str(module) == before
    module.erase()
    del module
    gc.collect()
    assert f() == 41


def test_looking_up_functions(build):
    program = build("""
        declare i32 @puts(ptr)
        define internal void @hidden() { ret void }
        define linkonce_odr i8 @"a \\22b\\C3\\A9"() { ret i8 1 }""")
    assert list(program) == ['a "bé'] and 'a "bé' in program and "puts" not in program
    assert program['a "bé']() == 1
    for name in ("puts", "hidden", "nothing"):
        with pytest.raises(KeyError):
            program[name]


def test_bad_options_raise():
    module = irpy.Module("m")
    for options in ({"backend": "gcc"}, {"opt_level": 4}, {"opt_level": -1}, {"fuel": 5}):
        with pytest.raises(irpy.IRValueError):
            irpy.compile(module, **options)
    for options in ({"symbols": {"f": 1}}, {"symbols": [1]}, {"libraries": "libz.so.1"}):
        with pytest.raises(irpy.IRTypeError):
            irpy.compile(module, **options)
    with pytest.raises(irpy.VerificationError):
        irpy.compile(irpy.parse("define i8 @f() { %x = add i8 %x, 1  ret i8 %x }"))


def test_an_array_is_judged_alike_at_each_call(native):
    """The first call with a dtype takes NumPy's buffer, and later ones read the array itself."""
    f = native(
        "define void @f(ptr %p, i64 %i) { %q = getelementptr i16, ptr %p, i64 %i  store i16 7, ptr %q  ret void }"
    )["f"]
    for _ in range(2):
        table = np.zeros((2, 3), "int16")
        f(table, 5)
        assert table[1, 2] == 7
        for short in (table[:1], table[:0]):
            with pytest.raises(irpy.Trap):
                f(short, 3)
        frozen = table.copy()
        frozen.flags.writeable = False
        for wrong in (table.T, table[:, ::2], frozen, np.broadcast_to(table, (1, 2, 3))):
            with pytest.raises(irpy.IRValueError):
                f(wrong, 0)

"""`Builder.intrinsic`, with LLVM as the judge of names, types and attributes."""

import pytest

import irpy
from oracle import assert_round_trip, raises_unchanged

PARAMETERS = {
    "i": "i32",
    "odd": "i24",
    "d": "double",
    "h": "bfloat",
    "p": "ptr",
    "far": "ptr addrspace(1)",
    "ints": "<4 x i16>",
    "floats": "<vscale x 2 x float>",
    "pointers": "<4 x ptr>",
    "c": "i1",
}


@pytest.fixture
def b(ctx, m):
    f = m.add_function("f", ctx.function_type(ctx.void, [ctx.parse_type(ty) for ty in PARAMETERS.values()]))
    return irpy.Builder(irpy.Builder(f.add_block("entry")).ret())


def call(b, name, args, /, type=None, **options):
    """A string among `args` stands for the parameter of that name."""
    values = dict(zip(PARAMETERS, b.block.function.args, strict=True))
    args = [values[arg] if isinstance(arg, str) else arg for arg in args]
    return b.intrinsic(name, args, type=type and b.context.parse_type(type), **options)


@pytest.mark.parametrize(
    ("name", "args", "result", "text"),
    [
        ("sqrt", ["d"], None, "double @llvm.sqrt.f64(double %2)"),
        ("fabs", ["h"], None, "@llvm.fabs.bf16("),
        (
            "fma",
            [2, "floats", 0.5],
            None,
            "@llvm.fma.nxv2f32(<vscale x 2 x float> splat (float 2.000000e+00),",
        ),
        ("powi", ["d", -3], None, "@llvm.powi.f64.i32(double %2, i32 -3)"),
        ("ldexp", ["floats", 3], None, "@llvm.ldexp.nxv2f32.nxv2i32("),
        ("frexp", ["d"], "{ double, i32 }", "@llvm.frexp.f64.i32("),
        ("is.fpclass", ["floats", 3], None, "<vscale x 2 x i1> @llvm.is.fpclass.nxv2f32("),
        ("umax", [2**24 - 1, "odd"], None, "@llvm.umax.i24(i24 -1, i24 %1)"),
        ("abs", ["i", True], None, "@llvm.abs.i32(i32 %0, i1 true)"),
        ("ctlz", ["ints", False], None, "@llvm.ctlz.v4i16("),
        ("fshl", ["i", "i", 7], None, "@llvm.fshl.i32(i32 %0, i32 %0, i32 7)"),
        ("smul.with.overflow", ["i", -2], None, "{ i32, i1 } @llvm.smul.with.overflow.i32("),
        ("fptosi.sat", ["d"], "i8", "i8 @llvm.fptosi.sat.i8.f64("),
        ("scmp", ["i", 0], "i2", "@llvm.scmp.i2.i32("),
        ("memcpy", ["p", "far", 16, False], None, "@llvm.memcpy.p0.p1.i64("),
        ("memmove", ["p", "p", "i", True], None, "@llvm.memmove.p0.p0.i32("),
        ("memset", ["p", 255, 8, False], None, "@llvm.memset.p0.i64(ptr %4, i8 -1, i64 8, i1 false)"),
        ("masked.gather", ["pointers", True, 0], "<4 x i16>", "@llvm.masked.gather.v4i16.v4p0("),
        ("vector.reduce.add", ["ints"], None, "i16 @llvm.vector.reduce.add.v4i16("),
        ("vector.reduce.fadd", [-0.0, "floats"], None, "@llvm.vector.reduce.fadd.nxv2f32(float -0.0"),
        ("vector.interleave2", ["ints", "ints"], None, "<8 x i16> @llvm.vector.interleave2.v8i16("),
        ("vscale", [], "i64", "i64 @llvm.vscale.i64()"),
        ("assume", ["c"], None, "void @llvm.assume(i1 %9)"),
        ("trap", [], None, "void @llvm.trap()"),
    ],
)
def test_llvm_prints_it_back(m, b, name, args, result, text):
    assert text in str(call(b, name, args, result))
    m.verify()
    assert_round_trip(m)


def test_it_is_declared_once_and_takes_flags_and_a_name(m, b):
    call(b, "sqrt", ["d"])
    root = call(b, "sqrt", ["d"], fast_math={"nnan"}, name="root")
    assert str(root) == "%root = call nnan double @llvm.sqrt.f64(double %2)"
    assert [f.name for f in m.functions] == ["f", "llvm.sqrt.f64"]


def test_a_folded_call_declares_nothing(ctx, m, b):
    assert b.intrinsic("smax", [ctx.i32.const(-4), 3]) == ctx.i32.const(3)
    assert [f.name for f in m.functions] == ["f"]


@pytest.mark.parametrize(
    ("name", "args", "options", "error", "message"),
    [
        ("sqr", ["d"], {}, irpy.IRValueError, "such as sqrt$"),
        ("llvm.sqrt.f64", ["d"], {}, irpy.IRValueError, "such as sqrt$"),
        ("sadd_with_overflow", ["i", 1], {}, irpy.IRValueError, "such as sadd.with.overflow$"),
        ("sqrt", ["i"], {}, irpy.IRTypeError, "llvm.sqrt: expected a float .*, got i32"),
        ("sqrt", [], {}, irpy.IRTypeError, "expected 1 arguments, got 0"),
        ("sqrt", ["d", 1], {}, irpy.IRTypeError, "expected 1 arguments, got 2"),
        ("sqrt", [2.0], {}, irpy.IRTypeError, "nothing gives argument 0 a type"),
        ("sqrt", ["d"], {"type": "float"}, irpy.IRTypeError, "gives double, not float"),
        ("smax", ["i", "odd"], {}, irpy.IRTypeError, "expected i32 as argument 1, got i24 %1"),
        ("smax", ["i", 2**31], {}, irpy.IRValueError, "2147483648"),
        ("smax", ["i", 1], {"fast_math": True}, irpy.IRTypeError, "floating-point result"),
        ("ctlz", ["i", "c"], {}, irpy.IRValueError, "expected a constant number as argument 1"),
        ("bswap", ["odd"], {}, irpy.IRTypeError, "even number of bytes"),
        ("fptosi.sat", ["d"], {}, irpy.IRTypeError, "type of the result"),
        ("vector.reduce.add", ["floats"], {}, irpy.IRTypeError, "expected integers"),
        ("trap", [], {"name": "x"}, irpy.IRValueError, "name"),
        ("sqrt", ["d"], {"name": "a\0"}, irpy.IRValueError, "NUL"),
    ],
)
def test_a_mistake_raises_and_changes_nothing(m, b, name, args, options, error, message):
    with raises_unchanged(m, error, message):
        call(b, name, args, **options)


def test_a_value_of_another_function_is_refused(ctx, m, b):
    other = m.add_function("g", ctx.function_type(ctx.void, [ctx.double]))
    with raises_unchanged(m, irpy.IRValueError, "belongs to @g"):
        b.intrinsic("sqrt", other.args)

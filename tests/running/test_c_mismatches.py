"""What would meet C by another rule, or as another kind of thing, is refused."""

import cmath
import ctypes
import platform
import sys

import pytest

import irpy

pytestmark = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="needs x86-64 Linux"
)

PAIR = "{ i32, i32 }"
COMPLEX = "{ x86_fp80, x86_fp80 }"


def calling(name, result, parameters, convention="", declaration=None):
    """A module whose `f` passes its arguments on."""
    arguments = ", ".join(f"{ty} %a{index}" for index, ty in enumerate(parameters))
    return irpy.parse(f"""
{declaration or f"declare {convention} {result} @{name}({arguments})"}
define internal {result} @pass({arguments}) {{
  %r = call {convention} {result} @{name}({arguments})
  ret {result} %r
}}
define {result} @f({arguments}) {{
  %r = call {result} @pass({arguments})
  ret {result} %r
}}""")


@pytest.mark.parametrize("convention", ["x86_64_sysvcc", "fastcc", "coldcc", "tailcc", "win64cc"])
def test_a_convention_does_not_hide_a_struct(convention):
    with pytest.raises(irpy.UnsupportedError, match=r'@div.*abi="c"'):
        irpy.compile(calling("div", PAIR, ["i32", "i32"], convention))


@pytest.mark.parametrize("convention", ["x86_64_sysvcc", "win64cc"])
def test_nor_in_an_export(convention, tmp_path):
    m = irpy.parse(f"define {convention} void @f({PAIR} %p) {{ ret void }}")
    with pytest.raises(irpy.UnsupportedError, match="c_entry"):
        irpy.emit_object(m, tmp_path / "f.o")


def test_where_the_rules_agree_the_convention_is_no_obstacle():
    m = calling("ldiv", "{ i64, i64 }", ["i64", "i64"], "x86_64_sysvcc")
    assert irpy.compile(m)["f"](17, 5) == (3, 2)


@pytest.mark.parametrize("parameters", [[PAIR, "i256"], ["{ i32, i24 }"]])
def test_a_type_that_c_lacks_is_no_agreement(parameters):
    with pytest.raises(irpy.UnsupportedError, match="C lacks a type"):
        irpy.compile(calling("abs", "i32", parameters))


def test_a_callee_that_is_declared_as_a_variable_is_checked():
    with pytest.raises(irpy.UnsupportedError, match='abi="c"'):
        irpy.compile(calling("div", PAIR, ["i32", "i32"], declaration="@div = external global i8"))


def test_c_is_not_given_an_adapter():
    def giving(choose):
        m = irpy.Module()
        ctx = m.context
        div = m.declare("div", ctx.function_type(ctx.struct_type([ctx.i32] * 2), [ctx.i32] * 2), abi="c")
        take = m.declare("take", ctx.function_type(ctx.void, [ctx.ptr, ctx.i8]), abi="c")
        b = irpy.Builder(m.add_function("f", ctx.function_type(ctx.void, [])).add_block())
        b.call(take, [choose(m, div), 0])
        b.ret()
        return irpy.compile(m, symbols={"take": take_address})

    seen = []
    take_address = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int8)(lambda it, _: seen.append(it))
    with pytest.raises(irpy.UnsupportedError, match="not of its adapter"):
        giving(lambda m, adapter: adapter)
    giving(lambda m, adapter: m.function("div"))["f"]()
    assert seen == [ctypes.cast(ctypes.CDLL(None).div, ctypes.c_void_p).value]


@pytest.mark.parametrize("backend", ["cranelift", "llvm"])
def test_a_complex_long_double_is_declared_plainly(backend):
    root = irpy.compile(calling("csqrtl", COMPLEX, [COMPLEX]), backend=backend)["f"]
    # More calls than the x87 stack has registers.
    for n in range(10):
        assert complex(*root((-4.0, n))) == pytest.approx(cmath.sqrt(complex(-4, n)))


def test_a_complex_long_double_is_not_taken_for_a_struct():
    m = irpy.Module()
    ctx = m.context
    pair = ctx.struct_type([ctx.x86_fp80] * 2)
    for name in "csqrtl", "conjl", "cexpf64x":
        with pytest.raises(irpy.UnsupportedError, match="_Complex"):
            m.declare(name, ctx.function_type(pair, [pair]), abi="c")
    assert not list(m.functions)
    named = f"%two = type {COMPLEX} declare %two @abs(i32)"
    with pytest.raises(irpy.UnsupportedError, match='abi="c"'):
        irpy.compile(calling("abs", "%two", ["i32"], declaration=named))


def test_a_null_pointer_stands_only_for_a_weak_name():
    symbols = {"g": ctypes.CFUNCTYPE(ctypes.c_int)()}
    with pytest.raises(irpy.LinkError, match="null pointer for @g"):
        irpy.compile(calling("g", "i32", []), symbols=symbols)
    weak = "declare extern_weak i32 @g() define i1 @f() { %r = icmp eq ptr @g, null  ret i1 %r }"
    assert irpy.compile(irpy.parse(weak), symbols=symbols)["f"]()


@pytest.mark.parametrize("libraries", [[], ["libc.so.6"]])
@pytest.mark.parametrize("name", ["optind", "in6addr_any", "errno"])
def test_a_librarys_variable_is_no_function(name, libraries):
    with pytest.raises(irpy.LinkError, match=f"@{name} is declared as a function"):
        irpy.compile(calling(name, "i32", []), libraries=libraries)


def test_a_ctypes_function_has_cs_convention_and_is_no_variable():
    symbols = {"g": ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(abs)}
    with pytest.raises(irpy.LinkError, match="convention"):
        irpy.compile(calling("g", "i32", ["i32"], "win64cc"), symbols=symbols)
    assert irpy.compile(calling("g", "i32", ["i32"], "x86_64_sysvcc"), symbols=symbols)["f"](-3) == 3
    reading = "@g = external global i64 define i64 @f() { %r = load i64, ptr @g  ret i64 %r }"
    with pytest.raises(irpy.LinkError, match="a variable of type i64, but symbols= gives a ctypes function"):
        irpy.compile(irpy.parse(reading), symbols=symbols)


def test_a_mismatch_shows_the_stated_signature():
    m = irpy.Module()
    ctx = m.context
    m.declare("g", ctx.function_type(ctx.i32, [ctx.struct_type([ctx.float] * 3)]), abi="c")
    with pytest.raises(irpy.LinkError, match=r"declared as i32 \(\{ float, float, float \}\), but"):
        irpy.compile(m, symbols={"g": ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(abs)})


def test_a_tuple_for_a_struct_must_fit():
    ty = "{ i8, [2 x i16], { i64, double } }"
    m = irpy.parse(f"define i8 @f(ptr byval({ty}) %p) {{ %r = load i8, ptr %p  ret i8 %r }}")
    first = irpy.compile(m)["f"].pointer
    assert first((255, (-32768, 65535), (1, 2))) == -1
    for short in (1, (2, 3)), (1, (2,), (4, 5)), (1, (2, 3), (4,)), (1, (2, 3), (4, 5), 6):
        with pytest.raises(ctypes.ArgumentError, match=r"expected \d items"):
            first(short)
    for large in (256, (2, 3), (4, 5)), (1, (2, -32769), (4, 5)), (1, (2, 3), (1 << 64, 5)):
        with pytest.raises(ctypes.ArgumentError, match="does not fit"):
            first(large)

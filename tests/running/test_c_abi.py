"""`abi="c"`, `c_entry` and `.pointer`, against C compilers and ctypes."""

import ctypes
import platform
import shutil
import struct
import subprocess
import sys
from array import array
from pathlib import Path

import pytest

import irpy

TOOL = Path(__file__).resolve().parents[2] / "tools/signatures/check_c_signatures.py"
X86, ARM = "x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"
on_x86 = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="needs x86-64 Linux"
)


def structure(*types, **options):
    fields = [(f"m{index}", ctype) for index, ctype in enumerate(types)]
    return type("Record", (ctypes.Structure,), {**options, "_fields_": fields})


def run_tool(*options, needs=()):
    if not all(map(shutil.which, ["clang-22", "gcc", *needs])):
        pytest.skip(f"needs clang-22, gcc {' '.join(needs)}")
    done = subprocess.run([sys.executable, TOOL, *options], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return {
        what: int(count)
        for count, what in (it.split(" ", 1) for it in done.stdout.splitlines() if it[0].isdigit())
    }


@on_x86
@pytest.mark.parametrize(("triple", "count"), [(X86, 200), (ARM, 100)])
def test_drawn_signatures_agree_with_gcc_and_clang(triple, count):
    needs = ["aarch64-linux-gnu-gcc", "qemu-aarch64"] * (triple == ARM)
    assert run_tool("--triple", triple, "--count", str(count), needs=needs)["agree with both"] > 0.7 * count


@pytest.mark.parametrize(
    "triple", [X86, ARM, "x86_64-apple-macosx", "arm64-apple-macosx", "x86_64-unknown-freebsd"]
)
def test_the_lowered_types_are_those_of_clang(triple):
    assert run_tool("--types", "--triple", triple, "--count", "250")["have clang's type"] > 230


@on_x86
def test_a_plain_signature_is_refused_if_it_would_go_wrong():
    counts = run_tool("--refusals", "--count", "60", "--backend", "llvm")
    assert counts["accepted"] > 5 and counts["refused"] > 5


def forwarding(m, name, callee, ty):
    function = m.add_function(name, ty)
    b = irpy.Builder(function.add_block())
    b.ret(b.call(callee, function.args))
    return function


def identity(ty, m=None):
    m = m or irpy.Module()
    ty = irpy.parse(f"@g = external global {ty}", context=m.context).globals[0].value_type
    function = m.add_function("same", m.context.function_type(ty, [ty]), linkage="internal")
    irpy.Builder(function.add_block()).ret(function.args[0])
    return m, function


def test_div_gives_both_of_its_results(build):
    m = irpy.Module()
    i32 = m.context.i32
    ty = m.context.function_type(m.context.struct_type([i32, i32]), [i32, i32])
    forwarding(m, "f", m.declare("div", ty, abi="c"), ty)
    f = build(str(m))["f"]
    assert (f(17, 5), f(-17, 5)) == ((3, 2), (-3, -2))


@pytest.mark.parametrize(
    ("ty", "value"),
    [
        ("{ i8, i32, i1 }", (-3, 70000, True)),
        ("{ [3 x float] }", ((1.5, 2.5, -4.0),)),
        ("{ half, { double } }", (0.5, (1e300,))),
        ("<{ i8, i64 }>", (1, -(2**60))),
        ("{ i64, i64, i64 }", (1, 2, 3)),
        ("{ {}, <2 x float> }", ((), (1.0, 2.0))),
        ("<4 x i8>", (1, -2, 3, -4)),
        ("<3 x i16>", (1, -2, 3)),
        ("[3 x i8]", (1, 2, 3)),
        ("i16", -2),
        ("{}", ()),
    ],
)
def test_an_adapter_and_an_entry_agree_on_every_engine(build, ty, value):
    m, same = identity(ty)
    same.c_entry("entry")
    forwarding(m, "f", m.declare("entry", same.function_type, abi="c"), same.function_type)
    assert build(str(m))["f"](value) == value


def test_padding_and_a_poison_field_leave_the_other_fields_exact():
    m, same = identity("{ i8, i16, i32 }")
    same.c_entry("entry")
    forwarding(m, "f", m.declare("entry", same.function_type, abi="c"), same.function_type)
    f = irpy.compile(m, backend="interpreter")["f"]
    assert f.run((1, 2, 3)).arbitrary == frozenset()
    assert f((1, irpy.POISON, 3))[::2] == (1, 3)


def test_llvm_accepts_the_lowered_module():
    from llvmlite import binding

    m, same = identity("{ float, float, i8, i64 }")
    same.c_entry("entry")
    m.declare("other", same.function_type, abi="c")
    binding.parse_assembly(str(m)).verify()
    assert str(irpy.parse(str(m))).split("\n", 1)[1] == str(m).split("\n", 1)[1]


def test_declaring_again_gives_the_same_adapter_or_raises():
    m = irpy.Module()
    ctx = m.context
    ty = ctx.function_type(ctx.i8, [ctx.struct_type([ctx.i32, ctx.i32])])
    adapter = m.declare("g", ty, abi="c")
    before = str(m)
    assert m.declare("g", ty, abi="c") == adapter
    for other, options in [(ty, {"unsigned": ["result"]}), (ctx.function_type(ctx.i8, [ctx.i64]), {})]:
        with pytest.raises(irpy.IRTypeError, match="another C signature"):
            m.declare("g", other, abi="c", **options)
    assert str(m) == before


def test_a_mistake_changes_nothing_and_a_transaction_undoes_the_rest():
    m, same = identity("{ i32, i32 }")
    ctx, ty, before = m.context, same.function_type, str(m)
    mistakes = [
        (irpy.IRValueError, "unknown abi", lambda: m.declare("g", ty, abi="C")),
        (irpy.IRValueError, "needs abi", lambda: m.declare("g", ty, unsigned=[0])),
        (irpy.IRTypeError, "function type", lambda: m.declare("g", ctx.i32, abi="c")),
        (irpy.IRTypeError, "parameter 0 is", lambda: m.declare("g", ty, abi="c", unsigned=[0])),
        (irpy.IRValueError, "below 1", lambda: m.declare("g", ty, abi="c", unsigned=[1])),
        (irpy.IRValueError, '"result"', lambda: same.c_entry("g", unsigned=["return"])),
        (irpy.IRValueError, "position", lambda: same.c_entry("g", unsigned=[-1])),
        (irpy.IRTypeError, "a list", lambda: same.c_entry("g", unsigned="result")),
        (irpy.IRTypeError, "already declared", lambda: m.declare("same", ty, abi="c")),
        (irpy.IRValueError, "already has", lambda: same.c_entry("same")),
        (irpy.IRValueError, "name of a C function", lambda: same.c_entry("")),
        (
            irpy.UnsupportedError,
            "i24",
            lambda: m.declare("g", ctx.function_type(ctx.int_type(24), []), abi="c"),
        ),
    ]
    for error, words, mistake in mistakes:
        with pytest.raises(error, match=words):
            mistake()
        assert str(m) == before
    with ctx.transaction() as transaction:
        m.declare("g", ty, abi="c")
        same.c_entry("entry")
        transaction.revert()
    assert str(m) == before
    ctx._check_invariants()


@pytest.mark.parametrize(
    "triple", ["x86_64-pc-windows-msvc", "riscv64-unknown-linux-gnu", "aarch64_be-linux-gnu"]
)
def test_another_convention_is_refused_by_name(triple):
    m, same = identity("{ i32, i32 }")
    m.triple = triple
    with pytest.raises(irpy.UnsupportedError, match=triple):
        same.c_entry("entry")


@on_x86
def test_what_was_lowered_for_one_target_is_refused_for_another(tmp_path):
    m, same = identity("{ float, float }")
    same.c_entry("entry")
    with pytest.raises(irpy.UnsupportedError, match="set the module's triple"):
        irpy.emit_object(m, tmp_path / "out.o", triple=ARM)


def test_a_variadic_call_promotes_its_arguments(build):
    m = irpy.Module()
    ctx = m.context
    ty = ctx.function_type(ctx.i32, [ctx.ptr, ctx.i64, ctx.ptr], vararg=True)
    m.declare("snprintf", ty, abi="c", unsigned=[4])
    m.add_function("f", ctx.function_type(ctx.i32, [ctx.ptr, ctx.i8, ctx.i1, ctx.float]))
    m = irpy.parse(str(m))
    out, byte, bit, real = m.function("f").args
    b = irpy.Builder(m.function("f").add_block())
    words = b.string("%d %d %d %.1f %d %ld %.1f")
    b.ret(b.call(m.function("snprintf"), [out, 64, words, byte, byte, bit, real, -7, 2**40, 0.5]))
    text = bytearray(64)
    assert text[: build(m)["f"](text, -2, True, 1.5)] == b"-2 254 1 1.5 -7 1099511627776 0.5"


def test_a_wrong_variadic_call_leaves_no_conversion_behind():
    m = irpy.Module()
    ctx = m.context
    pair = ctx.struct_type([ctx.i32, ctx.i32])
    log = m.declare("log_all", ctx.function_type(ctx.void, [pair], vararg=True), abi="c")
    f = m.add_function("f", ctx.function_type(ctx.void, [pair, ctx.i8, ctx.int_type(9)]))
    b, (both, byte, odd) = irpy.Builder(f.add_block()), f.args
    before = str(m)
    for args, options in [
        ([], {}),
        ([byte], {}),
        ([both, byte, odd], {}),
        ([both, byte, "x"], {}),
        ([both, byte], {"name": "r"}),
        ([both, byte], {"fast_math": ["nnan"]}),
    ]:
        with pytest.raises((irpy.IRTypeError, irpy.IRValueError, irpy.UnsupportedError)):
            b.call(log, args, **options)
        assert str(m) == before
    ctx._check_invariants()


def calling(result, parameter, more=""):
    return f"""declare {result} @g({parameter})
    define {result} @f({parameter} %x) {{ %r = call {result} @g({parameter} %x)  ret {result} %r }} {more}"""


def test_a_struct_by_the_wrong_rule_is_refused_for_c_alone(native):
    text = calling("i32", "{ i32, i32 }")
    in_c = ctypes.CFUNCTYPE(ctypes.c_int, structure(ctypes.c_int, ctypes.c_int))(lambda it: it.m1)
    with pytest.raises(irpy.UnsupportedError, match=r'@g: .*argument 1, \{ i32, i32 \}.*abi="c"'):
        native(text, symbols={"g": in_c})
    other = native("define i32 @g({ i32, i32 } %x) { %r = extractvalue { i32, i32 } %x, 1  ret i32 %r }")
    for g in (other["g"], lambda it: it[1]):
        assert native(text, symbols={"g": g})["f"]((3, 4)) == 4


def test_a_struct_that_both_rules_pass_alike_is_not_refused(native):
    text = "declare { i64, i64 } @ldiv(i64, i64)\ndefine { i64, i64 } @f() {"
    text += "%r = call { i64, i64 } @ldiv(i64 17, i64 5)  ret { i64, i64 } %r }"
    assert native(text)["f"]() == (3, 2)


def test_a_struct_among_the_extra_arguments_is_refused(native):
    text = """declare i32 @printf(ptr, ...)
    define void @f() { call i32 (ptr, ...) @printf(ptr null, { i32, i32 } zeroinitializer)  ret void }"""
    with pytest.raises(irpy.UnsupportedError, match="argument 2"):
        native(text)


@pytest.mark.parametrize("backend", ["cranelift", "llvm"])
def test_an_object_file_refuses_such_imports_and_exports(backend, tmp_path):
    def emit(text):
        irpy.emit_object(irpy.parse(text), tmp_path / "out.o", backend=backend)

    export = "define void @f({ i32, i32 } %x) { ret void }"
    hidden = export.replace("define", "define internal")
    for text, advice in [
        (export, "c_entry"),
        (hidden + "@a = alias void ({ i32, i32 }), ptr @f", "c_entry"),
        ("declare void @g([2 x i32])\n@p = global ptr @g", 'abi="c"'),
    ]:
        with pytest.raises(irpy.UnsupportedError, match=advice):
            emit(text)
        assert not (tmp_path / "out.o").exists()
    for text in (
        hidden,
        export + '!llvm.ident = !{!0}\n!0 = !{!"clang"}',
        "declare void @unused({ i8, i8 })",
    ):
        emit(text)


@pytest.mark.parametrize("checked", [True, False])
@pytest.mark.parametrize(
    ("ty", "value"),
    [
        ("{ i32, i32 }", (1, -2)),
        ("{ float, float, i8 }", (1.5, 2.5, 3)),
        ("{ [2 x [2 x float]] }", (((1.0, 2.0), (3.0, 4.0)),)),
        ("{ double, { i64, [3 x i16] } }", (0.5, (7, (1, 2, 3)))),
    ],
)
def test_a_pointer_takes_and_returns_structs_by_value(build, checked, ty, value):
    m = irpy.parse(f"""define void @copy(ptr sret({ty}) %out, ptr byval({ty}) %in) {{
      %x = load {ty}, ptr %in  store {ty} %x, ptr %out  ret void }}""")
    m.function("copy").c_entry("copy_entry")
    identity(ty, m)[1].c_entry("entry")

    def plain(it):
        if isinstance(it, ctypes.Structure):
            return tuple(plain(getattr(it, name)) for name, _ in it._fields_)
        return tuple(map(plain, it)) if isinstance(it, ctypes.Array) else it

    program = build(str(m), checked=checked)
    for name in ("copy", "copy_entry", "entry"):
        assert plain(program[name].pointer(value)) == value


@pytest.mark.parametrize("words", [3, 4])
def test_a_pointer_keeps_the_alignment_that_byval_promises(build, words):
    ty = "{ " + ", ".join(["i64"] * words) + " }"
    pointer = build(f"""define i64 @f({"i64, " * 7} ptr byval({ty}) align 16 %p) {{
      %both = load <2 x i64>, ptr %p, align 16  %r = extractelement <2 x i64> %both, i32 1  ret i64 %r }}""")
    assert pointer["f"].pointer(*range(7), tuple(range(10, 10 + words))) == 11


def test_a_result_is_stored_at_no_more_than_its_stated_alignment(native):
    f = native("""define void @f(ptr sret(<4 x i32>) align 1 %out, <3 x i8> %odd, <4 x i32> %x) {
      store <4 x i32> %x, ptr %out, align 1  ret void }""")["f"]
    data = bytearray(17)
    f(memoryview(data)[1:], (0, 0, 0), (1, 2, 3, 4))
    assert struct.unpack("4i", data[1:]) == (1, 2, 3, 4)


def test_a_pointer_takes_a_structure_of_the_same_layout_only(build):
    m, same = identity("{ i32, float }")
    same.c_entry("entry")
    pointer = build(m)["entry"].pointer
    assert pointer(structure(ctypes.c_uint, ctypes.c_float)(3, 0.5)).f1 == 0.5
    with pytest.raises(ctypes.ArgumentError):
        pointer(structure(ctypes.c_float, ctypes.c_int)())


@pytest.mark.parametrize("ty", ["<{ i8, i32 }>", "{ half }", "i128", "<4 x float>", "{}"])
def test_a_pointer_that_ctypes_would_call_wrongly_is_only_an_address(native, ty):
    m, same = identity(ty)
    same.c_entry("entry")
    pointer = native(m)["entry"].pointer
    assert ctypes.cast(pointer, ctypes.c_void_p).value
    with pytest.raises(irpy.UnsupportedError, match="only C can call"):
        pointer(0)


def test_a_trap_behind_a_pointer_gives_a_struct_of_zeros(build):
    pointer = build("""define void @f(ptr sret({ i64, i64, i64 }) %out, i64 %x) {
      store { i64, i64, i64 } { i64 1, i64 2, i64 3 }, ptr %out
      %r = udiv i64 8, %x  store i64 %r, ptr %out  ret void }""")["f"].pointer
    results = []
    # No Python code runs between the two calls, so the trap waits for both.
    with pytest.raises(irpy.Trap):
        results.extend(map(pointer, [0, 2]))
    assert [struct.unpack("3q", it) for it in results] == [(0, 0, 0), (4, 2, 3)]


def test_the_pointer_of_a_byval_function_serves_a_c_declaration(native):
    g = native("define i32 @g(ptr byval({ i32, i32 }) %p) { %r = load i32, ptr %p  ret i32 %r }")["g"]
    m = irpy.Module()
    ty = m.context.function_type(m.context.i32, [m.context.struct_type([m.context.i32] * 2)])
    forwarding(m, "f", m.declare("g", ty, abi="c"), ty)
    assert native(m, symbols={"g": g.pointer})["f"]((5, 6)) == 5


INT, LONG, DOUBLE, ADDRESS = ctypes.c_int, ctypes.c_int64, ctypes.c_double, ctypes.c_void_p
PAIR, TRIPLE = structure(INT, INT), structure(LONG, LONG, LONG)


class BitFields(ctypes.Structure):
    _fields_ = (("low", INT, 3), ("high", INT, 3), ("rest", DOUBLE))


@on_x86
@pytest.mark.parametrize(
    ("declaration", "prototype", "fits"),
    [
        ("float @g(float)", (DOUBLE, DOUBLE), False),
        ("i32 @g(i64)", (INT, INT), False),
        ("i32 @g(i32)", (None, INT), False),
        ("i32 @g(i32)", (INT, INT, INT), False),
        ("i32 @g(i32, i32)", (INT, INT), False),
        ("i32 @g(ptr)", (INT, DOUBLE), False),
        ("i32 @g(ptr)", (INT, TRIPLE), False),
        ("i32 @g(ptr byval([3 x i64]))", (INT, ADDRESS), False),
        ("double @g()", (PAIR,), False),
        ("i32 @g(ptr, i1)", (ctypes.c_uint, ctypes.POINTER(INT), ctypes.c_bool), True),
        ("i32 @g(ptr, ...)", (INT, ctypes.c_char_p, DOUBLE), True),
        ("i64 @g(i64)", (PAIR, PAIR), True),
        ("void @g(ptr sret([3 x i64]), ptr byval([3 x i64]))", (TRIPLE, TRIPLE), True),
        ("{ double, i32 } @g(double, i32)", (structure(DOUBLE, INT),) * 2, True),
    ],
)
def test_a_ctypes_function_is_checked_against_the_declaration(declaration, prototype, fits):
    m, symbols = irpy.parse(f"declare {declaration}"), {"g": ctypes.CFUNCTYPE(*prototype)(1)}
    if fits:
        assert not list(irpy.compile(m, symbols=symbols))
    else:
        with pytest.raises(irpy.LinkError, match="@g is declared as .* a ctypes function of type"):
            irpy.compile(m, symbols=symbols)


def test_a_ctypes_function_is_checked_against_the_c_signature(native):
    m = irpy.Module()
    ctx = m.context
    ty = ctx.function_type(ctx.double, [ctx.struct_type([ctx.array_type(ctx.float, 2)])])
    forwarding(m, "f", m.declare("g", ty, abi="c"), ty)
    right = ctypes.CFUNCTYPE(DOUBLE, structure(ctypes.c_float, ctypes.c_float))(lambda it: it.m0 - it.m1)
    assert native(m, symbols={"g": right})["f"](((5.0, 1.5),)) == 3.5
    with pytest.raises(irpy.LinkError):
        native(m, symbols={"g": ctypes.CFUNCTYPE(DOUBLE, structure(DOUBLE))(lambda it: 0.0)})


def test_a_library_function_that_was_told_no_types_fits_any_declaration(native):
    assert native(calling("i64", "i64"), symbols={"g": ctypes.CDLL(None).labs})["f"](-(2**40)) == 2**40


@pytest.mark.parametrize(
    ("ty", "buffer", "fits"),
    [
        ("[2 x double]", array("q", [4, 4]), False),
        ("[0 x i32]", array("f", [4]), False),
        ("i64", array("i", [1, 2]), False),
        ("{ i64, double }", structure(DOUBLE, LONG)(), False),
        ("double", ctypes.pointer(LONG()), False),
        ("double", DOUBLE.__ctype_be__(), False),
        ("[2 x double]", array("d", [4, 4, 4]), True),
        ("[2 x double]", bytearray(16), True),
        ("[16 x i8]", array("d", [4, 4]), True),
        ("{ i32, i32 }", array("I", [1, 2]), True),
        ("{ i8, [7 x i8], ptr }", structure(ctypes.c_char, ADDRESS)(), True),
        ("double", ADDRESS(8), True),
        ("{ i8, double }", BitFields(), True),
    ],
)
def test_a_buffer_is_checked_against_the_declaration(ty, buffer, fits):
    m = irpy.parse(f"@g = external global {ty}")
    if fits:
        assert not list(irpy.compile(m, symbols={"g": buffer}))
    else:
        with pytest.raises(irpy.LinkError, match="@g is declared as .* a buffer of format"):
            irpy.compile(m, symbols={"g": buffer})


@pytest.mark.parametrize(
    "ctype", [ctypes.POINTER(INT), ctypes.POINTER(PAIR), ADDRESS, ctypes.c_wchar_p, ctypes.CFUNCTYPE(None)]
)
def test_a_reference_to_a_pointer_points_to_a_ptr(native, ctype):
    m = irpy.parse("define ptr @f(ptr %p) { %r = load ptr, ptr %p  ret ptr %r }")
    m.function("f").args[0].buffer_type = m.context.ptr
    f, held = native(m)["f"], ctypes.cast(4096, ctype)
    assert f(ctypes.byref(held)).value == f(ctypes.pointer(held)).value == 4096
    m.function("f").args[0].buffer_type = m.context.i32
    with pytest.raises(irpy.IRTypeError):
        native(m)["f"](ctypes.byref(held))

"""What LLVM's objects ask of the loader."""

import ctypes
import math
import pickle
import platform
import struct

import llvmlite.binding as llvm
import pytest
from program_tools import CALLER, adder, build, shared_library

import irpy

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="written for x86-64")


@pytest.fixture(params=[0, 2], ids=["O0", "O2"])
def load(request):
    """Compiles with LLVM, and gives a copy that has been through a pickle."""
    return lambda text, **options: pickle.loads(
        pickle.dumps(build(text, "llvm", opt_level=request.param, **options))
    )


def test_a_coroutine_is_resumed_from_python(load):
    program = load("""
        declare ptr @malloc(i64)
        declare void @free(ptr)
        @last = global i32 0
        define ptr @countdown(i32 %from) presplitcoroutine {
        start:
          %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
          %bytes = call i64 @llvm.coro.size.i64()
          %block = call ptr @malloc(i64 %bytes)
          %self = call ptr @llvm.coro.begin(token %id, ptr %block)
          br label %step
        step:
          %old = phi i32 [ %from, %start ], [ %n, %step ]
          %n = sub i32 %old, 1
          %part = sdiv i32 12, %n
          store i32 %part, ptr @last
          %why = call i8 @llvm.coro.suspend(token none, i1 false)
          switch i8 %why, label %out [ i8 0, label %step  i8 1, label %clean ]
        clean:
          %gone = call ptr @llvm.coro.free(token %id, ptr %self)
          call void @free(ptr %gone)
          br label %out
        out:
          call void @llvm.coro.end(ptr %self, i1 false, token none)
          ret ptr %self
        }
        define i32 @next(ptr %it) { call void @llvm.coro.resume(ptr %it)  %r = load i32, ptr @last  ret i32 %r }
        define void @close(ptr %it) { call void @llvm.coro.destroy(ptr %it)  ret void }""")
    short, long = program["countdown"](3), program["countdown"](7)
    assert [program["next"](it) for it in (long, short, long)] == [2, 12, 3]
    with pytest.raises(irpy.Trap, match="division by zero"):
        program["next"](short)
    program["close"](long)


@pytest.mark.parametrize("linkage", ["", "internal"])
def test_an_ifunc_is_resolved_once_for_calls_and_addresses(load, linkage):
    program = load(f"""
        @asked = global i32 0
        @slot = global ptr @g
        @g = {linkage} ifunc i64 (i64), ptr @choose
        {adder(5, "chosen")}
        define internal ptr @choose() {{ atomicrmw add ptr @asked, i32 1 monotonic  ret ptr @chosen }}
        define i64 @f(i64 %x) {{
          %y = call i64 @g(i64 %x)  %p = load volatile ptr, ptr @slot  %r = call i64 %p(i64 %y)  ret i64 %r }}""")
    assert (program["f"](1), program["f"](2), program.globals["asked"]) == (11, 12, 1)


@on_x86
def test_assembly_names_the_modules_symbols(load):
    program = load(r"""
        module asm ".text"
        module asm ".globl from_asm"
        module asm "from_asm: movq seed(%rip), %rdi; jmp bump"
        module asm ".data"
        module asm ".globl datum"
        module asm "datum: .quad 300"
        @seed = global i64 20
        @datum = external global i64
        declare i64 @from_asm()
        define i64 @bump(i64 %x) { %r = add i64 %x, 1  ret i64 %r }
        define i64 @f() { %x = call i64 @from_asm()  %y = load i64, ptr @datum  %r = add i64 %x, %y  ret i64 %r }
        define i64 @inline() { %r = call i64 asm sideeffect "movq seed(%rip), $0", "=r"()  ret i64 %r }""")
    program.globals["seed"] = 40
    assert (program["f"](), program["inline"]()) == (341, 40)


@on_x86
def test_assembly_calls_the_c_library_and_the_given_symbols(load):
    call = """
        declare i64 @{0}(i64)
        define i64 @call_{0}(i64 %x) {{
          %r = call i64 asm sideeffect alignstack "call {0}@PLT", "={{rax}},{{rdi}},~{{rcx}},~{{rdx}},~{{rsi}},~{{r8}},~{{r9}},~{{r10}},~{{r11}},~{{memory}}"(i64 %x)
          ret i64 %r }}""".format
    program = load(call("labs") + call("g"), symbols={"g": build(adder(1), checked=False)["f"]})
    assert (program["call_labs"](-4), program["call_g"](-4)) == (4, -3)


def test_floats_and_integers_that_need_routines(load):
    round_trip = "define double @via_{0}(double %x) {{ %n = fptrunc double %x to {0}  %m = fadd {0} %n, %n  %r = fpext {0} %m to double  ret double %r }}"
    program = load(
        round_trip.format("half")
        + round_trip.format("bfloat")
        + """
        define double @quad(double %x) {
          %w = fpext double %x to fp128  %one = fpext double 1.0 to fp128
          %s = fadd fp128 %w, %one  %d = fsub fp128 %s, %one  %r = fptrunc fp128 %d to double  ret double %r }
        define bfloat @quad_to_bfloat(i128 %n) { %w = sitofp i128 %n to fp128  %r = fptrunc fp128 %w to bfloat  ret bfloat %r }
        define i128 @divide(i128 %a, i128 %b) { %r = sdiv i128 %a, %b  ret i128 %r }
        define double @power(double %x, i32 %n) { %r = call double @llvm.powi(double %x, i32 %n)  ret double %r }"""
    )
    assert program["via_half"](0.1) == 2 * struct.unpack("e", struct.pack("e", 0.1))[0]
    # Just over a tie, which rounding twice would lose; a tie; a subnormal number.
    inputs = [1 + 2**-8 + 2**-40, 1 + 2**-8, 2.0**-130, math.inf]
    assert [program["via_bfloat"](x) for x in inputs] == [2 + 2**-6, 2, 2.0**-129, math.inf]
    assert program["quad"](2.0**-100) == 2.0**-100
    assert program["quad_to_bfloat"](2**100 + 2**92 + 1) == 2.0**100 + 2.0**93
    assert (program["divide"](-(3**70), 3**30), program["power"](2.0, -3)) == (-(3**40), 0.125)


@pytest.mark.parametrize("linkage", ["weak", "weak_odr", "linkonce", "linkonce_odr", "common"])
def test_each_program_has_its_own_weak_symbols(generator, linkage):
    text = f"""
        @n = {linkage} global i32 0
        @absent = extern_weak global i8
        @other_name = weak alias i32, ptr @n
        declare extern_weak i64 @labs(i64)
        define {linkage.replace("common", "weak")} i32 @f() {{ %r = atomicrmw add ptr @other_name, i32 1 monotonic  ret i32 %r }}
        define i1 @has_absent() {{ %r = icmp ne ptr @absent, null  ret i1 %r }}
        define i1 @has_labs() {{ %r = icmp ne ptr @labs, null  ret i1 %r }}"""
    if linkage == "common":
        text = text.replace("@other_name = weak alias i32, ptr @n", "").replace("@other_name", "@n")
    first, second = build(text, generator), build(text, generator, symbols={"absent": bytearray(1)})
    assert [first["f"](), first["f"](), second["f"](), first.globals["n"]] == [0, 1, 0, 2]
    assert (first["has_absent"](), second["has_absent"](), first["has_labs"]()) == (False, True, True)


@pytest.mark.parametrize("visibility", ["hidden", "protected", "dso_local"])
def test_a_declaration_that_claims_to_be_near_may_be_far(generator, visibility):
    text = f"""
        @far = external {visibility} global i64
        declare {visibility} i64 @labs(i64)
        define i64 @f() {{ %x = load i64, ptr @far  %r = call i64 @labs(i64 %x)  ret i64 %r }}
        !llvm.module.flags = !{{!0}}
        !0 = !{{i32 7, !"PIE Level", i32 2}}"""
    assert build(text, generator, symbols={"far": ctypes.c_int64(-9)})["f"]() == 9


@pytest.mark.parametrize(
    ("layout", "ty"),
    [
        ("E", "i32"),
        ("e-p:32:32", "ptr"),
        ("e-i64:32", "{ i8, i64 }"),
        ("e-i64:64-f64:32", "{ i8, double }"),
        ("e-i64:64-i16:64", "[2 x i16]"),
        ("e-i64:64-a:128", "[2 x { i8 }]"),
        ("e-i64:64-v128:32", "{ i8, <4 x i32> }"),
    ],
)
def test_a_layout_that_llvm_would_not_follow_is_refused(layout, ty):
    text = f"""target datalayout = "{layout}"
        define ptr @f(ptr %p) {{ %r = getelementptr {ty}, ptr %p, i64 1  ret ptr %r }}"""
    with pytest.raises(irpy.UnsupportedError, match="layout"):
        build(text, "llvm")


def test_given_symbols_with_the_c_librarys_names(generator):
    text = """
        declare i64 @strlen(ptr)
        declare double @sqrt(double)
        declare ptr @memset(ptr, i32, i64)
        @word = constant [3 x i8] c"ab\\00"
        define i64 @length() { %r = call i64 @strlen(ptr @word)  ret i64 %r }
        define double @root() { %r = call double @sqrt(double 4.0)  ret double %r }
        define void @theirs(ptr %p, i64 %n) { call ptr @memset(ptr %p, i32 1, i64 %n)  ret void }
        define void @llvms(ptr %p, i64 %n) { call void @llvm.memset(ptr %p, i8 1, i64 %n, i1 false)  ret void }"""
    own = build("""
        define i64 @strlen(ptr %p) { ret i64 77 }
        define double @sqrt(double %x) { ret double 8.0 }
        define ptr @memset(ptr %p, i32 %x, i64 %n) { ret ptr %p }""")
    addresses = {it: ctypes.cast(own[it].pointer, ctypes.c_void_p).value for it in own}
    foreign = {it: ctypes.CFUNCTYPE(None)(addresses[it]) for it in own}
    for symbols in (foreign, {it: own[it] for it in own}):
        program, data = build(text, generator, symbols=symbols), bytearray(4)
        program["theirs"](data, 4)
        program["llvms"](data, 2)
        assert (program["length"](), program["root"](), data) == (77, 8.0, b"\1\1\0\0")


def test_libraries_are_searched_in_order_and_before_what_they_need(generator, tmp_path):
    one, two = (shared_library(tmp_path / f"{n}.so", f"long labs(long x) {{ return {n}; }}") for n in (1, 2))
    needs_libc = shared_library(tmp_path / "c.so", "int getpid(void); int id(void) { return getpid(); }")
    needs_one = shared_library(tmp_path / "d.so", "long labs(long); long h(void) { return labs(0); }", one)
    orders = [
        [one, two],
        [two, one],
        [needs_libc, two],
        [needs_one, two],
        [needs_libc, needs_one],
        [needs_libc],
    ]
    text = CALLER.replace("@g", "@labs")
    assert [build(text, generator, libraries=it)["f"](-9) for it in orders] == [1, 2, 2, 2, 1, 9]
    assert build(text, generator, libraries=[one], symbols={"labs": lambda x: 3})["f"](0) == 3


def test_irpy_claims_only_features_that_llvm_finds():
    found = {name for name, is_present in llvm.get_host_cpu_features().items() if is_present}
    assert set() < set(irpy._core._host_features()) <= found

"""Symbols, libraries, callbacks and `.pointer`."""

import ctypes
import gc
import math
import sys
import threading
import weakref
import zlib

import numpy as np
import pytest

import irpy

CALLER = "declare i64 @g(i64)  define i64 @f(i64 %x) { %r = call i64 @g(i64 %x)  ret i64 %r }"


def test_the_c_library(build):
    program = build("""
        declare double @cos(double)
        declare i64 @strlen(ptr)
        define double @f(double %x) { %r = call double @cos(double %x)  ret double %r }
        define i64 @length(ptr %s) { %r = call i64 @strlen(ptr %s)  ret i64 %r }""")
    assert program["f"](1) == math.cos(1) and program["length"](b"four\0") == 4


def test_printf(build, capfd):
    values = [("i32", -1), ("double", 2.5), ("i64", 1 << 40)] * 10
    form = "%d %.1f %ld " * 10
    arguments = ", ".join(f"{ty} {value}" for ty, value in values)
    program = build(f"""
        @form = constant [{len(form) + 1} x i8] c"{form}\\00"
        @short = constant [6 x i8] c"%.2f\\0A\\00"
        @print = global ptr @printf
        declare i32 @printf(ptr, ...)
        define void @f(double %x) {{
          call i32 (ptr, ...) @printf(ptr @form, {arguments})
          %p = load ptr, ptr @print
          call i32 (ptr, ...) %p(ptr @short, double %x)
          ret void
        }}""")
    program["f"](0.25)
    assert capfd.readouterr().out == f"-1 2.5 {1 << 40} " * 10 + "0.25\n"


def test_missing_symbols(build):
    with pytest.raises(irpy.LinkError, match="@g"):
        build(CALLER)
    with pytest.raises(irpy.LinkError, match="absent"):
        build("@absent = external global i8  @p = global ptr @absent")
    program = build("""
        declare void @unused()
        declare extern_weak void @optional()
        define ptr @f() { ret ptr @optional }""")
    assert program["f"]() is None


def test_symbols_are_private_to_their_program(build):
    programs = [build(CALLER, symbols={"g": lambda x, n=n: x + n}) for n in range(3)]
    assert [program["f"](10) for program in programs] == [10, 11, 12]
    with pytest.raises(irpy.LinkError):
        build(CALLER)


def test_two_programs_each_define_f(build):
    first, second = (build(f"define i32 @f() {{ ret i32 {n} }}") for n in (1, 2))
    assert (first["f"](), second["f"]()) == (1, 2)


def test_a_symbol_of_the_wrong_kind(build):
    with pytest.raises(irpy.LinkError, match="buffer"):
        build(CALLER, symbols={"g": bytearray(8)})
    with pytest.raises(irpy.LinkError, match="defines"):
        build(CALLER, symbols={"g": abs, "f": abs})
    text = "@t = external global [4 x i32]  define void @f() { store i32 1, ptr @t  ret void }"
    for wrong in (abs, bytearray(15), bytes(16)):
        with pytest.raises(irpy.LinkError, match="@t"):
            build(text, symbols={"t": wrong})


def test_a_buffer_as_a_global(build):
    text = "@t = external global [4 x i32]  define void @f() { store i32 7, ptr @t  ret void }"
    table = np.zeros(4, "int32")
    build(text, symbols={"t": table})["f"]()
    assert table.tolist() == [7, 0, 0, 0]


def test_ctypes_functions(native):
    assert native(CALLER, symbols={"g": ctypes.CDLL(None).labs})["f"](-5) == 5
    kind = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)
    f = native(CALLER, symbols={"g": kind(lambda x: x * 2)})["f"]
    gc.collect()
    assert f(21) == 42


def test_the_interpreter_runs_no_foreign_code():
    for options in ({"symbols": {"g": ctypes.CDLL(None).labs}}, {"libraries": ["libz.so.1"]}):
        with pytest.raises(irpy.UnsupportedError, match="callable"):
            irpy.compile(irpy.parse(CALLER), backend="interpreter", **options)


def test_libraries(native):
    with pytest.raises(irpy.LinkError, match="libabsent"):
        native("", libraries=["libabsent.so"])
    text = """
        declare i64 @adler32(i64, ptr readonly, i32)
        define i64 @f(ptr %p) { %r = call i64 @adler32(i64 1, ptr %p, i32 3)  ret i64 %r }"""
    assert native(text, libraries=["libz.so.1"])["f"](b"abc") == zlib.adler32(b"abc")


def test_callbacks_convert_like_calls(build):
    seen = []

    def g(*arguments):
        seen.append(arguments)
        return (1, 2.5, -3)

    text = """
        declare { i32, half, i128 } @g(i1, i8 zeroext, i8, <2 x float>, ptr)
        define { i32, half, i128 } @f() {
          %r = call { i32, half, i128 } @g(i1 1, i8 zeroext -1, i8 -1, <2 x float> splat (float 1.0), ptr null)
          ret { i32, half, i128 } %r
        }"""
    assert build(text, symbols={"g": g})["f"]() == (1, 2.5, -3)
    assert seen == [(True, 255, -1, (1.0, 1.0), None)]
    with pytest.raises(irpy.IRTypeError, match="@g"):
        build(CALLER, symbols={"g": lambda x: None})["f"](1)


def test_a_variadic_callback(build):
    seen = []
    text = """
        declare void @log(i32, ...)
        define void @f() {
          call void (i32, ...) @log(i32 1)
          call void (i32, ...) @log(i32 2, double 0.5, i64 3)
          ret void
        }"""
    build(text, symbols={"log": lambda *arguments: seen.append(arguments)})["f"]()
    assert seen == [(1,), (2, 0.5, 3)]


@pytest.mark.parametrize("release_gil", [False, True])
@pytest.mark.parametrize("error", [ZeroDivisionError("mine"), KeyboardInterrupt()])
def test_an_exception_in_a_callback_reaches_the_caller(build, error, release_gil):
    def g(x):
        if x == 0:
            raise error
        return f(x - 1) if x < 5 else x

    f = build(CALLER, symbols={"g": g}, release_gil=release_gil)["f"]
    with pytest.raises(type(error)) as caught:
        f(3)
    assert caught.value is error and f(9) == 9


def test_endless_recursion_through_a_callback(build):
    f = build(CALLER, symbols={"g": lambda x: f(x)})["f"]
    with pytest.raises((RecursionError, irpy.Trap)):
        f(1)


def test_a_program_in_a_cycle_is_collected(build):
    class Owner:
        def g(self, x):
            return x

    owner = Owner()
    owner.f = build(CALLER, symbols={"g": owner.g})["f"]
    alive = weakref.ref(owner)
    del owner
    gc.collect()
    assert alive() is None


def test_constructors_run_in_order_of_priority(build):
    step = """define internal void @c{0}() {{
        %x = load i32, ptr @n  %y = mul i32 %x, 10  %z = add i32 %y, {0}
        store i32 %z, ptr @n  ret void }}"""
    entry = "{{ i32, ptr, ptr }} {{ i32 {}, ptr @c{}, ptr null }}".format
    program = build(f"""
        @n = global i32 0
        @llvm.global_ctors = appending global [3 x {{ i32, ptr, ptr }}]
            [{entry(200, 2)}, {entry(200, 3)}, {entry(100, 1)}]
        {step.format(1)} {step.format(2)} {step.format(3)}""")
    assert program.globals["n"] == 123


def test_destructors_and_atexit_run_when_the_program_goes(native):
    seen = []
    text = """
        @llvm.global_dtors = appending global [1 x { i32, ptr, ptr }]
            [{ i32, ptr, ptr } { i32 1, ptr @last, ptr null }]
        declare void @note(i32)
        declare i32 @atexit(ptr)
        define internal void @last() { call void @note(i32 2)  ret void }
        define internal void @first() { call void @note(i32 1)  ret void }
        define void @f() { call i32 @atexit(ptr @first)  ret void }"""
    program = native(text, symbols={"note": seen.append})
    program["f"]()
    assert seen == []
    del program
    assert seen == [1, 2]


def test_release_gil_lets_another_thread_run(native):
    text = """define void @wait(ptr %flags) {
        store atomic i8 1, ptr %flags seq_cst, align 1
        %go = getelementptr i8, ptr %flags, i64 1
        br label %spin
      spin:
        %x = load atomic i8, ptr %go seq_cst, align 1
        %set = icmp ne i8 %x, 0
        br i1 %set, label %done, label %spin
      done:
        ret void }"""
    flags = bytearray(2)
    thread = threading.Thread(target=native(text, release_gil=True)["wait"], args=(flags,))
    thread.start()
    while not flags[0]:
        thread.join(0.001)
    flags[1] = 1
    thread.join(10)
    assert not thread.is_alive()


SQUARE = "define double @f(double %x) { %r = fmul double %x, %x  ret double %r }"


def test_pointer_keeps_the_code_alive(build):
    pointer = build(SQUARE)["f"].pointer
    gc.collect()
    assert pointer(3) == 9


def test_pointer_in_scipy(build):
    scipy = pytest.importorskip("scipy")
    function = scipy.LowLevelCallable(build(SQUARE)["f"].pointer)
    assert scipy.integrate.quad(function, 0, 3)[0] == pytest.approx(9)


def test_pointer_in_numba():
    numba = pytest.importorskip("numba")
    pointer = irpy.compile(irpy.parse(SQUARE))["f"].pointer
    assert numba.njit(lambda x: pointer(x) + 1)(3.0) == 10


def test_a_trap_behind_a_pointer_is_raised(build):
    pointer = build("define i32 @f(i32 %x) { %r = udiv i32 8, %x  ret i32 %r }")["f"].pointer
    with pytest.raises(irpy.Trap, match="division by zero"):
        pointer(0)
    assert pointer(2) == 4


def test_pointer_refuses_what_c_cannot_pass():
    program = irpy.compile(irpy.parse("define void @f({ i8, i8 } %x) { ret void }"))
    with pytest.raises(irpy.UnsupportedError, match="ctypes"):
        _ = program["f"].pointer


def test_a_large_global_among_many_programs(build):
    small = irpy.parse("@n = global i32 5  define i32 @f() { %x = load i32, ptr @n  ret i32 %x }")
    programs = [build(small) for _ in range(20)]
    large = build("""
        @big = global [3000000000 x i8] zeroinitializer
        @after = global i8 2
        define i8 @f(i64 %i) {
          %p = getelementptr i8, ptr @big, i64 %i
          %x = load i8, ptr @after
          store i8 %x, ptr %p
          %y = load volatile i8, ptr %p
          ret i8 %y
        }""")
    assert large["f"](2_999_999_999) == 2
    assert [program["f"]() for program in programs] == [5] * 20


def test_a_function_named_as_in_the_c_library_is_still_the_users(build):
    program = build(
        """
        declare double @sin(double)
        define double @fmod(double %a, double %b) { ret double 42.0 }
        define double @given() { %r = call double @sin(double 0.0)  ret double %r }
        define double @remainder_of(double %a) { %r = frem double %a, 3.0  ret double %r }""",
        symbols={"sin": lambda x: 42.0},
    )
    assert (program["given"](), program["remainder_of"](7.0), program["fmod"](7.0, 3.0)) == (42.0, 1.0, 42.0)


def test_a_module_without_a_layout_is_for_this_machine(build):
    m = irpy.parse("""
        define i64 @f(ptr %p) {
          %field = getelementptr {i32, i64}, ptr %p, i32 0, i32 1
          %r = load i64, ptr %field
          ret i64 %r
        }""")
    data = memoryview(bytearray(range(16)))
    wanted = data.cast("q")[1]
    assert build(m)["f"](data) == wanted
    irpy.optimize(m)
    assert build(m)["f"](data) == wanted


def test_the_llvm_tier_refuses_a_layout_that_it_would_change():
    m = irpy.parse('target datalayout = "e-i64:64"\n@g = global {i8, i128} zeroinitializer')
    with pytest.raises(irpy.UnsupportedError, match="layout"):
        irpy.compile(m, backend="llvm")


def test_a_trap_ends_a_thread_that_the_program_started(native, monkeypatch):
    reports = []
    monkeypatch.setattr(sys, "unraisablehook", lambda report: reports.append(report.exc_value))
    work = native("define i64 @work(i64 %x) { %r = udiv i64 8, %x  ret i64 %r }")["work"]
    text = """
        declare i32 @pthread_create(ptr, ptr, ptr, i64)
        declare i32 @pthread_join(i64, ptr)
        declare i64 @work(i64)
        define i64 @f(i64 %x) {
          %slot = alloca i64
          call i32 @pthread_create(ptr %slot, ptr null, ptr @work, i64 %x)
          %thread = load i64, ptr %slot
          call i32 @pthread_join(i64 %thread, ptr %slot)
          %r = load i64, ptr %slot
          ret i64 %r
        }"""
    f = native(text, symbols={"work": work.pointer})["f"]
    assert (f(2), f(0)) == (4, 0)
    threading.Event().wait(0.01)
    assert [type(report) for report in reports] == [irpy.Trap]


def test_an_unchecked_caller_keeps_a_pure_call_that_traps(native):
    g = native("define i64 @g(i64 %x) { %r = udiv i64 8, %x  ret i64 %r }")["g"]
    text = """
        declare i64 @g(i64) memory(none) willreturn nounwind
        define i64 @f(i64 %x) { %unused = call i64 @g(i64 %x)  ret i64 7 }"""
    with pytest.raises(irpy.Trap):
        native(text, symbols={"g": g}, checked=False)["f"](0)


def test_an_alias_of_a_large_variable(native):
    program = native("""
        @large = global [70000000 x i8] zeroinitializer
        @second = alias i8, ptr getelementptr (i8, ptr @large, i64 1)
        define i8 @f() { store i8 3, ptr @second  %r = load volatile i8, ptr getelementptr (i8, ptr @large, i64 1)  ret i8 %r }""")
    assert program["f"]() == 3


def test_each_functions_assembly_is_its_own(native):
    program = native('define i32 @f() { ret i32 11111 }  define i32 @"g h"() { ret i32 22222 }')
    shown = [
        [str(n) in it or hex(n) in it for n in (11111, 22222)]
        for it in (program["f"].assembly, program["g h"].assembly)
    ]
    assert shown == [[True, False], [False, True]]

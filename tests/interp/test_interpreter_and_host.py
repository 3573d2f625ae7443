"""Buffers, callbacks, threads, Ctrl-C and `irpy run`."""

import array
import ctypes
import pickle
import signal
import threading

import pytest
from interpreting import function, load

import irpy
from irpy.cli import main

STORE_AT = ("void (ptr %p, i64 %i)", "%q = getelementptr i32, ptr %p, i64 %i; store i32 7, ptr %q; ret void")


def test_a_buffer_has_its_bounds():
    store, whole = function(*STORE_AT), array.array("i", [0] * 6)
    view = memoryview(whole)[2:4]
    store(view, 1)
    for index in (-1, 2):
        with pytest.raises(irpy.UndefinedBehavior, match="out of bounds"):
            store(view, index)
    assert list(whole) == [0, 0, 0, 7, 0, 0]


def test_a_foreign_pointer_reaches_nothing():
    target = ctypes.c_int(0)
    with pytest.raises(irpy.UndefinedBehavior):
        function(*STORE_AT)(ctypes.c_void_p(ctypes.addressof(target)), 0)
    assert target.value == 0


def test_overlapping_buffers_alias():
    f = function(
        "i8 (ptr %p, ptr %q)",
        "%r = getelementptr i8, ptr %p, i8 1; store i8 poison, ptr %r; %x = load i8, ptr %q; ret i8 %x",
    )
    buffer = memoryview(bytearray(4))
    assert f(buffer, buffer[1:]) is irpy.POISON


def test_a_stored_buffer_outlasts_its_call():
    program = load("""
        @kept = internal global ptr null
        define void @keep(ptr %p) { store ptr %p, ptr @kept  ret void }
        define i8 @use() { %p = load ptr, ptr @kept  %x = load i8, ptr %p  ret i8 %x }""")
    program["keep"](bytearray([9]))
    assert program["use"]() == 9


def test_a_returned_pointer_can_be_read_and_passed_back():
    program = load("""
        @text = internal global [3 x i8] c"hi\\00"
        define ptr @get() { ret ptr @text }
        define i8 @first(ptr %p) { %x = load i8, ptr %p  ret i8 %x }""")
    pointer = program["get"]()
    assert (ctypes.string_at(pointer), program["first"](pointer)) == (b"hi", ord("h"))


def test_callbacks_may_raise_and_call_back_in():
    def down(n):
        if n < 0:
            raise KeyError(n)
        return 0 if n == 0 else f(n - 1)

    f = function(
        "i32 (i32 %n)",
        "%x = call i32 @down(i32 %n); %r = add i32 %x, %n; ret i32 %r",
        "declare i32 @down(i32)",
        symbols={"down": down},
    )
    with pytest.raises(KeyError):
        f(-1)
    assert f(4) == 10


def test_threads_share_globals_and_atomics_hold():
    program = load("""
        @count = global i64 0
        define void @add() {
        entry:
          br label %loop
        loop:
          %i = phi i32 [0, %entry], [%j, %loop]
          atomicrmw add ptr @count, i64 1 seq_cst
          %j = add i32 %i, 1
          %more = icmp ult i32 %j, 20000
          br i1 %more, label %loop, label %done
        done:
          ret void
        }""")
    threads = [threading.Thread(target=program["add"]) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert program.globals["count"] == 80000


@pytest.mark.parametrize("work", ["", "call void @llvm.memset(ptr %p, i8 0, i64 50000000, i1 0);"])
def test_ctrl_c_stops_an_endless_loop(work):
    f = function("void ()", f"%p = alloca [50000000 x i8]; br label %loop; loop:; {work} br label %loop")
    timer = threading.Timer(0.1, signal.raise_signal, [signal.SIGINT])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            f()
    finally:
        signal.signal(signal.SIGINT, previous)


def test_poison_is_one_object_and_no_truth_value():
    assert pickle.loads(pickle.dumps(irpy.POISON)) is irpy.POISON
    with pytest.raises(irpy.IRTypeError):
        bool(irpy.POISON)


ECHO = """
declare i32 @puts(ptr)
define i32 @main(i32 %argc, ptr %argv) {
  %at = getelementptr ptr, ptr %argv, i32 2
  %word = load ptr, ptr %at
  call i32 @puts(ptr %word)
  ret i32 %argc
}"""


@pytest.mark.parametrize("backend", ["interpreter", "cranelift", "llvm"])
def test_irpy_run_passes_arguments_and_exits_with_the_result(backend, tmp_path, capfd):
    (tmp_path / "echo.ll").write_text(ECHO)
    assert main(["run", str(tmp_path / "echo.ll"), "--backend", backend, "--", "a", "-b c"]) == 3
    ctypes.CDLL(None).fflush(None)
    assert capfd.readouterr().out == "-b c\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [(ECHO, "out of bounds"), ("", "no function @main"), ("define i32 @main() { ret i32 poison }", "poison")],
)
def test_irpy_run_reports_faults(text, message, tmp_path, capsys):
    (tmp_path / "bad.ll").write_text(text)
    assert main(["run", str(tmp_path / "bad.ll"), "--backend", "interpreter"]) == 1
    assert message in capsys.readouterr().err

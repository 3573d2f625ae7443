"""What the files in `tests/ir/guards` cannot say about traps: threads, whole messages and options."""

import threading

import pytest

import irpy

RECURSION = """
@self = global ptr @indirect
define i64 @endless(i64 %n) { %r = call i64 @endless(i64 %n)  ret i64 %r }
define i64 @indirect(i64 %n) { %f = load ptr, ptr @self  %r = call i64 %f(i64 %n)  ret i64 %r }
define i64 @depth(i64 %n) {
  %done = icmp eq i64 %n, 0
  br i1 %done, label %stop, label %go
stop:
  ret i64 0
go:
  %m = sub i64 %n, 1
  %d = call i64 @depth(i64 %m)
  %r = add i64 %d, 1
  ret i64 %r
}
"""


@pytest.mark.parametrize("stack_size", [1 << 17, 1 << 20, 1 << 24])
def test_stack_overflow_on_threads(native, stack_size):
    program = native(RECURSION, release_gil=True)
    results = []

    def work():
        for name in ("endless", "indirect") * 3:
            try:
                program[name](1)
            except irpy.Trap:
                results.append(program["depth"](100))

    usual = threading.stack_size(stack_size)
    try:
        threads = [threading.Thread(target=work) for _ in range(4)]
        for thread in threads:
            thread.start()
    finally:
        threading.stack_size(usual)
    for thread in threads:
        thread.join()
    assert results == [100] * 24


def test_a_long_chain_of_frames_overflows_too(cranelift):
    link = """define void @f{0}() noinline {{
        %p = alloca [4000 x i8]
        store volatile i8 0, ptr %p
        call void @f{1}()
        store volatile i8 0, ptr %p
        ret void }}"""
    text = "".join(link.format(i, i + 1) for i in range(300)) + "define void @f300() { ret void }"
    first, raised = cranelift(text)["f0"], []
    usual = threading.stack_size(1 << 19)
    try:
        thread = threading.Thread(target=lambda: raised.append(pytest.raises(irpy.Trap, first)))
        thread.start()
    finally:
        threading.stack_size(usual)
    thread.join()
    assert raised and first() is None


def test_a_trap_names_the_instruction(native):
    f = native("define i32 @half(i32 %n) { %q = udiv i32 100, %n  ret i32 %q }")["half"]
    with pytest.raises(irpy.Trap, match=r"division by zero in @half: %q = udiv i32 100, %n"):
        f(0)


def test_a_trap_names_the_line_that_built_it(build):
    ctx = irpy.Context(origins=True)
    module = irpy.Module("m", context=ctx)
    f = module.add_function("f", ctx.function_type(ctx.i32, [ctx.i32]))
    b = irpy.Builder(f.add_block("entry"))
    b.ret(b.sdiv(100, f.args[0]))
    line = test_a_trap_names_the_line_that_built_it.__code__.co_firstlineno + 5
    with pytest.raises(irpy.Trap, match=f"test_traps.py:{line}"):
        build(module)["f"](0)


def test_exit_leaves_python_running(build):
    program = build("declare void @exit(i32)  define void @f() { call void @exit(i32 3)  unreachable }")
    with pytest.raises(SystemExit, match="3"):
        program["f"]()


def test_unchecked_code_still_computes(native):
    text = "define i32 @f(i32 %a, i32 %b) { %r = sdiv i32 %a, %b  ret i32 %r }"
    assert native(text, checked=False)["f"](-7, 2) == -3

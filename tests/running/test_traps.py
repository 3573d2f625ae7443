"""Guards turn what would kill the process into `Trap`, and the program can be called again."""

import threading

import pytest

import irpy


@pytest.mark.parametrize("bits", [7, 8, 32, 64, 128, 200])
@pytest.mark.parametrize("opcode", ["udiv", "sdiv", "urem", "srem"])
def test_division(build, opcode, bits):
    ty = f"i{bits}"
    f = build(f"define {ty} @f({ty} %a, {ty} %b) {{ %r = {opcode} {ty} %a, %b ret {ty} %r }}")["f"]
    with pytest.raises(irpy.Trap, match="zero"):
        f(50, 0)
    if opcode[0] == "s":
        with pytest.raises(irpy.Trap, match="overflow"):
            f(-(1 << bits - 1), -1)
    assert f(50, 7) == (7 if "div" in opcode else 1)


@pytest.mark.parametrize(
    "body",
    [
        "%r = sdiv i32 100, 0  ret void",
        "%r = udiv i32 100, %zero  ret void",
        "%r = srem i8 -128, -1  ret void",
        "%v = insertelement <4 x i32> splat (i32 1), i32 %zero, i32 2  %r = udiv <4 x i32> %v, %v  ret void",
        "unreachable",
        "call void @llvm.trap()  ret void",
        "call void @pure(i32 %zero)  ret void",
    ],
)
def test_the_optimiser_keeps_traps(build, body):
    program = build(f"""
        declare void @llvm.trap()
        define void @pure(i32 %x) memory(none) willreturn nounwind {{ %r = udiv i32 1, %x ret void }}
        define void @f(i32 %zero) {{ {body} }}""")
    for _ in range(2):
        with pytest.raises(irpy.Trap):
            program["f"](0)


RECURSION = """
@self = global ptr @indirect
define i64 @endless(i64 %n) { %r = call i64 @endless(i64 %n)  ret i64 %r }
define i64 @ping(i64 %n) { %r = tail call i64 @pong(i64 %n)  ret i64 %r }
define i64 @pong(i64 %n) { %r = tail call i64 @ping(i64 %n)  ret i64 %r }
define i64 @indirect(i64 %n) { %f = load ptr, ptr @self  %r = call i64 %f(i64 %n)  ret i64 %r }
define i64 @large(i64 %n) {
  %p = alloca [1000000 x i8]
  store volatile i8 1, ptr %p
  %r = call i64 @large(i64 %n)
  store volatile i8 1, ptr %p
  ret i64 %r
}
define i64 @dynamic(i64 %n) {
  %p = alloca i64, i64 %n
  store volatile i64 1, ptr %p
  ret i64 %n
}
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


@pytest.mark.parametrize("name", ["endless", "ping", "indirect", "large", "dynamic"])
def test_stack_overflow(build, name):
    program = build(RECURSION)
    with pytest.raises(irpy.Trap, match="stack"):
        program[name](1 << 61)
    assert program["depth"](5000) == 5000
    assert program["dynamic"](1000) == 1000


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


def test_abort_and_exit_leave_python_running(build):
    program = build("""
        declare void @abort()
        declare void @exit(i32)
        define void @aborts() { call void @abort()  unreachable }
        define void @exits() { call void @exit(i32 3)  unreachable }""")
    with pytest.raises(irpy.Trap, match="abort"):
        program["aborts"]()
    with pytest.raises(SystemExit, match="3"):
        program["exits"]()


def test_unchecked_code_still_computes(native):
    text = "define i32 @f(i32 %a, i32 %b) { %r = sdiv i32 %a, %b  ret i32 %r }"
    assert native(text, checked=False)["f"](-7, 2) == -3

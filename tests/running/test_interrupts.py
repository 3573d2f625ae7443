"""Python's signal handlers run while native code does, and a loop that polls computes what it did."""

import _thread
import contextlib
import ctypes
import operator
import random
import signal
import threading

import pytest

import irpy

pytestmark = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX signals")


@contextlib.contextmanager
def handling(handler, every=0.005):
    """Calls `handler` whenever the process has worked for so long."""
    usual = signal.signal(signal.SIGVTALRM, handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, every, every)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, usual)


def assert_interrupted(function, *arguments):
    """By the third signal, so that the first two show that the code goes on polling."""
    signals = []

    def handler(number, frame):
        signals.append(number)
        if len(signals) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), handling(handler):
        function(*arguments)


COUNTED = """entry: br label %l
    l: %i = phi i64 [0, %entry], [%j, %l]  {}  %j = add i64 %i, {}  %c = icmp {} i64 %j, %n
    br i1 %c, label %l, label %x
    x: ret void"""
STORE = "store volatile i64 %i, ptr @g"
DOUBLING = "".join(
    f"define void @t{i}() noinline {{ call void @t{i + 1}()  call void @t{i + 1}()  ret void }}"
    for i in range(60)
)
ENDLESS = {
    "loop": "br label %l  l: br label %l",
    "counted": COUNTED.format(STORE, 1, "slt"),
    "missed bound": COUNTED.format(STORE, 3, "ne").replace("%j, %n", "%j, 100").replace("%i, 3", "%i, 8"),
    "no step": "%zero = and i64 %n, 1  br label %entry  " + COUNTED.format(STORE, "%zero", "ult"),
    "memset": COUNTED.format("call void @llvm.memset.p0.i64(ptr @big, i8 1, i64 4000000, i1 true)", 1, "ne"),
    "nest of small loops": "br label %l0 "
    + "".join(
        f"l{k}: %i{k} = phi i64 [0, %{f'l{k - 1}' if k else 0}], [%j{k}, %e{k}]  br label %l{k + 1} "
        for k in range(9)
    )
    + "l9: store volatile i64 0, ptr @g  br label %e8 "
    + "".join(
        f"e{k}: %j{k} = add i64 %i{k}, 1  %c{k} = icmp ult i64 %j{k}, 100"
        f"  br i1 %c{k}, label %l{k}, label %{f'e{k - 1}' if k else 'x'} "
        for k in range(9)
    )
    + "x: ret void",
    "short loops in a long one": """br label %o
        o: %k = phi i64 [0, %0], [%m, %e]  %few = and i64 %k, 4095  br label %l
        l: %i = phi i64 [0, %o], [%j, %l]  store volatile i64 %i, ptr @g  %j = add i64 %i, 1
           %c = icmp ult i64 %j, %few  br i1 %c, label %l, label %e
        e: %m = add i64 %k, 1  %d = icmp ult i64 %m, %n  br i1 %d, label %o, label %x
        x: ret void""",
    "irreducible": """%c = icmp eq i64 %n, 0  br i1 %c, label %a, label %b
        a: store volatile i64 1, ptr @g  br label %b
        b: store volatile i64 2, ptr @g  br label %a""",
    "indirectbr": """br label %a
        a: store volatile ptr blockaddress(@f, %a), ptr @g  %to = load volatile ptr, ptr @g
           indirectbr ptr %to, [label %a, label %x]
        x: ret void""",
    "musttail": "musttail call void @f(i64 %n)  ret void",
    "longjmp": "call i32 @_setjmp(ptr @big)  call void @longjmp(ptr @big, i32 1)  unreachable",
    "recursion": """%c = icmp ult i64 %n, 4611686018427387800  br i1 %c, label %x, label %go
        go: %m = sub i64 %n, 1  call void @f(i64 %m)  call void @f(i64 %m)  ret void
        x: store volatile i64 0, ptr @g  ret void""",
    "tree of calls": f"call void @t0()  ret void }} {DOUBLING} define void @t60() {{ store volatile i64 0, ptr @g  ret void",
}  # fmt: skip


def program_of(body):
    return f"""@g = global i64 0  @big = global [4000000 x i8] zeroinitializer, align 16
        declare i32 @_setjmp(ptr) returns_twice  declare void @longjmp(ptr, i32)
        define void @f(i64 %n) {{ {body} }}"""


@pytest.mark.parametrize("shape", ENDLESS)
def test_a_handler_stops(native, shape):
    f = native(program_of(ENDLESS[shape]))["f"]
    assert_interrupted(f, 2**62)
    assert_interrupted(f, 2**62)


@pytest.mark.parametrize("shape", ["loop", "recursion"])
def test_without_the_gil_through_a_pointer_and_in_a_linked_program(native, shape):
    text = program_of(ENDLESS[shape])
    assert_interrupted(native(text, release_gil=True)["f"], 2**62)
    f = native(text)["f"]
    assert_interrupted(f.pointer, 2**62)
    caller = "declare void @f(i64)  define void @g(i64 %n) { call void @f(i64 %n)  ret void }"
    assert_interrupted(native(caller, symbols={"f": f})["g"], 2**62)
    assert_interrupted(native(caller, symbols={"f": f.pointer})["g"], 2**62)


def test_foreign_code_that_calls_again_is_not_held_up(native):
    endless = native("define i32 @f(ptr %a, ptr %b) { br label %l  l: br label %l }")["f"].pointer
    assert_interrupted(ctypes.CDLL(None).qsort, (ctypes.c_int * 50)(), 50, 4, endless)


def test_interrupt_main(native):
    f = native(program_of(ENDLESS["loop"]), release_gil=True)["f"]
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, _thread.interrupt_main, [signal.SIGINT]).start()
        f(0)


def test_a_handler_that_returns_changes_no_register(native):
    """The loop has many live values, and ends when the handler says so."""
    names = range(12)
    phis = "".join(
        f"%i{k} = phi i64 [0, %0], [%j{k}, %l]  %x{k} = phi double [0.0, %0], [%y{k}, %l] " for k in names
    )
    steps = "".join(f"%j{k} = add i64 %i{k}, {k + 1}  %y{k} = fadd double %x{k}, {k + 1}.0 " for k in names)
    stores = "".join(
        f"%p{k} = getelementptr [2 x i64], ptr %out, i64 {k}  store i64 %j{k}, ptr %p{k}"
        f"  %q{k} = getelementptr i64, ptr %p{k}, i64 1  %z{k} = fptosi double %y{k} to i64  store i64 %z{k}, ptr %q{k} "
        for k in names
    )
    f = native(
        f"""define void @f(ptr %stop, ptr %out) {{ br label %l
        l: {phis} {steps}  %s = load volatile i8, ptr %stop  %c = icmp ult i8 %s, 5  br i1 %c, label %l, label %x
        x: {stores} ret void }}"""
    )["f"]
    stop, out = bytearray(1), (ctypes.c_int64 * 24)()
    with handling(lambda *_: operator.setitem(stop, 0, int(stop[0] * 1.0 + 1.0))):
        f(stop, out)
    assert list(out) == [out[0] * (k + 1) for k in names for _ in range(2)]


def test_only_the_main_thread_is_interrupted(native):
    text = """define i32 @f(ptr %stop) { br label %l
        l: %s = load volatile i8, ptr %stop  %c = icmp eq i8 %s, 0  br i1 %c, label %l, label %x
        x: ret i32 7 }"""
    f, stop, results = native(text, release_gil=True)["f"], bytearray(1), []
    thread = threading.Thread(target=lambda: results.append(f(stop)))
    thread.start()
    try:
        assert_interrupted(f, bytearray(1))
    finally:
        stop[0] = 1
        thread.join()
    assert results == [7]


def test_unchecked_code_has_no_polls():
    module = irpy.parse(program_of(ENDLESS["loop"]))
    assert "irpy.poll" in irpy.compile(module)["f"].assembly
    assert "irpy.poll" not in irpy.compile(module, checked=False)["f"].assembly


def test_llvm_still_vectorises_a_counted_loop():
    text = """define void @f(ptr %p, i64 %n) { br label %h
        h: %i = phi i64 [0, %0], [%j, %b]  %c = icmp slt i64 %i, %n  br i1 %c, label %b, label %x
        b: %q = getelementptr float, ptr %p, i64 %i  %v = load float, ptr %q  %w = fmul float %v, %v
           store float %w, ptr %q  %j = add nsw i64 %i, 1  br label %h
        x: ret void }"""
    code = irpy.compile(irpy.parse(text), backend="llvm")["f"].assembly
    assert "irpy.poll" in code and ("mulps" in code or ".4s" in code)


TESTS = {"ne": operator.ne, "lt": operator.lt, "le": operator.le, "gt": operator.gt, "ge": operator.ge}
PREDICATES = ["ne"] + [sign + test for sign in "su" for test in ("lt", "le", "gt", "ge")]
MOST_TURNS = 20_000


def turns_by_python(predicate, bits, first, step, bound):
    """`None` if there are too many."""
    bias, mask, test = (predicate[0] == "s") << (bits - 1), 2**bits - 1, TESTS[predicate[-2:]]
    bound = (bound + bias) & mask
    return next((n + 1 for n in range(MOST_TURNS) if not test((first + n * step + bias) & mask, bound)), None)


@pytest.mark.parametrize("predicate", PREDICATES)
def test_a_loop_in_chunks_makes_the_same_turns(native, predicate):
    """The ballast makes a chunk a few thousand turns long. The loops start and end near where numbers wrap."""
    rng, ballast = random.Random(predicate), "call void @llvm.memset.p0.i64(ptr @g, i8 0, i64 1200, i1 true)"
    sign = -1 if "g" in predicate else 1
    steps = [sign, 3 * sign, -sign, "%s"]
    shapes = [(ty, step, tested) for ty in ("i32", "i64", "ptr") for step in steps for tested in "ij"]
    text = "@g = global [1200 x i8] zeroinitializer\n"
    for number, (ty, step, tested) in enumerate(shapes):
        word, cast = ("i64", "inttoptr") if ty == "ptr" else (ty, "bitcast")
        advance = f"getelementptr i8, ptr %i, i64 {step}" if ty == "ptr" else f"add {ty} %i, {step}"
        text += f"""define i64 @f{number}({word} %a, {word} %s, {word} %b) {{
            %from = {cast} {word} %a to {ty}  %to = {cast} {word} %b to {ty}  br label %l
            l: %i = phi {ty} [%from, %0], [%j, %l]  %n = phi i64 [0, %0], [%m, %l]  {ballast}  %m = add i64 %n, 1
               %j = {advance}  %c = icmp {predicate} {ty} %{tested}, %to  br i1 %c, label %l, label %x
            x: ret i64 %m }}"""
    program, longest = native(text), 0
    for number, (ty, stated, tested) in enumerate(shapes):
        bits = 32 if ty == "i32" else 64
        for _ in range(8):
            step = rng.choice([sign, 7 * sign, sign << (bits - 13)]) if stated == "%s" else stated
            count = rng.choice([0, 1, 2047, 2048, 2049, 4096, 9000])
            edge = rng.choice([0, 2 ** (bits - 1), 10**6]) + rng.randint(-3, 3)
            start = edge - step * rng.choice([0, count, count // 2])
            bound = start + step * count + rng.choice([0, 0, 1, -1])
            turns = turns_by_python(predicate, bits, start + step * (tested == "j"), step, bound)
            if turns:
                arguments = [it % 2**bits for it in (start, step, bound)]
                assert program[f"f{number}"](*arguments) == turns, (ty, tested, arguments)
                longest = max(longest, turns)
    assert longest > 8000

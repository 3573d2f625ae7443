"""Signals, forks and a lack of memory end a call cleanly, and change nothing."""

import os
import signal
import subprocess
import sys
import textwrap

import pytest

import irpy

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and limits")


def chain(count):
    steps = (f"%v{i + 1} = mul i64 %v{i}, %v{i // 2}  %w{i} = add i64 %v{i}, 0" for i in range(count))
    return f"define i64 @f(i64 %v0) {{ {' '.join(steps)} ret i64 %v{count} }}"


def python(code):
    prelude = f"import sys; sys.path.append({os.path.dirname(__file__)!r}); import irpy\n"
    done = subprocess.run(
        [sys.executable, "-c", prelude + textwrap.dedent(code)], capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


class Stop(BaseException):
    pass


@pytest.fixture
def on_alarm():
    """Calls a handler once, shortly after the work has begun."""

    def arm(handler):
        signal.signal(signal.SIGVTALRM, lambda *_: handler())
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)

    yield arm
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, signal.SIG_DFL)


@pytest.fixture(scope="module")
def long_text():
    return chain(300_000)


def stop():
    raise Stop


def test_a_stopped_optimize_or_parse_changes_nothing(long_text, on_alarm):
    m = irpy.parse(long_text)
    before, count = str(m), len(m.function("f").instructions)
    on_alarm(stop)
    with pytest.raises(Stop):
        irpy._core._run_passes(m, ["instsimplify", "gvn"] * 20)
    assert str(m) == before
    on_alarm(stop)
    with pytest.raises(Stop):
        irpy.parse(long_text, context=m.context)
    assert m.context.stats()["instructions"] == count
    m.add_global("after", m.context.i32)


def test_a_handler_runs_in_the_midst_of_work_and_is_refused_its_context(long_text, on_alarm):
    m, seen = irpy.parse(long_text), []

    def look():
        seen.append(str(irpy.parse("@g = global i8 1").globals[0]))
        with pytest.raises(irpy.IRValueError, match="signal handler"):
            m.function("f")

    on_alarm(look)
    irpy._core._run_passes(m, ["instsimplify", "gvn"] * 2)
    assert seen == ["@g = global i8 1"] and "add" not in str(m)


def test_a_compile_is_stopped_while_cranelift_works(long_text):
    m, frames = irpy.parse(chain(60_000)), []

    def stop_once_cranelift_has_a_thread(*_):
        if len(os.listdir("/proc/self/task")) > threads:
            frames.append(len(os.listdir("/proc/self/task")))
            signal.setitimer(signal.ITIMER_REAL, 0)
            stop()

    threads = len(os.listdir("/proc/self/task"))
    earlier = signal.signal(signal.SIGALRM, stop_once_cranelift_has_a_thread)
    signal.setitimer(signal.ITIMER_REAL, 0.005, 0.005)
    try:
        with pytest.raises(Stop):
            irpy.compile(m, opt_level=0)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)
    assert frames


@pytest.mark.parametrize("work", ["str(m)", "f()"])
def test_a_forked_child_works_or_raises(work):
    code = f"""
        import os, signal, threading, warnings
        warnings.simplefilter("ignore")
        m = irpy.parse("".join(f"@g{{i}} = global i32 {{i}}\\n" for i in range(20000)))
        spin = "define void @f() {{ br label %l  l: br label %l }}"
        f = irpy.compile(irpy.parse(spin), backend="interpreter", fuel=300000)["f"]
        def attempt():
            try:
                {work}
            except irpy.Error:
                pass
        def repeat():
            while True:
                attempt()
        threading.Thread(target=repeat, daemon=True).start()
        for _ in range(5):
            threading.Event().wait(0.01)
            if not (child := os.fork()):
                signal.alarm(30)
                attempt()
                os._exit(len(irpy.parse("@g = global i8 0").globals))
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
        os._exit(0)"""
    assert python(code).split() == ["1"] * 5


GROWTH = {
    "instructions": "while True: b.add(x, x); made += 1",
    "names": "while True: b.add(x, x, name=f'n{made}' * 8); made += 1",
    "blocks": "while True: f.add_block('b')",
    "globals": "while True: m.add_global('', ctx.i8)",
    "constants": "for n in itertools.count(): ctx.i64.const(n)",
    "a large constant": "ctx.array_type(ctx.i8, len(data)).const(data)",
    "parsing": "irpy.parse(text)",
    "parsing into a context": "irpy.parse(text, context=ctx)",
    "cloning": "copies = [large.clone() for _ in range(100)]",
    "many small modules": "kept = [irpy.parse(chain(9)) for _ in itertools.count()]",
    "constants in a transaction": "with ctx.transaction(): b.add(x, x); [ctx.i64.const(n) is None or 0 for n in itertools.count()]",
    "printing": "texts = [str(large) for _ in range(100)]",
}


@pytest.mark.parametrize("work", GROWTH)
def test_running_out_of_memory_raises(work):
    code = f"""
        import itertools, resource
        from test_stopping import chain
        text, data, made = chain(100_000), bytes(200 << 20), 0
        large = irpy.parse(text) if "large" in {GROWTH[work]!r} else None
        m = irpy.parse(chain(1))
        ctx, f = m.context, m.function("f")
        b, x = irpy.Builder(f.instructions[-1]), f.args[0]
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (24 << 20), -1))
        try:
            {GROWTH[work]}
        except MemoryError:
            resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
            ctx._check_invariants()
            assert len(f.instructions) == 3 + made
            print(b.add(x, 1).opcode)"""
    assert python(code) == "add\n"


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_transaction_is_reverted_with_no_memory_at_all(is_nested):
    code = f"""
        import contextlib, resource
        m = irpy.parse("define i64 @f(i64 %x) {{ ret i64 %x }}")
        ctx, f, before = m.context, m.function("f"), str(m)
        b, x = irpy.Builder(f.instructions[-1]), f.args[0]
        with ctx.transaction() if {is_nested} else contextlib.nullcontext():
            try:
                with ctx.transaction():
                    for n in range(300_000):
                        b.add(x, n, name="sum")
                    table = ctx.array_type(ctx.i64, 300_000).const([ctx.i64.const(1), ctx.i64.poison] * 150_000)
                    resource.setrlimit(resource.RLIMIT_AS, (1, -1))
                    raise MemoryError
            except MemoryError:
                resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
            ctx._check_invariants()
        ctx._check_invariants()
        print(str(m) == before, b.add(x, 299_999).opcode, len(table.operands))"""
    assert python(code) == "True add 300000\n"


def test_a_subinterpreter_is_refused():
    pytest.importorskip("_xxsubinterpreters")
    code = """
        import _xxsubinterpreters as interpreters
        try:
            interpreters.run_string(interpreters.create(), "import irpy")
        except interpreters.RunFailedError as error:
            print(error)"""
    assert "ImportError" in python(code)

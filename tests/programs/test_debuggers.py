"""gdb, perf's map and the process's own unwinder all find their way through compiled code."""

import ctypes
import os
import pickle
import re
import shutil
import subprocess
import threading
from pathlib import Path

import pytest
from program_tools import PATIENCE, adder, build, on_linux, python_command, run_python, run_tool

import irpy

pytestmark = on_linux
on_both = pytest.mark.parametrize("backend", ["cranelift", "llvm"])


def under_gdb(commands, script, *arguments):
    """The frames that gdb shows, as function and place, and all that it prints."""
    if not shutil.which("gdb"):
        pytest.skip("needs gdb")
    commands = ["set debuginfod enabled off", "set breakpoint pending on", *commands]
    options = ["-nx", "-batch"] + [word for command in commands for word in ("-ex", command)]
    command = ["gdb", *options, "--args", *python_command(script, *arguments)]
    output = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE).stdout
    return re.findall(r"^#\d+ +(?:0x\w+ in )?(\S+) .*?(?: at (?:\S*/)?(\S+))?$", output, re.MULTILINE), output


SOURCE = """static int third(int n) {
  return 300 / n;
}
int total(int n) {
  int part = third(n);
  return part + 1;
}
"""


@on_both
def test_gdb_stops_at_a_line_of_the_modules_source(backend, tmp_path):
    (tmp_path / "shares.c").write_text(SOURCE)
    text = run_tool("clang-22", "-g", "-S", "-emit-llvm", tmp_path / "shares.c", "-o-")
    script = "print(irpy.compile(irpy.parse(sys.argv[1]), backend=sys.argv[2], debug=True)['total'](3))"
    frames, output = under_gdb(["break shares.c:2", "run", "backtrace", "continue"], script, text, backend)
    assert frames[:2] == [("third", "shares.c:2"), ("total", "shares.c:5")], output
    assert "return 300 / n;" in output and "\n101\n" in output
    assert any(name.startswith("_PyEval_EvalFrame") for name, _ in frames), output


BUILDER = """ctx = irpy.Context(origins=True)
m = irpy.Module("built", context=ctx)
inner, outer = (m.add_function(name, ctx.function_type(ctx.i64, [ctx.i64])) for name in ("squared", "outer"))
b = irpy.Builder(inner.add_block("entry"))
b.ret(b.mul(inner.args[0], inner.args[0]))
b = irpy.Builder(outer.add_block("entry"))
square = b.call(inner, [outer.args[0]])
b.ret(square)
"""


@on_both
def test_gdb_shows_the_python_lines_that_built_a_saved_program(backend, tmp_path):
    names = {"irpy": irpy}
    exec(compile(BUILDER, "builder.py", "exec"), names)
    irpy.compile(names["m"], backend=backend, debug=True).save(tmp_path / "p")
    script = "irpy.load_program(sys.argv[1]); print(irpy.load_program(sys.argv[1])['outer'](7))"
    frames, output = under_gdb(["break squared", "run", "backtrace", "continue"], script, tmp_path / "p")
    assert frames[:2] == [("squared", "builder.py:5"), ("outer", "builder.py:7")], output
    assert "\n49\n" in output


@on_both
def test_gdb_names_functions_that_have_no_lines(backend):
    text = "define private i64 @g(i64 %x) { %r = sdiv i64 9, %x  ret i64 %r }"
    text += "define i64 @f(i64 %x) { %r = tail call i64 @g(i64 %x)  ret i64 %r }"
    program = build(text, backend, debug=True, checked=False)
    script = "import pickle; pickle.loads(bytes.fromhex(sys.argv[1]))['f'](3)"
    frames, output = under_gdb(["break g", "run", "backtrace"], script, pickle.dumps(program).hex())
    assert [name for name, _ in frames[:2]] == ["g", "f"], output


@on_both
def test_gdb_takes_source_locations_before_origins(backend, tmp_path):
    m = irpy.Module("located", context=irpy.Context(origins=True))
    f = m.add_function("doubled", m.context.function_type(m.context.i64, [m.context.i64]))
    b = irpy.Builder(f.add_block("entry"))
    b.location = irpy.source_location(f, "formula.calc", 12)
    b.ret(b.add(f.args[0], f.args[0]))
    irpy.compile(m, backend=backend, debug=True).save(tmp_path / "p")
    script = "irpy.load_program(sys.argv[1])['doubled'](7)"
    frames, output = under_gdb(["break doubled", "run", "backtrace"], script, tmp_path / "p")
    assert frames[:1] == [("doubled", "formula.calc:12")], output


def objects_shown_to_debuggers():
    words = (ctypes.c_void_p * 3).in_dll(ctypes.CDLL(irpy._core.__file__), "__jit_debug_descriptor")
    count, link = 0, words[2]
    while link:
        count, link = count + 1, ctypes.c_void_p.from_address(link).value
    return count


def test_debug_is_part_of_the_cache_key_and_a_program_leaves_the_list(tmp_path):
    before = objects_shown_to_debuggers()
    programs = [build(adder(1), debug=debug, cache=tmp_path) for debug in (False, True, True, False, True)]
    assert len(list(tmp_path.iterdir())) == 2
    for left, index in enumerate((2, 3, 1)):
        assert objects_shown_to_debuggers() - before == 3 - left
        del programs[index]
    assert objects_shown_to_debuggers() == before


def test_debug_is_checked():
    with pytest.raises(irpy.IRTypeError, match="bool as debug"):
        build(adder(1), debug=1)
    with pytest.raises(irpy.IRValueError, match="interpreter"):
        build(adder(1), "interpreter", debug=True)


@on_both
def test_perf_gets_a_map_only_when_python_is_asked_for_one(backend):
    script = """
        import ctypes
        from program_tools import adder, build
        for name in ("first", "second"):
            f = build(adder(1, name), sys.argv[1], checked=False)[name]
            print(f"{ctypes.cast(f.pointer, ctypes.c_void_p).value:x}")
            del f
        print(os.getpid())"""
    assert not os.path.exists(f"/tmp/perf-{run_python(script, backend).split()[-1]}.map")
    first, second, process = run_python(script, backend, flags=["-Xperf"]).split()
    path = Path(f"/tmp/perf-{process}.map")
    entries = [line.split(maxsplit=2) for line in path.read_text().splitlines()]
    path.unlink()
    starts = {name: start for start, size, name in entries if int(size, 16) > 0}
    assert (starts["irpy::first"], starts["irpy::second"]) == (first, second) and first != second


TRACER = """
declare i32 @backtrace(ptr, i32) nounwind
define internal i32 @inner(ptr %p) nounwind noinline { %n = notail call i32 @backtrace(ptr %p, i32 200)  ret i32 %n }
define i32 @trace(ptr %p) nounwind { %n = notail call i32 @inner(ptr %p)  ret i32 %n }"""


def reaches_python(trace):
    addresses = (ctypes.c_void_p * 200)()
    evaluator = ctypes.cast(ctypes.pythonapi._PyEval_EvalFrameDefault, ctypes.c_void_p).value
    return any(0 < (address or 0) - evaluator < 1 << 17 for address in addresses[: trace(addresses)])


@on_both
@pytest.mark.parametrize("checked", [False, True])
def test_a_backtrace_passes_through_any_program(backend, checked):
    assert reaches_python(build(TRACER, backend, checked=checked)["trace"])


def test_backtraces_hold_while_neighbouring_programs_come_and_go():
    saved = pickle.dumps(build(TRACER, release_gil=True))
    programs, outcomes, is_done = [pickle.loads(saved) for _ in range(1000)], [], threading.Event()

    def keep_tracing(trace):
        while not is_done.is_set():
            outcomes.append(reaches_python(trace))

    thread = threading.Thread(target=keep_tracing, args=[programs[500]["trace"]])
    thread.start()
    for index in range(1, 1000, 2):
        programs[index] = None
        programs[index] = pickle.loads(saved)
    is_done.set()
    thread.join()
    assert all(outcomes) and all(reaches_python(program["trace"]) for program in programs)


@on_both
def test_pthread_exit_unwinds_no_host_code(backend):
    text = """
        declare i32 @pthread_create(ptr, ptr, ptr, ptr)  declare i32 @pthread_join(i64, ptr)  declare void @pthread_exit(ptr)
        define internal ptr @work(ptr %unused) { call void @pthread_exit(ptr inttoptr (i64 7 to ptr))  ret ptr null }
        define i64 @f() {
          %word = alloca i64
          call i32 @pthread_create(ptr %word, ptr null, ptr @work, ptr null)
          %thread = load i64, ptr %word
          call i32 @pthread_join(i64 %thread, ptr %word)
          %result = load i64, ptr %word
          ret i64 %result
        }"""
    assert (
        run_python("print(irpy.compile(irpy.parse(sys.argv[1]), backend=sys.argv[2])['f']())", text, backend)
        == "7"
    )

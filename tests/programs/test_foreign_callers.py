"""No trap is lost and none ends the process, whoever has called the function and on whatever thread."""

import ctypes
import subprocess
import sys

import pytest
from program_tools import PATIENCE, build, on_linux, run_python, run_tool

import irpy

pytestmark = on_linux

HEADERS = "err error stdio stdlib pthread threads unistd sys/wait".split()
DIVIDE = """define double @f(double %x) {
    %n = fptosi double %x to i32  %q = sdiv i32 60, %n  %r = sitofp i32 %q to double  ret double %r }"""


def to_ir(source, language="c", *flags):
    source = "".join(f"#include <{name}.h>\n" for name in HEADERS) + source
    return run_tool(
        "clang-22", "-O1", "-w", *flags, "-S", "-emit-llvm", "-x", language, "-", "-o-", stdin=source
    )


@pytest.fixture
def reports(monkeypatch):
    found = []
    monkeypatch.setattr(sys, "unraisablehook", lambda report: found.append(report.exc_value))
    return found


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """`total` sums a function's values, and `on_thread` does that on a thread of the library's own."""
    path = tmp_path_factory.mktemp("library") / "total.so"
    source = """#include <pthread.h>
        double last;
        double total(double (*f)(double), int from, int to) {
            double sum = 0;
            for (int i = from; i <= to; i++) sum += f(i) + f(i);
            return last = sum;
        }
        static void *work(void *f) { total(f, 0, 3); return 0; }
        double on_thread(void *f) { pthread_t t; pthread_create(&t, 0, work, f); pthread_join(t, 0); return last; }"""
    run_tool("clang-22", "-O2", "-w", "-shared", "-fPIC", "-xc", "-", "-o", str(path), stdin=source)
    return str(path)


def test_a_trap_under_a_pointer_is_raised_when_c_returns(backend, library, reports):
    f, c, result = build(DIVIDE, backend)["f"], ctypes.CDLL(library), None
    for _ in range(2):
        with pytest.raises(irpy.Trap) as caught:
            result = c.total(f.pointer, 0, 3)
        assert (result, caught.value.kind, caught.value.stack) == (None, "division", ["f"])
        assert caught.value.__notes__ == ["1 later call trapped too"]
        assert ctypes.c_double.in_dll(c, "last").value == 2 * (60 + 30 + 20)
    assert reports == []


def test_it_is_raised_on_the_thread_that_called(generator):
    script = f"""
        import threading
        from program_tools import build
        pointer = build(sys.argv[1], {generator!r})["f"].pointer
        def work():
            try:
                print(pointer(0))
            except irpy.Trap as trap:
                print(trap.kind)
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()"""
    assert run_python(script, DIVIDE).split() == ["division"]


def test_it_is_raised_by_the_compiled_call_around_it(generator, library):
    text = """declare double @total(ptr, i32, i32)
        define double @g(ptr %f) { %r = call double @total(ptr %f, i32 0, i32 1)  ret double %r }"""
    f, g = build(DIVIDE, generator)["f"], build(text, generator, libraries=[library])["g"]
    with pytest.raises(irpy.Trap, match=r"(?s)division by zero in @f.*1 later call trapped too"):
        g(f.pointer)


@pytest.mark.parametrize("release_gil", [False, True])
def test_a_librarys_thread_goes_on_and_never_waits_for_the_gil(generator, library, reports, release_gil):
    text = f"""{DIVIDE}  declare double @on_thread(ptr)
        define double @own() {{ %r = call double @on_thread(ptr @f)  ret double %r }}
        define double @given(ptr %f) {{ %r = call double @on_thread(ptr %f)  ret double %r }}"""
    program = build(text, generator, libraries=[library], release_gil=release_gil)
    assert program["own"]() == program["given"](program["f"].pointer) == 2 * (60 + 30 + 20)
    assert [(it.kind, it.stack) for it in reports] == [("division", ["f"])] * 4


def test_more_reports_than_python_queues_all_arrive(generator, reports):
    source = """static int work(void *p) { return 7 / (long) p; }
        void f(void) { for (int i = 0; i < 100; i++) { thrd_t t; thrd_create(&t, work, 0); thrd_join(t, 0); } }"""
    build(to_ir(source), generator)["f"]()
    assert [it.kind for it in reports] == ["division"] * 100


def test_a_std_thread_may_overflow_its_stack(generator, reports):
    source = """#include <thread>
        static int deep(volatile int n) { return deep(n + 1) + n; }
        extern "C" int f() { std::thread([] { deep(0); }).join(); return 5; }"""
    assert build(to_ir(source, "c++", "-fno-exceptions"), generator, libraries=["libstdc++.so.6"])["f"]() == 5
    assert [it.kind for it in reports] == ["stack"]


def test_an_openmp_team_ends_before_the_trap_is_raised(generator, reports):
    source = """void GOMP_parallel(void (*)(void *), void *, unsigned, unsigned);
        int omp_get_thread_num(void);
        _Atomic int arrived;
        static void work(void *zero) { usleep(20000 * !!omp_get_thread_num()); arrived++; arrived = 1 / *(int *) zero; }
        void f(int zero) { GOMP_parallel(work, &zero, 3, 0); }"""
    program = build(
        to_ir(source.replace("arrived = 1 /", "arrived += 9 /")), generator, libraries=["libgomp.so.1"]
    )
    for call in (1, 2):
        with pytest.raises(irpy.Trap, match="division by zero in @work"):
            program["f"](0)
        assert (program.globals["arrived"], len(reports)) == (3 * call, 2 * call)


def test_a_library_stays_for_its_threads():
    script = """
        text = '''declare void @GOMP_parallel(ptr, ptr, i32, i32)
            define internal void @work(ptr %unused) { ret void }
            define void @f() { call void @GOMP_parallel(ptr @work, ptr null, i32 2, i32 0)  ret void }'''
        irpy.compile(irpy.parse(text), libraries=["libgomp.so.1"])["f"]()
        print("libgomp" in open("/proc/self/maps").read())"""
    assert run_python(script) == "True"


def test_a_trap_does_not_jump_over_pythons_frames(generator, reports):
    text = (
        f"""{DIVIDE}  declare void @apply(ptr)  define void @g() {{ call void @apply(ptr @f)  ret void }}"""
    )
    results = []

    def apply(address):
        results.append(ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(address)(0))

    with pytest.raises(irpy.Trap, match="division by zero in @f"):
        build(text, generator, symbols={"apply": ctypes.CFUNCTYPE(None, ctypes.c_void_p)(apply)})["g"]()
    assert (results, reports) == ([0], [])


def test_an_address_that_python_calls_directly_raises(generator):
    program = build(f"{DIVIDE}  define i64 @address() {{ ret i64 ptrtoint (ptr @f to i64) }}", generator)
    f = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(program["address"]())
    with pytest.raises(irpy.Trap, match="division by zero in @f"):
        f(0)
    assert f(2) == 30


ENDINGS = {
    'err(3, "%s %d %.1f", "a", 1, 2.0)': ("a 1 2.0: ", [1]),
    'errx(3, "%s", "b")': (": b\n", [1]),
    'error(0, 0, "c"); error(3, 2, "%d", 4)': ("4: No such file", [1]),
    'error_at_line(3, 0, "x.c", 9, "%s", "d")': ("x.c:9: d\n", [1]),
    "_exit(3)": ("", []),
    "_Exit(3)": ("", []),
    "quick_exit(3)": ("", [2]),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_the_kin_of_exit_leave_python_running(generator, ending, capfd):
    source = f"""void note(int);
        static void slowly(void) {{ note(1); }}
        static void quickly(void) {{ note(2); }}
        void f(void) {{ atexit(slowly); at_quick_exit(quickly); {ending}; }}"""
    notes = []
    with pytest.raises(SystemExit, match="3"):
        build(to_ir(source), generator, symbols={"note": notes.append})["f"]()
    assert ENDINGS[ending][0] in capfd.readouterr().err
    assert notes == ENDINGS[ending][1]


@pytest.mark.parametrize("fork", ["fork", "vfork"])
def test_a_programs_child_does_exit(generator, fork):
    source = (
        f"int f(void) {{ int status; if (!{fork}()) _exit(4); wait(&status); return WEXITSTATUS(status); }}"
    )
    assert build(to_ir(source), generator)["f"]() == 4


@pytest.mark.parametrize("ending", ["return 0", "exit(0)", "_exit(0)"])
def test_irpy_run_fails_if_a_thread_has_trapped(generator, ending):
    source = f"""static void *work(void *p) {{ return (void *) (7 / (long) p); }}
        int main(void) {{ pthread_t t; pthread_create(&t, 0, work, 0); pthread_join(t, 0); {ending}; }}"""
    command = [sys.executable, "-m", "irpy", "run", "-", "--backend", generator]
    done = subprocess.run(command, input=to_ir(source), capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 1 and done.stderr.startswith("irpy: error: division by zero in @work")


@pytest.mark.parametrize("call", ["call void @tick()", ""])
def test_python_ends_while_daemon_threads_run(backend, call):
    script = f"""
        import threading, time
        from program_tools import build
        symbols = {{"tick": lambda: time.sleep(0.001)}}
        f = build(sys.argv[1], {backend!r}, symbols=symbols, release_gil=True)["f"]
        threading.Thread(target=f, daemon=True).start()
        threading.Thread(target=f.pointer, daemon=True).start()
        time.sleep(0.05)
        class SlowExit:
            def __del__(self, sleep=time.sleep):
                sleep(0.05)
        slow = SlowExit()
        print("done")"""
    text = f"declare void @tick()  define void @f() {{ br label %l  l: {call}  br label %l }}"
    assert run_python(script, text) == "done"


def test_an_exception_frees_the_slots_that_it_skips():
    """Two of these would pass the limit, and the second is made deeper in the stack than the first."""
    source = """__attribute__((noinline)) static void inner(int n) { volatile char b[200 << 20]; b[n] = 1; throw 1; }
        __attribute__((noinline)) static void deeper(int n) { volatile char b[999]; b[n] = 1; inner(b[n]); b[0] = 1; }
        extern "C" int f(int n) {
            try { inner(n); } catch (int) { n++; }
            try { deeper(n); } catch (int) { n++; }
            return n;
        }"""
    assert build(to_ir(source, "c++"), "llvm", libraries=["libstdc++.so.6"])["f"](1) == 3

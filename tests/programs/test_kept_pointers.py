"""The C library never follows a pointer into a program that has gone."""

import subprocess
import sys

import pytest
from program_tools import PATIENCE, build, on_linux, run_python, run_tool

import irpy

pytestmark = on_linux

HEADERS = "signal stdio stdlib pthread threads time unistd".split()


def to_ir(source, *flags):
    includes = "".join(f"#include <{name}.h>\n" for name in HEADERS)
    source = f"#define _GNU_SOURCE\n{includes}void note(int);\n{source}"
    return run_tool("clang-22", "-O1", "-w", *flags, "-S", "-emit-llvm", "-xc", "-", "-o-", stdin=source)


def words_from(backend, script, *sources):
    """In the script, `load(n)` compiles the n-th source, whose `note` prints."""
    prelude = f"""
        import signal, threading, time
        from program_tools import build, wait_until
        def load(n=0, **symbols):
            note = lambda n: print(n, flush=True)
            return build(sys.argv[1 + n], {backend!r}, release_gil=True, symbols={{"note": note, **symbols}})"""
    return run_python(prelude + script, *map(to_ir, sources)).split()


@pytest.fixture(params=["cranelift", "llvm"])
def native(request):
    return request.param


@pytest.mark.parametrize("ending", ["return 3;", "exit(3);"])
def test_on_exit_gets_the_status_and_its_turn(native, ending):
    source = f"""
        static void plain(void) {{ puts("plain"); }}
        static void told(int status, void *text) {{ printf("%d %s\\n", status, text); }}
        int main(void) {{ on_exit(told, "first"); atexit(plain); on_exit(told, "last"); {ending} }}"""
    command = [sys.executable, "-m", "irpy", "run", "-", "--backend", native]
    done = subprocess.run(command, input=to_ir(source), capture_output=True, text=True, timeout=PATIENCE)
    assert (done.returncode, done.stdout) == (3, "3 last\nplain\n3 first\n")


REGISTRAR = "void later(void (*handler)(void)) { atexit(handler); }"
LENDER = """
    void later(void (*)(void));
    static void first(void) { note(1); }
    void second(void) { note(2); }
    void lend(void) { later(first); atexit(second); }
    void *address(void) { return first; }"""


def test_a_callers_handler_runs_at_the_callers_end(native):
    script = """
        callee = load(0)
        caller = load(1, later=callee["later"])
        caller["lend"]()
        del caller
        print("gone", flush=True)
        del callee"""
    assert words_from(native, script, REGISTRAR, LENDER) == ["2", "1", "gone"]


def test_the_handler_of_an_unrelated_program_runs_only_while_that_is_there(native):
    script = """
        for stays in (True, False):
            registrar, owner = load(0), load(1, later=print)
            registrar["later"](owner["address"]())
            registrar["later"](owner["second"].pointer)
            owner = owner if stays else load(0)
            del registrar"""
    assert words_from(native, script, REGISTRAR, LENDER) == ["2", "1"]


@pytest.mark.parametrize(
    "setting",
    [
        "signal(SIGUSR1, handle)",
        "sysv_signal(SIGUSR1, handle)",
        "sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle}, 0)",
    ],
)
def test_a_signal_gets_its_earlier_handler_back(native, setting):
    source = (
        f"int count; static void handle(int n) {{ count++; {setting}; }}  void set(void) {{ {setting}; }}"
    )
    script = """
        signal.signal(signal.SIGUSR1, lambda *_: print("python"))
        program = load()
        program["set"]()
        signal.raise_signal(signal.SIGUSR1), signal.raise_signal(signal.SIGUSR1)
        print(program.globals["count"])
        del program
        signal.raise_signal(signal.SIGUSR1)"""
    assert words_from(native, script, source) == ["2", "python"]


def test_handlers_for_fork_and_quick_exit_go_with_their_program(native):
    source = """
        static void before(void) { write(1, "fork ", 5); }
        static void quickly(void) { write(1, "quick ", 6); }
        void set(void) { pthread_atfork(before, 0, 0); at_quick_exit(quickly); }"""
    script = """
        import ctypes
        programs = [load(), load()]
        for program in programs:
            program["set"]()
        del program, programs[0]
        for _ in range(2):
            if os.fork() == 0:
                ctypes.CDLL(None).quick_exit(0)
            print(os.wait()[1], flush=True)
            programs.clear()"""
    assert words_from(native, script, source) == ["fork", "quick", "0", "0"]


@pytest.mark.parametrize(
    "create, put", [("pthread_key_create", "pthread_setspecific"), ("tss_create", "tss_set")]
)
def test_a_keys_destructor_runs_only_while_its_program_is_there(native, create, put):
    source = f"""
        static pthread_key_t key;
        static _Thread_local int base = 40;
        static void destroy(void *value) {{ note(base++ + (long)value); if (value == (void *)2) {put}(key, (void *)5); }}
        int create(void) {{ return {create}(&key, destroy); }}
        void put(void) {{ {put}(key, (void *)2); }}"""
    script = """
        for stays in (True, False):
            programs = [load()]
            programs[0]["create"]()
            thread = threading.Thread(target=lambda: (programs[0]["put"](), stays or programs.clear()))
            thread.start(), thread.join()
            wait_until(lambda: not os.path.exists(f"/proc/self/task/{thread.native_id}"))
        import pickle
        saved = pickle.dumps(build(sys.argv[1], symbols={"note": abs}))
        print(sum(pickle.loads(saved)["create"]() for _ in range(1100)))"""
    assert words_from(native, script, source) == ["42", "46", "0"]


def test_streams_and_the_environment_keep_no_variable_of_a_program(native):
    source = """
        static char buffer[100], entry[] = "IRPY_TEST=kept";
        void set(void) { setvbuf(stdout, buffer, _IOFBF, sizeof buffer); putenv(entry); }"""
    reader = 'char room[256] = {1}; void show(void) { printf("%s ", getenv("IRPY_TEST")); printf("%d", room[0] + room[99]); }'
    assert words_from(native, '\n        load(0)["set"](), load(1)["show"]()', source, reader) == [
        "kept",
        "1",
    ]


@pytest.mark.parametrize(
    "start", ["pthread_create(&thread, 0, work, pipe)", "thrd_create(&thread, (thrd_start_t)work, pipe)"]
)
def test_a_running_thread_keeps_its_code(native, start):
    source = f"""
        static char text[] = "done";
        static void *work(void *pipe) {{ char byte; read((long)pipe, &byte, 1); write(1, text, 4); return 0; }}
        void start(long descriptor) {{ pthread_t thread; void *pipe = (void *)descriptor; {start}; }}"""
    script = """
        reading, writing = os.pipe()
        program = load()
        threads = len(os.listdir("/proc/self/task"))
        program["start"](reading)
        del program
        os.write(writing, b"!")
        wait_until(lambda: len(os.listdir("/proc/self/task")) == threads)"""
    assert words_from(native, script, source) == ["done"]


STARTUP = """
#define STEP(n) static void f##n(void) { note(n); }
STEP(1) STEP(2) STEP(3) STEP(4) STEP(5) STEP(6) STEP(7) STEP(8) STEP(9) STEP(10)
static void with_arguments(int argc, char **argv, char **envp) { note(argv[argc] ? -1 : 11); }
#define IN(name) __attribute__((used, section(name), aligned(8))) static void *
IN(".init_array") a[] = {f1, f2, with_arguments};
IN(".init_array.00200") b = f3;
IN(".preinit_array") c = f4;
IN(".ctors.65235") d[] = {f5, f6};
IN(".fini_array") e[] = {f7, f8};
IN(".dtors.65235") f[] = {f9, f10};
__attribute__((constructor(250))) static void listed(void) { note(12); }
__attribute__((destructor(400))) static void listed_last(void) { note(13); }
"""


@pytest.mark.parametrize("engine", ["cranelift", "llvm", "interpreter"])
def test_sections_of_constructors_run_as_a_linker_orders_them(engine, tmp_path):
    main = 'int printf(const char *, ...); void note(int n) { printf("%d ", n); } int main(void) {}'
    run_tool("clang-22", "-w", "-xc", "-", "-o", tmp_path / "a", stdin=main + STARTUP)
    notes = []
    build(to_ir(STARTUP), engine, symbols={"note": notes.append})
    assert notes == [int(word) for word in run_tool(str(tmp_path / "a")).split()] and len(notes) == 13


def test_what_cannot_be_run_at_the_start_is_refused(native):
    with pytest.raises(irpy.UnsupportedError, match="@a is in a section of constructors"):
        build('@a = global i64 5, section ".init_array"', native)
    with pytest.raises(irpy.UnsupportedError, match="assembly"):
        build('module asm ".section .init_array; .quad 0"', "llvm")

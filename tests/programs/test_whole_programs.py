"""`irpy run` gives a program what its executable would get, or refuses it."""

import os
import platform
import shutil
import signal
import subprocess
import sys

import pytest
from program_tools import on_linux

import irpy

pytestmark = [on_linux, pytest.mark.skipif(not shutil.which("clang++-22"), reason="needs clang-22")]

C_HEADERS = "argp err error fenv locale pthread signal stdio stdlib string unistd"
CXX_HEADERS = "cstdio cstdlib exception map stdexcept string"
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("LC_", "LANG"))}


class Source:
    def __init__(self, folder, text, is_cxx=False):
        self.path, self.is_cxx = folder / "program.ll", is_cxx
        self.compiler = "clang++-22" if is_cxx else "clang-22"
        headers = CXX_HEADERS.split() if is_cxx else [f"{it}.h" for it in C_HEADERS.split()]
        text = "".join(f"#include <{it}>\n" for it in headers) + text
        options = ["-w", "-O1", "-D_GNU_SOURCE", "-S", "-emit-llvm", "-x", "c++" if is_cxx else "c"]
        subprocess.run([self.compiler, *options, "-", "-o", self.path], input=text, text=True, check=True)

    def command(self, backend):
        return [sys.executable, "-m", "irpy", "run", self.path, "--backend", backend]

    def run(self, backend):
        return run([*self.command(backend), *["--library", "libstdc++.so.6"] * self.is_cxx])

    def check(self, backend):
        """Compare with the native build, and give the output."""
        executable = self.path.with_suffix("")
        subprocess.run([self.compiler, "-w", self.path, "-o", executable, "-lm"], check=True)
        ours, native = self.run(backend), run([executable])
        assert (ours.stdout, ours.returncode) == (native.stdout, native.returncode), ours.stderr
        return ours.stdout


def run(command):
    return subprocess.run(command, capture_output=True, text=True, timeout=120, env=ENVIRONMENT)


@pytest.mark.parametrize(
    "ending",
    [
        'errx(3, "bye")',
        'argp_parse(0, 2, (char *[]){"p", "--wrong", 0}, 0, 0, 0)',
        "pthread_t t; pthread_create(&t, 0, leave, 0); pthread_join(t, 0)",
        "pthread_t t; pthread_create(&t, 0, fail, 0); pthread_join(t, 0)",
    ],
)
def test_any_exit_runs_the_handlers(ending, generator, tmp_path):
    text = """
    __thread int mine = 1;
    volatile int size = 100;
    void *leave(void *_) { exit(4); }
    void *fail(void *_) { error(5, 0, "bye"); }
    void handler(int status, void *kept) { char room[size]; sprintf(room, "%d %d", status, mine); puts(room); puts(kept); }
    __attribute__((destructor)) void last(void) { puts("destructor"); }
    int main() { char kept[size]; strcpy(kept, "kept"); mine = 7; on_exit(handler, kept); ENDING; }"""
    assert Source(tmp_path, text.replace("ENDING", ending)).check(generator).endswith("kept\ndestructor\n")


def test_the_process_is_fresh(generator, tmp_path):
    text = """
    void show(void) {
      printf("%s %d %d", setlocale(LC_ALL, 0), (int)MB_CUR_MAX, fetestexcept(FE_ALL_EXCEPT));
      for (int *it = (int[]){SIGINT, SIGPIPE, SIGXFSZ, 0}; *it; it++) printf(" %d", signal(*it, SIG_DFL) == SIG_DFL);
    }
    __attribute__((constructor)) void first(void) { show(); }
    int main(int count, char **words, char **environment) { show(); while (*environment) puts(*environment++); }"""
    assert Source(tmp_path, text).check(generator).startswith("C 1 0")


def test_a_closed_pipe_ends_the_program(tmp_path):
    command = Source(tmp_path, 'int main() { for (;;) puts("y"); }').command("cranelift")
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.close()
        try:
            assert process.wait(60) == -signal.SIGPIPE
        finally:
            process.kill()


def test_a_section_has_bounds(backend, tmp_path):
    text = """
    struct entry { const char *name; const struct entry *other; };
    #define IN(name) __attribute__((used, section(name)))
    IN("list") const struct entry one = {"one", &one};
    IN("odd") char small = 1;
    IN("list") static const struct entry two = {"two", &one};
    IN("odd") long large = 2;
    extern const struct entry __start_list[], __stop_list[];
    extern char __start_odd[] __attribute__((weak)), __stop_odd[] __attribute__((weak));
    extern char __start_none[] __attribute__((weak));
    int main() {
      for (const struct entry *it = __start_list; it < __stop_list; it++) printf("%s %s ", it->name, it->other->name);
      printf("%d %d %d", (int)(__stop_odd - __start_odd), __start_odd[8], !__start_none);
    }"""
    source = Source(tmp_path, text)
    assert source.check(backend) == "one one two one 16 2 1"
    program = irpy.compile(irpy.parse(source.path.read_text()), backend=backend)
    program.globals["large"] += 3
    assert (program.globals["small"], program.globals["large"]) == (1, 5)


def test_a_section_of_code_has_no_bounds(backend):
    m = irpy.parse('@__stop_s = extern_weak global i8 define ptr @f() section "s" { ret ptr @__stop_s }')
    with pytest.raises(irpy.UnsupportedError, match="__stop_s"):
        irpy.compile(m, backend=backend)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
def test_a_program_may_ask_for_the_processors_features(generator, tmp_path):
    text = """int main() {
      __builtin_cpu_init();
      printf("%d %d %d", !!__builtin_cpu_supports("sse2"), !!__builtin_cpu_supports("avx2"), __builtin_cpu_is("amd"));
    }"""
    assert Source(tmp_path, text).check(generator).startswith("1")


OWN_MALLOC = """
char arena[1 << 16], *next = arena;
void *malloc(size_t size) { return (next += size + 15 & -16) - (size + 15 & -16); }
void free(void *_) {}
"""
OWN_NEW = """
long live;
void *operator new(size_t size) { live++; return (char *)malloc(size + 16) + 16; }
void operator delete(void *it) noexcept { live--; free((char *)it - 16); }
void operator delete(void *it, size_t) noexcept { operator delete(it); }
"""


def test_a_programs_own_malloc_meets_no_librarys_memory(tmp_path):
    apart = 'int main() { char *it = malloc(9); strcpy(it, "own"); puts(it); free(it); }'
    assert Source(tmp_path, OWN_MALLOC + apart).check("cranelift") == "own\n"
    mixed = "int main(int count, char **words) { char *it = strdup(*words); puts(it); free(it); }"
    assert "@free, which a library's @strdup" in Source(tmp_path, OWN_MALLOC + mixed).run("cranelift").stderr


def test_a_programs_own_new_meets_no_librarys_memory(tmp_path):
    apart = 'int main() { std::map<int, int> it; it[1] = it[2]; printf("%ld", live); }'
    assert Source(tmp_path, OWN_NEW + apart, is_cxx=True).check("llvm") == "2"
    mixed = "int main() { std::string it; it.reserve(99); puts(it.c_str()); }"
    assert "its own operator new" in Source(tmp_path, OWN_NEW + mixed, is_cxx=True).run("llvm").stderr


@pytest.mark.parametrize(
    ("statement", "told"),
    [
        ("throw 1", "int"),
        ("throw Mine()", "Mine: why"),
        ('std::rethrow_exception(std::make_exception_ptr(std::range_error("far")))', "std::range_error: far"),
    ],
)
def test_an_uncaught_exception_is_described(statement, told, tmp_path):
    text = """
    struct Other { virtual ~Other() {} long n; };
    struct Mine : Other, std::runtime_error { Mine() : runtime_error("why") {} };"""
    done = Source(tmp_path, f"{text} int main() {{ {statement}; }}", is_cxx=True).run("llvm")
    assert done.returncode == 1 and done.stderr.endswith(f"did not catch it: {told}\n  in @main\n")


def test_an_uncaught_exception_reaches_the_terminate_handler(tmp_path):
    text = """
    struct Noisy { ~Noisy() { puts("unwound"); } };
    int main() {
      std::set_terminate([] { try { throw; } catch (int n) { printf("got %d", n); exit(9); } });
      Noisy noisy;
      throw 4;
    }"""
    assert Source(tmp_path, text, is_cxx=True).check("llvm") == "got 4"


def test_missing_names_are_cut_short_and_the_option_is_named(tmp_path):
    calls = "".join(f"void absent{n}(); absent{n}();" for n in range(20))
    done = run(Source(tmp_path, f"int main() {{ {calls} throw 1; }}", is_cxx=True).command("llvm"))
    assert done.stderr.count("@") == 5 and "more: name a library that has it with --library" in done.stderr
    assert "libstdc++.so.6" in done.stderr

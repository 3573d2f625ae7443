"""Cranelift's object files say what llc's do, and linkers make the same of them."""

import json
import re
import runpy
import shutil
import subprocess
from pathlib import Path

import pytest

import irpy

HERE = Path(__file__).parent
compare = runpy.run_path(str(HERE.parents[1] / "tools/corpus/check_symbols.py"))["compare"]

ELF = ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"]
MACH_O = ["x86_64-apple-macosx14.0.0", "arm64-apple-macosx14.0.0"]
EVERY_SYMBOL = (HERE / "every_symbol.ll").read_text()

pytestmark = pytest.mark.skipif(not shutil.which("llc-22"), reason="needs llvm-22")


@pytest.fixture
def run(tmp_path):
    def run(*command, stdin=None):
        if "/" not in command[0] and not shutil.which(command[0]):
            pytest.skip(f"needs {command[0]}")
        options = {"cwd": tmp_path, "text": True, "stdout": subprocess.PIPE, "check": True}
        return subprocess.run(command, input=stdin, **options).stdout

    return run


@pytest.fixture
def emit(run, tmp_path):
    """Writes an object of IR, or of the IR that clang makes of C with these flags."""

    def emit(name, source, *flags, triple=ELF[0], opt_level=2):
        if flags:
            source = run(
                "clang-22", f"--target={triple}", *flags, "-S", "-emit-llvm", "-xc", "-", "-o-", stdin=source
            )
        irpy.emit_object(irpy.parse(source), tmp_path / name, triple=triple, opt_level=opt_level)

    return emit


def for_mach_o(text):
    text = re.sub(r'^(\$|@al =|.*section "\.).*\n|,? comdat(\(\$\w+\))?', "", text, flags=re.MULTILINE)
    return re.sub(r'(section |section"=)"(\w+)"', r'\1"__DATA,\2"', text)


@pytest.mark.parametrize("level", [0, 2])
@pytest.mark.parametrize("triple", ELF + MACH_O)
def test_every_kind_of_symbol_is_as_from_llc(triple, level, tmp_path):
    count, faults = compare(
        EVERY_SYMBOL if triple in ELF else for_mach_o(EVERY_SYMBOL), triple, level, tmp_path
    )
    assert faults == [] and count > 50


@pytest.mark.parametrize("triple", ELF)
def test_sections_and_variables_are_aligned_as_from_llc(triple, run, tmp_path):
    def layout(name):
        (file,) = json.loads(run("llvm-readobj-22", "--elf-output-style=JSON", "-S", "-s", name))
        sections = [it["Section"] for it in file["Sections"] if it["Section"]["Flags"]["Value"] & 2]
        symbols = [
            it["Symbol"] for it in file["Symbols"] if it["Symbol"]["Type"]["Name"] in ("Object", "TLS")
        ]
        offsets = {it["Name"]["Name"]: it["Value"] for it in symbols if it["Name"]["Name"] != "$d"}
        return sorted(
            (it["Name"]["Name"], it["Type"]["Name"], it["AddressAlignment"]) for it in sections
        ), offsets

    compare(EVERY_SYMBOL, triple, 0, tmp_path)
    assert layout("ours.o") == layout("llc.o")


@pytest.mark.parametrize(
    "text, triple, words",
    [
        ("$a = comdat largest  @a = global i32 1, comdat", ELF[0], "comdat largest"),
        ("$a = comdat any  @a = global i32 1, comdat", MACH_O[1], "no comdats"),
        ('@a = global i32 1, section "plain"', MACH_O[1], '"plain" of @a'),
        ('@a = global i32 1, section ".bss.mine"', ELF[0], "section of zeros"),
        ("@a = global i32 1  @b = weak alias i32, ptr @a", MACH_O[0], "weak aliases"),
        ("@a = appending global [1 x i32] [i32 1]", ELF[0], "appending"),
        ('@a = global i32 1, partition "p"', ELF[0], "partitions"),
        ('@a = global i32 1, code_model "large"', ELF[0], "code model"),
        ("@b = global i32 1  @a = global i32 1, !associated !{ptr @b}", ELF[0], "!associated"),
        ("define void @f() prefix i32 1 { ret void }", ELF[0], "prefix"),
        ('!llvm.dependent-libraries = !{!0}  !0 = !{!"m"}', ELF[0], "dependent-libraries"),
        ("@t = thread_local global i32 1  @a = global ptr @t", ELF[0], "thread-local"),
        ("@b = global i32 1  @a = weak global i16 ptrtoint (ptr @b to i16)", ELF[0], "no relocation"),
        (r'@a = global i32 1  @"\01a" = global i32 2', ELF[0], "name of another"),
    ],
)
def test_what_a_format_lacks_is_refused_by_name(text, triple, words, emit, tmp_path):
    with pytest.raises(irpy.UnsupportedError, match=words):
        emit("a.o", text, triple=triple)
    assert not (tmp_path / "a.o").exists()


LIBRARY = """
int printf(const char *, ...);
extern _Thread_local int theirs;
_Thread_local int ours = 5;
static _Thread_local long counts[4];
int table[100];
__attribute__((used, retain, section("plugins"))) static int first = 3, second = 4;
static int fallback(void) { return 1; }
int hook(void) __attribute__((weak, alias("fallback")));
__attribute__((constructor(200))) static void later(void) { printf("later "); }
__attribute__((constructor(101))) static void sooner(void) { printf("sooner "); }
__attribute__((destructor)) static void last(void) { printf(" last"); }
const char *word(int n) {
  switch (n) { case 0: return "zero"; case 1: return "one"; case 2: return "two"; case 3: return "three"; }
  return "many";
}
int bump(int n) { return hook() * 1000 + ++ours + ++theirs + ++counts[n]; }
"""
USER = """
#include <pthread.h>
#include <stdio.h>
extern int __start_plugins[], __stop_plugins[];
_Thread_local int theirs = 20;
int table[1], bump(int);
const char *word(int);
int hook(void) { return 2; }
static void *work(void *unused) { printf("%d ", bump(3)); return table; }
int main(void) {
  pthread_t thread;
  work(0), work(0);
  pthread_create(&thread, 0, work, 0), pthread_join(thread, 0);
  printf("%s %s %d", word(1), word(3), (int)(__stop_plugins - __start_plugins));
}"""


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("triple", ELF)
def test_thread_locals_sections_weak_aliases_and_relative_tables_link(triple, level, emit, run):
    emit("library.o", LIBRARY, level, "-g", "-fPIC", "-fcommon", triple=triple)
    compiler, emulator = ("gcc", []) if triple == ELF[0] else ("aarch64-linux-gnu-gcc", ["qemu-aarch64"])
    flags = ["-fcommon", "-Wl,--gc-sections,--fatal-warnings", *["-static"] * len(emulator)]
    run(compiler, *flags, "library.o", "-xc", "-", stdin=USER)
    assert run(*emulator, "./a.out") == "sooner later 2028 2031 2028 one three 2 last"
    assert re.search(r"0190 B table\n", run("llvm-nm-22", "-S", "a.out"))
    run(compiler, "-shared", "-Wl,--fatal-warnings,-z,text", "library.o")


def test_of_two_comdats_one_is_kept_with_its_constructor_and_tables(emit, run):
    unit = """
        $shared = comdat any
        @runs = external global i32
        @shared = linkonce_odr hidden global i32 0, comdat
        @llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @set_up, ptr @shared }]
        define internal void @set_up() comdat($shared) { %n = atomicrmw add ptr @runs, i32 1 monotonic  ret void }
        define ptr @NAME() { ret ptr @shared }"""
    for name in ("left", "right"):
        emit(f"{name}.o", unit.replace("NAME", name))
    main = 'int runs, printf(const char *, ...); int main(void) { printf("%d", runs); }'
    run("gcc", "-Wl,--fatal-warnings", "left.o", "right.o", "-xc", "-", stdin=main)
    assert run("./a.out") == "1"


def test_an_exception_passes_through_with_its_catchers_registers(emit, run):
    emit(
        "visit.o",
        "long visit(long (*f)(long), long a, long b, long c) { return f(a) * a + f(b) * b + c; }",
        "-O2",
        "-fexceptions",
    )
    main = """
        #include <cstdio>
        extern "C" long visit(long (*)(long), long, long, long);
        int main(int one, char **) {
          long kept = one * 77;
          try { visit([](long code) -> long { throw code; }, 3, 4, 5); } catch (long code) { printf("%ld", code + kept); }
        }"""
    run("g++", "-O2", "visit.o", "-xc++", "-", stdin=main)
    assert run("./a.out") == "80"


def test_only_the_functions_that_llc_gives_unwind_tables_have_them(run, tmp_path):
    attributes = ["", "nounwind", "nounwind uwtable"]
    compare(
        "".join(f"define void @f{n}() {it} {{ ret void }}" for n, it in enumerate(attributes)),
        ELF[0],
        2,
        tmp_path,
    )
    assert [run("llvm-dwarfdump-22", "--eh-frame", name).count(" FDE ") for name in ("ours.o", "llc.o")] == [
        2,
        2,
    ]


@pytest.mark.parametrize("triple, rule", [(ELF[0], "CFA=RSP+8"), (ELF[1], "CFA=WSP")])
def test_unwind_tables_hold_at_each_return(triple, rule, emit, run):
    arms = "".join(f"{name}: %r{name} = call i32 @{name}()  ret i32 %r{name}\n" for name in "gh")
    text = f"define i32 @f(i1 %c) {{ br i1 %c, label %g, label %h\n{arms} }}"
    emit("a.o", f"declare i32 @g()  declare i32 @h()  {text}", triple=triple, opt_level=0)
    code = re.findall(
        r"^ *(\w+):\s+(ret|call|bl)", run("llvm-objdump-22", "-d", "--no-show-raw-insn", "a.o"), re.M
    )
    rows = re.findall(r"^ *0x(\w+): (CFA=[\w+]+)", run("llvm-dwarfdump-22", "--eh-frame", "a.o"), re.M)
    assert len(code) >= 4
    for address, instruction in code:
        in_force = [cfa for start, cfa in rows if int(start, 16) <= int(address, 16)][-1]
        assert (in_force == rule) == (instruction == "ret")


def test_a_variable_in_a_section_stays_though_nothing_names_it(emit, run):
    emit("a.o", '@entry = internal constant i32 7, section "plugins"')
    assert run("llvm-nm-22", "-j", "a.o").split() == ["entry"]


def test_memcpy_and_memmove_are_called_as_written(emit, run):
    for name in ("memcpy", "memmove"):
        emit("a.o", f"void f(void *a, void *b, long n) {{ __builtin_{name}(a, b, n); }}", "-O1")
        assert run("llvm-nm-22", "-uj", "a.o").split() == [name]


LINES = """void note(int);
static void inner(int n) {
  note(n);
}
int outer(int n) {
  inner(n + 1);
  return n;
}
"""


def frames_at_call(run, path):
    """The functions and lines that a symboliser finds for the first call in the file."""
    code = run("llvm-objdump-22", "-d", "--no-show-raw-insn", path)
    address = re.search(r"^ *(\w+):\s+(call|bl)", code, re.MULTILINE)[1]
    (answer,) = json.loads(run("llvm-symbolizer-22", "--output-style=JSON", f"--obj={path}", f"0x{address}"))
    return [(frame["FunctionName"], frame["Line"]) for frame in answer["Symbol"]]


@pytest.mark.parametrize("triple", ELF + MACH_O)
def test_line_tables_name_inlined_calls(triple, emit, run):
    emit("a.o", LINES, "-O2", "-g", triple=triple)
    assert "No errors" in run("llvm-dwarfdump-22", "--verify", "a.o")
    assert frames_at_call(run, "a.o") == [("inner", 3), ("outer", 6)]
    emit("a.o", LINES, "-O2", triple=triple)
    assert "debug_line" not in run("llvm-objdump-22", "-h", "a.o")


@pytest.mark.parametrize("triple", MACH_O)
def test_a_mach_o_linker_finds_the_unwind_tables_and_thread_local_data(triple, emit, run):
    source = re.sub(
        r'.*alias.*|"plugins"',
        lambda it: '"__DATA,plugins"' if it[0][0] == '"' else "int hook(void);",
        LIBRARY,
    )
    source = source.replace("extern _Thread", "_Thread")
    emit("a.o", source, "-O2", "-g", "-fexceptions", "-funwind-tables", triple=triple)
    target = ["-arch", triple.split("-")[0], "-platform_version", "macos", "14", "14"]
    run(
        "ld64.lld-22",
        *target,
        "-dylib",
        "-undefined",
        "dynamic_lookup",
        "-fatal_warnings",
        "a.o",
        "-o",
        "a.dylib",
    )
    symbols = {
        name: int(address, 16)
        for address, _, name in map(str.split, run("llvm-nm-22", "-U", "a.dylib").splitlines())
    }
    starts = {
        int(start, 16)
        for start in re.findall(r"FDE .* pc=(\w+)", run("llvm-dwarfdump-22", "--eh-frame", "a.dylib"))
    }
    assert {symbols["_word"], symbols["_bump"]} <= starts
    assert "(__DATA,__thread_vars) external _ours" in run("llvm-nm-22", "-m", "a.dylib")
    assert "___cxa_atexit" in run("llvm-nm-22", "-u", "a.dylib")

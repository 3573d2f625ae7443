"""C++, as clang compiles it, runs on the LLVM tier."""

import functools
import os
import sys
import threading

import pytest
from program_tools import build, on_linux, run_python, run_tool, wait_until

import irpy

pytestmark = on_linux

SOURCE = """
#include <iostream>
#include <stdexcept>
#include <vector>

extern "C" void note(int);
struct Noisy { int n; ~Noisy() { note(n); } };
struct Mine : std::runtime_error { int n; Mine(int n) : runtime_error("mine"), n(n) {} };

static Noisy first{1}, second{2};
thread_local Noisy per_thread{30};

[[gnu::noinline]] static int risky(int n) {
  Noisy guard{10};
  if (n < 0) throw Mine(n);
  return std::vector<int>{5, 6}.at(n);
}

extern "C" int attempt(int n, int (*other)(int)) {
  try { return (other ? other : risky)(n); }
  catch (const std::out_of_range &) { return 100; }
  catch (const Mine &mine) { return 2 * mine.n; }
}
extern "C" void *thrower() { return (void *)risky; }
extern "C" void late() { static Noisy third{3}; }
extern "C" int bump() { return ++per_thread.n; }
extern "C" void greet(int n) { std::cout << "hello " << n << ' ' << 0.5 << std::endl; }
"""


def to_ir(source, level):
    return run_tool("clang++-22", f"-O{level}", "-S", "-emit-llvm", "-xc++", "-", "-o-", stdin=source)


@functools.cache
def compiled(level):
    text = to_ir(SOURCE, level)
    return build(text, "llvm", opt_level=level, symbols={"note": abs}, libraries=["libstdc++.so.6"])


@pytest.fixture
def notes():
    return []


@pytest.fixture(params=[0, 2], ids=["O0", "O2"])
def load(request, notes, tmp_path):
    compiled(request.param).save(tmp_path / "p")
    return lambda: irpy.load_program(
        tmp_path / "p", symbols={"note": notes.append}, libraries=["libstdc++.so.6"]
    )


def test_exceptions_are_caught_and_clean_up_on_their_way(load, notes):
    attempt = load()["attempt"]
    assert [attempt(n, None) for n in (1, 2, -4)] == [6, 100, -8] and notes == [10] * 3


def test_exceptions_pass_between_programs_while_others_come_and_go(load):
    catcher = load()
    for _ in range(3):
        thrower = load()
        assert catcher["attempt"](2, thrower["thrower"]()) == 100


@pytest.mark.parametrize("ty", ["int", "_Float16"], ids=["direct", "through a frame"])
def test_an_exception_leaves_a_linked_function(ty):
    thrower = to_ir(f'extern "C" void g({ty} x) {{ throw (int)x; }}', 2)
    catcher = to_ir(
        f'extern "C" void g({ty}); extern "C" int f() {{ try {{ g(4); }} catch (int n) {{ return n; }} return 0; }}',
        2,
    )
    script = """
        from program_tools import build
        g = build(sys.argv[1], "llvm", libraries=["libstdc++.so.6"])["g"]
        print(build(sys.argv[2], "llvm", libraries=["libstdc++.so.6"], symbols={"g": g})["f"]())"""
    assert run_python(script, thrower, catcher) == "4"


def test_static_destructors_run_in_reverse_when_the_program_goes(load, notes):
    program = load()
    program["late"]()
    assert notes == []
    del program
    assert notes == [3, 2, 1]


def test_thread_local_objects_end_with_their_thread_or_their_program(load, notes):
    program = load()
    assert [program["bump"]() for _ in range(3)] == [31, 32, 33]
    thread = threading.Thread(target=program["bump"])
    thread.start()
    thread.join()
    # Joining waits for Python's part of the thread only.
    wait_until(lambda: not os.path.exists(f"/proc/self/task/{thread.native_id}"))
    assert notes == [31]
    del program
    assert notes == [31, 33, 2, 1]


def test_a_thread_that_outlives_the_program_runs_none_of_its_code(load, notes):
    programs, used, dropped = [load()], threading.Event(), threading.Event()
    thread = threading.Thread(target=lambda: (programs[0]["bump"](), used.set(), dropped.wait()))
    thread.start()
    used.wait()
    programs.clear()
    dropped.set()
    wait_until(lambda: not os.path.exists(f"/proc/self/task/{thread.native_id}"))
    assert notes == [2, 1]


def test_iostream(load, capfd):
    load()["greet"](7)
    assert capfd.readouterr().out == "hello 7 0.5\n"


@pytest.mark.parametrize("level", [0, 2])
def test_an_exception_that_reaches_python_is_a_trap(level):
    source = """
        extern "C" void note(int);
        struct Noisy { int n; ~Noisy() { note(n); } };
        extern "C" int f(int n) { Noisy local{1}; if (n) throw Noisy{2}; return 7; }"""
    script = """
        from program_tools import build
        f = build(sys.argv[1], "llvm", libraries=["libstdc++.so.6"], symbols={"note": print})["f"]
        try:
            f(1)
        except irpy.Trap as trap:
            print("did not catch" in str(trap), f(0))"""
    assert run_python(script, to_ir(source, level)).split() == ["1", "2", "1", "True", "7"]


@pytest.mark.parametrize("level", [0, 2])
def test_an_exception_passes_through_cranelifts_frames(level):
    thrower = to_ir('extern "C" int h(int x) { throw x; }', 2)
    catcher = to_ir(
        'extern "C" int g(int); extern "C" int f(int k) { try { g(4); } catch (int n) { return n * k; } return 0; }',
        2,
    )
    script = f"""
        from program_tools import build
        cxx = ["libstdc++.so.6"]
        middle = "declare i32 @h(i32)  define i32 @g(i32 %x) {{ %y = call i32 @h(i32 %x)  %z = add i32 %x, %y  ret i32 %z }}"
        h = build(sys.argv[1], "llvm", libraries=cxx)["h"]
        g = build(middle, "cranelift", opt_level={level}, symbols={{"h": h}})["g"]
        print(build(sys.argv[2], "llvm", libraries=cxx, symbols={{"g": g}})["f"](3))
        try:
            g(1)
        except irpy.Trap:
            print("trap")"""
    assert run_python(script, thrower, catcher).split() == ["12", "trap"]


def test_the_command_runs_a_whole_program():
    source = """
        #include <future>
        #include <iostream>
        #include <mutex>
        struct Farewell { ~Farewell() { std::cout << " bye"; } } farewell;
        int main(int, char **argv) {
          std::ios::sync_with_stdio(false);
          std::once_flag flag;
          auto greet = [&] { std::call_once(flag, [&] { std::cout << argv[1]; }); throw 4; };
          for (int turn = 0; turn < 2; turn++)
            try { std::async(std::launch::async, greet).get(); } catch (int n) { std::cout << ' ' << n; }
        }"""
    command = ["-m", "irpy", "run", "-", "--backend", "llvm", "--library", "libstdc++.so.6", "--", "hello"]
    assert run_tool(sys.executable, *command, stdin=to_ir(source, 1)) == "hello 4 4 bye"

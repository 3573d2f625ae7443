"""Pickles of programs, functions and variables, and the processes that they travel to."""

import copy
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import pytest
from program_tools import CALLER, PATIENCE, adder, build, shared_library

import irpy

COUNTER = (
    "@n = global i64 5  define i64 @g(i64 %x) { %r = atomicrmw add ptr @n, i64 %x monotonic  ret i64 %r }"
)
INVERSE = "define i64 @g(i64 %x) { %r = sdiv i64 60, %x  ret i64 %r }"


def round_trip(value, protocol=None):
    return pickle.loads(pickle.dumps(value, protocol))


class Factorial:
    """In a cycle with its program."""

    def __init__(self, backend):
        self.f = build(CALLER, backend, symbols={"g": self.step})["f"]

    def step(self, n):
        return n * self.f(n - 1) if n else 1


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_parts_of_one_program_stay_together(backend, protocol):
    program = build(COUNTER, backend)
    g, again, whole = round_trip((program["g"], program["g"], program), protocol)
    assert g.program is again.program is whole and (g.name, g(1), again(1)) == ("g", 5, 6)
    assert program.globals["n"] == 5


def test_a_deep_copy_has_globals_of_its_own(backend):
    g = build(COUNTER, backend)["g"]
    assert (copy.deepcopy(g)(1), g(1)) == (5, 5)


def test_callbacks_pickle_as_python_pickles_them(backend):
    assert round_trip(build(CALLER, backend, symbols={"g": abs, "unused": lambda: 0}))["f"](-3) == 3
    with pytest.raises((pickle.PicklingError, AttributeError), match="lambda"):
        pickle.dumps(build(CALLER, backend, symbols={"g": lambda x: x}))


@pytest.mark.parametrize("as_pointer", [False, True])
def test_linked_programs_travel_together(generator, backend, as_pointer):
    callee = build(COUNTER, generator)
    g = callee["g"].pointer if as_pointer else callee["g"]
    reader = "@n = external global i64  define i64 @read() { %r = load i64, ptr @n  ret i64 %r }"
    f = build(CALLER, backend, symbols={"g": g})["f"]
    read = build(reader, backend, symbols={"n": callee.variable("n")})["read"]
    f, read = round_trip((f, read))
    assert (f(10), read(), callee.globals["n"]) == (5, 15, 5)


def test_a_chain_of_programs():
    f = build(adder(1))["f"]
    for _ in range(20):
        f = build(CALLER, symbols={"g": f})["f"]
    assert round_trip(f)(1) == 2


def test_a_cycle_from_each_of_its_members(backend):
    owner = Factorial(backend)
    assert round_trip(owner).f(5) == round_trip(owner.f)(5) == round_trip(owner.f.program)["f"](5) == 120


def test_a_buffer_among_the_symbols_is_copied(backend):
    text = "@t = external global i8  define i8 @f() { %r = atomicrmw add ptr @t, i8 1 monotonic  ret i8 %r }"
    table = bytearray([7])
    f, its_table = round_trip((build(text, backend, symbols={"t": table})["f"], table))
    assert (f(), its_table[0], table[0]) == (7, 8, 7)


def test_a_relative_library_is_found_from_another_folder(generator, tmp_path, monkeypatch):
    shared_library(tmp_path / "g.so", "long g(long x) { return 3 * x; }")
    monkeypatch.chdir(tmp_path)
    data = pickle.dumps(build(CALLER, generator, libraries=["./g.so"]))
    monkeypatch.chdir(tmp_path.parent)
    assert pickle.loads(data)["f"](2) == 6


def linked_inverses():
    backends = ("cranelift", "llvm", "interpreter")
    return [build(CALLER, it, symbols={"g": build(INVERSE, it)["g"]})["f"] for it in backends]


def test_a_pool_that_spawns():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        for f in linked_inverses():
            assert list(pool.map(f, [1, 2, 3], timeout=PATIENCE)) == [60, 30, 20]
            with pytest.raises(irpy.Trap, match="division by zero"):
                pool.submit(f, 0).result(PATIENCE)


def test_a_dask_cluster():
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    )
    with cluster, distributed.Client(cluster) as client:
        for f in linked_inverses():
            assert client.gather(client.map(f, [1, 2, 3])) == [60, 30, 20]


def test_what_is_no_list_of_libraries_is_named():
    for libraries, got in [("libm.so.6", "str"), ([None], "one that holds NoneType")]:
        with pytest.raises(irpy.IRTypeError, match=f"paths as libraries, got {got}$"):
            irpy.compile(irpy.Module(), libraries=libraries)

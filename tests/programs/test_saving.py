"""A program that was saved or pickled behaves as the original did when new."""

import pickle
import sys
from array import array

import pytest
from program_tools import CALLER, adder, build, ledger, run_python

import irpy


@pytest.fixture(params=["file", "pickle"])
def reopen(request, tmp_path):
    def through_a_file(program, **supplies):
        program.save(tmp_path / "program.irpy")
        return irpy.load_program(tmp_path / "program.irpy", **supplies)

    return through_a_file if request.param == "file" else lambda it, **_: pickle.loads(pickle.dumps(it))


def failure(function, *arguments):
    with pytest.raises(irpy.Error) as caught:
        function(*arguments)
    return type(caught.value), str(caught.value)


def test_results_and_globals(backend, reopen):
    original = irpy.compile(ledger(), backend=backend, symbols={"report": abs})
    original["share"](array("i", [1]), 1)
    copy = reopen(original, symbols={"report": abs})
    assert (copy.backend, list(copy), dict(copy.globals)) == (backend, ["share"], {"calls": 100})
    totals = array("i", [-42])
    assert [copy["share"](totals, n) for n in (2, 3)] == [21, 7] and totals[0] == -7
    assert (original.globals["calls"], copy.globals["calls"]) == (101, 102)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((array("d", [1]), 1), "i32"),
        ((memoryview(bytes(4)).cast("i"), 1), "read-only"),
        ((array("i", [1]), 2**32), "i32"),
        ((array("i", [1]),), "2 arguments"),
        ((array("i", [1]), 0), "ledger.py:1"),
    ],
)
def test_checks_and_traps_keep_their_messages(backend, reopen, arguments, words):
    original = irpy.compile(ledger(), backend=backend, symbols={"report": abs})
    copy = reopen(reopen(original, symbols={"report": abs}), symbols={"report": abs})
    kind, message = failure(copy["share"], *arguments)
    assert (kind, message) == failure(original["share"], *arguments) and words in message


def test_constructors_run_again_on_fresh_globals(backend, reopen):
    text = """
        @n = global i32 7
        @where = constant ptr @n
        @llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @start, ptr null }]
        define internal void @start() { %x = load volatile i32, ptr @n  %y = mul i32 %x, 3  store i32 %y, ptr @n  ret void }
        define void @set(i32 %x) { %p = load volatile ptr, ptr @where  store i32 %x, ptr %p  ret void }"""
    original = build(text, backend)
    original["set"](1)
    copy = reopen(original)
    assert copy.globals["n"] == 21
    copy["set"](2)
    assert (original.globals["n"], copy.globals["n"]) == (1, 2)


def test_the_module_is_kept_as_it_was_compiled(backend, reopen):
    module = irpy.parse(adder(1))
    program = irpy.compile(module, backend=backend)
    module.function("f").erase()
    assert reopen(program)["f"](1) == 2


def test_fuel_is_kept(reopen):
    f = reopen(build("define void @f() { br label %on  on: ret void }", "interpreter", fuel=1))["f"]
    with pytest.raises(irpy.OutOfFuel):
        f()


@pytest.mark.skipif(sys.platform == "win32", reason="finds Python's own symbols in the process")
@pytest.mark.parametrize("release_gil", [False, True])
def test_release_gil_is_kept(generator, reopen, release_gil):
    text = (
        "declare i32 @PyGILState_Check()  define i32 @f() { %r = call i32 @PyGILState_Check()  ret i32 %r }"
    )
    assert reopen(build(text, generator, release_gil=release_gil))["f"]() == (not release_gil)


def test_assembly_is_kept(generator, reopen):
    original = build(adder(12345), generator, opt_level=0, checked=False)
    assert reopen(original)["f"].assembly == original["f"].assembly != ""


def test_names_that_are_not_utf8(backend, reopen):
    original = build(adder(1, '"\\FF b"') + '@"\\FE" = global i8 3', backend)
    copy = reopen(original)
    assert [copy[name](1) for name in original] == [2] and dict(copy.globals) == dict(original.globals)


def test_another_process_opens_the_file(backend, tmp_path):
    irpy.compile(ledger(), backend=backend, symbols={"report": abs}).save(tmp_path / "p")
    script = """
        from array import array
        print(irpy.load_program(sys.argv[1], symbols={"report": lambda x: x + 1})["share"](array("i", [8]), 2))"""
    assert run_python(script, tmp_path / "p") == "5"


def test_loading_checks_the_symbols(backend, tmp_path):
    build(CALLER, backend, symbols={"g": abs}).save(tmp_path / "p")
    wrong_type = build("define void @g() { ret void }")["g"]
    for symbols in ({}, {"g": bytearray(8)}, {"g": abs, "f": abs}, {"g": wrong_type}):
        with pytest.raises(irpy.LinkError, match="@[fg]"):
            irpy.load_program(tmp_path / "p", symbols=symbols)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(28, "No space left on device")

    build(adder(1)).save(tmp_path / "p")
    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(OSError, match="No space"):
        build(adder(2)).save(tmp_path / "p")
    assert list(tmp_path.iterdir()) == [tmp_path / "p"] and irpy.load_program(tmp_path / "p")["f"](0) == 1

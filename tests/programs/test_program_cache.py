"""`cache=`: what makes a hit, and what a folder survives."""

import hashlib
import os
import signal
import subprocess
from array import array

import pytest
from program_tools import (
    CALLER,
    PATIENCE,
    adder,
    build,
    ledger,
    on_linux,
    python_command,
    run_python,
    shared_library,
)

import irpy
from irpy import _cache


def entries(folder):
    return set(folder.glob("*.irpy"))


def new_entry(folder, text, backend="cranelift"):
    before = entries(folder)
    build(text, backend, cache=folder)
    (entry,) = entries(folder) - before
    return entry


def test_a_hit_runs_the_stored_code_even_in_another_process(generator, tmp_path):
    one, two = (new_entry(tmp_path, adder(n), generator) for n in (1, 2))
    artifact = two.read_bytes()[32:]
    one.write_bytes(hashlib.sha256(one.stem.encode() + artifact).digest() + artifact)
    script = "print(irpy.compile(irpy.parse(sys.argv[1]), backend=sys.argv[2], cache=sys.argv[3])['f'](0))"
    assert run_python(script, adder(1), generator, tmp_path) == "2"


def test_a_hit_is_a_whole_new_program(generator, tmp_path):
    for report, result in [(abs, 4), (lambda x: x, -4)]:
        program = irpy.compile(ledger(), backend=generator, symbols={"report": report}, cache=tmp_path)
        assert (program["share"](array("i", [-8]), 2), program.globals["calls"]) == (result, 101)
        with pytest.raises(irpy.Trap, match="ledger.py:1"):
            program["share"](array("i", [1]), 0)
    assert len(entries(tmp_path)) == 1


def test_a_hit_still_checks_the_symbols(tmp_path):
    build(CALLER, symbols={"g": build(adder(1))["f"]}, cache=tmp_path)
    for symbols in ({}, {"g": build("define void @f() { ret void }")["f"]}):
        with pytest.raises(irpy.LinkError, match="@g"):
            build(CALLER, symbols=symbols, cache=tmp_path)


def test_the_key_covers_the_options(tmp_path):
    choices = [{}, {"opt_level": 0}, {"opt_level": 1}, {"checked": False}, {"backend": "llvm"}]
    for options in choices * 2:
        assert build(adder(1), cache=tmp_path, **options).backend == options.get("backend", "cranelift")
    assert len(entries(tmp_path)) == len(choices)


def test_the_key_covers_llvmlites_version(tmp_path, monkeypatch):
    first = new_entry(tmp_path, adder(1), "llvm")
    monkeypatch.setattr("irpy._llvm.version", lambda: b"another")
    assert new_entry(tmp_path, adder(1), "llvm") != first


@on_linux
def test_release_gil_is_the_callers_own(tmp_path):
    text = (
        "declare i32 @PyGILState_Check()  define i32 @f() { %r = call i32 @PyGILState_Check()  ret i32 %r }"
    )
    assert [build(text, release_gil=it, cache=tmp_path)["f"]() for it in (False, True)] == [1, 0]


def test_the_key_covers_origins(generator, tmp_path):
    for file, line in [("a.py", 1), ("a.py", 2), ("b.py", 2)]:
        ctx = irpy.Context(origins=True)
        module = irpy.Module("m", context=ctx)
        f = module.add_function("f", ctx.function_type(ctx.i32, [ctx.i32]))
        names = {"b": irpy.Builder(f.add_block("entry")), "x": f.args[0]}
        exec(compile("\n" * (line - 1) + "b.ret(b.udiv(1, x))", file, "exec"), names)
        with pytest.raises(irpy.Trap, match=f"{file}:{line}"):
            irpy.compile(module, backend=generator, cache=tmp_path)["f"](0)


def test_the_key_covers_buffer_types(generator, tmp_path, ctx):
    module = irpy.parse("define void @f(ptr %p) { ret void }", context=ctx)
    irpy.compile(module, backend=generator, cache=tmp_path)
    for ty, right, wrong in [(ctx.i32, "i", "d"), (ctx.double, "d", "i")]:
        module.function("f").args[0].buffer_type = ty
        f = irpy.compile(module, backend=generator, cache=tmp_path)["f"]
        f(array(right, [1]))
        with pytest.raises(irpy.IRTypeError):
            f(array(wrong, [1]))


def test_the_key_covers_which_names_are_supplied(generator, tmp_path):
    library = shared_library(tmp_path / "labs.so", "long labs(long x) { return 7; }")
    ways = [{}, {"symbols": {"labs": lambda x: 5}}, {"symbols": {"labs": build(adder(7))["f"]}}]
    ways += [{"libraries": [library]}, {"symbols": {"unrelated": abs}}]
    text = CALLER.replace("@g", "@labs")
    assert [build(text, generator, cache=tmp_path, **it)["f"](-1) for it in ways * 2] == [1, 5, 6, 7, 1] * 2
    assert len(entries(tmp_path)) <= 4


def test_the_interpreter_stores_nothing(tmp_path):
    assert build(adder(1), "interpreter", cache=tmp_path)["f"](1) == 2 and not entries(tmp_path)


def test_the_folder_is_made_and_must_be_one(tmp_path):
    entry = new_entry(tmp_path / "a" / "b", adder(1))
    with pytest.raises(NotADirectoryError):
        build(adder(1), cache=entry)
    with pytest.raises(irpy.IRTypeError, match="cache"):
        build(adder(1), cache=True)


def test_damage_to_any_byte_is_a_miss(tmp_path):
    path = new_entry(tmp_path, adder(1))
    data, entry = path.read_bytes(), _cache.Entry(str(tmp_path), path.stem)
    with path.open("r+b", buffering=0) as file:
        for at in range(len(data)):
            for wrong in (data[:at], data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :]):
                file.seek(0)
                file.truncate(file.write(wrong))
                assert entry.read() is None


def test_a_damaged_entry_is_rebuilt(generator, tmp_path):
    path, other = (new_entry(tmp_path, adder(n), generator) for n in (1, 2))
    data = path.read_bytes()
    for wrong in (b"", data[:-1], data + b"\0", data[:99] + bytes(len(data) - 99), other.read_bytes()):
        path.write_bytes(wrong)
        assert build(adder(1), generator, cache=tmp_path)["f"](0) == 1 and path.read_bytes() == data


@on_linux
def test_a_writer_that_is_killed_leaves_no_entry(tmp_path):
    # The limit lets half of the write through, and its signal marks that moment.
    script = """
        import resource, signal, irpy._cache
        signal.signal(signal.SIGXFSZ, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))
        irpy.compile(irpy.parse(sys.argv[1]), cache=sys.argv[2])"""
    done = subprocess.run(python_command(script, adder(1), tmp_path, flags=["-B"]), timeout=PATIENCE)
    assert done.returncode == -signal.SIGKILL
    assert [it.stat().st_size for it in tmp_path.iterdir()] == [200] and not entries(tmp_path)
    assert build(adder(1), cache=tmp_path)["f"](0) == 1 and len(entries(tmp_path)) == 1


def test_eight_processes_race_for_each_entry(tmp_path):
    script = """
        print(flush=True)
        sys.stdin.read()
        for n in range(15):
            module = irpy.parse(f"define i32 @f() {{ ret i32 {n} }}")
            assert irpy.compile(module, cache=sys.argv[1])["f"]() == n"""
    command = python_command(script, tmp_path / "new", flags=["-Werror"])
    racers = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(8)]
    for racer in racers:
        with racer.stdout:
            racer.stdout.readline()
    for racer in racers:
        racer.stdin.close()
    assert [racer.wait(PATIENCE) for racer in racers] == [0] * 8
    files = list((tmp_path / "new").iterdir())
    assert len(files) == 15 and all(_cache.Entry(str(it.parent), it.stem).read() for it in files)


@on_linux
def test_a_full_disk_is_a_warning(generator, tmp_path):
    script = """
        import resource, warnings
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[4]),) * 2)
        with warnings.catch_warnings(record=True) as caught:
            result = irpy.compile(irpy.parse(sys.argv[1]), backend=sys.argv[2], cache=sys.argv[3])["f"](1)
        print(result, *[(it.category.__name__, it.filename) for it in caught])"""
    for room in (200, 0):
        printed = run_python(script, adder(1), generator, tmp_path, room, PYTHONDONTWRITEBYTECODE="1")
        assert printed == "2 ('RuntimeWarning', '<string>')" and not list(tmp_path.iterdir())


def test_the_folder_is_bounded_and_the_least_used_entries_go(tmp_path, monkeypatch):
    monkeypatch.setattr(_cache, "LARGEST_FOLDER", 8 * 4096)
    foreign = [tmp_path / name for name in ("notes.irpy", "0" * 64, "0" * 64 + ".irpy.old", ".irpy-mine")]
    for path in foreign:
        path.write_bytes(bytes(20_000))
        os.utime(path, (0, 0))
    favourite, first = (new_entry(tmp_path, adder(n)) for n in (100, 101))
    for n in range(20):
        for entry in entries(tmp_path):
            os.utime(entry, (entry.stat().st_mtime - 10,) * 2)
        build(adder(100), cache=tmp_path)
        new_entry(tmp_path, adder(n))
        assert favourite.exists() and len(entries(tmp_path) - set(foreign)) <= 8
    assert not first.exists() and all(path.exists() for path in foreign)


def test_only_old_drafts_are_cleared_away(tmp_path):
    old, recent = (tmp_path / f".irpy-{digit * 16}" for digit in "01")
    old.touch()
    recent.touch()
    os.utime(old, (0, 0))
    build(adder(1), cache=tmp_path)
    assert (old.exists(), recent.exists()) == (False, True)


def test_a_program_too_large_for_the_folder_evicts_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(_cache, "LARGEST_FOLDER", 8 * 4096)
    small = new_entry(tmp_path, adder(1))
    with pytest.warns(RuntimeWarning, match="not cached"):
        program = build(adder(2) + f'@text = global [30000 x i8] c"{"x" * 30000}"', cache=tmp_path)
    assert program["f"](0) == 2 and entries(tmp_path) == {small}

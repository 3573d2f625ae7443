"""The file of a saved program: its bytes, damage to them, and code that does not fit."""

import ctypes
import pickle
import sys
from array import array
from pathlib import Path

import pytest
from program_tools import (
    CALLER,
    adder,
    build,
    claim_an_unknown_feature,
    claim_another_build,
    edit_module,
    ledger,
    run_python,
    shared_library,
)

import irpy

SAMPLES = Path(__file__).parent / "samples"
ABS = "declare i64 @labs(i64)  define i64 @f(i64 %x) { %a = call i64 @labs(i64 %x)  %r = add i64 %a, 1000  ret i64 %r }"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "program.irpy"


def check_ledger(program):
    assert program["share"](array("i", [-42]), 2) == 21 and program.globals["calls"] == 101
    with pytest.raises(irpy.IRTypeError, match="i32"):
        program["share"](array("d", [1]), 1)
    with pytest.raises(irpy.Trap, match=r"(?s)division by zero.*ledger\.py:1"):
        program["share"](array("i", [1]), 0)


def test_a_sample_of_format_1_opens(backend):
    program = irpy.load_program(SAMPLES / f"format1-{backend}.irpy", symbols={"report": abs})
    assert program.backend == backend
    check_ledger(program)


def test_a_sample_of_format_2_opens():
    check_ledger(irpy.load_program(SAMPLES / "format2-debug.irpy", symbols={"report": abs}))


def test_a_pickle_of_format_1_opens():
    share, calls = pickle.loads((SAMPLES / "format1.pickle").read_bytes())
    assert calls.program is share.program
    check_ledger(share.program)


def test_two_processes_write_the_same_bytes(tmp_path):
    script = r"""
        from program_tools import adder, build
        ctx = irpy.Context()
        names = [f"g{n}" for n in range(4)]
        text = "%pair = type { i8, i64 }  @t = thread_local global %pair { i8 1, i64 2 }  @v = external global i64"
        for n, name in enumerate(names):
            text += f'''
                declare i64 @{name}(i64)
                define i64 @f{n}(i64 %x, <3 x half> %h, i{150 + n} %wide) {{
                  %y = call i64 @{name}(i64 %x)  %z = sdiv i64 %y, %x  %q = udiv i{150 + n} %wide, 3
                  store i{150 + n} %q, ptr @t  %sum = fadd <3 x half> %h, %h  store <3 x half> %sum, ptr @v
                  ret i64 %z }}'''
        if os.environ["PYTHONHASHSEED"] == "2":
            others = [irpy.parse(adder(n, name), context=ctx) for n, name in enumerate(reversed(names))]
            irpy.parse("@x = global { i153, i151, <3 x half>, [2 x i7] } zeroinitializer", context=ctx)
            kept = [irpy.compile(others[0], backend=it) for it in ("cranelift", "llvm")]
            names.reverse()
        module = irpy.parse(text, context=ctx)
        symbols = dict.fromkeys(names, abs) | {"g3": build(adder(1))["f"], "v": bytearray(8)}
        for backend in ("cranelift", "llvm"):
            irpy.compile(module, backend=backend, symbols=symbols).save(f"{sys.argv[1]}/{backend}.irpy")
            plain = irpy.parse(text.replace("thread_local", ""), context=ctx)
            irpy.emit_object(plain, f"{sys.argv[1]}/{backend}.o", backend=backend)"""
    written = []
    for seed in "12":
        (tmp_path / seed).mkdir()
        run_python(script, tmp_path / seed, PYTHONHASHSEED=seed)
        written.append({it.name: it.read_bytes() for it in (tmp_path / seed).iterdir()})
    assert len(written[0]) == 4 and written[0] == written[1]


def test_running_loading_and_saving_again_change_no_byte(backend, path, tmp_path):
    irpy.compile(ledger(), backend=backend, symbols={"report": abs}).save(path)
    program = irpy.load_program(path, symbols={"report": abs})
    check_ledger(program)
    program.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == path.read_bytes()


def test_every_cut_and_every_damaged_byte_raises(backend, path):
    build(adder(1), backend).save(path)
    data = path.read_bytes()
    cuts = [data[:end] for end in range(len(data))]
    flips = [data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :] for at in range(len(data))]
    with path.open("r+b", buffering=0) as file:
        for wrong in [*cuts, *flips, data + b"\0"]:
            file.seek(0)
            file.truncate(file.write(wrong))
            with pytest.raises(irpy.IRValueError, match=r"program\.irpy.*damaged"):
                irpy.load_program(path)


def test_other_files_are_told_apart(path):
    with pytest.raises(FileNotFoundError):
        irpy.load_program(path)
    irpy.parse(adder(1)).save(path)
    with pytest.raises(irpy.IRValueError, match="no saved program"):
        irpy.load_program(path)
    build(adder(1)).save(path)
    path.write_bytes(path.read_bytes().replace(b"\x1a\2\0\0\0", b"\x1a\x63\0\0\0", 1))
    with pytest.raises(irpy.IRValueError, match="newer irpy: its format is 99"):
        irpy.load_program(path)


@pytest.mark.parametrize("spoil", [claim_another_build, claim_an_unknown_feature])
def test_only_code_that_does_not_fit_is_compiled_again(generator, path, spoil):
    build(adder(1000), generator).save(path)
    edit_module(path, "1000", "2000")
    assert irpy.load_program(path)["f"](1) == 1001
    spoil(path)
    program = irpy.load_program(path)
    assert (program.backend, program["f"](1)) == (generator, 2001)


def test_compiling_again_keeps_checks_and_origins(generator, path):
    irpy.compile(ledger(), backend=generator, symbols={"report": abs}).save(path)
    claim_another_build(path)
    check_ledger(irpy.load_program(path, symbols={"report": abs}))


def test_another_set_of_supplied_names_compiles_again(generator, path, tmp_path):
    library = shared_library(tmp_path / "labs.so", "long labs(long x) { return 7; }")
    build(ABS, generator).save(path)
    edit_module(path, "1000", "2000")
    assert irpy.load_program(path, symbols={"unrelated": abs})["f"](-1) == 1001
    assert irpy.load_program(path, symbols={"labs": lambda x: 5})["f"](-1) == 2005
    assert irpy.load_program(path, libraries=[library])["f"](-1) == 2007
    build(ABS, generator, libraries=[library]).save(path)
    assert irpy.load_program(path)["f"](-1) == 1001


def test_any_kind_of_function_may_replace_any_other(generator, path):
    kinds = [lambda x: x + 1, ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(lambda x: x + 2)]
    kinds += [build(adder(n), it)["f"] for n, it in enumerate(["cranelift", "llvm", "interpreter"], 3)]
    for saved_with in kinds[:3]:
        build(CALLER, generator, symbols={"g": saved_with}).save(path)
        assert [irpy.load_program(path, symbols={"g": g})["f"](0) for g in kinds] == [1, 2, 3, 4, 5]


def test_without_llvmlite_code_loads_or_falls_to_cranelift(path, monkeypatch):
    build(adder(1000), "llvm").save(path)
    monkeypatch.setitem(sys.modules, "llvmlite", None)
    program = irpy.load_program(path)
    assert (program.backend, program["f"](1)) == ("llvm", 1001)
    claim_another_build(path)
    program = irpy.load_program(path)
    assert (program.backend, program["f"](1)) == ("cranelift", 1001)
    assert pickle.loads(pickle.dumps(program))["f"](2) == 1002


def test_without_llvmlite_a_refusal_names_the_extra(path, monkeypatch):
    build('define void @f() { call void asm sideeffect "nop", ""()  ret void }', "llvm").save(path)
    claim_another_build(path)
    monkeypatch.setitem(sys.modules, "llvmlite", None)
    with pytest.raises(irpy.MissingExtraError, match=r"(?s)compiled again.*asm.*\[llvm\]"):
        irpy.load_program(path)
    with pytest.raises(irpy.MissingExtraError, match=r"\[llvm\]"):
        build(adder(1), "llvm")

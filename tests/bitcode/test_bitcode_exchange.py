"""Bitcode passes between irpy and LLVM, old and new. `samples/make.sh` says what wrote each sample."""

import os
import subprocess
import sys
import weakref
from pathlib import Path

import bitstream
import llvmlite.binding as llvm
import pytest
from hypothesis import given, settings

import irpy
import oracle
from irpy import strategies
from oracle import llvm_parse, raises_unchanged

HERE = Path(__file__).parent
SAMPLES = sorted((HERE / "samples").glob("*.bc"))
TEXTS = [
    HERE / "rare_forms.ll",
    HERE.parent / "editing/everything.ll",
    *sorted(HERE.parent.glob("text/*.ll")),
]
ADD = "define i32 @main() {\n  %sum = add i32 3, 4\n  ret i32 %sum\n}\n"


def normalize(text):
    """Without the name that llvmlite gives a module that has none."""
    return oracle.normalize(text).removeprefix('source_filename = "<string>"\n')


def llvm_reading(bitcode):
    context = llvm.create_context()
    module = llvm.parse_bitcode(bitcode, context=context)
    weakref.finalize(module, id, context).atexit = False
    return normalize(module)


def run(*arguments, stdin=b""):
    command = [sys.executable, "-m", "irpy", *arguments]
    return subprocess.run(command, input=stdin, capture_output=True, timeout=60)


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.stem)
def test_a_compilers_bitcode_reads_as_llvm_reads_it(path):
    m = irpy.load(path)
    m.verify(debug_info=True)
    assert normalize(m) == llvm_reading(path.read_bytes())
    # LLVM's reader takes this name for itself, and gives a block that has it a suffix.
    m = irpy.parse(str(m).replace("phi.constexpr", "edge"))
    assert llvm_reading(m.bitcode()) == normalize(m)


@pytest.mark.parametrize("path", TEXTS, ids=lambda path: path.stem)
def test_every_form_passes_both_ways(path):
    theirs = llvm_parse(path.read_text()).as_bitcode()
    assert normalize(irpy.parse(theirs)) == llvm_reading(theirs)
    m = irpy.parse(llvm_reading(theirs))
    assert llvm_reading(m.bitcode()) == llvm_reading(theirs)


@pytest.mark.parametrize("path", TEXTS, ids=lambda path: path.stem)
def test_a_module_comes_back_as_it_was_saved(path, tmp_path):
    m = irpy.load(path)
    m.name = m.source_filename
    m.save(tmp_path / "m.bc")
    assert (tmp_path / "m.bc").read_bytes() == m.bitcode()
    assert str(irpy.load(tmp_path / "m.bc")) == str(m)


@settings(max_examples=40)
@given(strategies.modules())
def test_drawn_modules_pass_both_ways(m):
    assert llvm_reading(m.bitcode()) == normalize(irpy.parse(m.bitcode())) == normalize(m)
    assert normalize(irpy.parse(llvm_parse(str(m)).as_bitcode())) == normalize(m)


@pytest.mark.parametrize("name", ["clang8-c", "clang11-c", "clang17-c"])
def test_old_bitcode_computes_what_its_source_says(name):
    m = irpy.load(HERE / f"samples/{name}.bc")
    for function in m.functions:
        if function.name not in ("checksum", "count", "doubled") and not function.is_declaration:
            function.linkage = "internal"
    irpy.optimize(m, passes=["globaldce"])
    n, table = 6, [1, 2, 3, 4]
    expected = 2 * n + 6 + 5 + 7 + (n & 3) * table[n & 3] + table[2] + ord("e")
    assert irpy.compile(m, backend="interpreter")["checksum"](n) == expected


def test_names_from_before_the_table_of_strings_read_as_in_llvm():
    """LLVM 3.8 wrote CUDA's libdevice so. This makes such a file from one of today's."""
    file = bitstream.take_apart(
        irpy.parse("$group = comdat any\n@g = global i8 1, comdat($group)\n" + ADD).bitcode()
    )
    identification, module, table = file.entries
    identification.record(1).operands = list(b"LLVM3.8.0")
    module.record(1).operands = [1]
    names = bitstream.Block(14)
    for record in map(module.record, (12, 7, 8)):
        offset, length, *rest = record.operands
        name = table.entries[0].blob[offset:][:length]
        record.operands = [*rest, length, *name] if record.code == 12 else rest[:12]
        if record.code != 12:
            names.entries.append(bitstream.Record(1, [len(names.entries), *name]))
    module.entries.insert(-1, names)
    old = bitstream.put_together(bitstream.Block(-1, [identification, module]))
    assert normalize(irpy.parse(old)) == llvm_reading(old)
    assert "@g = global i8 1, comdat($group)" in llvm_reading(old)


def test_an_abbreviation_that_no_record_could_use_does_no_harm():
    """Zig defines arrays of numbers of no bits."""
    file = bitstream.take_apart(irpy.parse(ADD).bitcode())
    file.block(bitstream.FUNCTION).entries.append(bitstream.EMPTY_ARRAY)
    assert normalize(irpy.parse(bitstream.put_together(file))) == normalize(irpy.parse(ADD))


def test_an_old_data_layout_is_upgraded_unless_irpy_saved_it():
    old = 'target datalayout = "e-m:e-i64:64-f80:128-n8:16:32:64-S128"\ntarget triple = "x86_64-pc-linux-gnu"'
    assert "i128:128" in str(irpy.parse(llvm_parse(old).as_bitcode()))
    assert "i128:128" not in str(irpy.parse(irpy.parse(old).bitcode()))


@pytest.mark.parametrize(
    ("triple", "layout"),
    [
        ("i686-pc-windows-msvc", "e-m:x-p:32:32-i64:64-f80:32-n8:16:32-a:0:32-S32"),
        ("i386-pc-elfiamcu", "e-m:e-p:32:32-i64:32-f64:32-f128:32-n8:16:32-a:0:32-S32"),
        ("aarch64-linux-gnu", "e-m:e-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128"),
        ("riscv64-linux-gnu", "e-m:e-p:64:64-i64:64-i128:128-n64-S128"),
        ("wasm32-unknown-unknown", "e-m:e-p:32:32-i64:64-n32:64-S128"),
        ("powerpc64-ibm-aix", "E-m:a-i64:64-n32:64-S128"),
        ("amdgcn-amd-amdhsa", "e-p:64:64-i64:64-n32:64-S32-A5"),
        ("spir64-unknown-unknown", ""),
        ("nvptx64-nvidia-cuda", "e-i64:64-v16:16-v32:32-n16:32:64"),
        ("x86_64-pc-linux-gnu", ""),
    ],
)
def test_each_targets_layout_is_upgraded_as_by_llvm(triple, layout):
    bitcode = llvm_parse(f'target datalayout = "{layout}"\ntarget triple = "{triple}"').as_bitcode()
    assert normalize(irpy.parse(bitcode)) == llvm_reading(bitcode)


def test_a_file_can_be_read_twice_into_one_context(ctx):
    first, second = (irpy.load(HERE / "samples/rustc.bc", context=ctx) for _ in range(2))
    second.verify(debug_info=True)
    ctx._check_invariants()
    assert str(first) == str(second)


def test_only_the_first_bytes_say_what_a_file_is(tmp_path):
    m = irpy.parse(ADD)
    (tmp_path / "text.bc").write_text(ADD)
    (tmp_path / "bits.ll").write_bytes(m.bitcode() + bytes(12))
    assert str(irpy.load(tmp_path / "text.bc")) == str(irpy.load(tmp_path / "bits.ll")) == str(m)
    m.save(os.fsencode(tmp_path / "saved.bc"))
    assert (tmp_path / "saved.bc").read_bytes().startswith(b"BC\xc0\xde")


def test_what_bitcode_cannot_hold_is_refused_and_the_file_stays(tmp_path):
    m, path = irpy.parse(ADD), tmp_path / "m.bc"
    m.save(path)
    total, ret = m.functions[0].instructions
    total.detach()
    with raises_unchanged(m, irpy.IRValueError, "@main: it uses .*, which is not in the function"):
        m.save(path)
    ret.erase()
    with raises_unchanged(m, irpy.IRValueError, "@main: the block .* does not end in a terminator"):
        m.save(path)
    assert str(irpy.load(path)) == str(irpy.parse(ADD))


def test_commands_take_and_give_either_form(tmp_path):
    path = tmp_path / "m.bc"
    assert run("fmt", "-", "-o", path, stdin=ADD.encode()).returncode == 0
    assert path.read_bytes() == irpy.parse(ADD).bitcode()
    assert run("fmt", path).stdout.decode() == str(irpy.parse(ADD))
    assert run("opt", path, "-o", path).returncode == 0
    assert "ret i32 7" in str(irpy.load(path))
    assert run("run", "-", stdin=run("fmt", "--bitcode", path).stdout).returncode == 7


def test_a_command_names_the_file_whose_bitcode_is_invalid():
    invalid = irpy.parse(ADD.replace("3, 4", "%sum, 4")).bitcode()
    done = run("verify", "-", stdin=invalid)
    assert done.returncode == 1 and done.stderr.startswith(b"<stdin>: error: function @main")

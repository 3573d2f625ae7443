"""`emit_object(backend="llvm")` writes what clang would for the same triple."""

import re
import shutil
import subprocess

import pytest

import irpy

SCALE = """
define float @scale(float %x, float %y) { %r = fmul float %x, %y  ret float %r }
define double @twice(double %x) { %r = fadd double %x, %x  ret double %r }"""
IN_C = "float scale(float x, float y) { return x * y; }  double twice(double x) { return x + x; }"
TRIPLES = """
    riscv64-linux-gnu riscv32-unknown-linux-gnu riscv64-unknown-elf riscv32-none-elf wasm32-unknown-unknown wasm64-unknown-unknown
    wasm32-wasip1 aarch64-linux-gnu aarch64_be-linux-gnu arm64-apple-macosx14.0 x86_64-pc-windows-msvc x86_64-w64-mingw32
    x86_64-linux-gnux32 i686-linux-gnu armv7-linux-gnueabihf arm-linux-gnueabi thumbv7em-none-eabihf thumbv6m-none-eabi
    powerpc64le-linux-gnu powerpc-linux-gnu s390x-linux-gnu mips64el-linux-gnuabi64 mipsel-linux-gnu loongarch64-linux-gnu""".split()


def run(tool, *arguments, stdin=None):
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}")
    return subprocess.run(
        [tool, *arguments], input=stdin, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


@pytest.fixture
def emit(tmp_path):
    def emit(text=SCALE, backend="llvm", **options):
        irpy.emit_object(irpy.parse(text), tmp_path / "ours.o", backend=backend, **options)
        return tmp_path / "ours.o"

    return emit


def disassembly(path):
    return run("llvm-objdump-22", "-d", "--no-show-raw-insn", path)


def abi_of(path):
    """The format, the header's flags, and the attributes that say how floats are passed."""
    text = run("llvm-readobj-22", "--file-header", "--arch-specific", path)
    facts = r"(?m)^ *(?:Format|Arch|AddressSize|DataEncoding|Machine|FP ABI): .*|EF_\w+|Flags \[ .*|ABI_VFP_args\n.*"
    return re.findall(facts, text)


@pytest.mark.parametrize("triple", TRIPLES)
def test_the_abi_is_clangs(triple, emit, tmp_path):
    run("clang-22", f"--target={triple}", "-O2", "-c", "-xc", "-", "-o", tmp_path / "clangs.o", stdin=IN_C)
    ours = emit(triple=triple)
    assert abi_of(ours) == abi_of(tmp_path / "clangs.o") != []
    assert re.search(r"<_?twice>:", disassembly(ours))


@pytest.mark.parametrize(
    ("target", "instruction"),
    [
        ({"triple": "riscv64-linux-gnu"}, r"fadd\.d\s+fa0, fa0, fa0"),
        ({"triple": "riscv64-linux-gnu", "cpu": "generic-rv64", "features": "+v"}, r"vfadd\.vv"),
        ({"triple": "wasm32-unknown-unknown"}, r"f64\.add"),
        ({"triple": "wasm32-unknown-unknown", "features": "+simd128"}, r"f32x4\.add"),
        ({"triple": "x86_64-linux-gnu"}, r"\saddps"),
        ({"triple": "x86_64-linux-gnu", "cpu": "x86-64-v3"}, r"vaddps"),
        ({"triple": "x86_64-linux-gnu", "cpu": "x86-64-v3", "features": "-avx"}, r"\saddps"),
    ],
)
def test_the_cpu_and_the_features_choose_instructions(emit, target, instruction):
    text = (
        SCALE
        + "define void @v(ptr %p) { %x = load <4 x float>, ptr %p  %y = fadd <4 x float> %x, %x  store <4 x float> %y, ptr %p  ret void }"
    )
    assert re.search(instruction, disassembly(emit(text, **target)))


@pytest.mark.parametrize(
    ("triple", "size"),
    [("wasm32", 16), ("i686-linux-gnu", 12), ("armv7-linux-gnueabihf", 16), ("riscv64", 16)],
)
def test_the_data_layout_is_the_triples_own(emit, triple, size):
    path = emit("@pair = global { ptr, i64 } { ptr null, i64 1 }", triple=triple)
    assert int(run("llvm-nm-22", "--print-size", path).split()[1], 16) == size


def test_the_modules_triple_is_the_default(emit):
    text = 'target triple = "riscv64-unknown-linux-gnu"' + SCALE
    assert "riscv" in disassembly(emit(text)) and "wasm" in disassembly(emit(text, triple="wasm32"))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"triple": "nvptx64-nvidia-cuda"}, "nvptx64"),
        ({"triple": "z80-linux-gnu"}, "z80"),
        ({"triple": "x86_64 linux"}, "x86_64 linux"),
        ({"triple": "riscv64-linux-gnu", "cpu": "abacus"}, "abacus"),
        ({"triple": "x86_64-linux-gnu", "cpu": "abacus"}, "abacus"),
        ({"triple": "wasm32", "cpu": "native"}, "native"),
        ({"features": "+telepathy"}, "telepathy"),
        ({"features": "avx2"}, "avx2"),
        ({"cpu": "help"}, "help"),
        ({"backend": "cranelift", "triple": "wasm32"}, "wasm32"),
        ({"backend": "cranelift", "cpu": "x86-64-v3"}, "cpu"),
        ({"backend": "cranelift", "features": "+avx2"}, "features"),
        ({"backend": "interpreter"}, "interpreter"),
        ({"text": 'target datalayout = "e-p:64:64"  @p = global ptr null', "triple": "wasm32"}, "layout"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(emit, options, words, tmp_path):
    with pytest.raises((irpy.UnsupportedError, irpy.IRValueError), match=words):
        emit(**options)
    assert not list(tmp_path.iterdir())

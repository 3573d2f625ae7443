"""Each C program in `programs` prints what its native build prints, from clang's IR."""

import functools
import platform
import shutil
import subprocess
from pathlib import Path

import pytest

import irpy

PROGRAMS = sorted((Path(__file__).parent / "programs").glob("*.c"))
IS_X86 = platform.machine() == "x86_64"
ONLY_X86 = {
    "builtin_jumps": "clang has no __builtin_setjmp for AArch64",
    "swapped_tail_arguments": "on AArch64, clang passes the addresses of copies in the frame that is ending",
}

pytestmark = [
    pytest.mark.skipif(platform.system() != "Linux" or not shutil.which("clang-22"), reason="needs clang-22"),
    pytest.mark.parametrize("level", ["-O0", "-O2"]),
    pytest.mark.parametrize("source", PROGRAMS, ids=lambda path: path.stem),
]


def clang(source, target, *options):
    wide_atomics = ["-mcx16"] if target == "x86_64" else []
    command = ["clang-22", f"--target={target}-linux-gnu", "-w", "-fno-math-errno", *wide_atomics]
    return subprocess.run([*command, source, *options], check=True, capture_output=True, text=True).stdout


def translate(source, level, target):
    if source.stem in ONLY_X86 and target != "x86_64":
        pytest.skip(ONLY_X86[source.stem])
    return irpy.parse(clang(source, target, level, "-S", "-emit-llvm", "-o", "-"))


def run(objects, target, folder):
    is_host = target == platform.machine()
    compiler, emulator = ("gcc", []) if is_host else (f"{target}-linux-gnu-gcc", [f"qemu-{target}"])
    if not all(map(shutil.which, [compiler, *emulator])):
        pytest.skip(f"needs {compiler} {' '.join(emulator)}")
    subprocess.run([compiler, objects, "-lm", *["-static"] * len(emulator)], cwd=folder, check=True)
    return subprocess.run([*emulator, folder / "a.out"], check=True, capture_output=True, text=True).stdout


@pytest.fixture(scope="module")
def native_output(tmp_path_factory):
    @functools.cache
    def output(source, level, target):
        folder = tmp_path_factory.mktemp("native")
        clang(source, target, level, "-c", "-o", folder / "native.o")
        return run("native.o", target, folder)

    return output


@pytest.mark.parametrize("backend", ["cranelift", "llvm"])
def test_a_program(source, level, backend, native_output, capfd):
    target = platform.machine()
    assert irpy.compile(translate(source, level, target), backend=backend)["main"]() == 0
    assert capfd.readouterr().out == native_output(source, level, target)


@pytest.mark.parametrize("target", sorted({platform.machine(), "aarch64"}))
def test_an_object_file(source, level, target, native_output, tmp_path):
    if target != platform.machine() and not shutil.which(f"{target}-linux-gnu-gcc"):
        pytest.skip(f"needs {target}-linux-gnu-gcc")
    irpy.emit_object(translate(source, level, target), tmp_path / "own.o")
    assert run("own.o", target, tmp_path) == native_output(source, level, target)

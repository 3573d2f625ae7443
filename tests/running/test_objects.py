"""Object files link with a C compiler and run."""

import platform
import shutil
import subprocess

import pytest

import irpy

PROGRAM = """
@format = constant [10 x i8] c"%d %.1f\\0A\\00\\00"
@table = global [2 x ptr] [ptr null, ptr @twice]
declare i32 @printf(ptr, ...)
define internal i32 @twice(i32 %x) { %r = shl i32 %x, 1  ret i32 %r }
define i32 @main() {
  %f = load volatile ptr, ptr getelementptr (ptr, ptr @table, i64 1)
  %n = call i32 %f(i32 21)
  %x = sitofp i32 %n to double
  %r = frem double %x, 4.5
  call i32 (ptr, ...) @printf(ptr @format, i32 %n, double %r)
  ret i32 3
}"""
TARGETS = {
    "host": (f"{platform.machine()}-unknown-linux-gnu", "gcc", []),
    "aarch64": ("aarch64-unknown-linux-gnu", "aarch64-linux-gnu-gcc", ["qemu-aarch64"]),
}


@pytest.mark.parametrize("backend", ["cranelift", "llvm"])
@pytest.mark.parametrize("level", [0, 2])
@pytest.mark.parametrize("target", TARGETS)
def test_an_object_links_and_runs(target, level, backend, tmp_path):
    triple, compiler, emulator = TARGETS[target]
    if not all(map(shutil.which, [compiler, *emulator])):
        pytest.skip(f"needs {compiler} {' '.join(emulator)}")
    irpy.emit_object(
        irpy.parse(PROGRAM), tmp_path / "main.o", triple=triple, opt_level=level, backend=backend
    )
    link = [compiler, "main.o", "-lm", "-Wl,--fatal-warnings", *["-static"] * len(emulator)]
    subprocess.run(link, cwd=tmp_path, check=True)
    done = subprocess.run([*emulator, tmp_path / "a.out"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (3, "42 1.5\n")

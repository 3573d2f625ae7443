"""Cranelift's code passes plain IR values where llc's does, as caller and as callee."""

import platform
import shutil
import subprocess

import drawn_calls
import pytest

import irpy

TARGETS = {
    "host": (f"{platform.machine()}-unknown-linux-gnu", "gcc", []),
    "aarch64": ("aarch64-unknown-linux-gnu", "aarch64-linux-gnu-gcc", ["qemu-aarch64"]),
    # Apple's convention in ELF, so that it runs here.
    "apple": ("aarch64-apple-darwin-elf", "aarch64-linux-gnu-gcc", ["qemu-aarch64"]),
}


@pytest.mark.parametrize(("seed", "level"), [(1, 0), (2, 2)])
@pytest.mark.parametrize("target", TARGETS)
def test_drawn_signatures(target, seed, level, tmp_path):
    triple, compiler, emulator = TARGETS[target]
    if platform.system() != "Linux" or not all(map(shutil.which, ["llc-22", compiler, *emulator])):
        pytest.skip(f"needs llc-22 {compiler} {' '.join(emulator)}")
    callees, callers, signatures = drawn_calls.draw(seed, 60, triple.startswith("x86"))
    (tmp_path / "main.c").write_text(drawn_calls.PRINTER)
    subprocess.run([compiler, "-c", "main.c"], cwd=tmp_path, check=True)
    for name, text in (("callees", callees), ("callers", callers)):
        llc = ["llc-22", f"-mtriple={triple}", "-relocation-model=pic", "-filetype=obj"]
        subprocess.run([*llc, "-o", tmp_path / f"llc_{name}.o"], input=text, text=True, check=True)
        irpy.emit_object(irpy.parse(text), tmp_path / f"own_{name}.o", triple=triple, opt_level=level)

    def output(caller, callee):
        files = ["main.o", f"{caller}_callers.o", f"{callee}_callees.o"]
        subprocess.run([compiler, *files, *["-static"] * len(emulator)], cwd=tmp_path, check=True)
        return subprocess.run([*emulator, tmp_path / "a.out"], capture_output=True, text=True).stdout

    expected = output("llc", "llc").splitlines()
    assert expected[-1].startswith(f"call {len(signatures) - 1}, value -1")
    for sides in (("own", "llc"), ("llc", "own")):
        got = output(*sides).splitlines() + [""] * len(expected)
        for wanted, line in zip(expected, got, strict=False):
            assert line == wanted, (sides, signatures[int(wanted.split()[1].rstrip(","))])

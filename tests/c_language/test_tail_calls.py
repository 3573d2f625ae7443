"""A chain of `tailcc` calls takes no stack, even where its functions take more and more arguments."""

import platform
import shutil
import subprocess

import pytest

import irpy

TURNS = 1_000_000
# How many words each function of the cycle takes beside the count.
WORDS = [1, 9, 3, 30, 12]


def link(index):
    own, following = WORDS[index], (index + 1) % len(WORDS)
    parameters = "".join(f", i64 %w{i}" for i in range(own))
    arguments = "".join(
        ", i64 %next" if i == WORDS[following] - 1 else f", i64 {i}" for i in range(WORDS[following])
    )
    return f"""
    define internal tailcc {{i64, double}} @f{index}(i64 %n, double %x{parameters}) noinline {{
      %done = icmp eq i64 %n, 0
      br i1 %done, label %exit, label %again
    again:
      %fewer = sub i64 %n, 1
      %next = add i64 %w{own - 1}, %n
      %y = fadd double %x, 1.0
      %r = tail call tailcc {{i64, double}} @f{following}(i64 %fewer, double %y{arguments})
      ret {{i64, double}} %r
    exit:
      %half = insertvalue {{i64, double}} poison, i64 %w{own - 1}, 0
      %pair = insertvalue {{i64, double}} %half, double %x, 1
      ret {{i64, double}} %pair
    }}"""


CYCLE = (
    "".join(map(link, range(len(WORDS))))
    + f"""
    define i32 @main() {{
      %r = call tailcc {{i64, double}} @f0(i64 {TURNS}, double 0.0, i64 0)
      %sum = extractvalue {{i64, double}} %r, 0
      %count = extractvalue {{i64, double}} %r, 1
      %a = icmp eq i64 %sum, {TURNS * (TURNS + 1) // 2}
      %b = fcmp oeq double %count, {TURNS}.0
      %right = and i1 %a, %b
      %status = select i1 %right, i32 42, i32 1
      ret i32 %status
    }}"""
)

pytestmark = pytest.mark.skipif(platform.system() != "Linux", reason="needs Linux")


def test_in_a_program(native):
    assert native(CYCLE)["main"]() == 42


@pytest.mark.skipif(
    not all(map(shutil.which, ["aarch64-linux-gnu-gcc", "qemu-aarch64"])),
    reason="needs gcc and qemu for AArch64",
)
@pytest.mark.parametrize("level", [0, 2])
def test_on_aarch64(level, tmp_path):
    irpy.emit_object(irpy.parse(CYCLE), tmp_path / "own.o", triple="aarch64-linux-gnu", opt_level=level)
    subprocess.run(["aarch64-linux-gnu-gcc", "-static", "own.o"], cwd=tmp_path, check=True)
    assert subprocess.run(["qemu-aarch64", tmp_path / "a.out"], check=False).returncode == 42

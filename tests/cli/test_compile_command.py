"""`irpy compile` and its options."""

import subprocess
import sys

import pytest

import irpy

TEXT = "define <8 x float> @f(<8 x float> %x) { %idle = fneg <8 x float> %x  %r = fadd <8 x float> %x, %x  ret <8 x float> %r }"


def run(arguments):
    command = [sys.executable, "-m", "irpy", "compile", "-", *arguments.split()]
    return subprocess.run(command, input=TEXT.encode(), capture_output=True, timeout=60)


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ("-O0 --triple aarch64-linux-gnu", {"opt_level": 0, "triple": "aarch64-linux-gnu"}),
        (
            "--backend llvm --triple riscv64-linux-gnu --cpu sifive-u74 --features +v",
            {"backend": "llvm", "triple": "riscv64-linux-gnu", "cpu": "sifive-u74", "features": "+v"},
        ),
    ],
)
def test_it_writes_what_emit_object_does(arguments, options, tmp_path):
    irpy.emit_object(irpy.parse(TEXT, name="<stdin>"), tmp_path / "f.o", **options)
    done = run(arguments)
    assert (done.returncode, done.stdout, done.stderr) == (0, (tmp_path / "f.o").read_bytes(), b"")


def test_stages_go_to_standard_error(tmp_path):
    done = run(f"--print-after optimize --print-after layout -o {tmp_path / 'f.o'}")
    before, after = done.stderr.decode().split("; *** after optimize ***")
    assert before.startswith("; *** after layout ***") and "%idle" in before and "%idle" not in after
    assert done.stdout == b"" and (tmp_path / "f.o").exists()


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("--backend llvm --triple nvptx64-nvidia-cuda", 1, "nvptx64"),
        ("--cpu x86-64-v3", 1, "cpu"),
        ("--print-after traps", 1, "does not run"),
        ("--print-after magic", 2, "legalize"),
        ("--backend interpreter", 2, "cranelift"),
    ],
)
def test_a_refusal_has_no_traceback(arguments, status, words):
    done = run(arguments)
    assert (done.returncode, done.stdout) == (status, b"")
    assert words in done.stderr.decode() and b"Traceback" not in done.stderr

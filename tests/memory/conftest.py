"""Fixtures that run C, as clang leaves it at two levels, on both native engines."""

import functools
import shutil
import subprocess
from pathlib import Path

import pytest

import irpy

WAYS = [(level, backend) for level in ("-O0", "-O2") for backend in ("cranelift", "llvm")]


@functools.cache
def _translate(source, level):
    if not shutil.which("clang-22"):
        pytest.skip("needs clang-22")
    text = source.read_text() if isinstance(source, Path) else source
    command = ["clang-22", "-w", level, "-S", "-emit-llvm", "-xc", "-", "-o", "-"]
    return subprocess.run(command, input=text, text=True, stdout=subprocess.PIPE, check=True).stdout


@pytest.fixture(params=WAYS, ids=lambda way: way[1] + way[0], scope="module")
def build_c(request):
    """Compiles C text, or a file, to a new program."""
    level, backend = request.param
    return lambda source, **options: irpy.compile(
        irpy.parse(_translate(source, level)), backend=backend, **options
    )

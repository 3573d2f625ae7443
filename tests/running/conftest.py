"""Fixtures that run a test on every engine."""

import functools

import pytest

import irpy

ENGINES = [("cranelift", 0), ("cranelift", 2), ("llvm", 2), ("interpreter", 0)]


def _build(text, **options):
    return irpy.compile(irpy.parse(text) if isinstance(text, str) else text, **options)


@pytest.fixture(params=ENGINES, ids=lambda engine: f"{engine[0]}-O{engine[1]}")
def build(request):
    """Compiles text or a module, on each engine in turn."""
    backend, level = request.param
    return functools.partial(_build, backend=backend, opt_level=level)


@pytest.fixture(params=ENGINES[:3], ids=lambda engine: f"{engine[0]}-O{engine[1]}")
def native(request):
    """As `build`, on the engines that make machine code."""
    backend, level = request.param
    return functools.partial(_build, backend=backend, opt_level=level)


@pytest.fixture(params=[0, 2], ids=["O0", "O2"])
def cranelift(request):
    return functools.partial(_build, backend="cranelift", opt_level=request.param)

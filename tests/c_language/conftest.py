import functools

import pytest

import irpy


@pytest.fixture(params=[("cranelift", 0), ("cranelift", 2), ("llvm", 2)], ids=lambda it: f"{it[0]}-O{it[1]}")
def native(request):
    """Compiles text, on each engine that makes machine code in turn."""
    backend, level = request.param
    compile_module = functools.partial(irpy.compile, backend=backend, opt_level=level)
    return lambda text, **options: compile_module(irpy.parse(text), **options)

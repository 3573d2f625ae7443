"""Fixtures that run a test on each backend."""

import pytest

pytest.register_assert_rewrite("program_tools")


@pytest.fixture(params=["cranelift", "llvm", "interpreter"])
def backend(request):
    return request.param


@pytest.fixture(params=["cranelift", "llvm"])
def generator(request):
    """Each backend that makes machine code."""
    return request.param

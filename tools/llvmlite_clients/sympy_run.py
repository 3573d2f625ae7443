"""SymPy's own tests of its JIT."""

import sys

import pytest

import irpy.llvmlite

irpy.llvmlite.install()

from sympy.printing.tests import test_llvmjit  # noqa: E402

assert not getattr(test_llvmjit, "disabled", False), "SymPy found no llvmlite"
sys.exit(pytest.main(["-q", "--noconftest", "-p", "no:cacheprovider", test_llvmjit.__file__]))

"""Each `cases/PASS.ll` becomes `cases/PASS.expected.ll`. IRPY_UPDATE=1 rewrites the expected files."""

import os
from pathlib import Path
from typing import get_args

import pytest

import irpy
from oracle import llvm_accepts

CASES = Path(__file__).with_name("cases")


@pytest.mark.parametrize("name", get_args(irpy.Pass))
def test_pass_gives_the_expected_output(name):
    m = irpy.parse((CASES / f"{name}.ll").read_text())
    before = str(m)
    irpy.optimize(m, passes=[name])
    assert str(m) != before and llvm_accepts(m)
    text, expected = str(m).split("\n", 3)[3], CASES / f"{name}.expected.ll"
    if os.environ.get("IRPY_UPDATE"):
        expected.write_text(text)
    assert text == expected.read_text()

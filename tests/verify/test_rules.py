"""Each rule of the verifier, on a module small enough for one line, with LLVM as the judge."""

from pathlib import Path

import pytest

import irpy
from oracle import llvm_accepts

CASES = [
    pytest.param(*line.split(maxsplit=1), id=f"{path.stem}-{number}")
    for path in sorted(Path(__file__).with_name("cases").glob("*.txt"))
    for number, line in enumerate(path.read_text().splitlines(), 1)
    if not line.startswith(";")
]


@pytest.mark.parametrize(("verdict", "text"), CASES)
def test_agrees_with_llvm(verdict, text):
    assert llvm_accepts(text) == (verdict == "good")
    if verdict == "good":
        irpy.parse(text).verify()
    else:
        # The parser shares the typing rules, and so finds some faults first.
        with pytest.raises((irpy.VerificationError, irpy.ParseError)):
            irpy.parse(text).verify()

import subprocess
import sys
from pathlib import Path

import pytest

import irpy
from irpy import testing

EVERYTHING = Path(__file__).parents[1] / "editing" / "everything.ll"


def opcodes(m):
    return [inst.opcode for function in m.functions for inst in function.instructions]


@pytest.mark.parametrize("opcode", ["sdiv", "cmpxchg", "shufflevector"])
def test_only_what_matters_is_left(opcode):
    m = irpy.load(EVERYTHING)
    before = str(m)

    def has_it(candidate):
        candidate.verify()
        return opcode in opcodes(candidate)

    small = testing.reduce(m, has_it)
    assert opcodes(small) == [opcode, "ret"] and not small.globals and str(m) == before


def test_ctrl_c_keeps_the_best_so_far():
    m, sizes = irpy.load(EVERYTHING), []

    def interrupted(candidate):
        if len(sizes) == 2:
            raise KeyboardInterrupt
        return "sdiv" in opcodes(candidate)

    best = testing.reduce(m, interrupted, progress=lambda smaller: sizes.append(len(opcodes(smaller))))
    assert len(opcodes(best)) == sizes[-1] < len(opcodes(m))


def test_the_module_must_be_interesting():
    with pytest.raises(irpy.IRValueError):
        testing.reduce(irpy.load(EVERYTHING), lambda _: False)


def test_the_command_line():
    command = [sys.executable, "-m", "irpy", "reduce", EVERYTHING, "--test", "grep -q '= sdiv'"]
    assert opcodes(irpy.parse(subprocess.check_output(command))) == ["sdiv", "ret"]

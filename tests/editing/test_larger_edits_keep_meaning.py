"""The larger edits as passes, judged by `check_pass`; and passes over a whole module.

IRPY_EDIT_EXAMPLES=3000 gives the full run.
"""

import os
import random

import pytest
from tool_passes import PASSES

import irpy
from irpy import testing
from oracle import raises_unchanged

EXAMPLES = int(os.environ.get("IRPY_EDIT_EXAMPLES", 80))


def test_the_edits_keep_the_meaning_of_drawn_programs():
    effective = set()

    def some_edits(f):
        for edit in random.Random(str(f)).sample(PASSES, 3):
            before = str(f.module)
            edit(f)
            if str(f.module) != before:
                effective.add(edit)

    # Without poison no small expressions follow, which have neither calls nor loops.
    testing.check_pass(some_edits, max_examples=EXAMPLES, allow_poison=EXAMPLES > 1000)
    assert effective == set(PASSES)


def test_a_module_pass_gets_the_module_once_in_its_turn(capsys):
    m = irpy.parse("define i8 @f(i8 %x) { %dead = add i8 %x, 1  ret i8 %x }  define void @g() { ret void }")
    seen = []

    @irpy.ModulePass
    def count(module):
        seen.append((module, len(module.function("f").instructions)))

    irpy.optimize(m, passes=[count, "dce", count], time_each=True)
    assert seen == [(m, 2), (m, 1)]
    assert "ms  count" in capsys.readouterr().err


def test_a_module_pass_that_fails_is_named_and_undone():
    m = irpy.parse("define void @f() { ret void }")

    @irpy.ModulePass
    def behead(module):
        module.function("f").entry.terminator.erase()

    with raises_unchanged(m, irpy.VerificationError, "the pass behead left invalid IR"):
        irpy.optimize(m, passes=[behead], verify_each=True)
    with raises_unchanged(m, irpy.VerificationError, "the pass behead left invalid IR"):
        irpy.optimize(m, passes=[id, "dce", behead])
    with raises_unchanged(m, irpy.VerificationError, "the pass id, or a Python pass before it, left"):
        irpy.optimize(m, passes=[behead, id])
    with raises_unchanged(m, irpy.IRTypeError, "needs a whole module"):
        irpy.optimize(m.function("f"), passes=[behead])
    with pytest.raises(irpy.IRTypeError, match="expected a callable"):
        irpy.ModulePass("dce")


def test_check_pass_finds_a_wrong_module_pass():
    @irpy.ModulePass
    def remove_every_number(module):
        for f in module.functions:
            if f.linkage == "internal":
                numbers = [arg for arg in f.args if arg.type.is_integer]
                for arg in numbers:
                    arg.replace_all_uses_with(0)
                f.remove_parameters(numbers)

    seed = irpy.parse("""
        define internal i8 @twice(i8 %x) { %r = add i8 %x, %x  ret i8 %r }
        define i8 @f(i8 %x) { %r = call i8 @twice(i8 %x)  ret i8 %r }""")
    with pytest.raises(testing.Miscompile):
        testing.check_pass(remove_every_number, seeds=[seed])

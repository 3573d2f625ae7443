"""What drawn programs hold, and how far they shrink."""

import random
import re

import pytest
from hypothesis import Phase, find, given, settings

import irpy
from irpy import strategies
from irpy.strategies._options import FOR_PASSES, checked_options
from irpy.strategies._programs import random_module
from oracle import llvm_module


def instructions(f):
    return [inst for function in f.module.functions for inst in function.instructions]


def smallest(condition, seed, **options):
    budget = settings(max_examples=2000, database=None)
    return find(strategies.functions(**options), condition, settings=budget, random=random.Random(seed))


def is_in_loop(block):
    seen, pending = set(), list(block.successors)
    while pending:
        if (onward := pending.pop()) not in seen:
            seen.add(onward)
            pending += onward.successors
    return block in seen


def test_default_examples_hold_many_opcodes():
    opcodes = set()

    @settings(max_examples=600, suppress_health_check=[])
    @given(strategies.functions())
    def draw(f):
        opcodes.update(inst.opcode for inst in instructions(f))

    draw()
    print(len(opcodes))
    assert len(opcodes) >= 40


@pytest.mark.parametrize("seed", range(3))
def test_a_division_shrinks(seed):
    f = smallest(lambda f: any(inst.opcode == "sdiv" for inst in instructions(f)), seed)
    assert len(instructions(f)) <= 6, f.module


@pytest.mark.parametrize("seed", range(3))
def test_a_store_in_a_loop_shrinks(seed):
    f = smallest(lambda f: any(i.opcode == "store" and is_in_loop(i.block) for i in instructions(f)), seed)
    assert len(instructions(f)) <= 12, f.module


@pytest.mark.parametrize(
    "pattern",
    [r"add nsw", r"or disjoint", r"fadd \w+ %\w+, -0.0", r"shufflevector", r"call .*@helper", r"\bi7\b"],
)
def test_a_feature_is_found(pattern):
    budget = settings(max_examples=2000, database=None, phases=[Phase.generate])
    found = find(strategies.functions(), lambda f: re.search(pattern, str(f.module)), settings=budget)
    assert re.search(pattern, str(llvm_module(found.module)))


def test_a_failure_prints_text_that_can_be_pasted():
    failed = []

    @given(strategies.functions())
    def fails(f):
        failed.append(str(f))
        assert not any(inst.opcode == "mul" for inst in f.instructions)

    with pytest.raises(AssertionError) as caught:
        fails()
    source = next(note for note in caught.value.__notes__ if note.startswith("irpy.parse("))
    assert str(eval(source, {"irpy": irpy})) == failed[-1]


def test_programs_hold_what_passes_get_wrong():
    options, source = checked_options(**FOR_PASSES), random.Random(0)
    text = "".join(str(random_module(options, source)) for _ in range(400))
    signs = (
        *("byval(", "sret(", "noalias", "captures(none)", "range(", "memory(", "willreturn", "tail call"),
        *(
            "!tbaa",
            "!range",
            "!alias.scope",
            "@unknown",
            "global ptr @",
            "load atomic",
            "store volatile",
            "break",
        ),
    )
    assert [sign for sign in signs if sign not in text] == []

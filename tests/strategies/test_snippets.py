"""The small functions that `check_pass` and campaigns draw."""

import re
from random import Random

import pytest
from test_drawn_programs import SIGNS

import irpy
from irpy.strategies import FEATURES
from irpy.strategies._options import FOR_PASSES, OPCODES, checked_options
from irpy.strategies._snippets.drawing import Snippets, module_of, random_snippets
from oracle import llvm_module


def drawn(count, seed=0, **options):
    return random_snippets(checked_options(**FOR_PASSES | options), Random(seed), count)


def test_snippets_and_their_neighbours_are_valid():
    snippets, random = Snippets(checked_options(**FOR_PASSES)), Random(0)
    seeds = [snippets.fresh(random) for _ in range(1500)]
    for _ in range(3):
        seeds += [snippets.neighbour(seed, random) for seed in seeds[-500:]]
    module = module_of([text for seed in seeds if (text := snippets.text(seed))])
    module.verify()
    llvm_module(module)
    assert {inst.opcode for f in module.functions for inst in f.instructions} == OPCODES


@pytest.mark.parametrize("feature", sorted(FEATURES - {"branches", "early_exits"}))
def test_a_snippet_has_no_feature_that_is_left_out(feature):
    text = str(drawn(600, features=FEATURES - {feature}))
    assert not re.findall(f".*(?:{SIGNS[feature]}).*", text, re.MULTILINE)


@pytest.mark.parametrize("seed", range(12))
def test_snippets_keep_to_any_types_and_opcodes(seed):
    random = Random(seed)
    types = random.sample(["i1", "i2", "i3", "i8", "i37", "i64", "i300", "half", "double"], 1 + seed % 3)
    opcodes = set(random.sample(sorted(OPCODES), 40))
    features = random.sample(sorted(FEATURES), 12)
    module = drawn(300, seed, types=types, opcodes=opcodes, features=features)
    module.verify()
    instructions = [inst for f in module.functions for inst in f.instructions]
    assert instructions and {inst.opcode for inst in instructions} <= {*opcodes, "ret"}
    computed = {str(it.type.scalar_type) for it in instructions if isinstance(it, irpy.BinaryOp)}
    assert computed <= {*types, "i1"}

"""Random modules over every opcode, flag and type: LLVM verifies each and prints it back unchanged."""

import re
from collections import defaultdict
from typing import get_args

import pytest
from random_modules import FAST_MATH, FLOAT_OPCODES, FLOATS, INTEGER_FLAGS, random_module

import irpy
from oracle import llvm_text, normalize

SEEDS = 600
EXCEPTION_HANDLING = {"invoke", "resume", "landingpad", "callbr"}
EXCEPTION_HANDLING |= {"catchswitch", "catchpad", "cleanuppad", "catchret", "cleanupret"}


@pytest.fixture(scope="module")
def modules():
    return [random_module(seed) for seed in range(SEEDS)]


def without_intrinsic_attributes(text):
    """LLVM gives an intrinsic its attributes as it reads the declaration."""
    text = re.sub(r"(?m)^(; Function Attrs: |attributes #).*\n", "", normalize(text))
    return re.sub(r"(?m)^declare .*(@llvm\.[\w.]+)\(.*", r"declare \1", text).rstrip()


def test_llvm_verifies_each_and_prints_it_back(modules):
    for seed, m in enumerate(modules):
        m.verify()
        assert without_intrinsic_attributes(m) == without_intrinsic_attributes(llvm_text(m)), f"seed {seed}"


def test_clones_and_parsed_copies_print_alike(modules):
    for seed, m in enumerate(modules[::3]):
        text = str(m)
        assert normalize(m.clone()) == normalize(text), f"seed {3 * seed}"
        assert without_intrinsic_attributes(irpy.parse(text)) == without_intrinsic_attributes(text)
        assert str(m) == text
        m.context._check_invariants()


def test_an_instruction_prints_as_it_does_in_its_module(modules):
    for m in modules[:60]:
        text = str(m)
        for f in m.functions:
            assert all(f"  {str(inst).strip()}\n" in text for inst in f.instructions)


def test_use_lists_mirror_operands(modules):
    for m in modules[:60]:
        for f in m.functions:
            expected = defaultdict(set)
            for inst in f.instructions:
                for index, operand in enumerate(inst.operands):
                    expected[operand].add((inst, index))
            for value in (*f.args, *f.instructions):
                assert {(use.user, use.index) for use in value.uses} == expected[value]


def test_the_modules_hold_every_opcode_flag_and_type(modules):
    flags = defaultdict(set)
    for inst in (inst for m in modules for f in m.functions for inst in f.instructions):
        flags[inst.opcode] |= inst.flags
    assert set(flags) == set(get_args(irpy.Opcode)) - EXCEPTION_HANDLING
    with_fast_math = (*FLOAT_OPCODES, "fneg", "fcmp", "fptrunc", "fpext", "select", "phi", "call")
    expected = INTEGER_FLAGS | dict.fromkeys(with_fast_math, FAST_MATH)
    expected |= {"trunc": ("nuw", "nsw"), "zext": ("nneg",), "uitofp": ("nneg",), "icmp": ("samesign",)}
    expected["getelementptr"] = ("inbounds", "nusw", "nuw")
    assert dict(flags) == {opcode: set(expected.get(opcode, ())) for opcode in flags}
    text = "".join(map(str, modules))
    kinds = ("<vscale x ", "<{ ", "[0 x ", "{}", "type opaque", "addrspace(", "target(", "x86_amx", "token")
    assert [kind for kind in (*FLOATS, *kinds, "metadata") if kind not in text] == []


def test_a_seed_always_gives_the_same_text(modules):
    assert [str(random_module(seed)) for seed in range(20)] == [str(m) for m in modules[:20]]

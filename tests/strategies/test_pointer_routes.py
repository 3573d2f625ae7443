"""Functions whose pointers travel, with a bad access or without."""

import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import irpy
from irpy import strategies


def calls(**options):
    functions = strategies.functions(max_size=10, **options)
    return functions.flatmap(lambda f: st.tuples(st.just(f), strategies.arguments(f)))


def run(f, arguments):
    return irpy.compile(f.module, backend="interpreter", fuel=10**7)["f"](*arguments)


def test_routes_alone_are_well_defined():
    words = set()

    @settings(max_examples=200)
    @given(calls(pointer_routes=True))
    def check(call):
        assert run(*call) is not irpy.POISON
        words.update(re.findall(r"[\w.]+", str(call[0].module)))

    check()
    assert {"realloc", "memcpy", "phi", "select", "insertvalue", "cmpxchg", "dereferenceable"} <= words
    assert "inttoptr" not in words


def test_the_planted_access_is_the_only_fault():
    found = Counter()

    @settings(max_examples=300)
    @given(calls(plant_bad_access=True))
    def check(call):
        try:
            run(*call)
        except irpy.UndefinedBehavior as error:
            found[error.kind] += 1

    check()
    assert set(found) == {"bounds", "null", "freed", "read_only", "free"} and found.total() > 280


def test_routes_need_every_opcode():
    with pytest.raises(irpy.IRValueError, match="every opcode"):
        strategies.functions(plant_bad_access=True, opcodes=["add"])

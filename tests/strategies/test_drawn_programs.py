"""The guarantees of `functions` and `modules`, and their options."""

import ctypes
import re

import pytest
from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st

import irpy
from irpy import strategies
from irpy.strategies._options import OPCODES
from oracle import assert_round_trip, llvm_module


def has_poison(result):
    return any(map(has_poison, result)) if isinstance(result, tuple) else result is irpy.POISON


def interpreted(module):
    return irpy.compile(module, backend="interpreter", fuel=10**7)


def assert_well_defined(module, data):
    llvm_module(module)
    program = interpreted(module)
    for f in module.functions:
        if f.linkage == "external" and not f.is_declaration:
            run = program[f.name].run(*data.draw(strategies.arguments(f)))
            assert not has_poison(run.result)
            assert run.arbitrary <= {"nan", "fast_math"}


@settings(max_examples=300)
@given(strategies.functions(), st.data())
def test_functions_are_well_defined(f, data):
    assert_round_trip(f.module)
    assert_well_defined(f.module, data)


@given(strategies.modules(), st.data())
def test_modules_are_well_defined(m, data):
    assert_well_defined(m, data)


TYPES = st.lists(
    st.sampled_from(["i1", "i2", "i3", "i8", "i37", "i64", "i300", "half", "double"]), min_size=1
)


@settings(max_examples=300)
@given(
    TYPES,
    st.sets(st.sampled_from(sorted(OPCODES))),
    st.sets(st.sampled_from(sorted(strategies.FEATURES))),
    st.booleans(),
    st.data(),
)
def test_any_options_are_kept_to(types, opcodes, features, inverted, data):
    if inverted:
        opcodes, features = OPCODES - opcodes, strategies.FEATURES - features
    m = data.draw(strategies.modules(types=types, opcodes=opcodes, features=features))
    assert {inst.opcode for f in m.functions for inst in f.instructions} <= {*opcodes, "ret"}
    assert_well_defined(m, data)


@given(st.data())
def test_a_division_of_single_bits_is_well_defined(data):
    assert_well_defined(data.draw(strategies.modules(types=["i1"], opcodes={"udiv", "urem"})), data)


SIGNS = {
    "flags": r"\b(nsw|nuw|exact|disjoint|nneg|samesign|inbounds|nusw)\b",
    "fast_math": r"\b(nnan|ninf|nsz|arcp|contract|reassoc|fast)\b",
    "vectors": r"<\d+ x",
    "aggregates": r"insertvalue|(load|store|phi|ret) [{\[]",
    "stack": r"alloca",
    "globals": r"= (internal )?global",
    "volatile": r"volatile",
    "atomics": r"atomic|cmpxchg|fence",
    "calls": r"call [^@]*@(helper|f)",
    "intrinsics": r"@llvm\.",
    "switches": r"switch",
    "loops": r"^loop\d*:",
    "branches": r"^(then|divide)\d*:",
    "early_exits": r"^stay\d*:",
    "attributes": r"^(?!declare).*( noundef|byval|sret)|^define.*#\d",
    "metadata": r", ![a-z]",
}


@pytest.mark.parametrize("feature", sorted(strategies.FEATURES))
def test_a_feature_appears_only_when_allowed(feature):
    def shows(m):
        return re.search(SIGNS[feature], str(m), re.MULTILINE)

    @settings(max_examples=40)
    @given(strategies.modules(features=strategies.FEATURES - {feature}))
    def never(m):
        assert not shows(m)

    never()
    assert shows(
        find(strategies.modules(), shows, settings=settings(max_examples=1000, phases=[Phase.generate]))
    )


@given(strategies.functions(allow_poison=True), st.data())
def test_poison_alone_is_no_undefined_behavior(f, data):
    llvm_module(f.module)
    interpreted(f.module)["f"](*data.draw(strategies.arguments(f)))


@pytest.mark.parametrize("option", ["allow_poison", "allow_undefined_behavior"])
def test_an_option_allows_what_it_names(option):
    def shows(case):
        try:
            return has_poison(interpreted(case[0].module)["f"](*case[1])) and option == "allow_poison"
        except irpy.UndefinedBehavior:
            return option == "allow_undefined_behavior"

    cases = strategies.functions(**{option: True}).flatmap(
        lambda f: st.tuples(st.just(f), strategies.arguments(f))
    )
    assert shows(find(cases, shows, settings=settings(max_examples=2000, phases=[Phase.generate])))


def test_a_given_context_is_used(ctx):
    @settings(max_examples=5)
    @given(strategies.functions(context=ctx, types=[ctx.i8]))
    def check(f):
        assert f.context == ctx

    check()


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"types": []}, irpy.IRValueError),
        ({"types": ["i0"]}, irpy.IRValueError),
        ({"types": "i8"}, irpy.IRTypeError),
        ({"opcodes": ["ad"]}, irpy.IRValueError),
        ({"features": ["loop"]}, irpy.IRValueError),
        ({"max_size": 0}, irpy.IRValueError),
        ({"max_size": 2.0}, irpy.IRTypeError),
        ({"context": ctypes}, irpy.IRTypeError),
    ],
)
def test_a_bad_option_raises_at_once(options, error):
    with pytest.raises(error, match=next(iter(options))):
        strategies.functions(**options)


@settings(max_examples=60)
@given(strategies.functions(allow_pointer_parameters=True), st.data())
def test_functions_that_take_buffers_are_well_defined(f, data):
    assert_well_defined(f.module, data)


@settings(max_examples=40)
@given(strategies.functions(), st.data())
def test_by_default_a_function_needs_no_symbol_and_no_buffer(f, data):
    assert all(it.is_intrinsic for it in f.module.functions if it.is_declaration)
    assert not any(it.type.is_pointer for it in f.args)
    irpy.compile(f.module)["f"](*data.draw(strategies.arguments(f)))


def test_an_endless_loop_is_drawn_only_on_request():
    def runs_on(case):
        try:
            irpy.compile(case[0].module, backend="interpreter", fuel=10**6)["f"](*case[1])
        except irpy.Trap as trap:
            return "fuel" in str(trap)

    cases = strategies.functions(allow_endless_loops=True).flatmap(
        lambda f: st.tuples(st.just(f), strategies.arguments(f))
    )
    f, _ = find(cases, runs_on, settings=settings(max_examples=2000, phases=[Phase.generate]))
    assert not f.attributes & {"willreturn", "mustprogress"}

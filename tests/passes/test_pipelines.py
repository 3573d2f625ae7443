"""Pipelines keep what a program means."""

from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import irpy
from irpy import strategies


def sum_of_range(m):
    i64 = m.context.i64
    f = m.add_function("f", m.context.function_type(i64, [i64]))
    b = irpy.Builder(f.add_block("entry"))
    total = b.variable(i64, 0)
    with b.for_range(0, f.args[0]) as i:
        total.set(b.add(total.get(), i))
    b.ret(total.get())
    return f


def test_a_sum_over_a_range_becomes_a_closed_form(m):
    f = sum_of_range(m)
    irpy.optimize(m)
    assert irpy.LoopInfo(f).loops == ()
    total = irpy.compile(m, backend="interpreter", fuel=100)["f"]
    assert [total(n) for n in (-5, 0, 1, 10, 2**32)] == [0, 0, 0, 45, 2**31 * (2**32 - 1)]


@settings(max_examples=60)
@given(strategies.functions(), st.data())
def test_every_pass_and_level_keeps_the_result(f, data):
    arguments = data.draw(strategies.arguments(f))
    wanted = irpy.compile(f.module, backend="interpreter")[f.name].run(*arguments)
    for passes in [*([name] for name in get_args(irpy.Pass)), irpy.default_passes(1), irpy.default_passes(2)]:
        copy = f.module.clone()
        irpy.optimize(copy, passes=passes, verify_each=True)
        got = irpy.compile(copy, backend="interpreter")[f.name](*arguments)
        assert wanted.arbitrary or repr(got) == repr(wanted.result), passes


def test_a_python_pass_that_raises_rolls_everything_back(m):
    sum_of_range(m)
    before = str(m)
    with pytest.raises(ZeroDivisionError):
        irpy.optimize(m, passes=["loop-rotate", lambda f: 1 / 0])
    assert str(m) == before


def test_verify_each_names_the_pass_at_fault(m):
    def drop_the_return(f):
        f.blocks[-1].terminator.erase()

    sum_of_range(m)
    with pytest.raises(irpy.VerificationError, match="drop_the_return"):
        irpy.optimize(m, passes=["dce", drop_the_return], verify_each=True)


@pytest.mark.parametrize("is_for_modules", [False, True])
def test_a_last_pass_may_not_leave_invalid_ir(m, is_for_modules):
    def drop_the_return(target):
        (target.functions[0] if is_for_modules else target).blocks[-1].terminator.erase()

    sum_of_range(m)
    before = str(m)
    with pytest.raises(irpy.VerificationError, match="drop_the_return"):
        irpy.optimize(m, passes=[irpy.ModulePass(drop_the_return) if is_for_modules else drop_the_return])
    assert str(m) == before

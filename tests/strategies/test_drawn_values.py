"""`types`, `constants` and `arguments`."""

import math

import pytest
from hypothesis import find, given
from hypothesis import strategies as st

import irpy
from irpy import strategies
from oracle import assert_round_trip


@given(st.data(), st.booleans())
def test_constants_of_any_type_round_trip(data, allow_poison):
    m = irpy.Module("test")
    ty = data.draw(strategies.types(m.context))
    constant = data.draw(strategies.constants(ty, allow_poison=allow_poison))
    m.add_global("g", ty, initializer=constant)
    assert constant.type == ty
    assert allow_poison or "poison" not in str(constant)
    assert_round_trip(m)


@given(st.data(), st.booleans())
def test_arguments_of_any_type_come_back_unchanged(data, allow_poison):
    m = irpy.Module("test")
    ty = data.draw(strategies.types(m.context).filter(lambda ty: "ppc" not in str(ty) and not ty.is_pointer))
    f = m.add_function("f", m.context.function_type(ty, [ty]))
    irpy.Builder(f.add_block("entry")).ret(f.args[0])
    (argument,) = data.draw(strategies.arguments(f, allow_poison=allow_poison))
    assert repr(irpy.compile(m, backend="interpreter")["f"](argument)) == repr(argument)


@pytest.mark.parametrize("element", [None, "i16", "double", "[3 x float]"])
def test_a_pointer_gets_a_buffer_that_it_accepts(element):
    f = irpy.parse("define i8 @f(ptr %p) { store i8 7, ptr %p  %x = load i8, ptr %p  ret i8 %x }").function(
        "f"
    )
    f.args[0].buffer_type = element and f.context.parse_type(element)
    arguments = find(strategies.arguments(f), lambda _: True)
    assert irpy.compile(f.module, backend="interpreter")["f"](*arguments) == 7


def test_edges_are_found(ctx):
    assert find(strategies.constants(ctx.i64), lambda c: c.signed == -(2**63)).unsigned == 2**63
    assert math.isnan(find(strategies.constants(ctx.float), lambda c: c.value != c.value).value)
    assert find(strategies.constants(ctx.double), lambda c: c.bits == 2**63).value == 0


@pytest.mark.parametrize("text", ["void", "<vscale x 2 x i8>", "[1000000 x i8]"])
def test_a_type_without_drawable_values_raises(ctx, text):
    with pytest.raises(irpy.Error, match="constants: expected"):
        strategies.constants(ctx.void if text == "void" else ctx.parse_type(text))

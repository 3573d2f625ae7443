"""The vectoriser as users meet it: through `compile` with every check on, and through its remarks."""

import numpy as np
import pytest

import irpy


def kernel(body, element="i32"):
    """`f(out, a, n)`, whose loop runs `body(b, item, out, a, i)`."""
    m = irpy.Module("kernel")
    ctx = m.context
    f = m.add_function("f", ctx.function_type(ctx.void, [ctx.ptr, ctx.ptr, ctx.i64]))
    out, a, n = f.args
    b = irpy.Builder(f.add_block("entry"))
    with b.for_range(0, n) as i:
        body(b, getattr(ctx, element), out, a, i)
    b.ret()
    return m


def triple(b, item, out, a, i):
    b.store(b.mul(b.load(item, b.gep(item, a, [i])), 3), b.gep(item, out, [i]))


def keep_positive(b, item, out, a, i):
    """It loads `out[i]` and stores there only where `a[i]` is positive."""
    x = b.load(item, b.gep(item, a, [i]))
    with b.if_(b.icmp("sgt", x, 0)):
        place = b.gep(item, out, [i])
        b.store(b.add(b.mul(b.load(item, place), x), 1), place)


def look_up(b, item, out, a, i):
    b.store(b.load(item, b.gep(item, a, [b.load(item, b.gep(item, a, [i]))])), b.gep(item, out, [i]))


@pytest.fixture(scope="module")
def tripler():
    m = kernel(triple)
    assert [it.turns for it in irpy.explain_vectorization(m)] == [16]
    return irpy.compile(m)["f"]


@pytest.mark.parametrize("shift", range(-6, 7))
def test_overlapping_arrays_give_what_the_scalar_loop_does(tripler, shift):
    for count in (0, 3, 16, 37):
        actual, expected = np.arange(64, dtype=np.int32), np.arange(64, dtype=np.int32)
        tripler(actual[8 + shift :], actual[8:], count)
        for i in range(count):
            expected[8 + shift + i] = (expected[8 + i : 9 + i] * 3)[0]
        assert actual.tolist() == expected.tolist()


@pytest.mark.parametrize("length", [1, 16, 23, 39])
def test_a_trap_comes_after_the_same_stores(tripler, length):
    out = np.zeros(40, np.int32)
    with pytest.raises(irpy.Trap) as caught:
        tripler(out, np.ones(length, np.int32), 40)
    assert caught.value.kind == "bounds"
    assert out.tolist() == [3] * length + [0] * (40 - length)


@pytest.mark.parametrize(("element", "dtype"), [("i8", np.int8), ("i32", np.int32), ("i64", np.int64)])
def test_an_access_under_a_condition_touches_only_its_own_turns(element, dtype):
    a = np.random.default_rng(0).integers(-3, 4, 200).astype(dtype)
    out = np.arange(200).astype(dtype)
    expected = np.where(a > 0, out * a + 1, out)
    irpy.compile(kernel(keep_positive, element))["f"](out, a, 200)
    assert out.tolist() == expected.tolist()


def test_a_remark_names_the_instruction_at_fault_and_changes_nothing():
    m = kernel(look_up)
    before = str(m)
    (remark,) = irpy.explain_vectorization(m, checked=False)
    assert (remark.function, remark.turns, remark.cause.opcode) == ("f", 1, "load")
    assert f"left alone, as an address does not move evenly: {str(remark.cause).strip()}" in str(remark)
    assert str(m) == before


def test_no_loop_is_vectorised_twice():
    m = kernel(triple)
    irpy.optimize(m)
    assert "<4 x i32>" in str(m)
    assert {it.reason for it in irpy.explain_vectorization(m, checked=False)} == {
        "it is a vector loop, or the scalar loop behind one"
    }


def test_remarks_refuse_wrong_arguments():
    with pytest.raises(irpy.IRTypeError, match="expected a Module"):
        irpy.explain_vectorization("f")
    with pytest.raises(irpy.IRTypeError, match="expected a bool"):
        irpy.explain_vectorization(kernel(triple), checked=None)


@pytest.mark.parametrize("flags", ["", "contract"])
def test_a_product_is_fused_only_with_leave(flags):
    m = irpy.parse(f"""
        define double @f(double %a, double %b, double %c) {{
          %product = fmul {flags} double %a, %b
          %r = fsub {flags} double %c, %product
          ret double %r
        }}""")
    x = 1 + 2.0**-30
    f = irpy.compile(m)["f"]
    is_fused = any(word in f.assembly for word in ("fnmadd", "fmsub"))
    assert f(x, x, x * x) == (-(2.0**-60) if is_fused else 0.0)
    assert flags or not is_fused

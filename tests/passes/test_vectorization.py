"""The vectoriser as users meet it: through `compile` with every check on, and through its remarks."""

import ctypes
import mmap
import subprocess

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


def through_an_object_file(m, folder):
    """Such code may not use AVX-512, so it stores under a mask in another way."""
    irpy.emit_object(m, folder / "f.o")
    subprocess.run(["cc", "-shared", "-o", folder / "f.so", folder / "f.o"], check=True)
    f = ctypes.CDLL(str(folder / "f.so")).f
    return lambda out, a, n: f(
        ctypes.c_void_p(out.ctypes.data), ctypes.c_void_p(a.ctypes.data), ctypes.c_int64(n)
    )


@pytest.mark.parametrize("is_object", [False, True])
@pytest.mark.parametrize(("element", "dtype"), [("i16", np.int16), ("i32", np.int32)])
def test_an_access_under_a_condition_touches_only_its_own_turns(element, dtype, is_object, tmp_path):
    """`out` ends in the middle of a vector, at a page that may not be touched."""
    m = kernel(keep_positive, element)
    assert irpy.explain_vectorization(m, checked=False)[0].turns > 1
    f = through_an_object_file(m, tmp_path) if is_object else irpy.compile(m, checked=False)["f"]
    pages = np.frombuffer(mmap.mmap(-1, 2 * mmap.PAGESIZE), np.uint8)
    out = pages[: mmap.PAGESIZE].view(dtype)[-101:]
    last_page = ctypes.c_void_p(pages.ctypes.data + mmap.PAGESIZE)
    assert ctypes.CDLL(None).mprotect(last_page, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    a = np.random.default_rng(0).integers(-3, 4, 160).astype(dtype)
    a[100], a[101:], out[:] = 2, 0, np.arange(101)
    expected = np.where(a[:101] > 0, out * a[:101] + 1, out)
    f(out, a, 160)
    assert out.tolist() == expected.tolist()


def three_taps(b, item, out, a, i):
    total = b.variable(item, 0)
    with b.for_range(b.context.i64.const(0), 3) as k:
        total.set(b.add(total.get(), b.load(item, b.gep(item, a, [b.add(i, k)]))))
    b.store(total.get(), b.gep(item, out, [i]))


def test_a_loop_around_a_short_one_is_vectorised_and_still_traps():
    m = kernel(three_taps)
    assert [it.turns > 1 for it in irpy.explain_vectorization(m)] == [True]
    f, a = irpy.compile(m)["f"], np.arange(42, dtype=np.int32)
    out = np.zeros(40, np.int32)
    f(out, a, 40)
    assert out.tolist() == [3 * i + 3 for i in range(40)]
    out[:] = 0
    with pytest.raises(irpy.Trap, match="load i32"):
        f(out, a[:41], 40)
    assert out.tolist() == [3 * i + 3 for i in range(39)] + [0]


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


@pytest.mark.parametrize("checked", [True, False])
def test_arrays_that_are_swapped_through_variables_are_vectorised(checked):
    m = irpy.Module("smoothing")
    ctx = m.context
    grid = ctx.ndarray_type(ctx.double, 2)
    f = m.add_function("f", ctx.function_type(ctx.void, [grid, grid, ctx.i64]))
    b = irpy.Builder(f.add_block("entry"))
    old, new = (b.variable(grid, it) for it in f.args[:2])
    with b.for_range(0, 3):
        with b.for_range(0, 2) as i, b.for_range(1, f.args[2]) as j:
            left, own = (b.load_item(old.get(), [i, it]) for it in (b.sub(j, 1), j))
            b.store_item(b.fadd(left, own), new.get(), [i, j])
        spare = old.get()
        old.set(new.get())
        new.set(spare)
    b.ret()
    assert any(it.turns for it in irpy.explain_vectorization(m, checked=checked))

    actual = np.arange(200.0).reshape(2, 2, 50)
    expected = actual.copy()
    for turn in (0, 1, 0):
        expected[1 - turn, :, 1:] = expected[turn, :, :-1] + expected[turn, :, 1:]
    smooth = irpy.compile(m, checked=checked)["f"]
    smooth(*actual, 50)
    assert np.array_equal(actual, expected)
    if checked:
        with pytest.raises(irpy.Trap, match="index 40"):
            smooth(actual[0], actual[1, :, :40], 50)

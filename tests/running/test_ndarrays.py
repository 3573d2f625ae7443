"""Arrays as parameters and results, and `raise_`, on every engine. NumPy is the judge."""

import array
import contextlib
import ctypes
import gc
import itertools
import mmap
import pickle
import subprocess
import sys
import threading
import weakref
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import irpy
import oracle

DTYPES = {
    "i1": "bool", "i8": "int8", "i16": "int16", "i32": "int32", "i64": "int64",
    "half": "float16", "float": "float32", "double": "float64",
}  # fmt: skip


def define(m, name, result, parameters):
    f = m.add_function(name, m.context.function_type(result, parameters))
    return irpy.Builder(f.add_block("entry")), *f.args


def for_each(b, shape, body, indices=()):
    if not shape:
        return body(list(indices))
    with b.for_range(0, shape[0]) as index:
        for_each(b, shape[1:], body, (*indices, index))


def add_copy(m, name, element, rank):
    ty = m.context.ndarray_type(element, rank)
    b, a = define(m, name, ty, [ty])
    out = b.new_ndarray(element, b.shape(a))
    for_each(b, b.shape(a), lambda at: b.store_item(b.load_item(a, at), out, at))
    b.ret(out)


def kernels(origins=False):
    m = irpy.Module("kernels", context=irpy.Context(origins=origins))
    ctx = m.context
    double, i64 = ctx.double, ctx.i64
    vector, matrix = ctx.ndarray_type(double, 1), ctx.ndarray_type(double, 2)

    b, a, i, j = define(m, "pick", double, [matrix, i64, ctx.i32])
    b.ret(b.load_item(a, [i, j]))

    b, a, start, stop = define(m, "fill", ctx.void, [vector, i64, i64])
    with b.for_range(start, stop) as i:
        b.store_item(1.0, a, [i])
    b.ret()

    b, rows, columns = define(m, "zeros", matrix, [i64, i64])
    b.ret(b.new_ndarray(double, [rows, columns]))

    b, a = define(m, "same", vector, [vector])
    b.ret(a)

    both = ctx.struct_type([vector, i64, ctx.ndarray_type(ctx.i1, 1)])
    b, a = define(m, "roots", both, [vector])
    (n,) = b.shape(a)
    roots, is_large = b.new_ndarray(double, [n]), b.new_ndarray(ctx.i1, [n])
    with b.for_range(0, n) as i:
        x = b.load_item(a, [i])
        with b.if_(b.fcmp("olt", x, 0.0)):
            b.raise_(ValueError, "item %ld is %.2f", [i, x])
        b.store_item(b.intrinsic("sqrt", [x]), roots, [i])
        b.store_item(b.fcmp("ogt", x, 2.0), is_large, [i])
    b.ret(b.insertvalue(b.insertvalue(b.insertvalue(both.poison, roots, 0), n, 1), is_large, 2))

    b, n = define(m, "scratch", double, [i64])
    room = b.new_ndarray(double, [n])
    b.store_item(2.5, room, [3])
    with b.if_(b.icmp("eq", n, 5)):
        b.raise_(KeyError, "five")
    b.ret(b.load_item(room, [3]))
    return m


@pytest.fixture(scope="module", params=["cranelift", "llvm", "interpreter"])
def backend(request):
    return request.param


@pytest.fixture(scope="module")
def program(backend):
    return irpy.compile(kernels(), backend=backend)


@st.composite
def views(draw, dtype, shape):
    """Of that shape: in any order of axes, sliced, reversed, broadcast or misaligned."""
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, 1, -1, 2, -3, 0])) for _ in shape]
    room = [max(shape[axis] * abs(steps[axis]), 1) + 1 for axis in order]
    size, skew = int(np.prod(room)) * np.dtype(dtype).itemsize, draw(st.sampled_from([0, 0, 1, 3]))
    whole = np.zeros(size + skew, "uint8")[skew:].view(dtype).reshape(room)
    whole[...] = np.random.default_rng(draw(st.integers(0, 99))).integers(-3, 100, room)
    whole = whole.transpose(np.argsort(order).astype(int))
    cut = whole[(*(slice(None, None, step) if step else slice(1) for step in steps), ...)]
    cut = cut[(*(slice(size if step else 1) for size, step in zip(shape, steps, strict=True)), ...)]
    return np.broadcast_to(cut, shape) if 0 in steps else cut


def shapes(rank):
    return st.tuples(*[st.sampled_from([0, 1, 2, 3, 9, 37] if rank < 3 else [0, 1, 2, 5])] * rank)


@pytest.mark.parametrize("checked", [True, False])
def test_drawn_views_are_read_as_numpy_reads_them(backend, checked):
    m = irpy.Module("copies")
    ctx = m.context
    elements = {dtype: getattr(ctx, name) for name, dtype in DTYPES.items()}
    elements |= {
        "complex64": ctx.struct_type([ctx.float] * 2),
        "complex128": ctx.struct_type([ctx.double] * 2),
    }
    cases = [(dtype, 1) for dtype in elements] + [("float64", 0), ("float32", 2), ("int16", 3)]
    for dtype, rank in cases:
        add_copy(m, f"{dtype}.{rank}", elements[dtype], rank)
    program = irpy.compile(irpy.parse(str(m)), backend=backend, checked=checked)

    @settings(max_examples=150)
    @given(st.sampled_from(cases), st.data())
    def check(case, data):
        dtype, rank = case
        a = data.draw(views(dtype, data.draw(shapes(rank))))
        copy = np.asarray(program[f"{dtype}.{rank}"](a))
        np.testing.assert_array_equal(copy, a, strict=True)
        assert copy.flags.c_contiguous and copy.flags.writeable

    check()


@pytest.mark.parametrize("checked", [True, False])
def test_drawn_views_are_computed_with_and_written_as_by_numpy(backend, checked):
    m = irpy.Module("blend")
    matrix = m.context.ndarray_type(m.context.double, 2)
    b, x, y, exact, close = define(m, "blend", m.context.void, [matrix] * 4)

    def blend(at):
        u, v = b.load_item(x, at), b.load_item(y, at)
        b.store_item(b.fsub(b.fmul(u, 0.3), v), exact, at)
        b.store_item(b.intrinsic("exp", [u]), close, at)

    for_each(b, b.shape(x), blend)
    b.ret()
    function = irpy.compile(m, backend=backend, checked=checked)["blend"]

    @settings(max_examples=60)
    @given(shapes(2), st.data())
    def check(shape, data):
        x, y = (data.draw(views("float64", shape)) for _ in range(2))
        exact, close = (
            data.draw(views("float64", shape).filter(lambda a: a.flags.writeable)) for _ in range(2)
        )
        function(x, y, exact, close)
        np.testing.assert_array_equal(exact, x * 0.3 - y)
        np.testing.assert_array_max_ulp(close, np.exp(x), 2)

    check()


def test_any_buffer_is_taken(program):
    assert program["pick"](((ctypes.c_double * 3) * 2)((1, 2, 3), (4, 5, 6)), 1, 2) == 6
    items = array.array("d", [0, 0, 0, 0])
    program["fill"](memoryview(items)[::-2], 0, 2)
    assert items.tolist() == [0, 1, 0, 1]
    records = np.zeros(3, [("tag", "i1"), ("value", "f8")])
    program["fill"](records["value"], 1, 3)
    assert records.tolist() == [(0, 0), (0, 1), (0, 1)]


@pytest.mark.parametrize(
    "wrong",
    [np.zeros(3, "float32"), np.zeros(3, "int64"), np.zeros(3, ">f8"), np.zeros((3, 1)), np.zeros(3, object),
     np.zeros(3, "M8[s]"), np.float64(1), bytearray(24), [0.0], (None, (1,), (8,)), None, 3],
    ids=repr,
)  # fmt: skip
def test_another_type_or_rank_is_refused(program, wrong):
    with pytest.raises(irpy.IRTypeError, match="@fill, argument 1"):
        program["fill"](wrong, 0, 1)


def test_a_read_only_array_is_refused_only_where_it_may_be_written(program):
    frozen = np.broadcast_to(4.0, (3,))
    with pytest.raises(irpy.IRValueError, match="read-only"):
        program["fill"](frozen, 0, 0)
    assert program["roots"](frozen)[0].tolist() == [2, 2, 2]
    assert program["same"](frozen).readonly


def test_writes_are_followed_through_calls_and_slots(build, m):
    ctx = m.context
    vector = ctx.ndarray_type(ctx.i32, 1)
    b, source, target = define(m, "move", ctx.void, [vector, vector])
    b.store_item(b.load_item(source, [0]), target, [b.sub(b.shape(source)[0], 1)])
    b.ret()
    b, *arrays = define(m, "outer", ctx.void, [vector, vector])
    slots = [b.alloca(vector) for _ in arrays]
    for slot, a in zip(slots, arrays, strict=True):
        b.store(a, slot)
    b.call(m.function("move"), [b.load(vector, slot) for slot in slots])
    b.ret()
    outer, frozen, out = build(m)["outer"], np.broadcast_to(np.int32(7), (2,)), np.zeros(2, "uint32")
    outer(frozen, out)
    assert out.tolist() == [0, 7]
    with pytest.raises(irpy.IRValueError, match="argument 2"):
        outer(out, frozen)


@pytest.mark.parametrize(
    ("at", "words"),
    [
        ((0, 3), "index 3 is out of bounds for axis 1 with size 3"),
        ((2, 0), "index 2 is out of bounds for axis 0 with size 2"),
        ((1, -1), "index -1 is out of bounds for axis 1 with size 3"),
        ((-(2**63), 0), f"index {-(2**63)} is out of bounds for axis 0 with size 2"),
    ],
)
def test_an_index_is_held_to_its_own_axis(program, at, words):
    with pytest.raises(irpy.Trap, match=words) as caught:
        program["pick"](np.zeros((2, 3)), *at)
    assert (caught.value.kind, caught.value.stack) == ("bounds", ["pick"])


def test_a_loop_traps_at_the_turn_of_its_bad_index(program):
    for a in np.zeros(200)[:100], np.zeros(400)[::2][:100]:
        with pytest.raises(irpy.Trap, match="index 100 .* size 100"):
            program["fill"](a, 40, 101)
        assert a.tolist() == [0] * 40 + [1] * 60 and a.base.sum() == 60
        with pytest.raises(irpy.Trap, match="index -1 "):
            program["fill"](a, -1, 50)
        assert a.base.sum() == 60


def test_a_loop_is_checked_however_its_indices_move_and_its_array_was_made(build, m):
    ctx = m.context
    numbers, counts = ctx.ndarray_type(ctx.double, 1), ctx.ndarray_type(ctx.i32, 2)
    b, values, table, rows, stride = define(m, "count", ctx.void, [numbers, counts, ctx.i64, ctx.i64])
    table = b.insertvalue(b.insertvalue(table, rows, [1, 0]), stride, [2, 0])
    with b.for_range(0, b.shape(values)[0]) as i:
        at = [b.fptosi(b.load_item(values, [i]), ctx.i64), 1]
        b.store_item(b.add(b.load_item(table, at), 1), table, at)
    b.ret()
    count = build(m)["count"]
    for last, rows, stride, words in [
        (3, 4, 8, None),
        (3, 1000, 8, None),
        (4, 4, 8, "index 4 is out of bounds for axis 0"),
        (4, 5, 8, "out of bounds|outside"),
        (1, 4, -8, "out of bounds|outside|poison"),
        (1, 5, 2**62, "out of bounds|outside|poison"),
        (1, -1, 64, "out of bounds|outside|poison"),
    ]:
        table = np.zeros((4, 2), "int32")
        with pytest.raises(irpy.Trap, match=words) if words else contextlib.nullcontext():
            count(np.array([0.5] * 20 + [last]), table, rows, stride)
        assert table.tolist() == [[0, 20], [0, 0], [0, 0], [0, 0 if words else 1]]


def test_a_trap_tells_where_its_access_was_built(backend):
    with pytest.raises(irpy.Trap, match="test_ndarrays.py"):
        irpy.compile(kernels(origins=True), backend=backend)["pick"](np.zeros((0, 0)), 0, 0)


def test_results_go_to_numpy_without_a_copy(program):
    roots, count, is_large = program["roots"](np.array([1.0, 9.0]))
    assert (roots.tolist(), count, is_large.tolist()) == ([1, 3], 2, [False, True])
    np.asarray(roots)[0] = 5
    assert roots[0] == 5
    assert program["roots"](roots)[0][0] == 5**0.5


def test_a_result_outlives_its_program(backend):
    program = irpy.compile(kernels(), backend=backend)
    results = [np.asarray(program["roots"](np.full(size, 4.0))[0]) for size in (3, 20_000)]
    gone = weakref.ref(program)
    del program
    gc.collect()
    assert gone() is None
    others = [np.full(size, 7.0) for size in (3, 20_000)]
    assert all((result == 2).all() for result in results) and others


def test_a_returned_argument_is_a_view_that_holds_it(program):
    a = np.arange(6.0)
    view = a[::-2]
    gone, same = weakref.ref(view), np.asarray(program["same"](view))
    del view
    same[0] = 50
    assert a[5] == 50 and same.strides == (-16,) and gone() is not None
    del same
    assert gone() is None


def test_a_view_beyond_its_memory_is_caught(build, m):
    vector = m.context.ndarray_type(m.context.double, 1)
    b, a, n = define(m, "resized", vector, [vector, m.context.i64])
    b.ret(b.insertvalue(a, n, [1, 0]))
    b, a, n = define(m, "last", m.context.double, [vector, m.context.i64])
    b.ret(b.load_item(b.insertvalue(a, n, [1, 0]), [b.sub(n, 1)]))
    program, a = build(m), np.arange(3.0)
    assert program["resized"](a, 2).tolist() == [0, 1] and program["last"](a, 2) == 1
    for n in 4, -1, 2**62:
        with pytest.raises(irpy.IRValueError, match="the program gave an array of shape"):
            program["resized"](a, n)
    with pytest.raises(irpy.Trap):
        program["last"](a, 4)


def test_new_arrays_are_zeros_and_bad_shapes_raise(program):
    for shape in (2, 3), (0, 3), (3, 0), (300, 300):
        np.testing.assert_array_equal(program["zeros"](*shape), np.zeros(shape), strict=True)
    for shape, error in [
        ((-1, 2), "negative size -1 on axis 0"),
        ((0, -2), "negative size -2 on axis 1"),
        ((2**32, 2**32), "too large"),
        ((2**62, 0), "too large"),
    ]:
        with pytest.raises(ValueError, match=error):
            program["zeros"](*shape)
    with pytest.raises(MemoryError):
        program["zeros"](2**29, 2**29)


def test_an_array_that_was_not_returned_is_freed(build, m):
    ctx = m.context
    vector = ctx.ndarray_type(ctx.i32, 1)
    kept = m.add_global("kept", vector, initializer=vector.zero)
    b, *_ = define(m, "keep", vector, [])
    new = b.new_ndarray(ctx.i32, [2])
    b.store_item(8, new, [1])
    b.store(new, kept)
    b.ret(new)
    b, *_ = define(m, "read", ctx.i32, [])
    b.ret(b.load_item(b.load(vector, kept), [1]))
    b, *_ = define(m, "release", ctx.void, [])
    free = m.declare("free", ctx.function_type(ctx.void, [ctx.ptr]))
    b.call(free, [b.extractvalue(b.new_ndarray(ctx.i32, [2]), 0)])
    b.ret()
    program = build(m)
    result = program["keep"]()
    assert program["read"]() == 8
    del result
    with pytest.raises(irpy.Trap) as caught:
        program["read"]()
    assert caught.value.kind == "freed"
    with pytest.raises(irpy.Trap, match="free of an array from new_ndarray"):
        program["release"]()
    program.globals["kept"] = np.array([1, 2], "int32")
    assert program["read"]() == 2 and program.globals["kept"].tolist() == [1, 2]


def test_arrays_made_in_a_loop_stay_apart(build, m):
    ctx = m.context
    b, n = define(m, "f", ctx.i64, [ctx.i64])
    older = b.variable(ctx.ndarray_type(ctx.i64, 1), b.new_ndarray(ctx.i64, [1]))
    with b.for_range(0, n) as i:
        scratch, newer = b.new_ndarray(ctx.i64, [2]), b.new_ndarray(ctx.i64, [1])
        b.store_item(b.add(b.load_item(scratch, [1]), i), scratch, [1])
        b.store_item(b.add(b.load_item(older.get(), [0]), b.load_item(scratch, [1])), newer, [0])
        older.set(newer)
    b.ret(b.load_item(older.get(), [0]))
    for checked in True, False:
        assert build(m, checked=checked)["f"](100) == sum(range(100))


def add_array_helpers(m):
    """`make(x)` is a new array that starts with x, `first` reads that, and `same` returns its argument."""
    ctx = m.context
    vector = ctx.ndarray_type(ctx.i64, 1)
    b, x = define(m, "make", vector, [ctx.i64])
    new = b.new_ndarray(ctx.i64, [2**23])
    b.store_item(x, new, [0])
    b.ret(new)
    b, a = define(m, "first", ctx.i64, [vector])
    b.ret(b.load_item(a, [0]))
    b, a = define(m, "same", vector, [vector])
    b.ret(a)
    return vector, *map(m.function, ("make", "first", "same"))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("checked", [True, False])
@pytest.mark.parametrize("way", ["passed", "returned", "merged", "made by a callee"])
def test_an_array_that_ends_with_its_turn_is_freed(native, m, checked, way):
    ctx, sizes = m.context, []
    vector, make, first, same = add_array_helpers(m)
    note = m.declare("note", ctx.function_type(ctx.void, []))
    b, n = define(m, "f", ctx.i64, [ctx.i64])
    total = b.variable(ctx.i64)
    with b.for_range(0, n) as i:
        new = b.variable(vector, b.call(make, [i]) if way == "made by a callee" else b.inline(make, [i]))
        if way == "merged":
            with b.if_(b.trunc(i, ctx.i1)):
                new.set(b.inline(make, [i]))
        if way == "returned":
            new.set(b.call(same, [new.get()]))
        total.set(b.add(total.get(), b.call(first, [new.get()])))
        b.call(note, [])
    b.ret(total.get())

    def note_size():
        sizes.append(int(Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE)

    assert native(m, checked=checked, symbols={"note": note_size})["f"](20) == sum(range(20))
    assert sizes[-1] - sizes[0] < 4 * 2**26


@pytest.mark.parametrize("way", ["variable", "through a callee", "kept by a callee", "kept by its maker"])
def test_an_array_that_outlives_its_turn_is_not_freed(native, m, way):
    ctx = m.context
    vector, make, first, same = add_array_helpers(m)
    kept = m.add_global("kept", vector, initializer=vector.zero)
    b, a = define(m, "keep", ctx.void, [vector])
    b.store(a, kept)
    b.ret()
    b, x = define(m, "make_and_keep", vector, [ctx.i64])
    new = b.call(make, [x])
    b.store(new, kept)
    b.ret(new)
    b, n = define(m, "f", ctx.i64, [ctx.i64])
    total, older = b.variable(ctx.i64), b.variable(vector, b.call(m.function("make_and_keep"), [0]))
    with b.for_range(1, n) as i:
        earlier = b.load(vector, kept) if way.startswith("kept") else older.get()
        new = b.call(m.function("make_and_keep") if way == "kept by its maker" else make, [i])
        total.set(b.add(total.get(), b.call(first, [earlier])))
        if way == "kept by a callee":
            b.call(m.function("keep"), [new])
        elif way != "kept by its maker":
            older.set(new if way == "variable" else b.call(same, [new]))
    b.ret(total.get())
    assert native(m)["f"](6) == sum(range(5))


@pytest.mark.parametrize("checked", [True, False])
def test_raise_gives_the_builtin_exception(backend, checked):
    program = irpy.compile(kernels(), backend=backend, checked=checked)
    with pytest.raises(ValueError) as caught:
        program["roots"](np.array([1, 4, -0.5]))
    assert (type(caught.value), caught.value.args) == (ValueError, ("item 2 is -0.50",))
    assert program["roots"](np.array([4.0]))[1] == 1


def test_messages_are_formatted_as_by_c(build, m):
    ctx = m.context
    b, x = define(m, "f", ctx.void, [ctx.i8])
    b.raise_(ZeroDivisionError, "%s: %d%% é %5000d", [b.string("a: b"), x, 1])
    with pytest.raises(ZeroDivisionError) as caught:
        build(m)["f"](-3)
    assert str(caught.value) == f"a: b: -3% é {1:5000}"
    with pytest.raises(irpy.UnsupportedError, match="no built-in exception"):
        build(str(m).replace("ZeroDivisionError", "ZeroDivisionErrox"))["f"](0)


@pytest.mark.parametrize("checked", [True, False])
def test_under_a_pointer(backend, checked):
    program = irpy.compile(kernels(), backend=backend, checked=checked)
    scratch = program["scratch"].pointer
    assert scratch(4) == 2.5
    for size, error in (5, KeyError), (-1, ValueError):
        with pytest.raises(error):
            scratch(size)
            len("Python raises it at its next step")
    with pytest.raises(irpy.UnsupportedError, match="returns an array"):
        _ = program["zeros"].pointer


@pytest.mark.parametrize("backend", ["cranelift", "llvm"])
def test_c_passes_an_array_as_a_struct(backend):
    m = kernels()
    m.function("pick").c_entry("pick_for_c")
    m.function("zeros").c_entry("zeros_for_c")
    program, a = irpy.compile(m, backend=backend), np.arange(6.0).reshape(2, 3).T
    pick, described = program["pick_for_c"].pointer, (a.ctypes.data, a.shape, a.strides)
    assert pick(described, 2, 1) == 5
    with pytest.raises(irpy.Trap, match="index 2 .* axis 1"):
        pick(described, 0, 2)
        len("Python raises it at its next step")
    with pytest.raises(irpy.UnsupportedError, match="returns an array"):
        _ = program["zeros_for_c"].pointer


def test_callbacks_and_linked_programs_pass_arrays(build, program, m):
    ctx = m.context
    vector = ctx.ndarray_type(ctx.double, 1)
    twice = m.declare("twice", ctx.function_type(vector, [vector]))
    zeros = m.declare("zeros", ctx.function_type(ctx.ndarray_type(ctx.double, 2), [ctx.i64] * 2))
    b, a = define(m, "f", vector, [vector])
    grid, new = b.call(zeros, [2, 2]), b.new_ndarray(ctx.double, [1])
    b.store_item(b.fadd(b.load_item(grid, [1, 1]), b.load_item(b.call(twice, [a]), [1])), new, [0])
    b.ret(b.call(twice, [new]))
    seen = []
    symbols = {"twice": lambda a: seen.append(a) or np.asarray(a) * 2, "zeros": program["zeros"]}
    assert build(m, symbols=symbols)["f"](np.arange(8.0)[::-2]).tolist() == [20]
    assert [a.tolist() for a in seen] == [[7, 5, 3, 1], [10]]


def test_a_declaration_must_agree_on_the_items(program, m):
    integers = m.context.ndarray_type(m.context.i64, 1)
    m.declare("same", m.context.function_type(integers, [integers]))
    with pytest.raises(irpy.LinkError):
        irpy.compile(m, symbols={"same": program["same"]})


def test_threads_own_their_arrays(backend):
    roots, failures = irpy.compile(kernels(), backend=backend, release_gil=True)["roots"], []

    def work(number):
        results = [roots(np.full(50, float(number**2)))[0] for _ in range(50)]
        failures.extend(result for result in results if result.tolist() != [number] * 50)

    threads = [threading.Thread(target=work, args=(number,)) for number in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not failures


def test_it_survives_text_optimising_and_saving(backend, tmp_path):
    m = kernels()
    assert oracle.llvm_accepts(m)
    again = irpy.parse(str(m), context=m.context)
    irpy.optimize(again)
    irpy.compile(again, backend=backend).save(tmp_path / "kernels")
    program = pickle.loads(pickle.dumps(irpy.load_program(tmp_path / "kernels")))
    assert program["roots"](np.broadcast_to(9.0, (2,)))[0].tolist() == [3, 3]
    with pytest.raises(ValueError, match="item 0 is -1.00"):
        program["roots"](np.array([-1.0]))
    with pytest.raises(irpy.Trap, match="index 2 .* axis 1"):
        program["pick"](np.zeros((3, 2)), 0, 2)


def test_numpy_is_optional():
    script = f"""
import array, sys, irpy
sys.modules["numpy"] = None
print(irpy.compile(irpy.parse({str(kernels())!r}))["roots"](array.array("d", [16]))[0].tolist())"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[4.0]\n"


def test_what_a_returned_array_rests_on_is_reported(m):
    ctx = m.context
    b, *_ = define(m, "f", ctx.ndarray_type(ctx.i8, 1), [])
    new = b.new_ndarray(ctx.i8, [1])
    b.store_item(b.freeze(ctx.i8.poison), new, [0])
    b.ret(new)
    assert irpy.compile(m, backend="interpreter")["f"].run().arbitrary == {"freeze"}


@pytest.mark.parametrize("backend", ["cranelift", "llvm"])
def test_object_files_have_accesses_but_nothing_that_needs_python(backend, tmp_path):
    m = kernels()
    for name in "zeros", "roots", "same", "fill":
        m.function(name).erase()
    m.function("pick").c_entry("pick_for_c")
    m.function("pick").linkage = "internal"
    with pytest.raises(irpy.UnsupportedError, match="new_ndarray"):
        irpy.emit_object(m, tmp_path / "all.o", backend=backend)
    m.function("scratch").erase()
    irpy.emit_object(m, tmp_path / "some.o", backend=backend)
    assert b"irpy.ndarray.check" not in (tmp_path / "some.o").read_bytes()


def test_a_mistake_in_building_changes_nothing(m):
    ctx = m.context
    b, a, x = define(m, "f", ctx.void, [ctx.ndarray_type(ctx.i32, 2), ctx.double])
    before = str(m)
    for error, mistake in [
        (irpy.IRTypeError, lambda: ctx.ndarray_type(ctx.ptr, 1)),
        (irpy.IRValueError, lambda: ctx.ndarray_type(ctx.i8, 65)),
        (irpy.IRTypeError, lambda: b.shape(x)),
        (irpy.IRValueError, lambda: b.load_item(a, [0])),
        (irpy.IRTypeError, lambda: b.load_item(a, [0, x])),
        (irpy.IRTypeError, lambda: b.store_item(x, a, [0, 0])),
        (irpy.IRTypeError, lambda: b.new_ndarray(ctx.double, [x, 3])),
        (irpy.IRTypeError, lambda: b.raise_(irpy.Trap, "no")),
        (irpy.IRTypeError, lambda: b.raise_(ValueError("no"), "no")),
        (irpy.IRTypeError, lambda: b.raise_(UnicodeDecodeError, "no")),
        (irpy.IRTypeError, lambda: b.raise_(ValueError, "%d", [x])),
    ]:
        with pytest.raises(error):
            mistake()
        assert str(m) == before


def test_a_message_shows_all_of_an_index(build, m):
    b, index = define(m, "f", m.context.void, [m.context.i64])
    b.raise_(IndexError, "at %d", [index])
    with pytest.raises(IndexError, match=f"^at {-(1 << 40)}$"):
        build(m)["f"](-(1 << 40))


OVERLAPPING = """
%irpy.ndarray.i32.1d = type { ptr, [1 x i64], [1 x i64] }
declare void @look(A)
define internal A @same(A %a) { %slot = alloca A  store A %a, ptr %slot  %r = load A, ptr %slot  ret A %r }
define { A, A } @swap(A %a, A %b) {
  %first = call A @same(A %b)
  %second = call A @same(A %a)
  %half = insertvalue { A, A } poison, A %first, 0
  %both = insertvalue { A, A } %half, A %second, 1
  ret { A, A } %both
}
define A @head(A %a, A %b) { %r = insertvalue A %a, i64 2, 1, 0  ret A %r }
define A @either(i1 %c, A %a, A %b) { %r = select i1 %c, A %a, A %b  ret A %r }
""".replace("A", "%irpy.ndarray.i32.1d")


@pytest.mark.parametrize("checked", [True, False])
@pytest.mark.parametrize("calls_back", [True, False])
def test_a_returned_array_is_like_the_view_that_it_came_from(backend, checked, calls_back):
    seen, array_type = [], "%irpy.ndarray.i32.1d"
    show = f"define void @show({array_type} %a, {array_type} %b) {{ call void @look({array_type} %a)  ret void }}"
    m = irpy.parse(OVERLAPPING + show * calls_back)
    symbols = {"look": lambda a: seen.append(traits(a))} if calls_back else {}
    program = irpy.compile(m, backend=backend, checked=checked, symbols=symbols)

    def traits(view):
        view = np.asarray(view)
        return view.tolist(), view.dtype, view.flags.writeable

    signed = np.array([-1, -2, -3], "int32")
    unsigned, frozen = signed.view("uint32"), np.broadcast_to(signed, (3,))
    for a, b in itertools.permutations([signed, unsigned, frozen, unsigned[:2], frozen[1:]], 2):
        assert [traits(it) for it in program["swap"](a, b)] == [traits(b), traits(a)]
        assert traits(program["head"](a, b)) == traits(a[:2])
        if len(a) != len(b):
            assert [traits(program["either"](c, a, b)) for c in (True, False)] == [traits(a), traits(b)]
        if len(a) != len(b) and calls_back and a.flags.writeable:
            program["show"](a, b)
            assert seen.pop() == traits(a)
    assert program["either"](True, signed, frozen).readonly
    with pytest.raises(irpy.IRValueError, match="one signed and one unsigned"):
        program["either"](True, signed, unsigned)

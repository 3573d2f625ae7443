"""Threads on one context, and sizes that must meet a limit or cost nothing. Memory is in benchmarks/."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import irpy
from oracle import assert_round_trip

THREADS = 8


def in_threads(work):
    start, interval = threading.Barrier(THREADS), sys.getswitchinterval()

    def run(index):
        start.wait()
        return work(index)

    sys.setswitchinterval(1e-5)
    pool = ThreadPoolExecutor(THREADS)
    try:
        return list(pool.map(run, range(THREADS), timeout=240))
    finally:
        sys.setswitchinterval(interval)
        pool.shutdown(wait=False)


def add_sum(m, name, factor):
    ctx = m.context
    f = m.add_function(name, ctx.function_type(ctx.i64, [ctx.i64]))
    b = irpy.Builder(f.add_block("entry"))
    total = b.variable(ctx.i64, 0)
    with b.for_range(0, f.args[0]) as i, b.if_(b.icmp("ne", i, 2)):
        total.set(b.add(total.get(), b.mul(i, factor)))
    b.ret(total.get())


def test_threads_build_print_and_compile_modules_of_one_context(ctx):
    def work(index):
        results = []
        for turn in range(15):
            m = irpy.Module(context=ctx)
            add_sum(m, "f", index + turn)
            m.verify()
            assert "phi" in str(m.clone(context=ctx))
            results.append(irpy.compile(m)["f"](5))
        return results

    assert in_threads(work) == [[8 * (index + turn) for turn in range(15)] for index in range(THREADS)]
    ctx._check_invariants()


def test_threads_build_one_module_while_others_print_it(m, ctx):
    def work(index):
        for turn in range(30):
            add_sum(m, f"f{index}.{turn}", turn) if index % 4 else str(m)

    in_threads(work)
    assert_round_trip(m)
    assert len(m.functions) == 6 * 30
    ctx._check_invariants()


def test_threads_share_one_builder_and_intern_the_same_objects(m, ctx):
    f = m.add_function("f", ctx.function_type(ctx.void, [ctx.i32]))
    b = irpy.Builder(f.add_block())

    def work(_):
        made = []
        for n in range(1, 300):
            b.add(f.args[0], n, name="x")
            made.append(ctx.array_type(ctx.int_type(n), 2).const([1, 0]))
        return made

    first, *others = in_threads(work)
    assert all(other == first for other in others)
    assert len(f.args[0].uses) == len({inst.name for inst in f.instructions}) == THREADS * 299
    ctx._check_invariants()


def test_a_finalizer_may_use_the_context(m, ctx):
    f = m.add_function("f", ctx.function_type(ctx.void, [ctx.i32]))
    b, seen = irpy.Builder(f.add_block()), []

    class Litter:
        def __del__(self):
            seen.append(ctx.i32.const(len(seen)))

    for _ in range(3000):
        litter = Litter()
        litter.itself = litter
        b.add(f.args[0], 1).operands  # noqa: B018
    assert seen


def nested(make, innermost, depth):
    for _ in range(depth):
        innermost = make(innermost)
    return innermost


HUGE = {
    "width": lambda ctx: ctx.int_type(2**23 + 1),
    "width past 64 bits": lambda ctx: ctx.int_type(10**30),
    "array length": lambda ctx: ctx.array_type(ctx.i8, 2**64),
    "vector length": lambda ctx: ctx.vector_type(ctx.i8, 2**32),
    "address space": lambda ctx: ctx.pointer_type(address_space=2**24),
    "array depth": lambda ctx: nested(lambda ty: ctx.array_type(ty, 1), ctx.i8, 100_000),
    "struct depth": lambda ctx: nested(lambda ty: ctx.struct_type([ty]), ctx.i8, 100_000),
    "doubling struct": lambda ctx: nested(lambda ty: ctx.struct_type([ty, ty]), ctx.i8, 100),
    "depth in text": lambda ctx: ctx.parse_type("[1 x " * 100_000 + "i8" + "]" * 100_000),
    "size past 64 bits": lambda ctx: irpy.Module(context=ctx).data_layout.size_of(
        ctx.array_type(ctx.array_type(ctx.i64, 2**62), 2**62)
    ),
    "elements of a huge zero": lambda ctx: ctx.array_type(ctx.i8, 10**12).zero.elements,
}


@pytest.mark.parametrize("attempt", HUGE.values(), ids=HUGE)
def test_a_huge_size_meets_a_stated_limit(ctx, attempt):
    with pytest.raises((irpy.IRValueError, irpy.ParseError), match=r"\d"):
        attempt(ctx)
    assert ctx.stats()["bytes"] < 10_000_000


def test_a_list_that_holds_itself_or_never_ends(ctx):
    endless = []
    endless.append(endless)
    ty = ctx.parse_type("[1 x [1 x i8]]")
    for value in (endless, nested(lambda inner: [inner], 0, 100_000), iter(int, 1), range(10**12)):
        with pytest.raises((irpy.IRTypeError, irpy.IRValueError)):
            ty.const(value)


def test_a_long_chain_of_named_structs(m, ctx):
    structs = [ctx.named_struct(f"S{index}") for index in range(50_000)]
    m.add_global("g", structs[0])
    try:
        for outer, inner in zip(structs, [*structs[1:], ctx.i8], strict=True):
            outer.set_body([inner])
        assert m.data_layout.size_of(structs[0]) == 1
    except irpy.IRValueError as error:
        assert "deep" in str(error)
    assert "%S0 = type { %S1 }" in str(m)


@pytest.mark.parametrize("text", ["[1000000000 x i8]", "[1000000 x [1000000 x double]]", "<1000000000 x i8>"])
def test_a_huge_zero_costs_nothing(m, ctx, text):
    before = ctx.stats()["bytes"]
    ty = ctx.parse_type(text)
    m.add_global("g", ty, initializer=ty.zero)
    assert ty.zero.element(999_999).is_zero
    m.verify()
    assert f"@g = global {text} zeroinitializer" in str(m.clone())
    assert ctx.stats()["bytes"] - before < 100_000


def test_folding_does_not_expand_a_huge_constant(m, ctx):
    b = irpy.Builder(m.add_function("f", ctx.function_type(ctx.void, [])).add_block())
    array, vector = ctx.array_type(ctx.i8, 10**9), ctx.vector_type(ctx.i8, 10**9)
    b.insertvalue(array.zero, 1, 5)
    b.insertelement(vector.zero, 1, 5)
    b.icmp("eq", vector.zero, vector.zero)
    assert b.extractvalue(array.zero, 5).is_zero
    assert ctx.stats()["bytes"] < 10_000_000


def test_the_widest_integer(ctx):
    ty = ctx.int_type(2**23)
    assert ty.const(-1).unsigned == 2**2**23 - 1
    assert str(ty.const(-1)) == "i8388608 -1"

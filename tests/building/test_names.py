"""Any name survives the trip through LLVM's parser, and what LLVM can't keep raises."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import irpy
from oracle import assert_round_trip, llvm_module, raises_unchanged

AWKWARD = [
    '"',
    "\\",
    "\\22",
    "a\nb",
    "\r\t",
    "é€😀",
    "0",
    "42",
    "007",
    "1x",
    "-1",
    "a b",
    "%x",
    "@",
    ";",
    "\x01x",
    "\x7f",
]
AWKWARD += ["x:", "ret", "i32", "entry", ".", "$", "-", "x" * 1024, "é" * 512, '"\n}\ndefine void @evil() {']

names = st.text(st.characters(exclude_characters="\0", exclude_categories=["Cs"]), min_size=1, max_size=12)


def awkward_examples(test):
    for name in AWKWARD:
        test = example(name)(test)
    return test


def named_everywhere(name):
    """One function each whose argument, block or instruction has the name."""
    m = irpy.Module(name)
    ctx = m.context
    struct = ctx.named_struct(name)
    struct.set_body([ctx.i32])
    m.add_global(name, struct, initializer=[1])
    for place in ("argument", "block", "instruction"):
        f = m.add_function(name + place, ctx.function_type(ctx.i32, [ctx.i32]))
        f.args[0].name = name * (place == "argument")
        b = irpy.Builder(f.add_block())
        block = f.add_block(name * (place == "block"))
        b.br(block)
        b.position_at_end(block)
        b.ret(b.add(f.args[0], 1, name=name * (place == "instruction")))
    return m


@given(names.filter(lambda name: not name.startswith("llvm.")))
@awkward_examples
def test_llvm_reads_every_name_back(name):
    m = named_everywhere(name)
    assert_round_trip(m)
    theirs = llvm_module(m)
    first, second, third = theirs.functions
    assert first.name == name + "argument"
    assert next(theirs.global_variables).name == next(theirs.struct_types).name == name
    assert next(first.arguments).name == list(second.blocks)[1].name == name
    assert next(list(third.blocks)[1].instructions).name == name
    assert m.global_variable(name).name == m.functions[0].args[0].name == name
    assert name in irpy.parse(str(m))


@given(
    st.lists(
        st.sampled_from(["x", "x1", "x2", "x11", "x.1", "1", "11", "", "y" * 1024, "é" * 512]), max_size=30
    )
)
def test_duplicate_local_names_are_made_unique(wanted):
    m = irpy.Module()
    ctx = m.context
    f = m.add_function("f", ctx.function_type(ctx.i32, [ctx.i32]))
    f.args[0].name = "x"
    b = irpy.Builder(f.add_block("x"))
    for index, name in enumerate(wanted):
        b.add(f.args[0], 1, name=name)
        if index % 3 == 0:
            b.br(block := f.add_block(name))
            b.position_at_end(block)
    b.ret(0)
    given_names = [value.name for value in (*f.args, *f.blocks, *f.instructions) if value.name]
    assert len(set(given_names)) == len(given_names)
    assert len(given_names) == 2 + sum(map(bool, wanted + wanted[::3]))
    assert f.args[0].name == "x"
    assert_round_trip(m)


def test_a_name_is_free_again_after_a_rename(m, ctx):
    first, second = m.add_function("f", ctx.function_type(ctx.void, [ctx.i8, ctx.i8])).args
    first.name = "x"
    first.name = ""
    second.name = "x"
    assert (first.name, second.name) == ("", "x")


def test_many_values_of_one_name(m, ctx):
    f = m.add_function("f", ctx.function_type(ctx.void, [ctx.i8]))
    b = irpy.Builder(f.add_block())
    assert len({b.add(f.args[0], 1, name="x").name for _ in range(100_000)}) == 100_000


def test_a_global_name_may_be_long(m, ctx):
    m.declare("f" * 100_000, ctx.function_type(ctx.void, []))
    assert_round_trip(m)


@pytest.mark.parametrize(
    "name", ["\0", "a\0b", "x" * 1025, "é" * 513], ids=["nul", "inner nul", "long", "long in bytes"]
)
def test_local_names_that_llvm_cannot_keep(m, ctx, name):
    f = m.add_function("f", ctx.function_type(ctx.void, [ctx.i32]))
    x, b = f.args[0], irpy.Builder(f.add_block())
    inst = b.add(x, 1)
    for attempt in (
        lambda: b.add(x, 1, name=name),
        lambda: b.intrinsic("ctpop", [x], name=name),
        lambda: b.variable(ctx.i32, 0, name=name),
        lambda: b.for_range(0, x, name=name).__enter__(),
        lambda: f.add_block(name),
        *(lambda value=value: setattr(value, "name", name) for value in (x, inst, f.entry)),
    ):
        with raises_unchanged(m, irpy.IRValueError):
            attempt()


def test_a_nul_in_a_global_or_struct_name(m, ctx):
    signature = ctx.function_type(ctx.void, [])
    f = m.add_function("f", signature)
    for attempt in (
        lambda: m.add_function("a\0", signature),
        lambda: m.declare("a\0", signature),
        lambda: m.add_global("a\0", ctx.i8),
        lambda: ctx.named_struct("a\0"),
        lambda: setattr(f, "name", "a\0"),
    ):
        with raises_unchanged(m, irpy.IRValueError, "NUL"):
            attempt()


def test_an_intrinsic_cannot_be_defined(m, ctx):
    signature = ctx.function_type(ctx.void, [])
    declared, defined = m.declare("llvm.trap", signature), m.add_function("f", signature)
    irpy.Builder(defined.add_block()).ret()
    with raises_unchanged(m, irpy.IRValueError, "llvm"):
        declared.add_block()
    with raises_unchanged(m, irpy.IRValueError, "llvm"):
        defined.name = "llvm.f"


def test_what_has_no_result_has_no_name(m, ctx):
    ret = irpy.Builder(m.add_function("f", ctx.function_type(ctx.void, [])).add_block()).ret()
    for value in (ret, ctx.i32.const(1)):
        with raises_unchanged(m, irpy.Error):
            value.name = "x"

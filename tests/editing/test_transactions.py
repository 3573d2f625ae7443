"""Transactions: nesting, what a revert restores, and the thread that owns one."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import everything
import pytest

import irpy


def use_lists(m):
    values = [each for each in everything.reachable([m]) if isinstance(each, irpy.Value)]
    return {value: value.uses for value in values}


def rename(m):
    for index, inst in enumerate(everything.instructions(m)):
        if not inst.type.is_void:
            inst.name = "clash" * (index % 3)
    m.function("callee").name = "renamed"


def erase_bodies(m):
    for f in m.functions:
        if f.name != "control":
            f.erase_body()


def change_globals(m):
    number = m.global_variable("number")
    number.linkage, number.section, number.initializer, number.comdat = "internal", None, 9, None
    number.replace_all_uses_with(m.add_global("fresh", m.context.i32, initializer=1))
    number.erase()
    m.triple, m.data_layout = "wasm32", "e-p:32:32"


def split(m):
    for inst in m.function("arithmetic").instructions:
        inst.block.split_before(inst)


def link(m):
    m.link(
        irpy.parse("%T = type { i8 }\n@t = global %T { i8 1 }\ndefine i32 @callee(i32 %x) {\n ret i32 %x\n}")
    )


def collect(m):
    m.function("memory").erase()
    assert m.context.collect_constants()


def clone(m):
    m.function("arithmetic").clone()
    m.clone(context=m.context)


@pytest.mark.parametrize(
    "edit", [rename, erase_bodies, change_globals, split, link, collect, clone, irpy.Module.erase, irpy.optimize]
)  # fmt: skip
def test_revert_restores_text_and_use_lists(edit):
    m = everything.load()
    text, uses = str(m), use_lists(m)
    with m.context.transaction() as tx:
        with m.context.transaction():
            edit(m)
        m.context._check_invariants()
        assert m.is_erased or str(m) != text
        tx.revert()
    m.context._check_invariants()
    assert str(m) == text and use_lists(m) == uses


def test_undone_handles_are_stale_and_erased_ones_return(ctx, m):
    old = m.add_global("old", ctx.i8)
    with ctx.transaction() as tx:
        old.erase()
        new, parsed, named = m.add_global("old", ctx.i8), everything.load(ctx), ctx.named_struct("Undone")
        plain = ctx.int_type(99).const(5)
        tx.revert()
    assert new.is_erased and parsed.is_erased and named.is_erased
    assert m.globals == (old,) and plain.signed == 5


def test_nesting_to_any_depth(ctx, m):
    opened = []
    for depth in range(5000):
        opened.append(ctx.transaction())
        m.name = str(depth)
    with pytest.raises(irpy.IRValueError, match="innermost"):
        opened[0].revert()
    while len(opened) > 1:
        opened.pop().revert()
        assert m.name == str(len(opened) - 1)
    opened[0].accept()
    with pytest.raises(irpy.IRValueError, match="ended"):
        opened[0].accept()
    assert m.name == "0"


def test_with_accepts_or_reverts(ctx, m):
    with ctx.transaction() as tx:
        m.name = "kept"
    with contextlib.suppress(ZeroDivisionError), ctx.transaction() as outer:
        m.name = "lost"
        inner = ctx.transaction()
        raise ZeroDivisionError
    assert m.name == "kept" and not (tx.is_open or outer.is_open or inner.is_open)


def test_a_transaction_belongs_to_its_thread(ctx, m):
    with ThreadPoolExecutor(1) as other:
        with ctx.transaction() as tx:
            for edit in (lambda: m.add_global("g", ctx.i8), tx.revert, ctx.transaction):
                with pytest.raises(irpy.IRValueError, match="thread"):
                    other.submit(edit).result()
            assert other.submit(str, m).result() == str(m)
        assert other.submit(m.add_global, "g", ctx.i8).result() == m.global_variable("g")


@pytest.mark.parametrize("revert", [False, True])
def test_cycles_leave_nothing_behind(ctx, m, revert):
    def cycle():
        with ctx.transaction() if revert else contextlib.nullcontext() as tx:
            f = m.add_function("f", ctx.function_type(ctx.i32, [ctx.i32]))
            b = irpy.Builder(f.add_block("entry"))
            b.ret(b.add(f.args[0], 1, name="a name that is too long to be held inline"))
            tx.revert() if revert else f.erase()
        return ctx.stats()

    first = cycle()
    assert all(cycle() == first for _ in range(300))


def test_a_revert_takes_back_what_a_variable_was_set_to(ctx, m):
    f = m.add_function("f", ctx.function_type(ctx.i32, [ctx.i32]))
    b = irpy.Builder(f.add_block("entry"))
    variable = b.variable(ctx.i32, f.args[0])
    with ctx.transaction() as outer:
        with ctx.transaction():
            variable.set(5)
        with ctx.transaction() as inner:
            variable.set(b.add(f.args[0], 1))
            inner.revert()
        assert variable.get() == ctx.i32.const(5)
        outer.revert()
    assert variable.get() == f.args[0]


def test_constants_go_with_the_body_of_their_struct(ctx):
    struct = ctx.named_struct("S")
    with ctx.transaction() as tx:
        struct.set_body([ctx.i8])
        constants = [struct.const([1]), ctx.array_type(struct, 2).zero]
        tx.revert()
    assert all(constant.is_erased for constant in constants)

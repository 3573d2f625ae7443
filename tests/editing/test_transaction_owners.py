"""A transaction belongs to the thread, and the asyncio task, that opened it."""

import asyncio
import threading

import pytest

import irpy


@pytest.fixture
def b(m, ctx):
    return irpy.Builder(m.add_function("f", ctx.function_type(ctx.void, [ctx.i32])).add_block("entry"))


def test_another_task_can_read_but_not_edit(m, ctx, b):
    x = m.function("f").args[0]

    async def intrude():
        assert "trial" in m
        for edit in (lambda: m.add_global("lost", ctx.i32), lambda: b.add(x, x), ctx.transaction):
            with pytest.raises(irpy.IRValueError, match="another task"):
                edit()

    async def main():
        with ctx.transaction() as outer:
            with ctx.transaction():
                m.add_global("trial", ctx.i32)
            b.add(x, x)
            await asyncio.create_task(intrude())
            outer.revert()
        await asyncio.create_task(add("later"))

    async def add(name):
        m.add_global(name, ctx.i32)

    asyncio.run(main())
    assert [it.name for it in m.globals] == ["later"] and not m.function("f").instructions


def test_tasks_may_edit_inside_a_transaction_of_their_thread(m, ctx):
    async def add(name):
        with ctx.transaction():
            m.add_global(name, ctx.i32)

    async def main():
        await asyncio.gather(add("a"), add("b"))

    with ctx.transaction():
        asyncio.run(main())
    assert "a" in m and "b" in m


def test_what_an_ended_task_left_open_is_reverted(m, ctx):
    async def forgetful():
        transaction = ctx.transaction()
        m.add_global("left", ctx.i32)
        return transaction

    async def main():
        transaction = await asyncio.create_task(forgetful())
        m.add_global("next", ctx.i32)
        return transaction

    with ctx.transaction():
        m.add_global("before", ctx.i32)
        assert not asyncio.run(main()).is_open
    assert [it.name for it in m.globals] == ["before", "next"]


@pytest.mark.parametrize("first_use", ["read", "build"])
def test_what_an_ended_thread_left_open_is_reverted(m, ctx, b, first_use):
    opened, x = [], m.function("f").args[0]

    def forgetful():
        opened.extend([ctx.transaction(), ctx.transaction()])
        m.add_global("left", ctx.i32)

    thread = threading.Thread(target=forgetful)
    thread.start()
    thread.join()
    if first_use == "build":
        assert b.add(x, x) in m.function("f").instructions
    assert "left" not in m and not any(it.is_open for it in opened)
    ctx._check_invariants()


def test_a_block_whose_transaction_was_reverted_midway_raises(m, ctx):
    async def steps():
        with ctx.transaction():
            yield m.add_global("first", ctx.i32)

    async def main():
        generator = steps()
        await asyncio.ensure_future(anext(generator))
        with pytest.raises(irpy.IRValueError, match="reverted midway"):
            await anext(generator)

    asyncio.run(main())
    assert "first" not in m

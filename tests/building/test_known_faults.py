"""Faults that other IR libraries have had, each with the rest of its kind."""

import gc
import math
import os
import subprocess
import sys

import pytest

import irpy
from oracle import assert_round_trip


@pytest.fixture
def f(m, ctx):
    return m.add_function("f", ctx.function_type(ctx.i32, [ctx.i32]))


def test_printing_caches_nothing_stale(m, ctx, f):
    entry, loop = f.add_block(), f.add_block()
    b = irpy.Builder(entry)
    jump = b.br(loop)
    b.position_at_end(loop)
    phi = b.phi(ctx.i32)
    phi.add_incoming(0, entry)
    following = b.add(phi, 1)
    b.br(loop)

    def shows(line):
        return all(line in str(holder) for holder in (phi, loop, f, m))

    assert shows("%3 = phi i32 [ 0, %1 ]")
    phi.add_incoming(following, loop)
    assert shows("%3 = phi i32 [ 0, %1 ], [ %4, %2 ]")
    irpy.Builder(jump).add(f.args[0], 1)
    assert shows("%4 = phi i32 [ 0, %1 ], [ %5, %3 ]")
    entry.name = "start"
    assert shows("%3 = phi i32 [ 0, %start ], [ %4, %2 ]")
    assert_round_trip(m)


def test_printing_sees_a_later_body_name_and_initializer(m, ctx):
    struct = ctx.named_struct("Late")
    g = m.add_global("g", struct)
    assert "%Late = type opaque" in str(m)
    struct.set_body([ctx.i8])
    g.initializer, g.name = [3], "h"
    assert "%Late = type { i8 }" in str(m)
    assert "@h = global %Late { i8 3 }" in str(m)


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("backend", ["cranelift", "interpreter"])
def test_an_if_and_else_that_both_return(m, f, nested, backend):
    x, b = f.args[0], irpy.Builder(f.add_block())
    with b.if_(b.icmp("slt", x, 0)):
        b.ret(-1)
    with b.else_():
        if nested:
            with b.if_(b.icmp("eq", x, 0)):
                b.ret(0)
            with b.else_():
                b.ret(1)
        else:
            b.ret(1)
    assert_round_trip(m)
    assert len(f.blocks) == (5 if nested else 3)
    sign = irpy.compile(m, backend=backend)["f"]
    assert [sign(-5), sign(0), sign(5)] == [-1, 0 if nested else 1, 1]


def test_a_loop_whose_body_always_leaves(m, f):
    b = irpy.Builder(f.add_block())
    with b.for_range(0, f.args[0]) as i:
        with b.if_(b.icmp("eq", f.args[0], 1)):
            b.break_()
        with b.else_():
            b.ret(i)
    b.ret(-1)
    assert_round_trip(m)
    assert [irpy.compile(m)["f"](n) for n in (0, 1, 2)] == [-1, -1, 0]


@pytest.mark.parametrize("name", ["half", "bfloat", "float", "double"])
@pytest.mark.parametrize("number", [math.inf, -math.inf, math.nan, -0.0])
def test_floats_that_are_not_ordinary_numbers(m, ctx, name, number):
    ty = getattr(ctx, name)
    irpy.Builder(m.add_function("f", ctx.function_type(ty, [])).add_block()).ret(number)
    assert_round_trip(m)
    assert repr(irpy.compile(m)["f"]()) == repr(number)


PROGRAM = """
import irpy

def program():
    m = irpy.Module("twice")
    ctx = m.context
    for name in ("Node", "Pair", "Node.0"):
        struct = ctx.named_struct(name)
        struct.set_body([ctx.i32])
        m.add_global(name, struct, initializer=[1])
    b = irpy.Builder(m.add_function("f", ctx.function_type(ctx.double, [])).add_block())
    variables = [b.variable(ctx.double, 0.0, name="v") for _ in range(9)]
    with b.for_range(0, 3):
        for variable in variables:
            variable.set(b.fadd(variable.get(), 1.0, fast_math={"nnan", "nsz", "arcp"}))
        b.printf("text")
    b.ret(variables[0].get())
    return m
"""


def test_the_same_program_prints_the_same_text_every_time():
    scope = {}
    exec(PROGRAM, scope)
    first, second = scope["program"](), scope["program"]()
    assert "%Node = type { i32 }" in str(first)
    assert str(second) == str(first) == str(first.clone())
    command = [sys.executable, "-c", f"{PROGRAM}\nprint(program(), end='')"]
    assert subprocess.check_output(command, text=True, env=os.environ | {"PYTHONHASHSEED": "7"}) == str(first)


def survivors():
    m = irpy.Module("gone")
    ctx = m.context
    struct = ctx.named_struct("S")
    struct.set_body([ctx.i32])
    g = m.add_global("g", ctx.i32, initializer=40)
    f = m.add_function("f", ctx.function_type(ctx.i32, [ctx.i32]))
    b = irpy.Builder(f.add_block("entry"))
    variable = b.variable(ctx.i32, b.load(ctx.i32, g))
    total = b.add(variable.get(), f.args[0], name="total")
    b.ret(total)
    return {
        "type": (struct, lambda it: str(it.elements[0]) == "i32"),
        "constant": (struct.const([7]), lambda it: it.elements[0].signed == 7),
        "global": (g, lambda it: it.module.name == "gone"),
        "argument": (f.args[0], lambda it: it.users[0].name == "total"),
        "block": (f.entry, lambda it: len(it.instructions) == 3),
        "instruction": (total, lambda it: irpy.compile(it.function.module)["f"](2) == 42),
        "use": (total.uses[0], lambda it: it.user.opcode == "ret"),
        "builder": (b, lambda it: it.block.name == "entry"),
        "variable": (variable, lambda it: str(it.type) == "i32"),
        "layout": (m.data_layout, lambda it: "i64:64" in str(it)),
        "compiled function": (irpy.compile(m)["f"], lambda it: it(2) == 42),
        "function pointer": (irpy.compile(m)["f"].pointer, lambda it: it(2) == 42),
    }


KINDS = "type, constant, global, argument, block, instruction, use, builder, variable, layout"


@pytest.mark.parametrize("kind", [*KINDS.split(", "), "compiled function", "function pointer"])
def test_a_handle_works_after_every_other_reference_is_dropped(kind):
    handle, works = survivors()[kind]
    gc.collect()
    # Whatever was freed gets used again.
    for _ in range(3):
        survivors()
    assert works(handle)

"""The short way through a builder call does what the ordinary one does, mistakes included."""

import itertools
from random import Random

import pytest

import irpy

SOURCE = """
@g = global i32 0
declare i32 @two(i32, ptr)
declare void @any(i32, ...)
define i32 @other(i32 %z) { %elsewhere = add i32 %z, 1  ret i32 %elsewhere }
define i32 @f(i32 %i, i64 %l, i1 %c, float %x, ptr %p, <2 x i32> %v, ptr addrspace(1) %q, i7 %odd) {
entry:
  %sum = add i32 %i, 1
  br label %next
next:
  ret i32 0
}"""
TYPES = ["i32", "i64", "float", "ptr", "void", "label", "<2 x i32>", "{ i8, i32 }"]
NUMBERS = [1, -1, 2**31, 2**70, 0.1, True, None]
# For each method, what its arguments are drawn from: operands, types, or as written.
SHAPES = {
    "add": "oo", "sdiv": "oo", "fmul": "oo", "zext": "ot", "bitcast": "ot", "select": "coo", "load": "to", "store": "oo",
    "icmp": "ioo", "fcmp": "foo", "gep": "tpl", "call": "el", "phi": "t", "br": "o", "cond_br": "obo", "ret": "o",
}  # fmt: skip
KEYWORDS = [{}, {"name": "sum"}, {"nsw": True, "name": "é"}, {"fast_math": True}, {"name": "a\0"}]


def outcomes(method, origins):
    """A context that records origins never takes the short way."""
    m = irpy.parse(SOURCE, context=irpy.Context(origins=origins))
    ctx, f = m.context, m.function("f")
    erased, detached = f.instructions[0].clone(), f.instructions[0].clone()
    erased.erase()
    strangers = [erased, detached, m.function("other").instructions[0], irpy.Context().i32.const(1), ctx.i32]
    operands = [*f.args, *f.blocks, f.instructions[0], *m.globals, ctx.i32.const(5), *strangers, *NUMBERS]
    pools = {
        "o": operands, "t": [*map(ctx.parse_type, TYPES), 1], "c": f.args[1:3], "b": f.blocks, "i": ["slt", "olt"], "f": ["oeq"],
        "p": [f.args[0], f.args[4], f.args[6], *m.globals], "e": [*m.functions, f.args[4]],
        "l": [[], *([it] for it in operands), *((0, it) for it in operands)],
    }  # fmt: skip
    for keywords, arguments in itertools.product(
        KEYWORDS, itertools.product(*map(pools.get, SHAPES[method]))
    ):
        with ctx.transaction() as tx:
            try:
                yield str(getattr(irpy.Builder(f.add_block()), method)(*arguments, **keywords))
            except (irpy.Error, TypeError) as error:
                yield repr(error)
            tx.revert()
    ctx._check_invariants()


@pytest.mark.parametrize("method", SHAPES)
def test_both_ways_agree(method):
    quick = list(outcomes(method, origins=False))
    assert quick == list(outcomes(method, origins=True))
    assert any("Error" in it for it in quick) and not all("Error" in it for it in quick)
    assert not any("InternalError" in it for it in quick)


def test_a_remembered_number_is_made_again_once_collected(m, ctx):
    f = m.add_function("f", ctx.function_type(ctx.void, [ctx.i32]))
    b = irpy.Builder(f.add_block())
    b.add(f.args[0], 77).erase()
    ctx.collect_constants()
    ctx.i32.const(78)
    assert b.add(f.args[0], 77).rhs.signed == 77


@pytest.mark.parametrize("seed", range(40))
def test_both_ways_make_the_same_unique_names(seed):
    def built(origins):
        choose, ctx = Random(seed).choice, irpy.Context(origins=origins)
        f = irpy.Module(context=ctx).add_function("f", ctx.function_type(ctx.void, [ctx.i8]))
        b = irpy.Builder(f.add_block("t"))
        stems = ["t", "u", "fourteen_bytes", "a_name_of_more_than_16_bytes"]
        for step in range(200):
            name = choose(stems + [f"t{step // 2}", "t1"] * (step > 5 * seed))
            inst = b.add(f.args[0], 1, name=name)
            action = choose(range(30))
            with ctx.transaction() as tx:
                if action < 2:
                    choose(f.instructions).erase()
                elif action < 4:
                    choose(f.instructions).name = name
                elif action < 6:
                    b.add(f.args[0], 2, name=name).insert_before(inst)
                if action % 2:
                    tx.revert()
        ctx._check_invariants()
        return [inst.name for inst in f.instructions]

    names = built(origins=False)
    assert names == built(origins=True) and len(set(names)) == len(names)

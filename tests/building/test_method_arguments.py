"""How a builder call reads its arguments, and that what it takes as evident or remembers is so."""

import inspect
import itertools
import sys
from random import Random

import numpy as np
import pytest

import irpy

SOURCE = """
@g = global i32 0
declare i32 @two(i32, ptr)
declare void @any(i32, ...)
define i32 @other(i32 %z) { %elsewhere = add i32 %z, 1  ret i32 %elsewhere }
define i32 @f(i32 %i, i64 %l, i1 %c, float %x, ptr %p, <2 x i32> %v, ptr addrspace(1) %q, i7 %odd, double %d) {
entry:
  %sum = add i32 %i, 1
  br label %next
next:
  ret i32 0
}"""
TYPES = ["i32", "i64", "float", "double", "ptr", "void", "label", "<2 x i32>", "{ i8, i32 }"]
NUMBERS = [1, -1, 2**31, 2**70, 0.1, True, None]
# For each method, what its arguments are drawn from: operands, types, or as written.
SHAPES = {
    "add": "oo", "sdiv": "oo", "fmul": "oo", "zext": "ot", "trunc": "ot", "sitofp": "ot", "fptoui": "ot",
    "fpext": "ot", "fptrunc": "ot", "ptrtoint": "ot", "inttoptr": "ot", "fneg": "o",
    "bitcast": "ot", "select": "coo", "load": "to", "store": "oo",
    "icmp": "ioo", "fcmp": "foo", "gep": "tpl", "call": "el", "phi": "t", "br": "o", "cond_br": "obo", "ret": "o",
}  # fmt: skip
KEYWORDS = [{}, {"name": "sum"}, {"nsw": True, "name": "é"}, {"fast_math": True}, {"name": "a\0"}]


def outcomes(method, at_end):
    """Before an instruction nothing is taken as evident, so every rule is applied in full."""
    m = irpy.parse(SOURCE)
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
            block = f.add_block()
            position = block if at_end else irpy.Builder(block).unreachable()
            try:
                yield str(getattr(irpy.Builder(position), method)(*arguments, **keywords))
            except (irpy.Error, TypeError) as error:
                yield repr(error)
            tx.revert()
    ctx._check_invariants()


@pytest.mark.parametrize("method", SHAPES)
def test_appending_agrees_with_inserting(method):
    appended = list(outcomes(method, at_end=True))
    assert appended == list(outcomes(method, at_end=False))
    assert any("Error" in it for it in appended) and not all("Error" in it for it in appended)
    assert not any("InternalError" in it for it in appended)


def test_a_remembered_number_is_made_again_once_collected(m, ctx):
    f = m.add_function("f", ctx.function_type(ctx.void, [ctx.i32]))
    b = irpy.Builder(f.add_block())
    b.add(f.args[0], 77).erase()
    ctx.collect_constants()
    ctx.i32.const(78)
    assert b.add(f.args[0], 77).rhs.signed == 77


@pytest.mark.parametrize("seed", range(40))
def test_naming_at_once_or_later_makes_the_same_unique_names(seed):
    def built(at_once):
        choose, ctx = Random(seed).choice, irpy.Context()
        f = irpy.Module(context=ctx).add_function("f", ctx.function_type(ctx.void, [ctx.i8]))
        b = irpy.Builder(f.add_block("t"))
        stems = ["t", "u", "fourteen_bytes", "a_name_of_more_than_16_bytes"]
        for step in range(200):
            name = choose(stems + [f"t{step // 2}", "t1"] * (step > 5 * seed))
            inst = b.add(f.args[0], 1, name=name * at_once)
            if not at_once:
                inst.name = name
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

    names = built(at_once=True)
    assert names == built(at_once=False) and len(set(names)) == len(names)


@pytest.fixture
def f(m, ctx):
    return m.add_function("f", ctx.function_type(ctx.void, [ctx.i32, ctx.double, ctx.float]))


@pytest.fixture
def b(f):
    return irpy.Builder(f.add_block())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("b.add(x)", "Builder.add() missing 1 required positional argument: 'rhs'"),
        ("b.add()", "Builder.add() missing 2 required positional arguments: 'lhs' and 'rhs'"),
        ("b.select()", "arguments: 'condition', 'true_value', and 'false_value'"),
        ("b.zext(x)", "Builder.zext() missing 1 required positional argument: 'type'"),
        ("b.add(x, x, x)", "Builder.add() takes 2 positional arguments but 3 were given"),
        ("b.ret(1, 2)", "Builder.ret() takes from 0 to 1 positional arguments but 2 were given"),
        ("b.unreachable(1)", "Builder.unreachable() takes no arguments (1 given)"),
        ("b.add(x, x, wrap=True)", "Builder.add() got an unexpected keyword argument 'wrap'"),
        ("b.add(x, x, lhs=x)", "Builder.add() got multiple values for argument 'lhs'"),
        ("b.add(x, x, nsw=1)", "'int' object is not an instance of 'bool'"),
        ("b.add(x, x, name=None)", "expected a str, got a Python NoneType"),
        ("irpy.Builder.add(x, x, x)", "doesn't apply to a 'irpy.Argument' object"),
    ],
)
def test_a_call_that_does_not_fit_the_signature(f, b, call, message):
    with pytest.raises(TypeError) as caught:
        eval(call, {"irpy": irpy, "b": b, "x": f.args[0]})
    assert message in str(caught.value) and not f.instructions


def test_arguments_may_come_in_any_form(f, b):
    x = f.args[0]
    made_at_run_time = {"".join(("na", "me")): "n", "".join(("n", "sw")): np.True_}
    assert str(b.add(rhs=np.int8(2), lhs=x, **made_at_run_time)) == "%n = add nsw i32 %0, 2"
    assert b.icmp("".join(("s", "lt")), x, 1).predicate == "slt"
    assert str(inspect.signature(b.zext)) == "(value, type, *, nneg=False, name='')"
    assert b.sext.__doc__ == "An integer widened with its sign."


def test_calls_keep_no_references(f, b):
    name, operand, args = "".join(("a", "b")), np.float32(1.5), [f.args[1]]
    counts = [sys.getrefcount(it) for it in (name, operand, args, args[0], b)]
    for _ in range(100):
        b.fadd(b.intrinsic("sqrt", args, name=name), operand)
        with pytest.raises(irpy.IRTypeError):
            b.add(args[0], operand, name=name)
    assert [sys.getrefcount(it) for it in (name, operand, args, args[0], b)] == counts


def test_remembered_numbers_are_told_apart(f, b):
    _, wide, narrow = f.args
    for _ in range(2):
        for number in (0, 0.0, -0.0, 1, 5e-324, 2**24 + 1, 2**53 + 1, 0.1):
            assert b.fadd(wide, number).rhs == wide.type.const(number)
            assert b.fadd(narrow, number).rhs == narrow.type.const(number)
        with pytest.raises(irpy.IRValueError, match="exactly"):
            b.fcmp("oeq", narrow, 0.1)


def test_a_remembered_intrinsic_follows_edits(m, ctx, f, b):
    x = f.args[1]
    with ctx.transaction() as tx:
        b.intrinsic("sqrt", [x])
        tx.revert()
    first = b.intrinsic("sqrt", [x]).callee
    assert first == m.function("llvm.sqrt.f64") == b.intrinsic("sqrt", [x]).callee
    first.name = "root"
    second = b.intrinsic("sqrt", [x]).callee
    assert second.name == "llvm.sqrt.f64"
    second.detach()
    assert b.intrinsic("sqrt", [x]).callee == m.function("llvm.sqrt.f64") != second
    names = [b.intrinsic("ldexp", [x, ty.const(1)]).callee.name for ty in (ctx.i32, ctx.i16, ctx.i32)]
    assert names == ["llvm.ldexp.f64.i32", "llvm.ldexp.f64.i16", "llvm.ldexp.f64.i32"]
    b.intrinsic("ctlz", [f.args[0], False])
    with pytest.raises(irpy.IRValueError, match="constant number"):
        b.intrinsic("ctlz", [f.args[0], b.icmp("eq", f.args[0], 0)])

"""`Builder.inline` does what a call would."""

import contextlib
import copy
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import irpy
from irpy import strategies
from oracle import assert_round_trip, raises_unchanged

SOURCE = """
target datalayout = "e-i64:64"
@count = global i32 0
declare i32 @declared(i32)
declare i32 @personality(...)
define i32 @twice(i32 %x) noinline { %r = add nsw i32 %x, %x  ret i32 %r }
define i32 @same(i32 %x) { ret i32 %x }
define void @bump() { %a = load i32, ptr @count  %b = add i32 %a, 1  store i32 %b, ptr @count  ret void }
define i32 @never(i32 %x) { unreachable }
define i32 @variadic(i32 %x, ...) { ret i32 %x }
define i32 @strict(i32 %x) strictfp { ret i32 %x }
define i32 @jumps_back(i32 %x) returns_twice { ret i32 %x }
define i32 @tail(i32 %x) { %r = musttail call i32 @declared(i32 %x)  ret i32 %r }
define i32 @frame(i32 %x) { %p = call ptr @llvm.frameaddress.p0(i32 0)  ret i32 %x }
define i32 @label(i32 %x) {
  br label %next
next:
  ret i32 ptrtoint (ptr blockaddress(@label, %next) to i32)
}
define i32 @catches(i32 %x) personality ptr @personality {
  %r = invoke i32 @declared(i32 %x) to label %ok unwind label %pad
ok:
  ret i32 %r
pad:
  %e = landingpad i32 cleanup
  ret i32 0
}
define i32 @sum(i32 %n) {
entry:
  %slot = alloca i32
  store i32 0, ptr %slot
  %none = icmp sle i32 %n, 0
  br i1 %none, label %early, label %loop
done:
  ret i32 %new
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %old = load i32, ptr %slot
  %next = add i32 %i, 1
  %new = add i32 %old, %next
  store i32 %new, ptr %slot
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
early:
  ret i32 -1
}
define i32 @scratch(i32 %n) { %p = alloca i32, i32 %n  store i32 %n, ptr %p  %r = load i32, ptr %p  ret i32 %r }
define i32 @spoils(ptr byval(i32) %p) { %r = load i32, ptr %p  store i32 0, ptr %p  ret i32 %r }
declare ptr @llvm.frameaddress.p0(i32)
"""


@pytest.fixture
def m(ctx):
    return irpy.parse(SOURCE, context=ctx)


@pytest.fixture
def f(m, ctx):
    return m.add_function("f", ctx.function_type(ctx.i32, [ctx.i32]))


@pytest.fixture
def b(f):
    return irpy.Builder(f.add_block("entry"))


def run(f, *arguments):
    f.context._check_invariants()
    assert_round_trip(f.module)
    m = f.module.clone()
    for unrunnable in ("catches", "tail", "frame", "label", "variadic", "declared", "personality"):
        if not m.function(unrunnable).is_declaration:
            m.function(unrunnable).erase_body()
    program = irpy.compile(m, backend="interpreter", opt_level=0)
    return [program["f"](argument) for argument in arguments]


@settings(max_examples=150)
@given(strategies.functions(max_size=40), st.data())
def test_drawn_functions_give_the_same_results_inlined_as_called(drawn, data):
    arguments = data.draw(strategies.arguments(drawn))
    outcomes = []
    for way in (irpy.Builder.call, irpy.Builder.inline):
        m = drawn.module.clone()
        callee = m.function(drawn.name)
        before, caller = str(callee), m.add_function("caller", callee.function_type)
        b = irpy.Builder(caller.add_block())
        with b.for_range(0, 1):
            result = way(b, callee, caller.args)
            b.ret(None if callee.function_type.return_type == m.context.void else result)
        b.unreachable()
        assert str(callee) == before
        m.context._check_invariants()
        copied = copy.deepcopy(arguments)
        ran = irpy.compile(m, backend="interpreter", opt_level=0)["caller"].run(*copied)
        outcomes.append(None if ran.arbitrary else repr((ran.result, copied)))
    assert None in outcomes or outcomes[0] == outcomes[1]


def test_one_block_is_copied_in_place(m, f, b):
    assert b.inline(m.function("same"), [f.args[0]]) == f.args[0]
    assert b.inline(m.function("bump"), []) is None
    b.ret(b.add(b.inline(m.function("twice"), [f.args[0]]), b.inline(m.function("twice"), (4,))))
    assert len(f.blocks) == 1 and "add nsw i32 4, 4" in str(f) and "call" not in str(f)
    assert run(f, 5) == [18]


def test_loops_and_slots_among_forms_and_variables(m, ctx, f, b):
    total, untouched = b.variable(ctx.i32), b.variable(ctx.i32, 100)
    with b.for_range(0, f.args[0]) as i:
        with b.if_(b.icmp("ne", i, 2)):
            total.set(b.add(b.inline(m.function("sum"), [i]), total.get()))
        with b.else_():
            b.continue_()
            assert b.inline(m.function("sum"), [i]) == ctx.i32.poison
    b.ret(b.add(total.get(), untouched.get()))
    assert run(f, 0, 1, 5) == [100, 99, 100 - 1 + 1 + 6 + 10]
    assert [inst.block for inst in f.instructions if inst.opcode == "alloca"] == [f.entry]


@pytest.mark.parametrize(("name", "result"), [("twice", 8), ("sum", 10), ("scratch", 4)])
def test_before_an_instruction(m, f, b, name, result):
    ret = b.ret(0)
    b.position_before(ret)
    ret.set_operand(0, b.add(b.inline(m.function(name), f.args), 1))
    assert run(f, 4) == [result + 1]


def test_a_slot_of_unknown_size_is_freed_on_each_turn(m, f, b):
    with b.for_range(0, 100):
        b.inline(m.function("scratch"), f.args)
    b.ret(1)
    assert "llvm.stackrestore" in str(f) and run(f, 100_000) == [1]


def test_a_byval_argument_is_copied(m, ctx, f, b):
    slot = b.alloca(ctx.i32)
    b.store(f.args[0], slot)
    b.ret(b.add(b.inline(m.function("spoils"), [slot]), b.load(ctx.i32, slot)))
    assert run(f, 4) == [8]


def test_code_after_a_body_that_never_returns_is_dropped(m, f, b):
    b.ret(b.add(b.inline(m.function("never"), f.args), f.args[0]))
    assert [inst.opcode for inst in f.instructions] == ["unreachable"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("declared", "only declared"),
        ("variadic", "variadic"),
        ("f", "into itself"),
        ("strict", "differ in how they are compiled"),
        ("jumps_back", "returns_twice"),
        ("tail", "musttail"),
        ("frame", "frameaddress"),
        ("label", "address of its block"),
        ("catches", "invoke"),
    ],
)
def test_what_must_be_called_is_refused(m, f, b, name, message):
    with raises_unchanged(m, irpy.IRValueError, f"inline: .*{message}"):
        b.inline(m.function(name), f.args)


def test_wrong_arguments_and_places_are_refused(m, ctx, f, b):
    callee = m.function("sum")
    for function, args, error, message in [
        (callee, [], irpy.IRTypeError, "expected 1 arguments for @sum, got 0"),
        (callee, [1, 2], irpy.IRTypeError, "got 2"),
        (callee, [ctx.i64.const(1)], irpy.IRTypeError, "expected i32 as argument 0"),
        (callee, [2**40], irpy.IRValueError, "fits i32"),
        (callee, 1, irpy.IRTypeError, "expected a list"),
        (callee, callee.args, irpy.IRValueError, "belongs to @sum"),
        (m.global_variable("count"), [], irpy.IRTypeError, "expected a function"),
        (f.args[0], [], irpy.IRTypeError, "expected a function"),
        (irpy.parse(SOURCE, context=ctx).function("sum"), [1], irpy.IRValueError, "another module"),
        (irpy.parse(SOURCE).function("sum"), [1], irpy.ContextMismatchError, "another"),
    ]:
        with raises_unchanged(m, error, message):
            b.inline(function, args)
    b.ret(0)
    with raises_unchanged(m, irpy.IRValueError, "already ends"):
        b.inline(callee, [1])


def test_a_body_is_checked_again_after_each_kind_of_edit(m, ctx, f, b):
    callee = m.function("bump")
    load, add, store, ret = callee.instructions
    for edit, message in [
        (ret.erase, "not finished"),
        (callee.add_block, "not finished"),
        (lambda: load.insert_after(store), "not valid"),
        (lambda: add.set_operand(0, add), "not valid"),
        (load.detach, "not valid"),
        (m.global_variable("count").detach, "not valid"),
    ]:
        b.inline(callee, [])
        with ctx.transaction() as tx:
            edit()
            with raises_unchanged(m, irpy.IRValueError, message):
                b.inline(callee, [])
            tx.revert()
    add.rhs = 100
    b.inline(callee, [])
    b.ret(b.load(ctx.i32, m.global_variable("count")))
    assert run(f, 0) == [106]


@pytest.mark.parametrize("attribute", ["returns_twice", "noduplicate"])
def test_an_attribute_that_a_callees_callee_gains_is_noticed(m, f, b, attribute):
    inner, outer = (m.add_function(name, f.function_type) for name in ("innermost", "outermost"))
    own = irpy.Builder(outer.add_block())
    own.ret(own.call(inner, outer.args))
    b.inline(outer, f.args)
    inner.attributes = [attribute]
    with raises_unchanged(m, irpy.IRValueError, "cannot be copied out"):
        b.inline(outer, f.args)


def test_a_transaction_takes_a_copy_back(m, ctx, f, b):
    before = str(m)
    with ctx.transaction() as tx:
        for name in ("twice", "sum", "scratch"):
            b.inline(m.function(name), f.args)
        tx.revert()
    assert str(m) == before
    b.position_at_end(f.entry)
    b.ret(b.inline(m.function("sum"), f.args))
    assert run(f, 3) == [6]


def test_copies_keep_their_origins_or_get_the_calling_line():
    m = irpy.parse(SOURCE, context=irpy.Context(origins=True))
    built, f = (m.add_function(name, m.function("sum").function_type) for name in ("built", "f"))
    b = irpy.Builder(built.add_block())
    original = b.mul(built.args[0], 3)
    b.ret(original)
    b = irpy.Builder(f.add_block())
    assert b.inline(built, f.args).origin == original.origin
    line, _ = sys._getframe().f_lineno, b.inline(m.function("sum"), f.args)
    assert all(str(line) in str(inst.origin) for inst in f.instructions if inst.opcode != "mul")


def test_copies_take_the_builders_location(m, ctx, f, b):
    scope = ctx.md_node("DISubprogram", name="f", distinct=True)
    b.location = ctx.md_node("DILocation", line=7, scope=scope)
    b.inline(m.function("sum"), f.args)
    assert {inst.location for inst in f.instructions} == {b.location}


def test_copies_made_at_once_equal_those_made_one_by_one():
    """In a transaction each instruction is made by itself."""

    def stamp(in_transaction):
        m = irpy.parse("""
        declare i32 @many(i32, i32, i32, i32, i32, i32, i32, i32)
        define i32 @g(i32 %x) {
        entry:
          %a = mul nsw i32 %x, %x
          %slot = alloca i32
          store i32 %a, ptr %slot
          %b = tail call i32 @many(i32 %a, i32 %a, i32 1, i32 2, i32 3, i32 4, i32 5, i32 %x)
          br label %loop
        loop:
          %i = phi i32 [%b, %entry], [%next, %loop]
          %twice = add i32 %i, %i
          %next = xor i32 %twice, %i
          %more = icmp ult i32 %next, %a
          br i1 %more, label %loop, label %done
        done:
          %r = load i32, ptr %slot, !noundef !{}
          %s = sub i32 %r, %next
          ret i32 %s
        }""")
        g = m.function("g")
        f = m.add_function("f", g.function_type)
        b = irpy.Builder(f.add_block())
        with m.context.transaction() if in_transaction else contextlib.nullcontext():
            b.ret(b.inline(g, [b.inline(g, f.args)]))
        m.context._check_invariants()
        m.verify()
        return str(m), [[str(user) for user in inst.users] for inst in f.instructions]

    assert stamp(in_transaction=False) == stamp(in_transaction=True)


def test_a_changed_flag_reaches_the_next_copy():
    m = irpy.parse("define i8 @g(i8 %x) { %a = add nsw i8 %x, 1  %b = mul i8 %a, 3  ret i8 %b }")
    g = m.function("g")
    f = m.add_function("f", g.function_type)
    b = irpy.Builder(f.add_block())
    first = b.inline(g, f.args)
    g.instructions[0].flags = []
    b.ret(b.inline(g, [first]))
    assert ["nsw" in inst.flags for inst in f.instructions if inst.opcode == "add"] == [True, False]

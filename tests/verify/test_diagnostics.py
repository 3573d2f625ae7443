"""What `Module.verify` reports, on modules that were built and edited as well as read."""

import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

import irpy
from oracle import llvm_accepts

LONG = 100_000


def problems(module):
    try:
        module.verify()
    except irpy.VerificationError as error:
        return error.diagnostics
    return ()


def test_every_problem_is_reported_with_its_place(ctx, m):
    f = m.add_function("f", ctx.function_type(ctx.i32, [ctx.i1, ctx.i32]))
    entry, then, join = (f.add_block(name) for name in ("entry", "then", "join"))
    irpy.Builder(entry).cond_br(f.args[0], then, join)
    b = irpy.Builder(then)
    total = b.add(f.args[1], 1, name="total")
    b.br(join)
    b.position_at_end(join)
    b.phi(ctx.i32, name="p").add_incoming(total, then)
    b.ret(total)
    m.add_function("g", ctx.function_type(ctx.void, [])).add_block("open")
    before = str(m)

    with pytest.raises(irpy.VerificationError) as caught:
        m.verify()

    assert tuple(it[:4] for it in caught.value.diagnostics) == (
        ("the phi has no entry for the predecessor %entry", "@f", "%join", "%p = phi i32 [ %total, %then ]"),
        ("%total, defined in %then, does not dominate this use", "@f", "%join", "ret i32 %total"),
        ("the block does not end with a terminator", "@g", "%open", None),
    )
    assert str(caught.value) == "\n".join(map(str, caught.value.diagnostics))
    assert pickle.loads(pickle.dumps(caught.value)).diagnostics == caught.value.diagnostics
    assert str(m) == before


def test_a_problem_of_a_variable_names_it():
    (problem,) = problems(irpy.parse("@g = common global i32 1"))
    assert problem == irpy.Diagnostic("@g: a common variable starts as zero, not i32 1")


def test_the_message_is_short_when_the_problems_are_many(ctx, m):
    f = m.add_function("f", ctx.function_type(ctx.void, []))
    for _ in range(LONG):
        f.add_block()
    with pytest.raises(irpy.VerificationError, match=f"and {LONG - 20} more") as caught:
        m.verify()
    assert [problem.block for problem in caught.value.diagnostics] == [f"%{n}" for n in range(LONG)]


def test_a_use_of_a_detached_instruction_is_a_problem():
    m = irpy.parse("define i32 @f(i32 %x) { %y = add i32 %x, 1  ret i32 %y }")
    add, ret = m.function("f").instructions
    add.detach()
    (problem,) = problems(m)
    assert "%y is detached" in problem.message
    add.insert_before(ret)
    assert not problems(m)


@st.composite
def control_flow(draw):
    """A function of random edges, whose uses and phis may or may not suit them."""
    count = draw(st.integers(2, 6))
    blocks, targets = st.integers(0, count - 1), st.integers(1, count - 1)
    edges = [draw(st.lists(targets, max_size=3)) for _ in range(count)]

    def value():
        return draw(st.sampled_from(["%x", "%x", "%v0", f"%v{draw(blocks)}"]))

    lines = ["define void @f(i32 %x) {"]
    for block, successors in enumerate(edges):
        lines.append(f"b{block}:")
        sources = [source for source, targets in enumerate(edges) for to in targets if to == block]
        if sources and draw(st.booleans()):
            sources = (
                draw(st.permutations(sources)) if draw(st.integers(0, 9)) else [*sources[1:], draw(blocks)]
            )
            lines.append(f"%p{block} = phi i32 " + ", ".join(f"[{value()}, %b{it}]" for it in sources))
        lines.append(f"%v{block} = add i32 {value() if block else '%x'}, 1")
        cases = " ".join(f"i32 {n}, label %b{to}" for n, to in enumerate(successors[1:]))
        lines.append(f"switch i32 %x, label %b{successors[0]} [{cases}]" if successors else "ret void")
    return "\n".join([*lines, "}"])


@given(st.lists(control_flow(), min_size=4, max_size=4))
def test_dominance_and_phis_agree_with_llvm(texts):
    for text in texts:
        assert (not problems(irpy.parse(text))) == llvm_accepts(text)


def chain(first, link, last):
    return "\n".join([first, *(link.format(n=n, next=n + 1) for n in range(LONG)), last.format(n=LONG)])


@pytest.mark.parametrize(
    "parts",
    [
        (
            "define i32 @f(i32 %v0) {",
            "br label %b{n}  b{n}: %v{next} = add i32 %v{n}, %v0",
            "ret i32 %v{n} }}",
        ),
        ("", "@a{n} = alias i8, ptr @a{next}", "@a{n} = global i8 0"),
        ("!named = !{!0}", "!{n} = distinct !{{!{next}}}", "!{n} = !{{}}"),
        (
            "define void @f() personality ptr null { ret void  b: %p0 = cleanuppad within none []",
            "unreachable  b{n}: %p{next} = cleanuppad within %p{n} []",
            "cleanupret from %p{n} unwind to caller }}",
        ),
    ],
    ids=["blocks", "aliases", "metadata", "pads"],
)
def test_long_chains_verify(parts):
    assert not problems(irpy.parse(chain(*parts)))

"""Expressions, ranges and counts agree with what the interpreter sees."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import irpy

PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
WATCHED = ["i", "next", "total", "wide", "signed", "narrow", "quotient", "product"]


def counting_loop(bits=8, start="0", step=1, flags="", predicate="ult", tested="next", bound="%n"):
    ty = f"i{bits}"
    m = irpy.parse(f"""
        declare void @see({ty}, {ty}, {ty}, i16, i16, i2, {ty}, {ty}) nounwind willreturn
        define void @f({ty} %a, {ty} %n) {{
        entry:
          br label %loop
        loop:
          %i = phi {ty} [ {start}, %entry ], [ %next, %loop ]
          %total = phi {ty} [ %n, %entry ], [ %sum, %loop ]
          %next = add {flags} {ty} %i, {step}
          %sum = add {ty} %total, %i
          %wide = zext {ty} %i to i16
          %signed = sext {ty} %next to i16
          %narrow = trunc {ty} %total to i2
          %quotient = udiv {ty} %i, 3
          %product = mul {ty} %i, %next
          call void @see({ty} %i, {ty} %next, {ty} %total, i16 %wide, i16 %signed, i2 %narrow, {ty} %quotient, {ty} %product)
          %more = icmp {predicate} {ty} %{tested}, {bound}
          br i1 %more, label %loop, label %done
        done:
          ret void
        }}""")
    f = m.function("f")
    return f, {inst.name: inst for inst in f.instructions}


@st.composite
def loops_and_arguments(draw):
    bits = draw(st.integers(3, 8))
    number = st.integers(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
    choices = [
        st.just("%a") | number,
        st.sampled_from([1, -1, 2, -2]) | number,
        st.sampled_from(["", "nsw", "nuw"]),
        st.sampled_from(PREDICATES),
        st.sampled_from(["i", "next"]),
        st.just("%n") | number,
    ]
    return counting_loop(bits, *map(draw, choices)), (draw(number), draw(number))


@settings(max_examples=1500)
@given(loops_and_arguments())
def test_drawn_loops_agree_with_the_interpreter(case):
    (f, named), arguments = case
    turns = []
    program = irpy.compile(
        f.module, backend="interpreter", fuel=5000, symbols={"see": lambda *seen: turns.append(seen)}
    )
    se = irpy.ScalarEvolution(f)
    (loop,) = se.loop_info.loops
    count, most = se.backedge_taken_count(loop), se.max_backedge_taken_count(loop)
    given = dict(zip(f.args, arguments, strict=True))
    try:
        program["f"](*arguments)
    except irpy.UndefinedBehavior:
        return
    except irpy.OutOfFuel:
        assert not count or "nsw" in named["next"].flags or "nuw" in named["next"].flags
        return
    assert not count or count.evaluate(given) == len(turns) - 1
    assert not most or most.evaluate(given) >= len(turns) - 1
    for turn, seen in enumerate(turns):
        for name, value in zip(WATCHED, seen, strict=True):
            expression = se.of(named[name])
            if value is not irpy.POISON:
                unsigned = value % 2**expression.type.width
                assert expression.evaluate(given, iterations={loop: turn}) == unsigned
                assert expression.signed_range[0] <= value <= expression.signed_range[1]
                assert expression.unsigned_range[0] <= unsigned <= expression.unsigned_range[1]


def test_notation_matching_and_canonical_sums():
    f, named = counting_loop(step=4)
    se = irpy.ScalarEvolution(f)
    a, n = map(se.of, f.args)
    assert str(se.of(named["i"])) == "{0,+,4}<%loop>"
    assert isinstance(se.of(named["i"]), irpy.SCEVAddRec) and se.of(named["i"]).parent == se
    assert se.add([a, se.add([n, a])]) == se.add([se.mul([se.constant(a.type, 2), a]), n])


def test_two_analyses_do_not_mix():
    f, _ = counting_loop()
    first, second = irpy.ScalarEvolution(f), irpy.ScalarEvolution(f)
    with pytest.raises(irpy.IRValueError):
        first.add([first.of(f.args[0]), second.of(f.args[0])])


def test_answers_follow_an_edit_and_its_revert():
    f, named = counting_loop(bound="10")
    se = irpy.ScalarEvolution(f)

    def count():
        return se.backedge_taken_count(se.loop_info.loops[0]).evaluate()

    assert count() == 9
    with f.context.transaction() as tx:
        named["more"].set_operand(1, 20)
        assert count() == 19
        tx.revert()
    assert count() == 9

import subprocess
import sys
from pathlib import Path

import pytest

import irpy
from irpy import testing

EVERYTHING = Path(__file__).parents[1] / "editing" / "everything.ll"


def opcodes(m):
    return [inst.opcode for function in m.functions for inst in function.instructions]


@pytest.mark.parametrize("opcode", ["sdiv", "cmpxchg", "shufflevector"])
def test_only_what_matters_is_left(opcode):
    m = irpy.load(EVERYTHING)
    before = str(m)

    def has_it(candidate):
        candidate.verify()
        return opcode in opcodes(candidate)

    small = testing.reduce(m, has_it)
    assert opcodes(small) == [opcode, "ret"] and not small.globals and str(m) == before


def test_ctrl_c_keeps_the_best_so_far():
    m, sizes = irpy.load(EVERYTHING), []

    def interrupted(candidate):
        if len(sizes) == 2:
            raise KeyboardInterrupt
        return "sdiv" in opcodes(candidate)

    best = testing.reduce(m, interrupted, progress=lambda smaller: sizes.append(len(opcodes(smaller))))
    assert len(opcodes(best)) == sizes[-1] < len(opcodes(m))


def test_the_module_must_be_interesting():
    with pytest.raises(irpy.IRValueError):
        testing.reduce(irpy.load(EVERYTHING), lambda _: False)


def test_the_command_line():
    command = [sys.executable, "-m", "irpy", "reduce", EVERYTHING, "--test", "grep -q '= sdiv'"]
    assert opcodes(irpy.parse(subprocess.check_output(command))) == ["sdiv", "ret"]


def reduced_to(text, *wanted):
    return testing.reduce(irpy.parse(text), lambda candidate: all(it in str(candidate) for it in wanted))


@pytest.mark.parametrize("start", ["br label %b0", "ret i8 0"], ids=["reachable", "unreachable"])
def test_of_many_blocks_one_is_left(start):
    blocks = [
        f"b{i}: %v{i} = {'udiv' if i == 40 else 'xor'} i8 %x, {i}  br i1 %c, label %b{i + 1}, label %b{i // 2}"
        for i in range(80)
    ]
    small = reduced_to(f"define i8 @f(i8 %x, i1 %c) {{ {start} {' '.join(blocks)} b80: ret i8 1 }}", "udiv")
    assert opcodes(small) == ["udiv", "ret"]


@pytest.mark.parametrize(
    ("opcode", "callee", "rest"),
    [
        ("tail call", "@g", ""),
        ("invoke", "@g", "to label %a unwind label %b  b: landingpad i8 cleanup  ret i8 0  a:"),
        ("callbr", 'asm "", "=r,r,!i"', "to label %a [label %b]  b: ret i8 0  a:"),
    ],
)
def test_a_call_keeps_only_the_bundles_that_matter(opcode, callee, rest):
    call = f"%r = {opcode} noundef i8 {callee}(i8 signext 5)"
    bundles = '"a"(i8 1), "b"(i8 2, i8 3, i8 4), "c"()'
    text = f"""declare i8 @g(i8)
        define i8 @f() personality ptr @g {{ {call} [ {bundles} ] {rest} ret i8 %r }}"""
    assert f'{call} [ "b"(i8 3) ]' in str(reduced_to(text, call, "i8 3"))
    assert '"b"' not in str(reduced_to(text, call))


@pytest.mark.parametrize(
    ("initializer", "wanted", "left"),
    [
        (f"[999 x i16] [{', '.join(f'i16 {i}' for i in range(999))}]", "i16 777", "[1 x i16] [i16 777]"),
        ('[11 x i8] c"hello world"', "wor", '[3 x i8] c"wor"'),
        ("<3 x i8> <i8 1, i8 7, i8 3>", "i8 7", "<1 x i8> splat (i8 7)"),
        (
            "{ ptr, [2 x [2 x i16]] } { ptr @t, [2 x [2 x i16]] [[2 x i16] [i16 1, i16 2], [2 x i16] [i16 7, i16 4]] }",
            "i16 7",
            "{ [1 x [1 x i16]] } { [1 x [1 x i16]] [[1 x i16] [i16 7]] }",
        ),
    ],
    ids=["array", "string", "vector", "nested"],
)
def test_an_initializer_keeps_only_the_entries_that_matter(initializer, wanted, left):
    small = reduced_to(f"@t = internal constant {initializer}", "@t = internal constant", wanted)
    assert f"@t = internal constant {left}\n" in str(small)


def test_entries_before_the_one_that_is_read_become_zeros():
    def third_is_seven(candidate):
        entries = [it.initializer.elements for it in candidate.globals]
        return any(len(it) > 2 and str(it[2]) == "i16 7" for it in entries)

    m = irpy.parse("@t = global [5 x i16] [i16 1, i16 2, i16 7, i16 4, i16 5]")
    assert "[3 x i16] [i16 0, i16 0, i16 7]" in str(testing.reduce(m, third_is_seven))


def test_a_middle_value_is_returned_and_not_stored():
    def is_used(candidate):
        return any(it.opcode == "sdiv" and it.uses for f in candidate.functions for it in f.instructions)

    m = irpy.parse("define void @f(ptr %p, i8 %x) { %q = sdiv i8 %x, 8  store i8 %q, ptr %p  ret void }")
    assert opcodes(testing.reduce(m, is_used)) == ["sdiv", "ret"]

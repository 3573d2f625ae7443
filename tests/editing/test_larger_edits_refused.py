"""A larger edit that could not keep the function valid and its meaning raises, and changes nothing."""

import pytest

import irpy

BRANCHING_ASSEMBLY = """define i32 @f() {
  %r = callbr i32 asm "", "=r,!i"() to label %a [label %b]
a:
  ret i32 0
b:
  ret i32 %r
}"""
EDITS = {
    "demoting": (BRANCHING_ASSEMBLY, lambda f: f.demote_values([f.entry.terminator]), "callbr"),
    "repairing": (BRANCHING_ASSEMBLY, lambda f: f.repair_ssa([[f.entry.terminator]]), "callbr"),
    "a convention": (
        "define x86_intrcc void @f(ptr byval(i8) %p) { ret void }",
        lambda f: f.add_parameter(f.context.i64, 0, index=0),
        "would not be valid",
    ),
}


@pytest.mark.parametrize("name", EDITS)
def test_the_edit_is_refused(name):
    text, edit, words = EDITS[name]
    module = irpy.parse(text)
    before = str(module)
    with pytest.raises(irpy.Error, match=words):
        edit(module.function("f"))
    assert str(module) == before

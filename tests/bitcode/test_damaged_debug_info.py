"""Damaged debug info is valid, so a module that has it can be written, and read by irpy and by LLVM."""

import re

import llvmlite.binding as llvm
import pytest

import irpy

SOUND = """
define i32 @f(i32 %x) !dbg !3 {
    #dbg_value(i32 %x, !5, !6, !7)
    #dbg_value(!DIArgList(i32 %x, i32 1), !5, !6, !7)
    #dbg_label(!9, !7)
  %y = add i32 %x, 1, !dbg !8
  ret i32 %y, !dbg !7
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{})
!5 = !DILocalVariable(name: "x", scope: !3)
!6 = !DIExpression()
!7 = !DILocation(line: 1, scope: !3)
!8 = !DILocation(line: 2, scope: !3, inlinedAt: !7)
!9 = !DILabel(scope: !3, name: "l", file: !1, line: 1)
"""


def code_of(m):
    return [(it.opcode, it.name) for it in m.function("f").instructions]


@pytest.mark.parametrize("wrong", ["!{}", '!"text"', "i32 1", "null", "!1", "!7"])
def test_any_reference_may_be_the_wrong_one(wrong):
    written = 0
    for place in re.finditer(r"!\d(?! =)", SOUND):
        try:
            m = irpy.parse(SOUND[: place.start()] + wrong + SOUND[place.end() :])
            m.verify()
        except (irpy.ParseError, irpy.VerificationError):
            continue
        copy = irpy.parse(m.bitcode())
        copy.verify()
        assert code_of(copy) == code_of(m)
        written += 1
    assert written


def test_llvm_reads_what_is_left():
    m = irpy.parse(SOUND.replace("!dbg !8", "!dbg !1").replace("#dbg_label(!9", "#dbg_label(!5"))
    text = str(llvm.parse_bitcode(m.bitcode()))
    assert "%y = add i32 %x, 1\n" in text and "#dbg_label" not in text and text.count("#dbg_value") == 2


@pytest.mark.parametrize("described", ["i32 %y", "!DIArgList(i32 %x, i32 %y)"])
def test_a_detached_value_is_written_as_an_erased_one_is(described):
    text = SOUND.replace("  ret i32 %y", f"    #dbg_value({described}, !5, !6, !7)\n  ret i32 %x")
    detached, erased = irpy.parse(text), irpy.parse(text)
    detached.function("f").instructions[0].detach()
    erased.function("f").instructions[0].erase()
    detached.verify()
    assert str(irpy.parse(detached.bitcode()).function("f")) == str(erased.function("f"))
    assert "i32 poison" in str(llvm.parse_bitcode(detached.bitcode()))

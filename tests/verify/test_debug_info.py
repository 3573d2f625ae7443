"""Faulty debug info passes, as in LLVM, unless `debug_info=True` asks what LLVM would drop."""

import pytest

import irpy
from oracle import llvm_text

VALID = """
@g = global i32 0, !dbg !20
define void @callee() !dbg !5 {
  ret void, !dbg !6
}
define void @f(i32 %x) !dbg !10 {
    #dbg_value(i32 %x, !11, !DIExpression(DW_OP_LLVM_fragment, 0, 16), !13)
    #dbg_value(i32 %x, !12, !DIExpression(), !13)
    #dbg_label(!16, !13)
  call void @callee(), !dbg !13
  ret void, !dbg !15
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug, globals: !{!20})
!1 = !DIFile(filename: "a.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!4 = !DISubroutineType(types: !{null, !3})
!5 = distinct !DISubprogram(name: "callee", type: !4, spFlags: DISPFlagDefinition, unit: !0)
!6 = !DILocation(line: 1, scope: !5)
!10 = distinct !DISubprogram(name: "f", spFlags: DISPFlagDefinition, unit: !0, retainedNodes: !{!11})
!11 = !DILocalVariable(name: "x", arg: 1, scope: !10, type: !3)
!12 = !DILocalVariable(name: "y", scope: !14, type: !17)
!13 = !DILocation(line: 2, scope: !14)
!14 = distinct !DILexicalBlock(scope: !10, file: !1, line: 2, column: 1)
!15 = !DILocation(line: 1, scope: !5, inlinedAt: !13)
!16 = !DILabel(scope: !10, name: "again", file: !1, line: 3)
!17 = !DIDerivedType(tag: DW_TAG_set_type, baseType: !3)
!20 = !DIGlobalVariableExpression(var: !21, expr: !DIExpression())
!21 = distinct !DIGlobalVariable(name: "g", type: !3)
"""

FAULTS = [
    (", inlinedAt: !13", "", "not in this function's DISubprogram"),
    ("@callee(), !dbg !13", "@callee()", "needs a source location"),
    (
        "@callee() !dbg !5 {\n  ret void, !dbg !6",
        "@callee() !dbg !10 {\n  ret void",
        "also describes @callee",
    ),
    ("!12, !DIExpression(), !13", "!12, !DIExpression(), !15", "different subprograms"),
    ('"y", scope', '"y", arg: 1, scope', "two variables describe argument 1"),
    ("fragment, 0, 16", "fragment, 24, 16", "no fragment"),
    ("fragment, 0, 16", "fragment, 0, 32", "no fragment"),
    ("#dbg_label(!16", "#dbg_label(!12", "expected a DILabel"),
    ("global i32 0, !dbg !20", "global i32 0, !dbg !21", "DIGlobalVariableExpression"),
    ("!llvm.dbg.cu = !{!0}", "", "not in !llvm.dbg.cu"),
    ("i32 3}", "i32 2}", "Debug Info Version"),
    ('"g", type: !3', '"g"', "a definition needs a type"),
    ("!{null, !3}", "!{!1}", "types holds the wrong kind"),
    ('"callee", type: !4', '"callee", type: !3', "type holds the wrong kind"),
    ('"callee", type: !4', '"callee", retainedNodes: !{!11}', "scope lies outside"),
    ("line: 2, column: 1", "column: 1", "column but no line"),
    ("DW_ATE_signed", "DW_ATE_float", "a set holds"),
    ("globals: !{!20}", "retainedTypes: !{!5}", "retainedTypes lists only"),
    ('"a.c"', '""', "file needs a name"),
]


def test_valid_debug_info_passes():
    assert "DICompileUnit" in llvm_text(VALID)
    irpy.parse(VALID).verify(debug_info=True)


@pytest.mark.parametrize(("old", "new", "complaint"), FAULTS)
def test_what_llvm_drops_is_reported_only_on_request(old, new, complaint):
    text = VALID.replace(old, new)
    assert "DICompileUnit" not in llvm_text(text)
    module = irpy.parse(text)
    module.verify()
    with pytest.raises(irpy.VerificationError, match=complaint):
        module.verify(debug_info=True)


def test_scopes_that_loop_are_a_fault():
    module = irpy.parse(VALID.replace("DILexicalBlock(scope: !10", "DILexicalBlock(scope: !14"))
    with pytest.raises(irpy.VerificationError, match="not in this function's DISubprogram"):
        module.verify(debug_info=True)

@count = global i32 0, !dbg !20

define i32 @twice(i32 %x) !dbg !4 {
  %slot = alloca i32, align 4, !DIAssignID !30
    #dbg_assign(i32 %x, !8, !DIExpression(), !30, ptr %slot, !DIExpression(), !9)
    #dbg_value(!DIArgList(i32 %x, i32 %sum), !31, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !9)
  %sum = add i32 %x, %x, !dbg !DILocation(line: 3, column: 9, scope: !32)
    #dbg_label(!33, !9)
  ret i32 %sum, !dbg !9
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!3}
!twins = !{!40, !41, !44}

!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus_14, file: !1, producer: "own", emissionKind: FullDebug, enums: !{!10}, retainedTypes: !{!11, !14}, globals: !{!20})
!1 = !DIFile(filename: "twice.cpp", directory: "src", checksumkind: CSK_MD5, checksum: "000102030405060708090a0b0c0d0e0f")
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = distinct !DISubprogram(line: 2, name: "twice", scope: !1, file: !1, type: !5, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!5 = !DISubroutineType(types: !{!7, !7})
!7 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!8 = !DILocalVariable(name: "x", arg: 1, scope: !4, file: !1, line: 2, type: !7)
!9 = !DILocation(line: 2, scope: !4)
!10 = !DICompositeType(tag: DW_TAG_enumeration_type, name: "size", elements: !{!DIEnumerator(name: "huge", value: 18446744073709551615, isUnsigned: true), !DIEnumerator(name: "below", value: -1)})
!11 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "list", size: 64, elements: !{!12, !15})
!12 = !DIDerivedType(tag: DW_TAG_member, name: "next", scope: !11, baseType: !13, size: 64)
!13 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !11, size: 64, dwarfAddressSpace: 0)
!14 = !DICompositeType(tag: DW_TAG_array_type, baseType: !7, elements: !{!DISubrange(count: 4, lowerBound: -1)})
!15 = !DISubprogram(name: "step", scope: !11, type: !5, spFlags: DISPFlagVirtual)
!20 = !DIGlobalVariableExpression(var: !21, expr: !DIExpression())
!21 = distinct !DIGlobalVariable(name: "count", scope: !0, file: !1, type: !7)
!30 = distinct !DIAssignID()
!31 = !DILocalVariable(name: "y", scope: !4, type: !7)
!32 = distinct !DILexicalBlock(scope: !4, file: !1, line: 3)
!33 = !DILabel(scope: !4, name: "end", file: !1, line: 4)
!40 = !{!42}
!41 = !{!43}
!42 = !{!"same"}
!43 = !{!"same"}
!44 = !{!44, !GenericDINode(tag: DW_TAG_label, header: "own", operands: {!40, null})}

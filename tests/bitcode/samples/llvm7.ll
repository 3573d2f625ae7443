; In LLVM 7's syntax: debug information and constant expressions that later versions changed.

target datalayout = "e-m:e-i64:64-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

%pair = type { i64, %pair* }

@limit = global [3 x i32] [i32 1, i32 2, i32 3], !dbg !5
@weak = extern_weak global i8

declare void @llvm.dbg.value(metadata, metadata, metadata)
declare void @take(%pair* sret, %pair* byval) argmemonly nounwind

define i64 @main(i32 %x, %pair* %p) "no-frame-pointer-elim"="true" "null-pointer-is-valid"="true" !dbg !10 {
entry:
  call void @llvm.dbg.value(metadata i32 %x, metadata !12, metadata !DIExpression()), !dbg !13
  call void @take(%pair* sret %p, %pair* byval %p), !dbg !13
  store { i1, <2 x i64> } { i1 icmp eq (i8* @weak, i8* null), <2 x i64> <i64 1, i64 mul (i64 ptrtoint (i8* @weak to i64), i64 3)> }, { i1, <2 x i64> }* undef
  switch i32 %x, label %other [ i32 1, label %done
                                i32 2, label %done ]

other:
  br label %done

done:
  %r = phi i64 [ lshr (i64 ptrtoint (i8* @weak to i64), i64 2), %entry ], [ lshr (i64 ptrtoint (i8* @weak to i64), i64 2), %entry ], [ 7, %other ]
  ret i64 %r, !dbg !13
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3}

!0 = distinct !DICompileUnit(language: DW_LANG_Fortran90, file: !1, emissionKind: FullDebug, globals: !{!5}, enums: !{!9})
!1 = !DIFile(filename: "old.f90", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !{i32 7, !"PIC Level", i32 2}
!4 = !DIBasicType(name: "integer", size: 32, encoding: DW_ATE_signed)
!5 = !DIGlobalVariableExpression(var: !6, expr: !DIExpression())
!6 = distinct !DIGlobalVariable(name: "limit", scope: !8, file: !1, line: 1, type: !7, isLocal: false, isDefinition: true, align: 64)
!7 = !DICompositeType(tag: DW_TAG_array_type, baseType: !4, size: 96, elements: !{!DISubrange(count: 3, lowerBound: -2)})
!8 = !DIModule(scope: null, name: "limits", includePath: "include")
!9 = !DICompositeType(tag: DW_TAG_enumeration_type, name: "sign", size: 32, elements: !{!DIEnumerator(name: "minus", value: -5)})
!10 = distinct !DISubprogram(name: "main", scope: !1, file: !1, line: 2, type: !11, isLocal: true, isDefinition: true, scopeLine: 3, flags: DIFlagPrototyped | DIFlagMainSubprogram, isOptimized: true, unit: !0)
!11 = !DISubroutineType(types: !{!4})
!12 = !DILocalVariable(name: "x", arg: 1, scope: !10, file: !1, line: 2, type: !4)
!13 = !DILocation(line: 4, column: 5, scope: !10)

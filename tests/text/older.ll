%node = type { i32, %node*, void (i8*)* }

@head = global %node* null
@bytes = global i8* bitcast (%node** @head to i8*)

declare i32 @llvm.ctlz.i32(i32)
declare void @llvm.memcpy.p0i8.p0i8.i64(i8* nocapture, i8* nocapture readonly, i64, i32, i1) argmemonly nounwind
declare void @llvm.memset.p1i8.i32(i8 addrspace(1)*, i8, i32, i1)
declare void @llvm.lifetime.start.p0i8(i64, i8* nocapture)
declare i64 @llvm.objectsize.i64.p0i8(i8*, i1)
declare <2 x i32> @llvm.masked.load.v2i32.p0v2i32(<2 x i32>*, i32, <2 x i1>, <2 x i32>)
declare void @llvm.masked.scatter.v2i32.v2p0i32(<2 x i32>, <2 x i32*>, i32, <2 x i1>)
declare i32 @llvm.experimental.vector.reduce.add.v2i32(<2 x i32>)
declare i32 @llvm.flt.rounds()
declare void @llvm.dbg.declare(metadata, metadata, metadata)
declare void @llvm.dbg.addr(metadata, metadata, metadata)
declare void @llvm.dbg.value(metadata, i64, metadata, metadata)
declare i32 @peek(i8* nocapture) readonly inaccessiblemem_or_argmemonly

define i32 @old(%node* %n, i8 addrspace(1)* %far, <2 x i32*> %places, <2 x i1> %mask) !dbg !4 {
  %slot = alloca <2 x i32>
  %raw = bitcast <2 x i32>* %slot to i8*
  %from = bitcast %node* %n to i8*
  call void @llvm.lifetime.start.p0i8(i64 8, i8* %raw)
  call void @llvm.lifetime.start.p0i8(i64 8, i8* %from)
  call void @llvm.dbg.declare(metadata <2 x i32>* %slot, metadata !6, metadata !DIExpression()), !dbg !7
  call void @llvm.dbg.value(metadata i32 1, i64 0, metadata !6, metadata !DIExpression()), !dbg !7
  call void @llvm.dbg.addr(metadata i8* %raw, metadata !6, metadata !DIExpression()), !dbg !7
  tail call void @llvm.memcpy.p0i8.p0i8.i64(i8* nonnull %raw, i8* %from, i64 8, i32 4, i1 false), !dbg !7
  tail call void @llvm.memset.p1i8.i32(i8 addrspace(1)* %far, i8 0, i32 4, i1 false)
  %size = call i64 @llvm.objectsize.i64.p0i8(i8* %raw, i1 true)
  %lanes = tail call <2 x i32> @llvm.masked.load.v2i32.p0v2i32(<2 x i32>* %slot, i32 8, <2 x i1> %mask, <2 x i32> undef)
  call void @llvm.masked.scatter.v2i32.v2p0i32(<2 x i32> %lanes, <2 x i32*> %places, i32 0, <2 x i1> %mask)
  %sum = call i32 @llvm.experimental.vector.reduce.add.v2i32(<2 x i32> %lanes)
  %mode = call i32 @llvm.flt.rounds()
  %seen = call i32 @peek(i8* %raw) readnone
  %next = load %node*, %node** @head, !tbaa !8
  %zeros = call i32 @llvm.ctlz.i32(i32 %sum)
  ret i32 %zeros
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3}

!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "old.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !{i32 7, !"PIC Level", i32 2}
!4 = distinct !DISubprogram(name: "old", type: !5, isLocal: false, isDefinition: true, isOptimized: true, unit: !0)
!5 = !DISubroutineType(types: !{null})
!6 = !DILocalVariable(name: "slot", scope: !4)
!7 = !DILocation(line: 1, scope: !4)
!8 = !{!"pointer", !9}
!9 = !{!"root"}

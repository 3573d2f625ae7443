; Dynamic alloca for object files, which cannot call irpy. A function's state is its newest block,
; and each block starts with a link to the one before.
define ptr @irpy.alloca(ptr %state, i64 %size, i64 %align) {
entry:
  %header = add i64 %align, 8
  %total = call i64 @llvm.uadd.sat.i64(i64 %size, i64 %header)
  %block = call ptr @malloc(i64 %total)
  %failed = icmp eq ptr %block, null
  br i1 %failed, label %overflow, label %link

overflow:
  call void @llvm.trap()
  unreachable

link:
  %older = load ptr, ptr %state
  store ptr %older, ptr %block
  store ptr %block, ptr %state
  %end = getelementptr i8, ptr %block, i64 %header
  %mask = sub i64 0, %align
  %start = call ptr @llvm.ptrmask.p0.i64(ptr %end, i64 %mask)
  ret ptr %start
}

define void @irpy.restore(ptr %state, ptr %earlier) {
entry:
  br label %check

check:
  %block = load ptr, ptr %state
  %reached = icmp eq ptr %block, %earlier
  br i1 %reached, label %done, label %release

release:
  %older = load ptr, ptr %block
  store ptr %older, ptr %state
  call void @free(ptr %block)
  br label %check

done:
  ret void
}

declare ptr @malloc(i64)
declare void @free(ptr)
declare void @llvm.trap()
declare i64 @llvm.uadd.sat.i64(i64, i64)
declare ptr @llvm.ptrmask.p0.i64(ptr, i64)

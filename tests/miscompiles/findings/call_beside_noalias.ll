target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

@f0.g = global i8 0

; Function Attrs: nounwind willreturn memory(argmem: read, inaccessiblemem: readwrite)
declare void @f0.unknown0(ptr) #0

define void @f0(i8 %y, ptr noalias %p) {
entry:
  store i8 %y, ptr @f0.g, align 1
  call void @f0.unknown0(ptr %p)
  store i8 0, ptr @f0.g, align 1
  ret void
}

attributes #0 = { nounwind willreturn memory(argmem: read, inaccessiblemem: readwrite) }

; ModuleID = 'drawn'
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

; Function Attrs: memory(argmem: read)
declare i7 @unknown0(float) #0

define i1 @f(float %d, i33 %f) {
entry:
  %0 = call i7 @unknown0(float %d)
  %1 = fdiv float 0.000000e+00, 0.000000e+00
  %2 = icmp sle i33 0, %f
  %3 = call i7 @unknown0(float %1)
  %4 = freeze i1 %2
  ret i1 %4
}

attributes #0 = { memory(argmem: read) }

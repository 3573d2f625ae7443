; Reproduce, in this folder: irpy fuzz --replay '--target=sed s/ashr/lshr/' --timeout=10 67.ll
;
; arguments: (1, -1)
; source returns -1
; target returns 170141183460469231731687303715884105727

; ModuleID = 'drawn'
source_filename = "drawn"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define i128 @f(i128 %0, i128 %1) {
entry:
  %2 = ashr i128 %1, %0
  ret i128 %2
}

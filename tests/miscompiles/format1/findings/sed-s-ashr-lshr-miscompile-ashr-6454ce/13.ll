; Reproduce, in this folder: irpy fuzz --replay '--target=sed s/ashr/lshr/' --timeout=10 13.ll
;
; arguments: (-1, 1)
; source returns -1
; target returns 9223372036854775807

; ModuleID = 'drawn'
source_filename = "drawn"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define i64 @f(i64 %d, i64 %0) {
entry:
  %1 = ashr i64 %d, %0
  ret i64 %1
}

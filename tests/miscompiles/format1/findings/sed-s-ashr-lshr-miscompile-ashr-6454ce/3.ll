; Reproduce, in this folder: irpy fuzz --replay '--target=sed s/ashr/lshr/' --timeout=10 3.ll
;
; arguments: (-1)
; source returns -1
; target returns 288230376151711743

; ModuleID = 'drawn'
source_filename = "drawn"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define i65 @f(i65 %d) {
entry:
  %0 = ashr i65 %d, 7
  ret i65 %0
}

; passes: instcombine
; proved
; each: N=5 H=2, N=6 H=3, N=7 H=3
;; The rewrites that a solver can prove only at small widths.

define i$N @negations_cancel_in_a_product(i$N %x, i$N %y) {
  %a = sub i$N 0, %x
  %b = sub i$N 0, %y
  %r = mul i$N %a, %b
  ret i$N %r
}
; check: mul i$N %x, %y
; run: @negations_cancel_in_a_product(2, -3) == -6

define i$N @factors_meet(i$N %x) {
  %a = mul nuw nsw i$N %x, 3
  %r = mul nuw nsw i$N %a, 5
  ret i$N %r
}
; check: mul nuw nsw i$N %x, 15

define i$N @shift_meets_factor(i$N %x) {
  %a = shl nuw nsw i$N %x, 1
  %r = mul nuw nsw i$N %a, 5
  ret i$N %r
}
; check: mul nuw nsw i$N %x, 10

define i$N @quotient_of_naturals(i$N %x, i$N %y) {
  %a = lshr i$N %x, 1
  %b = lshr i$N %y, 1
  %r = sdiv i$N %a, %b
  ret i$N %r
}
; check: udiv

define i$N @remainder_of_naturals(i$N %x, i$N %y) {
  %a = lshr i$N %x, 1
  %b = lshr i$N %y, 1
  %r = srem i$N %a, %b
  ret i$N %r
}
; check: urem

define i$N @quotient_narrows(i$H %n, i$H %m) {
  %a = zext i$H %n to i$N
  %b = zext i$H %m to i$N
  %r = udiv i$N %a, %b
  ret i$N %r
}
; check: udiv i$H %n, %m

define i$N @remainder_narrows(i$H %n, i$H %m) {
  %a = zext i$H %n to i$N
  %b = zext i$H %m to i$N
  %r = urem i$N %a, %b
  ret i$N %r
}
; check: urem i$H %n, %m

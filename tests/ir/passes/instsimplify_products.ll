; passes: instsimplify
; proved
; each: N=5 F=half, N=6 F=float, N=7 F=half
;; The rewrites that a solver can prove only at small widths.

define i$N @quotient_of_zero(i$N %x) {
  %r = sdiv i$N 0, %x
  ret i$N %r
}
; check: ret i$N 0
; run: @quotient_of_zero(3) == 0

define i$N @remainder_by_itself(i$N %x) {
  %r = srem i$N %x, %x
  ret i$N %r
}
; check: ret i$N 0

define i$N @divided_by_itself(i$N %x) {
  %r = sdiv i$N %x, %x
  ret i$N %r
}
; check: ret i$N 1

define i$N @unsigned_product_is_undone(i$N %x, i$N %y) {
  %a = mul nuw i$N %x, %y
  %r = udiv i$N %a, %y
  ret i$N %r
}
; check: ret i$N %x

define i$N @signed_product_is_undone(i$N %x, i$N %y) {
  %a = mul nsw i$N %x, %y
  %r = sdiv i$N %a, %y
  ret i$N %r
}
; check: ret i$N %x

define i$N @remainder_of_a_multiple(i$N %x, i$N %y) {
  %a = mul nuw i$N %x, %y
  %r = urem i$N %a, %y
  ret i$N %r
}
; check: ret i$N 0

define $F @float_times_one($F %f) {
  %r = fmul $F %f, 1.0
  ret $F %r
}
; check: ret $F %f

define $F @float_divided_by_one($F %f) {
  %r = fdiv $F %f, 1.0
  ret $F %r
}
; check: ret $F %f

define i1 @bounds_of_a_remainder(i$N %x) {
  %a = urem i$N %x, 5
  %r = icmp ult i$N %a, 5
  ret i1 %r
}
; check: ret i1 true

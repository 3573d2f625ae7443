; passes: instsimplify

define float @negative_zero_goes(float %x) {
  %r = fadd float %x, -0.0
  ret float %r
}
; check: ret float %x
; check-not: fadd
; run: @negative_zero_goes(x) == x for x in (-0.0, 0.0, inf, nan)

define float @positive_zero_stays(float %x) {
  %r = fadd float %x, 0.0
  ret float %r
}
; unchanged
; run: @positive_zero_stays(-0.0) == 0.0

define double @a_float_less_itself_stays(double %x) {
  %r = fsub double %x, %x
  ret double %r
}
; unchanged
; run: @a_float_less_itself_stays(inf) == nan

define i32 @identities(i32 %x, i32 %y) {
  %none = xor i32 %y, %y
  %r = or i32 %x, %none
  ret i32 %r
}
; check: ret i32 %x
; check-not: xor
; check-not: or
; run: @identities(5, 9) == 5

define i32 @a_sum_is_undone(i32 %x, i32 %y) {
  %sum = add i32 %x, %y
  %r = sub i32 %sum, %y
  ret i32 %r
}
; check: ret i32 %x
; run: @a_sum_is_undone(2**31 - 1, 9) == 2**31 - 1

define i32 @constants_fold() {
  %a = mul i32 6, 7
  %r = sdiv i32 %a, -4
  ret i32 %r
}
; check: ret i32 -10
; run: @constants_fold() == -10

define i1 @known_bits_decide(i32 %x) {
  %low = and i32 %x, 15
  %r = icmp ult i32 %low, 16
  ret i1 %r
}
; check: ret i1 true
; run: @known_bits_decide(-1) == True

define i1 @known_bits_leave_it_open(i32 %x) {
  %low = and i32 %x, 15
  %r = icmp ult i32 %low, 15
  ret i1 %r
}
; unchanged
; run: @known_bits_leave_it_open(-1) == False

define i32 @extracts_what_was_inserted(<2 x i32> %v, i32 %x) {
  %with = insertelement <2 x i32> %v, i32 %x, i32 1
  %r = extractelement <2 x i32> %with, i32 1
  ret i32 %r
}
; check: ret i32 %x
; run: @extracts_what_was_inserted((1, 2), 3) == 3

define i32 @optnone_is_left(i32 %x) noinline optnone {
  %r = add i32 %x, 0
  ret i32 %r
}
; unchanged
; run: @optnone_is_left(3) == 3

define i64 @distance_between_fields(ptr %p, i64 %i) {
  %row = getelementptr [4 x i32], ptr %p, i64 %i
  %last = getelementptr [4 x i32], ptr %p, i64 %i, i64 3
  %from = ptrtoint ptr %row to i64
  %to = ptrtoint ptr %last to i64
  %r = sub i64 %to, %from
  ret i64 %r
}
; check: ret i64 12
; run: @distance_between_fields(i32[0], 5) == 12

define i1 @order_within_a_slot() {
  %slot = alloca [2 x i32]
  %end = getelementptr i8, ptr %slot, i64 8
  %from = ptrtoint ptr %slot to i64
  %to = ptrtoint ptr %end to i64
  %r = icmp ult i64 %from, %to
  ret i1 %r
}
; check: ret i1 true
; run: @order_within_a_slot() == True

;; An address outside the slot may have wrapped round.
define i1 @order_beyond_a_slot() {
  %slot = alloca [2 x i32]
  %far = getelementptr i8, ptr %slot, i64 9
  %from = ptrtoint ptr %slot to i64
  %to = ptrtoint ptr %far to i64
  %r = icmp ult i64 %from, %to
  ret i1 %r
}
; unchanged
; run: @order_beyond_a_slot() == True

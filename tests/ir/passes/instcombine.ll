; passes: instcombine

define i32 @multiply_to_shift(i32 %x) {
  %r = mul nuw i32 %x, 8
  ret i32 %r
}
; check: shl nuw i32 %x, 3
; run: @multiply_to_shift(5) == 40

define i32 @unsigned_division_to_shift(i32 %x) {
  %r = udiv i32 %x, 4
  ret i32 %r
}
; check: lshr i32 %x, 2
; run: @unsigned_division_to_shift(x) == x // 4 for x in (7, 2**32 - 1)

define i32 @remainder_to_mask(i32 %x) {
  %r = urem i32 %x, 16
  ret i32 %r
}
; check: and i32 %x, 15
; run: @remainder_to_mask(x) == x % 16 for x in (35, 2**32 - 1)

define i32 @inexact_signed_division_stays(i32 %x) {
  %r = sdiv i32 %x, 4
  ret i32 %r
}
; unchanged
; run: @inexact_signed_division_stays(-7) == -1

define i1 @compare_narrow(i8 %x) {
  %wide = zext i8 %x to i32
  %r = icmp eq i32 %wide, 7
  ret i1 %r
}
; check: icmp eq i8 %x, 7
; check-not: zext
; run: @compare_narrow(x) == (x == 7) for x in (7, 8, 135)

define i32 @constants_meet(i32 %x) {
  %a = add i32 %x, 3
  %r = add i32 4, %a
  ret i32 %r
}
; check: %r = add i32 %x, 7
; check-not: %a
; run: @constants_meet(x) == x + 7 for x in (1, 2**31 - 1)

define i32 @shifts_meet(i32 %x) {
  %a = lshr i32 %x, 3
  %r = lshr i32 %a, 4
  ret i32 %r
}
; check: lshr i32 %x, 7
; run: @shifts_meet(2**32 - 1) == 2**25 - 1

define i8 @arithmetic_narrows(i8 %x, i8 %y) {
  %a = zext i8 %x to i32
  %b = zext i8 %y to i32
  %sum = add i32 %a, %b
  %r = trunc i32 %sum to i8
  ret i8 %r
}
; check: add i8
; check-not: zext
; run: @arithmetic_narrows(200, 100) == 44

define i1 @two_comparisons_become_one(i32 %x, i32 %y) {
  %less = icmp slt i32 %x, %y
  %same = icmp eq i32 %x, %y
  %r = or i1 %less, %same
  ret i1 %r
}
; check: icmp sle i32 %x, %y
; check-not: or
; run: @two_comparisons_become_one(x, y) == x <= y for x, y in pairs([-1, 0, 1])

define i32 @operation_on_a_choice(i1 %c) {
  %choice = select i1 %c, i32 2, i32 5
  %r = mul i32 %choice, 7
  ret i32 %r
}
; check: select i1 %c, i32 14, i32 35
; run: @operation_on_a_choice(True) == 14
; run: @operation_on_a_choice(False) == 35

define i32 @offsets_meet(ptr %p) {
  %a = getelementptr i32, ptr %p, i64 1
  %b = getelementptr i16, ptr %a, i64 2
  %r = load i32, ptr %b
  ret i32 %r
}
; check: getelementptr i8, ptr %p, i64 8
; run: @offsets_meet(i32[1, 2, 3]) == 3

;; As an `and`, this would be poison where the sum overflows.
define i1 @a_select_still_hides_poison(i1 %c, i8 %x, i8 %y) {
  %sum = add nsw i8 %x, %y
  %positive = icmp sgt i8 %sum, 0
  %r = select i1 %c, i1 %positive, i1 false
  ret i1 %r
}
; unchanged
; run: @a_select_still_hides_poison(False, 127, 1) == False

define double @float_sums_keep_their_order(double %x) {
  %a = fadd double %x, 1.0e16
  %r = fadd double %a, -1.0e16
  ret double %r
}
; unchanged
; run: @float_sums_keep_their_order(0.5) == 0.0

define double @a_power_of_two_has_an_exact_inverse(double %x) {
  %r = fdiv double %x, -8.0
  ret double %r
}
; check: fmul double %x, -1.250000e-01
; run: @a_power_of_two_has_an_exact_inverse(x) == x / -8 for x in [3.0, 0.0, 5e-324, 1e-307, nan]

define float @other_divisors_have_none(float %x) {
  %third = fdiv float %x, 3.0
  %r = fdiv float %third, 0x47E0000000000000
  ret float %r
}
; unchanged

define double @a_number_without_its_top_bit(i64 %x) {
  %half = lshr i64 %x, 1
  %r = uitofp i64 %half to double
  ret double %r
}
; check: uitofp nneg
; run: @a_number_without_its_top_bit(-2) == 2.0**63

; passes: instcombine
; proved
; each: N=8 H=4 W=16 K=5 F=half, N=16 H=8 W=32 K=13 F=float, N=32 H=16 W=64 K=29 F=double, N=64 H=32 W=128 K=61 F=float
;; A function for each rewrite. Those that multiply or divide by a variable have a file of their own.

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare i$N @llvm.expect.i$N(i$N, i$N)

define i$N @constant_goes_right(i$N %x) {
  %r = add i$N 3, %x
  ret i$N %r
}
; check: add i$N %x, 3
; run: @constant_goes_right(4) == 7

define i3 @known_bits_make_a_constant(i$N %x) {
  %a = shl i$N %x, 4
  %r = trunc i$N %a to i3
  ret i3 %r
}
; check: ret i3 0

define i1 @sum_of_bits(i1 %c, i1 %d) {
  %r = add i1 %c, %d
  ret i1 %r
}
; check: xor i1 %c, %d

define i1 @difference_of_bits(i1 %c, i1 %d) {
  %r = sub i1 %c, %d
  ret i1 %r
}
; check: xor i1 %c, %d

define i1 @product_of_bits(i1 %c, i1 %d) {
  %r = mul i1 %c, %d
  ret i1 %r
}
; check: and i1 %c, %d

define i$N @add_a_negation(i$N %x, i$N %y) {
  %a = sub i$N 0, %y
  %r = add i$N %x, %a
  ret i$N %r
}
; check: sub i$N %x, %y

define i$N @subtract_a_constant(i$N %x) {
  %r = sub nsw i$N %x, 5
  ret i$N %r
}
; check: add nsw i$N %x, -5

define i$N @addends_meet(i$N %x) {
  %a = add nuw nsw i$N %x, 3
  %r = add nuw nsw i$N %a, 4
  ret i$N %r
}
; check: add nuw nsw i$N %x, 7

define i$N @addend_meets_minuend(i$N %x) {
  %a = sub i$N 3, %x
  %r = add i$N %a, 4
  ret i$N %r
}
; check: sub i$N 7, %x

define i$N @add_to_an_inverse(i$N %x) {
  %a = xor i$N %x, -1
  %r = add i$N %a, 4
  ret i$N %r
}
; check: sub i$N 3, %x

define i$N @subtract_a_sum(i$N %x) {
  %a = add i$N %x, 3
  %r = sub i$N 7, %a
  ret i$N %r
}
; check: sub i$N 4, %x

define i$N @subtract_a_difference(i$N %x) {
  %a = sub i$N 3, %x
  %r = sub i$N 7, %a
  ret i$N %r
}
; check: add i$N %x, 4

define i$N @negate_a_difference(i$N %x, i$N %y) {
  %a = sub i$N %x, %y
  %r = sub i$N 0, %a
  ret i$N %r
}
; check: sub i$N %y, %x

define i$N @subtract_an_inverse(i$N %x) {
  %a = xor i$N %x, -1
  %r = sub i$N 4, %a
  ret i$N %r
}
; check: add i$N %x, 5

define i$N @subtract_from_all_ones(i$N %x) {
  %r = sub i$N -1, %x
  ret i$N %r
}
; check: xor i$N %x, -1

define i$N @subtract_a_negation(i$N %x, i$N %y) {
  %a = sub i$N 0, %y
  %r = sub i$N %x, %a
  ret i$N %r
}
; check: add i$N %x, %y

define i$N @subtract_own_sum(i$N %x, i$N %y) {
  %a = add i$N %x, %y
  %r = sub i$N %x, %a
  ret i$N %r
}
; check: sub i$N 0, %y

define i$N @subtract_own_minuend(i$N %x, i$N %y) {
  %a = sub i$N %x, %y
  %r = sub i$N %a, %x
  ret i$N %r
}
; check: sub i$N 0, %y

define i$N @shared_addend_cancels(i$N %x, i$N %y, i$N %z) {
  %a = add i$N %x, %y
  %b = add i$N %x, %z
  %r = sub i$N %a, %b
  ret i$N %r
}
; check: sub i$N %y, %z

define i$N @product_to_shift(i$N %x) {
  %r = mul nuw nsw i$N %x, 8
  ret i$N %r
}
; check: shl nuw nsw i$N %x, 3

define i$N @negation_meets_factor(i$N %x) {
  %a = sub i$N 0, %x
  %r = mul i$N %a, 5
  ret i$N %r
}
; check: mul i$N %x, -5

define i$N @times_minus_one(i$N %x) {
  %r = mul i$N %x, -1
  ret i$N %r
}
; check: sub i$N 0, %x

define i$N @quotient_to_shift(i$N %x) {
  %r = udiv exact i$N %x, 4
  ret i$N %r
}
; check: lshr exact i$N %x, 2

define i$N @remainder_to_mask(i$N %x) {
  %r = urem i$N %x, 8
  ret i$N %r
}
; check: and i$N %x, 7

define i$N @divide_by_minus_one(i$N %x) {
  %r = sdiv i$N %x, -1
  ret i$N %r
}
; check: sub i$N 0, %x

define i$N @remainder_by_minus_one(i$N %x) {
  %r = srem i$N %x, -1
  ret i$N %r
}
; check: ret i$N 0

define i$N @exact_quotient_to_shift(i$N %x) {
  %r = sdiv exact i$N %x, 4
  ret i$N %r
}
; check: ashr exact i$N %x, 2

define i$N @masked_bits_are_idle(i$N %x) {
  %a = or i$N %x, 16
  %r = and i$N %a, 7
  ret i$N %r
}
; check: and i$N %x, 7

define i$N @set_bits_are_idle(i$N %x) {
  %a = xor i$N %x, 1
  %r = or i$N %a, 3
  ret i$N %r
}
; check: or i$N %x, 3

define i$N @high_addend_is_idle(i$N %x) {
  %a = add i$N %x, 16
  %r = and i$N %a, 7
  ret i$N %r
}
; check: and i$N %x, 7

define i$N @shifted_out_bits_are_idle(i$N %x) {
  %a = or i$N %x, 3
  %r = lshr exact i$N %a, 2
  ret i$N %r
}
; check: lshr i$N %x, 2

define i$N @high_bits_are_idle_in_a_shift(i$N %x) {
  %a = and i$N %x, 127
  %r = shl nuw i$N %a, $K
  ret i$N %r
}
; check: shl i$N %x, $K

define i3 @truncated_bits_are_idle(i$N %x, ptr %p) {
  %a = or i$N %x, 16
  store i$N %a, ptr %p
  %r = trunc i$N %a to i3
  ret i3 %r
}
; check: trunc i$N %x to i3

define i$N @unseen_sign_bits(i$H %n) {
  %a = sext i$H %n to i$N
  %r = and i$N %a, 5
  ret i$N %r
}
; check: zext

define i$N @masks_meet(i$N %x) {
  %a = and i$N %x, 14
  %r = and i$N %a, 7
  ret i$N %r
}
; check: and i$N %x, 6

define i$N @set_bits_meet(i$N %x) {
  %a = or i$N %x, 1
  %r = or i$N %a, 4
  ret i$N %r
}
; check: or i$N %x, 5

define i$N @flips_meet(i$N %x) {
  %a = xor i$N %x, 3
  %r = xor i$N %a, 6
  ret i$N %r
}
; check: xor i$N %x, 5

define i$N @logic_under_zext(i$H %n, i$H %m) {
  %a = zext i$H %n to i$N
  %b = zext i$H %m to i$N
  %r = or i$N %a, %b
  ret i$N %r
}
; check: or i$H %n, %m

define i$N @logic_under_sext(i$H %n, i$H %m) {
  %a = sext i$H %n to i$N
  %b = sext i$H %m to i$N
  %r = xor i$N %a, %b
  ret i$N %r
}
; check: xor i$H %n, %m

define i$N @mask_under_zext(i$H %n) {
  %a = zext i$H %n to i$N
  %r = and i$N %a, -3
  ret i$N %r
}
; check: and i$H %n, -3

define i1 @invert_a_comparison(i$N %x, i$N %y) {
  %a = icmp slt i$N %x, %y
  %r = xor i1 %a, true
  ret i1 %r
}
; check: icmp sge i$N %x, %y

define i1 @invert_a_float_comparison($F %f, $F %g) {
  %a = fcmp olt $F %f, %g
  %r = xor i1 %a, true
  ret i1 %r
}
; check: fcmp uge $F %f, %g

define i$N @invert_a_sum(i$N %x) {
  %a = add i$N %x, 3
  %r = xor i$N %a, -1
  ret i$N %r
}
; check: sub i$N -4, %x

define i$N @and_of_inverses(i$N %x, i$N %y) {
  %a = xor i$N %x, -1
  %b = xor i$N %y, -1
  %r = and i$N %a, %b
  ret i$N %r
}
; check: or i$N %x, %y

define i$N @or_of_inverses(i$N %x, i$N %y) {
  %a = xor i$N %x, -1
  %b = xor i$N %y, -1
  %r = or i$N %a, %b
  ret i$N %r
}
; check: and i$N %x, %y

define i$N @xor_of_inverses(i$N %x, i$N %y) {
  %a = xor i$N %x, -1
  %b = xor i$N %y, -1
  %r = xor i$N %a, %b
  ret i$N %r
}
; check: xor i$N %x, %y

define i$N @rotation(i$N %x) {
  %a = shl i$N %x, 3
  %b = lshr i$N %x, $K
  %r = or i$N %a, %b
  ret i$N %r
}
; check: @llvm.fshl

define i$N @rotation_by_xor(i$N %x) {
  %a = shl i$N %x, 3
  %b = lshr i$N %x, $K
  %r = xor i$N %a, %b
  ret i$N %r
}
; check: @llvm.fshl

define i$N @shared_or(i$N %x, i$N %y, i$N %z) {
  %a = or i$N %x, %y
  %b = or i$N %x, %z
  %r = and i$N %a, %b
  ret i$N %r
}
; check: and i$N %y, %z

define i$N @shared_and(i$N %x, i$N %y, i$N %z) {
  %a = and i$N %x, %y
  %b = and i$N %x, %z
  %r = or i$N %a, %b
  ret i$N %r
}
; check: or i$N %y, %z

define i$N @shared_and_under_xor(i$N %x, i$N %y, i$N %z) {
  %a = and i$N %x, %y
  %b = and i$N %x, %z
  %r = xor i$N %a, %b
  ret i$N %r
}
; check: xor i$N %y, %z

define i$N @shift_of_a_natural(i$N %x, i$N %y) {
  %a = lshr i$N %x, 1
  %r = ashr exact i$N %a, %y
  ret i$N %r
}
; check: lshr exact i$N %a, %y

define i$N @left_shifts_meet(i$N %x) {
  %a = shl nuw nsw i$N %x, 1
  %r = shl nuw nsw i$N %a, 2
  ret i$N %r
}
; check: shl nuw nsw i$N %x, 3

define i$N @right_shifts_meet(i$N %x) {
  %a = lshr exact i$N %x, 1
  %r = lshr exact i$N %a, 2
  ret i$N %r
}
; check: lshr exact i$N %x, 3

define i$N @signed_shifts_saturate(i$N %x) {
  %a = ashr i$N %x, $K
  %r = ashr i$N %a, 4
  ret i$N %r
}
; check: %r = ashr i$N %x

define i$N @shifts_leave_nothing(i$N %x) {
  %a = shl i$N %x, $K
  %r = shl i$N %a, 4
  ret i$N %r
}
; check: ret i$N 0

define i$N @shift_down_and_up(i$N %x) {
  %a = ashr i$N %x, 2
  %r = shl i$N %a, 2
  ret i$N %r
}
; check: and i$N %x, -4

define i$N @factor_meets_shift(i$N %x) {
  %a = mul i$N %x, 3
  %r = shl i$N %a, 2
  ret i$N %r
}
; check: mul i$N %x, 12

define i$N @shift_up_and_down(i$N %x) {
  %a = shl i$N %x, $K
  %r = lshr i$N %a, $K
  ret i$N %r
}
; check: and i$N %x, 7

define i$N @shifts_extend_a_sign(i$H %n) {
  %a = zext i$H %n to i$N
  %b = shl i$N %a, $H
  %r = ashr i$N %b, $H
  ret i$N %r
}
; check: sext i$H %n

define i$N @shift_under_zext(i$H %n) {
  %a = zext i$H %n to i$N
  %r = lshr i$N %a, 2
  ret i$N %r
}
; check: lshr i$H %n, 2

define i$N @shift_under_sext(i$H %n) {
  %a = sext i$H %n to i$N
  %r = ashr i$N %a, $K
  ret i$N %r
}
; check: ashr i$H %n

define i$N @truncate_an_extension(i$H %n) {
  %a = sext i$H %n to i$W
  %r = trunc i$W %a to i$N
  ret i$N %r
}
; check: sext i$H %n to i$N

define i$H @truncations_meet(i$W %w) {
  %a = trunc i$W %w to i$N
  %r = trunc i$N %a to i$H
  ret i$H %r
}
; check: trunc i$W %w to i$H

define i$H @sum_narrows(i$H %n, i$H %m) {
  %a = zext i$H %n to i$N
  %b = sext i$H %m to i$N
  %s = add nsw i$N %a, %b
  %r = trunc i$N %s to i$H
  ret i$H %r
}
; check: add i$H %n, %m

define i$H @shift_narrows(i$H %n) {
  %a = sext i$H %n to i$N
  %b = shl i$N %a, 2
  %r = trunc i$N %b to i$H
  ret i$H %r
}
; check: shl i$H %n, 2

define i$H @choice_narrows(i$H %n, i$H %m, i1 %c) {
  %a = zext i$H %n to i$N
  %b = sext i$H %m to i$N
  %s = select i1 %c, i$N %a, i$N %b
  %r = trunc i$N %s to i$H
  ret i$H %r
}
; check: select i1 %c, i$H %n, i$H %m

define i$W @sign_extensions_meet(i$H %n) {
  %a = sext i$H %n to i$N
  %r = sext i$N %a to i$W
  ret i$W %r
}
; check: sext i$H %n to i$W

define i$W @extend_a_zext(i$H %n) {
  %a = zext i$H %n to i$N
  %r = sext i$N %a to i$W
  ret i$W %r
}
; check: zext i$H %n to i$W

define i$W @lossless_truncation(i$N %x) {
  %a = and i$N %x, 7
  %b = trunc i$N %a to i$H
  %r = zext i$H %b to i$W
  ret i$W %r
}
; check: zext i$N %a to i$W

define i$N @truncation_to_mask(i$N %x) {
  %a = trunc i$N %x to i3
  %r = zext i3 %a to i$N
  ret i$N %r
}
; check: and i$N %x, 7

define i$W @extend_a_natural(i$N %x) {
  %a = lshr i$N %x, 1
  %r = sext i$N %a to i$W
  ret i$W %r
}
; check: zext nneg

define i$N @branch_on_an_inverse(i$N %x, i$N %y, i1 %c) {
entry:
  %a = xor i1 %c, true
  br i1 %a, label %yes, label %no
yes:
  ret i$N %x
no:
  ret i$N %y
}
; check: br i1 %c, label %no, label %yes

define i$N @select_on_an_inverse(i$N %x, i$N %y, i1 %c) {
  %a = xor i1 %c, true
  %r = select i1 %a, i$N %x, i$N %y
  ret i$N %r
}
; check: select i1 %c, i$N %y, i$N %x

define i$N @select_in_its_first_arm(i$N %x, i$N %y, i$N %z, i1 %c) {
  %a = select i1 %c, i$N %x, i$N %y
  %r = select i1 %c, i$N %a, i$N %z
  ret i$N %r
}
; check: select i1 %c, i$N %x, i$N %z

define i$N @select_in_its_second_arm(i$N %x, i$N %y, i$N %z, i1 %c) {
  %a = select i1 %c, i$N %y, i$N %z
  %r = select i1 %c, i$N %x, i$N %a
  ret i$N %r
}
; check: select i1 %c, i$N %x, i$N %z

define i$N @select_to_zext(i1 %c) {
  %r = select i1 %c, i$N 1, i$N 0
  ret i$N %r
}
; check: zext i1 %c

define i$N @select_to_sext(i1 %c) {
  %r = select i1 %c, i$N -1, i$N 0
  ret i$N %r
}
; check: sext i1 %c

define i$N @inverted_select_to_zext(i$N %x, i$N %y) {
  %a = icmp ult i$N %x, %y
  %r = select i1 %a, i$N 0, i$N 1
  ret i$N %r
}
; check: icmp uge

define i1 @select_to_and(i1 %c, i1 %d) {
  %a = freeze i1 %d
  %r = select i1 %c, i1 %a, i1 false
  ret i1 %r
}
; check: and i1 %c, %a

define i1 @select_to_or(i1 %c, i1 %d) {
  %a = freeze i1 %d
  %r = select i1 %c, i1 true, i1 %a
  ret i1 %r
}
; check: or i1 %c, %a

define i$N @select_to_minimum(i$N %x, i$N %y) {
  %a = icmp slt i$N %x, %y
  %r = select i1 %a, i$N %x, i$N %y
  ret i$N %r
}
; check: @llvm.smin

define i$N @select_to_maximum(i$N %x, i$N %y) {
  %a = icmp ugt i$N %x, %y
  %r = select i1 %a, i$N %x, i$N %y
  ret i$N %r
}
; check: @llvm.umax

define i$N @phi_of_one_operation(i$N %x, i$N %y, i1 %c) {
entry:
  br i1 %c, label %yes, label %no
yes:
  %a = add nsw i$N %x, 3
  br label %end
no:
  %b = add i$N %y, 3
  br label %end
end:
  %r = phi i$N [%a, %yes], [%b, %no]
  ret i$N %r
}
; check: phi i$N [ %x, %yes ], [ %y, %no ]

define i$N @operation_on_a_select(i1 %c) {
  %a = select i1 %c, i$N 2, i$N 5
  %r = mul i$N %a, 3
  ret i$N %r
}
; check: select i1 %c, i$N 6, i$N 15

define i$N @operation_on_an_extended_bit(i1 %c) {
  %a = sext i1 %c to i$N
  %r = add i$N %a, 5
  ret i$N %r
}
; check: select i1 %c, i$N 4, i$N 5

define i$N @operation_on_a_phi(i1 %c) {
entry:
  br i1 %c, label %yes, label %end
yes:
  br label %end
end:
  %a = phi i$N [2, %yes], [5, %entry]
  %r = mul i$N %a, 3
  ret i$N %r
}
; check: phi i$N [ 6, %yes ], [ 15, %entry ]

define i1 @compare_under_zext(i$H %n, i$H %m) {
  %a = zext i$H %n to i$N
  %b = zext i$H %m to i$N
  %r = icmp slt i$N %a, %b
  ret i1 %r
}
; check: icmp ult i$H %n, %m

define i1 @compare_under_sext(i$H %n) {
  %a = sext i$H %n to i$N
  %r = icmp slt i$N %a, 3
  ret i1 %r
}
; check: icmp slt i$H %n, 3

define i1 @compare_two_widths(i$N %x, i$H %n) {
  %a = sext i$N %x to i$W
  %b = zext i$H %n to i$W
  %r = icmp slt i$W %a, %b
  ret i1 %r
}
; check: icmp slt i$N %x

define i1 @compare_with_own_sum(i$N %x, i$N %y) {
  %a = add i$N %x, %y
  %r = icmp eq i$N %a, %x
  ret i1 %r
}
; check: icmp eq i$N %y, 0

define i1 @compare_with_own_xor(i$N %x, i$N %y) {
  %a = xor i$N %x, %y
  %r = icmp ne i$N %a, %x
  ret i1 %r
}
; check: icmp ne i$N %y, 0

define i1 @compare_a_bit(i1 %c) {
  %r = icmp eq i1 %c, false
  ret i1 %r
}
; check: xor i1 %c, true

define i1 @comparison_becomes_strict(i$N %x) {
  %r = icmp sle i$N %x, 5
  ret i1 %r
}
; check: icmp slt i$N %x, 6

define i1 @comparison_becomes_equality(i$N %x) {
  %r = icmp ult i$N %x, 1
  ret i1 %r
}
; check: icmp eq i$N %x, 0

define i1 @compare_a_signed_sum(i$N %x) {
  %a = add nsw i$N %x, 3
  %r = icmp slt i$N %a, 7
  ret i1 %r
}
; check: icmp slt i$N %x, 4

define i1 @compare_an_unsigned_sum(i$N %x) {
  %a = add nuw i$N %x, 3
  %r = icmp ugt i$N %a, 7
  ret i1 %r
}
; check: icmp ugt i$N %x, 4

define i1 @equal_sum(i$N %x) {
  %a = add i$N %x, 3
  %r = icmp eq i$N %a, 7
  ret i1 %r
}
; check: icmp eq i$N %x, 4

define i1 @compare_a_natural(i$N %x) {
  %a = lshr i$N %x, 1
  %r = icmp slt i$N %a, 7
  ret i1 %r
}
; check: icmp ult

define i1 @equal_xor(i$N %x) {
  %a = xor i$N %x, 3
  %r = icmp eq i$N %a, 6
  ret i1 %r
}
; check: icmp eq i$N %x, 5

define i1 @equal_difference(i$N %x) {
  %a = sub i$N 7, %x
  %r = icmp eq i$N %a, 3
  ret i1 %r
}
; check: icmp eq i$N %x, 4

define i1 @difference_is_zero(i$N %x, i$N %y) {
  %a = sub i$N %x, %y
  %r = icmp eq i$N %a, 0
  ret i1 %r
}
; check: icmp eq i$N %x, %y

define i1 @xor_is_zero(i$N %x, i$N %y) {
  %a = xor i$N %x, %y
  %r = icmp ne i$N %a, 0
  ret i1 %r
}
; check: icmp ne i$N %x, %y

define i1 @odd_product_is_zero(i$N %x) {
  %a = mul i$N %x, 5
  %r = icmp eq i$N %a, 0
  ret i1 %r
}
; check: icmp eq i$N %x, 0

define i1 @shift_is_zero(i$N %x) {
  %a = lshr i$N %x, 3
  %r = icmp eq i$N %a, 0
  ret i1 %r
}
; check: icmp ult i$N %x, 8

define i1 @orderings_join(i$N %x, i$N %y) {
  %a = icmp slt i$N %x, %y
  %b = icmp eq i$N %x, %y
  %r = or i1 %a, %b
  ret i1 %r
}
; check: icmp sle i$N %x, %y

define i1 @orderings_join_lazily(i$N %x, i$N %y) {
  %a = icmp ule i$N %x, %y
  %b = icmp ne i$N %x, %y
  %r = select i1 %a, i1 %b, i1 false
  ret i1 %r
}
; check: icmp ult i$N %x, %y

define i1 @both_are_zero(i$N %x, i$N %y) {
  %a = icmp eq i$N %x, 0
  %b = icmp eq i$N %y, 0
  %r = and i1 %a, %b
  ret i1 %r
}
; check: or i$N %x, %y

define i1 @either_is_not_zero(i$N %x, i$N %y) {
  %a = icmp ne i$N %x, 0
  %b = icmp ne i$N %y, 0
  %r = or i1 %a, %b
  ret i1 %r
}
; check: or i$N %x, %y

define i1 @inside_a_range(i$N %x) {
  %a = icmp sgt i$N %x, 2
  %b = icmp slt i$N %x, 9
  %r = and i1 %a, %b
  ret i1 %r
}
; check: add i$N %x, -3

define i1 @outside_a_range(i$N %x) {
  %a = icmp slt i$N %x, 0
  %b = icmp sgt i$N %x, 9
  %r = or i1 %a, %b
  ret i1 %r
}
; check: icmp ugt i$N %x, 9

define ptr @offsets_meet(ptr %p) {
  %a = getelementptr inbounds i8, ptr %p, i64 $N
  %r = getelementptr inbounds i8, ptr %a, i64 4
  ret ptr %r
}
; check: %r = getelementptr inbounds i8, ptr %p

define ptr @offset_in_bytes(ptr %p) {
  %r = getelementptr inbounds [4 x i$N], ptr %p, i64 1, i64 2
  ret ptr %r
}
; check: getelementptr inbounds i8

define i$N @load_after_store(i$N %x, ptr %p) {
  store i$N %x, ptr %p
  %r = load i$N, ptr %p
  ret i$N %r
}
; check: ret i$N %x

define i$N @empty_copy(i$N %x, ptr %p, ptr %q) {
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 0, i1 false)
  ret i$N %x
}
; check-not: call

define i$N @expectation(i$N %x) {
  %r = call i$N @llvm.expect.i$N(i$N %x, i$N 1)
  ret i$N %r
}
; check: ret i$N %x

define i$N @unread_slot(i$N %x, i$N %y) {
  %a = alloca i$N
  store i$N %x, ptr %a
  ret i$N %y
}
; check-not: alloca

define i1 @signed_remainder_is_zero(i$N %x) {
  %a = srem i$N %x, 4
  %r = icmp eq i$N %a, 0
  ret i1 %r
}
; check: and i$N %x, 3

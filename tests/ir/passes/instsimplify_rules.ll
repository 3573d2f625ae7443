; passes: instsimplify
; proved
; each: N=8 H=4 W=16 F=half B=8, N=16 H=8 W=32 F=float B=128, N=32 H=16 W=64 F=double B=32768, N=64 H=32 W=128 F=float B=2147483648
;; A function for each rewrite. Those that multiply or divide by a variable have a file of their own.

@table = constant [2 x i$N] [i$N 3, i$N 5]

define i$N @constants_fold() {
  %r = add i$N 3, 4
  ret i$N %r
}
; check: ret i$N 7
; run: @constants_fold() == 7

define i$N @poison_spreads(i$N %x) {
  %r = add i$N %x, poison
  ret i$N %r
}
; check: ret i$N poison

define i$N @shift_of_zero(i$N %x) {
  %r = shl i$N 0, %x
  ret i$N %r
}
; check: ret i$N 0

define i$N @signed_shift_of_all_ones(i$N %x) {
  %r = ashr i$N -1, %x
  ret i$N %r
}
; check: ret i$N -1

define i$N @and_with_itself(i$N %x) {
  %r = and i$N %x, %x
  ret i$N %r
}
; check: ret i$N %x

define i$N @or_with_itself(i$N %x) {
  %r = or i$N %x, %x
  ret i$N %r
}
; check: ret i$N %x

define i$N @less_itself(i$N %x) {
  %r = sub i$N %x, %x
  ret i$N %r
}
; check: ret i$N 0

define i$N @xor_with_itself(i$N %x) {
  %r = xor i$N %x, %x
  ret i$N %r
}
; check: ret i$N 0

define i$N @times_zero(i$N %x) {
  %r = mul i$N %x, 0
  ret i$N %r
}
; check: ret i$N 0

define i$N @and_with_zero(i$N %x) {
  %r = and i$N %x, 0
  ret i$N %r
}
; check: ret i$N 0

define i$N @plus_zero(i$N %x) {
  %r = add i$N %x, 0
  ret i$N %r
}
; check: ret i$N %x

define i$N @shift_by_zero(i$N %x) {
  %r = ashr i$N %x, 0
  ret i$N %r
}
; check: ret i$N %x

define i$N @times_one(i$N %x) {
  %r = mul i$N %x, 1
  ret i$N %r
}
; check: ret i$N %x

define i$N @divided_by_one(i$N %x) {
  %r = sdiv i$N %x, 1
  ret i$N %r
}
; check: ret i$N %x

define i$N @remainder_by_one(i$N %x) {
  %r = srem i$N %x, 1
  ret i$N %r
}
; check: ret i$N 0

define i$N @mask_changes_nothing(i$N %x) {
  %a = shl i$N %x, 2
  %r = and i$N %a, -2
  ret i$N %r
}
; check: ret i$N %a

define i$N @bits_are_set_already(i$N %x) {
  %a = or i$N %x, 7
  %r = or i$N %a, 2
  ret i$N %r
}
; check: ret i$N %a

define i$N @mask_leaves_known_bits(i$N %x) {
  %a = or i$N %x, 7
  %r = and i$N %a, 5
  ret i$N %r
}
; check: ret i$N 5

define i$N @small_quotient(i$N %x) {
  %a = and i$N %x, 3
  %r = udiv i$N %a, 5
  ret i$N %r
}
; check: ret i$N 0

define i$N @small_remainder(i$N %x) {
  %a = and i$N %x, 3
  %r = urem i$N %a, 5
  ret i$N %r
}
; check: ret i$N %a

define i$N @unsigned_shift_is_undone(i$N %x) {
  %a = shl nuw i$N %x, 2
  %r = lshr i$N %a, 2
  ret i$N %r
}
; check: ret i$N %x

define i$N @signed_shift_is_undone(i$N %x) {
  %a = shl nsw i$N %x, 2
  %r = ashr i$N %a, 2
  ret i$N %r
}
; check: ret i$N %x

define i$N @exact_shift_is_undone(i$N %x) {
  %a = lshr exact i$N %x, 2
  %r = shl i$N %a, 2
  ret i$N %r
}
; check: ret i$N %x

define i$N @only_zeros_remain(i$N %x) {
  %a = and i$N %x, 3
  %r = lshr i$N %a, 2
  ret i$N %r
}
; check: ret i$N 0

define i$N @and_with_its_inverse(i$N %x) {
  %a = xor i$N %x, -1
  %r = and i$N %a, %x
  ret i$N %r
}
; check: ret i$N 0

define i$N @plus_its_inverse(i$N %x) {
  %a = xor i$N %x, -1
  %r = add i$N %a, %x
  ret i$N %r
}
; check: ret i$N -1

define i$N @or_with_its_inverse(i$N %x) {
  %a = xor i$N %x, -1
  %r = or i$N %a, %x
  ret i$N %r
}
; check: ret i$N -1

define i$N @difference_is_undone(i$N %x, i$N %y) {
  %a = sub i$N %x, %y
  %r = add i$N %a, %y
  ret i$N %r
}
; check: ret i$N %x

define i$N @sum_is_undone(i$N %x, i$N %y) {
  %a = add i$N %x, %y
  %r = sub i$N %a, %x
  ret i$N %r
}
; check: ret i$N %y

define i$N @subtracted_twice(i$N %x, i$N %y) {
  %a = sub i$N %x, %y
  %r = sub i$N %x, %a
  ret i$N %r
}
; check: ret i$N %y

define i$N @xor_is_undone(i$N %x, i$N %y) {
  %a = xor i$N %x, %y
  %r = xor i$N %a, %x
  ret i$N %r
}
; check: ret i$N %y

define i$N @and_repeats(i$N %x, i$N %y) {
  %a = and i$N %x, %y
  %r = and i$N %a, %x
  ret i$N %r
}
; check: ret i$N %a

define i$N @and_absorbs(i$N %x, i$N %y) {
  %a = or i$N %x, %y
  %r = and i$N %a, %x
  ret i$N %r
}
; check: ret i$N %x

define i$N @or_absorbs(i$N %x, i$N %y) {
  %a = and i$N %x, %y
  %r = or i$N %a, %x
  ret i$N %r
}
; check: ret i$N %x

define i1 @one_comparison_implies_another(i$N %x) {
  %a = icmp ult i$N %x, 3
  %b = icmp ult i$N %x, 7
  %r = and i1 %a, %b
  ret i1 %r
}
; check: ret i1 %a

define i1 @one_comparison_excludes_another(i$N %x, i$N %y) {
  %a = icmp slt i$N %x, %y
  %b = icmp sgt i$N %x, %y
  %r = and i1 %a, %b
  ret i1 %r
}
; check: ret i1 false

define i1 @comparisons_cover_all(i$N %x, i$N %y) {
  %a = icmp sle i$N %x, %y
  %b = icmp sge i$N %x, %y
  %r = or i1 %a, %b
  ret i1 %r
}
; check: ret i1 true

define $F @plus_negative_zero($F %f) {
  %r = fadd $F %f, -0.0
  ret $F %r
}
; check: ret $F %f

define $F @less_zero($F %f) {
  %r = fsub $F %f, 0.0
  ret $F %r
}
; check: ret $F %f

define $F @plus_zero_of_any_sign($F %f) {
  %r = fadd nsz $F %f, 0.0
  ret $F %r
}
; check: ret $F %f

define $F @float_times_zero($F %f) {
  %r = fmul nnan nsz $F %f, 0.0
  ret $F %r
}
; check-not: fmul

define $F @negated_twice($F %f) {
  %a = fneg $F %f
  %r = fneg $F %a
  ret $F %r
}
; check: ret $F %f

define i1 @never_true($F %f, $F %g) {
  %r = fcmp false $F %f, %g
  ret i1 %r
}
; check: ret i1 false

define i1 @always_true($F %f, $F %g) {
  %r = fcmp true $F %f, %g
  ret i1 %r
}
; check: ret i1 true

define i1 @compared_with_itself(i$N %x) {
  %r = icmp sle i$N %x, %x
  ret i1 %r
}
; check: ret i1 true

define i1 @test_of_an_extended_bit(i1 %c) {
  %a = sext i1 %c to i$N
  %r = icmp ne i$N %a, 0
  ret i1 %r
}
; check: ret i1 %c

define i1 @bounds_decide(i$N %x, i$N %y) {
  %a = and i$N %x, 7
  %b = or i$N %y, 8
  %r = icmp ult i$N %a, %b
  ret i1 %r
}
; check: ret i1 true

define i1 @bounds_of_an_extension(i$H %n) {
  %e = sext i$H %n to i$W
  %r = icmp slt i$W %e, $B
  ret i1 %r
}
; check: ret i1 true

define i1 @known_bits_differ(i$N %x, i$N %y) {
  %a = or i$N %x, 1
  %b = shl i$N %y, 1
  %r = icmp eq i$N %a, %b
  ret i1 %r
}
; check: ret i1 false

define i1 @offsets_differ(ptr %p) {
  %a = getelementptr i$N, ptr %p, i64 1
  %b = getelementptr i$N, ptr %p, i64 2
  %r = icmp eq ptr %a, %b
  ret i1 %r
}
; check: ret i1 false

define i1 @slots_differ() {
  %a = alloca i$N
  %b = alloca i$N
  %r = icmp eq ptr %a, %b
  ret i1 %r
}
; check: ret i1 false

define i1 @slot_is_not_null() {
  %a = alloca i$N
  %r = icmp eq ptr %a, null
  ret i1 %r
}
; check: ret i1 false

define i$N @freeze_of_what_is_defined(i$N %x) {
  %a = freeze i$N %x
  %r = freeze i$N %a
  ret i$N %r
}
; check: ret i$N %a

define i64 @distance_of_addresses(ptr %p, i64 %i) {
  %row = getelementptr [4 x i$N], ptr %p, i64 %i
  %last = getelementptr [4 x i$N], ptr %p, i64 %i, i64 3
  %from = ptrtoint ptr %row to i64
  %to = ptrtoint ptr %last to i64
  %r = sub i64 %to, %from
  ret i64 %r
}
; check-not: ptrtoint

define i1 @order_within_a_slot() {
  %slot = alloca [2 x i$N]
  %end = getelementptr i$N, ptr %slot, i64 2
  %from = ptrtoint ptr %slot to i64
  %to = ptrtoint ptr %end to i64
  %r = icmp ult i64 %from, %to
  ret i1 %r
}
; check: ret i1 true

define ptr @offset_of_zero(ptr %p) {
  %r = getelementptr inbounds [4 x i$N], ptr %p, i64 0, i64 0
  ret ptr %r
}
; check: ret ptr %p

define i$N @member_that_was_inserted(i$N %x, i$N %y) {
  %a = insertvalue { i$N, i$N } poison, i$N %x, 0
  %b = insertvalue { i$N, i$N } %a, i$N %y, 1
  %r = extractvalue { i$N, i$N } %b, 0
  ret i$N %r
}
; check: ret i$N %x

define i$N @lane_that_was_inserted(i$N %x, i$N %y) {
  %a = insertelement <2 x i$N> poison, i$N %x, i32 0
  %b = insertelement <2 x i$N> %a, i$N %y, i32 1
  %r = extractelement <2 x i$N> %b, i32 0
  ret i$N %r
}
; check: ret i$N %x

define i$N @phi_of_one_value(i$N %x, i1 %c) {
entry:
  br i1 %c, label %yes, label %end
yes:
  br label %end
end:
  %r = phi i$N [%x, %yes], [%x, %entry]
  ret i$N %r
}
; check: ret i$N %x

define i$N @phi_with_poison(i$N %x, i1 %c) {
entry:
  br i1 %c, label %yes, label %end
yes:
  br label %end
end:
  %r = phi i$N [%x, %yes], [poison, %entry]
  ret i$N %r
}
; check: ret i$N %x

define i$N @phi_with_undef(i$N %x, i1 %c) {
entry:
  %a = freeze i$N %x
  br i1 %c, label %yes, label %end
yes:
  br label %end
end:
  %r = phi i$N [%a, %yes], [undef, %entry]
  ret i$N %r
}
; check: ret i$N %a

define i$N @phi_of_undef_and_poison(i1 %c) {
entry:
  br i1 %c, label %yes, label %end
yes:
  br label %end
end:
  %r = phi i$N [undef, %yes], [poison, %entry]
  ret i$N %r
}
; check: ret i$N undef

define i$N @cast_to_its_own_type(i$N %x) {
  %r = bitcast i$N %x to i$N
  ret i$N %r
}
; check: ret i$N %x

define i$N @extension_is_undone(i$N %x) {
  %a = sext i$N %x to i$W
  %r = trunc i$W %a to i$N
  ret i$N %r
}
; check: ret i$N %x

define i$N @bitcast_is_undone(i$N %x) {
  %a = bitcast i$N %x to <2 x i$H>
  %r = bitcast <2 x i$H> %a to i$N
  ret i$N %r
}
; check: ret i$N %x

define $F @float_extension_is_undone($F %f) {
  %a = fpext $F %f to fp128
  %r = fptrunc fp128 %a to $F
  ret $F %r
}
; check: ret $F %f

define i$N @unsigned_truncation_is_undone(i$N %x) {
  %a = trunc nuw i$N %x to i$H
  %r = zext i$H %a to i$N
  ret i$N %r
}
; check: ret i$N %x

define i$N @signed_truncation_is_undone(i$N %x) {
  %a = trunc nsw i$N %x to i$H
  %r = sext i$H %a to i$N
  ret i$N %r
}
; check: ret i$N %x

define i$N @address_is_undone(i$N %x) {
  %a = inttoptr i$N %x to ptr
  %r = ptrtoint ptr %a to i$N
  ret i$N %r
}
; check: ret i$N %x

define i$N @known_condition(i$N %x, i$N %y) {
  %r = select i1 true, i$N %x, i$N %y
  ret i$N %r
}
; check: ret i$N %x

define i$N @equal_arms(i$N %x, i1 %c) {
  %r = select i1 %c, i$N %x, i$N %x
  ret i$N %r
}
; check: ret i$N %x

define i$N @poison_arm(i$N %x, i1 %c) {
  %r = select i1 %c, i$N %x, i$N poison
  ret i$N %r
}
; check: ret i$N %x

define i$N @undef_arm(i$N %x, i1 %c) {
  %a = freeze i$N %x
  %r = select i1 %c, i$N undef, i$N %a
  ret i$N %r
}
; check: ret i$N %a

define i1 @select_is_its_condition(i1 %c) {
  %r = select i1 %c, i1 %c, i1 false
  ret i1 %r
}
; check: ret i1 %c

define i$N @select_of_what_it_compares(i$N %x, i$N %y) {
  %a = icmp eq i$N %x, %y
  %r = select i1 %a, i$N %x, i$N %y
  ret i$N %r
}
; check: ret i$N %y

define i$N @load_of_a_constant() {
  %r = load i$N, ptr getelementptr (i$N, ptr @table, i64 1)
  ret i$N %r
}
; check: ret i$N 5

; passes: gvn

define i32 @merging_loses_nsw(i32 %x, i32 %y) {
  %a = add nsw i32 %x, %y
  %b = add i32 %x, %y
  %r = mul i32 %a, %b
  ret i32 %r
}
; check: %a = add i32 %x, %y
; check: mul i32 %a, %a
; check-not: %b
; run: @merging_loses_nsw(2, 3) == 25

define i32 @forwarded(ptr noalias %p, ptr %q) {
  store i32 1, ptr %p
  store i32 2, ptr %q
  %r = load i32, ptr %p
  ret i32 %r
}
; check: ret i32 1
; check-not: load
; run: @forwarded(i32[0], i32[0]) == 1 leaves i32[1], i32[2]

define i32 @may_alias(ptr %p, ptr %q) {
  store i32 1, ptr %p
  store i32 2, ptr %q
  %r = load i32, ptr %p
  ret i32 %r
}
; unchanged
; run: @may_alias(i32[0], i32[0]) == 1 leaves i32[1], i32[2]
; run: @may_alias(p, p) == 2 leaves i32[2], i32[2] for p in [i32[0]]

define i8 @part_of_a_store(ptr %p, i32 %x) {
  store i32 %x, ptr %p
  %second = getelementptr i8, ptr %p, i64 1
  %r = load i8, ptr %second
  ret i8 %r
}
; check-not: load
; run: @part_of_a_store(i32[0], 0x04030201) == 2 leaves i32[0x04030201]

define i32 @stored_on_both_paths(ptr %p, i1 %c) {
entry:
  br i1 %c, label %then, label %else
then:
  store i32 1, ptr %p
  br label %join
else:
  store i32 2, ptr %p
  br label %join
join:
  %r = load i32, ptr %p
  ret i32 %r
}
; check: phi i32
; check-not: load
; run: @stored_on_both_paths(i32[0], True) == 1 leaves i32[1]
; run: @stored_on_both_paths(i32[0], False) == 2 leaves i32[2]

define i1 @the_branch_has_decided(i32 %x) {
entry:
  %small = icmp slt i32 %x, 10
  br i1 %small, label %then, label %else
then:
  %implied = icmp slt i32 %x, 20
  ret i1 %implied
else:
  %open = icmp slt i32 %x, 20
  ret i1 %open
}
; check: ret i1 true
; check: ret i1 %open
; run: @the_branch_has_decided(x) == x < 20 for x in (9, 10, 19, 20)

define i32 @siblings_share_nothing(i1 %c, i32 %x) {
entry:
  br i1 %c, label %then, label %else
then:
  %a = mul i32 %x, %x
  ret i32 %a
else:
  %b = mul i32 %x, %x
  ret i32 %b
}
; unchanged
; run: @siblings_share_nothing(c, 5) == 25 for c in (False, True)

define i32 @volatile_loads_stay(ptr %p) {
  %a = load volatile i32, ptr %p
  %b = load volatile i32, ptr %p
  %r = add i32 %a, %b
  ret i32 %r
}
; unchanged
; run: @volatile_loads_stay(i32[4]) == 8

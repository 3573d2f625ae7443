; passes: simplifycfg
; proved

define i32 @diamond_to_select(i1 %c) {
entry:
  br i1 %c, label %then, label %else
then:
  br label %join
else:
  br label %join
join:
  %r = phi i32 [ 1, %then ], [ 2, %else ]
  ret i32 %r
}
; check: select i1 %c, i32 1, i32 2
; check-not: br
; run: @diamond_to_select(True) == 1
; run: @diamond_to_select(False) == 2

define i32 @division_keeps_its_guard(i32 %x) {
entry:
  %zero = icmp eq i32 %x, 0
  br i1 %zero, label %join, label %divide
divide:
  %q = udiv i32 100, %x
  br label %join
join:
  %r = phi i32 [ 0, %entry ], [ %q, %divide ]
  ret i32 %r
}
; unchanged
; run: @division_keeps_its_guard(0) == 0
; run: @division_keeps_its_guard(7) == 14

define void @a_store_keeps_its_guard(ptr %p, i1 %c) {
entry:
  br i1 %c, label %write, label %join
write:
  store i32 1, ptr %p
  br label %join
join:
  ret void
}
; unchanged
; run: @a_store_keeps_its_guard(None, False)
; run: @a_store_keeps_its_guard(i32[0], True) leaves i32[1]

define i32 @a_constant_branch_and_a_chain(i32 %x) {
entry:
  br i1 true, label %first, label %dead
dead:
  ret i32 0
first:
  %r = add i32 %x, 1
  br label %second
second:
  ret i32 %r
}
; check-not: br
; check-not: ret i32 0
; run: @a_constant_branch_and_a_chain(1) == 2

define void @a_switch_with_one_real_case(ptr %p, i32 %x) {
entry:
  switch i32 %x, label %done [ i32 1, label %done
                               i32 2, label %write ]
write:
  store i32 1, ptr %p
  br label %done
done:
  ret void
}
; check: icmp eq i32 %x, 2
; check-not: switch
; run: @a_switch_with_one_real_case(i32[0], x) leaves i32[int(x == 2)] for x in (1, 2, 3)

define i32 @a_known_outcome_skips_the_test(ptr %p, i1 %c) {
entry:
  br i1 %c, label %read, label %test
read:
  %v = load i32, ptr %p
  %positive = icmp sgt i32 %v, 0
  br label %test
test:
  %go = phi i1 [ false, %entry ], [ %positive, %read ]
  br i1 %go, label %yes, label %no
yes:
  store i32 0, ptr %p
  ret i32 1
no:
  ret i32 0
}
; check: br i1 %c, label %read, label %no
; check-not: phi
; run: @a_known_outcome_skips_the_test(None, False) == 0
; run: @a_known_outcome_skips_the_test(i32[5], True) == 1 leaves i32[0]
; run: @a_known_outcome_skips_the_test(i32[-5], True) == 0

define i32 @no_branch_leads_to_unreachable(i1 %c) {
entry:
  br i1 %c, label %fine, label %never
never:
  unreachable
fine:
  ret i32 1
}
; check-not: unreachable
; run: @no_branch_leads_to_unreachable(True) == 1

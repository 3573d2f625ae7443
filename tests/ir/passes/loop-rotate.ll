; passes: loop-rotate

define void @keeps_the_zero_trip_test(ptr %p, i32 %n) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %done
body:
  store i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  br label %test
done:
  ret void
}
; check: icmp slt i32 0, %n
; check: body:
; check: store
; check: %more = icmp slt i32 %next, %n
; check: br i1 %more, label %body
; check-not: test:
; run: @keeps_the_zero_trip_test(i32[9], 0) leaves i32[9]
; run: @keeps_the_zero_trip_test(i32[9], 3) leaves i32[2]

define i32 @a_value_leaves_by_both_tests(i32 %n) {
entry:
  br label %test
test:
  %power = phi i32 [ 1, %entry ], [ %doubled, %body ]
  %more = icmp slt i32 %power, %n
  br i1 %more, label %body, label %done
body:
  %doubled = shl i32 %power, 1
  br label %test
done:
  ret i32 %power
}
; check: icmp slt i32 1, %n
; check: done:
; check: phi i32
; run: @a_value_leaves_by_both_tests(0) == 1
; run: @a_value_leaves_by_both_tests(9) == 16

define i32 @tested_at_the_end_already(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %next
}
; unchanged
; run: @tested_at_the_end_already(3) == 3

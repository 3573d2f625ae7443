; passes: sccp

define i32 @constant_through_a_loop(i1 %again) {
entry:
  br label %loop
loop:
  %x = phi i32 [ 1, %entry ], [ %y, %latch ]
  %changed = icmp ne i32 %x, 1
  br i1 %changed, label %never, label %latch
never:
  br label %latch
latch:
  %y = phi i32 [ 2, %never ], [ %x, %loop ]
  br i1 %again, label %loop, label %done
done:
  ret i32 %y
}
; check: ret i32 1
; check-not: phi
; check-not: never:
; run: @constant_through_a_loop(False) == 1

define i32 @one_case_is_taken(i32 %x) {
entry:
  %key = add i32 1, 1
  switch i32 %key, label %join [ i32 1, label %one
                                 i32 2, label %two ]
one:
  br label %join
two:
  br label %join
join:
  %r = phi i32 [ %x, %entry ], [ 10, %one ], [ 20, %two ]
  ret i32 %r
}
; check: ret i32 20
; check-not: switch
; run: @one_case_is_taken(0) == 20

define double @the_two_zeros_differ(i1 %c) {
entry:
  br i1 %c, label %then, label %join
then:
  br label %join
join:
  %r = phi double [ 0.0, %entry ], [ -0.0, %then ]
  ret double %r
}
; unchanged
; run: @the_two_zeros_differ(True) == -0.0
; run: @the_two_zeros_differ(False) == 0.0

define i32 @a_counter_is_no_constant() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %more = icmp slt i32 %next, 3
  br i1 %more, label %loop, label %done
done:
  ret i32 %next
}
; unchanged
; run: @a_counter_is_no_constant() == 3

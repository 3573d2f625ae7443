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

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

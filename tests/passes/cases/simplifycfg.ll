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

  %0 = select i1 %c, i32 1, i32 2
  ret i32 %0
}

define i32 @division_keeps_its_guard(i32 %x) {
entry:
  %zero = icmp eq i32 %x, 0
  br i1 %zero, label %join, label %divide

divide:                                           ; preds = %entry
  %q = udiv i32 100, %x
  br label %join

join:                                             ; preds = %divide, %entry
  %r = phi i32 [ 0, %entry ], [ %q, %divide ]
  ret i32 %r
}

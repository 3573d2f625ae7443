  br i1 %c, label %then, label %join

then:                                             ; preds = %entry
  br label %join

join:                                             ; preds = %then, %entry
  %0 = phi i32 [ 1, %entry ], [ 2, %then ]
  %sum = add i32 %x, %0
  ret i32 %sum
}

define i32 @volatile_slot_stays(i32 %x) {
  %slot = alloca i32, align 4
  store volatile i32 %x, ptr %slot, align 4
  %v = load i32, ptr %slot, align 4
  ret i32 %v
}

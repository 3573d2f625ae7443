  ret i32 %r
}

; Function Attrs: noinline
define internal i32 @kept(i32 %x) #0 {
  ret i32 %x
}

define i32 @caller(i32 %x) {
  br label %1

1:                                                ; preds = %0
  %2 = add nsw i32 %x, 1
  br label %3

3:                                                ; preds = %1
  %b = call i32 @kept(i32 %2)
  ret i32 %b
}

attributes #0 = { noinline }

  br label %loop

loop:                                             ; preds = %latch, %entry
  br label %latch

latch:                                            ; preds = %loop
  br i1 %again, label %loop, label %done

done:                                             ; preds = %latch
  ret i32 1
}

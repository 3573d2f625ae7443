  br label %loop

loop:                                             ; preds = %entry
  %i = phi i32 [ 0, %entry ]
  store volatile i32 %i, ptr %p, align 4
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, 3
  br i1 %more, label %0, label %done

0:                                                ; preds = %loop
  store volatile i32 %next, ptr %p, align 4
  %1 = add nsw i32 %next, 1
  %2 = icmp slt i32 %1, 3
  br i1 %2, label %3, label %done

3:                                                ; preds = %0
  store volatile i32 %1, ptr %p, align 4
  br label %done

done:                                             ; preds = %3, %0, %loop
  ret void
}

  %0 = icmp slt i32 0, %n
  br i1 %0, label %1, label %done

1:                                                ; preds = %entry
  br label %body

body:                                             ; preds = %1, %body
  %2 = phi i32 [ 0, %1 ], [ %next, %body ]
  store i32 %2, ptr %p, align 4
  %next = add nsw i32 %2, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %body, label %3

3:                                                ; preds = %body
  br label %done

done:                                             ; preds = %3, %entry
  ret void
}

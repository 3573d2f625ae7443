  %0 = freeze ptr %p
  %1 = freeze i64 %stride
  %2 = mul i64 %1, 8
  br label %loop

loop:                                             ; preds = %loop, %entry
  %3 = phi ptr [ %0, %entry ], [ %4, %loop ]
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  store double 0.000000e+00, ptr %3, align 8
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  %4 = getelementptr i8, ptr %3, i64 %2
  br i1 %more, label %loop, label %done

done:                                             ; preds = %loop
  ret void
}

  br i1 %a, label %0, label %done

0:                                                ; preds = %entry
  br label %loop

1:                                                ; preds = %other, %loop
  br label %loop

loop:                                             ; preds = %1, %0
  br i1 %b, label %1, label %other

other:                                            ; preds = %loop
  br i1 %c, label %1, label %2

2:                                                ; preds = %other
  br label %done

done:                                             ; preds = %2, %entry
  ret void
}

  br label %done

done:                                             ; preds = %entry
  ret i32 %n
}

define void @endless_stays() {
entry:
  br label %loop

loop:                                             ; preds = %loop, %entry
  br label %loop
}

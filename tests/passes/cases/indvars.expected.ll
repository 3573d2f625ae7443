  %0 = freeze i32 %n
  %1 = call i32 @llvm.smax.i32(i32 %0, i32 1)
  %2 = mul i32 %1, 3
  br label %loop

loop:                                             ; preds = %loop, %entry
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add nuw nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done

done:                                             ; preds = %loop
  ret i32 %2
}

define void @widened(ptr %p, i32 %n) {
entry:
  %0 = sext i32 %n to i64
  br label %loop

loop:                                             ; preds = %loop, %entry
  %1 = phi i64 [ 0, %entry ], [ %2, %loop ]
  %cell = getelementptr i8, ptr %p, i64 %1
  store i8 0, ptr %cell, align 1
  %2 = add nsw i64 %1, 1
  %more = icmp slt i64 %2, %0
  br i1 %more, label %loop, label %done

done:                                             ; preds = %loop
  ret void
}

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare i32 @llvm.smax.i32(i32, i32) #0

attributes #0 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }

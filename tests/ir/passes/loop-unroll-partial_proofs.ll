; passes: loop-unroll-partial
; proved

define i8 @counted(i8 noundef %x) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %value = phi i8 [ %x, %entry ], [ %new, %loop ]
  %twice = shl i8 %value, 1
  %mixed = xor i8 %twice, %value
  %new = add i8 %mixed, %i
  %next = add i8 %i, 1
  %more = icmp ult i8 %next, 18
  br i1 %more, label %loop, label %done
done:
  ret i8 %new
}
; check: add nuw i8 ... 4
; run: @counted(3) == 136

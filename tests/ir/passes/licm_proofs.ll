; passes: licm
; proved

define void @accumulate(ptr noundef %cell, i8 noundef %a, i8 noundef %b) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %step = xor i8 %a, %b
  %old = load i8, ptr %cell
  %new = add i8 %old, %step
  store i8 %new, ptr %cell
  %next = add i8 %i, 1
  %more = icmp ult i8 %next, 3
  br i1 %more, label %loop, label %done
done:
  ret void
}
; check: xor i8
; check: load i8
; check: br i1 %more
; check: store i8
; run: @accumulate(i8[1], 6, 3) leaves i8[16]

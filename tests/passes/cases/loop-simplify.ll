define void @gains_a_preheader_and_one_latch(i1 %a, i1 %b, i1 %c) {
entry:
  br i1 %a, label %loop, label %done
loop:
  br i1 %b, label %loop, label %other
other:
  br i1 %c, label %loop, label %done
done:
  ret void
}

; passes: tailcallelim
; proved

;; Two bits keep the recursion within the depth that a proof covers.
define i8 @times(i2 noundef %n, i8 noundef %x) {
entry:
  %is_last = icmp eq i2 %n, 0
  br i1 %is_last, label %done, label %again
again:
  %fewer = sub i2 %n, 1
  %rest = call i8 @times(i2 %fewer, i8 %x)
  %sum = add nsw i8 %rest, %x
  ret i8 %sum
done:
  ret i8 0
}
; check-not: call
; run: @times(n, 7) == 7 * n for n in range(4)

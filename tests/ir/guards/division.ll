; each: N=7, N=8, N=32, N=64, N=128, N=200

define i$N @udiv(i$N %a, i$N %b) {
  %r = udiv i$N %a, %b
  ret i$N %r
}
; run: @udiv(50, 0) traps "division by zero"
; run: @udiv(50, 7) == 7
; run: @udiv(-(2 ** ($N - 1)), -1) == 0

define i$N @urem(i$N %a, i$N %b) {
  %r = urem i$N %a, %b
  ret i$N %r
}
; run: @urem(50, 0) traps "division by zero"
; run: @urem(50, 7) == 1

define i$N @sdiv(i$N %a, i$N %b) {
  %r = sdiv i$N %a, %b
  ret i$N %r
}
; run: @sdiv(50, 0) traps "division by zero"
; run: @sdiv(-(2 ** ($N - 1)), -1) traps "overflow"
; run: @sdiv(50, 7) == 7
; run: @sdiv(50, -1) == -50
; run: @sdiv(-(2 ** ($N - 1)), 1) == -(2 ** ($N - 1))

define i$N @srem(i$N %a, i$N %b) {
  %r = srem i$N %a, %b
  ret i$N %r
}
; run: @srem(50, 0) traps "division by zero"
; run: @srem(-(2 ** ($N - 1)), -1) traps "overflow"
; run: @srem(50, 7) == 1

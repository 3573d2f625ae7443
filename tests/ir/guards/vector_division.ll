;; One bad lane traps. The least number in one lane and -1 in another do not.

define <3 x i16> @sdiv(<3 x i16> %a, <3 x i16> %b) {
  %r = sdiv <3 x i16> %a, %b
  ret <3 x i16> %r
}
; run: @sdiv((1, 2, 3), b) traps "division by zero" for b in [(0, 1, 1), (1, 0, 1), (1, 1, 0)]
; run: @sdiv((1, 2, -32768), (1, 1, -1)) traps "overflow"
; run: @sdiv((-32768, 2, 9), (1, -1, -2)) == (-32768, -2, -4)

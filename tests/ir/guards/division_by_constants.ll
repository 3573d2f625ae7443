;; A constant operand spares one of the two tests, and must not spare the other.

define i32 @by_minus_one(i32 %a) {
  %r = sdiv i32 %a, -1
  ret i32 %r
}
; run: @by_minus_one(-(2**31)) traps "overflow"
; run: @by_minus_one(5) == -5

define i32 @of_the_least(i32 %b) {
  %r = sdiv i32 -2147483648, %b
  ret i32 %r
}
; run: @of_the_least(-1) traps "overflow"
; run: @of_the_least(0) traps "division by zero"
; run: @of_the_least(2) == -(2**30)

define <2 x i32> @by_mixed_lanes(<2 x i32> %a) {
  %r = sdiv <2 x i32> %a, <i32 2, i32 -1>
  ret <2 x i32> %r
}
; run: @by_mixed_lanes((4, -(2**31))) traps "overflow"
; run: @by_mixed_lanes((-(2**31), 4)) == (-(2**30), -4)

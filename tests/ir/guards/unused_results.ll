;; The optimiser keeps a trap, even where nothing uses the result.

define void @constant_zero() {
  %r = sdiv i32 100, 0
  ret void
}
; run: @constant_zero() traps "division by zero" for _ in range(2)

define void @variable_zero(i32 %zero) {
  %r = udiv i32 100, %zero
  ret void
}
; run: @variable_zero(0) traps "division by zero" for _ in range(2)
; run: @variable_zero(1)

define void @constant_overflow() {
  %r = srem i8 -128, -1
  ret void
}
; run: @constant_overflow() traps "overflow" for _ in range(2)

define void @one_lane(i32 %zero) {
  %v = insertelement <4 x i32> splat (i32 1), i32 %zero, i32 2
  %r = udiv <4 x i32> %v, %v
  ret void
}
; run: @one_lane(0) traps "division by zero" for _ in range(2)

define void @pure(i32 %x) memory(none) willreturn nounwind {
  %r = udiv i32 1, %x
  ret void
}

define void @in_a_pure_callee(i32 %zero) {
  call void @pure(i32 %zero)
  ret void
}
; run: @in_a_pure_callee(0) traps "division by zero" for _ in range(2)

define void @in_a_pure_call(i32 %zero) {
  call void @variable_zero(i32 %zero) memory(none) willreturn nounwind
  ret void
}
; run: @in_a_pure_call(0) traps "division by zero" for _ in range(2)

define void @between_two_stores(ptr %p, i32 %zero) {
  store i32 1, ptr %p
  %r = udiv i32 1, %zero
  store i32 2, ptr %p
  ret void
}
; run: @between_two_stores(i32[0], 0) traps "division by zero" leaves i32[1]
; run: @between_two_stores(i32[0], 1) leaves i32[2]

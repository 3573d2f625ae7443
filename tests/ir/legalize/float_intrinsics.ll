; stages: legalize
; each: T=float, T=double

define $T @minnum($T %a, $T %b) {
  %r = call $T @llvm.minnum($T %a, $T %b)
  ret $T %r
}
; run: @minnum(a, b) == np.fmin(a, b) for a, b in pairs([1.0, -inf, nan])

define $T @maximum($T %a, $T %b) {
  %r = call $T @llvm.maximum($T %a, $T %b)
  ret $T %r
}
; run: @maximum(a, b) == np.maximum(a, b) for a, b in pairs([1.0, -inf, nan])
; run: @maximum(-0.0, 0.0) == 0.0
; run: @maximum(0.0, -0.0) == 0.0

define $T @round($T %a) {
  %r = call $T @llvm.round($T %a)
  ret $T %r
}
; run: @round(a) == np.copysign(np.floor(abs(a) + 0.5), a) for a in (-2.5, -0.5, 0.5, 1.5, 2.75, inf)

define $T @roundeven($T %a) {
  %r = call $T @llvm.roundeven($T %a)
  ret $T %r
}
; run: @roundeven(a) == np.rint(a) for a in (-2.5, -0.5, 0.5, 1.5, 2.75, inf)

define i64 @lround($T %a) {
  %r = call i64 @llvm.lround($T %a)
  ret i64 %r
}
; run: @lround(-2.5) == -3

define i64 @lrint($T %a) {
  %r = call i64 @llvm.lrint($T %a)
  ret i64 %r
}
; run: @lrint(-2.5) == -2

define { $T, $T } @modf($T %a) {
  %r = call { $T, $T } @llvm.modf($T %a)
  ret { $T, $T } %r
}
; run: @modf(a) == math.modf(a) for a in (2.75, -3.0, inf)

define { $T, i32 } @frexp($T %a) {
  %r = call { $T, i32 } @llvm.frexp($T %a)
  ret { $T, i32 } %r
}
; run: @frexp(a) == math.frexp(a) for a in (0.0, -12.0, 2.0**-140)

define $T @ldexp($T %a, i32 %n) {
  %r = call $T @llvm.ldexp($T %a, i32 %n)
  ret $T %r
}
; run: @ldexp(1.5, 4) == 24.0
; run: @ldexp(-1.5, -100000) == -0.0
; run: @ldexp(1.5, 100000) == inf

define $T @powi($T %a, i32 %n) {
  %r = call $T @llvm.powi($T %a, i32 %n)
  ret $T %r
}
; run: @powi(-2.0, n) == (-2.0) ** n for n in (-2, 0, 3)

define i1 @is_negative_zero_or_nan($T %a) {
  %r = call i1 @llvm.is.fpclass($T %a, i32 35)
  ret i1 %r
}
; run: @is_negative_zero_or_nan(a) == True for a in (-0.0, nan)
; run: @is_negative_zero_or_nan(a) == False for a in (0.0, -1.0, inf)

define $T @frem($T %a, $T %b) {
  %r = frem $T %a, %b
  ret $T %r
}
; run: @frem(a, b) == np.fmod(a, b) for a, b in pairs([-7.5, 2.0, 0.0, inf])

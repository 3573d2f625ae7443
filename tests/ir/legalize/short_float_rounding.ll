; stages: legalize

;; Results that are wrong if they are rounded twice, or flushed to zero.

define half @double_to_half(double %a) {
  %r = fptrunc double %a to half
  ret half %r
}
; run: @double_to_half(x) == half(x) for x in (0.1, 1 + 2**-11 + 2**-40, -3e-8, 65519.9, 65520.0)

define bfloat @double_to_bfloat(double %a) {
  %r = fptrunc double %a to bfloat
  ret bfloat %r
}
; run: @double_to_bfloat(1 + 2**-8 + 2**-40) == 1 + 2**-7

define bfloat @subnormal_bfloat(bfloat %a, bfloat %b) {
  %r = fdiv bfloat %a, %b
  ret bfloat %r
}
; run: @subnormal_bfloat(2.0**-126, 4.0) == 2.0**-128

define half @fma(half %a, half %b, half %c) {
  %r = call half @llvm.fma(half %a, half %b, half %c)
  ret half %r
}
; run: @fma(1 + 2**-10, 1 - 2**-10, -1.0) == -(2.0**-20)

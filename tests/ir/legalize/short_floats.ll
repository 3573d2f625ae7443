;; A `double` has over twice their precision, so a model may compute in it and round again.
; stages: legalize
; each: T=half, T=bfloat

define $T @fadd($T %a, $T %b) {
  %r = fadd $T %a, %b
  ret $T %r
}
; run: @fadd(a, b) == $T(a + b) for a, b in pairs(map($T, [0.1, -1.5, 3, 2049, 65504, 6e-8, -0.0, inf, nan]))

define $T @fsub($T %a, $T %b) {
  %r = fsub $T %a, %b
  ret $T %r
}
; run: @fsub(a, b) == $T(a - b) for a, b in pairs(map($T, [0.1, -1.5, 3, 2049, 65504, 6e-8, -0.0, inf, nan]))

define $T @fmul($T %a, $T %b) {
  %r = fmul $T %a, %b
  ret $T %r
}
; run: @fmul(a, b) == $T(a * b) for a, b in pairs(map($T, [0.1, -1.5, 3, 2049, 65504, 6e-8, -0.0, inf, nan]))

define $T @fdiv($T %a, $T %b) {
  %r = fdiv $T %a, %b
  ret $T %r
}
; run: @fdiv(a, b) == $T(a / b) for a, b in pairs(map($T, [0.1, -1.5, 3, 2049, 65504, 6e-8, -0.0, inf, nan]))

define $T @frem($T %a, $T %b) {
  %r = frem $T %a, %b
  ret $T %r
}
; run: @frem(a, b) == $T(np.fmod(a, b)) for a, b in pairs(map($T, [0.1, -1.5, 3, 2049, 65504, 6e-8, -0.0, inf, nan]))

define i1 @olt($T %a, $T %b) {
  %r = fcmp olt $T %a, %b
  ret i1 %r
}
; run: @olt(a, b) == bool(a < b) for a, b in pairs(map($T, [0.1, -1.5, 3, 2049, 65504, 6e-8, -0.0, inf, nan]))

define i1 @une($T %a, $T %b) {
  %r = fcmp une $T %a, %b
  ret i1 %r
}
; run: @une(a, b) == bool(a != b) for a, b in pairs(map($T, [0.1, -1.5, 3, 2049, 65504, 6e-8, -0.0, inf, nan]))

define $T @fneg($T %a) {
  %r = fneg $T %a
  ret $T %r
}
; run: @fneg(a) == -a for a in (0.0, -1.5, inf)

define $T @fabs($T %a) {
  %r = call $T @llvm.fabs($T %a)
  ret $T %r
}
; run: @fabs(a) == abs(a) for a in (-0.0, -1.5, 2.0)

define $T @copysign($T %a, $T %b) {
  %r = call $T @llvm.copysign($T %a, $T %b)
  ret $T %r
}
; run: @copysign(1.5, -0.0) == -1.5

define $T @sqrt($T %a) {
  %r = call $T @llvm.sqrt($T %a)
  ret $T %r
}
; run: @sqrt(a) == $T(math.sqrt(a)) for a in (2.0, 0.25, -0.0, inf)

define double @widen($T %a) {
  %r = fpext $T %a to double
  ret double %r
}
; run: @widen(a) == a for a in map($T, [0.1, 6e-8, -0.0, -inf, nan])

define $T @from_float(float %a) {
  %r = fptrunc float %a to $T
  ret $T %r
}
; run: @from_float(a) == $T(float(a)) for a in map(single, [0.1, 257, 259, 2049, 2051, 3.4e38, nan])

define $T @from_integer(i32 %a) {
  %r = sitofp i32 %a to $T
  ret $T %r
}
; run: @from_integer(a) == $T(a) for a in (0, -3, 259, 2051, 70000)

define i32 @to_integer($T %a) {
  %r = fptosi $T %a to i32
  ret i32 %r
}
; run: @to_integer(-2.75) == -2

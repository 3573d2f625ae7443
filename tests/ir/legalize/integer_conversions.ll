; stages: legalize
; each: N=33, N=64, N=65, N=128, N=200

define double @sitofp(i$N %a) {
  %r = sitofp i$N %a to double
  ret double %r
}
; run: @sitofp(a) == float(a) for a in integers($N)

define double @uitofp(i$N %a) {
  %r = uitofp i$N %a to double
  ret double %r
}
; run: @uitofp(a) == float(unsigned(a, $N)) for a in integers($N)

define i$N @fptosi(double %a) {
  %r = fptosi double %a to i$N
  ret i$N %r
}
; run: @fptosi(x) == int(x) for x in (-1e30, 2.9, -2.9, 1e38, -(2.0 ** ($N - 1))) if abs(x) <= 2 ** ($N - 1)

define i$N @fptoui(double %a) {
  %r = fptoui double %a to i$N
  ret i$N %r
}
; run: @fptoui(x) == int(x) for x in (0.9, 2.9, 1.5 * 2 ** ($N - 1))

;; Just over halfway between two floats. By way of a double, the wide ones would round down.
define float @rounds_once(i$N %a) {
  %r = sitofp i$N %a to float
  ret float %r
}
; run: @rounds_once(2**top + 2 ** (top - 24) + 1) == 2**top + 2 ** (top - 23) for top in [min($N - 2, 126)]

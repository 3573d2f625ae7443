; stages: legalize
; each: N=7, N=33, N=64, N=65, N=128

define i$N @fptosi_sat(double %a) {
  %r = call i$N @llvm.fptosi.sat(double %a)
  ret i$N %r
}
; run: @fptosi_sat(x) == clamp_signed(int(x), $N) for x in (-1e300, -2.9, 2.0 ** ($N - 1), 1e300)
; run: @fptosi_sat(nan) == 0

define i$N @fptoui_sat(double %a) {
  %r = call i$N @llvm.fptoui.sat(double %a)
  ret i$N %r
}
; run: @fptoui_sat(x) == clamp_unsigned(int(x), $N) for x in (-2.9, 2.0 ** ($N - 1), 2.0**$N)
; run: @fptoui_sat(nan) == 0

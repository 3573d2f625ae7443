; stages: legalize
; each: N=7, N=32, N=65, N=128

define i$N @abs(i$N %a) {
  %r = call i$N @llvm.abs(i$N %a, i1 false)
  ret i$N %r
}
; run: @abs(a) == abs(a) for a in integers($N)

define i$N @smin(i$N %a, i$N %b) {
  %r = call i$N @llvm.smin(i$N %a, i$N %b)
  ret i$N %r
}
; run: @smin(a, b) == min(a, b) for a, b in pairs(integers($N))

define i$N @umax(i$N %a, i$N %b) {
  %r = call i$N @llvm.umax(i$N %a, i$N %b)
  ret i$N %r
}
; run: @umax(a, b) == max(unsigned(a, $N), unsigned(b, $N)) for a, b in pairs(integers($N))

define i8 @scmp(i$N %a, i$N %b) {
  %r = call i8 @llvm.scmp(i$N %a, i$N %b)
  ret i8 %r
}
; run: @scmp(a, b) == (a > b) - (a < b) for a, b in pairs(integers($N))

define i$N @ctpop(i$N %a) {
  %r = call i$N @llvm.ctpop(i$N %a)
  ret i$N %r
}
; run: @ctpop(a) == digits(a, $N).count("1") for a in integers($N)

define i$N @ctlz(i$N %a) {
  %r = call i$N @llvm.ctlz(i$N %a, i1 false)
  ret i$N %r
}
; run: @ctlz(a) == $N - unsigned(a, $N).bit_length() for a in integers($N)

define i$N @cttz(i$N %a) {
  %r = call i$N @llvm.cttz(i$N %a, i1 false)
  ret i$N %r
}
; run: @cttz(a) == $N - len(digits(a, $N).rstrip("0")) for a in integers($N)

define i$N @bitreverse(i$N %a) {
  %r = call i$N @llvm.bitreverse(i$N %a)
  ret i$N %r
}
; run: @bitreverse(a) == int(digits(a, $N)[::-1], 2) for a in integers($N)

define i$N @fshl(i$N %a, i$N %b, i$N %c) {
  %r = call i$N @llvm.fshl(i$N %a, i$N %b, i$N %c)
  ret i$N %r
}
; run: @fshl(a, b, c) == ((a << $N | unsigned(b, $N)) << c % $N) >> $N for a, b in pairs(edges($N)[5:]) for c in (0, 3, $N, $N + 2)

define i$N @fshr(i$N %a, i$N %b, i$N %c) {
  %r = call i$N @llvm.fshr(i$N %a, i$N %b, i$N %c)
  ret i$N %r
}
; run: @fshr(a, b, c) == (a << $N | unsigned(b, $N)) >> c % $N for a, b in pairs(edges($N)[5:]) for c in (0, 3, $N, $N + 2)

define i$N @sadd_sat(i$N %a, i$N %b) {
  %r = call i$N @llvm.sadd.sat(i$N %a, i$N %b)
  ret i$N %r
}
; run: @sadd_sat(a, b) == clamp_signed(a + b, $N) for a, b in pairs(integers($N))

define i$N @usub_sat(i$N %a, i$N %b) {
  %r = call i$N @llvm.usub.sat(i$N %a, i$N %b)
  ret i$N %r
}
; run: @usub_sat(a, b) == max(unsigned(a, $N) - unsigned(b, $N), 0) for a, b in pairs(integers($N))

define i$N @sshl_sat(i$N %a, i$N %b) {
  %r = call i$N @llvm.sshl.sat(i$N %a, i$N %b)
  ret i$N %r
}
; run: @sshl_sat(a, b) == clamp_signed(a << b, $N) for a in integers($N) for b in (0, 1, $N - 1)

define { i$N, i1 } @ssub_with_overflow(i$N %a, i$N %b) {
  %r = call { i$N, i1 } @llvm.ssub.with.overflow(i$N %a, i$N %b)
  ret { i$N, i1 } %r
}
; run: @ssub_with_overflow(a, b) == (a - b, signed(a - b, $N) != a - b) for a, b in pairs(integers($N))

define { i$N, i1 } @uadd_with_overflow(i$N %a, i$N %b) {
  %r = call { i$N, i1 } @llvm.uadd.with.overflow(i$N %a, i$N %b)
  ret { i$N, i1 } %r
}
; run: @uadd_with_overflow(a, b) == (a + b, unsigned(a, $N) + unsigned(b, $N) >= 2**$N) for a, b in pairs(integers($N))

define { i$N, i1 } @smul_with_overflow(i$N %a, i$N %b) {
  %r = call { i$N, i1 } @llvm.smul.with.overflow(i$N %a, i$N %b)
  ret { i$N, i1 } %r
}
; run: @smul_with_overflow(a, b) == (a * b, signed(a * b, $N) != a * b) for a, b in pairs(integers($N))

define { i$N, i1 } @umul_with_overflow(i$N %a, i$N %b) {
  %r = call { i$N, i1 } @llvm.umul.with.overflow(i$N %a, i$N %b)
  ret { i$N, i1 } %r
}
; run: @umul_with_overflow(a, b) == (a * b, unsigned(a, $N) * unsigned(b, $N) >= 2**$N) for a, b in pairs(integers($N))

; stages: legalize
; each: N=7, N=33, N=65, N=128, N=200

define i$N @add(i$N %a, i$N %b) {
  %r = add i$N %a, %b
  ret i$N %r
}
; run: @add(a, b) == a + b for a, b in pairs(integers($N))

define i$N @sub(i$N %a, i$N %b) {
  %r = sub i$N %a, %b
  ret i$N %r
}
; run: @sub(a, b) == a - b for a, b in pairs(integers($N))

define i$N @mul(i$N %a, i$N %b) {
  %r = mul i$N %a, %b
  ret i$N %r
}
; run: @mul(a, b) == a * b for a, b in pairs(integers($N))

define i$N @xor(i$N %a, i$N %b) {
  %r = xor i$N %a, %b
  ret i$N %r
}
; run: @xor(a, b) == a ^ b for a, b in pairs(integers($N))

define i$N @shl(i$N %a, i$N %b) {
  %r = shl i$N %a, %b
  ret i$N %r
}
; run: @shl(a, b) == a << b for a in integers($N) for b in (0, 1, $N // 2, 64 % $N, $N - 1)

define i$N @lshr(i$N %a, i$N %b) {
  %r = lshr i$N %a, %b
  ret i$N %r
}
; run: @lshr(a, b) == unsigned(a, $N) >> b for a in integers($N) for b in (0, 1, $N // 2, 64 % $N, $N - 1)

define i$N @ashr(i$N %a, i$N %b) {
  %r = ashr i$N %a, %b
  ret i$N %r
}
; run: @ashr(a, b) == a >> b for a in integers($N) for b in (0, 1, $N // 2, 64 % $N, $N - 1)

define i1 @eq(i$N %a, i$N %b) {
  %r = icmp eq i$N %a, %b
  ret i1 %r
}
; run: @eq(a, b) == (a == b) for a, b in pairs(integers($N))

define i1 @sle(i$N %a, i$N %b) {
  %r = icmp sle i$N %a, %b
  ret i1 %r
}
; run: @sle(a, b) == (a <= b) for a, b in pairs(integers($N))

define i1 @ugt(i$N %a, i$N %b) {
  %r = icmp ugt i$N %a, %b
  ret i1 %r
}
; run: @ugt(a, b) == (unsigned(a, $N) > unsigned(b, $N)) for a, b in pairs(integers($N))

;; What a sum carries out of its top bit must not show in the wider value.
define i256 @zext_of_a_sum(i$N %a, i$N %b) {
  %sum = add i$N %a, %b
  %r = zext i$N %sum to i256
  ret i256 %r
}
; run: @zext_of_a_sum(a, b) == unsigned(a + b, $N) for a, b in pairs(integers($N))

define i256 @sext_of_a_trunc(i256 %a) {
  %low = trunc i256 %a to i$N
  %r = sext i$N %low to i256
  ret i256 %r
}
; run: @sext_of_a_trunc(a) == signed(a, $N) for a in integers(256)

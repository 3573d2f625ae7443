; stages: legalize
; each: N=7, N=33, N=65, N=128, N=200

define i$N @udiv(i$N %a, i$N %b) {
  %r = udiv i$N %a, %b
  ret i$N %r
}
; run: @udiv(a, b) == unsigned(a, $N) // unsigned(b, $N) for a, b in pairs(edges($N))

define i$N @urem(i$N %a, i$N %b) {
  %r = urem i$N %a, %b
  ret i$N %r
}
; run: @urem(a, b) == unsigned(a, $N) % unsigned(b, $N) for a, b in pairs(edges($N))

define i$N @sdiv(i$N %a, i$N %b) {
  %r = sdiv i$N %a, %b
  ret i$N %r
}
; run: @sdiv(a, b) == quotient(a, b) for a, b in pairs(edges($N))

define i$N @srem(i$N %a, i$N %b) {
  %r = srem i$N %a, %b
  ret i$N %r
}
; run: @srem(a, b) == a - b * quotient(a, b) for a, b in pairs(edges($N))

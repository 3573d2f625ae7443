; each: T=float U=float, T=double U=double, T=float U=double, T=double U=float
;; A choice by a comparison of floats takes no branch, and treats NaN and zeros as the comparison does.

define $T @olt_of_themselves($T %a, $T %b) {
  %c = fcmp olt $T %a, %b
  %r = select i1 %c, $T %a, $T %b
  ret $T %r
}
; run: @olt_of_themselves(a, b) == (a if a < b else b) for a, b in pairs([nan, 0.0, -0.0, 1.5, -2.0])

define $T @ogt_of_themselves($T %a, $T %b) {
  %c = fcmp ogt $T %a, %b
  %r = select i1 %c, $T %a, $T %b
  ret $T %r
}
; run: @ogt_of_themselves(a, b) == (a if a > b else b) for a, b in pairs([nan, 0.0, -0.0, 1.5, -2.0])

define $T @uge_of_themselves($T %a, $T %b) {
  %c = fcmp uge $T %a, %b
  %r = select i1 %c, $T %a, $T %b
  ret $T %r
}
; run: @uge_of_themselves(a, b) == (a if not a < b else b) for a, b in pairs([nan, 0.0, -0.0, 1.5, -2.0])

define $T @ule_of_themselves($T %a, $T %b) {
  %c = fcmp ule $T %a, %b
  %r = select i1 %c, $T %a, $T %b
  ret $T %r
}
; run: @ule_of_themselves(a, b) == (a if not a > b else b) for a, b in pairs([nan, 0.0, -0.0, 1.5, -2.0])

define $U @oeq($T %a, $T %b, $U %x) {
  %c = fcmp oeq $T %a, %b
  %r = select i1 %c, $U %x, $U -0.0
  ret $U %r
}
; run: @oeq(a, b, 2.5) == (2.5 if a == b else -0.0) for a, b in pairs([nan, 0.0, -0.0, 1.5, -2.0])

define $U @one($T %a, $T %b, $U %x) {
  %c = fcmp one $T %a, %b
  %r = select i1 %c, $U %x, $U -0.0
  ret $U %r
}
; run: @one(a, b, 2.5) == (2.5 if a < b or a > b else -0.0) for a, b in pairs([nan, 0.0, -0.0, 1.5, -2.0])

define $U @oge($T %a, $T %b, $U %x) {
  %c = fcmp oge $T %a, %b
  %r = select i1 %c, $U %x, $U -0.0
  ret $U %r
}
; run: @oge(a, b, 2.5) == (2.5 if a >= b else -0.0) for a, b in pairs([nan, 0.0, -0.0, 1.5, -2.0])

define $U @ult($T %a, $T %b, $U %x) {
  %c = fcmp ult $T %a, %b
  %r = select i1 %c, $U %x, $U -0.0
  ret $U %r
}
; run: @ult(a, b, 2.5) == (2.5 if not a >= b else -0.0) for a, b in pairs([nan, 0.0, -0.0, 1.5, -2.0])

define $U @une($T %a, $T %b, $U %x) {
  %c = fcmp une $T %a, %b
  %r = select i1 %c, $U %x, $U -0.0
  ret $U %r
}
; run: @une(a, b, 2.5) == (2.5 if a != b else -0.0) for a, b in pairs([nan, 0.0, -0.0, 1.5, -2.0])

define $U @uno($T %a, $T %b, $U %x) {
  %c = fcmp uno $T %a, %b
  %r = select i1 %c, $U %x, $U -0.0
  ret $U %r
}
; run: @uno(a, b, 2.5) == (2.5 if a != a or b != b else -0.0) for a, b in pairs([nan, 0.0, -0.0, 1.5, -2.0])

define $T @constants(i1 %c) {
  %r = select i1 %c, $T -0.0, $T 1.5
  ret $T %r
}
; run: @constants(c) == (-0.0 if c else 1.5) for c in [0, 1]

; stages: legalize

;; A comparison and a select that a code generator may take for a minimum or a maximum.

define i128 @slt(i128 %a, i128 %b) {
  %c = icmp slt i128 %a, %b
  %r = select i1 %c, i128 %a, i128 %b
  ret i128 %r
}
; run: @slt(a, b) == min(a, b) for a, b in pairs(integers(128))

define i128 @sgt(i128 %a, i128 %b) {
  %c = icmp sgt i128 %a, %b
  %r = select i1 %c, i128 %a, i128 %b
  ret i128 %r
}
; run: @sgt(a, b) == max(a, b) for a, b in pairs(integers(128))

define i128 @ult(i128 %a, i128 %b) {
  %c = icmp ult i128 %a, %b
  %r = select i1 %c, i128 %a, i128 %b
  ret i128 %r
}
; run: @ult(a, b) == min(unsigned(a, 128), unsigned(b, 128)) for a, b in pairs(integers(128))

define i128 @ugt(i128 %a, i128 %b) {
  %c = icmp ugt i128 %a, %b
  %r = select i1 %c, i128 %a, i128 %b
  ret i128 %r
}
; run: @ugt(a, b) == max(unsigned(a, 128), unsigned(b, 128)) for a, b in pairs(integers(128))

define float @negative_zero_goes(float %x) {
  %r = fadd float %x, -0.0
  ret float %r
}

define float @positive_zero_stays(float %x) {
  %r = fadd float %x, 0.0
  ret float %r
}

define i32 @identities(i32 %x, i32 %y) {
  %none = xor i32 %y, %y
  %r = or i32 %x, %none
  ret i32 %r
}

define i32 @optnone_is_left(i32 %x) noinline optnone {
  %r = add i32 %x, 0
  ret i32 %r
}

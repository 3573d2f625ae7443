}

define float @positive_zero_stays(float %x) {
  %r = fadd float %x, 0.000000e+00
  ret float %r
}

define i32 @identities(i32 %x, i32 %y) {
  ret i32 %x
}

; Function Attrs: noinline optnone
define i32 @optnone_is_left(i32 %x) #0 {
  %r = add i32 %x, 0
  ret i32 %r
}

attributes #0 = { noinline optnone }

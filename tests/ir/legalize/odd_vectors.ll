; stages: legalize

;; Vectors whose lanes are of no machine type.

;; LLVM gets this wrong unless the vector is taken apart first.
define <1 x i4> @one_nibble(<1 x i4> %a, <1 x i1> %c) {
  %half = sdiv <1 x i4> %a, splat (i4 -2)
  %chosen = select <1 x i1> %c, <1 x i4> %half, <1 x i4> %a
  %r = ashr <1 x i4> %chosen, splat (i4 1)
  ret <1 x i4> %r
}
; run: @one_nibble((-5,), (True,)) == (1,)
; run: @one_nibble((-5,), (False,)) == (-3,)

define i12 @packed_bits(<3 x i4> %a) {
  %r = bitcast <3 x i4> %a to i12
  ret i12 %r
}
; run: @packed_bits((1, 2, 3)) == 0x321

define <4 x i4> @packed_in_memory(ptr %p) {
  %r = load <4 x i4>, ptr %p, align 1
  ret <4 x i4> %r
}
; run: @packed_in_memory(i8[0x21, 0x73]) == (1, 2, 3, 7)

define <2 x i100> @wide_lanes(<2 x i100> %a, <2 x i100> %b) {
  %r = mul <2 x i100> %a, %b
  ret <2 x i100> %r
}
; run: @wide_lanes((2**60, -3), (2**30, 5)) == (2**90, -15)

define <3 x half> @half_lanes(<3 x half> %a, <3 x half> %b) {
  %r = fadd <3 x half> %a, %b
  ret <3 x half> %r
}
; run: @half_lanes((2048.0, -0.0, inf), (1.0, -0.0, -inf)) == (2048.0, -0.0, nan)

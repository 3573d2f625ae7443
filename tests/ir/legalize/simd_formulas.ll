; stages: legalize
; each: D=3, D=9, D=255, D=16383

define <8 x i16> @divide_short(<8 x i16> %a) {
  %small = and <8 x i16> %a, splat (i16 16383)
  %r = udiv <8 x i16> %small, splat (i16 $D)
  ret <8 x i16> %r
}
; run: @divide_short(a) == tuple(x // $D for x in a) for a in [(0, $D - 1, $D, 16383, 16382, 16383 // $D * $D, 16383 // $D * $D - 1, 8192)]

define <4 x float> @greater_number(<4 x float> %a, <4 x float> %b) {
  %r = call <4 x float> @llvm.maximumnum(<4 x float> %a, <4 x float> %b)
  ret <4 x float> %r
}
; run: @greater_number((nan, 1.0, nan, -0.0), ($D.0, nan, nan, 0.0)) == ($D.0, 1.0, nan, 0.0)
; run: @greater_number((0.0, -1.0, 2.0, -inf), (-0.0, -2.0, $D.0, nan)) == (0.0, -1.0, $D.0, -inf)

define <4 x float> @lesser_number(<4 x float> %a, <4 x float> %b) {
  %r = call <4 x float> @llvm.minimumnum(<4 x float> %a, <4 x float> %b)
  ret <4 x float> %r
}
; run: @lesser_number((nan, 1.0, nan, -0.0), ($D.0, nan, nan, 0.0)) == ($D.0, 1.0, nan, -0.0)
; run: @lesser_number((0.0, -1.0, 2.0, inf), (-0.0, -2.0, $D.0, nan)) == (-0.0, -2.0, 2.0, inf)

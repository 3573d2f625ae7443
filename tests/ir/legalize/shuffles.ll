;; Each lane holds its own number, so the result is the mask.
; stages: legalize
; targets: x86_64-linux-gnu, aarch64-linux-gnu

define <16 x i8> @of_i8(<16 x i8> %a, <16 x i8> %b) {
  %r = shufflevector <16 x i8> %a, <16 x i8> %b, <16 x i32> <i32 1, i32 6, i32 11, i32 16, i32 21, i32 26, i32 31, i32 4, i32 9, i32 14, i32 19, i32 24, i32 29, i32 2, i32 7, i32 12>
  ret <16 x i8> %r
}
; run: @of_i8(tuple(range(16)), tuple(range(16, 32))) == (1, 6, 11, 16, 21, 26, 31, 4, 9, 14, 19, 24, 29, 2, 7, 12)

define <8 x i16> @of_i16(<8 x i16> %a, <8 x i16> %b) {
  %r = shufflevector <8 x i16> %a, <8 x i16> %b, <8 x i32> <i32 1, i32 6, i32 11, i32 0, i32 5, i32 10, i32 15, i32 4>
  ret <8 x i16> %r
}
; run: @of_i16(tuple(range(8)), tuple(range(8, 16))) == (1, 6, 11, 0, 5, 10, 15, 4)

define <4 x i32> @of_i32(<4 x i32> %a, <4 x i32> %b) {
  %r = shufflevector <4 x i32> %a, <4 x i32> %b, <4 x i32> <i32 1, i32 6, i32 3, i32 0>
  ret <4 x i32> %r
}
; run: @of_i32(tuple(range(4)), tuple(range(4, 8))) == (1, 6, 3, 0)

define <2 x i64> @of_i64(<2 x i64> %a, <2 x i64> %b) {
  %r = shufflevector <2 x i64> %a, <2 x i64> %b, <2 x i32> <i32 1, i32 2>
  ret <2 x i64> %r
}
; run: @of_i64(tuple(range(2)), tuple(range(2, 4))) == (1, 2)

define <4 x float> @of_float(<4 x float> %a, <4 x float> %b) {
  %r = shufflevector <4 x float> %a, <4 x float> %b, <4 x i32> <i32 1, i32 6, i32 3, i32 0>
  ret <4 x float> %r
}
; run: @of_float(tuple(range(4)), tuple(range(4, 8))) == (1, 6, 3, 0)

define <2 x double> @of_double(<2 x double> %a, <2 x double> %b) {
  %r = shufflevector <2 x double> %a, <2 x double> %b, <2 x i32> <i32 1, i32 2>
  ret <2 x double> %r
}
; run: @of_double(tuple(range(2)), tuple(range(2, 4))) == (1, 2)

define <3 x i32> @to_another_length(<2 x i32> %a, <2 x i32> %b) {
  %r = shufflevector <2 x i32> %a, <2 x i32> %b, <3 x i32> <i32 3, i32 0, i32 3>
  ret <3 x i32> %r
}
; run: @to_another_length((0, 1), (2, 3)) == (3, 0, 3)

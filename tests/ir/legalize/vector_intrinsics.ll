; stages: legalize

;; A lane that is masked off touches no memory, so the buffers may be too short for it.

define <4 x i32> @masked_load(ptr %p, <4 x i1> %mask) {
  %r = call <4 x i32> @llvm.masked.load(ptr align 4 %p, <4 x i1> %mask, <4 x i32> splat (i32 -1))
  ret <4 x i32> %r
}
; run: @masked_load(i32[1, 2, 3], (True, False, True, False)) == (1, -1, 3, -1)
; run: @masked_load(None, vector(4, False)) == vector(4, -1)

define void @masked_store(ptr %p, <4 x i1> %mask) {
  call void @llvm.masked.store(<4 x i32> <i32 1, i32 2, i32 3, i32 4>, ptr align 4 %p, <4 x i1> %mask)
  ret void
}
; run: @masked_store(i32[0, 0, 0], (True, False, True, False)) leaves i32[1, 0, 3]

define <4 x i32> @gather(ptr %p, <4 x i32> %at, <4 x i1> %mask) {
  %cells = getelementptr i32, ptr %p, <4 x i32> %at
  %r = call <4 x i32> @llvm.masked.gather(<4 x ptr> align 4 %cells, <4 x i1> %mask, <4 x i32> splat (i32 -1))
  ret <4 x i32> %r
}
; run: @gather(i32[10, 20], (1, 0, 9999, 1), (True, True, False, True)) == (20, 10, -1, 20)

;; Of two lanes with one address, the later wins.
define void @scatter(ptr %p, <4 x i32> %at, <4 x i1> %mask) {
  %cells = getelementptr i32, ptr %p, <4 x i32> %at
  call void @llvm.masked.scatter(<4 x i32> <i32 1, i32 2, i32 3, i32 4>, <4 x ptr> align 4 %cells, <4 x i1> %mask)
  ret void
}
; run: @scatter(i32[0, 0], (1, 0, 9999, 1), (True, True, False, True)) leaves i32[2, 4]

define <4 x i32> @expand(ptr %p, <4 x i1> %mask) {
  %r = call <4 x i32> @llvm.masked.expandload(ptr %p, <4 x i1> %mask, <4 x i32> splat (i32 -1))
  ret <4 x i32> %r
}
; run: @expand(i32[1, 2], (False, True, False, True)) == (-1, 1, -1, 2)

define void @compress(ptr %p, <4 x i1> %mask) {
  call void @llvm.masked.compressstore(<4 x i32> <i32 1, i32 2, i32 3, i32 4>, ptr %p, <4 x i1> %mask)
  ret void
}
; run: @compress(i32[0, 0, 0], (False, True, False, True)) leaves i32[2, 4, 0]

define double @floats_add_in_order(<4 x double> %a) {
  %r = call double @llvm.vector.reduce.fadd(double 1.0, <4 x double> %a)
  ret double %r
}
; run: @floats_add_in_order((1e17, 1.0, -1e17, 0.5)) == 1.0 + 1e17 + 1.0 - 1e17 + 0.5

define <4 x i32> @vector_interleave2(<2 x i32> %a, <2 x i32> %b) {
  %r = call <4 x i32> @llvm.vector.interleave2(<2 x i32> %a, <2 x i32> %b)
  ret <4 x i32> %r
}
; run: @vector_interleave2((1, 2), (3, 4)) == (1, 3, 2, 4)

define { <2 x i32>, <2 x i32> } @vector_deinterleave2(<4 x i32> %a) {
  %r = call { <2 x i32>, <2 x i32> } @llvm.vector.deinterleave2(<4 x i32> %a)
  ret { <2 x i32>, <2 x i32> } %r
}
; run: @vector_deinterleave2((1, 2, 3, 4)) == ((1, 3), (2, 4))

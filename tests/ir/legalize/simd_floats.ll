;; Every operation on every vector that fills a register: Cranelift lacks a few, on some targets only.
; stages: legalize
; each: L=4 T=float R=single, L=2 T=double R=double
; targets: x86_64-linux-gnu, aarch64-linux-gnu

define <$L x $T> @fadd(<$L x $T> %a, <$L x $T> %b) {
  %r = fadd <$L x $T> %a, %b
  ret <$L x $T> %r
}
; run: @fadd(x, y) == [a + b for a, b in zip(x, y)] for x, y in vector_pairs($L, map($R, [100, 7, -2.5, 0.5, inf, nan]))

define <$L x $T> @fadd_3(<$L x $T> %a) {
  %r = fadd <$L x $T> %a, splat ($T 3.0)
  ret <$L x $T> %r
}
; run: @fadd_3(x) == [a + 3 for a in x] for x, _ in vector_pairs($L, map($R, [100, 7, -2.5, 0.5, inf, nan]))

define <$L x $T> @fsub(<$L x $T> %a, <$L x $T> %b) {
  %r = fsub <$L x $T> %a, %b
  ret <$L x $T> %r
}
; run: @fsub(x, y) == [a - b for a, b in zip(x, y)] for x, y in vector_pairs($L, map($R, [100, 7, -2.5, 0.5, inf, nan]))

define <$L x $T> @fsub_3(<$L x $T> %a) {
  %r = fsub <$L x $T> %a, splat ($T 3.0)
  ret <$L x $T> %r
}
; run: @fsub_3(x) == [a - 3 for a in x] for x, _ in vector_pairs($L, map($R, [100, 7, -2.5, 0.5, inf, nan]))

define <$L x $T> @fmul(<$L x $T> %a, <$L x $T> %b) {
  %r = fmul <$L x $T> %a, %b
  ret <$L x $T> %r
}
; run: @fmul(x, y) == [a * b for a, b in zip(x, y)] for x, y in vector_pairs($L, map($R, [100, 7, -2.5, 0.5, inf, nan]))

define <$L x $T> @fmul_3(<$L x $T> %a) {
  %r = fmul <$L x $T> %a, splat ($T 3.0)
  ret <$L x $T> %r
}
; run: @fmul_3(x) == [a * 3 for a in x] for x, _ in vector_pairs($L, map($R, [100, 7, -2.5, 0.5, inf, nan]))

define <$L x $T> @fdiv(<$L x $T> %a, <$L x $T> %b) {
  %r = fdiv <$L x $T> %a, %b
  ret <$L x $T> %r
}
; run: @fdiv(x, y) == [a / b for a, b in zip(x, y)] for x, y in vector_pairs($L, map($R, [100, 7, -2.5, 0.5, inf, nan]))

define <$L x $T> @fdiv_3(<$L x $T> %a) {
  %r = fdiv <$L x $T> %a, splat ($T 3.0)
  ret <$L x $T> %r
}
; run: @fdiv_3(x) == [a / 3 for a in x] for x, _ in vector_pairs($L, map($R, [100, 7, -2.5, 0.5, inf, nan]))

define <$L x $T> @frem(<$L x $T> %a, <$L x $T> %b) {
  %r = frem <$L x $T> %a, %b
  ret <$L x $T> %r
}
; run: @frem(x, y) == [np.fmod(a, b) for a, b in zip(x, y)] for x, y in vector_pairs($L, map($R, [100, 7, -2.5, 0.5, inf, nan]))

define <$L x $T> @frem_3(<$L x $T> %a) {
  %r = frem <$L x $T> %a, splat ($T 3.0)
  ret <$L x $T> %r
}
; run: @frem_3(x) == [np.fmod(a, 3) for a in x] for x, _ in vector_pairs($L, map($R, [100, 7, -2.5, 0.5, inf, nan]))

define <$L x $T> @minimum(<$L x $T> %a, <$L x $T> %b) {
  %r = call <$L x $T> @llvm.minimum(<$L x $T> %a, <$L x $T> %b)
  ret <$L x $T> %r
}
; run: @minimum(x, y) == [np.minimum(a, b) for a, b in zip(x, y)] for x, y in vector_pairs($L, map($R, [100, 7, -2.5, 0.5, inf, nan]))

define <$L x $T> @maximum(<$L x $T> %a, <$L x $T> %b) {
  %r = call <$L x $T> @llvm.maximum(<$L x $T> %a, <$L x $T> %b)
  ret <$L x $T> %r
}
; run: @maximum(x, y) == [np.maximum(a, b) for a, b in zip(x, y)] for x, y in vector_pairs($L, map($R, [100, 7, -2.5, 0.5, inf, nan]))

define <$L x $T> @minnum(<$L x $T> %a, <$L x $T> %b) {
  %r = call <$L x $T> @llvm.minnum(<$L x $T> %a, <$L x $T> %b)
  ret <$L x $T> %r
}
; run: @minnum(x, y) == [np.fmin(a, b) for a, b in zip(x, y)] for x, y in vector_pairs($L, map($R, [100, 7, -2.5, 0.5, inf, nan]))

define <$L x $T> @copysign(<$L x $T> %a, <$L x $T> %b) {
  %r = call <$L x $T> @llvm.copysign(<$L x $T> %a, <$L x $T> %b)
  ret <$L x $T> %r
}
; run: @copysign(x, y) == [np.copysign(a, b) for a, b in zip(x, y)] for x, y in vector_pairs($L, map($R, [100, 7, -2.5, 0.5, inf, nan]))

define <$L x $T> @sqrt(<$L x $T> %a) {
  %r = call <$L x $T> @llvm.sqrt(<$L x $T> %a)
  ret <$L x $T> %r
}
; run: @sqrt(x) == [np.sqrt(a) for a in x] for x, _ in vector_pairs($L, map($R, [100, 7, -2.5, 0.5, inf, nan]))

define <$L x $T> @fabs(<$L x $T> %a) {
  %r = call <$L x $T> @llvm.fabs(<$L x $T> %a)
  ret <$L x $T> %r
}
; run: @fabs(x) == [abs(a) for a in x] for x, _ in vector_pairs($L, map($R, [100, 7, -2.5, 0.5, inf, nan]))

define <$L x $T> @floor(<$L x $T> %a) {
  %r = call <$L x $T> @llvm.floor(<$L x $T> %a)
  ret <$L x $T> %r
}
; run: @floor(x) == [np.floor(a) for a in x] for x, _ in vector_pairs($L, map($R, [100, 7, -2.5, 0.5, inf, nan]))

define <$L x $T> @ceil(<$L x $T> %a) {
  %r = call <$L x $T> @llvm.ceil(<$L x $T> %a)
  ret <$L x $T> %r
}
; run: @ceil(x) == [np.ceil(a) for a in x] for x, _ in vector_pairs($L, map($R, [100, 7, -2.5, 0.5, inf, nan]))

define <$L x $T> @trunc(<$L x $T> %a) {
  %r = call <$L x $T> @llvm.trunc(<$L x $T> %a)
  ret <$L x $T> %r
}
; run: @trunc(x) == [np.trunc(a) for a in x] for x, _ in vector_pairs($L, map($R, [100, 7, -2.5, 0.5, inf, nan]))

define <$L x $T> @rint(<$L x $T> %a) {
  %r = call <$L x $T> @llvm.rint(<$L x $T> %a)
  ret <$L x $T> %r
}
; run: @rint(x) == [np.rint(a) for a in x] for x, _ in vector_pairs($L, map($R, [100, 7, -2.5, 0.5, inf, nan]))

define <$L x $T> @nearbyint(<$L x $T> %a) {
  %r = call <$L x $T> @llvm.nearbyint(<$L x $T> %a)
  ret <$L x $T> %r
}
; run: @nearbyint(x) == [np.rint(a) for a in x] for x, _ in vector_pairs($L, map($R, [100, 7, -2.5, 0.5, inf, nan]))

define <$L x $T> @roundeven(<$L x $T> %a) {
  %r = call <$L x $T> @llvm.roundeven(<$L x $T> %a)
  ret <$L x $T> %r
}
; run: @roundeven(x) == [np.rint(a) for a in x] for x, _ in vector_pairs($L, map($R, [100, 7, -2.5, 0.5, inf, nan]))

define <$L x $T> @select_olt(<$L x $T> %a, <$L x $T> %b) {
  %c = fcmp olt <$L x $T> %a, %b
  %r = select <$L x i1> %c, <$L x $T> %a, <$L x $T> %b
  ret <$L x $T> %r
}
; run: @select_olt(x, y) == [a if a < b else b for a, b in zip(x, y)] for x, y in vector_pairs($L, map($R, [100, 7, -2.5, 0.5, inf, nan]))

define <$L x $T> @select_one(<$L x $T> %a, <$L x $T> %b) {
  %c = fcmp one <$L x $T> %a, %b
  %r = select <$L x i1> %c, <$L x $T> %a, <$L x $T> %b
  ret <$L x $T> %r
}
; run: @select_one(x, y) == [a if a < b or a > b else b for a, b in zip(x, y)] for x, y in vector_pairs($L, map($R, [100, 7, -2.5, 0.5, inf, nan]))

define <$L x $T> @select_ueq(<$L x $T> %a, <$L x $T> %b) {
  %c = fcmp ueq <$L x $T> %a, %b
  %r = select <$L x i1> %c, <$L x $T> %a, <$L x $T> %b
  ret <$L x $T> %r
}
; run: @select_ueq(x, y) == [a if not (a < b or a > b) else b for a, b in zip(x, y)] for x, y in vector_pairs($L, map($R, [100, 7, -2.5, 0.5, inf, nan]))

define <$L x $T> @select_uge(<$L x $T> %a, <$L x $T> %b) {
  %c = fcmp uge <$L x $T> %a, %b
  %r = select <$L x i1> %c, <$L x $T> %a, <$L x $T> %b
  ret <$L x $T> %r
}
; run: @select_uge(x, y) == [a if not a < b else b for a, b in zip(x, y)] for x, y in vector_pairs($L, map($R, [100, 7, -2.5, 0.5, inf, nan]))

define <$L x $T> @select_uno(<$L x $T> %a, <$L x $T> %b) {
  %c = fcmp uno <$L x $T> %a, %b
  %r = select <$L x i1> %c, <$L x $T> %a, <$L x $T> %b
  ret <$L x $T> %r
}
; run: @select_uno(x, y) == [a if a != a or b != b else b for a, b in zip(x, y)] for x, y in vector_pairs($L, map($R, [100, 7, -2.5, 0.5, inf, nan]))

define <$L x $T> @negate(<$L x $T> %a) {
  %r = fneg <$L x $T> %a
  ret <$L x $T> %r
}
; run: @negate(x) == [-a for a in x] for x, _ in vector_pairs($L, map($R, [100, 7, -2.5, 0.5, inf, nan]))

; stages: legalize
; each: T=float N=32, T=double N=64

define $T @xchg(ptr %p, $T %b) {
  %r = atomicrmw xchg ptr %p, $T %b seq_cst
  ret $T %r
}
; run: @xchg(f$N[a], b) == a leaves f$N[b] for a, b in pairs([1.5, -4.0, nan])

define $T @fadd(ptr %p, $T %b) {
  %r = atomicrmw fadd ptr %p, $T %b seq_cst
  ret $T %r
}
; run: @fadd(f$N[a], b) == a leaves f$N[a + b] for a, b in pairs([1.5, -4.0, nan])

define $T @fsub(ptr %p, $T %b) {
  %r = atomicrmw fsub ptr %p, $T %b seq_cst
  ret $T %r
}
; run: @fsub(f$N[a], b) == a leaves f$N[a - b] for a, b in pairs([1.5, -4.0, nan])

define $T @fmax(ptr %p, $T %b) {
  %r = atomicrmw fmax ptr %p, $T %b seq_cst
  ret $T %r
}
; run: @fmax(f$N[a], b) == a leaves f$N[np.fmax(a, b)] for a, b in pairs([1.5, -4.0, nan])

define $T @fminimum(ptr %p, $T %b) {
  %r = atomicrmw fminimum ptr %p, $T %b seq_cst
  ret $T %r
}
; run: @fminimum(f$N[a], b) == a leaves f$N[np.minimum(a, b)] for a, b in pairs([1.5, -4.0, nan])

define $T @load_and_store(ptr %p, $T %b) {
  %r = load atomic $T, ptr %p acquire, align 8
  fence seq_cst
  store atomic $T %b, ptr %p release, align 8
  ret $T %r
}
; run: @load_and_store(f$N[1.5], -0.0) == 1.5 leaves f$N[-0.0]

;; Each gives the old value, and leaves the next cell alone.
; stages: legalize
; each: N=8, N=16, N=32, N=64

define i$N @xchg(ptr %p, i$N %b) {
  %r = atomicrmw xchg ptr %p, i$N %b seq_cst
  ret i$N %r
}
; run: @xchg(i$N[a, 9], b) == a leaves i$N[signed(b, $N), 9] for a, b in pairs([0, 5, -3])

define i$N @add(ptr %p, i$N %b) {
  %r = atomicrmw add ptr %p, i$N %b seq_cst
  ret i$N %r
}
; run: @add(i$N[a, 9], b) == a leaves i$N[signed(a + b, $N), 9] for a, b in pairs([0, 5, -3])

define i$N @sub(ptr %p, i$N %b) {
  %r = atomicrmw sub ptr %p, i$N %b seq_cst
  ret i$N %r
}
; run: @sub(i$N[a, 9], b) == a leaves i$N[signed(a - b, $N), 9] for a, b in pairs([0, 5, -3])

define i$N @and(ptr %p, i$N %b) {
  %r = atomicrmw and ptr %p, i$N %b seq_cst
  ret i$N %r
}
; run: @and(i$N[a, 9], b) == a leaves i$N[signed(a & b, $N), 9] for a, b in pairs([0, 5, -3])

define i$N @nand(ptr %p, i$N %b) {
  %r = atomicrmw nand ptr %p, i$N %b seq_cst
  ret i$N %r
}
; run: @nand(i$N[a, 9], b) == a leaves i$N[signed(~(a & b), $N), 9] for a, b in pairs([0, 5, -3])

define i$N @or(ptr %p, i$N %b) {
  %r = atomicrmw or ptr %p, i$N %b seq_cst
  ret i$N %r
}
; run: @or(i$N[a, 9], b) == a leaves i$N[signed(a | b, $N), 9] for a, b in pairs([0, 5, -3])

define i$N @xor(ptr %p, i$N %b) {
  %r = atomicrmw xor ptr %p, i$N %b seq_cst
  ret i$N %r
}
; run: @xor(i$N[a, 9], b) == a leaves i$N[signed(a ^ b, $N), 9] for a, b in pairs([0, 5, -3])

define i$N @min(ptr %p, i$N %b) {
  %r = atomicrmw min ptr %p, i$N %b seq_cst
  ret i$N %r
}
; run: @min(i$N[a, 9], b) == a leaves i$N[signed(min(a, b), $N), 9] for a, b in pairs([0, 5, -3])

define i$N @max(ptr %p, i$N %b) {
  %r = atomicrmw max ptr %p, i$N %b seq_cst
  ret i$N %r
}
; run: @max(i$N[a, 9], b) == a leaves i$N[signed(max(a, b), $N), 9] for a, b in pairs([0, 5, -3])

define i$N @umin(ptr %p, i$N %b) {
  %r = atomicrmw umin ptr %p, i$N %b seq_cst
  ret i$N %r
}
; run: @umin(i$N[a, 9], b) == a leaves i$N[signed(min(unsigned(a, $N), unsigned(b, $N)), $N), 9] for a, b in pairs([0, 5, -3])

define i$N @umax(ptr %p, i$N %b) {
  %r = atomicrmw umax ptr %p, i$N %b seq_cst
  ret i$N %r
}
; run: @umax(i$N[a, 9], b) == a leaves i$N[signed(max(unsigned(a, $N), unsigned(b, $N)), $N), 9] for a, b in pairs([0, 5, -3])

define i$N @uinc_wrap(ptr %p, i$N %b) {
  %r = atomicrmw uinc_wrap ptr %p, i$N %b seq_cst
  ret i$N %r
}
; run: @uinc_wrap(i$N[a, 9], b) == a leaves i$N[signed(0 if unsigned(a, $N) >= unsigned(b, $N) else a + 1, $N), 9] for a, b in pairs([0, 5, -3])

define i$N @udec_wrap(ptr %p, i$N %b) {
  %r = atomicrmw udec_wrap ptr %p, i$N %b seq_cst
  ret i$N %r
}
; run: @udec_wrap(i$N[a, 9], b) == a leaves i$N[signed(b if a == 0 or unsigned(a, $N) > unsigned(b, $N) else a - 1, $N), 9] for a, b in pairs([0, 5, -3])

define i$N @usub_cond(ptr %p, i$N %b) {
  %r = atomicrmw usub_cond ptr %p, i$N %b seq_cst
  ret i$N %r
}
; run: @usub_cond(i$N[a, 9], b) == a leaves i$N[signed(a - b if unsigned(a, $N) >= unsigned(b, $N) else a, $N), 9] for a, b in pairs([0, 5, -3])

define i$N @usub_sat(ptr %p, i$N %b) {
  %r = atomicrmw usub_sat ptr %p, i$N %b seq_cst
  ret i$N %r
}
; run: @usub_sat(i$N[a, 9], b) == a leaves i$N[signed(max(unsigned(a, $N) - unsigned(b, $N), 0), $N), 9] for a, b in pairs([0, 5, -3])

define { i$N, i1 } @cmpxchg(ptr %p, i$N %old) {
  %r = cmpxchg ptr %p, i$N %old, i$N 7 seq_cst seq_cst
  ret { i$N, i1 } %r
}
; run: @cmpxchg(i$N[-1, 9], -1) == (-1, True) leaves i$N[7, 9]
; run: @cmpxchg(i$N[-1, 9], 1) == (-1, False)

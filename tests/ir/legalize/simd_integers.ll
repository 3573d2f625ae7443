;; Every operation on every vector that fills a register: Cranelift lacks a few, on some targets only.
; stages: legalize
; each: L=16 N=8, L=8 N=16, L=4 N=32, L=2 N=64
; targets: x86_64-linux-gnu, aarch64-linux-gnu

define <$L x i$N> @add(<$L x i$N> %a, <$L x i$N> %b) {
  %r = add <$L x i$N> %a, %b
  ret <$L x i$N> %r
}
; run: @add(x, y) == [a + b for a, b in zip(x, y)] for x, y in vector_pairs($L, [100, 7, 3, -128], [5, 7, 2])

define <$L x i$N> @add_3(<$L x i$N> %a) {
  %r = add <$L x i$N> %a, splat (i$N 3)
  ret <$L x i$N> %r
}
; run: @add_3(x) == [a + 3 for a in x] for x, _ in vector_pairs($L, [100, 7, 3, -128], [5, 7, 2])

define <$L x i$N> @sub(<$L x i$N> %a, <$L x i$N> %b) {
  %r = sub <$L x i$N> %a, %b
  ret <$L x i$N> %r
}
; run: @sub(x, y) == [a - b for a, b in zip(x, y)] for x, y in vector_pairs($L, [100, 7, 3, -128], [5, 7, 2])

define <$L x i$N> @sub_3(<$L x i$N> %a) {
  %r = sub <$L x i$N> %a, splat (i$N 3)
  ret <$L x i$N> %r
}
; run: @sub_3(x) == [a - 3 for a in x] for x, _ in vector_pairs($L, [100, 7, 3, -128], [5, 7, 2])

define <$L x i$N> @mul(<$L x i$N> %a, <$L x i$N> %b) {
  %r = mul <$L x i$N> %a, %b
  ret <$L x i$N> %r
}
; run: @mul(x, y) == [a * b for a, b in zip(x, y)] for x, y in vector_pairs($L, [100, 7, 3, -128], [5, 7, 2])

define <$L x i$N> @mul_3(<$L x i$N> %a) {
  %r = mul <$L x i$N> %a, splat (i$N 3)
  ret <$L x i$N> %r
}
; run: @mul_3(x) == [a * 3 for a in x] for x, _ in vector_pairs($L, [100, 7, 3, -128], [5, 7, 2])

define <$L x i$N> @udiv(<$L x i$N> %a, <$L x i$N> %b) {
  %r = udiv <$L x i$N> %a, %b
  ret <$L x i$N> %r
}
; run: @udiv(x, y) == [unsigned(a, $N) // b for a, b in zip(x, y)] for x, y in vector_pairs($L, [100, 7, 3, -128], [5, 7, 2])

define <$L x i$N> @udiv_3(<$L x i$N> %a) {
  %r = udiv <$L x i$N> %a, splat (i$N 3)
  ret <$L x i$N> %r
}
; run: @udiv_3(x) == [unsigned(a, $N) // 3 for a in x] for x, _ in vector_pairs($L, [100, 7, 3, -128], [5, 7, 2])

define <$L x i$N> @sdiv(<$L x i$N> %a, <$L x i$N> %b) {
  %r = sdiv <$L x i$N> %a, %b
  ret <$L x i$N> %r
}
; run: @sdiv(x, y) == [quotient(a, b) for a, b in zip(x, y)] for x, y in vector_pairs($L, [100, 7, 3, -128], [5, 7, 2])

define <$L x i$N> @sdiv_3(<$L x i$N> %a) {
  %r = sdiv <$L x i$N> %a, splat (i$N 3)
  ret <$L x i$N> %r
}
; run: @sdiv_3(x) == [quotient(a, 3) for a in x] for x, _ in vector_pairs($L, [100, 7, 3, -128], [5, 7, 2])

define <$L x i$N> @urem(<$L x i$N> %a, <$L x i$N> %b) {
  %r = urem <$L x i$N> %a, %b
  ret <$L x i$N> %r
}
; run: @urem(x, y) == [unsigned(a, $N) % b for a, b in zip(x, y)] for x, y in vector_pairs($L, [100, 7, 3, -128], [5, 7, 2])

define <$L x i$N> @urem_3(<$L x i$N> %a) {
  %r = urem <$L x i$N> %a, splat (i$N 3)
  ret <$L x i$N> %r
}
; run: @urem_3(x) == [unsigned(a, $N) % 3 for a in x] for x, _ in vector_pairs($L, [100, 7, 3, -128], [5, 7, 2])

define <$L x i$N> @srem(<$L x i$N> %a, <$L x i$N> %b) {
  %r = srem <$L x i$N> %a, %b
  ret <$L x i$N> %r
}
; run: @srem(x, y) == [a - b * quotient(a, b) for a, b in zip(x, y)] for x, y in vector_pairs($L, [100, 7, 3, -128], [5, 7, 2])

define <$L x i$N> @srem_3(<$L x i$N> %a) {
  %r = srem <$L x i$N> %a, splat (i$N 3)
  ret <$L x i$N> %r
}
; run: @srem_3(x) == [a - 3 * quotient(a, 3) for a in x] for x, _ in vector_pairs($L, [100, 7, 3, -128], [5, 7, 2])

define <$L x i$N> @shl(<$L x i$N> %a, <$L x i$N> %b) {
  %r = shl <$L x i$N> %a, %b
  ret <$L x i$N> %r
}
; run: @shl(x, y) == [a << b for a, b in zip(x, y)] for x, y in vector_pairs($L, [100, 7, 3, -128], [5, 7, 2])

define <$L x i$N> @shl_3(<$L x i$N> %a) {
  %r = shl <$L x i$N> %a, splat (i$N 3)
  ret <$L x i$N> %r
}
; run: @shl_3(x) == [a << 3 for a in x] for x, _ in vector_pairs($L, [100, 7, 3, -128], [5, 7, 2])

define <$L x i$N> @lshr(<$L x i$N> %a, <$L x i$N> %b) {
  %r = lshr <$L x i$N> %a, %b
  ret <$L x i$N> %r
}
; run: @lshr(x, y) == [unsigned(a, $N) >> b for a, b in zip(x, y)] for x, y in vector_pairs($L, [100, 7, 3, -128], [5, 7, 2])

define <$L x i$N> @lshr_3(<$L x i$N> %a) {
  %r = lshr <$L x i$N> %a, splat (i$N 3)
  ret <$L x i$N> %r
}
; run: @lshr_3(x) == [unsigned(a, $N) >> 3 for a in x] for x, _ in vector_pairs($L, [100, 7, 3, -128], [5, 7, 2])

define <$L x i$N> @ashr(<$L x i$N> %a, <$L x i$N> %b) {
  %r = ashr <$L x i$N> %a, %b
  ret <$L x i$N> %r
}
; run: @ashr(x, y) == [a >> b for a, b in zip(x, y)] for x, y in vector_pairs($L, [100, 7, 3, -128], [5, 7, 2])

define <$L x i$N> @ashr_3(<$L x i$N> %a) {
  %r = ashr <$L x i$N> %a, splat (i$N 3)
  ret <$L x i$N> %r
}
; run: @ashr_3(x) == [a >> 3 for a in x] for x, _ in vector_pairs($L, [100, 7, 3, -128], [5, 7, 2])

define <$L x i$N> @and(<$L x i$N> %a, <$L x i$N> %b) {
  %r = and <$L x i$N> %a, %b
  ret <$L x i$N> %r
}
; run: @and(x, y) == [a & b for a, b in zip(x, y)] for x, y in vector_pairs($L, [100, 7, 3, -128], [5, 7, 2])

define <$L x i$N> @and_3(<$L x i$N> %a) {
  %r = and <$L x i$N> %a, splat (i$N 3)
  ret <$L x i$N> %r
}
; run: @and_3(x) == [a & 3 for a in x] for x, _ in vector_pairs($L, [100, 7, 3, -128], [5, 7, 2])

define <$L x i$N> @or(<$L x i$N> %a, <$L x i$N> %b) {
  %r = or <$L x i$N> %a, %b
  ret <$L x i$N> %r
}
; run: @or(x, y) == [a | b for a, b in zip(x, y)] for x, y in vector_pairs($L, [100, 7, 3, -128], [5, 7, 2])

define <$L x i$N> @or_3(<$L x i$N> %a) {
  %r = or <$L x i$N> %a, splat (i$N 3)
  ret <$L x i$N> %r
}
; run: @or_3(x) == [a | 3 for a in x] for x, _ in vector_pairs($L, [100, 7, 3, -128], [5, 7, 2])

define <$L x i$N> @xor(<$L x i$N> %a, <$L x i$N> %b) {
  %r = xor <$L x i$N> %a, %b
  ret <$L x i$N> %r
}
; run: @xor(x, y) == [a ^ b for a, b in zip(x, y)] for x, y in vector_pairs($L, [100, 7, 3, -128], [5, 7, 2])

define <$L x i$N> @xor_3(<$L x i$N> %a) {
  %r = xor <$L x i$N> %a, splat (i$N 3)
  ret <$L x i$N> %r
}
; run: @xor_3(x) == [a ^ 3 for a in x] for x, _ in vector_pairs($L, [100, 7, 3, -128], [5, 7, 2])

define <$L x i$N> @smin(<$L x i$N> %a, <$L x i$N> %b) {
  %r = call <$L x i$N> @llvm.smin(<$L x i$N> %a, <$L x i$N> %b)
  ret <$L x i$N> %r
}
; run: @smin(x, y) == [min(a, b) for a, b in zip(x, y)] for x, y in vector_pairs($L, integers($N))

define <$L x i$N> @smax(<$L x i$N> %a, <$L x i$N> %b) {
  %r = call <$L x i$N> @llvm.smax(<$L x i$N> %a, <$L x i$N> %b)
  ret <$L x i$N> %r
}
; run: @smax(x, y) == [max(a, b) for a, b in zip(x, y)] for x, y in vector_pairs($L, integers($N))

define <$L x i$N> @umin(<$L x i$N> %a, <$L x i$N> %b) {
  %r = call <$L x i$N> @llvm.umin(<$L x i$N> %a, <$L x i$N> %b)
  ret <$L x i$N> %r
}
; run: @umin(x, y) == [min(unsigned(a, $N), unsigned(b, $N)) for a, b in zip(x, y)] for x, y in vector_pairs($L, integers($N))

define <$L x i$N> @umax(<$L x i$N> %a, <$L x i$N> %b) {
  %r = call <$L x i$N> @llvm.umax(<$L x i$N> %a, <$L x i$N> %b)
  ret <$L x i$N> %r
}
; run: @umax(x, y) == [max(unsigned(a, $N), unsigned(b, $N)) for a, b in zip(x, y)] for x, y in vector_pairs($L, integers($N))

define <$L x i$N> @uadd_sat(<$L x i$N> %a, <$L x i$N> %b) {
  %r = call <$L x i$N> @llvm.uadd.sat(<$L x i$N> %a, <$L x i$N> %b)
  ret <$L x i$N> %r
}
; run: @uadd_sat(x, y) == [clamp_unsigned(unsigned(a, $N) + unsigned(b, $N), $N) for a, b in zip(x, y)] for x, y in vector_pairs($L, integers($N))

define <$L x i$N> @sadd_sat(<$L x i$N> %a, <$L x i$N> %b) {
  %r = call <$L x i$N> @llvm.sadd.sat(<$L x i$N> %a, <$L x i$N> %b)
  ret <$L x i$N> %r
}
; run: @sadd_sat(x, y) == [clamp_signed(a + b, $N) for a, b in zip(x, y)] for x, y in vector_pairs($L, integers($N))

define <$L x i$N> @usub_sat(<$L x i$N> %a, <$L x i$N> %b) {
  %r = call <$L x i$N> @llvm.usub.sat(<$L x i$N> %a, <$L x i$N> %b)
  ret <$L x i$N> %r
}
; run: @usub_sat(x, y) == [max(unsigned(a, $N) - unsigned(b, $N), 0) for a, b in zip(x, y)] for x, y in vector_pairs($L, integers($N))

define <$L x i$N> @ssub_sat(<$L x i$N> %a, <$L x i$N> %b) {
  %r = call <$L x i$N> @llvm.ssub.sat(<$L x i$N> %a, <$L x i$N> %b)
  ret <$L x i$N> %r
}
; run: @ssub_sat(x, y) == [clamp_signed(a - b, $N) for a, b in zip(x, y)] for x, y in vector_pairs($L, integers($N))

define <$L x i$N> @ctpop(<$L x i$N> %a) {
  %r = call <$L x i$N> @llvm.ctpop(<$L x i$N> %a)
  ret <$L x i$N> %r
}
; run: @ctpop(x) == [digits(a, $N).count("1") for a in x] for x, _ in vector_pairs($L, integers($N))

define <$L x i$N> @select_eq(<$L x i$N> %a, <$L x i$N> %b) {
  %c = icmp eq <$L x i$N> %a, %b
  %r = select <$L x i1> %c, <$L x i$N> %a, <$L x i$N> %b
  ret <$L x i$N> %r
}
; run: @select_eq(x, y) == [a if a == b else b for a, b in zip(x, y)] for x, y in vector_pairs($L, integers($N))

define <$L x i$N> @select_ne(<$L x i$N> %a, <$L x i$N> %b) {
  %c = icmp ne <$L x i$N> %a, %b
  %r = select <$L x i1> %c, <$L x i$N> %a, <$L x i$N> %b
  ret <$L x i$N> %r
}
; run: @select_ne(x, y) == [a if a != b else b for a, b in zip(x, y)] for x, y in vector_pairs($L, integers($N))

define <$L x i$N> @select_slt(<$L x i$N> %a, <$L x i$N> %b) {
  %c = icmp slt <$L x i$N> %a, %b
  %r = select <$L x i1> %c, <$L x i$N> %a, <$L x i$N> %b
  ret <$L x i$N> %r
}
; run: @select_slt(x, y) == [a if a < b else b for a, b in zip(x, y)] for x, y in vector_pairs($L, integers($N))

define <$L x i$N> @select_sge(<$L x i$N> %a, <$L x i$N> %b) {
  %c = icmp sge <$L x i$N> %a, %b
  %r = select <$L x i1> %c, <$L x i$N> %a, <$L x i$N> %b
  ret <$L x i$N> %r
}
; run: @select_sge(x, y) == [a if a >= b else b for a, b in zip(x, y)] for x, y in vector_pairs($L, integers($N))

define <$L x i$N> @select_ult(<$L x i$N> %a, <$L x i$N> %b) {
  %c = icmp ult <$L x i$N> %a, %b
  %r = select <$L x i1> %c, <$L x i$N> %a, <$L x i$N> %b
  ret <$L x i$N> %r
}
; run: @select_ult(x, y) == [a if unsigned(a, $N) < unsigned(b, $N) else b for a, b in zip(x, y)] for x, y in vector_pairs($L, integers($N))

define <$L x i$N> @select_uge(<$L x i$N> %a, <$L x i$N> %b) {
  %c = icmp uge <$L x i$N> %a, %b
  %r = select <$L x i1> %c, <$L x i$N> %a, <$L x i$N> %b
  ret <$L x i$N> %r
}
; run: @select_uge(x, y) == [a if unsigned(a, $N) >= unsigned(b, $N) else b for a, b in zip(x, y)] for x, y in vector_pairs($L, integers($N))

define <$L x i$N> @negate(<$L x i$N> %a) {
  %r = sub <$L x i$N> zeroinitializer, %a
  ret <$L x i$N> %r
}
; run: @negate(x) == [-a for a in x] for x, _ in vector_pairs($L, integers($N))

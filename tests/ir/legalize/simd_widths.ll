; stages: legalize
; each: L=2 N=8 W=64, L=4 N=8 W=32, L=16 N=8 W=32, L=8 N=16 W=32, L=4 N=32 W=64

;; Lanes of $N bits and of $W, whether they fill part of a register, one, or several.
define <$L x i$W> @widen(<$L x i$N> %a, <$L x i$N> %b) {
  %slot = alloca <$L x i$N>
  store <$L x i$N> %a, ptr %slot
  %x = load <$L x i$N>, ptr %slot
  %sum = add <$L x i$N> %x, %b
  %signed = sext <$L x i$N> %x to <$L x i$W>
  %unsigned = zext <$L x i$N> %sum to <$L x i$W>
  %r = sub <$L x i$W> %signed, %unsigned
  ret <$L x i$W> %r
}
; run: @widen(a, b) == tuple(x - unsigned(x + y, $N) for x, y in zip(a, b)) for a, b in vector_pairs($L, [0, -1, 5, -(2 ** ($N - 1))])

define <$L x i$N> @narrow(<$L x i$W> %a) {
  %slot = alloca <$L x i$N>
  %x = trunc <$L x i$W> %a to <$L x i$N>
  store <$L x i$N> %x, ptr %slot
  %r = load <$L x i$N>, ptr %slot
  ret <$L x i$N> %r
}
; run: @narrow(a) == tuple(signed(x, $N) for x in a) for a, _ in vector_pairs($L, integers($W), [0])

define <$L x i$N> @saturate(<$L x i$W> %a) {
  %low = call <$L x i$W> @llvm.smax(<$L x i$W> %a, <$L x i$W> zeroinitializer)
  %clamped = call <$L x i$W> @llvm.smin(<$L x i$W> %low, <$L x i$W> splat (i$W 255))
  %r = trunc nuw <$L x i$W> %clamped to <$L x i$N>
  ret <$L x i$N> %r
}
; run: @saturate(a) == tuple(clamp_unsigned(x, 8) for x in a) for a, _ in vector_pairs($L, [*integers($W), 200, 256], [0])

define <$L x i$N> @choose(<$L x i$W> %a, <$L x i$N> %b) {
  %x = trunc <$L x i$W> %a to <$L x i$N>
  %wide = icmp ugt <$L x i$W> %a, splat (i$W 6)
  %narrow = icmp ult <$L x i$N> %x, %b
  %both = select <$L x i1> %wide, <$L x i1> %narrow, <$L x i1> zeroinitializer
  %r = select <$L x i1> %both, <$L x i$N> %x, <$L x i$N> %b
  ret <$L x i$N> %r
}
; run: @choose(a, b) == tuple(x if unsigned(x, $W) > 6 and unsigned(x, $N) < unsigned(y, $N) else y for x, y in zip(a, b)) for a, b in vector_pairs($L, [3, -7, 100, 0], [-1, 4])

define <$L x i$N> @through_floats(<$L x i$N> %a) {
  %x = sitofp <$L x i$N> %a to <$L x double>
  %half = fmul <$L x double> %x, splat (double 0.5)
  %single = fptrunc <$L x double> %half to <$L x float>
  %double = fpext <$L x float> %single to <$L x double>
  %r = fptosi <$L x double> %double to <$L x i$N>
  ret <$L x i$N> %r
}
; run: @through_floats(a) == tuple(int(single(x / 2)) for x in a) for a, _ in vector_pairs($L, integers($N), [0])

define <$L x i$N> @divide(<$L x i$N> %a) {
  %x = udiv <$L x i$N> %a, splat (i$N 7)
  %y = sdiv <$L x i$N> %a, splat (i$N -3)
  %z = srem <$L x i$N> %a, splat (i$N 8)
  %sum = add <$L x i$N> %x, %y
  %r = add <$L x i$N> %sum, %z
  ret <$L x i$N> %r
}
; run: @divide(a) == tuple(unsigned(x, $N) // 7 + quotient(x, -3) + x - 8 * quotient(x, 8) for x in a) for a, _ in vector_pairs($L, integers($N), [0])

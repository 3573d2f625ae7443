; stages: legalize
; each: N=1, N=3, N=4, N=17

define <$N x i32> @mul(<$N x i32> %a, <$N x i32> %b) {
  %r = mul <$N x i32> %a, %b
  ret <$N x i32> %r
}
; run: @mul(tuple(range($N)), vector($N, -3)) == range(0, -3 * $N, -3)

define <$N x i32> @select(<$N x i1> %c, <$N x i32> %a, <$N x i32> %b) {
  %r = select <$N x i1> %c, <$N x i32> %a, <$N x i32> %b
  ret <$N x i32> %r
}
; run: @select(vector($N, True, False), vector($N, 1), vector($N, 2)) == vector($N, 1, 2)

define i32 @extract(<$N x i32> %a, i32 %i) {
  %r = extractelement <$N x i32> %a, i32 %i
  ret i32 %r
}
; run: @extract(tuple(range(10, 10 + $N)), i) == 10 + i for i in range($N)

define <$N x i32> @insert(<$N x i32> %a, i32 %i) {
  %r = insertelement <$N x i32> %a, i32 7, i32 %i
  ret <$N x i32> %r
}
; run: @insert(vector($N, 0), i) == [7 * (lane == i) for lane in range($N)] for i in range($N)

define <$N x i64> @widen(<$N x i8> %a) {
  %r = sext <$N x i8> %a to <$N x i64>
  ret <$N x i64> %r
}
; run: @widen(vector($N, -128, 5)) == vector($N, -128, 5)

define <$N x double> @to_floats(<$N x i32> %a) {
  %r = uitofp <$N x i32> %a to <$N x double>
  ret <$N x double> %r
}
; run: @to_floats(vector($N, -1, 5)) == vector($N, 2**32 - 1, 5)

define i$N @mask_bits(<$N x i32> %a) {
  %negative = icmp slt <$N x i32> %a, zeroinitializer
  %r = bitcast <$N x i1> %negative to i$N
  ret i$N %r
}
; run: @mask_bits(vector($N, -1, 0, 1)) == sum(1 << lane for lane in range(0, $N, 3))

define i32 @vector_reduce_add(<$N x i32> %a) {
  %r = call i32 @llvm.vector.reduce.add(<$N x i32> %a)
  ret i32 %r
}
; run: @vector_reduce_add(tuple(range(1, $N + 1))) == $N * ($N + 1) // 2

define i32 @vector_reduce_smin(<$N x i32> %a) {
  %r = call i32 @llvm.vector.reduce.smin(<$N x i32> %a)
  ret i32 %r
}
; run: @vector_reduce_smin(a) == min(a) for a in [vector($N, 4, 9, -2)]

define <$N x i32> @vector_reverse(<$N x i32> %a) {
  %r = call <$N x i32> @llvm.vector.reverse(<$N x i32> %a)
  ret <$N x i32> %r
}
; run: @vector_reverse(tuple(range($N))) == reversed(range($N))

define void @store(ptr %p, <$N x i32> %a) {
  store <$N x i32> %a, ptr %p, align 4
  ret void
}
; run: @store(i32[[9] * ($N + 1)], vector($N, 1)) leaves i32[[1] * $N + [9]]

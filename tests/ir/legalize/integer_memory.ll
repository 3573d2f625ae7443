;; An access touches its own bytes and no others.
; stages: legalize
; each: N=24, N=56, N=72, N=200

define void @store(ptr %p, i$N %a) {
  store i$N %a, ptr %p, align 1
  ret void
}
; run: @store(i8[[9] * ($N // 8 + 1)], -2) leaves i8[[-2] + [-1] * ($N // 8 - 1) + [9]]

define i$N @load(ptr %p) {
  %r = load i$N, ptr %p, align 1
  ret i$N %r
}
; run: @load(i8[data]) == int.from_bytes(data, "little") for data in [list(range(1, $N // 8 + 1))]

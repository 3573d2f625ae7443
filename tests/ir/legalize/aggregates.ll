; stages: legalize

%three = type { i32, i32, i32 }
%nested = type { i1, [2 x { i8, double }], i100, <3 x i16> }

define %three @turn(%three %s) noinline {
  %first = extractvalue %three %s, 0
  %r = insertvalue %three %s, i32 %first, 2
  ret %three %r
}

define %three @crosses_a_call(%three %s) {
  %r = call %three @turn(%three %s)
  ret %three %r
}
; run: @crosses_a_call((-1, 2, 3)) == (-1, 2, -1)

define %nested @set_inner(%nested %s, double %x) noinline {
  %r = insertvalue %nested %s, double %x, 1, 1, 1
  ret %nested %r
}

define %nested @nested_through_memory_and_a_call(%nested %s) {
  %slot = alloca %nested
  store volatile %nested %s, ptr %slot
  %loaded = load volatile %nested, ptr %slot
  %r = call %nested @set_inner(%nested %loaded, double -0.0)
  ret %nested %r
}
; run: @nested_through_memory_and_a_call((True, ((1, 2.5), (3, 4.5)), -(2**90), (5, 6, 7))) == (True, ((1, 2.5), (3, -0.0)), -(2**90), (5, 6, 7))

define [2 x i64] @select([2 x i64] %a, i1 %c) {
  %r = select i1 %c, [2 x i64] %a, [2 x i64] [i64 8, i64 9]
  ret [2 x i64] %r
}
; run: @select((1, 2), True) == (1, 2)
; run: @select((1, 2), False) == (8, 9)

define { i8, i128 } @phis_swap_at_once({ i8, i128 } %x, { i8, i128 } %y, i32 %turns) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %a = phi { i8, i128 } [ %x, %entry ], [ %b, %loop ]
  %b = phi { i8, i128 } [ %y, %entry ], [ %a, %loop ]
  %next = add i32 %i, 1
  %more = icmp ult i32 %i, %turns
  br i1 %more, label %loop, label %done
done:
  ret { i8, i128 } %a
}
; run: @phis_swap_at_once(*both, n) == both[n % 2] for both in [((1, 2**100), (3, -4))] for n in range(4)

define void @a_packed_struct_has_no_padding(ptr %p) {
  store <{ i8, i16 }> <{ i8 1, i16 770 }>, ptr %p, align 1
  ret void
}
; run: @a_packed_struct_has_no_padding(i8[9, 9, 9, 9]) leaves i8[1, 2, 3, 9]

define void @a_large_copy_and_clear(ptr %to, ptr %from) {
  %all = load [100 x i32], ptr %from
  store [100 x i32] %all, ptr %to
  store [100 x i32] zeroinitializer, ptr %from
  ret void
}
; run: @a_large_copy_and_clear(i32[[9] * 101], i32[[5] * 101]) leaves i32[[5] * 100 + [9]], i32[[0] * 100 + [5]]

define void @spoil(ptr sret(%three) %out, ptr byval(%three) %copy) noinline {
  store i32 0, ptr %copy
  call void @llvm.memcpy(ptr %out, ptr %copy, i64 12, i1 false)
  ret void
}

define void @byval_and_sret(ptr %out, ptr %p) {
  call void @spoil(ptr sret(%three) %out, ptr byval(%three) %p)
  ret void
}
; run: @byval_and_sret(i32[9, 9, 9], i32[1, 2, 3]) leaves i32[0, 2, 3], i32[1, 2, 3]

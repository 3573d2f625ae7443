; stages: legalize

define void @memmove(ptr %p, i8 %to, i8 %from, i8 %n) {
  %target = getelementptr i8, ptr %p, i8 %to
  %source = getelementptr i8, ptr %p, i8 %from
  call void @llvm.memmove(ptr %target, ptr %source, i8 %n, i1 false)
  ret void
}
; run: @memmove(i8[1, 2, 3, 4], 1, 0, 3) leaves i8[1, 1, 2, 3]
; run: @memmove(i8[1, 2, 3, 4], 0, 1, 3) leaves i8[2, 3, 4, 4]
; run: @memmove(i8[1, 2, 3, 4], 0, 1, 0)

define void @a_narrow_length_is_unsigned(ptr %p, i8 %n) {
  call void @llvm.memset(ptr %p, i8 7, i8 %n, i1 false)
  ret void
}
; run: @a_narrow_length_is_unsigned(i8[[0] * 201], 200) leaves i8[[7] * 200 + [0]]

define void @inline_copy(ptr %to, ptr %from) {
  call void @llvm.memcpy.inline(ptr %to, ptr %from, i32 3, i1 false)
  ret void
}
; run: @inline_copy(i8[0, 0, 0, 0], i8[1, 2, 3]) leaves i8[1, 2, 3, 0], i8[1, 2, 3]

define i32 @hints_change_nothing(i32 %x) {
  %slot = alloca i32
  call void @llvm.lifetime.start(ptr %slot)
  %positive = icmp sgt i32 %x, 0
  call void @llvm.assume(i1 %positive)
  %likely = call i32 @llvm.expect(i32 %x, i32 1)
  store i32 %likely, ptr %slot
  call void @llvm.prefetch(ptr %slot, i32 0, i32 3, i32 1)
  %r = load i32, ptr %slot
  call void @llvm.lifetime.end(ptr %slot)
  ret i32 %r
}
; run: @hints_change_nothing(5) == 5

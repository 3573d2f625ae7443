; passes: sroa

define i32 @fields_become_values(i1 %c, i32 %x) {
entry:
  %pair = alloca { i32, i32 }
  %second = getelementptr { i32, i32 }, ptr %pair, i32 0, i32 1
  store i32 %x, ptr %pair
  store i32 1, ptr %second
  br i1 %c, label %then, label %join
then:
  store i32 2, ptr %second
  br label %join
join:
  %a = load i32, ptr %pair
  %b = load i32, ptr %second
  %sum = add i32 %a, %b
  ret i32 %sum
}
; check: phi i32 [ 1, %entry ], [ 2, %then ]
; check: %sum = add i32 %x
; check-not: alloca
; run: @fields_become_values(True, 10) == 12
; run: @fields_become_values(False, 10) == 11

define i32 @volatile_slot_stays(i32 %x) {
  %slot = alloca i32
  store volatile i32 %x, ptr %slot
  %v = load i32, ptr %slot
  ret i32 %v
}
; unchanged
; run: @volatile_slot_stays(3) == 3

define i32 @read_as_another_type(float %x) {
  %slot = alloca float
  store float %x, ptr %slot
  %bits = load i32, ptr %slot
  ret i32 %bits
}
; check: bitcast float %x to i32
; check-not: alloca
; run: @read_as_another_type(1.0) == 0x3F800000

define i32 @a_fill_and_a_copy(ptr %p, i32 %x) {
  %slot = alloca [2 x i32]
  call void @llvm.memset.p0.i64(ptr %slot, i8 1, i64 8, i1 false)
  store i32 %x, ptr %slot
  %second = getelementptr i32, ptr %slot, i64 1
  %r = load i32, ptr %second
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %slot, i64 8, i1 false)
  ret i32 %r
}
; check-not: alloca
; check-not: call
; run: @a_fill_and_a_copy(i32[0, 0], 7) == 0x01010101 leaves i32[7, 0x01010101]

define i32 @a_slot_that_holds_a_slot(i32 %x) {
  %inner = alloca i32
  %outer = alloca ptr
  store ptr %inner, ptr %outer
  %address = load ptr, ptr %outer
  store i32 %x, ptr %address
  %r = load i32, ptr %inner
  ret i32 %r
}
; check: ret i32 %x
; check-not: alloca
; run: @a_slot_that_holds_a_slot(3) == 3

define void @fill(ptr %p) {
  store i32 9, ptr %p
  ret void
}

define i32 @an_escaping_slot_stays() {
  %slot = alloca i32
  store i32 1, ptr %slot
  call void @fill(ptr %slot)
  %r = load i32, ptr %slot
  ret i32 %r
}
; unchanged
; run: @an_escaping_slot_stays() == 9

define i32 @a_variable_index_stays(i64 %i) {
  %slot = alloca [2 x i32]
  store [2 x i32] [i32 4, i32 5], ptr %slot
  %cell = getelementptr i32, ptr %slot, i64 %i
  %r = load i32, ptr %cell
  ret i32 %r
}
; unchanged
; run: @a_variable_index_stays(1) == 5

;; The byte that was there may be poison, and the one that is copied is only undef.
define i8 @unwritten_bytes_are_copied_too(ptr %p) {
  %slot = alloca [2 x i8]
  store i8 7, ptr %slot
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %slot, i64 2, i1 false)
  %r = load i8, ptr %p
  %second = getelementptr i8, ptr %p, i64 1
  store i8 1, ptr %second
  ret i8 %r
}
; check: store i8 undef
; run: @unwritten_bytes_are_copied_too(i8[0, 0]) == 7 leaves i8[7, 1]

; passes: dse

define void @overwritten(ptr %p) {
  store i32 1, ptr %p
  store i32 2, ptr %p
  ret void
}
; check-not: store i32 1
; check: store i32 2
; run: @overwritten(i32[0]) leaves i32[2]

define i32 @read_between(ptr %p, ptr %q) {
  store i32 1, ptr %p
  %r = load i32, ptr %q
  store i32 2, ptr %p
  ret i32 %r
}
; unchanged
; run: @read_between(i32[0], i32[7]) == 7 leaves i32[2], i32[7]
; run: @read_between(p, p) == 1 leaves i32[2], i32[2] for p in [i32[0]]

define void @partly_overwritten(ptr %p) {
  store i16 257, ptr %p, align 1
  store i8 2, ptr %p
  ret void
}
; unchanged
; run: @partly_overwritten(i8[0, 0]) leaves i8[2, 1]

define void @covered_by_a_wider_store(ptr %p) {
  store i8 2, ptr %p
  store i16 257, ptr %p, align 1
  ret void
}
; check-not: store i8
; run: @covered_by_a_wider_store(i8[0, 0]) leaves i8[1, 1]

define i32 @stores_what_is_there(ptr %p) {
  %v = load i32, ptr %p
  store i32 %v, ptr %p
  ret i32 %v
}
; check-not: store
; run: @stores_what_is_there(i32[4]) == 4

define i32 @slot_before_the_return(i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  %v = load i32, ptr %slot
  store i32 0, ptr %slot
  ret i32 %v
}
; check: store i32 %x
; check-not: store i32 0
; run: @slot_before_the_return(6) == 6

define i32 @peek(ptr %p) {
  %v = load i32, ptr %p
  ret i32 %v
}

define i32 @a_call_reads_between(ptr %p) {
  store i32 1, ptr %p
  %r = call i32 @peek(ptr %p)
  store i32 2, ptr %p
  ret i32 %r
}
; unchanged
; run: @a_call_reads_between(i32[0]) == 1 leaves i32[2]

define void @volatile_stays(ptr %p) {
  store volatile i32 1, ptr %p
  store i32 2, ptr %p
  ret void
}
; unchanged
; run: @volatile_stays(i32[0]) leaves i32[2]

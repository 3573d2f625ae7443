;; Objects cross the calls whose signatures can't take hidden parameters, too.

@numbers = global [2 x i32] [i32 5, i32 6]

define internal i32 @variadic(ptr %p, i64 %i, ...) {
  %at = getelementptr i32, ptr %p, i64 %i
  %item = load i32, ptr %at
  ret i32 %item
}
define i32 @through_variadic(i64 %i) {
  %item = call i32 (ptr, i64, ...) @variadic(ptr @numbers, i64 %i, i32 0)
  ret i32 %item
}
; run: @through_variadic(1) == 6
; run: @through_variadic(2) traps "out of bounds"

define internal ptr @step(ptr %p, i64 %left) {
entry:
  %is_there = icmp eq i64 %left, 0
  br i1 %is_there, label %done, label %on
done:
  ret ptr %p
on:
  %next = getelementptr i32, ptr %p, i64 1
  %fewer = sub i64 %left, 1
  %found = musttail call ptr @step(ptr %next, i64 %fewer)
  ret ptr %found
}
define i32 @through_musttail(ptr %p, i64 %i) {
  %at = call ptr @step(ptr %p, i64 %i)
  %item = load i32, ptr %at
  ret i32 %item
}
; run: @through_musttail(i32[1, 2, 3], 2) == 3
; run: @through_musttail(i32[1, 2, 3], 3) traps "out of bounds"

define internal i32 @copied(ptr byval({ i64, ptr }) %pair) noinline {
  %i = load i64, ptr %pair
  %second = getelementptr i8, ptr %pair, i64 8
  %p = load ptr, ptr %second
  %at = getelementptr i32, ptr %p, i64 %i
  %item = load i32, ptr %at
  ret i32 %item
}
define i32 @through_byval(ptr %p, i64 %i) {
  %pair = alloca { i64, ptr }
  store i64 %i, ptr %pair
  %second = getelementptr i8, ptr %pair, i64 8
  store ptr %p, ptr %second
  %item = call i32 @copied(ptr byval({ i64, ptr }) %pair)
  ret i32 %item
}
; run: @through_byval(i32[1, 2], 1) == 2
; run: @through_byval(i32[1, 2], 2) traps "out of bounds"

;; An optimiser writes a small memcpy in this way.
@from = global ptr @numbers
@to = global ptr null
define i32 @through_a_copied_word(i64 %i) {
  %word = load volatile i64, ptr @from
  store volatile i64 %word, ptr @to
  %p = load volatile ptr, ptr @to
  %at = getelementptr i32, ptr %p, i64 %i
  %item = load i32, ptr %at
  ret i32 %item
}
; run: @through_a_copied_word(1) == 6
; run: @through_a_copied_word(2) traps "out of bounds"

declare ptr @malloc(i64)
declare ptr @calloc(i64, i64)
declare void @free(ptr)
@allocator = global { ptr, ptr } { ptr @malloc, ptr @free }
define i32 @through_an_allocator(i64 %i) {
  %both = load volatile { ptr, ptr }, ptr @allocator
  %allocate = extractvalue { ptr, ptr } %both, 0
  %release = extractvalue { ptr, ptr } %both, 1
  %p = call ptr %allocate(i64 8)
  %at = getelementptr i32, ptr %p, i64 %i
  store i32 3, ptr %at
  %item = load i32, ptr %at
  call void %release(ptr %p)
  ret i32 %item
}
; run: @through_an_allocator(1) == 3
; run: @through_an_allocator(2) traps "out of bounds"

;; A long fill or copy goes in parts, with a poll between them.
define i32 @long_copy(i64 %n, i64 %place) {
  %size = add i64 %n, 1
  %from = call ptr @calloc(i64 %size, i64 1)
  %to = call ptr @calloc(i64 %size, i64 1)
  %mark = getelementptr i8, ptr %from, i64 %place
  call void @llvm.memset.p0.i64(ptr %from, i8 1, i64 %n, i1 false)
  store i8 7, ptr %mark
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 %n, i1 false)
  %end = getelementptr i8, ptr %to, i64 %n
  %near_end = getelementptr i8, ptr %end, i64 -3
  %last = load i32, ptr %near_end, align 1
  call void @free(ptr %from)
  call void @free(ptr %to)
  ret i32 %last
}
; run: @long_copy(n, n - 2) == 0x00010701 for n in [3, 2**24 + 2]

;; A pointer keeps its object along a list, wherever in their objects the nodes lie.

declare ptr @calloc(i64, i64)
declare void @free(ptr)

;; A node is a number and then a link.
define internal i64 @walk(ptr %head) noinline {
entry:
  br label %test
test:
  %node = phi ptr [ %head, %entry ], [ %next, %body ]
  %sum = phi i64 [ 0, %entry ], [ %more, %body ]
  %goes_on = icmp ne ptr %node, null
  br i1 %goes_on, label %body, label %done
body:
  %number = load i64, ptr %node
  %more = add i64 %sum, %number
  %link = getelementptr i8, ptr %node, i64 8
  %next = load ptr, ptr %link
  br label %test
done:
  ret i64 %sum
}

define internal i64 @descend(ptr %node) noinline {
entry:
  %is_end = icmp eq ptr %node, null
  br i1 %is_end, label %end, label %body
body:
  %link = getelementptr i8, ptr %node, i64 8
  %next = load ptr, ptr %link
  %rest = call i64 @descend(ptr %next)
  %number = load i64, ptr %node
  %sum = add i64 %rest, %number
  ret i64 %sum
end:
  ret i64 0
}

define internal i64 @total(ptr %head, i1 %recurs) {
  br i1 %recurs, label %deep, label %flat
deep:
  %a = call i64 @descend(ptr %head)
  ret i64 %a
flat:
  %b = call i64 @walk(ptr %head)
  ret i64 %b
}

define internal void @fill(ptr %node, i64 %number, ptr %next) {
  store i64 %number, ptr %node
  %link = getelementptr i8, ptr %node, i64 8
  store ptr %next, ptr %link
  ret void
}

;; The middle node lies at `%place` in a block of `%size` bytes, and points `%past` bytes into the last.
define i64 @three(i64 %size, i64 %place, i64 %past, i1 %frees, i1 %recurs) {
entry:
  %first = alloca [2 x i64]
  %block = call ptr @calloc(i64 %size, i64 1)
  %middle = getelementptr i8, ptr %block, i64 %place
  %last = call ptr @calloc(i64 16, i64 1)
  %target = getelementptr i8, ptr %last, i64 %past
  call void @fill(ptr %first, i64 1, ptr %middle)
  call void @fill(ptr %middle, i64 2, ptr %target)
  call void @fill(ptr %last, i64 4, ptr null)
  br i1 %frees, label %free, label %sum
free:
  call void @free(ptr %last)
  br label %sum
sum:
  %total = call i64 @total(ptr %first, i1 %recurs)
  ret i64 %total
}
; run: @three(size, place, 0, 0, r) == 7 for size, place in [(16, 0), (64, 0), (64, 24), (72, 0), (800, 400)] for r in (0, 1)
; run: @three(size, place, 16, 0, r) traps "out of bounds" for size, place in [(16, 0), (64, 0), (64, 24), (72, 0), (800, 400)] for r in (0, 1)
; run: @three(size, place, 0, 1, r) traps "free" for size, place in [(16, 0), (64, 24), (800, 400)] for r in (0, 1)

;; A second load of a pointer is merged with the first only if no way to it writes or frees.
define i32 @twice(ptr %a, ptr %b, i64 %i, i8 %between) {
entry:
  %cell = call ptr @calloc(i64 8, i64 1)
  store ptr %a, ptr %cell
  %early = load ptr, ptr %cell
  %x = load i32, ptr %early
  switch i8 %between, label %join [ i8 1, label %write  i8 2, label %free ]
write:
  store ptr %b, ptr %cell
  br label %join
free:
  call void @free(ptr %cell)
  br label %join
join:
  %late = load ptr, ptr %cell
  %y = load i32, ptr %late
  %again = load ptr, ptr %cell
  %at = getelementptr i32, ptr %again, i64 %i
  %z = load i32, ptr %at
  %part = add i32 %x, %y
  %sum = add i32 %part, %z
  ret i32 %sum
}
; run: @twice(i32[1, 2], i32[10], 1, 0) == 4
; run: @twice(i32[1, 2], i32[10], 2, 0) traps "out of bounds"
; run: @twice(i32[1, 2], i32[10], 0, 1) == 21
; run: @twice(i32[1, 2], i32[10], 1, 1) traps "out of bounds"
; run: @twice(i32[1, 2], i32[10], 0, 2) traps "free"

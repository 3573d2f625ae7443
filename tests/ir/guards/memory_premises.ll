;; A load from one address comes before its loop only if that changes nothing: no result, and no trap.

define void @fill(ptr %p, ptr %count) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %n = load i32, ptr %count
  %goes_on = icmp slt i32 %i, %n
  br i1 %goes_on, label %body, label %done
body:
  %at = getelementptr inbounds i32, ptr %p, i32 %i
  store i32 1, ptr %at
  %next = add nsw i32 %i, 1
  br label %test
done:
  ret void
}
; run: @fill(i32[0, 0, 0], i32[2]) leaves i32[1, 1, 0], i32[2]
; run: @fill(i32[1, 1, 1], i32[4]) traps "out of bounds"

;; The loop overwrites its own bound.
define void @fill_over_count(ptr %p, i64 %place) {
  %count = getelementptr i32, ptr %p, i64 %place
  call void @fill(ptr %p, ptr %count)
  ret void
}
; run: @fill_over_count(i32[0, 0, 5, 0, 0], 2) leaves i32[1, 1, 1, 0, 0]
; run: @fill_over_count(i32[0, 0, 0, 0, 2], 4) leaves i32[1, 1, 0, 0, 2]
; run: @fill_over_count(i32[0, 0], 2) traps "out of bounds"

define internal i32 @sum_of_row(ptr %rows, i64 %row, i64 %n) {
entry:
  br label %test
test:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %sum = phi i32 [ 0, %entry ], [ %more, %body ]
  %goes_on = icmp slt i64 %i, %n
  br i1 %goes_on, label %body, label %done
body:
  %place = getelementptr inbounds ptr, ptr %rows, i64 %row
  %items = load ptr, ptr %place
  %at = getelementptr inbounds i32, ptr %items, i64 %i
  %item = load i32, ptr %at
  %more = add i32 %sum, %item
  %next = add nsw i64 %i, 1
  br label %test
done:
  ret i32 %sum
}

define i32 @rows(ptr %p, i64 %row, i64 %n) {
  %rows = alloca [2 x ptr]
  store ptr %p, ptr %rows
  %second = getelementptr ptr, ptr %rows, i64 1
  store ptr null, ptr %second
  %sum = call i32 @sum_of_row(ptr %rows, i64 %row, i64 %n)
  ret i32 %sum
}
; run: @rows(i32[1, 2, 4, 8, 16], 0, 5) == 31
; run: @rows(i32[1, 2, 4, 8, 16], 0, 6) traps "out of bounds"
; run: @rows(i32[1], 1, 1) traps "null"
; run: @rows(i32[1], 2, 1) traps "out of bounds"
; run: @rows(i32[1], row, 0) == 0 for row in [1, 2, 2**40]

;; Nothing is known of such a pointer's object, so only a turn may load from it.
define i32 @no_turn_and_no_object(i64 %address) {
  %rows = inttoptr i64 %address to ptr
  %sum = call i32 @sum_of_row(ptr %rows, i64 0, i64 0)
  ret i32 %sum
}
; run: @no_turn_and_no_object(address) == 0 for address in [8192, 2**55]

;; Each turn stores the pointer that the next one loads.
define internal void @step(ptr %from, ptr %to, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = load ptr, ptr %from
  store i32 7, ptr %at
  %further = getelementptr i32, ptr %at, i64 1
  store ptr %further, ptr %to
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @cursor(ptr %p, i64 %place) {
  %cursors = alloca [2 x ptr]
  store ptr %p, ptr %cursors
  %to = getelementptr ptr, ptr %cursors, i64 %place
  call void @step(ptr %cursors, ptr %to, i64 3)
  ret void
}
; run: @cursor(i32[0, 0, 0], 0) leaves i32[7, 7, 7]
; run: @cursor(i32[0, 0, 0], 1) leaves i32[7, 0, 0]

declare ptr @calloc(i64, i64)
declare void @free(ptr)

;; An index into a new block is compared with the count of whole elements that it has room for.
define i32 @field_of_a_new_block(i64 %bytes, i32 %index) {
entry:
  %block = call ptr @calloc(i64 %bytes, i64 1)
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %chosen = and i32 %index, %i
  %at = getelementptr [3 x i32], ptr %block, i32 %chosen, i32 1
  %item = load i32, ptr %at
  %next = add i32 %i, -1
  %more = icmp ne i32 %next, -2
  br i1 %more, label %loop, label %done
done:
  call void @free(ptr %block)
  ret i32 %item
}
; run: @field_of_a_new_block(bytes, index) == 0 for bytes, index in [(8, 0), (20, 1), (32, 2)]
; run: @field_of_a_new_block(bytes, index) traps "out of bounds" for bytes, index in [(7, 0), (19, 1), (31, 2), (32, -1)]

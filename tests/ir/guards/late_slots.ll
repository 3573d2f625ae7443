;; A slot outside the entry block becomes a value too, before the guards go in.

; stages: layout, promote

define void @fill(ptr %p, i64 %n) {
entry:
  br label %setup
setup:
  %counter = alloca i64
  store i64 0, ptr %counter
  br label %test
test:
  %i = load i64, ptr %counter
  %goes_on = icmp slt i64 %i, %n
  br i1 %goes_on, label %body, label %done
body:
  %copy = alloca i64
  store i64 %i, ptr %copy
  %index = load i64, ptr %copy
  %at = getelementptr i64, ptr %p, i64 %index
  store i64 %index, ptr %at
  %next = add i64 %i, 1
  store i64 %next, ptr %counter
  br label %test
done:
  ret void
}
; check-not: alloca
; run: @fill(i64[7, 7, 7], 2) leaves i64[0, 1, 7]
; run: @fill(i64[0, 1, 2], 4) traps "out of bounds"

;; Each turn has a slot of its own while an earlier one can be reached.
define i32 @first_of_two() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 1, %entry ], [ 2, %loop ]
  %earlier = phi ptr [ null, %entry ], [ %slot, %loop ]
  %slot = alloca i32
  store i32 %i, ptr %slot
  %again = icmp eq i32 %i, 1
  br i1 %again, label %loop, label %done
done:
  %value = load i32, ptr %earlier
  ret i32 %value
}
; run: @first_of_two() == 1

define i8 @past_the_end(i64 %i) {
entry:
  br label %later
later:
  %slot = alloca [4 x i8]
  store i32 0, ptr %slot, align 1
  %at = getelementptr i8, ptr %slot, i64 %i
  %value = load i8, ptr %at
  ret i8 %value
}
; run: @past_the_end(3) == 0
; run: @past_the_end(4) traps "out of bounds"

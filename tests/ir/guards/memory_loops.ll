;; A loop's range is tested once. If that fails, the turns before the bad one still run.

define void @fill(ptr %p, i64 %from, i64 %to) {
entry:
  br label %test
test:
  %i = phi i64 [ %from, %entry ], [ %next, %body ]
  %goes_on = icmp slt i64 %i, %to
  br i1 %goes_on, label %body, label %done
body:
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 7, ptr %at
  %next = add nsw i64 %i, 1
  br label %test
done:
  ret void
}
; run: @fill(i32[0, 0, 0], 1, 3) leaves i32[0, 7, 7]
; run: @fill(i32[0, 0, 0], 9, 9)
; run: @fill(i32[0, 0, 0], -1, 2) traps "out of bounds"
; run: @fill(i32[7, 7, 7], 0, 4) traps "out of bounds"
; run: @fill(i32[7, 7, 7], 0, 2**62 + 1) traps "out of bounds"

;; The count of turns is right only if the steps meet the end.
define i32 @pairs(ptr %p, i64 %bytes) mustprogress {
entry:
  %end = getelementptr inbounds i8, ptr %p, i64 %bytes
  br label %loop
loop:
  %at = phi ptr [ %p, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %more, %loop ]
  %item = load i32, ptr %at
  %more = add i32 %sum, %item
  %next = getelementptr inbounds i8, ptr %at, i64 8
  %is_last = icmp eq ptr %next, %end
  br i1 %is_last, label %done, label %loop
done:
  ret i32 %more
}
; run: @pairs(i32[1, 2, 3, 4], 16) == 4
; run: @pairs(i32[1, 2, 3, 4], 12) traps "out of bounds"

;; The inner count depends on the outer turn, and the last row is one too many if %n is 4.
define i32 @triangle(i32 %n) {
entry:
  %rows = alloca [3 x [3 x i32]]
  call void @llvm.memset.p0.i64(ptr %rows, i8 1, i64 36, i1 false)
  br label %outer
outer:
  %i = phi i32 [ 0, %entry ], [ %next_i, %latch ]
  %before = phi i32 [ 0, %entry ], [ %sum, %latch ]
  br label %inner
inner:
  %j = phi i32 [ %i, %outer ], [ %next_j, %body ]
  %sum = phi i32 [ %before, %outer ], [ %more, %body ]
  %goes_on = icmp slt i32 %j, %n
  br i1 %goes_on, label %body, label %latch
body:
  %at = getelementptr inbounds [3 x [3 x i32]], ptr %rows, i32 0, i32 %j, i32 %i
  %item = load i32, ptr %at
  %low = and i32 %item, 1
  %more = add i32 %sum, %low
  %next_j = add nsw i32 %j, 1
  br label %inner
latch:
  %next_i = add nsw i32 %i, 1
  %again = icmp slt i32 %next_i, 3
  br i1 %again, label %outer, label %done
done:
  ret i32 %sum
}
; run: @triangle(3) == 6
; run: @triangle(4) traps "out of bounds"

;; What a check has shown ends at a call that may free.
declare ptr @calloc(i64, i64)
declare void @free(ptr)
define internal void @drop(ptr %p, i1 %really) {
  %chosen = select i1 %really, ptr %p, ptr null
  call void @free(ptr %chosen)
  ret void
}
define i32 @freed_at_a_turn(i32 %fatal) {
entry:
  %p = call ptr @calloc(i64 1, i64 4)
  %first = load i32, ptr %p
  br label %loop
loop:
  %i = phi i32 [ %first, %entry ], [ %next, %loop ]
  %item = load i32, ptr %p
  %is_fatal = icmp eq i32 %i, %fatal
  call void @drop(ptr %p, i1 %is_fatal)
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, 5
  br i1 %again, label %loop, label %done
done:
  ret i32 %item
}
; run: @freed_at_a_turn(4) == 0
; run: @freed_at_a_turn(3) traps "free"

; passes: loop-unroll-partial

define i32 @it_is_forbidden(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %before = phi i32 [ 0, %entry ], [ %sum, %loop ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  %item = load i32, ptr %at
  %sum = add i32 %before, %item
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  ret i32 %sum
}
; unchanged

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.disable"}

define i32 @total(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %before = phi i32 [ 0, %entry ], [ %sum, %loop ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  %item = load i32, ptr %at
  %sum = add i32 %before, %item
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %sum
}
; check: load i32
; check: load i32
; check: load i32
; check: load i32
; check: add nuw i64 ... 4
; check: %item = load i32
; run: @total(i32[1, 2, 4, 8, 16, 32, 64, 128, 256, 512], n) == 2 ** max(n, 1) - 1 for n in range(-1, 11)

;; Each copy keeps the other exit.
define i64 @find(ptr %p, i64 %n, i32 %wanted) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  %item = load i32, ptr %at
  %is_it = icmp eq i32 %item, %wanted
  br i1 %is_it, label %done, label %latch
latch:
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  %found = phi i64 [ %i, %loop ], [ -1, %latch ]
  ret i64 %found
}
; check: add nuw i64 ... 4
; run: @find(i32[0, 1, 2, 3, 4, 5, 6, 7, 8, 9], n, k) == (k if k < n else -1) for n, k in pairs(range(1, 11))

;; The count has all the bits of its type, and the phis take each other's values.
define i32 @fibonacci(i8 %end) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %a = phi i32 [ 0, %entry ], [ %b, %loop ]
  %b = phi i32 [ 1, %entry ], [ %sum, %loop ]
  %sum = add i32 %a, %b
  %next = add i8 %i, 1
  %more = icmp ne i8 %next, %end
  br i1 %more, label %loop, label %done
done:
  ret i32 %b
}
; check: add nuw i8 ... 4
; run: @fibonacci(n) == [1, 1, 2, 3, 5, 8, 13, 21, 34, 55][n - 1] for n in range(1, 11)
; run: @fibonacci(0) == 141693817714056513234709965875411919657707794958199867

define i32 @a_division_takes_the_time(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %before = phi i32 [ 0, %entry ], [ %sum, %loop ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  %item = load i32, ptr %at
  %sum = udiv i32 100, %item
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %sum
}
; unchanged

;; A scan has no count but that of its check, which the copies then leave out.
define i64 @length(ptr %p, i64 %start, i64 %limit) {
entry:
  br label %loop
loop:
  %i = phi i64 [ %start, %entry ], [ %next, %body ]
  %is_outside = icmp uge i64 %i, %limit
  br i1 %is_outside, label %done, label %body
body:
  %at = getelementptr i8, ptr %p, i64 %i
  %item = load i8, ptr %at
  %next = add i64 %i, 2
  %more = icmp ne i8 %item, 0
  br i1 %more, label %loop, label %done
done:
  %found = phi i64 [ -1, %loop ], [ %i, %body ]
  ret i64 %found
}
; check: add nuw i64 ... 4
; run: @length(i8[[1] * 20 + [0]], start, limit) == (20 if limit > 20 else -1) for start in (0, 2, 12, 20) for limit in [*range(23), 2**62]
; run: @length(i8[[1] * 20], 1, limit) == -1 for limit in range(22)
; run: @length(i8[[1] * 20], start, 40) traps "out of bounds" for start in range(10)

; passes: loop-load-elim

define void @doubling(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 1, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  %earlier = getelementptr inbounds i32, ptr %at, i64 -1
  %before = load i32, ptr %earlier
  %twice = shl i32 %before, 1
  store i32 %twice, ptr %at
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; check: load i32
; check: phi i32 ... [ %twice, %loop ]
; check-not: %before = load
; run: @doubling(i32[3, 0, 0, 0, 0], 4) leaves i32[3, 6, 12, 24, 0]

;; Downwards, with the store before the load.
define i32 @shifting(ptr %p, i64 %last) {
entry:
  br label %loop
loop:
  %i = phi i64 [ %last, %entry ], [ %next, %loop ]
  %value = phi i32 [ 5, %entry ], [ %grown, %loop ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  %below = getelementptr inbounds i32, ptr %at, i64 -1
  store i32 %value, ptr %below
  %item = load i32, ptr %at
  %grown = add i32 %value, %item
  %next = add nsw i64 %i, -1
  %more = icmp sgt i64 %next, 0
  br i1 %more, label %loop, label %done
done:
  ret i32 %grown
}
; check-not: %item = load
; run: @shifting(i32[0, 0, 0, 1], 3) == 17 leaves i32[11, 6, 5, 1]

define void @two_turns_back(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 2, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  %earlier = getelementptr inbounds i32, ptr %at, i64 -2
  %before = load i32, ptr %earlier
  %twice = shl i32 %before, 1
  store i32 %twice, ptr %at
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; unchanged
; run: @two_turns_back(i32[1, 3, 0, 0], 4) leaves i32[1, 3, 2, 6]

define void @another_store_may_reach_it(ptr %p, ptr %q, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 1, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  %earlier = getelementptr inbounds i32, ptr %at, i64 -1
  %before = load i32, ptr %earlier
  %twice = shl i32 %before, 1
  store i32 %twice, ptr %at
  store i32 0, ptr %q
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; unchanged

define void @not_at_every_turn(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 1, %entry ], [ %next, %latch ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  %earlier = getelementptr inbounds i32, ptr %at, i64 -1
  %before = load i32, ptr %earlier
  %twice = shl i32 %before, 1
  %is_odd = trunc i64 %i to i1
  br i1 %is_odd, label %write, label %latch
write:
  store i32 %twice, ptr %at
  br label %latch
latch:
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; unchanged
; run: @not_at_every_turn(i32[1, 0, 5, 0], 4) leaves i32[1, 2, 5, 10]

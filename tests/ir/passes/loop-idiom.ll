; passes: loop-idiom

define void @fill(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 1, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 -1, ptr %at
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; check: call void @llvm.memset... i8 -1
; check-not: store
; run: @fill(i32[0, 0, 0, 0], 3) leaves i32[0, -1, -1, 0]
; run: @fill(i32[0, 0, 0, 0], -5) leaves i32[0, -1, 0, 0]

define void @fill_bytes(ptr %p, i64 %n, i8 %byte) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i8, ptr %p, i64 %i
  store i8 %byte, ptr %at
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; check: call void @llvm.memset... i8 %byte
; run: @fill_bytes(i8[0, 0, 0], 2, 9) leaves i8[9, 9, 0]

define void @copy(ptr noalias %p, ptr %q, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr inbounds i32, ptr %q, i64 %i
  %item = load i32, ptr %from
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 %item, ptr %at
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; check: call void @llvm.memcpy
; check-not: load
; run: @copy(i32[0, 0, 0], i32[1, 2, 3], 2) leaves i32[1, 2, 0], i32[1, 2, 3]

define void @they_may_overlap(ptr %p, ptr %q, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr inbounds i32, ptr %q, i64 %i
  %item = load i32, ptr %from
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 %item, ptr %at
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; unchanged

define void @the_bytes_differ(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 1, ptr %at
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; unchanged

define void @a_negative_zero(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  store float -0.0, ptr %at
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; unchanged

define void @it_leaves_gaps(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  store i16 0, ptr %at
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; unchanged

define i32 @it_reads_what_it_fills(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %before = phi i32 [ 0, %entry ], [ %sum, %loop ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  %item = load i32, ptr %at
  %sum = add i32 %before, %item
  store i32 0, ptr %at
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %sum
}
; unchanged
; run: @it_reads_what_it_fills(i32[1, 2], 2) == 3 leaves i32[0, 0]

define void @not_at_every_turn(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %is_odd = trunc i64 %i to i1
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  br i1 %is_odd, label %write, label %latch
write:
  store i32 0, ptr %at
  br label %latch
latch:
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; unchanged

define void @it_may_end_early(ptr %p, i64 %n, i1 %stops) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 0, ptr %at
  br i1 %stops, label %done, label %latch
latch:
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; unchanged

define void @there_is_no_library(ptr %p, i64 %n) "no-builtins" {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 0, ptr %at
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; unchanged

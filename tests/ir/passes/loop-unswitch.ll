; passes: loop-unswitch

define void @it_is_forbidden(ptr %p, i64 %n, i1 %writes) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  br i1 %writes, label %write, label %latch
write:
  store i32 7, ptr %at
  br label %latch
latch:
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  ret void
}
; unchanged

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unswitch.nontrivial.disable"}

define void @a_copy_for_each_way(ptr %p, i64 %n, i1 %writes) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  br i1 %writes, label %write, label %latch
write:
  store i32 7, ptr %at
  br label %latch
latch:
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; check: freeze i1 %writes
; check-not: br i1 %writes
; run: @a_copy_for_each_way(i32[0, 0, 0], 2, 1) leaves i32[7, 7, 0]
; run: @a_copy_for_each_way(i32[0, 0, 0], 2, 0)

;; Each copy gives the result, and the second loop's condition is a result of the first.
define i32 @two_loops(i32 %x, i1 %adds) {
entry:
  br label %first
first:
  %i = phi i32 [ 0, %entry ], [ %next_i, %first_latch ]
  %a = phi i32 [ %x, %entry ], [ %next_a, %first_latch ]
  br i1 %adds, label %add, label %first_latch
add:
  %sum = add i32 %a, 5
  br label %first_latch
first_latch:
  %next_a = phi i32 [ %sum, %add ], [ %a, %first ]
  %is_odd = trunc i32 %next_a to i1
  %next_i = add i32 %i, 1
  %more = icmp ult i32 %next_i, 3
  br i1 %more, label %first, label %second
second:
  %j = phi i32 [ 0, %first_latch ], [ %next_j, %second_latch ]
  %b = phi i32 [ %next_a, %first_latch ], [ %next_b, %second_latch ]
  br i1 %is_odd, label %double, label %second_latch
double:
  %twice = shl i32 %b, 1
  br label %second_latch
second_latch:
  %next_b = phi i32 [ %twice, %double ], [ %b, %second ]
  %next_j = add i32 %j, 1
  %again = icmp ult i32 %next_j, 2
  br i1 %again, label %second, label %done
done:
  ret i32 %next_b
}
; check-not: br i1 %adds
; check-not: br i1 %is_odd
; run: @two_loops(x, c) == (x + 15 * c) * (4 if (x + 15 * c) % 2 else 1) for x, c in pairs([0, 1])

;; The exits are tested at once. If one is to be taken, the turn still runs up to it.
define void @exits_share_a_copy(ptr %p, i64 %n, i1 %stops, i1 %goes) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 1, ptr %at
  br i1 %stops, label %done, label %middle
middle:
  store i32 2, ptr %at
  br i1 %goes, label %latch, label %done
latch:
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; check: freeze i1 %stops
; check: freeze i1 %goes
; check: and i1
; run: @exits_share_a_copy(i32[0, 0], 2, 0, 1) leaves i32[2, 2]
; run: @exits_share_a_copy(i32[0, 0], 2, 1, 1) leaves i32[1, 0]
; run: @exits_share_a_copy(i32[0, 0], 2, 0, 0) leaves i32[2, 0]

define void @one_exit_is_not_worth_a_copy(ptr %p, i64 %n, i1 %stops) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 1, ptr %at
  br i1 %stops, label %done, label %latch
latch:
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; unchanged
; run: @one_exit_is_not_worth_a_copy(i32[0, 0], 2, 1) leaves i32[1, 0]

define void @a_condition_that_changes(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %is_odd = trunc i64 %i to i1
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  br i1 %is_odd, label %write, label %latch
write:
  store i32 7, ptr %at
  br label %latch
latch:
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; unchanged
; run: @a_condition_that_changes(i32[0, 0, 0], 3) leaves i32[0, 7, 0]

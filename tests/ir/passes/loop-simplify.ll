; passes: loop-simplify

define void @gains_a_preheader_and_one_latch(i1 %a, i1 %b, i1 %c) {
entry:
  br i1 %a, label %loop, label %done
loop:
  br i1 %b, label %loop, label %other
other:
  br i1 %c, label %loop, label %done
done:
  ret void
}
; check: br i1 %a, label %0, label %done
; check: br i1 %b, label %1, label %other
; check: br i1 %c, label %1, label %2
; run: @gains_a_preheader_and_one_latch(a, False, False) for a in (False, True)

define i32 @phis_follow_their_edges(i1 %c, i32 %n) {
entry:
  br i1 %c, label %loop, label %side
side:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ 1, %side ], [ %next, %loop ]
  %next = add i32 %i, 2
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %next
}
; check: phi i32 ...[ 1, %side ]
; check: loop:
; run: @phis_follow_their_edges(True, 5) == 6
; run: @phis_follow_their_edges(False, 5) == 5

define i32 @a_cycle_with_two_entries_is_no_loop(i1 %c) {
entry:
  br i1 %c, label %left, label %right
left:
  %a = phi i32 [ 0, %entry ], [ %next, %right ]
  br label %right
right:
  %b = phi i32 [ 1, %entry ], [ %a, %left ]
  %next = add i32 %b, 2
  %more = icmp slt i32 %next, 5
  br i1 %more, label %left, label %done
done:
  ret i32 %next
}
; unchanged
; run: @a_cycle_with_two_entries_is_no_loop(True) == 6
; run: @a_cycle_with_two_entries_is_no_loop(False) == 5

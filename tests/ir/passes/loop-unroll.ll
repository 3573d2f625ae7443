; passes: loop-unroll

define void @three_turns(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, 3
  br i1 %more, label %loop, label %done
done:
  ret void
}
; check: store volatile i32 %i
; check: store volatile i32 %next
; check: store volatile
; check: br label %done
; check-not: [ %next, %loop ]
; run: @three_turns(i32[0]) leaves i32[2]

define i32 @the_last_copy_gives_the_result(i32 %x) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %power = phi i32 [ 1, %entry ], [ %grown, %loop ]
  %grown = mul i32 %power, %x
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, 16
  br i1 %more, label %loop, label %done
done:
  ret i32 %grown
}
; check-not: [ %next, %loop ]
; run: @the_last_copy_gives_the_result(3) == 3**16

define i32 @an_early_exit_hides_the_count(i32 %limit) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %square = mul i32 %i, %i
  %over = icmp sgt i32 %square, %limit
  br i1 %over, label %done, label %latch
latch:
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, 4
  br i1 %more, label %loop, label %done
done:
  ret i32 %square
}
; unchanged
; run: @an_early_exit_hides_the_count(2) == 4
; run: @an_early_exit_hides_the_count(100) == 9

define void @too_many_turns(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, 17
  br i1 %more, label %loop, label %done
done:
  ret void
}
; unchanged
; run: @too_many_turns(i32[0]) leaves i32[16]

define void @an_unknown_count(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; unchanged
; run: @an_unknown_count(i32[0], 3) leaves i32[2]

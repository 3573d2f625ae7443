; passes: loop-unroll
; proved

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

define i32 @each_copy_keeps_an_early_exit(i32 %limit) {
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
; check-not: [ %next, %latch ]
; run: @each_copy_keeps_an_early_exit(2) == 4
; run: @each_copy_keeps_an_early_exit(100) == 9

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

define i32 @a_nest(i32 %x) {
entry:
  br label %outer
outer:
  %i = phi i32 [ 0, %entry ], [ %next_i, %latch ]
  %before = phi i32 [ %x, %entry ], [ %grown, %latch ]
  br label %inner
inner:
  %j = phi i32 [ 0, %outer ], [ %next_j, %inner ]
  %value = phi i32 [ %before, %outer ], [ %grown, %inner ]
  %twice = shl i32 %value, 1
  %grown = add i32 %twice, %i
  %next_j = add i32 %j, 1
  %more = icmp ult i32 %next_j, 2
  br i1 %more, label %inner, label %latch
latch:
  %next_i = add i32 %i, 1
  %again = icmp ult i32 %next_i, 3
  br i1 %again, label %outer, label %done
done:
  ret i32 %grown
}
; check-not: [ %next_j,
; check-not: [ %next_i,
; run: @a_nest(x) == 64 * x + 18 for x in integers(32)

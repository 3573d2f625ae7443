; passes: loop-deletion

define i32 @idle(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %n
}
; check-not: loop:
; check: ret i32 %n
; run: @idle(7) == 7

define void @endless_stays() {
entry:
  br label %loop
loop:
  br label %loop
}
; unchanged

define void @one_turn_is_no_loop(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 5, %entry ], [ %next, %loop ]
  store i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, 6
  br i1 %more, label %loop, label %done
done:
  ret void
}
; check: store
; check-not: br i1 %more, label %loop
; run: @one_turn_is_no_loop(i32[0]) leaves i32[5]

define void @an_effect_stays(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; unchanged
; run: @an_effect_stays(i32[0], 4) leaves i32[3]

define i32 @a_result_stays(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %power = phi i32 [ 1, %entry ], [ %tripled, %loop ]
  %tripled = mul i32 %power, 3
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %tripled
}
; unchanged
; run: @a_result_stays(4) == 81

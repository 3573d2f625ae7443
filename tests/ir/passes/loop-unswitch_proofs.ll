; passes: loop-unswitch
; proved

;; The condition may be poison where the loop never comes to ask it.
define i8 @either(i8 noundef %x, i8 noundef %skips, i1 %adds) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %latch ]
  %value = phi i8 [ %x, %entry ], [ %new, %latch ]
  %is_skipped = icmp ult i8 %i, %skips
  br i1 %is_skipped, label %latch, label %choose
choose:
  br i1 %adds, label %add, label %double
add:
  %sum = add i8 %value, %i
  br label %latch
double:
  %twice = shl i8 %value, 1
  br label %latch
latch:
  %new = phi i8 [ %value, %loop ], [ %sum, %add ], [ %twice, %double ]
  %next = add i8 %i, 1
  %more = icmp ult i8 %next, 3
  br i1 %more, label %loop, label %done
done:
  ret i8 %new
}
; check: freeze i1 %adds
; run: @either(5, 1, 1) == 8
; run: @either(5, 1, 0) == 20

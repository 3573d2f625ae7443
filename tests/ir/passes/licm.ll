; passes: licm

define void @invariant_leaves(ptr %p, i32 %n, i32 %x) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %square = mul i32 %x, %x
  store volatile i32 %square, ptr %p
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; check: %square = mul i32 %x, %x
; check: loop:
; check: store volatile i32 %square
; check: done:
; run: @invariant_leaves(i32[0], 3, 5) leaves i32[25]

define void @a_cell_lives_in_a_register(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %old = load i32, ptr %p
  %new = add i32 %old, %i
  store i32 %new, ptr %p
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; check: load i32, ptr %p
; check: loop:
; check: done:
; check: store i32 ..., ptr %p
; run: @a_cell_lives_in_a_register(i32[100], 5) leaves i32[110]

define void @a_load_that_may_alias_stays(ptr %p, ptr %q, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %old = load i32, ptr %p
  %new = add i32 %old, 1
  store i32 %new, ptr %q
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; unchanged
; run: @a_load_that_may_alias_stays(p, p, 4) leaves i32[4], i32[4] for p in [i32[0]]

define i32 @what_may_trap_stays_behind_its_test(ptr %p, i32 %d, i1 %safe) {
entry:
  br label %loop
loop:
  %total = phi i32 [ 0, %entry ], [ %sum, %latch ]
  br i1 %safe, label %risky, label %latch
risky:
  %v = load i32, ptr %p
  %q = udiv i32 100, %d
  %both = add i32 %v, %q
  br label %latch
latch:
  %step = phi i32 [ 30, %loop ], [ %both, %risky ]
  %sum = add i32 %total, %step
  %more = icmp ult i32 %sum, 50
  br i1 %more, label %loop, label %done
done:
  ret i32 %sum
}
; unchanged
; run: @what_may_trap_stays_behind_its_test(None, 0, False) == 60
; run: @what_may_trap_stays_behind_its_test(i32[1], 4, True) == 52

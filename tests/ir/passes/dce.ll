; passes: dce

define void @only_effects_stay(ptr %p, i32 %x) {
  %a = add i32 %x, 1
  %b = mul i32 %a, %a
  %plain = load i32, ptr %p
  %kept = load volatile i32, ptr %p
  ret void
}
; check: %kept = load volatile
; check-not: add
; check-not: mul
; check-not: %plain
; run: @only_effects_stay(i32[5], 1)

define i32 @dead_cycle(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %idle = phi i32 [ 1, %entry ], [ %tripled, %loop ]
  %tripled = mul i32 %idle, 3
  %next = add i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %next
}
; check-not: %idle
; check-not: %tripled
; run: @dead_cycle(4) == 4

define i32 @pure(i32 %x) memory(none) nounwind willreturn {
  ret i32 %x
}

define i32 @may_not_return(i32 %x) memory(none) nounwind {
  ret i32 %x
}

define i32 @writes(ptr %p) {
  store i32 9, ptr %p
  ret i32 0
}

define void @only_a_pure_call_goes(ptr %p) {
  %a = call i32 @pure(i32 1)
  %b = call i32 @may_not_return(i32 1)
  %c = call i32 @writes(ptr %p)
  ret void
}
; check-not: @pure
; check: @may_not_return
; check: @writes
; run: @only_a_pure_call_goes(i32[0]) leaves i32[9]

define void @atomics_stay(ptr %p) {
  %seen = load atomic i32, ptr %p acquire, align 4
  %old = atomicrmw add ptr %p, i32 2 monotonic
  fence seq_cst
  ret void
}
; unchanged
; run: @atomics_stay(i32[1]) leaves i32[3]

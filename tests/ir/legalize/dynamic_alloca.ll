define i32 @two_do_not_overlap(i32 %n) {
  %a = alloca i8, i32 %n
  %b = alloca i8, i32 %n
  call void @llvm.memset(ptr %a, i8 1, i32 %n, i1 true)
  call void @llvm.memset(ptr %b, i8 2, i32 %n, i1 true)
  %last = sub i32 %n, 1
  %end = getelementptr i8, ptr %a, i32 %last
  %x = load volatile i8, ptr %a
  %y = load volatile i8, ptr %end
  %sum = add i8 %x, %y
  %r = zext i8 %sum to i32
  ret i32 %r
}
; run: @two_do_not_overlap(n) == 2 for n in (1, 17, 100000)

define i64 @aligned(i32 %n) {
  %odd = alloca i8, i32 %n
  store volatile i8 0, ptr %odd
  %p = alloca i8, i32 %n, align 256
  %slot = alloca ptr
  store volatile ptr %p, ptr %slot
  %hidden = load volatile ptr, ptr %slot
  %address = ptrtoint ptr %hidden to i64
  %r = and i64 %address, 255
  ret i64 %r
}
; run: @aligned(n) == 0 for n in (1, 3, 300)

;; The cell of the turn before still holds its own number.
define i32 @each_turn_has_its_own(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %previous = phi ptr [ null, %entry ], [ %cell, %loop ]
  %cell = alloca i32
  store i32 %i, ptr %cell
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  %r = load i32, ptr %previous
  ret i32 %r
}
; run: @each_turn_has_its_own(5) == 3

;; Without the restores, these turns would take more than any engine's stack.
define i32 @restoring_frees(i32 %turns, i32 %size) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %mark = call ptr @llvm.stacksave()
  %p = alloca i8, i32 %size
  store volatile i8 1, ptr %p
  call void @llvm.stackrestore(ptr %mark)
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %turns
  br i1 %more, label %loop, label %done
done:
  ret i32 %next
}
; run: @restoring_frees(300, 2**22) == 300

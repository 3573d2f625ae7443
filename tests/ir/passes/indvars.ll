; passes: indvars

define i32 @exit_value(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %total = phi i32 [ 0, %entry ], [ %grown, %loop ]
  %grown = add i32 %total, 3
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %grown
}
; check: freeze i32 %n
; check: @llvm.smax.i32(..., i32 1)
; check: mul i32 ..., 3
; check: loop:
; check: %next = add nuw nsw i32 %i, 1
; check-not: %grown
; run: @exit_value(n) == 3 * max(n, 1) for n in (-4, 0, 1, 2, 50)

define void @widened(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %wide = sext i32 %i to i64
  %cell = getelementptr i8, ptr %p, i64 %wide
  store i8 0, ptr %cell
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; check: sext i32 %n to i64
; check: phi i64
; check: add nsw i64
; check: icmp slt i64
; check-not: phi i32
; check-not: %wide
; run: @widened(i8[7, 7, 7], 2) leaves i8[0, 0, 7]
; run: @widened(i8[7, 7, 7], -1) leaves i8[0, 7, 7]

define void @settled_comparison(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %inside = icmp slt i32 %i, 100
  %v = select i1 %inside, i32 %i, i32 -1
  store i32 %v, ptr %p
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, 10
  br i1 %more, label %loop, label %done
done:
  ret void
}
; check-not: %inside
; run: @settled_comparison(i32[0]) leaves i32[9]

define void @a_counter_that_wraps_stays_narrow(ptr %p, i8 %from, i8 %to) {
entry:
  br label %loop
loop:
  %i = phi i8 [ %from, %entry ], [ %next, %loop ]
  %wide = sext i8 %i to i64
  store i64 %wide, ptr %p
  %next = add i8 %i, 1
  %more = icmp ne i8 %next, %to
  br i1 %more, label %loop, label %done
done:
  ret void
}
; unchanged
; run: @a_counter_that_wraps_stays_narrow(i64[0], 126, -126) leaves i64[-127]

define void @a_dividend_that_is_never_negative(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %rest = srem i64 %i, 3
  %less = add nsw i64 %i, -2
  %third = sdiv i64 %less, 3
  %sum = add i64 %rest, %third
  store volatile i64 %sum, ptr %p
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; check: urem i64 %i, 3
; check: sdiv i64 %less, 3
; run: @a_dividend_that_is_never_negative(i64[9], 1) leaves i64[0]
; run: @a_dividend_that_is_never_negative(i64[9], 6) leaves i64[3]

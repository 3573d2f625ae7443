; passes: loop-reduce

define void @multiply_to_add(ptr %p, i64 %n, i64 %stride) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %offset = mul i64 %i, %stride
  %cell = getelementptr double, ptr %p, i64 %offset
  store double 0.0, ptr %cell
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; check: freeze ptr %p
; check: freeze i64 %stride
; check: mul i64 ..., 8
; check: loop:
; check: phi ptr
; check: getelementptr i8
; check-not: %offset
; run: @multiply_to_add(f64[1, 2, 3, 4, 5], 3, 2) leaves f64[0, 2, 0, 4, 0]
; run: @multiply_to_add(f64[1, 2], 3, 0) leaves f64[0, 2]

define void @a_scaled_index_is_free(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %cell = getelementptr i32, ptr %p, i64 %i
  store i32 0, ptr %cell
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; unchanged
; run: @a_scaled_index_is_free(i32[1, 2, 3], 2) leaves i32[0, 0, 3]

define void @a_square_has_no_fixed_step(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %offset = mul i64 %i, %i
  %cell = getelementptr i32, ptr %p, i64 %offset
  store i32 0, ptr %cell
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; unchanged
; run: @a_square_has_no_fixed_step(i32[1, 2, 3, 4, 5], 3) leaves i32[0, 0, 3, 4, 0]

define void @a_row_is_added_before_the_loop(ptr %p, i64 %row, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %index = add i64 %row, %i
  %right = add i64 %index, 1
  %from = getelementptr inbounds i32, ptr %p, i64 %right
  %item = load i32, ptr %from
  %at = getelementptr inbounds i32, ptr %p, i64 %index
  store i32 %item, ptr %at
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; check: getelementptr i32, ptr %p, i64 %row
; check: loop:
; check-not: add i64 %row, %i
; run: @a_row_is_added_before_the_loop(i32[1, 2, 3, 4], 1, 2) leaves i32[1, 3, 4, 4]

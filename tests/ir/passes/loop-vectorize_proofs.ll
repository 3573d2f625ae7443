; passes: loop-vectorize
; proved

define void @in_place(ptr noundef %a, i64 noundef %k) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i64, ptr %a, i64 %i
  %x = load i64, ptr %at
  %y = xor i64 %x, %k
  store i64 %y, ptr %at
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, 5
  br i1 %more, label %loop, label %done
done:
  ret void
}
; check: store <2 x i64>
; run: @in_place(i64[0, 1, 2, 3, 4], 1) leaves i64[1, 0, 3, 2, 5]

define i32 @last_bit(i32 noundef %mask, i32 noundef %start) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %before = phi i32 [ %start, %entry ], [ %last, %loop ]
  %common = and i32 %i, %mask
  %is_it = icmp eq i32 %common, 2
  %last = select i1 %is_it, i32 %i, i32 %before
  %next = add nuw i32 %i, 1
  %more = icmp ult i32 %next, 9
  br i1 %more, label %loop, label %done
done:
  ret i32 %last
}
; check: select <4 x i1>
; run: @last_bit(mask, -1) == max([-1] + [it for it in range(9) if it & mask == 2]) for mask in range(16)

; passes: loop-vectorize

define void @scale(ptr %out, ptr %a, float %k, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr float, ptr %a, i64 %i
  %x = load float, ptr %x.at
  %y = fmul float %x, %k
  %to = getelementptr float, ptr %out, i64 %i
  store float %y, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; check: ptrtoint
; check: fmul <4 x float>
; check: store <4 x float>
; check: loop:
; run: @scale(f32[[0] * n], f32[[*range(n)]], 0.5, n) leaves f32[[x / 2 for x in range(n)]], f32[[*range(n)]] for n in (1, 15, 16, 17, 35)

define void @shifted_copy(ptr %p, i64 %from, i64 %into, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %j = add i64 %i, %from
  %k = add i64 %i, %into
  %x.at = getelementptr i32, ptr %p, i64 %j
  %x = load i32, ptr %x.at
  %y = add i32 %x, 100
  %to = getelementptr i32, ptr %p, i64 %k
  store i32 %y, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; check: store <4 x i32>
; run: @shifted_copy(i32[[*range(40)]], 0, d, 32) leaves i32[[j % d + j // d * 100 if j < 32 + d else j for j in range(40)]] for d in (1, 3, 4, 5)
; run: @shifted_copy(i32[[*range(40)]], d, 0, 32) leaves i32[[j + d + 100 if j < 32 else j for j in range(40)]] for d in (0, 1, 4)

define void @stencil(ptr noalias %out, ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %j = add i64 %i, 2
  %x.at = getelementptr double, ptr %a, i64 %i
  %x = load double, ptr %x.at
  %y.at = getelementptr double, ptr %a, i64 %j
  %y = load double, ptr %y.at
  %z = fsub double %y, %x
  %to = getelementptr double, ptr %out, i64 %i
  store double %z, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; check: fsub <2 x double>
; run: @stencil(f64[[0] * 19], f64[[j * j for j in range(21)]], 19) leaves f64[[4 * j + 4 for j in range(19)]], f64[[j * j for j in range(21)]]

define void @strided(ptr %p, i64 %stride, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %offset = mul i64 %i, %stride
  %at = getelementptr i8, ptr %p, i64 %offset
  %x = load i32, ptr %at, align 1
  %y = sub i32 0, %x
  store i32 %y, ptr %at, align 1
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; check: icmp eq i64 ..., 4
; check: sub <4 x i32>
; run: @strided(i32[[*range(40)]], 4 * s, 20) leaves i32[[-j if j % s == 0 and j < 20 * s else j for j in range(40)]] for s in (1, 2)

define i64 @index_check(ptr %p, i64 %size, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %inside = icmp ult i64 %i, %size
  br i1 %inside, label %body, label %fault
body:
  %x = trunc i64 %i to i16
  %to = getelementptr i16, ptr %p, i64 %i
  store i16 %x, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i64 -1
fault:
  ret i64 %i
}
; check: store <8 x i16>
; run: @index_check(i16[[0] * size], size, 50) == size leaves i16[[*range(size)]] for size in (1, 32, 41, 49)
; run: @index_check(i16[[0] * n], n, n) == -1 leaves i16[[*range(n)]] for n in (32, 43)

define void @branches(ptr %out, ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %join ]
  %x.at = getelementptr i32, ptr %a, i64 %i
  %x = load i32, ptr %x.at
  %low = icmp slt i32 %x, 0
  br i1 %low, label %negative, label %positive
negative:
  %to = getelementptr i32, ptr %out, i64 %i
  store i32 0, ptr %to
  br label %join
positive:
  %y = mul nsw i32 %x, 3
  %same = getelementptr i32, ptr %out, i64 %i
  store i32 %y, ptr %same
  br label %join
join:
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; check: select <4 x i1>
; check: store <4 x i32>
; run: @branches(i32[[7] * 20], i32[[5, -2**31] * 10], 20) leaves i32[[15, 0] * 10], i32[[5, -2**31] * 10]

define void @conditional_store(ptr %out, ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %join ]
  %x.at = getelementptr float, ptr %a, i64 %i
  %x = load float, ptr %x.at
  %big = fcmp ogt float %x, 1.0
  br i1 %big, label %then, label %join
then:
  %y = call float @llvm.sqrt.f32(float %x)
  %z = fdiv float 1.0, %y
  %w = fdiv float %z, %x
  %to = getelementptr float, ptr %out, i64 %i
  store float %w, ptr %to
  br label %join
join:
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; check: call void @llvm.masked.store
; run: @conditional_store(f32[[7] * 17], f32[[4, 0] * 9 + [0] * 14], 32) leaves f32[[0.125, 7] * 8 + [0.125]], f32[[4, 0] * 9 + [0] * 14]

define void @weighted_bytes(ptr %out, ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr i8, ptr %a, i64 %i
  %x = load i8, ptr %x.at
  %y.at = getelementptr i8, ptr %b, i64 %i
  %y = load i8, ptr %y.at
  %p = zext i8 %x to i32
  %q = zext i8 %y to i32
  %u = mul i32 %p, 77
  %v = mul i32 %q, 179
  %s = add i32 %u, %v
  %r = lshr i32 %s, 8
  %byte = trunc i32 %r to i8
  %to = getelementptr i8, ptr %out, i64 %i
  store i8 %byte, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; check: mul <16 x i16>
; run: @weighted_bytes(i8[[0] * 40], a, b, 40) leaves i8[[signed((77 * x + 179 * y) >> 8, 8) for x, y in zip(bytes(a), bytes(b))]], a, b for a, b in [(i8[[signed(37 * j, 8) for j in range(40)]], i8[[signed(91 * j, 8) for j in range(40)]])]

define void @saturating_bytes(ptr %out, ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr i8, ptr %a, i64 %i
  %x = load i8, ptr %x.at
  %y.at = getelementptr i8, ptr %b, i64 %i
  %y = load i8, ptr %y.at
  %p = zext i8 %x to i32
  %q = zext i8 %y to i32
  %s = add i32 %p, %q
  %over = icmp sgt i32 %s, 255
  %r = select i1 %over, i32 255, i32 %s
  %byte = trunc i32 %r to i8
  %to = getelementptr i8, ptr %out, i64 %i
  store i8 %byte, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; check: @llvm.uadd.sat.v16i8
; run: @saturating_bytes(i8[[0] * 40], a, b, 40) leaves i8[[signed(min(x + y, 255), 8) for x, y in zip(bytes(a), bytes(b))]], a, b for a, b in [(i8[[signed(37 * j, 8) for j in range(40)]], i8[[signed(91 * j, 8) for j in range(40)]])]

define void @clamp_that_is_no_saturation(ptr %out, ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr i8, ptr %a, i64 %i
  %x = load i8, ptr %x.at
  %y.at = getelementptr i8, ptr %b, i64 %i
  %y = load i8, ptr %y.at
  %p = zext i8 %x to i32
  %q = zext i8 %y to i32
  %s = sub i32 %p, %q
  %r = call i32 @llvm.smax.i32(i32 %s, i32 1)
  %byte = trunc i32 %r to i8
  %to = getelementptr i8, ptr %out, i64 %i
  store i8 %byte, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; check: @llvm.smax.v16i16
; run: @clamp_that_is_no_saturation(i8[[0] * 40], a, b, 40) leaves i8[[signed(max(x - y, 1), 8) for x, y in zip(bytes(a), bytes(b))]], a, b for a, b in [(i8[[signed(37 * j, 8) for j in range(40)]], i8[[signed(91 * j, 8) for j in range(40)]])]

define void @average_of_bytes(ptr %out, ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr i8, ptr %a, i64 %i
  %x = load i8, ptr %x.at
  %y.at = getelementptr i8, ptr %b, i64 %i
  %y = load i8, ptr %y.at
  %p = zext i8 %x to i32
  %q = zext i8 %y to i32
  %s = add i32 %p, %q
  %t = add i32 %s, 1
  %r = ashr i32 %t, 1
  %byte = trunc i32 %r to i8
  %to = getelementptr i8, ptr %out, i64 %i
  store i8 %byte, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; check: lshr <16 x i8>
; run: @average_of_bytes(i8[[0] * 40], a, b, 40) leaves i8[[signed((x + y + 1) >> 1, 8) for x, y in zip(bytes(a), bytes(b))]], a, b for a, b in [(i8[[signed(37 * j, 8) for j in range(40)]], i8[[signed(91 * j, 8) for j in range(40)]])]

define void @distance_of_bytes(ptr %out, ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr i8, ptr %a, i64 %i
  %x = load i8, ptr %x.at
  %y.at = getelementptr i8, ptr %b, i64 %i
  %y = load i8, ptr %y.at
  %p = zext i8 %x to i32
  %q = zext i8 %y to i32
  %s = sub i32 %p, %q
  %r = call i32 @llvm.abs.i32(i32 %s, i1 true)
  %byte = trunc i32 %r to i8
  %to = getelementptr i8, ptr %out, i64 %i
  store i8 %byte, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; check: @llvm.umax.v16i8
; run: @distance_of_bytes(i8[[0] * 40], a, b, 40) leaves i8[[signed(abs(x - y), 8) for x, y in zip(bytes(a), bytes(b))]], a, b for a, b in [(i8[[signed(37 * j, 8) for j in range(40)]], i8[[signed(91 * j, 8) for j in range(40)]])]

define void @third_of_bytes(ptr %out, ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr i8, ptr %a, i64 %i
  %x = load i8, ptr %x.at
  %y.at = getelementptr i8, ptr %b, i64 %i
  %y = load i8, ptr %y.at
  %p = zext i8 %x to i32
  %q = zext i8 %y to i32
  %s = add i32 %p, %q
  %r = sdiv i32 %s, 3
  %byte = trunc i32 %r to i8
  %to = getelementptr i8, ptr %out, i64 %i
  store i8 %byte, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; check: udiv <16 x i16>
; run: @third_of_bytes(i8[[0] * 40], a, b, 40) leaves i8[[signed((x + y) // 3, 8) for x, y in zip(bytes(a), bytes(b))]], a, b for a, b in [(i8[[signed(37 * j, 8) for j in range(40)]], i8[[signed(91 * j, 8) for j in range(40)]])]

define void @swap_fields(ptr %out, ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %j = shl i64 %i, 1
  %k = add i64 %j, 1
  %x.at = getelementptr i16, ptr %a, i64 %j
  %x = load i16, ptr %x.at
  %y.at = getelementptr i16, ptr %a, i64 %k
  %y = load i16, ptr %y.at
  %to = getelementptr i16, ptr %out, i64 %j
  store i16 %y, ptr %to
  %second = getelementptr i16, ptr %out, i64 %k
  store i16 %x, ptr %second
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; check: shufflevector <8 x i16>
; check: store <8 x i16>
; run: @swap_fields(i16[[0] * 70], i16[[*range(70)]], 35) leaves i16[[j ^ 1 for j in range(70)]], i16[[*range(70)]]

define void @every_third(ptr %out, ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %j = mul i64 %i, 3
  %x.at = getelementptr i32, ptr %a, i64 %j
  %x = load i32, ptr %x.at
  %to = getelementptr i32, ptr %out, i64 %i
  store i32 %x, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; check: load <4 x i32>
; run: @every_third(i32[[0] * 16], i32[[*range(46)]], 16) leaves i32[[*range(0, 46, 3)]], i32[[*range(46)]]

define void @backwards(ptr %out, ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %j = sub i64 20, %i
  %x.at = getelementptr i64, ptr %a, i64 %j
  %x = load i64, ptr %x.at
  %to = getelementptr i64, ptr %out, i64 %i
  store i64 %x, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; check: <i32 1, i32 0>
; run: @backwards(i64[[0] * 21], i64[[*range(21)]], 21) leaves i64[[*range(20, -1, -1)]], i64[[*range(21)]]

define i32 @turn_before(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %last = phi i32 [ -1, %entry ], [ %x, %loop ]
  %x.at = getelementptr i32, ptr %p, i64 %i
  %x = load i32, ptr %x.at
  store i32 %last, ptr %x.at
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %x
}
; check: <i32 3, i32 4, i32 5, i32 6>
; run: @turn_before(i32[[*range(n)]], n) == n - 1 leaves i32[[*range(-1, n - 1)]] for n in (3, 16, 21)

define i64 @count(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i64 [ 5, %entry ], [ %new, %loop ]
  %x.at = getelementptr i8, ptr %a, i64 %i
  %x = load i8, ptr %x.at
  %odd = icmp slt i8 %x, 0
  %one.more = add i64 %sum, 1
  %new = select i1 %odd, i64 %one.more, i64 %sum
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i64 %new
}
; check: add <2 x i64>
; run: @count(i8[[-1, 1, -128] * 30], n) == 5 + n - (n + 1) // 3 for n in (1, 64, 90)

define i32 @dot_shorts(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %new, %loop ]
  %x.at = getelementptr i16, ptr %a, i64 %i
  %x = load i16, ptr %x.at
  %y.at = getelementptr i16, ptr %b, i64 %i
  %y = load i16, ptr %y.at
  %p = sext i16 %x to i32
  %q = sext i16 %y to i32
  %r = mul nsw i32 %p, %q
  %new = add i32 %sum, %r
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %new
}
; check: bitcast <8 x i16>
; run: @dot_shorts(i16[[x] * 41], i16[[y] * 41], 41) == 41 * x * y for x, y in pairs([-32768, 32767, -3])

define i16 @least(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %best = phi i16 [ 9, %entry ], [ %new, %loop ]
  %x.at = getelementptr i16, ptr %a, i64 %i
  %x = load i16, ptr %x.at
  %less = icmp slt i16 %x, %best
  %new = select i1 %less, i16 %x, i16 %best
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i16 %new
}
; check: @llvm.smin.v8i16
; run: @least(i16[[20] * at + [-4] + [20] * 40], 41) == -4 for at in (0, 13, 39, 40)
; run: @least(i16[[20] * 41], 41) == 9

define i1 @any_zero(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %seen = phi i1 [ false, %entry ], [ %new, %loop ]
  %x.at = getelementptr i32, ptr %a, i64 %i
  %x = load i32, ptr %x.at
  %zero = icmp eq i32 %x, 0
  %new = select i1 %zero, i1 true, i1 %seen
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i1 %new
}
; check: icmp eq <4 x i32>
; run: @any_zero(i32[[1] * at + [0] + [1] * 20], 20) == (at < 20) for at in (0, 6, 19, 20)

define double @sum_in_any_order(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi double [ 0.0, %entry ], [ %new, %loop ]
  %x.at = getelementptr double, ptr %a, i64 %i
  %x = load double, ptr %x.at
  %new = fadd reassoc double %sum, %x
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret double %new
}
; check: fadd reassoc <2 x double>
; run: @sum_in_any_order(f64[[*range(21)]], 21) == 210.0

define double @sum_in_order(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi double [ 0.0, %entry ], [ %new, %loop ]
  %x.at = getelementptr double, ptr %a, i64 %i
  %x = load double, ptr %x.at
  %new = fadd double %sum, %x
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret double %new
}
; unchanged

define void @running_sum(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %new, %loop ]
  %x.at = getelementptr i32, ptr %p, i64 %i
  %x = load i32, ptr %x.at
  %new = add i32 %sum, %x
  store i32 %new, ptr %x.at
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; unchanged

define void @through_memory(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %j = add i64 %i, 3
  %x.at = getelementptr i32, ptr %p, i64 %i
  %x = load i32, ptr %x.at
  %to = getelementptr i32, ptr %p, i64 %j
  store i32 %x, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; unchanged

define void @volatile_store(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %to = getelementptr i32, ptr %p, i64 %i
  store volatile i32 0, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; unchanged

define void @division_under_a_condition(ptr %out, ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %join ]
  %x.at = getelementptr i32, ptr %a, i64 %i
  %x = load i32, ptr %x.at
  %zero = icmp eq i32 %x, 0
  br i1 %zero, label %join, label %divide
divide:
  %q = udiv i32 100, %x
  br label %join
join:
  %y = phi i32 [ 0, %loop ], [ %q, %divide ]
  %to = getelementptr i32, ptr %out, i64 %i
  store i32 %y, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; unchanged

define void @does_not_pay(ptr %out, ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr i64, ptr %a, i64 %i
  %x = load i64, ptr %x.at
  %y = udiv i64 100, %x
  %to = getelementptr i64, ptr %out, i64 %i
  store i64 %y, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
; unchanged

;; The counter may start at what stands for no match, or wrap round. The scalar loop then does those turns.
define i32 @last_match(ptr %a, i64 %n, i32 %start) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %counter = phi i32 [ %start, %entry ], [ %higher, %loop ]
  %before = phi i32 [ 1000, %entry ], [ %last, %loop ]
  %at = getelementptr i32, ptr %a, i64 %i
  %x = load i32, ptr %at
  %is_it = icmp ne i32 %x, 0
  %last = select i1 %is_it, i32 %counter, i32 %before
  %higher = add i32 %counter, 3
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %last
}
; check: select <4 x i1>
; run: @last_match(i32[[it in (k // 2, k) for it in range(40)]], 40, s) == s + 3 * k for k in range(40) for s in (0, -50, -2**31, 2**31 - 60)
; run: @last_match(i32[[0] * 40], 40, 0) == 1000

define i64 @first_match_from_the_end(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %left = phi i64 [ %n, %entry ], [ %i, %latch ]
  %before = phi i64 [ -1, %entry ], [ %first, %latch ]
  %i = add i64 %left, -1
  %at = getelementptr i32, ptr %a, i64 %i
  %x = load i32, ptr %at
  %is_it = icmp ne i32 %x, 0
  br i1 %is_it, label %found, label %latch
found:
  br label %latch
latch:
  %first = phi i64 [ %i, %found ], [ %before, %loop ]
  %more = icmp sgt i64 %i, 0
  br i1 %more, label %loop, label %done
done:
  ret i64 %first
}
; check: select <4 x i1>
; run: @first_match_from_the_end(i32[[it in (k, 2 * k + 1) for it in range(40)]], 40) == (k if k < 40 else -1) for k in range(42)

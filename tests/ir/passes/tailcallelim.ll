; passes: tailcallelim

define i32 @gcd(i32 %a, i32 %b) {
entry:
  %is_zero = icmp eq i32 %b, 0
  br i1 %is_zero, label %done, label %again
again:
  %rest = urem i32 %a, %b
  %inner = call i32 @gcd(i32 %b, i32 %rest)
  ret i32 %inner
done:
  ret i32 %a
}
; check-not: call
; run: @gcd(84, 36) == 12

;; The factors are taken in another order, so no flag is kept.
define i32 @factorial(i32 %n) {
entry:
  %is_zero = icmp eq i32 %n, 0
  br i1 %is_zero, label %done, label %again
again:
  %less = add i32 %n, -1
  %inner = call i32 @factorial(i32 %less)
  %result = mul nsw i32 %inner, %n
  br label %done
done:
  %all = phi i32 [ 1, %entry ], [ %result, %again ]
  ret i32 %all
}
; check-not: call
; check-not: nsw
; run: @factorial(n) == [1, 1, 2, 6, 24, 120][n] for n in range(6)

define i32 @fibonacci(i32 %n) {
entry:
  %is_small = icmp slt i32 %n, 2
  br i1 %is_small, label %done, label %again
again:
  %one_less = add i32 %n, -1
  %first = call i32 @fibonacci(i32 %one_less)
  %two_less = add i32 %n, -2
  %second = call i32 @fibonacci(i32 %two_less)
  %sum = add i32 %first, %second
  ret i32 %sum
done:
  ret i32 %n
}
; check: %first = call
; check-not: %second = call
; run: @fibonacci(n) == [0, 1, 1, 2, 3, 5, 8, 13][n] for n in range(8)

define void @clear(ptr %p, i32 %n) {
entry:
  %is_zero = icmp eq i32 %n, 0
  br i1 %is_zero, label %done, label %again
again:
  store i32 0, ptr %p
  %rest = getelementptr i32, ptr %p, i64 1
  %less = add i32 %n, -1
  call void @clear(ptr %rest, i32 %less)
  br label %done
done:
  ret void
}
; check-not: call
; run: @clear(i32[1, 2, 3], 2) leaves i32[0, 0, 3]

define i32 @the_order_matters(i32 %n) {
entry:
  %is_zero = icmp eq i32 %n, 0
  br i1 %is_zero, label %done, label %again
again:
  %less = add i32 %n, -1
  %inner = call i32 @the_order_matters(i32 %less)
  %result = sub i32 %n, %inner
  br label %done
done:
  %all = phi i32 [ 1, %entry ], [ %result, %again ]
  ret i32 %all
}
; unchanged

define i32 @its_result_is_used_twice(i32 %n) {
entry:
  %is_zero = icmp eq i32 %n, 0
  br i1 %is_zero, label %done, label %again
again:
  %less = add i32 %n, -1
  %inner = call i32 @its_result_is_used_twice(i32 %less)
  %result = add i32 %inner, %inner
  br label %done
done:
  %all = phi i32 [ 1, %entry ], [ %result, %again ]
  ret i32 %all
}
; unchanged

define i32 @its_result_is_dropped(i32 %n) {
entry:
  %is_zero = icmp eq i32 %n, 0
  br i1 %is_zero, label %done, label %again
again:
  %less = add i32 %n, -1
  %inner = call i32 @its_result_is_dropped(i32 %less)
  br label %done
done:
  %all = phi i32 [ 1, %entry ], [ 7, %again ]
  ret i32 %all
}
; unchanged

define i32 @it_must_keep_its_frame(i32 %n) {
entry:
  %is_zero = icmp eq i32 %n, 0
  br i1 %is_zero, label %done, label %again
again:
  %less = add i32 %n, -1
  %inner = notail call i32 @it_must_keep_its_frame(i32 %less)
  br label %done
done:
  %all = phi i32 [ 1, %entry ], [ %inner, %again ]
  ret i32 %all
}
; unchanged

define i32 @it_has_a_slot(i32 %n, ptr %p) {
entry:
  %slot = alloca i32
  %is_zero = icmp eq i32 %n, 0
  br i1 %is_zero, label %done, label %again
again:
  %less = add i32 %n, -1
  %inner = call i32 @it_has_a_slot(i32 %less, ptr %slot)
  br label %done
done:
  %all = phi i32 [ 1, %entry ], [ %inner, %again ]
  ret i32 %all
}
; unchanged

define i32 @it_reads_after_the_call(i32 %n, ptr %p) {
entry:
  %is_zero = icmp eq i32 %n, 0
  br i1 %is_zero, label %done, label %again
again:
  %less = add i32 %n, -1
  %inner = call i32 @it_reads_after_the_call(i32 %less, ptr %p)
  %item = load i32, ptr %p
  %result = add i32 %inner, %item
  br label %done
done:
  %all = phi i32 [ 1, %entry ], [ %result, %again ]
  ret i32 %all
}
; unchanged

define i32 @a_promise_holds_for_one_call(i32 %n, ptr noalias %p) {
entry:
  %is_zero = icmp eq i32 %n, 0
  br i1 %is_zero, label %done, label %again
again:
  %less = add i32 %n, -1
  %inner = call i32 @a_promise_holds_for_one_call(i32 %less, ptr %p)
  br label %done
done:
  %all = phi i32 [ 1, %entry ], [ %inner, %again ]
  ret i32 %all
}
; unchanged

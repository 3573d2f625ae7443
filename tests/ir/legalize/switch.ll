; stages: legalize
; each: N=7, N=32, N=65, N=128, N=200

define i32 @dense_and_sparse(i$N %x) {
entry:
  switch i$N %x, label %done [ i$N -1, label %negative
                               i$N 0, label %low
                               i$N 1, label %low
                               i$N 2, label %two
                               i$N 3, label %low
                               i$N 60, label %far ]
negative:
  br label %done
low:
  br label %done
two:
  br label %done
far:
  br label %done
done:
  %r = phi i32 [ 0, %entry ], [ 1, %negative ], [ 2, %low ], [ 3, %two ], [ 4, %far ]
  ret i32 %r
}
; run: @dense_and_sparse(x) == {-1: 1, 0: 2, 1: 2, 2: 3, 3: 2, 60: 4}.get(x, 0) for x in range(-3, 63)
;; These differ from a case in their top bit alone.
; run: @dense_and_sparse(x - 2 ** ($N - 1)) == 0 for x in (0, 2, 60)

define i$N @on_a_sum_that_wraps(i$N %x) {
entry:
  %sum = add i$N %x, 1
  switch i$N %sum, label %other [ i$N 0, label %done
                                  i$N 5, label %done ]
other:
  br label %done
done:
  %r = phi i$N [ -9, %entry ], [ -9, %entry ], [ %sum, %other ]
  ret i$N %r
}
; run: @on_a_sum_that_wraps(x) == -9 for x in (-1, 4)
; run: @on_a_sum_that_wraps(0) == 1

;; Every kind of use finds the same copy. `tests/running/test_thread_locals.py` has more than one thread.

@count = thread_local global i32 5
@table = internal thread_local(localexec) global [3 x i32] [i32 1, i32 2, i32 3]
@zeros = thread_local global [5000 x i64] zeroinitializer
@plain = global i32 77
@to_plain = thread_local global ptr @plain
@second_name = thread_local alias i32, ptr @count

define i32 @add(i32 %x) {
  %p = call ptr @llvm.threadlocal.address(ptr @count)
  %old = load i32, ptr %p
  %new = add i32 %old, %x
  store i32 %new, ptr @count
  %r = load i32, ptr @second_name
  ret i32 %r
}
; run: @add(1) == 6
; run: @add(10) == 16

define i32 @through_a_phi(i32 %which) {
entry:
  switch i32 %which, label %other [ i32 0, label %join
                                    i32 1, label %join ]
other:
  br label %join
join:
  %p = phi ptr [ @table, %entry ], [ @table, %entry ], [ getelementptr (i32, ptr @table, i64 2), %other ]
  %r = atomicrmw add ptr %p, i32 10 monotonic
  ret i32 %r
}
; run: @through_a_phi(n) == r for n, r in [(0, 1), (1, 11), (2, 3), (2, 13)]

define i32 @inside_constants(i32 %lane) {
  %slot = alloca { i8, <2 x ptr> }
  store { i8, <2 x ptr> } { i8 0, <2 x ptr> <ptr @count, ptr getelementptr (i32, ptr @table, i64 1)> }, ptr %slot
  %both = load { i8, <2 x ptr> }, ptr %slot
  %places = extractvalue { i8, <2 x ptr> } %both, 1
  %p = extractelement <2 x ptr> %places, i32 %lane
  %r = load i32, ptr %p
  ret i32 %r
}
; run: @inside_constants(0) == 16
; run: @inside_constants(1) == 2

define i64 @swap(i64 %i, i64 %x) {
  %p = getelementptr i64, ptr @zeros, i64 %i
  %r = atomicrmw xchg ptr %p, i64 %x monotonic
  ret i64 %r
}
; run: @swap(i, 9) == r for r in (0, 9) for i in (0, 4999)

define i32 @starts_as_an_address() {
  %p = load ptr, ptr @to_plain
  %r = load i32, ptr %p
  ret i32 %r
}
; run: @starts_as_an_address() == 77

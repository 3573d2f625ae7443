; passes: inline

define internal i32 @small(i32 %x) {
  %r = add nsw i32 %x, 1
  ret i32 %r
}

define internal i32 @kept(i32 %x) noinline {
  ret i32 %x
}

define i32 @caller(i32 %x) {
  %a = call i32 @small(i32 %x)
  %b = call i32 @kept(i32 %a)
  ret i32 %b
}
; check: add nsw i32 %x, 1
; check: call i32 @kept
; check-not: @small
; run: @caller(4) == 5

define internal i32 @magnitude(i32 %x) {
entry:
  %negative = icmp slt i32 %x, 0
  br i1 %negative, label %flip, label %keep
flip:
  %flipped = sub i32 0, %x
  ret i32 %flipped
keep:
  ret i32 %x
}

define i32 @two_returns_meet(i32 %x) {
  %r = call i32 @magnitude(i32 %x)
  ret i32 %r
}
; check: phi i32
; check-not: call
; run: @two_returns_meet(x) == abs(x) for x in (-3, 0, 3)

define internal i32 @spoil(ptr byval(i32) align 4 %copy) {
  %old = load i32, ptr %copy
  store i32 0, ptr %copy
  ret i32 %old
}

define i32 @byval_is_still_a_copy(ptr %p) {
  %r = call i32 @spoil(ptr byval(i32) align 4 %p)
  ret i32 %r
}
; check: alloca
; check-not: @spoil
; run: @byval_is_still_a_copy(i32[8]) == 8 leaves i32[8]

define i32 @recursion_stays(i32 %n) {
entry:
  %last = icmp ult i32 %n, 2
  br i1 %last, label %stop, label %go
stop:
  ret i32 1
go:
  %less = sub i32 %n, 1
  %rest = call i32 @recursion_stays(i32 %less)
  %r = mul i32 %rest, %n
  ret i32 %r
}
; unchanged
; run: @recursion_stays(5) == 120

define weak i32 @replaceable() {
  ret i32 1
}

define i32 @a_weak_callee_stays() {
  %r = call i32 @replaceable()
  ret i32 %r
}
; unchanged
; run: @a_weak_callee_stays() == 1

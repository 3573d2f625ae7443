; passes: globaldce
; check-not: @unused
; check-not: @unreached
; check-not: @ping
; check-not: @pong
; check-not: @never_called
; check: @exported = global ptr @reached
; check: @table = private constant
; check: @pinned = internal global
; check: define internal i32 @reached

@unused = internal global ptr @unreached
@exported = global ptr @reached
@table = private constant [2 x i32] [i32 5, i32 6]
@pinned = internal global i32 0
@llvm.used = appending global [1 x ptr] [ptr @pinned], section "llvm.metadata"

declare void @never_called()

define internal void @unreached() {
  call void @unreached()
  ret void
}

define internal void @ping() {
  call void @pong()
  ret void
}

define linkonce_odr void @pong() {
  call void @ping()
  ret void
}

define internal i32 @reached() {
  %r = load i32, ptr getelementptr (i8, ptr @table, i64 4)
  ret i32 %r
}
; unchanged

define i32 @through_the_variable() {
  %f = load ptr, ptr @exported
  %r = call i32 %f()
  ret i32 %r
}
; unchanged
; run: @through_the_variable() == 6

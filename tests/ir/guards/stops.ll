;; Instructions and calls that end a program.

declare void @abort()

define void @unreachable() {
  unreachable
}
; run: @unreachable() traps "unreachable" for _ in range(2)

define i32 @unreachable_default(i32 %x) {
entry:
  switch i32 %x, label %never [ i32 1, label %one ]
never:
  unreachable
one:
  ret i32 10
}
; run: @unreachable_default(2) traps "unreachable" for _ in range(2)
; run: @unreachable_default(1) == 10

define void @trap() {
  call void @llvm.trap()
  ret void
}
; run: @trap() traps "llvm.trap" for _ in range(2)

define void @debugtrap() {
  call void @llvm.debugtrap()
  ret void
}
; run: @debugtrap() traps "llvm.debugtrap" for _ in range(2)

define void @ubsantrap() {
  call void @llvm.ubsantrap(i8 3)
  ret void
}
; run: @ubsantrap() traps "llvm.ubsantrap" for _ in range(2)

define void @aborts() {
  call void @abort()
  unreachable
}
; run: @aborts() traps "abort" for _ in range(2)

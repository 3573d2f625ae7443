;; After each overflow, the whole stack can be used again.

@self = global ptr @indirect

define i64 @depth(i64 %n) {
entry:
  %done = icmp eq i64 %n, 0
  br i1 %done, label %stop, label %go
stop:
  ret i64 0
go:
  %m = sub i64 %n, 1
  %d = call i64 @depth(i64 %m)
  %r = add i64 %d, 1
  ret i64 %r
}

define i64 @dynamic(i64 %n) {
  %p = alloca i64, i64 %n
  store volatile i64 1, ptr %p
  ret i64 %n
}
; run: @dynamic(2**61) traps "stack"
; run: @depth(5000) == 5000
; run: @dynamic(1000) == 1000

define i64 @endless(i64 %n) {
  %r = call i64 @endless(i64 %n)
  ret i64 %r
}
; run: @endless(1) traps "stack"
; run: @depth(5000) == 5000

define i64 @ping(i64 %n) {
  %r = tail call i64 @pong(i64 %n)
  ret i64 %r
}

define i64 @pong(i64 %n) {
  %r = tail call i64 @ping(i64 %n)
  ret i64 %r
}
; run: @ping(1) traps "stack"
; run: @depth(5000) == 5000

define i64 @indirect(i64 %n) {
  %f = load ptr, ptr @self
  %r = call i64 %f(i64 %n)
  ret i64 %r
}
; run: @indirect(1) traps "stack"
; run: @depth(5000) == 5000

define i64 @large(i64 %n) {
  %p = alloca [1000000 x i8]
  store volatile i8 1, ptr %p
  %r = call i64 @large(i64 %n)
  store volatile i8 1, ptr %p
  ret i64 %r
}
; run: @large(1) traps "stack"
; run: @depth(5000) == 5000
; run: @dynamic(1000) == 1000

define void @overwritten(ptr %p) {
  store i32 1, ptr %p
  store i32 2, ptr %p
  ret void
}

define i32 @read_between(ptr %p, ptr %q) {
  store i32 1, ptr %p
  %r = load i32, ptr %q
  store i32 2, ptr %p
  ret i32 %r
}

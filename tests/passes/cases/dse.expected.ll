  ret void
}

define i32 @read_between(ptr %p, ptr %q) {
  store i32 1, ptr %p, align 4
  %r = load i32, ptr %q, align 4
  store i32 2, ptr %p, align 4
  ret i32 %r
}

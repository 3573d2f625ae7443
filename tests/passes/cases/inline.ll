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

  ret i32 %r
}

define i32 @inexact_signed_division_stays(i32 %x) {
  %r = sdiv i32 %x, 4
  ret i32 %r
}

define i1 @compare_narrow(i8 %x) {
  %r = icmp eq i8 %x, 7
  ret i1 %r
}

define i32 @constants_meet(i32 %x) {
  %r = add i32 %x, 7
  ret i32 %r
}

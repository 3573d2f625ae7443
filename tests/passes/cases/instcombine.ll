define i32 @multiply_to_shift(i32 %x) {
  %r = mul nuw i32 %x, 8
  ret i32 %r
}

define i32 @inexact_signed_division_stays(i32 %x) {
  %r = sdiv i32 %x, 4
  ret i32 %r
}

define i1 @compare_narrow(i8 %x) {
  %wide = zext i8 %x to i32
  %r = icmp eq i32 %wide, 7
  ret i1 %r
}

define i32 @constants_meet(i32 %x) {
  %a = add i32 %x, 3
  %r = add i32 4, %a
  ret i32 %r
}

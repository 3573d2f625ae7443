; Rounds a double to the nearest 16-bit float with %m bits of fraction: 10 is half, 7 is bfloat.
define i16 @$name(double %x, i64 %m) {
  %bits = bitcast double %x to i64
  %magnitude = and i64 %bits, 9223372036854775807
  %bias.bits = sub i64 14, %m
  %bias.next = shl i64 1, %bias.bits
  %unit = shl i64 1, %m
  %infinity = sub i64 32768, %unit
  %dropped = sub i64 52, %m

  %field = lshr i64 %magnitude, 52
  %rebased = add i64 %field, %bias.next
  %exponent = sub i64 %rebased, 1025            ; one less than the field, as the leading 1 adds to it
  %normal = call i64 @llvm.smax.i64(i64 %exponent, i64 0)
  %below = sub i64 %normal, %exponent
  %far = add i64 %dropped, %below
  %shift = call i64 @llvm.smin.i64(i64 %far, i64 63)

  %fraction = and i64 %bits, 4503599627370495
  %significand = or i64 %fraction, 4503599627370496
  %kept = lshr i64 %significand, %shift
  %odd = and i64 %kept, 1
  %room = sub i64 63, %shift
  %under.half = lshr i64 4611686018427387903, %room
  %nudge = add i64 %under.half, %odd
  %nudged = add i64 %significand, %nudge
  %rounded = lshr i64 %nudged, %shift
  %scale = shl i64 %normal, %m
  %sum = add i64 %scale, %rounded
  %number = call i64 @llvm.smin.i64(i64 %sum, i64 %infinity)

  %payload = lshr i64 %fraction, %dropped
  %quiet = lshr i64 %unit, 1
  %quieted = or i64 %payload, %quiet
  %nan = or i64 %infinity, %quieted
  %is.nan = icmp ugt i64 %magnitude, 9218868437227405312
  %unsigned = select i1 %is.nan, i64 %nan, i64 %number
  %top = lshr i64 %bits, 48
  %sign = and i64 %top, 32768
  %signed = or i64 %unsigned, %sign
  %result = trunc i64 %signed to i16
  ret i16 %result
}

declare i64 @llvm.smax.i64(i64, i64)
declare i64 @llvm.smin.i64(i64, i64)

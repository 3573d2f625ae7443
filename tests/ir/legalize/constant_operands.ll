; each: C=3, C=7, C=9, C=14, C=31, C=1000000000, C=1000000007, C=9223372036854775806, C=-2
;; Factors next to a power of two, and divisors whose multipliers have 64 and 65 bits.

define i64 @product(i64 %x) {
  %r = mul i64 %x, $C
  ret i64 %r
}
; run: @product(x) == x * $C for x in integers(64)

define i64 @quotient(i64 %x) {
  %r = udiv i64 %x, $C
  ret i64 %r
}
; run: @quotient(x) == unsigned(x, 64) // unsigned($C, 64) for x in integers(64)
; run: @quotient(signed(-1 - (2**64 - 1) % unsigned($C, 64) - k, 64)) == (2**64 - 1) // unsigned($C, 64) - k for k in [0, 1]

define i64 @remainder_of_63_bits(i64 %x) {
  %half = lshr i64 %x, 1
  %r = urem i64 %half, $C
  ret i64 %r
}
; run: @remainder_of_63_bits(x) == unsigned(x, 64) // 2 % unsigned($C, 64) for x in integers(64)

define i64 @quotient_of_a_multiple(i64 %x) {
  %low = and i64 %x, 3
  %is_odd = icmp ne i64 %low, 0
  %quarter = sdiv i64 %x, 4
  %half = sdiv i64 %x, 2
  %r = select i1 %is_odd, i64 %half, i64 %quarter
  ret i64 %r
}
; run: @quotient_of_a_multiple(x) == quotient(x, 2 if x % 4 else 4) for x in range(-9, 9)

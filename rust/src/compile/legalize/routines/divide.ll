; Unsigned division of $T, one bit of the quotient at a time. Gives the quotient or the remainder.
define $T @$name($T %a, $T %b, i1 %wants.remainder) {
entry:
  %divisor.or.one = call $T @llvm.umax.$T($T %b, $T 1)
  %is.small = icmp ult $T %a, %divisor.or.one
  br i1 %is.small, label %done, label %align

align:
  %a.zeros = call $T @llvm.ctlz.$T($T %a, i1 false)
  %b.zeros = call $T @llvm.ctlz.$T($T %divisor.or.one, i1 false)
  %gap = sub $T %b.zeros, %a.zeros
  %aligned = shl $T %divisor.or.one, %gap
  %steps = trunc $T %gap to i64
  br label %step

step:
  %left = phi i64 [ %steps, %align ], [ %left.next, %step ]
  %divisor = phi $T [ %aligned, %align ], [ %divisor.next, %step ]
  %rest = phi $T [ %a, %align ], [ %rest.next, %step ]
  %bits = phi $T [ 0, %align ], [ %bits.next, %step ]
  %fits = icmp uge $T %rest, %divisor
  %taken = select i1 %fits, $T %divisor, $T 0
  %rest.next = sub $T %rest, %taken
  %bit = zext i1 %fits to $T
  %moved = shl $T %bits, 1
  %bits.next = or $T %moved, %bit
  %divisor.next = lshr $T %divisor, 1
  %left.next = sub i64 %left, 1
  %is.last = icmp eq i64 %left, 0
  br i1 %is.last, label %done, label %step

done:
  %quotient = phi $T [ 0, %entry ], [ %bits.next, %step ]
  %remainder = phi $T [ %a, %entry ], [ %rest.next, %step ]
  %result = select i1 %wants.remainder, $T %remainder, $T %quotient
  ret $T %result
}

declare $T @llvm.ctlz.$T($T, i1)
declare $T @llvm.umax.$T($T, $T)

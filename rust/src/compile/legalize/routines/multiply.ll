; Long multiplication of $T, in $limbs limbs of 64 bits, the least significant first.
define $T @$name($T %a, $T %b) {
entry:
  %left = alloca $T, align 16
  %right = alloca $T, align 16
  %product = alloca $T, align 16
  store $T %a, ptr %left
  store $T %b, ptr %right
  store $T 0, ptr %product
  br label %row

row:
  %i = phi i64 [ 0, %entry ], [ %i.next, %row.end ]
  %factor.at = getelementptr i64, ptr %left, i64 %i
  %factor = load i64, ptr %factor.at
  %factor.wide = zext i64 %factor to i128
  br label %column

column:
  %k = phi i64 [ %i, %row ], [ %k.next, %column ]
  %carry = phi i128 [ 0, %row ], [ %carry.next, %column ]
  %j = sub i64 %k, %i
  %limb.at = getelementptr i64, ptr %right, i64 %j
  %limb = load i64, ptr %limb.at
  %limb.wide = zext i64 %limb to i128
  %sum.at = getelementptr i64, ptr %product, i64 %k
  %old = load i64, ptr %sum.at
  %old.wide = zext i64 %old to i128
  %term = mul i128 %factor.wide, %limb.wide
  %partial = add i128 %term, %old.wide
  %sum = add i128 %partial, %carry
  %new = trunc i128 %sum to i64
  store i64 %new, ptr %sum.at
  %carry.next = lshr i128 %sum, 64
  %k.next = add i64 %k, 1
  %more.columns = icmp ult i64 %k.next, $limbs
  br i1 %more.columns, label %column, label %row.end

row.end:
  %i.next = add i64 %i, 1
  %more.rows = icmp ult i64 %i.next, $limbs
  br i1 %more.rows, label %row, label %done

done:
  %result = load $T, ptr %product
  ret $T %result
}

; Updates a $T in memory atomically, and gives what was there before.
define $T @$name($P %p, $T %x) {
entry:
  %first = load atomic $bits, $P %p monotonic, align $bytes
  br label %try

try:
  %expected = phi $bits [ %first, %entry ], [ %found, %try ]
  %old = bitcast $bits %expected to $T
  $step
  %wanted = bitcast $T %new to $bits
  %outcome = cmpxchg $P %p, $bits %expected, $bits %wanted seq_cst seq_cst, align $bytes
  %found = extractvalue { $bits, i1 } %outcome, 0
  %stored = extractvalue { $bits, i1 } %outcome, 1
  br i1 %stored, label %done, label %try

done:
  ret $T %old
}

declare i32 @print(ptr, ...)

define i64 @arithmetic(i32 %a, i32, float %x, <4 x i32> %v, { i8, [2 x i32] } %whole) {
  br label %second

first:
  %sum = add nuw nsw i32 %later, %0
  %2 = udiv exact i32 %sum, 3
  %3 = or disjoint i32 %2, u0x100
  %small = trunc nuw i32 %3 to i8
  %wide = zext nneg i8 %small to i64
  %product = fmul nnan arcp float %x, 2.5
  %negated = fneg fast float %product
  %ordered = fcmp ninf ord float %negated, 0.0
  %chosen = select i1 %ordered, i64 %wide, i64 poison
  %lane = extractelement <4 x i32> %v, i64 1
  %filled = insertelement <4 x i32> %v, i32 %lane, i8 0
  %mixed = shufflevector <4 x i32> %v, <4 x i32> %filled, <2 x i32> <i32 7, i32 poison>
  %bits = bitcast <2 x i32> %mixed to i64
  %member = extractvalue { i8, [2 x i32] } %whole, 1, 0, !note !0
  %changed = insertvalue { i8, [2 x i32] } %whole, i32 %member, 1, 1
  %fixed = freeze i64 %chosen
  switch i64 %fixed, label %second [
    i64 0, label %"last block"
    i64 -1, label %first.again
  ]

first.again:
  unreachable

second:
  %later = phi i32 [ %a, %1 ], [ %sum, %first ], !note !0
  %less = icmp samesign ult i32 %later, 10
  br i1 %less, label %first, label %"last block"

"last block":
  ret i64 0
}

define void @memory(ptr %p, i32 %n, <2 x ptr> %pointers) {
  %one = alloca i64
  %many = alloca [3 x double], i32 %n, align 32, addrspace(2), !note !0
  %plain = load i64, ptr %one, !note !0
  %shared = load atomic volatile i32, ptr %p syncscope("agent") acquire, align 4
  store i64 %plain, ptr %one
  store atomic i32 %shared, ptr %p release, align 8
  fence syncscope("singlethread") seq_cst
  %swapped = cmpxchg weak ptr %p, i64 0, i64 1 acq_rel monotonic
  %old = atomicrmw volatile fmax ptr %p, double 1.0 monotonic
  %field = getelementptr inbounds { i8, [4 x i16] }, ptr %p, i64 0, i32 1, i32 %n, !note !0
  %each = getelementptr nusw nuw i32, <2 x ptr> %pointers, i64 1
  %next = va_arg ptr %p, double
  %count = notail call i32 (ptr, ...) @print(ptr nonnull %p, double noundef %next) nounwind [ "deopt"(i32 1, ptr %p), "own"() ]
  %pair = tail call { i32, i32 } asm sideeffect inteldialect "nop", "=r,=&r,0,~{memory}"(i32 %n)
  %root = call afn double @llvm.sqrt.f64(double %next)
  callbr void asm "", "!i"() to label %done [label %done]

done:
  ret void
}

define i32 @forward(ptr %format, ...) {
  %result = musttail call i32 (ptr, ...) @print(ptr %format, ...)
  ret i32 %result
}

!0 = !{}

; Code that no correction may crash on or miscompile.

@constant = internal constant <2 x i8> <i8 1, i8 poison>
@shared = global i32 0
declare void @unknown(ptr)
declare void @free(ptr)
declare i32 @personality(...)

define <2 x i8> @lanes(<2 x i8> %x, <2 x i1> %c, <2 x i1> %d) {
  %a = srem <2 x i8> %x, splat (i8 -128)
  %b = shl nuw <2 x i8> %a, splat (i8 3)
  %e = shl <2 x i8> %b, splat (i8 2)
  %f = mul nsw <2 x i8> %e, <i8 4, i8 poison>
  %g = add nuw <2 x i8> %f, splat (i8 3)
  %h = icmp samesign ult <2 x i8> %g, splat (i8 200)
  %i = select <2 x i1> %h, <2 x i1> splat (i1 true), <2 x i1> %d
  %j = load <2 x i8>, ptr @constant
  %k = urem <2 x i8> %x, splat (i8 7)
  %l = mul nuw nsw <2 x i8> %k, splat (i8 -128)
  %r = select <2 x i1> %i, <2 x i8> %j, <2 x i8> %l
  ret <2 x i8> %r
}

define i1 @bits(i1 %x, i1 %y) {
  %a = mul nsw i1 %x, true
  %b = add nsw i1 %a, true
  %c = icmp slt i1 %b, true
  %d = ashr i1 %y, false
  %e = ashr i1 %d, false
  %f = srem i1 %e, true
  %g = urem i1 undef, true
  %h = select i1 %c, i1 undef, i1 false
  %i = select i1 poison, i1 %f, i1 %g
  %r = select i1 %y, i1 %h, i1 %i
  ret i1 %r
}

define i7 @wide(i129 %x) {
  %a = lshr i129 %x, 1
  %b = srem i129 %a, 340282366920938463463374607431768211456
  %c = add nuw i129 %b, 5
  %d = add nuw i129 %c, %x
  %e = shl i129 %d, 6
  %r = trunc nuw i129 %e to i7
  ret i7 %r
}

define <2 x half> @floats(<2 x half> %x, bfloat %y, fp128 %z) {
  %a = fdiv ninf <2 x half> %x, splat (half -4.0)
  %b = fdiv bfloat %y, 3.0
  %c = fdiv <2 x half> %x, zeroinitializer
  %d = fcmp nnan une <2 x half> %a, %c
  %e = fcmp uno fp128 %z, %z
  %f = select i1 %e, <2 x half> %a, <2 x half> %x
  %r = select nsz <2 x i1> %d, <2 x half> %f, <2 x half> %c
  ret <2 x half> %r
}

define i32 @ordered(ptr %p, ptr %q) {
  %a = load i32, ptr %p, !range !{i32 0, i32 2}
  %b = load i32, ptr %p
  store i32 1, ptr %p
  %c = load atomic i32, ptr @shared acquire, align 4
  store i32 2, ptr %p
  fence seq_cst
  %d = load i32, ptr %p
  store volatile i32 %b, ptr %q
  store i32 %d, ptr %q
  store {i8, i16} zeroinitializer, ptr %q
  store i1 true, ptr %q
  %e = getelementptr inbounds i16, ptr %q, i1 true
  %f = getelementptr inbounds {}, ptr %e, i32 %c
  %g = getelementptr i16, ptr %f, i8 1
  %r = load i32, ptr %g
  call void @free(ptr %p)
  ret i32 %r
}

define void @fill(ptr noalias sret(i8) %out, i8 noundef %unused, i1 %c) {
  %slot = alloca i8
  br i1 %c, label %set, label %done
set:
  store i8 1, ptr %slot
  br label %done
done:
  %v = load i8, ptr %slot
  store i8 %v, ptr %out
  ret void
}

define i8 @caller(i1 %c, ptr byval(i8) %copy) mustprogress {
  %p = alloca i8
  call void @fill(ptr sret(i8) %p, i8 noundef 2, i1 %c)
  call void @unknown(ptr %copy)
  %r = load i8, ptr %p
  ret i8 %r
}

define i8 @tangled(i8 %x, i1 %c) {
entry:
  switch i8 %x, label %left [i8 0, label %empty  i8 1, label %empty  i8 2, label %right  i8 3, label %spin]
empty:
  br label %right
left:
  %l = phi i8 [0, %entry], [%r, %right], [%self, %dead]
  br i1 %c, label %right, label %done
right:
  %r = phi i8 [1, %empty], [1, %entry], [%l, %left]
  br i1 %c, label %left, label %twice
twice:
  br i1 true, label %done, label %done
spin:
  br label %spin
dead:
  %self = add i8 %self, 1
  %p = getelementptr i8, ptr %p, i8 %self
  store i8 0, ptr %p
  br label %left
done:
  ret i8 %x
}

define i8 @nested(ptr %p, i8 %n, i1 %c) {
entry:
  %slot = alloca i8
  br i1 %c, label %outer, label %early
early:
  ret i8 0
outer:
  %i = phi i8 [0, %entry], [%i.next, %latch]
  %a = phi i8 [1, %entry], [%b, %latch]
  %b = phi i8 [2, %entry], [%a, %latch]
  %v = load i8, ptr %p
  br label %inner
inner:
  %j = phi i8 [0, %outer], [%j.next, %inner]
  %j.next = add i8 %j, 1
  %stop = icmp uge i8 %j.next, 3
  br i1 %stop, label %latch, label %inner
latch:
  store i8 %a, ptr %slot
  %i.next = add i8 %i, 1
  %again = icmp sgt i8 %n, %i.next
  br i1 %again, label %outer, label %done
done:
  %w = load i8, ptr %slot
  %s = add i8 %w, %v
  %t = xor i8 %s, %i
  %r = mul i8 %t, %i.next
  ret i8 %r
}

define i8 @unwinding(ptr %p, i1 %c) personality ptr @personality {
entry:
  br label %loop
loop:
  %i = phi i8 [0, %entry], [1, %loop], [2, %pad]
  invoke void @unknown(ptr %p) to label %loop unwind label %pad
pad:
  %caught = landingpad {ptr, i32} cleanup
  %r = select i1 %c, i8 %i, i8 3
  br i1 %c, label %loop, label %done
done:
  ret i8 %r
}

define internal i8 @scaled(i8 %x, i8 %factor) nounwind willreturn memory(none) {
  %r = mul i8 %x, %factor
  ret i8 %r
}

define internal i8 @peek(ptr byval(i8) %copy) nounwind willreturn memory(argmem: read) {
  %r = load i8, ptr %copy
  ret i8 %r
}

define i8 @repeating(ptr %p, i8 %x) {
  store i8 %x, ptr %p
  %a = call i8 @scaled(i8 %x, i8 3), !range !{i8 0, i8 9}
  store i16 7, ptr %p
  %b = call i8 @scaled(i8 %x, i8 3)
  %c = call i8 @peek(ptr byval(i8) %p)
  store i16 8, ptr %p
  %d = call i8 @peek(ptr byval(i8) %p)
  %e = add i8 %c, %d
  %r = add i8 %e, %b
  ret i8 %r
}

define i8 @guarded(i8 %x, ptr %p) {
  %five = icmp eq i8 %x, 5
  br i1 %five, label %known, label %other
known:
  %a = load volatile i8, ptr %p
  ret i8 %x
other:
  %b = sdiv i8 %x, -1
  %c = select i1 %five, i8 0, i8 %b
  ret i8 %c
}

define void @acquiring(ptr %p) {
  %a = load atomic i8, ptr %p monotonic, align 1
  ret void
}

source_filename = "globals.c"
target datalayout = "e-p1:32:32-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

module asm ".globl marker"
module asm "marker:"

%pair = type { i32, %inner }
%inner = type <{ i8, [2 x ptr] }>
%0 = type { half, <2 x bfloat> }
%hidden = type opaque
%index = type i64

$group = comdat largest
@group = weak_odr dso_local global %index 7, section "data.hot", partition "p", comdat, align 16, !note !0
@early = private unnamed_addr constant ptr getelementptr inbounds nuw (i8, ptr @late, i64 4)
@late = internal global %pair { i32 -1, %inner <{ i8 255, [2 x ptr] [ptr @early, ptr null] }> }
@0 = global %0 { half 1.5, <2 x bfloat> <bfloat 0xR3F80, bfloat -2.0> }
@unknown = external hidden global %hidden
@slot = thread_local(initialexec) addrspace(1) externally_initialized global i128 u0xFFFFFFFFFFFFFFFFF
@text = constant [6 x i8] c"a\22\\\0A\FF\00", code_model "large", no_sanitize_address
@numbers = global [3 x i16] [i16 1, i16 -1, i16 65535], comdat($later)
@mixed = global [3 x i32] [i32 1, i32 undef, i32 ptrtoint (ptr @text to i32)]
@floats = global { float, double, x86_fp80, fp128, ppc_fp128 } { float 0x7FF4000000000000, double 1.0e-3, x86_fp80 0xK4000C000000000000000, fp128 0xL00000000000000004000800000000000, ppc_fp128 0xM3FF00000000000000000000000000000 }
@lanes = global <4 x i32> splat (i32 9)
@nothing = global [0 x i8] []
@folded = global i32 add (i32 2, i32 xor (i32 5, i32 1))
@distance = global i32 trunc (i64 sub (i64 ptrtoint (ptr dso_local_equivalent @pick to i64), i64 ptrtoint (ptr @distance to i64)) to i32)
@part = global ptr getelementptr inbounds inrange(-4, 8) ([3 x i32], ptr @mixed, i32 0, i32 1)
@far = global ptr addrspacecast (ptr addrspace(1) inttoptr (i32 8 to ptr addrspace(1)) to ptr)
@signed = global ptr ptrauth (ptr @pick, i32 2, i64 77)
@raw = global ptr no_cfi @pick #0
@target = global ptr blockaddress(@jump, %there)
@other = weak alias i32, ptr @mixed
@chosen = ifunc void (), ptr @pick
$later = comdat nodeduplicate

define internal fastcc ptr @pick() unnamed_addr #1 section "boot" align 32 gc "shadow-stack" prefix i32 1 prologue i8 2 {
  ret ptr null
}

define void @jump(ptr %to) {
  indirectbr ptr %to, [label %there]
there:
  ret void
}

declare extern_weak cc 11 noundef range(i8 -3, 9) i8 @marked(ptr byval(%pair) align 8, ptr captures(address, ret: provenance) initializes((0, 4), (8, 12)) dereferenceable(16) "own"="1", float nofpclass(nan pinf), target("spirv.Image", void, 1), ...) memory(read, argmem: readwrite) uwtable(sync) vscale_range(1,4)
declare noalias ptr @make(i64, i64) allocsize(0,1) allockind("alloc,zeroed") "alloc-family"="own"

attributes #0 = { "bss-section"="zero" }
attributes #1 = { noinline optnone alignstack=16 "frame-pointer"="all" }

!0 = !{!"text", i32 1, null, ptr @late}

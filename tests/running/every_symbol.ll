; One global for each way that linkage, visibility, contents and attributes decide a symbol or its section.
$c = comdat any
$grp = comdat any
$nd = comdat nodeduplicate
$f2 = comdat any
$tl = comdat any
@c = linkonce_odr global i32 0, comdat
@c2 = linkonce_odr constant i32 1, comdat($grp)
@c3 = linkonce_odr unnamed_addr constant [3 x i8] c"ab\00", comdat($grp), align 1
@c4 = linkonce_odr global i32 1, section "foo", comdat($grp)
@nd = global i32 1, comdat
@w = weak global i32 0
@wd = weak global i32 1
@wc = weak constant i32 1
@wcu = linkonce_odr unnamed_addr constant i32 1
@wcs = linkonce_odr unnamed_addr constant [3 x i8] c"ab\00"
@wcp = weak constant ptr @w
@z = global i32 0
@zi = internal global i32 0
@zp = private global i32 0
@zc = constant i32 0
@un = global i32 undef
@e = global {} zeroinitializer
@cm = common global [100 x i32] zeroinitializer
@cmh = common hidden global i32 0, align 8
@s = unnamed_addr constant [3 x i8] c"ab\00"
@si = internal unnamed_addr constant [3 x i8] c"ab\00", align 16
@s2 = internal unnamed_addr constant [3 x i16] [i16 1, i16 2, i16 0]
@s4 = internal unnamed_addr constant [3 x i32] [i32 1, i32 2, i32 0]
@sz = internal unnamed_addr constant [1 x i8] zeroinitializer
@sl = internal local_unnamed_addr constant [3 x i8] c"ab\00"
@slong = internal unnamed_addr constant [21 x i8] c"abcdeabcdeabcdeabcde\00"
@s32 = internal unnamed_addr constant [3 x i8] c"ab\00", align 32
@k4 = internal unnamed_addr constant i32 5
@k4p = private unnamed_addr constant i32 5
@k8 = internal unnamed_addr constant i64 5, align 16
@k16 = unnamed_addr constant [2 x i64] [i64 1, i64 2]
@k32 = internal unnamed_addr constant [4 x i64] [i64 1, i64 2, i64 3, i64 4]
@rel = constant ptr @z
@rell = constant ptr @zi
@diff = internal unnamed_addr constant i32 trunc (i64 sub (i64 ptrtoint (ptr @zi to i64), i64 ptrtoint (ptr @diff to i64)) to i32)
@labels = unnamed_addr constant [2 x ptr] [ptr blockaddress(@jump, %near), ptr blockaddress(@jump, %far)]
@span = unnamed_addr constant i32 trunc (i64 sub (i64 ptrtoint (ptr blockaddress(@jump, %near) to i64), i64 ptrtoint (ptr blockaddress(@jump, %far) to i64)) to i32)
@p = protected global i32 1
@a1 = global i32 1, align 1
@big = global [5 x i32] [i32 1, i32 2, i32 3, i32 4, i32 5]
@t = thread_local global i32 1
@tz = internal thread_local global i32 0
@tl = linkonce_odr thread_local global i32 0, comdat
@te = external thread_local global i32
@xh = external hidden global i32
@xhu = external hidden global i32
@xu = external global i32
@xw = extern_weak global i32
@xwu = extern_weak global i32
@u = global i32 1
@ui = internal constant i32 1
@us = internal global i32 1, section "foo"
@ustr = internal unnamed_addr constant [3 x i8] c"ab\00"
@cu = internal global i32 1
@sec0 = global i32 0, section "foo"
@secc = constant i32 0, section "foo"
@secro = constant i32 0, section "ro"
@secro2 = global i32 0, section "ro"
@secm = unnamed_addr constant i32 3, section "mm"
@secb = global i32 0, section ".bss.x"
@secn = constant i32 0, section ".note.x"
@seci = global ptr @f, section ".init_array.5"
@secmeta = global i32 0, section "llvm.metadata"
@pragma = global i32 1 "data-section"="chosen"
@pragma_unused = global i32 0 "data-section"="chosen"
@"\01verbatim" = global i32 1
@0 = global i32 4
@al = weak alias i32, ptr getelementptr (i8, ptr @big, i64 4)
@alf = hidden alias void (), ptr @f
@alp = alias i32, ptr @zp
@alal = internal alias void (), ptr @alf
@llvm.used = appending global [5 x ptr] [ptr @u, ptr @ui, ptr @us, ptr @ustr, ptr @fu], section "llvm.metadata"
@llvm.compiler.used = appending global [1 x ptr] [ptr @cu], section "llvm.metadata"
@llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 101, ptr @f, ptr @c },{ i32, ptr, ptr } { i32 65535, ptr @f, ptr null }]
@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @f, ptr null }]
define void @f() { store i32 1, ptr @te  store i32 1, ptr @xh store i32 1, ptr @xw  ret void }
define linkonce_odr void @f2() unnamed_addr comdat { ret void }
define internal void @fu() { ret void }
define private void @fp() { ret void }
define void @fcold() cold { ret void }
define void @fhot() hot { ret void }
define void @fpre() !section_prefix !0 { ret void }
define void @fcc() cold comdat($grp) { ret void }
define weak hidden void @fw() nounwind align 64 { ret void }
define i8 @jump(ptr %p) { indirectbr ptr %p, [label %near, label %far]  near: ret i8 1  far: ret i8 2 }
define void @fs() section "code" { ret void }
!0 = !{!"section_prefix", !"startup"}

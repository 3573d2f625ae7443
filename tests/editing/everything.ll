; Every opcode, and every kind of constant and global, each in use.
%Pair = type { i32, ptr }
%Opaque = type opaque
$group = comdat any

@number = global i32 7, section "data", comdat($group), align 4, !note !10
@text = private unnamed_addr constant [3 x i8] c"hi\00"
@pair = global %Pair { i32 1, ptr @number }
@table = global [2 x ptr] [ptr @number, ptr getelementptr inbounds (i8, ptr @text, i64 1)]
@lanes = global <2 x ptr> <ptr @number, ptr null>
@zeros = global [4 x i32] zeroinitializer
@label = global ptr blockaddress(@control, %left)
@wrapped = global [3 x ptr] [ptr dso_local_equivalent @callee, ptr no_cfi @callee, ptr ptrauth (ptr @number, i32 1)]
@outside = external global %Opaque
@other = alias i32, ptr @number
@chosen = ifunc i32 (i32), ptr @resolver

declare i32 @callee(i32)
declare double @root(double) memory(none) nounwind willreturn
declare i32 @personality(...)

define ptr @resolver() {
  ret ptr @callee
}

define i32 @arithmetic(i32 %a, i32 %b, double %x, double %y, ptr %p) !dbg !3 {
entry:
    #dbg_value(i32 %a, !6, !DIExpression(), !8)
  %add = add nsw i32 %a, %b, !dbg !8
    #dbg_value(i32 %add, !6, !DIExpression(), !8)
    #dbg_value(!DIArgList(i32 %add, i32 %b), !6, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !8)
  %sub = sub i32 %add, 1, !note !10
  %mul = mul i32 %sub, %sub
  %udiv = udiv i32 %mul, 3
  %sdiv = sdiv i32 %udiv, %b
  %urem = urem i32 %sdiv, %b
  %srem = srem i32 %urem, -1
  %shl = shl i32 %srem, 2
  %lshr = lshr i32 %shl, %a
  %ashr = ashr i32 %lshr, %a
  %and = and i32 %ashr, undef
  %or = or i32 %and, poison
  %xor = xor i32 %or, %a
  %fneg = fneg double %x
  %fadd = fadd double %fneg, 1.5
  %fsub = fsub double %fadd, %y
  %fmul = fmul double %fsub, %y
  %fdiv = fdiv double %fmul, %y, !fpmath !11
  %frem = frem double %fdiv, %y
  %trunc = trunc i32 %xor to i8
  %zext = zext i8 %trunc to i64
  %sext = sext i8 %trunc to i32
  %fptoui = fptoui double %x to i32
  %fptosi = fptosi double %x to i32
  %uitofp = uitofp i32 %a to double
  %sitofp = sitofp i32 %a to double
  %fptrunc = fptrunc double %frem to float
  %fpext = fpext float %fptrunc to double
  %ptrtoint = ptrtoint ptr %p to i64
  %ptrtoaddr = ptrtoaddr ptr %p to i64
  %inttoptr = inttoptr i64 %zext to ptr
  %bitcast = bitcast double %x to i64
  %addrspacecast = addrspacecast ptr %p to ptr addrspace(1)
  %icmp = icmp slt i32 %a, %b
  %fcmp = fcmp olt double %x, %y
  %select = select i1 %icmp, double %x, double %y
  %call = tail call noundef double @root(double %select) nounwind [ "tag"(i32 %a) ], !dbg !8
  %freeze = freeze i32 %sext
  ret i32 %freeze
}

define void @memory(ptr %p, i32 %n, <4 x i32> %v, %Pair %s) {
entry:
  %alloca = alloca %Pair, i32 2, align 8
  %getelementptr = getelementptr %Pair, ptr %alloca, i32 %n, i32 1
  %load = load atomic i32, ptr %p syncscope("agent") acquire, align 4, !range !12, !noundef !13
  store volatile i32 %load, ptr @number, align 2
  fence seq_cst
  %cmpxchg = cmpxchg weak ptr %p, i32 %n, i32 1 acq_rel monotonic, align 4
  %atomicrmw = atomicrmw add ptr %p, i32 %n release, align 4
  %va_arg = va_arg ptr %p, i32
  %extractelement = extractelement <4 x i32> %v, i32 %n
  %insertelement = insertelement <4 x i32> %v, i32 %extractelement, i32 0
  %shufflevector = shufflevector <4 x i32> %v, <4 x i32> <i32 1, i32 2, i32 3, i32 4>, <2 x i32> <i32 5, i32 poison>
  %extractvalue = extractvalue %Pair %s, 0
  %insertvalue = insertvalue %Pair %s, ptr @text, 1
  ret void
}

define double @control(i1 %c, i32 %n, ptr %p, double %x) {
entry:
  br i1 %c, label %left, label %right
left:
  switch i32 %n, label %right [ i32 1, label %join
                                i32 2, label %join ]
right:
  indirectbr ptr %p, [label %left, label %jump]
jump:
  callbr void asm "", "!i"() to label %join [label %never]
never:
  unreachable
join:
  %phi = phi double [ %x, %left ], [ %x, %left ], [ 0.0, %jump ], [ %phi, %join ]
  br i1 %c, label %join, label %exit
exit:
  ret double %phi
}

define void @landing() personality ptr @personality {
entry:
  %invoke = invoke i32 @callee(i32 1) to label %done unwind label %pad
pad:
  %landingpad = landingpad { ptr, i32 } cleanup catch ptr @number filter [0 x ptr] zeroinitializer
  resume { ptr, i32 } %landingpad
done:
  ret void
}

define void @funclets() personality ptr @personality {
entry:
  %result = invoke i32 @callee(i32 2) to label %done unwind label %dispatch
dispatch:
  %catchswitch = catchswitch within none [label %catch] unwind label %cleanup
catch:
  %catchpad = catchpad within %catchswitch [i32 1]
  catchret from %catchpad to label %done
cleanup:
  %cleanuppad = cleanuppad within none []
  cleanupret from %cleanuppad unwind to caller
done:
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "arithmetic", scope: !1, file: !1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !13)
!6 = !DILocalVariable(name: "a", scope: !3, file: !1, type: !7)
!7 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!8 = !DILocation(line: 1, column: 2, scope: !3)
!10 = !{ptr @text, i32 1234}
!11 = !{float 2.5}
!12 = !{i32 0, i32 10}
!13 = !{}

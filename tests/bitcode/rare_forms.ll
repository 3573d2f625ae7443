; What has a record or an operand of its own in bitcode, and seldom comes out of a compiler.

source_filename = "rare"
target triple = "arm64-apple-macosx11.0.0"

module asm ".globl marker"

%0 = type <{ i8, i256 }>

@wide = global %0 <{ i8 -1, i256 -57896044618658097711785492504343953926634992332820282019728792003956564819968 }>
@least = global [2 x i64] [i64 -9223372036854775808, i64 9223372036854775807], code_model "large", sanitize_memtag
@floats = global { x86_fp80, fp128, ppc_fp128, bfloat } { x86_fp80 0xKC000C90FDAA22168C235, fp128 0xL00000000000000014000921FB54442D1, ppc_fp128 0xM3FF00000000000003C90000000000001, bfloat 0xR3F81 }
@splats = global { <4 x float>, <2 x i128>, <2 x ptr> } { <4 x float> splat (float 1.5), <2 x i128> splat (i128 -2), <2 x ptr> <ptr @wide, ptr @wide> }
@signed = global ptr ptrauth (ptr @wide, i32 2, i64 77, ptr @least)
@inside = global ptr getelementptr inbounds nuw inrange(-8, 8) (i8, ptr @least, i64 8), partition "part"
@distance = global i32 trunc (i64 sub nsw (i64 ptrtoint (ptr dso_local_equivalent @later to i64), i64 ptrtoaddr (ptr no_cfi @later to i64)) to i32)
@early = global ptr blockaddress(@later, %target)
@picked = ifunc void (), ptr @pick

declare void @sink(ptr initializes((0, 4), (8, 12)) captures(address, ret: address, provenance), i128 range(i128 -5, 18446744073709551616), float nofpclass(nan)) memory(read, errnomem: write, target_mem0: none) uwtable(sync)

define ptr @pick() {
  ret ptr blockaddress(@later, %target)
}

define <vscale x 2 x ptr> @scalable(<vscale x 2 x i1> %lanes) {
  %all = shufflevector <vscale x 2 x i1> %lanes, <vscale x 2 x i1> poison, <vscale x 2 x i32> zeroinitializer
  %chosen = select <vscale x 2 x i1> %all, <vscale x 2 x ptr> splat (ptr @wide), <vscale x 2 x ptr> zeroinitializer
  ret <vscale x 2 x ptr> %chosen
}

define void @later(ptr %to, target("spirv.Image", void, 1, 0) %image) {
  %far = alloca i8, align 4294967296, addrspace(5)
  indirectbr ptr %to, [label %target]

use:
  %mixed = shufflevector <2 x i8> %made, <2 x i8> %made, <3 x i32> <i32 3, i32 poison, i32 0>
  %old = atomicrmw fminimum ptr %to, float %number syncscope("agent") acq_rel, align 8
  call void @later(ptr %to, target("spirv.Image", void, 1, 0) %image) [ "note"(metadata !"text", float %number) ]
  ret void

target:
  %made = load <2 x i8>, ptr %to, align 2, !second !{}, !first !{i8 1}
  %number = uitofp nneg i8 1 to float
  br label %use
}

define ptr @after() {
  ret ptr blockaddress(@later, %target)
}

!named = !{!0, !1, !2, !3, !4, !5, !6, !7, !8, !9, !10, !11, !12, !13, !14, !15, !16, !17, !18, !19, !20, !21}

!0 = !DIFile(filename: "a.adb", directory: "", checksumkind: CSK_MD5, checksum: "000102030405060708090a0b0c0d0e0f", source: "")
!1 = !DIFixedPointType(name: "ratio", size: 32, encoding: DW_ATE_signed_fixed, kind: Rational, numerator: -3, denominator: 36893488147419103232)
!2 = !DIFixedPointType(name: "binary", size: 16, encoding: DW_ATE_unsigned_fixed, kind: Binary, factor: -4)
!3 = !DISubrangeType(name: "digit", file: !0, line: 2, size: 8, baseType: !4, lowerBound: i64 -1, upperBound: i64 9, bias: i64 1)
!4 = !DIBasicType(name: "bits", size: 32, dataSize: 17, encoding: DW_ATE_signed, num_extra_inhabitants: 3)
!5 = !DIDerivedType(tag: DW_TAG_LLVM_ptrauth_type, baseType: !6, ptrAuthKey: 2, ptrAuthIsAddressDiscriminated: true, ptrAuthExtraDiscriminator: 1234, ptrAuthIsaPointer: false, ptrAuthAuthenticatesNullValues: true)
!6 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !4, size: !DIExpression(DW_OP_constu, 8), dwarfAddressSpace: 0)
!7 = !DIEnumerator(name: "huge", value: 340282366920938463463374607431768211455, isUnsigned: true)
!8 = !DIEnumerator(name: "tiny", value: -170141183460469231731687303715884105728)
!9 = !DIGenericSubrange(count: 4, lowerBound: -1, stride: !DIExpression(DW_OP_push_object_address))
!10 = !DICompositeType(tag: DW_TAG_array_type, name: "all", baseType: !4, elements: !{!9}, rank: 2, enumKind: DW_APPLE_ENUM_KIND_Closed)
!11 = !DIObjCProperty(name: "size", file: !0, line: 3, setter: "setSize:", getter: "size", attributes: 7, type: !4)
!12 = !GenericDINode(tag: DW_TAG_entry_point, header: "head", operands: {!0, null})
!13 = !DIStringType(name: "text", stringLengthExpression: !DIExpression(DW_OP_push_object_address), size: 8)
!14 = !DICommonBlock(scope: !15, declaration: null, name: "shared", file: !0, line: 4)
!15 = distinct !DISubprogram(name: "f", scope: null, virtualIndex: 2, thisAdjustment: -8, spFlags: DISPFlagVirtual, targetFuncName: "g")
!16 = !DILabel(scope: !15, name: "resume", file: !0, line: 5, column: 6, isArtificial: true, coroSuspendIdx: 0)
!17 = !DILocation(line: 1, column: 2, scope: !15, isImplicitCode: true, atomGroup: 9, atomRank: 1)
!18 = !DIMacroFile(line: 1, file: !0, nodes: !{!DIMacro(type: DW_MACINFO_define, line: 2, name: "N", value: "1")})
!19 = !DIModule(scope: null, name: "M", configMacros: "-DX", includePath: "inc", apinotes: "notes", file: !0, line: 7, isDecl: true)
!20 = !{!21}
!21 = !{!20, !DINamespace(name: "inner", scope: null, exportSymbols: true)}

; ModuleID = 'everything'
source_filename = "everything.cu"
target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

module asm ".global .b32 by_hand;"

%"struct.a b" = type { i8, %inner, [2 x <3 x i16>] }
%inner = type <{ i8, i32 }>
%node = type { i32, %node* }
%hidden = type opaque

$shared_copy = comdat any

@0 = private unnamed_addr constant [4 x i8] c"a\22\5C\00", align 1
@table = dso_local addrspace(1) externally_initialized global [2 x ptr] [ptr @0, ptr getelementptr inbounds (i8, ptr addrspacecast (ptr addrspace(1) @table to ptr), i64 8)], section "data", align 16
@floats = internal addrspace(4) constant { half, bfloat, float, double, fp128 } { half 0xH3C00, bfloat 1.5, float 0x7FF4000020000000, double -1.0e-3, fp128 0xL00000000000000014000800000000000 }
@wide = weak_odr addrspace(1) global i200 -170141183460469231731687303715884105729
@number = addrspace(1) global i64 add (i64 ptrtoint (ptr addrspace(1) @wide to i64), i64 u0xFF)
@tile = external addrspace(3) global [0 x i8], align 16
@unknown = external global %hidden
@texture = addrspace(1) global i64 0
@other_name = alias i32 (i32), ptr @shared_copy

declare i32 @vprintf(ptr, ptr) nounwind
declare extern_weak void @optional(...)
declare void @llvm.assume(i1 noundef)

define linkonce_odr hidden fastcc i32 @shared_copy(i32 returned %0) #0 comdat align 4 !dbg !6 {
    #dbg_value(i32 %0, !9, !DIExpression(DW_OP_plus_uconst, 4), !8)
  ret i32 %0, !dbg !8
}

define signext i8 @"values\09"(i32 range(i32 -1, 5) %i, float nofpclass(nan pinf) %x, <2 x i8> %v, %"struct.a b" %s) #1 {
entry:
  %sum = add nuw nsw i32 %i, -7
  %or = or disjoint i32 %sum, 64
  %div = sdiv exact i32 %or, 2
  %product = fmul fast float %x, 0x3FB99999A0000000
  %negated = fneg nnan nsz float %product
  %less = icmp samesign ult i32 %div, 3
  %unordered = fcmp contract uno float %negated, 0.0
  %choice = select ninf i1 %less, float %x, float undef
  %narrow = trunc nuw i32 %div to i8
  %frozen = freeze i8 %narrow
  %lanes = insertelement <2 x i8> splat (i8 3), i8 %frozen, i32 %i
  %mixed = shufflevector <2 x i8> %v, <2 x i8> %lanes, <3 x i32> <i32 3, i32 poison, i32 0>
  %lane = extractelement <3 x i8> %mixed, i64 2
  %changed = insertvalue %"struct.a b" %s, i8 %lane, 1, 0
  %field = extractvalue %"struct.a b" %changed, 0
  %most = call i8 @llvm.umax(i8 %field, i8 1)
  switch i8 %most, label %loop [
    i8 -1, label %"the end"
    i8 2, label %loop
  ]
"the end":
  ret i8 %most
loop:
  %count = phi i8 [ 0, %entry ], [ 0, %entry ], [ %count, %loop ]
  br i1 %unordered, label %loop, label %dead, !llvm.loop !3
dead:
  unreachable
}

define void @kernel(ptr addrspace(1) noalias noundef captures(none) dereferenceable(64) %p, ptr byval(%inner) align 4 %s, %node* %list) {
  %slot = alloca %inner, i64 2, align 8
  %list.next = getelementptr inbounds nuw %node, %node* %list, i64 0, i32 1
  %many = getelementptr i32, ptr %slot, <2 x i64> <i64 0, i64 1>
  %1 = load volatile i32, ptr addrspace(1) %p, !range !4, !noundef !{}, !invariant.load !{}
  store atomic i32 %1, ptr %slot syncscope("block") release, align 4
  atomicrmw volatile uinc_wrap ptr addrspace(1) %p, i32 9 syncscope("device") acq_rel
  %3 = cmpxchg weak ptr addrspace(1) %p, i32 %2, i32 0 seq_cst acquire, align 8
  fence syncscope("cluster") seq_cst
  %lane = tail call i32 asm sideeffect "mov.u32 $0, %laneid;", "=r"() convergent
  %same = call fastcc i32 @other_name(i32 %lane) #0
  call void (...) @optional(double 1.0, ptr addrspace(3) @tile)
  call void @llvm.assume(i1 true) [ "align"(ptr %s, i64 4) ]
  %extra = va_arg ptr %slot, double
  ret void
}

attributes #0 = { noinline nounwind memory(argmem: read) "target-cpu"="sm_90" }
attributes #1 = { alignstack=8 "denormal-fp-math-f32"="preserve-sign" }

!nvvm.annotations = !{!0, !1, !2}
!llvm.module.flags = !{!5, !11}
!llvm.dbg.cu = !{!10}

!0 = !{ptr @kernel, !"kernel", i32 1, !"maxntidy", i32 4}
!1 = !{ptr @kernel, !"grid_constant", !{i32 2}}
!2 = !{ptr addrspace(1) @texture, !"texture", i32 1}
!3 = distinct !{!3, !{!"llvm.loop.unroll.disable"}}
!4 = !{i32 -4, i32 2, i32 10, i32 20}
!5 = !{i32 4, !"nvvm-reflect-ftz", i32 1}
!6 = distinct !DISubprogram(name: "copy", scope: !7, file: !7, line: 1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !10)
!7 = !DIFile(filename: "everything.cu", directory: "/")
!8 = !DILocation(line: 2, column: 3, scope: !6)
!9 = !DILocalVariable(name: "x", arg: 1, scope: !6, file: !7, line: 1)
!10 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus_14, file: !7, emissionKind: FullDebug)
!11 = !{i32 2, !"Debug Info Version", i32 3}

; Short copies and fills are unrolled, and others are loops.

; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_90 -mattr=+ptx87 | FileCheck %s

; Loading everything first makes overlap harmless.
; CHECK-LABEL: short_move(
; CHECK:       ld.b64
; CHECK-NEXT:  ld.b32
; CHECK-NEXT:  st.b64
; CHECK-NEXT:  st.b32
define void @short_move(ptr %to, ptr %from) {
  call void @llvm.memmove.p0.p0.i64(ptr align 8 %to, ptr align 8 %from, i64 12, i1 false)
  ret void
}

; It starts from the end if the destination is the higher.
; CHECK-LABEL: long_move(
; CHECK:       setp.gt.u64 [[HIGHER:%p[0-9]+]], %rd1, %rd2;
; CHECK:       selp.b64 {{.*}}, [[HIGHER]];
; CHECK:       ld.b8
; CHECK-NEXT:  st.b8
define void @long_move(ptr %to, ptr %from, i64 %size) {
  call void @llvm.memmove.p0.p0.i64(ptr %to, ptr %from, i64 %size, i1 false)
  ret void
}

; CHECK-LABEL: fill(
; CHECK:       st.volatile.global.b32 [%rd1], 0x2A2A2A2A;
; CHECK-NEXT:  st.volatile.global.b8 [%rd1+4], 42;
define void @fill(ptr addrspace(1) %p) {
  call void @llvm.memset.p1.i64(ptr addrspace(1) align 4 %p, i8 42, i64 5, i1 true)
  ret void
}

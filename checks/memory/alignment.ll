; An access is as wide as its alignment allows, and touches no byte outside its type.

; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_90 -mattr=+ptx87 | FileCheck %s

; CHECK-LABEL: copy_vector(
; CHECK:       ld.global.v4.b32 {{.*}}, [%rd1];
; CHECK-NEXT:  st.global.v2.b32 [%rd2],
; CHECK-NEXT:  st.global.v2.b32 [%rd2+8],
define void @copy_vector(ptr addrspace(1) %from, ptr addrspace(1) %to) {
  %v = load <4 x float>, ptr addrspace(1) %from, align 16
  store <4 x float> %v, ptr addrspace(1) %to, align 8
  ret void
}

; CHECK-LABEL: unaligned(
; CHECK:       ld.global.b8 {{.*}}, [%rd1+1];
; CHECK-NEXT:  ld.global.b8 {{.*}}, [%rd1+2];
; CHECK-NEXT:  shl.b16 {{.*}}, 8;
; CHECK-NEXT:  or.b16
define i16 @unaligned(ptr addrspace(1) %p) {
  %odd = getelementptr i8, ptr addrspace(1) %p, i64 1
  %v = load i16, ptr addrspace(1) %odd, align 1
  ret i16 %v
}

; CHECK-LABEL: three_lanes(
; CHECK:       ld.shared.v2.b32 {{.*}}, [%rd1];
; CHECK-NEXT:  ld.shared.b32 {{.*}}, [%rd1+8];
define <3 x i32> @three_lanes(ptr addrspace(3) %p) {
  %v = load <3 x i32>, ptr addrspace(3) %p, align 16
  ret <3 x i32> %v
}

; Lanes narrower than a byte are packed.
; CHECK-LABEL: nibbles(
; CHECK:       st.global.b16 [%rd1], 14181;
define void @nibbles(ptr addrspace(1) %p) {
  store <4 x i4> <i4 5, i4 6, i4 7, i4 3>, ptr addrspace(1) %p, align 2
  ret void
}

; Special registers are read when the kernel runs; even the warp size is not a literal.

; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_90 -mattr=+ptx87 | FileCheck %s

; CHECK:      mov.u32 %r1, %tid.y;
; CHECK-NEXT: mov.u32 %r2, WARP_SZ;
; CHECK-NEXT: mov.b32 %r3, %envreg31;
; CHECK-NEXT: mov.u32 %r4, %lanemask_lt;
; CHECK-NEXT: mov.u32 %r5, %cluster_nctaid.z;
; CHECK-NEXT: mov.u64 %rd1, %clock64;
; CHECK-NEXT: bar.sync 0;
define void @registers() {
  call i32 @llvm.nvvm.read.ptx.sreg.tid.y()
  call i32 @llvm.nvvm.read.ptx.sreg.warpsize()
  call i32 @llvm.nvvm.read.ptx.sreg.envreg31()
  call i32 @llvm.nvvm.read.ptx.sreg.lanemask.lt()
  call i32 @llvm.nvvm.read.ptx.sreg.cluster.nctaid.z()
  call i64 @llvm.nvvm.read.ptx.sreg.clock64()
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  ret void
}

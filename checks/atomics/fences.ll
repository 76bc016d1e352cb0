; One-way fences came with sm_90 and PTX 8.6, and `fence` itself with sm_70.

; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_90 -mattr=+ptx87 | FileCheck %s --check-prefix=ONEWAY
; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_90 -mattr=+ptx80 | FileCheck %s --check-prefix=TWOWAY
; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_60 -mattr=+ptx87 | FileCheck %s --check-prefix=MEMBAR

; ONEWAY:      fence.acquire.cta;
; ONEWAY-NEXT: fence.release.cluster;
; ONEWAY-NEXT: fence.acq_rel.gpu;
; ONEWAY-NEXT: fence.sc.sys;

; TWOWAY:      fence.acq_rel.cta;
; TWOWAY-NEXT: fence.acq_rel.cluster;
; TWOWAY-NEXT: fence.acq_rel.gpu;
; TWOWAY-NEXT: fence.sc.sys;

; MEMBAR:      membar.cta;
; MEMBAR-NEXT: membar.gl;
; MEMBAR-NEXT: membar.gl;
; MEMBAR-NEXT: membar.sys;
define void @fences() {
  fence syncscope("block") acquire
  fence syncscope("cluster") release
  fence syncscope("device") acq_rel
  fence seq_cst
  ret void
}

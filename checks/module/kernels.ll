; Launch bounds and cluster sizes become directives.

; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_90 -mattr=+ptx87 | FileCheck %s
; RUN: not llc < %s -mtriple=nvptx64 -mcpu=sm_80 -mattr=+ptx87 2>&1 | FileCheck %s --check-prefix=REFUSED

; CHECK-LABEL: .entry bounded()
; CHECK-NEXT:  .maxntid 256
; CHECK-NEXT:  .minnctapersm 2
; CHECK-NEXT:  .maxnreg 64
define ptx_kernel void @bounded() "nvvm.maxntid"="256" "nvvm.minctasm"="2" "nvvm.maxnreg"="64" {
  ret void
}

; PTX does not take .maxntid beside .reqntid.
; CHECK-LABEL: .entry exact()
; CHECK-NEXT:  .reqntid 8, 4
; CHECK-NEXT:  {
define ptx_kernel void @exact() "nvvm.maxntid"="256" "nvvm.reqntid"="8,4" {
  ret void
}

; CHECK-LABEL: .entry clustered()
; CHECK-NEXT:  .reqnctapercluster 2, 1, 1
; CHECK-NEXT:  .explicitcluster
; REFUSED:     sm_90:ptx78 or later is needed for a kernel with cluster dimensions
define ptx_kernel void @clustered() "nvvm.cluster_dim"="2,1,1" {
  ret void
}

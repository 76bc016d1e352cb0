; A refusal names the least target that would do.

; RUN: not llc < %s -mtriple=nvptx64 -mcpu=sm_80 -mattr=+ptx87 2>&1 | FileCheck %s
; RUN: not llc < %s -mtriple=nvptx64 -mcpu=sm_90 -mattr=+ptx83 2>&1 | FileCheck %s

; CHECK: sm_90:ptx84 or later is needed for 128-bit atomics at system scope
define i128 @exchange(ptr addrspace(1) %p, i128 %v) {
  %old = atomicrmw xchg ptr addrspace(1) %p, i128 %v monotonic
  ret i128 %old
}

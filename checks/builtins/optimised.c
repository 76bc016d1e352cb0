// With -O1, a local that needs no phi and no address leaves memory. A call is a tail call if none
// is left.

// RUN: %clang_cc1 -triple nvptx64 -O1 -DSCALE=3 -emit-llvm %s -o - | FileCheck %s

// CHECK-LABEL: @promoted(
// CHECK-NEXT:  entry:
// CHECK-NEXT:  %0 = tail call i32 @llvm.nvvm.read.ptx.sreg.laneid()
// CHECK-NEXT:  %1 = mul nsw i32 %0, 3
// CHECK-NEXT:  %2 = add nsw i32 %1, %base
// CHECK-NEXT:  ret i32 %2
int promoted(int base) {
  int lane = __nvvm_read_ptx_sreg_laneid();
  lane *= SCALE;
  return lane + base;
}

// CHECK-LABEL: @escaping(
// CHECK:       %all = alloca i32
// CHECK:       = call { i32, i1 } @llvm.nvvm.match.all.sync.i32p(i32 -1, i32 %value)
int *escaped;
int escaping(unsigned value) {
  int all;
  escaped = &all;
  return __nvvm_match_all_sync_i32p(~0u, value, escaped);
}

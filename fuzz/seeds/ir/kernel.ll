target triple = "nvptx64-nvidia-cuda"

@table = addrspace(4) constant { i8, <2 x half> } { i8 1, <2 x half> <half 0xH3C00, half 0xH0000> }

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

define ptx_kernel void @k(ptr addrspace(1) %out, float %x) {
entry:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add nsw i32 %i, 1
  %old = atomicrmw fadd ptr addrspace(1) %out, float %x syncscope("block") acquire
  %again = icmp ult i32 %i, %thread
  br i1 %again, label %loop, label %done
done:
  ret void
}

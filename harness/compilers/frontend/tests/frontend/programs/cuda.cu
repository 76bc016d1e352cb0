#include <cuda_runtime.h>
using word = unsigned int;
constexpr int N = 2 * 3;
__device__ word counter = 5;
__constant__ float weights[] = {0.5f, 2};

__device__ int pick(int) { return 1; }
__device__ int pick(long) { return 2; }
__device__ int pick(double) { return 3; }
__device__ int pick(const int *) { return 4; }
__host__ __device__ __forceinline__ int pick(void *) { return 5; }

KERNEL {
  __shared__ int tile[N];
  SHOW(pick('a') * 100 + pick(1l) * 10 + pick(1.0f)); // 123
  SHOW(pick(tile) * 10 + pick(out)); // 45
  SHOW(sizeof(1 < 2) + sizeof 'a' + sizeof tile); // 26
  auto wide = static_cast<long>(counter) << 32;
  SHOW(wide); // 21474836480
  SHOW(int(weights[0] * 5) + true); // 3
  tile[threadIdx.x] = -1;
  __syncthreads();
  SHOW(*reinterpret_cast<word *>(tile)); // 4294967295
  SHOW(blockDim.x + gridDim.y + blockIdx.z - 3); // 4294967295
  SHOW(warpSize); // 32
  SHOW(atomicAdd(&counter, 2)); // 5
  SHOW(atomicMax(&counter, 0x80000000)); // 7
  SHOW(atomicCAS(&counter, 0x80000000, 1)); // 2147483648
  SHOW(min(-1, 2) + max(3u, counter) + __popc(7) + __ffs(8) + __clz(0)); // 41
  SHOW(__nvvm_mulhi_ui(-1, -1)); // 4294967294
  SHOW(__nvvm_mulhi_i(-1, 1)); // -1
  SHOW(__shfl_sync(1, 9, 0)); // 9
}

int main() { return 0; }

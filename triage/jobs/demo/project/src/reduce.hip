#include "launch.h"

__global__ __launch_bounds__(kMaxBlockSize) void reduce_sum(int n, const float* x, float* total) {
  float sum = 0.0f;
  for (int i = blockIdx.x * kMaxBlockSize + threadIdx.x; i < n; i += gridDim.x * kMaxBlockSize) sum += x[i];
  for (int offset = warpSize / 2; offset > 0; offset /= 2) sum += __shfl_down(sum, offset);
  if (threadIdx.x % warpSize == 0) atomicAdd(total, sum);
}

hipError_t launch_reduce_sum(int n, const float* x, float* total, hipStream_t stream) {
  reduce_sum<<<blocks_for(n, kMaxBlockSize), kMaxBlockSize, 0, stream>>>(n, x, total);
  return hipGetLastError();
}

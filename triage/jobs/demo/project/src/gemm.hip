#include "launch.h"

// Each thread keeps a kTile x kTile block of C in registers.
constexpr int kTile = 12;

__global__ __launch_bounds__(kMaxBlockSize) void gemm(int m, int n, int depth, const float* __restrict__ a,
                                                      const float* __restrict__ b, float* __restrict__ c) {
  int row = (blockIdx.y * 16 + threadIdx.y) * kTile;
  int column = (blockIdx.x * 16 + threadIdx.x) * kTile;
  float sums[kTile][kTile] = {};
  for (int k = 0; k < depth; ++k) {
#pragma unroll
    for (int i = 0; i < kTile; ++i) {
#pragma unroll
      for (int j = 0; j < kTile; ++j) sums[i][j] += a[k * m + row + i] * b[k * n + column + j];
    }
  }
#pragma unroll
  for (int i = 0; i < kTile; ++i) {
    float* line = c + (row + i) * n + column;
#pragma unroll
    for (int j = 0; j < kTile; ++j) line[j] = sums[i][j];
  }
}

hipError_t launch_gemm(int m, int n, int depth, const float* a, const float* b, float* c, hipStream_t stream) {
  gemm<<<dim3(n / (16 * kTile), m / (16 * kTile)), dim3(16, 16), 0, stream>>>(m, n, depth, a, b, c);
  return hipGetLastError();
}

#include "launch.h"

constexpr int kThreads = 256;

template <typename T>
__global__ __launch_bounds__(kThreads) void axpy(int n, T a, const T* x, T* y) {
  int i = blockIdx.x * kThreads + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

template __global__ void axpy(int, float, const float*, float*);

__global__ __launch_bounds__(kThreads) void relu(int n, float* x) {
  int i = blockIdx.x * kThreads + threadIdx.x;
  if (i < n) x[i] = fmaxf(x[i], 0.0f);
}

hipError_t launch_relu(int n, float* x, hipStream_t stream) {
  relu<<<blocks_for(n, kThreads), kThreads, 0, stream>>>(n, x);
  return hipGetLastError();
}

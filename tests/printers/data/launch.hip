// Launches kernels through the real runtime. With no GPU each call fails, but only after it was entered.
#include <hip/hip_ext.h>
#include <hip/hip_runtime.h>

struct Shape { int rows, columns; };

__device__ __forceinline__ float scaled(float a, float x) {
  return a * x;
}

template <int Unroll>
__global__ void saxpy(float a, const float *x, Shape shape, size_t n, bool add, _Float16 bias, float *y) {
  __shared__ float tile[64];
  tile[__builtin_amdgcn_workitem_id_x()] = x[n];
  __builtin_amdgcn_s_barrier();
  y[__builtin_amdgcn_workitem_id_x()] = scaled(a, tile[shape.rows]);
}

extern "C" __global__ void fill(float *y, int n, float value) { y[n] = value; }

int main() {
  float a = 2.5f, *x = (float *)0x1000, *y = (float *)0x2000;
  Shape shape{3, 4};
  size_t n = 1ul << 40;
  bool add = true;
  _Float16 bias = -1.5;
  int count = -7;
  void *fill_arguments[] = {&y, &count, &a}, *saxpy_arguments[] = {&a, &x, &shape, &n, &add, &bias, &y};
  fill<<<1, 64>>>(y, count, a);
  (void)hipLaunchKernel((void *)fill, dim3(1), dim3(64), fill_arguments, 0, 0);
  (void)hipLaunchKernel((void *)saxpy<4>, dim3(4, 2, 3), dim3(64, 1, 5), saxpy_arguments, 512, 0);
  (void)hipExtModuleLaunchKernel((hipFunction_t)0x40, 1024, 1, 1, 256, 1, 1, 8, 0, fill_arguments, 0);
}

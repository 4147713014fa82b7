#include <cuda.h>
#include <cuda_fp4.h>
#include <cuda_runtime.h>

#include "stop.h"

int main() {
  __half half(1.5f);
  __half2 half_pair(half, __half(-2.f));
  __nv_bfloat16 bf16(1.5f), tenth(0.1f);
  __nv_bfloat162 bf16_pair(bf16, __nv_bfloat16(-2.f));
  __nv_fp8_e4m3 e4m3(1.5f);
  __nv_fp8_e5m2 e5m2(1.5f);
  __nv_fp8_e8m0 e8m0(8.f);
  __nv_fp6_e2m3 e2m3(1.5f);
  __nv_fp6_e3m2 e3m2(1.5f);
  __nv_fp4_e2m1 e2m1(1.5f);
  float4 vector4 = make_float4(1.5, -2, 0.5, 6);
  __nv_fp8x2_e5m2 fp8x2(make_float2(1.5, -2));
  __nv_fp8x4_e4m3 fp8x4(vector4);
  __nv_fp6x4_e2m3 fp6x4(vector4);
  __nv_fp4x2_e2m1 fp4x2(make_float2(1.5, -2));
  __nv_fp4x4_e2m1 fp4x4(vector4);

  dim3 grid(4, 2);
  char2 bytes = make_char2(65, -1);
  cudaError_t no_memory = cudaErrorMemoryAllocation, only_in_cuda = cudaErrorMisalignedAddress;
  CUresult result = CUDA_ERROR_ILLEGAL_ADDRESS;
  cudaExtent extent = make_cudaExtent(64, 8, 2);
  cudaPitchedPtr pitched = make_cudaPitchedPtr((void *)0x7000, 512, 100, 8);
  cudaDeviceProp properties{};
  std::strcpy(properties.name, "NVIDIA H100");
  properties.major = 9, properties.multiProcessorCount = 132, properties.totalGlobalMem = 80ul << 30;
  properties.warpSize = 32, properties.sharedMemPerBlock = 49152, properties.maxThreadsPerBlock = 1024;
  STOP();
}

#include <hip/hip_runtime_api.h>

#include <cstdio>

void allocate() {
  float *memory;
  (void)hipMalloc(&memory, 1ul << 60);
}

int main() {
  std::puts(hipGetErrorName(hipErrorNotReady));  // Its result is no error code.
  allocate();
  allocate();
  std::puts("the end");
}

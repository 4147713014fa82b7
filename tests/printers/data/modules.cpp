// Loads a code object and launches a kernel of it, as Triton does. The real runtime loads nothing without a
// GPU, so with -DRUNTIME this file is a stand-in for it, which also keeps the HSA loader's list.
#include <hip/hip_runtime_api.h>
#include <link.h>

#include <cstdio>
#include <cstring>
#include <vector>

struct Config { unsigned grid[3], block[3], lds; hipStream_t stream; void *attributes; unsigned count; };
extern "C" hipError_t hipDrvLaunchKernelEx(const Config *, hipFunction_t, void **, void **);
extern "C" r_debug _amdgpu_r_debug;

#ifdef RUNTIME
r_debug _amdgpu_r_debug;
hipError_t hipModuleLoad(hipModule_t *module, const char *) { return *module = (hipModule_t) new char, hipSuccess; }
hipError_t hipModuleLoadDataEx(hipModule_t *module, const void *, unsigned, hipJitOption *, void **) {
  return *module = (hipModule_t) new char, hipSuccess;
}
hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t, const char *) {
  return *function = (hipFunction_t) new char, hipSuccess;
}
hipError_t hipModuleLaunchKernel(hipFunction_t, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                                 hipStream_t, void **, void **) { return hipSuccess; }
hipError_t hipDrvLaunchKernelEx(const Config *, hipFunction_t, void **, void **) { return hipSuccess; }
#else
int main(int, char **words) {
  std::vector<char> image(1 << 20);
  size_t size = std::fread(image.data(), 1, image.size(), std::fopen(words[1], "rb"));
  std::vector<char> kept = image;
  hipModule_t module;
  hipFunction_t function;
  (void)hipModuleLoadDataEx(&module, image.data(), 0, 0, 0);
  std::memset(image.data(), 0, size);
  (void)hipModuleGetFunction(&function, module, "fill");
  struct { long y = 0x2000; int n = 1024; float value = 0.125; } packed;
  void *pointers[] = {&packed.y, &packed.n, &packed.value};
  (void)hipModuleLaunchKernel(function, 7, 6, 5, 256, 2, 1, 4096, (hipStream_t)0x30, pointers, 0);

  (void)hipModuleLoad(&module, words[1]);
  (void)hipModuleGetFunction(&function, module, "fill");
  size_t packed_size = sizeof packed;
  void *extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &packed, HIP_LAUNCH_PARAM_BUFFER_SIZE, &packed_size, HIP_LAUNCH_PARAM_END};
  Config config{{7, 6, 5}, {256, 2, 1}, 4096, (hipStream_t)0x30};
  (void)hipDrvLaunchKernelEx(&config, function, 0, extra);

  static char in_memory[200], in_file[4200];
  std::sprintf(in_memory, "memory://1#offset=%p&size=%zu", kept.data(), size);
  std::sprintf(in_file, "file://%s#offset=0&size=%zu", words[1], size);
  static link_map gone{0x7300000000, (char *)"file:///gone"}, second{0x7200000000, in_file, 0, &gone};
  static link_map first{0x7100000000, in_memory, 0, &second};
  _amdgpu_r_debug.r_map = &first;
  __builtin_trap();
}
#endif

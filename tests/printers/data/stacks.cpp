// Stops under glue frames, with 200 threads waiting in one place and 3 in another.
#include <hip/hip_runtime_api.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <thread>
#include <vector>

#include "declared.h"
#include "stop.h"

std::atomic<int> started;
void wait_for_work() { for (++started;;) pause(); }
void wait_for_disk() { for (++started;;) pause(); }

// Asleep in the kernel, not merely about to be.
bool is_asleep(int thread) {
  char path[64], state = 0;
  std::snprintf(path, sizeof path, "/proc/self/task/%d/stat", thread);
  FILE *file = std::fopen(path, "r");
  std::fscanf(file, "%*d %*s %c", &state);
  std::fclose(file);
  return state == 'S';
}

// Names that we know, on layouts that we do not.
namespace llvm { struct StringRef { long first, second; }; template <class T> struct ArrayRef { long a, b; }; }
namespace at { struct Tensor { long handle; }; }

template <class T> void launch(int depth) {
  if (depth) return launch<T>(depth - 1);
  dim3 grid(4, 2);
  unsigned short matrix[2][3] = {{0x3FC0, 0xC000, 0x7FC0}, {0x7F80, 0x0000, 0x4120}}, *pointer = matrix[0];
  unsigned char nibbles[2] = {0xC3, 0x71};
  std::vector<float> ramp(4000);
  for (int index = 0; index < 4000; ++index) ramp[index] = index;
  auto owned = std::make_unique<float[]>(2);
  float *null = nullptr;
  auto *ramp_pointer = &ramp;
  auto shared = std::make_shared<float>(1);
  unsigned packed = 0xC0003FC0;
  enum class Mode : bool { off, on };
  struct { bool flag; __int128 wide; char16_t letter; Mode mode; _Complex float z; int bits : 3; decltype(nullptr) none; } plain{true, -1};
  struct Meters { int count; } distance{5};
  struct Path { Meters legs[2]; } path{{{1}, {2}}};
  struct hipExtent { int other; } odd{7};
  llvm::StringRef odd_text{1, 2};
  llvm::ArrayRef<int> odd_array{4, 5};
  at::Tensor odd_tensor{3};
  STOP();
}

namespace c10 { struct Dispatcher { template <class T> static void call(std::function<void()> f) { f(); } }; }
namespace pybind11 { struct cpp_function { static void dispatcher(std::function<void()> f) { c10::Dispatcher::call<int>(f); } }; }
extern "C" void _PyEval_EvalFrameDefault() {
  pybind11::cpp_function::dispatcher([] { launch<std::map<std::string, std::vector<int>>>(3); });
}

int main() {
  static std::atomic<int> threads[203];
  for (int index = 0; index < 203; ++index)
    std::thread([index] { threads[index] = gettid(), index < 200 ? wait_for_work() : wait_for_disk(); }).detach();
  while (started < 203) usleep(1000);
  for (auto &thread : threads)
    while (!is_asleep(thread)) usleep(1000);
  _PyEval_EvalFrameDefault();
}

#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <vector>

#include "stop.h"

struct hip_bfloat16 { uint16_t data; };
struct Legacy { float *numbers; };

int main() {
  std::vector<float> expected(2048 * 1024, 1), actual = expected;
  for (int row = 32; row < 48; ++row)
    for (int column = 64; column < 96; ++column) actual[row * 1024 + column] = 1.25;
  actual[40 * 1024 + 70] = 3;
  std::vector<float> broken = expected;
  broken[1000 * 1024 + 17] = broken.back() = NAN, broken[1500 * 1024] = -INFINITY;
  float *pointer = actual.data();
  void *untyped = pointer;
  short cube[2][2][3] = {{{0, 1, 2}, {3, 4, 5}}, {{6, 7, 8}, {9, 10, -11}}};
  hip_bfloat16 halves[2] = {{0x3FC0}, {0xC000}};
  std::array<double, 2> doubles{1.5, -2};
  std::vector<int64_t> indices{1, 2};
  auto owned = std::make_unique<int[]>(2);
  Legacy legacy{pointer};
  STOP();
}

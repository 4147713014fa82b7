#include "stop.h"

int main() {
  __bf16 brain = 1.5f;
  _Float16 half = 1.5f;
  struct { __bf16 brain; _Float16 half; } both{brain, half};
  STOP();
}

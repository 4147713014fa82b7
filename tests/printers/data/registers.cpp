// Built at -O2, so that the arguments stay in registers and the caller's variables are gone.
#include <hip/hip_runtime_api.h>
#include <llvm/ADT/StringRef.h>

#include "declared.h"
#include "stop.h"

__attribute__((noinline)) void stop(ck::Tuple<int, int> pair, __hip_bfloat16 bf16, llvm::StringRef text, hipError_t error, int2 vector) {
  asm volatile("ud2" : : "r"(__builtin_bit_cast(long, pair)), "r"(bf16.__x), "r"(text.data()), "r"(text.size()), "r"(error), "r"(int(vector.x)), "r"(int(vector.y)));
}

volatile unsigned four = 4;
const char *volatile hello = "hello";

int main() {
  __hip_bfloat16 gone{(unsigned short)four};
  dim3 part(four, 7, four);
  struct { int first; dim3 grid; } launch{int(four), dim3(four, 9, four)};
  llvm::StringRef gone_text(hello, four);
  stop({int(four), int(four / 2)}, {(unsigned short)(0x3FBC + four)}, {hello, four + 1}, hipError_t(four / 2), make_int2(four, four + 1));
  return four;
}

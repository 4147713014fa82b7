// IREE's wheel has a current MLIR with its C interface, but no headers.
#include <cstddef>

#include "stop.h"

namespace mlir {
struct Attribute { const void *impl; };
}  // namespace mlir
struct Text { const char *data; size_t size; };
extern "C" void *mlirContextCreateWithThreading(bool);
extern "C" mlir::Attribute mlirAttributeParseGet(void *context, Text);

int main() {
  void *context = mlirContextCreateWithThreading(false);
  auto parse = [&](const char *text) { return mlirAttributeParseGet(context, {text, std::strlen(text)}); };
  mlir::Attribute splat = parse("dense<1.5> : tensor<4x8xf16>"), list = parse("dense<[1, -2, 3]> : vector<3xi32>"),
                  flags = parse("dense<[true, false, true]> : tensor<3xi1>"),
                  all_set = parse("dense<true> : tensor<64xi1>"), pairs = parse("dense<(1.0, 2.0)> : tensor<2xcomplex<f32>>");
  STOP();
}

#include <absl/status/statusor.h>
#include <xla/shape_util.h>

#include "stop.h"

using xla::ShapeUtil;

int main() {
  xla::Shape shape = ShapeUtil::MakeShape(xla::BF16, {4, 8}), *pointer = &shape;
  xla::Shape scalar = ShapeUtil::MakeShape(xla::F32, {}), token = ShapeUtil::MakeTokenShape();
  xla::Shape dynamic = ShapeUtil::MakeShape(xla::S32, {4, 8}, {true, false});
  xla::Shape tiled = ShapeUtil::MakeShapeWithDenseLayout(xla::F16, {4, 8}, {0, 1}, {xla::Tile({2, 4})});
  xla::Shape seven = ShapeUtil::MakeShape(xla::PRED, {1, 2, 3, 4, 5, 6, 7});
  seven.clear_layout();
  xla::Shape tuple = ShapeUtil::MakeTupleShape({shape, scalar, token});
  auto &garbage = filled<xla::Shape>(0xAB);
  absl::Status ok, not_found = absl::NotFoundError("no such kernel"), cancelled = absl::CancelledError();
  absl::StatusOr<int> answer = 42, no_answer = not_found;
  STOP();
}

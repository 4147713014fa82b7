#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>
#include <ATen/ops/_efficientzerotensor.h>
#include <ATen/ops/_neg_view.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>
#include <c10/core/InferenceMode.h>

#include "stop.h"

int main() {
  at::Tensor tensor = at::arange(6, at::kFloat).reshape({2, 3});
  const at::Tensor &reference = tensor;
  at::Tensor transposed = tensor.t(), row = tensor.select(0, 1), bf16 = row.div(2).to(at::kBFloat16);
  at::Tensor fp8 = row.to(at::kFloat8_e4m3fnuz), mask = row.gt(3), complex = row.to(at::kComplexFloat);
  at::Tensor single = tensor.sum(), long_one = at::arange(1000), no_elements = at::empty({0, 3});
  at::Tensor six_dimensions = row.reshape({1, 1, 3, 1, 1, 1});
  at::Tensor meta = at::empty({4, 8}, at::TensorOptions(at::kMeta).dtype(at::kHalf)), undefined;
  at::Tensor conjugate = complex.mul(c10::complex<double>(1, 2)).conj(), negated = at::_neg_view(row), *pointer = &row;
  at::Tensor zeros = at::_efficientzerotensor({2}), sparse = tensor.to_sparse(), inference, inference_negated;
  {
    c10::InferenceMode mode;
    inference = at::arange(1, 3), inference_negated = at::_neg_view(at::arange(1, 3));
  }
  at::Tensor large = at::empty({2048, 1024}, at::kBFloat16).fill_(1), large_transposed = large.t();
  large[1000][17] = NAN;
  // Host memory that claims to be on a GPU.
  at::Tensor on_gpu = at::detail::make_tensor<c10::TensorImpl>(
      c10::Storage({}, 12, c10::DataPtr(row.data_ptr(), c10::Device(at::kCUDA, 0))), c10::DispatchKeySet(c10::DispatchKey::CUDA), row.dtype());
  on_gpu.unsafeGetTensorImpl()->set_sizes_contiguous({3});
  c10::SmallVector<int64_t, 5> dimensions{4, 8};
  c10::SymIntArrayRef symbolic_sizes = tensor.sym_sizes();
  c10::TensorImpl *implementation = row.unsafeGetTensorImpl();
  at::IntArrayRef sizes = tensor.sizes(), huge_sizes(sizes.data(), 1ul << 60);
  c10::ArrayRef<at::Tensor> tensors(single);
  c10::Scalar real = 1.5, integer = -7, truth = true;
  c10::Device device(at::kCUDA, 1), host(at::kCPU);
  c10::IValue none, boxed_tensor = row, boxed_real = 1.5, boxed_integer = -7, boxed_truth = true, boxed_text = "text";
  c10::IValue boxed_list = sizes, boxed_device = device, boxed_complex = c10::complex<double>(1, 2), boxed_storage = row.storage();
  c10::IValue boxed_pair = c10::ivalue::Tuple::create(boxed_list, none), boxed_four = c10::ivalue::Tuple::create({1, 2, 3, 4});
  at::TensorOptions no_options, options = at::TensorOptions(device).dtype(at::kHalf).requires_grad(true);
  at::TensorOptions layout_options = sparse.options().memory_format(at::MemoryFormat::ChannelsLast).pinned_memory(false);
  caffe2::TypeMeta dtype = bf16.dtype();
  c10::DispatchKeySet keys = conjugate.key_set(), no_keys, mixed_keys({c10::DispatchKey::SparseCUDA, c10::DispatchKey::PythonDispatcher});
  c10::Half half = 1.5f;
  c10::BFloat16 bfloat = 1.5f;
  c10::Float8_e4m3fn e4m3 = 1.5f;
  c10::Float8_e5m2 e5m2 = 1.5f;
  c10::Float8_e4m3fnuz e4m3_fnuz = 1.5f;
  c10::Float8_e5m2fnuz e5m2_fnuz = 1.5f;
  c10::Float8_e8m0fnu e8m0 = 8.f;
  c10::Float4_e2m1fn_x2 fp4x2(0xC3);

  auto &garbage = filled<at::Tensor>(0xAB), &zeroed = filled<at::Tensor>(0), &freed = filled<at::Tensor>(0);
  {
    at::Tensor temporary = row.clone();
    std::memcpy(static_cast<void *>(&freed), &temporary, sizeof freed);
  }
  STOP_HOLDING(implementation, &transposed, &boxed_pair, &boxed_tensor, &freed);
}

// HIP, HSA, Abseil and std::unique_ptr from their real headers, and the layouts of declared.h.
#include <absl/status/statusor.h>
#include <hip/hip_bfloat16.h>
#include <hip/hip_fp16.h>
#include <hip/hip_runtime_api.h>
#include <hsa/amd_hsa_kernel_code.h>
#include <hsa/amd_hsa_signal.h>
#include <hsa/hsa.h>
#include <llvm/Support/AMDHSAKernelDescriptor.h>

#include "declared.h"
#include "stop.h"

struct Point { int x, y; };
struct Node { int id; std::unique_ptr<Node> next; };
struct Launch { dim3 grid; hipError_t error; };
namespace tensorflow { using Status = absl::Status; }

template <class T> T bits(uint64_t pattern) {
  T value;
  std::memcpy(static_cast<void *>(&value), &pattern, sizeof value);
  return value;
}
iree_status_t tagged(void *storage, int code) { return (iree_status_t)((uintptr_t)storage | code); }

int main() {
  auto half = bits<__half>(0x3E00);
  auto half_pair = bits<__half2>(0xC0003E00);
  hip_bfloat16 old_bf16 = bits<hip_bfloat16>(0x3FC0);
  __hip_bfloat16 bf16{0x3FC0}, bf16_array[2] = {{0x7F80}, {0x7FC0}};
  __hip_bfloat162 bf16_pair{{0x3FC0}, {0xC000}};
  __hip_fp8_e4m3 e4m3{0x3C};
  __hip_fp8_e5m2 e5m2{0x3E};
  __hip_fp8_e4m3_fnuz e4m3_fnuz{0x3C};
  __hip_fp8_e5m2_fnuz e5m2_fnuz{0x80};
  __hip_fp8x2_e4m3_fnuz fp8x2{0xC844};
  __hip_fp8x4_e5m2 fp8x4{0x7C00C03E};
  __hip_fp6_e2m3 fp6{0x0C};
  __hip_fp6x2_e3m2 fp6x2{0x300E};
  __hip_fp4_e2m1 fp4{0x3};
  __hip_fp4x4_e2m1 fp4x4{0x71C3};

  dim3 grid(4, 2);
  const dim3 &grid_reference = grid;
  float4 vector4 = make_float4(1, 2.5, -3, 4);
  int3 vector3 = make_int3(1, -2, 3);
  uchar2 bytes = make_uchar2(65, 200);
  hipError_t success = hipSuccess, no_memory = hipErrorOutOfMemory, fault = hipErrorIllegalAddress;
  auto no_such_error = bits<hipError_t>(1234);
  Launch launch{grid, success};
  hipExtent extent = make_hipExtent(64, 8, 2);
  hipPitchedPtr pitched = make_hipPitchedPtr((void *)0x7000, 512, 100, 8);
  hipDeviceProp_t properties{};
  std::strcpy(properties.name, "AMD Instinct MI210");
  std::strcpy(properties.gcnArchName, "gfx90a:xnack-");
  properties.multiProcessorCount = 104, properties.totalGlobalMem = 64ul << 30, properties.warpSize = 64;
  properties.sharedMemPerBlock = 65536, properties.maxThreadsPerBlock = 1024;

  amd_signal_t signal_storage{};
  signal_storage.kind = AMD_SIGNAL_KIND_USER, signal_storage.value = 1;
  hsa_signal_t signal{(uint64_t)&signal_storage}, dangling_signal{0x40};
  hsa_kernel_dispatch_packet_t packet{};
  packet.header = HSA_PACKET_TYPE_KERNEL_DISPATCH | 1 << HSA_PACKET_HEADER_BARRIER |
                  HSA_FENCE_SCOPE_AGENT << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
                  HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
  packet.setup = 2, packet.group_segment_size = 4096, packet.kernel_object = 0x9000;
  packet.workgroup_size_x = 64, packet.workgroup_size_y = 4, packet.workgroup_size_z = 1;
  packet.grid_size_x = 1024, packet.grid_size_y = 8, packet.grid_size_z = 1;
  hsa_barrier_and_packet_t barrier{};
  barrier.header = HSA_PACKET_TYPE_BARRIER_AND, barrier.dep_signal[1] = signal;
  hsa_queue_t queue_storage{HSA_QUEUE_TYPE_SINGLE, HSA_QUEUE_FEATURE_KERNEL_DISPATCH, (void *)0x8000, {0}, 4096, 0, 7};
  hsa_queue_t *queue = &queue_storage, *null_queue = nullptr;
  hsa_status_t hsa_status = HSA_STATUS_ERROR_OUT_OF_RESOURCES, amd_status = (hsa_status_t)43;
  using namespace llvm::amdhsa;
  kernel_descriptor_t descriptor{};
  descriptor.group_segment_fixed_size = 1024, descriptor.kernarg_size = 24;
  descriptor.kernel_code_entry_byte_offset = 0x1000;
  AMDHSA_BITS_SET(descriptor.compute_pgm_rsrc1, COMPUTE_PGM_RSRC1_GRANULATED_WORKITEM_VGPR_COUNT, 5);
  AMDHSA_BITS_SET(descriptor.compute_pgm_rsrc1, COMPUTE_PGM_RSRC1_GRANULATED_WAVEFRONT_SGPR_COUNT, 2);
  AMDHSA_BITS_SET(descriptor.compute_pgm_rsrc1, COMPUTE_PGM_RSRC1_GFX6_GFX11_ENABLE_IEEE_MODE, 1);
  AMDHSA_BITS_SET(descriptor.compute_pgm_rsrc2, COMPUTE_PGM_RSRC2_USER_SGPR_COUNT, 6);
  AMDHSA_BITS_SET(descriptor.compute_pgm_rsrc2, COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_ID_X, 1);
  AMDHSA_BITS_SET(descriptor.kernel_code_properties, KERNEL_CODE_PROPERTY_ENABLE_SGPR_KERNARG_SEGMENT_PTR, 1);
  AMDHSA_BITS_SET(descriptor.kernel_code_properties, KERNEL_CODE_PROPERTY_ENABLE_WAVEFRONT_SIZE32, 1);
  amd_kernel_code_t old_descriptor{};
  old_descriptor.workitem_vgpr_count = 24, old_descriptor.compute_pgm_rsrc1 = 5;

  ck::bhalf_t ck_bf16 = 0x3FC0;
  ck::bhalf2_t ck_bf16x2 = {0x3FC0, 0xC000};
  ck::f8_t ck_f8 = bits<ck::f8_t>(0x44);
  ck::f8_ocp_t ck_ocp{0x3C};
  ck::bf8_fnuz_t ck_bf8{0x42};
  ck::e8m0_bexp_t ck_scale{130};
  ck::f4x2_pk_t ck_fp4{0xC3};
  ck::f6_pk_t<ck::f6_t, 16> ck_fp6{{0x0C | 0x30 << 6 | 3u << 30, 0x2, 0}};
  ck::f6_pk_t<ck::bf6_t, 16> ck_bf6{{0x0E, 0, 0x0Cu << 26}};
  ck::non_native_vector_base<ck::f8_ocp_t, 2> ck_f8x2{{0x3C, 0xC0}};
  ck::Number<4> ck_number;
  ck::Sequence<1, -2, 3> ck_sequence;
  ck::Tuple ck_tuple(7, ck_number, ck_sequence, ck::Tuple(2.5f, ck_ocp));
  ck::Array<int, 3> ck_array{{1, 2, 3}};
  ck::StaticBuffer<0, float, 2, true> ck_buffer(1.5f, 2.f);
  ck::vector_type<float, 2> ck_vector{{ck::Tuple(1.5f, 2.f)}};
  ck::Tuple lengths(100, ck_number);
  ck::Tuple strides(4, ck::Number<1>{});
  ck::Tuple transforms(ck::Embed<decltype(lengths), decltype(strides)>{lengths, strides},
                       ck::RightPad<int>{{128}, 100, 28}, ck::PassThrough<ck::Number<4>>{{ck_number}});
  using ck::Sequence;
  ck::TensorDescriptor<decltype(transforms), ck::Tuple<Sequence<0>, Sequence<1>, Sequence<2>>,
                       ck::Tuple<Sequence<1, 2>, Sequence<4>, Sequence<3>>, Sequence<3, 4>, long>
      ck_descriptor{transforms, 512, 400};

  ck_tile::bf16_t tile_bf16 = 0x3FC0;
  ck_tile::fp8_t tile_fp8 = 0x3C;
  ck_tile::float8_e5m2_t tile_bf8{uint8_t(0x32 + ck_tile::float8_e5m2_t::bias)};
  ck_tile::pk_float4_e2m1_t tile_fp4{0xC3};
  ck_tile::constant<8> tile_number;
  ck_tile::sequence<4, 8> tile_sequence;
  ck_tile::tuple tile_tuple(16, tile_number);
  ck_tile::array<int, 2> tile_array{{5, 6}};
  ck_tile::thread_buffer<__hip_bfloat16, 2> tile_buffer{{{0x3FC0}, {0xC000}}};
  using Unmerge = ck_tile::unmerge<decltype(tile_tuple)>;
  using ck_tile::sequence;
  ck_tile::tensor_descriptor<ck_tile::tuple<Unmerge>, ck_tile::tuple<sequence<0>>, ck_tile::tuple<sequence<1, 2>>,
                             sequence<1, 2>, long, sequence<-1, -1, -1>, sequence<-1, -1, -1>>
      tile_descriptor{{{Unmerge{tile_tuple}}}, 128};

  iree_string_view_t iree_text{"dispatch_0 and more", 10}, iree_huge{"x", 1ul << 60};
  private_payload annotation{nullptr, 1, {}, nullptr, {"while loading", 13}};
  private_status details{&annotation, &annotation, "module.c", 42, {"no such export", 14}};
  private_payload loop{&loop, 1, {}, nullptr, {"again", 5}};
  private_status looping{&loop, &loop, nullptr, 0, {}};
  iree_status_t iree_ok = nullptr, iree_code = tagged(nullptr, 8), iree_error = tagged(&details, 5);
  iree_status_t iree_cyclic = tagged(&looping, 13), iree_dangling = tagged((void *)0x1000, 13);
  private_view view{1, {}, nullptr, 0x21000010, 1, 64, 2, {4, 8}}, huge_view = view;
  huge_view.rank = 1ul << 60;
  auto *iree_view = (iree_hal_buffer_view_t *)&view, *iree_huge_view = (iree_hal_buffer_view_t *)&huge_view;

  absl::Status ok, not_found = absl::NotFoundError("no such kernel"), cancelled = absl::CancelledError();
  absl::Status long_message = absl::InternalError("longer than a short string\n\x1b[2J");
  absl::Status moved = not_found, taker = std::move(moved);
  absl::StatusOr<int> answer = 42, no_answer = not_found;
  absl::StatusOr<dim3> ok_grid = grid;
  tensorflow::Status tensorflow_status = not_found;
  absl::lts_20250814::StatusRep rep{1, 3, "bad shape", nullptr};
  absl::lts_20250814::Status new_ok{1}, new_code{5 << 2 | 1}, new_error{(uintptr_t)&rep}, new_zeroed{0};
  tsl::Status tsl_ok, tsl_error{std::unique_ptr<tsl::Status::State>(new tsl::Status::State{13, "broken"})};
  auto &garbage_status = filled<absl::Status>(0xAB);

  auto number = std::make_unique<int>(42);
  auto point = std::make_unique<Point>(Point{1, 2});
  auto owned_grid = std::make_unique<dim3>(grid);
  auto buffer = std::make_unique<float[]>(4);
  std::unique_ptr<Point, void (*)(void *)> with_deleter(new Point{3, 4}, operator delete);
  std::unique_ptr<int> empty, dangling((int *)0x10);
  auto cycle = std::make_unique<Node>(Node{1, nullptr});
  cycle->next.reset(cycle.get());
  STOP();
}

// Layouts whose headers are in no package: only the names and data members of the upstream types.
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

// HIP 6 and 7
struct __hip_bfloat16 { unsigned short __x; };
struct __hip_bfloat162 { __hip_bfloat16 x, y; };
struct __hip_fp8_e4m3 { unsigned char __x; };
struct __hip_fp8_e5m2 { unsigned char __x; };
struct __hip_fp8_e4m3_fnuz { unsigned char __x; };
struct __hip_fp8_e5m2_fnuz { unsigned char __x; };
struct __hip_fp8x2_e4m3_fnuz { unsigned short __x; };
struct __hip_fp8x4_e5m2 { unsigned __x; };
struct __hip_fp6_e2m3 { unsigned char __x; };
struct __hip_fp6x2_e3m2 { unsigned short __x; };
struct __hip_fp4_e2m1 { unsigned char __x; };
struct __hip_fp4x4_e2m1 { unsigned short __x; };

namespace ck {
using bhalf_t = unsigned short;
typedef bhalf_t bhalf2_t __attribute__((vector_size(4)));
struct f8_ocp_t { unsigned char data; };
struct bf8_fnuz_t { unsigned char m_data; };
struct e8m0_bexp_t { uint8_t data; };
struct f4x2_pk_t { uint8_t data; };
template <class Bits, int N> struct f6_pk_t { uint32_t data_[N * 6 / 32]; };
template <class T, int N, class = void> struct non_native_vector_base { unsigned char data_[N]; };
#ifdef __clang__  // as in 2024
using f8_t = _BitInt(8);
using f6_t = _BitInt(6);
using bf6_t = unsigned _BitInt(6);
#else
struct f8_fnuz_t { unsigned char m_data; };
using f8_t = f8_fnuz_t;
using f6_t = signed char;
using bf6_t = unsigned char;
#endif

template <class T, T v> struct integral_constant {};
template <int N> using Number = integral_constant<int, N>;
template <int... Is> struct Sequence {};
template <class T, int N> struct Array { T mData[N]; };
namespace detail {
template <int> struct TupleElementKey {};
template <class Key, class Data> struct TupleElementKeyData { Data mData; };
template <class Indices, class... Xs> struct TupleImpl;
template <int... Is, class... Xs>
struct TupleImpl<std::integer_sequence<int, Is...>, Xs...> : TupleElementKeyData<TupleElementKey<Is>, Xs>... {
  TupleImpl(Xs... xs) : TupleElementKeyData<TupleElementKey<Is>, Xs>{xs}... {}
};
}  // namespace detail
template <class... Xs> struct Tuple : detail::TupleImpl<std::make_integer_sequence<int, sizeof...(Xs)>, Xs...> {
  Tuple(Xs... xs) : detail::TupleImpl<std::make_integer_sequence<int, sizeof...(Xs)>, Xs...>(xs...) {}
};
template <int Space, class T, int N, bool Zero> struct StaticBuffer : Tuple<T, T> { using Tuple<T, T>::Tuple; };
template <class T, int N> struct vector_type { union { Tuple<T, T> d1x2_; } data_; };
template <class Lengths, class Strides> struct Embed { Lengths up_lengths_; Strides coefficients_; };
template <class Length> struct PassThrough { Tuple<Length> up_lengths_; };
template <class Length> struct RightPad { Tuple<Length> up_lengths_; int low_length_, right_pad_length_; };
template <class Transforms, class Lower, class Upper, class Visible, class Space> struct TensorDescriptor {
  Transforms transforms_;
  int element_size_;
  Space element_space_size_;
};
}  // namespace ck

namespace ck_tile {
using bf16_t = unsigned short;
using fp8_t = signed char;  // _BitInt(8) upstream
struct float8_e5m2_t { static constexpr int bias = 16; uint8_t data; };
struct pk_float4_e2m1_t { uint8_t data; };
template <auto v> struct constant {};
template <int... Is> struct sequence {};
template <class T, int N> struct array { T data[N]; };
template <class T, int N> struct thread_buffer { T data[N]; };
namespace impl {
template <int I, class T, bool = std::is_empty_v<T>> struct tuple_object { tuple_object(T) {} };
template <int I, class T> struct tuple_object<I, T, false> { tuple_object(T e) : element(e) {} T element; };
template <class Indices, class... Ts> struct tuple_base;
template <int... Is, class... Ts>
struct tuple_base<std::integer_sequence<int, Is...>, Ts...> : tuple_object<Is, Ts>... {
  tuple_base(Ts... ts) : tuple_object<Is, Ts>(ts)... {}
};
}  // namespace impl
template <class... Ts> struct tuple : impl::tuple_base<std::make_integer_sequence<int, sizeof...(Ts)>, Ts...> {
  tuple(Ts... ts) : impl::tuple_base<std::make_integer_sequence<int, sizeof...(Ts)>, Ts...>(ts...) {}
};
template <class Lengths> struct unmerge { Lengths up_lengths_; };
template <class Transforms, class Lower, class Upper, class Bottom, class Top> struct tensor_adaptor {
  Transforms transforms_;
};
template <class Transforms, class Lower, class Upper, class Top, class Space, class Lengths, class Strides>
struct tensor_descriptor : tensor_adaptor<Transforms, Lower, Upper, sequence<0>, Top> {
  Space element_space_size_;
};
}  // namespace ck_tile

// IREE. Only the runtime's own sources see the last three structs, so these have other names.
typedef struct iree_status_handle_t *iree_status_t;
typedef struct iree_hal_buffer_view_t iree_hal_buffer_view_t;
typedef struct iree_string_view_t { const char *data; size_t size; } iree_string_view_t;
struct private_payload { private_payload *next; int type; void *allocator[2], *formatter; iree_string_view_t message; };
struct alignas(32) private_status { private_payload *head, *tail; const char *file; uint32_t line; iree_string_view_t message; };
struct private_view {
  int32_t references;
  void *allocator[2], *buffer;
  uint32_t element_type, encoding_type;
  size_t byte_length, rank, shape[2];
};

// Abseil since 2024, where the low bit marks an inline code; TensorFlow before it took Abseil's.
namespace absl::lts_20250814 {
struct Status { uintptr_t rep_; };
struct StatusRep { int32_t ref_; int code_; std::string message_; void *payloads_; };
}  // namespace absl::lts_20250814
namespace tsl {
struct Status {
  struct State { int code; std::string msg; };
  std::unique_ptr<State> state_;
};
}  // namespace tsl

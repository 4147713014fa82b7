// Kernels for nvcc and for clang's HIP and CUDA modes, with no headers. Tests edit them as text.
#ifdef __NVCC__
#define LANE threadIdx.x
#define BOUNDS(n) __launch_bounds__(n)
#define NOINLINE __noinline__
#else
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __constant__ __attribute__((constant))
#define __shared__ __attribute__((shared))
#define NOINLINE __attribute__((noinline))
#ifdef __HIP__
#define LANE __builtin_amdgcn_workitem_id_x()
#define BOUNDS(n) __attribute__((amdgpu_flat_work_group_size(1, n)))
extern "C" int hipLaunchKernel(...);
#else
#define LANE __nvvm_read_ptx_sreg_tid_x()
#define BOUNDS(n) __attribute__((launch_bounds(n)))
#endif
#endif

// first

__constant__ int palette[8] = {11, 23, 37, 41, 59, 67, 73, 89};
__constant__ float weights[4] = {0.5f, 1.5f, 2.5f, 3.5f};
__constant__ float gain = 1.25f;
static __device__ const short dither[8] = {3, 1, 4, 1, 5, 9, 2, 6};
__device__ int hits = 7;
__device__ int misses = 7;

static __device__ NOINLINE float knee(float x) { return x * x * 0.3125f + x; }
static __device__ NOINLINE float curve(float x) { return knee(x) * 3.0f + knee(x + 1.0f); }
static __device__ NOINLINE int twice(int x) { return x * 2 + 17; }
static __device__ NOINLINE int thrice(int x) { return x * 3 + 19; }
__device__ int (*steps[2])(int) = {twice, thrice};

extern "C" __global__ void BOUNDS(256) scale(float* x, int n) {
  if (LANE < n) x[LANE] = x[LANE] * 1.75f;
}
extern "C" __global__ void lookup(int* x) { x[LANE] = palette[x[LANE] & 7]; }
extern "C" __global__ void weigh(float* x, int* i) { x[LANE] *= weights[i[LANE] & 3]; }
extern "C" __global__ void amplify(float* x) { x[LANE] *= gain; }
extern "C" __global__ void noise(int* x) { x[LANE] += dither[x[LANE] & 7]; }
extern "C" __global__ void count(int* x) { hits += x[LANE]; }
extern "C" __global__ void tone(float* x) { x[LANE] = curve(x[LANE]); }
extern "C" __global__ void dispatch(int* x) { x[LANE] = steps[x[0] & 1](x[LANE]); }
extern "C" __global__ void divide(double* x, double y) { x[LANE] = x[LANE] / y + 0.123456789; }
extern "C" __global__ void where(const char** x) { x[LANE] = __FILE__; }
extern "C" __global__ void reverse(float* x) {
  __shared__ float tile[256];
  tile[LANE] = x[LANE];
  x[LANE] = tile[255 - LANE];
}
extern "C" __global__ void gather(int* x, int n) {
  int held[64];
#pragma unroll 1
  for (int i = 0; i < n; ++i) held[i & 63] = x[i];
  x[LANE] = held[x[LANE] & 63];
}
namespace {
template <int N> __global__ void hidden(int* x) { x[LANE] = N - x[LANE]; }
template __global__ void hidden<5>(int*);
}
void* keep_hidden = (void*)hidden<5>;

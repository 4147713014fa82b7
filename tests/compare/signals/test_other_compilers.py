"""Signals in the output of Triton and nvcc, and between two targets."""

# ruff: noqa: E501
import os
import sys

import pytest

from tests.compare.signals.labelled_pairs import PARAMETERS, SHARED
from tests.support.command import run, tool
from tests.support.gpu_code import BARE, compile_hip, diff

TRITON = """
import sys, triton, triton.language as tl
from triton.backends.compiler import GPUTarget

@triton.jit
def matmul(a, b, c, n, K: tl.constexpr):
    rows, inner = tl.arange(0, 64), tl.arange(0, K)
    total = tl.zeros((64, 64), tl.float32)
    for i in range(n):
        x = tl.load(a + i * K + rows[:, None] * 4096 + inner[None, :])
        total += tl.dot(x, tl.load(b + i * K * 64 + inner[:, None] * 64 + rows[None, :]))
    tl.store(c + rows[:, None] * 64 + rows[None, :], total)

signature = {"a": "*fp16", "b": "*fp16", "c": "*fp32", "n": "i32", "K": "constexpr"}
aligned = {(index,): [["tt.divisibility", 16]] for index in range(3)}
source = triton.compiler.ASTSource(matmul, signature, {"K": int(sys.argv[1])}, aligned)
triton.compile(source, target=GPUTarget("hip", "gfx942", 64), options={"num_warps": 8, "num_stages": 2})
"""
CUDA = """
#include <cuda_fp16.h>
#include <mma.h>
using namespace nvcuda::wmma;
#define KERNEL(name) extern "C" __global__ void name(const float* __restrict__ a, float* b, int n, float s)
#define T threadIdx.x
#define ROWS _Pragma("unroll 1") for (int i = T; i < n; i += 256)
#define EITHER(old, new) if (NEW) { new; } else { old; }
__device__ __noinline__ float called(float x) { return x * x + 1; }
KERNEL(f64) { EITHER(b[T] = a[T] * 0.1f, b[T] = a[T] * 0.1) }
KERNEL(call) { EITHER(b[T] = a[T] * a[T] + 1, b[T] = called(a[T])) }
KERNEL(access_width) { EITHER(((float4*)b)[T] = ((const float4*)a)[T], for (int j = 0; j < 4; j++) b[T + j * n] = a[T + j * n]) }
KERNEL(cas_loop) {
  int* p = (int*)b + T;
  EITHER(atomicAdd(p, n), for (int seen = *p; atomicCAS(p, seen, seen * n) != seen;) seen = *(volatile int*)p)
}
KERNEL(scratch) {  // ptxas indexes a smaller array in registers
  float t[512];
  _Pragma("unroll") for (int j = 0; j < 512; j++) t[j] = a[T + j * n];
  EITHER(b[T] = t[3], b[T] = t[n & 511])
}
KERNEL(flat_access) { __shared__ float t[256]; t[T] = s; __syncthreads(); EITHER(b[T] = t[T ^ 1], b[T] = (T < n ? t : a)[T ^ 1]) }
KERNEL(loop_size) { __shared__ float t[256]; ROWS { t[T] = a[i]; __syncthreads(); b[i] = t[T ^ 1]; if (NEW) __syncthreads(); } }
KERNEL(matrix) {
  fragment<matrix_a, 16, 16, 16, half, row_major> x;
  fragment<matrix_b, 16, 16, 16, half, col_major> y;
  fragment<accumulator, 16, 16, 16, float> z;
  load_matrix_sync(x, (const half*)a, 16), load_matrix_sync(y, (const half*)a + 256, 16), fill_fragment(z, s);
  if (!NEW) mma_sync(z, x, y, z);
  store_matrix_sync(b, z, 16, mem_row_major);
}
KERNEL(occupancy) {
  constexpr int count = NEW ? 100 : 8;
  float r[count];
  for (int j = 0; j < count; j++) r[j] = ((volatile const float*)a)[T + j];
  for (int j = count; j--;) ((volatile float*)b)[T + j] = r[j];
}
KERNEL(harmless) { ROWS b[i] = a[i] * (NEW ? 3 : 5); }
"""


def test_a_triton_kernel_that_needs_too_much_lds_cannot_launch(tmp_path):
    (tmp_path / "matmul.py").write_text(TRITON)
    for side, depth in (("old", 64), ("new", 512)):
        env = os.environ | {"TRITON_CACHE_DIR": str(tmp_path / side)}
        run(sys.executable, tmp_path / "matmul.py", depth, env=env)
    (row,) = diff(tmp_path / "old", tmp_path / "new").kernels
    signal = row.signals[0]
    assert (row.effect, signal.kind, row.new.occupancy) == ("worse", "cannot-launch", 0)
    assert (signal.old, signal.new) == (row.old.lds, row.new.lds)
    assert f"needs {row.new.lds:,} bytes of LDS, where gfx942 allows 65,536" in signal.message
    assert row.loop_mix["mfma"][1] == 8 * row.loop_mix["mfma"][0]
    (row,) = diff(tmp_path / "new", tmp_path / "old").kernels
    assert (row.signals[0].kind, row.signals[0].effect) == ("cannot-launch", "better")


@pytest.mark.parametrize("form", ["cubin", "ptx"])
def test_nvidias_code(tmp_path, form):
    (tmp_path / "k.cu").write_text(CUDA)
    for side in (0, 1):
        run(
            tool("nvcc"),
            "-arch=sm_90",
            f"-{form}",
            f"-DNEW={side}",
            "k.cu",
            "-o",
            f"{side}.{form}",
            cwd=tmp_path,
        )
    rows = {row.name: row for row in diff(tmp_path / f"0.{form}", tmp_path / f"1.{form}").kernels}
    assert rows.pop("harmless").effect == "neutral"
    if form == "ptx":
        del rows["occupancy"]  # PTX has no registers yet
    for name, row in rows.items():
        assert name.replace("_", "-") in [each.kind for each in row.signals if each.effect == "worse"], name


def test_a_target_with_more_lds_is_better_and_one_with_more_waves_is_no_change(tmp_path):
    def built(target, floats):
        bound = "__attribute__((amdgpu_flat_work_group_size(1, 256)))"
        kernel = f"{SHARED} __global__ {bound} void k({PARAMETERS}) {{ TILE({floats}) }}"
        return compile_hip(tmp_path / f"{target}-{floats}.co", kernel, *BARE, targets=[target])

    (row,) = diff(built("gfx942", 8000), built("gfx950", 8000)).kernels
    assert (row.effect, [(each.old, each.new) for each in row.signals]) == ("better", [(2, 5)])
    (row,) = diff(built("gfx908", 256), built("gfx90a", 256)).kernels
    assert (row.old.occupancy, row.new.occupancy, row.effect) == (10, 8, "neutral")

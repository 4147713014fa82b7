"""Pairs of kernels, each model-labelled with what a performance engineer would say of the edit.

A label is the kind of signal that the edit must give as `worse`, or HARMLESS for an edit that is no regression in
either direction. Undoing a harmful edit must be no regression either, unless the pair says that it trades.
"""

# ruff: noqa: E501
from typing import NamedTuple

HARMLESS = None
CDNA = ("gfx90a", "gfx942")
ALL = (*CDNA, "gfx1030", "gfx1201")
SHARED = """
typedef float f4 __attribute__((ext_vector_type(4)));
typedef _Float16 h4 __attribute__((ext_vector_type(4)));
typedef _Float16 h8 __attribute__((ext_vector_type(8)));
typedef float f8 __attribute__((ext_vector_type(8)));
#define R __restrict__
#define UNROLL(n) _Pragma(#n)
#define ROLLED _Pragma("unroll 1")
#define ROWS for (int i = TID; i < n; i += 256)
#define SYNC __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"); __builtin_amdgcn_s_barrier(); \\
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup")
#define ADD(p, v) __hip_atomic_fetch_add(p, v, __ATOMIC_RELAXED, 4)
#define KEEP(n) float r[n]; _Pragma("unroll") for (int j = 0; j < n; j++) r[j] = a[TID + 256 * j]; \\
    _Pragma("unroll") for (int j = 0; j < n; j++) asm volatile("" : "+v"(r[j])); \\
    _Pragma("unroll") for (int j = n; j--;) asm volatile("" : "+v"(r[j])); \\
    _Pragma("unroll") for (int j = 0; j < n; j++) b[TID + 256 * j] = r[j];
#define TILE(n) __shared__ float t[n]; t[TID] = a[TID]; SYNC; b[TID] = t[k];
static __device__ inline float inlined(float x) { return x * x + 3 * x; }
static NOINLINE float called(float x) { return x * x + 3 * x; }
"""
PARAMETERS = "const float* R a, float* R b, float* R c, int n, int k, float s"


class Pair(NamedTuple):
    label: str | None
    old: str
    new: str
    targets: tuple[str, ...] = ALL
    threads: int = 256
    trades: bool = False  # the edit also gains something, so that undoing it may be mixed


def looped(body, pragma="ROLLED"):
    return f"float sum = 0; {pragma} ROWS {{ {body} }} c[TID] = sum;"


def tiled(pragma, step="sum += t[k + 17 * j] * t[TID + 256 * j % 1999];"):
    """A loop over tiles in LDS, with a loop inside it."""
    inner = f"{pragma} for (int j = 0; j < 16; j++) {{ {step} }}"
    return "__shared__ float t[2560];" + counted(f"t[TID] = a[TID + 256 * i]; SYNC; {inner} SYNC;")


def windowed(pragma):
    """A loop over rows, with two loops inside it and costly work after them."""
    taps = f"{pragma} for (int y = 0; y < 3; y++) {{ {pragma} for (int x = 0; x < 3; x++) z += a[i + y * k + x * n]; }}"
    return looped(f"float z = 0; {taps} b[i] = __builtin_sqrtf(z) / s;")


def counted(body, pragma="ROLLED"):
    return f"float sum = 0; {pragma} for (int i = 0; i < n; i++) {{ {body} }} c[TID] = sum;"


def staged(barriers):
    step = "t[TID] = a[i * 256 + TID]; SYNC; sum += t[TID ^ 1] * t[TID ^ 2];"
    return "__shared__ float t[256];" + counted(step + "SYNC; sum *= s;" * barriers)


def matrix(step, pragma="ROLLED"):
    loads = "h4 x = ((const h4*)a)[i * 64 + TID], y = ((const h4*)c)[i * 64 + TID];"
    return f"f4 sum = 0; {pragma} for (int i = 0; i < n; i++) {{ {loads} {step} }} ((f4*)b)[TID] = sum;"


MFMA = "sum = __builtin_amdgcn_mfma_f32_16x16x16f16(x, y, sum, 0, 0, 0);"
BY_HAND = "for (int j = 0; j < 4; j++) sum[j] += x[j] * y[0] + x[0] * y[j];"
WMMA = "((f8*)b)[TID] = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(x, x, ((f8*)c)[TID]);"
COPY_VECTOR = "((f4*)b)[TID] = ((const f4*)a)[TID] * s;"
COPY_SERIAL = "for (int j = 0; j < 4; j++) ((volatile float*)b)[4 * TID + j] = a[4 * TID + j] * s;"
GATHER = "float x = a[i], y = a[i + k], z = a[i + 2 * k], w = a[i + 3 * k]; sum += x * y + z * w;"
VOLATILE_A = "((volatile const float __attribute__((address_space(1)))*)a)"
CHAINED = f"for (int j = 0; j < 4; j++) sum = sum * s + {VOLATILE_A}[i + j * k];"
OVERLAPPED = "for (int j = 0; j < 4; j++) sum = sum * s + a[i + j * k];"
PRIVATE = "float t[64]; for (int j = 0; j < 64; j++) t[j] = a[TID + 256 * j] * s;"
SUM, MAP, POLYNOMIAL = (
    "sum += a[i * 256 + TID];",
    "b[i * 256 + TID] = a[i * 256 + TID] * s;",
    "sum = sum * s + 1;",
)

PAIRS = {
    # Occupancy and spills
    "many_live_values": Pair("occupancy", "KEEP(16)", "KEEP(150)"),
    "one_wave_lost": Pair("occupancy", "KEEP(100)", "KEEP(140)", CDNA),
    "larger_tile_in_lds": Pair("occupancy", "TILE(1024)", "TILE(12000)"),
    "spills_begin": Pair("spills", "KEEP(100)", "KEEP(300)", threads=1024),
    "more_spills": Pair("spills", "KEEP(270)", "KEEP(340)", threads=1024),
    "array_indexed_at_run_time": Pair(
        "scratch", f"{PRIVATE} b[TID] = t[3] + t[9];", f"{PRIVATE} b[TID] = t[(k + TID) & 63];", trades=True
    ),
    # Memory accesses
    "vector_copy_serialised": Pair("access-width", COPY_VECTOR, COPY_SERIAL),
    "vector_loop_made_scalar": Pair(
        "access-width", "ROLLED ROWS ((f4*)b)[i] = ((const f4*)a)[i];", "ROLLED ROWS b[i] = a[i];"
    ),
    "loads_made_strided": Pair(
        "access-width",
        "f4 v = ((const f4*)a)[TID]; b[TID] = v.x * v.y + v.z * v.w;",
        "const float* v = a + TID; b[TID] = v[0] * v[k] + v[2 * k] * v[3 * k];",
    ),
    "stores_by_the_byte": Pair(
        "access-width",
        "((int*)b)[TID] = k;",
        "for (int j = 0; j < 4; j++) ((char*)b)[TID + n * j] = k >> 8 * j;",
    ),
    "lds_reads_made_scalar": Pair(
        "access-width",
        "__shared__ f4 t[256]; t[TID] = s; SYNC; f4 v = t[TID ^ k]; b[TID] = v.x * v.y + v.z * v.w;",
        "__shared__ f4 t[256]; t[TID] = s; SYNC; float* v = (float*)t + TID;"
        "b[TID] = v[0] * v[k] + v[2 * k] * v[3 * k];",
    ),
    "atomic_without_an_instruction": Pair(
        "cas-loop", "ADD((int*)b + TID % 4, (int)a[TID]);", "__atomic_fetch_nand((int*)b + TID % 4, (int)a[TID], 0);"
    ),
    "float_atomic": Pair("cas-loop", "ADD((int*)b + TID, (int)a[TID]);", "ADD(b + TID, a[TID]);", ("gfx90a", "gfx1030")),
    "atomic_in_a_loop": Pair(
        "cas-loop", "ROLLED ROWS ADD((int*)b + i, k);", "ROLLED ROWS __atomic_fetch_nand((int*)b + i, k, 0);"
    ),
    "pointer_into_lds_or_global": Pair(
        "flat-access",
        "__shared__ float t[256]; t[TID] = s; SYNC; b[TID] = t[TID ^ 1] + a[TID];",
        "__shared__ float t[256]; t[TID] = s; SYNC; b[TID] = (TID < k ? t : a)[TID ^ 1];",
    ),
    "pointer_from_an_integer": Pair(
        "flat-access", "b[TID] = s;", "long p = (long)b; asm(\"\" : \"+v\"(p)); ((float*)p)[TID] = s;"
    ),
    # Arithmetic
    "double_literal": Pair("f64", "b[TID] = a[TID] * 0.1f;", "b[TID] = a[TID] * 0.1;"),
    "double_literal_in_a_loop": Pair("f64", looped("sum += a[i] * 0.3f;"), looped("sum += a[i] * 0.3;")),
    "mfma_written_by_hand": Pair("matrix", matrix(MFMA), matrix(BY_HAND), CDNA),
    "wmma_lost": Pair(
        "matrix", f"h8 x = ((const h8*)a)[TID]; {WMMA}", "((f8*)b)[TID] = ((f8*)c)[TID] * s;", ("gfx1201",)
    ),
    "no_longer_inlined": Pair("call", "b[TID] = inlined(a[TID]);", "b[TID] = called(a[TID]);"),
    "no_longer_inlined_in_a_loop": Pair("call", looped("sum += inlined(a[i]);"), looped("sum += called(a[i]);")),
    # Hot loops
    "division_for_a_reciprocal": Pair("loop-size", looped("b[i] = a[i] * s;"), looped("b[i] = a[i] / s;")),
    "division_in_a_sum": Pair("loop-size", looped("sum += a[i] * s;"), looped("sum += s / a[i];")),
    "modulo_for_a_mask": Pair("loop-size", looped("sum += a[i & k];"), looped("sum += a[i % k];")),
    "division_in_an_unrolled_loop": Pair(
        "loop-size", counted(MAP, "UNROLL(unroll 4)"), counted(MAP.replace("* s", "/ s"), "UNROLL(unroll 4)")
    ),
    "one_more_barrier": Pair("loop-size", staged(1), staged(2)),
    "loads_no_longer_overlap": Pair("loop-size", looped(OVERLAPPED), looped(CHAINED)),
    "barrier_in_an_unrolled_inner_loop": Pair(
        "loop-size", tiled("UNROLL(unroll 4)"), tiled("UNROLL(unroll)", "sum += t[k + 17 * j] * t[TID + j]; SYNC;")
    ),
    "division_in_an_unrolled_inner_loop": Pair(
        "loop-size", tiled("UNROLL(unroll 4)"), tiled("UNROLL(unroll)").replace("] * t[", "] / t[")
    ),
    # Harmless edits
    "inner_loop_unrolled": Pair(HARMLESS, tiled("ROLLED"), tiled("UNROLL(unroll)")),
    "inner_loop_unrolled_further": Pair(HARMLESS, tiled("UNROLL(unroll 4)"), tiled("UNROLL(unroll)")),
    # Rolled up, these loops take twice the instructions for each load.
    "two_inner_loops_unrolled": Pair(HARMLESS, windowed("ROLLED"), windowed("UNROLL(unroll)"), trades=True),
    "loop_around_a_loop": Pair(
        HARMLESS, looped("b[i] = a[i] * s;"), "ROLLED for (; k; k--, a += n, b += n) {" + looped("b[i] = a[i] * s;") + "SYNC; }"
    ),
    "other_constant": Pair(HARMLESS, "b[TID] = a[TID] * 3;", "b[TID] = a[TID] * 5;"),
    "other_operator": Pair(HARMLESS, "b[TID] = a[TID] + s;", "b[TID] = a[TID] - s;"),
    "bounds_check": Pair(HARMLESS, "b[TID] = a[TID];", "if (TID < n) b[TID] = a[TID];"),
    "a_few_more_registers": Pair(HARMLESS, "KEEP(4)", "KEEP(20)"),
    "more_registers_at_one_occupancy": Pair(HARMLESS, "KEEP(176)", "KEEP(200)", CDNA),
    "a_little_more_lds": Pair(HARMLESS, "TILE(256)", "TILE(512)"),
    "second_output": Pair(HARMLESS, COPY_VECTOR, f"{COPY_VECTOR} c[TID] = s;"),
    "second_input": Pair(HARMLESS, "b[TID] = a[TID];", "b[TID] = a[TID] + c[TID];"),
    "half_precision_output": Pair(HARMLESS, "b[TID] = a[TID] * s;", "((_Float16*)b)[TID] = a[TID] * s;"),
    "sum_unrolled_by_4": Pair(HARMLESS, counted(SUM), counted(SUM, "UNROLL(unroll 4)")),
    "map_unrolled_by_2": Pair(HARMLESS, counted(MAP), counted(MAP, "UNROLL(unroll 2)")),
    "map_unrolled_further": Pair(HARMLESS, counted(MAP, "UNROLL(unroll 2)"), counted(MAP, "UNROLL(unroll 8)")),
    "arithmetic_unrolled": Pair(HARMLESS, counted(POLYNOMIAL), counted(POLYNOMIAL, "UNROLL(unroll 8)")),
    "gather_unrolled": Pair(HARMLESS, looped(GATHER), looped(GATHER, "UNROLL(unroll 2)")),
    "mfma_unrolled": Pair(HARMLESS, matrix(MFMA), matrix(MFMA * 2), CDNA),
    "barriers_unrolled": Pair(HARMLESS, staged(1), staged(1).replace("ROLLED", "UNROLL(unroll 2)").replace("< n", "< 64")),
    "fully_unrolled": Pair(
        HARMLESS, counted(SUM).replace("< n", "< 8"), counted(SUM, "UNROLL(unroll)").replace("< n", "< 8")
    ),
    "one_more_operation_in_a_loop": Pair(HARMLESS, looped("b[i] = a[i] * s;"), looped("b[i] = a[i] * s + 2;")),
    "clamp_in_a_loop": Pair(HARMLESS, looped("b[i] = a[i] * s;"), looped("b[i] = __builtin_fmaxf(a[i] * s, 0);")),
    "division_before_a_loop": Pair(HARMLESS, looped("b[i] = a[i] * s;"), "s = 1 / s;" + looped("b[i] = a[i] * s;")),
    "work_after_a_loop": Pair(HARMLESS, looped(GATHER), looped(GATHER) + "b[TID] = __builtin_sqrtf(sum) / s;"),
    "more_of_the_same_f64": Pair(HARMLESS, "((double*)b)[TID] *= 3;", "double* d = (double*)b + TID; *d = *d * *d + 3 * *d;"),
    "second_native_atomic": Pair(HARMLESS, "ADD((int*)b + TID, k);", "ADD((int*)b + TID, k); ADD((int*)c + TID, n);"),
    "second_call": Pair(HARMLESS, "b[TID] = called(a[TID]);", "b[TID] = called(a[TID]) + s;"),
}  # fmt: skip


def source(side, target):
    """All the kernels of one side for one target, so that a single compile serves."""
    kernels = (
        f'extern "C" __global__ __attribute__((amdgpu_flat_work_group_size(1, {pair.threads})))\n'
        f"void {name}({PARAMETERS}) {{ {getattr(pair, side)} }}\n"
        for name, pair in PAIRS.items()
        if target in pair.targets
    )
    return SHARED + "".join(kernels)

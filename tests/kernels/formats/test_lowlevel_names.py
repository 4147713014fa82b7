"""Names that are noise, and variables that are reached by name alone, through real compilers."""

import pytest

from tests.kernels.lowlevel import SOURCE, assemble, changed_lines, compared, compiled, differences, edited
from tests.support.command import run, tool
from tests.support.gpu_code import BARE, compile_hip, diff, statuses
from triage.kernels.naming.mangling import without_hashes

OUTPUTS = {"llvm": ("-S", "-emit-llvm"), "asm": ("-S",), "isa": ()}
VIRTUAL = """
struct Shape { __device__ virtual float area() const { return 1; } };
__global__ void make(Shape* p) { Shape shape; __builtin_memcpy((void*)p, (void*)&shape, sizeof shape); }
"""


def hip_statuses(folder, output, old, new):
    sides = {"old": old, "new": new}
    return statuses(diff(*(compile_hip(folder / n, s, *BARE, *OUTPUTS[output]) for n, s in sides.items())))


@pytest.mark.parametrize("output", OUTPUTS)
def test_a_managed_variable_belongs_to_the_kernels_that_use_it(tmp_path, output):
    source = "__attribute__((managed)) int flag = 3;\n__global__ void get(int* p) { *p = flag; }"
    assert hip_statuses(tmp_path, output, source, source.replace("3", "4")) == {"get": "changed"}


@pytest.mark.parametrize("output", OUTPUTS)
def test_renaming_a_class_with_virtual_functions_changes_no_code(tmp_path, output):
    assert hip_statuses(tmp_path, output, VIRTUAL, VIRTUAL.replace("Shape", "Form")) == {"make": "renamed"}


def test_a_folded_index_that_lands_in_an_unnamed_table_hides_no_change(tmp_path):
    source = """
    __global__ void local(int* p) { const int w[12] = {1, 5, 2, 7, 9, 3, 4, 8, 11, 13, 17, 19}; *p = w[*p]; }
    extern __constant__ int folded[6];
    __global__ void fold(int* p) { *p = folded[(long)*p - 3]; }
    __constant__ int folded[6] = {3, 1, 4, 1, 5, 26};"""
    for edit, kernel in ((("19", "23"), "local"), (("26", "27"), "fold")):
        assert hip_statuses(tmp_path, "isa", source, edited(source, edit))[kernel] == "changed"


def test_relocatable_cuda_is_the_same_in_another_folder(tmp_path):
    source = (
        VIRTUAL
        + """
    static __device__ int seen;
    __device__ __noinline__ int swap(int v) { __shared__ int s[32]; s[v] = v; __syncthreads(); return s[1]; }
    static __global__ void count(int* p) { *p = swap(seen++); }
    void* used = (void*)count;"""
    )
    sides = []
    for name, text in (("old", source), ("newer", source.replace("Shape", "Form"))):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.cu").write_text(text)
        run(tool("nvcc"), "-ptx", "-rdc=true", "-arch=sm_90", "a.cu", cwd=tmp_path / name)
        sides.append((tmp_path / name / "a.ptx").read_bytes())
    assert b"__nv_static_" in sides[0]
    assert differences(*sides) == {"make": "renamed"}
    assert differences(*(assemble(ptx, "-c", "-arch=sm_90") for ptx in sides)) == {"make": "renamed"}


@pytest.mark.parametrize("file", ["a_cu", "x" * 90 + "_cu"])
def test_the_length_of_a_hashed_namespace_is_told_from_the_name_before_it(file):
    namespace = f"_GLOBAL__N__a1b2c3d4_{len(file)}_{file}_e5f6a7b8"
    assert without_hashes(f"_ZN2v1{len(namespace)}{namespace}1kEv") == "_ZN2v112_GLOBAL__N_11kEv"


@pytest.mark.parametrize("toolchain", ["llvm22", "asm22", "ptx"])
def test_a_renamed_callee_adds_nothing_to_the_diff_of_a_real_edit(toolchain):
    new = edited(SOURCE, ("0.3125f", "0.4375f"))
    plain = changed_lines(compiled(toolchain), compiled(toolchain, new))
    assert changed_lines(compiled(toolchain), compiled(toolchain, edited(new, ("knee", "bend")))) == plain


def test_the_name_of_an_external_function_or_a_variable_stays_in_the_diff():
    module = """@a = addrspace(1) externally_initialized global i32 0
declare void @f(ptr addrspace(1))
define amdgpu_kernel void @k() {
  call void @f(ptr addrspace(1) @a)
  ret void
}
"""
    for old, new in (("@a", "@b"), ("@f", "@g")):
        call = "+  call void @f(ptr addrspace(1) @a)".replace(old, new)
        assert call in changed_lines(module, module.replace(old, new))


@pytest.mark.parametrize("toolchain", ["sm_80", "sm_120"])
def test_indexed_reads_of_constant_tables_go_to_their_own_kernels(toolchain):
    source = """
    __constant__ float taps[19] = {1, 2, 3}, gains[8] = {4, 5, 61};
    __constant__ int scalar = 7, last[8] = {8, 9, 61};
    __global__ void fir(float* x, int n) { for (int j = 0; j < n; ++j) x[j] *= taps[j]; }
    __global__ void gain(float* x, int k) { x[0] = gains[k & 7]; }
    __global__ void masked(int* x) { x[0] = last[(long)(x[threadIdx.x] & 7) - 1]; }
    __global__ void wide(int* x) { x[0] = last[(long)x[threadIdx.x] - 1]; }"""
    old = compiled(toolchain, source)
    gains, last = (compiled(toolchain, source.replace(f"{n}, 61", f"{n}, 62")) for n in (5, 9))
    # An offset in front of a table could be meant for any other, so those two kernels may read `gains`.
    causes = {row.name.partition("(")[0]: row.causes for row in compared(old, gains, diffs=None).kernels}
    possibly = ["table gains (possibly read)"]
    assert causes == {"gain": ["table gains"], "masked": possibly, "wide": possibly}
    assert differences(old, last) == {"masked": "changed", "wide": "changed"}


STATICS = """
__device__ inline int& hits() { static int n; return n; }
__device__ inline int& misses() { static int n; return n; }
__global__ void report(int* p) { p[0] = hits()++; p[1] = misses()++; }
__global__ void count(int n) { hits() += n; }
"""


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("linkage", ["inline", "static"])
def test_using_another_functions_static_is_a_change(tmp_path, output, linkage):
    source = STATICS.replace("inline", linkage)
    new = source.replace("hits() +=", "misses() +=")
    assert hip_statuses(tmp_path, output, source, new) == {"report": "unchanged", "count": "changed"}


@pytest.mark.parametrize("output", ["-ptx", "-cubin"])
def test_so_it_is_in_cuda(tmp_path, output):
    for name, source in (("old", STATICS), ("new", STATICS.replace("hits() +=", "misses() +="))):
        (tmp_path / "k.cu").write_text(source)
        run(tool("nvcc"), output, tmp_path / "k.cu", "-o", tmp_path / name)
    assert statuses(diff(tmp_path / "old", tmp_path / "new")) == {"report": "unchanged", "count": "changed"}

"""Compiles small HIP sources with the real clang, and compares paths in this process."""

from pathlib import Path

from tests.support.command import run, tool
from triage.compare.snapshots import Options
from triage.jobs.diff import diff_sides
from triage.jobs.paths import read_side

# With no HIP headers a compile takes a tenth of a second, and any clang can do it for any target.
PRELUDE = """
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __constant__ __attribute__((constant))
#define __shared__ __attribute__((shared))
#define NOINLINE __device__ __attribute__((noinline))
#define TID __builtin_amdgcn_workitem_id_x()
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, void*);
"""
SCALE = "__global__ void scale(float* p) { p[TID] *= 1.75f; }\n"
SHIFT = "__global__ void shift(int* p) { p[TID] += 77; }\n"
BARE = ("--cuda-device-only", "--no-gpu-bundle-output")


def compile_hip(output, source, *flags, targets=("gfx90a",), clang=22):
    """A host object, or with BARE a code object."""
    output = Path(output)
    output.parent.mkdir(parents=True, exist_ok=True)
    arches = [f"--offload-arch={target}" for target in targets]
    command = [tool(f"clang++-{clang}"), "-x", "hip", "-nogpulib", "-nogpuinc", "-O2", "-fPIC", "-c", *arches]
    file = output.with_suffix(".hip")
    file.write_text(PRELUDE + source)
    run(*command, *flags, file, "-o", output)
    file.unlink()
    return output


def diff(old, new, **options):
    return diff_sides(read_side(Path(old)), read_side(Path(new)), Options(list_unchanged=True, **options))


def statuses(comparison):
    assert comparison.complete, comparison.gaps
    return {row.name.partition("(")[0]: row.status for row in comparison.kernels}


def edited_lines(diff_text):
    return [line for line in diff_text.splitlines()[2:] if line.startswith(("+", "-"))]


def says_no_changes(comparison):
    same = all(row.status == "unchanged" for row in comparison.kernels)
    return comparison.complete and same and not comparison.outside_kernels

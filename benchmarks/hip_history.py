"""A CMake project of HIP sources, and a history in which each commit edits one of three."""

import os
import subprocess
import sysconfig
from pathlib import Path

SOURCES, COMMITS, EDITED = 20, 64, 3
# The commits, counted from 1, that first give a kernel LDS and that first draw a warning.
USES_LDS, WARNS = 42, 23
GIT_SETTINGS = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid")

FLAGS = "-xhip -O3 -Wall --offload-arch=gfx90a"
HIP = {"HIP_PLATFORM": "amd", "HCC_AMDGPU_TARGET": "gfx90a"}
# With these, clang 22 takes the headers and the device libraries of Debian's HIP 5.2.
CLANG_22_FLAGS = (
    "--offload-new-driver --rocm-path=/usr -mcode-object-version=5 -D__AMDGCN_WAVEFRONT_SIZE=64 "
    f"--rocm-device-lib-path=/usr/lib/{sysconfig.get_config_var('MULTIARCH')}/amdgcn/bitcode"
)
# The variables that choose each offload driver.
DRIVERS = {
    "old": HIP | {"CXX": "hipcc", "CXXFLAGS": ""},
    "new": HIP | {"CXX": "clang++-22", "CXXFLAGS": CLANG_22_FLAGS},
}

CMAKE_LISTS = """\
cmake_minimum_required(VERSION 3.16)
project(kernels LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 17)
file(GLOB sources src/*.hip)
set_source_files_properties(${sources} PROPERTIES LANGUAGE CXX)
add_library(kernels STATIC ${sources})
target_compile_options(kernels PRIVATE FLAGS)
"""
SOURCE = """\
#include <hip/hip_runtime.h>

template <typename T>
__global__ void blur{number}(const T* in, T* out, int n) {{
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  T sum = {constant};
  for (int k = 0; k < 8; ++k) sum += in[(i + k) % n] * (k + 1);
{extra}  out[i] = sum;
}}
template __global__ void blur{number}(const float*, float*, int);
template __global__ void blur{number}(const double*, double*, int);
"""
LDS = """\
  __shared__ T row[64];
  row[i % 64] = sum;
  __builtin_amdgcn_s_barrier();
  sum += row[63 - i % 64];
"""
WARNING = "  int spare;\n"


def git(folder: Path, *arguments: str) -> str:
    """Run git in the folder, without the user's settings, and return its output."""
    environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    command = ["git", "-C", str(folder), *GIT_SETTINGS, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True, env=environment).stdout.strip()


def make_history(folder: Path, sources: int = SOURCES) -> list[str]:
    """Make the repository, and return its first commit and the 64 after it."""
    (folder / "src").mkdir(parents=True)
    (folder / "CMakeLists.txt").write_text(CMAKE_LISTS.replace("FLAGS", FLAGS))
    for number in range(sources):
        _write_source(folder, number, 0)
    git(folder, "init", "--quiet")
    commits = [_commit(folder, "Add the kernels")]
    for count in range(1, COMMITS + 1):
        _write_source(folder, count % EDITED, count)
        commits.append(_commit(folder, f"Edit {count}"))
    return commits


def _write_source(folder: Path, number: int, count: int) -> None:
    additions = ((USES_LDS, LDS), (WARNS, WARNING))
    extra = "".join(text for since, text in additions if count >= since and since % EDITED == number)
    (folder / f"src/k{number}.hip").write_text(SOURCE.format(number=number, constant=count + 1, extra=extra))


def _commit(folder: Path, subject: str) -> str:
    git(folder, "add", ".")
    git(folder, "commit", "--quiet", "--message", subject)
    return git(folder, "rev-parse", "HEAD")

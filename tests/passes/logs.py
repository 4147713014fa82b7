"""Makes pass logs with the real compilers."""

import subprocess

from tests.support.command import tool
from tests.support.gpu_code import PRELUDE
from triage.compare.first_pass import first_diverging_pass
from triage.passes.reading import read_pass_log

SOURCE = """
__device__ float product(float a, float b) { return a * b + BIAS; }
extern "C" __global__ void dot(float* p, const float* a, const float* b, int n) {
  float sum = 0;
  HINT for (int i = 0; i < n; i++) sum += product(a[i], b[i]);
  p[TID] = sum;
}
extern "C" __global__ void shift(int* p) { p[TID] += 77; }
"""
AFTER_ALL = "-print-after-all"


def logged(path, *command):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as log:
        subprocess.run(list(map(str, command)), stderr=log, stdout=subprocess.DEVNULL, check=True)
    return path


def clang_log(path, *flags, llvm=AFTER_ALL, clang=22, source=SOURCE):
    file = path.with_suffix(".hip")
    file.write_text(
        PRELUDE + "#ifndef BIAS\n#define BIAS 1\n#endif\n#ifndef HINT\n#define HINT\n#endif\n" + source
    )
    options = [word for option in llvm.split() for word in ("-mllvm", option)]
    return logged(
        path,
        *(tool(f"clang++-{clang}"), "-x", "hip", "-nogpulib", "-nogpuinc", "-O3", "--offload-arch=gfx90a"),
        *("--cuda-device-only", "-c", file, "-o", path.with_suffix(".o"), *options, *flags),
    )


def first_pass(old, new, symbol="dot"):
    return first_diverging_pass(read_pass_log(old), read_pass_log(new), symbol)

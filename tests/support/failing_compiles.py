"""Inputs on which the real compilers fail."""

import os
import subprocess

from tests.support.command import tool
from tests.support.gpu_code import PRELUDE, SCALE

# gfx1030 has no matrix cores, and the back end crashes on their intrinsic.
MFMA = (
    PRELUDE
    + SCALE
    + """
typedef float f4 __attribute__((ext_vector_type(4)));
extern "C" __device__ f4 mfma(float, float, f4, int, int, int) __asm("llvm.amdgcn.mfma.f32.4x4x1f32");
__global__ void product(f4* p, float* a) { p[TID] = mfma(a[0], a[1] * 3, p[TID], 0, 0, 0); }
"""
)
CANNOT_SELECT = "Cannot select: intrinsic %llvm.amdgcn.mfma.f32.4x4x1f32"
SELECTION = "AMDGPU DAG->DAG Pattern Instruction Selection"
HIP = ["-x", "hip", "-nogpulib", "-nogpuinc", "-O2", "--offload-arch=gfx1030"]

# The scan at line 8 needs more LDS than there is.
IREE_MODEL = """\
func.func @private_layer(%a: tensor<96xf32>) -> tensor<96xf32> {
  %0 = math.exp %a : tensor<96xf32>
  return %0 : tensor<96xf32>
}
func.func @total(%a: tensor<4xSIZExf32>) -> tensor<4xf32> {
  %e = tensor.empty() : tensor<4xSIZExf32>
  %r = tensor.empty() : tensor<4xf32>
  %s:2 = iree_linalg_ext.scan dimension(1) inclusive(true) ins(%a : tensor<4xSIZExf32>)
      outs(%e, %r : tensor<4xSIZExf32>, tensor<4xf32>) {
  ^bb0(%x: f32, %y: f32):
    %t = arith.addf %x, %y : f32
    iree_linalg_ext.yield %t : f32
  } -> tensor<4xSIZExf32>, tensor<4xf32>
  return %s#1 : tensor<4xf32>
}
"""
TOO_MUCH_LDS = IREE_MODEL.replace("SIZE", "400000")
IREE = ["--iree-hal-target-device=hip", "--iree-rocm-target=gfx942"]

TRITON_SCRIPT = """
import triton, triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

open("runs", "a").write("x")

@triton.jit
def convert(p, N: tl.constexpr):
    i = tl.arange(0, N)
    y = tl.exp(tl.load(p + i))
    tl.store(p + i, RESULT)

source = ASTSource(convert, {"p": "*fp32", "N": "constexpr"}, {"N": 256})
triton.compile(source, target=GPUTarget("hip", "gfx942", 64), options={"num_warps": 2})
"""
NO_SUCH_CONVERSION = TRITON_SCRIPT.replace("RESULT", "y.to(tl.float64).to(tl.float8e5).to(tl.float32)")


def run_script(path, **variables):
    """The exit status and the output of a reproducer, run from another folder."""
    done = subprocess.run(
        [path],
        cwd="/",
        env={**os.environ, **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return done.returncode, done.stdout


def only_tools(folder, *names):
    """Variables with which triage finds only these programs."""
    folder.mkdir()
    for name in names:
        (folder / name).symlink_to(tool(name))
    return {"TRIAGE_TOOL_PATH": str(folder)}

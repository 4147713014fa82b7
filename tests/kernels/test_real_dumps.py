"""Whole dump folders from the real compilers."""

import json
import os
import shutil
import sys

import pytest

from tests.kernels.dumps import changes_in, stages_of
from tests.support.command import run, tool
from triage.compare.gate import exit_status
from triage.compare.snapshots import Options, compare
from triage.jobs.programs import programs
from triage.kernels.reader import Context
from triage.kernels.snapshot import read_path


def read(path):
    return read_path(path, Context(programs))


def diff(old, new):
    return compare(read(old), read(new), Options())


def python(folder, script, *arguments, **env):
    (folder / "script.py").write_text(script)
    run(sys.executable, "script.py", *arguments, cwd=folder, env=os.environ | env)


TRITON = """
import os, runpy, triton
from triton.backends.compiler import GPUTarget

KERNEL = '''import triton, triton.language as tl
@triton.jit
def total(x, BLOCK: tl.constexpr):
    row = tl.load(x + tl.arange(0, BLOCK))
    tl.store(x, tl.sum(row * 1.5))
'''

def build(name, text, configurations, target=GPUTarget("hip", "gfx942", 64)):
    open(f"{name}.py", "w").write(text)
    os.environ["TRITON_CACHE_DIR"] = os.path.abspath(name)
    function = runpy.run_path(f"{name}.py")["total"]
    for block, warps in configurations:
        source = triton.compiler.ASTSource(function, {"x": "*fp32", "BLOCK": "constexpr"}, {"BLOCK": block})
        triton.compile(source, target=target, options={"num_warps": warps})

build("base", KERNEL, [(256, 4), (1024, 8)])
build("moved", "\\n\\n" + KERNEL.replace("row", "line"), [(1024, 8), (256, 4)])
build("warps", KERNEL, [(256, 2), (1024, 8)])
build("cuda", KERNEL, [(256, 4)], GPUTarget("cuda", 90, 32))
"""


@pytest.fixture(scope="module")
def triton(tmp_path_factory):
    folder = tmp_path_factory.mktemp("triton")
    python(folder, TRITON)
    return folder


def test_a_triton_cache_holds_a_kernel_for_each_specialisation(triton):
    kernels = sorted(read(triton / "base").kernels, key=lambda kernel: kernel.resources.lds)
    assert [stages_of(kernel) for kernel in kernels] == [
        ["source", "ttir", "ttgir", "llvm", "asm", "isa"]
    ] * 2
    assert [(dict(k.variant)["blocks"], dict(k.variant)["num_warps"]) for k in kernels] == [
        ("256", "4"),
        ("1024", "8"),
    ]
    recorded = sorted(json.loads(path.read_text())["shared"] for path in triton.glob("base/*/total.json"))
    assert [kernel.resources.lds for kernel in kernels] == recorded and recorded[0] > 0


def test_triton_for_cuda(triton):
    (kernel,) = read(triton / "cuda").kernels
    assert stages_of(kernel) == ["source", "ttir", "ttgir", "llvm", "ptx", "sass"]
    assert kernel.target.startswith("sm_90")


def test_moved_triton_source_changes_nothing(triton):
    assert changes_in(diff(triton / "base", triton / "moved")) == {}


def test_the_first_stage_that_differs_is_named(triton):
    (row,) = diff(triton / "base", triton / "warps").kernels
    assert (row.status, row.first_difference) == ("changed", "ttgir")
    assert (row.old_variant["num_warps"], row.variant["num_warps"]) == ("4", "2")


def with_metadata(triton, folder, edit):
    shutil.copytree(triton / "base", folder / "edited")
    path = next(folder.glob("edited/*/total.json"))
    path.write_text(edit(path.read_text()))
    return diff(triton / "base", folder / "edited")


def test_launch_time_lds_limits_occupancy(triton, tmp_path):
    comparison = with_metadata(
        triton, tmp_path, lambda text: json.dumps(json.loads(text) | {"shared": 65536})
    )
    (row,) = comparison.kernels
    assert row.new.lds == 65536 and row.new.occupancy_limit == "lds" and row.new.occupancy < row.old.occupancy


def test_an_option_that_only_the_launcher_reads_counts(triton, tmp_path):
    comparison = with_metadata(triton, tmp_path, lambda text: text.replace('grid": false', 'grid": true'))
    assert "+launch_cooperative_grid = true" in comparison.kernels[0].stages[-1].diff


def test_cut_metadata_is_a_gap(triton, tmp_path):
    assert "metadata is truncated" in with_metadata(triton, tmp_path, lambda text: text[:400]).gaps[0].message


@pytest.mark.parametrize(("ending", "size"), [("json", 0), ("json", 50), ("source", 0), ("source", 5)])
def test_a_file_of_the_cache_that_is_cut_at_its_start_is_a_gap(triton, tmp_path, ending, size):
    shutil.copytree(triton / "cuda", tmp_path / "cut")
    os.truncate(next(tmp_path.glob(f"cut/*/total.{ending}")), size)
    (gap,) = read(tmp_path / "cut").gaps
    assert f"total.{ending}" in gap.message


NET = """
func.func @f(%a: tensor<96xf32>, %b: tensor<96xf32>, %c: tensor<8xf32>) -> (tensor<96xf32>, tensor<8xf32>) {
  %x = arith.subf %a, %b : tensor<96xf32>
  %y = math.exp %c : tensor<8xf32>
  return %x, %y : tensor<96xf32>, tensor<8xf32>
}
"""


@pytest.fixture(scope="module")
def iree(tmp_path_factory):
    folder = tmp_path_factory.mktemp("iree")
    swapped = NET.replace("subf %a, %b", "subf %b, %a")
    versions = {"base": NET, "moved": "\n\n" + NET, "log": NET.replace("exp", "log"), "swap": swapped}
    for name, text in versions.items():
        (folder / "net.mlir").write_text(text)
        run(
            *(tool("iree-compile"), folder / "net.mlir", "-o", folder / f"{name}.vmfb"),
            *("--iree-hal-target-device=hip", "--iree-rocm-target=gfx942"),
            f"--iree-hal-dump-executable-files-to={folder / name / 'executables'}",
            f"--dump-compilation-phases-to={folder / name / 'phases'}",
        )
    return folder


def test_iree_phases_and_executables_make_one_kernel_for_each_dispatch(iree):
    snapshot = read(iree / "base")
    phases = ["flow", "stream", "executable-sources", "executable-configurations", "executable-targets"]
    assert list(map(stages_of, snapshot.kernels)) == [[*phases, "llvm-linked", "llvm", "asm", "isa"]] * 2
    (launch,) = (unit for unit in snapshot.outside if unit.symbol == "f")
    assert len(launch.stages) == len(list(iree.glob("base/phases/*")))


def test_iree_edits(iree):
    assert changes_in(diff(iree / "base", iree / "swap")) == {"f": "outside"}
    assert changes_in(diff(iree / "base", iree / "log")) == {"f_dispatch_1_elementwise_8_f32": "changed"}


@pytest.mark.parametrize("phase", range(1, 13))
def test_each_iree_phase_alone(iree, phase):
    base, log, swap = (next(iree.glob(f"{name}/phases/*.{phase}.*")) for name in ("base", "log", "swap"))
    outlined = phase >= 6
    assert changes_in(diff(base, log)) == {"f_dispatch_1_elementwise_8_f32" if outlined else "f": "changed"}
    assert changes_in(diff(base, swap)) == {"f": "outside" if outlined else "changed"}


def test_the_code_objects_in_a_vmfb_are_read_and_the_rest_is_compared_as_bytes(iree):
    kernels = read(iree / "base.vmfb").kernels
    assert [(kernel.target, stages_of(kernel)) for kernel in kernels] == [("gfx942", ["isa"])] * 2
    (row,) = diff(iree / "base.vmfb", iree / "log.vmfb").kernels
    assert (row.name, row.status) == ("f_dispatch_1_elementwise_8_f32", "changed")
    statuses = [
        exit_status(diff(iree / "base.vmfb", iree / f"{name}.vmfb")) for name in ("base", "log", "swap")
    ]
    assert statuses == [0, 1, 2]


@pytest.mark.parametrize(
    ("flags", "stage"),
    [
        ("--iree-hal-target-device=hip --iree-rocm-target=gfx942 --iree-vm-emit-polyglot-zip=false", "isa"),
        ("--iree-hal-target-device=cuda", "ptx"),
        ("--iree-hal-target-device=vulkan", "SPIR-V"),
    ],
)
def test_a_vmfb_of_each_kind(flags, stage, tmp_path):
    run(tool("iree-compile"), "-", *flags.split(), "-o", tmp_path / "net", input=NET)
    snapshot = read(tmp_path / "net")
    found = [kernel.stages[0].name for kernel in snapshot.kernels] + [code.format for code in snapshot.unread]
    assert (snapshot.gaps, found[0]) == ([], stage)


def test_a_vmfb_beside_its_dumps_is_left_to_them(iree, tmp_path):
    for name in ("base", "moved"):
        shutil.copytree(iree / name, tmp_path / name)
        shutil.copy(iree / f"{name}.vmfb", tmp_path / name / "net.vmfb")
    comparison = diff(tmp_path / "base", tmp_path / "moved")
    assert (exit_status(comparison), comparison.summary.unchanged) == (0, 2)
    shutil.copy(iree / "log.vmfb", tmp_path / "moved" / "net.vmfb")
    assert exit_status(diff(tmp_path / "base", tmp_path / "moved")) == 1


def test_moved_iree_source_changes_nothing(iree):
    assert changes_in(diff(iree / "base", iree / "moved")) == {}


JAX = """
import os, jax, jax.numpy as jnp, numpy as np

def build(name, scale=2.5, table=None):
    def score(a, b):
        return jnp.tanh(a * scale) + (1 if table is None else table), (b * b).max(1)
    shapes = [jax.ShapeDtypeStruct(shape, np.float32) for shape in [(64,), (12, 20)]]
    jax.jit(score).lower(*shapes).compile()
    os.rename("dump", name)

build("base")
build("moved")
build("scale", 2.75)
build("squares", table=np.arange(64, dtype=np.float32) ** 2)
build("cubes", table=np.arange(64, dtype=np.float32) ** 3)
"""


@pytest.fixture(scope="module")
def xla(tmp_path_factory):
    folder = tmp_path_factory.mktemp("xla")
    python(folder, JAX, JAX_PLATFORMS="cpu", XLA_FLAGS="--xla_dump_to=dump")
    return folder


def test_an_xla_fusion_is_one_kernel_with_its_llvm_ir(xla):
    *fusions, entry = sorted(read(xla / "base").kernels, key=lambda kernel: kernel.stem == "main")
    assert list(map(stages_of, fusions)) == [["hlo", "llvm-no-opt", "llvm"]] * 2
    assert stages_of(entry) == ["mlir", "hlo-before-optimizations", "hlo"]


def test_xla_edits(xla):
    assert changes_in(diff(xla / "base", xla / "moved")) == {}
    (row,) = diff(xla / "base", xla / "scale").kernels
    assert (row.status, row.first_difference, row.variant["result"]) == ("changed", "hlo", "f32[64]")


def test_a_constant_that_hlo_leaves_out_still_counts(xla):
    assert diff(xla / "squares", xla / "cubes").summary.changed
    assert exit_status(diff(xla / "squares", xla / "squares")) == 2


@pytest.mark.parametrize("damage", ["missing", "cut"])
def test_llvm_ir_that_one_side_of_an_xla_dump_lacks_is_a_gap(xla, tmp_path, damage):
    shutil.copytree(xla / "base", tmp_path / "new")
    path = next(tmp_path.glob("new/*ir-with-opt.ll"))
    if damage == "cut":
        path.write_text(path.read_text().partition("define ")[0])
    else:
        path.unlink()
    for which, sides in (
        ("new", (xla / "base", tmp_path / "new")),
        ("old", (tmp_path / "new", xla / "base")),
    ):
        comparison = diff(*sides)
        assert exit_status(comparison) == 2
        assert comparison.gaps[0].message.startswith(which) and "the llvm code" in comparison.gaps[0].message


TORCH = """
import torch
from torch._inductor.utils import get_code

torch.compiler.config.force_disable_caches = True
for name, scale in dict(base=1.75, moved=1.75, scale=1.875).items():
    torch._dynamo.reset()
    function = torch.compile(lambda a, b: torch.tanh(torch.relu(a * scale) @ b), dynamic=False)
    code, *_ = get_code(function, torch.ones(8, 16), torch.ones(16, 32))
    open(f"{name}.py", "w").write(code)
"""


def test_inductor(tmp_path):
    python(tmp_path, TORCH, TORCHINDUCTOR_CACHE_DIR=str(tmp_path / "cache"), TORCHINDUCTOR_VEC_ISA_OK="0")
    assert changes_in(diff(tmp_path / "base.py", tmp_path / "moved.py")) == {}
    assert changes_in(diff(tmp_path / "base.py", tmp_path / "scale.py")) == {
        "cpp_fused_mul_relu_0": "changed"
    }


def test_clang_save_temps(tmp_path):
    (tmp_path / "k.hip").write_text('extern "C" __attribute__((global)) void k(float *x) { *x *= 3; }')
    targets = ["--offload-arch=gfx90a", "--offload-arch=gfx942", "--cuda-device-only"]
    run(
        tool("clang-19"),
        "-nogpuinc",
        "-nogpulib",
        "-O2",
        "-save-temps",
        "-c",
        "k.hip",
        *targets,
        cwd=tmp_path,
    )
    found = sorted((kernel.target, stages_of(kernel)[-4:]) for kernel in read(tmp_path).kernels)
    assert found == [(target, ["llvm", "asm", "isa-unlinked", "isa"]) for target in ("gfx90a", "gfx942")]


def test_the_ptx_and_cubin_of_a_fatbin(tmp_path):
    (tmp_path / "k.cu").write_text("__global__ void k(float *x) { *x *= 3; }")
    run(tool("nvcc"), "-arch=sm_90", "-fatbin", "k.cu", cwd=tmp_path)
    assert list(map(stages_of, read(tmp_path / "k.fatbin").kernels)) == [["ptx", "sass"]]

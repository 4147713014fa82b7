"""Each real compiler through `triage compare`, with no GPU."""

import os
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.support.command import tool
from tests.support.python_project import ACTIVATED
from tests.support.repository import Repository, gaps, ir_kernel, statuses


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "my dépôt")


def stages(row):
    return {stage["name"]: stage["differs"] for stage in row["stages"]}


def compiler(document):
    assert document["old"]["compiler"] == document["new"]["compiler"]
    return document["new"]["compiler"]


def compare(repository, *options, env=ACTIVATED):
    """HEAD~1 with HEAD, once HEAD is seen to equal a build of itself in another cache folder."""
    status, document = repository.triage_json("compare", "HEAD~1", "HEAD", "--all", *options, env=env)
    assert (status, document["gaps"]) == (1, [])
    here, there, other_cache = (repository.path.with_name(n) for n in ("a.zip", "b.zip", "another cache"))
    repository.triage("build", "HEAD", "-o", here, *options, env=env)
    repository.triage("build", "HEAD", "-o", there, *options, env=env | {"TRIAGE_CACHE": str(other_cache)})
    status, same = repository.triage_json("diff", here, there, "--all")
    assert (status, same["gaps"], statuses(same).keys()) == (0, [], statuses(document).keys())
    assert not any(stage["differs"] for row in same["kernels"] for stage in row["stages"])
    return document


TRITON_KERNELS = """
import triton
import triton.language as tl

@triton.jit
def scale(x, BLOCK: tl.constexpr):
    places = x + tl.arange(0, BLOCK)
    tl.store(places, tl.load(places) * (FACTOR if BLOCK > 256 else 1.5))
"""
TRITON_BUILD = """
import os
import triton
from triton.backends.compiler import GPUTarget
from kernels import scale

for arch in os.environ["TRIAGE_ARCH"].split(","):
    target = GPUTarget("cuda", int(arch[3:]), 32) if arch.startswith("sm_") else GPUTarget("hip", arch, 64)
    for block in (256, 1024):
        source = triton.compiler.ASTSource(scale, {"x": "*fp32", "BLOCK": "constexpr"}, {"BLOCK": block})
        triton.compile(source, target=target)
"""
TRITON = ("--recipe", "triton", "--build", "python build.py")


def triton_project(factor, padding=""):
    return {"kernels.py": padding + TRITON_KERNELS.replace("FACTOR", factor), "build.py": TRITON_BUILD}


def test_triton(repository, tmp_path):
    repository.commit(triton_project("2.5"))
    repository.commit(triton_project("3.5", "\n\n"))
    users = {"TRITON_CACHE_DIR": str(tmp_path / "mine"), "TRITON_STORE_BINARY_ONLY": "1"}
    document = compare(repository, *TRITON, "--arch", "gfx942,sm_90", env=ACTIVATED | users)
    rows = document["kernels"]
    assert compiler(document) == f"Triton {version('triton')}"
    assert sorted((row["target"][:5], row["variant"]["BLOCK"], row["status"]) for row in rows) == [
        ("gfx94", "1024", "changed"),
        ("gfx94", "256", "unchanged"),
        ("sm_90", "1024", "changed"),
        ("sm_90", "256", "unchanged"),
    ]
    assert {list(stages(row))[-1] for row in rows} == {"isa", "sass"}
    assert all(stages(row)["ttgir"] == (row["status"] == "changed") for row in rows)
    assert not (tmp_path / "mine").exists()


def test_triton_through_bisect(repository):
    good = repository.commit(triton_project("2.5"))
    repository.commit(triton_project("2.5", "\n"))
    culprit = repository.commit(triton_project("3.5", "\n"))
    repository.commit(triton_project("3.5", "\n\n"))
    status, document = repository.triage_json(
        "bisect", good, "HEAD", *TRITON, "--arch", "gfx942", env=ACTIVATED
    )
    assert (status, document["culprit"]) == (0, culprit)
    assert [row["variant"]["BLOCK"] for row in document["comparison"]["kernels"]] == ["1024"]


NET = """
func.func @f(%a: tensor<96xf32>) -> tensor<96xf32> {
  %x = math.OPERATION %a : tensor<96xf32>
  return %x : tensor<96xf32>
}
"""
IREE_API = """
from iree.compiler import compile_file
compile_file("b/net.mlir", extra_args=["--iree-hal-target-device=hip", "--iree-rocm-target=gfx942"])
"""


def test_iree_by_command_and_from_python_with_dispatches_of_one_name(repository):
    exp, log = (NET.replace("OPERATION", name) for name in ("exp", "log"))
    repository.commit({"a/net.mlir": exp, "b/net.mlir": exp, "api.py": IREE_API})
    repository.commit({"a/net.mlir": log, "b/net.mlir": "\n" + exp})
    command = "iree-compile a/net.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o a.vmfb"
    document = compare(repository, "--recipe", "iree", "--build", f"{command} && python api.py")
    rows = document["kernels"]
    assert compiler(document).startswith(f"IREE compiler version {version('iree-base-compiler')}")
    assert ";" not in compiler(document)
    assert [(row["name"], row["target"], row["status"]) for row in rows] == [
        ("f_dispatch_0_elementwise_96_f32", "gfx942", status) for status in ("changed", "unchanged")
    ]
    assert {"flow", "stream", "llvm", "isa"} <= set(stages(rows[0])) and all(stages(rows[0]).values())


def test_iree_for_a_cpu_whose_binary_holds_the_path_of_the_checkout(repository):
    for body in ("arith.negf %a", "arith.addf %a, %a"):
        repository.commit({"net.mlir": NET.replace("math.OPERATION %a", body)})
    target = "--iree-hal-target-device=local --iree-hal-local-target-device-backends=llvm-cpu"
    build = f"iree-compile $PWD/net.mlir {target} --iree-llvmcpu-target-cpu=generic -o net.vmfb"
    assert compare(repository, "--recipe", "iree", "--build", build)["summary"]["changed"]


JAX = """
import os, sys
os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=2"
import jax, jax.numpy as jnp, numpy as np

assert jax.device_count() == 2
def score(a):
    return jnp.tanh(a) + np.arange(64, dtype=np.float32) ** POWER if sys.argv[1] == "table" else a * a
jax.jit(score).lower(jax.ShapeDtypeStruct((64,), np.float32)).compile()
"""


def test_jax_in_two_processes_with_flags_of_its_own_and_a_large_constant(repository):
    repository.commit({"model.py": JAX.replace("POWER", "2")})
    repository.commit({"model.py": "\n" + JAX.replace("POWER", "3")})
    build = "python model.py table && python model.py square"
    document = compare(repository, "--recipe", "xla", "--build", build, "--env", "JAX_PLATFORMS=cpu")
    assert compiler(document) == f"XLA of jaxlib {version('jaxlib')}"
    (row,) = (row for row in document["kernels"] if row["status"] != "unchanged")
    assert row["status"] == "changed" and document["summary"]["unchanged"] == 3
    assert "250047" in next(stage["diff"] for stage in row["stages"] if stage["name"] == "hlo")


TORCH = """
import torch

model = torch.compile(lambda a, b: torch.tanh(torch.relu(a * FACTOR) @ b), dynamic=False)
model(torch.ones(8, 16), torch.ones(16, 32))
"""


def test_torch_compile(repository):
    repository.commit({"model.py": TORCH.replace("FACTOR", "1.75")})
    repository.commit({"model.py": "\n" + TORCH.replace("FACTOR", "1.875")})
    # Probing the CPU and precompiling its vector headers would take most of the time.
    quick = ("--env", "TORCHINDUCTOR_VEC_ISA_OK=0", "--env", "TORCHINDUCTOR_CPP_CACHE_PRECOMPILE_HEADERS=0")
    document = compare(repository, "--recipe", "inductor", "--build", "python model.py", *quick)
    assert statuses(document) == {"cpp_fused_mul_relu_0": "changed", "cpp_fused_tanh_1": "unchanged"}
    assert document["outside_kernels"] == []
    assert f"PyTorch {version('torch')}" in compiler(document)


CUDA = """
extern "C" __global__ void scale(float *x) { *x *= FACTOR; }
namespace { __global__ void clear(float *x) { *x = 0; } }
void launch(float *x) { clear<<<1, 1>>>(x); }
"""
WITH_NVCC = {"PATH": f"{Path(tool('nvcc')).parent}{os.pathsep}{os.environ['PATH']}"}


@pytest.fixture
def cuda(repository):
    repository.commit({"k.cu": CUDA.replace("FACTOR", "(3 + EXTRA)")})
    repository.commit({"k.cu": "\n" + CUDA.replace("FACTOR", "(5 + EXTRA)")})
    return repository


def check_cuda(document):
    assert [
        (row["name"], row["status"], row["copies"], list(stages(row))) for row in document["kernels"]
    ] == [
        ("scale", "changed", 1, ["ptx", "sass"]),
        ("(anonymous namespace)::clear(float*)", "unchanged", 1, ["ptx", "sass"]),
    ]


def test_nvcc_gives_ptx_for_an_object_that_holds_none_and_keeps_the_users_flags(cuda):
    build = "nvcc -gencode arch=compute_90,code=sm_90 -c k.cu"
    env = WITH_NVCC | {"NVCC_APPEND_FLAGS": "-DEXTRA=1"}
    check_cuda(compare(cuda, "--recipe", "cuda", "--build", build, env=env))


@pytest.mark.parametrize("output", ["-cubin -o $TRIAGE_OUT/k.cubin", "-fatbin -o /dev/null"])
def test_nvcc_with_other_outputs(cuda, output):
    build = f"nvcc -DEXTRA=1 -arch=sm_90 k.cu {output}"
    arguments = ("compare", "HEAD~1", "HEAD", "--all", "--recipe", "cuda", "--build", build)
    check_cuda(cuda.triage_json(*arguments, env=WITH_NVCC)[1])


def test_nvcc_under_cmake(cuda):
    project = "cmake_minimum_required(VERSION 3.18)\nproject(k CUDA)\nadd_library(k k.cu)\n"
    cuda.commit({"CMakeLists.txt": project})
    sides = ("--old-env", "CUDAFLAGS=-DEXTRA=1", "--new-env", "CUDAFLAGS=-DEXTRA=2")
    arguments = ("compare", "HEAD", *sides, "--all", "--recipe", "cuda", "--arch", "sm_90")
    libraries = {"LIBRARY_PATH": str(Path(tool("nvcc")).parent.parent / "lib")}  # the wheels have no lib64
    check_cuda(cuda.triage_json(*arguments, env=WITH_NVCC | libraries)[1])


OWN_RECIPE = """
recipe = "mine"
build = "mycc a.txt && mycc --level=9 b.txt"

[recipes.mine]
keep = ["*.ll"]
env = { MYCC_CACHE = "" }
defaults = { MYCC_MODE = "default", MYCC_TARGET = "default" }
flags = { MYCC_FLAGS = "-dump" }
arguments = { mycc = ["--level=1", "--to=$TRIAGE_CALL"] }
"""
MYCC = """#!/bin/sh
for word; do
    case $word in --to=*) to=${word#--to=};; --*) options="$options $word";; *) file=$word;; esac
done
cp $file $to/k.ll; echo damaged > $to/scratch.cubin
echo "$file$options ${MYCC_CACHE-unset} $MYCC_MODE $MYCC_TARGET $MYCC_FLAGS"
"""


@pytest.fixture
def own(repository, tmp_path):
    tools = Repository(tmp_path / "tools")
    tools.write({"mycc": MYCC})
    repository.commit({"triage.toml": OWN_RECIPE, "a.txt": ir_kernel("a"), "b.txt": ir_kernel("b")})
    repository.commit({"a.txt": ir_kernel("a", 2)})
    return tools, {"PATH": f"{tools.path}{os.pathsep}{os.environ['PATH']}"}


def test_a_recipe_of_ones_own_adds_to_the_users_settings(repository, own):
    env = own[1] | {"MYCC_CACHE": "/warm", "MYCC_MODE": "mine", "MYCC_FLAGS": "-O2"}
    status, document = repository.triage_json("compare", "HEAD~1", "HEAD", "--all", env=env)
    assert (status, statuses(document), document["gaps"]) == (1, {"a": "changed", "b": "unchanged"}, [])
    assert Path(document["new"]["log"]).read_text().splitlines() == [
        "a.txt --level=1 unset mine default -O2 -dump",
        "b.txt --level=9 unset mine default -O2 -dump",
    ]


def test_a_recipe_that_gets_nothing_is_a_gap(repository):
    repository.commit({"a": ""})
    status, document = repository.triage_json("compare", "HEAD", "HEAD", "--recipe", "xla", "--build", "true")
    assert status == 2 and "recipe xla got no kernels" in gaps(document, "kernels")[0]


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        (("--recipe", "tritn"), "no recipe 'tritn'; choose from triton, iree, xla, inductor, cuda, rocke"),
        (("--hook", "pkg.lower"), "not of the form MODULE:FUNCTION"),
    ],
)
def test_mistakes_are_named(repository, option, cause):
    repository.commit({"a": ""})
    done = repository.triage("compare", "HEAD", "HEAD", *option, "--build", "true")
    assert done.returncode == 2 and cause in done.stderr

"""`triage why` finds the passes of the real Triton, IREE and XLA."""

import pytest

from tests.support.python_project import ACTIVATED, PYTEST, QUICK_PYTEST
from tests.support.repository import Repository


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "my project")


def explained(repository, *arguments, env=ACTIVATED):
    status, report = repository.triage_json("why", *arguments, env=env)
    assert (status, len(report["kernels"])) == (0, 1), report
    return report["kernels"][0]


def reasons(kernel, part):
    return " ".join(note["text"] for note in kernel["notes"] + kernel["not_tried"] if note["part"] == part)


TRITON = """
import triton, triton.language as tl
from triton.backends.compiler import GPUTarget

@triton.jit
def total(x, n, BLOCK: tl.constexpr):
    row = tl.zeros((BLOCK,), tl.float32)
    for i in range(n if BLOCK == 256 else 1):
        row += tl.load(x + i * 3 * BLOCK + tl.arange(0, BLOCK))
    tl.store(x + tl.arange(0, BLOCK), row)

def test_compiles():
    for block in (128, 256, 256):
        types = {"x": "*fp32", "n": "i32", "BLOCK": "constexpr"}
        source = triton.compiler.ASTSource(total, types, {"BLOCK": block})
        triton.compile(source, target=GPUTarget("hip", "gfx942", 64))
"""


def test_a_pass_of_one_triton_specialisation_under_pytest_is_named_and_switched_off(repository):
    repository.commit({"test_total.py": TRITON})
    options = ("--recipe", "triton", "--build", PYTEST, "--old-env", "DISABLE_LLVM_OPT=disable-lsr")
    kernel = explained(repository, "HEAD", *options, env=QUICK_PYTEST)
    assert (kernel["first_pass"]["name"], kernel["first_pass"]["side"]) == ("loop-reduce", "new")
    (switch,) = kernel["pass_switches"]
    assert (switch["option"], switch["gives_old_code"]) == ("DISABLE_LLVM_OPT=disable-lsr", True)
    assert "none of its MLIR passes" in reasons(kernel, "passes")


NET = """
func.func @f(%a: tensor<96xf32>) -> tensor<96xf32> {
  %x = math.exp %a : tensor<96xf32>
  return %x : tensor<96xf32>
}
"""


def test_an_llvm_pass_of_iree_is_switched_off(repository):
    repository.commit({"net.mlir": NET})
    build = "iree-compile net.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 $MORE -o net.vmfb"
    flag = "MORE=--opt-disable=si-shrink-instructions"
    kernel = explained(repository, "HEAD", "--recipe", "iree", "--build", build, "--old-env", flag)
    assert (kernel["first_pass"]["name"], kernel["first_pass"]["stage"]) == ("si-shrink-instructions", "mir")
    assert kernel["passes"] == ["si-shrink-instructions"]


JAX = """
import jax, jax.numpy as jnp, numpy as np
jax.jit(lambda a: jnp.tanh(a) / 3).lower(jax.ShapeDtypeStruct((64,), np.float32)).compile()
"""
XLA = ("--recipe", "xla", "--build", "python model.py", "--env", "JAX_PLATFORMS=cpu", "--kernel", "fused")


def test_a_pass_of_xla_is_named_and_switched_off(repository):
    repository.commit({"model.py": JAX})
    kernel = explained(repository, "HEAD", *XLA, "--old-env", "XLA_FLAGS=--xla_disable_hlo_passes=algsimp")
    assert (kernel["first_pass"]["name"], kernel["first_pass"]["stage"]) == ("algsimp", "hlo")
    assert [switch["option"] for switch in kernel["pass_switches"]] == ["--xla_disable_hlo_passes=algsimp"]


def test_no_pass_is_named_if_the_log_changes_the_kernel(repository):
    scale = (
        '(5 if "pass_re" in __import__("os").environ["XLA_FLAGS"] else int(__import__("os").getenv("N", 3)))'
    )
    repository.commit({"model.py": JAX.replace("/ 3", f"/ {scale}")})
    kernel = explained(repository, "HEAD", *XLA, "--new-env", "N=7")
    assert kernel["first_pass"] is None and "other code" in reasons(kernel, "first pass")

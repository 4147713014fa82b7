"""`triage diff` on the pass logs of the real clang, Triton, IREE and XLA."""

import gzip
import json
import os
import re
import shutil
import sys

import pytest

from tests.passes.logs import AFTER_ALL, SOURCE, clang_log, logged
from tests.support.command import run, tool, triage
from tests.support.gpu_code import diff, edited_lines, says_no_changes, statuses


def passes(comparison):
    assert comparison.complete, comparison.gaps
    return {row.symbol: row.first_pass and row.first_pass.name for row in comparison.kernels}


def unnoticed_cuts(log, folder, count):
    """The lengths to which a log can be cut and still pass for the same as the whole one."""
    text = log.read_text()
    banners = [match.start() for match in re.finditer(r"^.{0,12} IR Dump ", text, re.MULTILINE)]
    cuts = [*banners[:: len(banners) // count + 1], *banners[-3:], *range(500, len(text), len(text) // 4)]
    cuts += [text.index("\n", cut + 300) + 1 for cut in banners[5 :: len(banners) // 4]]
    unnoticed = []
    for cut in cuts:
        (folder / "cut.log").write_text(text[:cut])
        unnoticed += [cut] if says_no_changes(diff(log, folder / "cut.log", diffs=0)) else []
    return unnoticed


@pytest.fixture(scope="module")
def clang(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clang")
    clang_log(folder / "base.log")
    clang_log(folder / "unrolled.log", llvm=f"{AFTER_ALL} -unroll-runtime -unroll-count=4")
    return folder


def test_each_format_shows_the_pass_and_its_diff(clang, tmp_path):
    done = triage("diff", clang / "base.log", clang / "unrolled.log")
    assert done.returncode == 1 and "1 of 2 kernels changed" in done.stdout
    assert "first differs after loop-unroll (llvm)" in done.stdout
    assert "Diff of dot (after loop-unroll)" in done.stdout
    triage("diff", clang / "base.log", clang / "unrolled.log", "-o", tmp_path)
    (row,) = json.loads((tmp_path / "report.json").read_text())["kernels"]
    assert (row["first_pass"]["name"], row["first_pass"]["stage"]) == ("loop-unroll", "llvm")
    assert [stage["name"] for stage in row["stages"]] == ["llvm", "mir"]
    markdown = triage("report", tmp_path / "report.json", "--format", "markdown").stdout
    assert "first differs after loop" in markdown and "fmul" in markdown


def test_a_log_equals_itself_also_when_compressed_or_with_crlf(clang, tmp_path):
    text = (clang / "base.log").read_bytes()
    (tmp_path / "log.gz").write_bytes(gzip.compress(b"make: building\n" + text.replace(b"\n", b"\r\n"), 1))
    assert statuses(diff(clang / "base.log", tmp_path / "log.gz")) == {
        "dot": "unchanged",
        "shift": "unchanged",
    }


def test_a_cut_log_of_llvm_never_passes_for_the_same(clang, tmp_path):
    assert unnoticed_cuts(clang / "base.log", tmp_path, 12) == []


def test_a_kernel_that_one_log_lacks_is_removed(clang, tmp_path):
    fewer = clang_log(tmp_path / "fewer.log", source=SOURCE.partition('extern "C" __global__ void shift')[0])
    assert statuses(diff(clang / "base.log", fewer)) == {"dot": "unchanged", "shift": "removed"}


def test_what_machine_ir_does_not_show_still_counts(tmp_path):
    source = """extern "C" __global__ void k(int* p) {
      volatile __shared__ int s[BIAS]; s[TID] = 1; *p = s[0];
    }
    __device__ const int table[] = {5, BIAS, 9};
    extern "C" __global__ void look(int* p) { *p = table[TID]; }"""
    old, new = (clang_log(tmp_path / f"{n}.log", f"-DBIAS={n}", source=source) for n in (64, 128))
    assert passes(diff(old, new)) == {"k": "input", "look": "input"}
    options = {"source": source, "llvm": f"{AFTER_ALL} -filter-print-funcs=look"}
    old, new = (clang_log(tmp_path / f"{n}.log", f"-DBIAS={n}", **options) for n in (64, 128))
    assert "the log leaves out @" in diff(old, new).gaps[0].message


def test_a_log_of_diffs_is_refused(clang, tmp_path):
    log = clang_log(tmp_path / "diffs.log", "-emit-llvm", llvm="-print-changed=diff")
    assert "use -print-changed or" in diff(log, log).gaps[0].message


TRITON = """
import os, sys, triton, triton.language as tl
from triton.backends.compiler import GPUTarget

@triton.jit
def total(x, BLOCK: tl.constexpr, SCALE: tl.constexpr):
    tl.store(x, tl.sum(tl.load(x + tl.arange(0, BLOCK)) * SCALE))

def build(name, *configurations):
    with open(name, "w") as log:
        os.dup2(log.fileno(), 2)
    for block, scale, options in configurations:
        types = {"x": "*fp32", "BLOCK": "constexpr", "SCALE": "constexpr"}
        source = triton.compiler.ASTSource(total, types, {"BLOCK": block, "SCALE": scale})
        triton.compile(source, target=GPUTarget("hip", "gfx942", 64), options=options)

build("base.log", (256, 1.5, {}))
build("warps.log", (256, 1.5, {"num_warps": 2}))
build("scale.log", (256, 2.5, {}))
build("two.log", (512, 1.5, {}), (256, 1.5, {}))
"""


@pytest.fixture(scope="module")
def triton(tmp_path_factory):
    folder = tmp_path_factory.mktemp("triton")
    (folder / "script.py").write_text(TRITON)
    dumps = dict.fromkeys(["MLIR_ENABLE_DUMP", "LLVM_IR_ENABLE_DUMP", "TRITON_ALWAYS_COMPILE"], "1")
    run(
        sys.executable,
        "script.py",
        cwd=folder,
        env=os.environ | dumps | {"TRITON_CACHE_DIR": str(folder / "cache")},
    )
    return folder


def test_triton_gives_one_row_and_blames_the_pass_before_the_dump(triton):
    (row,) = diff(triton / "base.log", triton / "warps.log").kernels
    assert (row.first_pass.name, row.first_pass.stage) == ("convert-triton-to-tritongpu", "ttgir")
    assert [stage.name for stage in row.stages] == ["ttir", "ttgir", "mlir", "llvm", "mir"]
    assert any("warpsPerCTA = [2]" in line for line in edited_lines(row.first_pass.diff))
    assert passes(diff(triton / "base.log", triton / "scale.log")) == {"total": "input"}


def test_each_specialisation_in_a_triton_log_is_a_kernel(triton):
    rows = diff(triton / "base.log", triton / "two.log").kernels
    assert {row.variant["blocks"]: row.status for row in rows} == {"256": "unchanged", "512": "added"}


def test_a_cut_log_of_triton_never_passes_for_the_same(triton, tmp_path):
    assert says_no_changes(diff(triton / "base.log", triton / "base.log"))
    assert unnoticed_cuts(triton / "base.log", tmp_path, 8) == []


NET = """
func.func @f(%a: tensor<96xf32>, %b: tensor<96xf32>, %c: tensor<8xf32>) -> (tensor<96xf32>, tensor<8xf32>) {
  %x = arith.subf %a, %b : tensor<96xf32>
  %y = math.exp %c : tensor<8xf32>
  return %x, %y : tensor<96xf32>, tensor<8xf32>
}
"""
SUBTRACTION, EXPONENT = "f_dispatch_0_elementwise_96_f32", "f_dispatch_1_elementwise_8_f32"


def iree_log(path, *flags, source=NET, devices="hip"):
    path.with_suffix(".mlir").write_text(source)
    return logged(
        path,
        *(tool("iree-compile"), path.with_suffix(".mlir"), f"--iree-hal-target-device={devices}"),
        *("--iree-rocm-target=gfx942", "--mlir-print-ir-after-all", "--mlir-print-ir-after-change"),
        *("--mlir-disable-threading", *flags),
    )


@pytest.fixture(scope="module")
def iree(tmp_path_factory):
    return iree_log(tmp_path_factory.mktemp("iree") / "net.log")


def test_iree_names_the_pass_of_each_dispatch(iree, tmp_path):
    comparison = diff(iree, iree_log(tmp_path / "net.log", "--iree-rocdl-enable-buffer-instructions=false"))
    assert set(passes(comparison).items()) == {
        (name, "iree-rocdl-configure-buffer-instructions") for name in (SUBTRACTION, EXPONENT)
    }


def test_an_edit_before_iree_cuts_out_a_dispatch_is_in_the_input(iree, tmp_path):
    comparison = diff(iree, iree_log(tmp_path / "net.log", source=NET.replace("exp", "log")))
    assert passes(comparison) == {EXPONENT: "input", SUBTRACTION: None}
    assert comparison.kernels[0].first_pass.whole_module


def test_each_target_of_an_iree_dispatch_keeps_its_own_passes(tmp_path):
    scope = "--mlir-print-ir-module-scope"
    old = iree_log(tmp_path / "old.log", scope, devices="hip,cuda")
    new = iree_log(
        tmp_path / "new.log", scope, "--iree-rocdl-enable-buffer-instructions=false", devices="hip,cuda"
    )
    rows = diff(old, new).kernels
    assert {(row.target[:3], row.first_pass and row.first_pass.name) for row in rows} == {
        ("gfx", "iree-rocdl-configure-buffer-instructions"),
        ("sm_", None),
    }


def test_irees_launch_code_counts(iree, tmp_path):
    comparison = diff(iree, iree_log(tmp_path / "net.log", source=NET.replace("subf %a, %b", "subf %b, %a")))
    assert not says_no_changes(comparison)


def test_a_cut_log_of_iree_never_passes_for_the_same(iree, tmp_path):
    assert unnoticed_cuts(iree, tmp_path, 4) == []


JAX = """
import jax, jax.numpy as jnp, numpy as np

def build(name, scale=2.5, **options):
    def score(a, b):
        return jnp.tanh(a * scale) / 3, (b * b).max(1)
    shapes = [jax.ShapeDtypeStruct(shape, np.float32) for shape in [(64,), (12, 20)]]
    jax.jit(score).lower(*shapes).compile({"xla_dump_to": name, "xla_dump_hlo_pass_re": ".*", **options})

build("base")
build("every-pass", xla_dump_hlo_pass_re=".+")
build("scale", 2.75)
build("no-algsimp", xla_disable_hlo_passes="algsimp")
"""


@pytest.fixture(scope="module")
def xla(tmp_path_factory):
    folder = tmp_path_factory.mktemp("xla")
    run(sys.executable, "-c", JAX, cwd=folder, env=os.environ | {"JAX_PLATFORMS": "cpu"})
    return folder


def test_xlas_passes_are_paired_by_name_though_their_numbers_shift(xla):
    assert says_no_changes(diff(xla / "base", xla / "every-pass"))
    (row,) = (row for row in diff(xla / "every-pass", xla / "no-algsimp").kernels if row.status == "changed")
    assert (row.first_pass.name, row.first_pass.side, row.first_pass.whole_module) == ("algsimp", "old", True)
    assert any("divide" in line for line in edited_lines(row.first_pass.diff))
    assert [stage.name for stage in row.stages] == ["hlo", "llvm-no-opt", "llvm"]


def test_an_edit_to_xlas_input_blames_no_pass(xla):
    assert sorted(passes(diff(xla / "base", xla / "scale")).values(), key=str) == [None, None, "input"]


def test_an_xla_dump_that_stops_early_is_a_gap(xla, tmp_path):
    shutil.copytree(
        xla / "base", tmp_path / "cut", ignore=shutil.ignore_patterns("*after_opt*", "*.ll", "*.o")
    )
    assert not diff(tmp_path / "cut", tmp_path / "cut").complete

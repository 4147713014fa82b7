"""Fresh output of real test runners and kernel compilers, when they fail and when they pass."""

import sys
from pathlib import Path

import pytest

from tests.findings.cases import found
from tests.findings.producers.test_real_tools import output
from tests.support.command import run, tool

GOOGLETEST = """\
#include <gtest/gtest.h>
TEST(Sum, Equal) { int out = 7, want = 9; EXPECT_EQ(want, out); }
TEST(Sum, Near) { for (double out : {1.5, 2.5}) EXPECT_NEAR(out, 1, 1e-3); }
TEST(Sum, Rejects) { fputs("ERROR: no rows\\n", stderr); }
"""
PYTEST = """\
import torch
def test_close():
    torch.testing.assert_close(torch.tensor([1., 4.]), torch.tensor([1., 3.]))
"""
PLAIN_PYTEST = """\
class TestSum:
    def test_equal(self):
        assert 1 + 2 == 4
def test_rejects():
    print("ERROR: no rows")
"""
TRITON = """\
import sys, triton, triton.language as tl
from triton.backends.compiler import GPUTarget
@triton.jit
def offsets():
    return tl.arange(0, 3)
@triton.jit
def bad(p):
    tl.store(p + offsets(), 1.0)
@triton.jit
def good(p):
    tl.store(p + tl.arange(0, 64), 1.0)
source = triton.compiler.ASTSource(globals()[sys.argv[1]], {"p": "*fp32"})
triton.compile(source, target=GPUTarget("hip", sys.argv[2], 64))
"""


def sides(finding):
    return finding.test, finding.file, finding.line, finding.expected, finding.actual


def pytest_log(folder, *options):
    return output(folder, sys.executable, "-m", "pytest", *options, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")


@pytest.fixture(scope="module")
def googletest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("googletest")
    (folder / "t.cpp").write_text(GOOGLETEST)
    run(tool("g++"), "t.cpp", "-lgtest_main", "-lgtest", cwd=folder)
    return folder


def test_googletest(googletest):
    assert list(map(sides, found(output(googletest, "./a.out", "--gtest_color=yes")))) == [
        ("Sum.Equal", "t.cpp", 2, "9", "7"),
        ("Sum.Near", "t.cpp", 3, "1", "1.5"),
    ]


@pytest.mark.parametrize("option", ["-V", "--output-on-failure"])
def test_ctest(googletest, option):
    (googletest / "CTestTestfile.cmake").write_text(
        f'add_test(sum "{googletest}/a.out" --gtest_filter=*Equal)\n'
        'add_test(rejects sh -c "echo ERROR: no rows")\n'
    )
    inner, outer = found(output(googletest, tool("ctest"), option))
    assert (inner.test, outer.test, outer.caused_by) == ("Sum.Equal", "sum", inner.fingerprint)
    assert found(output(googletest, tool("ctest"), option, "-R", "rejects")) == []


def test_tensors_that_are_not_close(tmp_path):
    (tmp_path / "test_a.py").write_text(PYTEST)
    (finding,) = found(pytest_log(tmp_path))
    assert finding.message.endswith("Tensor-likes are not close! Mismatched elements: 1 / 2 (50.0%)")
    assert sides(finding) == (
        "test_close",
        "test_a.py",
        3,
        "absolute difference up to 1e-05",
        "absolute difference 1.0 at index (1,)",
    )


@pytest.mark.parametrize("style", ["long", "short", "native", "no"])
def test_pytest(tmp_path, style):
    (tmp_path / "test_a.py").write_text(PLAIN_PYTEST)
    (finding,) = found(pytest_log(tmp_path, "-v", f"--tb={style}"), [str(tmp_path)])
    line = None if style == "no" else 3
    assert sides(finding) == ("TestSum.test_equal", "test_a.py", line, "4", "(1 + 2)")


@pytest.mark.parametrize("option", ["-s", "-rA"])
def test_a_passing_pytest_run_is_quiet(tmp_path, option):
    (tmp_path / "test_a.py").write_text(PLAIN_PYTEST)
    log = pytest_log(tmp_path, "-v", option, "-k", "rejects")
    assert b"ERROR: no rows" in log and found(log) == []


def test_unittest(tmp_path):
    (tmp_path / "test_a.py").write_text(
        "import unittest\nclass Sum(unittest.TestCase):\n    def test_rows(self): self.assertEqual(1, 2)\n"
    )
    (finding,) = found(output(tmp_path, sys.executable, "-m", "unittest", "-v"), [str(tmp_path)])
    assert (finding.message, finding.file) == ("test_a.Sum.test_rows: AssertionError: 1 != 2", "test_a.py")


def test_lit(tmp_path):
    file_check = Path(tool("FileCheck-19")).resolve()
    (tmp_path / "lit.cfg").write_text(
        "import lit.formats\n"
        "config.name, config.suffixes, config.test_format = 'K', ['.ll'], lit.formats.ShTest()\n"
    )
    (tmp_path / "fma.ll").write_text(f"; RUN: echo v_add_f32 | {file_check} %s\n; CHECK: v_fma_f32\n")
    lit = file_check.parent.parent / "build/utils/lit/lit.py"
    (finding,) = found(output(tmp_path, sys.executable, lit, "-v", "."), [str(tmp_path)])
    assert sides(finding) == ("K :: fma.ll", "fma.ll", 2, "CHECK: v_fma_f32", "v_add_f32")


def test_iree_names_the_pass_and_the_dispatch_of_an_unsupported_operation(tmp_path):
    (tmp_path / "m.mlir").write_text(
        "func.func @f(%a: tensor<64xf128>) -> tensor<64xf128> {\n"
        "  %0 = math.erf %a : tensor<64xf128>\n  return %0 : tensor<64xf128>\n}\n"
    )
    options = ["--iree-hal-target-device=hip", "--iree-rocm-target=gfx942", "--mlir-print-ir-after-failure"]
    (finding,) = found(output(tmp_path, tool("iree-compile"), *options, "m.mlir"))
    assert ("math.erf" in finding.message, finding.file, finding.line) == (True, "m.mlir", 2)
    assert finding.failed_pass == "SerializeTargetExecutablesPass"
    assert finding.kernel == "f_dispatch_0_elementwise_64_f128"


def triton_findings(folder, *arguments):
    (folder / "k.py").write_text(TRITON)
    log = output(folder, sys.executable, "k.py", *arguments, TRITON_CACHE_DIR=str(folder / "cache"))
    return found(log, [str(folder)])


def test_triton_names_the_failed_pass(tmp_path):
    cause, traceback = triton_findings(tmp_path, "good", "gfx803")
    assert (cause.file, cause.kernel, traceback.caused_by) == ("k.py", "good", cause.fingerprint)
    assert f"Pipeline failed while executing [`{cause.failed_pass}`" in cause.excerpt


def test_a_compilation_error_is_placed_in_the_innermost_kernel(tmp_path):
    (finding,) = triton_findings(tmp_path, "bad", "gfx942")
    assert (finding.file, finding.kernel, finding.source) == ("k.py", "offsets", "return tl.arange(0, 3)")
    assert "power of 2" in finding.message


def test_nvcc_on_a_discarded_object_of_a_nodiscard_type(tmp_path):
    (tmp_path / "a.cu").write_text("struct [[nodiscard]] Lease { Lease(int); };\nvoid f() { Lease(3); }\n")
    (finding,) = found(output(tmp_path, tool("nvcc"), "-std=c++20", "--ptx", "-Werror=all-warnings", "a.cu"))
    assert (finding.category, finding.severity, finding.callee) == ("nodiscard", "error", "Lease")


def test_the_machine_verifier_is_the_cause_of_the_crash_after_it(tmp_path):
    (tmp_path / "a.mir").write_text(
        "---\nname: scale\ntracksRegLiveness: true\nbody: |\n  bb.0:\n"
        "    $vgpr0 = V_MOV_B32_e32 $vgpr7, implicit $exec\n    S_ENDPGM 0\n...\n"
    )
    command = [tool("llc-19"), "-mtriple=amdgcn", "-mcpu=gfx90a", "-run-pass=none", "a.mir"]
    cause, crash = found(output(tmp_path, *command, LLVM_DISABLE_SYMBOLIZATION="1"))
    assert (cause.message, cause.kernel) == (
        "Bad machine code: Using an undefined physical register",
        "scale",
    )
    assert crash.caused_by == cause.fingerprint

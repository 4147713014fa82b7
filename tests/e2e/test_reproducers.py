"""Reproducers of reports and of commands, in `triage reduce REPORT` and in attachments."""

import json
import os
import re
import subprocess
import sys
import zipfile

import pytest

from tests.support.command import tool, triage, triage_json
from tests.support.failing_compiles import (
    CANNOT_SELECT,
    HIP,
    IREE,
    IREE_MODEL,
    MFMA,
    NO_SUCH_CONVERSION,
    TOO_MUCH_LDS,
    TRITON_SCRIPT,
    only_tools,
    run_script,
)
from tests.support.gpu_code import PRELUDE, SCALE
from tests.support.repository import Repository

SUMS = f"""{PRELUDE}{SCALE}
extern "C" __global__ void sums(float* p, int n) {{
  float sum[24] = {{}};
  for (int k = 0; k < n; ++k)
    for (int i = 0; i < 24; ++i) sum[i] += p[TID * n + k] * p[i];
  for (int i = 0; i < 24; ++i) p[TID + i * n] = sum[i];
}}
"""
PICK = f"""{PRELUDE}{SCALE}
extern "C" __global__ void pick(float* p, int n) {{
  float local[4];
  for (int i = 0; i < 4; ++i) local[i] = p[TID + i];
  p[0] = local[n];
}}
"""
COMPILE = "-x hip -nogpulib -nogpuinc -O2 --offload-arch=gfx90a -c k.hip"


@pytest.fixture
def project(tmp_path):
    return Repository(tmp_path / "project")


@pytest.fixture
def attach(tmp_path):
    """Make an attachment and unpack it. Return what was printed, and the text of each member."""
    tools = only_tools(tmp_path / "bin", "llc-19")

    def attach(*arguments):
        variables = {**tools, "TRITON_CACHE_DIR": str(tmp_path / "cache"), "TMPDIR": str(tmp_path)}
        done = triage("attach", "-o", "bug.zip", *arguments, cwd=tmp_path, env=variables)
        assert done.returncode == 0, done.stderr
        with zipfile.ZipFile(tmp_path / "bug.zip") as archive:
            archive.extractall(tmp_path / "unpacked")
            for script in (tmp_path / "unpacked").glob("reproducers/*/*.sh"):
                script.chmod(0o755)
            return done, {name: archive.read(name).decode() for name in archive.namelist()}

    return attach


def compare(project, *arguments):
    return project.triage_json("compare", *arguments, "-o", project.path.parent / "out")[1]


def vgprs(script):
    status, output = run_script(script)
    assert status == 0 and "warning" not in output and "note" not in output, output
    return [int(number) for number in re.findall(r"\.vgpr_count: +(\d+)", output)]


def reported_vgprs(comparison):
    return [comparison["kernels"][0][side]["vgpr"] for side in ("old", "new")]


def run_lit_test(path, **programs):
    """Whether each RUN line of a test passes, with lit's substitutions."""
    words = {"%s": str(path), "%t": f"{path}.tmp", "FileCheck": tool("FileCheck-19"), **programs}
    lines = re.findall(r"^; RUN: (.*)", path.read_text(), re.MULTILINE)
    commands = [re.sub("|".join(words), lambda word: words[word[0]], line) for line in lines]
    return [subprocess.run(command, shell=True, capture_output=True).returncode == 0 for command in commands]


def test_each_side_is_compiled_by_its_own_compiler_and_driver(project, attach, tmp_path):
    project.commit({"k.hip": SUMS})
    sides = ["--old-env", "CXX=clang++-19", "--new-env", "CXX=clang++-22 --offload-new-driver"]
    comparison = compare(project, "HEAD", *sides, "--kernel", "sums", "--build", f"$CXX {COMPILE}")
    done, members = attach("out")
    script = tmp_path / "unpacked/reproducers/1-sums/compile.sh"
    assert vgprs(script) == reported_vgprs(comparison)
    assert (
        "version 19" in script.read_text() and "-flto" in script.read_text() and "warning" not in done.stderr
    )
    assert "the new side gives the report's" in members["issue.md"].replace("\\", "")
    assert "holds your source or IR" in done.stdout and "--no-source" in done.stdout

    # A compiler that is gone is not replaced by another in silence.
    report = tmp_path / "out/report.json"
    report.write_text(
        report.read_text().replace("LLVM version 19.", "LLVM version 18.").replace("n 19.", "n 18.")
    )
    done, members = attach("out")
    assert "old side is NOT checked: it needs Debian LLVM version 18." in done.stderr
    assert "warning from triage" in run_script(script)[1]

    # Nor does a report get to name files for the compiler to load or write.
    report.write_text(report.read_text().replace('"-nogpulib"', '"-fpass-plugin=p.so"'))
    assert "triage does not run -fpass-plugin=p.so from a saved report" in attach("out")[0].stderr


def test_a_regression_by_a_flag_becomes_a_lit_test_and_an_attachment(project, attach, tmp_path):
    project.commit({"k.hip": PICK})
    flag = "--new-flags=-mllvm -disable-promote-alloca-to-vector -mllvm -disable-promote-alloca-to-lds"
    compare(
        project, "HEAD", flag, "--old-flags=-Xclang -disable-llvm-optzns", "--build", f"clang++-19 {COMPILE}"
    )
    arguments = ["out", "--kernel", "pick", "--when", "scratch > 0", "-o", "small"]
    status, reduction = triage_json("reduce", *arguments, cwd=tmp_path)
    assert (status, reduction["verified"], reduction["unit"]) == (0, True, "pick"), reduction
    assert reduction["old"]["scratch"] == 0 < reduction["new"]["scratch"] and reduction["lines"][1] <= 12
    assert run_lit_test(tmp_path / "small" / reduction["lit_test"], llc=tool("llc-19")) == [True, True]
    done, members = attach("small")
    assert "gives the reduction's numbers" in done.stdout and "alloca" in members["issue.md"]
    assert "RUN:" in members["reproducers/1-pick/regression.ll"]
    assert "alloca [" not in json.dumps(attach("small", "--no-source")[1])
    for more, message in [
        (["--when", "lds > 9"], "holds for none"),
        (["--kernel", "gone"], "no changed kernel that matches"),
        (["-o", "out"], "is an input, and would be overwritten"),
    ]:
        done = triage("reduce", "out", *more, cwd=tmp_path)
        assert done.returncode == 2 and message in done.stderr


def test_the_lit_test_of_two_compilers_passes_only_with_the_old_one(project, tmp_path):
    project.commit({"k.hip": PRELUDE + SCALE})
    sides = ["--old-env", "CXX=clang++-15", "--new-env", "CXX=clang++-22"]
    compare(project, "HEAD", *sides, "--build", f"$CXX {COMPILE}")
    status, reduction = triage_json("reduce", "out", "--when", "sgpr != old", cwd=tmp_path)
    assert status == 0 and reduction["old"]["sgpr"] != reduction["new"]["sgpr"], reduction
    test = tmp_path / "reduced/regression.ll"
    assert [run_lit_test(test, llc=tool(f"llc-{version}")) for version in (15, 22)] == [[True], [False]]


def test_a_failed_comparison_gives_its_failing_command_and_a_reproducer(project, attach, tmp_path):
    project.commit({"k.hip": PRELUDE + SCALE})
    commit = project.commit({"k.hip": MFMA})
    compare(project, "HEAD~1", "HEAD", "--build", f"clang++-19 {' '.join(HIP)} -c k.hip")
    _, members = attach("out")
    steps = members["issue.md"].partition("Steps to Reproduce")[2].partition("### (Optional")[0]
    assert "--offload-arch=gfx1030 -c k.hip" in steps and commit[:12] not in steps and "HEAD" not in steps
    status, output = run_script(tmp_path / "unpacked/reproducers/1-product/reproduce.sh")
    assert status and CANNOT_SELECT in output and "scale" not in members["reproducers/1-product/reduced.ll"]
    assert "_Z5scalePf" not in members["report.json"] + (tmp_path / "out/report.json").read_text()
    elsewhere = triage("reduce", "out", cwd=tmp_path, env={"TRIAGE_CACHE": str(tmp_path / "another")})
    assert elsewhere.returncode == 1 and "only in the cache" in " ".join(elsewhere.stdout.split())


def test_a_crash_of_clang_brings_its_crash_files_unless_no_source(attach, tmp_path):
    (tmp_path / "k.cpp").write_text(
        "int f(int own_algorithm) {\n  own_algorithm == 1;\n  ;\n#pragma clang __debug crash\n}\n"
    )
    command = ["--", tool("clang++-19"), "-c", "k.cpp"]
    done, members = attach(*command)
    assert sorted(name.rpartition(".")[2] for name in members if name.startswith("clang-crash/")) == [
        "cpp",
        "sh",
    ]
    assert "fails in the same way with Debian clang version 19" in done.stdout
    assert "__debug crash" in members["reproducers/1-failure/reduced.cpp"]
    _, members = attach("--no-source", *command)
    assert "own_algorithm" not in json.dumps(members) and "equality comparison" in members["logs/command.log"]


def test_iree_brings_only_the_dispatch_redacted_and_checked(attach, tmp_path):
    (tmp_path / "lds.mlir").write_text(TOO_MUCH_LDS)
    command = ["--", tool("iree-compile"), "lds.mlir", *IREE, "-o", "net.vmfb"]
    done, members = attach("--shrink-for", "0", *command)
    dispatch = next(text for name, text in members.items() if name.endswith("/reduced.mlir"))
    assert "iree_linalg_ext.scan" in dispatch and "private_layer" not in dispatch
    assert "fails in the same way with IREE" in done.stdout
    # What is checked is what is sent, and redaction can break that.
    done, _ = attach("--shrink-for", "0", "--secret", "iree_linalg_ext", *command)
    assert "does NOT reproduce the failure" in done.stderr
    assert "arith.addf" not in json.dumps(attach("--no-source", *command)[1])


def test_a_failure_of_triton_brings_its_ttir_and_ttgir(attach, tmp_path):
    (tmp_path / "k.py").write_text(NO_SUCH_CONVERSION)
    done, members = attach("--shrink-for", "0", "--", sys.executable, "k.py")
    assert {f"reproducers/1-convert/original.{stage}" for stage in ("ttir", "ttgir")} <= members.keys()
    assert "fails in the same way with Triton" in done.stdout and (tmp_path / "runs").read_text() == "x"
    assert not re.search(
        r"math\.exp|tl\.store", json.dumps(attach("--no-source", "--", sys.executable, "k.py")[1])
    )


def test_a_changed_triton_kernel_is_compiled_by_triton(project, attach, tmp_path):
    for result in ("y", "y + tl.sum(y) / tl.max(y)"):
        project.commit({"k.py": TRITON_SCRIPT.replace("RESULT", result)})
    comparison = compare(project, "HEAD~1", "HEAD", "--recipe", "triton", "--build", f"{sys.executable} k.py")
    _, members = attach("out")
    assert {"reproducers/1-convert/old.ttir", "reproducers/1-convert/new.ttgir"} <= members.keys()
    assert vgprs(tmp_path / "unpacked/reproducers/1-convert/compile.sh") == reported_vgprs(comparison)
    assert "tl.sum" in members["report.json"] and "tt.reduce" in members["report.json"]
    assert not re.search(r"tl\.sum|tt\.reduce", json.dumps(attach("out", "--no-source")[1]))


def test_the_iree_recipe_blames_the_model_and_compares_what_was_dumped(
    project, attach, tmp_path, monkeypatch
):
    monkeypatch.setenv("PATH", os.path.dirname(tool("iree-compile")), prepend=os.pathsep)
    project.commit({"net.mlir": IREE_MODEL.replace("SIZE", "64").replace("arith.addf", "arith.divf")})
    project.commit({"net.mlir": IREE_MODEL.replace("SIZE", "64")})
    project.commit({"net.mlir": TOO_MUCH_LDS.replace("math.exp %a", "math.exp %a fastmath<fast>")})
    build = ["--recipe", "iree", "--build", f"iree-compile net.mlir {' '.join(IREE)} -o net.vmfb"]

    comparison = compare(project, "HEAD~2", "HEAD~1", *build)
    _, members = attach("out")
    assert any(name.endswith("/new.dispatch.mlir") for name in members)
    assert vgprs(next(tmp_path.glob("unpacked/reproducers/*/compile.sh"))) == reported_vgprs(comparison)

    comparison = compare(project, "HEAD~1", "HEAD", *build)
    error = comparison["findings"][0]
    assert (error["file"], error["line"]) == ("net.mlir", 8) and not comparison["complete"]
    rows = {row["status"]: row for row in comparison["kernels"]}
    assert sorted(rows) == ["added", "changed", "removed"] and "400000" in rows["added"]["name"]
    stages = {stage["name"]: stage["diff"] for stage in rows["changed"]["stages"]}
    assert "fastmath" in stages["flow"] and "isa" not in stages
    command = [tool("iree-compile"), "net.mlir", *IREE, "-o", "net.vmfb"]
    assert comparison["new"]["failed_compile"]["command"] == command
    _, members = attach("--shrink-for", "0", "out")
    assert any(name.endswith("/reduced.mlir") and "hal.executable" in members[name] for name in members)


def test_the_ir_in_a_report_is_listed_and_left_out_by_no_source(attach, tmp_path):
    for side, factor in (("old", "3.0"), ("new", "5.0")):
        body = f"%own_algorithm = fmul float %x, {factor}\n  store float %own_algorithm, ptr %p\n  ret void"
        (tmp_path / f"{side}.ll").write_text(
            f"define amdgpu_kernel void @k(ptr %p, float %x) {{\n  {body}\n}}\n"
        )
    for command in (["kernels", "new.ll", "--show", "llvm"], ["diff", "old.ll", "new.ll"]):
        (tmp_path / "r.json").write_text(triage(*command, "--format", "json", cwd=tmp_path).stdout)
        done, members = attach("r.json")
        assert "fmul" in members["report.json"] and "json  (holds source text: IR of kernels)" in done.stdout
        assert "fmul" not in json.dumps(attach("r.json", "--no-source")[1])


def test_a_folder_of_logs(attach, tmp_path):
    for name in ("ci/a/build.log", "ci/b/build.log", "ci/.env"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"k.hip:3:5: error: in {name}\n")
    _, members = attach("--log", "ci")
    assert [name for name in members if name.startswith("logs/")] == [
        "logs/ci/a/build.log",
        "logs/ci/b/build.log",
    ]
    assert len(json.loads(members["report.json"])["findings"]) == 2

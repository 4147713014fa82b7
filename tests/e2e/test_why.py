"""`triage why` with real compilers: hunks, flags, lines, passes and two compilers."""

import json
import signal
import subprocess
import sys
from subprocess import PIPE

import pytest

from tests.support.command import triage, triage_json
from tests.support.repository import DRIVERS, QUICK_COMPILE, QUICK_FLAGS, QUICK_PRELUDE, Repository, gaps

BUILD = ("--build", f"{QUICK_COMPILE} -Iinclude k.hip")
OLD_BUILD = (
    "--build",
    f"{DRIVERS['old']} {QUICK_FLAGS} -Iinclude -c k.hip",
)  # it has fewer passes to switch off
PADDING = "\n" * 8  # keeps edits in separate hunks
CONFIG = PADDING.join(["constexpr int TILE = 4;", "constexpr int STEP = 1;", "constexpr int START = 0;\n"])
# Its array lives in scratch memory only if it is both large and indexed by a value that is not known.
KERNEL = f"""{QUICK_PRELUDE}#include "config.h"
__device__ inline void put(float* values, int index, float value) {{ values[index] = value; }}
extern "C" __global__ void k(float* p, int n) {{
  float local[TILE];
  for (int i = 0; i < TILE; ++i)
    put(local, i, p[i * STEP + START + __builtin_amdgcn_workitem_id_x()]);{PADDING}
  int chosen = 1;{PADDING}
  p[0] = local[chosen];
}}{PADDING}
extern "C" __global__ void other(int* p) {{ *p = 1; }}
"""
GEMM = f"""{QUICK_PRELUDE}constexpr int T = 8;
__device__ inline float mad(float a, float b, float c) {{ return a * b + c; }}
extern "C" __global__ __attribute__((amdgpu_flat_work_group_size(1, 256)))
void gemm(int depth, const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c) {{
  int row = __builtin_amdgcn_workitem_id_y() * T, column = __builtin_amdgcn_workitem_id_x() * T;
  float sums[T][T] = {{}};
  for (int k = 0; k < depth; ++k)
    _Pragma("unroll") for (int i = 0; i < T; ++i)
      _Pragma("unroll") for (int j = 0; j < T; ++j)
        sums[i][j] = mad(a[(row + i) * depth + k], b[(column + j) * depth + k], sums[i][j]);
  _Pragma("unroll") for (int i = 0; i < T; ++i)
    _Pragma("unroll") for (int j = 0; j < T; ++j) c[(row + i) * depth + column + j] = sums[i][j];
}}
"""


def line_of(text, source):
    return next(number for number, line in enumerate(source.split("\n"), 1) if text in line)


def added(kernel):
    lines = (line for hunk in kernel["hunks"] for line in hunk["diff"].splitlines()[2:])
    return [line[1:].strip() for line in lines if line.startswith("+")]


@pytest.fixture
def project(tmp_path):
    repository = Repository(tmp_path / "project")
    repository.commit({"k.hip": KERNEL, "include/config.h": CONFIG})
    return repository


@pytest.fixture(scope="module")
def five_hunks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("why")
    project = Repository(folder / "project")
    project.commit({"k.hip": KERNEL, "include/config.h": CONFIG})
    kernel = "// A new first line.\n" + KERNEL.replace("chosen = 1", "chosen = n").replace("*p = 1", "*p = 2")
    config = CONFIG.replace("TILE = 4", "TILE = 96").replace("START = 0", "START = 2")
    project.commit({"k.hip": kernel, "include/config.h": config, "README.md": "Not read.\n"})
    options = ("--when", "scratch > 0", "-o", folder / "report", *BUILD)
    return *project.triage_json("why", "HEAD~1", "HEAD", *options), kernel, folder / "report"


def test_two_of_five_hunks_are_needed_together_and_found_in_under_30_compiles(five_hunks):
    status, report, source, _ = five_hunks
    (kernel,) = report["kernels"]
    assert (status, report["kind"], kernel["name"], kernel["hunks_searched"]) == (0, "explanation", "k", 5)
    assert added(kernel) == ["constexpr int TILE = 96;", "int chosen = n;"]
    places = [(hunk["file"], hunk["line"]) for hunk in kernel["hunks"]]
    assert places == [("include/config.h", 1), ("k.hip", line_of("chosen = n", source))]
    assert report["builds"] == 2 and report["device_compiles"] < 30
    assert kernel["first_pass"]["is_input"] and kernel["not_tried"] == []


def test_scratch_is_put_down_to_the_line_that_calls_a_small_inlined_function(five_hunks):
    _, report, source, _ = five_hunks
    worst = report["kernels"][0]["lines"][0]
    assert (worst["file"], worst["line"]) == ("k.hip", line_of("put(local, i", source))
    assert worst["inlines"] == [{"file": "k.hip", "line": line_of("values[index]", source)}]
    assert worst["scratch"][0] == 0 < worst["scratch"][1]


@pytest.mark.parametrize("format", ["text", "markdown", "html", "sarif"])
def test_an_explanation_is_rendered_in_every_format(five_hunks, format):
    done = triage("report", five_hunks[3], "--format", format)
    assert "include/config.h:1 is 1 of 2 that are needed together" in done.stdout


def test_an_explanation_can_be_attached_and_its_source_text_is_listed(five_hunks, tmp_path):
    done = triage("attach", five_hunks[3], "-o", tmp_path / "bug.zip")
    assert done.returncode == 0 and "lines of include/config.h, k.hip" in " ".join(done.stdout.split())
    assert added(triage_json("report", tmp_path / "bug.zip")[1]["kernels"][0])[1] == "int chosen = n;"


def test_a_rename_that_only_compiles_whole_and_a_neighbouring_edit_are_left_out(project):
    kernel = KERNEL.replace("STEP", "STRIDE")
    kernel = kernel.replace("local[chosen];\n}", "local[chosen] * 1.1;\n}\n__device__ int unused;")
    project.write({"k.hip": kernel, "include/config.h": CONFIG.replace("STEP", "STRIDE")})
    status, report = project.triage_json("why", "HEAD", "WORKTREE", *BUILD)
    assert (status, report["kernels"][0]["question"].startswith("f64")) == (0, True)
    assert added(report["kernels"][0]) == ["p[0] = local[chosen] * 1.1;"]


def test_a_hunk_that_does_harm_only_on_the_old_side_is_not_blamed(project):
    kernel = KERNEL.replace("chosen = 1", "chosen = n")
    project.commit({"k.hip": kernel.replace("float local[TILE];", "float local[TILE * (1 + START)];")})
    config = CONFIG.replace("START = 0", "START = 30")
    # The only use of START that matters goes, and TILE grows.
    project.commit(
        {
            "include/config.h": config,
            "k.hip": kernel.replace("float local[TILE];", "constexpr int TILE = 96;\n  float local[TILE];"),
        }
    )
    _, report = project.triage_json("why", "HEAD~1", "HEAD", "--when", "scratch > 0", *OLD_BUILD)
    (kernel,) = report["kernels"]
    assert ("constexpr int TILE = 96;" in added(kernel), len(kernel["hunks"]), kernel["other_causes"]) == (
        True,
        1,
        [],
    )


def test_two_causes_that_each_do_it_alone_are_both_named(project):
    project.commit(
        {"k.hip": KERNEL.replace("chosen = 1", "chosen = n").replace("local[TILE];", "local[TILE + STEP];")}
    )
    project.write(
        {"include/config.h": CONFIG.replace("TILE = 4", "TILE = 96").replace("STEP = 1", "STEP = 96")}
    )
    _, report = project.triage_json("why", "--when", "scratch > 0", *OLD_BUILD)
    (kernel,) = report["kernels"]
    assert list(map(added, [kernel, *kernel["other_causes"]])) == [
        ["constexpr int TILE = 96;"],
        ["constexpr int STEP = 96;"],
    ]


def test_fast_math_is_split_and_followed_to_its_pass_its_line_and_its_remark(project):
    project.commit({"k.hip": GEMM})
    build = ("--build", f"{DRIVERS['new']} {QUICK_FLAGS} -c k.hip")
    status, report = project.triage_json("why", "HEAD", "--new-flags=-ffast-math -DUNUSED", *build)
    (kernel,) = report["kernels"]
    assert (status, kernel["flags"], kernel["hunks"]) == (0, ["-fassociative-math", "-fno-signed-zeros"], [])
    assert kernel["passes"] == ["loop-vectorize"] == [kernel["first_pass"]["name"]]
    worst = kernel["lines"][0]
    assert worst["line"] == line_of("= mad(", GEMM) and worst["live_vgprs"][1] > worst["live_vgprs"][0] + 50
    remark = kernel["remarks"][0]
    assert (remark["pass"], remark["line"], remark["status"]) == (
        "loop-vectorize",
        line_of("k < depth", GEMM),
        "new",
    )


def test_a_flag_that_a_build_script_sets_is_traced_to_its_hunk(project):
    compile = f"{DRIVERS['old']} {QUICK_FLAGS} $FLAGS -Iinclude -c k.hip\n"
    script = PADDING.join(["#!/bin/sh\nFLAGS=-DINDEX=1", "echo one", compile])
    kernel = KERNEL.replace("chosen = 1", "chosen = INDEX")
    project.commit({"build.sh": script, "k.hip": kernel, "include/config.h": CONFIG.replace("4", "96")})
    project.commit({"build.sh": script.replace("INDEX=1", "INDEX=n").replace("one", "two")})
    status, report = project.triage_json("why", "HEAD~1", "HEAD", "--build", "./build.sh")
    (kernel,) = report["kernels"]
    assert (status, added(kernel)) == (0, ["FLAGS=-DINDEX=n"])
    assert kernel["flag_edits"] == [{"old": "-DINDEX=1", "new": "-DINDEX=n"}]


def test_an_edit_behind_a_generated_header_is_found_by_whole_builds(project):
    build = ("--build", f"cp config.h.in include/config.h && {BUILD[1]}")
    project.commit(
        {"config.h.in": CONFIG, "include/config.h": "", "k.hip": KERNEL.replace("chosen = 1", "chosen = n")}
    )
    project.commit({"config.h.in": CONFIG.replace("TILE = 4", "TILE = 96").replace("START = 0", "START = 2")})
    status, report = project.triage_json("why", "HEAD~1", "HEAD", "--when", "scratch > 0", *build)
    assert (status, added(report["kernels"][0])) == (0, ["constexpr int TILE = 96;"])


def test_in_a_cmake_project_only_the_kernels_own_source_is_ever_compiled(project):
    options = f'add_compile_options("SHELL:{QUICK_FLAGS}")'
    script = (
        f"cmake_minimum_required(VERSION 3.16)\nproject(p CXX)\ninclude_directories(include)\n{options}\n"
    )
    script += f"add_library(broken OBJECT broken.cpp){PADDING}add_library(k OBJECT k.cpp)\n"
    sources = {
        "k.cpp": KERNEL.replace("chosen = 1", "chosen = SLOW ? n : 1"),
        "broken.cpp": "#error compiled\n",
    }
    flag = "target_compile_definitions(k PRIVATE SLOW={})\n"
    project.commit(
        {**sources, "CMakeLists.txt": script + flag.format(0), "include/config.h": CONFIG.replace("4", "96")}
    )
    project.commit({"CMakeLists.txt": f"# A comment.\n{script}{flag.format(1)}"})
    status, report = project.triage_json("why", "HEAD~1", "HEAD", "--env", f"CXX={DRIVERS['old']}")
    (kernel,) = report["kernels"]
    assert (status, kernel["flags"], added(kernel)) == (0, ["-DSLOW=1"], [flag.format(1).strip()])


def test_a_side_of_a_cmake_project_gets_its_flags_and_remarks_name_the_repositorys_files(project):
    script = (
        f'cmake_minimum_required(VERSION 3.16)\nproject(p CXX)\nadd_compile_options("SHELL:{QUICK_FLAGS}")\n'
    )
    project.commit(
        {
            "CMakeLists.txt": f"{script}add_library(k OBJECT src/k.cpp)\n",
            "src/k.cpp": KERNEL,
            "src/config.h": CONFIG,
        }
    )
    status, report = project.triage_json(
        "why", "HEAD", "--new-flags=-fno-unroll-loops", "--env", f"CXX={DRIVERS['old']}"
    )
    (kernel,) = report["kernels"]
    assert (status, kernel["flags"]) == (0, ["-fno-unroll-loops"])
    assert {remark["file"] for remark in kernel["remarks"]} == {"src/k.cpp"}


def test_two_compilers_are_crossed_to_find_the_part_that_did_it(project):
    body = "*p = 1;\n#if __clang_major__ > 20\np[1] = p[2] * 1.1;\n#endif\n"
    project.commit({"k.hip": f'{QUICK_PRELUDE}extern "C" __global__ void k(float* p) {{ {body} }}\n'})
    options = ("--old-compiler", "clang++-19", "--build", f"clang++-22 {QUICK_FLAGS} -c k.hip")
    status, report = project.triage_json("why", "HEAD", *options)
    (kernel,) = report["kernels"]
    assert (status, kernel["settings"], kernel["compiler_part"]) == (0, ["compiler"], "front end")
    assert [crossing["has_effect"] for crossing in kernel["crossings"]] == [False, False]


def test_there_is_no_answer_without_a_change_or_when_a_side_does_not_build(project):
    project.commit({"README.md": "Text.\n"})
    status, report = project.triage_json("why", "HEAD~1", "HEAD", *BUILD)
    assert (status, report["kernels"]) == (2, []) and "nothing to explain" in gaps(report, "detail")[0]
    status, report = project.triage_json("why", "HEAD", "--new-flags=-fno-such-flag", *BUILD)
    assert status == 2 and "-fno-such-flag" in gaps(report, "kernels")[0]


def test_the_timeout_is_for_the_whole_answer(project):
    status, report = project.triage_json(
        "why", "HEAD", "--new-env", "A=1", "--build", "sleep 600", "--timeout", "1"
    )
    assert (status, gaps(report, "detail")) == (2, ["--timeout ran out after 1 s"])


def test_what_was_found_before_an_interrupt_is_reported_as_a_partial_answer(project):
    project.commit({"k.hip": GEMM})
    project.commit({"k.hip": GEMM.replace("T = 8", "T = 12")})
    command = [sys.executable, "-m", "triage", "why", "HEAD~1", "HEAD", "--format", "json", *BUILD]
    with subprocess.Popen(command, cwd=project.path, stdout=PIPE, stderr=PIPE, text=True) as process:
        next(line for line in process.stderr if "hunk: k.hip" in line)
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate()
    (kernel,) = json.loads(output)["kernels"]
    assert (process.returncode, added(kernel)) == (1, ["constexpr int T = 12;"]) and "Traceback" not in errors
    assert kernel["not_tried"][-1] == {"part": "passes", "text": "the search was cut short"}


def test_compare_ends_with_the_why_command_and_bisect_can_go_on_to_it(project):
    project.commit({"k.hip": KERNEL.replace("chosen = 1", "chosen = n")})
    project.commit(
        {"include/config.h": CONFIG.replace("TILE = 4", "TILE = 96").replace("START = 0", "START = 2")}
    )
    build = ("--build", f"{DRIVERS['old']} {QUICK_FLAGS} -Iinclude -c k.hip")
    _, comparison = project.triage_json("compare", "HEAD~1", "HEAD", "--no-ir", *build)
    commits = [comparison[side]["commit"][:12] for side in ("old", "new")]
    assert comparison["next_command"] == ["triage", "why", *commits, "--kernel", "k", *build]
    status, bisection = project.triage_json(
        "bisect", "HEAD~2", "HEAD", "--when", "scratch > 0", "--why", *build
    )
    assert (status, added(bisection["explanation"]["kernels"][0])) == (0, ["constexpr int TILE = 96;"])


def test_clang_23_switches_passes_off_too(project):
    body = "p[0] = p[0] * p[2] + p[4]; p[1] = p[1] * p[3] + p[5];"
    project.commit({"k.hip": f'{QUICK_PRELUDE}extern "C" __global__ void k(float* p) {{ {body} }}\n'})
    build = ("--build", f"clang++-22 {QUICK_FLAGS} -c k.hip")
    compilers = ("--old-compiler", DRIVERS["clang23"], "--new-compiler", DRIVERS["clang23"])
    status, report = project.triage_json("why", "HEAD", "--old-flags=-fno-slp-vectorize", *compilers, *build)
    (kernel,) = report["kernels"]
    assert (status, kernel["passes"], kernel["notes"]) == (0, ["slp-vectorizer"], [])
    assert kernel["flag_edits"] == [{"old": "-fno-slp-vectorize", "new": None}]

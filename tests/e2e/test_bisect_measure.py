"""`triage bisect --measure`."""

import re
import subprocess
import sys

import msgspec
import pytest

from tests.report.documents import rendered
from tests.support.bisecting import COMPILE, Project, kernel, obstacle, step, wait_for
from tests.support.command import triage
from tests.support.repository import COPY_IR, Repository, ir_kernel
from triage.model.bisection import Bisection

SUM_OF_COSTS = "cat $(find . -name 'cost*') | awk '{ total += $1 } END { print \"took\", total, \"ms\" }'"
# A matrix product on the host, timed by the processor time that it takes.
PROGRAM = """
#include <cstdio>
#include <ctime>
constexpr int N = 192;
float a[N][N], b[N][N], c[N][N];
int main(int argc, char**) {
  for (int i = 0; i < N; i++) for (int j = 0; j < N; j++) a[i][j] = b[i][j] = argc + i - j;
  clock_t start = clock();
  for (int i = 0; i < N; i++) for (int k = 0; k < N; k++) for (int j = 0; j < N; j++) UPDATE;
  double time = 1e3 * (clock() - start) / CLOCKS_PER_SEC;
  printf("gemm: %.4f ms, checksum %g\\n", time, c[7][9]);
}
"""


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    """Timed runs would wait for the builds of other tests."""
    monkeypatch.setenv("TRIAGE_CACHE", str(tmp_path / "cache"))


def costs(folder, *edits, build=COPY_IR):
    project = Project(folder, {"cost": "100\n", "k.ll": ir_kernel()}, build=build)
    project.grow(*edits)
    return project


def test_a_real_program_that_gets_slower(tmp_path):
    fast = PROGRAM.replace("UPDATE", "c[i][j] += a[i][k] * b[k][j]")
    slow = PROGRAM.replace("UPDATE", "*(volatile float*)&c[j][i] += a[i][k] * b[k][j]")
    build = f"{COMPILE}; g++ -O3 gemm.cpp -o $TRIAGE_BUILD/gemm"
    project = Project(tmp_path, {"k.hip": kernel(), "gemm.cpp": fast}, build=build)
    project.grow(None, {"k.hip": kernel(body="*p = 2;")})
    culprit = project.grow({"gemm.cpp": slow})
    project.grow(None)
    report = tmp_path / "report"
    status, document = project.bisect(
        "--measure", "$TRIAGE_BUILD/gemm", "--metric", r"gemm: (\S+)", "-o", report
    )
    assert (status, document["culprit"], document["confirmed"]) == (0, culprit, True)
    measured = document["measurement"]
    assert measured["bad"] > 2 * measured["good"] and measured["unit"] == "ms"
    assert 0 < measured["interval"][0] <= measured["change"] <= measured["interval"][1]
    assert document["changes_kernels"] is False
    assert document["next_command"] == ["triage", "attach", str(report)]
    assert len(step(document, culprit)["samples"]) >= 10

    text = triage("report", report / "report.json").stdout
    assert "changes no kernel" in text and "99% interval" in text
    assert re.search(rf"\* {culprit[:12]} .* ms \[.*\|.*\]", text)
    assert (report / "report.html").read_text().count("<circle") == sum(
        len(s["samples"]) for s in document["steps"]
    )

    status, comparison = project.triage_json(*document["reproduce"][1:], "--no-ir")
    assert (status, comparison["kind"], comparison["measurement"]["effect"]) == (1, "comparison", "worse")
    assert (comparison["old"]["commit"], comparison["new"]["commit"]) == (project.commits[2], culprit)


def test_builds_and_runs_take_turns_at_one_path(tmp_path):
    log = tmp_path / "log"

    def logged(name, command):
        return f"echo {name} $(git rev-parse HEAD) $PWD >> {log}; {command}; echo end >> {log}"

    project = costs(tmp_path, None, {"cost": "108\n"}, None, build=logged("build", COPY_IR))
    cold = f"test -e warm || {{ touch warm; echo 500 ms; exit; }}; {SUM_OF_COSTS}"
    status, document = project.bisect("--measure", logged("run", f"({cold})"), "--jobs", "3")
    assert (status, document["culprit"]) == (0, project.commits[2])
    lines = log.read_text().splitlines()
    assert set(lines[1::2]) == {"end"} and len({line.split()[2] for line in lines[::2]}) == 1
    assert sorted(project.built()) == sorted({*project.built()})
    runs = [line.split()[1] for line in lines if line.startswith("run")]
    measured = document["measurement"]
    assert (measured["good"], measured["bad"], measured["runs"]) == (100, 108, len(runs))
    assert measured["change"] == pytest.approx(0.08)
    assert all({*pair} == {*project.commits[1:3]} for pair in zip(runs[-20::2], runs[-19::2], strict=True))
    assert {sample for each in document["steps"] for sample in each["samples"]} == {100, 108}
    assert not list((tmp_path / "cache").glob("*/work/*/"))


def test_timed_runs_wait_for_the_build_of_another_triage(tmp_path):
    project = costs(tmp_path, {"cost": "108\n"})
    hold = f"touch {tmp_path}/building; while test -e {tmp_path}/building; do sleep 0.05; done; {COPY_IR}"
    command = [sys.executable, "-m", "triage", "build", "HEAD", "--build", hold, "-o", tmp_path / "build.zip"]
    with subprocess.Popen(command, cwd=project.path, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        wait_for((tmp_path / "building").exists)
        with project.start("--measure", f"test ! -e {tmp_path}/building && {SUM_OF_COSTS}") as process:
            waited = any("waiting for the work of another triage" in line for line in process.stderr)
            (tmp_path / "building").unlink()
            process.communicate()
    assert (waited, process.returncode) == (True, 0)


def test_a_triage_that_another_one_runs_does_not_wait_for_it(tmp_path):
    project = costs(tmp_path, None)
    inner = f"{sys.executable} -m triage compare -C {project.path} HEAD~ HEAD --measure 'cat cost'"
    done = project.triage(
        "build",
        "HEAD",
        "--run",
        f"{inner} > {tmp_path}/inner",
        "--timeout",
        "120",
        "-o",
        tmp_path / "build.zip",
    )
    assert "100 -> 100" in (tmp_path / "inner").read_text(), done.stderr


def test_ends_that_differ_only_by_noise(tmp_path):
    project = costs(tmp_path, None, None)
    # Each build goes through the same numbers, a step apart.
    noisy = "echo >> runs; echo $((100 + ($(wc -l < runs) + $(ls notes | wc -l)) * 3 % 7))"
    _, document = result = project.bisect("--measure", noisy, "--max-runs", "14")
    assert re.search(r"14 runs of each could have shown a change of about \d", obstacle(result))
    assert (document["confirmed"], document["measurement"]["effect"]) == (False, "none")
    assert len(project.built()) == 2


def test_several_steps_through_a_merge_and_a_submodule(tmp_path):
    library = Repository(tmp_path / "library")
    first = library.commit({"cost": "0\n"})
    inner = library.commit({"cost": "50\n"})
    last = library.commit({"notes": ""})
    project = costs(tmp_path)
    project.add_submodule(library, "lib")
    project.commits = [project.move_submodule("lib", first)]
    project.git("checkout", "--quiet", "-b", "topic")
    on_branch = project.grow({"cost-of-topic": "20\n"})
    project.grow(None)
    project.git("checkout", "--quiet", "main")
    project.grow(None)
    merge = project.merge("topic")
    bump = project.move_submodule("lib", last)
    status, document = project.bisect("--measure", SUM_OF_COSTS)
    assert (status, document["culprit"], document["submodule"]["culprit"]) == (0, bump, inner)
    steps = document["slowdowns"]
    assert [(each["commit"], each["confirmed"]) for each in steps] == [(on_branch, True), (bump, True)]
    assert [each["change"] for each in steps] == pytest.approx([0.2, 50 / 120])
    assert [each["share"] for each in steps] == pytest.approx([0.344, 0.656], abs=0.001)
    assert [(each["commit"], each["path"]) for each in steps[1]["inside"]] == [(inner, "lib")]
    history = [each["commit"] for each in sorted(document["steps"], key=lambda each: each["position"])]
    assert history.index(on_branch) < history.index(merge) < history.index(inner) < history.index(bump)
    for form in ("text", "markdown", "html"):
        assert re.search(f"34%.*{on_branch[:12]}", rendered(msgspec.convert(document, Bisection), form))


def test_device_commits_are_built_first(tmp_path):
    project = costs(tmp_path, *[None] * 11, {"k.ll": ir_kernel(value=2), "cost": "110\n"}, *[None] * 3)
    status, document = project.bisect("--measure", SUM_OF_COSTS)
    assert (status, document["culprit"], document["changes_kernels"]) == (0, project.commits[12], True)
    assert project.built()[2:] == project.commits[11:13]


def test_a_commit_that_cannot_be_measured_leaves_candidates(tmp_path):
    project = costs(tmp_path, {"broken": ""}, {"broken": None, "cost": "110\n"})
    status, document = project.bisect("--measure", f"test ! -e broken && {SUM_OF_COSTS}")
    assert (status, document["candidates"], document["confirmed"]) == (1, project.commits[1:], False)
    assert "failed (status 1)" in step(document, project.commits[1])["reason"]
    assert (
        "GOOD" in (message := obstacle(project.bisect("--measure", "echo done"))) and "no number" in message
    )


def test_a_good_commit_on_another_branch_and_a_slowdown_that_was_partly_undone(tmp_path):
    project = costs(tmp_path, {"cost": "200\n"}, None, {"cost": "120\n"})
    project.git("checkout", "--quiet", "-b", "release", project.commits[0])
    project.commit({"cost": "90\n"})
    status, document = project.triage_json("bisect", "release", "main", "--measure", "cat cost")
    assert (status, document["culprit"], document["measurement"]["good"]) == (0, project.commits[1], 100)
    assert "merge base" in document["notes"][0] and "undid a part" in document["notes"][-1]


def test_a_rate_and_an_improvement(tmp_path):
    project = costs(tmp_path, {"cost": "50\n"})
    assert "--higher-is-better" in obstacle(project.bisect("--measure", "cat cost"))
    status, document = project.bisect("--measure", "cat cost", "--higher-is-better")
    assert (status, document["measurement"]["change"]) == (0, pytest.approx(-0.5))
    assert project.culprit("--measure", "cat cost", "--fix") == project.commits[1]
    assert project.culprit("--measure", "echo $(cat cost) GB/s") == project.commits[1]
    done = project.triage("bisect", "HEAD~", "HEAD", "--measure", SUM_OF_COSTS, "--higher-is-better")
    assert (done.returncode, "is a time" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("command", "advice"),
    [("echo $(cat cost) ms, 3 checks", "--metric"), ("cat {project}/cost", "relative path")],
)
def test_a_measurement_that_could_show_no_change_is_a_gap(tmp_path, command, advice):
    project = costs(tmp_path, {"cost": "150\n"})
    status, document = project.triage_json(
        "compare", "HEAD~", "HEAD", "--measure", command.format(project=project.path)
    )
    assert (status, advice in document["gaps"][0]["message"]) == (2, True)


def test_the_time_of_a_kernel_in_a_profile(tmp_path):
    project = costs(tmp_path, {"cost": "150\n"})
    table = '"Name,Calls,TotalDurationNs\\nk.kd,2,%s\\nother,1,900000\\n" $(cat cost)'
    status, document = project.bisect(
        "--measure", f"printf {table} > $TRIAGE_OUT/$$_kernel_stats.csv", "--kernel=^k$"
    )
    assert (status, document["measurement"]["good"], document["measurement"]["bad"]) == (0, 50, 75)


def test_compare_measures_two_revisions(tmp_path):
    project = costs(tmp_path, None)
    status, document = project.triage_json("compare", "HEAD~", "HEAD", "--measure", SUM_OF_COSTS)
    assert (status, document["measurement"]["effect"], len(project.built())) == (0, "none", 2)
    project.write({"cost": "125\n"})
    done = project.triage("compare", "HEAD", "WORKTREE", "--measure", SUM_OF_COSTS, "--fail-on", "regression")
    assert (done.returncode, "100 ms -> 125 ms, +25.0%" in done.stdout) == (1, True)
    status, document = project.triage_json("compare", "HEAD~", "HEAD", "--measure", "exit 3")
    assert (status, "failed (status 3)" in document["gaps"][0]["message"]) == (2, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--measure", "true", "--test", "true"), "one question at a time"),
        (("--metric", "(.)"), "need --measure"),
        (("--measure", "true", "--repeat", "3"), "decides by itself"),
        (("--max-runs", "20"), "need --test or --measure"),
    ],
)
def test_options_that_contradict_each_other(tmp_path, options, message):
    done = triage("bisect", "HEAD~", "HEAD", *options, cwd=tmp_path)
    assert (done.returncode, message in done.stderr) == (2, True)

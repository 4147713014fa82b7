"""Each question of `triage bisect`, with the real compiler."""

import json

import pytest

from tests.support.bisecting import BROKEN, LDS, Project, kernel, obstacle, step
from tests.support.command import triage
from tests.support.gpu_code import PRELUDE
from tests.support.repository import COPY_IR, ir_kernel

SUM = "int s = 0; for (int i = 0; i < p[0]; ++i) s += p[i] * p[i + 9]; p[TID] = s;"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("questions"), {"a.hip": kernel("a"), "b.hip": kernel("b", SUM)})
    project.grow(
        {"a.hip": "// A comment.\n" + kernel("a")},
        {"a.hip": kernel("a", "*p = 2;")},
        {"b.hip": kernel("total", SUM)},
        {"a.hip": kernel("a", "int spare; *p = 2;")},
        {"b.hip": kernel("total", SUM + LDS, "int* p, int n")},
        {"a.hip": kernel("a", "int spare; *p = 3;")},
    )
    return project


def test_the_first_change_with_its_report_and_command(project, tmp_path):
    before = project.git("status", "--porcelain"), project.git("reflog"), project.git("for-each-ref")
    done = project.triage("bisect", project.commits[0], "HEAD", "-o", tmp_path, "--env", "A=b c")
    assert done.returncode == 0
    assert "6 commits left, about 3 steps" in done.stderr
    assert f"Culprit: {project.commits[2][:12]} Commit 2" in done.stdout
    assert "1 of 2 kernels changed" in done.stdout
    document = json.loads((tmp_path / "report.json").read_text())
    assert (document["kind"], document["candidates"], document["submodule"]) == ("bisection", [], None)
    assert [(s["commit"], s["verdict"]) for s in document["steps"][:2]] == [
        (project.commits[0], "good"),
        (project.commits[-1], "bad"),
    ]
    [row] = document["comparison"]["kernels"]
    assert [stage["name"] for stage in row["stages"] if stage["diff"]] == ["llvm", "isa"]
    status, again = project.triage_json(*document["reproduce"][1:])
    assert (status, again["kernels"][0]["stages"]) == (1, row["stages"])
    commits = [commit[:12] for commit in project.commits[1:3]]
    assert document["next_command"] == ["triage", "why", *commits, "--kernel", "a", "--env", "A=b c"]
    assert before == (
        project.git("status", "--porcelain"),
        project.git("reflog"),
        project.git("for-each-ref"),
    )
    for format in ("markdown", "html", "sarif"):
        assert project.commits[2][:12] in triage("report", tmp_path, "--format", format).stdout


@pytest.mark.parametrize("name", [r"^b\(", "total", "int, *x|, int"])
def test_a_kernel_is_followed_by_any_of_its_names(project, name):
    assert project.culprit("--kernel", name, "--target", "gfx90a") == project.commits[5]
    status, document = project.bisect("--kernel", name, "--when", "lds > old")
    assert (status, document["culprit"]) == (0, project.commits[5])
    assert [row["new"]["lds"] for row in document["comparison"]["kernels"]] == [256]


def test_a_shortened_name_is_followed_through_a_rename_and_stays_short(tmp_path):
    policy = "a_policy_with_a_name_as_long_as_those_of_real_libraries_and_then_some_more"

    def sorts(first, second, name="sort"):
        source = f"{PRELUDE}struct {policy};\ntemplate <int N, class P> __global__ void {name}(int* p, P*) "
        source += f"{{ {SUM} p[1] = N == 1 ? {first} : {second}; }}\n"
        instances = (f"template __global__ void {name}<{n}>(int*, {policy}*);\n" for n in (1, 2))
        return {"k.hip": source + "".join(instances)}

    project = Project(tmp_path, sorts(10, 20))
    project.grow(sorts(11, 20), sorts(11, 20, "order"), sorts(11, 21, "order"))
    status, document = project.bisect("--kernel", "sort<2, ...>")
    assert (status, document["culprit"]) == (0, project.commits[3])
    assert [row["name"][:12] for row in document["comparison"]["kernels"]] == ["void order<2"]
    assert max(len(each["reason"]) for each in document["steps"]) < 150


def test_when_holds_for_any_kernel(project):
    status, document = project.bisect("--when", "scratch > 0 or lds > 0")
    assert (status, document["culprit"]) == (0, project.commits[5])
    assert "lds 256 in total(" in step(document, project.commits[5])["reason"]


def test_a_finding(project):
    assert project.culprit("--finding", "unused variable 'spare'") == project.commits[4]
    assert project.culprit("--finding=-Wunused-variable") == project.commits[4]


def test_each(project):
    status, document = project.bisect("--each", "--jobs", "2")
    assert status == 0
    assert [(project.commits.index(c["commit"]), c["kernels"]) for c in document["changes"]] == [
        (2, ["a(int*)"]),
        (3, ["total(int*)"]),
        (5, ["total(int*, int)"]),
        (6, ["a(int*)"]),
    ]


def test_each_says_that_it_can_miss_a_change_and_its_revert(tmp_path):
    project = Project(tmp_path)
    project.grow(
        {"k.hip": kernel(body="*p = 2;")}, {"k.hip": kernel()}, None, {"k.hip": kernel(body="*p = 3;")}
    )
    (gap,) = project.bisect("--each")[1]["gaps"]
    assert "1 of 4 commits were not tested" in gap["message"]
    assert "reverts" in gap["message"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--when", "vgpr > 999"), "there is nothing to bisect"),
        (("--when", "vgpr > 0"), "there is nothing to bisect"),
        (("--when", "lds > 0", "--fix"), "the other way round"),
        (("--kernel", "nothing"), "no kernel matches"),
        (("--target", "gfx942"), "no kernel matches"),
    ],
)
def test_ends_that_cannot_be_searched(project, options, cause):
    result = project.bisect(*options)
    assert cause in obstacle(result)
    assert len(result[1]["steps"]) == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("HEAD", "HEAD~2"), "swap them"),
        (("HEAD", "main"), "the same commit"),
        (("nowhere", "HEAD"), "unknown revision 'nowhere'"),
        (("HEAD", "WORKTREE"), "searches commits"),
        (("HEAD~", "HEAD", "--each", "--test", "true"), "one question"),
        (("HEAD~", "HEAD", "--expect", "x"), "needs --test"),
        (("HEAD~", "HEAD", "--patch", "a.hip"), "is no patch"),
        (("HEAD~", "HEAD", "--when", "exit()"), "no comparison"),
    ],
)
def test_bad_usage(project, arguments, cause):
    done = project.triage("bisect", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


def test_a_build_failure_its_error_and_its_fix(tmp_path):
    project = Project(tmp_path)
    other = project.grow({"k.hip": "#error another\n"})
    project.grow({"k.hip": kernel()})
    broke = project.grow({"k.hip": BROKEN})
    project.grow(None)
    assert "BAD" in obstacle(project.bisect())
    assert project.culprit("--finding", "does not build") == broke
    status, document = project.bisect("--build-failure", "--expect", "does not build", "-j3")
    assert (status, document["culprit"], step(document, other)["verdict"]) == (0, broke, "skip")
    assert document["comparison"]["findings"][0]["status"] == "new"
    fixed = project.grow({"k.hip": kernel()})
    for ends in ((broke, fixed), (fixed, broke)):
        done = project.triage("bisect", *ends, "--build-failure", "--fix")
        assert (done.returncode, f"Fixed by: {fixed[:12]}" in done.stdout) == (0, True)


def test_a_finding_that_good_has_too_does_not_count(tmp_path):
    project = Project(tmp_path, {"k.hip": kernel(body="int one;")})
    project.grow({"k.hip": "\n\n" + kernel(body="int one;")})
    dropped = "[[nodiscard]] int f();\nvoid g() { f(); }\n"
    second = project.grow({"k.hip": dropped + kernel(body="int one;\nint two;")})
    assert project.culprit("--finding", "unused variable") == second
    assert project.culprit("--finding", "nodiscard") == second


def test_a_step_with_hidden_findings_is_never_good(tmp_path):
    project = Project(tmp_path, build=". ./go")
    go = "clang++-19 -x hip -nogpuinc -nogpulib --offload-arch=gfx90a -std=c++17 -c k.hip -Wall"
    project.commits = []
    project.grow({"go": go})
    silenced = project.grow({"go": go + " -w", "k.hip": kernel(body="int spare;")})
    shown = project.grow({"go": go})
    assert project.culprit("--finding", "spare") == silenced
    status, document = project.bisect("--finding", "spare", "--no-audit-nodiscard")
    assert (status, document["candidates"]) == (1, [silenced, shown])
    status, document = project.bisect(
        "--finding", "spare", "--no-audit-nodiscard", "--allow-gap", "nodiscard"
    )
    assert (status, document["culprit"], document["gaps"][0]["allowed"]) == (0, shown, True)


def test_a_step_with_hidden_kernels_is_neither_good_nor_blamed(tmp_path):
    project = Project(tmp_path, {"a.ll": ir_kernel("a"), "b.ll": ir_kernel("b")}, build=COPY_IR)
    cut = project.grow({"b.ll": ir_kernel("b", 2).partition("  ret")[0]})
    empty = project.grow({"a.ll": None, "b.ll": None})
    whole = project.grow({"a.ll": ir_kernel("a"), "b.ll": ir_kernel("b", 2)})
    status, document = project.bisect()
    assert (status, document["culprit"], document["candidates"]) == (1, None, [cut, empty, whole])
    assert "vgpr unknown" in obstacle(project.bisect("--when", "vgpr > 1"))

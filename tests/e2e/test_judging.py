"""Gates, rankings and bisections that go by the effect of a change."""

import pytest

from tests.support.bisecting import Project, kernel
from tests.support.command import triage, triage_json
from tests.support.gpu_code import BARE, compile_hip, diff
from tests.support.repository import gaps, ir_kernel
from triage.compare import budget

KERNELS = """
extern "C" __global__ void precise(float* p) {{ p[TID] *= 0.1{}; }}
extern "C" __global__ void wider(float* p) {{ p[TID] = {}; }}
extern "C" __global__ void same(float* p) {{ p[TID] = 1; }}
"""
STATS = '"Name","Calls","TotalDurationNs"\n"wider.kd",2,{}\n"same",1,2000\n"precise",1,1000\n"other",1,1000\n'


@pytest.fixture(scope="module")
def sides(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sides")
    sources = KERNELS.format("f", "1"), KERNELS.format("", "p[TID + 64] * p[TID + 99] + p[TID + 200]")
    return [compile_hip(folder / f"{number}.co", text, *BARE) for number, text in enumerate(sources)]


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("--fail-on regression", 1),
        ("--fail-on regression --kernel wider", 0),
        ("--fail-when vgpr>old --kernel wider", 1),
        ("--fail-when lds>old", 0),
        ("--fail-when lds>old --fail-on change", 1),
        ("--fail-when worse(f64)", 1),
        ("--fail-when worse(cas-loop)||better(f64)", 0),
        ("--fail-when effect==neutral", 1),
        ("--fail-when regressed --kernel wider", 0),
        ("--fail-when worse(speed)", 2),
    ],
)
def test_gates(sides, options, status):
    assert triage("diff", *sides, *options.split()).returncode == status


def test_the_report_in_each_format(sides, tmp_path):
    text = triage("diff", *sides, "-o", tmp_path).stdout
    assert "2 of 3 kernels changed (1 worse, 1 neutral)" in text
    assert "occupancy 8, 6" in text
    for report in (
        text,
        *((tmp_path / f"report.{suffix}").read_text() for suffix in ("md", "html", "sarif")),
    ):
        assert "f64 instructions 0 " in report
    assert triage("report", tmp_path).stdout.split("Report:")[0] == text.split("Report:")[0]


def test_a_gate_that_cannot_judge_a_kernel_says_so(tmp_path):
    for value in (1, 2):
        (tmp_path / f"{value}.ll").write_text(ir_kernel(value=value))
    arguments = ("diff", tmp_path / "1.ll", tmp_path / "2.ll")
    status, document = triage_json(*arguments)
    assert (status, document["gaps"], document["kernels"][0]["effect"]) == (1, [], None)
    for gate in (("--fail-on", "regression"), ("--fail-when", "vgpr > old")):
        status, document = triage_json(*arguments, *gate)
        assert (status, len(gaps(document, "regression"))) == (2, 1)


def test_a_gate_reads_every_kernel_of_a_change_that_is_too_large_to_read_unasked(sides, monkeypatch):
    monkeypatch.setattr(budget, "JUDGED_BYTES", 0)
    unasked = diff(*sides, diffs=0)
    assert (unasked.summary.unjudged, unasked.summary.regressed) == (2, 0)
    assert "the code of 2 changed kernels was not read" in unasked.gaps[-1].message
    gated = diff(*sides, diffs=0, gates_on_effect=True)
    assert (gated.summary.unjudged, gated.summary.regressed) == (0, 1)


def test_a_profile_ranks_the_kernels(sides, tmp_path):
    old, new = tmp_path / "old.csv", tmp_path / "new.csv"
    old.write_text(STATS.format(4000))
    new.write_text(STATS.format(6000))
    document = triage_json("diff", *sides, "--profile", new)[1]
    assert [(row["name"], row["time_share"]) for row in document["kernels"]] == [
        ("wider", 0.6),
        ("precise", 0.1),
    ]
    (profile,) = document["profiles"]
    assert (profile["changed_share"], profile["regressed_share"], profile["unmatched_names"]) == (
        0.7,
        0.1,
        ["other"],
    )
    text = " ".join(triage("diff", *sides, "--old-profile", old, "--new-profile", new).stdout.split())
    assert "60.0% of GPU time, measured 2 us -> 3 us a launch (+50%)" in text
    assert "1 of its 4 kernels (10.0% of the time) matched nothing" in text
    listed = triage_json("kernels", sides[1], "--profile", new)[1]["kernels"]
    assert [(row["name"], row["time_share"]) for row in listed] == [
        ("wider", 0.6),
        ("same", 0.2),
        ("precise", 0.1),
    ]


def test_bisect_asks_about_a_signal(tmp_path):
    def scaled(factor):
        return {"k.hip": kernel(body=f"p[TID] *= {factor};", parameters="float* p")}

    project = Project(tmp_path, scaled("0.1f"))
    project.grow(scaled("0.3f"))
    culprit = project.grow(scaled("0.3"))
    project.grow(scaled("0.7"))
    assert project.culprit("--when", "worse(f64)") == culprit
